//! Following a file while it is written, rotated and truncated.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::time::Duration;

use watch_sources::{FileOptions, Files, Source, SourceCondition, SourceEvent};

use crate::listener::follow;
use crate::scratch::{LOG, Scratch, both_ways, numbered};
use crate::subprocess::passed_alone;

both_ways! {
    async fn from_start_hears_what_is_there(scratch) {
        scratch.append("app.log.1", "rotated long ago\n");
        scratch.append(LOG, "old\n");
        let mut options = scratch.options(LOG);
        options.from_start = true;
        let mut heard = follow(options);
        scratch.rotate();
        scratch.append(LOG, "new\n");
        heard.hears(&["old", "new"]).await;
    }

    async fn a_file_in_missing_folders_is_awaited(scratch) {
        let mut heard = follow(scratch.options("a/b/app.log"));
        tokio::join!(heard.hears(&["born"]), async { scratch.append("a/b/app.log", "born\n") });
    }

    async fn a_half_written_line_is_heard_whole(scratch) {
        scratch.append(LOG, "old\nERR");
        let mut heard = scratch.follow();
        scratch.append(LOG, "OR: disk");
        heard.until(|heard| heard.open.values().any(|open| open.unfinished.ends_with(b"disk"))).await;
        scratch.append(LOG, " full\n");
        heard.hears(&["ERROR: disk full"]).await;
    }

    async fn generations_that_we_never_saw_come_in_order(scratch) {
        let mut heard = scratch.follow_live().await;
        let lines = numbered(0..80);
        for line in &lines {
            scratch.append(LOG, format!("{line}\n"));
            scratch.rotate();
        }
        heard.hears(&lines).await;
    }

    async fn generations_may_be_dated_before_the_extension(scratch) {
        scratch.append("app-worker.log", "another program\n");
        let mut heard = scratch.follow_live().await;
        for day in 8..12 {
            scratch.append(LOG, format!("day {day}\n"));
            scratch.append("app-worker.log", "another program\n");
            scratch.rename(LOG, &format!("app-2026-01-{day:02}.log"));
        }
        scratch.append(LOG, "today\n");
        heard.hears(&["day 8", "day 9", "day 10", "day 11", "today"]).await;
    }

    async fn keeps_up_with_a_writer_that_rotates_without_pause(scratch) {
        let mut heard = scratch.follow_live().await;
        let lines = numbered(0..900);
        let written = lines.clone();
        let writer = std::thread::spawn(move || {
            for (index, three) in written.chunks(3).enumerate() {
                three.iter().for_each(|line| scratch.append(LOG, format!("{line}\n")));
                scratch.rename(LOG, &format!("app.log.{index}"));
            }
            scratch
        });
        heard.hears(&lines).await;
        writer.join().unwrap();
    }

    async fn a_writer_may_stay_with_the_renamed_file(scratch) {
        let mut heard = scratch.follow_live().await;
        let mut writer = scratch.writer(LOG);
        scratch.rotate();
        scratch.append(LOG, "new\n");
        heard.hears(&["new"]).await;
        writer.write_all(b"late\n").unwrap();
        heard.hears(&["late"]).await;
        scratch.remove("app.log.1");
        writer.write_all(b"later\n").unwrap();
        heard.hears(&["later"]).await;
    }

    async fn truncation_is_noticed_after_the_file_has_regrown(scratch) {
        let mut heard = scratch.follow_live().await;
        scratch.truncate();
        scratch.append(LOG, "much longer than before\nand more\n");
        heard.hears(&["much longer than before", "and more"]).await;
    }

    async fn truncation_is_noticed_by_the_head_alone(scratch) {
        let filler = "x".repeat(5000);
        scratch.append(LOG, format!("run 1\n{filler}\n"));
        let mut heard = scratch.follow();
        fs::write(scratch.path(LOG), format!("run 2\n{filler}\n")).unwrap();
        heard.hears(&["run 2", &filler]).await;
    }

    async fn a_recreated_file_is_new_even_with_the_same_content(scratch) {
        let mut heard = scratch.follow_live().await;
        scratch.remove(LOG);
        scratch.append(LOG, "old\nfirst\n");
        heard.hears(&["old", "first"]).await;
    }

    async fn a_removed_folder_may_come_back(scratch) {
        scratch.append("a/b/app.log", "");
        let mut heard = follow(scratch.options("a/b/app.log"));
        for line in numbered(0..20) {
            fs::remove_dir_all(scratch.path("a")).unwrap();
            tokio::join!(heard.hears(std::slice::from_ref(&line)), async {
                tokio::task::yield_now().await;
                scratch.append("a/b/app.log", format!("{line}\n"));
            });
        }
    }

    async fn a_symlink_may_move_away_and_back(scratch) {
        scratch.append("0/out", "old\n");
        scratch.link(LOG, "0/out");
        let mut heard = scratch.follow();
        // More files than stay open.
        for number in 1..12 {
            scratch.append(&format!("{number}/out"), format!("in {number}\n"));
            scratch.link(LOG, &format!("{number}/out"));
            heard.hears(&[format!("in {number}")]).await;
        }
        scratch.append("0/out", "meanwhile\n");
        scratch.link(LOG, "0/out");
        heard.hears(&["meanwhile"]).await;
    }

    async fn a_symlink_may_move_over_dated_files_unseen(scratch) {
        let dated = |day| format!("app.202601{day:02}.log");
        scratch.append(&dated(1), "");
        scratch.link(LOG, &dated(1));
        let mut heard = scratch.follow_live().await;
        let lines = numbered(2..12);
        for (day, line) in (2..).zip(&lines) {
            scratch.append(&dated(day), format!("{line}\n"));
            scratch.link(LOG, &dated(day));
        }
        heard.hears(&lines).await;
    }

    async fn a_symlinked_folder_may_move(scratch) {
        scratch.append("blue/app.log", "old\n");
        scratch.link("current", "blue");
        let mut heard = follow(scratch.options("current/app.log"));
        scratch.append("blue/app.log", "blue\n");
        heard.hears(&["blue"]).await;
        scratch.append("green/app.log", "green\n");
        scratch.link("current", "green");
        heard.hears(&["green"]).await;
    }

    async fn copytruncate_loses_nothing_that_is_in_a_copy(scratch) {
        let mut heard = scratch.follow_live().await;
        for line in ["one\n", "two\n", "three\n"] {
            scratch.append(LOG, line);
            scratch.copytruncate();
        }
        scratch.append(LOG, "four\n");
        heard.hears(&["one", "two", "three", "four"]).await;
    }

    async fn a_copy_that_is_shorter_than_what_we_read_is_not_repeated(scratch) {
        scratch.append(LOG, "");
        let mut heard = scratch.follow();
        scratch.copytruncate();
        scratch.append(LOG, "first\n");
        heard.hears(&["first"]).await;
        scratch.copy();
        scratch.append(LOG, "in between\n");
        heard.hears(&["in between"]).await;
        scratch.truncate();
        scratch.append(LOG, "after\n");
        heard.hears(&["after"]).await;
    }

    async fn a_copy_may_overwrite_the_last_one(scratch) {
        let mut heard = scratch.follow_live().await;
        for line in numbered(0..3) {
            scratch.append(LOG, format!("{line}\n"));
            fs::copy(scratch.path(LOG), scratch.path("app.log.old")).unwrap();
            scratch.truncate();
            scratch.append(LOG, format!("after {line}\n"));
            heard.hears(&[line.clone(), format!("after {line}")]).await;
        }
    }

    async fn a_backup_is_no_generation(scratch) {
        let mut heard = scratch.follow_live().await;
        fs::copy(scratch.path(LOG), scratch.path("app.log.20260101")).unwrap();
        scratch.append(LOG, "more\n");
        scratch.rotate();
        scratch.append(LOG, "new\n");
        heard.hears(&["more", "new"]).await;
    }

    async fn the_hole_of_a_writer_without_append_is_skipped(scratch) {
        let mut writer = File::create(scratch.path(LOG)).unwrap();
        writer.write_all("old\n".repeat(1 << 20).as_bytes()).unwrap();
        let mut heard = scratch.follow();
        for line in ["even", "odd", "last"] {
            scratch.truncate();
            writer.write_all(format!("{line}\n").as_bytes()).unwrap();
            heard.hears(&[line]).await;
        }
    }

    async fn preallocated_space_is_heard_when_it_is_filled(scratch) {
        let writer = File::create(scratch.path(LOG)).unwrap();
        let mut heard = scratch.follow();
        writer.set_len(1 << 20).unwrap();
        writer.write_all_at(b"one\n", 0).unwrap();
        heard.hears(&["one"]).await;
        writer.write_all_at(b"two\n", 4).unwrap();
        heard.hears(&["two"]).await;
    }

    async fn space_that_was_preallocated_before_arming_is_heard_when_it_is_filled(scratch) {
        for old in ["", "old\nha"] {
            for is_sparse in [true, false] {
                let scratch = scratch.fresh();
                let writer = File::create(scratch.path(LOG)).unwrap();
                writer.write_all_at(&vec![0; if is_sparse { 0 } else { 1 << 20 }], 0).unwrap();
                writer.set_len(1 << 20).unwrap();
                writer.write_all_at(old.as_bytes(), 0).unwrap();
                let mut heard = scratch.follow();
                writer.write_all_at(b"lf\n", old.len() as u64).unwrap();
                heard.hears(&[if old.is_empty() { "lf" } else { "half" }]).await;
            }
        }
    }

    async fn health_tells_a_missing_file_from_a_quiet_one(scratch) {
        let mut heard = scratch.follow();
        let mut health = heard.source.health();
        assert_eq!(health.borrow().condition, SourceCondition::Missing);
        scratch.append(LOG, "here\n");
        heard.hears(&["here"]).await;
        assert_eq!(health.borrow().condition, SourceCondition::Listening);
        scratch.remove(LOG);
        tokio::select! {
            _ = health.wait_for(|health| health.condition == SourceCondition::Missing) => {}
            () = heard.until(|_| false) => {}
        }
    }

    async fn a_name_that_looks_like_a_pattern_is_remarked_on(scratch) {
        for name in ["*.log", "app-%Y%m%d.log"] {
            follow(scratch.options(name)).remarks_once("use `glob`").await;
        }
    }

    async fn truncation_under_a_slow_reader_is_said_once(scratch) {
        let mut heard = scratch.follow_live().await;
        scratch.append(LOG, "fifteen letters\n".repeat(1 << 16));
        heard.step().await;
        heard.lines.clear();
        scratch.truncate();
        scratch.append(LOG, "after\n");
        heard.lines_are(&["after"]).await;
        heard.remarks_once("917504 byte(s) were lost").await;
    }

    async fn routine_compression_is_silent_and_a_compressed_gap_is_not(scratch) {
        let mut heard = scratch.follow_live().await;
        for (day, line) in ["one\n", "two\n", "unseen\n"].into_iter().enumerate() {
            scratch.append(LOG, line);
            let written = std::time::SystemTime::now() + Duration::from_secs(day as u64);
            scratch.writer(LOG).set_modified(written).unwrap();
            scratch.rename(LOG, &format!("app.log.{day}"));
            scratch.gzip(&format!("app.log.{day}"));
            if day == 0 {
                scratch.append(LOG, "new\n");
                heard.hears(&["one", "new"]).await;
            }
        }
        scratch.append(LOG, "last\n");
        heard.lines_are(&["two", "last"]).await;
        heard.remarks_once("may have been lost").await;
    }

    async fn a_folder_in_its_place_is_said_once(scratch) {
        let mut heard = scratch.follow_live().await;
        scratch.remove(LOG);
        fs::create_dir(scratch.path(LOG)).unwrap();
        heard.remarks_once("is a folder").await;
        fs::remove_dir(scratch.path(LOG)).unwrap();
        scratch.append(LOG, "back\n");
        heard.hears(&["back"]).await;
    }
}

