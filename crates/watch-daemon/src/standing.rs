//! Brings the registry's jobs in line with a profile, at boot and at each reload.

use std::collections::BTreeMap;

use watch_jobs::{JobView, LocalRegistry, Request, Settlement, Status};

use crate::Profile;
use crate::profile::OWNER;

/// Arms every standing watch that is not running as `profile` describes it, resuming where it
/// stopped, and ends those that are gone. Returns the failures, for the journal.
pub(crate) async fn reconcile(
    registry: &LocalRegistry,
    profile: &Profile,
    before: Option<&Profile>,
) -> Vec<String> {
    let by_key = |profile: &Profile| -> BTreeMap<_, _> {
        let settings =
            |request: Request| (request.key, (request.spec, request.cwd, request.save_every));
        profile.requests().into_iter().map(settings).collect()
    };
    let wanted = by_key(profile);
    let unchanged =
        before.filter(|before| listens_alike(before, profile)).map(by_key).unwrap_or_default();
    let mut running = Vec::new();
    for job in registry
        .list(Some(OWNER))
        .into_iter()
        .filter(|job| job.key.is_some() && job.settlement.is_none())
    {
        match wanted.get(&job.key) {
            None => {
                let removed = Settlement::new(Status::Killed, "removed from the profile");
                let _ = registry.settle(OWNER, &job.info.id, removed, false).await;
            }
            settings if settings == unchanged.get(&job.key) => running.push(job.key),
            _ => registry.suspend(Some(&job.info.id)).await,
        }
    }
    let mut suspended: BTreeMap<_, _> =
        registry.suspended().into_iter().map(|request| (request.key.clone(), request)).collect();
    let history = registry.list(Some(OWNER));
    let mut failures = Vec::new();
    for (standing, mut request) in profile
        .watches
        .iter()
        .zip(profile.requests())
        .filter(|(_, request)| !running.contains(&request.key))
    {
        if let Some(earlier) = suspended.remove(&request.key) {
            (request.job, request.resume) = (earlier.job, earlier.resume);
        }
        if let Err(refusal) = registry.arm(&request) {
            let detail = format!("could not arm: {refusal}");
            if !was_told(&history, &request, &detail) {
                registry.record_failure(&request, &detail);
            }
            let name = request.spec.label.map_or(String::new(), |label| format!(" {label}"));
            let line = standing.line_of(&detail);
            failures.push(format!("standing watch{name} (line {line}) failed to arm: {refusal}"));
        }
    }
    failures
}

fn listens_alike(a: &Profile, b: &Profile) -> bool {
    let of = |Profile { limits, .. }: &Profile| {
        (limits.window, limits.linger, limits.max_notice_bytes, limits.backlog_bytes)
    };
    of(a) == of(b)
}

/// The same failure at every restart is worth one wake.
fn was_told(history: &[JobView], request: &Request, detail: &str) -> bool {
    let latest = history.iter().rfind(|job| job.key == request.key);
    latest.and_then(|job| job.settlement.as_ref()) == Some(&Settlement::new(Status::Failed, detail))
}

/// Holds the files that were armed at run time to a reloaded `allow_files`.
pub(crate) async fn confine_others(registry: &LocalRegistry, profile: &Profile, before: &Profile) {
    let allowed = |profile: &Profile| profile.agent.as_ref().map(|agent| agent.allow_files.clone());
    if allowed(profile) == allowed(before) {
        return;
    }
    for job in registry.list(None) {
        if job.key.is_none() && job.settlement.is_none() && job.info.source == "file" {
            registry.suspend(Some(&job.info.id)).await;
        }
    }
    resume_others(registry, profile, "profile reloaded").await;
}

/// Resumes what was armed at run time and stopped because of `cause`. A command is never run again
/// behind its owner's back.
pub(crate) async fn resume_others(registry: &LocalRegistry, profile: &Profile, cause: &str) {
    for mut request in registry.suspended().into_iter().filter(|request| request.key.is_none()) {
        // The profile may have narrowed what its agent may read since it armed this.
        if let Some((allowed, agent)) = request.allow_files.as_mut().zip(profile.agent.as_ref()) {
            *allowed = crate::control::narrowed(allowed, &agent.allow_files);
        }
        let detail = match request.spec.command.is_none().then(|| registry.arm(&request)) {
            Some(Ok(_)) => continue,
            Some(Err(refusal)) => format!("{cause}, and {refusal}"),
            None => cause.to_owned(),
        };
        let (job, failure) =
            (request.job.unwrap_or_default(), Settlement::new(Status::Failed, &detail));
        let _ = registry.settle(&request.owner, &job, failure, true).await;
    }
}
