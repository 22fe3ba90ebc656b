//! The one type behind which every kind of source stands.

// Some parameters are only for the kinds of source that are behind a feature.
#![cfg_attr(not(all(feature = "http", feature = "nats")), allow(unused_variables))]

mod file_options;
mod remote;

use std::fmt;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::sync::watch;
use watch_core::Resistance;

pub use self::file_options::{FileOptions, Files};
use self::remote::RemoteSource;
use crate::changes::{Monitor, Monitoring};
use crate::command::CommandSource;
use crate::event::ReadStep;
use crate::file::{Following, GlobSource, Opener, RemoteMount, SingleFile};
use crate::health::HealthReporter;
#[cfg(feature = "http")]
use crate::http::HttpSource;
#[cfg(feature = "nats")]
use crate::nats::NatsSource;
use crate::process::AwaitedProcess;
use crate::stdin::StdinSource;
use crate::{
    CommandOptions, HttpOptions, Intake, Mark, NatsOptions, OpenError, SourceCursor, SourceEnd,
    SourceEvent, SourceHealth, Timer,
};

/// A file, a command, stdin or a process, as a sequence of [`SourceEvent`]s.
///
/// The constructors must be called inside a tokio runtime. Once one has returned, nothing written
/// later is missed; if it fails, nothing is left running. Dropping a source ends its command as
/// [`stop`](Self::stop) does, without waiting.
pub struct Source {
    kind: SourceKind,
    buffer: Vec<u8>,
    /// How many events have been handed out.
    position: u64,
    ended: bool,
    health: HealthReporter,
}

enum SourceKind {
    File(Box<SingleFile>),
    Glob(Box<GlobSource>),
    /// One of those two, on a thread of its own.
    Remote(Box<RemoteSource>),
    #[cfg(feature = "http")]
    Http(Box<HttpSource>),
    Command(Box<CommandSource>),
    Stdin(StdinSource),
    Process(AwaitedProcess),
    Timer(Timer),
    Silent,
    #[cfg(feature = "nats")]
    Nats(Box<NatsSource>),
}

impl Source {
    /// Follows one file, or several.
    pub fn files(mut options: FileOptions) -> Result<Self, OpenError> {
        options.check_interval =
            options.check_interval.clamp(Duration::from_millis(1), Duration::from_secs(3600));
        let health = HealthReporter::default();
        let mount = match &options.files {
            Files::Single(path) => RemoteMount::on_the_way_to(path),
            Files::Glob(patterns) => patterns.remote_mount(),
        };
        let kind = match mount {
            Some(mount) => {
                SourceKind::Remote(Box::new(RemoteSource::open(&mount, options, health.clone())?))
            }
            None => SourceKind::files(
                options,
                Monitor::shared().map_err(OpenError::System)?,
                health.clone(),
            )?,
        };
        Ok(Self { health, ..Self::new(kind) })
    }

    /// Hears the bodies of HTTP POSTs that show the secret, each as a stream. A request is answered
    /// with 202 once its bytes are [confirmed](Self::confirm), and with 503 if that takes over
    /// 8 s. It needs the `http` feature.
    #[cfg(feature = "http")]
    pub fn http(options: HttpOptions) -> Result<Self, OpenError> {
        let health = HealthReporter::default();
        let kind = SourceKind::Http(Box::new(HttpSource::open(&options, health.clone())?));
        Ok(Self { health, ..Self::new(kind) })
    }

    /// Refuses, since this build lacks the `http` feature.
    #[cfg(not(feature = "http"))]
    pub fn http(_: HttpOptions) -> Result<Self, OpenError> {
        Err(OpenError::Unusable(
            "this build has no HTTP; turn on the `http` feature of watch-sources".into(),
        ))
    }

    /// Starts a command in its own process group and listens to its output.
    pub fn command(options: CommandOptions) -> Result<Self, OpenError> {
        let health = HealthReporter::default();
        let kind = SourceKind::Command(Box::new(CommandSource::start(options, health.clone())?));
        Ok(Self { health, ..Self::new(kind) })
    }

    /// Reads this process's stdin to its end, without changing the descriptor's flags.
    pub fn stdin() -> Result<Self, OpenError> {
        Ok(Self::new(SourceKind::Stdin(StdinSource::open().map_err(OpenError::System)?)))
    }

    /// Yields no bytes, and ends when the process does. A zombie has ended.
    pub fn process(pid: u32) -> Result<Self, OpenError> {
        Ok(Self::new(SourceKind::Process(AwaitedProcess::find(pid)?)))
    }

    /// Yields no bytes, and ends when its time has come.
    pub fn timer(timer: Timer) -> Self {
        Self::new(SourceKind::Timer(timer))
    }

    /// Yields nothing and never ends, for a watch that only has [probes](crate::Probe).
    pub fn silent() -> Self {
        Self::new(SourceKind::Silent)
    }

