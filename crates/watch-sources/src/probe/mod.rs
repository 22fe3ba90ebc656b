//! Looks whether a port, a URL or a file is ready.

mod file;
mod port;
mod url;

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

pub use self::url::ReadyUrl;
use crate::{OpenError, lock};
use file::AwaitedFile;
use url::AwaitedUrl;

/// A port, a URL or a file that is waited for.
pub struct Probe {
    target: ProbeTarget,
    /// What was there before a command started, until it is seen to be gone.
    forerunner: Mutex<Option<Forerunner>>,
}

enum ProbeTarget {
    Port(u16),
    Url(Box<AwaitedUrl>),
    File(AwaitedFile),
}

enum Forerunner {
    /// A server, with its listening sockets where the system tells of them.
    Server {
        port: u16,
        sockets: Vec<u64>,
    },
    /// Whatever may answer on another host.
    Remote,
    File(file::FileVersion),
}

/// What one look has found. All but `Up` say why not.
enum Sight {
    Up,
    Down(String),
    /// No answer came, which does not show that a forerunner is gone.
    Unclear(String),
}

impl Probe {
    /// Ready when the port accepts on loopback.
    pub fn port(port: u16) -> Self {
        Self::new(ProbeTarget::Port(port))
    }

    /// Ready when a GET answers below 400. No redirect is followed, no body is read and no proxy
    /// is asked. It needs the `http` feature.
    pub fn url(url: ReadyUrl) -> Result<Self, OpenError> {
        Ok(Self::new(ProbeTarget::Url(Box::new(AwaitedUrl::new(url)?))))
    }

    /// Ready when the path exists, within the folders of `confine` if those are given.
    pub fn file(path: PathBuf, confine: Option<&crate::Confinement>) -> Result<Self, OpenError> {
        Ok(Self::new(ProbeTarget::File(AwaitedFile::new(path, confine)?)))
    }

    fn new(target: ProbeTarget) -> Self {
        Self { target, forerunner: Mutex::new(None) }
    }

    /// For a command that is about to start: what is there now is not that command's, and so does
    /// not count as ready.
    pub fn disregard_what_is_there(&self) {
        let server = |port| {
            port::accepts_already(port)
                .then(|| Forerunner::Server { port, sockets: port::listening_sockets(port) })
        };
        *lock(&self.forerunner) = match &self.target {
            ProbeTarget::Port(port) => server(*port),
            ProbeTarget::Url(awaited) if awaited.url.is_loopback() => server(awaited.url.port()),
            ProbeTarget::Url(_) => Some(Forerunner::Remote),
            ProbeTarget::File(file) => file.version().map(Forerunner::File),
        };
    }

    /// Looks once. The error says why it is not ready.
    pub async fn look(&self) -> Result<(), String> {
        // Before the look, or an answer of the forerunner's last moment would count.
        lock(&self.forerunner).take_if(|forerunner| self.has_gone(forerunner));
        let sight = match &self.target {
            ProbeTarget::Port(port) => port::look(*port).await,
            ProbeTarget::Url(url) => url.look().await,
            ProbeTarget::File(file) => file.look().await,
        };
        let mut forerunner = lock(&self.forerunner);
        match sight {
            Sight::Up if forerunner.is_some() => Err(self.forerunner_text()),
            Sight::Up => Ok(()),
            Sight::Unclear(why) => Err(why),
            Sight::Down(why) => {
                *forerunner = None;
                Err(why)
            }
        }
    }

    /// How long to pause before the next look: a twentieth of the wait so far, within bounds. A
    /// request costs its server work and a line of its log, so those come less often.
    pub fn pause(&self, waited: Duration) -> Duration {
        let (shortest, longest) = match self.target {
            ProbeTarget::Url(_) => (Duration::from_millis(100), Duration::from_secs(5)),
            _ => (Duration::from_millis(20), Duration::from_secs(2)),
        };
        (waited / 20).clamp(shortest, longest)
    }

    /// Sees a restart that falls between two looks.
    fn has_gone(&self, forerunner: &Forerunner) -> bool {
        match (forerunner, &self.target) {
            (Forerunner::Server { port, sockets }, _) if !sockets.is_empty() => {
                !port::listening_sockets(*port).iter().any(|socket| sockets.contains(socket))
            }
            (Forerunner::File(version), ProbeTarget::File(file)) => {
                file.version() != Some(*version)
            }
            _ => false,
        }
    }

    fn forerunner_text(&self) -> String {
        match &self.target {
            ProbeTarget::Port(port) => format!(
                "port {port} is held by a process that had it before the command started; \
                 stop that one, or choose another port"
            ),
            ProbeTarget::Url(awaited) => format!(
                "{} has answered since before the command started, so that is another server",
                awaited.url
            ),
            ProbeTarget::File(file) => {
                format!("{} has not changed since before the command started", file.path.display())
            }
        }
    }
}

impl std::fmt::Debug for Probe {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Probe").finish_non_exhaustive()
    }
}
