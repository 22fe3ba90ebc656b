//! The watches that were armed at run time, at boot and at a reload.

use watch_jobs::{LocalRegistry, Settlement, Status};

use crate::{Profile, descriptors};

/// Holds the files that were armed at run time to a reloaded `allow_files`.
pub(super) async fn confine_others(registry: &LocalRegistry, profile: &Profile, before: &Profile) {
    let allowed = |profile: &Profile| profile.agent.as_ref().map(|agent| agent.allow_files.clone());
    if allowed(profile) == allowed(before) {
        return;
    }
    for job in registry.list(None) {
        if job.key.is_none()
            && job.settlement.is_none()
            && matches!(&*job.info.source, "file" | "ready")
        {
            registry.suspend(Some(&job.info.id)).await;
        }
    }
    resume_others(registry, profile, "profile reloaded").await;
}

/// Resumes what was armed at run time and stopped because of `cause`. A command is never run again
/// behind its owner's back.
pub(super) async fn resume_others(registry: &LocalRegistry, profile: &Profile, cause: &str) {
    for mut request in registry.suspended().into_iter().filter(|request| request.key.is_none()) {
        // The profile may have narrowed what its agent may read since it armed this.
        if let Some((allowed, agent)) = request.allow_files.as_mut().zip(profile.agent.as_ref()) {
            *allowed = crate::control::narrowed(allowed, &agent.allow_files);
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
