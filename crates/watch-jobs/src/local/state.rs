//! What the registry's lock guards: the hub, the controls of its watches, and the store.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::Arc;

use watch_inbox::{Checkpoint, Hub, HubEvent, JobId};

use crate::clock::moment;
use crate::cursor_file::replace_file;
use crate::{Control, Limits, Refusal, Report, Request, Store};

pub(crate) struct RegistryState {
    pub(crate) hub: Hub<Request>,
    pub(super) limits: Limits,
    /// A job from a store has none until it is armed again.
    pub(super) controls: BTreeMap<JobId, Control>,
    /// The controls of jobs that were forgotten before their processes were gone.
    pub(super) stopping: VecDeque<Control>,
    pub(super) store: Option<Box<dyn Store>>,
    /// Why the last commit failed.
    pub(super) store_error: Option<String>,
    /// Makes the registry commit and notify its waiters, even if the hub has no change to save.
    pub(crate) changed: bool,
}

impl RegistryState {
    pub(super) fn new(limits: Limits) -> Self {
        Self {
            hub: Hub::new(limits.rules(), moment()),
            limits,
            controls: BTreeMap::new(),
            stopping: VecDeque::new(),
            store: None,
            store_error: None,
            changed: false,
        }
    }

    /// Tells the hub what a job's watch has done besides reporting. It is fetched only when it is
    /// needed, so that unheard lines take no lock.
    pub(super) fn catch_up(&mut self, id: &str) {
        let Some(control) = self.controls.get(id) else { return };
        let activity = control.activity();
        self.hub.handle_activity(id, activity.lines, activity.last_spoke);
        if control.has_stopped() {
            self.hub.handle_stopped(id);
        }
    }

    pub(super) fn admit(&mut self, request: &Request) -> Result<(), Refusal> {
        let id = request.job_id();
        if let Some(id) = &id {
            self.catch_up(id);
        }
        let terms = watch_inbox::JobRequest::terms(request);
        self.hub.admit(&request.owner, id.as_deref(), request.replaces.as_deref(), terms)
    }

    pub(super) fn report(&mut self, id: &str, report: Report) {
        self.catch_up(id);
        let Report { notice, progress, settlement, position } = report;
        let checkpoint = Checkpoint { progress: progress.map(Arc::new), position };
        self.hub.handle_report(&id.into(), notice, settlement, checkpoint);
    }

    /// Commits all that has changed in one transaction. What fails is kept for the next.
    pub(super) fn save(&mut self) {
        let saved = self.write_to_store();
        if saved.is_err() != self.store_error.is_some() {
            for control in self.controls.values() {
                control.set_cannot_save(saved.is_err());
            }
        }
        self.store_error = saved.err().map(|error| error.to_string());
        if self.store_error.is_none() {
            self.hub.handle_saved();
        }
    }

    fn write_to_store(&mut self) -> io::Result<()> {
        let Some(store) = &mut self.store else { return Ok(()) };
        self.hub.commit(|changes| store.commit(changes))?;
        for (remembered, will_move) in self.hub.unsaved_memories() {
            store.remember(remembered, will_move)?;
        }
        for (job, progress) in self.hub.unsaved_cursors() {
            store.delivered(job.as_str(), progress)?;
        }
        Ok(())
    }

    pub(super) fn carry_out(&mut self, event: HubEvent) {
        match event {
            HubEvent::SetPaused(id, paused) => {
                self.controls.get(&id).inspect(|control| control.set_paused(paused));
            }
            HubEvent::Confirm(id, position) => {
                self.controls.get(&id).inspect(|control| control.confirm(position));
            }
            HubEvent::Forgotten(id) => {
                self.stopping.extend(self.controls.remove(&id));
                // Only from the oldest, since thousands may be stopping at once.
                while self.stopping.pop_front_if(|control| control.has_stopped()).is_some() {}
            }
            HubEvent::WriteBacklog(path, text) => {
                if let Err(error) = replace_file(&path, text.as_bytes()) {
                    tracing::warn!("cannot write the backlog to {}: {error}", path.display());
                }
            }
            HubEvent::RemoveBacklog(path) => _ = std::fs::remove_file(path),
        }
    }
}
