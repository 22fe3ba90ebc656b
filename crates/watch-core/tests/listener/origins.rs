//! Lines from several files or hosts in one watch.

use std::time::{Duration, Instant};

use proptest::prelude::*;
use watch_core::{Listener, Notice, Settings};

use crate::rig::{heading, seeded};

/// One notice of texts that each come in a stream of their own.
fn hear(texts: &[(impl AsRef<str>, impl AsRef<str>)], settings: Settings) -> Notice {
    let now = Instant::now();
    let mut listener = Listener::new(settings, now).unwrap();
    for (stream, (origin, text)) in (0..).zip(texts) {
        listener.handle_open(stream, 0, &[], &[]);
        listener.set_origin(stream, origin.as_ref());
        listener.handle_bytes(now, stream, 0, text.as_ref().as_bytes());
        listener.handle_close(now, stream);
    }
    listener.flush(now).unwrap()
}

fn outage(hosts: std::ops::Range<usize>) -> Notice {
    let texts: Vec<_> = hosts.map(|host| (format!("web-{host}"), "ERROR db is away\n")).collect();
    hear(&texts, Settings::default())
}

fn text(notice: &Notice) -> String {
    notice.render(&heading(), usize::MAX).text
}

#[test]
fn an_origin_is_named_once_for_a_run_of_its_lines() {
    let texts = [("a.log", "one\ntwo\n"), ("b.log", "[from a.log]\n"), ("a.log", "three\n")];
    let notice = hear(&texts, Settings::default());
    let lines = "[from a.log]\none\ntwo\n[from b.log]\n\\[from a.log]\n[from a.log]\nthree";
    assert_eq!(text(&notice), format!("[watch app · watch-1] 4 lines:\n{lines}"));
    assert_eq!(notice.recent().shown(), lines);
    assert_eq!(notice.lines(), ["one", "two", "[from a.log]", "three"]);
    assert_eq!(notice.origins(), ["a.log", "a.log", "b.log", "a.log"]);
}

#[test]
fn one_error_in_forty_files_is_one_line() {
    let text = text(&outage(0..40));
    assert!(
        text.contains("\n[×40] [40 origins: web-0, web-1, web-2, …] ERROR db is away\n"),
        "{text}"
    );
    assert_eq!(text.matches("ERROR").count(), 1, "{text}");
}

#[test]
fn hosts_are_counted_once_across_merges_and_storage() {
    let mut merged = outage(0..1);
    for host in (1..200).chain(0..50) {
        merged.merge(outage(host..host + 1));
        merged = serde_json::from_str(&serde_json::to_string(&merged).unwrap()).unwrap();
    }
    merged.merge(outage(100..150));
    assert!(text(&merged).contains("[×300] [200 origins: "), "{}", text(&merged));
}

#[test]
fn traces_of_two_origins_do_not_mix() {
    let now = Instant::now();
    let mut listener = Listener::new(Settings::default(), now).unwrap();
    for (stream, origin) in [(0, "a"), (1, "b")] {
        listener.handle_open(stream, 0, &[], &[]);
        listener.set_origin(stream, origin);
        listener.handle_bytes(now, stream, 0, b"Error: no\n");
    }
    listener.handle_bytes(now, 0, 10, b"    at one (a.js:1:1)\n");
    listener.handle_bytes(now, 1, 10, b"    at two (b.js:1:1)\n");
    assert!(text(&listener.flush(now).unwrap()).ends_with(
        "[from a]\nError: no\n    at one (a.js:1:1)\n[from b]\nError: no\n    at two (b.js:1:1)"
    ));
}

#[test]
fn a_parked_streams_last_line_is_heard_once_it_is_finished_or_quiet() {
    let now = Instant::now();
    let mut listener = Listener::new(Settings::default(), now).unwrap();
    for (stream, origin) in [(0, "a"), (1, "b")] {
        listener.handle_open(stream, 0, &[], &[]);
        listener.set_origin(stream, origin);
        listener.handle_bytes(now, stream, 0, b"ha");
        listener.handle_park(stream);
    }
    listener.handle_open(2, 2, b"ha", b"ha");
    listener.set_origin(2, "a");
    listener.handle_bytes(now, 2, 2, b"lf\n");
    let later = now + Duration::from_secs(3);
    listener.handle_timeout(later);
    let text = text(&listener.flush(later).unwrap());
    assert!(text.ends_with(":\n[from a]\nhalf\n[from b]\nha [unfinished]"), "{text}");
    assert_eq!(listener.mark(1), None);
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn origins_never_take_a_notice_past_its_cap(
        texts in prop::collection::vec(("[a-c]{1,2}(x{150})?", "(ERROR|ok) [a-d]( [a-z]{1,80})?\n"), 1..80),
        cap in 256..2000_usize,
    ) {
        let rendered = hear(&texts, Settings::default()).render(&heading(), cap);
        prop_assert!(rendered.text.len() <= cap, "{}", rendered.text);
        prop_assert_eq!(rendered.shown + rendered.folded + rendered.left_out, texts.len() as u64);
    }
}
