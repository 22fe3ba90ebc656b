//! What a hub knows of one job.

use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use watch_core::Settlement;

use super::JobRequest;
use super::checkpoints::Checkpoints;
use crate::{JobId, JobInfo};

/// What a watch has cost and heard: the answer to "why was I not woken?".
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    /// Lines read, heard or not.
    pub read: u64,
    /// Lines that passed the filter.
    pub heard: u64,
    /// Heard lines that an acknowledged wake showed only as a count on a similar line.
    pub folded: u64,
    /// Heard lines that an acknowledged wake left out.
    pub dropped: u64,
    /// Wakes that it had a part in, retries included.
    pub wakes: u64,
    /// Its bytes in those wakes.
    pub bytes: u64,
    /// When the source last said anything.
    pub last_spoke: Option<SystemTime>,
}

/// A job's entry in the table, which outlasts its watch.
#[derive(Debug, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct JobRecord<R: JobRequest> {
    /// Its place in the order of arming.
    pub(super) number: u64,
    /// Its names.
    pub info: Arc<JobInfo>,
    /// What it was armed with, as far as that is [fit to be stored](JobRequest::for_storing).
    pub request: R,
    /// How it ended, if it has.
    pub settlement: Option<Settlement>,
    /// Its counts.
    pub tally: Tally,
    /// Where it would resume. This is saved in records of its own.
    #[serde(skip)]
    pub progress: Option<Arc<R::Progress>>,
    #[serde(skip)]
    pub(super) checkpoints: Checkpoints<R::Progress>,
    #[serde(skip)]
    pub(super) is_listening: bool,
    /// How many of its present watch's lines the tally has counted.
    #[serde(skip)]
    pub(super) lines_counted: u64,
}

impl<R: JobRequest> JobRecord<R> {
    /// Its id.
    pub fn id(&self) -> JobId {
        self.info.id.as_str().into()
    }

    /// Whether it is neither listening nor settled, so that registering it again resumes it.
    pub fn is_suspended(&self) -> bool {
        self.settlement.is_none() && !self.is_listening
    }

    pub(super) fn new(number: u64, info: Arc<JobInfo>, request: R) -> Self {
        Self {
            number,
            info,
            request,
            settlement: None,
            tally: Tally::default(),
            progress: None,
            checkpoints: Checkpoints::default(),
            is_listening: true,
            lines_counted: 0,
        }
    }

    /// Takes over from an earlier watch of the same job.
    pub(super) fn continue_from(&mut self, earlier: Self) {
        self.number = earlier.number;
        self.settlement = earlier.settlement;
        self.tally = earlier.tally;
        self.progress = earlier.progress;
    }
}
