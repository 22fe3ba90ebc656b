//! An owner reads a job's backlog, and so needs no wake for those lines.

use std::time::Duration;

use tokio::task::JoinSet;
use watch_inbox::{Address, Excerpt, Hub, JobId};

use super::{JobView, LocalRegistry};
use crate::{Refusal, Request};

/// How long lines that are lent stay out of wakes. A reader that is stuck must not deafen the job.
const CONFIRM_WITHIN: Duration = Duration::from_secs(2);

/// What was read from a job's backlog.
#[derive(Debug, Clone)]
pub struct BacklogRead {
    /// The lines, or nothing.
    pub text: String,
    /// Whether more is waiting than was asked for.
    pub more: bool,
    /// The job, as it was at that moment.
    pub job: JobView,
}

/// Lines that have been handed to a reader, and stay in the backlog unless that is confirmed.
#[derive(Debug)]
pub struct LentOutput {
    registry: LocalRegistry,
    address: Address,
    job: JobId,
    excerpt: Excerpt,
    _holding_wakes: JoinSet<()>,
}

impl LentOutput {
    /// The reader has the lines, so they are drained and wake nobody.
    pub fn confirm(self) {
        self.registry.with_hub(|hub| {
            hub.with_inbox(&self.address, |inbox| inbox.handle_read(&self.job, &self.excerpt));
        });
    }
}

impl LocalRegistry {
    /// Drains up to `max_bytes` of a job's backlog. The owner is not woken about the lines that
    /// are returned, nor about a settlement that the answer shows.
    pub fn output(&self, owner: &str, job: &str, max_bytes: usize) -> Result<BacklogRead, Refusal> {
        self.change(|state| {
            let job = state.view(owner, job)?;
            let excerpt = state.hub.read(owner, &job.info.id, max_bytes)?;
            Ok(BacklogRead { text: excerpt.text, more: excerpt.more, job })
        })
    }

    /// As [`output`](Self::output), once there is some or the job has settled. Cancel safe.
    pub async fn wait_output(
        &self,
        owner: &str,
        job: &str,
        max_bytes: usize,
    ) -> Result<BacklogRead, Refusal> {
        let reader = WaitingReader::new(self, owner, job)?;
        reader.until_readable().await;
        self.output(owner, reader.job.as_str(), max_bytes)
    }

    /// As [`output`](Self::output), or with `waits` as [`wait_output`](Self::wait_output), for a
    /// reader that may fail to pass the lines on. Nothing is drained until it says that it has.
    pub async fn lend_output(
        &self,
        owner: &str,
        job: &str,
        max_bytes: usize,
        waits: bool,
    ) -> Result<(BacklogRead, LentOutput), Refusal> {
        let reader = WaitingReader::new(self, owner, job)?;
        if waits {
            reader.until_readable().await;
        }
        let (address, id) = (reader.address.clone(), reader.job.clone());
        let (job, excerpt) = self.change(|state| {
            let excerpt = state.hub.with_inbox(&address, |inbox| inbox.backlog(&id, max_bytes));
            state.view(owner, id.as_str()).map(|job| (job, excerpt))
        })?;
        let read = BacklogRead { text: excerpt.text.clone(), more: excerpt.more, job };
        let mut holding_wakes = JoinSet::new();
        holding_wakes.spawn(async move {
            tokio::time::sleep(CONFIRM_WITHIN).await;
            drop(reader);
        });
        Ok((
            read,
            LentOutput {
                registry: self.clone(),
                address,
                job: id,
                excerpt,
                _holding_wakes: holding_wakes,
            },
        ))
    }
}

/// Keeps a job's lines out of wakes for as long as its owner is about to read them.
struct WaitingReader {
    registry: LocalRegistry,
    address: Address,
    job: JobId,
}

impl WaitingReader {
    fn new(registry: &LocalRegistry, owner: &str, job: &str) -> Result<Self, Refusal> {
        let address = Address::of(owner);
        let job = registry.with_hub(|hub| hub.resolve(owner, job))?;
        registry
            .with_hub(|hub| hub.with_inbox(&address, |inbox| inbox.handle_reader_waiting(&job)));
        Ok(Self { registry: registry.clone(), address, job })
    }

    async fn until_readable(&self) {
        let can_read = |hub: &mut Hub<Request>| {
            let inbox = hub.inbox(self.address.owner());
            inbox.is_none_or(|it| it.has_backlog(&self.job) || !it.is_running(Some(&self.job)))
        };
        self.registry.until(|hub| can_read(hub).then_some(())).await;
    }
}

impl Drop for WaitingReader {
    fn drop(&mut self) {
        self.registry.change(|state| {
            state.changed = true;
            state.hub.with_inbox(&self.address, |inbox| inbox.handle_reader_gone(&self.job));
        });
    }
}
