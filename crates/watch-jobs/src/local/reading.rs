//! An owner reads a job's backlog, and so needs no wake for those lines.

use watch_inbox::JobId;

use super::{Address, JobView, LocalRegistry, State};
use crate::Refusal;

/// What was read from a job's backlog.
#[derive(Debug, Clone)]
#[non_exhaustive]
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
            let id = JobId::from(job.info.id.as_str());
            let excerpt = state.with_inbox(&Address::of(owner), |inbox| {
                let excerpt = inbox.backlog(&id, max_bytes);
                inbox.handle_read(&id, &excerpt);
                excerpt
            });
            Ok(BacklogRead { text: excerpt.text, more: excerpt.more, job })
        })
    }

    /// The owner has read a job's backlog from a copy that the host keeps. A queue that is longer
    /// than a backlog cannot have been in that copy, so it still wakes the owner.
    pub fn mark_read(&self, owner: &str, job: &str) -> Result<(), Refusal> {
        self.change(|state| {
            let id = state.resolve(owner, job)?;
            state.with_inbox(&Address::of(owner), |inbox| {
                let excerpt = inbox.backlog(&id, usize::MAX);
                if !excerpt.more {
                    inbox.handle_read(&id, &excerpt);
                }
            });
            Ok(())
        })
    }

    /// As [`output`](Self::output), once there is some or the job has settled. Cancel safe.
    pub async fn wait_output(
        &self,
        owner: &str,
        job: &str,
        max_bytes: usize,
    ) -> Result<BacklogRead, Refusal> {
        let id = self.change(|state| state.resolve(owner, job))?;
        let address = Address::of(owner);
        let _reading = Reading::start(self, &address, &id);
        let has_news = |state: &mut State| {
            !state.is_running(&address.owner, Some(&id))
                || state.with_inbox(&address, |inbox| inbox.has_backlog(&id))
        };
        self.wait(|state| if has_news(state) { Ok(()) } else { Err(None) }).await;
        self.output(owner, id.as_str(), max_bytes)
    }
}

/// Keeps a job's lines out of wakes while its owner waits to read them.
struct Reading<'a> {
    registry: &'a LocalRegistry,
    address: &'a Address,
    job: &'a JobId,
}

impl<'a> Reading<'a> {
    fn start(registry: &'a LocalRegistry, address: &'a Address, job: &'a JobId) -> Self {
        registry
            .change(|state| state.with_inbox(address, |inbox| inbox.handle_reader_waiting(job)));
        Self { registry, address, job }
    }
}

impl Drop for Reading<'_> {
    fn drop(&mut self) {
        self.registry.change(|state| {
            state.changed = true;
            state.with_inbox(self.address, |inbox| inbox.handle_reader_gone(self.job));
        });
    }
}
