//! One owner's wakes, from holding to acknowledgement. No IO, and the caller passes the time.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use watch_budget::{Gate, Need, Verdict};

use super::Reader;
use super::parcel::Parcel;
use super::shelf::Shelf;
use super::wake::{Wake, compose};
use crate::Limits;

/// Every so many failures in a row, another wake is tried, to tell a bad wake from a dead agent.
const PROBE_EVERY: u32 = 3;
const MAX_FAILING: usize = 8;
/// A wake that has failed this often, and since another prompt worked, is set aside.
const FAILURES_TO_SET_ASIDE: u32 = 4;
const MAX_SET_ASIDE: usize = 32;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stage {
    #[default]
    Sent,
    Failed,
    SetAside,
}

/// A wake that has not been acknowledged.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Outstanding {
    pub(crate) stage: Stage,
    failures: u32,
    /// Another prompt has worked since it first failed.
    suspect: bool,
    bytes: usize,
}

/// What became of a wake that failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Failure {
    /// It is sent again, at no further credit, after this long at the soonest.
    RetryIn(Duration),
    /// It keeps failing while other prompts work, so it waits for [`Inbox::retry`](crate::Inbox::retry).
    SetAside,
}

#[derive(Debug)]
pub(crate) struct Mailbox {
    pub(crate) gate: Gate,
    pub(crate) shelf: Shelf,
    pub(crate) outstanding: BTreeMap<u64, Outstanding>,
    /// Also the number of wakes that have been made.
    pub(crate) last_wake: u64,
    pub(crate) reader: Reader,
    /// Jobs whose output the owner is waiting for, so that a wake would only repeat it.
    pub(crate) being_read: Vec<String>,
}

impl Mailbox {
    pub(crate) fn new(gate: Gate) -> Self {
        let (shelf, outstanding, being_read) = Default::default();
        Self { gate, shelf, outstanding, last_wake: 0, reader: Reader::Nowhere, being_read }
    }

    pub(crate) fn at(&self, stage: Stage) -> impl DoubleEndedIterator<Item = u64> {
        self.outstanding.iter().filter(move |(_, wake)| wake.stage == stage).map(|(&id, _)| id)
    }

    /// Whether a new mailbox would ration its owner just the same.
    pub(crate) fn is_at_rest(&self, now: Instant) -> bool {
        !self.gate.is_busy() && self.gate.snapshot(now) == Default::default()
    }

    fn eligible(&self) -> impl Iterator<Item = &Parcel> {
        self.shelf
            .held()
            .filter(|parcel| !parcel.reserved && !self.being_read.contains(&parcel.job.id))
    }

    /// What should go next: a failed wake by its id, or a new one. `None` if nothing waits.
    fn next(&self, now: Instant) -> Option<(Option<u64>, Need)> {
        let urgency = self.eligible().map(Parcel::is_urgent).max();
        let fresh =
            urgency.map(|urgent| (None, if urgent { Need::Urgent } else { Need::Ordinary }));
        let failed: Vec<_> = self.at(Stage::Failed).collect();
        let failures = self.gate.failures();
        if failed.is_empty() {
            return fresh;
        }
        let is_probe_due =
            failures >= PROBE_EVERY && (failures.is_multiple_of(PROBE_EVERY) || failed.len() == 1);
        if !is_probe_due {
            return Some((Some(failed[0]), Need::Retry));
        }
        let is_affordable =
            |(_, need): &(_, Need)| !matches!(self.gate.check(now, *need), Verdict::NoCredit(_));
        let other = failed[(failures / PROBE_EVERY) as usize % failed.len()];
        fresh
            .filter(|fresh| failed.len() < MAX_FAILING && is_affordable(fresh))
            .or(Some((Some(other), Need::Retry)))
    }

    /// Why what waits cannot go now, or `Open`. `None` if nothing waits.
    pub(crate) fn verdict(&self, now: Instant) -> Option<Verdict> {
        self.next(now).map(|(_, need)| self.gate.check(now, need))
    }

    /// Pays for the next wake and makes it, if the gate is open.
    pub(crate) fn wake(&mut self, now: Instant, limits: &Limits) -> Option<Wake> {
        let (failed, need) = self.next(now)?;
        match self.gate.try_wake(now, need) {
            Verdict::Open if failed.is_some() => failed.map(|id| self.send(id, limits)),
            Verdict::Open => self.load(limits, |parcel| !parcel.reserved),
            Verdict::NoCredit(_) | Verdict::DailyCap(_) => {
                self.shelf.update(
                    |parcel| parcel.wake.is_none() && !parcel.starved,
                    |parcel| parcel.starved = true,
                );
                None
            }
            _ => None,
        }
    }

    /// Makes a wake without the gate, of one job or of all.
    pub(crate) fn collect(&mut self, job: Option<&str>, limits: &Limits) -> Option<Wake> {
        let failed: Vec<_> = self.at(Stage::Failed).collect();
        failed.into_iter().for_each(|id| self.give_back(id, true));
        self.load(limits, |parcel| job.map_or(!parcel.reserved, |job| parcel.job.id == job))
    }

