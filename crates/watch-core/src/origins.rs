//! Where lines came from, in a watch of several files, subjects or hosts.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::text::display::printable;

/// A longer name loses its start, since names of one watch tend to differ at their ends.
const MAX_NAME_BYTES: usize = 160;
/// Up to this many origins of a kind are counted exactly.
const EXACT_COUNT: usize = 1024;
const KEPT_NAMES: usize = 3;
/// What the count and the names of a kind's origins may take in a notice with room to spare.
pub(crate) const MARKER_BYTES: usize = 120;

/// The name of one origin, fit to stand in a marker.
pub(crate) type Origin = Arc<str>;

/// Makes a name safe: it cannot end the marker that it stands in, or start another line.
pub(crate) fn origin_named(name: &str) -> Origin {
    let name = printable(name).replace('[', "(").replace(']', ")");
    if name.len() <= MAX_NAME_BYTES {
        return name.into();
    }
    let start = name.ceil_char_boundary(name.len() - MAX_NAME_BYTES + "…".len());
    format!("…{}", &name[start..]).into()
}

/// The line, with its newline, that opens a run of lines from `origin`. Empty within a run.
pub(crate) fn run_heading(origin: Option<&str>, previous: Option<&str>) -> String {
    match origin {
        Some(name) if origin != previous => format!("[from {name}]\n"),
        _ => String::new(),
    }
}

/// A shown line without the `[×59 …] ` and the `[2 origins: …] ` that count it.
pub(crate) fn without_count_markers(shown: &str) -> &str {
    let Some((_, line)) = shown.strip_prefix("[×").and_then(|rest| rest.split_once("] ")) else {
        return shown;
    };
    let origins = line.split_once("] ").filter(|(marker, _)| is_origins_marker(marker));
    origins.map_or(line, |(_, line)| line)
}

fn is_origins_marker(marker: &str) -> bool {
    let Some((count, _)) = marker.split_once(" origins") else { return false };
    let count = count.strip_prefix("[about ").or(count.strip_prefix('['));
    count.is_some_and(|count| count.parse::<u64>().is_ok())
}

/// A set of origins in bounded memory. Adding an origin twice, or through two sets, counts it once.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Origins {
    /// The first few.
    names: Vec<Origin>,
    /// The lowest hashes of all the names, in order. Once it is full, how low they are tells how
    /// many names there were.
    hashes: Vec<u32>,
}

impl Origins {
    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.hashes.is_empty()
    }

    /// Exact below [`EXACT_COUNT`], and within about a tenth above.
    pub(crate) fn count(&self) -> u64 {
        match self.hashes.get(EXACT_COUNT - 1) {
            Some(&highest) => ((EXACT_COUNT as u64) << 32) / (u64::from(highest) + 1),
            None => self.hashes.len() as u64,
        }
    }

    pub(crate) fn insert(&mut self, origin: &Origin) {
        self.insert_hash(xxhash_rust::xxh3::xxh3_64(origin.as_bytes()) as u32);
        if self.names.len() < KEPT_NAMES && !self.names.contains(origin) {
            self.names.push(origin.clone());
        }
    }

    /// Whether every one of them is known by name, and passes `test`.
    pub(crate) fn are_all(&self, test: impl Fn(&str) -> bool) -> bool {
        self.hashes.len() <= self.names.len() && self.names.iter().all(|name| test(name))
    }

    /// Whether it has all of `other`, as far as it can tell.
    pub fn includes(&self, other: &Self) -> bool {
        let is_past_the_bound = |hash| self.hashes.get(EXACT_COUNT - 1).is_some_and(|it| it < hash);
        other.hashes.iter().all(|it| self.hashes.binary_search(it).is_ok() || is_past_the_bound(it))
    }

    /// Adds those of `other`.
    pub fn merge(&mut self, other: &Self) {
        for name in &other.names {
            self.insert(name);
        }
        for &hash in &other.hashes {
            self.insert_hash(hash);
        }
    }

    fn insert_hash(&mut self, hash: u32) {
        if let Err(index) = self.hashes.binary_search(&hash) {
            self.hashes.insert(index, hash);
            self.hashes.truncate(EXACT_COUNT);
        }
    }

    /// `a.log`, or `40 origins (a.log, b.log, c.log, …)`, for a remark.
    pub(crate) fn phrase(&self) -> String {
        let (count, names) = (self.count(), self.names.join(", "));
        if count < 2 {
            return names;
        }
        let about = if self.hashes.len() == EXACT_COUNT { "about " } else { "" };
        let more = if count > self.names.len() as u64 { ", …" } else { "" };
        format!("{about}{count} origins ({names}{more})")
    }

    /// `[40 origins: a.log, b.log, …] ` for a line that stands for `times` events, with as many
    /// names as fit in `max_bytes`. Empty unless there are several origins.
    pub(crate) fn marker(&self, times: u64, max_bytes: usize) -> String {
        let count = self.count().min(times);
        if count < 2 {
            return String::new();
        }
        let about = if self.hashes.len() == EXACT_COUNT { "about " } else { "" };
        for shown in (1..=self.names.len()).rev() {
            let more = if count > shown as u64 { ", …" } else { "" };
            let names = self.names[..shown].join(", ");
            let marker = format!("[{about}{count} origins: {names}{more}] ");
            if marker.len() <= max_bytes {
                return marker;
            }
        }
        format!("[{about}{count} origins] ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hosts(numbers: std::ops::Range<u32>) -> Origins {
        let mut origins = Origins::default();
        for number in numbers {
            origins.insert(&origin_named(&format!("web-{number}")));
        }
        origins
    }

    #[test]
    fn sets_that_overlap_count_each_origin_once() {
        let mut origins = hosts(0..150);
        origins.merge(&hosts(100..200));
        assert_eq!(origins.marker(250, 100), "[200 origins: web-0, web-1, web-2, …] ");
        assert_eq!(origins.marker(250, 28), "[200 origins: web-0, …] ");
        assert_eq!(origins.marker(250, 0), "[200 origins] ");
        assert_eq!(hosts(0..2).marker(2, 100), "[2 origins: web-0, web-1] ");
        assert_eq!(hosts(0..1).marker(9, 100), "");
    }

    #[test]
    fn very_many_are_estimated_in_bounded_memory() {
        let origins = hosts(0..10_000);
        assert_eq!(origins.hashes.len(), EXACT_COUNT);
        assert!((9_000..11_000).contains(&origins.count()), "{}", origins.count());
        assert!(origins.marker(10_000, 100).starts_with("[about "));
    }

    #[test]
    fn a_name_cannot_leave_its_marker() {
        assert_eq!(&*origin_named("a]\n[watch: b\u{1f}"), "a) (watch: b ");
        assert!(origin_named(&("é".repeat(500) + "/end.log")).ends_with("é/end.log"));
    }
}
