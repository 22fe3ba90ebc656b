//! Recognizes a kind from one notice to the next, and across restarts.
//!
//! The rule is folding's: a kind is its words, and a position that has taken many stops counting.
//! It is applied more warily here, since a wrong merge lasts: at most half the words may vary, and
//! never the type of an exception or the frame that threw it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use super::status::Statuses;
use super::table::{DIFFERENT_WORDS, SIMILAR_KINDS};
use super::tokens::{ANY, Tokens, distance};
use super::{Entry, Example};

/// Names a kind. It is the same in every process.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct KindId(u64);

impl std::fmt::Display for KindId {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

/// A kind as it is saved: what recognizes it, and what its user keeps about it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct KnownKind<T> {
    /// Only kinds of one group are compared.
    group: u64,
    template: Vec<u64>,
    #[serde(default, skip_serializing_if = "Statuses::is_empty")]
    statuses: Statuses,
    state: T,
}

impl<T> KnownKind<T> {
    /// Its name.
    pub fn id(&self) -> KindId {
        id_of(self.group, &self.template)
    }
}

/// The kind that an example belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Recognized {
    /// The kind.
    pub id: KindId,
    /// The example has a status code that the kind has not [learnt](KnownKinds::learn).
    pub has_new_status: bool,
}

/// Kinds of line, each with a `T`. Its user bounds it, by [removing](Self::remove) what matters
/// least.
#[derive(Debug, Clone)]
pub struct KnownKinds<T> {
    kinds: BTreeMap<KindId, KnownKind<T>>,
    /// By group, the kinds that have a wildcard, which their hash does not find.
    general: BTreeSet<(u64, KindId)>,
    changed: BTreeSet<KindId>,
}

impl<T> Default for KnownKinds<T> {
    fn default() -> Self {
        Self { kinds: BTreeMap::new(), general: BTreeSet::new(), changed: BTreeSet::new() }
    }
}

impl<T> KnownKinds<T> {
    /// How many kinds it knows.
    pub fn len(&self) -> usize {
        self.kinds.len()
    }

    /// Whether it knows none.
    pub fn is_empty(&self) -> bool {
        self.kinds.is_empty()
    }

    /// The kind of `example`, if it is known.
    pub fn recognize(&mut self, example: Example) -> Option<Recognized> {
        if self.is_empty() {
            return None;
        }
        let (group, words) = describe(example.entry);
        let id = self.find(group, &words)?;
        let has_new_status = self.kinds.get_mut(&id)?.statuses.has_new(example.line());
        Some(Recognized { id, has_new_status })
    }

    /// Comes to know the kind of `example` and its status code. If that shows several known kinds
    /// to be one, `merge` adds their states to its own.
    pub fn learn(
        &mut self,
        example: Example,
        new: impl FnOnce() -> T,
        mut merge: impl FnMut(&mut T, T),
    ) -> KindId {
        let (group, words) = describe(example.entry);
        if let Some(id) = self.find(group, &words)
            && let Some(kind) = self.kinds.get_mut(&id)
        {
            kind.statuses.learn(example.line());
            self.changed.insert(id);
            return id;
        }
        let mut state = new();
        let (template, covered) = self.generalize(group, &words).unwrap_or((words, Vec::new()));
        for id in covered {
            if let Some(other) = self.remove(id) {
                merge(&mut state, other);
            }
        }
        let kind = KnownKind { group, template, statuses: Statuses::of(example.line()), state };
        let id = kind.id();
        self.restore(kind);
        self.changed.insert(id);
        id
    }

    /// What is kept about a kind.
    pub fn get(&self, id: KindId) -> Option<&T> {
        self.kinds.get(&id).map(|kind| &kind.state)
    }

    /// The same, to change it. The kind counts as changed.
    pub fn get_mut(&mut self, id: KindId) -> Option<&mut T> {
        let kind = self.kinds.get_mut(&id)?;
        self.changed.insert(id);
        Some(&mut kind.state)
    }

