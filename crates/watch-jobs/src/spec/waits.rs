//! The keys that wait for something other than a line: a time, a port, a URL or a file.

use std::cell::Cell;
use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::time::{Duration, Instant, SystemTime};

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, de};
use watch_core::{Listener, Redactor, Settings};
use watch_sources::{Probe, ReadyUrl, Timer, last_bytes};

use super::{Limits, Plan, Refusal, Span, WatchSpec};
use crate::Request;

/// How much of a file's end is searched for a line that has come already.
const FILE_END_BYTES: u64 = 8192;
/// A glob may match thousands, and other watches wait meanwhile.
const MAX_SEARCHED_FILES: usize = 16;

/// When a timer ends: after a duration, or at an RFC 3339 time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(!into, with = "String", inline))]
#[serde(into = "String")]
pub enum TimerEnd {
    /// This long after it was first armed.
    After(Span),
    /// At this time.
    At(Timestamp),
}

impl FromStr for TimerEnd {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, &'static str> {
        text.parse().map(Self::After).or_else(|_| text.trim().parse().map(Self::At)).or(Err(
            "give a duration with its unit, such as 90s or 10m, or a time with its offset, such as \
             2030-01-31T09:00:00+01:00",
        ))
    }
}

impl fmt::Display for TimerEnd {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::After(span) => span.fmt(formatter),
            Self::At(time) => time.fmt(formatter),
        }
    }
}

impl From<TimerEnd> for String {
    fn from(end: TimerEnd) -> Self {
        end.to_string()
    }
}

impl<'de> Deserialize<'de> for TimerEnd {
    /// A bare number gets the same advice as bad text.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = serde_json::Value::deserialize(deserializer)?;
        // TOML hands over a time without quotes as a table with its text.
        let text = written.as_object().and_then(|table| table.values().next()).unwrap_or(&written);
        text.as_str().unwrap_or_default().parse().map_err(de::Error::custom)
    }
}

impl TimerEnd {
    /// Whether it is a time, and that is over.
    pub fn has_passed(self) -> bool {
        matches!(self, Self::At(time) if time <= Timestamp::now())
    }

    pub(super) fn duration(self) -> Option<Span> {
        match self {
            Self::After(span) => Some(span),
            Self::At(_) => None,
        }
    }

    pub(super) fn timer(self, armed_at: SystemTime) -> Timer {
        match self {
            Self::After(Span(duration)) => Timer::after(duration, armed_at),
            Self::At(time) => {
                let since_1970 = Duration::from_millis(time.as_millisecond().max(0) as u64);
                Timer::at(SystemTime::UNIX_EPOCH + since_1970)
            }
        }
    }
}

impl WatchSpec {
    /// Whether it has `ready`, `ready_port`, `ready_url` or `ready_file`.
    pub fn tells_when_ready(&self) -> bool {
        !self.ready.0.is_empty() || self.has_probes()
    }

    /// Whether it has no source, and completes once its port, URL or file is ready.
    pub fn only_waits_to_be_ready(&self) -> bool {
        self.has_probes() && !self.has_lines() && self.pid.is_none() && self.timer.is_none()
    }

    /// Whether its source can say anything.
    pub fn has_lines(&self) -> bool {
        self.follows_files()
            || self.command.is_some()
            || self.stdin
            || self.nats.is_some()
            || self.listen.is_some()
    }

    /// Refuses what would take a model that may not run commands beyond this machine.
    pub fn require_loopback(&self) -> Result<(), Refusal> {
        match self.parsed_ready_url()? {
            Some(url) if !url.is_loopback() => Err(Refusal::new(
                "without leave to run commands, `ready_url` reaches only this machine; name \
                 localhost, 127.0.0.1 or [::1]",
            )),
            _ => Ok(()),
        }
    }

    fn has_probes(&self) -> bool {
        self.ready_port.is_some() || self.ready_url.is_some() || self.ready_file.is_some()
    }

    fn parsed_ready_url(&self) -> Result<Option<ReadyUrl>, Refusal> {
        self.ready_url.as_deref().map(str::parse).transpose().map_err(Refusal::new)
    }

