//! One path as a source. This module waits; the [`PathFollower`] does the rest without waiting.

use tokio::time::{Instant, sleep_until};

use super::FileOptions;
use super::advice::{date_adviser, pattern_advice};
use super::cursor::CursorDraft;
use super::follower::PathFollower;
use super::opener::Opener;
use crate::changes::{Monitoring, PathSubscription};
use crate::event::ReadStep;
use crate::health::HealthReporter;
use crate::process::AwaitedProcess;
use crate::{OpenError, SourceEnd};

pub(crate) struct SingleFile {
    follower: PathFollower,
    changes: PathSubscription,
    pub(super) process: Option<AwaitedProcess>,
    phase: FollowPhase,
    health: HealthReporter,
    /// About the name, to be said first.
    advice: Option<String>,
}

#[derive(Clone, Copy)]
pub(super) enum FollowPhase {
    Following,
    /// The process with this id has ended, and this pass reads what it wrote.
    LastPass(u32),
    Closing(u32),
}

impl SingleFile {
    pub(super) fn open(
        options: FileOptions,
        monitoring: &Monitoring,
        health: HealthReporter,
    ) -> Result<Self, OpenError> {
        let process = options.until_exit_of.map(AwaitedProcess::find).transpose()?;
        let path = std::path::absolute(&options.path)
            .map_err(|cause| OpenError::Unreadable { path: options.path, cause })?;
        let opener = Opener::new(options.confine.as_deref());
        let live = opener.open(&path)?;
        let advice = if options.resume.is_none() { pattern_advice(&path) } else { None };
        let mut follower = PathFollower::new(path.clone(), opener);
        match options.resume {
            Some(cursor) => follower.resume(cursor, live.as_ref()),
            None => follower.start(live, options.from_start),
        }
        .map_err(|cause| follower.unreadable(cause))?;
        // Take hold of every file now, so that the caller may delay its first read.
        follower.look();
        let changes = monitoring.subscribe(&path, None, date_adviser(&path));
        let mut source =
            Self { follower, changes, process, phase: FollowPhase::Following, health, advice };
        source.follower.update_watches(&mut source.changes);
        source.report_health();
        Ok(source)
    }

    pub(super) async fn next(&mut self, buffer: &mut Vec<u8>) -> ReadStep {
        loop {
            if let Some(advice) = self.advice.take() {
                return ReadStep::remark(advice);
            }
            if let FollowPhase::Closing(pid) = self.phase {
                let exit = self.process.as_ref().and_then(AwaitedProcess::exit);
                return self
                    .follower
                    .wind_up()
                    .unwrap_or(ReadStep::ended(SourceEnd::ProcessEnded(pid, exit)));
            }
            let step = self.follower.step(buffer);
            self.report_health();
            if let Some(step) = step {
                return step;
            }
            match self.phase {
                _ if self.follower.catching_up => tokio::task::yield_now().await,
                FollowPhase::LastPass(pid) => {
                    self.phase = FollowPhase::Closing(pid);
                    continue;
                }
                _ => {
                    *buffer = Vec::new();
                    self.follower.update_watches(&mut self.changes);
                    self.wait().await;
                    self.advice = self.changes.take_advice();
                }
            }
            self.follower.look();
        }
    }

    pub(super) fn draft(&self) -> CursorDraft {
        self.follower.draft()
    }

    fn report_health(&self) {
        self.health.update(|health| health.condition = self.follower.condition());
    }

    /// Waits for a reason to look.
    async fn wait(&mut self) {
        let deadline = self.follower.deadline();
        let ended = async { Some(self.process.as_mut()?.ended().await) };
        tokio::select! {
            biased;
            Some(pid) = ended => self.phase = FollowPhase::LastPass(pid),
            () = self.changes.changed() => {}
            () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {}
        }
    }
}
