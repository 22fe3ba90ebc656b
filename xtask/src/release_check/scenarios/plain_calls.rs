//! What a model does first in any harness: a build with no options, and a timer.

use std::fs;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::release_check::model::Request;
use crate::release_check::report::Sheet;
use crate::release_check::stage::Stage;

const GO: &str = "build-may-go-on";
const REASON: &str = "error: cannot find module 42";
const NOTE: &str = "look at the deploy";
const END_YOUR_TURN: &str = "end your turn";

fn build() -> Value {
    let command = format!(
        "echo compiling; until [ -e {GO} ]; do sleep 0.05; done; \
         echo linking; echo error: cannot find module $((6 * 7)) >&2; exit 2"
    );
    json!({"command": command})
}

fn timer() -> Value {
    json!({"timer": "3s", "label": NOTE})
}

/// For a session that is woken. `turn` has the model make one call of `watch`, and end its turn.
pub(super) fn while_idle(
    stage: &Stage,
    sheet: &mut Sheet,
    mut turn: impl FnMut(&str, Value) -> Result<()>,
) -> Result<()> {
    let model = &stage.model;
    sheet.check("a plain call: one wake for a failing build", || {
        turn("Build it.", build())?;
        model.stays_quiet()?;
        fs::write(stage.project().join(GO), "")?;
        failure(stage)?.say("The build failed.")?;
        model.stays_quiet()
    })?;
    sheet.check("a timer wakes it", || {
        turn("Set a timer.", timer())?;
        model.expect(&format!("time is up: {NOTE}"))?.say("Time is up.")?;
        model.stays_quiet()
    })
}

/// For a run that ends with its turn, whose first request is `first`. `tools` are its names for
/// `watch` and `watch_wait`. Returns its last request.
pub(super) fn within_a_turn(
    stage: &Stage,
    sheet: &mut Sheet,
    first: Request,
    [watch, wait]: [&str; 2],
) -> Result<Request> {
    let model = &stage.model;
    let sleep = || {
        let armed = model.expect("Watch armed")?;
        ensure!(!armed.news.contains(END_YOUR_TURN), "the model was told:\n{}", armed.news);
        armed.call(wait, json!({"timeout_ms": 600_000}))
    };
    let failed = sheet.check("waits within its turn for a failing build", || {
        first.call(watch, build())?;
        sleep()?;
        model.stays_quiet()?;
        fs::write(stage.project().join(GO), "")?;
        failure(stage)
    })?;
    sheet.check("and for a timer", || {
        failed.call(watch, timer())?;
        sleep()?;
        model.expect(&format!("time is up: {NOTE}"))
    })
}

/// The one request that has both the end and its reason.
fn failure(stage: &Stage) -> Result<Request> {
    let request = stage.model.expect("exit code: 2")?;
    request.has_times(REASON, 1).map(|()| request)
}
