//! The defaults of a watch that a model arms.

use super::{CommandLine, Limits};
use crate::Request;

impl Request {
    /// Gives it the defaults of a model's watch: bash, as in a model's shell tool, and a bound on
    /// its notices. A `max_events` that somebody has set ends it. Without one it takes a cooldown,
    /// unless it `is_standing`, which is an operator's choice that came through the model's tool.
    pub fn apply_model_defaults(&mut self, limits: &Limits, is_standing: bool) {
        self.prefers_bash = true;
        // A server that a model waits for is meant to keep running.
        if !self.spec.tells_when_ready() {
            self.spec_mut().max_events = self.spec.max_events.or(limits.max_events);
        }
        self.cools_down = self.spec.max_events.is_none() && !is_standing;
    }

    /// The program and arguments that run `command` for it.
    pub(super) fn argv(&self, command: &CommandLine) -> Vec<String> {
        match command {
            CommandLine::Shell(text) if self.prefers_bash && self.has_bash() => {
                vec!["bash".into(), "-c".into(), text.clone()]
            }
            _ => command.argv(),
        }
    }

    fn has_bash(&self) -> bool {
        let path = match &self.env {
            Some(env) => env.iter().find(|(name, _)| name == "PATH").map(|(_, path)| path.into()),
            None => std::env::var_os("PATH"),
        };
        which::which_in_global("bash", path).is_ok_and(|mut found| found.next().is_some())
    }
}
