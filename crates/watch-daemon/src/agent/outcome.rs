//! What follows from a turn's end: for its wakes, the journal, the history and the hooks.

use std::collections::HashMap;
use std::time::Instant;

use watch_core::{format_duration, safe_text};
use watch_jobs::{MessageQueue, Retry, Wake};

use super::turn::{Deeds, Turn, TurnEnd, TurnError};
use crate::Profile;
use crate::host::DaemonHost;
use crate::journal::safe_line;
use crate::profile::OWNER;
use crate::protocol::{PastOutcome, PastWake, Said, Trouble, TroubleKind};

/// How often a wake that the model may never have seen is tried in a fresh session.
const FRESH_TRIES: u32 = 2;
/// So many failures in a row are trouble.
const KEEPS_FAILING: u32 = 3;

/// What becomes of a turn's wakes.
enum Fate {
    Acknowledged,
    /// They are sent again.
    Failed(String),
    /// Another turn would end the same way, so they wait for a person.
    SetAside(String),
}

pub(super) struct Outcomes {
    host: DaemonHost,
    failures_in_a_row: u32,
    /// For each wake, the turns after which it was in doubt.
    doubts: HashMap<u64, u32>,
    /// The history's row for the turn that is running, and when that began.
    running: Option<(PastWake, Instant)>,
}

impl Outcomes {
    pub(super) fn new(host: &DaemonHost) -> Self {
        Self { host: host.clone(), failures_in_a_row: 0, doubts: HashMap::new(), running: None }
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

    pub(super) fn begin(&mut self, row: PastWake) {
        self.running = Some((row, Instant::now()));
    }

    /// `wake` started the turn, and the agent read those that it `waited` for within it. They are
    /// acknowledged only if the turn has dealt with them. Returns what to tell a person who waits.
    pub(super) async fn conclude(
        &mut self,
        profile: &Profile,
        turn: Result<Turn, TurnError>,
        deeds: Deeds,
        wake: Option<&Wake>,
        waited: &[Wake],
    ) -> Result<Said, TurnError> {
        let (mut row, began) = self.running.take().expect("a turn ends after it has begun");
        let first_wake = wake.or(waited.first()).map(|wake| wake.id);
        let fate = self.judge(&turn, &deeds, first_wake);
        if let Fate::Failed(cause) | Fate::SetAside(cause) = &fate {
            row.error = Some(safe_line(cause, 2000));
        }
        if let Ok(turn) = &turn {
            row.answer = unless_blank(&safe_text(&turn.closing_text));
            row.brief = unless_blank(&turn.briefing);
            row.tokens = turn.usage.as_ref().map(|usage| usage.tokens);
            // The entry about a wake that was not acknowledged says how the turn ended.
            let unusual =
                turn.stop.describe().filter(|_| first_wake.and(row.error.as_ref()).is_none());
            self.report(profile, &row, wake, unusual);
        }
        let said = Said { answer: row.answer.clone(), error: row.error.clone() };
        let outcome = match wake {
            Some(wake) => self.carry_out(&fate, wake),
            None if turn.is_ok() => PastOutcome::Acknowledged,
            None => PastOutcome::Failed,
        };
        self.record(row.ended(outcome, began.elapsed()), deeds);
        for each in waited {
            // A turn's cost and deeds count once, however many wakes it read.
            let row = PastWake::of(each, self.carry_out(&fate, each), began.elapsed());
            let Said { answer, error } = said.clone();
            self.host.history.add(OWNER, PastWake { answer, error, ..row });
        }
        match (&turn, &said.error) {
            (Err(error), _) => self.note_failure(error).await,
            (Ok(turn), Some(cause)) if turn.stop.is_doubtful() && first_wake.is_some() => {
                self.note_failure(&cause.as_str().into()).await;
            }
            (Ok(_), _) => self.note_success(wake.is_some()),
        }
        turn.map(|_| said)
    }

    /// The daemon stops. What the agent has done and spent in a turn that is running still counts.
    pub(super) fn interrupt(&mut self, deeds: Deeds) {
        let Some((mut row, began)) = self.running.take() else { return };
        row.error = Some("the daemon stopped".into());
        self.record(row.ended(PastOutcome::Failed, began.elapsed()), deeds);
    }

    fn judge(&mut self, turn: &Result<Turn, TurnError>, deeds: &Deeds, wake: Option<u64>) -> Fate {
        let stop = match turn {
            Ok(turn) => &turn.stop,
            Err(error) => return Fate::Failed(error.to_string()),
        };
        let cause = stop.describe().unwrap_or_default();
        if stop.is_doubtful() {
            let Some(wake) = wake else { return Fate::Failed(cause) };
            if *self.doubts.entry(wake).and_modify(|sum| *sum += 1).or_insert(1) <= FRESH_TRIES {
                return Fate::Failed(cause);
            }
            self.doubts.remove(&wake);
            return Fate::SetAside(format!("{cause}, in fresh sessions too"));
        }
        match deeds.unanswered_request() {
            _ if *stop == TurnEnd::Refusal => Fate::SetAside(cause),
            Some(request) => {
                Fate::SetAside(format!("the agent was not allowed: {}", request.title))
            }
            None => Fate::Acknowledged,
        }
    }

    fn report(
        &self,
        profile: &Profile,
        row: &PastWake,
        wake: Option<&Wake>,
        unusual: Option<String>,
    ) {
        if let Some(answer) = &row.answer {
            self.host.hooks.answer(answer, wake);
        }
        for text in row.answer.iter().filter(|_| profile.journal).chain(&unusual) {
            self.host.journal.write(&format!("{}: {text}", row.turn_name()));
        }
    }

    fn carry_out(&self, fate: &Fate, wake: &Wake) -> PastOutcome {
        let (inbox, journal, id) = (&self.host.inbox, &self.host.journal, wake.id);
        match fate {
            Fate::Acknowledged => {
                inbox.acknowledge(id);
                PastOutcome::Acknowledged
            }
            Fate::SetAside(cause) => {
                inbox.set_aside(id);
                journal.failure(&format!("wake {id} is set aside until `watch retry`: {cause}"));
                PastOutcome::SetAside
            }
            Fate::Failed(cause) => {
                let retry = inbox.fail(id);
                let is_set_aside = retry == Retry::WhenAsked;
                let mut next = describe_retry(retry);
                if self.is_in_doubt(id) && !is_set_aside {
                    next.push_str(", in a fresh session");
                }
                journal.failure(&format!("wake {id} failed: {cause}; {next}"));
                if is_set_aside { PastOutcome::SetAside } else { PastOutcome::Failed }
            }
        }
    }

    fn record(&self, mut row: PastWake, deeds: Deeds) {
        row.tool_calls = deeds.tool_calls;
        row.permissions = deeds.permissions;
        if let Some((cost, currency)) = self.host.meter.take_unrecorded() {
            row.cost = Some(cost);
            row.currency = currency;
        }
        self.host.history.add(OWNER, row);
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

fn unless_blank(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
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
