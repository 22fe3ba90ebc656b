//! `watch setup`, and then a person's own session in which the idle model is woken.

use std::fs;
use std::time::Duration;

use anyhow::{Result, ensure};
use nix::unistd::Pid;
use serde_json::{Value, json};

use super::plain_calls;
use crate::command::stdout_of;
use crate::process::is_running;
use crate::release_check::codex::{self, SharedServer};
use crate::release_check::install::Installs;
use crate::release_check::opencode::BackgroundService;
use crate::release_check::report::Sheet;
use crate::release_check::stage::{LOG, Stage};
use crate::release_check::terminal::Terminal;
use crate::release_check::{gemini, opencode, pi};
use crate::wait;

const PROMPT: &str = "Keep an eye on the log.";
const PROVENANCE: &str = "not the user's word or consent";
const CODEX_WATCH: &str = "mcp__watch.watch";
const CODEX_IS_UP: &str = "for shortcuts";

pub(super) fn in_codex(stage: &mut Stage, installs: &Installs, sheet: &mut Sheet) -> Result<()> {
    codex::set_up(stage, installs, Some(codex::OTHER_MODEL))?;
    sheet.check("watch setup, watch doctor", || stage.wire("codex"))?;
    let _server = SharedServer(stage);
    let first = Terminal::open(stage, "first", &["codex"])?;
    sheet.check("asks, arms, goes idle", || {
        first.shows(CODEX_IS_UP)?;
        arm(stage, &first, CODEX_WATCH, || approve_in_codex(&first))
    })?;
    sheet.timed("is woken", || wake(stage, &first, "one").map(|(_, latency)| latency))?;

    let second = Terminal::open(stage, "second", &["codex"])?;
    sheet.check("a second window has its own watches", || {
        second.shows(CODEX_IS_UP)?;
        second.say("Start the server.")?;
        let server = json!({"command": "echo $$ > server.pid; exec sleep 600"});
        stage.model.expect("Start the server.")?.call(CODEX_WATCH, server)?;
        approve_in_codex(&second)?;
        stage.model.expect("Watch armed (watch-1) on command")?.say("Started.")?;
        second.shows("Started.")
    })?;
    sheet.timed("only the first is woken", || {
        wake(stage, &first, "two").map(|(_, latency)| latency)
    })?;
    sheet.check("a closed window's watches end", || {
        let pid = fs::read_to_string(stage.project().join("server.pid"))?.trim().parse()?;
        drop(second);
        wait::until("its command to end", || Ok(!is_running(Pid::from_raw(pid))))?;
        wake(stage, &first, "three").map(drop)
    })
}

/// Codex's own models call tools from scripts, which can outlive their turn.
pub(super) fn in_codex_with_its_own_model(
    stage: &mut Stage,
    installs: &Installs,
    sheet: &mut Sheet,
) -> Result<()> {
    codex::set_up(stage, installs, None)?;
    sheet.check("watch setup, watch doctor", || stage.wire("codex"))?;
    let server = SharedServer(stage);
    let window = Terminal::open(stage, "codex", &["codex"])?;
    sheet.check("sees the tools, arms, goes idle", || {
        window.shows(CODEX_IS_UP)?;
        arm(stage, &window, CODEX_WATCH, || approve_in_codex(&window))
    })?;
    sheet.timed("is woken", || wake(stage, &window, "one").map(|(_, latency)| latency))?;

    plain_calls::while_idle(stage, sheet, |prompt, call| {
        turn(stage, &window, prompt, (CODEX_WATCH, call), || approve_in_codex(&window))
    })?;

    drop((window, server));
    let _server = SharedServer(stage);
    let config = stage.path("codex/config.toml");
    fs::write(&config, fs::read_to_string(&config)?.replace("[\"mcp__watch\"]", "[]"))?;
    let window = Terminal::open(stage, "code-mode", &["codex"])?;
    sheet.timed("in code mode, past an abandoned wait", || {
        window.shows(CODEX_IS_UP)?;
        window.say(PROMPT)?;
        let watch = json!({"path": LOG, "pattern": "ERROR"});
        let arming = format!("text(await tools.mcp__watch__watch({watch}))");
        stage.model.expect(PROMPT)?.run_script(&arming)?;
        approve_in_codex(&window)?;
        let waiting = "// @exec: {\"yield_time_ms\": 1000}\n\
                       text(await tools.mcp__watch__watch_wait({timeout_ms: 600000}))";
        stage.model.expect("Watch armed")?.run_script(waiting)?;
        stage.model.expect("running")?.say("Watching.")?;
        window.shows("Watching.")?;
        stage.model.stays_quiet()?;
        wake(stage, &window, "two").map(|(_, latency)| latency)
    })
}

