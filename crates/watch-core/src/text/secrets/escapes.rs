//! A line without its JSON, C, URL and HTML escapes, and the way back to the line as written.

use std::ops::Range;

const ENTITIES: [(&str, char); 8] = [
    ("&quot;", '"'),
    ("&apos;", '\''),
    ("&amp;", '&'),
    ("&lt;", '<'),
    ("&gt;", '>'),
    ("&nbsp;", ' '),
    ("&equals;", '='),
    ("&colon;", ':'),
];
const ESCAPE: char = '\x1b';
/// A colour's code is no longer than this.
const MAX_COLOUR_BYTES: usize = 24;

/// Where `text` has an escape behind which a secret may be. The likes of `\n` and `\"` hide no hint,
/// which spares most JSON lines a second reading.
pub(super) fn first_hiding(text: &str, has_hint: bool) -> Option<usize> {
    let bytes = text.as_bytes();
    let hides = |&at: &usize| match bytes[at..] {
        [b'\\', b'n' | b'r' | b't' | b'"' | b'\\', ..] => has_hint,
        _ => escape_at(&text[at..]).is_some(),
    };
    // rsyslog's `#012` and `#011`.
    let of_rsyslog = || memchr::memchr_iter(b'#', bytes).find(hides);
    let first = memchr::memchr3_iter(b'\\', b'%', b'&', bytes).find(hides);
    first.or_else(|| has_hint.then(of_rsyslog)?)
}

#[derive(Debug)]
pub(super) struct Unescaped {
    text: String,
    /// Each escape's place in `text` and in the line, in order.
    escapes: Vec<(Range<usize>, Range<usize>)>,
}

impl Unescaped {
    /// Takes off one layer of escapes, and escaped colours. `None` if there are none.
    pub(super) fn of(line: &str) -> Option<Self> {
        let mut text = String::with_capacity(line.len());
        let mut escapes = Vec::new();
        let mut done = 0;
        for (at, _) in line.match_indices(['\\', '%', '&', '#']) {
            if at < done {
                continue;
            }
            let Some((character, length)) = escape_at(&line[at..]) else { continue };
            text.push_str(&line[done..at]);
            let start = text.len();
            done = at + length;
            match character {
                ESCAPE => done += colour_length(&line[done..]),
                '\r' => {}
                _ => text.push(character),
            }
            escapes.push((start..text.len(), at..done));
        }
        text.push_str(&line[done..]);
        (!escapes.is_empty()).then_some(Self { text, escapes })
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    /// The part of the line that stands for `span` of the text, without colours at its edges.
    pub(super) fn source(&self, span: Range<usize>) -> Range<usize> {
        let place = |at: usize, escapes_before: usize| match escapes_before.checked_sub(1) {
            Some(last) => self.escapes[last].1.end + (at - self.escapes[last].0.end),
            None => at,
        };
        let before_start = self.escapes.partition_point(|(text, _)| text.end <= span.start);
        let before_end = self.escapes.partition_point(|(text, _)| text.start < span.end);
        place(span.start, before_start)..place(span.end, before_end)
    }
}

/// The character that is escaped at the start of `text`, and the length of its escape.
fn escape_at(text: &str) -> Option<(char, usize)> {
    let coded = |digits: Range<usize>, radix: u32| {
        let length = digits.end;
        let digits = text.get(digits).filter(|digits| !digits.starts_with('+'))?;
        Some((char::from_u32(u32::from_str_radix(digits, radix).ok()?)?, length))
    };
    match text.as_bytes() {
        [b'\\', b'n', ..] => Some(('\n', 2)),
        [b'\\', b'r', ..] => Some(('\r', 2)),
        [b'\\', b't', ..] => Some(('\t', 2)),
        [b'\\', b'e', b'[', ..] => Some((ESCAPE, 2)),
        [b'\\', plain @ (b'"' | b'\'' | b'\\' | b'/'), ..] => Some((char::from(*plain), 2)),
        [b'\\', b'u', ..] => coded(2..6, 16),
        [b'\\', b'x', ..] => coded(2..4, 16),
        [b'\\', b'0', ..] | [b'#', b'0', b'1', b'1' | b'2', ..] => coded(1..4, 8),
        [b'%', ..] => coded(1..3, 16),
        [b'&', b'#', rest @ ..] => {
            let end = 2 + rest.iter().take(8).position(|&byte| byte == b';')?;
            let is_hex = rest[0].eq_ignore_ascii_case(&b'x');
            let (character, _) = if is_hex { coded(3..end, 16) } else { coded(2..end, 10) }?;
            Some((character, end + 1))
        }
        [b'&', ..] => {
            let (entity, character) =
                ENTITIES.iter().find(|(entity, _)| text.starts_with(entity))?;
            Some((*character, entity.len()))
        }
        _ => None,
    }
}

/// The length of the `[32m` at the start of `text`, or 0.
fn colour_length(text: &str) -> usize {
    let Some(code) = text.strip_prefix('[') else { return 0 };
    let end = code.bytes().take(MAX_COLOUR_BYTES).position(|byte| byte.is_ascii_alphabetic());
    let is_code = |end: &usize| code[..*end].bytes().all(|byte| matches!(byte, b'0'..=b'9' | b';'));
    end.filter(is_code).map_or(0, |end| end + 2)
}
