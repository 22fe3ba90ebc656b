//! A writer that stays with a log that has been rotated away.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use crate::listener::{Listener, follow};
use crate::scratch::{LOG, Scratch, both_ways, numbered};
use crate::subprocess::passed_alone;

/// Lets the source do all that falls due in ten minutes.
async fn ten_minutes_pass(heard: &mut Listener) {
    tokio::time::pause();
    heard.patience = Duration::from_secs(3600);
    let _ = tokio::time::timeout(Duration::from_secs(600), heard.until(|_| false)).await;
    heard.patience = crate::listener::PATIENCE;
    tokio::time::resume();
}

async fn rotate_times(scratch: &Scratch, heard: &mut Listener, times: usize) {
    for line in numbered(0..times) {
        scratch.rotate();
        scratch.append(LOG, format!("{line}\n"));
        heard.lines_are(&[line]).await;
    }
}

both_ways! {
    async fn it_is_heard_after_many_rotations_a_long_quiet_and_a_restart(scratch) {
        let mut heard = scratch.follow_live().await;
        let mut writer = scratch.writer(LOG);
        rotate_times(&scratch, &mut heard, 12).await;
        ten_minutes_pass(&mut heard).await;
        assert_eq!(heard.open.len(), 2, "those without a writer are closed");
        writer.write_all(b"late\n").unwrap();
        heard.hears(&["late"]).await;

        let mut heard = scratch.resume(heard.cursor());
        scratch.remove("app.log.12");
        ten_minutes_pass(&mut heard).await;
        writer.write_all(b"later\n").unwrap();
        heard.hears(&["later"]).await;
        drop(writer);
        ten_minutes_pass(&mut heard).await;
        assert_eq!(heard.open.len(), 1);
    }

    async fn it_is_heard_in_a_glob_although_no_file_took_its_place(scratch) {
        let mut writer = scratch.writer(LOG);
        let mut heard = follow(scratch.glob("*.log"));
        writeln!(writer, "first").unwrap();
        heard.hears(&["app.log: first"]).await;
        scratch.rename(LOG, "old.txt");
        for line in ["late", "later"] {
            writeln!(writer, "{line}").unwrap();
            heard.hears(&[format!("app.log: {line}")]).await;
            ten_minutes_pass(&mut heard).await;
        }
    }
}

#[tokio::test]
async fn letting_go_of_it_is_said_and_the_next_rotation_brings_its_lines() {
    let scratch = Scratch::new(true);
    let mut heard = scratch.follow_live().await;
    let mut writer = scratch.writer(LOG);
    let mut others = Vec::new();
    while heard.remarks.is_empty() {
        rotate_times(&scratch, &mut heard, 1).await;
        others.push(scratch.writer(LOG));
    }
    heard.remarks_once("a program still has an earlier").await;
    writer.write_all(b"late\n").unwrap();
    scratch.rotate();
    scratch.append(LOG, "new\n");
    heard.lines_are(&["late", "new"]).await;
}

#[tokio::test]
async fn another_users_file_is_kept_while_it_has_a_name() {
    if passed_alone() || !nix::unistd::getuid().is_root() {
        return;
    }
    let scratch = Scratch::new(true);
    let mut writer = scratch.writer(LOG);
    fs::set_permissions(scratch.path(LOG), Permissions::from_mode(0o644)).unwrap();
    std::os::unix::fs::chown(scratch.path(""), Some(65534), None).unwrap();
    nix::unistd::setuid(65534.into()).unwrap();
    let mut heard = scratch.follow();
    rotate_times(&scratch, &mut heard, 12).await;
    ten_minutes_pass(&mut heard).await;
    writer.write_all(b"late\n").unwrap();
    heard.hears(&["late"]).await;
    scratch.remove("app.log.12");
    ten_minutes_pass(&mut heard).await;
    assert_eq!(heard.open.len(), 1);
}