    /// Hears a subject of a JetStream stream, with each message's own subject as its origin. A
    /// message is acknowledged once it is [confirmed](Self::confirm).
    ///
    /// Unless it resumes, this blocks for up to 3 s, to refuse a bad login or a missing stream. A
    /// broker that is away is only remarked on. It needs the `nats` feature.
    #[cfg(feature = "nats")]
    pub fn nats(options: NatsOptions) -> Result<Self, OpenError> {
        let health = HealthReporter::default();
        let kind = SourceKind::Nats(Box::new(NatsSource::open(options, health.clone())?));
        Ok(Self { health, ..Self::new(kind) })
    }

    /// Refuses, since this build lacks the `nats` feature.
    #[cfg(not(feature = "nats"))]
    pub fn nats(_: NatsOptions) -> Result<Self, OpenError> {
        Err(OpenError::Unusable(
            "this build has no NATS; turn on the `nats` feature of watch-sources".into(),
        ))
    }

    fn new(kind: SourceKind) -> Self {
        let health = HealthReporter::default();
        Self { kind, buffer: Vec::new(), position: 0, ended: false, health }
    }

    /// Waits for the next event; after [`SourceEvent::Ended`], for ever. Cancel safe.
    ///
    /// Not calling it is backpressure. A source that is behind returns without yielding to the
    /// runtime, so a caller that shares its thread should yield between events.
    pub async fn next(&mut self) -> SourceEvent<'_> {
        if self.ended {
            return std::future::pending().await;
        }
        let step = self.kind.next(&mut self.buffer, self.position + 1).await;
        self.ended = matches!(step, ReadStep::Plain(SourceEvent::Ended(_)));
        self.position += 1;
        step.into_event(&self.buffer)
    }

    /// How many events have been handed out, to [`confirm`](Self::confirm) later.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Says that whatever the events up to `position` caused is safe, so that their sender need not
    /// keep them any longer. A position that was confirmed before changes nothing. This never waits.
    pub fn confirm(&mut self, position: u64) {
        match &mut self.kind {
            #[cfg(feature = "http")]
            SourceKind::Http(http) => http.confirm(position),
            #[cfg(feature = "nats")]
            SourceKind::Nats(nats) => nats.confirm(position),
            _ => {}
        }
    }

    /// Whether a sender is waiting for [`confirm`](Self::confirm), even if nothing of what it sent
    /// was of interest. Nobody waits for a file or a command.
    pub fn awaits_confirmation(&self) -> bool {
        match &self.kind {
            #[cfg(feature = "http")]
            SourceKind::Http(http) => http.awaits_confirmation(),
            #[cfg(feature = "nats")]
            SourceKind::Nats(nats) => nats.awaits_confirmation(),
            _ => false,
        }
    }

    /// For a caller that stops: takes the last message or body back if none of it was consumed, so that it
    /// is neither acknowledged nor behind the cursor. `consumed` gives an open stream's offset.
    pub fn put_back(&mut self, consumed: impl Fn(u64) -> Option<u64>) {
        match &mut self.kind {
            #[cfg(feature = "http")]
            SourceKind::Http(http) => http.put_back(consumed),
            #[cfg(feature = "nats")]
            SourceKind::Nats(nats) => nats.put_back(consumed),
            _ => {}
        }
    }

    /// Says that its caller has paused, or goes on. Meanwhile an HTTP source answers 503 at once,
    /// and a command's run is not taken to hang.
    pub fn set_intake(&mut self, intake: Intake) {
        if let SourceKind::Command(command) = &mut self.kind {
            command.set_paused(intake == Intake::Full);
        }
        #[cfg(feature = "http")]
        if let SourceKind::Http(http) = &mut self.kind {
            http.set_intake(intake);
        }
    }

    /// For a caller that has paused, and so does not call [`next`](Self::next): waits for a remark
    /// on what the pause has cost. Only an HTTP source loses anything by it. Cancel safe.
    pub async fn remark_while_paused(&self) -> String {
        #[cfg(feature = "http")]
        if let SourceKind::Http(http) = &self.kind {
            return http.next_remark().await;
        }
        std::future::pending().await
    }

    /// Where an HTTP source listens.
    pub fn address(&self) -> Option<SocketAddr> {
        match &self.kind {
            #[cfg(feature = "http")]
            SourceKind::Http(http) => Some(http.address),
            _ => None,
        }
    }

    /// How it is doing, now and later. That can change without an event.
    pub fn health(&self) -> watch::Receiver<SourceHealth> {
        self.health.subscribe()
    }

    /// Adds to its [health](Self::health) what only the reader of its messages knows.
    pub fn set_silent_hosts(&self, words: Option<String>) {
        self.health.update(|health| health.silent_hosts = words);
    }

    /// Whether it cannot reach its broker, so that its silence says nothing about the senders.
    pub fn is_cut_off(&self) -> bool {
        match &self.kind {
            #[cfg(feature = "nats")]
            SourceKind::Nats(nats) => nats.is_cut_off,
            _ => false,
        }
    }

    /// Whether it is a command that has not exited, or whose leftovers are kept.
    pub fn is_running(&mut self) -> bool {
        match &mut self.kind {
            SourceKind::Command(command) => command.is_running(),
            _ => false,
        }
    }

    /// Whether `stream` is a command's stderr.
    pub fn is_stderr(&self, stream: u64) -> bool {
        matches!(&self.kind, SourceKind::Command(command) if command.is_stderr(stream))
    }

    /// Where a later source should resume. `None` unless this is a file, several files, a subject
    /// or a port.
    ///
    /// `mark` says how far the caller has consumed each open file, or `None` for everything that it
    /// was handed. A closed stream counts as consumed. This does no IO.
    pub fn cursor(&self, mark: impl Fn(u64) -> Option<Mark>) -> Option<SourceCursor> {
        let mut cursor = self.kind.cursor()?;
        match &mut cursor {
            SourceCursor::File(cursor) => cursor.apply_marks(mark),
            SourceCursor::Glob(cursor) => cursor.apply_marks(mark),
            SourceCursor::Nats(_) | SourceCursor::Http(_) => {}
        }
        Some(cursor)
    }

    /// Ends a command and its descendants as [`stop`](Self::stop) does, and tells for which of them
    /// SIGTERM was not enough. Only `stop` may follow.
    pub async fn stop_command(&mut self) -> Resistance {
        match &mut self.kind {
            SourceKind::Command(command) => command.stop().await,
            _ => Resistance::default(),
        }
    }

    /// Ends a command's processes with SIGTERM, a short grace and SIGKILL, and returns as soon
    /// as they are gone. A subject sends its last acknowledgements. Any other source is just dropped.
    pub async fn stop(self) {
        match self.kind {
            SourceKind::Command(mut command) => _ = command.stop().await,
            #[cfg(feature = "http")]
            SourceKind::Http(http) => http.stop().await,
            #[cfg(feature = "nats")]
            SourceKind::Nats(nats) => nats.stop().await,
            _ => {}
        }
    }
}

