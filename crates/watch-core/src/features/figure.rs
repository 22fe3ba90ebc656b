//! Tells by its shape what a token with a digit is.

use xxhash_rust::xxh3::xxh3_64;

use super::mix;

/// A name's number has at most this many digits, as a year has.
pub(crate) const DIGITS_OF_NAME: usize = 4;
pub(crate) const DIGITS_OF_CODE: usize = 5;
pub(crate) const SHORTEST_HEX_ID: usize = 7;
/// Of a number such as `12ms`, `5m30s` or `03.120Z`.
const LETTERS_OF_UNIT: usize = 3;
const SHORTEST_OF_RANDOM_CASE: usize = 12;
/// What programs number by themselves, as in `pool-2-thread-7`.
const NUMBERED: [&[u8]; 5] = [b"thread", b"exec", b"pool", b"task", b"worker-thread"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Figure {
    /// A count, a measurement, a time or a version.
    Number,
    /// A random or running id.
    Id,
    Address,
    /// As `E1042` and `ORA-00600` are.
    Code,
    /// As `db-2` and `cart-6d5f7-x2x9q` are. Its hash leaves out what is random, and its stem the
    /// digits too.
    Name {
        hash: u64,
        stem: u64,
    },
}

impl Figure {
    pub(super) fn of(token: &[u8]) -> Self {
        let unsigned = match token {
            [b'-' | b'+' | b'$' | b'.' | b'v', rest @ ..] if starts_with_digit(rest) => rest,
            _ => token,
        };
        if starts_with_digit(unsigned) {
            let first_part = unsigned.split(|&byte| is_break(byte)).next().unwrap_or(token);
            return match longest_run(unsigned, u8::is_ascii_alphabetic) {
                0 if is_address(token) => Self::Address,
                0 => Self::Number,
                _ if is_random(first_part) && !is_amount(first_part) => Self::Id,
                1..=LETTERS_OF_UNIT => Self::Number,
                _ => Self::name(token),
            };
        }
        if is_code(token) { Self::Code } else { Self::name(token) }
    }

    fn name(token: &[u8]) -> Self {
        let (mut hash, mut stem) = (0, 0);
        for part in token.split(|&byte| is_break(byte)) {
            if is_random(part) || NUMBERED.iter().any(|word| part.eq_ignore_ascii_case(word)) {
                // What follows is a part of the id, and the numbers before it are too.
                return if stem == 0 { Self::Id } else { Self::Name { hash: stem, stem } };
            }
            hash = mix(hash, xxh3_64(part));
            let letters = part.iter().filter(|byte| !byte.is_ascii_digit());
            stem = letters.fold(stem, |stem, &letter| mix(stem, letter.into()));
        }
        Self::Name { hash, stem }
    }
}

fn starts_with_digit(text: &[u8]) -> bool {
    text.first().is_some_and(u8::is_ascii_digit)
}

fn is_break(byte: u8) -> bool {
    matches!(byte, b'.' | b'-' | b'_' | b'+' | b'@')
}

fn longest_run(text: &[u8], belongs: impl Fn(&u8) -> bool) -> usize {
    let lengths = text.iter().scan(0, |run, byte| {
        *run = if belongs(byte) { *run + 1 } else { 0 };
        Some(*run)
    });
    lengths.max().unwrap_or(0)
}

fn is_address(token: &[u8]) -> bool {
    let is_octet = |part: &[u8]| matches!(part.len(), 1..=3);
    has_four_parts(token) && token.split(|&byte| byte == b'.').all(is_octet)
}

/// Whether it is digits with three dots among them.
pub(super) fn has_four_parts(token: &[u8]) -> bool {
    token.len() >= "0.0.0.0".len() && token.iter().filter(|byte| !byte.is_ascii_digit()).eq(b"...")
}

fn is_code(token: &[u8]) -> bool {
    let letters = token.iter().take_while(|byte| byte.is_ascii_uppercase()).count();
    let digits = token[letters..].strip_prefix(b"-").unwrap_or(&token[letters..]);
    matches!((letters, digits.len()), (1..=6, 3..=DIGITS_OF_CODE))
        && digits.iter().all(u8::is_ascii_digit)
}

/// As `12000ms` is, however many digits it has.
fn is_amount(part: &[u8]) -> bool {
    let unit = &part[part.iter().take_while(|byte| byte.is_ascii_digit()).count()..];
    matches!(unit.len(), 1..=LETTERS_OF_UNIT)
        && unit.iter().all(u8::is_ascii_alphabetic)
        && !is_hex_id(part)
        && !part.starts_with(b"0x")
}

fn is_hex_id(part: &[u8]) -> bool {
    part.len() >= SHORTEST_HEX_ID && part.iter().all(u8::is_ascii_hexdigit)
}

/// Whether one part of a token is hexadecimal, has a long number, or mixes letters and digits as
/// no name does.
pub(super) fn is_random(part: &[u8]) -> bool {
    let changes = part.windows(2).filter(|it| it[0].is_ascii_digit() != it[1].is_ascii_digit());
    is_hex_id(part)
        || has_random_case(part)
        || part.starts_with(b"0x")
        || longest_run(part, u8::is_ascii_digit) > DIGITS_OF_NAME
        || changes.count() >= if part.len() >= 12 { 2 } else { 3 }
}

/// Whether capitals and small letters alternate more often than in any `CamelCase` name.
pub(super) fn has_random_case(text: &[u8]) -> bool {
    let capitals = || text.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    let changes =
        || text.windows(2).filter(|it| it[0].is_ascii_lowercase() != it[1].is_ascii_lowercase());
    text.len() >= SHORTEST_OF_RANDOM_CASE
        && capitals() * 4 > text.len()
        && changes().count() * 3 >= text.len()
}

/// The registered codes, and those that common proxies add.
pub(super) fn is_http_status(token: &[u8]) -> bool {
    let [hundreds @ b'1'..=b'5', tens @ b'0'..=b'9', ones @ b'0'..=b'9'] = token else {
        return false;
    };
    let value =
        [hundreds, tens, ones].iter().fold(0, |sum, &digit| sum * 10 + u16::from(digit - b'0'));
    matches!(value, 101 | 200..=208 | 300..=308 | 400..=431 | 444 | 451 | 499..=511 | 520..=530)
}
