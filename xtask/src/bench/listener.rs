//! A program that follows a log, and the time that a line takes to come out of it.

use std::fs::{File, OpenOptions};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::wait::PATIENCE;

pub(super) const PATTERN: &str = "ERROR";

pub(super) struct Listener {
    log: File,
    children: Vec<Child>,
    /// Each line of output, with the moment it was read.
    output: Receiver<(String, Instant)>,
    probes: u32,
}

impl Listener {
    /// Creates the log if need be, and starts the pipeline that follows it.
    pub(super) fn start<const STAGES: usize>(
        log: &Path,
        pipeline: [&mut Command; STAGES],
    ) -> Result<Self> {
        let log = OpenOptions::new().create(true).append(true).open(log)?;
        let (sender, output) = mpsc::channel();
        let mut listener = Self { log, children: Vec::new(), output, probes: 0 };
        let mut pipe = None;
        for stage in pipeline {
            let input = pipe.take().map_or_else(Stdio::null, Stdio::from);
            let mut child = stage.stdin(input).stdout(Stdio::piped()).spawn()?;
            pipe = child.stdout.take();
            listener.children.push(child);
        }
        let lines = BufReader::new(pipe.context("no pipe")?).lines().map_while(Result::ok);
        thread::spawn(move || {
            lines.map(|line| (line, Instant::now())).try_for_each(|it| sender.send(it))
        });
        Ok(listener)
    }

    /// Appends one line that matches [`PATTERN`], and waits for it.
    pub(super) fn probe(&mut self) -> Result<Duration> {
        self.probes += 1;
        let line =
            format!("{PATTERN} probe {} of process {}\n", self.probes, self.children[0].id());
        let written = Instant::now();
        self.log.write_all(line.as_bytes())?;
        loop {
            let (printed, arrived) =
                self.output.recv_timeout(PATIENCE).context("a written line never came out")?;
            if printed == line.trim_end() {
                return Ok(arrived - written);
            }
        }
    }

    /// Waits for a program that ends by itself.
    pub(super) fn finish(mut self) -> Result<()> {
        self.children.iter_mut().try_for_each(|child| child.wait().map(drop))?;
        Ok(())
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        for child in &mut self.children {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}
