//! What a replay cost, in words for a person.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use watch_core::{KnownKinds, format_duration, format_roughly, one_line};
use watch_jobs::{Limits, Overflow, ReplayedWake, Span, WatchSpec};

use crate::amounts::{self, grouped};

/// Kinds past this many are not ranked, which keeps a long replay's memory flat.
const MAX_KINDS: usize = 2048;
/// The cooldown that a report tries for a watch that has none.
const TRIED_COOLDOWN: Duration = Duration::from_secs(600);
const COSTLIEST: usize = 5;
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

#[derive(Debug, Default, Clone, Copy)]
pub(super) struct Cost {
    pub(super) wakes: u64,
    pub(super) bytes: u64,
}

impl Cost {
    pub(super) fn add(&mut self, wake: &ReplayedWake) {
        self.wakes += 1;
        self.bytes += wake.text.len() as u64;
    }

    fn times(self, factor: f64) -> Self {
        let scaled = |amount: u64| (amount as f64 * factor).round() as u64;
        Self { wakes: scaled(self.wakes), bytes: scaled(self.bytes) }
    }

    fn describe(self) -> String {
        amounts::cost(self.wakes, self.bytes)
    }
}

/// The other cost that a report gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Comparison {
    WithCooldown,
    WithoutCooldown,
}

impl Comparison {
    /// `auto` rests on its cooldown and a queue can have none, so neither is compared.
    pub(super) fn worth_making<'a>(specs: impl Iterator<Item = &'a WatchSpec>) -> Option<Self> {
        let open: Vec<_> = specs.filter(|spec| Self::is_open_to_change(spec)).collect();
        let lacks_cooldown = open.iter().any(|spec| spec.cooldown.is_none());
        let comparison = if lacks_cooldown { Self::WithCooldown } else { Self::WithoutCooldown };
        (!open.is_empty()).then_some(comparison)
    }

    pub(super) fn applied_to(self, spec: &WatchSpec) -> WatchSpec {
        let mut changed = spec.clone();
        changed.cooldown = match self {
            _ if !Self::is_open_to_change(spec) => spec.cooldown,
            Self::WithCooldown => spec.cooldown.or(Some(Span(TRIED_COOLDOWN))),
            Self::WithoutCooldown => None,
        };
        changed
    }

    fn is_open_to_change(spec: &WatchSpec) -> bool {
        spec.auto != Some(true) && spec.overflow != Overflow::Queue
    }
}

#[derive(Debug)]
struct KindCost {
    line: String,
    wakes: u64,
}

/// The size of what was replayed.
#[derive(Debug, Clone, Copy)]
pub(super) struct LogExtent {
    pub(super) start: Timestamp,
    pub(super) length: Duration,
    pub(super) lines: u64,
    pub(super) heard: u64,
}

#[derive(Debug, Default)]
pub(super) struct CostReport {
    pub(super) cost: Cost,
    pub(super) compared_cost: Cost,
    /// The most wakes that a day can have, if there is a cap.
    daily_cap: Option<u64>,
    by_hour: [u64; 24],
    kinds: KnownKinds<KindCost>,
}

impl CostReport {
    pub(super) fn new(limits: &Limits) -> Self {
        let daily_cap = Some(u64::from(limits.max_wakes_per_day)).filter(|&cap| cap > 0);
        Self { daily_cap, ..Self::default() }
    }

    pub(super) fn add(&mut self, time: Timestamp, wake: &ReplayedWake) {
        self.by_hour[time.as_second().rem_euclid(86_400) as usize / 3600] += 1;
        let mut shown = BTreeSet::new();
        for example in wake.notices.iter().flat_map(|(notice, rendered)| notice.shown(rendered)) {
            if let Some(known) = self.kinds.recognize(example) {
                shown.insert(known.id);
            } else if self.kinds.len() < MAX_KINDS {
                let new = || KindCost { line: one_line(example.line(), 100), wakes: 0 };
                let merge = |kind: &mut KindCost, other: KindCost| kind.wakes += other.wakes;
                shown.insert(self.kinds.learn(example, new, merge));
            }
        }
        for id in shown {
            if let Some(kind) = self.kinds.get_mut(id) {
                kind.wakes += 1;
            }
        }
        self.kinds.take_changed();
    }

    pub(super) fn text(&self, extent: LogExtent, comparison: Option<Comparison>) -> String {
        let cost = self.cost;
        let LogExtent { start, length, lines, heard } = extent;
        let mut text = vec![
            format!(
                "{} line(s) in {} from {}, {} heard",
                grouped(lines),
                format_roughly(length),
                start.strftime("%F %T UTC"),
                grouped(heard),
            ),
            format!("in all: {}", cost.describe()),
        ];
        // A few seconds say nothing about a day.
        if length >= Duration::from_secs(60) {
            let most = self.daily_cap.map_or(f64::INFINITY, |cap| cap as f64 / cost.wakes as f64);
            let factor = (86_400.0 / length.as_secs_f64()).min(most);
            text.push(format!("a day:  {}", cost.times(factor).describe()));
        }
        if cost.wakes == 0 {
            return text.join("\n");
        }
        text.push(format!("\n{}", self.chart()));
        let mut kinds: Vec<_> = self.kinds.iter().map(|(_, kind)| kind).collect();
        kinds.sort_by_key(|kind| (Reverse(kind.wakes), &kind.line));
        if !kinds.is_empty() {
            text.push("\nwakes that showed each kind:".to_owned());
        }
        for kind in kinds.into_iter().take(COSTLIEST) {
            text.push(format!("{:>7}  {}", grouped(kind.wakes), kind.line));
        }
        let Some(comparison) = comparison else { return text.join("\n") };
        let other = self.compared_cost;
        let (saved, left) =
            (cost.wakes.saturating_sub(other.wakes) * 100 / cost.wakes, other.describe());
        text.push(match comparison {
            Comparison::WithCooldown => {
                let cooldown = format_duration(TRIED_COOLDOWN);
                format!("\n--cooldown {cooldown} would save {saved}%, leaving {left}")
            }
            Comparison::WithoutCooldown => format!("\nwithout --cooldown: {left}"),
        });
        text.join("\n")
    }

    fn chart(&self) -> String {
        let most = self.by_hour.iter().copied().max().unwrap_or(0).max(1);
        let mut bars = String::new();
        for wakes in self.by_hour {
            let height = (wakes * BARS.len() as u64).div_ceil(most) as usize;
            let bar = height.checked_sub(1).map_or('·', |index| BARS[index]);
            bars.extend([bar, bar]);
        }
        let axis: String = (0..24).step_by(3).map(|hour| format!("{hour:02}    ")).collect();
        format!("wakes by hour (UTC), at most {}:\n  {bars}\n  {}", grouped(most), axis.trim_end())
    }
}
