//! A caller of a NATS source.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use nats_rig::Server;
use serde_json::Value;
use watch_sources::{NatsBroker, NatsCursor, NatsOptions, Source, SourceEvent};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) fn logs_at(url: &str) -> NatsOptions {
    NatsOptions::new(NatsBroker::new(url), "logs.>")
}

pub(crate) fn numbered(numbers: std::ops::Range<usize>) -> Vec<String> {
    numbers.map(|number| format!("line {number}")).collect()
}

pub(crate) fn refusal(options: NatsOptions) -> String {
    Source::nats(options).unwrap_err().to_string()
}

/// Waits until the one consumer of `LOGS` meets the condition.
pub(crate) async fn until_consumer(server: &Server, condition: impl Fn(&Value) -> bool) {
    let (mut client, deadline) = (server.client(), Instant::now() + PATIENCE);
    loop {
        let consumers = client.consumers_of("LOGS");
        if consumers.first().is_some_and(&condition) {
            return;
        }
        assert!(Instant::now() < deadline, "{consumers:?}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

pub(crate) struct Reader {
    pub(crate) source: Source,
    pub(crate) lines: Vec<String>,
    pub(crate) origins: Vec<String>,
    pub(crate) remarks: Vec<String>,
    subjects: HashMap<u64, String>,
}

impl Reader {
    pub(crate) fn open(options: NatsOptions) -> Self {
        let source = Source::nats(options).unwrap();
        Self {
            source,
            lines: Vec::new(),
            origins: Vec::new(),
            remarks: Vec::new(),
            subjects: HashMap::new(),
        }
    }

    /// Goes through JSON, as a store would.
    pub(crate) fn resume(mut options: NatsOptions, cursor: &NatsCursor) -> Self {
        options.resume = serde_json::from_str(&serde_json::to_string(cursor).unwrap()).unwrap();
        Self::open(options)
    }

    pub(crate) async fn step(&mut self) {
        let Ok(event) = tokio::time::timeout(PATIENCE, self.source.next()).await else {
            panic!("deaf after {:?}, remarks {:?}", self.lines.last(), self.remarks);
        };
        match event {
            SourceEvent::Opened { stream, origin, .. } => {
                _ = self.subjects.insert(stream, origin.unwrap())
            }
            SourceEvent::Bytes { stream, bytes, .. } => {
                self.lines.extend(String::from_utf8_lossy(bytes).lines().map(String::from));
                let origin = self.subjects[&stream].clone();
                self.origins.resize(self.lines.len(), origin);
            }
            SourceEvent::Forwarded { origin, message } => {
                self.lines.push(format!("wake {}", String::from_utf8_lossy(&message)));
                self.origins.push(origin);
            }
            SourceEvent::Remark(remark) => self.remarks.push(remark),
            SourceEvent::Ended(ending) => panic!("it ended: {ending:?}"),
            _ => {}
        }
    }

    /// The next `count` lines.
    pub(crate) async fn take(&mut self, count: usize) -> &[String] {
        let before = self.lines.len();
        while self.lines.len() < before + count {
            self.step().await;
        }
        &self.lines[before..]
    }

    pub(crate) async fn next_remark(&mut self) -> String {
        let before = self.remarks.len();
        while self.remarks.len() == before {
            self.step().await;
        }
        self.remarks[before].clone()
    }

    pub(crate) fn confirm_all(&mut self) {
        self.source.confirm(self.source.position());
    }

    /// Stops without confirming more, and returns where it got to.
    pub(crate) async fn stop(self) -> NatsCursor {
        let cursor = self.source.cursor(|_| None).unwrap().nats().unwrap().clone();
        self.source.stop().await;
        cursor
    }
}
