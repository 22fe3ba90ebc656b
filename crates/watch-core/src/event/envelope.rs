//! What a carrier puts round each line of a program: a time, a name, or both.
//!
//! One line cannot tell a carrier's time from a program's own, and it need not: an event compares
//! the envelopes of its lines.

use std::borrow::Cow;
use std::cell::OnceCell;

use xxhash_rust::xxh3::xxh3_64;

use super::formats::Role;
use super::header::begins_with_level;
use super::shape::Shape;
use crate::text::digits::{digits, fits};
use crate::timestamp::carriers_time_length;

/// A carrier's name for a program is no longer than this.
const MAX_NAME_BYTES: usize = 160;
pub(super) const DOCKER_OPENING: &str = "{\"log\":\"";
/// What follows the text in one of Docker's JSON lines. Within the text, a quote is escaped.
pub(super) const DOCKER_STREAM: &str = "\",\"stream\":\"";

/// Which program a carrier says that a line is from: a container, a unit, a task or a stream.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Sender(u64);

impl Sender {
    fn named(name: &str) -> Self {
        Self(xxh3_64(name.as_bytes()))
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Envelope {
    pub(crate) sender: Option<Sender>,
    /// How many times it holds.
    pub(super) times: u8,
    /// The carrier has split the line, and more of it follows.
    pub(crate) is_partial: bool,
}

/// A line as its program wrote it, and what was round it.
#[derive(Debug, Clone)]
pub(crate) struct Opened<'a> {
    pub(crate) envelope: Envelope,
    pub(crate) body: Cow<'a, str>,
    /// In a flood, each line ends one event and begins the next, and both ask for this.
    role: OnceCell<Role>,
}

impl Opened<'_> {
    /// What its body looks like.
    pub(super) fn shape(&self) -> Shape<'_> {
        Shape::remembering(&self.body, &self.role)
    }
}

/// Takes off a line's envelope: times, and the first name.
pub(crate) fn open(line: &str) -> Opened<'_> {
    if let Some(opened) = open_docker_json(line) {
        return opened;
    }
    let mut envelope = Envelope::default();
    let mut rest = after_job_and_step(line).unwrap_or(line);
    let has_syslog_time = rest.starts_with(char::is_uppercase);
    while envelope.times < 2
        && let Some(after) = after_time(rest)
    {
        envelope.times += 1;
        rest = after;
    }
    let is_timed = envelope.times > 0;
    let named = match container_stream(rest) {
        Some((stream, is_partial, after)) if is_timed => {
            envelope.is_partial = is_partial;
            Some((stream, after))
        }
        _ if is_timed => name(rest).or_else(|| syslog_tag(rest, has_syslog_time)),
        _ => name(rest),
    };
    if let Some((name, after)) = named {
        envelope.sender = Some(Sender::named(name));
        rest = after;
        if let Some(after) = after_time(rest) {
            envelope.times += 1;
            rest = after;
        }
    }
    Opened { envelope, body: rest.into(), role: OnceCell::new() }
}

/// `{"log":"text\n","stream":"stderr","time":"…"}`
fn open_docker_json(line: &str) -> Option<Opened<'_>> {
    let (escaped, after) = docker_text(line)?;
    let quoted = &line[DOCKER_OPENING.len() - 1..][..escaped.len() + 2];
    let text: String = serde_json::from_str(quoted).ok()?;
    let stream = after[DOCKER_STREAM.len()..].split('"').next()?;
    let envelope = Envelope {
        sender: Some(Sender::named(stream)),
        times: 1,
        is_partial: !text.ends_with('\n'),
    };
    let body = anstream::adapter::strip_str(text.trim_end_matches(['\r', '\n'])).to_string();
    Some(Opened { envelope, body: body.into(), role: OnceCell::new() })
}

/// The escaped text of one of Docker's JSON lines, and all that follows it.
pub(super) fn docker_text(line: &str) -> Option<(&str, &str)> {
    let rest = line.strip_prefix(DOCKER_OPENING)?;
    Some(rest.split_at(rest.rfind(DOCKER_STREAM)?))
}

/// A line of a container runtime's log, split before its text: `TIME stdout P `.
pub(super) fn container_text(line: &str) -> Option<(&str, &str)> {
    let (_, _, text) = container_stream(after_time(line)?)?;
    Some(line.split_at(line.len() - text.len()))
}

/// `stderr F `, or `stderr P ` for a part of a line.
fn container_stream(text: &str) -> Option<(&str, bool, &str)> {
    let rest = text.strip_prefix("stdout ").or_else(|| text.strip_prefix("stderr "))?;
    let after = after_gap(rest.strip_prefix(['F', 'P'])?)?;
    Some((&text[.."stdout".len()], rest.starts_with('P'), after))
}

/// `job⇥step⇥` before a time, as `gh run view --log` prints it.
fn after_job_and_step(line: &str) -> Option<&str> {
    if !line.starts_with(|first: char| first.is_ascii_alphabetic()) {
        return None;
    }
    let start = &line.as_bytes()[..line.len().min(MAX_NAME_BYTES)];
    let rest = &line[memchr::memchr_iter(b'\t', start).nth(1)? + 1..];
    fits(rest.as_bytes(), b"0000-00-00T").then_some(rest)
}

