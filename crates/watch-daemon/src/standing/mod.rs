//! Keeps a profile's watches armed: at boot, at each reload, and after one could not be.

mod others;
mod succession;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use watch_budget::Backoff;
use watch_jobs::{JobRecord, JobView, Request, Settlement, Status};

use crate::host::DaemonHost;
use crate::pacer::Pacer;
use crate::profile::{OWNER, StandingWatch};
use crate::protocol::{Trouble, TroubleKind};
use crate::{Profile, descriptors};

const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
/// A commit for each watch would take a third of a large boot.
const ARMED_PER_COMMIT: usize = 256;

/// A standing watch's name across restarts: its [`Request::key`].
type StandingKey = Option<String>;

/// A standing watch that could not be armed.
struct Unarmed {
    /// The sentence for the journal.
    failure: String,
    refusal: String,
    /// The job that waits, suspended, with its place in the source.
    job: Option<String>,
    /// Its path named no regular file when it first failed.
    lacked_file: bool,
    is_journalled: bool,
}

pub(crate) struct StandingWatches {
    host: DaemonHost,
    unarmed: BTreeMap<StandingKey, Unarmed>,
    backoff: Backoff,
    /// The jobs whose end has yet to be journalled.
    unsettled: BTreeSet<String>,
    /// The jobs that were armed since the last report after waiting for it.
    resumed: BTreeSet<String>,
    /// Those that died, until they are armed again.
    dead: BTreeMap<StandingKey, Trouble>,
    settlements_seen: u64,
    unasked_seen: u64,
    reports: Pacer,
}

impl StandingWatches {
    /// Arms what the store and the profile hold. It journals nothing until it [reports](Self::report).
    pub(crate) async fn boot(host: &DaemonHost) -> Self {
        let mut watches = Self {
            host: host.clone(),
            unarmed: BTreeMap::new(),
            backoff: Backoff::up_to(LONGEST_BACKOFF),
            unsettled: BTreeSet::new(),
            resumed: BTreeSet::new(),
            dead: BTreeMap::new(),
            settlements_seen: 0,
            unasked_seen: 0,
            reports: Pacer::default(),
        };
        let profile = host.profile();
        others::resume_others(&host.registry, &profile, "daemon restarted").await;
        watches.reconcile(&profile, None).await;
        watches
    }

    /// Returns a sentence for each watch that could not be armed.
    pub(crate) async fn reload(&mut self, profile: &Profile, before: &Profile) -> Vec<String> {
        others::confine_others(&self.host.registry, profile, before).await;
        self.reconcile(profile, Some(before)).await;
        self.unarmed.values().map(|unarmed| unarmed.failure.clone()).collect()
    }

    /// Waits until a job has settled, or has tried again what could not be armed. Cancel safe.
    pub(crate) async fn tend(&mut self) {
        let registry = &self.host.registry;
        // Kills may come in thousands. Any other end is looked at before its job can be forgotten.
        let killed = async {
            self.reports.rest().await;
            registry.until(|hub| (hub.settlements() > self.settlements_seen).then_some(())).await
        };
        tokio::select! {
            () = killed => {}
            () = registry.until(|hub| (hub.unasked_settlements() > self.unasked_seen).then_some(())) => {}
            () = tokio::time::sleep(self.backoff.remaining(Instant::now())), if !self.unarmed.is_empty() => {
                self.retry();
            }
        }
    }

    /// Its jobs of which `is_wanted` holds. A view of each of thousands would take megabytes.
    fn jobs(&self, is_wanted: impl Fn(&JobRecord<Request>) -> bool) -> Vec<JobView> {
        let ids: Vec<_> = self.host.registry.with_hub(|hub| {
            let standing = hub.jobs_of(OWNER).filter(|job| job.request.key.is_some());
            standing.filter(|job| is_wanted(job)).map(JobRecord::id).collect()
        });
        self.host.registry.views(&ids)
    }

    fn suspended(&self) -> Vec<Request> {
        let mut requests = self.host.registry.suspended();
        requests.retain(|request| request.key.is_some());
        requests
    }

