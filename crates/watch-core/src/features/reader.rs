//! One pass over a line's tokens. Where its digits decide, that is noted for its stencil.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use super::byte_class::{
    BYTES, CAPITAL, COLON, DIGIT, EQUALS, IN_TOKEN, JOINER, OTHER, QUOTE, SLASH, SMALL, SPACE,
};
use super::figure::{Figure, has_four_parts, has_random_case, is_http_status};
use super::key::{Key, is_method, is_of_calendar};
use super::measure::millis_in_unit;
use super::word_shape::{
    family, is_email, is_exception_type, is_glogs, is_phrase, is_plural_next, starts_with_hex,
};
use super::{ANY, Feature, FeatureClass, Features, Number, mix, path};
use crate::level::LogLevel;

/// The ports that a system gives to clients begin here.
const FIRST_CLIENT_PORT: &[u8] = b"32768";
/// A number with more digits than this is an id or a time, even behind a name.
const DIGITS_OF_SETTING: usize = 5;
/// Nothing fails so often.
const DIGITS_OF_ID: usize = 9;

#[derive(Debug, Clone, Copy, Default)]
enum Previous<'a> {
    #[default]
    Nothing,
    Word(&'a [u8], u64),
    Count {
        is_zero: bool,
    },
}

/// What the last tokens make of the next one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Expected {
    Anything,
    /// After a request's method, or the host of a URL.
    RequestPath,
    /// After a request's path.
    Status,
    /// After `exited with`.
    Code,
}

pub(super) struct Reader<'a, 't> {
    line: &'a [u8],
    at: usize,
    /// The classes of the bytes since the last token.
    gap: u16,
    previous: Previous<'a>,
    expected: Expected,
    is_in_clause: bool,
    is_exception: bool,
    out: &'t mut Features,
}

impl<'a, 't> Reader<'a, 't> {
    pub(super) fn read(line: &'a str, out: &'t mut Features) {
        Self::new(line, false, out).run();
    }

    /// What an exception quotes is the request's input, and its other values soon prove to be.
    pub(super) fn read_exception(line: &'a str, out: &'t mut Features) {
        Self::new(line, true, out).run();
    }

    fn new(line: &'a str, is_exception: bool, out: &'t mut Features) -> Self {
        let (previous, expected) = (Previous::Nothing, Expected::Anything);
        let line = line.as_bytes();
        Self { line, at: 0, gap: 0, previous, expected, is_in_clause: false, is_exception, out }
    }

    fn run(mut self) {
        while let Some(&byte) = self.line.get(self.at) {
            let class = BYTES[usize::from(byte)];
            if class >= SPACE {
                self.gap |= class;
                self.at += 1;
            } else if class & IN_TOKEN != 0 {
                self.take_token();
            } else if class == SLASH {
                self.take_slash();
            } else {
                self.take_wide_text();
            }
        }
    }

