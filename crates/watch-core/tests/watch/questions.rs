//! A command waits for an answer.

use crate::rig::Rig;

#[test]
fn a_question_is_told_past_any_pattern_and_is_no_stall() {
    for mut rig in [Rig::new(|_, _| {}), Rig::auto()] {
        rig.write("3 tables\nDrop them? [y/N] ").wait(3_600_000);
        assert_eq!(rig.story(), "@2020\n[watch: asks: Drop them? [y/N]]");
    }
}

#[test]
fn one_that_the_command_answers_itself_is_not() {
    let mut rig = Rig::new(|settings, _| settings.takes_input = true);
    rig.write("Continue? [Y/n] ").wait(500).write("y\ninstalling\n").wait(60_000);
    assert_eq!(rig.story(), "");
}

#[test]
fn one_that_is_heard_anyway_is_said_once() {
    let mut rig = Rig::new(|settings, _| settings.filter.patterns.clear());
    assert_eq!(rig.write("Password: ").wait(60_000).bodies(), ["Password:  [unfinished]"]);
}
