//! Opens up a line that is too long to show: JSON, or any line with a stack escaped inside it.

use serde_json::{Map, Value};

use super::worth::rate;
use crate::text::display::{clip, printable};

/// How JSON and logfmt, and rsyslog, write a newline and a tab.
const ESCAPES: [(&str, &str); 2] = [("\\n", "\\t"), ("#012", "#011")];
/// Keys whose values say what happened, in small letters. A key counts if it ends in one.
const TELLING_KEYS: [&str; 20] = [
    "msg",
    "message",
    "event",
    "level",
    "severity",
    "err",
    "error",
    "errors",
    "exception",
    "cause",
    "causes",
    "reason",
    "detail",
    "type",
    "exc_value",
    "code",
    "status",
    "@m",
    "@mt",
    "title",
];
const FUNCTION_KEYS: [&str; 5] = ["function", "func", "method", "methodName", "name"];
/// Tried in turn until the line fits: bytes for an ordinary string, and items for a list.
const LIMITS: [JsonLimits; 5] = [
    JsonLimits { string: 160, items: 8, members: 40 },
    JsonLimits { string: 60, items: 3, members: 16 },
    JsonLimits { string: 32, items: 2, members: 6 },
    JsonLimits { string: 32, items: 1, members: 0 },
    JsonLimits { string: 12, items: 0, members: 0 },
];
/// A telling string gets this many times the bytes of an ordinary one.
const TELLING_FACTOR: usize = 6;
const MAX_TELLING_ITEMS: usize = 8;
/// How much of the text from where a pattern matched is looked for in what remains.
const MATCH_BYTES: usize = 16;

#[derive(Debug, Clone, Copy)]
struct JsonLimits {
    string: usize,
    items: usize,
    /// Of an object, besides the telling ones.
    members: usize,
}

/// A long line's own words, and the lines that were escaped inside it.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Unpacked {
    pub(crate) line: String,
    /// Printable, but not yet kept from posing as a marker.
    pub(crate) stack: Vec<String>,
}

/// `line` in at most `room` bytes. `focus` is where a pattern matched. `None` if it has no
/// structure to go by.
pub(crate) fn unpack(line: &str, focus: usize, room: usize) -> Option<Unpacked> {
    let mut unpacked = unpack_json(line, room).or_else(|| {
        let mut lines = split(line)?.into_iter();
        Some(Unpacked { line: lines.next()?, stack: lines.collect() })
    })?;
    let focus = line.floor_char_boundary(focus);
    let matched = &line[focus..line.floor_char_boundary(focus + MATCH_BYTES)];
    let matched = matched.split(['"', '\\', '#']).next().unwrap_or_default();
    let mut kept = std::iter::once(&unpacked.line).chain(&unpacked.stack);
    if unpacked.line.len() > room && focus > room / 2 {
        return None;
    }
    if focus > 0 && !kept.any(|line| line.contains(matched)) {
        let around = &line[line.floor_char_boundary(focus.saturating_sub(40))..];
        unpacked.stack.insert(0, format!("…{}", clip(around, 160, "…")));
    }
    unpacked.line = clip(&unpacked.line, room, "…").into_owned();
    Some(unpacked)
}

/// The lines that are escaped in `line`, if there are several.
pub(crate) fn split(line: &str) -> Option<Vec<String>> {
    memchr::memchr2(b'\\', b'#', line.as_bytes())?;
    let is_used = |(newline, _): &(&str, &str)| line.matches(newline).nth(1).is_some();
    let (newline, tab) = ESCAPES.into_iter().find(is_used)?;
    let lines = line.split(newline).filter(|line| !line.trim_ascii().is_empty());
    Some(lines.map(|line| line.replace(tab, "\t").replace("\\\"", "\"")).collect())
}

fn unpack_json(line: &str, room: usize) -> Option<Unpacked> {
    let (before, json) = line.split_at(line.find("{\"")?);
    let mut value: Value = serde_json::from_str(json).ok()?;
    // Docker's JSON round a program's own.
    if let Some(inner) = value.get("log").and_then(Value::as_str)
        && let Ok(inner @ Value::Object(_)) = serde_json::from_str(inner)
    {
        value["log"] = inner;
    }
    let mut stack = Vec::new();
    take_stacks(&mut value, &mut stack);
    let mut line = String::new();
    for limits in LIMITS {
        line = format!("{before}{}", printable(&shrink(&value, false, limits).to_string()));
        if line.len() <= room {
            break;
        }
    }
    Some(Unpacked { line, stack })
}

