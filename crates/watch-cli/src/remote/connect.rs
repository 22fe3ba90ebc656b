//! Reaches a daemon, and starts the default one when that is wanted.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use watch_daemon::{Client, Place};

use crate::args::Address;
use crate::failure::Failure;

const START_TIMEOUT: Duration = Duration::from_secs(30);
const RETRY_EVERY: Duration = Duration::from_millis(10);
/// A daemon that exits at once may have lost the race to another, which needs a moment to listen.
const RIVAL_GRACE: Duration = Duration::from_secs(3);

/// A daemon, and who speaks to it.
#[derive(Debug, Clone)]
pub(crate) struct Daemon {
    pub(crate) place: Place,
    owner: Option<String>,
}

impl Daemon {
    pub(crate) fn at(address: &Address) -> Result<Self, Failure> {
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
        match self.try_connect().await {
            Ok(client) => Ok(client),
            Err(error)
                if !matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused
                ) =>
            {
                Err(Failure::refused(format!("cannot reach the daemon: {error}")))
            }
            Err(_) if may_start && self.is_default() => self
                .start()
                .await
                .map_err(|error| Failure::refused(format!("cannot start the daemon: {error}"))),
            Err(_) if self.is_default() => Err(Failure::refused(
                "the default daemon is not running; `watch arm --detach` or `watch daemon` starts it",
            )),
            Err(_) => Err(Failure::refused(format!(
                "no daemon is running for this profile; start one with `watch daemon --profile {}`",
                self.place.name()
            ))),
        }
    }

    async fn try_connect(&self) -> io::Result<Client> {
        Client::connect(&self.place, self.owner.as_deref()).await
    }

    async fn start(&self) -> io::Result<Client> {
        let log_path = self.place.make_state_folder()?.join("daemon.log");
        let log = std::fs::File::create(&log_path)?;
        let mut command = tokio::process::Command::new(std::env::current_exe()?);
        command.args(["daemon", "--new-session"]).current_dir("/");
        let mut child =
            command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn()?;
        let mut deadline = Instant::now() + START_TIMEOUT;
        while Instant::now() < deadline {
            if let Ok(client) = self.try_connect().await {
                return Ok(client);
            }
            if child.try_wait()?.is_some() {
                deadline = deadline.min(Instant::now() + RIVAL_GRACE);
            }
            sleep(RETRY_EVERY).await;
        }
        let said = std::fs::read_to_string(&log_path)?;
        Err(io::Error::other(
            said.lines()
                .last()
                .unwrap_or("it did not listen in time")
                .trim_start_matches("watch: ")
                .to_owned(),
        ))
    }
}

/// The nearest folder that holds a `.git`, or else the current one.
fn project_folder() -> Result<String, Failure> {
    let here = std::env::current_dir().map_err(|error| {
        Failure::refused(format!("the current folder is gone ({error}); give --owner"))
    })?;
    let project = here.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&here);
    Ok(project.to_string_lossy().into_owned())
}
