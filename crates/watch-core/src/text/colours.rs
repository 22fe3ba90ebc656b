//! Removes the two kinds of control that fill whole logs: colour codes and the CR of a CRLF.

const ESCAPE: u8 = 0x1b;

/// `bytes` without any `ESC [ … m`, and with LF for CRLF. Other controls stay.
pub(super) fn strip(bytes: &[u8]) -> Vec<u8> {
    #[cfg(target_arch = "x86_64")]
    if let Some(plain) = avx512::strip(bytes) {
        return plain;
    }
    strip_one_by_one(bytes)
}

fn strip_one_by_one(bytes: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(bytes.len());
    let mut copied = 0;
    for at in memchr::memchr2_iter(ESCAPE, b'\r', bytes) {
        let length = match &bytes[at..] {
            [b'\r', b'\n', ..] => 1,
            [ESCAPE, b'[', rest @ ..] => {
                let digits = rest.iter().take_while(|byte| (b'0'..=b';').contains(byte)).count();
                if rest.get(digits) != Some(&b'm') {
                    continue;
                }
                digits + 3
            }
            _ => continue,
        };
        plain.extend_from_slice(&bytes[copied..at]);
        copied = at + length;
    }
    plain.extend_from_slice(&bytes[copied..]);
    plain
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx512 {
    use std::arch::x86_64::*;

    use super::ESCAPE;
    use crate::text::rows::ROW;

    /// `None` if the processor cannot do it, or if there is an escape code that is no colour.
    pub(super) fn strip(bytes: &[u8]) -> Option<Vec<u8>> {
        let is_supported = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512vbmi2")
            && is_x86_feature_detected!("popcnt");
        // SAFETY: the processor has just been seen to have these features.
        is_supported.then(|| unsafe { strip_rows(bytes) })?
    }

    /// Takes all from each escape to the next `m` for a colour code, and checks that afterwards.
    /// Each mask has one bit for each byte of a row.
    #[target_feature(enable = "avx512f,avx512bw,avx512vbmi2,popcnt")]
    fn strip_rows(bytes: &[u8]) -> Option<Vec<u8>> {
        let (rows, rest) = bytes.as_chunks::<ROW>();
        let mut last_row = [b' '; ROW];
        last_row[..rest.len()].copy_from_slice(rest);
        let mut plain = Vec::<u8>::with_capacity((rows.len() + 1) * ROW);
        let mut length = 0;
        let (mut is_in_code, mut escape_before) = (false, 0);
        for index in 0..=rows.len() {
            let row = rows.get(index).unwrap_or(&last_row);
            // SAFETY: a row is 64 bytes, and the load needs no alignment.
            let row = unsafe { _mm512_loadu_si512(row.as_ptr().cast()) };
            let all = |byte: u8| _mm512_set1_epi8(byte as i8);
            let equal = |byte| _mm512_cmpeq_epi8_mask(row, all(byte));
            let escapes = equal(ESCAPE);
            let mut codes = 0;
            if escapes != 0 || is_in_code {
                let ends = equal(b'm');
                let digits =
                    _mm512_cmple_epu8_mask(_mm512_sub_epi8(row, all(b'0')), all(b';' - b'0'));

                // Adding an escape's bit carries through the ones above it, as far as the next end.
                let (sum, carries) = (!ends).carrying_add(escapes, is_in_code);
                codes = sum ^ !ends;
                let brackets = escapes << 1 | escape_before;
                let is_sound = (escapes & !codes) | (brackets & !equal(b'[')) == 0
                    && codes & !(escapes | brackets | digits | ends) == 0;
                if !is_sound {
                    return None;
                }
                is_in_code = carries;
                escape_before = escapes >> 63;
            }

            let newline_after = u64::from(bytes.get((index + 1) * ROW) == Some(&b'\n'));
            let returns = equal(b'\r') & (equal(b'\n') >> 1 | newline_after << 63);
            let kept = !(codes | returns);
            let packed = _mm512_maskz_compress_epi8(kept, row);
            // SAFETY: there is room for every row in full, and `length` is at most `index` rows.
            unsafe { _mm512_storeu_si512(plain.as_mut_ptr().add(length).cast(), packed) };
            length += kept.count_ones() as usize;
        }
        // SAFETY: these bytes have been written. The padding is part of them, since a space
        // within a code is not sound.
        unsafe { plain.set_len(length - (ROW - rest.len())) };
        Some(plain)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn leaves_other_controls() {
        let bytes = b"\x1b[1;31ma\x1b[m\r\n\x1b[2Kb\rm\x1b[3";
        assert_eq!(strip(bytes), b"a\n\x1b[2Kb\rm\x1b[3");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn both_ways_agree(pieces in prop::collection::vec(prop_oneof![
            60 => prop::sample::select(vec!["m", "a", "1", "[", "\r", "\n", "\x1b[m", "\x1b[38;5;1m"]),
            1 => prop::sample::select(vec!["\x1b", "\x1b[", "\x1b[1", "\x1b[K"]),
        ], 0..120)) {
            let text = pieces.concat();
            prop_assert_eq!(strip(text.as_bytes()), strip_one_by_one(text.as_bytes()));
        }
    }
}
