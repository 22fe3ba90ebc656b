//! The events that tell a plugin's host what its jobs have heard and how they ended.

use std::collections::HashMap;

use serde_json::{Value, json};
use watch_jobs::{Inbox, Lease, LocalRegistry, Outcome, Part, Take};

use crate::profile::OWNER;
use crate::protocol::SettledEvent;

pub(super) struct HostEvents {
    inbox: Inbox,
    mirror: Inbox,
    heard_totals: HashMap<String, u64>,
}

impl HostEvents {
    pub(super) fn new(registry: &LocalRegistry) -> Self {
        let (inbox, mirror) = (registry.inbox(OWNER), registry.mirror(OWNER));
        Self { inbox, mirror, heard_totals: HashMap::new() }
    }

    /// The next events, and the wakes that carry the final lines of jobs whose end the host
    /// announces. Cancel safe.
    pub(super) async fn next(&mut self) -> (Vec<Value>, Vec<Lease>) {
        self.mirror.until(|state| state.held > 0).await;
        let (mut frames, mut final_wakes) = (Vec::new(), Vec::new());
        let Some(copy) = self.mirror.try_take(Take::Free(None)) else { return Default::default() };
        for part in &copy.parts {
            let job = &part.job.id;
            frames.extend(heard(part, self.heard_totals.entry(job.clone()).or_default()));
            let Some(mut settled) = SettledEvent::of(part) else { continue };
            self.heard_totals.remove(job);
            if let Some(wake) = self.inbox.try_take(Take::Unannounced(job)) {
                settled.notice = Some(wake.text.clone());
                settled.wake = Some(wake.id);
                final_wakes.push(wake);
            }
            frames.push(json!(settled));
        }
        copy.conclude(Outcome::Acknowledged);
        (frames, final_wakes)
    }
}

/// Lines for the host to keep in its own registry. `total` counts those of this job's events.
fn heard(part: &Part, total: &mut u64) -> Option<Value> {
    let (notice, _) = part.notice.as_ref().filter(|(notice, _)| !notice.recent().is_empty())?;
    *total += notice.count();
    Some(json!({
        "event": "heard",
        "job": part.job.id,
        "text": notice.recent().shown(),
        "count": notice.count(),
        "lines": notice.lines(),
        "dropped": notice.recent().dropped(),
        "total": total,
    }))
}
