//! Keeping a source within its allowed folders.

use watch_sources::{FileOptions, SourceCursor};

use crate::files::refusal;
use crate::listener::follow;
use crate::scratch::{Scratch, both_ways};

fn confined(scratch: &Scratch, name: &str) -> FileOptions {
    scratch.append("allowed/other", "");
    scratch.append("allowed-not/secret", "secret\n");
    let mut options = scratch.options(name);
    options.confine = Some(watch_sources::Confinement::to(vec![scratch.path("allowed")]));
    options
}

#[tokio::test]
async fn every_way_out_is_refused() {
    let scratch = Scratch::new(true);
    confined(&scratch, "");
    scratch.link("allowed/file", "allowed-not/secret");
    scratch.link("allowed/folder", "allowed-not");
    scratch.link("allowed/dangling", "allowed-not/missing");
    for name in [
        "allowed-not/secret",
        "allowed/../allowed-not/secret",
        "allowed/missing/../../allowed-not/secret",
        "allowed/file",
        "allowed/folder/missing",
        "allowed/folder/../elsewhere",
        "allowed/dangling",
    ] {
        assert!(
            refusal(confined(&scratch, name)).contains("outside the allowed folders"),
            "{name}"
        );
    }
}

both_ways! {
    async fn a_later_way_out_is_said_once_and_not_read(scratch) {
        let mut heard = follow(confined(&scratch, "allowed/app.log"));
        scratch.link("allowed/app.log.1", "allowed-not/secret");
        scratch.link("allowed/app.log", "allowed-not/secret");
        heard.remarks_once("outside the allowed folders").await;
        scratch.remove("allowed/app.log");
        scratch.append("allowed/app.log", "inside\n");
        heard.hears(&["inside"]).await;
    }
}

#[tokio::test]
async fn a_cursor_is_no_way_out() {
    let scratch = Scratch::new(true);
    let mut options = confined(&scratch, "allowed/app.log");
    options.resume =
        Some(SourceCursor::File(follow(scratch.options("allowed-not/secret")).cursor()));
    scratch.append("allowed-not/secret", "more secrets\n");
    scratch.append("allowed/app.log", "inside\n");
    follow(options).lines_are(&["inside"]).await;
}
