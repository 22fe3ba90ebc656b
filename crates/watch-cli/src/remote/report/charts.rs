//! Wakes and cost, added up by day and by watch.

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;
use watch_daemon::protocol::{PastOutcome, PastWake};

/// Days without a wake are shown too, unless the history spans more than this many.
const MAX_DAYS_IN_A_ROW: usize = 92;
/// The row of the brief and of messages.
const NO_WATCH: &str = "(no watch)";

/// A chart with a pair of bars in each row.
pub(super) struct Chart {
    pub(super) title: &'static str,
    pub(super) rows: Vec<ChartRow>,
}

#[derive(Debug, Default)]
pub(super) struct ChartRow {
    pub(super) name: String,
    pub(super) wakes: u64,
    pub(super) cost: f64,
    /// The bars' lengths, in percent of the longest.
    pub(super) wakes_bar: f64,
    pub(super) cost_bar: f64,
}

/// Whether it is a wake that reached the owner.
pub(super) fn has_woken(turn: &PastWake) -> bool {
    turn.wake.is_some() && turn.outcome != PastOutcome::Dropped
}

/// The date of a time such as `2026-12-25T16:21:23.120Z`.
pub(super) fn day_of(time: &str) -> &str {
    time.get(..10).unwrap_or(time)
}

impl Chart {
    pub(super) fn by_day(turns: &[PastWake], today: Date) -> Self {
        let mut days = BTreeMap::new();
        for turn in turns {
            add(&mut days, day_of(&turn.time), turn, 1);
        }
        let first = days.keys().next().and_then(|day| day.parse::<Date>().ok());
        let since_first = first.into_iter().flat_map(|day| day.series(jiff::Span::new().days(1)));
        let quiet = since_first.take_while(|day| *day <= today).take(MAX_DAYS_IN_A_ROW + 1);
        let quiet: Vec<_> = quiet.collect();
        if quiet.len() <= MAX_DAYS_IN_A_ROW {
            for day in quiet {
                days.entry(day.to_string()).or_default();
            }
        }
        Self::of("By day", days)
    }

    /// A wake counts for each of its watches, which share its cost equally.
    pub(super) fn by_watch<'a>(
        turns: &'a [PastWake],
        label_of: impl Fn(&'a str) -> &'a str,
    ) -> Self {
        let mut watches = BTreeMap::new();
        for turn in turns.iter().filter(|turn| has_woken(turn) || turn.cost.is_some()) {
            let mut labels: BTreeSet<_> = turn.jobs.iter().map(|job| label_of(job)).collect();
            if labels.is_empty() {
                labels.insert(NO_WATCH);
            }
            for label in &labels {
                add(&mut watches, label, turn, labels.len());
            }
        }
        let mut chart = Self::of("By watch", watches);
        chart.rows.sort_by_key(|row| std::cmp::Reverse(row.wakes));
        chart
    }

    fn of(title: &'static str, sums: BTreeMap<String, ChartRow>) -> Self {
        let most_wakes = sums.values().map(|row| row.wakes).max().unwrap_or(0) as f64;
        let most_cost = sums.values().map(|row| row.cost).fold(0.0, f64::max);
        let percent = |part: f64, most: f64| if most > 0.0 { 100.0 * part / most } else { 0.0 };
        let with_bars = |(name, row): (String, ChartRow)| ChartRow {
            name,
            wakes_bar: percent(row.wakes as f64, most_wakes),
            cost_bar: percent(row.cost, most_cost),
            ..row
        };
        Self { title, rows: sums.into_iter().map(with_bars).collect() }
    }
}

fn add(sums: &mut BTreeMap<String, ChartRow>, name: &str, turn: &PastWake, shared_by: usize) {
    let row = sums.entry(name.to_owned()).or_default();
    row.wakes += u64::from(has_woken(turn));
    row.cost += turn.cost.unwrap_or(0.0) / shared_by as f64;
}

#[cfg(test)]
mod tests {
    use super::*;

    fn turns() -> Vec<PastWake> {
        let turn = |wake, day: &str, jobs: &[&str], cost| PastWake {
            wake,
            time: format!("2026-03-{day}T10:00:00.000Z"),
            jobs: jobs.iter().map(|&job| job.to_owned()).collect(),
            cost: Some(cost),
            ..PastWake::default()
        };
        let dropped =
            PastWake { outcome: PastOutcome::Dropped, ..turn(Some(3), "03", &["a"], 0.0) };
        vec![
            turn(None, "01", &[], 0.5),
            turn(Some(1), "01", &["b"], 1.5),
            turn(Some(2), "03", &["a", "b"], 1.0),
            dropped,
        ]
    }

    fn rows(chart: &Chart) -> Vec<(&str, u64, f64, f64)> {
        chart.rows.iter().map(|row| (&*row.name, row.wakes, row.cost, row.cost_bar)).collect()
    }

    #[test]
    fn a_quiet_day_has_a_row_too() {
        let chart = Chart::by_day(&turns(), jiff::civil::date(2026, 3, 4));
        let expected = [
            ("2026-03-01", 1, 2.0, 100.0),
            ("2026-03-02", 0, 0.0, 0.0),
            ("2026-03-03", 1, 1.0, 50.0),
            ("2026-03-04", 0, 0.0, 0.0),
        ];
        assert_eq!(rows(&chart), expected);
    }

    #[test]
    fn watches_share_the_cost_of_a_wake_so_that_the_rows_add_up() {
        let turns = turns();
        let expected = [("b", 2, 2.0, 100.0), ("a", 1, 0.5, 25.0), (NO_WATCH, 0, 0.5, 25.0)];
        assert_eq!(rows(&Chart::by_watch(&turns, |job| job)), expected);
    }
}
