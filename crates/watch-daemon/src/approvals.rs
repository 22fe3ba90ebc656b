//! Answers the agent's permission requests: as the profile says, or by asking a person.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::sync::{SetOnce, watch};
use tokio::time::{Instant, sleep};
use watch_core::{format_duration, one_line};

use crate::journal::{Journal, timestamp};
use crate::protocol::{Approval, Decided, Decision, Trouble, TroubleKind, TurnName};
use crate::troubles::Troubles;
use crate::{Error, Permissions, Profile};

const MAX_WAITING: usize = 32;
/// A trouble's text must have room left for how to answer. `watch status` shows more.
const INPUT_BYTES_IN_TROUBLE: usize = 800;

/// What the agent asks for. Its texts are masked lines.
#[derive(Debug, Clone)]
pub(crate) struct PermissionRequest {
    pub(crate) turn: TurnName,
    pub(crate) title: String,
    pub(crate) input: Option<String>,
    /// Whether the agent offers an answer that allows it.
    pub(crate) can_be_allowed: bool,
    /// Whether it offers one that allows it only once.
    pub(crate) can_be_approved: bool,
    /// Set once, by whoever decides first.
    pub(crate) decision: Arc<SetOnce<Decision>>,
}

impl PermissionRequest {
    fn describe(&self) -> String {
        match &self.input {
            Some(input) => format!("{} {}", self.title, one_line(input, INPUT_BYTES_IN_TROUBLE)),
            None => self.title.clone(),
        }
    }
}

#[derive(Debug)]
struct WaitingRequest {
    shown: Approval,
    request: PermissionRequest,
}

#[derive(Debug, Clone)]
pub(crate) struct Approvals {
    waiting: watch::Sender<Vec<WaitingRequest>>,
    troubles: Troubles,
    journal: Journal,
}

impl Approvals {
    /// The requests that waited in an earlier daemon have gone with its agent.
    pub(crate) fn new(troubles: &Troubles, journal: &Journal) -> Self {
        let mut refusals = troubles.list();
        refusals.retain(|trouble| trouble.kind == TroubleKind::Approval && trouble.id.is_none());
        troubles.replace(TroubleKind::Approval, refusals);
        Self { waiting: Default::default(), troubles: troubles.clone(), journal: journal.clone() }
    }

    pub(crate) fn list(&self) -> Vec<Approval> {
        self.waiting.borrow().iter().map(|waiting| waiting.shown.clone()).collect()
    }

    /// Decides it at once, or has it wait for a person. Needs a tokio runtime.
    pub(crate) fn submit(&self, request: PermissionRequest, profile: &Profile) {
        let may_ask = request.can_be_approved && self.list().len() < MAX_WAITING;
        match profile.agent.as_ref().map(|agent| (agent.permissions, agent.approval_timeout)) {
            Some((Permissions::Allow, _)) if request.can_be_allowed => {
                self.decide(&request, Decision::Allowed);
            }
            Some((Permissions::Ask, timeout)) if may_ask => {
                self.ask(request, timeout, &profile.place.option());
            }
            _ => self.decide(&request, Decision::Refused),
        }
    }

    fn ask(&self, request: PermissionRequest, timeout: Duration, profile_option: &str) {
        // Not a count: a slip of the hand, or an old page, must not answer another request.
        let id = format!("{:08x}", RandomState::new().hash_one(()) as u32);
        let now = SystemTime::now();
        let shown = Approval {
            id: id.clone(),
            title: request.title.clone(),
            input: request.input.clone(),
            wake: request.turn.wake(),
            since: timestamp(now),
            until: (!timeout.is_zero()).then(|| timestamp(now + timeout)),
        };
        let mut text = format!(
            "{}: the agent asks permission for: {}; answer with `watch approve {id}{profile_option}` \
             or `watch deny {id}{profile_option}`",
            request.turn,
            request.describe()
        );
        if !timeout.is_zero() {
            text.push_str(&format!(" within {}", format_duration(timeout)));
            tokio::spawn(self.clone().expire(id.clone(), request.decision.clone(), timeout));
        }
        self.waiting.send_modify(|waiting| waiting.push(WaitingRequest { shown, request }));
        self.journal.write(&text);
        self.troubles.set(TroubleKind::Approval, Some(&id), Some(&text));
    }

    async fn expire(self, id: String, decision: Arc<SetOnce<Decision>>, timeout: Duration) {
        if tokio::time::timeout(timeout, decision.wait()).await.is_err() {
            let _ = self.answer(&id, Decision::Expired);
        }
    }

    /// Answers a request that waits, once.
    pub(crate) fn answer(&self, id: &str, decision: Decision) -> Result<Decided, Error> {
        let mut found = None;
        self.waiting.send_modify(|waiting| {
            found = waiting.extract_if(.., |waiting| waiting.shown.id == id).next();
        });
        let WaitingRequest { shown, request } = found.ok_or_else(|| {
            Error::refused(format!(
                "no request {id:?} waits: it was answered, or its time or its turn is over; \
                 `watch status` lists those that wait"
            ))
        })?;
        self.troubles.set(TroubleKind::Approval, Some(id), None);
        self.decide(&request, decision);
        Ok(Decided { approval: shown, decision })
    }

    /// The agent no longer waits for the request that has this `decision`, or else for any.
    pub(crate) fn withdraw(&self, decision: Option<&Arc<SetOnce<Decision>>>) {
        let is_meant = |it: &&WaitingRequest| {
            decision.is_none_or(|decision| Arc::ptr_eq(decision, &it.request.decision))
        };
        let ids: Vec<_> =
            self.waiting.borrow().iter().filter(is_meant).map(|it| it.shown.id.clone()).collect();
        for id in ids {
            let _ = self.answer(&id, Decision::Withdrawn);
        }
    }

    fn decide(&self, request: &PermissionRequest, decision: Decision) {
        let _ = request.decision.set(decision);
        if decision == Decision::Allowed {
            return;
        }
        let (turn, what) = (request.turn, request.describe());
        let text = format!("{turn}: permission {}: {what}", decision.describe());
        self.journal.write(&text);
        let advice = match decision {
            Decision::Refused if request.can_be_approved => {
                "set `permissions = \"ask\"` to be asked; `watch retry` tries again"
            }
            Decision::Refused => {
                "the agent offered no way to allow it once; `watch retry` tries again"
            }
            Decision::Expired => "`watch retry` has the agent ask again",
            _ => return,
        };
        self.troubles.renew(Trouble::new(TroubleKind::Approval, &format!("{text}; {advice}")));
    }

    /// A person has seen to the requests that were refused.
    pub(crate) fn forget_refusals(&self) {
        self.troubles.set(TroubleKind::Approval, None, None);
    }

    /// Sleeps for `duration`, not counting the time in which a request waits for a person.
    pub(crate) async fn sleep_unless_asking(&self, duration: Duration) {
        let (mut waiting, mut left) = (self.waiting.subscribe(), duration);
        loop {
            let _ = waiting.wait_for(Vec::is_empty).await;
            let since = Instant::now();
            tokio::select! {
                () = sleep(left) => return,
                _ = waiting.changed() => left = left.saturating_sub(since.elapsed()),
            }
        }
    }
}
