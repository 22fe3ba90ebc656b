//! An owner reads a job's backlog, and so needs no wake for those lines.

use watch_core::Backlog;

use super::record::Record;
use super::{Address, JobView, Key, LocalRegistry, State};
use crate::Refusal;

/// What was read from a job's backlog.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Output {
    /// The lines, or nothing.
    pub text: String,
    /// Whether more is waiting than was asked for.
    pub more: bool,
    /// The job, as it was at that moment.
    pub job: JobView,
}

impl LocalRegistry {
    /// Drains up to `max_bytes` of a job's backlog. The owner is not woken about what it has
    /// read, nor about a settlement that the answer shows.
    pub fn output(&self, owner: &str, job: &str, max_bytes: usize) -> Result<Output, Refusal> {
        self.change(|state| {
            let job = state.view(owner, job)?;
            let (text, more) = state.read(&job.info.id, max_bytes);
            Ok(Output { text, more, job })
        })
    }

    /// As [`output`](Self::output), once there is some or the job has settled. Cancel safe.
    pub async fn wait_output(
        &self,
        owner: &str,
        job: &str,
        max_bytes: usize,
    ) -> Result<Output, Refusal> {
        let id = self.job(owner, job)?.info.id;
        let _reading = Reading::start(self, owner, &id);
        let has_news = |job: &Record| {
            job.settlement.is_some()
                || job.backlog.as_ref().is_some_and(|backlog| !backlog.is_empty())
        };
        self.wait(|state| state.jobs.get(&id).is_none_or(has_news).then_some(()).ok_or(None)).await;
        self.output(owner, &id, max_bytes)
    }
}

impl State {
    /// Drains the backlog, and takes back what the owner would have been woken with.
    fn read(&mut self, id: &str, max_bytes: usize) -> (String, bool) {
        let Some(job) = self.jobs.get_mut(id) else { return Default::default() };
        let backlog = job.backlog.get_or_insert_with(|| Backlog::new(self.limits.backlog_bytes));
        // The owner is told that more waits, so the rest needs no wake either.
        let everything = backlog.clone().drain(usize::MAX);
        let (text, more) = (backlog.drain(max_bytes), !backlog.is_empty());
        let address = Address::of(&job.info.owner);
        self.touch_mailbox(&address).revise(id, |parcel| {
            parcel.notice.iter_mut().for_each(|notice| notice.forget_read(&everything));
            parcel.settlement = None;
        });
        self.touch(Key::Backlog(id.to_owned()));
        self.review(id, None);
        (text, more)
    }
}

/// Keeps a job's lines out of wakes while its owner waits to read them.
struct Reading<'a> {
    registry: &'a LocalRegistry,
    address: Address,
    job: &'a str,
}

impl<'a> Reading<'a> {
    fn start(registry: &'a LocalRegistry, owner: &str, job: &'a str) -> Self {
        let address = Address::of(owner);
        registry.change(|state| state.mailbox(&address).being_read.push(job.to_owned()));
        Self { registry, address, job }
    }
}

impl Drop for Reading<'_> {
    fn drop(&mut self) {
        self.registry.change(|state| {
            let readers = &mut state.touch_mailbox(&self.address).being_read;
            readers.iter().position(|job| job == self.job).map(|index| readers.remove(index))
        });
    }
}
