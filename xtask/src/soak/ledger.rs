//! Which numbered lines reached the agent.

use std::collections::HashMap;

/// How often each `numbered SOURCE N` line came.
pub(super) struct Ledger(HashMap<String, usize>);

impl Ledger {
    pub(super) fn of(wakes: &str) -> Self {
        let mut counts = HashMap::new();
        for line in wakes.lines().filter_map(|line| line.strip_prefix("numbered ")) {
            *counts.entry(line.to_owned()).or_default() += 1;
        }
        Self(counts)
    }

    /// `written` has each source's last number.
    pub(super) fn missing(&self, written: &[(String, u64)]) -> Vec<String> {
        written
            .iter()
            .flat_map(|(source, last)| (1..=*last).map(move |number| format!("{source} {number}")))
            .filter(|line| !self.0.contains_key(line))
            .collect()
    }

    pub(super) fn distinct(&self) -> usize {
        self.0.len()
    }

    pub(super) fn repeated(&self) -> usize {
        self.0.values().filter(|&&count| count > 1).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_gap_a_lost_end_and_a_repeat() {
        let ledger = Ledger::of("[watch a] 3 lines:\nnumbered a 1\nnumbered a 3\nnumbered a 3\n");
        assert_eq!(ledger.missing(&[("a".to_owned(), 4)]), ["a 2", "a 4"]);
        assert_eq!((ledger.distinct(), ledger.repeated()), (2, 1));
    }
}
