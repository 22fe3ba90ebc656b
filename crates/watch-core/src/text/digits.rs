//! Compares texts apart from their digits.

use wide::u8x16;

use super::rows::is_within;

/// How many digits `text` begins with.
pub(crate) fn digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

/// Whether `bytes` begin like `form`, in which `0` stands for any digit.
pub(crate) fn fits(bytes: &[u8], form: &[u8]) -> bool {
    bytes.len() >= form.len() && form.iter().zip(bytes).all(|(&a, &b)| is_alike(a, b))
}

fn is_alike(a: u8, b: u8) -> bool {
    (a == b) | (a.is_ascii_digit() & b.is_ascii_digit())
}

/// The length of the whole words with which two lines begin alike, apart from their digits.
pub(crate) fn shared_length(a: &str, b: &str) -> usize {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    let mut alike = 0;
    for (&a, &b) in a.as_chunks().0.iter().zip(b.as_chunks().0) {
        let [a, b] = [a, b].map(u8x16::from_array);
        let are_alike = a.simd_eq(b) | (is_within(a, b'0', b'9') & is_within(b, b'0', b'9'));
        alike += are_alike.to_bitmask().trailing_ones() as usize;
        if !are_alike.all() {
            break;
        }
    }
    alike += a[alike..].iter().zip(&b[alike..]).take_while(|&(&a, &b)| is_alike(a, b)).count();
    memchr::memrchr(b' ', &a[..alike]).map_or(0, |space| space + 1)
}
