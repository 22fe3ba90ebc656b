//! One run of a command, from its start until its process group is gone.

use std::future::poll_fn;
use std::io;
use std::task::Poll;

use tokio::process::{Child, ChildStdin};
use tokio::time::{Instant, sleep_until};
use watch_core::{LeftBehind, Resistance};

use super::aftermath::{Aftermath, TIME_TO_FINISH};
use super::output::RunOutput;
use super::spawn::spawn;
use crate::event::{ReadStep, exit_of};
use crate::group::Lineage;
use crate::{CommandOptions, Exit, OpenError, ProcessGroup, Rerun, SourceEvent};

pub(super) struct CommandRun {
    /// Until the command exits.
    running: Option<(Child, ProcessGroup)>,
    exited: Option<Exited>,
    aftermath: Option<Aftermath>,
    outputs: Vec<RunOutput>,
    _stdin: Option<ChildStdin>,
}

struct Exited {
    exit: io::Result<Exit>,
    /// Until when its outputs may stay open. `None` while processes that it left behind are kept.
    drain_at: Option<Instant>,
}

pub(super) enum RunProgress {
    Event(ReadStep),
    /// Every stream is closed. It comes once.
    Over(io::Result<Exit>),
}

impl CommandRun {
    /// Starts a run whose streams are `first_stream` and, if there are two, the next id.
    pub(super) fn start(
        options: &CommandOptions,
        lineage: Lineage,
        first_stream: u64,
    ) -> Result<Self, OpenError> {
        let spawned = spawn(options, lineage)?;
        let outputs = (first_stream..).zip(spawned.outputs);
        Ok(Self {
            running: Some((spawned.child, spawned.group)),
            exited: None,
            aftermath: None,
            outputs: outputs.map(|(stream, reader)| RunOutput::new(stream, reader)).collect(),
            _stdin: spawned.stdin,
        })
    }

    /// Cancel safe.
    pub(super) async fn next(
        &mut self,
        options: &CommandOptions,
        buffer: &mut Vec<u8>,
    ) -> RunProgress {
        if let Some((child, _)) = &mut self.running {
            tokio::select! {
                biased;
                status = child.wait() => self.begin_aftermath(options, status.map(exit_of)),
                step = read(&mut self.outputs, buffer, false) => return RunProgress::Event(step),
            }
        }
        if let Some(step) = self.follow_aftermath(buffer).await {
            return RunProgress::Event(step);
        }
        let all_closed = self.outputs.iter().all(RunOutput::is_closed);
        if let Some(exited) = self.exited.take_if(|_| all_closed) {
            return RunProgress::Over(exited.exit);
        }
        let deadline = self.exited.as_ref().and_then(|it| it.drain_at).unwrap_or_else(Instant::now);
        RunProgress::Event(tokio::select! {
            biased;
            () = sleep_until(deadline) => read(&mut self.outputs, buffer, true).await,
            step = read(&mut self.outputs, buffer, Instant::now() >= deadline) => step,
        })
    }

    /// The next event for as long as it is open what the command has left behind, or that is kept.
    async fn follow_aftermath(&mut self, buffer: &mut Vec<u8>) -> Option<ReadStep> {
        let (aftermath, exited) = self.aftermath.as_mut().zip(self.exited.as_mut())?;
        let leftovers = tokio::select! {
            biased;
            leftovers = aftermath.leftovers() => leftovers.filter(|them| !them.is_empty()),
            step = read(&mut self.outputs, buffer, false) => return Some(step),
        };
        if let (Some(processes), Ok(exit)) = (leftovers, &exited.exit) {
            let are_kept = aftermath.keeps_them;
            if are_kept {
                exited.drain_at = None;
            }
            let left = LeftBehind { exit: exit.clone(), processes, are_kept };
            return Some(ReadStep::Plain(SourceEvent::LeftBehind(left)));
        }
        if exited.drain_at.is_none() {
            tokio::select! {
                biased;
                _ = aftermath.gone() => exited.drain_at = Some(Instant::now()),
                step = read(&mut self.outputs, buffer, false) => return Some(step),
            }
        }
        None
    }

    /// Whether the command runs, or processes that it left behind are kept.
    pub(super) fn is_running(&mut self) -> bool {
        self.running.as_mut().is_some_and(|(child, _)| matches!(child.try_wait(), Ok(None)))
            || self.exited.as_ref().is_some_and(|exited| exited.drain_at.is_none())
    }

    /// Whether the command's exit has yet to be seen.
    pub(super) fn has_leader(&self) -> bool {
        self.running.is_some()
    }

    /// Ends a run that still goes on, with all its descendants, as if it had come to this `exit`.
    pub(super) fn give_up(&mut self, options: &CommandOptions, exit: Exit) {
        let Some((child, group)) = self.running.take() else { return };
        let mut aftermath = Aftermath::begin(child, group, options.pty, false);
        aftermath.pass_over_leftovers();
        self.aftermath = Some(aftermath);
        self.exited =
            Some(Exited { exit: Ok(exit), drain_at: Some(Instant::now() + TIME_TO_FINISH) });
    }

    fn begin_aftermath(&mut self, options: &CommandOptions, exit: io::Result<Exit>) {
        let Some((child, mut group)) = self.running.take() else { return };
        // A server that a poll starts for itself, as a shared connection, serves the next poll too.
        if matches!(options.rerun, Rerun::Every(_)) {
            group.spare_strays();
        }
        let is_last = exit.as_ref().is_ok_and(|exit| !options.rerun.follows(exit));
        let keeps_them = options.keeps_leftovers && is_last;
        self.aftermath = Some(Aftermath::begin(child, group, options.pty, keeps_them));
        self.exited = Some(Exited { exit, drain_at: Some(Instant::now() + TIME_TO_FINISH) });
    }

    /// Waits until nothing of a run that is over is left. Cancel safe.
    pub(super) async fn gone(&mut self) {
        if let Some(aftermath) = &mut self.aftermath {
            aftermath.gone().await;
        }
    }

    pub(super) async fn stop(&mut self) -> Resistance {
        let stop = async {
            match (self.running.take(), &mut self.aftermath) {
                (Some((mut child, group)), _) => group.stop(&mut child).await,
                (None, Some(aftermath)) => aftermath.stop().await,
                (None, None) => Resistance::default(),
            }
        };
        // A full or closed pipe would keep the command from shutting down in order.
        let discard = async {
            let mut buffer = Vec::new();
            loop {
                read(&mut self.outputs, &mut buffer, false).await;
                tokio::task::yield_now().await;
            }
        };
        tokio::select! {
            resistance = stop => resistance,
            never = discard => never,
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
