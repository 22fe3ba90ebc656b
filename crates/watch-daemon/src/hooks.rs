//! `on_answer` and `on_trouble`: commands that carry news to a person. Each runs apart from the
//! wakes and from the other, once for each event and in their order.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use watch_core::Redactor;
use watch_jobs::{Exec, ExecOutput, Wake};

use crate::Profile;
use crate::journal::{Journal, timestamp};
use crate::protocol::Trouble;

const MAX_WAITING: usize = 64;
const PATIENCE: Duration = Duration::from_secs(30);
/// How long a daemon that stops waits for them.
const LAST_RUNS: Duration = Duration::from_secs(2);

/// What a hook reads on stdin, before `profile` and `time`.
#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum HookNews<'a> {
    Answer { text: String, wake: Option<u64>, jobs: Vec<&'a str> },
    Trouble(&'a Trouble),
    Recovered(&'a Trouble),
}

enum HookOrder {
    Run(Exec, String),
    Finish,
}

#[derive(Debug, Clone)]
struct HookQueue {
    orders: mpsc::Sender<HookOrder>,
    skipped: Arc<AtomicU64>,
}

#[derive(Debug, Clone)]
pub(crate) struct Hooks {
    profiles: watch::Receiver<Arc<Profile>>,
    answers: HookQueue,
    troubles: HookQueue,
}

impl Hooks {
    /// They run for as long as the tasks are kept.
    pub(crate) fn start(
        profiles: watch::Receiver<Arc<Profile>>,
        journal: &Journal,
    ) -> (Self, JoinSet<()>) {
        let mut tasks = JoinSet::new();
        let mut start = |name| {
            let (orders, waiting) = mpsc::channel(MAX_WAITING);
            let skipped = Arc::<AtomicU64>::default();
            tasks.spawn(work(name, waiting, skipped.clone(), journal.clone()));
            HookQueue { orders, skipped }
        };
        let hooks = Self { profiles, answers: start("on_answer"), troubles: start("on_trouble") };
        (hooks, tasks)
    }

    pub(crate) fn answer(&self, closing_text: &str, wake: Option<&Wake>) {
        let parts = wake.into_iter().flat_map(|wake| &wake.parts);
        self.send(HookNews::Answer {
            text: Redactor::default().mask_lines(closing_text.trim()),
            wake: wake.map(|wake| wake.id),
            jobs: parts.map(|part| part.job.id.as_str()).collect(),
        });
    }

    pub(crate) fn send(&self, news: HookNews) {
        let profile = self.profiles.borrow().clone();
        let (queue, command) = match news {
            HookNews::Answer { .. } => (&self.answers, &profile.on_answer),
            HookNews::Trouble(_) | HookNews::Recovered(_) => (&self.troubles, &profile.on_trouble),
        };
        let Some(command) = command else { return };
        let mut input = serde_json::json!(news);
        input["profile"] = profile.place.address().into();
        input["time"] = timestamp(SystemTime::now()).into();
        let run = HookOrder::Run(profile.exec(command, ExecOutput::Captured), input.to_string());
        if queue.orders.try_send(run).is_err() {
            queue.skipped.fetch_add(1, Ordering::Relaxed);
        }
    }

    /// Runs the hooks for the events that are still queued, with a timeout.
    pub(crate) async fn finish(&self, tasks: JoinSet<()>) {
        let finishing = async {
            for queue in [&self.answers, &self.troubles] {
                let _ = queue.orders.send(HookOrder::Finish).await;
            }
            tasks.join_all().await
        };
        let _ = tokio::time::timeout(LAST_RUNS, finishing).await;
    }
}

async fn work(
    name: &str,
    mut orders: mpsc::Receiver<HookOrder>,
    skipped: Arc<AtomicU64>,
    journal: Journal,
) {
    while let Some(HookOrder::Run(exec, input)) = orders.recv().await {
        if let Err(cause) = (Exec { timeout: PATIENCE, ..exec }).run(&input).await {
            journal.failure(&format!("{name} failed ({cause})"));
        }
        let skipped = skipped.swap(0, Ordering::Relaxed);
        if skipped > 0 {
            journal.failure(&format!("{name} is too slow, so {skipped} event(s) were skipped"));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_hook_that_hangs_is_ended_and_journalled() {
        let (mut reader, writer) = std::io::pipe().unwrap();
        let (journal, _) = Journal::start(writer);
        let (orders, waiting) = mpsc::channel(1);
        let hang = Exec::new("exec sleep 600".into(), ExecOutput::Captured);
        orders.try_send(HookOrder::Run(hang, "{}".into())).unwrap();
        drop(orders);
        work("on_answer", waiting, Arc::new(AtomicU64::new(2)), journal).await;
        let mut written = String::new();
        reader.read_to_string(&mut written).unwrap();
        assert!(written.contains("on_answer failed (timed out after 30s)"), "{written}");
        assert!(written.contains("2 event(s) were skipped"), "{written}");
    }
}