#[tokio::test]
async fn an_unreadable_file_is_refused_at_first_and_said_once_later() {
    if passed_alone() {
        return;
    }
    // Root can read anything. For anybody else this fails, and need not work.
    let _ = nix::unistd::setuid(65534.into());
    let scratch = Scratch::new(false);
    let set_mode =
        |name, mode| fs::set_permissions(scratch.path(name), fs::Permissions::from_mode(mode));
    let mut heard = scratch.follow_live().await;
    scratch.append("next", "secret\n");
    set_mode("next", 0).unwrap();
    scratch.rename("next", LOG);
    assert!(refusal(scratch.options(LOG)).contains("Permission denied"));
    heard.remarks_once("Permission denied").await;
    set_mode(LOG, 0o600).unwrap();
    heard.hears(&["secret"]).await;
}

#[tokio::test]
async fn a_dated_file_that_a_later_one_overtakes_is_remarked_on() {
    let scratch = Scratch::new(false);
    scratch.append("app-2026-03-01.log", "");
    let mut heard = follow(scratch.options("app-2026-03-01.log"));
    for other in ["app-2026-02-28.log", "db-2026-03-02.log", "app-2026-03-01.log.1"] {
        scratch.append(other, "");
    }
    scratch.append("app-2026-03-01.log", "today\n");
    heard.hears(&["today"]).await;
    scratch.append("app-2026-03-02.log", "tomorrow\n");
    let glob = scratch.path("app-*.log");
    heard
        .remarks_once(&format!(
            "app-2026-03-02.log is being written beside it; to follow every date, use `glob = \"{}\"`",
            glob.display()
        ))
        .await;
}

