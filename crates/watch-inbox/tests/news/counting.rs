//! Whatever the rules and the history, every heard line is shown or counted, once.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use watch_inbox::Muted;

use crate::rig::{Rig, app, span};

const LINES: [&str; 4] = ["ERROR one", "ERROR two 404", "ERROR two 500", "PANIC three"];
const WAITS: [&str; 4] = ["1s", "20s", "4m", "3h"];
const OPTIONS: [&str; 5] =
    ["", "cooldown=1m", "threshold=5/1m", "cooldown=5m threshold=3/1m", "cooldown=1h cap=5"];

/// The sum of the numbers that follow `words`.
fn sum_after(story: &str, words: &str) -> u64 {
    let number = |rest: &str| rest.split(' ').next().unwrap().parse::<u64>().unwrap();
    story.split(words).skip(1).map(number).sum()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn nothing_spared_goes_uncounted(
        options in prop::sample::select(&OPTIONS[..]),
        steps in prop::collection::vec((0..10_usize, 0..4_usize, 1..150_usize), 1..30),
    ) {
        let mut rig = Rig::new(options);
        let mut heard = 0;
        for (action, choice, times) in steps {
            match action {
                0 => drop(rig.restart(WAITS[choice])),
                1 => rig.inbox.mute(&app(), &Muted::default(), span(WAITS[choice]), rig.now),
                2 => rig.inbox.set_busy(true),
                3 => rig.inbox.set_busy(false),
                _ => {
                    let times = if action == 4 { times } else { 1 };
                    rig.write(&vec![LINES[choice]; times].join("\n")).wait(WAITS[times % 4]);
                    heard += times as u64;
                }
            }
            rig.wait(WAITS[action % 3]);
        }
        rig.inbox.set_busy(false);
        let story = rig.end().wait("2d").story();
        let remarked = sum_after(&story, "[watch: muted ") + sum_after(&story, "held back ");
        let shown_after_mutes = sum_after(&story, "above are the ");
        prop_assert_eq!(rig.counted + remarked - shown_after_mutes, heard, "{}", story);
    }
}
