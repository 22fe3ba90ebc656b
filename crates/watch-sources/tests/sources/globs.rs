//! Following many files at once.

use std::fs;
use std::io::Write;
use std::time::Duration;

use watch_sources::{GlobCursor, Source, SourceCondition, SourceCursor, SourceEnd};

use crate::listener::{Listener, follow};
use crate::scratch::{LOG, Scratch, both_ways};

/// More than stay open.
pub(crate) const CROWD: usize = 140;

/// Writes to enough other files that every file from before is parked.
pub(crate) async fn crowd_out(scratch: &Scratch, heard: &mut Listener, ending: &str) {
    for number in 0..CROWD {
        scratch.append(&format!("crowd{number}{ending}"), "crowd\n");
    }
    heard
        .until(|heard| heard.lines.iter().filter(|line| line.ends_with(": crowd")).count() == CROWD)
        .await;
    heard.lines.retain(|line| !line.ends_with(": crowd"));
}

pub(crate) fn resume(scratch: &Scratch, pattern: &str, cursor: GlobCursor) -> Listener {
    let mut options = scratch.glob(pattern);
    options.resume = Some(SourceCursor::Glob(cursor));
    follow(options)
}

/// Lets the source work until its health is as wanted, which no event need announce.
async fn health_becomes(heard: &mut Listener, condition: SourceCondition, files: usize) {
    let mut health = heard.source.health();
    tokio::select! {
        _ = health.wait_for(|health| health.condition == condition && health.files == Some(files)) => {}
        () = heard.until(|_| false) => {}
    }
}

