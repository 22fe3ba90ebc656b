//! Tells the journal and `on_trouble` what holds the daemon back: a failing store, a deaf watch, a
//! full queue, the daily cap.

use std::time::Duration;

use watch_jobs::Health;

use crate::host::DaemonHost;
use crate::protocol::{Trouble, TroubleKind};

const SAVE_AGAIN_AFTER: Duration = Duration::from_secs(2);

/// Never returns.
pub(crate) async fn report(host: &DaemonHost) {
    tokio::join!(
        report_changes(host),
        crate::caps::report(host),
        crate::suggestions::journal(&host.registry, &host.journal)
    );
}

async fn report_changes(host: &DaemonHost) {
    let mut known = Health::default();
    let mut health = host.registry.health();
    loop {
        report_store(&health, host);
        report_pauses(&known, &health, host);
        known = health;
        health = loop {
            tokio::select! {
                biased;
                health = host.registry.health_change(&known) => break health,
                () = host.registry.save_patiently(), if known.waits_for_store => {}
                () = tokio::time::sleep(SAVE_AGAIN_AFTER), if known.store_error.is_some() => {
                    host.registry.save();
                }
            }
        };
    }
}

fn report_store(health: &Health, host: &DaemonHost) {
    let describe = |error| format!("saving failed, so state is in memory only: {error}");
    let failure = health.store_error.iter().map(describe);
    let troubles = failure.map(|text| Trouble::new(TroubleKind::Store, &text)).collect();
    let changes = host.troubles.replace(TroubleKind::Store, troubles);
    for trouble in changes.begun {
        host.journal.failure(&trouble.text);
    }
    if !changes.ended.is_empty() {
        host.journal.write("the store is written again");
    }
}

fn report_pauses(before: &Health, now: &Health, host: &DaemonHost) {
    let (journal, limit) = (&host.journal, host.registry.limits().max_queue_bytes);
    for job in now.paused.iter().filter(|job| !before.paused.contains(job)) {
        let (id, label) = (&job.id, &job.label);
        journal.write(&format!("{id} ({label}) is paused: over {limit} bytes wait in its queue"));
    }
    for job in before.paused.iter().filter(|job| !now.paused.contains(job)) {
        journal.write(&format!("{} ({}) is no longer paused", job.id, job.label));
    }
}
