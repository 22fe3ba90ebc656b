//! The words that particular runtimes, compilers and test runners print, and what they mean.
//!
//! A format that shape alone gets wrong needs a row in [`OPENINGS`] or [`ENDINGS`], and a log in
//! `tests/cases`. The rules that build events ask only for a line's [`Role`], or for one of the
//! named texts here.

use Rest::{Any, Contains, EndsWith, NewWord};
use Role::{Cause, Diagnostic, Exception, Excerpt, Frame, Item, Opener, Progress, Trailer};

/// What a line does in an event.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Blank,
    /// It has a log's header: a time or a level.
    Record,
    /// A step or a test that went well, or has begun.
    Progress,
    /// A compiler's error or warning.
    Diagnostic,
    /// `TypeError: …`, `panic: …`.
    Exception,
    /// It says that frames follow.
    Opener,
    Frame,
    /// `file:line` at the margin, which may be a frame or a message of its own.
    Location,
    /// `Caused by: …`.
    Cause,
    /// `note: …`, `DETAIL: …`, `Expected: …`.
    Note,
    /// Source with a gutter, an underline, or a part of a box.
    Excerpt,
    /// A line of a diff, or an item of a list.
    Item,
    /// A rule across the page, with or without a title.
    Banner,
    /// The bracket that ends a dump of values.
    Closer,
    /// What a runtime prints last after a crash.
    Trailer,
    Text,
}

/// How Python says that frames run inward, and that the exception comes after them.
pub(super) const REVERSED_TRACE: &str = "(most recent call last)";
/// rustc's error with a code, which an excerpt always follows.
pub(super) const CODED_ERROR: &str = "error[";
/// Points at the source of the message above it.
pub(super) const SOURCE_POINTER: &str = "--> ";
/// GCC's `a.c: In function 'f':`, above the errors in that function.
pub(super) const ENCLOSING_FUNCTION: &str = ": In ";
/// What compilers put under an error, perhaps by the dozen.
pub(super) const COMPILER_NOTES: [&str; 2] = ["note:", "help:"];
/// Stands for frames that the runtime has left out.
pub(super) const ELISION: &str = "...";
/// pytest's margin beside the lines of an exception.
pub(super) const EXCEPTION_MARGIN: &str = "E ";
/// Begins the lines with which Go names the test whose output follows.
pub(super) const TEST_EVENT: &str = "=== ";
/// A failed test in TAP, and how the lines that explain it begin.
pub(super) const TAP_FAILURE: &str = "not ok";
pub(super) const TAP_COMMENT: &str = "# ";
/// Follows a package manager's name on each line of one message, as in `npm error`.
pub(super) const TOOL_ERRORS: [&str; 2] = ["error", "ERR!"];
/// Stands before the name of a test that failed.
pub(super) const FAILURE_MARKS: [char; 4] = ['●', '✖', '✗', '✘'];
/// Stands before the line of an excerpt at which it failed.
pub(super) const LINE_MARKS: [char; 2] = ['>', '❱'];

