//! What a watch is told besides how to listen.

use std::time::Duration;

/// What a watch listens to, as far as that changes how it ends.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Watched {
    /// Files, stdin, a port or a subject.
    #[default]
    Stream,
    /// A stream that ends with another's process, or only that process.
    Process,
    /// A command that runs once, or is restarted when it ends.
    Command,
    /// A command that is run again at this interval.
    RepeatedCommand(Duration),
    /// Nothing but a port, a URL or a file. It completes once that is ready.
    Probes,
}

/// When a [`Watch`](crate::Watch) ends, and what it says on the way. By default it ends with its
/// source.
#[derive(Debug, Clone, Default)]
pub struct Terms {
    /// What it listens to.
    pub watched: Watched,
    /// Give up this long after it was first armed.
    pub timeout: Option<Duration>,
    /// Settle after this many notices that woke the owner for lines. 0: never.
    pub max_events: u64,
    /// Say `[watch: ready]` once, for a `ready` pattern or a
    /// [probe](crate::Watch::handle_probe) that succeeds.
    pub tells_when_ready: bool,
    /// Say so when it is not ready after this long.
    pub ready_timeout: Option<Duration>,
    /// What a timer's owner is to be reminded of, masked.
    pub note: Option<String>,
    /// How long ago it was first armed, if it is resumed.
    pub age: Duration,
    /// What an earlier run of the same watch left.
    pub carryover: Carryover,
}

/// What a watch needs from its earlier run to end as if it had never stopped.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Carryover {
    /// The notices that have counted toward `max_events`.
    pub events_spent: u64,
    /// How the command's last run failed, since the same failure is reported once.
    pub failing: Option<String>,
}
