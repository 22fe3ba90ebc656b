//! Files as a source: one path, or many.

mod advice;
mod archives;
mod cursor;
mod fingerprint;
mod follower;
mod generations;
mod glob;
mod handle;
mod holes;
mod mounts;
mod names;
mod opener;
mod options;
mod peers;
mod remarks;
mod remote;
mod resume;
mod rotation;
mod rotation_history;
mod route;
mod siblings;
mod single;
mod stored_path;
mod stream;

use std::time::Duration;

pub use self::advice::pattern_advice;
use self::cursor::CursorDraft;
pub use self::cursor::{Cursor, Mark};
pub use self::glob::{GlobCursor, GlobCursorPart, GlobOptions};
use self::glob::{GlobDraft, GlobSource};
use self::mounts::RemoteMount;
pub use self::mounts::is_on_remote_mount;
pub use self::options::FileOptions;
use self::remote::RemoteSource;
use self::single::SingleFile;
use crate::OpenError;
use crate::changes::{Monitor, Monitoring};
use crate::event::ReadStep;
use crate::health::HealthReporter;

pub(crate) enum FileSource {
    Single(Box<SingleFile>),
    Glob(Box<GlobSource>),
    /// One of the others, on a thread of its own.
    Remote(Box<RemoteSource>),
}

pub(crate) enum Files {
    Single(FileOptions),
    Glob(GlobOptions),
}

/// Where a source stands, before the caller's marks are applied.
#[derive(Clone)]
pub(crate) enum FilesDraft {
    Single(CursorDraft),
    Glob(GlobDraft),
}

impl FileSource {
    pub(crate) fn open(files: Files, health: HealthReporter) -> Result<Self, OpenError> {
        let mount = match &files {
            Files::Single(options) => RemoteMount::on_the_way_to(&options.path),
            Files::Glob(options) => options.remote_mount(),
        };
        match mount {
            Some(mount) => Ok(Self::Remote(Box::new(RemoteSource::open(&mount, files, health)?))),
            None => Self::open_here(files, Monitor::shared().map_err(OpenError::System)?, health),
        }
    }

    fn open_here(
        files: Files,
        monitor: Monitor,
        health: HealthReporter,
    ) -> Result<Self, OpenError> {
        let interval = files.check_interval();
        Ok(match files {
            Files::Single(options) => {
                let monitoring = Monitoring { monitor, file_events: options.file_events, interval };
                Self::Single(Box::new(SingleFile::open(options, &monitoring, health)?))
            }
            Files::Glob(options) => {
                let monitoring = Monitoring { monitor, file_events: options.file_events, interval };
                Self::Glob(Box::new(GlobSource::open(options, monitoring, health)?))
            }
        })
    }

    pub(crate) async fn next(&mut self, buffer: &mut Vec<u8>) -> ReadStep {
        match self {
            Self::Single(file) => file.next(buffer).await,
            Self::Glob(glob) => glob.next(buffer).await,
            Self::Remote(remote) => remote.next(buffer).await,
        }
    }

    pub(crate) fn origin(&self, stream: u64) -> Option<&str> {
        match self {
            Self::Single(_) => None,
            Self::Glob(glob) => glob.origin(stream),
            Self::Remote(remote) => remote.origin(stream),
        }
    }

    pub(crate) fn draft(&self) -> Option<FilesDraft> {
        match self {
            Self::Single(file) => Some(FilesDraft::Single(file.draft())),
            Self::Glob(glob) => Some(FilesDraft::Glob(glob.draft())),
            Self::Remote(remote) => remote.draft(),
        }
    }
}

impl Files {
    fn check_interval(&self) -> Duration {
        let interval = match self {
            Self::Single(options) => options.check_interval,
            Self::Glob(options) => options.check_interval,
        };
        interval.clamp(Duration::from_millis(1), Duration::from_secs(3600))
    }
}
