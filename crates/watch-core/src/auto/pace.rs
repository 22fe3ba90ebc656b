//! Tells what recurs by itself, as in a loop, from what recurs because somebody keeps trying.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// This many intervals in a row make a loop,
const INTERVALS: usize = 4;
/// if the longest is within this part of the shortest, or shorter than any edit takes.
const EVEN_WITHIN: f32 = 0.15;
const QUICKER_THAN_EDITS: Duration = Duration::from_secs(2);

/// When something last happened, a few times back.
#[derive(Debug, Default)]
pub(super) struct Recurrence {
    times: VecDeque<Instant>,
}

impl Recurrence {
    /// Notes that it has happened again, and says whether that looks like a loop.
    pub(super) fn is_looping(&mut self, now: Instant) -> bool {
        if self.times.len() > INTERVALS {
            self.times.pop_front();
        }
        self.times.push_back(now);
        let pairs = self.times.iter().zip(self.times.iter().skip(1));
        let intervals = pairs.map(|(&earlier, &later)| later - earlier);
        let (Some(shortest), Some(longest)) = (intervals.clone().min(), intervals.max()) else {
            return false;
        };
        self.times.len() > INTERVALS
            && longest <= shortest.mul_f32(1.0 + EVEN_WITHIN).max(QUICKER_THAN_EDITS)
    }
}
