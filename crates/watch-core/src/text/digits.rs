//! Compares texts apart from their digits.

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
    let rows = a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0);
    let is_same = |(a, b): &(&[u8; 16], &[u8; 16])| {
        a.iter().zip(*b).fold(true, |same, (&a, &b)| same & is_alike(a, b))
    };
    let mut alike = rows.take_while(is_same).count() * 16;
    alike += a[alike..].iter().zip(&b[alike..]).take_while(|&(&a, &b)| is_alike(a, b)).count();
    a[..alike].iter().rposition(|&byte| byte == b' ').map_or(0, |space| space + 1)
}