    /// Every kind, in an order that is the same in every process.
    pub fn iter(&self) -> impl Iterator<Item = (KindId, &T)> {
        self.kinds.iter().map(|(&id, kind)| (id, &kind.state))
    }

    /// Forgets a kind.
    pub fn remove(&mut self, id: KindId) -> Option<T> {
        let kind = self.kinds.remove(&id)?;
        self.general.remove(&(kind.group, id));
        self.changed.insert(id);
        Some(kind.state)
    }

    /// The kinds that have changed or gone since the last call.
    pub fn take_changed(&mut self) -> BTreeSet<KindId> {
        std::mem::take(&mut self.changed)
    }

    /// A kind in the form to save.
    pub fn saved(&self, id: KindId) -> Option<&KnownKind<T>> {
        self.kinds.get(&id)
    }

    /// Takes back a kind that was saved.
    pub fn restore(&mut self, kind: KnownKind<T>) {
        let id = kind.id();
        if kind.template.contains(&ANY) {
            self.general.insert((kind.group, id));
        }
        self.kinds.insert(id, kind);
    }

    fn find(&self, group: u64, words: &[u64]) -> Option<KindId> {
        let exact = id_of(group, words);
        if self.kinds.contains_key(&exact) {
            return Some(exact);
        }
        let general = self.general.range((group, KindId(0))..=(group, KindId(u64::MAX)));
        general.map(|&(_, id)| id).find(|id| distance(&self.kinds[id].template, words) == 0)
    }

    /// A template for `words` with wildcards where similar kinds vary, and the kinds it covers.
    fn generalize(&self, group: u64, words: &[u64]) -> Option<(Vec<u64>, Vec<KindId>)> {
        let reach = words.len() / 2;
        let mut similar: Vec<_> =
            self.kinds.iter().filter(|(_, kind)| kind.group == group).collect();
        similar.retain(|(_, kind)| distance(&kind.template, words) <= reach);
        // The nearest first, so that unrelated kinds add no wildcard that is not needed.
        for apart in 1..=reach {
            let mut near = similar.clone();
            near.retain(|(_, kind)| distance(&kind.template, words) <= apart);
            if near.len() < SIMILAR_KINDS {
                continue;
            }
            let mut template = words.to_vec();
            for (at, word) in template.iter_mut().enumerate() {
                let seen: BTreeSet<_> =
                    near.iter().filter_map(|(_, kind)| kind.template.get(at)).collect();
                if seen.len() >= DIFFERENT_WORDS {
                    *word = ANY;
                }
            }
            near.retain(|(_, kind)| distance(&template, &kind.template) == 0);
            let wildcards = template.iter().filter(|&&word| word == ANY).count();
            if wildcards <= reach && near.len() >= SIMILAR_KINDS {
                return Some((template, near.into_iter().map(|(&id, _)| id).collect()));
            }
        }
        None
    }
}

/// An entry's group and its words. The group holds all that may never become a wildcard.
fn describe(entry: &Entry) -> (u64, Vec<u64>) {
    let mut tokens = Tokens::default();
    tokens.read(entry);
    let mut group = Xxh3Default::new();
    group.update(&[entry.severity() as u8, tokens.words.len() as u8]);
    group.update(&entry.fingerprint.to_le_bytes());
    for line in entry.gist() {
        for name in line.split(|letter: char| !letter.is_ascii_alphanumeric()) {
            if name.ends_with("Error") || name.ends_with("Exception") {
                group.update(name.as_bytes());
            }
        }
    }
    (group.digest(), tokens.words)
}

fn id_of(group: u64, template: &[u64]) -> KindId {
    let mut hash = Xxh3Default::new();
    for word in std::iter::once(&group).chain(template) {
        hash.update(&word.to_le_bytes());
    }
    KindId(hash.digest())
}
