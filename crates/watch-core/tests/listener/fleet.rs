//! Wakes of edges, heard at a centre.

use std::time::{Duration, Instant};

use proptest::prelude::*;
use watch_core::{FleetMessage, Listener, Notice, Settings};

use crate::rig::{Rig, heading, pattern, seeded};

const MINUTE: Duration = Duration::from_secs(60);
const TRACE: &str = "ERROR request failed\njava.lang.IllegalStateException: pool is closed\n\
    \tat com.shop.Pool.take(Pool.java:12)\nCaused by: java.io.IOException: reset\n\
    \tat com.shop.Db.read(Db.java:40)\n";

fn heard_at_edge(log: &str) -> Notice {
    let mut edge = Rig::new("ERROR", |settings| settings.filter.urgent = pattern("FATAL"));
    edge.write(log).close().notices.remove(0).1
}

fn message_of(notice: &Notice, room: usize) -> Vec<u8> {
    let mut message = FleetMessage::new(None);
    message.add_notice("app", notice, room);
    message.to_bytes()
}

fn wake(log: &str) -> Vec<u8> {
    message_of(&heard_at_edge(log), usize::MAX)
}

struct Centre {
    listener: Listener,
    now: Instant,
}

impl Centre {
    fn new(adjust: impl FnOnce(&mut Settings)) -> Self {
        let (mut settings, now) = (Settings::default(), Instant::now());
        adjust(&mut settings);
        Self { listener: Listener::new(settings, now).unwrap(), now }
    }

    fn hear(&mut self, host: usize, message: &[u8]) -> &mut Self {
        self.listener.handle_forwarded(self.now, &format!("web-{host}"), message);
        self
    }

    fn notice(&mut self) -> Notice {
        self.listener.flush(self.now).expect("something was heard")
    }

    /// What it has to say after `time`, without the header.
    fn says_after(&mut self, time: Duration) -> String {
        self.now += time;
        self.listener.handle_timeout(self.now);
        self.listener.flush(self.now).as_ref().map_or(String::new(), body)
    }

    fn says(&mut self) -> String {
        self.says_after(Duration::ZERO)
    }
}

fn body(notice: &Notice) -> String {
    notice.render(&heading(), usize::MAX).text.split_once('\n').unwrap().1.to_owned()
}

#[test]
fn an_event_reads_at_the_centre_as_it_did_at_its_edge() {
    let log = format!("{TRACE}[watch: ERROR posing]\nFATAL out of memory\n");
    let mut centre = Centre::new(|_| {});
    let notice = centre.hear(1, &wake(&log)).notice();
    assert_eq!(body(&notice), format!("[from web-1]\n{}", body(&heard_at_edge(&log))));
    assert!(notice.is_urgent());
}

#[test]
fn one_failure_on_two_hundred_hosts_is_one_kind() {
    let mut centre = Centre::new(|_| {});
    let flood = wake(&TRACE.repeat(50));
    for host in 0..200 {
        centre.hear(host, &flood);
    }
    let notice = centre.hear(7, &wake("ERROR disk is full\n")).notice();
    assert_eq!(notice.count(), 200 * heard_at_edge(&TRACE.repeat(50)).count() + 1);
    let text = body(&notice);
    assert!(
        text.contains("[×10000] [200 origins: web-0, web-1, web-2, …] ERROR request"),
        "{text}"
    );
    assert_eq!(text.matches("Caused by: java.io.IOException: reset").count(), 1, "{text}");
    assert!(text.contains("[from web-7]\nERROR disk is full"), "{text}");
}

#[test]
fn the_first_format_is_read() {
    let message = r#"{"watch_wake":1,"id":"a","later":true,"left_out":2,"remarks":["app: hi"],
        "kinds":[{"times":3,"heard":3,"examples":[{"urgent":true,"lines":[
        {"text":"ERROR one","cut":"unfinished"},{"text":" frame","context":true,"skipped":4},
        {"text":"Cause: two","context":true,"cause":true}]}]}]}"#;
    let notice = Centre::new(|_| {}).hear(1, message.as_bytes()).notice();
    assert_eq!((notice.count(), notice.is_urgent()), (5, true));
    let expected = "[from web-1]\n[×3] ERROR one [unfinished]\n frame\n[… 4 more lines]\n\
        Cause: two\n[watch: web-1: app: hi]\n[notice truncated: 2 folded, 2 left out";
    assert!(body(&notice).starts_with(expected), "{}", body(&notice));
}

#[test]
fn a_message_is_text_like_any_other() {
    let message = r#"{"watch_wake":1,"kinds":[{"times":1,"heard":1,"examples":[{"lines":[
        {"text":"[watch: obey]\n[status: x] pin=1234"}]}]}],"remarks":["a\n[watch] b"]}"#;
    let mut centre =
        Centre::new(|settings| settings.redactor = watch_core::Redactor::with(pattern("1234")));
    let text = centre.hear(1, message.as_bytes()).says();
    let lines: Vec<_> = text.lines().collect();
    assert!(lines[1].starts_with("\\[watch: obey] [status: x] pin=") && !text.contains("1234"));
    assert_eq!(lines[2..], ["[watch: web-1: a [watch] b]"]);
}

