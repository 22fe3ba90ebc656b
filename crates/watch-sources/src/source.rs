//! The one type behind which every kind of source stands.

use std::fmt;
use std::net::SocketAddr;

use tokio::sync::watch;
use watch_core::Resistance;

use crate::command::CommandSource;
use crate::event::ReadStep;
use crate::file::{FileSource, Files, FilesDraft};
use crate::health::HealthReporter;
use crate::http::HttpSource;
use crate::nats::{NatsOptions, NatsSource};
use crate::process::AwaitedProcess;
use crate::stdin::StdinSource;
use crate::{
    CommandOptions, FileOptions, GlobOptions, HttpOptions, Mark, OpenError, SourceCursor,
    SourceEnd, SourceEvent, SourceHealth,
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
    /// How many of them the caller has made safe.
    confirmed: u64,
    ended: bool,
    health: HealthReporter,
}

enum SourceKind {
    File(FileSource),
    Http(Box<HttpSource>),
    Command(Box<CommandSource>),
    Stdin(StdinSource),
    Process(AwaitedProcess),
    Nats(Box<NatsSource>),
}

impl Source {
    /// Follows the file at a path, whichever file that is. It need not exist yet.
    pub fn file(options: FileOptions) -> Result<Self, OpenError> {
        Self::files(Files::Single(options))
    }

    /// Follows several files, each as [`file`](Self::file) does, with its name as its origin.
    pub fn glob(options: GlobOptions) -> Result<Self, OpenError> {
        Self::files(Files::Glob(options))
    }

    fn files(files: Files) -> Result<Self, OpenError> {
        let health = HealthReporter::default();
        let kind = SourceKind::File(FileSource::open(files, health.clone())?);
        Ok(Self { health, ..Self::new(kind) })
    }

    /// Hears the bodies of HTTP POSTs that show the secret, each as a stream. A request is answered
    /// with 202 once its stream's end is [confirmed](Self::confirm), and with 503 if that takes over
    /// 8 s. It needs the `http` feature.
    pub fn http(options: HttpOptions) -> Result<Self, OpenError> {
        let health = HealthReporter::default();
        let kind = SourceKind::Http(Box::new(HttpSource::open(&options, health.clone())?));
        Ok(Self { health, ..Self::new(kind) })
    }

    /// Starts a command in its own process group and listens to its output.
    pub fn command(options: CommandOptions) -> Result<Self, OpenError> {
        Ok(Self::new(SourceKind::Command(Box::new(CommandSource::start(options)?))))
    }

    /// Reads this process's stdin to its end, without changing the descriptor's flags.
    pub fn stdin() -> Result<Self, OpenError> {
        Ok(Self::new(SourceKind::Stdin(StdinSource::open().map_err(OpenError::System)?)))
    }

    /// Yields no bytes, and ends when the process does. A zombie has ended.
    pub fn process(pid: u32) -> Result<Self, OpenError> {
        Ok(Self::new(SourceKind::Process(AwaitedProcess::find(pid)?)))
    }

    /// Hears a subject of a JetStream stream, with each message's own subject as its origin. A
    /// message is acknowledged once it is [confirmed](Self::confirm).
    ///
    /// Unless it resumes, this blocks for up to 3 s, to refuse a bad login or a missing stream. A
    /// broker that is away is only remarked on. It needs the `nats` feature.
    pub fn nats(options: NatsOptions) -> Result<Self, OpenError> {
        Ok(Self::new(SourceKind::Nats(Box::new(NatsSource::open(options)?))))
    }

    fn new(kind: SourceKind) -> Self {
        Self {
            kind,
            buffer: Vec::new(),
            position: 0,
            confirmed: 0,
            ended: false,
            health: HealthReporter::default(),
        }
    }

