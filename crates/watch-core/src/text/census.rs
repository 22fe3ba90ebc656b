//! One vectorized pass that counts a block's lines and tells whether it needs any cleaning.

pub(super) struct Census<'a> {
    pub(super) newlines: usize,
    /// Whether there are control characters besides tab and newline.
    pub(super) controls: bool,
    /// Whether two dashes stand side by side, as in the first line of a private key.
    pub(super) dashes: bool,
    /// The block as text, if it is all ASCII.
    pub(super) ascii: Option<&'a str>,
}

const LANES: usize = 32;

#[allow(unsafe_code)]
pub(super) fn take(bytes: &[u8]) -> Census<'_> {
    #[cfg(target_arch = "x86_64")]
    if std::arch::is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2(bytes: &[u8]) -> Census<'_> {
            count(bytes)
        }
        // SAFETY: the processor was just seen to have AVX2.
        return unsafe { with_avx2(bytes) };
    }
    count(bytes)
}

/// Written lane by lane, without branches, so that the compiler vectorizes it.
#[inline(always)]
#[allow(unsafe_code)]
fn count(bytes: &[u8]) -> Census<'_> {
    let (mut newlines, mut bits, mut lowest, mut dashes) = (0, 0, u8::MAX, 0);
    let following = bytes.get(1..).unwrap_or_default();
    // A lane's counter is one byte, so it is emptied before it can overflow.
    for (stretch, next) in bytes.chunks(LANES * 255).zip(following.chunks(LANES * 255)) {
        let mut lanes = [[0u8; LANES], [0; LANES], [u8::MAX; LANES], [0; LANES]];
        let (rows, next_rows) = (stretch.as_chunks::<LANES>().0, next.as_chunks::<LANES>().0);
        for (row, next_row) in rows.iter().zip(next_rows) {
            for lane in 0..LANES {
                let byte = row[lane];
                lanes[0][lane] = lanes[0][lane].wrapping_sub(mask(byte == b'\n'));
                lanes[1][lane] |= byte;
                lanes[2][lane] =
                    lanes[2][lane].min(byte | mask(byte == b'\n') | mask(byte == b'\t'));
                lanes[3][lane] |= mask(byte == b'-') & mask(next_row[lane] == b'-');
            }
        }
        newlines += lanes[0].iter().map(|&count| usize::from(count)).sum::<usize>();
        bits |= lanes[1].iter().fold(0, |all, lane| all | lane);
        lowest = lanes[2].iter().fold(lowest, |all, &lane| all.min(lane));
        dashes |= lanes[3].iter().fold(0, |all, lane| all | lane);
    }
    let rest = &bytes[following.len() / LANES * LANES..];
    newlines += rest.iter().filter(|&&byte| byte == b'\n').count();
    let controls = lowest < b' ' || rest.iter().any(|&byte| is_control(byte));
    let dashes = dashes != 0 || rest.windows(2).any(|pair| pair == b"--");
    // SAFETY: no byte has its high bit set, and ASCII is UTF-8.
    let ascii =
        (bits < 0x80 && rest.is_ascii()).then(|| unsafe { str::from_utf8_unchecked(bytes) });
    Census { newlines, controls, dashes, ascii }
}

#[inline(always)]
fn mask(condition: bool) -> u8 {
    if condition { u8::MAX } else { 0 }
}

pub(super) fn is_control(byte: u8) -> bool {
    (byte < b' ') & (byte != b'\n') & (byte != b'\t')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sees_a_byte_wherever_it_stands() {
        for length in [1, 31, 32, 33, 64, 65, LANES * 255, LANES * 255 + 1, LANES * 510 + 7] {
            for at in [0, length / 2, length.max(2) - 2, length - 1] {
                let with = |byte| {
                    let mut bytes = vec![b'\n'; length];
                    bytes[at] = byte;
                    bytes
                };
                assert_eq!(take(&with(b'a')).newlines, length - 1);
                assert!(take(&with(0x1b)).controls && !take(&with(b'\t')).controls);
                assert!(take(&with(0xff)).ascii.is_none() && take(&with(b'a')).ascii.is_some());
                let mut dashed = with(b'-');
                assert!(!take(&dashed).dashes);
                dashed.insert(at, b'-');
                assert!(take(&dashed).dashes);
            }
        }
    }
}
