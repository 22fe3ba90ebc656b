//! `auto` on a service's log.

use insta::assert_snapshot;
use watch_core::{Attention, Listener, Settings, Trial};
use watch_inbox::Muted;

use crate::rig::{Rig, app, chance, span};

/// What is wrong with the shop.
#[derive(Clone, Copy)]
struct Shop {
    failing_share: f64,
    slowness: f64,
    takes_orders: bool,
    has_database: bool,
}

const HEALTHY: Shop =
    Shop { failing_share: 0.002, slowness: 1.0, takes_orders: true, has_database: true };

impl Shop {
    /// About a request every other second, with a harmless error now and then.
    fn lines(self, second: u64) -> Vec<String> {
        let roll = |what: u64| chance(second * 8 + what);
        if roll(0) < 0.5 {
            return Vec::new();
        }
        let time = format!(
            "2026-03-01T{:02}:{:02}:{:02}Z",
            second / 3600 % 24,
            second / 60 % 60,
            second % 60
        );
        let (path, millis) =
            if roll(1) < 0.7 { ("/cart", 20.0) } else { ("/search?q=fatal+error", 300.0) };
        let millis = (millis * self.slowness * (0.5 + roll(2))) as u64;
        let status = if roll(3) < self.failing_share || !self.has_database { 500 } else { 200 };
        let lines = [
            (!self.has_database).then(|| "ERROR database refused the connection".to_owned()),
            (roll(4) < 0.01).then(|| format!("ERROR client {second} went away")),
            (roll(5) < 0.3 && self.takes_orders && status == 200)
                .then(|| format!("INFO order {second} placed, errors=0")),
            Some(format!("INFO GET {path} {status} in {millis}ms")),
        ];
        lines.into_iter().flatten().map(|line| format!("{time} {line}")).collect()
    }
}

impl Rig {
    fn run(&mut self, shop: Shop, length: &str) -> &mut Self {
        self.serve(length, |second| shop.lines(second))
    }
}

/// It knows the shop's two usual failures, and has no wakes.
fn learnt() -> Rig {
    let mut rig = Rig::new("auto=log");
    rig.run(HEALTHY, "3h");
    assert_eq!(rig.wakes.len(), 2, "{}", rig.story());
    rig.wakes.clear();
    rig
}

fn story_of(incident: Shop) -> String {
    learnt().run(incident, "10m").run(HEALTHY, "1h").story()
}

#[test]
fn an_outage_is_one_wake_and_one_when_it_is_over() {
    assert_snapshot!(story_of(Shop { has_database: false, ..HEALTHY }));
}

#[test]
fn a_surge_a_slowdown_and_a_stall_are_told_with_what_was_usual() {
    let incidents = [
        Shop { failing_share: 0.2, ..HEALTHY },
        Shop { slowness: 10.0, ..HEALTHY },
        Shop { takes_orders: false, ..HEALTHY },
    ];
    assert_snapshot!(incidents.map(story_of).join("\n"));
}

#[test]
fn a_log_that_goes_quiet_is_told_and_nothing_stops_or_is_missing_by_it() {
    let mut rig = learnt();
    rig.run(Shop { has_database: false, ..HEALTHY }, "2m").wait("30m").run(HEALTHY, "30m");
    assert_snapshot!(rig.story());
}

#[test]
fn a_new_failure_during_an_incident_wakes_and_so_does_the_next_outage() {
    let (mut rig, outage) = (learnt(), Shop { has_database: false, ..HEALTHY });
    rig.run(outage, "20s").write("FATAL ledger is corrupt").run(outage, "5m");
    assert!(rig.wakes.len() == 2 && rig.last().contains("ledger"), "{}", rig.story());
    rig.run(HEALTHY, "20m").run(outage, "10s");
    assert!(rig.wakes.len() == 4 && rig.last().contains("refused"), "{}", rig.story());
}

#[test]
fn an_incident_that_comes_back_before_it_was_called_over_wakes_again() {
    for (incident, words) in [
        (Shop { has_database: false, ..HEALTHY }, "[watch: back after a pause of "),
        (Shop { slowness: 10.0, ..HEALTHY }, "[watch: slower: "),
    ] {
        let mut rig = learnt();
        rig.run(incident, "3m").run(HEALTHY, "5m").run(incident, "3m");
        assert!(rig.wakes.len() == 2 && rig.last().contains(words), "{}", rig.story());
        assert_eq!(rig.run(HEALTHY, "20m").wakes.len(), 3, "{}", rig.story());
    }
}

