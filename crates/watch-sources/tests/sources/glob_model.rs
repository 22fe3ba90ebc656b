//! Several logs under one glob, at random born, written, rotated, removed, parked and resumed,
//! against the list of lines written.
//!
//! `WATCH_MODEL_SEEDS=5000` runs more seeds.

use std::collections::BTreeMap;
use std::io::Write;

use fastrand::Rng;
use watch_sources::{GlobCursor, SourceCursor};

use crate::globs::crowd_out;
use crate::listener::{Listener, follow};
use crate::scratch::{Scratch, both_ways};

const ACTIONS: usize = 80;
const LOGS: [&str; 4] = ["app.log", "app-error.log", "db.log", "jobs/app.log"];
/// The second matches the generations too.
const PATTERNS: [&str; 2] = ["**/*.log", "**/*.log*"];

both_ways! {
    async fn every_line_of_every_file_is_heard_once(scratch) {
        let seeds = std::env::var("WATCH_MODEL_SEEDS").map_or(40, |seeds| seeds.parse().unwrap());
        for seed in 0..seeds {
            println!("\nseed {seed}:");
            World::new(scratch.fresh(), seed).run().await;
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Action {
    Write,
    WriteHalf,
    Rename,
    RenameAndCreate,
    Copytruncate,
    /// The source looks between the copy and the truncation.
    SlowCopytruncate,
    Remove,
    Park,
    Stop,
    TakeOneEvent,
    CatchUp,
}

struct World {
    scratch: Scratch,
    random: Rng,
    pattern: &'static str,
    /// The source, or its cursor while it is stopped.
    reader: Result<Listener, GlobCursor>,
    logs: BTreeMap<&'static str, Log>,
    /// Heard by sources that have stopped since.
    carried: Vec<String>,
    count: usize,
}

#[derive(Default)]
struct Log {
    /// Written, and not yet compared with what was heard.
    expected: Vec<String>,
    /// The rest of a half-written line.
    owed: String,
    /// It was copied and truncated since the source last caught up.
    copied: bool,
    /// It was renamed since then.
    renamed: bool,
}

impl World {
    fn new(scratch: Scratch, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        for log in LOGS {
            for name in [&format!("{log}.1"), log].into_iter().filter(|_| random.bool()) {
                scratch.append(name, format!("{name} before arming\n"));
            }
        }
        let pattern = PATTERNS[seed as usize % 2];
        let reader = Ok(follow(scratch.glob(pattern)));
        let logs = LOGS.into_iter().map(|name| (name, Log::default())).collect();
        Self { scratch, random, pattern, reader, logs, carried: vec![], count: 0 }
    }

    async fn run(mut self) {
        use Action::*;
        let rare = [
            WriteHalf,
            Rename,
            RenameAndCreate,
            Copytruncate,
            SlowCopytruncate,
            Remove,
            Stop,
            CatchUp,
        ];
        let common = [Write, Write, Write, Write, TakeOneEvent, TakeOneEvent, TakeOneEvent];
        for _ in 0..ACTIONS {
            let action = match self.random.u8(..60) {
                0 => Park,
                _ => self.random.choice([&rare[..], &common].concat()).unwrap(),
            };
            let log = self.random.choice(LOGS).unwrap();
            print!("{action:?}({log})@{} ", self.count);
            self.act(action, log).await;
        }
        self.catch_up().await;
    }

    async fn act(&mut self, action: Action, log: &'static str) {
        match action {
            Action::Write => self.write(log),
            Action::WriteHalf => {
                let line = self.new_line(log);
                let (half, rest) =
                    line.split_at(self.random.usize(line.find("line").unwrap()..line.len()));
                let owed = std::mem::replace(&mut self.log(log).owed, rest.to_owned());
                self.scratch.append(log, owed + half);
            }
            Action::Rename | Action::RenameAndCreate => {
                // Order is not promised when two kinds of rotation follow each other unseen.
                if self.log(log).copied {
                    self.catch_up().await;
                }
                let mut writer = self.scratch.writer(log);
                self.scratch.rotate_log(log);
                if matches!(action, Action::RenameAndCreate) {
                    self.scratch.append(log, "");
                }
                writer.write_all(std::mem::take(&mut self.log(log).owed).as_bytes()).unwrap();
                self.log(log).renamed = true;
            }
            Action::Copytruncate => {
                let owed = std::mem::take(&mut self.log(log).owed);
                self.scratch.append(log, owed);
                self.scratch.copy_log(log);
                self.scratch.writer(log).set_len(0).unwrap();
                self.log(log).copied = true;
            }
            Action::SlowCopytruncate => {
                self.catch_up().await;
                self.scratch.copy_log(log);
                self.catch_up().await;
                self.scratch.writer(log).set_len(0).unwrap();
                self.catch_up().await;
            }
            Action::Remove => {
                // No reader can hear what is destroyed before it looks, or know of it once stopped.
                self.catch_up().await;
                self.scratch.remove(log);
                self.catch_up().await;
            }
            Action::Park => {
                self.catch_up().await;
                crowd_out(&self.scratch, self.reader.as_mut().unwrap(), ".log").await;
            }
            Action::Stop => {
                if let Ok(listener) = &mut self.reader {
                    self.carried.append(&mut listener.lines);
                    assert_eq!(listener.remarks, [""; 0]);
                    self.reader = Err(listener.glob_cursor());
                }
            }
            Action::TakeOneEvent => {
                let listener = self.listener();
                tokio::select! {
                    biased;
                    () = listener.step() => {}
                    () = tokio::task::yield_now() => {}
                }
            }
            Action::CatchUp => self.catch_up().await,
        }
    }

    fn log(&mut self, name: &str) -> &mut Log {
        self.logs.get_mut(name).unwrap()
    }

    fn new_line(&mut self, log: &str) -> String {
        self.count += 1;
        let padding = if self.random.u8(..8) == 0 { self.random.usize(..3000) } else { 0 };
        let line = format!("{} line of {log}", self.count);
        self.log(log).expected.push(line.clone());
        line + &" ".repeat(padding) + "\n"
    }

    fn write(&mut self, log: &str) {
        let line = self.new_line(log);
        let owed = std::mem::take(&mut self.log(log).owed);
        self.scratch.append(log, owed + &line);
    }

    fn listener(&mut self) -> &mut Listener {
        if let Err(cursor) = &self.reader {
            let mut options = self.scratch.glob(self.pattern);
            options.resume = Some(SourceCursor::Glob(cursor.clone()));
            self.reader = Ok(follow(options));
        }
        self.reader.as_mut().unwrap()
    }

    async fn catch_up(&mut self) {
        LOGS.into_iter().for_each(|log| self.write(log));
        let mut lines = std::mem::take(&mut self.carried);
        let awaited = self.logs.values().map(|log| log.expected.len()).sum::<usize>() - lines.len();
        let listener = self.listener();
        listener.until(|heard| heard.lines.len() >= awaited).await;
        lines.append(&mut listener.lines);
        assert_eq!(listener.remarks, [""; 0]);
        let lines: Vec<_> =
            lines.iter().map(|line| line.trim_end().split_once(": ").unwrap()).collect();
        for (name, log) in &mut self.logs {
            let mut log = std::mem::take(log);
            let own = || lines.iter().filter(|(_, line)| line.ends_with(&format!(" of {name}")));
            assert!(own().all(|(origin, _)| origin.starts_with(name)), "{name}: {lines:?}");
            let mut heard: Vec<_> = own().map(|(_, line)| *line).collect();
            // One that is first seen under a generation's name, with no original, is a log of its own.
            if log.renamed && own().any(|(origin, _)| origin != name) {
                heard.sort_unstable();
                log.expected.sort_unstable();
            }
            assert_eq!(heard, log.expected, "{lines:?}");
        }
    }
}