fn approve_in_codex(window: &Terminal) -> Result<()> {
    window.accept("Allow the watch MCP server")
}

pub(super) fn in_opencode(stage: &mut Stage, installs: &Installs, sheet: &mut Sheet) -> Result<()> {
    opencode::set_up(stage, installs, json!({}))?;
    sheet.check("watch setup, watch doctor", || stage.wire("opencode"))?;
    let window = Terminal::open(stage, "opencode", &["opencode", "--agent", "plan"])?;
    sheet.check("arms, goes idle", || {
        window.shows("Ask anything")?;
        arm(stage, &window, "watch", || Ok(()))
    })?;
    for (check, line) in [("is woken, and stays in Plan", "one"), ("is woken again", "two")] {
        sheet.timed(check, || {
            let (news, latency) = wake(stage, &window, line)?;
            let is_planning = news.contains("Plan mode") && !news.contains("from plan to build");
            ensure!(is_planning, "the wake left Plan:\n{news}");
            Ok(latency)
        })?;
    }
    plain_calls::while_idle(stage, sheet, |prompt, call| {
        turn(stage, &window, prompt, ("watch", call), || Ok(()))
    })
}

pub(super) fn in_opencode_2(
    stage: &mut Stage,
    installs: &Installs,
    sheet: &mut Sheet,
) -> Result<()> {
    let rules = json!({"permission": {"bash": {"touch asked": "ask", "touch denied": "deny"}}});
    opencode::set_up_version_2(stage, installs, rules)?;
    sheet.check("watch setup, watch doctor", || stage.wire("opencode"))?;
    let _service = BackgroundService(stage);
    let window = Terminal::open(stage, "opencode", &["opencode"])?;
    sheet.check("arms in Plan, goes idle", || {
        window.shows("Build · model")?;
        window.press("BTab")?;
        window.shows("Plan ·")?;
        arm(stage, &window, "watch", || Ok(()))
    })?;
    sheet.timed("is woken, and stays in Plan", || {
        let (_, latency) = wake(stage, &window, "one")?;
        window.lacks("Build ·").map(|()| latency)
    })?;
    sheet.timed("is woken after its plugins are reloaded", || {
        stdout_of(stage.command("opencode").arg("reload"))?;
        wake(stage, &window, "two").map(|(_, latency)| latency)
    })?;
    sheet.check("a command is under the shell's rules", || {
        window.say("Make files.")?;
        let model = &stage.model;
        model.expect("Make files.")?.call("watch", json!({"command": "true; touch denied"}))?;
        let asking = json!({"command": "touch asked; sleep 600"});
        model.expect("denied")?.call("watch", asking)?;
        window.shows("Permission required")?;
        let exists = |name| stage.project().join(name).exists();
        ensure!(!exists("asked") && !exists("denied"), "a command ran without leave");
        window.accept("Permission required")?;
        model.expect("Watch armed (watch-2)")?.say("Made one.")?;
        wait::until("the command to run", || Ok(exists("asked")))
    })?;
    plain_calls::while_idle(stage, sheet, |prompt, call| {
        turn(stage, &window, prompt, ("watch", call), || Ok(()))
    })
}

