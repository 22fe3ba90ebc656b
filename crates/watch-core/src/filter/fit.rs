//! Shortens a JSON document that is too long for a line, so that a condition finds its fields.

use super::json::members;

const GONE: &str = "\"…\"";
const MAX_DEPTH: usize = 32;
/// The longest escape is a surrogate pair.
const ESCAPE_BYTES: usize = 12;

/// `json`, which is valid and has no blanks, within `room` bytes. Its longest strings and lists
/// lose their ends, and everything else stays.
pub fn fit_json(json: &str, room: usize) -> String {
    let mut fitted = String::new();
    push_fitted(&mut fitted, json, room, 0);
    fitted
}

/// It takes no more than `room`, if that is at least as long as [`GONE`].
fn push_fitted(fitted: &mut String, value: &str, room: usize, depth: usize) {
    match value.as_bytes().first() {
        _ if value.len() <= room => fitted.push_str(value),
        _ if depth == MAX_DEPTH || room < 2 * GONE.len() => fitted.push_str(GONE),
        Some(b'"') => push_string(fitted, value, room),
        Some(b'[') => push_list(fitted, value, room, depth),
        Some(b'{') => push_object(fitted, value, room, depth),
        _ => fitted.push_str(GONE),
    }
}

fn push_string(fitted: &mut String, string: &str, room: usize) {
    let start = &string[..string.floor_char_boundary(room - GONE.len())];
    let tail = start.floor_char_boundary(start.len().saturating_sub(ESCAPE_BYTES));
    let whole = start[tail..].find('\\').map_or(start, |at| &start[..tail + at]);
    fitted.extend([whole.trim_end_matches('\\'), "…\""]);
}

fn push_list(fitted: &mut String, list: &str, room: usize, depth: usize) {
    let end = fitted.len() + room - "]".len();
    fitted.push('[');
    for (_, item) in members(list) {
        let left = end - fitted.len();
        if item.len() + ",".len() + GONE.len() > left {
            push_fitted(fitted, item, left, depth + 1);
            break;
        }
        fitted.extend([item, ","]);
    }
    close(fitted, ']');
}

fn push_object(fitted: &mut String, object: &str, room: usize, depth: usize) {
    let members = || members(object).map(|(key, value)| (key.unwrap_or_default(), value));
    let frames: usize = members().map(|(key, _)| key.len() + ":,".len()).sum();
    let lengths = members().map(|(_, value)| value.len()).collect();
    let share = fair_share(lengths, room.saturating_sub(frames + "{".len())).max(GONE.len());
    let end = fitted.len() + room;
    fitted.push('{');
    for (key, value) in members() {
        if fitted.len() + key.len() + ":,".len() + value.len().min(share) > end {
            break;
        }
        fitted.extend([key, ":"]);
        push_fitted(fitted, value, share, depth + 1);
        fitted.push(',');
    }
    close(fitted, '}');
}

fn close(fitted: &mut String, bracket: char) {
    if fitted.ends_with(',') {
        fitted.pop();
    }
    fitted.push(bracket);
}

/// The length to which the longest must be cut for all to fit in `room`.
fn fair_share(mut lengths: Vec<usize>, mut room: usize) -> usize {
    lengths.sort_unstable();
    for (index, length) in lengths.iter().enumerate() {
        let share = room / (lengths.len() - index);
        if *length > share {
            return share;
        }
        room -= length;
    }
    usize::MAX
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn any_room_gives_valid_json_and_enough_room_keeps_every_small_field() {
        let document = json!({
            "commits": vec![json!({"message": "é\n\"\\\u{1}".repeat(9)}); 40],
            "run": {"log": "\\\\x\u{1}".repeat(500), "conclusion": "failure", "empty": []},
            "action": "completed",
        });
        let text = document.to_string();
        for room in GONE.len()..1500 {
            let fitted = fit_json(&text, room);
            assert!(fitted.len() <= room, "{room}: {fitted}");
            let value: Value = serde_json::from_str(&fitted).expect(&fitted);
            if room >= 200 {
                assert_eq!(value["run"]["conclusion"], "failure", "{fitted}");
                assert_eq!(value["action"], "completed");
            }
        }
    }
}
