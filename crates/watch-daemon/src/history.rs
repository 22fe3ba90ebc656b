//! Past prompts: a line of JSON for each try, in two files of bounded size.
//!
//! They are not in the store, whose every record is held in memory and whose every commit writes
//! whole pages.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use watch_core::Redactor;

use crate::agent::usage::add_costs;
use crate::journal::{Journal, safe_line, timestamp};
use crate::profile::OWNER;
use crate::protocol::{self, PastOutcome, PastWake, PastWakes};
use crate::{Error, Place};

const FORMAT: u32 = 1;
const NEWER: &str = "history.jsonl";
const OLDER: &str = "history.1.jsonl";
const MAX_FILE_BYTES: u64 = 4 << 20;
/// For each of a wake's texts, so that one wake cannot push out all the others.
const MAX_TEXT_BYTES: usize = 128 << 10;
/// For the input of each tool call and permission request.
const MAX_INPUT_BYTES: usize = 1024;

#[derive(Serialize, Deserialize)]
struct HistoryLine {
    v: u32,
    owner: String,
    #[serde(flatten)]
    wake: PastWake,
}

#[derive(Debug, Clone)]
pub(crate) struct HistoryFile {
    folder: PathBuf,
    journal: Journal,
    is_failing: Arc<AtomicBool>,
}

impl HistoryFile {
    pub(crate) fn new(place: &Place, journal: Journal) -> Self {
        Self { folder: place.state().to_owned(), journal, is_failing: Arc::default() }
    }

    pub(crate) fn add(&self, owner: &str, mut wake: PastWake) {
        wake.text = storable(&wake.text);
        wake.brief = wake.brief.as_deref().map(storable);
        wake.answer = wake.answer.as_deref().map(storable);
        wake.error = wake.error.map(|error| safe_line(&error, 2000));
        let of_calls = wake.tool_calls.iter_mut().map(|call| &mut call.input);
        let of_requests = wake.permissions.iter_mut().map(|request| &mut request.input);
        for input in of_calls.chain(of_requests).flatten() {
            *input = safe_line(input, MAX_INPUT_BYTES);
        }
        let written =
            append(&self.folder, &HistoryLine { v: FORMAT, owner: owner.to_owned(), wake });
        let was_failing = self.is_failing.swap(written.is_err(), Ordering::Relaxed);
        if let Err(error) = written
            && !was_failing
        {
            let path = self.folder.join(NEWER);
            self.journal.failure(&format!("cannot write the history {}: {error}", path.display()));
        }
    }
}

fn storable(text: &str) -> String {
    let mut masked = Redactor::default().mask_lines(text);
    if masked.len() > MAX_TEXT_BYTES {
        masked.truncate(masked.floor_char_boundary(MAX_TEXT_BYTES));
        masked.push_str("\n[watch: the history keeps no more of this]");
    }
    masked
}

fn append(folder: &Path, line: &HistoryLine) -> io::Result<()> {
    let path = folder.join(NEWER);
    let mut bytes = serde_json::to_vec(line)?;
    bytes.push(b'\n');
    if fs::metadata(&path).is_ok_and(|file| file.len() + bytes.len() as u64 > MAX_FILE_BYTES) {
        fs::rename(&path, folder.join(OLDER))?;
    }
    let mut file = File::options().read(true).append(true).create(true).mode(0o600).open(path)?;
    let mut last = [b'\n'];
    if let Some(end) = file.metadata()?.len().checked_sub(1) {
        file.read_exact_at(&mut last, end)?;
    }
    // A full disk or a crash may have left half a line, which must not spoil this one.
    if last != [b'\n'] {
        bytes.insert(0, b'\n');
    }
    file.write_all(&bytes)
}

