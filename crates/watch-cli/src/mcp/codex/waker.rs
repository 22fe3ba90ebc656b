//! Starts a turn for each of a thread's wakes, and tells the inbox of the thread's turns.
//!
//! A wake waits for an idle thread: Codex drops what was added to a turn that Esc then ends.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};
use watch_daemon::Client;
use watch_daemon::protocol::{Busy, Idle, OperatorSpoke, Pushed, Read};

use super::app_server::{AppServer, ThreadStatus};
use crate::mcp::backend::{Backend, next_wake};

/// Codex closes a thread that has no window only after a minute without a turn, and does not say
/// whether it has one. Steady wakes would keep it at work for good, so they pause for this long.
const REST: Duration = Duration::from_secs(65);
/// Wakes pause once they alone have kept a thread going for this long.
const REST_AFTER: Duration = Duration::from_secs(5 * 60);

/// Fails if either connection does.
type WakerResult = Result<(), Box<dyn Error + Send + Sync>>;

#[derive(Clone, Copy)]
enum ThreadPhase {
    Idle {
        since: Instant,
    },
    Resting {
        since: Instant,
    },
    /// Our turn was accepted, and has not been reported yet.
    Starting,
    Active,
}

pub(super) struct Waker {
    server: AppServer,
    client: Arc<Client>,
    backend: Arc<Backend>,
    state: ThreadPhase,
    stint: Stint,
}

impl Waker {
    /// Runs until the thread has closed.
    pub(super) async fn run(
        server: AppServer,
        client: Arc<Client>,
        backend: Arc<Backend>,
    ) -> WakerResult {
        let mut waker =
            Self { server, client, backend, state: ThreadPhase::Active, stint: Stint::default() };
        let followed = waker.follow().await;
        if followed.is_err() {
            // A busy owner gets no push, so what comes from now on is left for `watch_wait`.
            let _ = waker.client.send(&Busy {}).await;
        }
        followed
    }

    async fn follow(&mut self) -> WakerResult {
        loop {
            let state = self.state;
            let rested = async {
                let ThreadPhase::Resting { since } = state else { return None };
                sleep_until(since + REST).await;
                Some(since)
            };
            tokio::select! {
                biased;
                status = self.server.next_status() => match status? {
                    ThreadStatus::Active => self.turn_began().await?,
                    ThreadStatus::Idle => self.turn_ended().await?,
                    ThreadStatus::Closed => return Ok(()),
                },
                Some(wake) = next_wake(&self.client) => self.deliver(&wake).await?,
                Some(since) = rested => {
                    self.state = ThreadPhase::Idle { since };
                    self.client.send(&Idle {}).await?;
                }
            }
        }
    }

    async fn turn_began(&mut self) -> WakerResult {
        if matches!(self.state, ThreadPhase::Idle { .. } | ThreadPhase::Resting { .. }) {
            self.stint = Stint::default();
            self.client.send(&Busy {}).await?;
            self.client.send(&OperatorSpoke {}).await?;
        }
        self.state = ThreadPhase::Active;
        Ok(())
    }

    async fn turn_ended(&mut self) -> WakerResult {
        if !matches!(self.state, ThreadPhase::Active | ThreadPhase::Starting) {
            return Ok(());
        }
        self.backend.waits.end_all().await;
        let since = Instant::now();
        if self.stint.needs_rest() {
            self.state = ThreadPhase::Resting { since };
        } else {
            self.state = ThreadPhase::Idle { since };
            self.client.send(&Idle {}).await?;
        }
        Ok(())
    }

    /// A wake that is left unread is held again at the next `Idle`.
    async fn deliver(&mut self, wake: &Pushed) -> WakerResult {
        let ThreadPhase::Idle { since } = self.state else { return Ok(()) };
        match self.server.start_turn(&wake.text).await {
            Ok(true) => {
                self.state = ThreadPhase::Starting;
                self.stint.note_wake(since, Instant::now());
                self.client.send(&Read::wake(wake.wake)).await?;
            }
            Ok(false) => {
                self.client.send(&Idle {}).await?;
            }
            Err(error) => {
                self.backend.keep_for_next_wait(wake.text.clone()).await;
                self.client.send(&Read::wake(wake.wake)).await?;
                return Err(error.into());
            }
        }
        Ok(())
    }
}

/// The wakes in a row that have had neither a person's message nor a [`REST`] between them.
#[derive(Default)]
struct Stint {
    began: Option<Instant>,
    latest: Option<Instant>,
}

impl Stint {
    fn note_wake(&mut self, idle_since: Instant, now: Instant) {
        if self.began.is_none() || now - idle_since >= REST {
            self.began = Some(now);
        }
        self.latest = Some(now);
    }

    /// One long turn is no stint, so only the wakes' own times count.
    fn needs_rest(&self) -> bool {
        self.began.zip(self.latest).is_some_and(|(began, latest)| latest - began >= REST_AFTER)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The number of the first wake after which the thread rests, within a hundred.
    fn first_rest(turn_seconds: u64, idle_seconds: u64) -> Option<u32> {
        let mut stint = Stint::default();
        let mut now = Instant::now();
        (1..=100).find(|_| {
            let idle_since = now;
            now += Duration::from_secs(idle_seconds);
            stint.note_wake(idle_since, now);
            now += Duration::from_secs(turn_seconds);
            stint.needs_rest()
        })
    }

    #[test]
    fn only_wakes_that_would_keep_a_closed_window_at_work_pause() {
        assert_eq!(first_rest(5, 55), Some(6));
        assert_eq!(first_rest(3600, 1), Some(2));
        assert_eq!(first_rest(3600, 65), None);
    }
}
