//! A failure's last lines do not repeat what an earlier wake showed.

use watch_core::{Settlement, Status};

use crate::rig::Rig;

/// What the last wake says after the sentence about the end.
fn last_lines_shown(output: &str, last_lines: &[&str]) -> Vec<String> {
    let mut rig = Rig::new("");
    rig.write(output).wait("1m");
    let mut settlement = Settlement::new(Status::Failed, "stream died");
    settlement.last_lines = last_lines.iter().map(|&line| line.to_owned()).collect();
    rig.settle(settlement).last().lines().skip(1).map(str::to_owned).collect()
}

#[test]
fn only_the_lines_that_are_news_come_with_the_end() {
    let lines = ["linking", "ERROR no such symbol", "giving up"];
    let shown = last_lines_shown(&lines.join("\n"), &lines);
    assert_eq!(shown, ["[watch: last lines of app]", "linking", "giving up"]);
}

#[test]
fn a_trace_that_was_shown_without_its_envelope_is_not_shown_again() {
    let lines = ["web-1  | ERROR failed", "web-1  |     at pay (/app/pay.js:3:9)"];
    assert_eq!(last_lines_shown(&lines.join("\n"), &lines), [""; 0]);
}
