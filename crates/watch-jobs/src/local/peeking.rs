//! An owner looks at a source without waiting for a wake: its last lines, and whether it is up.

use std::time::Duration;

use super::{BacklogRead, LocalRegistry};
use crate::{Control, Refusal};

/// How many last lines come with a wait that times out.
const LAST_LINES: usize = 5;
/// How much of its backlog comes with a watch that ends before it is ready.
const OUTPUT_BYTES: usize = 4096;

/// How a wait for a watch to be ready has ended.
#[derive(Debug, Clone)]
pub enum Startup {
    /// With the words for it: the line that told so, and `[watch: ready]`.
    Ready(String),
    /// The watch is over. Its owner has now read this, and is not woken about it.
    Ended(Box<BacklogRead>),
    /// The watch goes on, and a notice says when it is ready.
    TimedOut {
        /// The source's last lines.
        last_lines: Vec<String>,
        /// Why its port, URL or file is not ready.
        obstacle: Option<String>,
    },
}

impl LocalRegistry {
    /// Up to `count` of the last lines that a job's source said, heard or not. It drains nothing.
    /// They are not stored, so of a job from a store there are only its settlement's.
    pub async fn tail(&self, owner: &str, job: &str, count: usize) -> Result<Vec<String>, Refusal> {
        if let Some(control) = self.control(owner, job)? {
            return Ok(control.tail(count).await);
        }
        let mut lines =
            self.job(owner, job)?.settlement.map(|it| it.last_lines).unwrap_or_default();
        Ok(lines.split_off(lines.len().saturating_sub(count)))
    }

    /// Waits for a job that tells when it is ready. From this call until the future is dropped,
    /// no notice says `[watch: ready]`, so call it right after arming.
    pub fn wait_until_ready(
        &self,
        owner: &str,
        job: &str,
        timeout: Duration,
    ) -> impl Future<Output = Result<Startup, Refusal>> + use<> {
        let wait = self
            .control(owner, job)
            .map(|control| control.map(|control| (control.wait_for_ready(), control)));
        let ends_when_ready = self.with_hub(|hub| {
            hub.job(job).is_some_and(|job| job.request.spec.only_waits_to_be_ready())
        });
        let (registry, owner, job) = (self.clone(), owner.to_owned(), job.to_owned());
        async move {
            if let Some((mut wait, control)) = wait? {
                match tokio::time::timeout(timeout, wait.ready()).await {
                    Ok(Some(text)) => {
                        if ends_when_ready {
                            // Reading its settlement spares the owner a wake for that.
                            control.stopped().await;
                            registry.output(&owner, &job, OUTPUT_BYTES)?;
                        }
                        return Ok(Startup::Ready(text));
                    }
                    Ok(None) => {}
                    Err(_) => {
                        let last_lines = control.tail(LAST_LINES).await;
                        return Ok(Startup::TimedOut { last_lines, obstacle: control.obstacle() });
                    }
                }
            }
            Ok(Startup::Ended(Box::new(registry.output(&owner, &job, OUTPUT_BYTES)?)))
        }
    }

    fn control(&self, owner: &str, job: &str) -> Result<Option<Control>, Refusal> {
        self.change(|state| Ok(state.controls.get(&state.hub.resolve(owner, job)?).cloned()))
    }
}