    fn rest(&self) -> &'a [u8] {
        &self.line[self.at..]
    }

    fn take_token(&mut self) {
        let (start, mut seen) = (self.at, 0);
        for &byte in self.rest() {
            let class = BYTES[usize::from(byte)];
            if class & IN_TOKEN == 0 {
                break;
            }
            seen |= class;
            self.at += 1;
        }
        if seen == JOINER {
            self.is_in_clause = false;
            self.previous = Previous::Nothing;
            return;
        }
        let mut end = self.at;
        while self.line[end - 1] == b'.' {
            end -= 1;
        }
        if self.is_user_agent(start) {
            self.at += memchr::memchr(b'"', self.rest()).unwrap_or(self.rest().len());
            self.previous = Previous::Nothing;
        } else if seen & DIGIT == 0 {
            self.take_word(start..end, seen);
        } else {
            self.take_figure(start..end);
        }
        self.gap = if end < self.at { OTHER } else { 0 };
    }

    /// `"Mozilla/5.0 (…)"` and `"curl/8.5"`, which have any number of words.
    fn is_user_agent(&self, start: usize) -> bool {
        self.gap & QUOTE != 0
            && matches!(self.rest(), [b'/', b'0'..=b'9', rest @ ..] if rest.iter().take(2).any(|&it| it == b'.'))
            && self.line[start - 1] == b'"'
            && self.line[start].is_ascii_alphabetic()
    }

    /// Takes text outside ASCII, written out or as `\u78c1`, or else passes over a backslash.
    fn take_wide_text(&mut self) {
        let start = self.at;
        loop {
            self.at += match self.rest() {
                [128..=255, ..] => 1,
                [b'\\', b'u', hex @ ..] if starts_with_hex(hex, 4) => 6,
                [b'\\', b'x', hex @ ..] if starts_with_hex(hex, 2) => 4,
                _ => break,
            };
        }
        if self.at == start {
            let is_break = matches!(self.rest(), [_, b'n' | b'r' | b't', ..]);
            self.gap |= if is_break { OTHER } else { 0 };
            self.at += 1 + usize::from(is_break);
            return;
        }
        if self.line[start..self.at].contains(&b'\\') {
            self.note_digits(start..self.at);
        }
        // A script without spaces has a whole message in one token. It takes three bytes a letter.
        let text = &self.line[start..self.at];
        let is_unspaced = matches!(text, [0xe0..=0xff, ..] | [b'\\', b'u', b'3'..=b'f', ..]);
        match self.field_key() {
            Some(Key::Actor) => self.add_value(xxh3_64(text), Key::Actor, None),
            _ if is_unspaced => self.add(xxh3_64(text), FeatureClass::Fixed, 0),
            _ => self.add(xxh3_64(text), FeatureClass::Word, 0),
        }
        (self.previous, self.gap) = (Previous::Word(text, xxh3_64(text)), 0);
    }

    fn take_slash(&mut self) {
        let rest = self.rest();
        if self.gap & COLON != 0 && rest.starts_with(b"//") {
            self.at += 2;
            (self.gap, self.expected) = (SLASH, Expected::RequestPath);
            return;
        }
        let is_expected = self.expected == Expected::RequestPath;
        // A slash inside a word, or before an address as Java writes one, is only a gap.
        let is_inside = self.gap & !SLASH == 0 && self.at > 0;
        let before_address = matches!(rest, [_, b'0'..=b'9', more @ ..] if more.iter().take(3).any(|&it| it == b'.'));
        if !is_expected && (is_inside || before_address) {
            self.gap |= SLASH;
            self.at += 1;
            return;
        }
        let file = &rest[..path::length(rest)];
        let key = self.key_before();
        let is_request = is_expected
            || key == Key::Url
            || file.contains(&b'?')
            || (key == Key::Path && !path::looks_like_a_file(file));
        if is_request {
            self.take_request_path(&rest[..path::length_of_request(rest)]);
        } else {
            if path::has_numbered_name(file) {
                self.note_digits(self.at..self.at + file.len());
            }
            self.at += file.len();
            let key = if path::has_id(file) { Key::Actor } else { Key::Other };
            self.add_value(path::hash_of_file(file), key, None);
        }
        (self.previous, self.gap) = (Previous::Nothing, 0);
    }

    fn take_request_path(&mut self, path: &[u8]) {
        self.add_number(self.at..self.at + path.len(), Key::Id);
        self.at += path.len();
        if !std::mem::replace(&mut self.out.has_request, true) {
            let (route, step) = path::route(path);
            if let Some(step) = step {
                let start = self.at - path.len();
                self.out.digits_of_route = Some(start + step.start..start + step.end);
            }
            self.out.route = Some(route);
        }
        self.expected = Expected::Status;
    }

    fn take_word(&mut self, span: Range<usize>, seen: u16) {
        let word = &self.line[span.clone()];
        let hash = xxh3_64(word);
        if seen & CAPITAL != 0 && self.take_known_word(word, hash) {
            return;
        }
        if let Previous::Count { is_zero } = self.previous
            && self.gap == SPACE
            && self.line[span.start - 2].is_ascii_digit()
            && matches!(Key::of(word), Key::Failures | Key::Error)
            && !self.is_field_name()
        {
            self.out.deciding_digits.push((None, span.start - 2..span.start));
            self.add_failures(is_zero);
        }
        let is_filler = || self.names_a_code() && Key::of(word) == Key::Filler;
        self.expected = match self.expected {
            Expected::RequestPath if self.gap == SLASH || word.starts_with(b"http") => {
                self.expected
            }
            _ if word.len() <= "with".len() && self.gap == SPACE && is_filler() => Expected::Code,
            _ => Expected::Anything,
        };
        if self.is_field_name() {
            self.add(hash, FeatureClass::Fixed, 0);
        } else if seen & (SMALL | CAPITAL) == SMALL | CAPITAL && has_random_case(word) {
            self.add_id(span);
        } else if seen & JOINER != 0 && is_email(word) {
            self.add_value(hash, Key::Actor, None);
        } else if self.gap & (EQUALS | QUOTE) != 0 && self.is_whole_value(span.start) {
            self.add_word_as_value(word, hash);
        } else {
            self.add(hash, FeatureClass::Word, 0);
        }
        self.previous = Previous::Word(word, hash);
    }

    /// Takes a word with a capital if it is a date's, a request's, a level or an exception.
    fn take_known_word(&mut self, word: &'a [u8], hash: u64) -> bool {
        let is_request = || {
            let rest = self.rest();
            let next = rest.iter().position(|byte| !b" \t\"".contains(byte)).unwrap_or(0);
            self.gap != SPACE || rest[next..].starts_with(b"/") || rest[next..].starts_with(b"http")
        };
        let is_level = || str::from_utf8(word).is_ok_and(|word| LogLevel::spelled(word).is_some());
        if is_method(word) && is_request() {
            self.expected = Expected::RequestPath;
        } else if word == b"HTTP" {
            let is_of_version = |byte: &&u8| matches!(byte, b'/' | b'.' | b'0'..=b'9');
            self.at += self.rest().iter().take_while(is_of_version).count();
            self.expected = Expected::Status;
        } else if is_level() || is_exception_type(word, self.rest()) {
            self.add(hash, FeatureClass::Verdict, 0);
            self.is_in_clause = false;
            self.expected = Expected::Anything;
            // `Error 28` has a code, but `KeyError: 28` a key and `ERROR 28` a process.
            if word == b"Error" {
                self.previous = Previous::Word(word, hash);
                return true;
            }
        } else if !is_of_calendar(word) {
            return false;
        }
        self.previous = Previous::Nothing;
        true
    }

    fn add_word_as_value(&mut self, word: &[u8], hash: u64) {
        match self.field_key() {
            Some(Key::Id | Key::Url) => {}
            Some(Key::Code) => self.add(hash, FeatureClass::Verdict, 0),
            Some(Key::Message | Key::Error) => self.add(hash, FeatureClass::Fixed, 0),
            Some(Key::Actor) => self.add_value(hash, Key::Actor, None),
            None if self.is_exception => {}
            _ if is_phrase(word) => self.add(hash, FeatureClass::Fixed, 0),
            key => self.add_value(hash, key.unwrap_or(Key::Other), None),
        }
    }

    fn take_figure(&mut self, span: Range<usize>) {
        let token = &self.line[span.clone()];
        let (figure, key) = (Figure::of(token), self.key_before());
        let expected = match self.expected {
            // The host and the port of a URL.
            Expected::RequestPath if self.gap & SPACE == 0 => Expected::RequestPath,
            _ => std::mem::replace(&mut self.expected, Expected::Anything),
        };
        let mut previous = Previous::Nothing;
        if figure == Figure::Code && is_glogs(token, self.rest()) {
            self.add(xxh3_64(&token[..1]), FeatureClass::Verdict, 0);
            self.previous = previous;
            return;
        }
        if self.is_code(token, figure, key, expected) {
            if matches!(token, [b'4', _, _]) {
                // Scanners ask for any path, so theirs are no routes of the site.
                self.out.route = None;
            }
            self.note_digits(span);
            self.add(xxh3_64(token), FeatureClass::Code, 0);
            self.previous = previous;
            return;
        }
        match figure {
            Figure::Name { hash, .. } if self.is_field_name() => {
                self.note_digits(span);
                self.add(hash, FeatureClass::Fixed, 0);
                previous = Previous::Word(token, hash);
            }
            _ if key == Key::Id && self.field_key().is_some() => self.add_number(span, key),
            Figure::Name { .. } if self.is_exception && self.is_quoted(span.start) => {}
            Figure::Name { hash, stem } => {
                // What a program numbers as `batch_7` is seldom a host or a file.
                let is_numbered = || token.contains(&b'_') && !token.contains(&b'.');
                let key = if is_email(token) || is_numbered() { Key::Actor } else { key };
                if hash != stem {
                    self.note_digits(span);
                }
                self.add_value(hash, key, Some(family(token)));
            }
            Figure::Address if self.is_clients_address(span.start, key) => {
                self.add_number(span, Key::Id)
            }
            Figure::Address | Figure::Code => {
                self.note_digits(span);
                self.add_value(xxh3_64(token), key, None);
            }
            Figure::Id => self.add_id(span),
            Figure::Number if key == Key::Actor && self.field_key().is_some() => self.add_id(span),
            Figure::Number => {
                let is_count = token.len() < DIGITS_OF_ID && token.iter().all(u8::is_ascii_digit);
                if is_count && key == Key::Failures && self.gap & (EQUALS | COLON) != 0 {
                    self.out.deciding_digits.push((None, span.clone()));
                    self.add_failures(token == b"0");
                } else if is_count {
                    previous = Previous::Count { is_zero: token == b"0" };
                }
                // With fewer or other digits it would have been a code, or an address.
                let may_be_code = matches!(key, Key::Code | Key::Error)
                    || matches!(expected, Expected::Code | Expected::Status)
                    || self.is_status_in_context();
                if (may_be_code && token.iter().all(u8::is_ascii_digit)) || has_four_parts(token) {
                    self.out.deciding_digits.push((None, span.clone()));
                }
                self.add_number(span, key);
            }
        }
        self.previous = previous;
    }

    fn is_code(&self, token: &[u8], figure: Figure, key: Key, expected: Expected) -> bool {
        let is_epoch = token.len() == "1700000000".len() && token[0] == b'1';
        let is_whole = !token.contains(&b'.') && token.len() <= "-1073741819".len() && !is_epoch;
        let is_lone_number = || {
            token.iter().skip(1).all(u8::is_ascii_digit)
                && matches!(
                    self.rest(),
                    [] | [b' ' | b',' | b'"' | b')' | b'|' | b'\t', ..] | [b':', b' ', ..]
                )
                && millis_in_unit(self.rest()).is_none()
        };
        match (key, expected) {
            _ if !is_whole => false,
            (Key::Code, _) => !self.is_field_name(),
            (_, Expected::Code) => is_lone_number(),
            (_, Expected::Status) => token.len() <= 3 && is_lone_number(),
            (Key::Error, _) => figure != Figure::Id && (figure == Figure::Code || is_lone_number()),
            _ if figure == Figure::Code => self.field_key().is_none(),
            _ => is_http_status(token) && self.is_status_in_context(),
        }
    }

    /// `returned 503`, and `| 503 |` in a table of requests.
    fn is_status_in_context(&self) -> bool {
        match self.previous {
            Previous::Word(word, _) => {
                matches!(word, b"returned" | b"responded" | b"answered" | b"Completed")
            }
            _ => self.rest().starts_with(b" |"),
        }
    }

    fn is_clients_address(&self, start: usize, key: Key) -> bool {
        let port = self.rest().strip_prefix(b":").unwrap_or_default();
        let port = &port[..port.iter().take_while(|byte| byte.is_ascii_digit()).count()];
        (start == 0 && self.rest().starts_with(b" - "))
            || key == Key::Actor
            || (port.len() == FIRST_CLIENT_PORT.len() && port >= FIRST_CLIENT_PORT)
    }

    fn names_a_code(&self) -> bool {
        self.expected == Expected::Code || self.key_before() == Key::Code
    }

    /// What the word directly before says, in a field or in a sentence.
    fn key_before(&self) -> Key {
        match self.previous {
            Previous::Word(word, _) if self.gap & (OTHER | SLASH) == 0 => Key::of_field(word),
            _ => Key::Other,
        }
    }

    /// The same, if the token at hand is the value in `key=value` or `"key": value`.
    fn field_key(&self) -> Option<Key> {
        let is_assigned = self.gap & EQUALS != 0 || self.gap & (COLON | QUOTE) == COLON | QUOTE;
        let has_key = matches!(self.previous, Previous::Word(..)) && self.gap & OTHER == 0;
        (is_assigned && has_key).then(|| self.key_before())
    }

    fn is_field_name(&self) -> bool {
        matches!(self.rest(), [b'=', ..] | [b'"' | b'\'', b':', ..] | [b'\\', b'"', b':', ..])
            && (self.rest()[0] == b'=' || self.gap & (OTHER | QUOTE) == OTHER | QUOTE)
    }

    fn is_quoted(&self, start: usize) -> bool {
        let after = self.rest().strip_prefix(b"\\").unwrap_or(self.rest());
        self.gap & QUOTE != 0
            && BYTES[usize::from(self.line[start - 1])] == QUOTE
            && after.first() == Some(&self.line[start - 1])
    }

    /// Whether the word is all of a value, and not the first of a quoted sentence.
    fn is_whole_value(&self, start: usize) -> bool {
        self.line[start - 1] == b'=' || self.is_quoted(start)
    }

    fn label(&self) -> u64 {
        match self.previous {
            Previous::Word(_, hash) if self.gap & OTHER == 0 => hash,
            _ => 0,
        }
    }

    fn add(&mut self, hash: u64, class: FeatureClass, label: u32) {
        let goes_on = self.is_in_clause && self.gap & !(SPACE | QUOTE) == 0;
        self.out.push_feature(hash, Feature { class, goes_on, label });
        self.is_in_clause = true;
    }

    /// The digits in `span` decide the feature that is added next.
    fn note_digits(&mut self, span: Range<usize>) {
        self.out.deciding_digits.push((Some(self.out.hashes.len()), span));
    }

    /// `family` is the same for names such as `db-1` and `db-2`, wherever they stand.
    fn add_value(&mut self, hash: u64, key: Key, family: Option<u64>) {
        let class = match key {
            _ if self.is_exception => FeatureClass::Actor,
            Key::Subject => FeatureClass::Subject,
            Key::Actor => FeatureClass::Actor,
            _ => FeatureClass::Value,
        };
        // That one error came from many hosts makes no other one known for a new host, unless the
        // hosts are numbered.
        let label = match family {
            Some(family) if self.field_key().is_none() => family,
            _ if class == FeatureClass::Subject => 0,
            _ => mix(self.label(), self.field_key().is_some().into()) | 1 << 32,
        };
        self.add(hash, class, (label >> 32) as u32);
    }

    /// An id keeps its place, since the next one may happen to look like a name.
    fn add_id(&mut self, span: Range<usize>) {
        self.add_number(span, Key::Id);
        self.add(ANY, FeatureClass::Value, 0);
    }

    fn add_failures(&mut self, is_zero: bool) {
        self.out.push(if is_zero { 2 } else { 4 }, FeatureClass::Verdict);
    }

    fn add_number(&mut self, span: Range<usize>, key: Key) {
        let token = &self.line[span.clone()];
        let label = (self.label() >> 32) as u32;
        let is_plain = || {
            matches!(key, Key::Other | Key::Subject)
                && millis_in_unit(self.rest()).is_none()
                && !self.rest().starts_with(b":")
        };
        let is_short = || {
            let mut parts = token.strip_prefix(b"v").unwrap_or(token).split(|&byte| byte == b'.');
            parts.all(|part| part.len() <= DIGITS_OF_SETTING && part.iter().all(u8::is_ascii_digit))
        };
        // Not a level before a process's id, nor a file before its line.
        let is_named = label != 0
            && self.gap != COLON
            && self.out.list.last().is_some_and(|feature| feature.class != FeatureClass::Verdict);
        self.out.push_number(Number {
            hash: xxh3_64(token),
            label,
            may_be_status: is_http_status(token)
                && self.gap & SPACE != 0
                && is_plain()
                && !is_plural_next(self.rest()),
            may_be_setting: is_named && is_short() && is_plain(),
            key,
            span,
        });
    }
}
