//! The lines that a repeated command has printed before.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// How many lines a [`Seen`] remembers.
const CAPACITY: usize = 50_000;
const MAX_STATES: usize = 1024;

/// What a line of a repeated command is, which decides when it is heard.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sort {
    /// One of a feed's. It is heard once, though it may drop off the list and come back.
    Item,
    /// It is heard whenever the run before lacked it.
    State,
    /// The same, and at the first run too.
    Condition,
}

/// Remembers a repeated command's lines by their hashes. When it is full, it forgets those that
/// have not been printed for the longest.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    /// Each line's xxh3 hash, and the last run that printed it.
    lines: BTreeMap<u64, u64>,
    /// Those of them that are forgotten once a run has gone by without them. They are few, or else
    /// `last_run_only` says so of all.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    states: BTreeSet<u64>,
    run: u64,
    silent: bool,
    #[serde(skip)]
    last_run_only: bool,
    #[serde(skip)]
    printed: usize,
}

impl Seen {
    /// An empty set. With `silent_first_run`, the first run's lines are learned but not heard.
    pub fn new(silent_first_run: bool) -> Self {
        Self { silent: silent_first_run, ..Self::default() }
    }

    /// Whether a line is new again once a run has gone by without it.
    pub fn last_run_only(mut self, last_run_only: bool) -> Self {
        self.last_run_only = last_run_only;
        // A set that was saved in mid-run would take that run and the one before for one.
        if !self.silent && self.lines.values().any(|&run| run == self.run) {
            self.end_run(false);
        }
        self
    }

    /// The parts that a store of `earlier` must write again. A set has up to 256, so that a new
    /// line saves little more than itself.
    pub fn changed_parts(&self, earlier: &Self) -> Vec<u8> {
        if self.lines.is_empty() && earlier.lines.is_empty() {
            return Vec::new();
        }
        // Every run stamps its lines anew. Only a set that is cut off in mid-run goes by the stamps.
        let needs_stamps = self.last_run_only && self.printed > 0;
        let is_changed = |&part: &u8| {
            let (now, before) = (self.lines_in(part), earlier.lines_in(part));
            if needs_stamps {
                now.ne(before)
            } else {
                now.map(|(hash, _)| hash).ne(before.map(|(hash, _)| hash))
            }
        };
        (0..=u8::MAX).filter(is_changed).collect()
    }

    /// The same set without its lines, which [`add_part`](Self::add_part) puts back.
    pub fn without_parts(&self) -> Self {
        Self { lines: BTreeMap::new(), states: self.states.clone(), ..*self }
    }

    /// A set of the lines in one part. `None` if there are none.
    pub fn part(&self, part: u8) -> Option<Self> {
        let lines: BTreeMap<_, _> = self.lines_in(part).collect();
        (!lines.is_empty()).then_some(Self { lines, states: BTreeSet::new(), ..*self })
    }

    /// Adds the lines of a [`part`](Self::part).
    pub fn add_part(&mut self, part: Self) {
        self.lines.extend(part.lines);
    }

    fn lines_in(&self, part: u8) -> impl Iterator<Item = (u64, u64)> {
        let first = u64::from(part) << 56;
        self.lines.range(first..=first | (u64::MAX >> 8)).map(|(&hash, &run)| (hash, run))
    }

    pub(crate) fn is_new(&mut self, line: &[u8], sort: Sort) -> bool {
        let hash = xxhash_rust::xxh3::xxh3_64(line);
        let may_be_heard = !self.silent || sort == Sort::Condition;
        if sort != Sort::Item && !self.last_run_only && self.states.len() < MAX_STATES {
            self.states.insert(hash);
        }
        if self.lines.len() >= CAPACITY
            && self.printed < CAPACITY
            && !self.lines.contains_key(&hash)
        {
            self.forget_oldest();
        }
        if self.lines.len() >= CAPACITY && !self.lines.contains_key(&hash) {
            self.printed += 1;
            return may_be_heard;
        }
        let last_run = self.lines.insert(hash, self.run);
        self.printed += usize::from(last_run != Some(self.run));
        last_run.is_none() && may_be_heard
    }

