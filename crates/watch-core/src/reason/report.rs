//! Finds the lines that belong to a failure: its heading, trace, source excerpt or diff.

use super::printed::Printed;
use super::wording::Blame;
use crate::event::shape::Role;

/// A report reaches at most this many lines from its failure. Traces through frameworks are long.
const REACH_LINES: usize = 400;
/// This many plain lines in a row are part of a report if more of the report follows them.
const BRIDGED_LINES: usize = 3;
/// An excerpt begins at most this many lines above its failure.
const LINES_ABOVE: usize = 16;
/// A line stands under another if it is indented this much more. One space may be a bullet's.
const DEEPER_COLUMNS: usize = 2;

pub(super) const UP: isize = -1;
pub(super) const DOWN: isize = 1;

/// The lines from `index` in one direction, nearest first, as far as none is missing. Lines of
/// other programs under the same carrier, and blank lines, are passed over.
pub(super) fn neighbours<'a>(
    lines: &'a [Printed],
    index: usize,
    direction: isize,
) -> impl Iterator<Item = usize> + 'a {
    let next = move |&at: &usize| {
        let next = at.checked_add_signed(direction)?;
        (lines.get(next)?.number.abs_diff(lines[at].number) == 1).then_some(next)
    };
    let is_other_program = move |at: usize| match (lines[at].sender, lines[index].sender) {
        (Some(sender), Some(own)) => sender != own,
        _ => false,
    };
    std::iter::successors(Some(index), next)
        .skip(1)
        .take(REACH_LINES)
        .filter(move |&at| lines[at].role != Role::Blank && !is_other_program(at))
}

/// The lines after the failure at `index` that belong to it, nearest first.
pub(super) fn below(lines: &[Printed], index: usize) -> Vec<usize> {
    let failure = &lines[index];
    let mut report = Vec::new();
    let mut doubtful = Vec::new();
    let mut previous = failure;
    for at in neighbours(lines, index, DOWN) {
        let line = &lines[at];
        if line.blame == Blame::Failure && !is_under(line, failure) {
            if line.role == Role::Exception {
                report.append(&mut doubtful);
            }
            break;
        }
        if ends_report(line, failure) {
            break;
        }
        let is_announced = previous.text().ends_with(':') && doubtful.is_empty();
        if is_under(line, failure) || is_announced || is_detail(line) {
            report.append(&mut doubtful);
            report.push(at);
        } else if doubtful.len() < BRIDGED_LINES {
            doubtful.push(at);
        } else {
            break;
        }
        previous = line;
    }
    report
}

/// The lines before the failure at `index` that belong to it, nearest first.
pub(super) fn above(lines: &[Printed], index: usize) -> Vec<usize> {
    let failure = &lines[index];
    let mut report = Vec::new();
    let mut indent = failure.indent;
    let mut is_underlined = false;
    for at in neighbours(lines, index, UP).take(LINES_ABOVE) {
        let line = &lines[at];
        if line.blame == Blame::Warning {
            // What was found so far is that warning's excerpt.
            report.clear();
        }
        if line.blame == Blame::Failure || ends_report(line, failure) {
            break;
        }
        let is_heading = line.indent + DEEPER_COLUMNS <= indent || line.text().ends_with(':');
        let is_source = matches!(line.role, Role::Excerpt | Role::Location) || is_underlined;
        let is_trace = line.is_in_frame && lines[at + 1].role != Role::Blank;
        if !(is_heading || is_source || is_trace || line.blame == Blame::Suspect) {
            break;
        }
        report.push(at);
        indent = indent.min(line.indent);
        is_underlined = line.text().starts_with(['^', '~']);
    }
    report.extend(list_heading(lines, index));
    report
}

/// The line over the list in which the failure at `index` is an item, such as a file's name.
fn list_heading(lines: &[Printed], index: usize) -> Option<usize> {
    let mut list = neighbours(lines, index, UP).take_while(|&at| lines[at + 1].role != Role::Blank);
    list.find(|&at| is_under(&lines[index], &lines[at]))
        .filter(|&at| lines[at].role == Role::Text && lines[at].blame == Blame::None)
}

fn is_under(line: &Printed, other: &Printed) -> bool {
    line.indent >= other.indent + DEEPER_COLUMNS
}

/// Whether a line is about something else than `failure`.
fn ends_report(line: &Printed, failure: &Printed) -> bool {
    match line.role {
        Role::Progress | Role::Trailer => true,
        _ if is_under(line, failure) => false,
        Role::Record => true,
        Role::Banner if line.text().to_ascii_lowercase().contains("warning") => true,
        _ => line.blame == Blame::Warning && !line.is_in_frame,
    }
}

/// Whether a line has the shape or the wording of a part of some report.
fn is_detail(line: &Printed) -> bool {
    use Role::{Cause, Closer, Exception, Excerpt, Item, Location, Note, Opener};
    line.is_in_frame
        || line.blame == Blame::Suspect
        || matches!(
            line.role,
            Cause | Closer | Exception | Excerpt | Item | Location | Note | Opener
        )
}

/// Whether a line is numbered source that only surrounds the line at which an excerpt points.
pub(super) fn is_surrounding_source(lines: &[Printed], index: usize) -> bool {
    let is_excerpt = |&at: &usize| lines[at].role == Role::Excerpt;
    let is_numbered =
        |at: usize| lines[at].text().starts_with(|first: char| first.is_ascii_digit());
    let is_marked = |at: usize| lines[at].text().starts_with('>');
    let is_underline = |at: usize| {
        let marks = lines[at].text().trim_start_matches(['|', '│', '╵', ' ']);
        marks.starts_with(['^', '~', '-', '┬', '─'])
    };
    if !is_excerpt(&index) || !is_numbered(index) {
        return false;
    }
    let excerpt = |direction| neighbours(lines, index, direction).take_while(is_excerpt);
    !excerpt(DOWN).next().is_some_and(is_underline)
        && excerpt(DOWN).chain(excerpt(UP)).any(|at| is_underline(at) || is_marked(at))
}
