//! The one pass, with the vectors of AVX2 or AVX-512.

use std::arch::x86_64::*;
use std::mem::MaybeUninit;

use super::{BlockFacts, has_control, has_dashes, unmarked_text};
use crate::text::rows::{ROW, bits_of, is_within};

/// Vectors that this processor has.
#[derive(Debug, Clone, Copy)]
pub(super) struct Vectors {
    is_avx512: bool,
}

/// One bit for each byte of a row.
struct Masks {
    newlines: u64,
    returns: u64,
    /// Only whether any bit is set counts.
    dash_pairs: u32,
    /// Below a space as a signed number: control characters, and all that is not ASCII.
    unusual: u64,
}

/// A row and the two after it.
type Ahead = [u8; 3 * ROW];

/// What a pass has found.
struct Tally {
    newlines: usize,
    has_dashes: bool,
    is_text: bool,
}

impl Vectors {
    /// The widest first.
    pub(super) fn all() -> impl Iterator<Item = Self> {
        let has_avx2 = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("popcnt");
        let has_avx512 = has_avx2
            && is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512vbmi2");
        let widths =
            [(has_avx512, Self { is_avx512: true }), (has_avx2, Self { is_avx512: false })];
        widths.into_iter().filter_map(|(is_there, vectors)| is_there.then_some(vectors))
    }

    pub(super) fn widest() -> Option<Self> {
        Self::all().next()
    }

    pub(super) fn facts(self, bytes: &[u8]) -> Option<BlockFacts<'_>> {
        let Tally { newlines, has_dashes, is_text } =
            self.tally::<false>(bytes, &mut Vec::new())?;
        // SAFETY: each row is ASCII or lies in a run that is valid UTF-8 by itself.
        let text = is_text.then(|| unsafe { str::from_utf8_unchecked(bytes) });
        Some(BlockFacts { newlines, has_dashes, text })
    }

    pub(super) fn facts_of_crlf<'a>(
        self,
        bytes: &[u8],
        buffer: &'a mut Vec<u8>,
    ) -> Option<BlockFacts<'a>> {
        let Tally { newlines, has_dashes, is_text } = self.tally::<true>(bytes, buffer)?;
        // SAFETY: as in `facts`, and text stays text without some of its ASCII.
        let text = is_text.then(|| unsafe { str::from_utf8_unchecked(buffer) })?;
        Some(BlockFacts { newlines, has_dashes, text: Some(text) })
    }

    fn tally<const IS_CRLF: bool>(self, bytes: &[u8], copy: &mut Vec<u8>) -> Option<Tally> {
        // SAFETY: only `all` makes `Vectors`, and it has seen the processor to have these features.
        unsafe {
            match self.is_avx512 {
                true => with_avx512::<IS_CRLF>(bytes, copy),
                false => with_avx2::<IS_CRLF>(bytes, copy),
            }
        }
    }
}

#[target_feature(enable = "avx512f,avx512bw,avx512vbmi2,bmi1,popcnt")]
fn with_avx512<const IS_CRLF: bool>(bytes: &[u8], copy: &mut Vec<u8>) -> Option<Tally> {
    let copy_row = |ahead: &Ahead, left_out: u64, room: &mut [MaybeUninit<u8>]| {
        // SAFETY: both sides have a row's 64 bytes, and need no alignment.
        unsafe {
            let row = _mm512_loadu_si512(ahead.as_ptr().cast());
            let packed = _mm512_maskz_compress_epi8(!left_out, row);
            _mm512_storeu_si512(room[..ROW].as_mut_ptr().cast(), packed);
        }
    };
    by_rows::<IS_CRLF>(bytes, copy, copy_row, |row| {
        // SAFETY: a row is 64 bytes, and the load needs no alignment.
        let row = unsafe { _mm512_loadu_si512(row.as_ptr().cast()) };
        let equal = |byte: u8| _mm512_cmpeq_epi8_mask(row, _mm512_set1_epi8(byte as i8));
        Masks {
            newlines: equal(b'\n'),
            returns: equal(b'\r'),
            dash_pairs: _mm512_cmpeq_epi16_mask(row, _mm512_set1_epi8(b'-' as i8)),
            unusual: _mm512_cmplt_epi8_mask(row, _mm512_set1_epi8(b' ' as i8)),
        }
    })
}

