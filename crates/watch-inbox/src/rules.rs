//! What an inbox is told.

use std::time::{Duration, Instant, SystemTime};

use watch_budget::Policy;

const DEFAULT_WAKE_BYTES: usize = 16_384;
/// What a wake needs beside its largest notice: its opening lines and a settlement.
const BYTES_BESIDE_A_NOTICE: usize = 2560;

/// The bounds on each owner.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rules {
    /// How often the owner may be woken.
    pub policy: Policy,
    /// The cap on one wake; at least 512. Default: 16384, or more if one notice may need it.
    pub max_wake_bytes: Option<usize>,
    /// A queued source is paused while more than this waits. Default: 8 MiB.
    pub max_queue_bytes: usize,
    /// How many watches the owner may run. Default: 8.
    pub max_watches: usize,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            policy: Policy::default(),
            max_wake_bytes: None,
            max_queue_bytes: 8 << 20,
            max_watches: 8,
        }
    }
}

impl Rules {
    /// The cap on a wake whose largest notice is capped at `max_notice_bytes`.
    pub fn wake_bytes(&self, max_notice_bytes: usize) -> usize {
        let enough = DEFAULT_WAKE_BYTES.max(max_notice_bytes + BYTES_BESIDE_A_NOTICE);
        self.max_wake_bytes.unwrap_or(enough)
    }
}

/// One moment on both clocks. Instants do not outlive a process, so what is saved is dated by the
/// wall clock.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Moment {
    /// By the clock that never runs backwards.
    pub instant: Instant,
    /// By the wall clock.
    pub wall: SystemTime,
    /// Where the system tells. It measures a restart even if the wall clock is set meanwhile.
    pub uptime: Option<Uptime>,
}

/// How long the machine has been up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Uptime {
    /// Differs from boot to boot.
    pub boot: u64,
    /// Sleep included.
    pub since_boot: Duration,
}

impl Moment {
    /// The moment at which the clocks read `instant` and `wall`.
    pub fn new(instant: Instant, wall: SystemTime) -> Self {
        Self { instant, wall, uptime: None }
    }

    /// The moment at a later `instant`, if nobody sets the wall clock meanwhile.
    pub fn at(self, instant: Instant) -> Self {
        let later = instant - self.instant;
        let uptime = self.uptime.map(|it| Uptime { since_boot: it.since_boot + later, ..it });
        Self { instant, wall: self.wall + later, uptime }
    }
}