/// The past wakes of `owner`, or of the profile itself, oldest first. No daemon needs to run.
pub fn read_history(
    place: &Place,
    owner: Option<&str>,
    request: &protocol::GetHistory,
) -> Result<PastWakes, Error> {
    let folder = place.state();
    let mut wakes = read(folder, owner.unwrap_or(OWNER)).map_err(|error| {
        Error::refused(format!("cannot read the history in {}: {error}", folder.display()))
    })?;
    if let Some(since) = request.since_ms.map(Duration::from_millis) {
        let earliest = SystemTime::now().checked_sub(since).map(timestamp).unwrap_or_default();
        wakes.retain(|wake| wake.time >= earliest);
    }
    if let Some(id) = request.wake {
        let wanted = wakes.into_iter().rfind(|wake| wake.wake == Some(id)).ok_or_else(|| {
            Error::refused(format!("wake {id} is not in the history; `watch history` lists it all"))
        })?;
        wakes = vec![wanted];
    }
    Ok(PastWakes { wakes })
}

/// A wake's tries become one row. A line that is damaged, or from a newer format, is passed over.
fn read(folder: &Path, owner: &str) -> io::Result<Vec<PastWake>> {
    let mut wakes: Vec<PastWake> = Vec::new();
    let mut unfinished = HashMap::new();
    for name in [OLDER, NEWER] {
        let file = match File::open(folder.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            opened => opened?,
        };
        for bytes in BufReader::new(file).split(b'\n') {
            let wake = match serde_json::from_slice::<HistoryLine>(&bytes?) {
                Ok(line) if line.v == FORMAT && line.owner == owner => line.wake,
                _ => continue,
            };
            // A message has no id, but its text stays the same.
            let key = (wake.prompt, wake.wake, wake.wake.is_none().then(|| wake.text.clone()));
            let place = unfinished.remove(&key).unwrap_or(wakes.len());
            if matches!(wake.outcome, PastOutcome::Failed | PastOutcome::SetAside) {
                unfinished.insert(key, place);
            }
            match wakes.get_mut(place) {
                Some(earlier) => *earlier = after(std::mem::take(earlier), wake),
                None => wakes.push(wake),
            }
        }
    }
    Ok(wakes)
}

fn after(mut earlier: PastWake, mut later: PastWake) -> PastWake {
    earlier.tool_calls.append(&mut later.tool_calls);
    earlier.permissions.append(&mut later.permissions);
    PastWake {
        time: earlier.time,
        tries: earlier.tries + later.tries,
        error: later.error.or(earlier.error),
        tool_calls: earlier.tool_calls,
        permissions: earlier.permissions,
        cost: add_costs(earlier.cost, later.cost),
        currency: later.currency.or(earlier.currency),
        ..later
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(wake: u64, outcome: &str, text: &str) -> HistoryLine {
        let line = serde_json::json!({
            "v": 1, "owner": "me", "wake": wake, "time": "2026-12-25T16:21:23.120Z", "jobs": [],
            "reason": "", "text": text, "outcome": outcome, "tries": 1, "cost": 0.25,
        });
        serde_json::from_value(line).unwrap()
    }

    #[test]
    fn it_keeps_between_one_file_and_two_of_the_newest() {
        let folder = tempfile::tempdir().unwrap();
        let text = "x".repeat(100_000);
        for wake in 1..=100 {
            append(folder.path(), &line(wake, "acknowledged", &text)).unwrap();
        }
        for name in [OLDER, NEWER] {
            assert!(folder.path().join(name).metadata().unwrap().len() <= MAX_FILE_BYTES);
        }
        let kept: Vec<_> =
            read(folder.path(), "me").unwrap().iter().map(|row| row.wake.unwrap()).collect();
        assert_eq!(kept, Vec::from_iter(42..=100));
    }

    #[test]
    fn tries_become_one_row_and_half_a_line_spoils_nothing() {
        let folder = tempfile::tempdir().unwrap();
        append(folder.path(), &line(1, "failed", "first")).unwrap();
        let mut file = File::options().append(true).open(folder.path().join(NEWER)).unwrap();
        file.write_all(b"{\"v\":1,\"own\xff").unwrap();
        append(folder.path(), &line(2, "dropped", "other")).unwrap();
        append(folder.path(), &line(1, "acknowledged", "again")).unwrap();
        let wakes = read(folder.path(), "me").unwrap();
        let rows: Vec<_> = wakes.iter().map(|row| (&*row.text, row.tries, row.cost)).collect();
        assert_eq!(rows, [("again", 2, Some(0.5)), ("other", 1, Some(0.25))]);
        assert!(read(folder.path(), "another").unwrap().is_empty());
    }
}
