//! The matches of a glob are heard once, or said to be lost.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use watch_sources::FileOptions;

use crate::files::refusal;
use crate::globs::{crowd_out, resume};
use crate::listener::{Listener, follow};
use crate::scratch::{LOG, Scratch, both_ways};
use crate::subprocess::passed_alone;

/// Follows `*.log` with `app.log` closed, and with every event so far taken.
async fn with_closed_log(scratch: &Scratch) -> Listener {
    let mut heard = follow(scratch.glob("*.log"));
    scratch.append(LOG, "first\n");
    heard.hears(&["app.log: first"]).await;
    while heard.open.values().any(|open| open.origin.as_deref() == Some(LOG)) {
        crowd_out(scratch, &mut heard, ".log").await;
    }
    // Watches are placed in the order in which they were asked for.
    let mut other = follow(scratch.options("other"));
    scratch.append("other", "placed\n");
    other.hears(&["placed"]).await;
    still_hears(scratch, &mut heard).await;
    heard
}

/// Asserts that nothing comes before a line that is written now.
async fn still_hears(scratch: &Scratch, heard: &mut Listener) {
    scratch.append("z.log", "last\n");
    heard.hears(&["z.log: last"]).await;
}

fn set_mode(scratch: &Scratch, name: &str, mode: u32) {
    fs::set_permissions(scratch.path(name), Permissions::from_mode(mode)).unwrap();
}

fn make_old(scratch: &Scratch, name: &str) {
    scratch.writer(name).set_modified(SystemTime::now() - Duration::from_secs(600)).unwrap();
}

#[tokio::test]
async fn last_words_in_a_closed_match_that_is_then_removed_or_replaced_are_said_to_be_lost() {
    for (real, is_replaced) in [(LOG, false), (LOG, true), ("pod/0", false), ("pod/0", true)] {
        let scratch = Scratch::new(true);
        scratch.append(real, "");
        if real != LOG {
            scratch.link(LOG, real);
        }
        let mut heard = with_closed_log(&scratch).await;
        scratch.append(real, "last words\n");
        scratch.remove(real);
        if is_replaced {
            scratch.append(real, "new\n");
        }
        heard.remarks_once("may have been lost").await;
    }
}

#[tokio::test]
async fn a_closed_match_that_is_merely_written_anew_is_no_loss() {
    for start_anew in [Scratch::truncate, |scratch: &Scratch| scratch.remove(LOG)] {
        let scratch = Scratch::new(true);
        let mut heard = with_closed_log(&scratch).await;
        start_anew(&scratch);
        scratch.append(LOG, "new\n");
        heard.hears(&["app.log: new"]).await;
        still_hears(&scratch, &mut heard).await;
    }
}

#[tokio::test]
async fn a_write_through_a_closed_symlink_needs_no_slow_check() {
    let scratch = Scratch::new(true);
    scratch.append("pod/0", "");
    scratch.link(LOG, "pod/0");
    let mut heard = with_closed_log(&scratch).await;
    scratch.append("pod/0", "at once\n");
    heard.hears(&["app.log: at once"]).await;
}

both_ways! {
    async fn a_match_that_is_moved_in_with_an_old_time_is_heard(scratch) {
        scratch.append(LOG, "old\n");
        let mut heard = follow(scratch.glob("*.log*"));
        for name in ["other.log", "app.2.log", "app-2026-12-01.log", "app.log.7"] {
            scratch.append("next", format!("in {name}\n"));
            make_old(&scratch, "next");
            scratch.rename("next", name);
            heard.hears(&[format!("{name}: in {name}")]).await;
        }
    }
}

#[tokio::test]
async fn a_match_that_came_and_was_compressed_while_it_was_down_is_said_once() {
    for (name, successor) in [("job.log.1", true), ("job.log.1", false), ("job.log", false)] {
        let scratch = Scratch::new(true);
        scratch.append("before.log.1", "before arming\n");
        scratch.gzip("before.log.1");
        let cursor = follow(scratch.glob("*.log")).glob_cursor();
        while fs::metadata(scratch.path(name)).and_then(|it| it.modified()).ok()
            <= fs::metadata(scratch.path("before.log.1.gz")).and_then(|it| it.modified()).ok()
        {
            scratch.append(name, "unheard\n");
        }
        scratch.gzip(name);
        if successor {
            scratch.append("job.log", "");
        }
        let mut heard = resume(&scratch, "*.log", cursor);
        heard.remarks_once(&format!("{name}.gz was written and compressed")).await;
        still_hears(&scratch, &mut heard).await;
        still_hears(&scratch, &mut resume(&scratch, "*.log", heard.glob_cursor())).await;
    }
}

#[tokio::test]
async fn a_match_that_was_heard_and_then_compressed_is_no_loss() {
    let scratch = Scratch::new(true);
    scratch.append("z.log", "");
    let mut heard = with_closed_log(&scratch).await;
    let cursor = heard.glob_cursor();
    scratch.rotate();
    scratch.gzip("app.log.1");
    heard = resume(&scratch, "*.log", cursor);
    still_hears(&scratch, &mut heard).await;
    still_hears(&scratch, &mut heard).await;
    still_hears(&scratch, &mut resume(&scratch, "*.log", heard.glob_cursor())).await;
}

/// Root can read anything. For anybody else this fails, and need not work.
fn become_nobody() {
    let _ = nix::unistd::setuid(65534.into());
}

#[tokio::test]
async fn a_closed_match_keeps_its_place_while_it_is_unreadable() {
    if passed_alone() {
        return;
    }
    become_nobody();
    let scratch = Scratch::new(true);
    let mut heard = with_closed_log(&scratch).await;
    set_mode(&scratch, LOG, 0o200);
    scratch.append(LOG, "meanwhile\n");
    heard.remarks_once("Permission denied").await;
    let mut heard = resume(&scratch, "*.log", heard.glob_cursor());
    heard.remarks_once("Permission denied").await;
    set_mode(&scratch, LOG, 0o600);
    heard.hears(&["app.log: meanwhile"]).await;
}

#[tokio::test]
async fn what_an_unreadable_folder_held_is_not_new_once_it_can_be_read() {
    if passed_alone() {
        return;
    }
    become_nobody();
    for is_barred_at_arming in [true, false] {
        let scratch = Scratch::new(false);
        scratch.append("logs/a.log", "old\n");
        make_old(&scratch, "logs/a.log");
        set_mode(&scratch, "logs", if is_barred_at_arming { 0 } else { 0o700 });
        let cursor = follow(scratch.glob("**/*.log")).glob_cursor();
        set_mode(&scratch, "logs", 0);
        let mut heard = resume(&scratch, "**/*.log", cursor);
        heard.remarks_once("Permission denied").await;
        set_mode(&scratch, "logs", 0o700);
        let mut heard = resume(&scratch, "**/*.log", heard.glob_cursor());
        scratch.append("logs/b.log", "born\n");
        heard.hears(&["logs/b.log: born"]).await;
        scratch.append("logs/a.log", "new\n");
        heard.hears(&["logs/a.log: new"]).await;
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn files_that_the_kernel_makes_up_are_refused() {
    let scratch = Scratch::new(true);
    let glob = FileOptions::new(scratch.several(&["/proc/load*"], &[]));
    for options in [scratch.options("/proc/meminfo"), glob] {
        assert!(refusal(options).contains("cannot be followed"));
    }
}
