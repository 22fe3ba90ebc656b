//! An owner reads a job's backlog, and so needs no wake for those lines.

use super::OwnerInbox;
use crate::outstanding::Share;
use crate::retry::Stage;
use crate::spans::whole_lines;
use crate::{Excerpt, JobId};

impl OwnerInbox {
    /// The oldest lines of a job's backlog, within `max_bytes`. They count as read only once they
    /// are given to [`handle_read`](Self::handle_read).
    pub fn backlog(&self, id: &JobId, max_bytes: usize) -> Excerpt {
        let Some(job) = self.jobs.get(id) else { return Excerpt::default() };
        let mut excerpt = job.state.backlog.excerpt(&job.log, max_bytes);
        excerpt.shows_ending = job.state.has_ended;
        excerpt
    }

    /// Whether a job's backlog has anything to return.
    pub fn has_backlog(&self, id: &JobId) -> bool {
        self.jobs.get(id).is_some_and(|job| !job.state.backlog.is_empty())
    }

    /// The owner has been handed `excerpt` from [`backlog`](Self::backlog), and the job's status at
    /// that time. It is not woken about those lines, nor about that ending; it is about the rest.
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
        job.state.backlog.drain(&job.log, excerpt);
        if job.state.backlog.is_empty() && excerpt.dropped == 0 && !excerpt.lines.is_empty() {
            job.memory.handle_all_read();
        }
        self.revise(id, |held, log| held.forget_read(excerpt, log));
        self.review_memory(id);
    }

    /// A wake is done with. Unless it only counted some of a job's lines, they need no reading.
    pub(super) fn release_shown(&mut self, share: &Share) {
        let shows_each = share.folded + share.left_out == 0 && !share.held.marks.is_sifted;
        if let Some(job) = self.jobs.get_mut(&share.job)
            && shows_each
            && !job.state.backlog.unshown.is_empty()
        {
            job.state.backlog.handle_shown(&job.log, &share.held.lines);
            job.is_state_unsaved = true;
        }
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
