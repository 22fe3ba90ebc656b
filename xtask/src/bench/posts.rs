//! How many bodies a daemon accepts in a second, each of them heard and saved before its answer.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;

use super::report::{Figure, Report};
use crate::command::stdout_of;
use crate::scratch_daemon::ScratchDaemon;

const SECRET: &str = "a secret for a benchmark";
/// Nobody reads the bodies, so they need room.
const PROFILE: &str = "\
[limits]
max_queue_bytes = 268435456
[[watch]]
listen = '127.0.0.1:0'
secret_file = 'secret'
";
const LENGTH: Duration = Duration::from_secs(5);

pub(super) fn measure(binary: &Path, report: &mut Report) -> Result<()> {
    for senders in [1, 64] {
        let folder = TempDir::with_prefix("watch-posts-")?;
        fs::write(folder.path().join("secret"), SECRET)?;
        let daemon = ScratchDaemon::start(binary, folder.path(), PROFILE)?;
        let status: Value =
            serde_json::from_str(&stdout_of(daemon.command("status").arg("--json"))?)?;
        let address = status["jobs"][0]["target"].as_str().context("no address")?;
        let start = Instant::now();
        let accepted = thread::scope(|scope| {
            let start_sender = |sender| scope.spawn(move || send(address, sender, start + LENGTH));
            let threads: Vec<_> = (0..senders).map(start_sender).collect();
            let counts =
                threads.into_iter().map(|thread| thread.join().expect("it does not panic"));
            counts.sum::<Result<u64>>()
        })?;
        let rate = Figure::Count((accepted as f64 / start.elapsed().as_secs_f64()) as u64);
        report.note(&format!("posts a second, {senders} sender(s)"), rate);
    }
    Ok(())
}

/// Posts one body after another on one connection, and returns how many.
fn send(address: &str, sender: u32, until: Instant) -> Result<u64> {
    let mut socket = BufReader::new(TcpStream::connect(address)?);
    let mut accepted = 0;
    while Instant::now() < until {
        let body = format!(r#"{{"sender":{sender},"order":{accepted},"status":"failed"}}"#);
        let headers = format!("Authorization: Bearer {SECRET}\r\nContent-Length: {}", body.len());
        socket
            .get_mut()
            .write_all(format!("POST / HTTP/1.1\r\n{headers}\r\n\r\n{body}").as_bytes())?;
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            ensure!(socket.read_line(&mut head)? > 0, "a post got no answer");
        }
        ensure!(head.starts_with("HTTP/1.1 202"), "a post was refused: {head}");
        socket.read_exact(&mut [0; "kept\n".len()])?;
        accepted += 1;
    }
    Ok(accepted)
}
