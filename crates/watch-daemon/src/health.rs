//! Tells the journal what holds the daemon back: a failing store, a full queue, the daily cap.

use std::time::Duration;

use watch_jobs::{Health, LocalRegistry, Verdict};

use crate::journal::{Journal, timestamp_of};
use crate::profile::OWNER;

const SAVE_AGAIN_AFTER: Duration = Duration::from_secs(2);

/// Never returns.
pub(crate) async fn report(registry: &LocalRegistry, journal: &Journal) {
    tokio::join!(report_changes(registry, journal), report_daily_cap(registry, journal));
}

async fn report_changes(registry: &LocalRegistry, journal: &Journal) {
    let mut known = Health::default();
    loop {
        tokio::select! {
            health = registry.health_change(&known) => {
                report_store(&known, &health, journal);
                report_pauses(&known, &health, registry.limits().max_queue_bytes, journal);
                known = health;
            }
            () = tokio::time::sleep(SAVE_AGAIN_AFTER), if known.store_error.is_some() => {
                registry.save();
            }
        }
    }
}

fn report_store(before: &Health, now: &Health, journal: &Journal) {
    match (&before.store_error, &now.store_error) {
        (None, Some(error)) => {
            journal.failure(&format!("saving failed, so state is in memory only: {error}"))
        }
        (Some(_), None) => journal.write("the store is written again"),
        _ => {}
    }
}

fn report_pauses(before: &Health, now: &Health, limit: usize, journal: &Journal) {
    for job in now.paused.iter().filter(|job| !before.paused.contains(job)) {
        let (id, label) = (&job.id, &job.label);
        journal.write(&format!("{id} ({label}) is paused: over {limit} bytes wait in its queue"));
    }
    for job in before.paused.iter().filter(|job| !now.paused.contains(job)) {
        journal.write(&format!("{} ({}) is no longer paused", job.id, job.label));
    }
}

async fn report_daily_cap(registry: &LocalRegistry, journal: &Journal) {
    let inbox = registry.inbox(OWNER);
    loop {
        let capped = inbox.until(|state| matches!(state.verdict, Some(Verdict::DailyCap(_)))).await;
        let Some(until) = capped.verdict.and_then(Verdict::deadline) else { continue };
        journal.failure(&format!(
            "daily cap reached (max_wakes_per_day = {}); notices are held until {}",
            registry.limits().max_wakes_per_day,
            timestamp_of(until)
        ));
        // A reload may raise the cap long before then.
        inbox.until(|state| state.verdict != capped.verdict && !state.busy).await;
    }
}
