//! Source code and types, as a traceback or a compiler's message quotes them after a secret's name.

use super::super::looks::is_any;
use super::name::Name;
use super::value::Link;

const TYPE_WORDS: &[&str] = &[
    "str", "string", "bytes", "bool", "boolean", "int", "number", "char", "any", "object", "dict",
    "usize", "u8", "u16", "u32", "u64", "i32", "i64", "const", "mut",
];
/// These declare the name that follows them.
const DECLARING_WORDS: &[&str] =
    &["let", "mut", "const", "var", "val", "pub", "final", "readonly", "auto", "String", "string"];
/// What a program reads its secrets from.
const HOLDERS: &[&str] =
    &["self", "this", "os", "process", "env", "settings", "config", "args", "options", "req"];

/// Whether `value`, which has no quotes and stands between `name` and `after`, is code.
pub(super) fn is_code(value: &str, after: &str, name: &Name, link: Link) -> bool {
    let borrowed = value.trim_start_matches(['&', '*', '!']);
    // A statement that ends in an index, such as `rows2[i];`.
    if link == Link::Loose && borrowed.contains('[') && after.starts_with("];") {
        return true;
    }
    let rest = borrowed.trim_start_matches(is_in_path);
    let path = &borrowed[..borrowed.len() - rest.len()];
    if path.is_empty() {
        // A reference with a lifetime.
        return value == "&" && after.starts_with('\'');
    }
    if is_any(borrowed, TYPE_WORDS) || is_applied(path, rest, link) {
        return true;
    }
    let is_passed_on = match path.rsplit_once('.') {
        Some((_, field)) if field.eq_ignore_ascii_case(name.text) => true,
        Some(_) => is_any(path.split('.').next().unwrap_or_default(), HOLDERS),
        None => {
            Some(path) == name.text.rsplit('.').next()
                && (link == Link::Loose || after.starts_with([',', ')']))
        }
    };
    let is_declared =
        name.before.split_ascii_whitespace().next_back().is_some_and(|word| {
            DECLARING_WORDS.contains(&word.trim_start_matches(['`', '(', '\'']))
        });
    let is_type = path.starts_with(char::is_uppercase) && path.contains(char::is_lowercase);
    let goes_on_as_code = after.starts_with([',', ';', ')', '`'])
        || [" =", " {", " |", " }"].iter().any(|sign| after.starts_with(sign));
    let is_like_code = is_type || path.contains(['_', '.']) || borrowed.len() < value.len();
    let is_in_code = is_declared || (is_like_code && (goes_on_as_code || is_excerpt(name.before)));
    matches!(rest, "" | "!") && (is_passed_on || (link == Link::Loose && is_in_code))
}

fn is_in_path(character: char) -> bool {
    character.is_ascii_alphabetic() || "_.".contains(character)
}

/// Whether `rest` makes a call, an index, a generic type or a longer path of `path`.
fn is_applied(path: &str, rest: &str, link: Link) -> bool {
    let Some(inside) = rest.strip_prefix(['(', '[', '<']).or(rest.strip_prefix("::")) else {
        return rest == "?" || (rest.starts_with("?.") && link == Link::Loose);
    };
    let is_in_code = |character: char| is_in_path(character) || "()[]<>:&,?".contains(character);
    let plain = |inside: &str| inside.chars().all(is_in_code);
    // Digits are a sign of a password, but for `Vec<u8>` and `words[0]`.
    let is_short_with_digits = link == Link::Loose
        && path.len() >= 3
        && inside.len() <= 8
        && inside.matches(|digit: char| digit.is_ascii_digit()).count() <= 2
        && plain(&inside.replace(|digit: char| digit.is_ascii_digit(), ""));
    let is_chain = link == Link::Loose && rest.starts_with("().");
    plain(inside) || is_short_with_digits || is_chain
}

/// Whether a line starts as a compiler's excerpt does, with its number and a bar.
fn is_excerpt(before: &str) -> bool {
    let number = before.trim_start_matches([' ', '>']);
    let rest = number.trim_start_matches(|digit: char| digit.is_ascii_digit());
    rest.len() < number.len() && rest.trim_start_matches(' ').starts_with(['|', '│'])
}
