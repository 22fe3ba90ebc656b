//! What a listener knows of its source besides the lines that it has heard. It wakes nobody by
//! itself: the memory of an inbox learns from it what is normal, and what no longer is.

mod census;
mod glance;
mod past;

use std::collections::BTreeSet;
use std::time::Duration;

pub(crate) use census::CensusTaker;
pub use census::{Arrivals, Census, CensusRow};
pub use past::{OldLog, read_past};

use crate::features::Features;
use crate::{Lapse, Notice};

/// So much of a line's start tells whether a later run still prints it.
const PRESENCE_BYTES: usize = 400;

/// One look at a source.
#[derive(Debug, Clone)]
pub enum Survey {
    /// The lines of the last few seconds.
    Census(Box<Census>),
    /// What the latest run of a repeated command has printed that passes the filter: the
    /// [`presence_key`] of each line.
    Present(BTreeSet<u64>),
    /// What a watch would have had to say, each so long before it began. The oldest comes first.
    Past(Vec<(Duration, PastReport)>),
    /// A lapse that was remarked on is over, and no remark says so.
    Recovered(Lapse),
    /// The watch has stopped, so no more is to be learnt.
    Over,
}

/// One thing that a watch would have said.
#[derive(Debug, Clone)]
pub enum PastReport {
    /// Heard lines.
    Notice(Notice),
    /// A census.
    Census(Census),
}

/// The same for a masked line of a repeated command whatever its numbers have become.
pub fn presence_key(line: &str) -> u64 {
    let mut features = Features::default();
    features.read_line(&line[..line.floor_char_boundary(PRESENCE_BYTES)]);
    features.shape
}
