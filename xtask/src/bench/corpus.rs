//! The logs to scan: one block of lines with rare failures among them, repeated up to a size.

use std::cell::OnceCell;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use tempfile::NamedTempFile;

use super::service_log;
use crate::{files, workspace};

/// About 15 MB, too much for a processor's caches to make the repetition pay.
const BLOCK_LINES: usize = 128_000;
const LINES_PER_FAILURE: usize = 8_000;
const SMALLEST: u64 = 1_000_000;

/// Every secret of [`Style::Secrets`] holds this.
pub(super) const IN_SECRETS: &str = "madeUp";

const FAILURES: [&str; 4] = [
    "Exception in thread \"worker-3\" java.lang.OutOfMemoryError: Java heap space",
    "Traceback (most recent call last):\n  File \"/srv/shop/report.py\", line 88, in total\n    \
     return prices[sku]\nKeyError: 'A-1042'",
    "kernel: resize[4711]: segfault at 7f3a9c001000 ip 000055d0c4a1b2f3 error 4 in libvips.so.42",
    "Thumbnailer threw System.OutOfMemoryException and was restarted",
];

#[derive(Clone, Copy, Debug)]
pub(super) enum Style {
    Plain,
    Coloured,
    Crlf,
    /// Each line ends in secrets of several sorts.
    Secrets,
    /// Each line is a record, and only a failure has a `status` of 500 or more.
    Json,
}

pub(super) struct Corpus {
    pub(super) size: u64,
    given: Option<String>,
    block: OnceCell<Vec<String>>,
}

impl Corpus {
    pub(super) fn new(logs: Option<&Path>, size: u64) -> Result<Self> {
        ensure!(size >= SMALLEST, "--size must be at least 1MB");
        Ok(Self { size, given: logs.map(read_logs).transpose()?, block: OnceCell::new() })
    }

    pub(super) fn is_generated(&self) -> bool {
        self.given.is_none()
    }

    /// A log of at most `size` bytes of whole lines. It is kept under a hash of its content.
    pub(super) fn log(&self, style: Style, size: u64) -> Result<PathBuf> {
        let block = self.block.get_or_init(|| self.lines());
        let block: String = block.iter().map(|line| styled(line, style)).collect();
        let mut hasher = DefaultHasher::new();
        block.hash(&mut hasher);
        let folder = workspace::target_dir().join("bench");
        let path = folder.join(format!("{style:?}-{size}-{:016x}.log", hasher.finish()));
        if !path.exists() {
            fs::create_dir_all(&folder)?;
            let mut file = NamedTempFile::new_in(&folder)?;
            write_repeated(&mut file, block.as_bytes(), size)?;
            // Otherwise the kernel writes it back during the measurements.
            file.as_file().sync_all()?;
            file.persist(&path)?;
        }
        Ok(path)
    }

    fn lines(&self) -> Vec<String> {
        let ordinary: Vec<_> = match &self.given {
            Some(text) => text.lines().map(str::to_owned).collect(),
            None => service_log::lines().take(BLOCK_LINES).collect(),
        };
        let stretches = ordinary.chunks(LINES_PER_FAILURE).zip(FAILURES.iter().cycle());
        stretches
            .flat_map(|(stretch, failure)| {
                failure.lines().map(str::to_owned).chain(stretch.to_vec())
            })
            .collect()
    }
}

fn read_logs(folder: &Path) -> Result<String> {
    let mut text = String::new();
    for log in files::logs_in(folder)? {
        text += String::from_utf8_lossy(&fs::read(log)?).trim_end();
        text.push('\n');
    }
    ensure!(!text.trim().is_empty(), "{} has no *.log file with a line in it", folder.display());
    Ok(text)
}

fn styled(line: &str, style: Style) -> String {
    match (style, line.splitn(3, ' ').collect::<Vec<_>>().as_slice()) {
        (Style::Crlf, _) => format!("{line}\r\n"),
        (Style::Secrets, _) => format!("{line} {}\n", secrets(line)),
        (Style::Json, _) => format!("{}\n", record(line)),
        // As loggers do: a dim time and a coloured level.
        (Style::Coloured, [time, level, rest]) => {
            format!("\x1b[2m{time}\x1b[0m \x1b[1;32m{level}\x1b[0m {rest}\n")
        }
        _ => format!("{line}\n"),
    }
}

/// One secret that has a shape, and one that has only a name.
fn secrets(line: &str) -> String {
    let mut hasher = DefaultHasher::new();
    line.hash(&mut hasher);
    let hash = hasher.finish();
    let (short, long) =
        (format!("{IN_SECRETS}{:08x}", hash >> 32), format!("{IN_SECRETS}{hash:032x}"));
    match hash % 4 {
        0 => format!("ghp_{long} password={short}"),
        1 => format!(r#"postgres://shop:{short}@db/orders {{"api_key":"{long}"}}"#),
        2 => format!("Authorization: Bearer {long} Cookie: sid={short}"),
        _ => format!("eyJ{short}.eyJ{short}.{long} --token {short}"),
    }
}

fn record(line: &str) -> String {
    let is_failure = FAILURES.iter().any(|failure| failure.starts_with(line));
    let (level, status) = if is_failure { ("error", 503) } else { ("info", 200) };
    let message = serde_json::Value::from(line);
    format!(
        r#"{{"level":"{level}","msg":{message},"http":{{"status":{status},"bytes":{}}}}}"#,
        line.len()
    )
}

fn write_repeated(file: &mut impl Write, block: &[u8], size: u64) -> Result<()> {
    let length = block.len() as u64;
    for _ in 0..size / length {
        file.write_all(block)?;
    }
    let rest = &block[..usize::try_from(size % length)?];
    let whole_lines = rest.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
    Ok(file.write_all(&rest[..whole_lines])?)
}