/// After `2026-03-04T10:15:07.120Z`, `Mar  4 10:15:07` or `10:15:07`, bare or in brackets, or
/// after the kernel's `[ 4811.203100]`.
fn after_time(text: &str) -> Option<&str> {
    let Some(inside) = text.strip_prefix('[') else {
        let rest = after_gap(&text[carriers_time_length(text)?..])?;
        // GitLab's runner numbers its streams: `00O`, `01E`.
        let is_numbered = fits(rest.as_bytes(), b"00O ") || fits(rest.as_bytes(), b"00E ");
        return Some(if is_numbered { &rest[4..] } else { rest });
    };
    let inside = inside.trim_start_matches(' ');
    let length = carriers_time_length(inside).or_else(|| {
        let seconds = digits(inside);
        (seconds > 0 && fits(&inside.as_bytes()[seconds..], b".000000")).then_some(seconds + 7)
    })?;
    after_gap(inside[length..].strip_prefix(']')?)
}

/// A carrier's name for the program, and what follows it. A level is no name.
fn name(text: &str) -> Option<(&str, &str)> {
    if begins_with_level(text) {
        return None;
    }
    let word = first_word(text);
    let after_word = &text[word.len()..];
    match word.as_bytes() {
        [] => None,
        [b'[', ..] => bracketed_name(text),
        // BuildKit's `#8 1.234 `.
        [b'#', b'0'..=b'9', ..] => {
            let rest = after_word.strip_prefix(' ')?;
            let seconds = first_word(rest);
            let is_time = seconds.contains('.') && seconds.parse::<f32>().is_ok();
            is_time.then_some((word, after_gap(&rest[seconds.len()..])?))
        }
        // Valgrind's `==4711== `.
        [b'=', b'=', b'0'..=b'9', .., b'=', b'='] => Some((word, after_gap(after_word)?)),
        [.., b':'] => is_task(word).then_some((word, after_gap(after_word)?)),
        _ => piped_name(word, after_word),
    }
}

/// `[api] ` and `[pod/cart-6d5f/cart] `. A count such as `[3/10]` is no name.
fn bracketed_name(text: &str) -> Option<(&str, &str)> {
    let end = text.bytes().take(MAX_NAME_BYTES).position(|byte| byte == b']')?;
    let name = text[1..end].trim_end();
    let is_name = digits(name) == name.len() || has_letter(name);
    (is_name && !name.is_empty() && !name.contains(' '))
        .then_some((name, after_gap(&text[end + 1..])?))
}

/// `web-1  | `. A number before the bar is a source excerpt's.
fn piped_name<'a>(word: &'a str, after_word: &'a str) -> Option<(&'a str, &'a str)> {
    let after_bar = after_word.trim_start_matches(' ').strip_prefix('|')?;
    let is_name = word.len() > 1 && word != "LL" && has_letter(word);
    is_name.then_some((word, after_gap(after_bar)?))
}

/// `host unit[812]: ` or Heroku's `app[web.1]: `. Without the brackets, only syslog's own form of
/// time tells `host unit: ` from prose.
fn syslog_tag(text: &str, has_syslog_time: bool) -> Option<(&str, &str)> {
    let host = first_word(text);
    let tag = if host.ends_with("]:") {
        0..host.len()
    } else if is_identifier(host) && !begins_with_level(host) {
        let start = host.len() + 1;
        start..start + first_word(text.get(start..)?).len()
    } else {
        return None;
    };
    let unit = text[tag.clone()].strip_suffix(':')?;
    let is_tag = match unit.split_once('[') {
        Some((unit, process)) => is_identifier(unit) && process.ends_with(']'),
        None => is_identifier(unit) && (has_syslog_time || unit == "kernel"),
    };
    is_tag.then_some((&text[..tag.end], after_gap(&text[tag.end..])?))
}

fn is_identifier(word: &str) -> bool {
    !word.is_empty()
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./@".contains(&byte))
}

/// `@shop/web:build:`, but neither `main.c:3:` nor `std::bad_alloc:`.
fn is_task(word: &str) -> bool {
    let Some((package, task)) = word[..word.len() - 1].split_once(':') else { return false };
    let is_script = |script: &str| script.starts_with(|first: char| first.is_ascii_lowercase());
    !package.is_empty() && !task.contains('/') && task.split(':').all(is_script)
}

fn first_word(text: &str) -> &str {
    let start = &text.as_bytes()[..text.len().min(MAX_NAME_BYTES)];
    match memchr::memchr(b' ', start) {
        Some(space) => &text[..space],
        None if start.len() == text.len() => text,
        None => "",
    }
}

/// After the one space that ends a prefix. An empty line may have lost it.
fn after_gap(text: &str) -> Option<&str> {
    if text.is_empty() { Some(text) } else { text.strip_prefix(' ') }
}

fn has_letter(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_alphabetic())
}
