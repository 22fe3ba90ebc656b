//! Judges a kind's rate against its own history, so that it works for one line an hour as for a
//! thousand a second.
//!
//! Lines are counted over several lengths of time. A mean alone would not do: harmless errors come
//! in clumps, so a surge must also be far above the highest count so far.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use watch_core::format_duration;

use super::level::two_digits;
use super::stamp::{DAY, HOUR, MINUTE, SECOND, Stamp};

/// Each length of time, and the fewest lines within it that can be a surge.
const SCALES: [(Duration, f64); 5] = [
    (SECOND, 100.0),
    (Duration::from_secs(10), 50.0),
    (MINUTE, 20.0),
    (Duration::from_secs(600), 20.0),
    (HOUR, 20.0),
];
const BY_MINUTE: usize = 2;
const BY_TEN_MINUTES: usize = 3;
const TIMES_THE_MEAN: f64 = 8.0;
const TIMES_THE_PEAK: f64 = 3.0;
/// A surge goes on while its lines come at this many times the mean.
const STILL_HIGH: f64 = 3.0;
const GAPS_OF_STRAY_LINE: u32 = 3;
/// A surge surges again at this many times its own busiest minute.
const FURTHER_SURGE: f64 = 10.0;
/// What was learnt counts half after this long.
const HALF_LIFE: Duration = Duration::from_secs(7 * DAY.as_secs());
/// A shorter episode is a burst, which the kind may have again without being news.
const LONGEST_BURST: Duration = Duration::from_secs(120);
/// After this long, the rate of an episode is the normal one.
pub(super) const LONGEST_EPISODE: Duration = Duration::from_secs(12 * HOUR.as_secs());
const EPISODES_OF_HABIT: u32 = 3;
/// A daily job begins within this much of the same time of day.
const SCHEDULE_SLACK: Duration = Duration::from_secs(900);

/// The counts over one length of time.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct Counter {
    /// When the current period began.
    start: Stamp,
    current: f64,
    previous: f64,
    /// Of the normal periods before those two: their lines, their number, and the most in one.
    lines: f64,
    periods: f64,
    peak: f64,
    /// The most in one period of the latest episode.
    episode_peak: f64,
}

/// A time in which the kind came far more often than usual.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Episode {
    began: Stamp,
    /// When a line last found the rate high.
    last: Stamp,
    /// The scale on which that is judged. `None` for a new kind, of which any line is too many.
    scale: Option<usize>,
    /// How many times lines have come up to `last`.
    arrivals: u32,
    is_over: bool,
}

/// A surge that has just begun.
#[derive(Debug, Clone, Copy)]
pub(super) struct Surge {
    pub(super) times: u64,
    pub(super) within: Duration,
    /// How many would have been usual.
    pub(super) usual: f64,
    pub(super) began: Stamp,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Rates {
    counters: [Counter; SCALES.len()],
    counting_since: Stamp,
    /// The latest line that did not come sooner than usual.
    rise_began: Stamp,
    last: Stamp,
    episode: Option<Episode>,
    /// How many episodes there have been.
    episodes: u32,
}

impl Surge {
    pub(super) fn remark(&self) -> String {
        let (within, usual) = (format_duration(self.within), two_digits(self.usual));
        format!("surge: {} of one kind within {within}, up from {usual}", self.times)
    }
}

/// Whether `now` is one or more days after `earlier`, as the runs of a daily job are.
pub(super) fn is_same_time_of_day(earlier: Stamp, now: Stamp) -> bool {
    let since = now.since(earlier) + SCHEDULE_SLACK;
    since >= DAY && since.as_secs() % DAY.as_secs() <= 2 * SCHEDULE_SLACK.as_secs()
}

impl Counter {
    /// Moves on to the period of `now`. Those that began before `normal_from` teach nothing.
    fn advance(&mut self, length: Duration, normal_from: Stamp, now: Stamp) {
        let passed = (now.since(self.start).as_millis() / length.as_millis()) as u64;
        if passed == 0 {
            return;
        }
        let (previous, current) = (self.previous, self.current);
        self.retire(previous, self.start >= normal_from + length);
        self.previous = current;
        if passed > 1 {
            self.retire(current, self.start >= normal_from);
            self.previous = 0.0;
            self.periods += (passed - 2) as f64;
        }
        let elapsed = length.mul_f64(passed as f64);
        let kept = 0.5_f64.powf(elapsed.div_duration_f64(HALF_LIFE));
        for learnt in [&mut self.lines, &mut self.periods, &mut self.peak] {
            *learnt *= kept;
        }
        (self.start, self.current) = (self.start + elapsed, 0.0);
    }

