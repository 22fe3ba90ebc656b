//! Says why a command failed, from what it printed.
//!
//! A [`Transcript`] keeps the end of the output and the passages around lines that [`blame`]
//! finds fault with. Asked for the reason, it reads those lines (`printed`), finds which belong
//! to a failure (`report`), gives each a claim to the room (`claims`), and grants the strongest
//! claims (`choice`, `quote`). Every rule is about shape or wording; none knows a particular tool.

mod choice;
mod claims;
mod printed;
mod quote;
mod report;
#[cfg(test)]
mod tests;
mod transcript;
mod wording;

pub(crate) use printed::kind;
pub(crate) use transcript::Transcript;
pub(crate) use wording::{
    Blame, Wording, any_of, blame, is_failing_verdict, is_routine, next_failure,
};

/// What a reason is wanted for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Focus {
    /// The command has failed: the failures nearest the end with the lines around them, and then
    /// the last lines.
    Ending,
    /// The command goes on: only its failures, with the lines that belong to them.
    Failures,
}

/// One line of a reason.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum ReasonLine {
    /// A line of the command's, masked. It is not yet escaped against posing as a marker.
    Said { text: String, blame: Blame },
    /// Our marker for lines or library frames that are left out.
    Omitted(String),
}

impl ReasonLine {
    pub(crate) fn text(&self) -> &str {
        match self {
            Self::Said { text, .. } | Self::Omitted(text) => text,
        }
    }
}
