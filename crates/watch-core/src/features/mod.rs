//! Splits a line into the features that decide its kind, and the numbers that do not.
//!
//! Times, counts, random ids and the paths of requests vary by their shape, so they do not count.
//! All else does, and its [`FeatureClass`] says how much evidence it takes to believe that its place
//! varies.

mod byte_class;
mod clause;
mod figure;
mod key;
mod measure;
mod path;
mod reader;
#[cfg(test)]
mod tests;
mod word_shape;

use std::ops::Range;

pub(crate) use clause::{clause_around, keeps_message};
pub(crate) use figure::{DIGITS_OF_CODE, DIGITS_OF_NAME, SHORTEST_HEX_ID};
pub(crate) use measure::Gauge;
pub use measure::Measure;

use crate::fold::Entry;
use key::Key;
use reader::Reader;

/// Later features are hashed into the last one.
const MAX_FEATURES: usize = 256;
const MAX_NUMBERS: usize = 24;

/// A place that a template no longer looks at, or in which a line has a random id.
pub(crate) const ANY: u64 = 0;

/// What a feature is to its line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FeatureClass {
    /// A level, the type of an exception, or whether a count of failures is zero.
    Verdict,
    /// A field's name, or a whole message in one feature, as in `DiskFull` and `磁盘已满`.
    Fixed,
    /// An error, exit or status code.
    Code,
    /// A word of the message.
    Word,
    /// Names a host, a service or a file.
    Subject,
    /// Names whom a request was for.
    Actor,
    /// Any other value: a field's, a quoted word, an address or a name with a digit.
    Value,
    /// The first step of a request's path. Only [`Features::read_line`] gives it.
    Route,
}

impl FeatureClass {
    pub(crate) fn is_value(self) -> bool {
        matches!(self, Self::Subject | Self::Actor | Self::Value)
    }
}

/// What is known of a feature besides its hash.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Feature {
    pub(crate) class: FeatureClass,
    /// Only spaces, numbers and values lie between it and the feature before.
    pub(crate) goes_on: bool,
    /// Names a value's place in any line: by its family of names, or else the word before. Or 0.
    pub(crate) label: u32,
}

/// A token that varies by its shape.
#[derive(Debug, Clone)]
pub(crate) struct Number {
    pub(crate) hash: u64,
    /// Names the word that it stands directly behind, or is 0.
    pub(crate) label: u32,
    /// It has the value of an HTTP status, though nothing in the line says that it is one.
    pub(crate) may_be_status: bool,
    /// It has a name and no unit, as `replicas=3` has, so it may be meant to stay as it is.
    pub(crate) may_be_setting: bool,
    key: Key,
    pub(crate) span: Range<usize>,
}

/// One line or event, read. Its buffers are reused, since a flood reads every line.
#[derive(Debug, Clone, Default)]
pub(crate) struct Features {
    pub(crate) hashes: Vec<u64>,
    /// One for each hash.
    pub(crate) list: Vec<Feature>,
    pub(crate) numbers: Vec<Number>,
    /// The tokens that would give other features with other digits, each with the position of the
    /// one feature that would differ, if that is all.
    pub(crate) deciding_digits: Vec<(Option<usize>, Range<usize>)>,
    /// One hash of all the features,
    pub(crate) shape: u64,
    /// and one that is the same whatever the values are.
    pub(crate) skeleton: u64,
    /// The route of the request that the line tells of, unless the client was at fault.
    route: Option<u64>,
    /// The step that names it, if that has digits.
    digits_of_route: Option<Range<usize>>,
    pub(crate) has_request: bool,
}

impl Features {
    /// Reads an event. An exception is what it is, whatever request it came in, so of the line
    /// before its trace only the level and the codes count.
    pub(crate) fn read(&mut self, entry: &Entry) {
        self.clear();
        let [line, cause] = entry.gist();
        Reader::read(line, self);
        if entry.exception.is_empty() {
            Reader::read(cause, self);
        } else {
            self.keep_verdicts();
            Reader::read_exception(&entry.exception, self);
        }
        if entry.fingerprint != 0 {
            self.push(entry.fingerprint, FeatureClass::Verdict);
        }
        self.sum_up(entry.urgent.into());
    }

    /// Reads a line by itself, and takes its request's route for a feature.
    pub(crate) fn read_line(&mut self, line: &str) {
        self.clear();
        Reader::read(line, self);
        if let Some(route) = self.route {
            self.deciding_digits.extend(self.digits_of_route.take().map(|step| (None, step)));
            self.push(route, FeatureClass::Route);
        }
        self.sum_up(0);
    }

    /// The hashes, with one and the same for every value.
    pub(crate) fn without_values(&self) -> impl Iterator<Item = u64> {
        let pairs = self.hashes.iter().zip(&self.list);
        pairs.map(|(&hash, feature)| if feature.class.is_value() { 1 } else { hash })
    }

    fn clear(&mut self) {
        self.hashes.clear();
        self.list.clear();
        self.numbers.clear();
        self.deciding_digits.clear();
        (self.route, self.digits_of_route, self.has_request) = (None, None, false);
    }

    fn keep_verdicts(&mut self) {
        let is_kept =
            |feature: &Feature| matches!(feature.class, FeatureClass::Verdict | FeatureClass::Code);
        let mut features = self.list.iter();
        self.hashes.retain(|_| features.next().is_some_and(is_kept));
        self.list.retain(is_kept);
        self.numbers.iter_mut().for_each(|number| number.may_be_setting = false);
        self.numbers.retain(|number| !number.may_be_status);
    }

    fn sum_up(&mut self, seed: u64) {
        self.shape = self.hashes.iter().copied().fold(seed, mix);
        self.skeleton = self.without_values().fold(seed, mix);
    }

    fn push(&mut self, hash: u64, class: FeatureClass) {
        self.push_feature(hash, Feature { class, goes_on: false, label: 0 });
    }

    fn push_feature(&mut self, hash: u64, feature: Feature) {
        if self.hashes.len() < MAX_FEATURES {
            self.hashes.push(hash);
            self.list.push(feature);
        } else if !feature.class.is_value() {
            self.hashes[MAX_FEATURES - 1] = mix(self.hashes[MAX_FEATURES - 1], hash) | 1;
            self.list[MAX_FEATURES - 1].class = FeatureClass::Fixed;
        }
    }

    fn push_number(&mut self, number: Number) {
        if self.numbers.len() < MAX_NUMBERS {
            self.numbers.push(number);
        }
    }
}

pub(crate) fn mix(hash: u64, feature: u64) -> u64 {
    (hash.rotate_left(23) ^ feature).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// The positions at which `hashes` do not fit a template of the same length.
pub(crate) fn differences(template: &[u64], hashes: &[u64]) -> impl Iterator<Item = usize> {
    let pairs = template.iter().zip(hashes).enumerate();
    pairs.filter(|&(_, (&wanted, &hash))| wanted != ANY && wanted != hash).map(|(at, _)| at)
}

/// How many [`differences`] there are. It has no branch, since most rows of a shelf differ a lot.
pub(crate) fn count_differences(template: &[u64], hashes: &[u64]) -> usize {
    let pairs = template.iter().zip(hashes);
    pairs.map(|(&wanted, &hash)| usize::from((wanted != ANY) & (wanted != hash))).sum()
}

pub(crate) fn fits(template: &[u64], hashes: &[u64]) -> bool {
    template.len() == hashes.len() && differences(template, hashes).next().is_none()
}
