//! Which of the numbers that a consumer has skipped were messages that retention removed. No IO.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use super::tracker::StreamState;

/// Other subjects can raise a doubt with every message, which must not cost a wake each time.
const REPEAT_DOUBT_AFTER: Duration = Duration::from_secs(600);

#[derive(Debug)]
pub(super) struct Gap {
    pub(super) numbers: RangeInclusive<u64>,
    /// Nothing was waiting before it, and we had been asking since.
    pub(super) was_caught_up: bool,
    /// The broker has said that it no longer holds the last of them.
    pub(super) is_end_gone: bool,
}

impl Gap {
    fn count_below(&self, end: u64) -> u64 {
        end.min(self.numbers.end() + 1).saturating_sub(*self.numbers.start())
    }
}

#[derive(Debug, Default)]
pub(super) struct Gaps {
    /// Since the last [`take_loss`](Self::take_loss), oldest first.
    pub(super) open: Vec<Gap>,
    /// Numbers that may have been ours, and have not been spoken of.
    doubted: u64,
    next_doubt_at: Option<Instant>,
}

impl Gaps {
    pub(super) fn add(&mut self, numbers: RangeInclusive<u64>, was_caught_up: bool) {
        if !numbers.is_empty() {
            self.open.push(Gap { numbers, was_caught_up, is_end_gone: false });
        }
    }

    /// The remark for the gaps, if any of them is loss.
    pub(super) fn take_loss(&mut self, stream: &StreamState, now: Instant) -> Option<String> {
        let gaps = std::mem::take(&mut self.open);
        if !stream.is_all_ours {
            return self.loss_among_others(&gaps, stream, now);
        }
        let count: u64 = gaps.iter().map(|gap| gap.count_below(u64::MAX)).sum();
        (count > 0).then(|| {
            format!("{count} message(s) were lost: retention removed them before they were read")
        })
    }

    /// A number that is still there was another subject's, and one that is gone may have been. A
    /// reader that is caught up loses one only to a burst, which a limit on size removes right up
    /// to the next message that it gets.
    fn loss_among_others(
        &mut self,
        gaps: &[Gap],
        stream: &StreamState,
        now: Instant,
    ) -> Option<String> {
        if !stream.keeps_what_was_read {
            return None;
        }
        let mut count = 0;
        for gap in gaps {
            let is_overtaken = *gap.numbers.end() < stream.first;
            if gap.is_end_gone || (gap.was_caught_up && is_overtaken && stream.is_at_a_limit) {
                self.doubted += gap.count_below(u64::MAX);
            } else if !gap.was_caught_up {
                count += gap.count_below(stream.first);
            }
        }
        if self.doubted > 0 && self.next_doubt_at.is_none_or(|at| at <= now) {
            count += std::mem::take(&mut self.doubted);
            self.next_doubt_at = Some(now + REPEAT_DOUBT_AFTER);
        }
        (count > 0).then(|| {
            format!(
                "up to {count} message(s) were lost: retention removed them before they were \
                 read, though some may have had other subjects"
            )
        })
    }
}
