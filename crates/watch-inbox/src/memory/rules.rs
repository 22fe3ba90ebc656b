//! What a watch's user has asked of the memory.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::Serialize;
use watch_core::{format_duration, parse_duration};

/// Which of a job's lines are worth a wake. By default, all of them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct NewsRules {
    /// Repeats of a kind that the owner knows are counted, and a reminder follows after this long.
    pub cooldown: Option<Duration>,
    /// Lines wake only when they reach this rate.
    pub threshold: Option<Rate>,
    /// Say so when what has woken the owner has been over for this long.
    pub resolved: Option<Duration>,
    /// Without a `cooldown`, take one after 50 notices, and say so.
    pub cools_down: bool,
    /// Whether the watch learns what is normal.
    pub auto: Auto,
    /// The watch itself says when its source is silent, after a time that its user has given.
    pub has_own_silence: bool,
    /// The source is a repeated command.
    pub is_polled: bool,
}

/// What sort of source a watch judges by itself.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Auto {
    /// None: all that it hears was asked for.
    #[default]
    Off,
    /// A service's log.
    Log,
    /// A command, which may turn out to be a service.
    Command,
}

impl NewsRules {
    /// How long a surge must have been over before another can begin. `None` if none is looked for.
    pub(super) fn patience(&self) -> Option<Duration> {
        self.cooldown.map(|cooldown| self.resolved.unwrap_or(cooldown))
    }
}

/// So many lines within so long, written like `20/1m`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(into = "String")]
pub struct Rate {
    pub(super) lines: u64,
    pub(super) within: Duration,
}

/// The text is not a rate.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0:?} is not a rate; write lines and a duration above 0, like 20/1m")]
pub struct RateError(String);

impl FromStr for Rate {
    type Err = RateError;

    fn from_str(text: &str) -> Result<Self, RateError> {
        let parse = || {
            let (lines, within) = text.split_once('/')?;
            let rate =
                Self { lines: lines.trim().parse().ok()?, within: parse_duration(within).ok()? };
            (rate.lines > 0 && !rate.within.is_zero()).then_some(rate)
        };
        parse().ok_or_else(|| RateError(text.to_owned()))
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.lines, format_duration(self.within))
    }
}

impl From<Rate> for String {
    fn from(rate: Rate) -> Self {
        rate.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_is_lines_and_a_duration() {
        assert_eq!(" 20 / 60s".parse::<Rate>().unwrap().to_string(), "20/1m");
        for text in ["", "20", "20/", "/1m", "0/1m", "20/0", "-1/1m", "1.5/1m", "20/60", "2/1m/3"] {
            let error = text.parse::<Rate>().unwrap_err().to_string();
            assert!(error.ends_with("like 20/1m"), "{text}: {error}");
        }
    }
}
