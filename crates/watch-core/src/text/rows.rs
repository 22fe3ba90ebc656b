//! Asks one question of many bytes at once, on any processor.

use wide::u8x16;

/// A row has one byte for each bit of a mask.
pub(crate) const ROW: usize = u64::BITS as usize;

/// Which of `bytes` are from `low` to `high`.
#[inline(always)]
pub(crate) fn is_within(bytes: u8x16, low: u8, high: u8) -> u8x16 {
    (bytes - u8x16::splat(low)).simd_le(u8x16::splat(high - low))
}

/// One bit for each byte of `row`, the first lowest, which is set if the byte passes `test`.
#[inline(always)]
pub(crate) fn bits_of(row: &[u8; ROW], test: impl Fn(u8x16) -> u8x16) -> u64 {
    let quarters = row.as_chunks().0.iter().map(|&quarter| test(u8x16::from_array(quarter)));
    quarters.rfold(0, |bits, passed| bits << 16 | u64::from(passed.to_bitmask()))
}

/// Whether all of `bytes` are from `low` to `high`.
pub(crate) fn are_all_within(bytes: &[u8], low: u8, high: u8) -> bool {
    let test = |&bytes| is_within(u8x16::from_array(bytes), low, high);
    match bytes.last_chunk() {
        Some(last) => bytes.as_chunks().0.iter().fold(test(last), |all, it| all & test(it)).all(),
        None => bytes.iter().all(|byte| (low..=high).contains(byte)),
    }
}
