//! The requests that look at a source itself: its last lines, and whether it is up.

use std::time::Duration;

use watch_core::{format_duration, quote_lines};
use watch_jobs::{BacklogRead, Span, Startup};

use super::service::Service;
use crate::Error;
use crate::protocol::{Armed, JobOutput, ReadyOutcome};

impl Service {
    /// The newest of the last `count` lines that fit in `max_bytes`.
    pub(super) async fn tail(
        &self,
        owner: &str,
        job: &str,
        count: usize,
        max_bytes: usize,
    ) -> Result<JobOutput, Error> {
        let job = self.registry.job(owner, job)?;
        let lines = self.registry.tail(owner, &job.info.id, count).await?;
        let quoted = quote_lines(lines.iter().map(String::as_str));
        let mut starts = quoted.match_indices('\n').map(|(newline, _)| newline + 1);
        let text = match starts.find(|start| quoted.len() - start <= max_bytes) {
            Some(start) => quoted[start..].to_owned(),
            None => watch_core::one_line(quoted.rsplit('\n').next().unwrap_or_default(), max_bytes),
        };
        let output = JobOutput::of(BacklogRead { text, more: false, job });
        Ok(JobOutput { last_lines: Vec::new(), remarks: Vec::new(), ..output })
    }

    /// Completes the answer for a watch that has just been armed. `if_silent` is the hint for one
    /// that is late and has printed nothing.
    pub(super) fn wait_until_ready(
        &self,
        owner: &str,
        mut armed: Armed,
        Span(timeout): Span,
        if_silent: Option<String>,
    ) -> impl Future<Output = Result<Armed, Error>> + use<> {
        let startup = self.registry.wait_until_ready(owner, &armed.job, timeout);
        async move {
            let (outcome, text) = match startup.await? {
                Startup::Ready(text) => (ReadyOutcome::Ready, text),
                Startup::Ended(output) => (ReadyOutcome::Ended, ended_text(*output)),
                Startup::TimedOut { last_lines, obstacle } => {
                    let text = late_text(&armed.job, timeout, &last_lines, obstacle, if_silent);
                    (ReadyOutcome::Timeout, text)
                }
            };
            armed.ready = Some(outcome);
            armed.ready_text = Some(text);
            Ok(armed)
        }
    }
}

fn ended_text(output: BacklogRead) -> String {
    let mut text = String::from("[watch: it ended before it was ready]");
    if !output.text.is_empty() {
        text.extend(["\n", &output.text]);
    }
    if output.more {
        text.push_str("\n[watch: more output is waiting]");
    }
    if let Some(settlement) = &output.job.settlement {
        text.extend(["\n", &output.job.info.settlement_text(settlement, &output.text)]);
    }
    text
}

fn late_text(
    job: &str,
    timeout: Duration,
    last_lines: &[String],
    obstacle: Option<String>,
    if_silent: Option<String>,
) -> String {
    let mut late = format!(
        "[watch: not ready after {}; it goes on, and says when it is]",
        format_duration(timeout)
    );
    late.extend(obstacle.iter().map(|obstacle| format!("\n[watch: {obstacle}]")));
    if last_lines.is_empty() && obstacle.is_some() {
        return late;
    }
    if last_lines.is_empty() {
        let hint = if_silent.as_deref().unwrap_or("it has printed nothing");
        return format!("{late}\n[watch: {hint}]");
    }
    format!(
        "{late}\n[watch: last lines of {job}]{}",
        quote_lines(last_lines.iter().map(String::as_str))
    )
}
