//! What becomes of the processes that a run leaves behind.

use std::time::Duration;

use tokio::process::Child;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use watch_core::{NamedProcess, Resistance};

use crate::ProcessGroup;

/// How long a command's children get to finish after it, as the filter in `cmd > >(filter)` must.
pub(super) const TIME_TO_FINISH: Duration = Duration::from_millis(250);
/// The same, before they are kept. That costs a wake, which a short-lived helper is not worth.
const TIME_BEFORE_KEEPING: Duration = Duration::from_secs(1);
/// After a failure they get less. Its reason is told once the command has been quiet for 700 ms,
/// and its exit must be known by then to share that wake.
const TIME_BEFORE_KEEPING_AFTER_FAILURE: Duration = Duration::from_millis(400);

/// A task that sees to them, whether or not anybody asks for events. Dropping this ends them.
pub(super) struct Aftermath {
    pub(super) keeps_them: bool,
    /// Those that had not finished in time. `None` once they have been taken.
    leftovers: Option<oneshot::Receiver<Vec<NamedProcess>>>,
    /// Kept processes run for as long as this is held.
    permission: Option<oneshot::Sender<()>>,
    task: Option<JoinHandle<Resistance>>,
}

impl Aftermath {
    /// `leader` has been reaped, unless it is to be ended too.
    pub(super) fn begin(
        mut leader: Child,
        mut group: ProcessGroup,
        is_session: bool,
        keeps_them: bool,
    ) -> Self {
        let (tell, leftovers) = oneshot::channel();
        let (permission, withdrawn) = oneshot::channel();
        let task = tokio::spawn(async move {
            let patience = match leader.try_wait() {
                _ if !keeps_them => TIME_TO_FINISH,
                Ok(Some(status)) if !status.success() => TIME_BEFORE_KEEPING_AFTER_FAILURE,
                _ => TIME_BEFORE_KEEPING,
            };
            let wait = async {
                let leftovers = group.wait_until_empty(patience, None).await.unwrap_or_default();
                let are_kept = keeps_them && !leftovers.is_empty();
                let _ = tell.send(leftovers);
                if are_kept {
                    if is_session {
                        group.forget_id();
                    }
                    group.outlast().await;
                }
            };
            tokio::select! {
                () = wait => {}
                _ = withdrawn, if keeps_them => {}
            }
            group.stop(&mut leader).await
        });
        Self {
            keeps_them,
            leftovers: Some(leftovers),
            permission: Some(permission),
            task: Some(task),
        }
    }

    /// Those that had not finished in time. It answers once, and `None` after that. Cancel safe.
    pub(super) async fn leftovers(&mut self) -> Option<Vec<NamedProcess>> {
        let leftovers = self.leftovers.as_mut()?.await.unwrap_or_default();
        self.leftovers = None;
        Some(leftovers)
    }

    /// For a run that was ended, whose processes were not left behind.
    pub(super) fn pass_over_leftovers(&mut self) {
        self.leftovers = None;
    }

    /// Waits until nothing of the run is left. Cancel safe.
    pub(super) async fn gone(&mut self) -> Resistance {
        let Some(task) = &mut self.task else { return Resistance::default() };
        let resistance = task.await.unwrap_or_default();
        self.task = None;
        resistance
    }

    pub(super) async fn stop(&mut self) -> Resistance {
        self.permission = None;
        self.gone().await
    }
}
