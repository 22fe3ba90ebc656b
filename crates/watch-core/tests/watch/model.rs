//! A watch ends as a plain model says, however often it is suspended and resumed.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use watch_core::{Carryover, Status, Watched};

use crate::rig::{Rig, pattern};

/// Long enough for a line's notice to go.
const STEP_MILLIS: u64 = 1000;

#[derive(Debug, Clone, Copy)]
enum Step {
    Heard { is_news: bool },
    Unheard,
    UntilLine,
    Run { code: i32 },
    Restart { down_steps: u64 },
    Exit { code: i32 },
    Disarm,
}

#[derive(Debug, Clone, Copy)]
struct Asked {
    max_events: u64,
    timeout_steps: Option<u64>,
    has_until: bool,
}

/// What the owner can tell.
#[derive(Debug, Default, PartialEq)]
struct Outcome {
    lines: u64,
    failures_told: usize,
    /// The status, and how the detail begins.
    end: Option<(Status, String)>,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        8 => any::<bool>().prop_map(|is_news| Step::Heard { is_news }),
        4 => Just(Step::Unheard),
        1 => Just(Step::UntilLine),
        6 => (0..3).prop_map(|code| Step::Run { code }),
        6 => (0..3u64).prop_map(|down_steps| Step::Restart { down_steps }),
        1 => (0..2).prop_map(|code| Step::Exit { code }),
        1 => Just(Step::Disarm),
    ];
    prop::collection::vec(step, 0..30)
}

fn asked() -> impl Strategy<Value = Asked> {
    (0..6u64, prop::option::of(1..30u64), any::<bool>()).prop_map(
        |(max_events, timeout_steps, has_until)| Asked { max_events, timeout_steps, has_until },
    )
}

fn expected(asked: Asked, steps: &[Step]) -> Outcome {
    let mut outcome = Outcome::default();
    let (mut age, mut events, mut last_code) = (0, 0, 0);
    let completed = |word| match asked.has_until {
        true => (Status::Failed, "ended"),
        false => (Status::Completed, word),
    };
    for &step in steps {
        let mut end = None;
        age += 1;
        match step {
            Step::Heard { is_news } => {
                outcome.lines += 1;
                events += u64::from(is_news);
                if is_news && events == asked.max_events {
                    end = Some(completed("event"));
                }
            }
            Step::UntilLine if asked.has_until => {
                outcome.lines += 1;
                end = Some((Status::Completed, "until"));
            }
            Step::UntilLine | Step::Unheard => {}
            Step::Run { code } => {
                let is_told = code != 0 && code != last_code && !asked.has_until;
                outcome.failures_told += usize::from(is_told);
                last_code = code;
            }
            Step::Restart { down_steps } => age += down_steps,
            Step::Exit { code: 0 } => end = Some(completed("stream")),
            Step::Exit { .. } => end = Some((Status::Failed, "stream")),
            Step::Disarm => end = Some((Status::Killed, "watch")),
        }
        let is_late = asked.timeout_steps.is_some_and(|timeout| age >= timeout);
        if let Some((status, word)) = end.or(is_late.then_some((Status::Failed, "timed"))) {
            outcome.end = Some((status, word.to_owned()));
            break;
        }
    }
    outcome
}

fn arm(asked: Asked, age_steps: u64, carryover: Carryover) -> Rig {
    let duration = |steps| Duration::from_millis(steps * STEP_MILLIS);
    Rig::new(|settings, terms| {
        if asked.has_until {
            settings.filter.until = pattern("finished");
        }
        terms.watched = Watched::RepeatedCommand(duration(1));
        terms.max_events = asked.max_events;
        terms.timeout = asked.timeout_steps.map(duration);
        terms.age = duration(age_steps);
        terms.carryover = carryover;
    })
}

fn observed(asked: Asked, steps: &[Step]) -> Outcome {
    let mut rigs = vec![arm(asked, 0, Carryover::default())];
    let mut age = 0;
    for &step in steps {
        let rig = rigs.last_mut().unwrap();
        match step {
            Step::Heard { is_news } => {
                rig.is_news = is_news;
                rig.write("error\n");
            }
            Step::Unheard => _ = rig.write("fine\n"),
            Step::UntilLine => _ = rig.write("finished\n"),
            Step::Run { code } => _ = rig.end_run(code, 0),
            Step::Exit { code } => _ = rig.exit(code),
            Step::Disarm => _ = rig.act(|watch, _| watch.disarm()),
            Step::Restart { down_steps } => {
                let carryover = rig.act(|watch, _| watch.suspend()).watch.carryover();
                assert!(rig.settlement.is_none(), "a restart settles nothing");
                age += down_steps;
                rigs.push(arm(asked, age, carryover));
            }
        }
        age += 1;
        if rigs.last_mut().unwrap().wait(STEP_MILLIS).watch.is_over() {
            break;
        }
    }
    let settlement = rigs.last().unwrap().settlement.as_ref();
    Outcome {
        lines: rigs.iter().flat_map(|rig| &rig.notices).map(|(_, notice)| notice.count()).sum(),
        failures_told: rigs.iter().map(|rig| rig.story().matches("a run failed").count()).sum(),
        end: settlement
            .map(|(_, end)| (end.status, end.detail.split(' ').next().unwrap().to_owned())),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn restarts_change_neither_what_is_heard_nor_how_it_ends(asked in asked(), steps in steps()) {
        prop_assert_eq!(observed(asked, &steps), expected(asked, &steps));
    }
}
