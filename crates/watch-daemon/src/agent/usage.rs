//! What the agent says that it has used, added up over sessions and restarts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use watch_budget::Cost;
use watch_jobs::LocalRegistry;

use crate::profile::OWNER;
use crate::protocol::Usage;

const TOTAL: &str = "usage";
const ACCOUNT: &str = "account";

pub(crate) fn total(registry: &LocalRegistry) -> Option<Usage> {
    serde_json::from_str(&registry.note(TOTAL)?).ok()
}

/// A sum of costs in which 0.1 and 0.2 make 0.3.
pub(crate) fn add_costs(one: Option<f64>, other: Option<f64>) -> Option<f64> {
    one.or(other).map(|_| Cost::new(one.unwrap_or(0.0) + other.unwrap_or(0.0)).amount())
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Account {
    /// What each open session has cost so far.
    sessions: BTreeMap<String, f64>,
    /// What is in the total, and not yet in the history.
    unrecorded: Option<f64>,
    /// A turn has ended in a session that has cost nothing.
    pub(crate) lacks_cost: bool,
}

/// Books each cost as it is reported, so that a turn which fails or never ends counts too.
#[derive(Debug, Clone)]
pub(crate) struct Meter {
    registry: LocalRegistry,
    account: watch::Sender<Account>,
}

impl Meter {
    pub(crate) fn load(registry: &LocalRegistry) -> Self {
        let saved = registry.note(ACCOUNT).and_then(|note| serde_json::from_str(&note).ok());
        Self { registry: registry.clone(), account: watch::Sender::new(saved.unwrap_or_default()) }
    }

    pub(crate) fn subscribe(&self) -> watch::Receiver<Account> {
        self.account.subscribe()
    }

    /// The session counts from zero, even if the agent has used its id before.
    pub(super) fn begin_session(&self, session: &str) {
        self.change(|account| account.sessions.insert(session.to_owned(), 0.0));
    }

    /// Forgets all other sessions. `cost` is this one's, for a store that has no account yet.
    pub(super) fn continue_session(&self, session: &str, cost: Option<f64>) {
        self.change(|account| {
            let known = account.sessions.get(session).copied().or(cost);
            account.sessions = BTreeMap::from([(session.to_owned(), known.unwrap_or(0.0))]);
        });
    }

    /// Takes a report, whose cost is that of the whole session.
    pub(super) fn note_report(&self, session: &str, report: &Usage) {
        let mut usage = total(&self.registry).unwrap_or_default();
        usage.tokens = report.tokens;
        usage.max_tokens = report.max_tokens;
        if let Some(so_far) = report.cost.map(|cost| Cost::new(cost).amount()) {
            let added = self.book(session, so_far);
            // Another currency is another agent, whose costs start afresh.
            let earlier = usage.cost.filter(|_| usage.currency == report.currency);
            usage.cost = add_costs(earlier, Some(added));
            usage.currency.clone_from(&report.currency);
        }
        self.registry.set_note(TOTAL, &serde_json::json!(usage).to_string());
    }

    /// Returns what is new of a session's cost `so_far`.
    fn book(&self, session: &str, so_far: f64) -> f64 {
        let before = self.account.borrow().sessions.get(session).copied().unwrap_or(0.0);
        // An agent that was started again may count from zero.
        let added = if so_far >= before { so_far - before } else { so_far };
        self.registry.inbox(OWNER).add_cost(added);
        self.change(|account| {
            account.sessions.insert(session.to_owned(), so_far);
            account.unrecorded = add_costs(account.unrecorded, Some(added));
            account.lacks_cost &= so_far == 0.0;
        });
        added
    }

    /// A model has run. An agent that does not know its model's price reports a cost of zero.
    pub(super) fn note_turn(&self, session: &str) {
        self.change(|account| {
            account.lacks_cost = account.sessions.get(session).is_none_or(|&cost| cost == 0.0);
        });
    }

    /// The cost for the history's next row, and its currency.
    pub(super) fn take_unrecorded(&self) -> Option<(f64, Option<String>)> {
        let cost = self.change(|account| account.unrecorded.take())?;
        Some((cost, total(&self.registry).and_then(|usage| usage.currency)))
    }

    fn change<T>(&self, change: impl FnOnce(&mut Account) -> T) -> T {
        let mut account = self.account.borrow().clone();
        let result = change(&mut account);
        if account != *self.account.borrow() {
            self.registry.set_note(ACCOUNT, &serde_json::json!(account).to_string());
            self.account.send_replace(account);
        }
        result
    }
}

impl Usage {
    /// The last fifth is left for the next wake and the work on it.
    pub(super) fn is_nearly_full(&self) -> bool {
        self.max_tokens > 0 && self.tokens >= self.max_tokens - self.max_tokens / 5
    }
}
