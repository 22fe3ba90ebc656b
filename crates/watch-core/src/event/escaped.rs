//! Opens up a line that is too long to show: JSON, or any line with a stack escaped inside it.

use serde_json::Value;

use super::shrink::ever_shorter;
use super::worth::rate;
use crate::text::display::{clip, printable};

/// How JSON and logfmt, and rsyslog, write a newline and a tab.
const ESCAPES: [(&str, &str); 2] = [("\\n", "\\t"), ("#012", "#011")];
const FUNCTION_KEYS: [&str; 5] = ["function", "func", "method", "methodName", "name"];
/// How much of the text from where a pattern matched is looked for in what remains.
const MATCH_BYTES: usize = 16;

/// A long line's own words, and the lines that were escaped inside it.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Unpacked {
    pub(crate) line: String,
    /// Printable, but not yet kept from posing as a marker.
    pub(crate) stack: Vec<String>,
}

/// `line` in at most `room` bytes. `focus` is where a pattern matched, and `asked` are the fields
/// that conditions name. `None` if it has no structure to go by.
pub(crate) fn unpack(line: &str, focus: usize, asked: &[String], room: usize) -> Option<Unpacked> {
    let mut unpacked = unpack_json(line, asked, room).or_else(|| {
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

fn unpack_json(line: &str, asked: &[String], room: usize) -> Option<Unpacked> {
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
    for shrunk in ever_shorter(&value, asked) {
        line = format!("{before}{}", printable(&shrunk.to_string()));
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
