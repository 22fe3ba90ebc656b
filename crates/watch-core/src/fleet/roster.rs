//! Who has been sending wakes: what each sent last, and by when it promised the next.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::FleetMessage;
use crate::format_duration;
use crate::origins::{Origin, Origins, origin_named};

const MAX_HOSTS: usize = 20_000;
const SHORTEST_HEARTBEAT: Duration = Duration::from_millis(100);
const LONGEST_HEARTBEAT: Duration = Duration::from_secs(30 * 86_400);
/// What is saved in place of the heartbeat of a host that has gone silent.
const SILENT: u64 = 0;

/// A centre's list of the daemons that report to it. It knows a wake that comes twice, and says
/// when a daemon has missed two heartbeats.
#[derive(Debug, Default)]
pub(crate) struct Roster {
    hosts: BTreeMap<Origin, Host>,
    /// When each host that is awaited will count as silent.
    deadlines: BTreeSet<(Instant, Origin)>,
    silent: BTreeSet<Origin>,
    /// The hosts that have changed or gone since they were last taken.
    changed: BTreeSet<Origin>,
    /// Other centres get some of the messages, so a missing heartbeat means nothing.
    pub(crate) is_partial: bool,
    has_said_full: bool,
    is_cut_off: bool,
}

/// A daemon that reports to a centre.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FleetHost {
    /// Its subject.
    pub name: String,
    /// How often it has promised to report, while it does.
    pub heartbeat: Option<Duration>,
    /// When it last did, unless that was before the centre started.
    pub heard_at: Option<Instant>,
    /// Whether it has stopped its heartbeats.
    pub is_silent: bool,
}

impl FleetHost {
    /// From one of a listener's saved [heartbeats](crate::Listener::heartbeats).
    pub fn saved(name: &str, milliseconds: u64) -> Self {
        let is_silent = milliseconds == SILENT;
        let heartbeat = (!is_silent).then(|| Duration::from_millis(milliseconds));
        Self { name: name.to_owned(), heartbeat, heard_at: None, is_silent }
    }
}

#[derive(Debug)]
struct Host {
    heard_at: Option<Instant>,
    /// A hash of its last wake's id.
    last_wake: Option<u64>,
    pulse: Pulse,
}

#[derive(Debug, Clone, Copy)]
enum Pulse {
    NotPromised,
    Awaited { heartbeat: Duration, since: Instant },
    SaidSilent,
}

/// What a [`Roster`] makes of a message.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Arrival {
    /// The message came before, and must not count again.
    pub(crate) is_repeat: bool,
    /// Something to say about its sender.
    pub(crate) remark: Option<&'static str>,
}

impl Roster {
    /// Goes on from what [`heartbeats`](Self::heartbeats) gave. Each host's time starts afresh.
    pub(crate) fn resume(&mut self, heartbeats: &BTreeMap<String, u64>, now: Instant) {
        if self.is_partial {
            return;
        }
        for (name, &milliseconds) in heartbeats.iter().take(MAX_HOSTS) {
            let pulse = match milliseconds {
                SILENT => Pulse::SaidSilent,
                _ => awaited(milliseconds, now),
            };
            self.set_pulse(&origin_named(name), pulse);
        }
    }

    /// The hosts that are awaited or silent, each with its heartbeat in milliseconds, to be saved.
    pub(crate) fn heartbeats(&self) -> BTreeMap<String, u64> {
        let mut heartbeats: BTreeMap<_, _> =
            self.silent.iter().map(|origin| (origin.to_string(), SILENT)).collect();
        for (_, origin) in &self.deadlines {
            if let Pulse::Awaited { heartbeat, .. } = self.hosts[origin].pulse {
                heartbeats.insert(origin.to_string(), heartbeat.as_millis() as u64);
            }
        }
        heartbeats
    }

    /// Notes that `origin` has sent `message`.
    pub(crate) fn handle_message(
        &mut self,
        now: Instant,
        origin: &Origin,
        message: &FleetMessage,
    ) -> Arrival {
        if self.hosts.len() >= MAX_HOSTS && !self.hosts.contains_key(origin) {
            if self.deadlines.len() + self.silent.len() >= MAX_HOSTS {
                let is_news = !std::mem::replace(&mut self.has_said_full, true);
                let remark =
                    "is past the 20000 hosts whose silence can be noticed; shard by subject";
                return Arrival { is_repeat: false, remark: is_news.then_some(remark) };
            }
            let unawaited = |_: &Origin, host: &mut Host| matches!(host.pulse, Pulse::NotPromised);
            self.changed.extend(self.hosts.extract_if(.., unawaited).map(|(origin, _)| origin));
        }
        let promise = message.heartbeat_ms.filter(|_| !self.is_partial);
        let pulse = promise.map_or(Pulse::NotPromised, |every| awaited(every, now));
        let remark = match (self.set_pulse(origin, pulse), pulse) {
            (Pulse::SaidSilent, Pulse::NotPromised) => Some("is no longer awaited"),
            (Pulse::SaidSilent, _) => Some("is reporting again"),
            _ => None,
        };
        self.hosts.entry(origin.clone()).and_modify(|host| host.heard_at = Some(now));
        let mut is_repeat = false;
        if let Some(host) = self.hosts.get_mut(origin).filter(|_| !message.id.is_empty()) {
            let wake = xxhash_rust::xxh3::xxh3_64(message.id.as_bytes());
            is_repeat = host.last_wake.replace(wake) == Some(wake);
        }
        Arrival { is_repeat, remark }
    }

