//! The side of `watch mcp --hook`. Its owner counts as idle while a hook waits.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use watch_daemon::protocol::{Busy, GetStatus, Idle, OperatorSpoke, Pushed, Read};
use watch_daemon::{Client, Error};

use super::{HookEvent, socket_path};
use crate::console::tell;
use crate::mcp::backend::{Backend, next_wake};

const GREETING_TIMEOUT: Duration = Duration::from_secs(5);

/// Returns only if it cannot go on. The model is told to end its turn only once a hook has come,
/// so where hooks are off it is left with `watch_wait`, and is not deaf.
pub(in crate::mcp) async fn wake_through_hooks(backend: &Backend) {
    if let Err(cause) = serve(backend).await {
        tell(&format!("no hook can wake this session: {cause}"));
    }
    backend.set_has_waker(false);
}

async fn serve(backend: &Backend) -> Result<(), Box<dyn std::error::Error>> {
    let socket = HookSocket::bind(socket_path().map_err(|failure| failure.message)?)?;
    let client = backend.subscribe().await?;
    let mut session = ClaudeSession { client: client.clone(), waiting: None, unconfirmed: None };
    loop {
        tokio::select! {
            biased;
            () = hang_up(&mut session.waiting) => {
                session.waiting = None;
                client.send(&Busy {}).await?;
            }
            accepted = socket.listener.accept() => {
                if let Some(hook) = Hook::greet(accepted?.0).await {
                    backend.set_has_waker(true);
                    session.handle(hook).await?;
                }
            }
            wake = next_wake(&client) => session.deliver(&wake.ok_or_else(Error::closed)?).await?,
        }
    }
}

struct Hook {
    stream: UnixStream,
    event: HookEvent,
}

impl Hook {
    async fn greet(mut stream: UnixStream) -> Option<Self> {
        let mut line = String::new();
        let mut reader = BufReader::new(&mut stream).take(1024);
        tokio::time::timeout(GREETING_TIMEOUT, reader.read_line(&mut line)).await.ok()?.ok()?;
        Some(Self { stream, event: serde_json::from_str(&line).ok()? })
    }
}

/// Ready once the waiting hook has been ended.
async fn hang_up(waiting: &mut Option<Hook>) {
    match waiting {
        Some(hook) => _ = hook.stream.read_u8().await,
        None => std::future::pending().await,
    }
}

struct ClaudeSession {
    client: Arc<Client>,
    waiting: Option<Hook>,
    /// A wake that went through the hook of a failed turn, whose exit Claude Code may ignore. It
    /// has been read if a turn follows without a person's message.
    unconfirmed: Option<u64>,
}

impl ClaudeSession {
    async fn handle(&mut self, hook: Hook) -> Result<(), Error> {
        let unconfirmed = self.unconfirmed.take();
        if hook.event == HookEvent::PersonSpoke {
            // The last turn's hook goes on waiting, since a turn that is interrupted starts none.
            self.client.send(&OperatorSpoke {}).await?;
            return Ok(());
        }
        if let Some(wake) = unconfirmed {
            self.client.send(&Read::wake(wake)).await?;
        }
        let status = self.client.send(&GetStatus {}).await?;
        let is_listening = status.jobs.iter().any(|job| job.status == watch_jobs::Status::Running);
        if is_listening || status.held > 0 || status.unacknowledged > 0 {
            self.waiting = Some(hook);
            self.client.send(&Idle {}).await?;
        } else {
            // No process need wait for nothing.
            self.waiting = None;
            self.client.send(&Busy {}).await?;
        }
        Ok(())
    }

    /// A wake that is left unread is held again when the next hook waits.
    async fn deliver(&mut self, wake: &Pushed) -> Result<(), Error> {
        let Some(mut hook) = self.waiting.take() else { return Ok(()) };
        if hook.stream.write_all(wake.text.as_bytes()).await.is_err() {
            return Ok(());
        }
        if hook.event == HookEvent::TurnFailed {
            self.unconfirmed = Some(wake.wake);
        } else {
            self.client.send(&Read::wake(wake.wake)).await?;
        }
        Ok(())
    }
}

/// A socket that only this user can reach, and that is removed with this value.
struct HookSocket {
    listener: UnixListener,
    path: PathBuf,
    inode: u64,
}

impl HookSocket {
    fn bind(path: PathBuf) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(&path))?;
        // One that is there belongs to a server that this session has replaced, or that died.
        let _ = fs::remove_file(&path);
        let listener = UnixListener::bind(&path)?;
        Ok(Self { listener, inode: inode_of(&path)?, path })
    }
}

impl Drop for HookSocket {
    fn drop(&mut self) {
        if inode_of(&self.path).is_ok_and(|inode| inode == self.inode) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn inode_of(path: &Path) -> io::Result<u64> {
    Ok(fs::symlink_metadata(path)?.ino())
}
