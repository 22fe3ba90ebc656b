//! What a piece of text looks like, which tells a secret from what stands in its place.

/// Letters as a word has them: in one case, or with a capital first.
pub(super) fn is_word(text: &str) -> bool {
    let is_all = |text: &str, case: fn(char) -> bool| text.chars().all(case);
    let is_lower =
        |letter: char| letter == '-' || (letter.is_alphabetic() && !letter.is_uppercase());
    let after_capital = text.strip_prefix(char::is_uppercase).unwrap_or(text);
    let is_short = text.chars().nth(18).is_none();
    is_short && (is_all(after_capital, is_lower) || is_all(text, char::is_uppercase))
}

/// Digits, perhaps with a fraction and a unit.
pub(super) fn is_number(text: &str) -> bool {
    let unit =
        text.trim_start_matches(|digit: char| digit.is_ascii_digit() || ".,/".contains(digit));
    unit.len() < text.len() && unit.len() <= 2 && unit.bytes().all(|byte| byte.is_ascii_lowercase())
}

pub(super) fn has_digit_and_letter(text: &str) -> bool {
    text.contains(|it: char| it.is_ascii_digit()) && text.contains(char::is_alphabetic)
}

/// Whether digits, capitals and small letters take turns more often than in a name. About every
/// second step of a random token does, and every sixth of `OAuth2AccessToken`.
pub(super) fn is_random(text: &str) -> bool {
    const ENOUGH_BYTES: usize = 128;
    let start = &text.as_bytes()[..text.len().min(ENOUGH_BYTES)];
    let is_turn = |[left, right]: &&[u8; 2]| {
        let is_within_word = left.is_ascii_alphanumeric() && right.is_ascii_alphanumeric();
        let is_hump = left.is_ascii_lowercase() && right.is_ascii_uppercase();
        is_within_word && (is_hump || left.is_ascii_digit() != right.is_ascii_digit())
    };
    start.array_windows().filter(is_turn).count() * 4 > start.len()
}

/// Whether `text` starts with a variable, a field of a template or a mask.
pub(super) fn is_placeholder(text: &str) -> bool {
    const OPENINGS: [&str; 8] =
        ["[redacted", "[REDACTED", "[FILTERED", "[MASKED", "[secure]", "***", "{{", "#{"];
    let ends_at = |at: usize| {
        let next = text.as_bytes().get(at);
        next.is_none_or(|next| b" \t\"'`&;,:@/\\)".contains(next))
    };
    let name_length =
        |is_in_name: fn(&u8) -> bool| text.bytes().skip(1).take_while(is_in_name).count();
    match text.as_bytes() {
        [b'$', b'{' | b'(', ..] => true,
        [b'$', b'0'..=b'9', ..] | [b'%', b's' | b'v' | b'q', ..] => ends_at(2),
        [b'$', b'A'..=b'Z', ..] => {
            ends_at(1 + name_length(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_')))
        }
        [b'$', b'a'..=b'z', ..] => {
            let end = 1 + name_length(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
            // `$ecret123` is more likely a password.
            ends_at(end) && (text[..end].contains('_') || !has_digit_and_letter(&text[..end]))
        }
        [b'{' | b'<', ..] => {
            let end = 1 + name_length(|byte| byte.is_ascii_alphabetic() || b"_-.".contains(byte));
            let is_closed = matches!(text.as_bytes().get(end), Some(b'}' | b'>'));
            (is_closed && ends_at(end + 1)) || text.starts_with("{{")
        }
        _ => OPENINGS.iter().any(|opening| text.starts_with(opening)),
    }
}

pub(super) fn is_any(word: &str, words: &[&str]) -> bool {
    words.iter().any(|known| word.eq_ignore_ascii_case(known))
}

/// How many bytes at the start of `text` are letters, digits or one of `others`.
pub(super) fn run_length(text: &str, others: &[u8]) -> usize {
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || others.contains(byte)).count()
}

pub(super) fn follows_word(line: &str, at: usize) -> bool {
    line.as_bytes()[..at].last().is_some_and(u8::is_ascii_alphanumeric)
}
