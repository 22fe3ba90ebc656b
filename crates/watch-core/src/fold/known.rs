//! Recognizes a kind from one notice to the next, and across restarts.
//!
//! A kind is its [features](crate::features), but for those that [evidence](super::evidence) has shown
//! to vary.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use super::evidence::{RARELY, template_for};
use super::places::Places;
use super::{Example, Outline};
use crate::features::{ANY, FeatureClass, fits};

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
    /// A store of version 2 has none, and its templates are of other features.
    #[serde(default)]
    id: Option<KindId>,
    group: u64,
    template: Vec<u64>,
    /// The labels of its wildcards.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    varied: Vec<u32>,
    #[serde(default, skip_serializing_if = "Places::is_empty")]
    places: Places,
    #[serde(default)]
    sightings: u32,
    state: T,
}

impl<T> KnownKind<T> {
    /// Brings a kind from a store of version 2 up to date, by the `outline` of a line that its
    /// state has kept. It keeps its name, which is its record's key.
    pub fn upgraded(mut self, outline: impl FnOnce(&T) -> Outline) -> Self {
        if self.id.is_none() {
            self.id = Some(id_of(self.group, &self.template));
            let outline = outline(&self.state);
            self.places = Places::of(&outline.features, std::iter::empty());
            (self.group, self.template) = (outline.group, outline.features.hashes);
        }
        self
    }
}

/// The kind that a line belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Recognized {
    /// The kind.
    pub id: KindId,
    /// The line has a new status, or another value where the kind has long had the same ones. That
    /// stays so until the line is [learnt](KnownKinds::learn).
    pub has_new_value: bool,
}

/// Kinds of line, each with a `T`. Its user bounds it, by [removing](Self::remove) what matters
/// least.
#[derive(Debug, Clone)]
pub struct KnownKinds<T> {
    kinds: BTreeMap<KindId, KnownKind<T>>,
    /// The kinds of each group, the oldest first.
    groups: BTreeMap<u64, Vec<KindId>>,
    /// How many kinds have a wildcard with each label.
    varied: BTreeMap<u32, usize>,
    changed: BTreeSet<KindId>,
}