    /// Makes room for many lines at once, but never at the cost of this run's.
    fn forget_oldest(&mut self) {
        let mut by_age: Vec<_> = self.lines.iter().map(|(&hash, &run)| (run, hash)).collect();
        by_age.sort_unstable();
        for (_, hash) in by_age.iter().take(CAPACITY / 16).filter(|(run, _)| *run < self.run) {
            self.lines.remove(hash);
        }
        let of_this_run = by_age.iter().filter(|(run, _)| *run == self.run).count();
        self.printed = self.printed.max(of_this_run);
    }

    /// Returns a remark if the run printed more than can be remembered.
    pub(crate) fn end_run(&mut self, failed: bool) -> Option<String> {
        let printed = std::mem::take(&mut self.printed);
        // A failure that printed nothing says nothing about what has gone away.
        if !(failed && printed == 0) {
            let is_gone = |hash: &u64| self.lines.get(hash) != Some(&self.run);
            for hash in self.states.extract_if(.., is_gone).collect::<Vec<_>>() {
                self.lines.remove(&hash);
            }
            if self.last_run_only {
                self.lines.retain(|_, run| *run == self.run);
            }
        }
        self.run += 1;
        self.silent = false;
        (printed > CAPACITY)
            .then(|| format!("a run printed over {CAPACITY} lines, so some are heard again"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_new(seen: &mut Seen, line: &str) -> bool {
        seen.is_new(line.as_bytes(), Sort::Item)
    }

    fn run(seen: &mut Seen, lines: &str, failed: bool) -> String {
        let heard = lines.split_whitespace().filter(|line| is_new(seen, line)).collect();
        seen.end_run(failed);
        heard
    }

    #[test]
    fn hears_lines_never_printed_or_not_in_the_last_run() {
        for (last_run_only, expected) in [(false, ["", "c", "", ""]), (true, ["", "c", "", "a"])] {
            let mut seen = Seen::new(true).last_run_only(last_run_only);
            let runs = [("a b", false), ("b c", true), ("", true), ("a c", false)];
            assert_eq!(runs.map(|(lines, failed)| run(&mut seen, lines, failed)), expected);
        }
    }

    #[test]
    fn a_set_saved_in_mid_run_misses_no_change() {
        let mut seen = Seen::new(true).last_run_only(true);
        run(&mut seen, "pending", false);
        assert!(is_new(&mut seen, "failed"));
        assert_eq!(run(&mut seen.last_run_only(true), "pending", false), "pending");
    }

    #[test]
    fn a_new_line_changes_one_part_and_the_parts_make_the_set() {
        let lines: String = (0..2000).map(|number| format!("{number} ")).collect();
        let mut seen = Seen::new(true).last_run_only(true);
        run(&mut seen, &lines, false);
        let earlier = seen.clone();
        run(&mut seen, &(lines + "new"), false);
        assert_eq!(seen.changed_parts(&earlier).len(), 1);

        let mut restored = seen.without_parts();
        for part in seen.changed_parts(&restored) {
            restored.add_part(seen.part(part).unwrap());
        }
        assert_eq!(restored, seen);
    }

    #[test]
    fn a_full_set_keeps_what_is_still_printed() {
        let mut seen = Seen::new(false);
        assert!(is_new(&mut seen, "steady"));
        for round in 0..4 {
            assert!(!is_new(&mut seen, "steady"));
            assert!((0..20_000).all(|line| is_new(&mut seen, &format!("{round} {line}"))));
            assert_eq!(seen.end_run(false), None);
        }
        assert!(seen.lines.len() <= CAPACITY);
        assert!((0..=CAPACITY).all(|line| is_new(&mut seen, &line.to_string())));
        assert!(seen.end_run(false).is_some());
    }
}