/// Moves each stack, whether it is a string or a list of frames, to `stack`.
fn take_stacks(value: &mut Value, stack: &mut Vec<String>) {
    match value {
        Value::String(text) if is_stack(text) => {
            let plain = text.lines().map(|line| anstream::adapter::strip_str(line).to_string());
            let lines = plain.filter(|line| !line.trim_ascii().is_empty());
            stack.extend(lines.map(|line| printable(&line).into_owned()));
            *text = "…".to_owned();
        }
        Value::Array(items) if items.first().and_then(frame_line).is_some() => {
            stack.extend(items.iter().filter_map(frame_line));
            *value = "…".into();
        }
        Value::Array(items) => items.iter_mut().for_each(|item| take_stacks(item, stack)),
        Value::Object(members) => members.values_mut().for_each(|item| take_stacks(item, stack)),
        _ => {}
    }
}

/// A frame that is an object with a file and a line number, written as a line of a trace.
fn frame_line(frame: &Value) -> Option<String> {
    let first_of = |keys: &[&str]| keys.iter().find_map(|key| frame.get(key));
    let file = first_of(&["file", "filename", "fileName", "source"])?.as_str()?;
    let line = first_of(&["lineno", "lineNumber", "line"])?.as_i64()?;
    let names = [first_of(&["class", "className"]), first_of(&FUNCTION_KEYS)];
    let names: Vec<_> = names.into_iter().filter_map(|name| name?.as_str()).collect();
    Some(printable(&format!("    at {} ({file}:{line})", names.join("."))).into_owned())
}

fn is_stack(text: &str) -> bool {
    text.contains('\n') && rate(text.lines()).iter().any(|line| line.is_frame)
}

fn shrink(value: &Value, is_telling: bool, limits: JsonLimits) -> Value {
    match value {
        Value::String(text) => {
            let most = limits.string * if is_telling { TELLING_FACTOR } else { 1 };
            without_middle(text, most).into()
        }
        Value::Array(items) => {
            let most = if is_telling { MAX_TELLING_ITEMS } else { limits.items };
            let shrunk = |item| shrink(item, is_telling, limits);
            if items.len() <= most {
                return items.iter().map(shrunk).collect();
            }
            let (first, last) = (&items[..most / 2], &items[items.len() - most.div_ceil(2)..]);
            let gap = Value::from(format!("… {} more", items.len() - most));
            first.iter().map(shrunk).chain([gap]).chain(last.iter().map(shrunk)).collect()
        }
        Value::Object(members) => shrink_object(members, limits).into(),
        other => other.clone(),
    }
}

fn shrink_object(members: &Map<String, Value>, limits: JsonLimits) -> Map<String, Value> {
    let mut shrunk = Map::new();
    let mut ordinary = 0;
    for (key, value) in members {
        let is_telling = is_telling_key(key);
        if !is_telling && !holds_telling_key(value) {
            ordinary += 1;
            if ordinary > limits.members {
                continue;
            }
        }
        shrunk.insert(key.clone(), shrink(value, is_telling, limits));
    }
    if ordinary > limits.members {
        shrunk.insert("…".to_owned(), format!("{} more", ordinary - limits.members).into());
    }
    shrunk
}

fn is_telling_key(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    TELLING_KEYS.iter().any(|telling| key.ends_with(telling))
}

fn holds_telling_key(value: &Value) -> bool {
    let holds = |(key, value): (&String, &Value)| is_telling_key(key) || holds_telling_key(value);
    value.as_object().is_some_and(|members| members.iter().any(holds))
}

/// A wrapped error has its root cause at the end.
fn without_middle(text: &str, most: usize) -> String {
    if text.len() <= most {
        return text.to_owned();
    }
    let start = &text[..text.floor_char_boundary(most / 2)];
    let end = &text[text.ceil_char_boundary(text.len() - most / 2)..];
    format!("{start}…{end}")
}
