//! What an agent sends unasked: updates and permission requests.

use agent_client_protocol::v1::schema as acp;

use crate::journal::{Journal, safe_line};
use crate::profile::Permissions;

const MAX_CLOSING_BYTES: usize = 16 * 1024;

/// Keeps what the agent has said since its last tool call, which is its closing text.
pub(super) fn note_update(update: acp::SessionUpdate, said: &mut String) {
    match update {
        acp::SessionUpdate::AgentMessageChunk(acp::ContentChunk {
            content: acp::ContentBlock::Text(chunk),
            ..
        }) => {
            said.push_str(
                &chunk.text[..chunk
                    .text
                    .floor_char_boundary(MAX_CLOSING_BYTES.saturating_sub(said.len()))],
            );
        }
        acp::SessionUpdate::ToolCall(_) => said.clear(),
        _ => {}
    }
}

/// Agents name their options freely, so one is chosen by its kind.
pub(super) fn answer(
    request: &acp::RequestPermissionRequest,
    permissions: Permissions,
    journal: &Journal,
) -> acp::RequestPermissionResponse {
    use acp::PermissionOptionKind::{AllowAlways, AllowOnce, RejectAlways, RejectOnce};
    let kinds = if permissions == Permissions::Allow {
        [AllowOnce, AllowAlways]
    } else {
        [RejectOnce, RejectAlways]
    };
    let chosen =
        kinds.iter().find_map(|kind| request.options.iter().find(|option| option.kind == *kind));
    if permissions == Permissions::Reject || chosen.is_none() {
        let title = request.tool_call.fields.title.as_deref().unwrap_or("a tool call");
        journal.write(&format!("permission refused: {}", safe_line(title, 400)));
    }
    let selected =
        chosen.map(|option| acp::SelectedPermissionOutcome::new(option.option_id.clone()));
    acp::RequestPermissionResponse::new(
        selected.map_or(
            acp::RequestPermissionOutcome::Cancelled,
            acp::RequestPermissionOutcome::Selected,
        ),
    )
}
