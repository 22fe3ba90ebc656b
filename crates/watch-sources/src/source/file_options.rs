//! Which files to follow, and from where.

use std::path::PathBuf;
use std::time::Duration;

use crate::changes::CHECK_INTERVAL;
use crate::{Confinement, GlobPatterns, SourceCursor};

const MAX_FILES: usize = 100_000;

/// What a source of files follows.
#[derive(Clone, Debug)]
pub enum Files {
    /// The file at a path, whichever file that is. It need not exist yet.
    Single(PathBuf),
    /// Several, each in the same way, with its name as its origin.
    Glob(GlobPatterns),
}

/// Files for [`Source::files`](crate::Source::files).
#[derive(Clone, Debug)]
pub struct FileOptions {
    /// Which ones.
    pub files: Files,
    /// Also read what they already hold. Files that appear later are always read whole.
    pub from_start: bool,
    /// Go on where an earlier source of the same kind stopped. It wins over `from_start`.
    pub resume: Option<SourceCursor>,
    /// End after the files' last bytes once the process with this id has ended.
    pub until_exit_of: Option<u32>,
    /// Read only files in these places. A path that leads elsewhere is refused at first, and
    /// remarked on later.
    pub confine: Option<Confinement>,
    /// Whether to use the system's file events. Without them, only the slow check finds changes.
    pub file_events: bool,
    /// The time between slow checks: 4.5 s by default, and kept between 1 ms and an hour. Sources
    /// with the same interval share one check. A glob takes this long for each 10,000 files.
    pub check_interval: Duration,
    /// The most files that a glob follows: 100,000 by default. Further ones are remarked on.
    pub max_files: usize,
}

impl FileOptions {
    /// Follows `files` from their current end.
    pub fn new(files: Files) -> Self {
        Self {
            files,
            from_start: false,
            resume: None,
            until_exit_of: None,
            confine: None,
            file_events: true,
            check_interval: CHECK_INTERVAL,
            max_files: MAX_FILES,
        }
    }
}
