//! A daemon's life: boot, reload and shutdown.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use nix::sys::signal::Signal;
use sd_notify::NotifyState;
use tokio::signal::unix::{self, SignalKind};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinSet;
use watch_jobs::LocalRegistry;

use crate::agent::Driver;
use crate::agent::usage::Meter;
use crate::approvals::Approvals;
use crate::control::Socket;
use crate::history::HistoryFile;
use crate::hooks::Hooks;
use crate::host::{DaemonHost, ReloadOrder};
use crate::journal::Journal;
use crate::messages::Messages;
use crate::profile::OWNER;
use crate::protocol::{Trouble, TroubleKind};
use crate::standing::StandingWatches;
use crate::troubles::Troubles;
use crate::{Error, Profile, deafness, descriptors, health, store};

const WAITING_RELOADS: usize = 8;
/// How long a daemon that has stopped waits for its clients to take their last answers.
const LAST_ANSWERS: Duration = Duration::from_secs(1);

/// Hosts `profile` until SIGTERM, SIGINT or a `stop` request, and reloads it on SIGHUP.
///
/// `journal` gets the journal. `program` is the absolute path of the `watch` binary, which an ACP
/// agent is handed as its MCP server; without it the agent gets no tools.
pub async fn run(
    profile: Profile,
    program: Option<PathBuf>,
    journal: impl Write + Send + 'static,
) -> Result<(), Error> {
    let (journal, written) = Journal::start(journal);
    let outcome = live(profile, program, journal).await;
    written.await;
    outcome
}

async fn live(profile: Profile, program: Option<PathBuf>, journal: Journal) -> Result<(), Error> {
    let mut terminate = catch(SignalKind::terminate())?;
    let mut interrupt = catch(SignalKind::interrupt())?;
    let hangup = catch(SignalKind::hangup())?;
    // Once it is caught, a file size limit is a write error like a full disk, and not our death.
    let _file_too_large = catch(SignalKind::from_raw(Signal::SIGXFSZ as i32))?;
    descriptors::raise_limit();
    let mut socket = Socket::lock(&profile.place)?;
    let state_news = profile.place.take_state();
    let (supervisor, hook_tasks) = Supervisor::boot(profile, journal).await?;
    let host = supervisor.host.clone();
    let server = socket.listen(&host)?;
    let _ = sd_notify::notify(&[NotifyState::Ready]);

    let (announced, up) = oneshot::channel();
    let supervising = async {
        // The journal starts with the `up` line.
        let _ = up.await;
        state_news.inspect(|news| host.journal.write(news));
        tokio::join!(supervisor.run(hangup), health::report(&host), deafness::report(&host));
    };
    let lifetime = async {
        let mut outcome = Ok(());
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            () = host.stopping.cancelled() => {}
            () = supervising => {}
            gone = socket.removal() => outcome = Err(report_removal(&host, &gone)),
        }
        let _ = sd_notify::notify(&[NotifyState::Stopping]);
        host.stopping.cancel();
        host.registry.suspend(None).await;
        outcome
    };
    let ((), outcome) = tokio::join!(Driver::new(&host, program).run(announced), lifetime);
    host.hooks.finish(hook_tasks).await;
    host.registry.save_patiently().await;
    let outcome = outcome.and_then(|()| check_saved(&host.registry));
    let _ = host.stopped.set(outcome.clone());
    let _ = tokio::time::timeout(LAST_ANSWERS, server.join_all()).await;
    outcome
}

fn catch(kind: SignalKind) -> Result<unix::Signal, Error> {
    unix::signal(kind).map_err(|error| Error::failed(format!("cannot handle signals: {error}")))
}

fn check_saved(registry: &LocalRegistry) -> Result<(), Error> {
    registry.health().store_error.map_or(Ok(()), |error| Err(Error::failed(error)))
}

