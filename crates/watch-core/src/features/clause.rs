//! Tells a word that is a message's parameter from one that is the message.

use std::ops::Range;

use super::{ANY, Feature, FeatureClass};

/// The positions of the features that read as one phrase with the one `at`.
pub(crate) fn clause_around(features: &[Feature], at: usize) -> Range<usize> {
    let start = features[..=at].iter().rposition(|feature| !feature.goes_on).unwrap_or(0);
    let later = features[at + 1..].iter().take_while(|feature| feature.goes_on).count();
    start..at + 1 + later
}

/// Whether the clause around `at` still says something in `template`: at least half of its words
/// are left. Otherwise any new message of the same length would pass for a repeat.
pub(crate) fn keeps_message(features: &[Feature], template: &[u64], at: usize) -> bool {
    let words =
        || clause_around(features, at).filter(|&at| features[at].class == FeatureClass::Word);
    words().filter(|&at| template[at] == ANY).count() * 2 <= words().count()
}
