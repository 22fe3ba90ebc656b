//! Lets a watch that is armed for the first time learn from what its files already hold.

use std::time::{Duration, SystemTime};

use watch_core::{Settings, Survey, read_past};
use watch_sources::{FileOptions, Source, SourceCursor, read_ends};

use crate::clock::now;
use crate::spec::{Plan, SourcePlan};

/// New lines wait for it, so a disk that does not answer must not keep them for long.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct Past {
    settings: Settings,
    options: FileOptions,
    cursor: Option<SourceCursor>,
}

impl Past {
    /// `None` unless `plan` judges files by itself, and begins at their end.
    pub(super) fn of(plan: &Plan) -> Option<Box<Self>> {
        let SourcePlan::Files(options) = &plan.source else { return None };
        let is_wanted =
            plan.settings.attention.is_auto() && options.resume.is_none() && !options.from_start;
        is_wanted.then(|| {
            Box::new(Self {
                settings: plan.settings.clone(),
                options: (**options).clone(),
                cursor: None,
            })
        })
    }

    /// The past ends where `source`, which has read nothing yet, begins.
    pub(super) fn ending_at(mut self: Box<Self>, source: &Source) -> Box<Self> {
        self.cursor = source.cursor(|_| None);
        self
    }

    pub(super) async fn read(self: Box<Self>) -> Option<Survey> {
        let instant = now();
        let reading = tokio::task::spawn_blocking(move || {
            let logs = read_ends(&self.options, &self.cursor?);
            read_past(self.settings, &logs, SystemTime::now(), instant)
        });
        tokio::time::timeout(PATIENCE, reading).await.ok()?.ok()?
    }
}