#[test]
fn a_log_with_a_habit_of_pauses_is_not_called_silent_each_time() {
    let mut rig = learnt();
    for _ in 0..5 {
        rig.wait("10m").run(HEALTHY, "30m");
    }
    assert_eq!(rig.story().matches("[watch: silent for").count(), 2, "{}", rig.story());
}

#[test]
fn a_long_incident_becomes_normal_only_with_a_word() {
    let mut rig = learnt();
    rig.run(Shop { slowness: 10.0, ..HEALTHY }, "14h");
    assert_snapshot!(rig.story());
}

#[test]
fn lines_that_come_in_clumps_are_never_missing() {
    let mut rig = learnt();
    rig.serve("12h", |second| {
        let evictions = usize::from(chance(second + (1 << 40)) < 0.005) * 9;
        [HEALTHY.lines(second), vec!["INFO cache entry evicted".to_owned(); evictions]].concat()
    });
    assert_eq!(rig.story(), "");
}

#[test]
fn a_nightly_jobs_complaints_are_news_only_on_the_first_night() {
    let mut rig = Rig::new("auto=log");
    for _ in 0..3 {
        rig.repeat("ERROR thumbnail is missing", "5s", "10m").wait("23h50m");
    }
    assert_eq!(rig.wakes.len(), 2, "{}", rig.story());
}

#[test]
fn in_a_quiet_log_a_failure_that_comes_back_wakes_again() {
    let mut rig = Rig::new("auto=log");
    for wakes in 1..=2 {
        rig.repeat("ERROR database refused the connection", "5s", "15s").wait("1h");
        assert_eq!(rig.wakes.len(), wakes, "{}", rig.story());
    }
}

#[test]
fn a_job_that_works_for_a_while_each_night_is_not_missing_by_day() {
    let mut rig = Rig::new("auto=log");
    for _ in 0..3 {
        rig.repeat("INFO batch indexed", "5s", "16m").repeat("INFO ping", "1m", "23h44m");
    }
    assert!(!rig.story().contains("batch indexed"), "{}", rig.story());
}

#[test]
fn what_is_normal_outlives_a_restart_and_downtime_is_no_absence() {
    let mut rig = learnt();
    assert_eq!(rig.restart("2h").run(HEALTHY, "5m").story(), "");
    assert!(
        rig.restart("1s")
            .run(Shop { slowness: 10.0, ..HEALTHY }, "2m")
            .last()
            .contains("[watch: slower: ")
    );
}

#[test]
fn a_mute_covers_symptoms_and_what_outlasts_it_is_told() {
    let mut rig = learnt();
    rig.inbox.mute(&app(), &Muted::default(), span("30m"), rig.now);
    assert_eq!(rig.wait("10m").run(Shop { slowness: 10.0, ..HEALTHY }, "19m").story(), "");
    assert!(rig.run(Shop { slowness: 10.0, ..HEALTHY }, "2m").story().contains("[watch: slower: "));
}

#[test]
fn it_learns_from_what_a_log_already_holds_and_tells_its_failures_once() {
    let log: Vec<_> = (0..7200).flat_map(|second| HEALTHY.lines(second)).collect();
    let mut rig = Rig::new("auto=log");
    rig.wait("2h").learn_from(log.join("\n") + "\n");
    assert_snapshot!(rig.run(Shop { slowness: 10.0, ..HEALTHY }, "5m").story());
}

#[test]
fn it_says_what_it_knows() {
    let rig = learnt();
    let kinds = rig.inbox.knowledge(&app(), rig.now).kinds;
    let describe = |kind: &watch_inbox::KnownLine| {
        let rate = kind.usual_per_hour.unwrap_or_default();
        format!(
            "{} {} {rate:.0}/h {:?} {}",
            kind.is_heard, kind.count, kind.usual_values, kind.example
        )
    };
    assert_snapshot!(kinds.iter().map(describe).collect::<Vec<_>>().join("\n"));
}

#[test]
fn why_names_its_rule_by_how_busy_the_log_is_now() {
    const FAILURE: &str = "ERROR client went away";
    let request = |_| vec!["INFO GET /cart 200".to_owned()];
    let mut rig = Rig::new("auto=log");
    rig.serve("2m", request).write(FAILURE).serve("1m", request).write(FAILURE);
    // A log that works in spells is not busy, so a failure is news when it returns.
    for _ in 0..3 {
        rig.serve("2m", request).wait("2h");
    }
    let settings = Settings { attention: Attention::Log, ..Settings::default() };
    let Ok(Trial::Heard(notice)) = Listener::try_out(settings, FAILURE, rig.now) else {
        panic!("the failure is not heard");
    };
    let explanation = rig.inbox.explain(&app(), &notice, rig.now).unwrap();
    assert_eq!((explanation.wakes, explanation.rule), (true, "returned"));
}
