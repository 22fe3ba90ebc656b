//! `watch arm` in the foreground.

mod owner;

use std::fs::{File, Metadata};
use std::io::IsTerminal;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use serde_json::json;
use tokio_util::sync::CancellationToken;
use watch_jobs::{
    Audience, CursorFile, Health, JobInfo, LocalRegistry, Request, Settlement, Status,
};

use crate::args::ArmArgs;
use crate::console::{print, reader_gone, tell};
use crate::failure::{FAILED, Failure, READER_GONE, TIMED_OUT};
use crate::signals::interruption;
use owner::{OWNER, ShellOwner};

/// After a signal, how long a reader that does not read may keep us.
const LAST_WORDS: Duration = Duration::from_secs(2);

pub(crate) async fn run(arm: &ArmArgs) -> Result<(), Failure> {
    let registry = LocalRegistry::new(arm.budget.limits())?;
    let mut request = Request::new(OWNER, arm.spec());
    request.audience = Audience::Shell;
    refuse_own_output(&request)?;
    if let Some(path) = &arm.delivery.cursor {
        registry.check(&request)?;
        registry
            .attach(CursorFile::open(path, &mut request)?, Vec::new())
            .map_err(Failure::refused)?;
    }
    let interrupted = CancellationToken::new();
    let owner = ShellOwner::new(arm, &registry, interrupted.clone())?;
    let interruption = interruption()?;
    let job = registry.arm(&request)?;

    let mut signalled = None;
    let disarm = async {
        let status = tokio::select! {
            status = interruption => status,
            () = reader_gone() => READER_GONE,
        };
        signalled = Some(status);
        let _ = registry.settle(OWNER, &job.id, Settlement::disarmed(), true).await;
        interrupted.cancel();
        tokio::time::sleep(LAST_WORDS).await;
    };
    let deliver = async {
        announce(&job, &request, arm.delivery.json).await?;
        owner.receive().await
    };
    let delivered = tokio::select! {
        biased;
        delivered = deliver => delivered,
        () = disarm => Ok(()),
        () = report_cursor_faults(&registry) => Ok(()),
    };
    registry.suspend(None).await;
    if let Some(error) = registry.health().store_error {
        return Err(Failure::new(FAILED, format!("cannot save the cursor: {error}")));
    }
    signalled.map_or(delivered, |status| Err(Failure::quiet(status)))?;
    match registry
        .job(OWNER, &job.id)?
        .settlement
        .map_or(FAILED, |settlement| exit_status(&settlement))
    {
        0 => Ok(()),
        status => Err(Failure::quiet(status)),
    }
}

/// Never returns. A watch may run for days, which is too long to keep this until its exit.
async fn report_cursor_faults(registry: &LocalRegistry) {
    let mut known = Health::default();
    loop {
        let health = registry.health_change(&known).await;
        match (&known.store_error, &health.store_error) {
            (None, Some(error)) => tell(&format!(
                "cannot save the cursor: {error}; until it can be, the next run repeats these lines"
            )),
            (Some(_), None) => tell("the cursor is saved again"),
            _ => {}
        }
        known = health;
    }
}

/// Each notice would be heard in its turn, without end.
fn refuse_own_output(request: &Request) -> Result<(), Failure> {
    let stdout = std::io::stdout().as_fd().try_clone_to_owned().map(File::from);
    let Some(output) = stdout.and_then(|file| file.metadata()).ok().filter(Metadata::is_file)
    else {
        return Ok(());
    };
    let is_output = |path: &Path| {
        path.metadata().is_ok_and(|file| (file.dev(), file.ino()) == (output.dev(), output.ino()))
    };
    match request.find_file(is_output) {
        Some(path) => Err(Failure::refused(format!(
            "{} is this watch's own output, so it would hear its notices; send them elsewhere",
            path.display()
        ))),
        None => Ok(()),
    }
}

async fn announce(job: &JobInfo, request: &Request, json: bool) -> Result<(), Failure> {
    for warning in request.warnings() {
        tell(&format!("warning: {warning}"));
    }
    if json {
        return print(json!({"event": "armed", "job": job.id, "label": job.label, "source": job.source, "target": job.target})).await;
    }
    if std::io::stderr().is_terminal() && !request.spec.has_lines() {
        tell(&format!("waiting for {}; Ctrl-C disarms", job.target));
    } else if std::io::stderr().is_terminal() {
        let source = match (request.file(), request.spec.every) {
            (Some(_), _) if !request.absent_files().is_empty() => {
                format!("{}, which does not exist yet", job.target)
            }
            (Some(_), _) if !request.spec.from_start && request.resume.is_none() => {
                format!("{} from its end", job.target)
            }
            (_, Some(every)) => format!("`{}` every {every}", job.target),
            _ if request.spec.command.is_some() => format!("`{}`", job.target),
            _ => job.target.clone(),
        };
        let patterns =
            request.spec.pattern.0.iter().map(|pattern| format!("/{pattern}/")).collect::<Vec<_>>();
        let wanted = if patterns.is_empty() { "every line".into() } else { patterns.join(" or ") };
        tell(&format!("listening to {source} for {wanted}; Ctrl-C disarms"));
    }
    Ok(())
}

fn exit_status(settlement: &Settlement) -> u8 {
    let signal =
        settlement.signal.as_ref().and_then(|name| name.parse::<nix::sys::signal::Signal>().ok());
    match (settlement.status, signal) {
        (Status::Completed, _) => 0,
        _ if settlement.timed_out => TIMED_OUT,
        (_, Some(signal)) => 128 + signal as u8,
        _ => FAILED,
    }
}
