//! What the shape of a word, or of the text behind it, tells.

use xxhash_rust::xxh3::xxh3_64;

pub(super) fn starts_with_hex(text: &[u8], digits: usize) -> bool {
    text.get(..digits).is_some_and(|hex| hex.iter().all(u8::is_ascii_hexdigit))
}

/// As `KeyError` is, and `shop.CardRefused` before its message.
pub(super) fn is_exception_type(word: &[u8], rest: &[u8]) -> bool {
    let name = memchr::memrchr(b'.', word).map(|dot| &word[dot + 1..]);
    let is_class = matches!(name, Some([b'A'..=b'Z', b'a'..=b'z', ..])) && rest.starts_with(b": ");
    is_class || word.ends_with(b"Error") || word.ends_with(b"Exception")
}

/// As after the count in `204 bytes`.
pub(super) fn is_plural_next(rest: &[u8]) -> bool {
    let word = rest.strip_prefix(b" ").unwrap_or_default();
    let length = word.iter().take_while(|byte| byte.is_ascii_lowercase()).count();
    length > "was".len() && word[length - 1] == b's' && word.get(length) != Some(&b'=')
}

/// Whether it is several words in `CamelCase`.
pub(super) fn is_phrase(word: &[u8]) -> bool {
    let capitals = word.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    let begins_word = |it: &[u8]| {
        it[0].is_ascii_lowercase() && it[1].is_ascii_uppercase() && it[2].is_ascii_lowercase()
    };
    capitals * 3 <= word.len() && word.windows(3).any(begins_word)
}

/// A hash of the letters with which a name begins.
pub(super) fn family(name: &[u8]) -> u64 {
    xxh3_64(&name[..name.iter().take_while(|byte| byte.is_ascii_alphabetic()).count()])
}

pub(super) fn is_email(token: &[u8]) -> bool {
    let ending = token.iter().rev().take_while(|byte| byte.is_ascii_alphabetic()).count();
    matches!(ending, 2..=3)
        && token[..token.len() - ending].ends_with(b".")
        && token.contains(&b'@')
}

/// glog's `E0301 12:00:03`, which has a level and a date.
pub(super) fn is_glogs(token: &[u8], rest: &[u8]) -> bool {
    matches!((token, rest), ([b'I' | b'W' | b'E' | b'F', _, _, _, _], [b' ', _, _, b':', ..]))
}
