//! Starting a command on pipes or terminals.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::process::Stdio;

use tokio::net::unix::pipe::{self, Receiver};
use tokio::process::{Child, ChildStdin, Command};

use crate::{CommandOptions, OpenError, ProcessGroup};

/// Wide, because programs wrap or cut their lines to fit.
const TERMINAL_COLUMNS: u16 = 200;
const TERMINAL_ROWS: u16 = 50;

pub(super) struct Spawned {
    pub child: Child,
    pub group: ProcessGroup,
    /// Kept apart from the child, since waiting for a child closes its stdin.
    pub stdin: Option<ChildStdin>,
    pub outputs: Vec<Receiver>,
}

pub(super) fn spawn(options: &CommandOptions) -> Result<Spawned, OpenError> {
    let program = options.argv.first().filter(|program| !program.is_empty());
    let program = program.ok_or(OpenError::EmptyCommand)?;
    // Spawning reports a missing folder as if the program were missing.
    if let Some(workdir) = options.workdir.as_ref().filter(|workdir| !workdir.is_dir()) {
        return Err(OpenError::Workdir(workdir.clone()));
    }
    try_spawn(program, options).map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound => OpenError::ProgramNotFound(program.clone()),
        _ => OpenError::Spawn { program: program.clone(), cause },
    })
}

fn try_spawn(program: &str, options: &CommandOptions) -> io::Result<Spawned> {
    let mut wiring = Wiring { pty: options.pty, outputs: Vec::new(), terminal: None };
    let stdout = if options.stderr_only { Stdio::null() } else { wiring.connect()? };
    let stderr = wiring.connect()?;
    let (mut child, group) = match wiring.terminal {
        Some(terminal) => {
            let command = on_terminal(program, options).stdout(stdout).stderr(stderr);
            let child = command.spawn(terminal).map_err(into_io_error)?;
            let group = ProcessGroup::of_session(&child)?;
            (child, group)
        }
        None => ProcessGroup::spawn(on_pipes(program, options).stdout(stdout).stderr(stderr))?,
    };
    Ok(Spawned { stdin: child.stdin.take(), child, group, outputs: wiring.outputs })
}

fn on_pipes(program: &str, options: &CommandOptions) -> Command {
    let mut command = Command::new(program);
    command.args(&options.argv[1..]);
    command.stdin(if options.hold_stdin { Stdio::piped() } else { Stdio::null() });
    if let Some(workdir) = &options.workdir {
        command.current_dir(workdir);
    }
    if let Some(env) = options.env.clone() {
        command.env_clear().envs(env);
    }
    command
}

fn on_terminal(program: &str, options: &CommandOptions) -> pty_process::Command {
    let mut command = pty_process::Command::new(program).args(&options.argv[1..]);
    if let Some(workdir) = &options.workdir {
        command = command.current_dir(workdir);
    }
    match options.env.clone() {
        Some(env) => command.env_clear().envs(env),
        None => command,
    }
}

/// Gives each heard output a pipe or terminal of its own, so that their lines never mix.
struct Wiring {
    pty: bool,
    outputs: Vec<Receiver>,
    /// The first terminal, which is also the command's stdin and controlling terminal.
    terminal: Option<pty_process::Pts>,
}

impl Wiring {
    /// Returns the command's end of a new output.
    fn connect(&mut self) -> io::Result<Stdio> {
        let (theirs, ours) = if self.pty {
            self.open_terminal()?
        } else {
            let (sender, receiver) = pipe::pipe()?;
            (sender.into_blocking_fd()?, receiver)
        };
        self.outputs.push(ours);
        Ok(theirs.into())
    }

    fn open_terminal(&mut self) -> io::Result<(OwnedFd, Receiver)> {
        let (pty, pts) = pty_process::open().map_err(io::Error::other)?;
        let size = pty_process::Size::new(TERMINAL_ROWS, TERMINAL_COLUMNS);
        pty.resize(size).map_err(io::Error::other)?;
        let theirs = pts.as_fd().try_clone_to_owned()?;
        self.terminal.get_or_insert(pts);
        Ok((theirs, Receiver::from_owned_fd_unchecked(pty.into())?))
    }
}

fn into_io_error(error: pty_process::Error) -> io::Error {
    match error {
        pty_process::Error::Io(cause) => cause,
        other => io::Error::other(other),
    }
}