/// What must follow an opening.
#[derive(Clone, Copy)]
enum Rest {
    Any,
    /// White space, or nothing.
    NewWord,
    Contains(&'static str),
    EndsWith(&'static str),
}

/// How a line begins, what else it must have, and its role. The first row that fits decides.
const OPENINGS: &[(&str, Rest, Role)] = &[
    // Python
    ("File \"", Any, Frame),
    ("During handling of", Any, Cause),
    ("The above exception", Any, Cause),
    ("+ Exception Group", Any, Excerpt),
    ("+-", Any, Excerpt),
    // The JVM
    ("Exception in thread ", Any, Exception),
    ("Caused by", Any, Cause),
    ("caused by", Any, Cause),
    ("Suppressed:", Any, Cause),
    (ELISION, Any, Frame),
    // JavaScript, PHP, .NET and Elixir
    ("Uncaught", NewWord, Exception),
    ("Uncaught:", Any, Exception),
    ("Unhandled", NewWord, Exception),
    ("** (", Any, Exception),
    ("Cause:", Any, Cause),
    ("cause:", Any, Cause),
    ("[cause]", Any, Cause),
    ("---> ", Any, Cause),
    ("--- End of ", Any, Cause),
    ("Node.js v", Any, Trailer),
    // Go
    ("panic: ", Any, Exception),
    ("fatal error: ", Any, Exception),
    ("goroutine ", EndsWith("]:"), Opener),
    ("created by ", Contains("."), Frame),
    ("exit status ", Any, Trailer),
    // Rust, and other compilers
    ("thread ", Contains("panicked at "), Exception),
    ("error:", Any, Diagnostic),
    ("warning:", Any, Diagnostic),
    (CODED_ERROR, Any, Diagnostic),
    (SOURCE_POINTER, Any, Excerpt),
    ("::: ", Any, Excerpt),
    ("= ", Any, Excerpt),
    // Test runners and build tools
    ("ok", NewWord, Progress),
    ("PASS", NewWord, Progress),
    ("PASSED", NewWord, Progress),
    ("✓", Any, Progress),
    ("✔", Any, Progress),
    ("√", Any, Progress),
    ("➜", Any, Progress),
    ("=== RUN", Any, Progress),
    ("=== CONT", Any, Progress),
    ("=== PAUSE", Any, Progress),
    ("--- PASS", Any, Progress),
    ("--- SKIP", Any, Progress),
    ("[ RUN  ", Any, Progress),
    ("[       OK ]", Any, Progress),
    ("# Subtest", Any, Progress),
    ("> Task ", Any, Progress),
    ("E  ", Any, Excerpt),
    ("@@ ", Any, Item),
];

/// How a line ends that says that frames follow, in any case.
const ENDINGS: [&str; 6] =
    ["traceback:", "trace:", "call stack:", "runtime stack:", "call last):", "call first):"];

/// For each byte, the rows of [`OPENINGS`] that begin with it, one bit each. Most lines thus try
/// no row at all.
static ROWS_BY_FIRST_BYTE: [u128; 256] = {
    let mut rows = [0; 256];
    let mut row = 0;
    while row < OPENINGS.len() {
        rows[OPENINGS[row].0.as_bytes()[0] as usize] |= 1 << row;
        row += 1;
    }
    rows
};

/// The role that its first words give `text`, which has no indentation.
pub(super) fn role_by_opening(text: &str) -> Option<Role> {
    let mut rows = ROWS_BY_FIRST_BYTE[usize::from(*text.as_bytes().first()?)];
    while rows != 0 {
        let (opening, wanted, role) = OPENINGS[rows.trailing_zeros() as usize];
        let fits = text.strip_prefix(opening).is_some_and(|rest| match wanted {
            Any => true,
            NewWord => rest.is_empty() || rest.starts_with([' ', '\t']),
            Contains(words) => rest.contains(words),
            EndsWith(ending) => rest.ends_with(ending),
        });
        if fits {
            return Some(role);
        }
        rows &= rows - 1;
    }
    None
}

pub(super) fn ends_like_opener(text: &str) -> bool {
    ENDINGS.iter().any(|ending| {
        let end = &text.as_bytes()[text.len().saturating_sub(ending.len())..];
        end.eq_ignore_ascii_case(ending.as_bytes())
    })
}

/// Whether it ends as libtest and pytest end the line of a test that passed.
pub(super) fn ends_like_pass(text: &str) -> bool {
    text.ends_with(" ... ok") || (text.ends_with("%]") && text.contains(" PASSED"))
}

/// Whether `word`, before a colon, begins a [`Role::Note`].
pub(super) fn is_note_label(word: &str) -> bool {
    const LABELS: [&str; 19] = [
        "note",
        "help",
        "hint",
        "detail",
        "details",
        "reason",
        "statement",
        "context",
        "query",
        "summary",
        "expected",
        "received",
        "actual",
        "left",
        "right",
        "got",
        "want",
        "diff",
        "calls",
    ];
    LABELS.iter().any(|label| word.eq_ignore_ascii_case(label))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_row_is_hidden_by_an_earlier_one() {
        for &(opening, rest, role) in OPENINGS {
            let (Contains(rest) | EndsWith(rest)) = rest else {
                assert_eq!(role_by_opening(opening), Some(role), "{opening}");
                continue;
            };
            assert_eq!(role_by_opening(opening), None, "{opening}");
            assert_eq!(role_by_opening(&format!("{opening}1 {rest}")), Some(role), "{opening}");
        }
    }
}
