//! One pass that counts a block's lines and tells whether it needs any cleaning.
//!
//! Every byte of every source comes through here, and as separate passes these questions
//! cost more than reading and searching the block.

const MARK_START: u8 = 0xef;

pub(super) struct Census<'a> {
    pub(super) newlines: usize,
    /// Whether there are control characters besides tab and newline.
    pub(super) controls: bool,
    /// Whether two dashes stand side by side, as in the first line of a private key.
    pub(super) dashes: bool,
    /// False only if there is no UTF-8 byte order mark.
    pub(super) may_be_marked: bool,
    /// The block as text, if it is all ASCII.
    pub(super) ascii: Option<&'a str>,
}

pub(super) fn take(bytes: &[u8]) -> Census<'_> {
    #[cfg(target_arch = "x86_64")]
    if let Some(census) = avx2::take(bytes) {
        return census;
    }
    take_in_passes(bytes)
}

fn take_in_passes(bytes: &[u8]) -> Census<'_> {
    Census {
        newlines: memchr::memchr_iter(b'\n', bytes).count(),
        controls: bytes.iter().fold(false, |any, &byte| any | is_control(byte)),
        dashes: memchr::memmem::find(bytes, b"--").is_some(),
        may_be_marked: bytes.iter().fold(0, |highest, &byte| byte.max(highest)) >= MARK_START,
        ascii: str::from_utf8(bytes).ok().filter(|text| text.is_ascii()),
    }
}

pub(super) fn is_control(byte: u8) -> bool {
    (byte < b' ') & (byte != b'\n') & (byte != b'\t')
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx2 {
    use std::arch::x86_64::*;

    use super::{Census, MARK_START};

    const LANES: usize = 32;

    pub(super) fn take(bytes: &[u8]) -> Option<Census<'_>> {
        // SAFETY: the processor has just been seen to have these features.
        (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt"))
            .then(|| unsafe { count(bytes) })
    }

    #[target_feature(enable = "avx2,popcnt")]
    fn count(bytes: &[u8]) -> Census<'_> {
        // SAFETY: a row is 32 bytes, and the load needs no alignment.
        let load = |row: &[u8; LANES]| unsafe { _mm256_loadu_si256(row.as_ptr().cast()) };
        let [newline, tab, dash, space] =
            [b'\n', b'\t', b'-', b' '].map(|byte| _mm256_set1_epi8(byte as i8));
        let (mut newlines, mut lowest, mut dashes, mut highest) =
            (0, space, _mm256_setzero_si256(), _mm256_setzero_si256());
        let next_rows = bytes.get(1..).unwrap_or_default().as_chunks().0;
        for (row, next_row) in bytes.as_chunks().0.iter().zip(next_rows) {
            let row = load(row);
            let is_newline = _mm256_cmpeq_epi8(row, newline);
            newlines += _mm256_movemask_epi8(is_newline).count_ones() as usize;
            // A newline or a tab becomes 255, and so is never the lowest.
            let allowed = _mm256_or_si256(is_newline, _mm256_cmpeq_epi8(row, tab));
            lowest = _mm256_min_epu8(lowest, _mm256_or_si256(row, allowed));
            let pairs = _mm256_and_si256(
                _mm256_cmpeq_epi8(row, dash),
                _mm256_cmpeq_epi8(load(next_row), dash),
            );
            (dashes, highest) = (_mm256_or_si256(dashes, pairs), _mm256_max_epu8(highest, row));
        }
        let rest = super::take_in_passes(&bytes[next_rows.len() * LANES..]);
        let past_mark = _mm256_adds_epu8(highest, _mm256_set1_epi8((u8::MAX - MARK_START) as i8));
        let is_marked =
            _mm256_movemask_epi8(_mm256_cmpeq_epi8(past_mark, _mm256_set1_epi8(-1))) != 0;
        let is_ascii = _mm256_movemask_epi8(highest) == 0 && rest.ascii.is_some();
        Census {
            newlines: newlines + rest.newlines,
            controls: rest.controls || _mm256_movemask_epi8(_mm256_cmpeq_epi8(lowest, space)) != -1,
            dashes: rest.dashes || _mm256_movemask_epi8(dashes) != 0,
            may_be_marked: rest.may_be_marked || is_marked,
            // SAFETY: no byte has its high bit set, and ASCII is UTF-8.
            ascii: is_ascii.then(|| unsafe { str::from_utf8_unchecked(bytes) }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sees_a_byte_wherever_it_stands() {
        for length in [1, 31, 32, 33, 64, 65, 32 * 255, 32 * 255 + 1, 32 * 510 + 7] {
            for at in [0, length / 2, length.max(2) - 2, length - 1] {
                let with = |byte| {
                    let mut bytes = vec![b'\n'; length];
                    bytes[at] = byte;
                    bytes
                };
                assert_eq!(take(&with(b'a')).newlines, length - 1);
                assert!(take(&with(0x1b)).controls && !take(&with(b'\t')).controls);
                assert!(take(&with(0xff)).ascii.is_none() && take(&with(b'a')).ascii.is_some());
                assert!(take(&with(0xef)).may_be_marked && !take(&with(0xee)).may_be_marked);
                let mut dashed = with(b'-');
                assert!(!take(&dashed).dashes);
                dashed.insert(at, b'-');
                assert!(take(&dashed).dashes);
            }
        }
    }
}
