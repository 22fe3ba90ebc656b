//! Tells a host when a watch stops hearing its source, or hears it again.

use tokio::sync::watch;
use watch_core::FleetHost;

use super::LocalRegistry;
use crate::Control;

impl LocalRegistry {
    /// Changes whenever a job's [deafness](crate::SourceHealth::deafness) does.
    pub fn hearing_changes(&self) -> watch::Receiver<()> {
        self.0.hearing_changes.subscribe()
    }

    /// Has those who follow the [changes](Self::hearing_changes) look again, as after a mute.
    pub fn review_hearing(&self) {
        self.0.hearing_changes.send_replace(());
    }

    /// The daemons that report to a job, by name; as last saved, if it is not listening.
    pub fn hosts(&self, job: &str) -> Vec<FleetHost> {
        let control = self.change(|state| state.controls.get(job).cloned());
        if let Some(control) = control {
            return control.hosts();
        }
        let progress = self.with_hub(|hub| hub.job(job)?.progress.clone());
        let saved = progress.iter().flat_map(|progress| &progress.heartbeats);
        saved.map(|(name, &milliseconds)| FleetHost::saved(name, milliseconds)).collect()
    }
}

/// Passes a watch's changes on for as long as it has a source. It starts from how the job's
/// `earlier` watch was doing.
pub(super) fn follow(control: &Control, earlier: Option<&Control>, changes: watch::Sender<()>) {
    let mut health = control.health();
    let mut known = earlier.and_then(|it| it.health().borrow().deafness().map(str::to_owned));
    tokio::spawn(async move {
        while let Ok(changed) = health.wait_for(|now| now.deafness() != known.as_deref()).await {
            known = changed.deafness().map(str::to_owned);
            changes.send_replace(());
        }
    });
}
