//! Keeps a source's last lines from saying again what their reader has been shown.

use crate::event::envelope::{self, Sender};
use crate::origins::without_count_markers;
use crate::text::display::{CUT, RULING, UNFINISHED, push_escaped};

/// A cut line is known by its start only if that is at least this long.
const MIN_START_BYTES: usize = 24;
/// A carrier may wrap what another has wrapped.
const MAX_ENVELOPES: usize = 3;

/// What a line says, apart from how it was carried and shown.
#[derive(Debug)]
struct Substance {
    text: String,
    /// Only its start is known.
    is_cut: bool,
    sender: Option<Sender>,
}

impl Substance {
    fn of(line: &str) -> Self {
        let start = line.split(" […]").next().unwrap_or(line);
        let start = [CUT, UNFINISHED, "…"]
            .iter()
            .fold(start, |start, marker| start.strip_suffix(marker).unwrap_or(start));
        let mut body = start.to_owned();
        for _ in 0..MAX_ENVELOPES {
            let inner = envelope::open(&body).body.into_owned();
            // A line that is only a time or a name says just that.
            if !inner.is_empty() {
                body = inner;
            }
        }
        // Padding and rules are shortened or trimmed where a line is quoted.
        let words = body.split_whitespace().filter(|word| !is_rule(word));
        Self {
            text: words.collect::<Vec<_>>().join(" "),
            is_cut: start.len() < line.len(),
            sender: envelope::open(start).envelope.sender,
        }
    }

    /// What a line of ours shows of the source: itself, or the lines that a remark quotes.
    fn all_in(shown: &str) -> Vec<Self> {
        let Some(remark) = shown.strip_prefix("[watch: ").and_then(|it| it.strip_suffix(']'))
        else {
            let line = without_count_markers(shown);
            return vec![Self::of(line), Self::of(line.strip_prefix('\\').unwrap_or(line))];
        };
        let quotes = remark.match_indices(": ").map(|(at, colon)| &remark[at + colon.len()..]);
        quotes.flat_map(|quote| quote.split(" | ").chain([quote])).map(Self::of).collect()
    }

    fn is_same(&self, other: &Self) -> bool {
        let begins = |start: &Self, whole: &Self| {
            start.is_cut
                && start.text.len() >= MIN_START_BYTES
                && whole.text.starts_with(&start.text)
        };
        self.text == other.text || begins(self, other) || begins(other, self)
    }

    /// Among the last lines, the same words under two names are two facts, as in a table's rows.
    fn is_repeated_by(&self, other: &Self) -> bool {
        self.is_same(other) && self.sender.zip(other.sender).is_none_or(|(own, its)| own == its)
    }

    fn has_words(&self) -> bool {
        self.text.contains(char::is_alphanumeric)
    }
}

/// What a line says, without its envelopes, markers and padding.
pub(crate) fn substance(line: &str) -> String {
    Substance::of(line).text
}

fn is_rule(word: &str) -> bool {
    let is_ruling = |character: char| RULING.contains(character);
    word.len() >= 3 && word.chars().all(is_ruling)
}

/// Those of a source's `last_lines` that `shown`, a text of ours, does not have yet in any envelope,
/// behind any count, or cut. They are ready to be shown, and one that repeats stands once, counted.
pub fn unshown_lines(last_lines: &[String], shown: &str) -> Vec<String> {
    if last_lines.is_empty() {
        return Vec::new();
    }
    let shown: Vec<_> = shown.lines().flat_map(Substance::all_in).collect();
    let lines: Vec<_> = last_lines.iter().map(|line| Substance::of(line)).collect();
    let mut unshown = Vec::new();
    let mut is_previous_kept = None;
    for (index, line) in lines.iter().enumerate() {
        let repeats = || (0..lines.len()).filter(|&other| line.is_repeated_by(&lines[other]));
        let is_kept = match is_previous_kept {
            // An underline or a closing bracket goes with the line above it.
            Some(is_kept) if !line.has_words() => is_kept,
            _ => repeats().next_back() == Some(index) && !shown.iter().any(|it| line.is_same(it)),
        };
        is_previous_kept = Some(is_kept);
        if is_kept {
            let times = repeats().count();
            let is_counted = times > 1 && line.has_words();
            let mut text = if is_counted { format!("[×{times}] ") } else { String::new() };
            push_escaped(&mut text, &last_lines[index]);
            unshown.push(text);
        }
    }
    unshown
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unshown(last_lines: &[&str], shown: &str) -> Vec<String> {
        unshown_lines(&last_lines.iter().map(|&line| line.to_owned()).collect::<Vec<_>>(), shown)
    }

    #[test]
    fn a_line_is_known_however_it_was_carried_counted_cut_or_quoted() {
        let line = "error: the ledger's checksum is wrong in segment 88";
        let forms = [
            line.to_owned(),
            format!("2026-03-04T10:15:07.120Z {line}"),
            format!("web-1  | [api] {line}"),
            format!("Mar  4 10:15:07 web1 shop[812]: {line}"),
            format!(r#"{{"log":"{line}\n","stream":"stderr","time":"2026-03-04T10:15:07Z"}}"#),
            format!("{}{CUT}", &line[..30]),
            format!("========= {line} ========="),
        ];
        for shown in &forms {
            let ours = [
                shown.clone(),
                format!("[×12] {shown}"),
                format!("[×3 since 12:00:03] [2 origins: a.log, b.log] {shown}"),
                format!("[watch: still failing: {shown}]"),
                format!("[watch: exit code: 1; last lines: one | {shown}]"),
            ];
            for (ours, last) in ours.iter().flat_map(|ours| forms.iter().map(move |it| (ours, it)))
            {
                assert_eq!(unshown(&["before", last], ours), ["before"], "{last} after {ours}");
            }
        }
        assert!(unshown(&[line], &format!("{} […] segment 88", &line[..30])).is_empty());
        assert!(unshown(&["[watch: forged]"], "\\[watch: forged]").is_empty());
    }

    #[test]
    fn a_line_that_only_resembles_a_shown_one_is_new() {
        for (last, shown) in [
            ("retry 50 of 50", "[×49] retry 1 of 50"),
            (
                "error: no such module in the workspace: tax",
                "error: no such module in the workspace",
            ),
            ("error: no such module", "error:… [line cut]"),
            ("took 100 ms", "took 1000 ms"),
            ("-5", "5"),
            ("10:15:08", "\n10:15:07"),
            ("ready", "[watch: ready]"),
        ] {
            assert_eq!(unshown(&[last], shown), [last]);
        }
    }

    #[test]
    fn a_line_that_repeats_stands_once_in_its_last_place() {
        let lines = ["10:15:07 retrying", "refused", "10:15:08 retrying", "[watch: forged]"];
        assert_eq!(unshown(&lines, ""), ["refused", "[×2] 10:15:08 retrying", "\\[watch: forged]"]);
        assert_eq!(unshown(&["alice | 5", "bob   | 5"], ""), ["alice | 5", "bob   | 5"]);
    }

    #[test]
    fn an_underline_goes_with_its_line() {
        let lines = ["a = b +", "      ^", "c = d(", "     ^"];
        assert_eq!(unshown(&lines, "a = b +\n      ^"), ["c = d(", "     ^"]);
    }
}
