//! A log that is replaced by a copy of itself.

use std::fs;

use crate::globs::crowd_out;
use crate::listener::{Listener, follow};
use crate::scratch::{LOG, Scratch, both_ways, numbered};

/// As `rsync` does it.
fn replace(scratch: &Scratch, name: &str, content: &str) {
    scratch.append(".next", content);
    scratch.rename(".next", name);
}

fn long_log() -> String {
    numbered(0..500).join("\n") + "\n"
}

/// Lets the source work until it has announced a stream that it did not have.
async fn notices_a_new_file(heard: &mut Listener) {
    let known = heard.open.keys().max().copied();
    heard.until(|heard| heard.open.keys().max().copied() > known).await;
}

both_ways! {
    async fn a_longer_copy_is_heard_from_where_the_file_ended(scratch) {
        for mut content in ["short\n".to_owned(), long_log()] {
            let scratch = scratch.fresh();
            scratch.append(LOG, &content);
            let mut heard = scratch.follow();
            for (more, line) in [("one\nha", "one"), ("lf\n", "half")] {
                content += more;
                replace(&scratch, LOG, &content);
                heard.hears(&[line]).await;
            }
        }
    }

    async fn a_copy_that_is_written_in_place_is_waited_for(scratch) {
        for remove in [Scratch::truncate, |scratch: &Scratch| scratch.remove(LOG)] {
            let (scratch, content) = (scratch.fresh(), long_log());
            scratch.append(LOG, &content);
            let mut heard = scratch.follow();
            notices_a_new_file(&mut heard).await;
            remove(&scratch);
            scratch.append(LOG, "");
            notices_a_new_file(&mut heard).await;
            scratch.append(LOG, &content[..2000]);
            let _ = tokio::time::timeout(std::time::Duration::from_millis(20), heard.step()).await;
            scratch.append(LOG, format!("{}new\n", &content[2000..]));
            heard.hears(&["new"]).await;
        }
    }

    async fn a_job_that_is_run_again_is_heard_again(scratch) {
        scratch.append(LOG, long_log());
        let mut heard = scratch.follow();
        fs::write(scratch.path(LOG), "line 0\n").unwrap();
        heard.hears(&["line 0"]).await;
    }

    async fn the_writer_of_a_file_that_was_edited_is_still_heard(scratch) {
        let mut heard = scratch.follow_live().await;
        let mut writer = scratch.writer(LOG);
        replace(&scratch, LOG, "old\nfirst\nedited\n");
        heard.hears(&["edited"]).await;
        std::io::Write::write_all(&mut writer, b"late\n").unwrap();
        heard.hears(&["late"]).await;
    }

    async fn a_copy_may_come_as_a_generation(scratch) {
        let mut heard = scratch.follow_live().await;
        replace(&scratch, "app.log.1", "old\nfirst\nlast\n");
        replace(&scratch, LOG, "new\n");
        heard.hears(&["last", "new"]).await;
    }

    async fn a_match_may_be_replaced_whether_it_is_open_or_not(scratch) {
        scratch.append(LOG, "old\n");
        let mut heard = follow(scratch.glob("*.log"));
        replace(&scratch, LOG, "old\none\n");
        heard.hears(&["app.log: one"]).await;
        crowd_out(&scratch, &mut heard, ".log").await;
        replace(&scratch, LOG, "old\none\ntwo\n");
        heard.hears(&["app.log: two"]).await;
    }
}

#[tokio::test]
async fn a_copy_may_come_while_it_is_down() {
    let scratch = Scratch::new(true);
    let cursor = scratch.follow_live().await.cursor();
    replace(&scratch, LOG, "old\nfirst\nnew\n");
    scratch.resume(cursor).hears(&["new"]).await;
}
