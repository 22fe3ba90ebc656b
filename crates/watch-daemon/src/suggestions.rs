//! Tells people of a cooldown, which is off unless they ask for it.

use watch_jobs::LocalRegistry;

use crate::journal::Journal;

pub(crate) const COOLDOWN_SUGGESTION: &str =
    "most of its wakes were repeats; `cooldown = \"10m\"`, or --cooldown 10m, would spare them";

/// Never returns.
pub(crate) async fn journal(registry: &LocalRegistry, journal: &Journal) {
    loop {
        let job = registry.until(|hub| hub.poll_repetitive()).await;
        journal.write(&format!("{} ({}): {COOLDOWN_SUGGESTION}", job.id, job.label));
    }
}
