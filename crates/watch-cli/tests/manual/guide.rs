//! Follows the README and the guide as a reader would, from top to bottom.
//!
//! - A `console` block's commands are run, and must print what is shown. A line of `…` stands for
//!   the rest of the output.
//! - An `sh` block must succeed. If it cannot run here, its `watch` commands must at least parse.
//! - Any other block that starts with a comment such as `# ~/hub.conf` is written to that file.

use std::fs;
use std::net::TcpListener;
use std::time::{Duration, Instant};

use regex::Regex;

use crate::markdown::{Block, blocks};
use crate::terminal::{PATIENCE, Terminal};
use crate::{in_repository, read_page};

const SHOWN_HOME: &str = "/home/ada";
const SHOWN_PORTS: [&str; 2] = ["8000", "4222"];

/// These only look, so they are repeated until a daemon has caught up with the reader.
const LOOKS: [&str; 5] = ["cat ", "tail ", "watch history", "watch status", "watch why"];

/// What differs from run to run.
const VARYING: [&str; 6] = [
    r"\d{4}-\d\d-\d\dT[\d:]+\.\d+Z",
    r"\d\d/\w{3}/\d{4} [\d:]+",
    r"\b\d+\.\d+s\b|\b[\dhms]+ ago",
    r"pid \d+",
    r"-[0-9a-f]{16}\b",
    // The budget refills by the clock, and a wake that is late says so.
    r"\d credit|\d+ bytes",
];

struct Reader {
    terminal: Terminal,
    /// A free port for each of [`SHOWN_PORTS`].
    ports: [String; 2],
    varying: Regex,
}

impl Reader {
    fn new() -> Self {
        let listeners = SHOWN_PORTS.map(|_| TcpListener::bind("127.0.0.1:0").unwrap());
        let reader = Self {
            terminal: Terminal::new(),
            ports: listeners.map(|listener| listener.local_addr().unwrap().port().to_string()),
            varying: Regex::new(&VARYING.join("|")).unwrap(),
        };
        for file in fs::read_dir(in_repository("examples/shop")).unwrap() {
            let file = file.unwrap();
            let Ok(text) = fs::read_to_string(file.path()) else { continue };
            let copy = format!("examples/shop/{}", file.file_name().display());
            reader.terminal.write(&copy, &reader.with_own_ports(&text));
            let mode = file.metadata().unwrap().permissions();
            fs::set_permissions(reader.terminal.home.join(copy), mode).unwrap();
        }
        reader
    }

    fn with_own_ports(&self, text: &str) -> String {
        let shown = Regex::new(&SHOWN_PORTS.join("|")).unwrap();
        let own = |found: &regex::Captures| {
            &self.ports[SHOWN_PORTS.iter().position(|port| *port == &found[0]).unwrap()]
        };
        shown.replace_all(text, own).into_owned()
    }

    fn follow(&mut self, page: &str) {
        let blocks = blocks(&self.with_own_ports(page));
        assert!(blocks.iter().any(|block| block.language == "console"));
        for block in blocks {
            match &*block.language {
                "console" => self.type_commands(&block),
                "sh" if block.can_run => self.run_script(&block.text),
                "sh" => self.parse_commands(&block.text),
                _ => self.save_file(&block.text),
            }
        }
    }

    fn type_commands(&mut self, block: &Block) {
        for (command, shown) in block.commands() {
            match command.strip_suffix(" &") {
                Some(command) => self.terminal.start_in_background(command),
                None => self.expect_output(command, shown),
            }
        }
    }

    fn expect_output(&self, command: &str, shown: &str) {
        let only_looks = LOOKS.iter().any(|start| command.starts_with(start));
        let deadline = Instant::now() + PATIENCE;
        loop {
            let (_, printed) = self.terminal.run(command);
            let printed = printed.replace(self.terminal.home.to_str().unwrap(), SHOWN_HOME);
            if self.is_same_output(shown, &printed) {
                return;
            }
            assert!(
                only_looks && Instant::now() < deadline,
                "$ {command}\n\nThe page shows:\n{shown}\n\nIt printed:\n{printed}"
            );
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    fn is_same_output(&self, shown: &str, printed: &str) -> bool {
        let steady = |text: &str| self.varying.replace_all(text.trim_end(), "*").into_owned();
        let (shown, printed) = (steady(shown), steady(printed));
        match shown.strip_suffix("\n…") {
            Some(start) => printed.starts_with(&format!("{start}\n")),
            None => printed == shown,
        }
    }

    /// A `cd` in the script lasts, as in a terminal.
    fn run_script(&mut self, script: &str) {
        let output = self.terminal.output(&format!("{script}pwd"));
        self.terminal.folder = output.lines().last().unwrap().into();
    }

    /// Clap refuses a bad argument before it gets to `--help`.
    fn parse_commands(&self, script: &str) {
        for line in script.lines().filter(|line| line.starts_with("watch ")) {
            let command = line.split(" #").next().unwrap();
            self.terminal.output(&format!("{command} --help"));
        }
    }

    fn save_file(&self, text: &str) {
        if let Some(path) = text.lines().next().and_then(|first| first.strip_prefix("# ")) {
            self.terminal.write(path, text);
        }
    }
}

#[test]
fn the_readme_shows_what_its_commands_print() {
    if !nats_rig::lacks("python3") {
        Reader::new().follow(&read_page("README.md"));
    }
}

#[test]
fn the_guide_shows_what_its_commands_print() {
    if ["python3", "curl"].into_iter().any(nats_rig::lacks) {
        return;
    }
    let guide = read_page("docs/guide.md");
    let (one_machine, many_machines) = guide.split_once("\n## Go to many machines").unwrap();
    let mut reader = Reader::new();
    reader.follow(one_machine);
    if !["nats-server", "openssl"].into_iter().any(nats_rig::lacks) {
        reader.follow(many_machines);
    }
}
