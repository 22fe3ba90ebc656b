//! The `watch` binary: arguments, rendering and MCP.

mod allocator;
mod amounts;
mod args;
mod arm;
mod console;
mod doctor;
mod failure;
mod findings;
mod handoff;
mod harness;
mod homes;
mod hosting;
mod init;
mod mcp;
mod remote;
mod replay;
mod setup;
mod signals;

use std::process::ExitCode;

use clap::CommandFactory;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use args::{Cli, Command};
use failure::{FAILED, Failure};

fn main() -> ExitCode {
    allocator::keep_little_in_reserve();
    watch_core::KnownSecrets::in_variables(std::env::vars_os()).keep_forever();
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let Err(failure) =
        handoff::unless_ours(&arguments).and_then(|()| run(Cli::parse_or_exit().command))
    else {
        return ExitCode::SUCCESS;
    };
    if !failure.message.is_empty() {
        console::tell(&failure.message);
    }
    failure.status.into()
}

fn run(command: Command) -> Result<(), Failure> {
    // A task that died alone would leave a process that looks alive and hears nothing.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::abort();
    }));
    let level: Option<tracing::Level> =
        std::env::var("WATCH_LOG").ok().and_then(|level| level.parse().ok());
    // The NATS client logs each failed attempt as an error, where we say once what is wrong.
    let targets = Targets::new()
        .with_default(LevelFilter::TRACE)
        .with_target("async_nats", LevelFilter::from(level));
    tracing_subscriber::fmt()
        .with_writer(|| console::SafeStderr)
        .with_max_level(level.unwrap_or(tracing::Level::ERROR))
        .finish()
        .with(targets)
        .init();
    // One thread is enough for gigabytes a second, and has no workers to wake while idle.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime =
        runtime.map_err(|error| Failure::new(FAILED, format!("cannot start: {error}")))?;
    let outcome = runtime.block_on(dispatch(command));
    // A read of stdin cannot be cancelled, so it is not waited for.
    runtime.shutdown_background();
    outcome
}

async fn dispatch(command: Command) -> Result<(), Failure> {
    match command {
        Command::Arm(arm) => {
            arm.check_delivery()?;
            if arm.is_detached() { remote::arm(&arm).await } else { arm::run(&arm).await }
        }
        Command::Daemon { profile, new_session } => hosting::daemon(&profile, new_session).await,
        Command::Check { schema: true, .. } => {
            console::print(format!("{:#}", watch_daemon::Profile::schema())).await
        }
        Command::Check { profile, json, .. } => hosting::check(&profile, json).await,
        Command::Replay(replay) => replay::run(&replay).await,
        Command::Remote(command) => remote::run(command).await,
        Command::Setup(setup) => setup::run(&setup).await,
        Command::Init(init) => init::run(&init).await,
        Command::Doctor(doctor) => doctor::run(&doctor).await,
        Command::Mcp(mcp) => mcp::run(&mcp).await,
        Command::Hook => mcp::claude::run_hook().await,
        Command::Serve { tools: true, limits } => mcp::plugin::serve(&limits).await,
        Command::Serve { limits, .. } => hosting::serve(&limits).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "watch", &mut script);
            console::print(String::from_utf8_lossy(&script).trim_end()).await
        }
        Command::WriteManPages { folder } => clap_mangen::generate_to(Cli::command(), &folder)
            .map_err(|error| {
                Failure::new(
                    FAILED,
                    format!("cannot write man pages to {}: {error}", folder.display()),
                )
            }),
    }
}