    /// As `collect`, for a busy owner, but only while it has less than a wake's worth unread.
    pub(crate) fn inject(&mut self, limits: &Limits) -> Option<Wake> {
        let unread: usize = self.outstanding.values().map(|wake| wake.bytes).sum();
        let has_room = self.gate.is_busy() && unread < limits.wake_bytes(0);
        has_room.then(|| self.collect(None, limits))?.map(|wake| Wake { mid_turn: true, ..wake })
    }

    pub(crate) fn load(
        &mut self,
        limits: &Limits,
        wanted: impl Fn(&Parcel) -> bool,
    ) -> Option<Wake> {
        let being_read = &self.being_read;
        let wanted = |parcel: &Parcel| wanted(parcel) && !being_read.contains(&parcel.job.id);
        let held: Vec<_> = self.shelf.held().filter(|parcel| wanted(parcel)).collect();
        let (id, cap) = (self.last_wake + 1, cap(&held, limits));
        self.shelf.load(id, cap, wanted);
        self.shelf.iter().find(|parcel| parcel.wake == Some(id))?;
        self.last_wake = id;
        Some(self.send(id, limits))
    }

    fn send(&mut self, id: u64, limits: &Limits) -> Wake {
        let mut parcels: Vec<_> =
            self.shelf.iter().filter(|parcel| parcel.wake == Some(id)).collect();
        parcels.sort_by_key(|parcel| !parcel.is_urgent());
        let wake = compose(id, &parcels, cap(&parcels, limits), |job| self.reader.advice(job));
        let outstanding = self.outstanding.entry(id).or_default();
        (outstanding.stage, outstanding.bytes) = (Stage::Sent, wake.text.len());
        Wake { failures: outstanding.failures, ..wake }
    }

    /// Forgets a wake, and returns its parcels.
    pub(crate) fn acknowledge(&mut self, id: u64) -> Vec<Parcel> {
        if self.outstanding.remove(&id).is_some() {
            self.succeed();
        }
        self.shelf
            .remove(|parcel| parcel.wake == Some(id))
            .into_iter()
            .map(|(_, parcel)| parcel)
            .collect()
    }

    /// A prompt has worked.
    pub(crate) fn succeed(&mut self) {
        self.gate.handle_success();
        self.outstanding.values_mut().for_each(|wake| wake.suspect |= wake.stage == Stage::Failed);
    }

    pub(crate) fn fail(&mut self, id: u64, now: Instant) -> Failure {
        let has_room = self.at(Stage::SetAside).count() < MAX_SET_ASIDE;
        self.shelf.update(
            |parcel| parcel.wake == Some(id) && !parcel.repeated,
            |parcel| parcel.repeated = true,
        );
        if let Some(wake) = self.outstanding.get_mut(&id) {
            (wake.stage, wake.failures) = (Stage::Failed, wake.failures + 1);
            if wake.suspect && wake.failures >= FAILURES_TO_SET_ASIDE && has_room {
                wake.stage = Stage::SetAside;
                return Failure::SetAside;
            }
        }
        Failure::RetryIn(self.gate.handle_failure(now))
    }

    /// Holds a wake's parcels again, merged with those that came since.
    pub(crate) fn give_back(&mut self, id: u64, repeated: bool) {
        self.outstanding.remove(&id);
        let jobs = self
            .shelf
            .iter()
            .filter(|parcel| parcel.wake == Some(id))
            .map(|parcel| parcel.job.id.clone());
        let jobs: BTreeSet<_> = jobs.collect();
        let is_affected =
            |parcel: &Parcel| parcel.wake.map_or(jobs.contains(&parcel.job.id), |wake| wake == id);
        self.shelf.update(is_affected, |parcel| {
            if parcel.wake.take().is_some() {
                (parcel.repeated, parcel.reserved) = (parcel.repeated || repeated, false);
            }
        });
    }

    pub(crate) fn retry(&mut self) -> usize {
        let set_aside: Vec<_> = self.at(Stage::SetAside).collect();
        self.outstanding.extend(
            set_aside
                .iter()
                .map(|&id| (id, Outstanding { stage: Stage::Failed, ..Default::default() })),
        );
        self.gate.handle_success();
        set_aside.len()
    }

    /// Changes what a job has waiting, in wakes that failed too, but not in one that is under way.
    pub(crate) fn revise(&mut self, job: &str, change: impl Fn(&mut Parcel)) {
        let sent: Vec<_> = self.at(Stage::Sent).collect();
        self.shelf.update(
            |parcel| parcel.job.id == job && !parcel.wake.is_some_and(|wake| sent.contains(&wake)),
            change,
        );
        let shelf = &self.shelf;
        self.outstanding.retain(|&id, _| shelf.iter().any(|parcel| parcel.wake == Some(id)));
    }
}

fn cap(parcels: &[&Parcel], limits: &Limits) -> usize {
    limits.wake_bytes(
        parcels.iter().filter_map(|parcel| parcel.notice.as_ref()?.max_bytes()).max().unwrap_or(0),
    )
}
