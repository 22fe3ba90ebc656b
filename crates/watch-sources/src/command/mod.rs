//! A command as a source: one run after another.

mod aftermath;
mod options;
mod output;
mod run;
mod schedule;
mod spawn;

use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};
use watch_core::Resistance;

pub use self::options::{CommandOptions, Rerun};
use self::run::{CommandRun, RunProgress};
use self::schedule::Schedule;
use crate::event::ReadStep;
use crate::group::Lineage;
use crate::health::HealthReporter;
use crate::{Exit, OpenError, ProcessGroup, SourceCondition, SourceEnd, SourceEvent};

const STREAMS_PER_RUN: u64 = 2;

pub(crate) struct CommandSource {
    options: CommandOptions,
    lineage: Lineage,
    schedule: Schedule,
    /// The latest run that started.
    run: CommandRun,
    runs: u64,
    /// When the present run or pause began.
    since: Instant,
    pause: Option<Duration>,
    /// How long the present run must last to have hung, or to have ended a crash loop.
    verdict_after: Option<Duration>,
    /// Since when its output has been read without a break. `None` while the caller has paused.
    read_since: Option<Instant>,
    health: HealthReporter,
}

impl CommandSource {
    pub(crate) fn start(
        options: CommandOptions,
        health: HealthReporter,
    ) -> Result<Self, OpenError> {
        if options.rerun == Rerun::Every(Duration::ZERO) {
            return Err(OpenError::ZeroInterval);
        }
        let lineage = Lineage::new();
        let schedule = Schedule::new(options.rerun);
        Ok(Self {
            lineage,
            verdict_after: schedule.hung_after(),
            read_since: Some(Instant::now()),
            health,
            schedule,
            since: Instant::now(),
            run: CommandRun::start(&options, lineage, 0)?,
            runs: 1,
            pause: None,
            options,
        })
    }

    pub(crate) async fn next(&mut self, buffer: &mut Vec<u8>) -> ReadStep {
        if let Some(pause) = self.pause {
            *buffer = Vec::new();
            self.run.gone().await;
            sleep(pause.saturating_sub(self.since.elapsed())).await;
            if let Err(cause) = self.run_again() {
                return self.conclude(Exit::NotStarted(cause.to_string()));
            }
        }
        match self.follow_run(buffer).await {
            RunProgress::Event(step) => step,
            RunProgress::Over(Ok(exit)) => self.conclude(exit),
            RunProgress::Over(Err(cause)) => ReadStep::ended(SourceEnd::Failed(format!(
                "cannot learn how the command ended: {cause}"
            ))),
        }
    }

    /// Cancel safe.
    async fn follow_run(&mut self, buffer: &mut Vec<u8>) -> RunProgress {
        if let Some((after, read_since)) = self.verdict_after.zip(self.read_since)
            && let Some(due) = self.since.max(read_since).checked_add(after)
        {
            tokio::select! {
                biased;
                () = sleep_until(due) => self.verdict_after = None,
                progress = self.run.next(&self.options, buffer) => return progress,
            }
            match self.options.rerun {
                _ if !self.run.is_running() => {}
                Rerun::Every(_) => self.run.give_up(&self.options, Exit::Hung(after)),
                _ => self.health.set(SourceCondition::Listening, None),
            }
        }
        self.run.next(&self.options, buffer).await
    }

    /// A run that is not read blocks on its full pipe, so its time starts afresh afterwards.
    pub(crate) fn set_paused(&mut self, is_paused: bool) {
        self.read_since = (!is_paused).then(|| self.read_since.unwrap_or_else(Instant::now));
    }

    pub(crate) fn is_stderr(&self, stream: u64) -> bool {
        self.options.stderr_only || stream % STREAMS_PER_RUN == 1
    }

    pub(crate) fn is_running(&mut self) -> bool {
        self.run.is_running()
    }

    pub(crate) async fn stop(&mut self) -> Resistance {
        let is_between_runs = !self.run.has_leader();
        let resistance = self.run.stop().await;
        if is_between_runs && matches!(self.options.rerun, Rerun::Every(_)) {
            return ProcessGroup::of_strays(self.lineage).end(None).await;
        }
        resistance
    }

    fn run_again(&mut self) -> Result<(), OpenError> {
        self.pause = None;
        self.since = Instant::now();
        self.run = CommandRun::start(&self.options, self.lineage, self.runs * STREAMS_PER_RUN)?;
        self.runs += 1;
        Ok(())
    }

    fn conclude(&mut self, exit: Exit) -> ReadStep {
        let lasted = self.since.elapsed();
        self.pause = self.schedule.pause_after(&exit, lasted);
        let deafness = self.schedule.deafness_after(&exit);
        let mended_after = deafness.as_ref().map(|_| Schedule::mended_after(lasted));
        self.verdict_after = self.schedule.hung_after().or(mended_after);
        match deafness {
            Some(_) => self.health.set(SourceCondition::Failing, deafness),
            None => self.health.set(SourceCondition::Listening, None),
        }
        self.since = Instant::now();
        match self.pause {
            Some(next_in) => ReadStep::Plain(SourceEvent::RunEnded { exit, next_in }),
            None => ReadStep::ended(SourceEnd::Exited(exit)),
        }
    }
}
