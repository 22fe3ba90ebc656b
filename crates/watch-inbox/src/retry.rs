//! When a prompt that fails is sent again, and when it is set aside. Wakes and operators' messages
//! follow the same rule.

use std::time::Duration;

use serde::{Deserialize, Serialize};

const FAILURES_TO_SET_ASIDE: u32 = 4;

/// When a prompt that failed is sent again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Retry {
    /// After this long at the soonest, at no further credit.
    After(Duration),
    /// Once an operator asks for it, since it keeps failing while other prompts work.
    WhenAsked,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stage {
    /// The owner has it, or is about to.
    #[default]
    Sent,
    /// It waits for another try.
    Failed,
    /// It waits for an operator.
    SetAside,
}

/// How a prompt has fared so far.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Tries {
    pub(crate) stage: Stage,
    pub(crate) failures: u32,
    /// Another prompt has worked since it first failed.
    suspect: bool,
}

impl Tries {
    /// Counts a failure. While no prompt works, the owner is at fault, and none is set aside.
    pub(crate) fn fail(&mut self, may_set_aside: bool) {
        self.failures += 1;
        let is_to_blame = self.suspect && self.keeps_failing();
        self.stage = if is_to_blame && may_set_aside { Stage::SetAside } else { Stage::Failed };
    }

    pub(crate) fn keeps_failing(&self) -> bool {
        self.failures >= FAILURES_TO_SET_ASIDE
    }

    /// Another prompt has worked. Returns whether that changes anything for this one.
    pub(crate) fn note_other_success(&mut self) -> bool {
        self.stage == Stage::Failed && !std::mem::replace(&mut self.suspect, true)
    }

    /// Gives a prompt that was set aside a fresh start. Returns whether it had been set aside.
    pub(crate) fn take_up(&mut self) -> bool {
        let was_set_aside = self.stage == Stage::SetAside;
        if was_set_aside {
            *self = Self { stage: Stage::Failed, ..Self::default() };
        }
        was_set_aside
    }
}
