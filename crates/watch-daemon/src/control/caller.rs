//! Who sends a request, and what a model may not ask for.

use serde_json::Value;
use tokio::net::UnixStream;
use watch_jobs::JobView;

use super::service::Service;
use crate::Error;
use crate::profile::OWNER;
use crate::protocol::Op;

/// Whose powers a request has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Caller {
    Operator,
    /// A model, through a server that says so with `by_model`.
    Model,
    /// The daemon's agent or one of its descendants, whatever it says.
    Agent,
}

impl Caller {
    /// Who is at the other end of a new connection.
    pub(super) fn of_peer(stream: &UnixStream) -> Self {
        let pid = stream.peer_cred().ok().and_then(|peer| peer.pid());
        if pid.is_some_and(watch_sources::acts_for_model) { Self::Agent } else { Self::Operator }
    }

    pub(crate) fn is_model(self) -> bool {
        self != Self::Operator
    }
}

impl Service {
    /// The service as it answers one request of its connection.
    pub(super) fn for_request(&self, frame: &Value) -> Self {
        let has_agent = self.profile().is_some_and(|profile| profile.agent.is_some());
        let caller = match self.caller {
            Caller::Agent if has_agent => Caller::Agent,
            _ if frame["by_model"] == true => Caller::Model,
            _ => Caller::Operator,
        };
        Self { caller, ..self.clone() }
    }

    /// Refuses what only the operator may ask for, and holds the rest to a model's limits.
    pub(super) fn restrict(&self, owner: &str, name: &Value, mut op: Op) -> Result<Op, Error> {
        if !self.caller.is_model() {
            return Ok(op);
        }
        let is_agent = self.caller == Caller::Agent;
        if is_agent && owner != OWNER && !matches!(op, Op::Cancel(_)) {
            return Err(self.refuse_model("act for another owner"));
        }
        match &mut op {
            Op::Arm(arm) | Op::Check(crate::protocol::Check(arm)) => {
                arm.by_model = true;
                arm.standing &= !is_agent;
            }
            Op::Wait(wait) => wait.by_model = true,
            Op::List(list) => list.all &= !is_agent,
            Op::GetStatus(_) | Op::GetOutput(_) | Op::GetHistory(_) => {}
            Op::GetKinds(_) | Op::Why(_) => {}
            Op::Read(_) | Op::Cancel(_) => {}
            // These look at the caller themselves.
            Op::Kill(_) | Op::KillAll(_) | Op::MuteJobs(_) | Op::UnmuteJobs(_) => {}
            // These come from a harness, and are refused for the agent's owner.
            Op::Subscribe(_) | Op::Busy(_) | Op::Idle(_) | Op::OperatorSpoke(_) => {}
            // So a new request is the operator's until it is listed above.
            _ => {
                let name = name.as_str().unwrap_or_default();
                return Err(self.refuse_model(&format!("use `{name}`")));
            }
        }
        Ok(op)
    }

    pub(super) fn may_kill(&self, job: &JobView) -> bool {
        !self.caller.is_model() || job.key.is_none()
    }

    /// `deed` completes "a model cannot". The operator may want to know that it tried.
    pub(super) fn refuse_model(&self, deed: &str) -> Error {
        self.write_in_journal(&format!("refused: a model tried to {deed}"));
        let who = match self.caller {
            Caller::Agent => "the daemon's agent and its processes",
            _ => "a model",
        };
        Error::refused(format!("{who} cannot {deed}; ask the operator"))
    }
}
