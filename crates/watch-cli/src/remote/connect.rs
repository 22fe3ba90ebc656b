//! Reaches a daemon, and starts the default one when that is wanted.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep};
use watch_daemon::protocol::Cancel;
use watch_daemon::{Client, ErrorCode, Place};

use crate::args::DaemonAddress;
use crate::failure::{Failure, TIMED_OUT};

const START_TIMEOUT: Duration = Duration::from_secs(30);
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
const RETRY_EVERY: Duration = Duration::from_millis(10);
/// A daemon that exits at once may have met another that is about to listen, or about to exit.
const RIVAL_GRACE: Duration = Duration::from_millis(250);
const FIRST_AFTER_STDERR: i32 = 3;
const STARTS: usize = 16;
const MAX_OLD_LOG_BYTES: u64 = 64 * 1024;

/// A daemon, and who speaks to it.
#[derive(Debug, Clone)]
pub(crate) struct Daemon {
    pub(crate) place: Place,
    pub(super) owner: Option<String>,
}

impl Daemon {
    pub(crate) fn at(address: &DaemonAddress) -> Result<Self, Failure> {
        let place = Place::find(address.profile.as_deref())?;
        let owner = match &address.owner {
            None if place.file().is_none() => Some(project_folder()?),
            named => named.clone(),
        };
        Ok(Self { place, owner })
    }

    pub(crate) fn is_default(&self) -> bool {
        self.place.file().is_none()
    }

    /// With `may_start`, the default daemon is started if it does not run.
    pub(crate) async fn connect(&self, may_start: bool) -> Result<Client, Failure> {
        let error = match self.try_connect().await {
            Ok(client) => return Ok(client),
            Err(error) => error,
        };
        let is_absent = matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused);
        match error.kind() {
            ErrorKind::TimedOut => Err(frozen(PROBE_TIMEOUT)),
            _ if !is_absent => Err(Failure::refused(format!("cannot reach the daemon: {error}"))),
            _ if may_start && self.is_default() => self
                .start()
                .await
                .map_err(|error| Failure::refused(format!("cannot start the daemon: {error}"))),
            _ if self.is_default() => Err(Failure::refused(
                "the default daemon is not running; `watch arm --detach` or `watch daemon` starts it",
            )),
            _ => Err(Failure::refused(format!(
                "no daemon is running for this profile; start one with `watch daemon --profile {}`",
                self.place.name()
            ))),
        }
    }

    /// A daemon that is dying still takes connections, so it must answer a request that does nothing.
    async fn try_connect(&self) -> io::Result<Client> {
        let client = Client::connect(&self.place, self.owner.as_deref()).await?;
        match tokio::time::timeout(PROBE_TIMEOUT, client.send(&Cancel::default())).await {
            Ok(Err(error)) if error.code == ErrorCode::Closed => {
                Err(ErrorKind::ConnectionRefused.into())
            }
            Ok(_) => Ok(client),
            Err(_) => Err(ErrorKind::TimedOut.into()),
        }
    }

    async fn start(&self) -> io::Result<Client> {
        let log = self.place.make_state_folder()?.join("daemon.log");
        for _ in 0..STARTS {
            let (mut child, deadline) = (spawn(&log)?, Instant::now() + START_TIMEOUT);
            while child.try_wait()?.is_none() {
                if let Ok(client) = self.try_connect().await {
                    return Ok(client);
                }
                if Instant::now() > deadline {
                    return Err(io::Error::other("it did not listen in time"));
                }
                sleep(RETRY_EVERY).await;
            }
            sleep(RIVAL_GRACE).await;
            if let Ok(client) = self.try_connect().await {
                return Ok(client);
            }
        }
        let said = std::fs::read_to_string(&log)?;
        let cause = said.lines().last().unwrap_or("it exited at once");
        Err(io::Error::other(cause.trim_start_matches("watch: ").to_owned()))
    }
}

pub(super) fn frozen(waited: Duration) -> Failure {
    let waited = watch_core::format_duration(waited);
    let fix = "it may be stopped by a signal or stuck on a disk, so look at its process";
    Failure::new(TIMED_OUT, format!("timed out: the daemon does not answer after {waited}; {fix}"))
}

fn spawn(log: &Path) -> io::Result<Child> {
    // Appends, since a rival may be writing there too.
    let log = std::fs::File::options().create(true).append(true).open(log)?;
    if log.metadata()?.len() > MAX_OLD_LOG_BYTES {
        log.set_len(0)?;
    }
    // It would hold our caller's locks and pipes for good, and pass them to every project's commands.
    close_fds::set_fds_cloexec_threadsafe(FIRST_AFTER_STDERR, &[]);
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["daemon", "--new-session"]).current_dir("/");
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn()
}

/// The nearest folder that holds a `.git`, or else the current one.
fn project_folder() -> Result<String, Failure> {
    let here = std::env::current_dir().map_err(|error| {
        Failure::refused(format!("the current folder is gone ({error}); give --owner"))
    })?;
    let project = here.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&here);
    Ok(project.to_string_lossy().into_owned())
}
