//! What follows from a turn's end: for its wakes, the journal, the history and the hooks.

use std::collections::HashMap;
use std::time::Duration;

use watch_core::format_duration;
use watch_jobs::{MessageQueue, Retry, Wake};

use super::turn::{Turn, TurnError};
use super::usage;
use crate::Profile;
use crate::host::DaemonHost;
use crate::profile::OWNER;
use crate::protocol::{PastOutcome, PastWake, Trouble, TroubleKind};

/// How often a wake that the model may never have seen is tried in a fresh session.
const FRESH_TRIES: u32 = 2;
/// So many failures in a row are trouble.
const KEEPS_FAILING: u32 = 3;

pub(super) struct Outcomes {
    host: DaemonHost,
    failures_in_a_row: u32,
    /// For each wake, the turns after which it was in doubt.
    doubts: HashMap<u64, u32>,
}

impl Outcomes {
    pub(super) fn new(host: &DaemonHost) -> Self {
        Self { host: host.clone(), failures_in_a_row: 0, doubts: HashMap::new() }
    }

    pub(super) fn is_in_doubt(&self, wake: u64) -> bool {
        self.doubts.contains_key(&wake)
    }

    /// Ends the troubles that no longer have a cause.
    pub(super) fn review(&mut self, profile: &Profile) {
        let state = self.host.inbox.state();
        if state.unacknowledged + state.set_aside == 0 {
            self.doubts.clear();
        }
        if !profile.takes_its_wakes() {
            self.host.troubles.clear(TroubleKind::Agent);
        }
        self.host.review_set_aside();
    }

    /// `wake` started the turn, and the agent read those that it `waited` for within it. They are
    /// acknowledged only if the turn has worked.
    pub(super) async fn conclude(
        &mut self,
        profile: &Profile,
        turn: &Result<Turn, TurnError>,
        wake: Option<&Wake>,
        waited: &[Wake],
        took: Duration,
    ) {
        let doubt = match turn {
            Ok(turn) if turn.stop.is_doubtful() && wake.is_some() => turn.stop.describe(),
            _ => None,
        };
        let doubt = doubt.map(TurnError::from);
        let error = turn.as_ref().err().or(doubt.as_ref());
        let is_last_try = doubt.is_some() && self.count_doubt(wake) > FRESH_TRIES;
        if let Ok(turn) = turn {
            self.report(profile, turn, wake, doubt.is_some());
        }
        for (place, each) in wake.into_iter().chain(waited).enumerate() {
            let mut past = PastWake::of(each, PastOutcome::Acknowledged, took);
            past.error = error.map(TurnError::to_string);
            if let Ok(turn) = turn {
                // A turn is paid for once, however many wakes it read.
                fill_in(&mut past, turn, place == 0);
            }
            match error {
                Some(cause) if is_last_try => self.give_up(each, cause),
                Some(cause) => past.outcome = self.fail(each, cause),
                None => self.host.inbox.acknowledge(each.id),
            }
            self.host.history.add(OWNER, past);
        }
        match error {
            Some(error) => self.note_failure(error).await,
            None => self.note_success(wake.is_some()),
        }
    }

    fn count_doubt(&mut self, wake: Option<&Wake>) -> u32 {
        wake.map_or(0, |wake| *self.doubts.entry(wake.id).and_modify(|sum| *sum += 1).or_insert(1))
    }

    fn report(&self, profile: &Profile, turn: &Turn, wake: Option<&Wake>, is_in_doubt: bool) {
        if let Some(used) = &turn.usage {
            usage::add(&self.host.registry, used);
        }
        if !turn.closing_text.trim().is_empty() {
            if profile.journal {
                self.host.journal.write(&turn.closing_text);
            }
            self.host.hooks.answer(&turn.closing_text, wake);
        }
        if !is_in_doubt && let Some(unusual) = turn.stop.describe() {
            self.host.journal.write(&unusual);
        }
    }

    fn fail(&self, wake: &Wake, cause: &TurnError) -> PastOutcome {
        let failure = self.host.inbox.fail(wake.id);
        let mut next = describe_retry(failure);
        let is_set_aside = failure == Retry::WhenAsked;
        if self.is_in_doubt(wake.id) && !is_set_aside {
            next.push_str(", in a fresh session");
        }
        self.host.journal.failure(&format!("wake {} failed: {cause}; {next}", wake.id));
        if is_set_aside { PastOutcome::SetAside } else { PastOutcome::Failed }
    }

    fn give_up(&self, wake: &Wake, cause: &TurnError) {
        self.host.inbox.acknowledge(wake.id);
        self.host.journal.failure(&format!(
            "wake {0} is not tried again: {cause}, in fresh sessions too; `watch history {0}` \
             shows it",
            wake.id
        ));
    }

    pub(super) async fn note_failure(&mut self, error: &TurnError) {
        self.failures_in_a_row += 1;
        if error.needs_login || self.failures_in_a_row >= KEEPS_FAILING {
            let what = if error.needs_login { "needs a login" } else { "keeps failing" };
            let mut trouble =
                Trouble::new(TroubleKind::Agent, &format!("the agent {what}: {error}"));
            trouble.stderr = self.host.agent_stderr.last_lines().await;
            self.host.troubles.raise(trouble);
        }
    }

    fn note_success(&mut self, was_wake: bool) {
        self.failures_in_a_row = 0;
        if !was_wake {
            self.host.inbox.other_prompt_succeeded();
        }
        self.host.messages.change(MessageQueue::note_success);
        if self.host.troubles.clear(TroubleKind::Agent) {
            self.host.journal.write("the agent works again");
        }
    }
}

fn fill_in(past: &mut PastWake, turn: &Turn, is_first: bool) {
    let unless_blank = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
    past.answer = unless_blank(&turn.closing_text);
    if !is_first {
        return;
    }
    past.brief = unless_blank(&turn.briefing);
    if let Some(usage) = &turn.usage {
        past.tokens = Some(usage.tokens);
        past.cost = usage.cost;
        past.currency.clone_from(&usage.currency);
    }
}

pub(super) fn describe_retry(failure: Retry) -> String {
    match failure {
        Retry::After(wait) => format!("trying again in {}", format_duration(wait)),
        Retry::WhenAsked => {
            "it keeps failing while other prompts work, so it is set aside until `watch retry`"
                .into()
        }
    }
}