/// Without its files the daemon is out of reach, saves into nothing and keeps out no second one.
fn report_removal(host: &DaemonHost, gone: &std::path::Path) -> Error {
    let text = format!(
        "{} was deleted or moved, so the daemon stops; start it again, and leave its state \
         folder alone while it runs",
        gone.display()
    );
    host.journal.failure(&text);
    host.troubles.raise(Trouble::new(TroubleKind::Store, &text));
    Error::failed(text)
}

/// Keeps the profile in force.
struct Supervisor {
    host: DaemonHost,
    reloads: mpsc::Receiver<ReloadOrder>,
    watches: StandingWatches,
}

impl Supervisor {
    /// Opens the store and arms what it and the profile hold.
    async fn boot(profile: Profile, journal: Journal) -> Result<(Self, JoinSet<()>), Error> {
        let registry = LocalRegistry::new(profile.limits)?;
        store::attach(&profile.place.store(), &registry)?;
        write_dsh_patch(&profile)?;
        let history = HistoryFile::new(&profile.place, journal.clone());
        let (profiles, current) = watch::channel(Arc::new(profile));
        let (orders, reloads) = mpsc::channel(WAITING_RELOADS);
        let (hooks, hook_tasks) = Hooks::start(current, &registry, &journal);
        let troubles = Troubles::load(&registry, hooks.clone());
        let host = DaemonHost {
            approvals: Approvals::new(&troubles, &journal),
            meter: Meter::load(&registry),
            troubles,
            messages: Messages::load(&registry),
            turn: watch::Sender::new(None),
            profiles,
            inbox: registry.inbox(OWNER),
            agent_stderr: Default::default(),
            reloads: orders,
            stopping: Default::default(),
            stopped: Default::default(),
            registry,
            journal,
            history,
            hooks,
        };
        let watches = StandingWatches::boot(&host).await;
        if let Err(error) = check_saved(&host.registry) {
            host.registry.suspend(None).await;
            return Err(error);
        }
        Ok((Self { host, reloads, watches }, hook_tasks))
    }

    /// Never returns.
    async fn run(mut self, mut hangup: unix::Signal) {
        loop {
            self.watches.report();
            tokio::select! {
                () = self.watches.tend() => {}
                Some(()) = hangup.recv() => drop(self.reload(None).await),
                Some(order) = self.reloads.recv() => {
                    let _ = order.answer.send(self.reload(order.moved_to).await);
                }
            }
        }
    }

    async fn reload(&mut self, moved_to: Option<PathBuf>) -> Result<Vec<String>, Error> {
        if let Ok(now) = NotifyState::monotonic_usec_now() {
            let _ = sd_notify::notify(&[NotifyState::Reloading, now]);
        }
        let outcome = self.load_and_apply(moved_to).await.map_err(|error| {
            Error::refused(format!("reload failed, so the old profile stays: {error}"))
        });
        match &outcome {
            Ok(_) => self.host.journal.write("profile reloaded"),
            Err(error) => self.host.journal.failure(&error.to_string()),
        }
        self.watches.report();
        let _ = sd_notify::notify(&[NotifyState::Ready]);
        outcome
    }

    async fn load_and_apply(&mut self, moved_to: Option<PathBuf>) -> Result<Vec<String>, Error> {
        let before = self.host.profile();
        let profile =
            Profile::load(&before.place.moved_to(moved_to), before.acp_override.as_deref())?;
        profile.review()?;
        write_dsh_patch(&profile)?;
        self.host.registry.set_limits(profile.limits)?;
        profile.place.take_state().inspect(|news| self.host.journal.write(news));
        let failures = self.watches.reload(&profile, &before).await;
        self.host.profiles.send_replace(Arc::new(profile));
        Ok(failures)
    }
}

fn write_dsh_patch(profile: &Profile) -> Result<(), Error> {
    let Some(patch) = &profile.dsh_patch else { return Ok(()) };
    let path = profile.dsh_patch_path();
    std::fs::write(&path, patch)
        .map_err(|error| Error::failed(format!("cannot write {}: {error}", path.display())))
}
