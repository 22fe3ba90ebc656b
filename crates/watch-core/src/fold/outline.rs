//! A line or an event as far as it decides a kind.

use super::Entry;
use crate::features::{FeatureClass, Features, mix};
use crate::severity::Severity;

/// What [`KnownKinds`](super::KnownKinds) go by. It is read once, and then used as often as needed.
#[derive(Debug, Clone)]
pub struct Outline {
    /// A hash of all that may never become a wildcard. Only kinds of one group are compared.
    pub(super) group: u64,
    pub(super) features: Features,
}

impl Outline {
    pub(super) fn of(entry: &Entry) -> Self {
        let mut features = Features::default();
        features.read(entry);
        // The words of a request say nothing of how bad it is, and its level is a feature.
        let is_of_request = features.has_request || !entry.exception.is_empty();
        let severity =
            if is_of_request && !entry.urgent { Severity::Error } else { entry.severity() };
        Self::new(features, severity)
    }

    /// That of a line that was heard by itself.
    pub fn of_line(line: &str, is_urgent: bool) -> Self {
        let mut entry = Entry { urgent: is_urgent, ..Entry::default() };
        entry.push_prepared(line, true);
        Self::of(&entry)
    }

    /// For a census, which has one row for a line whatever its values are.
    pub(crate) fn without_values(features: &Features) -> Self {
        let mut blanked = Features::default();
        blanked.hashes = features.without_values().collect();
        blanked.list.clone_from(&features.list);
        Self::new(blanked, Severity::Ordinary)
    }

    fn new(features: Features, severity: Severity) -> Self {
        let mut group = severity as u64;
        for (&hash, feature) in features.hashes.iter().zip(&features.list) {
            let is_fixed = matches!(feature.class, FeatureClass::Verdict | FeatureClass::Fixed);
            group = mix(group, if is_fixed { hash } else { 1 });
        }
        Self { group, features }
    }

    /// Names the place of the feature `at`, so that other kinds can learn that it varies. 0 if they
    /// must not.
    pub(super) fn label(&self, at: usize) -> u32 {
        let Features { hashes, list: features, .. } = &self.features;
        match features[at].class {
            class if class.is_value() => features[at].label,
            FeatureClass::Word => {
                let words = (0..features.len())
                    .filter(|&other| features[other].class == FeatureClass::Word);
                let others = words.map(|other| if other == at { 1 } else { hashes[other] });
                (others.fold(0, mix) >> 32) as u32
            }
            _ => 0,
        }
    }
}