#[target_feature(enable = "avx2,bmi1,popcnt")]
fn with_avx2<const IS_CRLF: bool>(bytes: &[u8], copy: &mut Vec<u8>) -> Option<Tally> {
    by_rows::<IS_CRLF>(bytes, copy, copy_row, |row| {
        // SAFETY: each half of a row is 32 bytes, and the load needs no alignment.
        let load = |half: &[u8]| unsafe { _mm256_loadu_si256(half.as_ptr().cast()) };
        let (low, high) = (load(&row[..32]), load(&row[32..]));
        let bits = |half| u64::from(_mm256_movemask_epi8(half) as u32);
        let equal = |byte: u8| {
            let byte = _mm256_set1_epi8(byte as i8);
            bits(_mm256_cmpeq_epi8(low, byte)) | bits(_mm256_cmpeq_epi8(high, byte)) << 32
        };
        let dashes = |half| _mm256_cmpeq_epi16(half, _mm256_set1_epi8(b'-' as i8));
        let unusual = |half| bits(_mm256_cmpgt_epi8(_mm256_set1_epi8(b' ' as i8), half));
        Masks {
            newlines: equal(b'\n'),
            returns: equal(b'\r'),
            dash_pairs: bits(_mm256_or_si256(dashes(low), dashes(high))) as u32,
            unusual: unusual(low) | unusual(high) << 32,
        }
    })
}

/// Most rows of a log are printable ASCII, so only the runs of other rows are looked into. With
/// `IS_CRLF`, the CR of a CRLF is no control character, and `copy` gets the rest.
#[inline(always)]
fn by_rows<const IS_CRLF: bool>(
    bytes: &[u8],
    copy: &mut Vec<u8>,
    copy_row: impl Fn(&Ahead, u64, &mut [MaybeUninit<u8>]),
    masks_of: impl Fn(&[u8; ROW]) -> Masks,
) -> Option<Tally> {
    // A row is copied with the one after it.
    let rows = (bytes.len() / ROW).saturating_sub(usize::from(IS_CRLF) * 2);
    if IS_CRLF {
        *copy = Vec::with_capacity(bytes.len() + ROW);
    }
    let (room, mut copied) = (copy.spare_capacity_mut(), 0);
    let (mut newlines, mut dash_pairs, mut is_text) = (0, 0, true);
    let mut run_start = None;
    for (index, row) in bytes.as_chunks().0[..rows].iter().enumerate() {
        let masks = masks_of(row);
        newlines += masks.newlines.count_ones() as usize;
        dash_pairs |= masks.dash_pairs;
        let mut line_ends = masks.newlines;
        if IS_CRLF {
            let ahead: &Ahead = bytes[index * ROW..].first_chunk()?;
            let newline_after = u64::from(ahead[ROW] == b'\n') << (ROW - 1);
            let returns = masks.returns & (masks.newlines >> 1 | newline_after);
            copy_row(ahead, returns, &mut room[copied..]);
            copied += ROW - returns.count_ones() as usize;
            line_ends |= returns;
        }
        let harmless = || line_ends | bits_of(row, |bytes| bytes.simd_eq(b'\t'));
        if masks.unusual != line_ends && masks.unusual != harmless() {
            if bits_of(row, |bytes| is_within(bytes, 0, b' ' - 1)) != harmless() {
                return None;
            }
            run_start.get_or_insert(index * ROW);
        } else if let Some(start) = run_start.take() {
            is_text &= unmarked_text(&bytes[start..index * ROW]).is_some();
        }
    }
    let mut rest = &bytes[rows * ROW..];
    is_text &= unmarked_text(&bytes[run_start.unwrap_or(rows * ROW)..]).is_some();
    if IS_CRLF {
        // SAFETY: `copy_row` has written these bytes.
        unsafe { copy.set_len(copied) };
        for line in rest.split_inclusive(|&byte| byte == b'\n') {
            let text = line.strip_suffix(b"\r\n");
            copy.extend_from_slice(text.unwrap_or(line));
            copy.extend(text.map(|_| b'\n'));
        }
        rest = &copy[copied..];
    }
    (!has_control(rest)).then(|| Tally {
        newlines: newlines + rest.iter().filter(|&&byte| byte == b'\n').count(),
        has_dashes: dash_pairs != 0 || has_dashes(rest),
        is_text,
    })
}

/// Writes the first row of `ahead` without the bytes that are `left_out`. It copies whole rows over
/// each other, which takes no branch for one line end or none.
#[inline(always)]
fn copy_row(ahead: &Ahead, mut left_out: u64, room: &mut [MaybeUninit<u8>]) {
    let room = &mut room[..2 * ROW];
    room[..ROW].write_copy_of_slice(&ahead[..ROW]);
    for earlier in 0.. {
        let at = left_out.trailing_zeros() as usize;
        room[at - earlier..][..ROW].write_copy_of_slice(&ahead[at + 1..][..ROW]);
        left_out &= left_out.wrapping_sub(1);
        if left_out == 0 {
            break;
        }
    }
}
