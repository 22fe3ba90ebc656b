//! The values that a spec's keys take.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::de::{self, IntoDeserializer, value};
use serde::{Deserialize, Deserializer, Serialize};
use watch_core::{DurationError, format_duration, parse_duration};

/// A duration, written like `250ms`, `90s`, `5m`, `2h`, `1d` or `0`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(!into, with = "schema::TextOrZero"))]
#[serde(into = "String")]
pub struct Span(pub Duration);

/// Regular expressions in JavaScript's syntax: one, or a list.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(with = "schema::TextOrList"))]
pub struct Patterns(pub Vec<String>);

/// A command: a string for `sh -c`, or a list that runs without a shell.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "expected a string or a list of strings")]
pub enum CommandLine {
    /// Runs through `sh -c`.
    Shell(String),
    /// The program and its arguments.
    Argv(Vec<String>),
}

/// Which of a command's outputs to hear.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Stream"))]
#[serde(rename_all = "kebab-case")]
pub enum HeardStream {
    /// Both, with their lines kept apart.
    #[default]
    Both,
    /// Only stdout.
    Stdout,
    /// Only stderr.
    Stderr,
}

/// When a command that ends is started again, with backoff.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Restart {
    /// Unless it exits 0.
    OnFailure,
    /// However it ends.
    Always,
    /// Its end settles the watch.
    Never,
}

/// What happens to lines that do not fit in a notice.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Overflow {
    /// They are grouped by kind and counted.
    #[default]
    Fold,
    /// Every line is delivered whole, over as many wakes as it takes.
    Queue,
}

#[cfg(feature = "schema")]
#[expect(dead_code, reason = "only their schemas are used")]
mod schema {
    #[derive(schemars::JsonSchema)]
    #[serde(untagged)]
    pub(super) enum TextOrList {
        Text(String),
        List(Vec<String>),
    }

    #[derive(schemars::JsonSchema)]
    #[serde(untagged)]
    #[schemars(rename = "Duration")]
    pub(super) enum TextOrZero {
        Text(#[schemars(regex(pattern = r"^(0|([0-9.]+ ?(ms|s|m|h|d) ?)+)$"))] String),
        Zero(#[schemars(range(max = 0))] u8),
    }
}

impl FromStr for Span {
    type Err = DurationError;

    fn from_str(text: &str) -> Result<Self, DurationError> {
        parse_duration(text).map(Self)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&format_duration(self.0))
    }
}

impl From<Span> for String {
    fn from(span: Span) -> Self {
        span.to_string()
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => text.parse().map_err(de::Error::custom),
            other => other.to_string().parse().map_err(de::Error::custom),
        }
    }
}

impl<'de> Deserialize<'de> for Patterns {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match CommandLine::deserialize(deserializer)? {
            CommandLine::Shell(one) => Self(vec![one]),
            CommandLine::Argv(many) => Self(many),
        })
    }
}

impl From<&str> for Patterns {
    fn from(pattern: &str) -> Self {
        Self(vec![pattern.to_owned()])
    }
}

impl From<&str> for CommandLine {
    fn from(text: &str) -> Self {
        Self::Shell(text.to_owned())
    }
}

impl FromStr for CommandLine {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(text.into())
    }
}

impl CommandLine {
    /// The program and arguments that run it.
    pub fn argv(&self) -> Vec<String> {
        match self {
            Self::Shell(text) => vec!["/bin/sh".into(), "-c".into(), text.clone()],
            Self::Argv(argv) => argv.clone(),
        }
    }
}

impl fmt::Display for CommandLine {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Shell(text) => formatter.write_str(text),
            Self::Argv(argv) => formatter.write_str(&argv.join(" ")),
        }
    }
}

macro_rules! parse_by_name {
    ($($choice:ty),*) => {$(
        impl FromStr for $choice {
            type Err = value::Error;

            fn from_str(name: &str) -> Result<Self, value::Error> {
                Self::deserialize(name.into_deserializer())
            }
        }
    )*};
}

parse_by_name!(HeardStream, Restart, Overflow);
