//! An owner reads a job's backlog, and so needs no wake for those lines.

use watch_inbox::{Address, Hub, JobId};

use super::{JobView, LocalRegistry};
use crate::{Refusal, Request};

/// What was read from a job's backlog.
#[derive(Debug, Clone)]
pub struct BacklogRead {
    /// The lines, or nothing.
    pub text: String,
    /// Whether more is waiting than was asked for.
    pub more: bool,
    /// The job, as it was at that moment.
    pub job: JobView,
}

impl LocalRegistry {
    /// Drains up to `max_bytes` of a job's backlog. The owner is not woken about the lines that
    /// are returned, nor about a settlement that the answer shows.
    pub fn output(&self, owner: &str, job: &str, max_bytes: usize) -> Result<BacklogRead, Refusal> {
        self.change(|state| {
            let job = state.view(owner, job)?;
            let excerpt = state.hub.read(owner, &job.info.id, max_bytes)?;
            Ok(BacklogRead { text: excerpt.text, more: excerpt.more, job })
        })
    }

    /// As [`output`](Self::output), once there is some or the job has settled. Cancel safe.
    pub async fn wait_output(
        &self,
        owner: &str,
        job: &str,
        max_bytes: usize,
    ) -> Result<BacklogRead, Refusal> {
        let id = self.with_hub(|hub| hub.resolve(owner, job))?;
        let address = Address::of(owner);
        self.with_hub(|hub| hub.with_inbox(&address, |inbox| inbox.handle_reader_waiting(&id)));
        let _waiting = WaitingReader { registry: self, address, job: &id };
        let can_read = |hub: &mut Hub<Request>| {
            hub.inbox(owner)
                .is_none_or(|inbox| inbox.has_backlog(&id) || !inbox.is_running(Some(&id)))
        };
        self.until(|hub| can_read(hub).then_some(())).await;
        self.output(owner, id.as_str(), max_bytes)
    }
}

/// Lets a job's lines into wakes again when its owner no longer waits to read them.
struct WaitingReader<'a> {
    registry: &'a LocalRegistry,
    address: Address,
    job: &'a JobId,
}

impl Drop for WaitingReader<'_> {
    fn drop(&mut self) {
        self.registry.change(|state| {
            state.changed = true;
            state.hub.with_inbox(&self.address, |inbox| inbox.handle_reader_gone(self.job));
        });
    }
}
