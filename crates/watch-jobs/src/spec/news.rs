//! The options that say what is worth a wake.

use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, de};
use watch_core::Attention;
use watch_inbox::{Auto, NewsRules, RateError};

use super::{Overflow, Refusal, Span, WatchSpec};
use crate::Request;

/// The `cooldown` and the `resolved` that `auto` implies.
const AUTO_PATIENCE: Duration = Duration::from_secs(600);

/// So many lines within so long, written like `20/1m`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(with = "String", rename = "Rate"))]
pub struct LineRate(watch_inbox::Rate);

impl FromStr for LineRate {
    type Err = RateError;

    fn from_str(text: &str) -> Result<Self, RateError> {
        text.parse().map(Self)
    }
}

impl<'de> Deserialize<'de> for LineRate {
    /// A bare number gets the same advice as bad text.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => text.parse().map_err(de::Error::custom),
            other => other.to_string().parse().map_err(de::Error::custom),
        }
    }
}

impl WatchSpec {
    pub(crate) fn is_auto(&self) -> bool {
        self.auto == Some(true) && self.timer.is_none() && !self.only_waits_to_be_ready()
    }

    /// What its listener looks for besides the lines that the filter selects.
    pub(super) fn attention(&self) -> Attention {
        match self.is_auto() {
            true if self.command.is_some() && self.every.is_none() => Attention::Command,
            true => Attention::Log,
            false if self.cooldown.is_some() => Attention::Passes,
            false => Attention::FilterOnly,
        }
    }

    pub(super) fn check_news_options(&self) -> Result<(), Refusal> {
        if self.is_auto() && self.overflow == Overflow::Queue {
            return Err(Refusal::new(
                "`auto` chooses among lines, and a queue delivers every one; leave out it or `overflow`",
            ));
        }
        let spares =
            [("cooldown", self.cooldown.is_some()), ("threshold", self.threshold.is_some())];
        for (key, is_given) in spares {
            if is_given && self.overflow == Overflow::Queue {
                return Err(Refusal::new(format!(
                    "a `{key}` counts lines instead of delivering them, and a queue delivers \
                     every one; leave out it or `overflow`"
                )));
            }
        }
        for (key, span) in [("cooldown", self.cooldown), ("resolved", self.resolved)] {
            if span == Some(Span(Duration::ZERO)) {
                return Err(Refusal::new(format!(
                    "`{key}` is 0; give a duration such as 10m, or leave it out"
                )));
            }
        }
        Ok(())
    }
}

impl Request {
    /// A queue's lines are items, so the inbox keeps no memory of them.
    pub(crate) fn news_rules(&self) -> NewsRules {
        let spec = &self.spec;
        let mut rules = NewsRules::default();
        if spec.overflow != Overflow::Queue {
            let implied = spec.is_auto().then_some(AUTO_PATIENCE);
            rules.cooldown = spec.cooldown.map(|span| span.0).or(implied);
            rules.threshold = spec.threshold.map(|rate| rate.0);
            rules.resolved = spec.resolved.map(|span| span.0).or(implied);
            rules.cools_down = self.cools_down;
            rules.is_polled = spec.every.is_some();
            rules.has_own_silence = spec.silence.is_some();
            rules.auto = match spec.attention() {
                Attention::Log if !rules.is_polled => Auto::Log,
                Attention::Command => Auto::Command,
                _ => Auto::Off,
            };
        }
        rules
    }
}
