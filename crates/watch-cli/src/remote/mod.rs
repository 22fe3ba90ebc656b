//! The commands that address a daemon.

mod connect;
pub(crate) mod texts;

use std::io::IsTerminal;
use std::time::Duration;

use serde_json::{Value, json};
use watch_daemon::Client;
use watch_jobs::{Span, WatchSpec};

use crate::args::{Arm, Query, Remote, with_flag_names};
use crate::console::{print, print_wake, reader_gone, tell};
use crate::failure::{FAILED, Failure, READER_GONE, TIMED_OUT};
pub(crate) use connect::Daemon;

const FROZEN_AFTER: Duration = Duration::from_secs(5);

/// A request to arm `spec` as if it ran here: in this folder, and with this environment.
pub(crate) fn arming(spec: &WatchSpec) -> Result<Value, Failure> {
    let cwd = std::env::current_dir()
        .map_err(|error| Failure::refused(format!("the current folder is gone: {error}")))?;
    let as_text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        Some((name.into_string().ok()?, value.into_string().ok()?.into()))
    };
    let env = spec
        .command
        .is_some()
        .then(|| std::env::vars_os().filter_map(as_text).collect::<serde_json::Map<_, _>>());
    let unsendable = |error| Failure::refused(format!("{error}; a daemon needs paths in UTF-8"));
    let (spec, cwd) = (
        serde_json::to_value(spec).map_err(unsendable)?,
        serde_json::to_value(cwd).map_err(unsendable)?,
    );
    Ok(json!({"op": "arm", "watch": spec, "cwd": cwd, "env": env}))
}

pub(crate) async fn arm(arm: &Arm) -> Result<(), Failure> {
    let spec = arm.spec();
    // A mistake should not leave a daemon behind.
    watch_jobs::Request::new("", spec.clone()).check(&Default::default())?;
    let client = Daemon::at(&arm.delivery.address)?.connect(true).await?;
    let armed = client.call(arming(&spec)?).await.map_err(Failure::from);
    let armed =
        armed.map_err(|failure| Failure::new(failure.status, with_flag_names(&failure.message)))?;
    if arm.delivery.json {
        let fields = armed
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, value)| (key.clone(), value.clone()));
        return print(Value::from_iter(
            [("event".to_owned(), json!("armed"))].into_iter().chain(fields),
        ))
        .await;
    }
    if std::io::stderr().is_terminal() || !armed["replaced"].is_null() {
        tell(texts::text(&armed["text"]));
    }
    print(texts::text(&armed["job"])).await
}

pub(crate) async fn run(command: Remote) -> Result<(), Failure> {
    let plain = |answer: &Value| texts::text(&answer["text"]).to_owned();
    match command {
        Remote::List(query) => list(&query).await,
        Remote::Status(query) => ask(&query, json!({"op": "status"}), texts::status).await,
        Remote::Kill { job, query } => ask(&query, json!({"op": "kill", "job": job}), plain).await,
        Remote::Output { job, wait, timeout, query } => {
            ask(
                &query,
                json!({"op": "output", "job": job, "wait": wait, "timeout_ms": millis(timeout)}),
                texts::output,
            )
            .await
        }
        Remote::Retry(query) => {
            ask(&query, json!({"op": "retry"}), |answer| {
                format!("{} wake(s) will be sent again", answer["wakes"])
            })
            .await
        }
        Remote::Say { text, query } => {
            ask(&query, json!({"op": "say", "text": text.join(" ")}), |_| {
                "sent; the answer goes to the journal".into()
            })
            .await
        }
        Remote::Wait { job, timeout, query } => {
            wait(&query, json!({"op": "wait", "job": job, "timeout_ms": millis(timeout)})).await
        }
    }
}

fn millis(timeout: Option<Span>) -> Option<u64> {
    timeout.map(|timeout| timeout.0.as_millis() as u64)
}

/// The daemon keeps a request's timeout. This one is for a daemon that is stopped or frozen.
async fn call(client: &Client, request: Value) -> Result<Value, Failure> {
    let Some(timeout) = request["timeout_ms"].as_u64().map(Duration::from_millis) else {
        return Ok(client.call(request).await?);
    };
    let answer = tokio::time::timeout(timeout + FROZEN_AFTER, client.call(request)).await;
    Ok(answer
        .map_err(|_| Failure::new(TIMED_OUT, "timed out, and the daemon does not answer"))??)
}

async fn ask(
    query: &Query,
    request: Value,
    words: impl Fn(&Value) -> String,
) -> Result<(), Failure> {
    let client = Daemon::at(&query.address)?.connect(false).await?;
    show(query, &call(&client, request).await?, words).await
}

async fn show(
    query: &Query,
    answer: &Value,
    words: impl Fn(&Value) -> String,
) -> Result<(), Failure> {
    if query.json { print(answer).await } else { print_wake(&words(answer)).await }
}

async fn list(query: &Query) -> Result<(), Failure> {
    let daemon = Daemon::at(&query.address)?;
    if daemon.is_default() && !daemon.place.has_state() {
        return show(query, &json!({"jobs": []}), texts::list).await;
    }
    ask(query, json!({"op": "list"}), texts::list).await
}

/// The wake is acknowledged only once it is printed. A default daemon that has stopped, as after
/// a reboot, is started again, since its watches may have something to say.
async fn wait(query: &Query, request: Value) -> Result<(), Failure> {
    let daemon = Daemon::at(&query.address)?;
    let client = daemon.connect(daemon.place.has_state()).await;
    let client = client.map_err(|failure| {
        Failure::new(FAILED, format!("nothing can arrive: {}", failure.message))
    })?;
    let wake = tokio::select! {
        wake = call(&client, request) => wake?,
        () = reader_gone() => return Err(Failure::quiet(READER_GONE)),
    };
    show(query, &wake, |wake| texts::text(&wake["text"]).to_owned()).await?;
    Ok(client.call(json!({"op": "read", "wake": wake["wake"]})).await.map(drop)?)
}
