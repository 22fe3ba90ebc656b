//! The usual size of one of a kind's measures, and whether it has shifted far up.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use watch_core::Measure;

use super::stamp::Stamp;

/// A value is high at this many times the usual one, or more where the values spread wider.
const HIGH: f64 = 3.5;
/// One this many times under it is of other work, such as a health check, and shows nothing.
const LOW: f64 = 8.0;
/// The usual value is known from this many, and follows about the last so many.
const FEWEST_SAMPLES: f64 = 30.0;
const MOST_SAMPLES: f64 = 2000.0;
/// Each high value adds 1 to a score, and each other takes 2 off, so it rises only while most are
/// high. It is a shift at this score, after this long.
const SHIFT_SCORE: u32 = 12;
const SHORTEST_SHIFT: Duration = Duration::from_secs(20);

/// Durations spread by factors, so all is reckoned in logarithms.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Level {
    pub(super) label: u32,
    is_in_millis: bool,
    usual: f64,
    variance: f64,
    samples: f64,
    score: u32,
    /// When the score last rose from 0, and the mean of the values since.
    pub(super) rise_began: Stamp,
    risen: f64,
}

impl Level {
    pub(super) fn new(Measure { label, is_in_millis, .. }: Measure) -> Self {
        let rise_began = Stamp::default();
        Self {
            label,
            is_in_millis,
            usual: 0.0,
            variance: 0.0,
            samples: 0.0,
            score: 0,
            rise_began,
            risen: 0.0,
        }
    }

    /// Takes a value, and says whether it is high.
    pub(super) fn take(&mut self, measure: Measure, now: Stamp) -> bool {
        let value = measure.value.ln();
        let is_known = self.samples >= FEWEST_SAMPLES;
        let is_high = is_known
            && !measure.is_slight
            && value > self.usual + HIGH.ln().max(self.variance.sqrt());
        if is_high {
            if self.score == 0 {
                self.rise_began = now;
            }
            self.score = (self.score + 1).min(2 * SHIFT_SCORE);
            self.risen += (value - self.risen) / f64::from(self.score);
        } else if value > self.usual - LOW.ln() {
            self.score = self.score.saturating_sub(2);
        }
        if self.score < SHIFT_SCORE / 4 {
            self.samples = (self.samples + 1.0).min(MOST_SAMPLES);
            let deviation = value - self.usual;
            self.usual += deviation / self.samples;
            self.variance += (deviation * (value - self.usual) - self.variance) / self.samples;
        }
        is_high
    }

    pub(super) fn has_shifted(&self, now: Stamp) -> bool {
        self.score >= SHIFT_SCORE && now.since(self.rise_began) >= SHORTEST_SHIFT
    }

    /// Whether a shift that has begun goes on.
    pub(super) fn is_raised(&self) -> bool {
        self.score >= SHIFT_SCORE / 2
    }

    pub(super) fn end_shift(&mut self) {
        self.score = 0;
    }

    /// `180ms, up from 18ms`.
    pub(super) fn comparison(&self) -> String {
        format!("{}, up from {}", self.spell(self.risen), self.spell(self.usual))
    }

    /// `None` until it is known.
    pub(super) fn usual(&self) -> Option<String> {
        (self.samples >= FEWEST_SAMPLES).then(|| self.spell(self.usual))
    }

    fn spell(&self, logarithm: f64) -> String {
        match logarithm.exp() {
            millis if self.is_in_millis && millis >= 1000.0 => two_digits(millis / 1000.0) + "s",
            millis if self.is_in_millis => two_digits(millis) + "ms",
            value => two_digits(value),
        }
    }
}

/// A number without the digits that would only claim precision.
pub(super) fn two_digits(value: f64) -> String {
    let decimals = if value > 0.0 { (1.0 - value.log10().floor()).clamp(0.0, 6.0) } else { 0.0 };
    format!("{value:.*}", decimals as usize)
}