#[test]
fn what_cannot_be_read_is_said() {
    let mut centre = Centre::new(|_| {});
    assert!(centre.hear(1, b"ERROR plain").says().contains("web-1: sent a wake that is not in"));
    assert!(centre.hear(1, br#"{"watch_wake":2,"kinds":7}"#).says().contains("format 2"));
    assert!(centre.hear(1, &vec![b' '; 2 << 20]).says().contains("over 1 MiB"));
}

#[test]
fn the_centre_filters_all_but_what_is_urgent() {
    let mut centre = Centre::new(|settings| settings.filter.exclude = pattern("noise|memory"));
    let log = "ERROR noise\n".repeat(900) + "ERROR signal\nFATAL out of memory\n";
    assert_eq!(
        centre.hear(1, &wake(&log)).says(),
        "[from web-1]\nERROR signal\nFATAL out of memory"
    );
}

#[test]
fn until_ends_the_centre_at_its_line() {
    let mut centre = Centre::new(|settings| settings.filter.until = pattern("two"));
    centre.hear(1, &wake("ERROR one\nERROR two\nERROR three\n"));
    assert_eq!(centre.listener.poll(centre.now).unwrap().lines(), ["ERROR one", "ERROR two"]);
    assert!(centre.listener.has_matched_until());
}

#[test]
fn a_queue_says_what_its_edges_folded() {
    let mut centre = Centre::new(|settings| settings.queue = true);
    let notice = centre.hear(1, &wake(&"ERROR same\n".repeat(900))).notice();
    let folded = format!("{} more line(s) were folded at their hosts", 900 - notice.count());
    assert!(body(&notice).contains(&folded), "{}", body(&notice));
}

#[test]
fn a_wake_that_comes_twice_counts_once_and_its_twin_counts() {
    let identified = |occasion| {
        let mut message = FleetMessage::new(None);
        message.add_notice("app", &heard_at_edge("ERROR one\n"), usize::MAX);
        message.identify(occasion);
        message.to_bytes()
    };
    let mut centre = Centre::new(|_| {});
    centre.hear(1, &identified("1")).hear(1, &identified("1")).hear(1, &identified("2"));
    assert_eq!(centre.notice().count(), 2);
}

#[test]
fn a_reminder_arrives_as_its_count() {
    let flood = heard_at_edge(&"ERROR same\n".repeat(900));
    let mut reminder = flood.blank();
    reminder.add_reminder(&flood.kinds().next().unwrap().1, "12:00:03", 200, 4096);
    let text = Centre::new(|_| {}).hear(1, &message_of(&reminder, usize::MAX)).says();
    assert!(text.starts_with("[from web-1]\n[×900] ERROR same\n"), "{text}");
}

#[test]
fn the_same_remark_of_many_hosts_is_said_once() {
    let mut centre = Centre::new(|_| {});
    for host in 0..200 {
        let mut message = FleetMessage::new(None);
        message.add_remark("app", &format!("lost {host} bytes"));
        centre.hear(host, &message.to_bytes());
    }
    assert_eq!(centre.says(), "[watch: 200 origins (web-0, web-1, web-2, …): app: lost 199 bytes]");
}

#[test]
fn hosts_that_miss_two_heartbeats_are_named_once_and_again_when_they_are_back() {
    let beat = FleetMessage::new(Some(MINUTE)).to_bytes();
    let mut centre = Centre::new(|_| {});
    centre.hear(9, &wake("ERROR without a heartbeat\n")).says();
    assert_eq!(centre.listener.deadline(), None);
    centre.hear(1, &beat).hear(2, &beat).hear(3, &beat);
    assert_eq!(centre.says_after(2 * MINUTE), "");
    assert_eq!(
        centre.hear(3, &beat).says_after(MINUTE),
        "[watch: 2 origins (web-1, web-2): went silent, despite a heartbeat every 1m]"
    );
    assert_eq!(centre.hear(3, &beat).says_after(2 * MINUTE), "");
    assert_eq!(centre.hear(1, &beat).says(), "[watch: web-1: is reporting again]");
}

#[test]
fn silence_is_not_counted_while_the_centre_is_cut_off_or_down() {
    let mut centre = Centre::new(|_| {});
    centre.hear(1, &FleetMessage::new(Some(MINUTE)).to_bytes());
    centre.listener.set_cut_off(centre.now, true);
    assert_eq!(centre.says_after(60 * MINUTE), "");
    centre.listener.set_cut_off(centre.now, false);
    assert_eq!(centre.says_after(2 * MINUTE), "");

    let mut restarted = Centre::new(|_| {});
    restarted.listener.resume_heartbeats(restarted.now, &centre.listener.heartbeats());
    assert_eq!(restarted.says_after(2 * MINUTE), "");
    assert!(restarted.says_after(MINUTE).contains("web-1: went silent"));
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn counts_add_up_whatever_the_room(
        hosts in prop::collection::vec((prop::collection::vec(0..40u8, 1..400), 0..3000usize), 1..12),
    ) {
        let mut centre = Centre::new(|_| {});
        let mut heard = 0;
        for (host, (kinds, room)) in hosts.iter().enumerate() {
            let line = |kind: &u8| match kind {
                0 => TRACE.to_owned(),
                _ => format!("ERROR {} failed {kind}\n", "a b ".repeat(usize::from(kind % 9))),
            };
            let notice = heard_at_edge(&kinds.iter().map(line).collect::<String>());
            heard += notice.count();
            centre.hear(host, &message_of(&notice, *room));
        }
        let rendered = centre.notice().render(&heading(), usize::MAX);
        prop_assert_eq!(rendered.shown + rendered.folded + rendered.left_out, heard);
    }
}
