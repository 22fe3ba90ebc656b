//! What an agent sends unasked: updates and permission requests.

use agent_client_protocol::v1::schema as acp;

use crate::journal::{Journal, safe_line};
use crate::profile::Permissions;
use crate::protocol::Usage;

const MAX_CLOSING_BYTES: usize = 16 * 1024;

/// What the agent has sent since the prompt.
#[derive(Debug, Default)]
pub(super) struct Received {
    /// What it has said since its last tool call.
    pub(super) closing_text: String,
    /// Whether anything shows that a model ran.
    pub(super) has_output: bool,
    /// The last tool call that it was refused.
    pub(super) refused: Option<String>,
    pub(super) usage: Option<Usage>,
}

impl Received {
    pub(super) fn note(&mut self, update: acp::SessionUpdate) {
        use acp::SessionUpdate::*;
        match update {
            AgentMessageChunk(chunk) => match chunk.content {
                acp::ContentBlock::Text(said) => self.note_said(&said.text),
                _ => self.has_output = true,
            },
            ToolCall(_) => {
                self.has_output = true;
                self.closing_text.clear();
            }
            AgentThoughtChunk(_) | ToolCallUpdate(_) | Plan(_) => self.has_output = true,
            UsageUpdate(usage) => {
                self.usage = Some(Usage {
                    tokens: usage.used,
                    max_tokens: usage.size,
                    cost: usage.cost.as_ref().map(|cost| cost.amount),
                    currency: usage.cost.map(|cost| safe_line(&cost.currency, 32)),
                });
            }
            _ => {}
        }
    }

    fn note_said(&mut self, text: &str) {
        self.has_output |= !text.is_empty();
        let room = MAX_CLOSING_BYTES.saturating_sub(self.closing_text.len());
        self.closing_text.push_str(&text[..text.floor_char_boundary(room)]);
    }

    /// Agents name their options freely, so one is chosen by its kind.
    pub(super) fn answer(
        &mut self,
        request: &acp::RequestPermissionRequest,
        permissions: Permissions,
        journal: &Journal,
    ) -> acp::RequestPermissionResponse {
        use acp::PermissionOptionKind::{AllowAlways, AllowOnce, RejectAlways, RejectOnce};
        self.has_output = true;
        let kinds = match permissions {
            Permissions::Allow => [AllowOnce, AllowAlways],
            Permissions::Reject => [RejectOnce, RejectAlways],
        };
        let offered = |kind| request.options.iter().find(|option| option.kind == kind);
        let chosen = kinds.into_iter().find_map(offered);
        if permissions == Permissions::Reject || chosen.is_none() {
            let title = request.tool_call.fields.title.as_deref().unwrap_or("a tool call");
            let title = safe_line(title, 400);
            journal.write(&format!("permission refused: {title}"));
            self.refused = Some(title);
        }
        acp::RequestPermissionResponse::new(match chosen {
            Some(option) => acp::RequestPermissionOutcome::Selected(
                acp::SelectedPermissionOutcome::new(option.option_id.clone()),
            ),
            None => acp::RequestPermissionOutcome::Cancelled,
        })
    }
}