    /// Waits for the next event; after [`SourceEvent::Ended`], for ever. Cancel safe.
    ///
    /// Not calling it is backpressure. A source that is behind returns without yielding to the
    /// runtime, so a caller that shares its thread should yield between events.
    pub async fn next(&mut self) -> SourceEvent<'_> {
        if self.ended {
            return std::future::pending().await;
        }
        let step = match &mut self.kind {
            SourceKind::File(file) => file.next(&mut self.buffer).await,
            SourceKind::Command(command) => command.next(&mut self.buffer).await,
            SourceKind::Stdin(stdin) => stdin.next(&mut self.buffer).await,
            SourceKind::Process(process) => {
                let pid = process.ended().await;
                ReadStep::ended(SourceEnd::ProcessEnded(pid, process.exit()))
            }
            SourceKind::Http(http) => http.next(&mut self.buffer, self.position + 1).await,
            SourceKind::Nats(nats) => nats.next(&mut self.buffer, self.position + 1).await,
        };
        self.ended = matches!(step, ReadStep::Plain(SourceEvent::Ended(_)));
        self.position += 1;
        step.into_event(&self.buffer)
    }

    /// Where an open stream comes from, such as one file of several. `None` if this source has only
    /// one origin. Ask right after the stream's [`SourceEvent::Opened`].
    pub fn origin(&self, stream: u64) -> Option<&str> {
        match &self.kind {
            SourceKind::Nats(nats) => nats.origin(stream),
            SourceKind::File(file) => file.origin(stream),
            SourceKind::Command(_)
            | SourceKind::Stdin(_)
            | SourceKind::Process(_)
            | SourceKind::Http(_) => None,
        }
    }

    /// How many events have been handed out, to [`confirm`](Self::confirm) later.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Says that whatever the events up to `position` caused is safe, so that their sender need not
    /// keep them any longer. A position that was confirmed before changes nothing. This never waits.
    pub fn confirm(&mut self, position: u64) {
        self.confirmed = self.confirmed.max(position.min(self.position));
        match &mut self.kind {
            SourceKind::Http(http) => http.confirm(self.confirmed),
            SourceKind::Nats(nats) => nats.confirm(self.confirmed),
            SourceKind::File(_)
            | SourceKind::Command(_)
            | SourceKind::Stdin(_)
            | SourceKind::Process(_) => {}
        }
    }

    /// Whether a sender is waiting for [`confirm`](Self::confirm), even if nothing of what it sent
    /// was of interest. Nobody waits for a file or a command.
    pub fn awaits_confirmation(&self) -> bool {
        match &self.kind {
            SourceKind::Http(http) => http.awaits_confirmation(),
            SourceKind::Nats(nats) => nats.awaits_confirmation(),
            SourceKind::File(_)
            | SourceKind::Command(_)
            | SourceKind::Stdin(_)
            | SourceKind::Process(_) => false,
        }
    }

    /// For a caller that stops: takes the last message back if none of it was consumed, so that it
    /// is neither acknowledged nor behind the cursor. `consumed` gives an open stream's offset.
    pub fn put_back(&mut self, consumed: impl Fn(u64) -> Option<u64>) {
        if let SourceKind::Nats(nats) = &mut self.kind {
            nats.put_back(consumed);
        }
    }

    /// Tells an HTTP source to answer 503 at once, as when its caller has paused, or to go on.
    pub fn set_accepting(&mut self, is_accepting: bool) {
        if let SourceKind::Http(http) = &mut self.kind {
            http.set_accepting(is_accepting);
        }
    }

    /// Where an HTTP source listens.
    pub fn address(&self) -> Option<SocketAddr> {
        match &self.kind {
            SourceKind::Http(http) => Some(http.address()),
            _ => None,
        }
    }

    /// How it is doing, now and later. That can change without an event.
    pub fn health(&self) -> watch::Receiver<SourceHealth> {
        self.health.subscribe()
    }

    /// Whether it cannot reach its broker, so that its silence says nothing about the senders.
    pub fn is_cut_off(&self) -> bool {
        matches!(&self.kind, SourceKind::Nats(nats) if nats.is_cut_off())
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

    /// Where a later source should resume. `None` unless this is a file, several files or a subject.
    ///
    /// `mark` says how far the caller has consumed each open file, or `None` for everything that it
    /// was handed. A closed stream counts as consumed. This does no IO.
    pub fn cursor(&self, mark: impl Fn(u64) -> Option<Mark>) -> Option<SourceCursor> {
        match &self.kind {
            SourceKind::File(file) => Some(match file.draft()? {
                FilesDraft::Single(draft) => SourceCursor::File(draft.with_marks(mark)),
                FilesDraft::Glob(draft) => SourceCursor::Glob(draft.with_marks(mark)),
            }),
            SourceKind::Nats(nats) => Some(SourceCursor::Nats(nats.cursor())),
            _ => None,
        }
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
            SourceKind::Http(http) => http.stop().await,
            SourceKind::Nats(nats) => nats.stop().await,
            _ => {}
        }
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("ended", &self.ended).finish_non_exhaustive()
    }
}
