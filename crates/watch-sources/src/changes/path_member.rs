//! One path, as the monitor knows it.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::rota::Rota;
use super::signal::ChangeSignal;
use super::slow_check::SlowCheck;
use super::watches::Watches;
use super::{Adviser, Monitoring, Target};

pub(super) struct PathMember {
    pub signal: Arc<ChangeSignal>,
    pub interval: Duration,
    targets: Arc<[Target]>,
    file_events: bool,
    /// Its targets are watched, and nothing speaks against their events.
    trusts_events: bool,
    check: SlowCheck,
    adviser: Option<Adviser>,
}

impl PathMember {
    pub(super) fn new(
        path: &Path,
        signal: Arc<ChangeSignal>,
        monitoring: &Monitoring,
        adviser: Option<Adviser>,
    ) -> Self {
        Self {
            signal,
            interval: monitoring.interval,
            targets: Arc::default(),
            file_events: monitoring.file_events,
            trusts_events: false,
            check: SlowCheck::new(path.to_owned()),
            adviser,
        }
    }

    pub(super) fn path(&self) -> &Path {
        self.check.path()
    }

    /// Watches the targets that its source has asked for, and then has the source look.
    pub(super) fn update(&mut self, watches: &mut Watches) {
        if let Some(targets) = self.signal.replace_pending(None) {
            self.retarget(targets, watches);
            self.check.reset(&self.targets);
            self.signal.raise(false);
        }
    }

    pub(super) fn retarget(&mut self, targets: Arc<[Target]>, watches: &mut Watches) {
        if self.file_events {
            self.trusts_events = true;
            // Add first, so that a target in both lists is never unwatched.
            for target in &*targets {
                self.trusts_events &= watches.add(target, &self.signal);
            }
            for target in &*self.targets {
                watches.remove(target, &self.signal);
            }
        }
        self.targets = targets;
    }

    /// Runs its slow check, and tells `rota` when it needs the next.
    pub(super) fn check(&mut self, rota: &mut Rota) {
        let id = self.signal.id;
        if rota.would_spare(id) && self.may_take_turns() {
            rota.let_take_turns(id, self.path());
        }
        let has_changed = self.check.finds_change(&self.targets);
        let had_event = self.signal.had_event.swap(false, Ordering::AcqRel);
        if has_changed {
            self.trusts_events &= had_event || !self.check.changed_last_time();
            rota.check_every_round(id, self.path());
            self.signal.raise(false);
        }
        if let Some(advice) = self.adviser.as_mut().and_then(|adviser| adviser()) {
            self.adviser = None;
            self.signal.advise(advice);
        }
    }

    /// Whether it is one plain file, of which the system tells all but what happens to its folders.
    fn may_take_turns(&mut self) -> bool {
        self.trusts_events =
            self.trusts_events && matches!(&*self.targets, [file] if file.reports_every_change());
        self.trusts_events && self.adviser.is_none()
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs::{self, File};

    use super::*;
    use crate::changes::{CHECK_INTERVAL, Hint, Monitor};

    #[test]
    fn a_file_is_checked_every_round_once_it_has_changed_without_an_event() {
        let folder = tempfile::tempdir_in("/dev/shm").unwrap();
        let path = folder.path().join("app.log");
        let file = Arc::new(File::create(&path).unwrap());
        let monitor = Monitor::shared().unwrap();
        let monitoring = Monitoring { monitor, file_events: true, interval: CHECK_INTERVAL };
        let mut member = PathMember::new(&path, Arc::default(), &monitoring, None);
        member.signal.replace_pending(Some([Target::file(&file, &path, false)].into()));
        // Its watcher ends here, so the only events are those that this test reports.
        member.update(&mut Watches::default());
        member.signal = Arc::default();
        let mut rota = Rota::default();
        (0..2000).for_each(|id| rota.check_every_round(id, &path));
        let mut takes_turns = |member: &mut PathMember| {
            (0..3).for_each(|_| member.check(&mut rota));
            !rota.would_spare(member.signal.id)
        };
        assert!(takes_turns(&mut member));

        fs::write(&path, "reported\n").unwrap();
        member.signal.report(Hint::Written);
        assert!(takes_turns(&mut member));

        fs::write(&path, "not reported\n").unwrap();
        assert!(!takes_turns(&mut member));
    }
}
