//! Which file to follow, and from where.

use std::path::PathBuf;
use std::time::Duration;

use super::Cursor;

/// Leaves time for the check itself within the promised five seconds.
pub(super) const CHECK_INTERVAL: Duration = Duration::from_millis(4500);

/// A file for [`Source::file`](crate::Source::file).
#[derive(Clone, Debug)]
pub struct FileOptions {
    /// The path to follow. It need not exist yet.
    pub path: PathBuf,
    /// Also read what the file already holds.
    pub from_start: bool,
    /// Go on where an earlier source stopped. It wins over `from_start`.
    pub resume: Option<Cursor>,
    /// End after the file's last bytes once the process with this id has ended.
    pub until_exit_of: Option<u32>,
    /// Read only files that really lie within one of these folders, whatever symlinks and `..` lead
    /// to them. A path that leads elsewhere is refused at first, and remarked on later.
    pub confine: Option<Vec<PathBuf>>,
    /// Whether to use the system's file events. Without them, only the slow check finds changes.
    pub file_events: bool,
    /// The time between slow checks: 4.5 s by default, and kept between 1 ms and an hour. Sources
    /// with the same interval share one check.
    pub check_interval: Duration,
}

impl FileOptions {
    /// Follows `path` from its current end.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            from_start: false,
            resume: None,
            until_exit_of: None,
            confine: None,
            file_events: true,
            check_interval: CHECK_INTERVAL,
        }
    }
}
