//! A server is up, or late.

use insta::assert_snapshot;
use watch_core::{ReadyTeller, Terms};

use crate::rig::{Rig, pattern, seconds};

fn server(adjust: impl FnOnce(&mut Terms)) -> Rig {
    Rig::new(|settings, terms| {
        settings.filter.ready = pattern("listening");
        settings.filter.exclude = pattern("listening");
        terms.tells_when_ready = true;
        adjust(terms);
    })
}

#[test]
fn it_is_said_once_whatever_the_filter_and_spends_no_event() {
    let mut rig = server(|terms| terms.max_events = 1);
    rig.write("starting\nlistening on :80\nlistening on :443\n").wait(1000);
    rig.write("listening again\n").wait(1000);
    assert_eq!(rig.story(), "@20\nlistening on :80\n[watch: ready]");
}

#[test]
fn a_late_server_is_told_of_and_may_still_get_ready() {
    let mut rig = server(|terms| terms.ready_timeout = seconds(5));
    rig.write("migrating\n").wait(9000).write("listening\n").wait(9000);
    assert_snapshot!(rig.story(), @r"
    @5020
    [watch: not ready after 5s]
    [watch: last lines: migrating]
    @9020
    listening
    [watch: ready]
    ");
}

#[test]
fn a_waiter_gets_the_words_and_a_notice_has_them_only_if_it_gives_up() {
    let mut rig = server(|terms| terms.ready_timeout = seconds(5));
    rig.watch.set_ready_teller(ReadyTeller::Waiter);
    rig.wait(9000).write("listening\n").wait(1000);
    assert_eq!(rig.watch.ready_text(), Some("listening\n[watch: ready]"));
    assert!(rig.notices.is_empty());
    rig.act(|watch, _| watch.set_ready_teller(ReadyTeller::LateNotice)).wait(1000);
    assert_eq!(rig.bodies(), ["listening\n[watch: ready]"]);
}

#[test]
fn a_port_that_was_taken_before_is_doubted() {
    let mut rig = server(|terms| terms.taken_port = Some(80));
    assert_snapshot!(rig.act(|watch, _| watch.handle_port_open()).wait(1000).story(), @r"
    @20
    [watch: ready]
    [watch: port 80 accepted before the command started, so that may be another process]
    ");
}

#[test]
fn a_server_that_ends_before_it_is_ready_shows_its_last_lines() {
    let mut rig = server(|_| {});
    rig.write("nothing to serve\n").exit(0);
    assert_eq!(rig.settlement.unwrap().1.last_lines, ["nothing to serve"]);
}
