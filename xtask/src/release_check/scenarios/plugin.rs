//! The plugin in a live dsh session.

use std::fs;
use std::time::Duration;

use anyhow::{Result, ensure};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::plain_calls;
use crate::release_check::acp::Session;
use crate::release_check::dsh;
use crate::release_check::install::Installs;
use crate::release_check::report::Sheet;
use crate::release_check::stage::{LOG, Stage};

pub(super) fn run(stage: &mut Stage, installs: &Installs, sheet: &mut Sheet) -> Result<()> {
    dsh::set_up(stage, installs)?;
    // Its braces would break a prompt section that took them for a variable.
    let standing = json!({"source": "file", "path": LOG, "pattern": "PROBE", "label": "{{probe}}"});
    // Through a launcher, so that the stage knows of each `watch serve`.
    stage.add_program("watch", &stage.binary)?;
    let binary = stage.path("bin/watch");
    let config = json!({"binary": binary, "maxConsecutiveWakes": 10, "autoArm": [standing]});
    sheet.check("watch setup, watch doctor", || dsh::add_plugin(stage, "acp", config))?;
    let mut session = sheet.check("boot", || Session::open(stage, &dsh::ACP_COMMAND))?;
    sheet.check("arms a watch beside a standing one", || arm(stage, &mut session))?;
    sheet.check("idle, and silence on other lines", || {
        stage.log("INFO all is well")?;
        stage.model.stays_quiet()
    })?;
    sheet.timed("is woken, reads job_output", || wake(stage))?;
    sheet.check("catch-up after a failed turn", || stranded(stage))?;
    sheet.check("job_kill, then silence", || disarm(stage, &mut session))?;
    sheet.check("a failed command: one request", || failure(stage, &mut session))?;
    sheet.timed("listens to a running job", || running_job(stage, &mut session))?;
    plain_calls::while_idle(stage, sheet, |_, call| {
        one_call(stage, &mut session, "watch", call, "Watch armed")
    })?;
    sheet.check("dsh exits: no request, no process", || exit(stage, &mut session))
}

fn arm(stage: &Stage, session: &mut Session) -> Result<()> {
    session.prompt("Watch the log.")?;
    let request = stage.model.expect("Watch the log.")?;
    let prompt = request.system_prompt();
    ensure!(prompt.contains("{{probe}}: Watch armed (watch-1)"), "no standing watch in:\n{prompt}");
    request.call(
        "watch",
        json!({"source": "file", "path": LOG, "pattern": "ERROR", "label": "app"}),
    )?;
    stage.model.expect("Watch armed (watch-2) on file")?.call("job_list", json!({}))?;
    stage.model.expect("watch-2 [watch] running — app")?.say("Watching.")?;
    session.answer().map(drop)
}

fn wake(stage: &Stage) -> Result<Duration> {
    let (request, latency) = stage.wake_with("ERROR payment declined")?;
    request.has("[watch app · watch-2] 1 line:")?;
    request.call("job_output", json!({"job_id": "watch-2"}))?;
    stage.model.expect("ERROR payment declined\n[status: running]")?.say("Read.")?;
    stage.model.stays_quiet().map(|()| latency)
}

fn stranded(stage: &Stage) -> Result<()> {
    let (failing, _) = stage.wake_with("ERROR before the key expires")?;
    stage.log("ERROR during the turn")?;
    stage.model.stays_quiet()?;
    failing.refuse()?;
    let catch_up = stage.model.next()?;
    catch_up.has_times("ERROR during the turn", 1)?;
    catch_up.say("Caught up.")?;
    stage.model.stays_quiet()
}

fn disarm(stage: &Stage, session: &mut Session) -> Result<()> {
    let kill = json!({"job_id": "watch-2"});
    one_call(stage, session, "job_kill", kill, "requested cancellation of job watch-2")?;
    stage.log("ERROR after the disarm")?;
    stage.model.stays_quiet()?;
    let (request, _) = stage.wake_with("PROBE")?;
    request.has_times("after the disarm", 0)?;
    request.say("Still here.")?;
    stage.model.stays_quiet()
}

fn failure(stage: &Stage, session: &mut Session) -> Result<()> {
    let command = "until [ -e go ]; do sleep 0.05; done; echo no such $((6 * 7)) >&2; exit 3";
    let watch = json!({"source": "command", "command": command, "pattern": "Ready"});
    one_call(stage, session, "watch", watch, "Watch armed (watch-3) on command")?;
    fs::write(stage.project().join("go"), "")?;
    let request = stage.model.expect("[status: failed, stream died (exit code: 3)]")?;
    request.has_times("no such 42", 1)?;
    request.has_times("background job", 1)?;
    request.say("It failed.")?;
    stage.model.stays_quiet()
}

fn running_job(stage: &Stage, session: &mut Session) -> Result<Duration> {
    let command = format!("tail -n 0 -f {LOG} & until [ -e stop ]; do sleep 0.05; done; kill $!");
    let bash = json!({"command": command, "description": "Serve", "run_in_background": true});
    one_call(stage, session, "bash", bash, "bash-1")?;
    let watch = json!({"job_id": "bash-1", "pattern": "listening"});
    one_call(stage, session, "watch", watch, "output of job bash-1")?;
    stage.log("starting")?;
    stage.model.stays_quiet()?;
    let (request, latency) = stage.wake_with("listening on 8080")?;
    request.call("job_output", json!({"job_id": "bash-1"}))?;
    stage.model.expect("listening on 8080\n")?.say("It is up.")?;
    stage.model.stays_quiet()?;
    fs::write(stage.project().join("stop"), "")?;
    stage.model.expect("background job bash-1")?.say("It ended.")?;
    stage.model.stays_quiet().map(|()| latency)
}

fn exit(stage: &Stage, session: &mut Session) -> Result<()> {
    session.agent.stop(Signal::SIGTERM)?;
    stage.programs_end()?;
    stage.model.stays_quiet()
}

/// A turn in which the model calls one tool, whose result must hold `result`.
fn one_call(
    stage: &Stage,
    session: &mut Session,
    tool: &str,
    arguments: Value,
    result: &str,
) -> Result<()> {
    let prompt = format!("Call {tool}.");
    session.prompt(&prompt)?;
    stage.model.expect(&prompt)?.call(tool, arguments)?;
    stage.model.expect(result)?.say("Done.")?;
    session.answer().map(drop)
}
