//! What an agent sends unasked: updates and permission requests.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use agent_client_protocol::v1::schema as acp;

use super::tool_calls::{ToolCalls, wire_name};
use crate::agent::turn::{Deeds, Turn, TurnEnd, TurnError};
use crate::approvals::PermissionRequest;
use crate::host::DaemonHost;
use crate::journal::safe_line;
use crate::protocol::{Decision, PastPermission, TurnName, Usage};

const MAX_CLOSING_BYTES: usize = 16 * 1024;
/// Of a turn's permission requests, the newest are kept.
const MAX_REQUESTS: usize = 200;

/// Takes what the agent sends. It outlives a process, so that one which dies leaves its deeds.
#[derive(Debug, Clone)]
pub(in crate::agent) struct Incoming {
    host: DaemonHost,
    received: Arc<Mutex<Received>>,
}

/// What the agent has sent since the prompt.
#[derive(Debug, Default)]
struct Received {
    /// The session and the turn of the process's last prompt.
    prompted: Option<(String, TurnName)>,
    /// What it has said since its last tool call.
    closing_text: String,
    /// Whether anything shows that a model ran.
    has_output: bool,
    usage: Option<Usage>,
    tool_calls: ToolCalls,
    requests: Vec<PermissionRequest>,
}

impl Incoming {
    pub(in crate::agent) fn new(host: &DaemonHost) -> Self {
        Self { host: host.clone(), received: Arc::default() }
    }

    /// What a process sends before its first prompt is a session's history, and was paid for.
    pub(super) fn begin_process(&self) {
        self.lock().prompted = None;
    }

    pub(super) fn begin_turn(&self, session: &str, turn: TurnName) {
        *self.lock() =
            Received { prompted: Some((session.to_owned(), turn)), ..Default::default() };
    }

    pub(super) fn note(&self, notification: acp::SessionNotification) {
        use acp::SessionUpdate::*;
        let mut received = self.lock();
        let Some((session, _)) = &received.prompted else { return };
        match notification.update {
            AgentMessageChunk(chunk) => match chunk.content {
                acp::ContentBlock::Text(said) => received.note_said(&said.text),
                _ => received.has_output = true,
            },
            ToolCall(call) => {
                received.has_output = true;
                received.closing_text.clear();
                received.tool_calls.begin(call);
            }
            ToolCallUpdate(update) => {
                received.has_output = true;
                received.tool_calls.note(update);
            }
            AgentThoughtChunk(_) | Plan(_) => received.has_output = true,
            UsageUpdate(update) if *session == notification.session_id.to_string() => {
                let usage = Usage {
                    tokens: update.used,
                    max_tokens: update.size,
                    cost: update.cost.as_ref().map(|cost| cost.amount),
                    currency: update.cost.map(|cost| safe_line(&cost.currency, 32)),
                };
                self.host.meter.note_report(session, &usage);
                received.usage = Some(usage);
            }
            _ => {}
        }
    }

    /// Submits a request at once, and returns the wait for its answer. `cancelled` completes if
    /// the agent takes the request back.
    pub(super) fn answer<F: Future>(
        &self,
        asked: acp::RequestPermissionRequest,
        cancelled: F,
    ) -> impl Future<Output = acp::RequestPermissionResponse> + use<F> {
        let request = self.lock().note_request(&asked);
        let (approvals, decision) = (self.host.approvals.clone(), request.decision.clone());
        approvals.submit(request, &self.host.profile());
        async move {
            tokio::select! {
                _ = decision.wait() => {}
                _ = cancelled => approvals.withdraw(Some(&decision)),
            }
            let chosen = decision.get().and_then(|&decision| option_for(decision, &asked));
            acp::RequestPermissionResponse::new(match chosen {
                Some(option) => acp::RequestPermissionOutcome::Selected(
                    acp::SelectedPermissionOutcome::new(option.option_id.clone()),
                ),
                None => acp::RequestPermissionOutcome::Cancelled,
            })
        }
    }

    /// The turn, which the agent has ended for this reason.
    pub(super) fn end_turn(&self, reason: acp::StopReason) -> Result<Turn, TurnError> {
        let mut received = self.lock();
        let stop = match reason {
            acp::StopReason::Cancelled => {
                let refused = received.requests.iter().rfind(|it| !decision_of(it).is_granted());
                TurnEnd::PermissionRefused(refused.ok_or("the turn was cancelled")?.title.clone())
            }
            acp::StopReason::EndTurn if received.has_output => TurnEnd::Finished,
            acp::StopReason::EndTurn => TurnEnd::NoOutput,
            acp::StopReason::MaxTokens => TurnEnd::MaxTokens,
            acp::StopReason::Refusal => TurnEnd::Refusal,
            other => TurnEnd::Other(wire_name(other)),
        };
        let closing_text = std::mem::take(&mut received.closing_text);
        Ok(Turn { closing_text, stop, usage: received.usage.take(), ..Turn::default() })
    }

    /// What the agent did in the turn that is over, however that ended.
    pub(in crate::agent) fn take_deeds(&self) -> Deeds {
        let mut received = self.lock();
        let past = |request: PermissionRequest| PastPermission {
            decision: decision_of(&request),
            title: request.title,
            input: request.input,
        };
        Deeds {
            tool_calls: std::mem::take(&mut received.tool_calls).finish(),
            permissions: received.requests.drain(..).map(past).collect(),
        }
    }

    fn lock(&self) -> MutexGuard<'_, Received> {
        self.received.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Received {
    fn note_said(&mut self, text: &str) {
        self.has_output |= !text.is_empty();
        let room = MAX_CLOSING_BYTES.saturating_sub(self.closing_text.len());
        self.closing_text.push_str(&text[..text.floor_char_boundary(room)]);
    }

    /// A request may leave out what an earlier update has said of its tool call.
    fn note_request(&mut self, asked: &acp::RequestPermissionRequest) -> PermissionRequest {
        self.has_output = true;
        let call = self.tool_calls.note(asked.tool_call.clone());
        let request = PermissionRequest {
            turn: self.prompted.as_ref().map_or(TurnName::Brief, |(_, turn)| *turn),
            title: call.title.clone(),
            input: call.input.clone(),
            can_be_allowed: option_for(Decision::Allowed, asked).is_some(),
            can_be_approved: option_for(Decision::Approved, asked).is_some(),
            decision: Arc::default(),
        };
        if self.requests.len() == MAX_REQUESTS {
            self.requests.remove(0);
        }
        self.requests.push(request.clone());
        request
    }
}

fn decision_of(request: &PermissionRequest) -> Decision {
    request.decision.get().copied().unwrap_or(Decision::Withdrawn)
}

/// Agents name their options freely, so one is chosen by its kind. A person's word is for one
/// request, and never becomes an answer for always.
fn option_for(
    decision: Decision,
    asked: &acp::RequestPermissionRequest,
) -> Option<&acp::PermissionOption> {
    use acp::PermissionOptionKind::{AllowAlways, AllowOnce, RejectAlways, RejectOnce};
    let kinds: &[_] = match decision {
        Decision::Allowed => &[AllowOnce, AllowAlways],
        Decision::Refused => &[RejectOnce, RejectAlways],
        Decision::Approved => &[AllowOnce],
        Decision::Denied | Decision::Expired => &[RejectOnce],
        Decision::Withdrawn => &[],
    };
    kinds.iter().find_map(|&kind| asked.options.iter().find(|option| option.kind == kind))
}
