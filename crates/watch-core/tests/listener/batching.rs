//! When notices come, and when the listener stops.

use std::time::Duration;

use watch_core::Seen;

use crate::rig::{Rig, pattern};

#[test]
fn a_lone_line_comes_after_the_linger_and_a_burst_is_one_notice() {
    let mut rig = Rig::hearing("");
    rig.write("one\n").wait(1000).write("a\n").wait(10).write("b\n").wait(1000);
    assert_eq!(rig.times(), [20, 1030]);
    assert_eq!(
        rig.texts(),
        ["[watch app · watch-1] 1 line:\none", "[watch app · watch-1] 2 lines:\na\nb"]
    );
    assert_eq!(rig.listener.deadline(), None);
}

#[test]
fn a_chatty_source_gives_one_notice_a_window() {
    for gap in [7, 50] {
        let mut rig = Rig::hearing("");
        (0..1000 / gap).for_each(|_| _ = rig.write("chatter\n").wait(gap));
        let times = rig.wait(1000).times();
        assert!(
            times.windows(2).all(|pair| (300..=310).contains(&(pair[1] - pair[0]))),
            "{times:?}"
        );
        assert_eq!(rig.lines().len() as u64, 1000 / gap);
    }
}

#[test]
fn unheard_lines_do_not_extend_the_linger() {
    let mut rig = Rig::hearing("hit");
    rig.write("hit\n").wait(15).write("miss\n").wait(100);
    assert_eq!(rig.times(), [20]);
}

#[test]
fn urgent_and_until_lines_pass_any_filter() {
    let mut rig = Rig::new("warn", |settings| {
        settings.filter.exclude = pattern("noise");
        settings.filter.urgent = pattern("fire");
        settings.filter.until = pattern("Ready");
    });
    rig.write("warn noise\nwarn\nfire noise\nReady noise\r\nwarn later\n");
    assert_eq!(rig.lines(), ["warn", "fire noise", "Ready noise"]);
    assert!(rig.notices[0].1.is_urgent());
    assert!(rig.listener.has_matched_until());
    assert_eq!(rig.listener.mark(0), Some((40, 40)), "a resumed watch starts at the next line");
}

#[test]
fn silence_is_said_once_and_rearms() {
    let mut rig = Rig::new("hit", |settings| {
        settings.silence = Some(Duration::from_secs(5));
    });
    rig.wait(60_000).write("miss\n").wait(60_000);
    assert_eq!(rig.times(), [5020, 65_020]);
    assert_eq!(
        rig.bodies(),
        ["[watch: silent for 5s]", "[watch: silent for 5s]\n[watch: last lines: miss]"]
    );
}

#[test]
fn until_also_looks_at_a_silent_first_run() {
    let mut rig = Rig::new("", |settings| {
        (settings.seen, settings.filter.until) = (Some(Seen::new(true)), pattern("done"));
    });
    assert_eq!(rig.write("old\ndone\n").wait(100).lines(), ["done"]);
}

#[test]
fn a_line_that_a_pattern_cannot_decide_is_heard_with_a_remark() {
    let mut rig = Rig::hearing(r"^(a+)+\1(?=b)");
    rig.write("a".repeat(60) + "\n").close();
    assert_eq!(rig.lines().len(), 1);
    assert!(rig.bodies()[0].contains("\n[watch: a pattern reached its work limit"));
}

#[test]
fn context_is_as_in_grep_across_reads() {
    let mut rig = Rig::new("hit", |settings| (settings.before, settings.after) = (2, 1));
    rig.write("1\n2\n")
        .write("3\nhit a\n")
        .wait(100)
        .write("4\n5\n6\n7\nhit b\n8\nhit c\n")
        .wait(1000);
    rig.write("late\n").wait(1000).write("hit d\n").wait(1000).write("last\n").close();
    assert_eq!(rig.bodies(), ["2\n3\nhit a\n4\n--\n6\n7\nhit b\n8\nhit c", "late\nhit d", "last"]);
    assert_eq!(rig.lines(), ["hit a", "hit b", "hit c", "hit d"]);
}

#[test]
fn lines_of_two_streams_stay_in_order_of_arrival() {
    for queue in [false, true] {
        let mut rig = Rig::new("", |settings| settings.queue = queue);
        rig.write("1\n2\n").write_beside(0, "3\n4\n").write("5\n").write_beside(4, "6\n").wait(100);
        assert_eq!(rig.bodies(), ["1\n2\n3\n4\n5\n6"]);
    }
}

#[test]
fn a_match_in_the_until_lines_context_is_heard() {
    let mut rig = Rig::new("ERROR", |settings| {
        (settings.filter.until, settings.after) = (pattern("Ready"), 2)
    });
    assert_eq!(rig.write("Ready\nok\nERROR a\nERROR b\n").lines(), ["Ready", "ERROR a"]);
}
