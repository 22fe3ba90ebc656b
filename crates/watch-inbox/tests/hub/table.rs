//! Which jobs are admitted, how they are named, and how long they and their owners are remembered.

use std::time::Duration;

use watch_core::Status;
use watch_inbox::{Address, HubEvent, JobRequest, MAX_MUTES, MuteAuthor, MuteOrder, Reader, Take};

use crate::rig::{MINUTE, Named, OWNER, Rig, ended};

fn admit(rig: &Rig, owner: &str, id: &str, replaces: Option<&str>) -> Result<(), String> {
    let terms = Named(id.to_owned()).terms();
    rig.hub.admit(owner, Some(id), replaces, terms).map_err(|refusal| refusal.to_string())
}

#[test]
fn the_cap_counts_an_owners_running_jobs_but_not_one_that_gives_way() {
    let mut rig = Rig::new(|rules| rules.max_watches = 2);
    rig.report("over", "", ended());
    rig.hear("a", "");
    rig.hear("b", "");
    rig = rig.crash();
    assert!(admit(&rig, OWNER, "c", None).unwrap_err().contains("of 2 watches is reached (a, b)"));
    assert!(admit(&rig, OWNER, "c", Some("over")).is_err());
    assert_eq!(admit(&rig, OWNER, "c", Some("a")), Ok(()));
    assert_eq!(admit(&rig, "another", "c", None), Ok(()));
}

#[test]
fn only_its_owner_takes_up_a_suspended_job_and_its_tally_goes_on() {
    let mut rig = Rig::new(|_| {});
    rig.arm("a", "app");
    rig.hub.handle_activity("a", 7, None);
    rig.hear("a", "one");
    assert!(admit(&rig, OWNER, "a", None).unwrap_err().contains("is taken"));
    rig.hub.handle_stopped("a");
    assert_eq!(admit(&rig, OWNER, "a", None), Ok(()));

    rig = rig.crash();
    assert!(admit(&rig, "another", "a", None).is_err());
    assert_eq!(admit(&rig, OWNER, "a", None), Ok(()));
    rig.arm("a", "app");
    rig.hub.handle_activity("a", 3, None);
    let wake = rig.turn();
    let tally = rig.hub.job("a").unwrap().tally;
    assert_eq!((tally.read, tally.heard, tally.wakes, tally.bytes), (10, 1, 1, wake.len() as u64));
}

#[test]
fn an_owner_that_collects_nothing_may_arm_only_standing_jobs() {
    let mut rig = Rig::new(|_| {});
    for number in 0..256 {
        rig.report(&format!("build-{number}"), "", ended());
    }
    assert!(admit(&rig, OWNER, "next", None).unwrap_err().contains("settled unread"));
    assert_eq!(admit(&rig, OWNER, "standing", None), Ok(()));
    rig.collect();
    assert_eq!(admit(&rig, OWNER, "next", None), Ok(()));
}

#[test]
fn an_id_that_a_host_chose_is_not_generated_again() {
    let mut rig = Rig::new(|_| {});
    rig.arm("watch-2", "the host's");
    assert_eq!(rig.arm("", "app").as_str(), "watch-3");
    assert_eq!(rig.crash().arm("", "app").as_str(), "watch-4");
}

#[test]
fn a_label_means_the_running_job_or_else_the_newest() {
    let mut rig = Rig::new(|_| {});
    let (older, newer) = (rig.arm("", "build"), rig.arm("", "build"));
    let refusal = rig.hub.resolve(OWNER, "build").unwrap_err();
    assert_eq!(refusal.to_string(), "watch-1, watch-2 are all labelled \"build\"; give an id");
    rig.hub.kill(&newer);
    assert_eq!(rig.hub.resolve(OWNER, "build").as_ref(), Ok(&older));
    rig.hub.kill(&older);
    assert_eq!(rig.hub.resolve(OWNER, "build"), Ok(newer));
    assert!(rig.hub.resolve("another", "watch-1").is_err());
}

#[test]
fn standing_jobs_are_listed_while_they_run() {
    let mut rig = Rig::new(|_| {});
    for id in ["standing-c", "other", "standing-over", "standing-b", "standing-a"] {
        rig.arm(id, "app");
    }
    rig.report("standing-over", "", ended());
    for _ in 0..2 {
        let (first, more) = rig.hub.standing_jobs(OWNER, 2);
        assert_eq!((&*first[0].id, &*first[1].id, more), ("standing-c", "standing-b", 1));
        rig = rig.crash();
    }
}

