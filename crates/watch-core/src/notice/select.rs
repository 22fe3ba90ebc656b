//! Chooses what a notice shows when it cannot show everything.

use std::cmp::Reverse;

use crate::fold::{Entry, Family, HeardAs, Kind, families};
use crate::origins::{MARKER_BYTES, Origins, run_heading};
use crate::severity::Severity;

/// What a line gets before any other gets more.
const FAIR_LINE_BYTES: usize = 512;
/// A kind gets this many further examples, within this many bytes. More would say nothing new.
const MAX_EXAMPLES: usize = 3;
const EXAMPLE_BYTES: usize = 200;
const MAX_VARIANTS_OF_FAILURE: usize = 4;

/// A notice's text, and what became of its lines: `shown + folded + left_out` is its count.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Rendered {
    /// The header and the lines, without a final newline.
    pub text: String,
    /// Heard lines that stand in the text.
    pub shown: u64,
    /// Heard lines that a line in the text stands for.
    pub folded: u64,
    /// Heard lines that only the marker counts.
    pub left_out: u64,
    /// Whether the text ends with the `[notice truncated` marker.
    pub truncated: bool,
    /// The `seq` of each entry that stands in the text, if it is truncated.
    pub(super) shown_entries: Vec<u64>,
}

struct Pick<'a> {
    entry: &'a Entry,
    kind: usize,
    /// The bytes that its text may take.
    allowed: usize,
}

struct Chooser<'a> {
    kinds: &'a [Kind],
    /// For each kind, what the origins of its family take beside a count.
    marker_bytes: Vec<usize>,
    picks: Vec<Pick<'a>>,
    taken: foldhash::HashSet<u64>,
    room: usize,
    left: usize,
}

/// The chosen lines, each after a newline, in up to `room` bytes.
pub(super) fn select(kinds: &[Kind], room: usize) -> Rendered {
    let mut families = families(kinds);
    let times =
        |family: &Family| family.members.iter().map(|&index| kinds[index].times).sum::<u64>();
    families.sort_by_cached_key(|family| {
        let leader = &kinds[family.members[0]].first;
        (Reverse(family.severity), times(family), leader.text.len().min(FAIR_LINE_BYTES))
    });
    let mut chooser = Chooser {
        kinds,
        marker_bytes: marker_bytes(kinds, &families, room),
        picks: Vec::new(),
        taken: Default::default(),
        room,
        left: room,
    };

    // The newest line gives way only to the one that matters most.
    if let Some(family) = families.first().filter(|family| family.severity > Severity::Ordinary) {
        chooser.take_first(family.members[0], times(family));
    }
    chooser.take_newest(&families, times);
    // Among mild lines, one that echoes what is shown waits for those that say something new.
    let mut shown: Vec<&Family> = Vec::new();
    for family in &families {
        if family.severity >= Severity::Error || !shown.iter().any(|shown| family.echoes(shown)) {
            chooser.take_first(family.members[0], times(family));
            if chooser.is_led(family.members[0]) {
                shown.push(family);
            }
        }
    }
    for family in &families {
        chooser.take_first(family.members[0], times(family));
    }
    for index in families.iter().flat_map(|family| &family.members) {
        chooser.take_odd(*index);
    }
    for family in &families {
        // Nobody asked for a log's failures line by line. A few show how they vary.
        let is_failure = kinds[family.members[0]].first.heard_as == HeardAs::Failure;
        let most = if is_failure { MAX_VARIANTS_OF_FAILURE } else { usize::MAX };
        for &index in family.members[1..].iter().rev().take(most) {
            chooser.take_first(index, kinds[index].times);
        }
    }
    chooser.grow(room / 2);
    chooser.take_examples();
    chooser.grow(room);
    chooser.render(&families)
}

fn count_prefix(times: u64) -> String {
    if times > 1 { format!("[×{times}] ") } else { String::new() }
}

/// The room to keep for naming each kind's origins. A kind may come to stand for its whole family.
fn marker_bytes(kinds: &[Kind], families: &[Family], room: usize) -> Vec<usize> {
    let mut bytes = vec![0; kinds.len()];
    for family in families {
        let mut origins = Origins::default();
        for &index in &family.members {
            kinds[index].add_origins_to(&mut origins);
        }
        let marker = origins.marker(u64::MAX, MARKER_BYTES.min(room / 4));
        for &index in &family.members {
            bytes[index] = marker.len();
        }
    }
    bytes
}

impl<'a> Chooser<'a> {
    fn take(&mut self, kind: usize, entry: &'a Entry, allowed: usize, times: u64) -> bool {
        let heading = run_heading(entry.origin.as_deref(), None).len();
        let origins = if times > 1 { heading.max(self.marker_bytes[kind]) } else { heading };
        let cost = allowed + 1 + count_prefix(times).len() + origins;
        let fits = cost <= self.left && self.taken.insert(entry.seq);
        if fits {
            self.left -= cost;
            self.picks.push(Pick { entry, kind, allowed });
        }
        fits
    }

    fn fair_share(&self, entry: &Entry) -> usize {
        let share = if entry.line_count() > 1 { FAIR_LINE_BYTES * 3 / 2 } else { FAIR_LINE_BYTES };
        entry.text.len().min(share).min((self.room / 2).saturating_sub(12).max(24))
    }

