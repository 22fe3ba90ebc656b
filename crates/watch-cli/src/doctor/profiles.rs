//! A profile, and what is known to go wrong with its agent.

use watch_daemon::{Place, Profile};

use crate::failure::Failure;
use crate::findings::{FindingLevel, Findings};
use crate::harness::{self, AgentCommand};
use crate::homes::Homes;

pub(super) fn named_profiles(homes: &Homes) -> Vec<String> {
    let entries = homes.profiles.read_dir().into_iter().flatten().flatten();
    let name_of = |entry: std::fs::DirEntry| {
        Some(entry.file_name().to_str()?.strip_suffix(".toml")?.to_owned())
    };
    let mut names: Vec<_> = entries.filter_map(name_of).collect();
    names.sort();
    names
}

pub(super) fn check(name: &str, homes: &Homes, findings: &mut Findings) -> Result<(), Failure> {
    let profile = Profile::load(&Place::find(Some(name))?, None)?;
    let review = profile.review()?;
    for warning in &review.warnings {
        findings.add_message(FindingLevel::Note, warning);
    }
    if let Some(launch) = profile.agent {
        let agent = AgentCommand::of(launch);
        check_it_can_start(&agent, findings);
        for check_agent in harness::ALL.iter().filter_map(|harness| harness.check_agent) {
            check_agent(&agent, homes, findings)?;
        }
    }
    let agent = review.agent.as_deref().unwrap_or("no agent");
    findings.ok_unless_faulty(&format!("{} watch(es), {agent}", review.watches.len()));
    Ok(())
}

fn check_it_can_start(agent: &AgentCommand, findings: &mut Findings) {
    let workdir = &agent.launch.workdir;
    if !workdir.is_dir() {
        let text = format!("the agent cannot start in {}", workdir.display());
        return findings.fault(text, "create that folder, or change `workdir`");
    }
    let is_program = |word: &&String| !word.contains('=') && *word != "exec" && *word != "env";
    let Some(program) = agent.words.iter().find(is_program) else { return };
    let needs_a_shell = program.contains(['$', '~', '(', '{', '`'])
        || crate::handoff::SHELL_WORDS.contains(&program.as_str());
    if !needs_a_shell && which::which_in(program, std::env::var_os("PATH"), workdir).is_err() {
        findings.fault(
            format!("the agent's program `{program}` is not found"),
            "install it, or give its absolute path in [agent]",
        );
    }
}
