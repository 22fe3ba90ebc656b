//! Holds back the answers to senders until the disk has their lines. The watches go on meanwhile.

use std::io;
use std::sync::{Weak, mpsc};

use super::LockedState;
use crate::Control;

/// A watch, and the position of its source up to which its lines have been committed.
type Committed = (Control, u64);

pub(super) struct Syncing {
    committed: mpsc::Sender<Committed>,
    /// Until a sender waits, which in most registries none ever does.
    unstarted: Option<SyncThread>,
}

struct SyncThread {
    committed: mpsc::Receiver<Committed>,
    sync: Box<dyn FnMut() -> io::Result<()> + Send>,
    registry: Weak<LockedState>,
}

impl Syncing {
    pub(super) fn new(
        sync: Box<dyn FnMut() -> io::Result<()> + Send>,
        registry: Weak<LockedState>,
    ) -> Self {
        let (sender, committed) = mpsc::channel();
        Self { committed: sender, unstarted: Some(SyncThread { committed, sync, registry }) }
    }

    /// Confirms the position after a sync that begins later than this call.
    pub(super) fn confirm_when_synced(
        &mut self,
        control: &Control,
        position: u64,
    ) -> io::Result<()> {
        if let Some(thread) = self.unstarted.take() {
            std::thread::Builder::new().name("watch-sync".into()).spawn(move || thread.run())?;
        }
        control.note_committed(position);
        let _ = self.committed.send((control.clone(), position));
        Ok(())
    }
}

impl SyncThread {
    /// It ends at a failure. The system may have dropped what it could not write, and a later sync
    /// would then succeed without it.
    fn run(mut self) {
        while let Ok(first) = self.committed.recv() {
            let group: Vec<_> = std::iter::once(first).chain(self.committed.try_iter()).collect();
            if let Err(error) = (self.sync)() {
                if let Some(registry) = self.registry.upgrade() {
                    registry.change(|state| state.handle_sync_failure(&error));
                }
                return;
            }
            for (control, position) in group {
                control.confirm(position);
            }
        }
    }
}
