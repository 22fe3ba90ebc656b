//! A profile's agent, for telling which harness it is and how that is started.

use watch_daemon::Agent;

pub(crate) struct AgentCommand {
    pub(crate) launch: Agent,
    /// Its command, split as a shell would.
    pub(crate) words: Vec<String>,
}

impl AgentCommand {
    pub(crate) fn of(launch: Agent) -> Self {
        let words = match &launch.command {
            watch_jobs::CommandLine::Shell(line) => shlex::split(line).unwrap_or_default(),
            command => command.argv(),
        };
        Self { launch, words }
    }

    /// Whether a word names `program`, as a path or as a package for `npx`.
    pub(crate) fn runs(&self, program: &str) -> bool {
        self.words.iter().any(|word| {
            let name = word.rsplit('/').next().unwrap_or(word);
            name.split('@').next() == Some(program)
        })
    }

    pub(crate) fn has_word_starting(&self, starts: &[&str]) -> bool {
        self.words.iter().any(|word| starts.iter().any(|start| word.starts_with(start)))
    }
}