#[tokio::test]
async fn what_is_no_regular_file_is_refused() {
    let scratch = Scratch::new(true);
    nix::unistd::mkfifo(&scratch.path("pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    scratch.link("loop", "loop");
    assert!(refusal(scratch.options("pipe")).contains("named pipe"));
    assert!(refusal(scratch.options("")).contains("is a folder"));
    assert!(refusal(scratch.options("loop")).contains("symbolic links"));
    assert!(refusal(FileOptions::new(Files::Single("/dev/null".into()))).contains("device"));
}

#[tokio::test]
async fn a_renamed_file_is_closed_after_a_quiet_minute() {
    let scratch = Scratch::new(true);
    let mut heard = scratch.follow_live().await;
    scratch.append(LOG, "last words");
    scratch.rotate();
    scratch.append(LOG, "new\n");
    heard.hears(&["new"]).await;
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(59)).await;
    heard.hears(&["last words"]).await;
    assert_eq!(heard.open.len(), 1);
}

#[tokio::test]
async fn the_default_slow_check_finds_a_renamed_folder() {
    let scratch = Scratch::new(true);
    scratch.append("logs/app.log", "");
    let mut heard = follow(FileOptions::new(Files::Single(scratch.path("logs/app.log"))));
    scratch.append("logs/app.log", "before\n");
    heard.hears(&["before"]).await;
    scratch.rename("logs", "archive");
    scratch.append("logs/app.log", "after\n");
    heard.hears(&["after"]).await;
}

#[tokio::test]
async fn a_long_unfinished_line_gives_bounded_history_at_an_even_offset() {
    let scratch = Scratch::new(true);
    scratch.append(LOG, format!("\u{feff}{}", "x".repeat(2 << 20)));
    let mut source = Source::files(scratch.options(LOG)).unwrap();
    let SourceEvent::Opened { offset, head, history, .. } = source.next().await else { panic!() };
    assert_eq!(
        (offset, &head[..], history.len()),
        ((2 << 20) + 3, "\u{feff}".as_bytes(), (1 << 20) - 1)
    );
}

#[tokio::test]
async fn utf16_keeps_its_nuls_around_a_hole() {
    for text in [b"h\0i\0\n\0", b"\0h\0i\0\n"] {
        let scratch = Scratch::new(true);
        let writer = File::create(scratch.path(LOG)).unwrap();
        let mut source = Source::files(scratch.options(LOG)).unwrap();
        for start in [0, 1 << 20] {
            writer.write_all_at(text, start).unwrap();
        }
        let SourceEvent::Opened { stream, .. } = source.next().await else { panic!() };
        for offset in [0, 1 << 20] {
            assert_eq!(source.next().await, SourceEvent::Bytes { stream, offset, bytes: text });
        }
    }
}

pub(crate) fn refusal(options: FileOptions) -> String {
    Source::files(options).unwrap_err().to_string()
}