impl<T> Default for KnownKinds<T> {
    fn default() -> Self {
        let (kinds, groups, varied) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        Self { kinds, groups, varied, changed: BTreeSet::new() }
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
    pub fn recognize(&self, example: Example) -> Option<Recognized> {
        if self.is_empty() { None } else { self.find(&example.outline()) }
    }

    /// The kind that has this `outline`, if it is known.
    pub fn find(&self, outline: &Outline) -> Option<Recognized> {
        let fitting =
            self.group(outline).filter(|(_, it)| fits(&it.template, &outline.features.hashes));
        let (id, kind) = fitting.min_by_key(|(_, kind)| kind.varied.len())?;
        Some(Recognized { id, has_new_value: kind.places.has_news(&outline.features) })
    }

    /// As [`find`](Self::find), for a line that has just come. It counts as evidence of which
    /// values are usual.
    pub fn sight(&mut self, outline: &Outline) -> Option<Recognized> {
        let known = self.find(outline)?;
        if !known.has_new_value {
            self.record(known.id, outline);
        }
        Some(known)
    }

    /// Comes to know the kind of `example` and its values. If that shows several known kinds to be
    /// one, `merge` adds the states of the others to that of the oldest.
    pub fn learn(
        &mut self,
        example: Example,
        new: impl FnOnce() -> T,
        merge: impl FnMut(&mut T, T),
    ) -> KindId {
        self.learn_outline(&example.outline(), |_| false, new, merge)
    }

    /// As [`learn`](Self::learn). `has_varied` says whether the place with a label has
    /// [varied](Self::has_varied) in lines that are not known here.
    pub fn learn_outline(
        &mut self,
        outline: &Outline,
        has_varied: impl Fn(u32) -> bool,
        new: impl FnOnce() -> T,
        mut merge: impl FnMut(&mut T, T),
    ) -> KindId {
        if let Some(known) = self.find(outline) {
            if known.has_new_value {
                self.record(known.id, outline);
            }
            return known.id;
        }
        let neighbours = self.group(outline).map(|(_, it)| (&it.template[..], it.sightings));
        let has_varied = |label| label != 0 && (self.has_varied(label) || has_varied(label));
        let template = template_for(outline, neighbours.collect(), has_varied);
        let wildcards = || (0..template.len()).filter(|&at| template[at] == ANY);
        // A site's real routes stay apart from the stray ones.
        let has_route =
            wildcards().any(|at| outline.features.list[at].class == FeatureClass::Route);
        let covered = self.group(outline).filter(|(_, kind)| {
            fits(&template, &kind.template) && (!has_route || kind.sightings <= RARELY)
        });
        let covered: Vec<_> = covered.map(|(id, _)| id).collect();
        let id = covered.first().copied().unwrap_or_else(|| self.free_id(outline));
        let states = covered.iter().filter_map(|&id| self.remove(id));
        let merged = states.reduce(|mut oldest, other| {
            merge(&mut oldest, other);
            oldest
        });
        // A user or a request is nothing that is meant to stay the same.
        let may_settle = |at: usize| outline.features.list[at].class != FeatureClass::Actor;
        self.restore(KnownKind {
            id: Some(id),
            group: outline.group,
            varied: wildcards().map(|at| outline.label(at)).collect(),
            places: Places::of(&outline.features, wildcards().filter(|&at| may_settle(at))),
            template,
            sightings: covered.len() as u32 + 1,
            state: merged.unwrap_or_else(new),
        });
        self.changed.insert(id);
        id
    }

    /// Whether some kind has been seen to vary in the place with this label.
    pub fn has_varied(&self, label: u32) -> bool {
        self.varied.contains_key(&label)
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
        let group = self.groups.entry(kind.group).or_default();
        group.retain(|&other| other != id);
        if group.is_empty() {
            self.groups.remove(&kind.group);
        }
        for label in kind.varied {
            match self.varied.get_mut(&label) {
                Some(kinds @ 2..) => *kinds -= 1,
                _ => _ = self.varied.remove(&label),
            }
        }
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

    /// Takes back a kind that was saved, and [`upgraded`](KnownKind::upgraded) if it may be old.
    pub fn restore(&mut self, kind: KnownKind<T>) {
        let Some(id) = kind.id.filter(|id| !self.kinds.contains_key(id)) else { return };
        self.groups.entry(kind.group).or_default().push(id);
        for &label in &kind.varied {
            *self.varied.entry(label).or_default() += 1;
        }
        self.kinds.insert(id, kind);
    }

    fn group(&self, outline: &Outline) -> impl Iterator<Item = (KindId, &KnownKind<T>)> {
        let ids = self.groups.get(&outline.group).into_iter().flatten();
        ids.filter_map(|&id| Some((id, self.kinds.get(&id)?)))
    }

    fn record(&mut self, id: KindId, outline: &Outline) {
        if let Some(kind) = self.kinds.get_mut(&id) {
            kind.sightings = kind.sightings.saturating_add(1);
            kind.places.record(&outline.features);
            self.changed.insert(id);
        }
    }

    fn free_id(&self, outline: &Outline) -> KindId {
        let mut id = id_of(outline.group, &outline.features.hashes);
        while self.kinds.contains_key(&id) {
            id.0 = id.0.wrapping_add(1);
        }
        id
    }
}

impl<T: Serialize> Serialize for KnownKinds<T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.kinds.values())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for KnownKinds<T> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut kinds = Self::default();
        Vec::deserialize(deserializer)?.into_iter().for_each(|kind| kinds.restore(kind));
        Ok(kinds)
    }
}

fn id_of(group: u64, template: &[u64]) -> KindId {
    let mut hash = Xxh3Default::new();
    for feature in std::iter::once(&group).chain(template) {
        hash.update(&feature.to_le_bytes());
    }
    KindId(hash.digest())
}
