//! When a place has been seen to vary, so that lines which differ only there are one kind.
//!
//! A wrong merge hides news for as long as the kind is remembered, and a missed one costs a few
//! wakes. So the more a feature may matter, the more values it takes.

use std::collections::BTreeSet;

use super::Outline;
use crate::features::{ANY, Feature, FeatureClass, clause_around, differences, keeps_message};

/// A value that has come more often than this is one of a set, such as the services that a program
/// calls, and no evidence that any value may come.
pub(super) const RARELY: u32 = 3;
/// So many values are evidence, however often each has come.
const MANY: usize = 32;
/// A word is a parameter rather than the message if its clause has this many features.
const FEATURES_OF_SENTENCE: usize = 4;
/// Kinds that differ in more words than this are other messages.
const MAX_OTHER_WORDS: usize = 2;

/// A known kind of the same group: its template, and how often it has come.
pub(super) type Neighbour<'a> = (&'a [u64], u32);

/// How many rare values show that the place of the feature `at` varies.
fn values_needed(features: &[Feature], template: &[u64], at: usize) -> Option<usize> {
    let follows_wildcard = || {
        features[at].goes_on
            && features[at - 1].class == FeatureClass::Word
            && template[at - 1] == ANY
    };
    Some(match features[at].class {
        FeatureClass::Verdict | FeatureClass::Fixed => return None,
        FeatureClass::Actor => 2,
        FeatureClass::Value => 4,
        FeatureClass::Word
            if clause_around(features, at).len() >= FEATURES_OF_SENTENCE && !follows_wildcard() =>
        {
            5
        }
        FeatureClass::Subject => 12,
        FeatureClass::Word | FeatureClass::Route => 24,
        FeatureClass::Code => MANY,
    })
}

/// The template for a new kind: its features, with a wildcard wherever its `neighbours` show that the
/// place varies, or `has_varied` says so of the place's label.
pub(super) fn template_for(
    outline: &Outline,
    mut neighbours: Vec<Neighbour>,
    has_varied: impl Fn(u32) -> bool,
) -> Vec<u64> {
    let (hashes, features) = (&outline.features.hashes, &outline.features.list);
    neighbours.retain(|(template, _)| {
        let words =
            differences(template, hashes).filter(|&at| features[at].class == FeatureClass::Word);
        words.count() <= MAX_OTHER_WORDS
    });
    let mut template = hashes.clone();
    for at in 0..features.len() {
        let Some(needed) = values_needed(features, &template, at) else { continue };
        let values = |most_times: u32| {
            let others = neighbours.iter().filter(|&&(_, times)| times <= most_times);
            others.map(|(other, _)| other[at]).chain([hashes[at]]).collect::<BTreeSet<_>>().len()
        };
        let is_many = || features[at].class != FeatureClass::Route && values(u32::MAX) >= MANY;
        let varies_with_another_code = neighbours.iter().any(|(other, _)| {
            let is_code = |at: usize| features[at].class == FeatureClass::Code;
            other[at] == ANY && differences(other, hashes).all(is_code) && !is_code(at)
        });
        let has_neighbours = neighbours.len() + 1 >= needed;
        if (has_neighbours && (values(RARELY) >= needed || is_many()))
            || varies_with_another_code
            || has_varied(outline.label(at))
        {
            template[at] = ANY;
            if !keeps_message(features, &template, at) {
                template[at] = hashes[at];
            }
        }
    }
    // A line that is nothing but a value, such as a file's name, is its message.
    if template.iter().all(|&hash| hash == ANY) { hashes.clone() } else { template }
}
