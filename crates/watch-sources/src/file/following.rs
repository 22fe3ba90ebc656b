//! What one file and many have in common: how they are followed, and how that ends.

use tokio::time::{Instant, sleep_until};

use super::opener::Opener;
use crate::SourceEnd;
use crate::changes::Monitoring;
use crate::health::HealthReporter;
use crate::process::AwaitedProcess;

/// All that it takes to follow files, but for their names and cursor.
pub(crate) struct Following {
    pub from_start: bool,
    pub opener: Opener,
    pub monitoring: Monitoring,
    pub health: HealthReporter,
    pub process: Option<AwaitedProcess>,
}

pub(super) enum FollowPhase {
    /// Until this process ends, if there is one.
    Listening(Option<AwaitedProcess>),
    /// The process has ended, and this pass reads what it wrote.
    LastPass(SourceEnd),
    Closing(SourceEnd),
}

impl FollowPhase {
    /// Waits for a reason to look: a change, the deadline, or the process's end.
    pub(super) async fn wait(
        &mut self,
        changed: impl Future<Output = ()>,
        deadline: Option<Instant>,
    ) {
        // These two are boxed, since most watches have neither and all would pay for their size.
        let due = async move {
            Box::pin(sleep_until(deadline?)).await;
            Some(())
        };
        let ended = async {
            let Self::Listening(Some(process)) = self else { return None };
            Some(SourceEnd::ProcessEnded(Box::pin(process.ended()).await, process.exit()))
        };
        tokio::select! {
            biased;
            Some(end) = ended => *self = Self::LastPass(end),
            () = changed => {}
            Some(()) = due => {}
        }
    }
}
