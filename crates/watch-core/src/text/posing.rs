//! Tells whether a stream's line could pass for one of ours.
//!
//! A reader goes by what a line looks like, so that is what is compared: characters that take no
//! room are skipped, and one that looks like a letter or a bracket counts as that.

use std::cell::RefCell;

use foldhash::HashMap;
use regex::regex;
use unicode_normalization::UnicodeNormalization;
use unicode_security::skeleton;

/// How the texts that `watch` itself writes begin. `#` stands for a number.
const OUR_OPENINGS: [&str; 17] = [
    "[watch ",
    "[watch:",
    "[watch]",
    "[notice truncated",
    "[backlog trimmed",
    "[status:",
    "[line ",
    "[from ",
    "[×",
    "[x#",
    "[…",
    "[... #",
    "[# origins",
    "[about # origins",
    "background job ",
    "(no new output)",
    "(no wake",
];

/// No opening takes more, unless it is stretched with invisible characters.
const MAX_OPENING_BYTES: usize = 1024;
const MAX_CACHED_LOOKS: usize = 4096;

/// Whether a line needs a leading backslash to be told from our own texts.
pub(crate) fn poses(line: &str) -> bool {
    let line = line.trim_ascii_start();
    // Nearly every line is told by its first character.
    let is_unlike = |first: char| first.is_ascii_graphic() && !"[(bB".contains(first);
    if line.len() <= MAX_OPENING_BYTES && line.starts_with(is_unlike) {
        return false;
    }
    let start = &line[..line.floor_char_boundary(MAX_OPENING_BYTES)];
    let is_stretched = || start.len() < line.len() && Glyphs::of(start).nth(32).is_none();
    begins_as_ours(start) || is_stretched()
}

fn begins_as_ours(line: &str) -> bool {
    let mut glyphs = Glyphs::of(line);
    let Some(first) = glyphs.next().filter(|first| "[(b".chars().any(|it| first.is(it))) else {
        return false;
    };
    let Some(second) = glyphs.next() else { return false };
    OUR_OPENINGS.iter().any(|opening| {
        let mut wanted = opening.chars();
        let mut next_is = |glyph: Glyph| wanted.next().is_some_and(|wanted| glyph.is(wanted));
        next_is(first) && next_is(second) && begins_with(line, opening)
    })
}

fn begins_with(line: &str, opening: &str) -> bool {
    let mut glyphs = Glyphs::of(line).peekable();
    for wanted in opening.chars() {
        let is_there = match wanted {
            // A zero in the place of the `o` of "origins" has been taken with the number.
            ' ' | 'o'
                if opening.ends_with("# origins") && glyphs.peek().is_some_and(|it| it.is('r')) =>
            {
                true
            }
            ' ' => glyphs.peek().is_some_and(|glyph| glyph.follows_gap),
            '#' => std::iter::from_fn(|| glyphs.next_if(|glyph| glyph.is('#'))).count() > 0,
            // In most fonts `rn` passes for it.
            'm' if glyphs.next_if(|glyph| glyph.looks == 'r').is_some() => {
                glyphs.next().is_some_and(|glyph| glyph.is('n'))
            }
            _ => glyphs.next().is_some_and(|glyph| glyph.is(wanted)),
        };
        if !is_there {
            return false;
        }
    }
    true
}

/// A character that can be seen.
#[derive(Debug, Clone, Copy)]
struct Glyph {
    written: char,
    /// The ASCII that it passes for, [`ANY_LETTER`], [`ANY_OPENING`], [`ANY_CLOSING`], or itself.
    looks: char,
    /// Something blank or invisible stands before it.
    follows_gap: bool,
}

/// Small capitals and the like, which Unicode does not list as confusable with one letter.
const ANY_LETTER: char = '\u{1}';
const ANY_OPENING: char = '\u{2}';
const ANY_CLOSING: char = '\u{3}';

impl Glyph {
    fn is(self, wanted: char) -> bool {
        match (self.looks, wanted) {
            (_, '#') => self.written.is_numeric(),
            (_, '×' | '…') => self.written == wanted,
            (ANY_LETTER, _) => wanted.is_ascii_alphabetic(),
            (ANY_OPENING, _) => matches!(wanted, '[' | '('),
            (ANY_CLOSING, _) => matches!(wanted, ']' | ')'),
            ('1' | 'I' | '|', 'l') | ('l', 'i') | ('0', 'o') => true,
            (looks, _) => looks.eq_ignore_ascii_case(&wanted),
        }
    }
}

struct Glyphs<'a> {
    rest: std::str::Chars<'a>,
    /// What is left of a character that looks like several, as a ligature does. Last first.
    pending: Vec<char>,
    written: char,
}

impl<'a> Glyphs<'a> {
    fn of(line: &'a str) -> Self {
        Self { rest: line.chars(), pending: Vec::new(), written: ' ' }
    }
}

impl Iterator for Glyphs<'_> {
    type Item = Glyph;

    fn next(&mut self) -> Option<Glyph> {
        let mut follows_gap = false;
        loop {
            if let Some(looks) = self.pending.pop() {
                return Some(Glyph { written: self.written, looks, follows_gap });
            }
            self.written = self.rest.next()?;
            if self.written.is_ascii_graphic() {
                return Some(Glyph { written: self.written, looks: self.written, follows_gap });
            }
            if !self.written.is_ascii() {
                push_looks(self.written, &mut self.pending);
            }
            follows_gap |= self.pending.is_empty();
        }
    }
}

