//! The requests that need no memory of their connection.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use watch_jobs::{GateVerdict, LentOutput, LocalRegistry, OwnerState};

use super::caller::Caller;
use crate::agent::usage;
use crate::host::{DaemonHost, tool_reader};
use crate::journal::timestamp_of;
use crate::profile::OWNER;
use crate::protocol::{
    self, JobOutput, Jobs, Killed, ListedHost, ListedJob, OwnerStatus, TroubleKind, Waiting,
};
use crate::{Error, ErrorCode, Profile};

/// The fewest bytes that `output` may be limited to.
const MIN_OUTPUT_BYTES: usize = 256;

#[derive(Debug, Clone)]
pub(crate) struct Service {
    pub(super) registry: LocalRegistry,
    /// What only a daemon has.
    pub(super) host: Option<DaemonHost>,
    /// Whether its one client gets every event without asking, as that of `watch serve` does.
    pub(super) reports_events: bool,
    pub(super) caller: Caller,
}

impl Service {
    pub(crate) fn hosted(host: &DaemonHost) -> Self {
        Self {
            registry: host.registry.clone(),
            host: Some(host.clone()),
            reports_events: false,
            caller: Caller::Operator,
        }
    }

    pub(super) fn alone(registry: LocalRegistry, reports_events: bool) -> Self {
        registry.inbox(OWNER).set_reader(tool_reader());
        Self { registry, host: None, reports_events, caller: Caller::Operator }
    }

    /// Without a daemon there is one owner.
    pub(super) fn owner(&self, named: Option<String>) -> String {
        named.filter(|_| self.host.is_some()).unwrap_or_else(|| OWNER.to_owned())
    }

    pub(super) fn profile(&self) -> Option<Arc<Profile>> {
        self.host.as_ref().map(DaemonHost::profile)
    }

    pub(super) fn write_in_journal(&self, text: &str) {
        if let Some(host) = &self.host {
            host.journal.write(text);
        }
    }

    pub(super) fn has_agent(&self, owner: &str) -> bool {
        owner == OWNER && self.profile().is_some_and(|profile| profile.takes_its_wakes())
    }

    /// Refuses to take the place of the daemon's agent.
    pub(super) fn require_no_agent(&self, owner: &str) -> Result<(), Error> {
        let taken = "this profile's wakes go to its agent; read a job's lines with `watch output`, or arm under another `--owner`";
        if self.has_agent(owner) { Err(Error::refused(taken)) } else { Ok(()) }
    }

    /// An owner's jobs, or everyone's.
    pub(super) fn list(&self, owner: Option<&str>) -> Jobs {
        let mut jobs: Vec<_> = self.registry.list(owner).iter().map(ListedJob::of).collect();
        // One that waits to be armed again has not settled, but hears nothing.
        let troubles = self.host.iter().flat_map(|host| host.troubles.list());
        let dead = troubles.filter(|trouble| trouble.kind == TroubleKind::Dead);
        let dead: HashMap<_, _> =
            dead.filter_map(|trouble| Some((trouble.label?, trouble.text))).collect();
        for job in jobs.iter_mut().filter(|job| job.standing && job.detail.is_none()) {
            job.detail = dead.get(&job.info.label).cloned();
        }
        for job in &mut jobs {
            job.info.owner = watch_core::one_line(&job.info.owner, usize::MAX);
        }
        Jobs { jobs }
    }

    pub(super) fn status(&self, owner: &str) -> OwnerStatus {
        let state = self.registry.inbox(owner).state();
        let has_agent = self.has_agent(owner);
        let host = self.host.as_ref();
        let jobs = self.list(Some(owner)).jobs;
        let running = jobs.iter().filter(|job| job.status == watch_jobs::Status::Running);
        let hosts = running.flat_map(|ListedJob { info, .. }| {
            self.registry.hosts(&info.id).into_iter().map(|host| ListedHost::of(host, &info.id))
        });
        let usage = usage::total(&self.registry).filter(|_| has_agent);
        OwnerStatus {
            hosts: hosts.collect(),
            owner: watch_core::one_line(owner, usize::MAX),
            pid: std::process::id(),
            agent: has_agent,
            state: if state.busy { "busy" } else { "idle" }.to_owned(),
            credits: state.credits,
            held: state.held,
            unacknowledged: state.unacknowledged,
            set_aside: state.set_aside,
            waiting: if has_agent || self.reports_events { waiting(&state) } else { None },
            last_error: host.and_then(|host| host.journal.last_error()),
            troubles: host.map(|host| host.troubles.list()).unwrap_or_default(),
            messages: host
                .filter(|_| has_agent)
                .map_or(0, |host| host.messages.queue().waiting().len()),
            triaged: host.map_or(0, DaemonHost::dropped_wakes),
            approvals: host.map(|host| host.approvals.list()).unwrap_or_default(),
            cost_today: usage.as_ref().and_then(|it| it.cost).map(|_| state.cost_today.amount()),
            usage,
            jobs,
        }
    }

