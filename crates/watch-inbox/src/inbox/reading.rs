//! An owner reads a job's backlog, and so needs no wake for those lines.

use super::OwnerInbox;
use crate::retry::Stage;
use crate::spans::whole_lines;
use crate::{Excerpt, JobId};

impl OwnerInbox {
    /// The oldest lines of a job's backlog, within `max_bytes`. They count as read only once they
    /// are given to [`handle_read`](Self::handle_read).
    pub fn backlog(&self, id: &JobId, max_bytes: usize) -> Excerpt {
        let job = self.jobs.get(id);
        job.map(|job| job.state.backlog.excerpt(&job.log, max_bytes)).unwrap_or_default()
    }

    /// Whether a job's backlog has anything to return.
    pub fn has_backlog(&self, id: &JobId) -> bool {
        self.jobs.get(id).is_some_and(|job| !job.state.backlog.is_empty())
    }

    /// The owner has been handed `excerpt`, fresh from [`backlog`](Self::backlog), and the job's
    /// status. It is not woken about those lines, nor about an ending; it is about the rest.
    pub fn handle_read(&mut self, id: &JobId, excerpt: &Excerpt) {
        tracing::debug!(job = %id, lines = ?excerpt.lines, "read, so they wake nobody");
        let read = whole_lines(excerpt.lines.clone());
        // A wake that is under way cannot be changed, so it says that it repeats if it comes again.
        for wake in self.outstanding.values_mut().filter(|wake| wake.tries.stage == Stage::Sent) {
            for share in &mut wake.shares {
                share.held.marks.redelivered |=
                    share.job == *id && share.held.lines.overlaps(&read);
            }
        }
        let Some(job) = self.jobs.get_mut(id) else { return };
        job.is_state_unsaved |= !job.state.backlog.is_empty();
        job.state.backlog.drain(&job.log, excerpt.lines.end);
        if !excerpt.more && !excerpt.is_trimmed && !excerpt.lines.is_empty() {
            job.memory.handle_all_read();
        }
        self.revise(id, |held, log| held.forget_read(excerpt, log));
        self.review_memory(id);
    }

    /// The owner waits for this job's output, so its lines stay out of wakes until
    /// [`handle_reader_gone`](Self::handle_reader_gone).
    pub fn handle_reader_waiting(&mut self, id: &JobId) {
        if let Some(job) = self.jobs.get_mut(id) {
            job.readers += 1;
        }
    }

    /// One such wait is over.
    pub fn handle_reader_gone(&mut self, id: &JobId) {
        if let Some(job) = self.jobs.get_mut(id) {
            job.readers = job.readers.saturating_sub(1);
        }
    }
}
