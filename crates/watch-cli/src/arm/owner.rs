//! The foreground watch's owner: stdout, or the `--exec` command.

use std::cell::Cell;
use std::time::Duration;

use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};
use watch_core::format_duration;
use watch_daemon::protocol::{NoticeEvent, SettledEvent};
use watch_jobs::{
    Exec, ExecOutput, Inbox, Judgement, LocalRegistry, OwnerState, Reader, Span, Take, Triage,
    Verdict, Wake,
};

use super::OWNER;
use crate::args::ArmArgs;
use crate::console::{print, print_wake, tell};
use crate::failure::{FAILED, Failure, TIMED_OUT};

/// Once the watch has settled, this many failed runs in a row end the wait.
const TRIES: u32 = 4;
/// How long after `--timeout` a run that is under way may still end by itself.
const LAST_MOMENT: Duration = Duration::from_secs(1);

pub(super) struct Owner {
    inbox: Inbox,
    exec: Option<Exec>,
    triage: Option<Triage>,
    dropped: Cell<u64>,
    /// The watch's `--timeout`, and when that passes.
    timeout: Option<(Duration, Instant)>,
    /// With `--exec --json`, events are printed from here as they happen.
    mirror: Option<Inbox>,
    json: bool,
    is_rationed: bool,
    interrupted: watch::Receiver<bool>,
    _backlogs: Option<tempfile::TempDir>,
}

fn flag_advice() -> Reader {
    Reader::Advice("raise --max-notice-bytes for more".into())
}

fn private_folder() -> Result<tempfile::TempDir, Failure> {
    let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    tempfile::Builder::new().prefix("watch-").permissions(private).tempdir().map_err(|error| {
        Failure::refused(format!("cannot make a folder for the backlog: {error}; set TMPDIR"))
    })
}

impl Owner {
    pub(super) fn new(
        arm: &ArmArgs,
        registry: &LocalRegistry,
        interrupted: watch::Receiver<bool>,
    ) -> Result<Self, Failure> {
        let (inbox, json) = (registry.inbox(OWNER), arm.delivery.json);
        let output = if json { ExecOutput::Stderr } else { ExecOutput::Stdout };
        let exec = arm.delivery.exec.as_deref().map(|command| Exec::new(command.into(), output));
        let backlogs = if exec.is_some() { Some(private_folder()?) } else { None };
        inbox.set_reader(
            backlogs
                .as_ref()
                .map_or(flag_advice(), |folder| Reader::Folder(folder.path().to_owned())),
        );
        let mirror = (json && exec.is_some()).then(|| registry.mirror(OWNER));
        if let Some(mirror) = &mirror {
            mirror.set_reader(flag_advice());
        }
        let is_rationed = exec.is_some() || arm.budget.rations();
        let triage = arm.delivery.triage.as_deref();
        let triage =
            triage.map(|command| Triage::new(Exec::new(command.into(), ExecOutput::Captured)));
        let deadline = |Span(timeout)| Some((timeout, Instant::now().checked_add(timeout)?));
        Ok(Self {
            inbox,
            exec,
            triage,
            dropped: Cell::new(0),
            timeout: arm.spec().timeout.and_then(deadline),
            mirror,
            json,
            is_rationed,
            interrupted,
            _backlogs: backlogs,
        })
    }

    /// Takes wakes until the watch has settled and nothing more can be delivered.
    pub(super) async fn receive(&self) -> Result<(), Failure> {
        let received = self.deliver().await;
        if self.dropped.get() > 0 {
            tell(&format!("--triage dropped {} wake(s)", self.dropped.get()));
        }
        received
    }

    async fn deliver(&self) -> Result<(), Failure> {
        match &self.mirror {
            _ if !self.is_rationed => return self.print_wakes().await,
            Some(mirror) => _ = tokio::try_join!(self.print_events(mirror), self.take_wakes())?,
            None => self.take_wakes().await?,
        }
        self.print_undelivered().await
    }

    async fn print_wakes(&self) -> Result<(), Failure> {
        while let Some(wake) = self.inbox.take(Take::Free(None)).await {
            if !self.is_dropped(&wake).await {
                self.print(&wake).await?;
                self.inbox.acknowledge(wake.id);
            }
        }
        Ok(())
    }

    async fn print_events(&self, mirror: &Inbox) -> Result<(), Failure> {
        while let Some(copy) = mirror.take(Take::Free(None)).await {
            self.print(&copy).await?;
            mirror.acknowledge(copy.id);
        }
        Ok(())
    }

