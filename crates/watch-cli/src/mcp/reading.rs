//! The calls that consume lines, and may block until there are some.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;
use watch_daemon::protocol::{GetOutput, List, ListedJob, Read, Wait, Woken};
use watch_daemon::{Client, Error, ErrorCode};
use watch_jobs::{JobInfo, Status};

use crate::remote::ends::AwaitedEnds;
use crate::remote::texts;

/// Under the minute after which clients that ignore progress give up.
const DEFAULT_WAIT_MS: u64 = 50_000;
/// A script that runs this long may be left to run on, with nobody to read its result.
pub(super) const SCRIPT_PATIENCE: Duration = Duration::from_secs(10);
const MORE_IS_WAITING: &str = "\n[watch: more is waiting; call watch_wait again]";
const MAX_COUNTED_JOBS: usize = 20;
pub(super) const MAX_ANSWER_BYTES: usize = 16 * 1024;

/// Who a call is answered to.
pub(super) struct Caller {
    pub(super) request: String,
    pub(super) cancellation: CancellationToken,
    /// It gets wakes after its turn has ended, so it need not wait for them.
    pub(super) is_woken: bool,
    /// Where its relative paths start, if not in this process's folder.
    pub(super) cwd: Option<PathBuf>,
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

/// A line for each running watch, or just for those `named`: a pattern that misses shows in the counts.
async fn counts(client: &Client, named: &[String]) -> String {
    let mut jobs = client.send(&List::default()).await.unwrap_or_default().jobs;
    let is_meant = |info: &JobInfo| {
        named.is_empty() || named.contains(&info.id) || named.contains(&info.label)
    };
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

/// One call of `watch_wait`. Once it is `superseded`, it ends and leaves the wake to whoever comes
/// next.
pub(super) struct WaitCall<'a> {
    pub(super) client: &'a Client,
    pub(super) jobs: Vec<String>,
    pub(super) timeout_ms: Option<u64>,
    pub(super) caller: &'a Caller,
    pub(super) superseded: &'a CancellationToken,
}

impl WaitCall<'_> {
    pub(super) async fn next_wake(&self) -> Result<ReadResult, Error> {
        let request = Wait::for_jobs(self.jobs.clone());
        let wake = match self.take(request, self.caller.timeout_ms(self.timeout_ms)).await {
            Ok(wake) => wake,
            Err(error) => return self.without_wake(error).await,
        };
        let read = self.client.send(&Read::wake(wake.wake)).await;
        let has_more = read.is_ok_and(|read| read.held != 0);
        Ok(ReadResult::Consumed(wake.text + if has_more { MORE_IS_WAITING } else { "" }))
    }

    /// All that the jobs had to say, once they have ended.
    pub(super) async fn ends(&self) -> Result<ReadResult, Error> {
        let (start, timeout_ms) = (Instant::now(), self.caller.timeout_ms(self.timeout_ms));
        let mut ends = AwaitedEnds::new(&self.jobs, &self.client.send(&List::default()).await?);
        let mut texts = Vec::new();
        while let Some(request) = ends.request() {
            let spent_ms = if texts.is_empty() { 0 } else { start.elapsed().as_millis() as u64 };
            let wake = match self.take(request, timeout_ms.saturating_sub(spent_ms)).await {
                Ok(wake) => wake,
                Err(error) if error.code == ErrorCode::Nothing => break,
                Err(error) if texts.is_empty() => return self.without_wake(error).await,
                Err(_) => return Ok(ReadResult::Consumed(texts.join("\n") + MORE_IS_WAITING)),
            };
            let _ = self.client.send(&Read::wake(wake.wake)).await;
            ends.note(&wake);
            texts.push(wake.text);
            if texts.iter().map(String::len).sum::<usize>() > MAX_ANSWER_BYTES {
                return Ok(ReadResult::Consumed(texts.join("\n") + MORE_IS_WAITING));
            }
        }
        let listed = self.client.send(&List::default()).await.unwrap_or_default();
        texts.extend(ends.untold(&listed).map(|untold| untold.text));
        if texts.is_empty() {
            return Ok(ReadResult::Nothing("(no wake: no job is running)".to_owned()));
        }
        Ok(ReadResult::Consumed(texts.join("\n")))
    }

    async fn take(&self, request: Wait, timeout_ms: u64) -> Result<Woken, Error> {
        let request = Wait { by_model: true, timeout_ms: Some(timeout_ms), ..request };
        let gave_up = AtomicBool::new(false);
        let give_up = async {
            self.superseded.run_until_cancelled(self.caller.cancellation.cancelled()).await;
            gave_up.store(true, Ordering::Relaxed);
        };
        let answer = self.client.send_until(&request, give_up).await;
        // The server takes back a wake whose answer crossed the cancellation.
        if gave_up.load(Ordering::Relaxed) {
            let message = "a newer call has taken over".to_owned();
            return Err(Error { code: ErrorCode::Cancelled, message });
        }
        answer
    }

    async fn without_wake(&self, error: Error) -> Result<ReadResult, Error> {
        let text = match error.code {
            ErrorCode::Cancelled => format!("(no wake: {})", error.message),
            ErrorCode::Timeout => {
                let next = if self.caller.is_woken {
                    "end your turn, and you will be woken"
                } else {
                    "your watches are still listening"
                };
                let counts = counts(self.client, &self.jobs).await;
                format!("(no wake: {}; {next}){counts}", error.message)
            }
            _ => return Err(error),
        };
        Ok(ReadResult::Nothing(text))
    }
}