    fn retire(&mut self, lines: f64, is_normal: bool) {
        if is_normal {
            self.lines += lines;
            self.periods += 1.0;
            self.peak = self.peak.max(lines);
        } else {
            self.episode_peak = self.episode_peak.max(lines);
        }
    }

    /// About how many came within `length` before `now`.
    fn recent(&self, length: Duration, now: Stamp) -> f64 {
        let share_of_previous = 1.0 - now.since(self.start).div_duration_f64(length);
        self.current + self.previous * share_of_previous
    }

    /// `None` until a whole period has been learnt.
    fn mean(&self) -> Option<f64> {
        (self.periods > 0.9).then(|| self.lines / self.periods)
    }
}

impl Rates {
    /// Counts lines, and returns the surge that they begin. An episode is over after `patience`.
    pub(super) fn count(&mut self, times: u64, patience: Duration, now: Stamp) -> Option<Surge> {
        self.end_episode_if_over(patience, now);
        if self.last == Stamp::default() || now < self.last {
            self.start_counting(now);
        }
        let normal_from = match self.episode {
            Some(Episode { is_over: false, .. }) => Stamp::NEVER,
            _ => self.counting_since,
        };
        for (counter, (length, _)) in self.counters.iter_mut().zip(SCALES) {
            counter.advance(length, normal_from, now);
            counter.current += times as f64;
        }
        let gap = now.since(std::mem::replace(&mut self.last, now));
        if self.is_abnormal() {
            return self.go_on(gap, now);
        }
        if gap.div_duration_f64(MINUTE) * self.usual_per_minute() > 0.5 {
            self.rise_began = now;
        }
        self.adopt_schedule(now);
        let (scale, surge) =
            (0..SCALES.len()).find_map(|it| Some((it, self.surge_on(it, now)?)))?;
        self.begin_episode(surge.began, Some(scale.clamp(BY_MINUTE, BY_TEN_MINUTES)), now);
        Some(surge)
    }

    /// A new kind keeps coming, which must not become its normal rate.
    pub(super) fn begin_as_new(&mut self, began: Stamp, now: Stamp) {
        for counter in &mut self.counters {
            (counter.lines, counter.peak) = (0.0, 0.0);
        }
        self.begin_episode(began, None, now);
    }

    /// Whether an episode is under way, as of its last line.
    pub(super) fn is_abnormal(&self) -> bool {
        self.episode.is_some_and(|episode| !episode.is_over)
    }

    /// When a line last found the rate high.
    pub(super) fn last_high(&self) -> Option<Stamp> {
        self.episode.map(|episode| episode.last)
    }

    /// Whether a kind whose episode has ended is news when it comes again. If it has a habit of
    /// episodes, only a surge is.
    pub(super) fn is_news_when_back(&self) -> bool {
        let is_burst = self.episode.is_some_and(|it| it.last.since(it.began) < LONGEST_BURST);
        self.episodes <= if is_burst { 1 } else { EPISODES_OF_HABIT }
    }

    /// Its mean rate, episodes aside.
    pub(super) fn usual_per_minute(&self) -> f64 {
        self.counters[BY_MINUTE].mean().unwrap_or(0.0)
    }

