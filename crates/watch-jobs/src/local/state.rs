//! What the registry's lock guards: the hub, the controls of its watches, and the store.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use watch_inbox::{Checkpoint, Hub, HubEvent, JobId};

use super::Syncing;
use crate::clock::{moment, now};
use crate::cursor_file::replace_file;
use crate::{Control, Limits, Refusal, Report, Request, Store};

/// Another program may hold the store for this long, while senders wait, before that is an error.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

pub(crate) struct RegistryState {
    pub(crate) hub: Hub<Request>,
    pub(super) limits: Limits,
    /// A job from a store has none until it is armed again.
    pub(super) controls: BTreeMap<JobId, Control>,
    /// The controls of jobs that were forgotten before their processes were gone.
    pub(super) stopping: VecDeque<Control>,
    pub(super) store: Option<Box<dyn Store>>,
    pub(super) syncing: Option<Syncing>,
    /// Why the disk has failed a sync. That does not pass.
    sync_error: Option<String>,
    /// Since when another program has held the store.
    pub(super) locked_since: Option<Instant>,
    /// Why the last commit failed.
    pub(super) store_error: Option<String>,
    /// Makes the registry commit and notify its waiters, even if the hub has no change to save.
    pub(crate) changed: bool,
    /// Changes gather, for [one commit](super::LocalRegistry::in_one_commit).
    pub(super) is_gathering: bool,
}

impl RegistryState {
    pub(super) fn new(limits: Limits) -> Self {
        Self {
            hub: Hub::new(limits.rules(), moment()),
            limits,
            controls: BTreeMap::new(),
            stopping: VecDeque::new(),
            store: None,
            syncing: None,
            sync_error: None,
            locked_since: None,
            store_error: None,
            changed: false,
            is_gathering: false,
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
        if saved.is_ok() {
            self.hub.handle_saved();
        }
        let mut error = saved.err();
        if error.as_ref().is_some_and(|error| error.kind() == io::ErrorKind::WouldBlock) {
            let since = *self.locked_since.get_or_insert_with(now);
            error.take_if(|_| now() < since + LOCK_PATIENCE);
        } else {
            self.locked_since = None;
        }
        self.set_store_error(error.map(|error| error.to_string()).or(self.sync_error.clone()));
    }

    pub(super) fn handle_sync_failure(&mut self, error: &io::Error) {
        self.sync_error = Some(error.to_string());
        self.changed = true;
        self.set_store_error(self.sync_error.clone());
    }

    fn set_store_error(&mut self, error: Option<String>) {
        if error.is_some() != self.store_error.is_some() {
            for control in self.controls.values() {
                control.set_cannot_save(error.is_some());
            }
        }
        self.store_error = error;
    }

    fn confirm(&mut self, id: &JobId, position: u64) {
        let Some(control) = self.controls.get(id) else { return };
        let Some(syncing) = &mut self.syncing else { return control.confirm(position) };
        if let Err(error) = syncing.confirm_when_synced(control, position) {
            self.handle_sync_failure(&error);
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
            HubEvent::Confirm(id, position) => self.confirm(&id, position),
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