    /// The lines are only lent if the request says that it will acknowledge them.
    pub(super) async fn output(
        &self,
        owner: &str,
        request: &protocol::GetOutput,
    ) -> Result<(JobOutput, Option<LentOutput>), Error> {
        let max_bytes = request.max_bytes.unwrap_or(usize::MAX).max(MIN_OUTPUT_BYTES);
        match request.tail {
            Some(_) if request.wait => {
                return Err(Error::refused("`tail` answers at once; leave out `wait`"));
            }
            Some(count) => {
                return Ok((self.tail(owner, &request.job, count, max_bytes).await?, None));
            }
            None => {}
        }
        if request.acknowledge {
            let lending = self.registry.lend_output(owner, &request.job, max_bytes, request.wait);
            return Ok(lending.await.map(|(output, lent)| (JobOutput::of(output), Some(lent)))?);
        }
        let output = if request.wait {
            self.registry.wait_output(owner, &request.job, max_bytes).await?
        } else {
            self.registry.output(owner, &request.job, max_bytes)?
        };
        Ok((JobOutput::of(output), None))
    }

    pub(super) async fn kill(&self, owner: &str, job: &str) -> Result<Killed, Error> {
        let before = self.registry.job(owner, job)?;
        if !self.may_kill(&before) {
            let deed = format!("end the standing watch {}", before.info.label);
            return Err(self.refuse_model(&deed));
        }
        let id = before.info.id;
        let killed = self.registry.kill(owner, &id).await?;
        let status = killed.status();
        let text = match before.settlement {
            None => {
                let remarks = killed.settlement.iter().flat_map(|settled| &settled.remarks);
                let remarks: String =
                    remarks.map(|remark| format!("\n[watch: {remark}]")).collect();
                format!("requested cancellation of job {id}{remarks}")
            }
            Some(_) => format!("job {id} had already finished [status: {status}]"),
        };
        Ok(Killed { job: id, status, text })
    }

    /// A line heard after the `total` that the owner has read must still wake it.
    pub(super) fn read_job(&self, owner: &str, job: &str, total: Option<u64>) {
        if self
            .registry
            .job(owner, job)
            .is_ok_and(|job| total.is_none_or(|total| total >= job.tally.heard))
        {
            let _ = self.registry.with_hub(|hub| hub.mark_read(owner, job));
        }
    }
}

/// Why what waits for an agent has not gone out, and until when.
fn waiting(state: &OwnerState) -> Option<Waiting> {
    let verdict = state.verdict?;
    let reason = match verdict {
        GateVerdict::Busy => "the agent is in a turn",
        GateVerdict::NoCredit(_) => "no credit",
        GateVerdict::DailyCap(_) => "the daily cap is reached",
        GateVerdict::CostCap(_) => "the daily cap on cost is reached",
        GateVerdict::Backoff(_) => "the last turn failed",
        GateVerdict::Open => return None,
    };
    Some(Waiting { reason: reason.to_owned(), until: verdict.deadline().map(timestamp_of) })
}

pub(super) async fn within<T>(
    timeout_ms: Option<u64>,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    let Some(timeout) = timeout_ms.map(Duration::from_millis) else { return work.await };
    let late = |_| {
        Err(Error::new(
            ErrorCode::Timeout,
            format!("timed out after {}", watch_core::format_duration(timeout)),
        ))
    };
    tokio::time::timeout(timeout, work).await.unwrap_or_else(late)
}
