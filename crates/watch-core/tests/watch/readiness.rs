//! A server is up, or late.

use insta::assert_snapshot;
use watch_core::{ReadyTeller, SourceEnd, Terms, Watched};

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
fn what_stands_in_the_way_is_said_when_it_is_late_and_when_it_ends() {
    let mut rig = server(|terms| terms.ready_timeout = seconds(5));
    rig.act(|watch, _| watch.handle_probe(Err("port 80 is another's".into())));
    assert_snapshot!(rig.write("binding\n").wait(6000).exit(1).story(), @r"
    @5020
    [watch: not ready after 5s]
    [watch: port 80 is another's]
    [watch: last lines: binding]
    @6000 failed: stream died (exit code: 1)
    remark: port 80 is another's
    last: binding
    ");
}

#[test]
fn a_watch_of_nothing_but_probes_completes_when_they_are_ready() {
    let mut rig = server(|terms| terms.watched = Watched::Probes);
    rig.act(|watch, _| watch.handle_probe(Err("it answers 503".into()))).wait(1000);
    rig.act(|watch, _| watch.handle_probe(Ok(())));
    assert_eq!(rig.story(), "@1000\n[watch: ready]\n@1000 completed: ready");
}

#[test]
fn a_timer_ends_with_its_note() {
    let mut rig = Rig::new(|_, terms| {
        terms.watched = Watched::Stream;
        terms.note = Some("check the deploy".into());
    });
    assert_eq!(rig.end(SourceEnd::TimeIsUp).story(), "@0 completed: time is up: check the deploy");
}

#[test]
fn a_server_that_ends_before_it_is_ready_shows_its_last_lines() {
    let mut rig = server(|_| {});
    rig.write("nothing to serve\n").exit(0);
    assert_eq!(rig.settlement.unwrap().1.last_lines, ["nothing to serve"]);
}
