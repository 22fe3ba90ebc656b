//! Lets a watch that is armed for the first time learn from what its files already hold.

use std::time::{Duration, Instant, SystemTime};

use tokio::runtime::Handle;
use tokio::sync::{Semaphore, oneshot};
use watch_core::{Settings, Survey, read_past};
use watch_sources::{FileOptions, Source, SourceCursor, read_ends};

use crate::clock::now;
use crate::spec::{Plan, SourcePlan};

/// New lines wait for it, so a disk that does not answer must not keep them for long.
const PATIENCE: Duration = Duration::from_secs(5);
/// How many pasts are read at once, which bounds the memory of a boot with many such watches.
const MAX_READERS: usize = 8;

static TURNS: Semaphore = Semaphore::const_new(MAX_READERS);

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

    /// Hands what it finds to `learn`, on another thread.
    pub(super) async fn read(self: Box<Self>, learn: impl FnOnce(Survey) + Send + 'static) {
        let reading = async {
            let _turn = TURNS.acquire().await;
            self.read_on_a_thread(learn).await
        };
        let _ = tokio::time::timeout(PATIENCE, reading).await;
        if TURNS.available_permits() == MAX_READERS {
            return_free_memory();
        }
    }

    /// The thread is its own, so that all the caches that this work fills end with it.
    async fn read_on_a_thread(
        self: Box<Self>,
        learn: impl FnOnce(Survey) + Send + 'static,
    ) -> Option<()> {
        let (instant, runtime) = (now(), Handle::current());
        let (waiter, finished) = oneshot::channel::<()>();
        let thread = std::thread::Builder::new().name("watch-past".into()).spawn(move || {
            let _clock = runtime.enter();
            let survey = self.survey(instant);
            if waiter.is_closed() {
                drop(survey);
                return_free_memory();
            } else if let Some(survey) = survey {
                learn(survey);
            }
        });
        let _ = finished.await;
        thread.ok()?.join().ok()
    }

    fn survey(self: Box<Self>, instant: Instant) -> Option<Survey> {
        let logs = read_ends(&self.options, &self.cursor?);
        read_past(self.settings, &logs, SystemTime::now(), instant)
    }
}

/// Reading a past takes tens of megabytes for a moment, which glibc would keep.
#[allow(unsafe_code)]
fn return_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it has no preconditions, and touches only memory that is free.
    unsafe {
        nix::libc::malloc_trim(0);
    }
}
