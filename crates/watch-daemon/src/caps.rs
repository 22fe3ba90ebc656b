//! Tells the journal and `on_trouble` when a daily cap holds wakes back, or cannot be kept.

use watch_jobs::{GateVerdict, OwnerState};

use crate::host::DaemonHost;
use crate::journal::timestamp_of;
use crate::protocol::TroubleKind;

/// The id of the trouble that the agent reports no cost.
const NO_COST: &str = "no_cost";

/// Never returns.
pub(crate) async fn report(host: &DaemonHost) {
    tokio::join!(report_reached(host), report_missing_cost(host));
}

async fn report_reached(host: &DaemonHost) {
    let capped = |state: &OwnerState| state.verdict.filter(|verdict| verdict.is_capped());
    let mut state = host.inbox.state();
    loop {
        let verdict = capped(&state);
        let text = verdict.and_then(|verdict| describe(host, verdict, &state));
        text.iter().for_each(|text| host.journal.failure(text));
        host.troubles.set(TroubleKind::DailyCap, None, text.as_deref());
        // A turn hides the verdict, and a reload may raise the cap long before its time.
        state = host.inbox.until(|state| capped(state) != verdict && !state.busy).await;
    }
}

fn describe(host: &DaemonHost, verdict: GateVerdict, state: &OwnerState) -> Option<String> {
    let limits = host.registry.limits();
    let cap = match verdict {
        GateVerdict::CostCap(_) => {
            let spent = state.cost_today.amount();
            format!("max_cost_per_day = {}, and {spent} is spent", limits.max_cost_per_day)
        }
        _ => format!("max_wakes_per_day = {}", limits.max_wakes_per_day),
    };
    let until = timestamp_of(verdict.deadline()?);
    let mut text = format!("daily cap reached ({cap}); notices are held until {until}");
    if state.has_room_for_urgent {
        text.push_str(", and the rest of it is kept for urgent lines");
    }
    Some(text)
}

async fn report_missing_cost(host: &DaemonHost) {
    let (mut profiles, mut account) = (host.profiles.subscribe(), host.meter.subscribe());
    loop {
        let profile = profiles.borrow_and_update().clone();
        let lacks_cost = account.borrow_and_update().lacks_cost;
        let is_unmetered = profile.agent.as_ref().is_some_and(|it| !it.is_acp || lacks_cost);
        let text = (is_unmetered && profile.limits.max_cost_per_day > 0.0).then_some(
            "the agent reports no cost, so `max_cost_per_day` cannot be kept; set \
             `max_wakes_per_day` instead",
        );
        for trouble in host.troubles.set(TroubleKind::DailyCap, Some(NO_COST), text).begun {
            host.journal.failure(&trouble.text);
        }
        tokio::select! {
            _ = profiles.changed() => {}
            _ = account.changed() => {}
        }
    }
}