    /// Asks `--triage`. A wake that it has not judged when the watch is over goes.
    async fn is_dropped(&self, wake: &Wake) -> bool {
        let Some(triage) = &self.triage else { return false };
        let judgement = tokio::select! {
            judgement = triage.judge(wake) => judgement,
            () = self.interruption() => Judgement::Pass,
            () = self.after_timeout(LAST_MOMENT) => Judgement::Pass,
        };
        if let Judgement::Failed(cause) = &judgement {
            tell(&format!("--triage failed ({cause}), so the wake goes"));
        }
        if judgement == Judgement::Drop {
            self.dropped.set(self.dropped.get() + 1);
            self.inbox.drop_wake(wake.id);
        }
        judgement == Judgement::Drop
    }

    async fn after_timeout(&self, grace: Duration) {
        match self.timeout {
            Some((_, passes_at)) => sleep_until(passes_at + grace).await,
            None => std::future::pending().await,
        }
    }

    fn has_timed_out(&self) -> bool {
        self.timeout.is_some_and(|(_, passes_at)| passes_at <= Instant::now())
    }

    async fn take_wakes(&self) -> Result<(), Failure> {
        let is_over = |state: &OwnerState| {
            let is_hopeless = matches!(state.verdict, None | Some(Verdict::NoCredit(None)))
                || state.failures >= TRIES;
            state.running == 0 && is_hopeless
        };
        // After the timeout, only what can go at once still goes.
        let is_too_late = async || {
            self.after_timeout(Duration::ZERO).await;
            self.inbox.until(|state| state.running == 0).await;
        };
        loop {
            let wake = tokio::select! {
                biased;
                () = self.interruption() => return Ok(()),
                wake = self.inbox.next_wake() => wake,
                _ = self.inbox.until(is_over) => return Ok(()),
                () = is_too_late() => return Ok(()),
            };
            if self.is_dropped(&wake).await {
                continue;
            }
            match &self.exec {
                Some(exec) => {
                    if !self.run_in_time(exec, &wake).await {
                        self.inbox.give_back(wake.id, true);
                        self.inbox.until(|state| state.running == 0).await;
                        return Ok(());
                    }
                }
                None => self.print(&wake).await.map(|()| self.inbox.acknowledge(wake.id))?,
            }
            self.inbox.set_busy(false);
        }
    }

    /// False if `--timeout` ended the run. One that starts after it, to tell of it, has as long again.
    async fn run_in_time(&self, exec: &Exec, wake: &Wake) -> bool {
        let again = match self.timeout {
            Some((timeout, _)) if self.has_timed_out() => timeout,
            _ => Duration::ZERO,
        };
        tokio::select! {
            () = self.run(exec, wake) => true,
            () = self.after_timeout(LAST_MOMENT + again) => false,
        }
    }

    async fn run(&self, exec: &Exec, wake: &Wake) {
        let exec = exec.for_wake(wake.id);
        let outcome = tokio::select! {
            outcome = exec.run(&wake.text) => outcome,
            () = self.interruption() => return self.inbox.give_back(wake.id, true),
        };
        let Err(cause) = outcome else { return self.inbox.acknowledge(wake.id) };
        let next = match (self.inbox.fail(wake.id), self.inbox.state()) {
            (_, state) if state.running == 0 && state.failures >= TRIES => "giving up".to_owned(),
            (watch_jobs::Retry::After(wait), _) => {
                format!("trying again in {}", format_duration(wait))
            }
            _ => format!("other wakes work, so this one is set aside:\n{}", wake.text),
        };
        tell(&format!("--exec failed ({cause}); {next}"));
    }

    async fn interruption(&self) {
        let _ = self.interrupted.clone().wait_for(|&interrupted| interrupted).await;
    }

    /// What `--exec` never took stays unacknowledged, so that a `--cursor` stays before it.
    async fn print_undelivered(&self) -> Result<(), Failure> {
        let state = self.inbox.state();
        let (status, cause) = if self.has_timed_out() {
            (TIMED_OUT, "--timeout passed")
        } else if state.unacknowledged + state.set_aside > 0 {
            (FAILED, "--exec kept failing")
        } else {
            (FAILED, "the wake budget is spent")
        };
        self.inbox.set_reader(flag_advice());
        self.inbox.retry();
        let mut is_any = false;
        while let Some(wake) = self.inbox.try_take(Take::Free(None)) {
            is_any = true;
            match self.mirror {
                Some(_) => tell(&format!("undelivered:\n{}", wake.text)),
                None => self.print(&wake).await?,
            }
            if self.exec.is_none() {
                self.inbox.acknowledge(wake.id);
            }
        }
        if is_any {
            Err(Failure::new(status, format!("{cause}, so what is undelivered was printed")))
        } else {
            Ok(())
        }
    }

    async fn print(&self, wake: &Wake) -> Result<(), Failure> {
        if !self.json {
            return print_wake(&wake.text).await;
        }
        for part in &wake.parts {
            if let Some(notice) = NoticeEvent::of(part) {
                print(json!(notice)).await?;
            }
            if let Some(settled) = SettledEvent::of(part) {
                print(json!(settled)).await?;
            }
        }
        Ok(())
    }
}
