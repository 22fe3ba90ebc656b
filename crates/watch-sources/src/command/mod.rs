//! A command as a source: one run after another.

mod aftermath;
mod options;
mod output;
mod run;
mod schedule;
mod spawn;

use std::time::Duration;

use tokio::time::{Instant, sleep};
use watch_core::Resistance;

pub use self::options::{CommandOptions, Rerun};
use self::run::{CommandRun, RunProgress};
use self::schedule::Schedule;
use crate::event::ReadStep;
use crate::group::Lineage;
use crate::{Exit, OpenError, ProcessGroup, SourceEnd, SourceEvent};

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
}

impl CommandSource {
    pub(crate) fn start(options: CommandOptions) -> Result<Self, OpenError> {
        if options.rerun == Rerun::Every(Duration::ZERO) {
            return Err(OpenError::ZeroInterval);
        }
        let lineage = Lineage::new();
        Ok(Self {
            lineage,
            schedule: Schedule::new(options.rerun),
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
        match self.run.next(&self.options, buffer).await {
            RunProgress::Event(step) => step,
            RunProgress::Over(Ok(exit)) => self.conclude(exit),
            RunProgress::Over(Err(cause)) => ReadStep::ended(SourceEnd::Failed(format!(
                "cannot learn how the command ended: {cause}"
            ))),
        }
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
        self.pause = self.schedule.pause_after(&exit, self.since.elapsed());
        self.since = Instant::now();
        match self.pause {
            Some(next_in) => ReadStep::Plain(SourceEvent::RunEnded { exit, next_in }),
            None => ReadStep::ended(SourceEnd::Exited(exit)),
        }
    }
}
