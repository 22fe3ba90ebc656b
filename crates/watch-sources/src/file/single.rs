//! One path as a source. This module waits; the [`PathFollower`] does the rest without waiting.

use std::path::PathBuf;

use super::Cursor;
use super::advice::{date_adviser, pattern_advice};
use super::follower::PathFollower;
use super::following::{FollowPhase, Following};
use super::route::Route;
use crate::changes::PathSubscription;
use crate::event::ReadStep;
use crate::health::HealthReporter;
use crate::{OpenError, SourceCondition};

pub(crate) struct SingleFile {
    follower: PathFollower,
    changes: PathSubscription,
    phase: FollowPhase,
    health: HealthReporter,
    /// About the name, to be said first.
    advice: Option<String>,
}

impl SingleFile {
    pub(crate) fn open(
        path: PathBuf,
        resume: Option<&Cursor>,
        following: Following,
    ) -> Result<Self, OpenError> {
        let Following { from_start, opener, monitoring, health, process } = following;
        let path =
            std::path::absolute(&path).map_err(|cause| OpenError::Unreadable { path, cause })?;
        let live = opener.open(&path)?;
        let advice = if resume.is_none() { pattern_advice(&path) } else { None };
        let mut follower = PathFollower::new(path.clone(), opener);
        match resume {
            Some(cursor) => follower.resume(cursor.clone(), live.as_ref()),
            None => follower.start(live, from_start),
        }
        .map_err(|cause| follower.unreadable(cause))?;
        // Take hold of every file now, so that the caller may delay its first read.
        follower.look();
        let mut changes = monitoring.subscribe(&path, None, date_adviser(&path));
        follower.update_watches(&mut changes);
        report_health(&follower, &health);
        Ok(Self { follower, changes, phase: FollowPhase::Listening(process), health, advice })
    }

    pub(crate) async fn next(&mut self, buffer: &mut Vec<u8>) -> ReadStep {
        loop {
            if let Some(advice) = self.advice.take() {
                return ReadStep::remark(advice);
            }
            if let FollowPhase::Closing(end) = &self.phase {
                return self.follower.wind_up().unwrap_or(ReadStep::ended(end.clone()));
            }
            let step = self.follower.step(buffer);
            report_health(&self.follower, &self.health);
            if let Some(step) = step {
                return step;
            }
            if self.follower.catching_up {
                tokio::task::yield_now().await;
            } else if let FollowPhase::LastPass(end) = &self.phase
                && self.follower.awaits_copy_until().is_none()
            {
                self.phase = FollowPhase::Closing(end.clone());
                continue;
            } else {
                *buffer = Vec::new();
                self.follower.update_watches(&mut self.changes);
                self.phase.wait(self.changes.changed(), self.follower.deadline()).await;
                self.advice = self.changes.take_advice();
            }
            self.follower.look();
        }
    }

    pub(crate) fn cursor(&self) -> Cursor {
        self.follower.cursor()
    }
}

fn report_health(follower: &PathFollower, health: &HealthReporter) {
    let condition = follower.condition();
    let is_missing = condition == SourceCondition::Missing;
    health.set(condition, is_missing.then(|| Route::missing_folder(&follower.path)).flatten());
}
