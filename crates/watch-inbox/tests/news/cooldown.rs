use insta::assert_snapshot;
use watch_inbox::JobId;

use crate::rig::{Rig, app, chance, span, word};

const TIMEOUT: &str = "ERROR upstream timed out";
const GONE: &str = "ERROR database is gone";

#[test]
fn reminders_come_at_doubling_intervals_up_to_a_day() {
    let mut rig = Rig::new("cooldown=2h");
    rig.repeat(TIMEOUT, "7m", "4d");
    assert_snapshot!(rig.story());
}

#[test]
fn a_day_of_one_error_costs_a_dozen_wakes_and_another_is_not_delayed() {
    for pace in ["10s", "11m", "25m"] {
        let mut rig = Rig::new("cooldown=10m");
        let written = rig.repeat(TIMEOUT, pace, "12h").elapsed();
        rig.write(GONE).wait("1s").repeat(TIMEOUT, pace, "12h");
        assert!(rig.wakes.len() <= 12, "{pace}:\n{}", rig.story());
        let (woke, _) = rig.wakes.iter().find(|(_, text)| text.contains(GONE)).unwrap();
        assert_eq!(*woke - written, span("20ms"), "{pace}");
    }
}

#[test]
fn a_surge_wakes_within_a_minute_and_its_end_is_no_pause() {
    for pace in ["10s", "11m", "25m"] {
        let mut rig = Rig::new("cooldown=10m");
        let began = rig.repeat(TIMEOUT, pace, "12h").elapsed();
        rig.repeat(TIMEOUT, "50ms", "5m").repeat(TIMEOUT, pace, "12h");
        let (woke, _) = rig.wakes.iter().find(|(_, text)| text.contains("surge")).unwrap();
        assert!(*woke - began < span("1m") && rig.wakes.len() <= 20, "{pace}:\n{}", rig.story());
    }
}

#[test]
fn one_status_surges_against_its_own_rate_in_light_and_heavy_traffic() {
    for (per_second, before, within) in [(0.3, "12h", "15m"), (100.0, "5m", "10s")] {
        let requests = |share_failing: f64| {
            move |second: u64| {
                let count = (per_second + chance(second)) as u64;
                let status = |it| if chance(second << 16 | it) < share_failing { 500 } else { 200 };
                (1..=count).map(|it| format!("ERROR GET /a status={}", status(it))).collect()
            }
        };
        let mut rig = Rig::new("cooldown=1d");
        let began = rig.serve(before, requests(0.001)).elapsed();
        rig.serve(within, requests(0.2));
        let surges: Vec<_> = rig.wakes.iter().filter(|(_, text)| text.contains("surge")).collect();
        assert!(
            matches!(surges[..], [(at, text)] if *at >= began && text.contains("status=500")),
            "{}",
            rig.story()
        );
    }
}

#[test]
fn a_steady_flood_is_no_surge() {
    let mut rig = Rig::new("cooldown=10m");
    rig.repeat(TIMEOUT, "50ms", "9m");
    assert_eq!(rig.wakes.len(), 1, "{}", rig.story());
}

#[test]
fn a_kind_is_new_again_after_a_long_pause() {
    let mut rig = Rig::new("cooldown=10m");
    rig.repeat(TIMEOUT, "10s", "5m").wait("9m").repeat(GONE, "1s", "1s");
    rig.wait("2h").write(TIMEOUT).wait("1s");
    assert_snapshot!(rig.story());
}

#[test]
fn another_exception_frame_or_status_code_is_new_and_another_id_is_not() {
    let failure = |function: &str, cause: &str| {
        format!(
            "ERROR request failed\nTraceback (most recent call last):\n  \
             File \"/srv/app/shop.py\", line 7, in {function}\n    run()\n{cause}"
        )
    };
    let mut rig = Rig::new("cooldown=1h");
    for (lines, is_new) in [
        (failure("pay", "KeyError: 17"), true),
        (failure("pay", "KeyError: 18"), false),
        (failure("pay", "TypeError: 18"), true),
        ("ERROR GET /cart 404 in 12 ms".to_owned(), true),
        ("ERROR GET /cart 404 in 503 ms".to_owned(), false),
        ("ERROR GET /cart 503 in 9 ms".to_owned(), true),
        ("ERROR GET /cart 503 in 7 ms".to_owned(), false),
    ] {
        let before = rig.wakes.len();
        rig.write(&lines).wait("2m");
        assert_eq!(rig.wakes.len() - before, usize::from(is_new), "{lines}\n{}", rig.story());
    }
}

#[test]
fn a_reminder_leaves_the_last_credit_to_news() {
    let mut rig = Rig::new("cooldown=1m wakes=2 refill=1h");
    rig.repeat(TIMEOUT, "10s", "30m").write(GONE).wait("1s");
    assert_snapshot!(rig.story());
}

