//! Which paths a round of the slow check looks at, so that a crowd of quiet files costs little.
//!
//! A file whose events are known to work needs the slow check for one thing that they cannot tell:
//! that a folder on its way was moved, covered or closed. One look at the folder answers that for
//! all the files in it. They still take turns, in case their events fail after all.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::slow_check::SlowCheck;

/// How many of the files that take turns have theirs in one round. Fewer paths take no turns.
const TURNS_PER_ROUND: usize = 1000;

/// Paths are known by their ids.
#[derive(Default)]
pub(super) struct Rota {
    every_round: BTreeSet<u64>,
    taking_turns: BTreeSet<u64>,
    next_turn: u64,
    /// Those of the files that take turns.
    folders: BTreeMap<PathBuf, Folder>,
}

struct Folder {
    check: SlowCheck,
    files: BTreeSet<u64>,
}

impl Rota {
    pub(super) fn len(&self) -> usize {
        self.every_round.len() + self.taking_turns.len()
    }

    /// Whether it is worth letting the path take turns.
    pub(super) fn would_spare(&self, id: u64) -> bool {
        self.len() > TURNS_PER_ROUND && self.every_round.contains(&id)
    }

    pub(super) fn check_every_round(&mut self, id: u64, path: &Path) {
        self.remove(id, path);
        self.every_round.insert(id);
    }

    /// The caller must check the path afterwards, since its folder's state is taken as seen.
    pub(super) fn let_take_turns(&mut self, id: u64, path: &Path) {
        let Some(folder) = path.parent() else { return };
        self.every_round.remove(&id);
        self.taking_turns.insert(id);
        let folder = self.folders.entry(folder.to_owned()).or_insert_with(|| {
            let mut check = SlowCheck::new(folder.to_owned());
            check.reset(&[]);
            Folder { check, files: BTreeSet::new() }
        });
        folder.files.insert(id);
    }

    pub(super) fn remove(&mut self, id: u64, path: &Path) {
        self.every_round.remove(&id);
        if self.taking_turns.remove(&id)
            && let Some(parent) = path.parent()
            && let Some(folder) = self.folders.get_mut(parent)
        {
            folder.files.remove(&id);
            if folder.files.is_empty() {
                self.folders.remove(parent);
            }
        }
    }

    /// Looks at the folders, and returns the paths to check in this round.
    pub(super) fn next_round(&mut self) -> Vec<u64> {
        let waiting = &self.taking_turns;
        let in_turn = waiting.range(self.next_turn..).chain(waiting.range(..self.next_turn));
        let mut due: Vec<_> = in_turn.take(TURNS_PER_ROUND).copied().collect();
        self.next_turn = due.last().map_or(0, |last| last + 1);
        due.extend(&self.every_round);
        for folder in self.folders.values_mut() {
            if folder.check.finds_change(&[]) {
                due.extend(&folder.files);
            }
        }
        due.sort_unstable();
        due.dedup();
        due
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    const FILES: u64 = 3 * TURNS_PER_ROUND as u64;

    /// The last ten files are in `few/logs`, and the others in `many`.
    fn crowd(root: &Path) -> Rota {
        let mut rota = Rota::default();
        for id in 0..FILES {
            let folder = root.join(if id < FILES - 10 { "many" } else { "few/logs" });
            fs::create_dir_all(&folder).unwrap();
            rota.let_take_turns(id, &folder.join("app.log"));
        }
        rota
    }

    #[test]
    fn every_file_has_its_turn_and_the_doubtful_have_every_round() {
        let root = tempfile::tempdir().unwrap();
        let mut rota = crowd(root.path());
        rota.check_every_round(7, &root.path().join("many/app.log"));
        let mut checked = BTreeSet::new();
        for _ in 0..3 {
            let round = rota.next_round();
            assert_eq!(round.len(), TURNS_PER_ROUND + 1);
            assert!(round.contains(&7));
            checked.extend(round);
        }
        assert_eq!(checked, (0..FILES).collect());
    }

    #[test]
    fn the_files_below_a_folder_that_was_replaced_do_not_wait_for_their_turn() {
        let root = tempfile::tempdir().unwrap();
        let mut rota = crowd(root.path());
        fs::rename(root.path().join("few"), root.path().join("old")).unwrap();
        fs::create_dir_all(root.path().join("few/logs")).unwrap();
        let out_of_turn = rota.next_round().split_off(TURNS_PER_ROUND);
        assert_eq!(out_of_turn, Vec::from_iter(FILES - 10..FILES));
    }
}
