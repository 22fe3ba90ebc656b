//! Groups kinds that differ by a word or two, for when a notice cannot show them all.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::Kind;
use super::numbers::RARITY;
use crate::features::{Features, differences};
use crate::severity::Severity;

/// Fewer similar kinds than this are different events, such as "started" and "stopped".
const MIN_MEMBERS: usize = 4;
/// Up to this many rare members of a family are events of their own; more are a long tail.
const MAX_OUTLIERS: usize = 3;

/// Indexes of similar kinds, the most frequent first.
#[derive(Debug)]
pub(crate) struct Family {
    pub(crate) members: Vec<usize>,
    pub(crate) severity: Severity,
    /// The first member's words, sorted.
    vocabulary: Vec<u64>,
}

impl Family {
    fn led_by(index: usize, severity: Severity, words: &[u64]) -> Self {
        let mut vocabulary = words.to_vec();
        vocabulary.sort_unstable();
        vocabulary.dedup();
        Self { members: vec![index], severity, vocabulary }
    }

    /// Whether it says little beyond `other`, in whatever order and at whatever length.
    pub(crate) fn echoes(&self, other: &Self) -> bool {
        let shared = self
            .vocabulary
            .iter()
            .filter(|word| other.vocabulary.binary_search(word).is_ok())
            .count();
        shared * 4 >= self.vocabulary.len() * 3
    }
}

pub(crate) fn families(kinds: &[Kind]) -> Vec<Family> {
    let mut by_frequency: Vec<_> = (0..kinds.len()).collect();
    by_frequency.sort_by_key(|&index| Reverse(kinds[index].times));
    let mut features = Features::default();
    let words_of = |kind: &Kind| {
        features.read(&kind.first);
        features.without_values().collect::<Vec<_>>()
    };
    let words: Vec<_> = kinds.iter().map(words_of).collect();
    let mut found: Vec<Family> = Vec::new();
    for index in by_frequency {
        let (own, severity) = (&words[index], kinds[index].first.severity());
        let home = found.iter_mut().find(|family| {
            let leader = &words[family.members[0]];
            let alike = family.severity == severity && leader.len() == own.len();
            alike && differences(leader, own).count() <= (own.len() + 2) / 4
        });
        match home {
            Some(family) => family.members.push(index),
            None => found.push(Family::led_by(index, severity, own)),
        }
    }
    found.into_iter().flat_map(|family| split_off_events(family, kinds, &words)).collect()
}

fn split_off_events(mut family: Family, kinds: &[Kind], words: &[Vec<u64>]) -> Vec<Family> {
    let times = |&index: &usize| kinds[index].times;
    let (members, severity) = (&mut family.members, family.severity);
    let common = members.partition_point(|member| times(member) * RARITY > times(&members[0]));
    let wordings: BTreeSet<_> = members.iter().map(|&index| &words[index]).collect();
    let staying = match members.len() {
        _ if wordings.len() < MIN_MEMBERS => 1,
        all if all - common <= MAX_OUTLIERS => common,
        all => all,
    };
    let leaving = members.split_off(staying);
    let mut found = vec![family];
    // Kinds that differ only in their values stay together.
    for index in leaving {
        match found.iter_mut().find(|family| words[family.members[0]] == words[index]) {
            Some(family) => family.members.push(index),
            None => found.push(Family::led_by(index, severity, &words[index])),
        }
    }
    found
}
