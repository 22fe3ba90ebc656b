//! A caller of `Source` that assembles lines and checks the order of events.

use std::collections::HashMap;
use std::fmt::Debug;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use watch_sources::{Cursor, Exit, FileOptions, GlobCursor, Mark, Source, SourceEnd, SourceEvent};

/// Only a failing test waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) struct Listener {
    pub source: Source,
    pub lines: Vec<String>,
    pub remarks: Vec<String>,
    pub left_behind: Vec<watch_core::LeftBehind>,
    pub runs: Vec<(Exit, Duration)>,
    pub ending: Option<SourceEnd>,
    pub open: HashMap<u64, OpenStream>,
    pub patience: Duration,
}

pub(crate) struct OpenStream {
    pub unfinished: Vec<u8>,
    pub origin: Option<String>,
    offset: u64,
}

impl OpenStream {
    /// After its origin, if it has one.
    fn take_line(&mut self) -> String {
        let line = text(&std::mem::take(&mut self.unfinished));
        self.origin.as_ref().map_or(line.clone(), |origin| format!("{origin}: {line}"))
    }
}

impl Listener {
    pub(crate) fn new(source: Source) -> Self {
        Self {
            source,
            lines: vec![],
            remarks: vec![],
            left_behind: vec![],
            runs: vec![],
            ending: None,
            open: HashMap::new(),
            patience: PATIENCE,
        }
    }

    /// Takes one event.
    pub(crate) async fn step(&mut self) {
        let Ok(event) = tokio::time::timeout(self.patience, self.source.next()).await else {
            let last = &self.lines[self.lines.len().saturating_sub(20)..];
            panic!("deaf after {last:?}, remarks {:?}", self.remarks);
        };
        match event {
            SourceEvent::Opened { stream, origin, offset, history, .. } => {
                let unfinished = history.rsplit(|byte| *byte == b'\n').next().unwrap().to_vec();
                assert!(
                    self.open.insert(stream, OpenStream { unfinished, origin, offset }).is_none()
                );
            }
            SourceEvent::Bytes { stream, offset, bytes } => {
                let open = self.open.get_mut(&stream).expect("bytes of a stream that is not open");
                assert!(offset >= open.offset && !bytes.is_empty());
                open.offset = offset + bytes.len() as u64;
                for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
                    open.unfinished.extend(piece);
                    if piece.ends_with(b"\n") {
                        self.lines.push(open.take_line());
                    }
                }
            }
            SourceEvent::Closed { stream } => {
                let mut open = self.open.remove(&stream).expect("closed twice");
                if !open.unfinished.is_empty() {
                    self.lines.push(open.take_line());
                }
            }
            SourceEvent::Parked { stream } => _ = self.open.remove(&stream).expect("parked twice"),
            SourceEvent::Remark(remark) => self.remarks.push(remark),
            SourceEvent::LeftBehind(left) => self.left_behind.push(left),
            SourceEvent::RunEnded { exit, next_in } => {
                assert!(self.open.is_empty());
                self.runs.push((exit, next_in));
            }
            SourceEvent::Ended(ending) => {
                assert!(self.open.is_empty());
                self.ending = Some(ending);
            }
            other => panic!("unknown event {other:?}"),
        }
    }

    pub(crate) async fn until(&mut self, done: impl Fn(&Self) -> bool) {
        while !done(self) {
            self.step().await;
        }
    }

    /// Waits for the last of `expected`, and asserts that these lines and no others came.
    pub(crate) async fn lines_are(&mut self, expected: &[impl AsRef<str>]) {
        let expected: Vec<_> = expected.iter().map(AsRef::as_ref).collect();
        let last = expected.last().copied();
        self.until(|heard| {
            heard.lines.len() >= expected.len() || heard.lines.last().map(String::as_str) == last
        })
        .await;
        assert_eq!(std::mem::take(&mut self.lines), expected, "remarks: {:?}", self.remarks);
    }

    /// Like `lines_are`, and without a remark.
    pub(crate) async fn hears(&mut self, expected: &[impl AsRef<str>]) {
        self.lines_are(expected).await;
        assert_eq!(self.remarks, [""; 0]);
    }

    pub(crate) async fn hears_in_any_order(&mut self, expected: &[String]) {
        self.until(|heard| heard.lines.len() >= expected.len()).await;
        self.lines.sort();
        let mut expected = expected.to_vec();
        expected.sort();
        self.hears(&expected).await;
    }

    /// Waits for a remark, and asserts that it is the only one.
    pub(crate) async fn remarks_once(&mut self, words: &str) {
        self.until(|heard| !heard.remarks.is_empty()).await;
        let remarks = std::mem::take(&mut self.remarks);
        assert!(remarks.len() == 1 && remarks[0].contains(words), "{remarks:?}");
    }

    pub(crate) async fn ended(&mut self) -> SourceEnd {
        self.until(|heard| heard.ending.is_some()).await;
        self.ending.clone().unwrap()
    }

    /// The cursor, after a trip through storage.
    pub(crate) fn cursor(&self) -> Cursor {
        stored(self.source.cursor(|stream| self.mark(stream)).unwrap().file().unwrap().clone())
    }

    pub(crate) fn glob_cursor(&self) -> GlobCursor {
        stored(self.source.cursor(|stream| self.mark(stream)).unwrap().glob().unwrap().clone())
    }

    fn mark(&self, stream: u64) -> Option<Mark> {
        let open = &self.open[&stream];
        Some(Mark { line_start: open.offset - open.unfinished.len() as u64, known: open.offset })
    }
}

fn stored<T: Serialize + DeserializeOwned + PartialEq + Debug>(cursor: T) -> T {
    let stored = serde_json::from_str(&serde_json::to_string(&cursor).unwrap()).unwrap();
    assert_eq!(cursor, stored);
    stored
}

pub(crate) fn follow(options: FileOptions) -> Listener {
    Listener::new(Source::files(options).unwrap())
}

pub(crate) async fn eventually(what: &str, condition: impl Fn() -> bool) {
    let deadline = std::time::Instant::now() + PATIENCE;
    while !condition() {
        assert!(std::time::Instant::now() < deadline, "never happened: {what}");
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}

fn text(line: &[u8]) -> String {
    String::from_utf8_lossy(line).trim_end_matches(['\r', '\n']).to_owned()
}