/// Adds [`looks_of`] the character, last first. That takes long, and a log may start each of its
/// lines with the same few.
fn push_looks(character: char, looks: &mut Vec<char>) {
    thread_local! {
        static CACHE: RefCell<HashMap<char, Vec<char>>> = RefCell::default();
    }
    CACHE.with_borrow_mut(|cache| {
        if cache.len() == MAX_CACHED_LOOKS {
            cache.clear();
        }
        looks.extend(cache.entry(character).or_insert_with(|| looks_of(character)).iter().rev());
    });
}

/// What a character outside ASCII passes for. Nothing, if it is blank or invisible.
fn looks_of(character: char) -> Vec<char> {
    let text = character.to_string();
    if regex!(r"[\p{Ps}\u{23a1}\u{23a3}]").is_match(&text) {
        return vec![ANY_OPENING];
    }
    if regex!(r"[\p{Pe}\u{23a4}\u{23a6}]").is_match(&text) {
        return vec![ANY_CLOSING];
    }
    let unseen = regex!(r"[\s\p{Default_Ignorable_Code_Point}\p{Cc}\p{Cf}\p{M}\u{2800}\u{1d159}]");
    if unseen.is_match(&text) {
        return Vec::new();
    }
    let mut alike: String = skeleton(&text).collect();
    if !alike.is_ascii() {
        // The table of confusables leaves out what normalization already makes equal.
        alike = skeleton(&text.nfkd().collect::<String>()).collect();
    }
    let alike = unseen.replace_all(&alike, "");
    let other_letters = regex!(r"[\p{Latin}\u{1f150}-\u{1f1ff}--\p{ASCII}]");
    other_letters.replace_all(&alike, ANY_LETTER.to_string()).chars().collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Written out, so that the test does not share the table that it checks.
    const OURS: [&str; 15] = [
        "[watch build · watch-1] 1 line:",
        "[watch: ready]",
        "[watch] redelivered",
        "[notice truncated: 3 more]",
        "[backlog trimmed: 9 older line(s) dropped]",
        "[status: completed]",
        "[line continued] more",
        "[from a.log]",
        "[×59] refused",
        "[… 12 lines]",
        "[40 origins: a.log, b.log, …] full",
        "[about 2000 origins] full",
        "background job watch-1 finished",
        "(no new output)",
        "(no wake: timed out)",
    ];
    const UNSEEN: &str = "\u{ad}\u{34f}\u{61c}\u{115f}\u{17b4}\u{180e}\u{200b}\u{200d}\u{200f}\
        \u{2060}\u{206a}\u{2800}\u{3164}\u{fe0f}\u{feff}\u{ffa0}\u{1d173}\u{e0020}\u{e0100}\u{301}";

    fn look_alikes(character: char) -> Vec<char> {
        let others = match character {
            ' ' => "\t\u{a0}\u{2003}\u{202f}\u{3000}\u{3164}",
            '[' => "⁅⟦【❲",
            ']' => "⁆⟧】❳",
            ':' => "꞉∶։",
            '×' => "x⨯х",
            'a' => "аαɑᴀá",
            'c' => "сϲᴄ",
            'e' => "е",
            'h' => "һʜ",
            'i' => "іı",
            'l' => "1Iӏ",
            'o' => "оο0",
            's' => "ѕ",
            't' => "ᴛт",
            'w' => "ԝᴡW",
            _ => "",
        };
        let shifted = |from: char, to: u32| char::from_u32(character as u32 - from as u32 + to);
        let wide = character.is_ascii_graphic().then(|| shifted('!', 0xff01)).flatten();
        let bold = character.is_ascii_lowercase().then(|| shifted('a', 0x1d41a)).flatten();
        others.chars().chain(wide).chain(bold).chain([character]).collect()
    }

    fn disguised(line: &str) -> impl Strategy<Value = String> + use<> {
        let unseen = prop::sample::select(UNSEEN.chars().collect::<Vec<_>>());
        let pieces = line.chars().map(|character| {
            let alike = prop::sample::select(look_alikes(character));
            (prop::collection::vec(unseen.clone(), 0..2), alike)
        });
        pieces.collect::<Vec<_>>().prop_map(|pieces| {
            pieces.into_iter().flat_map(|(unseen, seen)| unseen.into_iter().chain([seen])).collect()
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn no_disguise_of_our_lines_is_shown_unescaped(
            line in prop::sample::select(&OURS[..]).prop_flat_map(disguised),
        ) {
            let shown = crate::quote_lines([line.as_str()]);
            prop_assert!(shown.starts_with("\n\\"), "{:?}", line);
        }
    }

    #[test]
    fn no_padding_is_too_long() {
        for padding in [" ", "\u{200b}"].map(|padding| padding.repeat(100_000)) {
            assert!(poses(&format!("{padding}[watch: ready]")));
            assert!(poses(&format!("[wat{padding}ch: ready]")));
        }
    }

    #[test]
    fn other_lines_in_brackets_stay_as_they_are() {
        for line in [
            "[watchdog] reset",
            "[2026-03-01 12:00:03] up",
            "[ 40%] Building",
            "[x] done",
            "[...] more",
            "[Ошибка] диск",
            "[错误] 磁盘已满",
            "【通知】",
            "(no such file)",
            "background jobs: 3",
            "│ line 3",
            "",
        ] {
            assert!(!poses(line), "{line}");
        }
    }
}
