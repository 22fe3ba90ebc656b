//! The wording of a state, as commands such as `kubectl get` and `docker ps` print it.

use crate::reason::{Blame, Wording, any_of, blame};

/// What says that something is in a bad state, besides the words for a failure.
static BAD_STATE: Wording = any_of![
    r"(BackOff|OOMKilled|Evicted|NotReady|Err[A-Z]\w+|[a-z]Error)\b",
    r"(?i)\b(unhealthy|unreachable|unavailable|degraded|offline|critical|firing|dead)\b",
    r"\b(DOWN|Down)\b|(?i:\b(is|status\W*) ?down\b)",
    r"\b(Exited|Restarting) \([1-9]",
];

/// An age, a duration or a time of day, with the spaces that keep its column in line.
static AGE: Wording = any_of![concat!(
    r"(?i)( *\b(",
    r"([\d.]+(ms|min|[smhdwy]))+",
    r"|([\d.]+|(about |less than )?an?) (sec(ond)?|min(ute)?|hour|day|week|month|year)s?",
    r"|(\d{4}-\d\d-\d\d[T ]|\d+-)?\d+:\d\d(:\d\d([.,]\d+)?Z?)?",
    r")\b,?)+| +",
)];

/// A table's heading names what may go wrong, in capitals.
static HEADING: Wording = any_of![r"^[A-Z%][A-Z%()/_-]*(\s+[A-Z%()/_-]+){2,}\s*$"];

/// Whether a line of a state says that something is wrong.
pub(crate) fn is_trouble(line: &str) -> bool {
    let bytes = line.as_bytes();
    (blame(line) >= Blame::Suspect || BAD_STATE.is_in(bytes)) && !HEADING.is_in(bytes)
}

/// The line without what changes merely because time passes.
pub(crate) fn without_ages(line: &str) -> Vec<u8> {
    AGE.blanked_out(line.as_bytes()).into_owned()
}