    /// What texts call the port, the URL and the file.
    pub(super) fn probes_target(&self) -> String {
        let port = self.ready_port.map(|port| format!("port {port}"));
        let file = self.ready_file.as_ref().map(|path| path.display().to_string());
        [port, self.ready_url.clone(), file].into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    /// A URL with a secret in it is stored as an empty one.
    pub(super) fn forget_secret_url(&mut self) {
        if let Some(url) = &mut self.ready_url
            && Redactor::default().mask(url) != *url
        {
            url.clear();
        }
    }
}

pub(super) fn check_keys(request: &Request) -> Result<(), Refusal> {
    let spec = &request.spec;
    let refuse = |message: &str| Err(Refusal::new(message));
    if spec.timer.is_some() && (spec.has_lines() || spec.pid.is_some() || spec.tells_when_ready()) {
        return refuse("a `timer` goes alone; to give up on a watch after a time, use `timeout`");
    }
    // The profile of a timer that has ended must still load.
    let is_new = request.resume.is_none() && request.key.is_none();
    if is_new && spec.timer.is_some_and(TimerEnd::has_passed) {
        return refuse(&format!(
            "the time of the `timer` has passed, since it is {:.0} now; give a later one, or a \
             duration such as 10m",
            Timestamp::now()
        ));
    }
    if spec.ready_timeout.is_some() && !spec.tells_when_ready() {
        return refuse(
            "`ready_timeout` has nothing to wait for; add `ready`, `ready_port`, `ready_url` or \
             `ready_file`",
        );
    }
    if spec.ready_port == Some(0) {
        return refuse("nothing listens on port 0; give the server's own `ready_port`");
    }
    if spec.ready_file.as_deref() == Some(Path::new("")) {
        return refuse("the `ready_file` is empty; give its path");
    }
    if request.resume.is_some() && spec.ready_url.as_deref() == Some("") {
        return refuse("its `ready_url` held a secret, and so was not stored; arm it again");
    }
    let for_lines = [
        ("pattern", !spec.pattern.0.is_empty()),
        ("where", !spec.r#where.0.is_empty()),
        ("until", !spec.until.0.is_empty()),
        ("ready", !spec.ready.0.is_empty()),
        ("silence", spec.silence.is_some()),
    ];
    let is_bare_wait = spec.timer.is_some() || spec.only_waits_to_be_ready();
    match for_lines.iter().find(|(_, is_given)| is_bare_wait && *is_given) {
        Some((key, _)) => refuse(&format!(
            "`{key}` needs lines, and this watch has none; leave it out, or give a `command` or a `file`"
        )),
        None => Ok(()),
    }
}

pub(super) fn probes(request: &Request) -> Result<Vec<Probe>, Refusal> {
    let spec = &request.spec;
    let port = spec.ready_port.map(|port| Ok(Probe::port(port)));
    let url = spec.parsed_ready_url()?.map(Probe::url);
    let confine = request.confinement();
    let file =
        spec.ready_file.as_ref().map(|path| Probe::file(request.resolve(path), confine.as_ref()));
    [port, url, file].into_iter().flatten().collect::<Result<_, _>>().map_err(Refusal::new)
}

impl Request {
    /// A file is followed from its end, so a line that came just before arming is never heard.
    pub(super) fn missed_line_warning(&self) -> Option<String> {
        let spec = &self.spec;
        let key = if spec.until.0.is_empty() { "ready" } else { "until" };
        let waits_for_line = !spec.until.0.is_empty() || !spec.ready.0.is_empty();
        if !waits_for_line || spec.from_start || self.resume.is_some() {
            return None;
        }
        let mut settings = Plan::new(self, &Limits::default()).ok()?.settings;
        if spec.until.0.is_empty() {
            settings.filter.until = std::mem::take(&mut settings.filter.ready);
        }
        let searched = Cell::new(0);
        let path = self.find_file(|path| {
            searched.replace(searched.get() + 1) < MAX_SEARCHED_FILES
                && self.ends_with_until(path, settings.clone())
        })?;
        let warning = format!(
            "a line that matches `{key}` is already at the end of {}, and only new lines are \
             heard; add `from_start` to take that one",
            path.display()
        );
        Some(super::spell(self.audience, &warning))
    }

    fn ends_with_until(&self, path: &Path, settings: Settings) -> bool {
        let now = Instant::now();
        let end = last_bytes(path, self.confinement().as_ref(), FILE_END_BYTES);
        let (Some((offset, bytes)), Ok(mut listener)) = (end, Listener::new(settings, now)) else {
            return false;
        };
        listener.handle_open(0, offset, &[], &[]);
        listener.handle_bytes(now, 0, offset, &bytes);
        listener.handle_close(now, 0);
        listener.flush(now);
        listener.has_matched_until()
    }
}