    /// Whether its last episode began at this time of day, as a daily job's does.
    pub(super) fn is_on_schedule(&self, now: Stamp) -> bool {
        self.episode.is_some_and(|episode| is_same_time_of_day(episode.began, now))
    }

    fn adopt_schedule(&mut self, now: Stamp) {
        if self.is_on_schedule(now) {
            self.take_episode_for_normal();
        }
    }

    fn take_episode_for_normal(&mut self) {
        for counter in &mut self.counters {
            counter.peak = counter.peak.max(counter.episode_peak);
        }
    }

    fn start_counting(&mut self, now: Stamp) {
        (self.counting_since, self.rise_began) = (now, now);
        for counter in &mut self.counters {
            (counter.start, counter.current, counter.previous) = (now, 0.0, 0.0);
        }
    }

    fn surge_on(&self, scale: usize, now: Stamp) -> Option<Surge> {
        let (counter, (within, fewest)) = (&self.counters[scale], SCALES[scale]);
        let (recent, usual) = (counter.recent(within, now), counter.mean()?);
        let least = fewest.max(usual * TIMES_THE_MEAN).max(counter.peak * TIMES_THE_PEAK);
        let began = self.rise_began.max(now - 2 * within.max(MINUTE));
        (recent >= least).then_some(Surge { times: recent as u64, within, usual, began })
    }

    fn begin_episode(&mut self, began: Stamp, scale: Option<usize>, now: Stamp) {
        self.episode = Some(Episode {
            began,
            last: now,
            scale,
            arrivals: SCALES[BY_MINUTE].1 as u32,
            is_over: false,
        });
        self.episodes = self.episodes.saturating_add(1);
        self.counters.iter_mut().for_each(|counter| counter.episode_peak = 0.0);
    }

    /// Takes a line of an episode that is under way.
    fn go_on(&mut self, gap: Duration, now: Stamp) -> Option<Surge> {
        let episode = self.episode.as_mut()?;
        let is_high = episode.scale.is_none_or(|scale| {
            let counter = &self.counters[scale];
            let least = STILL_HIGH * counter.mean().unwrap_or(0.0).max(1.0);
            // The count stays high for a while after the end, so a stray line must not prolong it.
            let mean_gap = episode.last.since(episode.began) / episode.arrivals;
            counter.recent(SCALES[scale].0, now) >= least.max(counter.peak)
                && gap <= (mean_gap * GAPS_OF_STRAY_LINE).max(SCALES[1].0)
        });
        if is_high {
            episode.last = now;
            episode.arrivals = episode.arrivals.saturating_add(1);
        }
        let counter = &mut self.counters[BY_MINUTE];
        let (recent, busiest) = (counter.recent(MINUTE, now), counter.episode_peak);
        let has_settled = now.since(episode.began) >= 3 * MINUTE;
        if !has_settled || recent < (busiest * FURTHER_SURGE).max(SCALES[0].1) {
            return None;
        }
        counter.episode_peak = recent * FURTHER_SURGE;
        Some(Surge { times: recent as u64, within: MINUTE, usual: busiest, began: now })
    }

    fn end_episode_if_over(&mut self, patience: Duration, now: Stamp) {
        let Some(episode) = self.episode.as_mut().filter(|episode| !episode.is_over) else {
            return;
        };
        let lasted = episode.last.since(episode.began);
        if lasted >= LONGEST_EPISODE {
            *self = Self::default();
        } else if now.since(episode.last) >= patience {
            episode.is_over = true;
            // A new kind's first burst may have been an outage, and so may the next.
            let is_burst = lasted < LONGEST_BURST && (episode.scale.is_some() || self.episodes > 1);
            let quiet_since = episode.last + patience;
            for counter in &mut self.counters {
                counter.episode_peak = counter.episode_peak.max(counter.previous + counter.current);
            }
            if is_burst {
                self.take_episode_for_normal();
            }
            self.start_counting(quiet_since);
        }
    }
}
