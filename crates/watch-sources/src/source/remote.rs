//! Files on a mount that may hang. Each such mount has a thread that reads them, so that a hang
//! holds up nothing else, and can be reported. Local files are spared the two context switches
//! that this costs for each block.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::runtime::{Builder, Handle};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, timeout_at};

use super::{FileOptions, Files, SourceKind};
use crate::changes::{CHECK_INTERVAL, Monitor};
use crate::event::ReadStep;
use crate::file::RemoteMount;
use crate::health::HealthReporter;
use crate::{OpenError, SourceCondition, SourceCursor, SourceEnd, SourceEvent};

/// How long arming waits to learn whether it must refuse.
const OPEN_PATIENCE: Duration = Duration::from_secs(1);
/// How long an answer may take before it is remarked on.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct RemoteSource {
    mount: PathBuf,
    messages: mpsc::Receiver<RemoteAnswer>,
    /// As of the last message.
    pub cursor: Option<SourceCursor>,
    health: HealthReporter,
    /// The longest that a mount in good health sends nothing.
    max_gap: Duration,
    contact: MountContact,
}

#[derive(Clone, Copy)]
enum MountContact {
    Answered,
    AwaitedSince(Instant),
    /// With the condition that it had before.
    Stuck(SourceCondition),
}

#[derive(Default)]
struct RemoteAnswer {
    /// `None` only says that the mount still answers.
    step: Option<ReadStep>,
    buffer: Vec<u8>,
    cursor: Option<SourceCursor>,
}

/// Lasts as long as the process, and sleeps while it has no source.
#[derive(Clone)]
struct MountThread {
    runtime: Handle,
    monitor: Monitor,
    /// How many sources it has yet to open. Nobody waits behind one that took too long.
    opening: Arc<AtomicUsize>,
}

impl RemoteSource {
    pub(super) fn open(
        mount: &RemoteMount,
        options: FileOptions,
        health: HealthReporter,
    ) -> Result<Self, OpenError> {
        let thread = MountThread::of(mount).map_err(OpenError::System)?;
        let resumed = options.resume.clone();
        let interval = options.check_interval.min(CHECK_INTERVAL);
        let (sender, messages) = mpsc::channel(1);
        let (opened, outcome) = std::sync::mpsc::sync_channel(1);
        let is_behind = thread.opening.fetch_add(1, Ordering::AcqRel) > 0;
        thread.runtime.spawn(thread.clone().serve(
            options,
            health.clone(),
            interval,
            opened,
            sender,
        ));
        let patience = if is_behind { Duration::ZERO } else { OPEN_PATIENCE };
        let cursor = outcome.recv_timeout(patience).unwrap_or(Ok(resumed))?;
        let (mount, max_gap) = (mount.0.clone(), interval + PATIENCE);
        Ok(Self { mount, messages, cursor, health, max_gap, contact: MountContact::Answered })
    }

    pub(super) async fn next(&mut self, buffer: &mut Vec<u8>) -> ReadStep {
        loop {
            let message = match self.contact {
                MountContact::Answered => {
                    self.contact = MountContact::AwaitedSince(Instant::now());
                    continue;
                }
                MountContact::AwaitedSince(since) => {
                    match timeout_at(since + self.max_gap, self.messages.recv()).await {
                        Ok(message) => message,
                        Err(_) => return self.report_stuck(),
                    }
                }
                MountContact::Stuck(before) => {
                    let message = self.messages.recv().await;
                    self.health.update(|health| {
                        if health.condition == SourceCondition::Stuck {
                            health.condition = before;
                        }
                    });
                    message
                }
            };
            let Some(message) = message else {
                return ReadStep::ended(SourceEnd::Failed(
                    "the thread that reads the mount has ended".into(),
                ));
            };
            self.contact = MountContact::Answered;
            self.cursor = message.cursor.or(self.cursor.take());
            *buffer = message.buffer;
            if let Some(step) = message.step {
                return step;
            }
        }
    }

    fn report_stuck(&mut self) -> ReadStep {
        self.health.update(|health| {
            self.contact = MountContact::Stuck(health.condition);
            health.condition = SourceCondition::Stuck;
        });
        ReadStep::remark(format!(
            "the file system at {} does not answer; nothing is heard until it does",
            self.mount.display()
        ))
    }
}

