//! The daemon's socket, and the lock that makes it the only daemon of its profile.

use std::fs::{File, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinSet;

use super::caller::Caller;
use super::connection;
use super::service::Service;
use crate::host::DaemonHost;
use crate::removal::{self, KnownFile};
use crate::{Error, Place};

const NAME: &str = "control.sock";
/// A killed daemon's lock outlives it while a child that it had just forked has yet to exec.
const LOCK_GRACE: Duration = Duration::from_millis(250);
/// The pause after a failed accept, such as for lack of descriptors.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(200);

/// Holds the profile's lock. Only its holder removes or binds the socket.
pub(crate) struct Socket {
    folder: PathBuf,
    _lock: File,
    lock_file: KnownFile,
    /// The socket and the store, once it listens.
    other_files: Vec<KnownFile>,
}

impl Socket {
    pub(crate) fn lock(place: &Place) -> Result<Self, Error> {
        let folder = place.state().to_owned();
        let unusable = |error: io::Error| {
            Error::failed(format!(
                "cannot use the state folder {}: {error}; set XDG_STATE_HOME to a folder that you can write",
                folder.display()
            ))
        };
        let lock = place
            .make_state_folder()
            .and_then(|folder| File::create(folder.join("lock")))
            .map_err(unusable)?;
        let mut locked = lock.try_lock();
        if matches!(locked, Err(TryLockError::WouldBlock)) {
            std::thread::sleep(LOCK_GRACE);
            locked = lock.try_lock();
        }
        match locked {
            Ok(()) => {
                let lock_file = KnownFile::at(folder.join("lock"));
                Ok(Self { folder, _lock: lock, lock_file, other_files: Vec::new() })
            }
            Err(TryLockError::WouldBlock) => Err(Error::refused(format!(
                "a daemon is already running for the profile {}; stop it first, with `watch stop{}`",
                place.name(),
                place.option()
            ))),
            Err(TryLockError::Error(error)) => Err(unusable(error)),
        }
    }

    /// Returns the task that serves it, which takes no new request once the daemon begins to stop.
    pub(crate) fn listen(&mut self, host: &DaemonHost) -> Result<JoinSet<()>, Error> {
        let path = self.folder.join(NAME);
        // One that a killed daemon left behind.
        let _ = std::fs::remove_file(&path);
        let bound =
            address(&self.folder).and_then(|(address, _folder)| UnixListener::bind(address));
        let private = bound.and_then(|listener| {
            std::fs::set_permissions(&path, Permissions::from_mode(0o600)).map(|()| listener)
        });
        let listener = private.map_err(|error| {
            Error::failed(format!("cannot listen on {}: {error}", path.display()))
        })?;
        self.other_files = [path, host.profile().place.store()].map(KnownFile::at).to_vec();
        Ok(JoinSet::from_iter([accept(listener, Service::hosted(host))]))
    }

    /// Waits until the lock, the socket or the store has been taken away, and returns its path.
    pub(crate) async fn removal(&self) -> PathBuf {
        let files = self.other_files.iter().chain([&self.lock_file]).cloned().collect();
        removal::first_gone(&self.folder, files).await
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        // Without the lock, the socket may be another daemon's by now.
        if !self.lock_file.is_gone() {
            let _ = std::fs::remove_file(self.folder.join(NAME));
        }
    }
}

async fn accept(listener: UnixListener, service: Service) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            () = service.closing() => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => {
                    let service = Service { caller: Caller::of_peer(&stream), ..service.clone() };
                    let (input, output) = stream.into_split();
                    connections.spawn(connection::handle(service, input, output));
                }
                Err(error) => {
                    tracing::warn!("cannot accept a client: {error}");
                    tokio::time::sleep(ACCEPT_BACKOFF).await;
                }
            }
        }
    }
    drop(listener);
    connections.join_all().await;
}

pub(super) async fn connect(place: &Place) -> io::Result<UnixStream> {
    let (address, _folder) = address(place.state())?;
    UnixStream::connect(address).await
}

/// A socket's path is limited to about 100 bytes. Linux reaches a deeper one through the open
/// folder, which must stay open while the address is used.
fn address(folder: &Path) -> io::Result<(PathBuf, Option<File>)> {
    let path = folder.join(NAME);
    #[cfg(target_os = "linux")]
    if path.as_os_str().len() > 100 {
        let open = File::open(folder)?;
        let short = format!("/proc/self/fd/{}/{NAME}", std::os::fd::AsRawFd::as_raw_fd(&open));
        return Ok((short.into(), Some(open)));
    }
    Ok((path, None))
}
