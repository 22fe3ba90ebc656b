//! What one job has waiting for its owner.

use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use watch_core::Notice;

use crate::{JobInfo, Progress, Settlement};

/// Sorts parcels by arrival. The second number counts the pieces cut from a queued one.
pub(crate) type ParcelKey = (u64, u64);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Parcel {
    pub(crate) job: JobInfo,
    pub(crate) notice: Option<Notice>,
    pub(crate) settlement: Option<Settlement>,
    /// False if the host announces the settlement, so that only its last lines are ours to tell.
    pub(crate) announce: bool,
    /// How many notices were merged into it.
    pub(crate) notices: u64,
    /// When the newest of them came.
    pub(crate) time: SystemTime,
    /// The wake that it is out in. `None` while it is held.
    pub(crate) wake: Option<u64>,
    /// The owner may have seen it.
    pub(crate) repeated: bool,
    /// It has waited for a credit.
    pub(crate) starved: bool,
    /// The host will fetch it by name, so no other wake takes it.
    #[serde(skip)]
    pub(crate) reserved: bool,
    /// How many wakes have had no room for it.
    #[serde(skip)]
    pub(crate) passed_over: u32,
    #[serde(skip)]
    pub(crate) progress: Option<Arc<Progress>>,
}

impl Parcel {
    pub(crate) fn new(
        job: &JobInfo,
        notice: Option<Notice>,
        settlement: Option<Settlement>,
    ) -> Self {
        Self {
            job: job.clone(),
            notices: notice.is_some().into(),
            notice,
            settlement,
            announce: true,
            time: SystemTime::now(),
            wake: None,
            repeated: false,
            starved: false,
            reserved: false,
            passed_over: 0,
            progress: None,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        let is_told = |settlement: &Settlement| self.announce || !settlement.last_lines.is_empty();
        self.notice.as_ref().is_none_or(Notice::is_empty)
            && !self.settlement.as_ref().is_some_and(is_told)
    }

    pub(crate) fn is_urgent(&self) -> bool {
        self.notice.as_ref().is_some_and(Notice::is_urgent)
    }

    /// Its bytes, if every line must be delivered whole.
    pub(crate) fn queued_bytes(&self) -> Option<usize> {
        self.notice.as_ref().filter(|notice| notice.max_bytes().is_none()).map(Notice::bytes)
    }

    pub(crate) fn merge(&mut self, later: Parcel) {
        match (&mut self.notice, later.notice) {
            (Some(notice), Some(later)) => notice.merge(later),
            (notice, later) => *notice = notice.take().or(later),
        }
        self.settlement = later.settlement.or(self.settlement.take());
        self.progress = later.progress.or(self.progress.take());
        (self.announce, self.reserved, self.time) = (later.announce, later.reserved, later.time);
        self.notices += later.notices;
        self.repeated |= later.repeated;
        self.starved |= later.starved;
    }
}
