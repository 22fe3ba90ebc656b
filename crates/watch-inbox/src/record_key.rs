//! The names of an inbox's records, and which of a job's have changed.

use serde::{Deserialize, Serialize};
use watch_core::KindId;

use crate::job::InboxJob;
use crate::{JobId, WakeId};

/// Names one record of an inbox.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RecordKey {
    /// The owner's budget.
    Owner,
    /// A wake that has not been acknowledged.
    Wake(WakeId),
    /// A job's counters.
    Job(JobId),
    /// Some of a job's lines, from this number on.
    Lines(JobId, u64),
    /// One of a job's held notices.
    Held(JobId, u64),
    /// A job's mutes and rate.
    Memory(JobId),
    /// A kind of a job's lines that the owner has been shown.
    Kind(JobId, KindId),
    /// What is normal for a job's log.
    Baseline(JobId),
}

impl RecordKey {
    pub(crate) fn take_unsaved(id: &JobId, job: &mut InboxJob) -> impl Iterator<Item = Self> {
        let state = std::mem::take(&mut job.is_state_unsaved).then(|| Self::Job(id.clone()));
        let lines = std::mem::take(&mut job.log.unsaved).into_iter();
        let held = std::mem::take(&mut job.unsaved_held).into_iter();
        let memory = job.memory.unless_blank().map(|memory| {
            let baseline = memory.take_baseline_unsaved().then(|| Self::Baseline(id.clone()));
            let (is_summary_unsaved, kinds) = memory.take_unsaved();
            let summary = is_summary_unsaved.then(|| Self::Memory(id.clone()));
            summary
                .into_iter()
                .chain(baseline)
                .chain(kinds.map(|kind| Self::Kind(id.clone(), kind)))
        });
        state
            .into_iter()
            .chain(lines.map(|first| Self::Lines(id.clone(), first)))
            .chain(held.map(|order| Self::Held(id.clone(), order)))
            .chain(memory.into_iter().flatten())
    }
}
