//! The tool calls of one turn, as its updates describe them.

use agent_client_protocol::v1::schema as acp;

use crate::journal::safe_line;
use crate::protocol::PastToolCall;

/// Past this many, the oldest give way.
const MAX_CALLS: usize = 200;
const MAX_TITLE_BYTES: usize = 400;
/// A person who approves a call should see all of it.
const MAX_INPUT_BYTES: usize = 16 * 1024;

#[derive(Debug, Default)]
pub(super) struct ToolCalls {
    calls: Vec<(acp::ToolCallId, PastToolCall)>,
    left_out: u64,
}

impl ToolCalls {
    /// Takes a new call or news of one, and returns all that is known of it.
    pub(super) fn note(&mut self, update: acp::ToolCallUpdate) -> &PastToolCall {
        let known = self.calls.iter().rposition(|(id, _)| *id == update.tool_call_id);
        let place = known.unwrap_or_else(|| self.add(update.tool_call_id));
        let (call, fields) = (&mut self.calls[place].1, update.fields);
        if let Some(title) = fields.title.as_deref().filter(|title| !title.is_empty()) {
            call.title = safe_line(title, MAX_TITLE_BYTES);
        }
        if let Some(kind) = fields.kind {
            call.kind = wire_name(kind);
        }
        if let Some(status) = fields.status {
            call.status = wire_name(status);
        }
        let arguments = fields.raw_input.filter(|it| !it.is_null() && *it != serde_json::json!({}));
        let paths = fields.locations.iter().flatten().map(|it| it.path.to_string_lossy());
        let paths = paths.collect::<Vec<_>>().join(", ");
        let paths = Some(paths).filter(|paths| call.input.is_none() && !paths.is_empty());
        if let Some(input) = arguments.map(|arguments| arguments.to_string()).or(paths) {
            call.input = Some(safe_line(&input, MAX_INPUT_BYTES));
        }
        call
    }

    /// Takes the start of a call. Some agents use the id of a finished one again.
    pub(super) fn begin(&mut self, call: acp::ToolCall) {
        let earlier = self.calls.iter().rfind(|(id, _)| *id == call.tool_call_id);
        if earlier.is_some_and(|(_, it)| ["completed", "failed"].contains(&it.status.as_str())) {
            self.add(call.tool_call_id.clone());
        }
        self.note(call.into());
    }

    fn add(&mut self, id: acp::ToolCallId) -> usize {
        if self.calls.len() == MAX_CALLS {
            self.calls.remove(0);
            self.left_out += 1;
        }
        self.calls.push((id, pending("a tool call".into())));
        self.calls.len() - 1
    }

    pub(super) fn finish(self) -> Vec<PastToolCall> {
        let gap = format!("[watch: {} earlier tool call(s) are not kept]", self.left_out);
        let gap = (self.left_out > 0).then(|| pending(gap));
        gap.into_iter().chain(self.calls.into_iter().map(|(_, call)| call)).collect()
    }
}

fn pending(title: String) -> PastToolCall {
    PastToolCall { title, input: None, kind: "other".into(), status: "pending".into() }
}

/// What the protocol calls a value of one of its enums.
pub(super) fn wire_name(value: impl serde::Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or("unknown").to_owned()
}