#[test]
fn reminders_leave_the_last_tenth_of_the_daily_cap() {
    let mut rig = Rig::new("cooldown=1s cap=10");
    rig.repeat(TIMEOUT, "10s", "20h");
    assert_eq!(rig.wakes.len(), 9);
    assert!(rig.write(GONE).wait("1s").last().contains(GONE));
}

#[test]
fn reminders_share_a_wake_across_kinds_and_jobs_and_urgent_lines_cool_too() {
    let other = JobId::from("other");
    let mut rig = Rig::new("cooldown=10m");
    rig.open(&other);
    rig.write(TIMEOUT).wait("1m").write_to(&other, "PANIC at the disco").wait("1m");
    rig.write(TIMEOUT).write_to(&other, "PANIC at the disco").wait("1d");
    assert_snapshot!(rig.story());
}

#[test]
fn a_kind_that_a_full_notice_left_out_is_still_new() {
    let line = |kind: usize| format!("ERROR {}", [&*word(kind); 6].join(" padding").repeat(3));
    let lines: Vec<_> = (100..160).map(line).collect();
    let mut rig = Rig::new("cooldown=1d");
    for _ in 0..10 {
        rig.write(&lines.join("\n")).wait("2m");
    }
    assert!(rig.wakes[0].1.contains("left out") && rig.wakes.len() < 10, "{}", rig.story());
    for line in &lines {
        assert!(rig.story().contains(&format!("\n{}", &line[..20])), "{line}");
    }
}

#[test]
fn a_restart_forgets_neither_kinds_nor_counts_nor_the_interval() {
    let (mut steady, mut restarted) = (Rig::new("cooldown=10m"), Rig::new("cooldown=10m"));
    for _ in 0..40 {
        steady.repeat(TIMEOUT, "1m", "7m");
        restarted.repeat(TIMEOUT, "1m", "7m").restart("0");
    }
    assert_eq!(restarted.story(), steady.story());
}

#[test]
fn spared_lines_can_be_read_and_then_need_no_reminder() {
    let mut rig = Rig::new("cooldown=10m");
    rig.repeat(TIMEOUT, "1m", "3m");
    let excerpt = rig.inbox.backlog(&app(), 4096);
    assert_eq!(excerpt.text, [TIMEOUT; 3].join("\n"));
    rig.inbox.handle_read(&app(), &excerpt);
    assert_eq!((rig.wait("1d").wakes.len(), rig.inbox.spared(&app())), (1, 2));
}

#[test]
fn the_memory_is_bounded_says_so_and_goes_with_its_job() {
    let mut rig = Rig::new("cooldown=7d refill=1s");
    for batch in 0..70 {
        let line = |kind: usize| format!("ERROR {0} {0}x {0}y", word(batch * 30 + kind));
        rig.write(&(0..30).map(line).collect::<Vec<_>>().join("\n")).wait("2s");
    }
    assert_eq!(rig.saved_kinds(), 2048);
    assert_eq!(rig.story().matches("[watch: the memory holds 2048 kinds").count(), 1);
    assert!(rig.write("ERROR a ax ay").wait("1s").last().ends_with("ERROR a ax ay"));
    rig.end().inbox.forget_job(&app());
    assert_eq!(rig.saved_kinds(), 0);
}

#[test]
fn a_cooldown_is_suggested_once_and_only_where_wakes_repeat() {
    let mut rig = Rig::new("");
    rig.repeat(TIMEOUT, "2m", "1h").restart("1m").repeat(TIMEOUT, "2m", "1h");
    assert_eq!((rig.wakes.len(), &rig.repetitive[..]), (60, &[app()][..]));
    assert!(rig.inbox.is_repetitive(&app()));

    let mut rig = Rig::new("");
    for kind in 0..20 {
        rig.write(&format!("ERROR {0} {0}", word(kind))).wait("2m");
    }
    assert!(rig.repetitive.is_empty());
}

#[test]
fn a_watch_that_cools_down_does_so_at_its_fiftieth_notice_whatever_restarts() {
    let mut rig = Rig::new("cools_down=true");
    rig.repeat(TIMEOUT, "1m", "30m").restart("1s").repeat(TIMEOUT, "1m", "25m");
    assert_eq!(rig.wakes.len(), 50, "{}", rig.story());
    assert!(rig.last().contains("[watch: after 50 notices this watch takes a cooldown of 10m"));
    rig.restart("1s").write(TIMEOUT).wait("1m");
    assert_eq!(rig.wakes.len(), 50, "{}", rig.story());
    assert!(rig.write(GONE).wait("1s").last().contains(GONE));
    assert_eq!(rig.story().matches("takes a cooldown").count(), 1);

    assert_eq!(Rig::new("").repeat(TIMEOUT, "1m", "55m").wakes.len(), 55);
}