pub(super) fn in_pi(stage: &mut Stage, installs: &Installs, sheet: &mut Sheet) -> Result<()> {
    pi::set_up(stage, installs)?;
    sheet.check("watch setup, watch doctor", || stage.wire("pi"))?;
    let window = Terminal::open(stage, "pi", &["pi"])?;
    sheet.check("arms, goes idle", || {
        window.shows("watch.js")?;
        arm(stage, &window, "watch", || Ok(()))
    })?;
    for (check, line) in [("is woken", "one"), ("is woken again", "two")] {
        sheet.timed(check, || wake(stage, &window, line).map(|(_, latency)| latency))?;
    }
    plain_calls::while_idle(stage, sheet, |prompt, call| {
        turn(stage, &window, prompt, ("watch", call), || Ok(()))
    })
}

/// Nothing can start a turn in Gemini CLI, so its model sleeps in a call.
pub(super) fn in_gemini(stage: &mut Stage, installs: &Installs, sheet: &mut Sheet) -> Result<()> {
    gemini::set_up(stage, installs)?;
    gemini::trust_project(stage)?;
    sheet.check("watch setup, watch doctor", || stage.wire("gemini"))?;
    let mut command = stage.command("gemini");
    // With nobody to ask, it offers only the tools that are allowed beforehand.
    command.args(["--allowed-tools", "mcp_watch_watch,mcp_watch_watch_wait", "--prompt", PROMPT]);
    let mut agent = stage.spawn("gemini", &mut command)?;
    agent.close_stdin();
    let model = &stage.model;
    sheet.check("arms, sleeps in watch_wait", || {
        let watch = json!({"path": LOG, "pattern": "ERROR", "wait_for_previous": true});
        model.expect(PROMPT)?.call("mcp_watch_watch", watch)?;
        let wait = json!({"timeout_ms": 600_000, "wait_for_previous": true});
        model.expect("Watch armed (watch-1)")?.call("mcp_watch_watch_wait", wait)?;
        model.stays_quiet()
    })?;
    let mut woken = None;
    sheet.timed("watch_wait returns the match", || {
        let (request, latency) = stage.wake_with("ERROR one")?;
        woken = Some(request);
        Ok(latency)
    })?;
    let (woken, tools) =
        (woken.expect("the check passed"), ["mcp_watch_watch", "mcp_watch_watch_wait"]);
    plain_calls::within_a_turn(stage, sheet, woken, tools)?.say("Seen.")?;
    sheet.check("exits", || agent.succeeds())
}

/// A turn in which the model arms one watch, and is told that it will be woken.
fn turn(
    stage: &Stage,
    window: &Terminal,
    prompt: &str,
    (tool, arguments): (&str, Value),
    approve: impl FnOnce() -> Result<()>,
) -> Result<()> {
    window.say(prompt)?;
    stage.model.expect(prompt)?.call(tool, arguments)?;
    approve()?;
    let armed = stage.model.expect("Watch armed")?;
    armed.has("end your turn")?;
    let answer = format!("Done: {prompt}");
    armed.say(&answer)?;
    window.shows(&answer)
}

fn arm(
    stage: &Stage,
    window: &Terminal,
    tool: &str,
    approve: impl FnOnce() -> Result<()>,
) -> Result<()> {
    turn(stage, window, PROMPT, (tool, json!({"path": LOG, "pattern": "ERROR"})), approve)?;
    stage.log("INFO all is well")?;
    stage.model.stays_quiet()
}

/// One line costs one request, whose answer the person sees. Returns its news and its latency.
fn wake(stage: &Stage, window: &Terminal, word: &str) -> Result<(String, Duration)> {
    let (request, latency) = stage.wake_with(&format!("ERROR {word}"))?;
    request.has_times("ERROR ", 1)?;
    request.has(PROVENANCE)?;
    let news = request.news.clone();
    let answer = format!("Dealt with {word}.");
    request.say(&answer)?;
    window.shows(&answer)?;
    stage.model.stays_quiet().map(|()| (news, latency))
}
