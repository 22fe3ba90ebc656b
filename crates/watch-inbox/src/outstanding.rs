//! A wake that has been made and not acknowledged.

use serde::{Deserialize, Serialize};

use crate::JobId;
use crate::held::HeldNotice;
use crate::retry::Tries;

/// One job's part in a wake.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Share {
    pub(crate) job: JobId,
    pub(crate) held: HeldNotice,
    /// What became of its lines when it was last sent.
    #[serde(skip)]
    pub(crate) folded: u64,
    #[serde(skip)]
    pub(crate) left_out: u64,
}

impl Share {
    pub(crate) fn new(job: JobId, held: HeldNotice) -> Self {
        Self { job, held, folded: 0, left_out: 0 }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Outstanding {
    #[serde(flatten)]
    pub(crate) tries: Tries,
    /// The length of its text.
    pub(crate) bytes: usize,
    pub(crate) shares: Vec<Share>,
    /// Other wakes were merged into it, so it may hold more than one wake can carry.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_merged: bool,
    /// It took a credit when it was last sent.
    #[serde(skip)]
    pub(crate) is_paid: bool,
    /// It made the owner busy when it was last sent.
    #[serde(skip)]
    pub(crate) starts_turn: bool,
}

impl Outstanding {
    pub(crate) fn is_urgent(&self) -> bool {
        self.shares.iter().any(|share| share.held.is_urgent())
    }

    pub(crate) fn merge(&mut self, later: Self) {
        self.is_merged = true;
        for share in later.shares {
            let fits = |own: &&mut Share| own.job == share.job && own.held.can_merge(&share.held);
            match self.shares.iter_mut().find(fits) {
                Some(own) => own.held.merge(share.held),
                None => self.shares.push(share),
            }
        }
    }

    pub(crate) fn mark_redelivered(&mut self) {
        for share in &mut self.shares {
            share.held.marks.redelivered = true;
        }
    }
}
