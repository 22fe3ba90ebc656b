//! Stdout and stderr.

use std::io::{self, Write};
use std::os::fd::AsFd;

use clap::builder::styling::{AnsiColor, Style};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use crate::failure::{FAILED, Failure, READER_GONE};

/// A pipe that has any room takes this much without blocking.
const PIPE_BUF: usize = if cfg!(target_os = "linux") { 4096 } else { 512 };

/// Writes a line to stdout. A slow reader delays the caller, but nothing else that runs.
pub(crate) async fn print(text: impl ToString) -> Result<(), Failure> {
    let line = text.to_string() + "\n";
    let is_quick = line.len() <= PIPE_BUF && stdout_has(PollFlags::POLLOUT, PollTimeout::ZERO);
    let write = move || io::stdout().write_all(line.as_bytes());
    let written = if is_quick {
        write()
    } else {
        tokio::task::spawn_blocking(write).await.unwrap_or_else(|error| Err(error.into()))
    };
    written.map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::quiet(READER_GONE),
        _ => Failure::new(FAILED, format!("cannot write to stdout: {error}")),
    })
}

/// As [`print`], with our own lines in colour on a terminal. A stream's lines cannot start as ours do.
pub(crate) async fn print_wake(text: &str) -> Result<(), Failure> {
    if anstream::AutoStream::choice(&io::stdout()) == anstream::ColorChoice::Never {
        return print(text).await;
    }
    let paint = |line: &str| {
        let starts = |openings: &[&str]| openings.iter().any(|opening| line.starts_with(opening));
        let style = if starts(&["[watch "]) {
            AnsiColor::Cyan.on_default().bold()
        } else if starts(&["[watch:", "[watch]", "[notice truncated", "[backlog trimmed"]) {
            AnsiColor::Yellow.on_default()
        } else if starts(&["background job "]) {
            Style::new().bold()
        } else {
            Style::new()
        };
        format!("{style}{line}{style:#}")
    };
    print(text.lines().map(paint).collect::<Vec<_>>().join("\n")).await
}

/// Writes a diagnostic to stderr, if that is still there.
pub(crate) fn tell(message: &str) {
    let _ = writeln!(io::stderr(), "watch: {}", watch_core::safe_text(message));
}

/// Stderr, masked and cleaned, for a writer that writes whole lines.
pub(crate) struct SafeStderr;

impl Write for SafeStderr {
    fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
        writeln!(io::stderr(), "{}", watch_core::safe_text(&String::from_utf8_lossy(lines)))?;
        Ok(lines.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Waits until the reader of stdout has gone, which no write would tell while the source is quiet.
pub(crate) async fn reader_gone() {
    let (gone, noticed) = tokio::sync::oneshot::channel();
    // Asking for no events still reports a closed pipe or terminal.
    std::thread::spawn(move || {
        if stdout_has(PollFlags::empty(), PollTimeout::NONE) {
            let _ = gone.send(());
        }
    });
    if noticed.await.is_err() {
        std::future::pending().await
    }
}

fn stdout_has(events: PollFlags, timeout: PollTimeout) -> bool {
    let stdout = io::stdout();
    loop {
        let mut watched = [PollFd::new(stdout.as_fd(), events)];
        match poll(&mut watched, timeout) {
            Err(nix::errno::Errno::EINTR) => {}
            _ => {
                return watched[0].revents().is_some_and(|seen| {
                    seen.intersects(events | PollFlags::POLLERR | PollFlags::POLLHUP)
                });
            }
        }
    }
}
