//! The trait through which a registry commits its state.

use std::io;

use watch_inbox::{Change, Remembered};

use crate::Progress;

/// Where a [`LocalRegistry`](crate::LocalRegistry) keeps what must outlive it.
///
/// A store that keeps every record implements [`commit`](Self::commit), and can save a cursor
/// together with the lines before it. One that keeps only a cursor implements
/// [`delivered`](Self::delivered), so that lines which never arrived are read again.
pub trait Store: Send + 'static {
    /// Applies all the changes or none. After a failure they are offered again with the next.
    /// [`WouldBlock`](io::ErrorKind::WouldBlock) says that another program holds the store, which
    /// is a fault only if it lasts.
    fn commit(&mut self, _changes: &mut dyn Iterator<Item = Change>) -> io::Result<()> {
        Ok(())
    }

    /// Whether a commit makes lines safe. Then their senders are answered as soon as it is done and
    /// [synced](Self::syncer), and [`delivered`](Self::delivered) is never called. Default: false.
    fn keeps_lines(&self) -> bool {
        false
    }

    /// What makes all commits so far survive a power cut, if they need anything for that. It is
    /// called on a thread of its own, and once for all the senders that wait.
    fn syncer(&self) -> Option<Box<dyn FnMut() -> io::Result<()> + Send>> {
        None
    }

    /// The owner has acknowledged everything that `job` heard up to `progress`.
    fn delivered(&mut self, _job: &str, _progress: &Progress) -> io::Result<()> {
        Ok(())
    }

    /// What the owner has been told of a job and has acknowledged, for a store that keeps one
    /// job's cursor. Put it in the next run's [`Request::remembered`](crate::Request::remembered),
    /// and a cooldown goes on. If the cursor `will_move` at once, both can be written then.
    fn remember(&mut self, _remembered: Remembered, _will_move: bool) -> io::Result<()> {
        Ok(())
    }
}
