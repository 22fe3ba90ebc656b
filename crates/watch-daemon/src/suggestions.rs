//! Tells people of a cooldown, which is off unless they ask for it.

use watch_jobs::{Audience, JobView, LocalRegistry};

use crate::journal::Journal;

/// An operator changes a standing watch in its profile, and arms any other from a shell.
pub(crate) fn cooldown_suggestion(job: &JobView) -> String {
    let audience = if job.key.is_some() { Audience::Author } else { Audience::Shell };
    audience.spell("most of its wakes were repeats; `cooldown = \"10m\"` would spare them")
}

/// Never returns.
pub(crate) async fn journal(registry: &LocalRegistry, journal: &Journal) {
    loop {
        let info = registry.until(|hub| hub.poll_repetitive()).await;
        if let Ok(job) = registry.job(&info.owner, &info.id) {
            journal.write(&format!("{} ({}): {}", info.id, info.label, cooldown_suggestion(&job)));
        }
    }
}
