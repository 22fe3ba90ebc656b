//! Notices when files that the daemon cannot do without are deleted or replaced.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// How often to look where the system cannot tell us.
const POLL_INTERVAL: Duration = Duration::from_secs(5);

/// A path, and the file that it named when this was made.
#[derive(Debug, Clone)]
pub(crate) struct KnownFile {
    path: PathBuf,
    identity: Option<(u64, u64)>,
}

impl KnownFile {
    pub(crate) fn at(path: PathBuf) -> Self {
        Self { identity: identity(&path).ok(), path }
    }

    pub(crate) fn is_gone(&self) -> bool {
        match identity(&self.path) {
            Ok(found) => Some(found) != self.identity,
            Err(error) => error.kind() == std::io::ErrorKind::NotFound,
        }
    }
}

fn identity(path: &Path) -> std::io::Result<(u64, u64)> {
    std::fs::metadata(path).map(|file| (file.dev(), file.ino()))
}

/// Waits until one of `files`, which lie in `folder`, is gone, and returns its path.
pub(crate) async fn first_gone(folder: &Path, files: Vec<KnownFile>) -> PathBuf {
    let removals = Removals::in_folder(folder);
    loop {
        if let Some(gone) = files.iter().find(|file| file.is_gone()) {
            return gone.path.clone();
        }
        match &removals {
            Some(removals) => removals.next().await,
            None => tokio::time::sleep(POLL_INTERVAL).await,
        }
    }
}

/// Asks for removals alone, so that the store's writes cost nothing here.
struct Removals(tokio::net::unix::pipe::Receiver);

impl Removals {
    #[cfg(target_os = "linux")]
    fn in_folder(folder: &Path) -> Option<Self> {
        use nix::sys::inotify::{AddWatchFlags as On, InitFlags, Inotify};
        let inotify = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC).ok()?;
        let removals = On::IN_DELETE | On::IN_MOVE | On::IN_MOVE_SELF;
        inotify.add_watch(folder, removals).ok()?;
        tokio::net::unix::pipe::Receiver::from_owned_fd_unchecked(inotify.into()).ok().map(Self)
    }

    #[cfg(not(target_os = "linux"))]
    fn in_folder(_: &Path) -> Option<Self> {
        None
    }

    async fn next(&self) {
        let _ = self.0.readable().await;
        while self.0.try_read(&mut [0; 1024]).is_ok() {}
    }
}
