//! Adds to and takes from a list in brackets, as text. JSON and TOML have them alike.
//!
//! An editor that writes a parsed tree back also moves commas, line breaks and comments. Here an
//! addition only inserts, and a removal takes out just what the addition put in.

use std::ops::Range;

const BLANKS: [char; 2] = [' ', '\t'];

/// Where a text has what its parser's tree leaves out.
#[derive(Debug, Default)]
pub(super) struct Punctuation {
    pub(super) commas: Vec<usize>,
    pub(super) comments: Vec<Range<usize>>,
}

/// An object, an inline table or an array.
#[derive(Debug)]
pub(super) struct Bracketed {
    /// With its brackets.
    pub(super) span: Range<usize>,
    pub(super) members: Vec<Range<usize>>,
}

impl Punctuation {
    pub(super) fn comma_in(&self, span: Range<usize>) -> Option<usize> {
        self.commas.iter().copied().find(|comma| span.contains(comma))
    }

    pub(super) fn has_comment_in(&self, span: &Range<usize>) -> bool {
        self.comments.iter().any(|comment| span.contains(&comment.start))
    }

    /// The comments within `span`, each on a line of its own, to stand in its place.
    pub(super) fn comments_in(&self, text: &str, span: &Range<usize>) -> String {
        let within = self.comments.iter().filter(|comment| span.contains(&comment.start));
        let indent = indent_at(text, span.start);
        within.map(|comment| format!("{}\n{indent}", &text[comment.clone()])).collect()
    }

    /// Adds `member` last: on a line of its own if the one before ends its line, and with a
    /// trailing comma if that has one. In an empty list it touches the opening bracket.
    pub(super) fn append(&self, text: &mut String, list: &Bracketed, member: &str) {
        let beside = list.members.last().unwrap_or(&list.span);
        let indent = indent_at(text, beside.start).to_owned();
        let member = member.replace('\n', &format!("\n{indent}"));
        let Some(last) = list.members.last() else {
            return text.insert_str(list.span.start + 1, &member);
        };
        let comma = self.comma_in(last.end..list.span.end);
        let mut after = comma.map_or(last.end, |comma| comma + 1);
        while let Some(comment) =
            self.comments.iter().find(|it| it.start == past_blanks(text, after))
        {
            after = comment.end;
        }
        let trailing = if comma.is_some() { "," } else { "" };
        match end_of_blank_line(text, after) {
            Some(end) => text.insert_str(end, &format!("\n{indent}{member}{trailing}")),
            None => text.insert_str(after, &format!(" {member}{trailing}")),
        }
        if comma.is_none() {
            text.insert(last.end, ',');
        }
    }

    /// Takes out a member and one comma. Comments within it stay.
    pub(super) fn remove(&self, text: &mut String, list: &Bracketed, index: usize) {
        let member = list.members[index].clone();
        let next = list.members.get(index + 1).map_or(list.span.end, |next| next.start);
        let previous = index.checked_sub(1).map(|previous| list.members[previous].end);
        let comma_after = self.comma_in(member.end..next);
        let comma_before = previous.and_then(|previous| self.comma_in(previous..member.start));
        let comments = self.comments_in(text, &member);
        if let Some(comma) = comma_after {
            text.remove(comma);
        }
        let start = match start_with_line_break(text, &member) {
            _ if !comments.is_empty() => member.start,
            Some(start) => start,
            None => member.start - usize::from(text[..member.start].ends_with(' ')),
        };
        text.replace_range(start..member.end, &comments);
        if let Some(comma) = comma_before.filter(|_| comma_after.is_none()) {
            text.remove(comma);
        }
    }
}

pub(super) fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |newline| newline + 1)
}

/// Where the line break of the line with `at` begins.
pub(super) fn line_end(text: &str, at: usize) -> usize {
    text[at..].find(['\r', '\n']).map_or(text.len(), |length| at + length)
}

/// If `span` has its lines to itself, where the line break before it begins.
pub(super) fn start_with_line_break(text: &str, span: &Range<usize>) -> Option<usize> {
    let end = end_of_blank_line(text, span.end)?;
    let before = text[..span.start].trim_end_matches(BLANKS).strip_suffix('\n')?;
    let carriage_return = before.ends_with('\r') && text[end..].starts_with('\r');
    Some(before.len() - usize::from(carriage_return))
}

/// The end of the line, if only blanks lie between it and `at`.
pub(super) fn end_of_blank_line(text: &str, at: usize) -> Option<usize> {
    Some(past_blanks(text, at)).filter(|&end| end == line_end(text, at))
}

fn past_blanks(text: &str, at: usize) -> usize {
    text.len() - text[at..].trim_start_matches(BLANKS).len()
}

pub(super) fn indent_at(text: &str, at: usize) -> &str {
    let start = line_start(text, at);
    &text[start..past_blanks(text, start)]
}
