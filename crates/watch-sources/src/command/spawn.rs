//! Starting a command on pipes or terminals.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::process::Stdio;

use nix::libc;
use nix::sys::stat::{Mode, umask};
use tokio::net::unix::pipe::{self, Receiver};
use tokio::process::{Child, ChildStdin, Command};

use crate::group::Lineage;
use crate::{CommandOptions, OpenError, ProcessGroup};

/// Wide, because programs wrap or cut their lines to fit.
const TERMINAL_COLUMNS: u16 = 200;
const TERMINAL_ROWS: u16 = 50;

/// Python holds back what it prints to a pipe, unless this is set to anything but the empty text.
const PYTHON_UNBUFFERED: &str = "PYTHONUNBUFFERED";

pub(super) struct Spawned {
    pub child: Child,
    pub group: ProcessGroup,
    /// Kept apart from the child, since waiting for a child closes its stdin.
    pub stdin: Option<ChildStdin>,
    pub outputs: Vec<Receiver>,
}

pub(super) fn spawn(options: &CommandOptions, lineage: Lineage) -> Result<Spawned, OpenError> {
    let program = options.argv.first().filter(|program| !program.is_empty());
    let program = program.ok_or(OpenError::EmptyCommand)?;
    // Spawning reports a missing folder as if the program were missing.
    if let Some(workdir) = options.workdir.as_ref().filter(|workdir| !workdir.is_dir()) {
        return Err(OpenError::Workdir(workdir.clone()));
    }
    try_spawn(program, options, lineage).map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound => OpenError::ProgramNotFound(program.clone()),
        _ => OpenError::Spawn { program: program.clone(), cause },
    })
}

fn try_spawn(program: &str, options: &CommandOptions, lineage: Lineage) -> io::Result<Spawned> {
    let mut wiring = Wiring { pty: options.pty, outputs: Vec::new(), terminal: None };
    let stdout = if options.stderr_only { Stdio::null() } else { wiring.connect()? };
    let stderr = wiring.connect()?;
    let mut child = match wiring.terminal {
        Some(terminal) => {
            let command = on_terminal(program, options, lineage).stdout(stdout).stderr(stderr);
            command.spawn(terminal).map_err(into_io_error)?
        }
        None => on_pipes(program, options, lineage).stdout(stdout).stderr(stderr).spawn()?,
    };
    let group = ProcessGroup::guard(&child, options.pty, Some(lineage))?;
    Ok(Spawned { stdin: child.stdin.take(), child, group, outputs: wiring.outputs })
}

#[allow(unsafe_code)]
fn on_pipes(program: &str, options: &CommandOptions, lineage: Lineage) -> Command {
    let mut command = Command::new(program);
    command.args(&options.argv[1..]).process_group(0).env_clear().envs(environment(options));
    command.stdin(if options.hold_stdin { Stdio::piped() } else { Stdio::null() });
    if let Some(workdir) = &options.workdir {
        command.current_dir(workdir);
    }
    let mark = marker(options, lineage);
    let prepare = move || {
        mark();
        give_up_terminal();
        Ok(())
    };
    // SAFETY: it makes only system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(prepare) };
    command
}

#[allow(unsafe_code)]
fn on_terminal(program: &str, options: &CommandOptions, lineage: Lineage) -> pty_process::Command {
    let mut command = pty_process::Command::new(program).args(&options.argv[1..]);
    if let Some(workdir) = &options.workdir {
        command = command.current_dir(workdir);
    }
    let mark = marker(options, lineage);
    let prepare = move || {
        mark();
        Ok(())
    };
    // SAFETY: it makes only system calls, and neither allocates nor locks.
    unsafe { command.env_clear().envs(environment(options)).pre_exec(prepare) }
}

/// What gives the new process its umask and its marks. It only makes system calls.
fn marker(options: &CommandOptions, lineage: Lineage) -> impl Fn() + Send + Sync + use<> {
    let is_models = options.is_models;
    let mask = options.umask.map(|bits| Mode::from_bits_truncate(bits as libc::mode_t));
    move || {
        if let Some(mask) = mask {
            umask(mask);
        }
        lineage.join();
        if is_models {
            crate::model_mark::mark_this_process();
        }
    }
}

fn environment(options: &CommandOptions) -> Vec<(OsString, OsString)> {
    // Of two values for one name, the later counts.
    let mut variables = vec![(PYTHON_UNBUFFERED.into(), "1".into())];
    match &options.env {
        Some(env) => variables.extend(env.iter().map(|(name, value)| (name.into(), value.into()))),
        None => variables.extend(std::env::vars_os()),
    }
    variables
}

/// Makes `/dev/tty` fail to open. A command that asked a question there would be stopped for reading
/// from the background, and nobody would know. A new session would do the same, but the guardian
/// could not join that.
#[allow(unsafe_code)]
fn give_up_terminal() {
    // SAFETY: the path is a C string, the request takes no argument, and the descriptor is ours.
    unsafe {
        let terminal = libc::open(c"/dev/tty".as_ptr(), libc::O_RDONLY | libc::O_NONBLOCK);
        if terminal >= 0 {
            libc::ioctl(terminal, libc::TIOCNOTTY as _);
            libc::close(terminal);
        }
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
