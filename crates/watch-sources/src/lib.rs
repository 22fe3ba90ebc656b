//! Files, commands and stdin as byte streams that never go deaf.
//!
//! A [`Source`] yields raw bytes as [`SourceEvent`]s and knows nothing of lines or encodings. A file is
//! followed through rotation, truncation and, with a [`Cursor`], restarts. A command runs in a
//! [`ProcessGroup`] that cannot outlive this process.
//!
//! ```
//! use watch_sources::{FileOptions, Files, Source, SourceEvent};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let folder = tempfile::tempdir()?;
//! let log = folder.path().join("app.log");
//! let mut source = Source::files(FileOptions::new(Files::Single(log.clone())))?;
//!
//! std::fs::write(&log, "before\n")?;
//! std::fs::rename(&log, folder.path().join("app.log.1"))?;
//! std::fs::write(&log, "after\n")?;
//!
//! let mut heard = Vec::new();
//! while !heard.ends_with(b"after\n") {
//!     if let SourceEvent::Bytes { bytes, .. } = source.next().await {
//!         heard.extend_from_slice(bytes);
//!     }
//! }
//! assert_eq!(heard, b"before\nafter\n");
//! # Ok(())
//! # }
//! ```
//!
//! Sources need a tokio runtime with IO and time enabled. The crate is tested on Linux; its paths
//! for other Unix systems, macOS included, are untested.

mod changes;
mod command;
mod cursor;
mod error;
mod event;
#[cfg(target_os = "linux")]
mod exit_status;
mod exposure;
mod file;
mod group;
mod health;
mod http;
mod listing;
mod model_mark;
mod nats;
mod probe;
mod process;
mod process_stat;
mod read_buffer;
mod source;
mod stdin;
mod timer;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use command::{CommandOptions, Rerun};
pub use cursor::{SourceCursor, stored_cursor};
pub use error::OpenError;
pub use event::SourceEvent;
pub use exposure::exposure_warning;
pub use file::{
    Confinement, Cursor, EarlierFiles, GlobCursor, GlobCursorPart, GlobPatterns, Mark,
    is_on_remote_mount, last_bytes, pattern_advice, read_ends,
};
pub use group::{ProcessGroup, leave_lineage};
pub use health::{SourceCondition, SourceHealth};
pub use http::{HttpCursor, HttpOptions, Intake};
pub use model_mark::{acts_for_model, mark_as_models, mark_waiting_child};
pub use nats::{NatsBroker, NatsCursor, NatsOptions};
#[cfg(feature = "nats")]
pub use nats::{NatsPublisher, PublishFault};
pub use probe::{Probe, ReadyUrl};
pub use process_stat::process_identity;
pub use source::{FileOptions, Files, Source};
pub use timer::Timer;
pub use watch_core::{Exit, SourceEnd};

/// The most that one read takes: enough to hide the system call, small enough to stay in cache.
const READ_BYTES: usize = 128 * 1024;

/// Takes a lock even if a thread panicked with it, so that one watch's fault deafens no other.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