#[test]
fn the_newest_settled_jobs_are_remembered_and_the_others_leave_no_record() {
    let mut rig = Rig::new(|_| {});
    let old = rig.arm("hosted", "app");
    for number in 0..40 {
        rig.report(&format!("build-{number:02}"), "done", ended());
        rig.collect();
    }
    assert!(rig.hub.job("build-06").is_none() && rig.hub.job("build-07").is_some());
    assert!(rig.events.contains(&HubEvent::Forgotten("build-06".into())));
    assert!(!rig.records.keys().any(|key| key.contains("build-06")));

    rig.hub.kill(&old);
    let settlement = rig.hub.job("hosted").unwrap().settlement.as_ref();
    assert_eq!(settlement.unwrap().status, Status::Killed, "an old job outlasts its own end");
}

fn order<'a>(job: Option<&'a str>, pattern: Option<&'a str>, duration: Duration) -> MuteOrder<'a> {
    MuteOrder { job, pattern, duration, ..MuteOrder::default() }
}

#[test]
fn nobody_renews_the_mute_of_another_author() {
    let mut rig = Rig::new(|_| {});
    let log = rig.arm("log", "app");
    let by_operator = MuteOrder { reason: Some("deploy"), ..order(None, None, 9 * MINUTE) };
    let by_model = MuteOrder { author: MuteAuthor::Model, ..order(None, None, MINUTE) };
    for order in [by_operator, by_model, order(None, None, 5 * MINUTE)] {
        rig.hub.mute(OWNER, order).unwrap();
    }
    let mutes = rig.hub.inbox(OWNER).unwrap().mutes(&log, rig.now().instant);
    let words: Vec<_> = mutes.iter().map(|mute| (mute.author(), mute.reason())).collect();
    assert_eq!(words, [(MuteAuthor::Operator, Some("deploy")), (MuteAuthor::Model, None)]);
    assert_eq!(mutes[0].until(), mutes[1].until() + 4 * MINUTE);
}

#[test]
fn the_number_of_mutes_is_bounded() {
    let mut rig = Rig::new(|_| {});
    rig.arm("log", "app");
    for number in 0..MAX_MUTES {
        rig.hub.mute(OWNER, order(None, Some(&number.to_string()), MINUTE)).unwrap();
    }
    let refusal = rig.hub.mute(OWNER, order(None, None, MINUTE)).unwrap_err();
    assert!(refusal.to_string().starts_with("log has 32 mutes already"), "{refusal}");
    rig.hub.mute(OWNER, order(None, Some("0"), 2 * MINUTE)).unwrap();
}

#[test]
fn a_refused_mute_mutes_nothing_and_a_queue_is_passed_over() {
    let mut rig = Rig::new(|_| {});
    let (log, _) = (rig.arm("log", "app"), rig.arm("q", "app"));
    let mut refusal = |job, pattern, duration| {
        rig.hub.mute(OWNER, order(job, pattern, duration)).unwrap_err().to_string()
    };
    assert!(refusal(None, None, Duration::ZERO).contains("out of range"));
    assert!(refusal(None, Some(""), MINUTE).contains("empty pattern"));
    assert!(refusal(Some("q"), None, MINUTE).contains("a queue delivers every line"));
    refusal(None, Some("("), MINUTE);
    assert_eq!(rig.hub.unmute(OWNER, None, watch_inbox::MuteAuthor::Operator), Ok(Vec::new()));

    assert_eq!(rig.hub.mute(OWNER, order(None, None, MINUTE)), Ok(vec![log.clone()]));
    rig.hear("log", "noise");
    assert!(rig.take(Take::Turn, MINUTE / 2).is_none());
    assert_eq!(rig.hub.unmute(OWNER, None, watch_inbox::MuteAuthor::Operator), Ok(vec![log]));
}

#[test]
fn a_mirror_gets_a_copy_that_is_neither_stored_nor_counted() {
    let mut rig = Rig::new(|_| {});
    let mirror = Address::of(OWNER).mirror();
    rig.hub.with_inbox(&mirror, |_| ());
    rig.report("a", "one", ended());
    let records = rig.records.clone();
    let copy = rig.hub.poll_wake(&mirror, Take::Free(None)).unwrap();
    rig.save();
    assert_eq!(rig.records, records);
    assert_eq!(rig.turn(), copy.text);
    assert_eq!(rig.hub.job("a").unwrap().tally.wakes, 1);
}

#[test]
fn owners_without_a_job_are_not_kept_without_bound() {
    let mut rig = Rig::new(|_| {});
    let owners: Vec<_> = (0..1000).map(|number| format!("owner-{number}")).collect();
    let kept = |rig: &Rig| owners.iter().filter_map(|owner| rig.hub.inbox(owner)).count();
    for owner in &owners {
        for busy in [true, false] {
            rig.hub.with_inbox(&Address::of(owner), |inbox| inbox.set_busy(busy));
        }
    }
    rig.save();
    assert_eq!((kept(&rig), rig.records.len()), (0, 2), "only the format and the clock are stored");
    for owner in &owners {
        let reader = Reader::Advice("ask".into());
        rig.hub.with_inbox(&Address::of(owner), |inbox| inbox.set_reader(reader));
    }
    assert!((200..300).contains(&kept(&rig)));
}
