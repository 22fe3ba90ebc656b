//! What somebody asks to have muted, and why.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Who asked for a mute.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MuteAuthor {
    /// A person, or a person's script.
    #[default]
    Operator,
    /// A model.
    Model,
}

/// A request to [mute](crate::Hub::mute).
#[derive(Debug, Clone, Copy, Default)]
pub struct MuteOrder<'a> {
    /// An id or a label. Default: each of the owner's jobs that is running and is no queue.
    pub job: Option<&'a str>,
    /// Only the lines that match, urgent or not. Default: all that are not urgent.
    pub pattern: Option<&'a str>,
    /// Only the lines of this file or host.
    pub origin: Option<&'a str>,
    /// For how long.
    pub duration: Duration,
    /// Who asks.
    pub author: MuteAuthor,
    /// Why, as one masked line.
    pub reason: Option<&'a str>,
}

/// A file or a host, as a person names it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct OriginName {
    pub(crate) name: String,
    /// Whether the job's origins are subjects, and not files.
    pub(crate) is_subject: bool,
}

impl OriginName {
    /// A file may be named by a longer path than notices show, and a subject by its last tokens.
    pub(crate) fn names(&self, origin: &str) -> bool {
        if self.is_subject {
            ends_in(origin, &self.name, '.')
        } else {
            ends_in(&self.name, origin, '/')
        }
    }

    /// Whether it names the one file that a job follows.
    pub(crate) fn names_path(&self, path: &str) -> bool {
        self.names(path) || ends_in(path, &self.name, '/')
    }
}

fn ends_in(whole: &str, end: &str, separator: char) -> bool {
    whole.strip_suffix(end).is_some_and(|start| start.is_empty() || start.ends_with(separator))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_matches_only_at_a_boundary() {
        for (name, is_subject, origin, matches) in [
            ("web-2.log", false, "web-2.log", true),
            ("/var/log/web-2.log", false, "web-2.log", true),
            ("/var/log/web-2.log", false, "2.log", false),
            ("log", false, "web-2.log", false),
            ("app.log", false, "eu/app.log", false),
            ("web-2", true, "wakes.web-2", true),
            ("wakes.web-2", true, "wakes.web-2", true),
            ("web-2", true, "wakes.old-web-2", false),
            ("web-2", true, "wakes.web-20", false),
        ] {
            let given = OriginName { name: name.into(), is_subject };
            assert_eq!(given.names(origin), matches, "{name} for {origin}");
        }
    }
}
