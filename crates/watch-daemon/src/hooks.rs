//! `on_answer` and `on_trouble`: commands that carry news to a person. Each runs apart from the
//! wakes and from the other, for each event in order, and again if it fails.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};
use watch_budget::{Backoff, LONGEST_BACKOFF};
use watch_core::format_duration;
use watch_jobs::{CommandLine, Exec, ExecOutput, LocalRegistry, Wake};

use crate::Profile;
use crate::journal::{Journal, timestamp};
use crate::protocol::Trouble;

const MAX_WAITING: usize = 64;
const PATIENCE: Duration = Duration::from_secs(30);
/// How long a daemon that stops waits for them.
const LAST_RUNS: Duration = Duration::from_secs(2);
/// After this many failures of one event, later ones are tried, in case the event is at fault.
const FAILURES_BEFORE_OTHERS: u32 = 5;
/// A hook may do its work and still fail, and must not then page for ever.
const GIVE_UP_AFTER: Duration = Duration::from_secs(60 * 60);

/// What a hook reads on stdin, before `profile` and `time`.
#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum HookNews<'a> {
    Answer { text: &'a str, wake: Option<u64>, jobs: Vec<&'a str> },
    Trouble(&'a Trouble),
    Recovered(&'a Trouble),
}

#[derive(Debug, Clone)]
pub(crate) struct Hooks {
    answers: Hook,
    troubles: Hook,
}

impl Hooks {
    /// They run for as long as the tasks are kept.
    pub(crate) fn start(
        profiles: watch::Receiver<Arc<Profile>>,
        registry: &LocalRegistry,
        journal: &Journal,
    ) -> (Self, JoinSet<()>) {
        let mut tasks = JoinSet::new();
        let mut start = |name, command| {
            let saved = registry.note(name).and_then(|note| serde_json::from_str(&note).ok());
            let hook = Hook {
                name,
                command,
                profiles: profiles.clone(),
                registry: registry.clone(),
                journal: journal.clone(),
                events: watch::Sender::new(saved.unwrap_or_default()),
                skipped: Arc::default(),
            };
            tasks.spawn(hook.clone().work());
            hook
        };
        let answers = start("on_answer", |profile| profile.on_answer.as_ref());
        let troubles = start("on_trouble", |profile| profile.on_trouble.as_ref());
        (Self { answers, troubles }, tasks)
    }

    /// `text` must be masked.
    pub(crate) fn answer(&self, text: &str, wake: Option<&Wake>) {
        let parts = wake.into_iter().flat_map(|wake| &wake.parts);
        let jobs = parts.map(|part| part.job.id.as_str()).collect();
        self.send(HookNews::Answer { text, wake: wake.map(|wake| wake.id), jobs });
    }

    pub(crate) fn send(&self, news: HookNews) {
        match news {
            HookNews::Answer { .. } => self.answers.add(news),
            HookNews::Trouble(_) | HookNews::Recovered(_) => self.troubles.add(news),
        }
    }

    /// Runs the hooks for the events that wait, with a timeout. The next daemon gets the rest.
    pub(crate) async fn finish(&self, mut tasks: JoinSet<()>) {
        let finishing = async {
            for hook in [&self.answers, &self.troubles] {
                let _ = hook.events.subscribe().wait_for(VecDeque::is_empty).await;
            }
        };
        let _ = tokio::time::timeout(LAST_RUNS, finishing).await;
        tasks.shutdown().await;
    }
}

#[derive(Debug, Clone)]
struct Hook {
    /// Its key in the profile, and its note in the store.
    name: &'static str,
    command: fn(&Profile) -> Option<&CommandLine>,
    profiles: watch::Receiver<Arc<Profile>>,
    registry: LocalRegistry,
    journal: Journal,
    /// Those that no run has taken yet, in JSON. Only [`work`](Self::work) removes any.
    events: watch::Sender<VecDeque<String>>,
    skipped: Arc<AtomicU64>,
}

impl Hook {
    fn add(&self, news: HookNews) {
        let profile = self.profiles.borrow().clone();
        if (self.command)(&profile).is_none() {
            return;
        }
        if self.events.borrow().len() >= MAX_WAITING {
            self.skipped.fetch_add(1, Ordering::Relaxed);
            return;
        }
        let mut event = serde_json::json!(news);
        event["profile"] = profile.place.address().into();
        event["time"] = timestamp(SystemTime::now()).into();
        self.change(|events| events.push_back(event.to_string()));
    }

    fn change(&self, change: impl FnOnce(&mut VecDeque<String>)) {
        self.events.send_modify(change);
        let saved = serde_json::json!(*self.events.borrow()).to_string();
        self.registry.set_note(self.name, &saved);
    }

    /// Never returns.
    async fn work(self) {
        let mut events = self.events.subscribe();
        loop {
            let _ = events.wait_for(|events| !events.is_empty()).await;
            for _ in 0..self.deliver_first().await {
                if let Err(cause) = self.run(0).await {
                    self.journal.failure(&format!("{} gives up an event ({cause})", self.name));
                    self.change(|events| drop(events.pop_front()));
                }
            }
            let skipped = self.skipped.swap(0, Ordering::Relaxed);
            if skipped > 0 {
                let text = format!("{} is behind, so {skipped} event(s) were skipped", self.name);
                self.journal.failure(&text);
            }
        }
    }

    /// Tries the first event until it is taken. Otherwise it returns how many events are left with
    /// one last try: those that a later one has passed, or the first once its time is up.
    async fn deliver_first(&self) -> usize {
        let (since, mut backoff) = (Instant::now(), Backoff::up_to(LONGEST_BACKOFF));
        // The events from here on have not been tried out of turn.
        let mut untried = 1;
        while let Err(cause) = self.run(0).await {
            if since.elapsed() >= GIVE_UP_AFTER {
                return 1;
            }
            let wait = backoff.fail(Instant::now().into_std());
            let next = format!("trying again in {}", format_duration(wait));
            self.journal.failure(&format!("{} failed ({cause}); {next}", self.name));
            let may_pass = backoff.failures() >= FAILURES_BEFORE_OTHERS;
            while may_pass && untried < self.events.borrow().len() {
                if self.run(untried).await.is_ok() {
                    return untried;
                }
                untried += 1;
            }
            let mut events = self.events.subscribe();
            tokio::select! {
                () = sleep(wait) => {}
                _ = events.wait_for(|events| events.len() > untried), if may_pass => {}
            }
        }
        0
    }

    /// Runs the command for the event at `place`, which is forgotten if that works.
    async fn run(&self, place: usize) -> std::io::Result<()> {
        let (profile, event) =
            (self.profiles.borrow().clone(), self.events.borrow()[place].clone());
        if let Some(command) = (self.command)(&profile) {
            let exec = Exec { timeout: PATIENCE, ..profile.exec(command, ExecOutput::Captured) };
            exec.run(&event).await?;
        }
        self.change(|events| drop(events.remove(place)));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};

    use super::*;
    use crate::Place;

    #[tokio::test(start_paused = true)]
    async fn a_hook_that_hangs_is_ended_and_tried_again_for_an_hour() {
        let (reader, writer) = std::io::pipe().unwrap();
        let (journal, _) = Journal::start(writer);
        let mut profile = Profile::load(&Place::find(None).unwrap(), None).unwrap();
        profile.on_answer = Some("exec sleep 600".into());
        let registry = LocalRegistry::new(profile.limits).unwrap();
        let (hooks, _tasks) =
            Hooks::start(watch::channel(Arc::new(profile)).1, &registry, &journal);
        let start = Instant::now();
        hooks.answer("one", None);
        hooks.answers.events.subscribe().wait_for(VecDeque::is_empty).await.unwrap();
        assert!(start.elapsed() >= GIVE_UP_AFTER);

        let mut entries = BufReader::new(reader).lines().map(Result::unwrap);
        let first = entries.next().unwrap();
        assert!(first.ends_with("failed (timed out after 30s); trying again in 1s"), "{first}");
        assert!(entries.any(|entry| entry.contains("on_answer gives up an event")));
    }
}
