//! Looks at a watch's port, URL and file until all of them are ready.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinSet;
use watch_sources::Probe;

use crate::clock::now;

/// How long the look after a command's end may hold up its settlement.
const LAST_LOOK: Duration = Duration::from_secs(1);

/// `Err` says what is not ready.
type Finding = Result<(), String>;

/// Stops looking when it is dropped.
pub(super) struct Lookout {
    probes: Arc<[Probe]>,
    findings: watch::Receiver<Finding>,
    _task: JoinSet<()>,
}

impl Lookout {
    /// `None` if there is nothing to look at.
    pub(super) fn start(probes: Vec<Probe>) -> Option<Self> {
        if probes.is_empty() {
            return None;
        }
        let probes: Arc<[Probe]> = probes.into();
        let (sender, findings) = watch::channel(Err(String::new()));
        let mut task = JoinSet::new();
        task.spawn(keep_looking(probes.clone(), sender));
        Some(Self { probes, findings, _task: task })
    }

    /// What has been found, if that has changed.
    pub(super) fn take_news(&mut self) -> Option<Finding> {
        let finding = self.findings.borrow_and_update();
        finding.has_changed().then(|| finding.clone())
    }

    /// Waits until what is found changes. Cancel safe.
    pub(super) async fn news(&mut self) -> Option<Finding> {
        self.findings.changed().await.ok()?;
        Some(self.findings.borrow_and_update().clone())
    }

    /// A command may have made its file just before it ended, between two looks.
    pub(super) async fn last_look(&self) -> Option<Finding> {
        tokio::time::timeout(LAST_LOOK, look_at_all(&self.probes)).await.ok()
    }
}

async fn keep_looking(probes: Arc<[Probe]>, findings: watch::Sender<Finding>) {
    let start = now();
    loop {
        let finding = look_at_all(&probes).await;
        if *findings.borrow() != finding {
            let _ = findings.send(finding.clone());
        }
        if finding.is_ok() {
            return;
        }
        let pause = probes.iter().map(|probe| probe.pause(now() - start)).max();
        tokio::time::sleep(pause.unwrap_or_default()).await;
    }
}

/// Every probe is looked at, so that each sees its forerunner go.
async fn look_at_all(probes: &[Probe]) -> Finding {
    let mut finding = Ok(());
    for probe in probes {
        finding = finding.and(probe.look().await);
    }
    finding
}
