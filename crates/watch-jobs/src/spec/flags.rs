//! How each type of option is given on a command line.

use std::error::Error;
use std::str::FromStr;

use clap::builder::ValueParser;
use clap::{Arg, ArgAction, ArgMatches};
use watch_core::Audience;

use super::declare::key;
use super::{HeardStream, Overflow, Paths, Patterns};

pub(super) const SOURCE: &str = "Source";
pub(super) const HEARING: &str = "What is heard";
pub(super) const NEWS: &str = "What is worth a wake";
pub(super) const ENDING: &str = "When it ends";
pub(super) const BATCHING: &str = "Batching";
pub(super) const DELIVERY: &str = "Delivery";

pub(super) const FILE_HELP: &str =
    "Follow this file from its current end; it need not exist yet (repeatable)";

/// The type of an option.
pub(super) trait FlagValue: Sized {
    /// Says how many values the flag takes, and how they are parsed.
    fn configure(flag: Arg) -> Arg;

    /// `None` if the flag was not given.
    fn read(matches: &ArgMatches, field: &str) -> Option<Self>;
}

/// What one argument of a flag can be parsed into.
pub(super) trait Parsed:
    FromStr<Err: Into<Box<dyn Error + Send + Sync>>> + Clone + Send + Sync + 'static
{
}

impl<T> Parsed for T where
    T: FromStr<Err: Into<Box<dyn Error + Send + Sync>>> + Clone + Send + Sync + 'static
{
}

impl FlagValue for bool {
    fn configure(flag: Arg) -> Arg {
        flag.action(ArgAction::SetTrue)
    }

    fn read(matches: &ArgMatches, field: &str) -> Option<Self> {
        matches.get_flag(field).then_some(true)
    }
}

impl<T: Parsed> FlagValue for Option<T> {
    fn configure(flag: Arg) -> Arg {
        // Otherwise clap gives a flag without a value the default `false`, as if that had been said.
        flag.action(ArgAction::Set).value_parser(|text: &str| text.parse::<T>())
    }

    fn read(matches: &ArgMatches, field: &str) -> Option<Self> {
        matches.get_one(field).cloned().map(Some)
    }
}

impl FlagValue for Paths {
    fn configure(flag: Arg) -> Arg {
        flag.action(ArgAction::Append)
    }

    fn read(matches: &ArgMatches, field: &str) -> Option<Self> {
        Some(Self(matches.get_many(field)?.cloned().collect()))
    }
}

impl FlagValue for Patterns {
    fn configure(flag: Arg) -> Arg {
        flag.action(ArgAction::Append).value_name("RE").allow_hyphen_values(true)
    }

    fn read(matches: &ArgMatches, field: &str) -> Option<Self> {
        Some(Self(matches.get_many(field)?.cloned().collect()))
    }
}

macro_rules! one_value_or_the_default {
    ($($kind:ty),+) => {$(
        impl FlagValue for $kind {
            fn configure(flag: Arg) -> Arg {
                Option::<Self>::configure(flag)
            }

            fn read(matches: &ArgMatches, field: &str) -> Option<Self> {
                matches.get_one(field).copied()
            }
        }
    )+};
}

one_value_or_the_default!(usize, HeardStream, Overflow);

/// Unlike text, a path need not be UTF-8.
pub(super) fn path() -> ValueParser {
    ValueParser::path_buf()
}

/// The flag for a field, with its doc comment as help.
pub(super) fn flag<T: FlagValue>(field: &'static str, doc: &str) -> Arg {
    let flag = T::configure(Arg::new(field).long(key(field).replace('_', "-")));
    let doc = doc.trim().trim_end_matches('.');
    let repeatable =
        if matches!(flag.get_action(), ArgAction::Append) { " (repeatable)" } else { "" };
    flag.help(match doc.split_once(". Default: ") {
        Some((what, default)) => format!("{what}{repeatable} [default: {default}]"),
        None => format!("{doc}{repeatable}"),
    })
}

/// Doc comments name other options as keys, as in `every`. In help those are flags.
pub(super) fn with_keys_as_flags(flags: Vec<Arg>) -> Vec<Arg> {
    let reword = |flag: Arg| {
        let help = flag.get_help().map(ToString::to_string).unwrap_or_default();
        if help.contains('`') { flag.help(super::spell(Audience::Shell, &help)) } else { flag }
    };
    flags.into_iter().map(reword).collect()
}
