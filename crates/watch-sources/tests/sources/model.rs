//! Random writes, rotations, truncations, deletions and restarts, against the list of lines written.
//!
//! `WATCH_MODEL_SEEDS=5000` runs more seeds.

use std::io::Write;

use fastrand::Rng;
use watch_sources::Cursor;

use crate::listener::Listener;
use crate::scratch::{LOG, Scratch, both_ways};

const ACTIONS: usize = 60;

both_ways! {
    async fn every_line_is_heard_once_and_in_order(scratch) {
        let seeds = std::env::var("WATCH_MODEL_SEEDS").map_or(60, |seeds| seeds.parse().unwrap());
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
    /// The writer goes on between the copy and the truncation.
    SlowCopytruncate,
    Truncate,
    Delete,
    Stop,
    TakeOneEvent,
    CatchUp,
}

struct World {
    scratch: Scratch,
    random: Rng,
    /// The source, or its cursor while it is stopped.
    reader: Result<Listener, Cursor>,
    /// Written, and not yet compared with what was heard.
    expected: Vec<String>,
    /// Heard by sources that have stopped since.
    carried: Vec<String>,
    /// The rest of a half-written line.
    owed: String,
    count: usize,
    /// It was copied and truncated since the source last caught up.
    copied: bool,
}

impl World {
    fn new(scratch: Scratch, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        for name in ["app.log.1", LOG].into_iter().filter(|_| random.bool()) {
            scratch.append(name, format!("{name} before arming\n"));
        }
        let reader = Ok(scratch.follow());
        Self {
            scratch,
            random,
            reader,
            expected: vec![],
            carried: vec![],
            owed: String::new(),
            count: 0,
            copied: false,
        }
    }

    async fn run(mut self) {
        use Action::*;
        let rare = [
            WriteHalf,
            Rename,
            RenameAndCreate,
            Copytruncate,
            SlowCopytruncate,
            Truncate,
            Delete,
            Stop,
            CatchUp,
        ];
        for _ in 0..ACTIONS {
            let common = [Write, Write, Write, TakeOneEvent, TakeOneEvent];
            let action = self.random.choice([&rare[..], &common].concat()).unwrap();
            print!("{action:?}@{} ", self.count);
            self.act(action).await;
        }
        self.catch_up().await;
    }

    async fn act(&mut self, action: Action) {
        match action {
            Action::Write => self.write(),
            Action::WriteHalf => {
                let line = self.new_line();
                // The half names its line: a file that regrows with the very same bytes looks untouched.
                let (half, rest) =
                    line.split_at(self.random.usize(line.find("line").unwrap()..line.len()));
                self.scratch.append(LOG, std::mem::replace(&mut self.owed, rest.to_owned()) + half);
            }
            Action::Rename | Action::RenameAndCreate => {
                // Order is not promised when two kinds of rotation follow each other unseen.
                if self.copied {
                    self.catch_up().await;
                }

                self.rename(matches!(action, Action::RenameAndCreate))
            }
            Action::Copytruncate => {
                self.finish_line();
                self.scratch.copytruncate();
                self.copied = true;
            }
            Action::SlowCopytruncate => {
                self.catch_up().await;
                self.scratch.copy();
                self.catch_up().await;
                self.scratch.truncate();
                self.catch_up().await;
            }
            Action::Truncate | Action::Delete => {
                // No reader can hear what is destroyed before it looks, or know of it once stopped.
                self.catch_up().await;
                match action {
                    Action::Truncate => self.scratch.truncate(),
                    _ => self.scratch.remove(LOG),
                }
                self.catch_up().await;
            }
            Action::Stop => {
                if let Ok(listener) = &mut self.reader {
                    self.carried.append(&mut listener.lines);
                    assert_eq!(listener.remarks, [""; 0]);
                    self.reader = Err(listener.cursor());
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

    fn new_line(&mut self) -> String {
        self.count += 1;
        let padding = if self.random.u8(..8) == 0 { self.random.usize(..3000) } else { 0 };
        let line = format!("{} line{}", self.count, " ".repeat(padding));
        self.expected.push(line.trim_end().to_owned());
        line + "\n"
    }

    fn write(&mut self) {
        let line = self.new_line();
        self.scratch.append(LOG, std::mem::take(&mut self.owed) + &line);
    }

    fn finish_line(&mut self) {
        self.scratch.append(LOG, std::mem::take(&mut self.owed));
    }

    /// The writer finishes its line in the renamed file.
    fn rename(&mut self, create: bool) {
        let mut writer = self.scratch.writer(LOG);
        self.scratch.rotate();
        if create {
            self.scratch.append(LOG, "");
        }
        writer.write_all(std::mem::take(&mut self.owed).as_bytes()).unwrap();
    }

    fn listener(&mut self) -> &mut Listener {
        if let Err(cursor) = &self.reader {
            self.reader = Ok(self.scratch.resume(cursor.clone()));
        }
        self.reader.as_mut().unwrap()
    }

    async fn catch_up(&mut self) {
        self.copied = false;
        self.write();
        let (expected, mut lines) =
            (std::mem::take(&mut self.expected), std::mem::take(&mut self.carried));
        let listener = self.listener();
        listener
            .until(|heard| {
                heard.lines.last().map(|line| line.trim_end())
                    == expected.last().map(String::as_str)
            })
            .await;
        lines.append(&mut listener.lines);
        assert_eq!(lines.iter().map(|line| line.trim_end()).collect::<Vec<_>>(), expected);
        assert_eq!(listener.remarks, [""; 0]);
    }
}
