//! An incident with a person in charge: the agent asks, the hook tells, the person answers, and the
//! report shows it all.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::release_check::daemon::{self, BRIEF, Daemon};
use crate::release_check::install::Installs;
use crate::release_check::report::Sheet;
use crate::release_check::stage::{LOG, Stage};
use crate::release_check::{gemini, opencode, wait};

pub(super) fn with_opencode(
    stage: &mut Stage,
    installs: &Installs,
    sheet: &mut Sheet,
) -> Result<()> {
    opencode::set_up(stage, installs, json!({}))?;
    stage.write("home/.config/opencode/opencode.json", r#"{"permission": {"bash": "ask"}}"#)?;
    run(stage, &opencode::ACP_COMMAND, "bash", sheet)
}

pub(super) fn with_gemini(stage: &mut Stage, installs: &Installs, sheet: &mut Sheet) -> Result<()> {
    gemini::set_up(stage, installs)?;
    gemini::trust_project(stage)?;
    run(stage, &["gemini", "--acp"], "run_shell_command", sheet)
}

fn run(stage: &Stage, agent: &[&str], shell: &str, sheet: &mut Sheet) -> Result<()> {
    let rest = format!(
        "permissions = 'ask'\n[limits]\nwakes = 9\n[[watch]]\nlabel = 'shop'\nfile = 'project/{LOG}'"
    );
    let profile = daemon::write_profile(stage, agent, &rest)?;
    fs::write(&profile, format!("on_trouble = 'cat >>pages'\n{}", fs::read_to_string(&profile)?))?;
    let mut daemon = Daemon::start(stage, &profile)?;
    stage.model.expect(BRIEF)?.say("On watch.")?;
    let incident = Incident { stage, daemon: &daemon, shell };
    sheet.check("asks, pages, runs once approved", || incident.approve())?;
    sheet.check("does not run once denied", || incident.deny())?;
    sheet.check("SIGTERM: exit 0, agent gone", || daemon.shut_down())?;
    sheet.check("the report shows it all", || report(&daemon))
}

struct Incident<'a> {
    stage: &'a Stage,
    daemon: &'a Daemon<'a>,
    /// The harness's name for its shell tool.
    shell: &'a str,
}

impl Incident<'_> {
    fn approve(&self) -> Result<()> {
        let id = self.ask_to_make("restarted", "ERROR the database is stuck")?;
        let page = self.daemon.run(&["report"])?;
        ensure!(page.contains(&format!("watch approve {id}")), "the report has no {id}");
        self.daemon.run(&["approve", &id])?;
        self.stage.model.next()?.say("The database runs again.")?;
        ensure!(self.has_made("restarted"), "the approved command did not run");
        ensure!(self.daemon.run(&["approve", &id]).is_err(), "a second answer was taken");
        self.daemon.rest()
    }

    fn deny(&self) -> Result<()> {
        let id = self.ask_to_make("dropped", "ERROR the table is corrupt")?;
        self.daemon.run(&["deny", &id])?;
        // One harness ends the turn here, and another lets its model have a last word.
        wait::until("the turn's end", || {
            self.stage.model.try_next().map(|request| request.say("I leave it.")).transpose()?;
            Ok(self.daemon.status()?.is_idle)
        })?;
        ensure!(!self.has_made("dropped"), "the denied command ran");
        self.daemon.run(&["status", "--check"]).map(drop)
    }

    /// Has the model answer `line` with a command that makes `file`. Returns the id in the page.
    fn ask_to_make(&self, file: &str, line: &str) -> Result<String> {
        self.daemon.rest()?;
        let command = format!("touch {file}");
        let arguments = json!({"command": command, "description": "Mends the shop"});
        self.stage.wake_with(line)?.0.call(self.shell, arguments)?;
        let find_page = || {
            let pages = fs::read_to_string(self.stage.path("pages")).ok()?;
            serde_json::from_str::<Value>(pages.lines().find(|it| it.contains(&command))?).ok()
        };
        wait::until("a page that names the command", || Ok(find_page().is_some()))?;
        ensure!(!self.has_made(file), "the command ran before anyone had answered");
        find_page().and_then(|page| page["id"].as_str().map(str::to_owned)).context("no id")
    }

    fn has_made(&self, file: &str) -> bool {
        self.stage.project().join(file).exists()
    }
}

fn report(daemon: &Daemon) -> Result<()> {
    let page = daemon.run(&["report"])?;
    for part in [
        "ERROR the database is stuck",
        "touch restarted",
        "approved by the operator",
        "The database runs again.",
        "touch dropped",
        "denied by the operator",
    ] {
        ensure!(page.contains(part), "the report lacks {part:?}");
    }
    Ok(())
}