    /// Arms every standing watch that is not running as `profile` describes it, resuming where it
    /// stopped, and ends those that are gone.
    async fn reconcile(&mut self, profile: &Profile, before: Option<&Profile>) {
        let registry = self.host.registry.clone();
        let wanted = settings_by_key(profile);
        let unchanged = before.filter(|before| listens_alike(before, profile)).map(settings_by_key);
        let unchanged = unchanged.unwrap_or_default();
        let mut running = BTreeSet::new();
        for job in self.jobs(|job| job.settlement.is_none()) {
            self.unsettled.insert(job.info.id.clone());
            let settings = wanted.get(&job.key);
            let is_unchanged = settings.is_some() && settings == unchanged.get(&job.key);
            if is_unchanged && !self.unarmed.contains_key(&job.key) {
                running.insert(job.key);
            } else {
                registry.suspend(Some(&job.info.id)).await;
            }
        }
        let mut to_arm = profile.requests();
        to_arm.retain(|request| !running.contains(&request.key));
        let mut removed = self.suspended();
        succession::forerunners(&to_arm, &mut removed);
        let labels = to_arm.iter().filter_map(|request| request.spec.label.as_ref()).collect();
        for request in removed {
            let end = succession::end_of(&request, &labels);
            let _ = registry.settle(OWNER, &request.job.unwrap_or_default(), end, false).await;
        }
        self.dead.clear();
        self.unarmed.retain(|key, _| wanted.contains_key(key));
        // So that the watches reuse this memory, instead of adding to it.
        drop((wanted, unchanged, to_arm));
        for unarmed in self.unarmed.values_mut() {
            unarmed.is_journalled = false;
        }
        self.backoff.reset();
        self.arm_each(profile, |key| !running.contains(key));
    }

    fn retry(&mut self) {
        let suspended = self.host.registry.suspended();
        let suspended: BTreeSet<_> = suspended.into_iter().map(|request| request.job).collect();
        // One that was killed as it waited stays dead, like any other.
        self.unarmed.retain(|_, unarmed| unarmed.job.is_none() || suspended.contains(&unarmed.job));
        let keys: BTreeSet<_> = self.unarmed.keys().cloned().collect();
        self.arm_each(&self.host.profile(), |key| keys.contains(key));
    }

    fn arm_each(&mut self, profile: &Profile, is_wanted: impl Fn(&StandingKey) -> bool) {
        let all = profile.watches.iter().zip(profile.requests());
        let (standing, wanted): (Vec<_>, Vec<_>) =
            all.filter(|(_, request)| is_wanted(&request.key)).unzip();
        let mut forerunners = succession::forerunners(&wanted, &mut self.suspended());
        let last_ends = self.last_ends();
        let mut wanted = standing.into_iter().zip(wanted);
        while wanted.len() > 0 {
            self.host.registry.clone().in_one_commit(|| {
                for (standing, request) in wanted.by_ref().take(ARMED_PER_COMMIT) {
                    let forerunner = forerunners.remove(&request.key);
                    let last_end = last_ends.get(&request.key);
                    self.take_up(standing, request, forerunner, last_end);
                }
            });
        }
        self.backoff.fail(Instant::now());
    }

    /// How the newest job of each standing watch has ended, if it has.
    fn last_ends(&self) -> BTreeMap<StandingKey, Settlement> {
        let mut ends = BTreeMap::new();
        self.host.registry.with_hub(|hub| {
            for job in hub.jobs_of(OWNER) {
                match &job.settlement {
                    Some(end) => ends.insert(job.request.key.clone(), end.clone()),
                    None => ends.remove(&job.request.key),
                };
            }
        });
        ends
    }

    /// Arms a watch from where it should go on, unless it is a timer that has rung.
    fn take_up(
        &mut self,
        standing: &StandingWatch,
        mut request: Request,
        forerunner: Option<Request>,
        last_end: Option<&Settlement>,
    ) {
        if let Some(forerunner) = forerunner {
            succession::go_on_from(&mut request, forerunner);
        } else if self.unarmed.get(&request.key).is_some_and(|unarmed| unarmed.lacked_file) {
            // Like any file that appears after the watch was asked for, all of it is new.
            request.spec_mut().from_start = true;
        }
        let has_rung = request.job.is_none()
            && request.spec.timer.is_some_and(|end| end.has_passed())
            && last_end.is_some_and(|end| end.status == Status::Completed);
        if !has_rung {
            self.arm(standing, &request, last_end);
        }
    }

    fn arm(&mut self, standing: &StandingWatch, request: &Request, last_end: Option<&Settlement>) {
        let before = self.unarmed.remove(&request.key);
        let refusal = match descriptors::arm(&self.host.registry, request) {
            Ok(job) => {
                if before.is_some() || request.job.is_some() {
                    self.resumed.insert(job.id.clone());
                }
                self.unsettled.insert(job.id);
                return;
            }
            Err(refusal) => refusal.to_string(),
        };
        let detail = format!("could not arm: {refusal}");
        // The same failure at every restart is worth one wake.
        let was_told = last_end == Some(&Settlement::new(Status::Failed, &detail));
        if request.job.is_none() && before.is_none() && !was_told {
            self.host.registry.record_failure(request, &detail);
        }
        let name = request.spec.label.as_ref().map_or(String::new(), |label| format!(" {label}"));
        let line = standing.line_of(&detail);
        let unarmed = Unarmed {
            failure: format!("standing watch{name} (line {line}) failed to arm: {refusal}"),
            lacked_file: match &before {
                Some(before) => before.lacked_file,
                None => request.file().is_some_and(|file| is_no_file(&file)),
            },
            is_journalled: before.is_some_and(|before| before.is_journalled),
            refusal,
            job: request.job.clone(),
        };
        self.unarmed.insert(request.key.clone(), unarmed);
    }