both_ways! {
    async fn old_files_are_heard_from_their_end_and_new_ones_whole(scratch) {
        scratch.append("logs/a.log", "old\nha");
        let mut heard = follow(scratch.glob("logs/**/*.log"));
        scratch.append("logs/a.log", "lf\n");
        heard.hears(&["a.log: half"]).await;
        for skipped in ["logs/a.txt", "logs/.hidden.log", "other/a.log"] {
            scratch.append(skipped, "no\n");
        }
        scratch.append("logs/very/deep/b.log", "one\ntwo\n");
        heard.hears(&["very/deep/b.log: one", "very/deep/b.log: two"]).await;
    }

    async fn from_start_hears_every_match_whole(scratch) {
        let mut lines = vec!["app.log.1: old".to_owned()];
        scratch.append("app.log.1", "old\n");
        for name in (0..CROWD).map(|number| format!("n{number}.log")).chain([LOG.into()]) {
            scratch.append(&name, "there\n");
            lines.push(format!("{name}: there"));
        }
        let mut options = scratch.glob("*.log*");
        options.from_start = true;
        follow(options).hears_in_any_order(&lines).await;
    }

    async fn the_folder_may_be_missing_and_may_be_replaced(scratch) {
        let mut heard = follow(scratch.glob("a/b/*.log"));
        assert_eq!(heard.source.health().borrow().condition, SourceCondition::NoMatch);
        for number in 0..20 {
            scratch.append(&format!("a/b/{number}.log"), "born\n");
            heard.hears(&[format!("{number}.log: born")]).await;
            fs::remove_dir_all(scratch.path("a")).unwrap();
        }
    }

    async fn a_generation_that_matches_is_not_heard_again(scratch) {
        scratch.append("app.log.1", "long ago\n");
        scratch.append(LOG, "old\n");
        let mut heard = follow(scratch.glob("app.log*"));
        for (number, rotate) in [Scratch::rotate, Scratch::copytruncate].repeat(20).into_iter().enumerate() {
            scratch.append(LOG, format!("before {number}\n"));
            rotate(&scratch);
            scratch.append(LOG, format!("after {number}\n"));
            heard.hears(&[format!("app.log: before {number}"), format!("app.log: after {number}")]).await;
        }
        scratch.gzip("app.log.41");
        fs::copy(scratch.path(LOG), scratch.path("app.log.bak")).unwrap();
        scratch.append("app.log-other", "last\n");
        heard.hears(&["app.log-other: last"]).await;
    }

    async fn a_log_that_is_only_named_like_a_generation_is_heard(scratch) {
        for name in ["web", "web-1"] {
            scratch.append(name, "old\n");
        }
        let mut heard = follow(scratch.glob("web*"));
        for name in ["web-1", "web-2", "web", "web-1"] {
            scratch.append(name, format!("in {name}\n"));
            heard.hears(&[format!("{name}: in {name}")]).await;
        }
    }

    async fn logs_that_begin_alike_are_all_heard(scratch) {
        let mut heard = follow(scratch.glob("*.log"));
        for name in ["app.log", "app-error.log", "app-2.log"] {
            scratch.append(name, "the same\n");
            heard.hears(&[format!("{name}: the same")]).await;
        }
    }

    async fn links_neither_repeat_lines_nor_loop(scratch) {
        scratch.append("logs/a.log", "old\n");
        scratch.append("elsewhere/b", "old\n");
        scratch.link("logs/current.log", "logs/a.log");
        scratch.link("logs/b.log", "elsewhere/b");
        scratch.link("logs/loop", "logs");
        scratch.link("logs/self.log", "logs/self.log");
        let mut heard = follow(scratch.glob("logs/**/*.log"));
        fs::hard_link(scratch.path("logs/a.log"), scratch.path("logs/hard.log")).unwrap();
        scratch.append("logs/a.log", "once\n");
        heard.hears(&["a.log: once"]).await;
        scratch.append("elsewhere/b", "linked\n");
        heard.hears(&["b.log: linked"]).await;
    }

    async fn a_parked_file_keeps_its_place_its_half_line_and_its_rotations(scratch) {
        let mut heard = follow(scratch.glob("*.log"));
        scratch.append(LOG, "one\nha");
        heard.hears(&["app.log: one"]).await;
        // A second look at a file that has just changed puts off its parking.
        while heard.open.values().any(|open| open.origin.as_deref() == Some(LOG)) {
            crowd_out(&scratch, &mut heard, ".log").await;
        }
        scratch.append(LOG, "lf\n");
        scratch.copytruncate();
        scratch.append(LOG, "two\n");
        heard.hears(&["app.log: half", "app.log: two"]).await;
        crowd_out(&scratch, &mut heard, ".log").await;
        let mut writer = scratch.writer(LOG);
        scratch.rotate();
        writer.write_all(b"late\n").unwrap();
        heard.hears(&["app.log: late"]).await;
    }

    async fn a_file_that_moves_to_another_folder_is_not_heard_again(scratch) {
        let mut heard = follow(scratch.glob("**/*.log"));
        scratch.append("done/x.log", "");
        scratch.append(LOG, "one\n");
        heard.hears(&["app.log: one"]).await;
        crowd_out(&scratch, &mut heard, ".log").await;
        scratch.append(LOG, "two\n");
        scratch.rename(LOG, "done/app.log");
        scratch.append("last.log", "last\n");
        heard.until(|heard| heard.lines.len() == 2).await;
        assert!(heard.lines.iter().any(|line| line.ends_with("app.log: two")), "{:?}", heard.lines);
        assert!(heard.lines.contains(&"last.log: last".into()), "{:?}", heard.lines);
    }

    async fn several_named_files_are_followed_like_one(scratch) {
        scratch.append("a/app.log", "old\n");
        let mut options = scratch.options(LOG);
        options.files = scratch.several(&[], &["a/app.log", "b/app.log", "a/app.log"]);
        let mut heard = follow(options);
        health_becomes(&mut heard, SourceCondition::Missing, 2).await;
        scratch.append("b/app.log", "one\n");
        scratch.rename("b/app.log", "b/app.log.1");
        scratch.append("b/app.log", "two\n");
        heard.hears(&["b/app.log: one", "b/app.log: two"]).await;
        scratch.append("a/other.log", "no\n");
        scratch.append("a/app.log", "three\n");
        heard.hears(&["a/app.log: three"]).await;
        health_becomes(&mut heard, SourceCondition::Listening, 2).await;
    }

    async fn past_the_limit_it_says_so_once_and_hears_the_rest(scratch) {
        let mut options = scratch.glob("*.log");
        options.max_files = 2;
        let mut heard = follow(options);
        for name in ["a.log", "b.log"] {
            scratch.append(name, "one\n");
            heard.hears(&[format!("{name}: one")]).await;
        }
        scratch.append("c.log", "surplus\n");
        scratch.append("d.log", "surplus\n");
        heard.remarks_once("more than 2 files match").await;
        scratch.append("a.log", "two\n");
        heard.hears(&["a.log: two"]).await;
        health_becomes(&mut heard, SourceCondition::TooManyFiles, 2).await;
    }

    async fn matches_outside_the_allowed_folders_are_said_and_not_read(scratch) {
        scratch.append("logs/a.log", "");
        scratch.append("private/key.log", "old\n");
        let mut options = scratch.options(LOG);
        options.files = scratch.several(&["logs/*.log", "logs/*/*.log"], &[]);
        options.confine = Some(watch_sources::Confinement::to(vec![scratch.path("logs")]));
        let mut heard = follow(options.clone());
        scratch.link("logs/b.log", "private/key.log");
        scratch.link("logs/folder", "private");
        scratch.append("private/key.log", "secret\n");
        heard.until(|heard| !heard.remarks.is_empty()).await;
        assert!(heard.remarks[0].contains("outside the allowed folders"), "{:?}", heard.remarks);
        scratch.append("logs/a.log", "allowed\n");
        heard.lines_are(&["a.log: allowed"]).await;
        assert!(!heard.remarks.concat().contains("key.log"), "{:?}", heard.remarks);
        options.files = scratch.several(&["logs/../private/*"], &[]);
        assert!(Source::files(options).unwrap_err().to_string().contains("outside"));
    }
}