    /// Each host's time starts afresh after a while in which none could have been heard.
    pub(crate) fn set_cut_off(&mut self, now: Instant, is_cut_off: bool) {
        let was_cut_off = std::mem::replace(&mut self.is_cut_off, is_cut_off);
        if was_cut_off && !is_cut_off {
            self.resume(&self.heartbeats(), now);
        }
    }

    /// When it next needs [`poll`](Self::poll). `None` unless a host has promised a heartbeat.
    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.deadlines.first().filter(|_| !self.is_cut_off).map(|(deadline, _)| *deadline)
    }

    /// The remark for the hosts that have gone silent. With the first go all that have missed one
    /// heartbeat, so that hosts that died together cost one wake.
    pub(crate) fn poll(&mut self, now: Instant) -> Option<String> {
        if self.deadline()? > now {
            return None;
        }
        let mut silent = Origins::default();
        let mut longest = Duration::ZERO;
        for (_, origin) in self.deadlines.clone() {
            if let Pulse::Awaited { heartbeat, since } = self.hosts[&origin].pulse
                && since + heartbeat * 3 / 2 <= now
            {
                silent.insert(&origin);
                longest = longest.max(heartbeat);
                self.set_pulse(&origin, Pulse::SaidSilent);
            }
        }
        let every = format_duration(longest);
        Some(format!("{}: went silent, despite a heartbeat every {every}", silent.phrase()))
    }

    /// The hosts that have changed since the last call, by name. `None` for one that is forgotten.
    pub(crate) fn take_changed(&mut self) -> Vec<(String, Option<FleetHost>)> {
        let describe = |origin: Origin| {
            let host = self.hosts.get(&origin).map(|host| FleetHost {
                name: origin.to_string(),
                heartbeat: match host.pulse {
                    Pulse::Awaited { heartbeat, .. } => Some(heartbeat),
                    Pulse::NotPromised | Pulse::SaidSilent => None,
                },
                heard_at: host.heard_at,
                is_silent: matches!(host.pulse, Pulse::SaidSilent),
            });
            (origin.to_string(), host)
        };
        std::mem::take(&mut self.changed).into_iter().map(describe).collect()
    }

    /// Says which hosts are silent, if any is.
    pub(crate) fn silent_hosts(&self) -> Option<String> {
        let mut silent = Origins::default();
        self.silent.iter().for_each(|origin| silent.insert(origin));
        (!silent.is_empty()).then(|| format!("{} went silent", silent.phrase()))
    }

    /// Whether no host is silent.
    pub(crate) fn is_complete(&self) -> bool {
        self.silent.is_empty()
    }

    /// Returns the pulse that it had.
    fn set_pulse(&mut self, origin: &Origin, pulse: Pulse) -> Pulse {
        let new_host = || Host { heard_at: None, last_wake: None, pulse: Pulse::NotPromised };
        let host = self.hosts.entry(origin.clone()).or_insert_with(new_host);
        let before = std::mem::replace(&mut host.pulse, pulse);
        if let Some(deadline) = before.deadline() {
            self.deadlines.remove(&(deadline, origin.clone()));
        }
        if let Some(deadline) = pulse.deadline() {
            self.deadlines.insert((deadline, origin.clone()));
        }
        if matches!(pulse, Pulse::SaidSilent) {
            self.silent.insert(origin.clone());
        } else {
            self.silent.remove(origin);
        }
        self.changed.insert(origin.clone());
        before
    }
}

fn awaited(milliseconds: u64, since: Instant) -> Pulse {
    let heartbeat =
        Duration::from_millis(milliseconds).clamp(SHORTEST_HEARTBEAT, LONGEST_HEARTBEAT);
    Pulse::Awaited { heartbeat, since }
}

impl Pulse {
    fn deadline(self) -> Option<Instant> {
        match self {
            Self::Awaited { heartbeat, since } => Some(since + heartbeat * 5 / 2),
            Self::NotPromised | Self::SaidSilent => None,
        }
    }
}