impl SourceKind {
    /// Opens files to be read on this thread.
    fn files(
        options: FileOptions,
        monitor: Monitor,
        health: HealthReporter,
    ) -> Result<Self, OpenError> {
        let FileOptions { file_events, check_interval: interval, .. } = options;
        let following = Following {
            from_start: options.from_start,
            opener: Opener::new(options.confine.as_ref()),
            monitoring: Monitoring { monitor, file_events, interval },
            health,
            process: options.until_exit_of.map(AwaitedProcess::find).transpose()?,
        };
        let resume = options.resume.as_ref();
        Ok(match options.files {
            Files::Single(path) => {
                let resume = resume.and_then(SourceCursor::file);
                Self::File(Box::new(SingleFile::open(path, resume, following)?))
            }
            Files::Glob(patterns) => {
                let resume = resume.and_then(SourceCursor::glob);
                Self::Glob(Box::new(GlobSource::open(
                    patterns,
                    options.max_files,
                    resume,
                    following,
                )?))
            }
        })
    }

    /// `position` is the one that the step will have, for a sender that waits for confirmation.
    ///
    /// Single files come in thousands, so the larger futures of the other kinds are boxed.
    async fn next(&mut self, buffer: &mut Vec<u8>, position: u64) -> ReadStep {
        match self {
            Self::File(file) => file.next(buffer).await,
            Self::Glob(glob) => Box::pin(glob.next(buffer)).await,
            Self::Remote(remote) => Box::pin(remote.next(buffer)).await,
            Self::Command(command) => Box::pin(command.next(buffer)).await,
            Self::Stdin(stdin) => stdin.next(buffer).await,
            Self::Process(process) => {
                ReadStep::ended(SourceEnd::ProcessEnded(process.ended().await, process.exit()))
            }
            Self::Timer(timer) => {
                timer.ended().await;
                ReadStep::ended(SourceEnd::TimeIsUp)
            }
            Self::Silent => std::future::pending().await,
            #[cfg(feature = "http")]
            Self::Http(http) => Box::pin(http.next(buffer, position)).await,
            #[cfg(feature = "nats")]
            Self::Nats(nats) => Box::pin(nats.next(buffer, position)).await,
        }
    }

    /// Past all that was handed out, before the caller's marks are applied.
    fn cursor(&self) -> Option<SourceCursor> {
        match self {
            Self::File(file) => Some(SourceCursor::File(file.cursor())),
            Self::Glob(glob) => Some(SourceCursor::Glob(glob.cursor())),
            Self::Remote(remote) => remote.cursor.clone(),
            #[cfg(feature = "http")]
            Self::Http(http) => Some(SourceCursor::Http(http.cursor())),
            #[cfg(feature = "nats")]
            Self::Nats(nats) => Some(SourceCursor::Nats(nats.cursor())),
            _ => None,
        }
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("ended", &self.ended).finish_non_exhaustive()
    }
}
