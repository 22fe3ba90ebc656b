//! The watches that were armed at run time, at boot and at a reload.

use watch_jobs::{Audience, JobView, LocalRegistry, Request, Settlement, Status};

use crate::{Profile, descriptors};

/// Holds what was armed at run time to what a reloaded profile lets its model do.
pub(super) async fn confine_others(registry: &LocalRegistry, profile: &Profile, before: &Profile) {
    let forbids_commands = profile.agent.as_ref().is_some_and(|agent| !agent.allow_commands);
    let bounds = |profile: &Profile| {
        let allowed = profile.agent.as_ref().map(|agent| agent.allow_files.clone());
        (allowed, profile.denied_files(registry))
    };
    let has_new_bounds = bounds(profile) != bounds(before);
    for JobView { info, key, settlement, .. } in registry.list(None) {
        if key.is_some() || settlement.is_some() {
            continue;
        }
        if forbids_commands && needs_allow_commands(registry, &info.id) {
            let end =
                Settlement::new(Status::Killed, "the operator has turned off `allow_commands`");
            let _ = registry.settle(&info.owner, &info.id, end, true).await;
        } else if has_new_bounds && matches!(&*info.source, "file" | "ready") {
            registry.suspend(Some(&info.id)).await;
        }
    }
    resume_others(registry, profile, "profile reloaded").await;
}

fn needs_allow_commands(registry: &LocalRegistry, job: &str) -> bool {
    registry.with_hub(|hub| {
        let request = hub.job(job).map(|job| &job.request);
        request.filter(|it| it.audience == Audience::Model).is_some_and(
            |Request { spec, .. }| spec.command.is_some() || spec.require_loopback().is_err(),
        )
    })
}

/// Resumes what was armed at run time and stopped because of `cause`. A command is never run again
/// behind its owner's back.
pub(super) async fn resume_others(registry: &LocalRegistry, profile: &Profile, cause: &str) {
    for mut request in registry.suspended().into_iter().filter(|request| request.key.is_none()) {
        // The profile may have narrowed what its agent may read since it armed this.
        if let Some((allowed, agent)) = request.allow_files.as_mut().zip(profile.agent.as_ref()) {
            *allowed = crate::control::narrowed(allowed, &agent.allow_files);
        }
        if request.audience == Audience::Model {
            request.deny_files = profile.denied_files(registry);
        }
        let mut detail = cause.to_owned();
        if request.spec.command.is_none() {
            match descriptors::arm(registry, &request) {
                Ok(_) => continue,
                Err(refusal) => detail = format!("{cause}, and {refusal}"),
            }
        }
        let job = request.job.unwrap_or_default();
        let failure = Settlement::new(Status::Failed, &detail);
        let _ = registry.settle(&request.owner, &job, failure, true).await;
    }
}
