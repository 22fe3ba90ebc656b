//! Which options each audience has, so that no hint names one that its reader cannot set.

use watch_core::{Audience, Mention};

use super::{Limits, WatchSpec};

/// Spells the options and commands in one of our own texts for `audience`, and leaves out advice
/// that it cannot follow. A text that is spelled already stays as it is.
pub fn spell(audience: Audience, text: &str) -> String {
    audience.spell_with(text, |key| {
        let is_available = if WatchSpec::keys().any(|known| known == key) {
            audience != Audience::Model
                || key == "file"
                || WatchSpec::tool_options().contains_key(key)
        } else if serde_json::json!(Limits::default()).get(key).is_some() {
            // Limits are set where the host is, not where a watch is armed.
            audience == Audience::Author
        } else {
            return Mention::Other;
        };
        if is_available { Mention::Available } else { Mention::Unavailable }
    })
}
