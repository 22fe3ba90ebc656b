//! A daemon's life: boot, reload and shutdown.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::Signal;
use sd_notify::NotifyState;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{mpsc, oneshot, watch};
use watch_jobs::LocalRegistry;

use crate::agent::Driver;
use crate::control::{Hosted, Service, Socket};
use crate::journal::Journal;
use crate::{Error, Profile, health, standing, store};

/// Operators' messages that may wait for the agent.
const WAITING_MESSAGES: usize = 16;
/// Each file watch holds a descriptor, and the usual soft limit is 1,024.
const DESCRIPTORS: u64 = 65_536;

/// Hosts `profile` until SIGTERM or SIGINT, and reloads it on SIGHUP.
///
/// `journal` gets the journal. `program` is the absolute path of the `watch` binary, which an ACP
/// agent is handed as its MCP server; without it the agent gets no tools.
pub async fn run(
    profile: Profile,
    program: Option<PathBuf>,
    journal: impl Write + Send + 'static,
) -> Result<(), Error> {
    let (journal, written) = Journal::start(journal);
    let outcome = host(profile, program, journal).await;
    written.await;
    outcome
}

async fn host(profile: Profile, program: Option<PathBuf>, journal: Journal) -> Result<(), Error> {
    let listen = |kind| {
        signal(kind).map_err(|error| Error::passing(format!("cannot handle signals: {error}")))
    };
    let (mut terminate, mut interrupt) =
        (listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?);
    let mut hangup = listen(SignalKind::hangup())?;
    // Once it is caught, a file size limit is a write error like a full disk, and not our death.
    let _file_too_large = listen(SignalKind::from_raw(Signal::SIGXFSZ as i32))?;
    if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        let _ = setrlimit(Resource::RLIMIT_NOFILE, soft.max(hard.min(DESCRIPTORS)), hard);
    }
    let mut socket = Socket::lock(&profile.place)?;
    let (registry, failures) = boot(&profile).await?;

    let (profiles, current) = watch::channel(Arc::new(profile));
    let (messages, waiting) = mpsc::channel(WAITING_MESSAGES);
    let (stop, stopped) = watch::channel(false);
    let hosted = Hosted { profile: current.clone(), messages, journal: journal.clone() };
    let serving = socket.listen(Service::hosted(registry.clone(), hosted))?;
    let _ = sd_notify::notify(&[NotifyState::Ready]);

    let (announced, up) = oneshot::channel();
    let driver = Driver::new(registry.clone(), current, journal.clone(), program)
        .run(failures, announced, waiting, stopped);
    let reloading = async {
        while hangup.recv().await.is_some() {
            if let Ok(now) = NotifyState::monotonic_usec_now() {
                let _ = sd_notify::notify(&[NotifyState::Reloading, now]);
            }
            reload(&registry, &profiles, &journal).await;
            let _ = sd_notify::notify(&[NotifyState::Ready]);
        }
    };
    let reporting = async {
        // The journal starts with the `up` line.
        let _ = up.await;
        health::report(&registry, &journal).await;
    };
    let lifetime = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            () = serving => {}
            () = reloading => {}
            () = reporting => {}
        }
        let _ = sd_notify::notify(&[NotifyState::Stopping]);
        stop.send_replace(true);
        registry.suspend(None).await;
    };
    tokio::join!(driver, lifetime);
    registry.save();
    registry.health().store_error.map_or(Ok(()), |error| Err(Error::passing(error)))
}

/// Opens the store and arms what it and the profile hold. Returns the watches that failed.
async fn boot(profile: &Profile) -> Result<(LocalRegistry, Vec<String>), Error> {
    let registry = LocalRegistry::new(profile.limits)
        .map_err(|refusal| Error::refused(refusal.to_string()))?;
    store::attach(&profile.place.store(), &registry)?;
    write_dsh_patch(profile)?;
    standing::resume_others(&registry, profile, "daemon restarted").await;
    let failures = standing::reconcile(&registry, profile, None).await;
    if let Some(error) = registry.health().store_error {
        registry.suspend(None).await;
        return Err(Error::passing(error));
    }
    Ok((registry, failures))
}

fn write_dsh_patch(profile: &Profile) -> Result<(), Error> {
    let path = profile.dsh_patch_path();
    let written = profile.dsh_patch.as_ref().map_or(Ok(()), |patch| std::fs::write(&path, patch));
    written.map_err(|error| Error::passing(format!("cannot write {}: {error}", path.display())))
}

async fn reload(
    registry: &LocalRegistry,
    profiles: &watch::Sender<Arc<Profile>>,
    journal: &Journal,
) {
    let before = profiles.borrow().clone();
    let loaded = Profile::load(&before.place, before.acp_override.as_deref()).and_then(|profile| {
        profile.review()?;
        write_dsh_patch(&profile)?;
        registry
            .set_limits(profile.limits)
            .map_err(|refusal| Error::refused(refusal.to_string()))?;
        Ok(profile)
    });
    match loaded {
        Err(error) => journal.failure(&format!("reload failed, so the old profile stays: {error}")),
        Ok(profile) => {
            standing::confine_others(registry, &profile, &before).await;
            let failures = standing::reconcile(registry, &profile, Some(&before)).await;
            profiles.send_replace(Arc::new(profile));
            journal.write("profile reloaded");
            failures.iter().for_each(|failure| journal.failure(failure));
        }
    }
}
