//! Telling a user who named one file that a glob is what they need.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::handle::FileStatus;
use super::names::{precedes, same_shape};
use crate::changes::Adviser;
use crate::listing::Listing;

/// How many of the latest siblings are checked for growth.
const LATEST: usize = 3;

/// What to say if `path` does not exist and looks like a pattern, which a file's name never is.
pub fn pattern_advice(path: &Path) -> Option<String> {
    let text = path.to_string_lossy();
    let is_pattern = text.contains(['*', '?'])
        || ["%Y", "%y", "%F", "%d"].iter().any(|code| text.contains(code));
    (is_pattern && path.symlink_metadata().is_err()).then(|| {
        format!(
            "{text} does not exist, and is waited for under exactly that name; to follow every file that matches a pattern such as *.log, use `glob`"
        )
    })
}

/// Notices when a file with a date in its name falls quiet and one with a later date is written.
pub(super) fn date_adviser(path: &Path) -> Option<Adviser> {
    let name = path.file_name()?.to_str()?.to_owned();
    let date = date_in(&name)?;
    let mut dated =
        DatedFile { path: path.to_owned(), name, date, own: None, later: None, overtaken: false };
    dated.own = FileStatus::at(path).ok();
    dated.later = dated.latest_sibling();
    Some(Box::new(move || dated.check()))
}

struct DatedFile {
    path: PathBuf,
    name: String,
    date: Range<usize>,
    /// As of the last check.
    own: Option<FileStatus>,
    later: Option<(String, FileStatus)>,
    /// A later file has changed since the check before our own last did.
    overtaken: bool,
}

impl DatedFile {
    fn check(&mut self) -> Option<String> {
        let (own, later) = (FileStatus::at(&self.path).ok(), self.latest_sibling());
        let is_quiet = own == self.own;
        self.overtaken = later != self.later || (self.overtaken && is_quiet);
        self.own = own;
        self.later = later;
        if !is_quiet || !self.overtaken {
            return None;
        }
        let (later, _) = self.later.as_ref()?;
        let (before, after) = (&self.name[..self.date.start], &self.name[self.date.end..]);
        Some(format!(
            "{} has gone quiet, and {later} is being written beside it; to follow every date, use `glob = {:?}`",
            self.path.display(),
            self.path.with_file_name(format!("{before}*{after}")).to_string_lossy()
        ))
    }

    /// The file with a later date that was written last.
    fn latest_sibling(&self) -> Option<(String, FileStatus)> {
        let (before, after) = (&self.name[..self.date.start], &self.name[self.date.end..]);
        let is_later = |name: &&str| {
            let date = name.strip_prefix(before).and_then(|rest| rest.strip_suffix(after));
            same_shape(name, &self.name)
                && date.is_some_and(|date| precedes(&self.name[self.date.clone()], date))
        };
        let folder = self.path.parent()?;
        let listing = Listing::recent(folder).unwrap_or_else(|| Listing::current(folder));
        let names =
            listing.starting_with(before).iter().rev().filter_map(|entry| entry.name.to_str());
        let later =
            names.take_while(|name| *name > self.name.as_str()).filter(is_later).take(LATEST);
        let described = later
            .filter_map(|name| Some((name.to_owned(), FileStatus::at(&folder.join(name)).ok()?)));
        described.max_by_key(|(_, status)| status.modified)
    }
}

/// The place of a date such as `2026-03-01`, `20260301` or `2026.03`, with any time that follows it.
pub(super) fn date_in(name: &str) -> Option<Range<usize>> {
    let bytes = name.as_bytes();
    let number = |at: usize, len: usize| {
        let digits =
            name.get(at..at + len).filter(|text| text.bytes().all(|byte| byte.is_ascii_digit()))?;
        digits.parse::<u32>().ok()
    };
    let starts_date = |&at: &usize| {
        let month_at =
            at + 4 + usize::from(bytes.get(at + 4).is_some_and(|byte| b"-_.".contains(byte)));
        (at == 0 || !bytes[at - 1].is_ascii_digit())
            && number(at, 4).is_some_and(|year| (1990..2100).contains(&year))
            && number(month_at, 2).is_some_and(|month| (1..=12).contains(&month))
    };
    let start = (0..bytes.len()).find(starts_date)?;
    let run = bytes[start..]
        .iter()
        .take_while(|byte| byte.is_ascii_digit() || b"-_.:T".contains(byte))
        .count();
    let last_digit = bytes[start..start + run].iter().rposition(u8::is_ascii_digit)?;
    Some(start..start + last_digit + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_dates_and_not_other_numbers() {
        for (name, date) in [
            ("app-2026-03-01.log", Some("2026-03-01")),
            ("20260301.log", Some("20260301")),
            ("web7.2026.03.01T10.txt", Some("2026.03.01T10")),
            ("worker-12.log", None),
            ("job-120260301.log", None),
            ("port-2048-99.log", None),
            ("é2026", None),
        ] {
            assert_eq!(date_in(name).map(|date| &name[date]), date, "{name}");
        }
    }
}
