//! The foreground watch's owner: stdout, or the `--exec` command.

use std::ops::ControlFlow;
use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;
use watch_core::format_duration;
use watch_daemon::protocol::{NoticeEvent, SettledEvent};
use watch_jobs::{
    Exec, ExecOutput, GateVerdict, Inbox, Judgement, Lease, LocalRegistry, Outcome, OwnerState,
    Reader, Retry, Sink, Span, Take, Wake,
};

use crate::args::ArmArgs;
use crate::console::{print, print_wake, tell};
use crate::failure::{FAILED, Failure, TIMED_OUT};

pub(super) const OWNER: &str = "shell";
/// Once the watch has settled, this many failed runs in a row end the wait.
const TRIES: u32 = 4;
/// How long after `--timeout` a run that is under way may still end by itself.
const LAST_MOMENT: Duration = Duration::from_secs(1);

pub(super) struct ShellOwner {
    inbox: Inbox,
    exec: Option<Exec>,
    triage: Option<Exec>,
    dropped: u64,
    /// The watch's `--timeout`, and when that passes.
    timeout: Option<(Duration, Instant)>,
    /// With `--exec --json`, events are printed from here as they happen.
    mirror: Option<Inbox>,
    printer: Printer,
    is_rationed: bool,
    interrupted: CancellationToken,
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

impl ShellOwner {
    pub(super) fn new(
        arm: &ArmArgs,
        registry: &LocalRegistry,
        interrupted: CancellationToken,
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
        let triage = triage.map(|command| Exec::new(command.into(), ExecOutput::Captured));
        let deadline = |Span(timeout)| Some((timeout, Instant::now().checked_add(timeout)?));
        Ok(Self {
            inbox,
            exec,
            triage,
            dropped: 0,
            timeout: arm.spec().timeout.and_then(deadline),
            mirror,
            printer: Printer { json },
            is_rationed,
            interrupted,
            _backlogs: backlogs,
        })
    }

    /// Takes wakes until the watch has settled and nothing more can be delivered.
    pub(super) async fn receive(mut self) -> Result<(), Failure> {
        let (inbox, mirror) = (self.inbox.clone(), self.mirror.clone());
        let how = if self.is_rationed { Take::Turn } else { Take::Free(None) };
        let events = async {
            let Some(mirror) = mirror else { return Ok(()) };
            mirror.deliver(Take::Free(None), &mut Printer { json: true }).await.unwrap_or(Ok(()))
        };
        let wakes = async { inbox.deliver(how, &mut self).await.unwrap_or(Ok(())) };
        let received = match tokio::try_join!(events, wakes) {
            Ok(_) => self.print_undelivered().await,
            Err(failure) => Err(failure),
        };
        if self.dropped > 0 {
            tell(&format!("--triage dropped {} wake(s)", self.dropped));
        }
        received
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

    /// Waits until the watch has settled, and waiting longer would deliver nothing more.
    async fn nothing_to_wait_for(&self) {
        let is_hopeless = |state: &OwnerState| {
            matches!(state.verdict, None | Some(GateVerdict::NoCredit(None)))
                || state.failures >= TRIES
        };
        tokio::select! {
            _ = self.inbox.until(|state| state.running == 0 && is_hopeless(state)) => {}
            () = self.after_timeout(Duration::ZERO) => self.settled().await,
        }
        // This gives the delivery one more look at the inbox, so what can go at once still goes.
        tokio::task::yield_now().await;
    }

    async fn settled(&self) {
        self.inbox.until(|state| state.running == 0).await;
    }

    async fn run(&self, exec: &Exec, wake: Lease) -> ControlFlow<Result<(), Failure>> {
        // The run that reports a timeout gets a second timeout period.
        let extension = match self.timeout {
            Some((timeout, _)) if self.has_timed_out() => timeout,
            _ => Duration::ZERO,
        };
        let exec = exec.for_wake(wake.id);
        let outcome = tokio::select! {
            outcome = exec.run(&wake.text) => Some(outcome),
            () = self.interrupted.cancelled() => None,
            () = self.after_timeout(LAST_MOMENT + extension) => None,
        };
        match outcome {
            Some(Ok(_)) => wake.conclude(Outcome::Acknowledged),
            Some(Err(cause)) => {
                tell(&format!("--exec failed ({cause}); {}", self.fail(wake.keep())))
            }
            None => {
                self.settled().await;
                return ControlFlow::Break(Ok(()));
            }
        }
        ControlFlow::Continue(())
    }

    /// Returns what comes next, in words.
    fn fail(&self, wake: Wake) -> String {
        match (self.inbox.fail(wake.id), self.inbox.state()) {
            (_, state) if state.running == 0 && state.failures >= TRIES => "giving up".to_owned(),
            (Retry::After(wait), _) => format!("trying again in {}", format_duration(wait)),
            _ => format!("other wakes work, so this one is set aside:\n{}", wake.text),
        }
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
        let mut outcome = Ok(());
        while let Some(wake) = self.inbox.try_take(Take::Free(None)).map(Lease::keep) {
            outcome =
                Err(Failure::new(status, format!("{cause}, so what is undelivered was printed")));
            match self.mirror {
                Some(_) => tell(&format!("undelivered:\n{}", wake.text)),
                None => self.printer.print(&wake).await?,
            }
            if self.exec.is_none() {
                self.inbox.acknowledge(wake.id);
            }
        }
        outcome
    }
}

impl Sink for ShellOwner {
    type End = Result<(), Failure>;

    async fn interruption(&mut self) -> Self::End {
        tokio::select! {
            () = self.interrupted.cancelled(), if self.is_rationed => Ok(()),
            () = self.nothing_to_wait_for(), if self.is_rationed => Ok(()),
            else => std::future::pending().await,
        }
    }

    /// A wake that `--triage` has not judged when the watch is over goes.
    async fn rejects(&mut self, wake: &Wake) -> bool {
        let Some(command) = &self.triage else { return false };
        let judgement = tokio::select! {
            judgement = command.triage(wake) => judgement,
            () = self.interrupted.cancelled() => Judgement::Pass,
            () = self.after_timeout(LAST_MOMENT) => Judgement::Pass,
        };
        match &judgement {
            Judgement::Pass => {}
            Judgement::Drop => self.dropped += 1,
            Judgement::Failed(cause) => {
                tell(&format!("--triage failed ({cause}), so the wake goes"))
            }
        }
        judgement == Judgement::Drop
    }

    async fn send(&mut self, wake: Lease) -> ControlFlow<Self::End> {
        match &self.exec {
            Some(exec) => self.run(exec, wake).await,
            None => self.printer.send(wake).await,
        }
    }
}

/// Stdout as a sink.
struct Printer {
    json: bool,
}

impl Printer {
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

impl Sink for Printer {
    type End = Result<(), Failure>;

    async fn send(&mut self, wake: Lease) -> ControlFlow<Self::End> {
        if let Err(failure) = self.print(&wake).await {
            return ControlFlow::Break(Err(failure));
        }
        wake.conclude(Outcome::Acknowledged);
        ControlFlow::Continue(())
    }
}
