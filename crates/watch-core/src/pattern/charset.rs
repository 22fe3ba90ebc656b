//! Sets of characters, as JavaScript defines them.

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

pub(super) type Set = ClassUnicode;

pub(super) fn of(ranges: &[(char, char)]) -> Set {
    Set::new(ranges.iter().map(|&(first, last)| ClassUnicodeRange::new(first, last)))
}

pub(super) fn negated(mut set: Set) -> Set {
    set.negate();
    set
}

/// What `.` matches.
pub(super) fn any() -> Set {
    negated(of(&[('\n', '\n')]))
}

/// The code points from `first` to `last`, without the surrogates that no text holds.
pub(super) fn between(first: u32, last: u32) -> Set {
    let first = char::from_u32(first).unwrap_or('\u{e000}');
    let last = char::from_u32(last).unwrap_or('\u{d7ff}');
    if first <= last { of(&[(first, last)]) } else { Set::empty() }
}

/// The set of `\d`, `\w`, `\s` or one of their capitals.
pub(super) fn shorthand(letter: char) -> Option<Set> {
    let set = parse_class(match letter.to_ascii_lowercase() {
        'd' => "[0-9]",
        'w' => "[0-9A-Za-z_]",
        // Unicode's white space, with the byte order mark and without NEL.
        's' => r"[\s\u{feff}--\u{85}]",
        _ => return None,
    })?;
    Some(if letter.is_ascii_uppercase() { negated(set) } else { set })
}

/// The set of `\p{name}`.
pub(super) fn property(name: &str) -> Option<Set> {
    parse_class(&format!("\\p{{{name}}}"))
}

fn parse_class(class: &str) -> Option<Set> {
    match regex_syntax::parse(class).ok()?.into_kind() {
        HirKind::Class(Class::Unicode(set)) => Some(set),
        _ => None,
    }
}

/// Adds the other case of each member. JavaScript never pairs ASCII with anything else, so `k`
/// does not match the Kelvin sign.
pub(super) fn with_both_cases(set: &Set) -> Set {
    let ascii = of(&[('\0', '\x7f')]);
    let fold_within = |range: &Set| {
        let mut part = set.clone();
        part.intersect(range);
        part.case_fold_simple();
        part.intersect(range);
        part
    };
    let mut folded = fold_within(&ascii);
    folded.union(&fold_within(&negated(ascii)));
    folded
}

pub(super) fn contains(set: &Set, character: char) -> bool {
    let ranges = set.ranges();
    let after = ranges.partition_point(|range| range.end() < character);
    ranges.get(after).is_some_and(|range| range.start() <= character)
}
