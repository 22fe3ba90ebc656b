//! The two wire formats in which harnesses talk to a model.

use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub(super) enum Dialect {
    /// OpenAI's, which dsh 0.1.0 speaks.
    ChatCompletions,
    /// Anthropic's, which dsh speaks from 0.1.7. opencode is set to it, so that it is exercised.
    Messages,
}

pub(super) enum Reply<'a> {
    Text(&'a str),
    Call { id: String, tool: &'a str, arguments: Value },
}

impl Dialect {
    pub(super) fn of_url(url: &str) -> Option<Self> {
        match url.split('?').next()?.rsplit('/').next()? {
            "completions" => Some(Self::ChatCompletions),
            "messages" => Some(Self::Messages),
            _ => None,
        }
    }

    /// The reply as server-sent events.
    pub(super) fn stream(self, reply: &Reply) -> String {
        match self {
            Self::ChatCompletions => completions_stream(reply),
            Self::Messages => messages_stream(reply),
        }
    }
}

pub(super) fn messages(body: &Value) -> &[Value] {
    body["messages"].as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn news(body: &Value) -> String {
    let latest = messages(body).rsplit(|message| message["role"] == "assistant").next();
    join_texts(latest.into_iter().flatten().filter(|message| message["role"] != "system"))
}

pub(super) fn system_prompt(body: &Value) -> String {
    let inline = messages(body).iter().filter(|message| message["role"] == "system");
    join_texts(inline.chain([&body["system"]]))
}

pub(super) fn tool_names(body: &Value) -> Vec<&str> {
    let tools = body["tools"].as_array().into_iter().flatten();
    tools.filter_map(|tool| tool.get("function").unwrap_or(tool)["name"].as_str()).collect()
}

fn join_texts<'a>(values: impl Iterator<Item = &'a Value>) -> String {
    values.map(text_of).collect::<Vec<_>>().join("\n")
}

/// In both formats content is a string or a list of blocks, and a block may hold more content.
fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(blocks) => join_texts(blocks.iter()),
        Value::Object(block) => {
            join_texts(block.get("text").into_iter().chain(block.get("content")))
        }
        _ => String::new(),
    }
}

fn completions_stream(reply: &Reply) -> String {
    let (delta, finish_reason) = match reply {
        Reply::Text(text) => (json!({"role": "assistant", "content": text}), "stop"),
        Reply::Call { id, tool, arguments } => {
            let function = json!({"name": tool, "arguments": arguments.to_string()});
            let call = json!({"index": 0, "id": id, "type": "function", "function": function});
            (json!({"role": "assistant", "tool_calls": [call]}), "tool_calls")
        }
    };
    let chunk = json!({
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    });
    format!("data: {chunk}\n\ndata: [DONE]\n\n")
}

fn messages_stream(reply: &Reply) -> String {
    let (block, delta, stop_reason) = match reply {
        Reply::Text(text) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
        Reply::Call { id, tool, arguments } => (
            json!({"type": "tool_use", "id": id, "name": tool, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": arguments.to_string()}),
            "tool_use",
        ),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({"id": "msg", "model": "scripted", "role": "assistant", "content": [], "usage": usage});
    let events = [
        ("message_start", json!({"message": message})),
        ("content_block_start", json!({"index": 0, "content_block": block})),
        ("content_block_delta", json!({"index": 0, "delta": delta})),
        ("content_block_stop", json!({"index": 0})),
        ("message_delta", json!({"delta": {"stop_reason": stop_reason}, "usage": usage})),
        ("message_stop", json!({})),
    ];
    let frames = events.map(|(name, mut data)| {
        data["type"] = name.into();
        format!("event: {name}\ndata: {data}\n\n")
    });
    frames.concat()
}
