//! The flags of `watch replay`.

use std::path::PathBuf;

use clap::{Args, Command};
use watch_core::TimeFormat;
use watch_daemon::{Place, Profile};
use watch_jobs::{Limits, Request, Span, WatchSpec};

use super::limits::Budget;
use crate::failure::Failure;

pub(super) const ABOUT: &str = "\
Say what a watch would have cost on an old log, by the log's own clock.

Examples:
  watch replay app.log -e ERROR
  watch replay app.log app.log.*.gz -e ERROR --cooldown 10m --json
  watch replay --profile shop
  watch replay old.log --profile shop --label app";

#[derive(Debug, Args)]
pub(crate) struct ReplayArgs {
    /// Text logs or .gz files, in any order; - is stdin [default: the profile's files]
    #[arg(value_name = "LOG", required_unless_present = "profile")]
    pub(crate) logs: Vec<PathBuf>,
    /// Take the watches and their budget from this profile; --label picks one, and flags override
    #[arg(long, value_name = "P")]
    profile: Option<String>,
    /// How the lines write their time, as for strftime: '%d.%m.%Y %H:%M:%S'
    #[arg(long, value_name = "F")]
    pub(crate) time_format: Option<TimeFormat>,
    /// Put the lines this far apart, whatever they say
    #[arg(long, value_name = "D", conflicts_with = "time_format")]
    pub(crate) pace: Option<Span>,
    /// Print each wake and then a summary, as JSON lines
    #[arg(long)]
    pub(crate) json: bool,
    #[command(flatten)]
    options: WatchSpec,
    #[command(flatten)]
    budget: Budget,
}

/// The log is the source, so the flags of other sources are left out of the help.
pub(super) fn hide_source_flags(replay: Command) -> Command {
    replay.mut_args(|flag| {
        let is_for_a_source =
            flag.get_help_heading() == Some("Source") && flag.get_id() != "encoding";
        flag.hide(is_for_a_source)
    })
}

impl ReplayArgs {
    /// The watches to replay, and their owner's limits.
    pub(crate) fn watches(&self) -> Result<(Vec<Request>, Limits), Failure> {
        let options = &self.options;
        if options.command.is_some() || options.every.is_some() || options.pid.is_some() {
            return Err(Failure::refused(
                "a replay runs nothing; save the output, and give that log",
            ));
        }
        let Some(profile) = &self.profile else {
            let mut spec = options.clone();
            spec.label.get_or_insert_with(|| self.logs[0].display().to_string());
            return Ok((vec![Request::new("", spec)], self.budget.limits()));
        };
        let profile = Profile::load(&Place::find(Some(profile))?, None)?;
        let mut watches = profile.standing_watches()?;
        let labels: Vec<_> = watches.iter().filter_map(|watch| watch.spec.label.clone()).collect();
        watches.retain(|watch| options.label.is_none() || watch.spec.label == options.label);
        if watches.is_empty() {
            return Err(Failure::refused(match &labels[..] {
                [] => "the profile has no [[watch]]; give flags such as -e instead".to_owned(),
                _ => format!("the profile has no such watch; give --label {}", labels.join(" or ")),
            }));
        }
        for watch in &mut watches {
            watch.spec = overridden(&watch.spec, options).map_err(Failure::refused)?.into();
        }
        Ok((watches, self.budget.applied_to(profile.limits)))
    }
}

/// A spec's JSON has only the options that were given.
fn overridden(watch: &WatchSpec, flags: &WatchSpec) -> serde_json::Result<WatchSpec> {
    let mut merged = serde_json::Map::new();
    for spec in [watch, flags] {
        if let serde_json::Value::Object(options) = serde_json::to_value(spec)? {
            merged.extend(options);
        }
    }
    serde_json::from_value(merged.into())
}