    /// Tells the journal, `on_trouble` and the owner what has changed since the last report.
    pub(crate) fn report(&mut self) {
        let start = Instant::now();
        (self.settlements_seen, self.unasked_seen) =
            self.host.registry.with_hub(|hub| (hub.settlements(), hub.unasked_settlements()));
        let has_just_ended = |job: &JobRecord<Request>| {
            job.settlement.is_some() && self.unsettled.contains(&job.info.id)
        };
        self.report_ends(&self.jobs(has_just_ended));
        let jobs = self.jobs(|job| self.unarmed.contains_key(&job.request.key));
        let labels: BTreeMap<_, _> = jobs.iter().map(|job| (&job.key, &job.info.label)).collect();
        let mut troubles: Vec<_> = self.dead.values().cloned().collect();
        for (key, unarmed) in &mut self.unarmed {
            if !std::mem::replace(&mut unarmed.is_journalled, true) {
                self.host.journal.failure(&format!("{}; it is tried again", unarmed.failure));
            }
            // Its failed job may be forgotten by now, and then its line tells it apart.
            let label = labels.get(key).copied().unwrap_or(&unarmed.failure);
            troubles.push(Trouble::of_watch(TroubleKind::Dead, label, &unarmed.failure));
        }
        let changes = self.host.troubles.replace(TroubleKind::Dead, troubles);
        let labels_of = |troubles: Vec<Trouble>| -> BTreeSet<_> {
            troubles.into_iter().filter_map(|trouble| trouble.label).collect()
        };
        let (begun, ended) = (labels_of(changes.begun), labels_of(changes.ended));
        let has_news = |label: &str| begun.contains(label) || ended.contains(label);
        for job in &self.jobs(|job| job.settlement.is_none() && has_news(&job.info.label)) {
            match self.unarmed.get(&job.key) {
                Some(unarmed) if begun.contains(&job.info.label) => self.tell_unarmed(job, unarmed),
                None if ended.contains(&job.info.label) => self.tell_back(job),
                _ => {}
            }
        }
        self.resumed.clear();
        self.reports.note_review(start);
    }

    fn report_ends(&mut self, jobs: &[JobView]) {
        for JobView { info, key, settlement, .. } in jobs {
            let Some(end) = settlement else { continue };
            if !self.unsettled.remove(&info.id) {
                continue;
            }
            let (label, id) = (&info.label, &info.id);
            let entry =
                format!("standing watch {label} ({id}) ended: {}, {}", end.status, end.detail);
            // Nobody asked for a command's own end, however it exits.
            let has_exited = info.source == "command" && end.exit_code.is_some();
            if end.is_failure() || has_exited {
                self.host.journal.failure(&entry);
                self.dead.insert(key.clone(), Trouble::of_watch(TroubleKind::Dead, label, &entry));
            } else {
                self.host.journal.write(&entry);
            }
        }
    }

    fn tell_unarmed(&self, job: &JobView, unarmed: &Unarmed) {
        let remark =
            format!("could not arm: {}; it keeps its place and is tried again", unarmed.refusal);
        self.host.registry.remark(&job.info.id, &remark);
    }

    fn tell_back(&self, JobView { info, .. }: &JobView) {
        self.host.journal.write(&format!("standing watch {} ({}) is back", info.label, info.id));
        if self.resumed.contains(&info.id) {
            self.host.registry.remark(&info.id, "the watch is back, and listens again");
        }
    }
}

/// False if that cannot be told, as in a folder that is closed to us: old lines may lie there.
fn is_no_file(path: &std::path::Path) -> bool {
    match path.metadata() {
        Ok(metadata) => !metadata.is_file(),
        Err(cause) => cause.kind() != std::io::ErrorKind::PermissionDenied,
    }
}

fn settings_by_key(profile: &Profile) -> BTreeMap<StandingKey, impl PartialEq + use<>> {
    let settings =
        |request: Request| (request.key, (request.spec, request.cwd, request.save_every));
    profile.requests().into_iter().map(settings).collect()
}

fn listens_alike(a: &Profile, b: &Profile) -> bool {
    let of = |Profile { limits, .. }: &Profile| {
        (limits.window, limits.linger, limits.max_notice_bytes, limits.backlog_bytes)
    };
    of(a) == of(b)
}
