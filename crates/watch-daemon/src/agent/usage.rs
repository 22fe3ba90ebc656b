//! What the agent says that it has used, added up over sessions and restarts.

use watch_jobs::LocalRegistry;

use crate::protocol::Usage;

const NOTE: &str = "usage";

pub(crate) fn total(registry: &LocalRegistry) -> Option<Usage> {
    serde_json::from_str(&registry.note(NOTE)?).ok()
}

pub(super) fn add(registry: &LocalRegistry, turn: &Usage) {
    let mut usage = total(registry).unwrap_or_default();
    usage.tokens = turn.tokens;
    usage.max_tokens = turn.max_tokens;
    if let Some(cost) = turn.cost {
        // Another currency is another agent, whose costs start afresh.
        if usage.currency != turn.currency {
            usage.cost = None;
        }
        usage.cost = Some(without_float_noise(usage.cost.unwrap_or(0.0) + cost));
        usage.currency.clone_from(&turn.currency);
    }
    registry.set_note(NOTE, &serde_json::json!(usage).to_string());
}

impl Usage {
    /// The last fifth is left for the next wake and the work on it.
    pub(super) fn is_nearly_full(&self) -> bool {
        self.max_tokens > 0 && self.tokens >= self.max_tokens - self.max_tokens / 5
    }

    /// With the cost since `earlier`. An agent that was started again may count from zero.
    pub(super) fn since(&self, earlier: Option<&Self>) -> Self {
        let before = earlier.and_then(|earlier| earlier.cost).unwrap_or(0.0);
        let cost = self.cost.map(|cost| if cost >= before { cost - before } else { cost });
        Self { cost: cost.map(without_float_noise), ..self.clone() }
    }
}

/// So that 0.3 less 0.1 reads 0.2.
fn without_float_noise(cost: f64) -> f64 {
    (cost * 1e9).round() / 1e9
}
