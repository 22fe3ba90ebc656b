//! A private home for each test, and the parties that it plays.

mod agent;
mod daemon;
mod mcp;
mod peer;
mod process;
mod world;

use std::time::{Duration, Instant};

pub(crate) use agent::Agent;
pub(crate) use daemon::Daemon;
pub(crate) use mcp::Mcp;
pub(crate) use peer::Peer;
pub(crate) use process::{Process, is_running};
pub(crate) use world::{LOG, World};

/// Only a test that fails waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(40);

/// Waits until `attempt` gives something.
#[track_caller]
pub(crate) fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub(crate) fn until(what: &str, mut condition: impl FnMut() -> bool) {
    eventually(what, || condition().then_some(()));
}

#[track_caller]
pub(crate) fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "{part:?} is not in:\n{}", text.as_ref());
}

#[track_caller]
pub(crate) fn text(value: &serde_json::Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).to_owned()
}

/// The notice of [`LOG`] for one line.
pub(crate) fn notice(line: &str) -> String {
    format!("[watch log · watch-1] 1 line:\n{line}")
}

/// As [`notice`], when it is sent again.
pub(crate) fn redelivered(line: &str) -> String {
    format!("[watch] redelivered\n{}", notice(line))
}