#[tokio::test]
async fn what_was_born_and_rotated_while_it_was_down_is_heard_from_its_start() {
    for pattern in ["*.log", "*.log*"] {
        let scratch = Scratch::new(true);
        scratch.append("old.log", "old\n");
        scratch.append("app.log.1", "rotated before arming\n");
        let cursor = follow(scratch.glob(pattern)).glob_cursor();
        scratch.append(LOG, "one\n");
        scratch.rotate();
        scratch.append(LOG, "two\n");
        resume(&scratch, pattern, cursor).hears(&["app.log: one", "app.log: two"]).await;
    }
}

#[tokio::test]
async fn a_name_that_is_not_utf8_keeps_its_place() {
    use std::os::unix::ffi::OsStrExt;
    let scratch = Scratch::new(true);
    let path = scratch.path("").join(std::ffi::OsStr::from_bytes(b"caf\xe9.log"));
    fs::write(&path, "old\n").unwrap();
    let cursor = follow(scratch.glob("*.log")).glob_cursor();
    fs::File::options().append(true).open(path).unwrap().write_all(b"new\n").unwrap();
    resume(&scratch, "*.log", cursor).hears(&["caf\u{fffd}.log: new"]).await;
}

#[tokio::test]
async fn files_in_use_that_were_removed_while_it_was_down_make_one_remark() {
    let scratch = Scratch::new(true);
    let names = ["a.log", "b.log", "stale.log"];
    names.iter().for_each(|name| scratch.append(name, "old\n"));
    let yesterday = std::time::SystemTime::now() - Duration::from_secs(86_400);
    scratch.writer("stale.log").set_modified(yesterday).unwrap();
    let cursor = follow(scratch.glob("*.log")).glob_cursor();
    names.iter().for_each(|name| scratch.remove(name));
    resume(&scratch, "*.log", cursor).remarks_once("a.log (and 1 more likewise) was removed").await;
}

#[tokio::test]
async fn files_that_are_gone_are_forgotten_without_a_word() {
    let scratch = Scratch::new(true);
    let mut heard = follow(scratch.glob("*.log"));
    let empty = serde_json::to_string(&heard.glob_cursor()).unwrap().len();
    crowd_out(&scratch, &mut heard, ".log").await;
    scratch.append("last.log", "last\n");
    heard.hears(&["last.log: last"]).await;
    for number in 0..CROWD {
        let name = format!("crowd{number}.log");
        if number % 2 == 0 {
            scratch.remove(&name)
        } else {
            scratch.rename(&name, &format!("{name}.done"))
        }
    }
    scratch.rename("last.log", "last.done");
    let clock = tokio::spawn(async {
        loop {
            tokio::time::pause();
            tokio::time::advance(Duration::from_secs(5)).await;
            tokio::time::resume();
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    });
    heard.patience = Duration::from_secs(30_000);
    while serde_json::to_string(&heard.glob_cursor()).unwrap().len() > empty {
        let _ = tokio::time::timeout(Duration::from_secs(10), heard.step()).await;
    }
    clock.abort();
    assert_eq!((heard.lines, heard.remarks), (vec![], vec![]));
}

#[tokio::test]
async fn a_line_changes_one_part_of_the_cursor() {
    let scratch = Scratch::new(true);
    (0..1000).for_each(|number| scratch.append(&format!("{number}.log"), "old\n"));
    let mut heard = follow(scratch.glob("*.log"));
    scratch.append("1.log", "first\n");
    heard.hears(&["1.log: first"]).await;
    let before = heard.source.cursor(|_| None).unwrap().glob().unwrap().clone();
    scratch.append("0.log", "new\n");
    heard.hears(&["0.log: new"]).await;
    let after = heard.source.cursor(|_| None).unwrap().glob().unwrap().clone();
    assert_eq!(after.changes_since(&before).len(), 1);
    let parts = after.changes_since(&GlobCursor::default()).into_values().flatten().cloned();
    assert_eq!(GlobCursor::from_parts(parts), after);
}

#[tokio::test]
async fn it_ends_with_a_process_after_the_last_lines() {
    let scratch = Scratch::new(false);
    let mut writer = std::process::Command::new("sh");
    writer.args(["-c", "read _; printf last >job.log"]).current_dir(scratch.path(""));
    let mut writer = writer.stdin(std::process::Stdio::piped()).spawn().unwrap();
    let mut options = scratch.glob("*.log");
    options.check_interval = Duration::from_secs(3600);
    options.until_exit_of = Some(writer.id());
    let mut heard = follow(options);
    writer.wait().unwrap();
    assert!(
        matches!(heard.ended().await, SourceEnd::ProcessEnded(ended, _) if ended == writer.id())
    );
    assert_eq!(heard.lines, ["job.log: last"]);
}
