//! Places in a job's source that wait for the lines before them to be delivered.

use std::sync::Arc;

/// Past this many, every other one goes. That costs only some lines read twice after a crash.
const MAX_WAITING: usize = 64;

/// Where a job's source stood at one report.
#[derive(Debug)]
pub struct Checkpoint<P> {
    /// Where to resume.
    pub progress: Option<Arc<P>>,
    /// How far the source has been read, if its senders wait to hear that their lines are safe.
    pub position: Option<u64>,
}

impl<P> Default for Checkpoint<P> {
    fn default() -> Self {
        Self { progress: None, position: None }
    }
}

impl<P> Checkpoint<P> {
    pub(super) fn is_empty(&self) -> bool {
        self.progress.is_none() && self.position.is_none()
    }

    pub(super) fn advance(&mut self, later: Self) {
        self.progress = later.progress.or(self.progress.take());
        self.position = later.position.or(self.position);
    }
}

#[derive(Debug)]
pub(super) struct Checkpoints<P> {
    /// Each with the number of the first line after it, oldest first.
    waiting: Vec<(u64, Checkpoint<P>)>,
    /// A wake has been made since the newest was added, and may end just there.
    is_newest_in_wake: bool,
    delivered: u64,
}

impl<P> Default for Checkpoints<P> {
    fn default() -> Self {
        Self { waiting: Vec::new(), is_newest_in_wake: false, delivered: 0 }
    }
}

impl<P> Checkpoints<P> {
    /// Takes the checkpoint before `next_line`, and returns it if all before it is delivered. Held
    /// lines go out together unless they are queued, and then only their last checkpoint is of use.
    pub(super) fn add(
        &mut self,
        next_line: u64,
        checkpoint: Checkpoint<P>,
        is_queued: bool,
    ) -> Checkpoint<P> {
        if checkpoint.is_empty() {
            return checkpoint;
        }
        let keeps_newest = is_queued || self.is_newest_in_wake;
        match self.waiting.last_mut() {
            Some((line, newest)) if *line == next_line => newest.advance(checkpoint),
            Some((line, newest)) if !keeps_newest => {
                *line = next_line;
                newest.advance(checkpoint);
            }
            _ => {
                self.thin_out();
                self.waiting.push((next_line, checkpoint));
                self.is_newest_in_wake = false;
            }
        }
        self.deliver(self.delivered)
    }

    pub(super) fn note_wake(&mut self) {
        self.is_newest_in_wake = true;
    }

    /// The newest checkpoint that the lines before `up_to` have freed, or an empty one.
    pub(super) fn deliver(&mut self, up_to: u64) -> Checkpoint<P> {
        self.delivered = up_to;
        let freed = self.waiting.partition_point(|(line, _)| *line <= up_to);
        let mut newest = Checkpoint::default();
        for (_, checkpoint) in self.waiting.drain(..freed) {
            newest.advance(checkpoint);
        }
        newest
    }

    fn thin_out(&mut self) {
        if self.waiting.len() >= MAX_WAITING {
            self.waiting = self.waiting.drain(..).skip(1).step_by(2).collect();
        }
    }
}
