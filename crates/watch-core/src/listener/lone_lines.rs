//! Where every line is heard, takes a run of one-line events without following each.

use std::time::Instant;

use super::shared::Shared;
use crate::event::follow::LoneSort;
use crate::fold::Entry;
use crate::lines::Tag;
use crate::text::secrets::below_name::may_lead_to_secret;
use crate::text::secrets::lookout::Lookout;
use crate::text::whole_lines::lines_at;

/// A smaller block is no flood, and has too few lines to gain by this.
const MIN_BLOCK_BYTES: usize = 2048;

/// The runs in one block. The first two lines of each and the last two are followed as any are,
/// since those decide what becomes of the lines round the run.
#[derive(Debug, Default)]
pub(super) struct LoneLines {
    /// Those of the last two lines, if each has begun an event.
    sorts: [Option<LoneSort>; 2],
    /// The lines before this place are the end of a run.
    run_end: usize,
}

impl LoneLines {
    /// `None` unless each line of `block` is heard, and no more is asked of it.
    pub(super) fn of(block: &str, shared: &Shared) -> Option<Self> {
        let settings = &shared.settings;
        let is_plain = settings.filter.is_empty() && settings.seen.is_none() && settings.after == 0;
        (is_plain && block.len() >= MIN_BLOCK_BYTES).then(Self::default)
    }

    /// Notes a line that was followed, and ends at `end`. Returns the sort of a run that it opens.
    pub(super) fn note(&mut self, line: &str, end: usize, is_event: bool) -> Option<LoneSort> {
        let sort = (is_event && end > self.run_end).then(|| sort_of(line)).flatten();
        self.sorts = [self.sorts[1], sort];
        sort.filter(|_| self.sorts[0] == sort)
    }

    /// Takes the lines of that run from `start` on, but for its last two, and returns their end.
    /// `entry` is that of the line before.
    pub(super) fn take_run(
        &mut self,
        now: Instant,
        (block, start, sort): (&str, usize, LoneSort),
        entry: &mut Entry,
        lookout: &mut Lookout,
        shared: &mut Shared,
    ) -> usize {
        let run = lines_at(&block[start..]).take_while(|(_, line)| sort_of(line) == Some(sort));
        let (mut held, mut taken) = ([None, None], start);
        for (at, line) in run {
            self.run_end = start + at + line.len();
            let [oldest, newer] = held;
            held = [newer, Some((start + at, self.run_end))];
            if let Some((from, to)) = oldest {
                shared.batch.add_entry(entry);
                shared.batch.plain = lookout.plain_line(block, from..to);
                shared.add_line(now, entry, &block[from..to], Tag::Heard);
                taken = to + 1;
            }
            if shared.allowance.is_spent() {
                break;
            }
        }
        shared.batch.plain = Default::default();
        taken
    }
}

fn sort_of(line: &str) -> Option<LoneSort> {
    LoneSort::of(line).filter(|_| !may_lead_to_secret(line))
}
