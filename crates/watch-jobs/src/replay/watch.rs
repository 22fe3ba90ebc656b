//! One watch of a replay, with the logs that it reads.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use watch_core::{Listener, Settings, Watch};

use super::ReplayedLog;
use crate::spec::Plan;
use crate::{JobInfo, Limits, Refusal, WatchSpec};

/// What each scout takes at a time. Reading a line's time costs far more than ignoring the line,
/// so scouts, which are listeners like the watch's own, go ahead. The second sees only the pieces
/// in which the first heard something.
pub const SCOUTED_BYTES: [usize; 2] = [32 * 1024, 1024];

#[derive(Debug)]
pub(super) struct ReplayedWatch {
    pub(super) machine: Watch,
    pub(super) info: JobInfo,
    pub(super) spec: WatchSpec,
    /// Lines that are closer together than this share a notice anyway.
    pub(super) linger: Duration,
    streams: BTreeMap<u64, ReadLog>,
    /// Empty if unheard lines matter too, as they do to `silence`.
    scouts: Vec<Listener>,
}

#[derive(Debug)]
struct ReadLog {
    origin: Option<String>,
    offset: u64,
    scouts_offsets: [u64; SCOUTED_BYTES.len()],
}

impl ReplayedWatch {
    pub(super) fn new(
        spec: &WatchSpec,
        logs: &[ReplayedLog],
        limits: &Limits,
        now: Instant,
    ) -> Result<Self, Refusal> {
        let Plan { info, settings, terms, .. } = Plan::without_source(spec, limits)?;
        let scouts = SCOUTED_BYTES.iter().filter(|_| ignores_unheard_lines(&settings));
        let scouts = scouts.filter_map(|_| Listener::new(settings.clone(), now).ok()).collect();
        let unread = |log: &ReplayedLog| {
            let origin = log.origin.clone();
            (log.stream, ReadLog { origin, offset: 0, scouts_offsets: Default::default() })
        };
        Ok(Self {
            linger: settings.linger.min(settings.window),
            machine: Watch::new(settings, terms, now).map_err(Refusal::new)?,
            info,
            spec: spec.clone(),
            streams: logs.iter().map(unread).collect(),
            scouts,
        })
    }

    /// A watch that has ended reads nothing.
    pub(super) fn reads(&self, stream: u64) -> bool {
        self.streams.contains_key(&stream) && !self.machine.is_over()
    }

    pub(super) fn has_scouts(&self) -> bool {
        !self.scouts.is_empty()
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.machine.deadline().filter(|_| !self.machine.is_over())
    }

    /// Its deadline, if heard lines wait for their notice.
    pub(super) fn unsent_due(&self) -> Option<Instant> {
        self.deadline().filter(|_| self.machine.listener().has_unsent())
    }

    pub(super) fn handle_bytes(&mut self, now: Instant, stream: u64, bytes: &[u8]) {
        let Some(log) = self.streams.get_mut(&stream) else { return };
        let listener = self.machine.listener_mut();
        if let Some(origin) = log.origin.take() {
            listener.handle_open(stream, 0, &[], &[]);
            listener.set_origin(stream, &origin);
        }
        listener.handle_bytes(now, stream, log.offset, bytes);
        log.offset += bytes.len() as u64;
    }

    pub(super) fn is_indifferent_to(
        &mut self,
        scout: usize,
        stream: u64,
        lines: &[u8],
        now: Instant,
    ) -> bool {
        let Some((listener, log)) = self.scouts.get_mut(scout).zip(self.streams.get_mut(&stream))
        else {
            return false;
        };
        listener.handle_bytes(now, stream, log.scouts_offsets[scout], lines);
        log.scouts_offsets[scout] += lines.len() as u64;
        if listener.has_unsent() || listener.has_matched_until() {
            listener.flush(now);
            return false;
        }
        self.machine.listener().is_indifferent_to(lines)
    }
}

fn ignores_unheard_lines(settings: &Settings) -> bool {
    let filter = &settings.filter;
    let hears_all = filter.patterns.is_empty() && filter.conditions.is_empty();
    !hears_all
        && filter.ready.is_empty()
        && settings.silence.is_none()
        && !settings.attention.is_auto()
}
