//! What a follower asks of the others in its watch, so that no file is heard twice.

use super::fingerprint::Fingerprint;
use super::handle::Handle;

/// The other followers of a watch of several files, as one of them sees them.
pub(super) trait Peers: Send + Sync {
    /// Whether this file is not for us to read as a generation or a copy.
    fn have_seen(&self, handle: &Handle) -> bool;

    /// Whether this file is not for us to read although our path leads to it.
    fn keep_from_us(&self, handle: &Handle) -> bool;

    /// How far this file was read before it was left.
    fn offset_in(&self, handle: &Handle) -> Option<u64>;

    /// Tells them how far we read a file that we now leave.
    fn record_read(&self, fingerprint: Fingerprint);
}
