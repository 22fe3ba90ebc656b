//! The calls that consume lines, and may block until there are some.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use watch_daemon::protocol::{GetOutput, List, ListedJob, Read, Wait};
use watch_daemon::{Client, Error, ErrorCode};
use watch_jobs::{JobInfo, Status};

use crate::remote::texts;

/// Under the minute after which clients that ignore progress give up.
const DEFAULT_WAIT_MS: u64 = 50_000;
/// A script that runs this long may be left to run on, with nobody to read its result.
pub(super) const SCRIPT_PATIENCE: Duration = Duration::from_secs(10);
const MAX_COUNTED_JOBS: usize = 20;
pub(super) const MAX_ANSWER_BYTES: usize = 16 * 1024;

/// Who a call is answered to.
pub(super) struct Caller {
    pub(super) request: String,
    pub(super) cancellation: CancellationToken,
    /// It gets wakes after its turn has ended, so it need not wait for them.
    pub(super) is_woken: bool,
    /// The call comes from a script of the model's, as in Codex's code mode.
    pub(super) is_script: bool,
}

impl Caller {
    pub(super) fn timeout_ms(&self, wanted: Option<u64>) -> u64 {
        let wanted = wanted.unwrap_or(DEFAULT_WAIT_MS);
        if self.is_script && self.is_woken {
            // Ended while its script is still awaited, the call cannot take a wake from the model.
            wanted.min(SCRIPT_PATIENCE.as_millis() as u64 - 1000)
        } else {
            wanted
        }
    }
}

/// The answer to a call that reads.
pub(super) enum ReadResult {
    Consumed(String),
    Nothing(String),
}

pub(super) async fn output(
    client: &Client,
    job: &str,
    wait: bool,
    timeout_ms: Option<u64>,
    caller: &Caller,
) -> Result<ReadResult, Error> {
    let read = async |wait| {
        let request = GetOutput {
            wait,
            timeout_ms: Some(caller.timeout_ms(timeout_ms)),
            ..bounded_output(job)
        };
        client.send_until(&request, caller.cancellation.cancelled()).await
    };
    let answer = match read(wait).await {
        Err(Error { code: ErrorCode::Timeout, .. }) => read(false).await?,
        answer => answer?,
    };
    let text = texts::output(&answer);
    Ok(if answer.text.is_empty() { ReadResult::Nothing(text) } else { ReadResult::Consumed(text) })
}

fn bounded_output(job: &str) -> GetOutput {
    GetOutput { job: job.to_owned(), max_bytes: Some(MAX_ANSWER_BYTES), ..GetOutput::default() }
}

pub(super) async fn tail(client: &Client, job: &str, count: usize) -> Result<String, Error> {
    let request = GetOutput { tail: Some(count), ..bounded_output(job) };
    Ok(texts::output(&client.send(&request).await?))
}

/// A line for each running watch, or just for `job`: a pattern that misses shows in the counts.
async fn counts(client: &Client, job: Option<&str>) -> String {
    let mut jobs = client.send(&List::default()).await.unwrap_or_default().jobs;
    let is_meant = |info: &JobInfo| job.is_none_or(|job| job == info.id || job == info.label);
    jobs.retain(|it| it.status == Status::Running && is_meant(&it.info));
    let mut text = String::new();
    let unlisted = jobs.len().saturating_sub(MAX_COUNTED_JOBS);
    for ListedJob { info, read, heard, .. } in &jobs[unlisted..] {
        text += &format!("\n{} ({}): {read} line(s) read, {heard} heard", info.id, info.label);
    }
    if unlisted > 0 {
        text += &format!("\n[watch: {unlisted} older job(s) not shown]");
    }
    if jobs.iter().any(|job| job.read > 0 && job.heard == 0) {
        text += "\n[watch: job_output with tail shows lines that were not heard]";
    }
    text
}

/// Once it is `superseded`, the call ends and leaves the wake to whoever comes next.
pub(super) async fn wait(
    client: &Client,
    job: Option<String>,
    timeout_ms: Option<u64>,
    caller: &Caller,
    superseded: &CancellationToken,
) -> Result<ReadResult, Error> {
    let request = Wait { job, by_model: true, timeout_ms: Some(caller.timeout_ms(timeout_ms)) };
    let gave_up = AtomicBool::new(false);
    let give_up = async {
        superseded.run_until_cancelled(caller.cancellation.cancelled()).await;
        gave_up.store(true, Ordering::Relaxed);
    };
    let answer = client.send_until(&request, give_up).await;
    // The server takes back a wake whose answer crossed the cancellation.
    if gave_up.load(Ordering::Relaxed) {
        return Ok(ReadResult::Nothing("(no wake: a newer call has taken over)".to_owned()));
    }
    let wake = match answer {
        Err(Error { code: ErrorCode::Timeout, message }) => {
            let next = if caller.is_woken {
                "end your turn, and you will be woken"
            } else {
                "your watches are still listening"
            };
            let counts = counts(client, request.job.as_deref()).await;
            return Ok(ReadResult::Nothing(format!("(no wake: {message}; {next}){counts}")));
        }
        wake => wake?,
    };
    let read = client.send(&Read::wake(wake.wake)).await;
    let has_more = read.is_ok_and(|read| read.held != 0);
    let more = if has_more { "\n[watch: more is waiting; call watch_wait again]" } else { "" };
    Ok(ReadResult::Consumed(wake.text + more))
}
