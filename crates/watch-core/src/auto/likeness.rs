//! When two lines of a command say the same, at three degrees of strictness.

use xxhash_rust::xxh3::xxh3_64;

use crate::event::envelope;
use crate::notice::substance;
use crate::reason::{Wording, any_of};

/// What differs from run to run by itself: times, durations, addresses and ids of processes.
static INCIDENTAL: Wording = any_of![
    r"\d+:\d\d:\d\d([.,]\d+)?",
    r"\b[\d.]+ ?(ms|s|ns|us|(?u:µ)s|sec(onds?)?)\b",
    r"\b0x[0-9a-f]+",
    r"[\[(-]\d{3,}[\])]",
    r"duration\w*:? [\d.]+"
];

/// What an edit elsewhere in the file changes.
static PLACE: Wording = any_of![r":\d+", r"\(\d+,\d+\)", r"\bline \d+"];

/// A numbered line of source, or the marks under one.
static EXCERPT: Wording = any_of![r"^[ >]*\d* *(\||(?u:│))"];

static NOT_A_NUMBER: Wording = any_of![r"(?i)[=: ]-?(nan|inf)\b"];

fn without_incidentals(line: &str) -> Vec<u8> {
    INCIDENTAL.blanked_out(substance(line).as_bytes()).into_owned()
}

/// The same for a line that would tell its reader nothing more, whatever its envelope.
pub(super) fn text_key(line: &str) -> u64 {
    xxh3_64(&without_incidentals(line))
}

/// The same for a line of a failure that has only moved. `None` for quoted source.
pub(super) fn report_key(line: &str) -> Option<u64> {
    let text = without_incidentals(line);
    (!EXCERPT.is_in(&text)).then(|| xxh3_64(&PLACE.blanked_out(&text)))
}

/// The same for a failure with other numbers. A computation that has stopped giving numbers is one
/// failure, in whichever lines it shows.
pub(super) fn failure_key(line: &str) -> u64 {
    if NOT_A_NUMBER.is_in(line.as_bytes()) {
        return 0;
    }
    crate::reason::kind(&envelope::open(line).body)
}
