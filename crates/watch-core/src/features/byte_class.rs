//! What a byte is. The classes of a token's bytes, and of the gap before it, are each joined by `|`.

pub(super) const SMALL: u16 = 1;
pub(super) const CAPITAL: u16 = 1 << 1;
pub(super) const DIGIT: u16 = 1 << 2;
pub(super) const JOINER: u16 = 1 << 3;
pub(super) const IN_TOKEN: u16 = SMALL | CAPITAL | DIGIT | JOINER;
/// Text outside ASCII is a token of its own, since Chinese and Japanese put no space by a number.
pub(super) const WIDE: u16 = 1 << 4;
pub(super) const SLASH: u16 = 1 << 5;
pub(super) const BACKSLASH: u16 = 1 << 6;
pub(super) const SPACE: u16 = 1 << 7;
pub(super) const EQUALS: u16 = 1 << 8;
pub(super) const COLON: u16 = 1 << 9;
pub(super) const QUOTE: u16 = 1 << 10;
pub(super) const PARENTHESIS: u16 = 1 << 11;
pub(super) const OTHER: u16 = 1 << 12;

pub(super) static BYTES: [u16; 256] = {
    let mut classes = [WIDE; 256];
    let mut byte = 0;
    while byte < 128 {
        classes[byte] = match byte as u8 {
            b'a'..=b'z' => SMALL,
            b'A'..=b'Z' => CAPITAL,
            b'0'..=b'9' => DIGIT,
            b'_' | b'-' | b'.' | b'+' | b'%' | b'$' | b'@' => JOINER,
            b'/' => SLASH,
            b'\\' => BACKSLASH,
            b' ' => SPACE,
            b'=' => EQUALS,
            b':' => COLON,
            b'"' | b'\'' | b'`' => QUOTE,
            b'(' => PARENTHESIS,
            _ => OTHER,
        };
        byte += 1;
    }
    classes
};