impl MountThread {
    fn of(mount: &RemoteMount) -> io::Result<Self> {
        static THREADS: Mutex<BTreeMap<RemoteMount, MountThread>> = Mutex::new(BTreeMap::new());
        let mut threads = crate::lock(&THREADS);
        if let Some(thread) = threads.get(mount) {
            return Ok(thread.clone());
        }
        let (started, runtime) = std::sync::mpsc::sync_channel(1);
        std::thread::Builder::new().name("watch-mount".into()).spawn(move || {
            match Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => {
                    let _ = started.send(Ok(runtime.handle().clone()));
                    runtime.block_on(std::future::pending::<()>());
                }
                Err(cause) => _ = started.send(Err(cause)),
            }
        })?;
        let runtime = runtime.recv().map_err(io::Error::other)??;
        let thread = Self { runtime, monitor: Monitor::start()?, opening: Arc::default() };
        threads.insert(mount.clone(), thread.clone());
        Ok(thread)
    }

    /// Runs one source, one event ahead of its caller.
    async fn serve(
        self,
        options: FileOptions,
        health: HealthReporter,
        interval: Duration,
        opened: std::sync::mpsc::SyncSender<Result<Option<SourceCursor>, OpenError>>,
        messages: mpsc::Sender<RemoteAnswer>,
    ) {
        let probed = match &options.files {
            Files::Single(path) => vec![path.clone()],
            Files::Glob(patterns) => patterns.starting_points(),
        };
        let source = SourceKind::files(options, self.monitor, health);
        self.opening.fetch_sub(1, Ordering::AcqRel);
        let mut source = match source {
            Ok(source) => source,
            Err(refusal) => {
                let step = Some(ReadStep::ended(SourceEnd::Failed(refusal.to_string())));
                let _ = opened.send(Err(refusal));
                let _ = messages.send(RemoteAnswer { step, ..RemoteAnswer::default() }).await;
                return;
            }
        };
        let _ = opened.send(Ok(source.cursor()));
        while let Ok(room) = messages.reserve().await {
            let mut buffer = Vec::new();
            let step = tokio::select! {
                biased;
                () = messages.closed() => return,
                step = source.next(&mut buffer, 0) => Some(step),
                () = sleep(interval) => {
                    // If the slow check hangs, so does this.
                    probed.iter().for_each(|path| _ = path.metadata());
                    None
                }
            };
            let has_ended = matches!(step, Some(ReadStep::Plain(SourceEvent::Ended(_))));
            room.send(RemoteAnswer { step, buffer, cursor: source.cursor() });
            if has_ended {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_hang_is_said_once_and_loses_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let (mount, log) = (RemoteMount(folder.path().to_owned()), folder.path().join("app.log"));
        let (release, hang) = std::sync::mpsc::channel::<()>();
        MountThread::of(&mount).unwrap().runtime.spawn(async move { hang.recv() });
        let mut options = FileOptions::new(Files::Single(log.clone()));
        options.from_start = true;
        let health = HealthReporter::default();
        let mut source = RemoteSource::open(&mount, options, health.clone()).unwrap();
        let mut buffer = Vec::new();

        tokio::time::pause();
        let ReadStep::Plain(SourceEvent::Remark(remark)) = source.next(&mut buffer).await else {
            panic!()
        };
        assert!(remark.contains("does not answer"));
        assert_eq!(health.subscribe().borrow().condition, SourceCondition::Stuck);
        assert!(
            tokio::time::timeout(Duration::from_secs(3600), source.next(&mut buffer))
                .await
                .is_err()
        );
        tokio::time::resume();

        std::fs::write(&log, "meanwhile\n").unwrap();
        drop(release);
        assert!(matches!(
            source.next(&mut buffer).await,
            ReadStep::Plain(SourceEvent::Opened { .. })
        ));
        let ReadStep::Bytes { range, .. } = source.next(&mut buffer).await else { panic!() };
        assert_eq!(&buffer[range], b"meanwhile\n");
        assert_eq!(health.subscribe().borrow().condition, SourceCondition::Listening);
    }
}
