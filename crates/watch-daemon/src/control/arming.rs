//! The `arm` request: what a caller may arm, and what it replaces.

use std::path::PathBuf;

use watch_jobs::{NatsUrl, Request, Settlement, Status, spell};

use super::service::Service;
use crate::Error;
use crate::descriptors;
use crate::protocol::{Arm, Armed, Done};

const MAX_OWNER_BYTES: usize = 4096;

impl Service {
    pub(super) fn check(&self, owner: &str, arming: Arm) -> Result<Done, Error> {
        self.registry.check(&self.request(owner, arming)?)?;
        Ok(Done {})
    }

    pub(super) async fn arm(&self, owner: &str, arming: Arm) -> Result<Armed, Error> {
        let is_by_model = arming.by_model && !arming.standing;
        let request = self.request(owner, arming)?;
        // A command may need what its forerunner holds, such as a port. A file needs no gap.
        let may_need_port = request.spec.command.is_some() || request.spec.listen.is_some();
        if request.replaces.is_some() && may_need_port {
            self.registry.check(&request)?;
            self.replace(&request).await?;
        }
        let job = descriptors::arm(&self.registry, &request)?;
        self.replace(&request).await?;
        let mut text = format!("Watch armed ({}) on {}: {}.", job.id, job.source, job.target);
        if let Some(old) = &request.replaces {
            text.push_str(&format!(" It replaces {old}, which had the same label."));
        }
        let spec = &request.spec;
        let is_unfiltered = spec.pattern.0.is_empty() && spec.r#where.0.is_empty();
        if is_by_model && is_unfiltered && spec.auto == Some(true) {
            text.push_str(
                " `auto` is on, so only outcomes wake you; `auto: false` hears every line.",
            );
        }
        let mut warnings = request.warnings();
        if request.file().is_none() {
            warnings.extend(request.absent_files());
        } else if !request.absent_files().is_empty() {
            text.push_str(" The file does not exist yet, and is waited for.");
        }
        for warning in &warnings {
            text.push_str(&format!(" Warning: {warning}."));
        }
        if request.spec.nats.as_ref().is_some_and(NatsUrl::has_login) {
            let hint = " Its login is not stored; to outlive a restart it needs `nats_creds`.";
            text.push_str(&spell(request.audience, hint));
        }
        Ok(Armed {
            job: job.id,
            label: job.label,
            source: job.source,
            target: job.target,
            text,
            warnings,
            replaced: request.replaces,
            ready: None,
            ready_text: None,
        })
    }

    /// Ends the job that gives way. What it has heard must not pass for the new run's.
    async fn replace(&self, request: &Request) -> Result<(), Error> {
        let Some(old) = &request.replaces else { return Ok(()) };
        self.registry.suspend(Some(old)).await;
        if self.registry.with_hub(|hub| hub.holds(&request.owner, old)) {
            self.registry.remark(old, "these lines are from a run that a newer one has replaced");
        }
        let replaced = Settlement::new(Status::Killed, "replaced by a new watch");
        self.registry.settle(&request.owner, old, replaced, false).await?;
        Ok(())
    }

    fn request(&self, owner: &str, arming: Arm) -> Result<Request, Error> {
        if owner.len() > MAX_OWNER_BYTES {
            return Err(Error::refused(format!(
                "the owner's name is over {MAX_OWNER_BYTES} bytes; shorten it"
            )));
        }
        let profile = self.profile();
        let audience = arming.audience();
        let mut request = Request::new(owner, arming.watch);
        request.audience = audience;
        request.keeps_leftovers = true;
        request.cwd = arming.cwd;
        request.job = arming.job;
        request.target = arming.target;
        request.umask = arming.umask;
        request.env = arming.env.map(Vec::from_iter);
        request.allow_files = arming.allow_files;
        request.announce = arming.announce.unwrap_or(true) || !self.reports_events;
        request.save_every = profile.as_ref().map(|profile| profile.flush_interval);
        if arming.by_model {
            if request.spec.listen.is_some() || request.spec.secret_file.is_some() {
                return Err(Error::refused(
                    "a model cannot open a port; ask the operator to add it to the profile",
                ));
            }
            if request.spec.nats.is_some() {
                return Err(Error::refused(
                    "a model cannot arm a NATS subject; ask the operator to add it to the profile",
                ));
            }
            if let Some(profile) = &profile {
                request.deny_files = profile.denied_files(&self.registry);
            }
            request.apply_model_defaults(&self.registry.limits(), arming.standing);
        }
        if let Some(agent) =
            profile.as_ref().and_then(|profile| profile.agent.as_ref()).filter(|_| arming.by_model)
        {
            if request.spec.command.is_some() && !agent.allow_commands {
                return Err(Error::refused(
                    "this profile does not let its agent arm commands; watch a file, or ask the operator to set `allow_commands`",
                ));
            }
            if !agent.allow_commands {
                request.spec.require_loopback()?;
            }
            let own = request.allow_files.as_deref().map(|own| narrowed(own, &agent.allow_files));
            request.allow_files = Some(own.unwrap_or_else(|| agent.allow_files.clone()));
            request.cwd = Some(agent.workdir.clone());
        }
        // A host that names its jobs keeps their labels apart itself.
        if request.job.is_none() && request.spec.label.is_some() {
            let label = request.check(&self.registry.limits())?.label;
            request.replaces = self.job_to_replace(owner, &label)?;
        }
        Ok(request)
    }

    fn job_to_replace(&self, owner: &str, label: &str) -> Result<Option<String>, Error> {
        let mut namesakes = self.registry.list(Some(owner));
        namesakes.retain(|job| job.settlement.is_none() && job.info.label == label);
        if let Some(standing) = namesakes.iter().find(|job| job.key.is_some()) {
            return Err(Error::refused(format!(
                "{label:?} is the label of the standing watch {}, which is armed already; choose \
                 another `label`",
                standing.info.id
            )));
        }
        Ok(namesakes.into_iter().find(|job| job.named).map(|job| job.info.id))
    }
}

/// The folders that lie within both lists.
pub(crate) fn narrowed(these: &[PathBuf], those: &[PathBuf]) -> Vec<PathBuf> {
    let real = |folders: &[PathBuf]| {
        folders.iter().filter_map(|folder| folder.canonicalize().ok()).collect::<Vec<_>>()
    };
    let (these, those) = (real(these), real(those));
    let within = |inner: &[PathBuf], outer: &[PathBuf]| {
        inner
            .iter()
            .filter(|folder| outer.iter().any(|outer| folder.starts_with(outer)))
            .cloned()
            .collect::<Vec<_>>()
    };
    let mut both = [within(&these, &those), within(&those, &these)].concat();
    both.sort();
    both.dedup();
    both
}
