//! One run of a command, from its start until its process group is gone.

use std::future::poll_fn;
use std::io;
use std::task::Poll;
use std::time::Duration;

use tokio::process::{Child, ChildStdin};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until};

use super::output::RunOutput;
use super::spawn::spawn;
use crate::event::{ReadStep, exit_of};
use crate::{CommandOptions, Exit, OpenError, ProcessGroup};

/// How long a command's children get to finish after it, as the filter in `cmd > >(filter)` must.
const AFTERMATH: Duration = Duration::from_millis(250);

pub(super) struct CommandRun {
    /// Until the command exits.
    running: Option<(Child, ProcessGroup)>,
    exited: Option<Exited>,
    /// Ends what the command left behind, whether or not anybody asks for events.
    cleanup: Option<JoinHandle<()>>,
    outputs: Vec<RunOutput>,
    _stdin: Option<ChildStdin>,
}

struct Exited {
    exit: io::Result<Exit>,
    at: Instant,
}

pub(super) enum RunProgress {
    Event(ReadStep),
    /// Every stream is closed. It comes once.
    Over(io::Result<Exit>),
}

impl CommandRun {
    /// Starts a run whose streams are `first_stream` and, if there are two, the next id.
    pub(super) fn start(options: &CommandOptions, first_stream: u64) -> Result<Self, OpenError> {
        let spawned = spawn(options)?;
        let outputs = (first_stream..).zip(spawned.outputs);
        Ok(Self {
            running: Some((spawned.child, spawned.group)),
            exited: None,
            cleanup: None,
            outputs: outputs.map(|(stream, reader)| RunOutput::new(stream, reader)).collect(),
            _stdin: spawned.stdin,
        })
    }

    /// Cancel safe.
    pub(super) async fn next(&mut self, buffer: &mut Vec<u8>) -> RunProgress {
        if let Some((child, _)) = &mut self.running {
            tokio::select! {
                biased;
                status = child.wait() => self.clean_up_after(status.map(exit_of)),
                step = read(&mut self.outputs, buffer, false) => return RunProgress::Event(step),
            }
        }
        let all_closed = self.outputs.iter().all(RunOutput::is_closed);
        if let Some(exited) = self.exited.take_if(|_| all_closed) {
            return RunProgress::Over(exited.exit);
        }
        let deadline =
            self.exited.as_ref().map_or_else(Instant::now, |exited| exited.at + AFTERMATH);
        RunProgress::Event(tokio::select! {
            biased;
            () = sleep_until(deadline) => read(&mut self.outputs, buffer, true).await,
            step = read(&mut self.outputs, buffer, Instant::now() >= deadline) => step,
        })
    }

    pub(super) fn is_running(&mut self) -> bool {
        self.running.as_mut().is_some_and(|(child, _)| matches!(child.try_wait(), Ok(None)))
    }

    fn clean_up_after(&mut self, exit: io::Result<Exit>) {
        self.exited = Some(Exited { exit, at: Instant::now() });
        self.cleanup = self.running.take().map(|(mut child, mut group)| {
            tokio::spawn(async move {
                group.wait_until_empty(AFTERMATH, &mut child).await;
                group.stop(&mut child).await;
            })
        });
    }

    /// Waits until nothing of a run that is over is left. Cancel safe.
    pub(super) async fn gone(&mut self) {
        if let Some(cleanup) = &mut self.cleanup {
            let _ = cleanup.await;
            self.cleanup = None;
        }
    }

    pub(super) async fn stop(mut self) {
        let Some((mut child, group)) = self.running.take() else { return self.gone().await };
        // A full or closed pipe would keep the command from shutting down in order.
        let discard = async {
            let mut buffer = Vec::new();
            loop {
                read(&mut self.outputs, &mut buffer, false).await;
                tokio::task::yield_now().await;
            }
        };
        tokio::select! {
            () = group.stop(&mut child) => {}
            () = discard => {}
        }
    }
}

/// The next event of any output. They take turns, so that a flood on one cannot starve the other.
async fn read(outputs: &mut [RunOutput], buffer: &mut Vec<u8>, run_over: bool) -> ReadStep {
    poll_fn(|cx| {
        for index in 0..outputs.len() {
            if let Poll::Ready(step) = outputs[index].poll(cx, buffer, run_over) {
                outputs.rotate_left(index + 1);
                return Poll::Ready(step);
            }
        }
        Poll::Pending
    })
    .await
}
