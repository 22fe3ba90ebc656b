//! Going on from a cursor.

use std::io::Write;
use std::time::{Duration, SystemTime};

use watch_sources::Mark;

use crate::scratch::{LOG, Scratch, numbered};

#[tokio::test]
async fn a_cursor_taken_at_once_misses_nothing() {
    let scratch = Scratch::new(true);
    scratch.append(LOG, "old\nha");
    let cursor = scratch.follow().cursor();
    let cursor = scratch.resume(cursor).cursor();
    scratch.append(LOG, "lf\n");
    scratch.resume(cursor).hears(&["half"]).await;
}

#[tokio::test]
async fn a_file_that_did_not_exist_is_heard_from_its_first_generation() {
    let scratch = Scratch::new(true);
    scratch.append("app.log.1", "rotated long ago\n");
    let cursor = scratch.follow().cursor();
    scratch.append(LOG, "one\n");
    scratch.rotate();
    scratch.append(LOG, "two\n");
    scratch.resume(cursor).hears(&["one", "two"]).await;
}

#[tokio::test]
async fn a_mark_brings_back_what_was_not_consumed() {
    for rotate in [Scratch::rotate, Scratch::copytruncate] {
        let scratch = Scratch::new(true);
        let mut heard = scratch.follow();
        scratch.append(LOG, "one\ntwo\nthree\n");
        heard.hears(&["one", "two", "three"]).await;
        let cursor = heard
            .source
            .cursor(|_| Some(Mark { line_start: 4, known: 6 }))
            .unwrap()
            .file()
            .unwrap()
            .clone();
        for line in ["four\n", "five\n"] {
            scratch.append(LOG, line);
            rotate(&scratch);
        }
        scratch.append(LOG, "six\n");
        scratch.resume(cursor).hears(&["two", "three", "four", "five", "six"]).await;
    }
}

#[tokio::test]
async fn a_rotated_file_is_found_under_any_name_and_may_still_be_written() {
    let scratch = Scratch::new(true);
    let cursor = scratch.follow_live().await.cursor();
    let mut writer = scratch.writer(LOG);
    scratch.rename(LOG, "yesterday");
    scratch.append(LOG, "new\n");
    let mut heard = scratch.resume(cursor);
    heard.hears(&["new"]).await;
    writer.write_all(b"late\n").unwrap();
    scratch.resume(heard.cursor()).hears(&["late"]).await;
}

#[tokio::test]
async fn a_recreated_file_is_read_from_its_start() {
    let scratch = Scratch::new(true);
    let cursor = scratch.follow_live().await.cursor();
    scratch.remove(LOG);
    scratch.append(LOG, "new\nthird\n");
    // The remark is not lost with a source that never got to say it.
    let mut heard = scratch.resume(scratch.resume(cursor).cursor());
    heard.lines_are(&["new", "third"]).await;
    heard.remarks_once("may have been lost").await;
}

#[tokio::test]
async fn what_gzip_compressed_meanwhile_is_heard() {
    for rotate in [Scratch::rotate, Scratch::copytruncate] {
        for unread in ["", "unread\n"] {
            let scratch = Scratch::new(true);
            let cursor = scratch.follow_live().await.cursor();
            scratch.append(LOG, unread);
            rotate(&scratch);
            scratch.gzip("app.log.1");
            scratch.append(LOG, "new\n");
            let expected: Vec<_> = unread.lines().chain(["new"]).collect();
            scratch.resume(cursor).hears(&expected).await;
        }
    }
}

#[tokio::test]
async fn several_compressed_generations_are_heard_once_across_further_restarts() {
    for rotate in [Scratch::rotate, Scratch::copytruncate] {
        for old in ["", &"old\n".repeat(100_000)] {
            let scratch = Scratch::new(true);
            scratch.append("app.log.0", "long ago\n");
            scratch.gzip("app.log.0");
            scratch.append(LOG, old);
            let mut cursor = scratch.follow().cursor();
            let lines = numbered(0..4);
            for (day, line) in (1..).zip(&lines[..3]) {
                scratch.append(LOG, format!("{line}\n"));
                let written = SystemTime::now() + Duration::from_secs(day);
                scratch.writer(LOG).set_modified(written).unwrap();
                rotate(&scratch);
                scratch.writer("app.log.1").set_modified(written).unwrap();
                scratch.rename("app.log.1", &format!("app.log-2026010{day}"));
                scratch.gzip(&format!("app.log-2026010{day}"));
            }
            scratch.append(LOG, "line 3\n");
            for line in lines {
                let mut heard = scratch.resume(scratch.resume(cursor).cursor());
                heard.hears(&[line]).await;
                cursor = heard.cursor();
            }
        }
    }
}

#[tokio::test]
async fn an_archive_that_cannot_be_read_is_remarked_on() {
    for name in ["app.log.1.xz", "app.log.1.gz"] {
        let scratch = Scratch::new(true);
        let cursor = scratch.follow_live().await.cursor();
        scratch.remove(LOG);
        scratch.append(name, "not what its name says");
        scratch.append(LOG, "new\n");
        let mut heard = scratch.resume(cursor);
        heard.lines_are(&["new"]).await;
        heard.remarks_once("may have been lost").await;
    }
}

#[tokio::test]
async fn a_cursor_holds_none_of_the_text() {
    let scratch = Scratch::new(true);
    scratch.append(LOG, "hunter2");
    let stored = serde_json::to_string(&scratch.follow().cursor()).unwrap();
    assert!(
        !stored.contains("hunter2") && !stored.contains("104,117") && stored.len() < 1000,
        "{stored}"
    );
}

#[tokio::test]
async fn a_stop_between_a_small_files_copy_and_its_truncation_repeats_nothing() {
    let scratch = Scratch::new(true);
    let mut heard = scratch.follow();
    scratch.append(LOG, "one\n");
    heard.hears(&["one"]).await;
    scratch.copy();
    scratch.append(LOG, "two\n");
    heard.hears(&["two"]).await;
    let cursor = heard.cursor();
    scratch.truncate();
    scratch.append(LOG, "three\n");
    scratch.resume(cursor).hears(&["three"]).await;
}
