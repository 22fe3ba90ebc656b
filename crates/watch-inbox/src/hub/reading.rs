//! An owner reads the backlog of a job that it names.

use super::{Address, Hub, JobRequest};
use crate::{Excerpt, Refusal};

impl<R: JobRequest> Hub<R> {
    /// Drains up to `max_bytes` of a job's backlog. The owner is not woken about the lines that
    /// are returned, nor about the job's settlement.
    pub fn read(&mut self, owner: &str, job: &str, max_bytes: usize) -> Result<Excerpt, Refusal> {
        let id = self.resolve(owner, job)?;
        Ok(self.with_inbox(&Address::of(owner), |inbox| {
            let excerpt = inbox.backlog(&id, max_bytes);
            inbox.handle_read(&id, &excerpt);
            excerpt
        }))
    }

    /// The owner has read a job's backlog from a copy that the host keeps. A queue that is longer
    /// than a backlog cannot have been in that copy, so it still wakes the owner.
    pub fn mark_read(&mut self, owner: &str, job: &str) -> Result<(), Refusal> {
        let id = self.resolve(owner, job)?;
        self.with_inbox(&Address::of(owner), |inbox| {
            let excerpt = inbox.backlog(&id, usize::MAX);
            if !excerpt.more {
                inbox.handle_read(&id, &excerpt);
            }
        });
        Ok(())
    }
}