    fn is_led(&self, kind: usize) -> bool {
        self.taken.contains(&self.kinds[kind].first.seq)
    }

    /// Takes the entry that carries the kind's count, with room for a count of `times`.
    fn take_first(&mut self, kind: usize, times: u64) {
        let first = &self.kinds[kind].first;
        self.take(kind, first, self.fair_share(first), times);
    }

    fn take_newest(&mut self, families: &[Family], times: impl Fn(&Family) -> u64) {
        let members = families
            .iter()
            .flat_map(|family| family.members.iter().map(move |&kind| (family, kind)));
        let entries = members.flat_map(|(family, kind)| {
            self.kinds[kind].entries().map(move |entry| (family, kind, entry))
        });
        if let Some((family, kind, newest)) = entries.max_by_key(|(.., entry)| entry.seq) {
            let own = &self.kinds[kind];
            let entry = if own.has_many_origins() { &own.first } else { newest };
            self.take(kind, entry, self.fair_share(entry), times(family));
        }
    }

    fn take_odd(&mut self, kind: usize) {
        for entry in self.kinds[kind].others.iter().filter(|entry| entry.odd) {
            if self.is_led(kind) {
                self.take(kind, entry, self.fair_share(entry), 1);
            }
        }
    }

    /// Shares what is left between the entries that are not whole yet, up to `most` for a line.
    fn grow(&mut self, most: usize) {
        let wanted = |Pick { entry, allowed, .. }: &Pick| {
            let most = if entry.line_count() > 1 { usize::MAX } else { most };
            entry.text.len().min(most).saturating_sub(*allowed)
        };
        let mut short: Vec<_> = self.picks.iter_mut().filter(|pick| wanted(pick) > 0).collect();
        short.sort_by_key(|pick| wanted(pick));
        for (waiting, pick) in (1..=short.len()).rev().zip(short) {
            let extra = wanted(pick).min(self.left / waiting);
            pick.allowed += extra;
            self.left -= extra;
        }
    }

    /// Takes a few further real lines of each kind in turn, or all if none then stays folded.
    fn take_examples(&mut self) {
        let takes_all = self.rest_fits();
        let mut turns = Vec::new();
        for (index, kind) in self.kinds.iter().enumerate() {
            if !self.is_led(index) || kind.has_many_origins() {
                continue;
            }
            let mut bytes = 0;
            let examples = kind.others.iter().filter(|entry| entry.text != kind.first.text);
            for (turn, entry) in examples.enumerate() {
                bytes += entry.text.len();
                if !takes_all && (turn >= MAX_EXAMPLES || bytes > EXAMPLE_BYTES) {
                    break;
                }
                turns.push((turn, index, entry));
            }
        }
        turns.sort_by_key(|&(turn, index, _)| (turn, index));
        for (_, index, entry) in turns {
            self.take(index, entry, entry.text.len(), 1);
        }
    }

    /// Whether every entry is at hand and fits: the batch was too large only for a long event.
    fn rest_fits(&self) -> bool {
        let all_kept = self.kinds.iter().all(|kind| kind.entries().count() as u64 == kind.times);
        let entries = self.kinds.iter().flat_map(Kind::entries);
        let rest = entries.filter(|entry| !self.taken.contains(&entry.seq));
        all_kept && rest.map(|entry| entry.text.len() + 1).sum::<usize>() <= self.left
    }

    fn render(mut self, families: &[Family]) -> Rendered {
        // A kind's count goes on its first entry, or on the newest if only that one is shown.
        let mut carriers = vec![None; self.kinds.len()];
        for pick in &self.picks {
            if carriers[pick.kind].is_none() || pick.entry.seq == self.kinds[pick.kind].first.seq {
                carriers[pick.kind] = Some(pick.entry.seq);
            }
        }
        let mut rendered = Rendered::default();
        let mut counts = vec![0; self.kinds.len()];
        let mut origins = vec![Origins::default(); self.kinds.len()];
        for family in families {
            let leader = Some(family.members[0]).filter(|&leader| carriers[leader].is_some());
            for &index in &family.members {
                let kind = &self.kinds[index];
                match carriers[index].map(|_| index).or(leader) {
                    Some(home) => {
                        counts[home] += kind.times;
                        kind.add_origins_to(&mut origins[home]);
                        rendered.folded += kind.heard;
                    }
                    None => rendered.left_out += kind.heard,
                }
            }
        }
        self.picks.sort_by_key(|pick| (!pick.entry.urgent, pick.entry.seq));
        let mut previous = None;
        for pick in self.picks {
            let times =
                if carriers[pick.kind] == Some(pick.entry.seq) { counts[pick.kind] } else { 1 };
            let marker = origins[pick.kind].marker(times, self.marker_bytes[pick.kind]);
            // A line that names its own origins ends the run.
            let origin = pick.entry.origin.as_deref().filter(|_| marker.is_empty());
            let heading = run_heading(origin, previous);
            previous = origin;
            let prefix = count_prefix(times) + &marker;
            let (text, shown) = pick.entry.prefixed(&prefix).shortened(pick.allowed + prefix.len());
            rendered.text.extend(["\n", &heading, &text]);
            rendered.shown_entries.push(pick.entry.seq);
            rendered.shown += shown;
            rendered.folded -= shown;
        }
        rendered
    }
}
