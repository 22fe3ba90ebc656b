//! Reading what `watch arm --json` prints.

use anyhow::{Context, Result};
use serde::Deserialize;

#[derive(Deserialize)]
pub(crate) struct Notice {
    pub(crate) text: String,
    /// How many lines were heard.
    pub(crate) count: u64,
    /// The newest of them.
    pub(crate) lines: Vec<String>,
}

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum Event {
    Notice(Notice),
    #[serde(other)]
    Other,
}

pub(crate) fn notices(output: &str) -> Result<Vec<Notice>> {
    let mut notices = Vec::new();
    for line in output.lines() {
        let event = serde_json::from_str(line).with_context(|| format!("not an event: {line}"))?;
        if let Event::Notice(notice) = event {
            notices.push(notice);
        }
    }
    Ok(notices)
}
