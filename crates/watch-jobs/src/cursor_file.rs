//! A store of one watch's progress in one small file.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use watch_inbox::Remembered;
use watch_sources::SourceCursor;

use crate::{Progress, Refusal, Request, Store};

const VERSION: u32 = 1;
/// Reading the same unheard lines again after a crash costs little, so this need not be short.
const SAVE_EVERY: Duration = Duration::from_secs(30);

#[derive(Serialize, Deserialize)]
struct CursorContent<P, R> {
    watch_cursor: u32,
    /// The file that it belongs to, if that is a single one.
    file: Option<PathBuf>,
    /// Otherwise its paths and patterns, if it has any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    files: Vec<String>,
    progress: P,
    /// What the owner has been told.
    #[serde(skip_serializing_if = "Option::is_none")]
    remembered: Option<R>,
}

/// Lets repeated runs of one watch miss nothing between them. It moves only past lines that have
/// been delivered.
#[derive(Debug)]
pub struct CursorFile {
    path: PathBuf,
    file: Option<PathBuf>,
    files: Vec<String>,
    progress: Option<Progress>,
    remembered: Option<Box<Remembered>>,
}

impl CursorFile {
    /// Makes `request` resume where the last run with `path` stopped, if there was one.
    pub fn open(path: &Path, request: &mut Request) -> Result<Self, Refusal> {
        let refuse =
            |problem: String| Refusal::new(format!("the cursor file {} {problem}", path.display()));
        if !request.spec.follows_files()
            && request.spec.every.is_none()
            && request.spec.nats.is_none()
        {
            return Err(Refusal::new(
                "--cursor is for a `file`, `glob`, `every` or `nats`; leave it out",
            ));
        }
        let file = request.file().and_then(|file| std::path::absolute(file).ok());
        let files = request.file_set();
        if std::path::absolute(path).is_ok_and(|path| request.covers(&path)) {
            return Err(refuse("is one of the files to follow; put it elsewhere".into()));
        }
        let text = match std::fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            Ok(text) if text.trim().is_empty() => {
                return Err(refuse(
                    "is empty, so its place is lost; delete it to start afresh".into(),
                ));
            }
            read => {
                read.map_err(|error| refuse(format!("cannot be read: {error}; name another")))?
            }
        };
        if !text.is_empty() {
            let damaged = |error| {
                refuse(format!(
                    "is damaged or is not one ({error}); name another, or delete it if it was a cursor"
                ))
            };
            let json: serde_json::Value = serde_json::from_str(&text).map_err(damaged)?;
            if json["watch_cursor"].as_u64() > Some(VERSION.into()) {
                return Err(refuse(
                    "was written by a newer watch; upgrade, or name another".into(),
                ));
            }
            let content =
                CursorContent::<Progress, Box<Remembered>>::deserialize(json).map_err(damaged)?;
            let subject = content
                .progress
                .cursor
                .as_ref()
                .and_then(SourceCursor::nats)
                .map(|cursor| cursor.subject.as_str());
            let real = |file: &Option<PathBuf>| {
                file.as_ref().map(|file| {
                    (folder_of(file).canonicalize().ok(), file.file_name().map(ToOwned::to_owned))
                })
            };
            let is_same_file = content.file == file || real(&content.file) == real(&file);
            let other = match (subject, &content.file) {
                (Some(subject), _) => subject.to_owned(),
                (None, Some(file)) => file.display().to_string(),
                (None, None) if content.files.is_empty() => "a command".to_owned(),
                (None, None) => content.files.join(", "),
            };
            let is_same_subject = subject.is_none() || subject == request.spec.subject.as_deref();
            if !(is_same_file && is_same_subject && content.files == files) {
                return Err(refuse(format!("belongs to {other}; give each source its own")));
            }
            request.resume = Some(content.progress.for_new_watch().into());
            request.remembered = content.remembered;
        }
        tempfile::tempfile_in(folder_of(path))
            .map_err(|error| refuse(format!("cannot be written: {error}; name another")))?;
        request.save_every = Some(SAVE_EVERY);
        let remembered = request.remembered.clone();
        Ok(Self { path: path.to_owned(), file, files, progress: None, remembered })
    }

    fn write(&self) -> io::Result<()> {
        let Some(progress) = &self.progress else { return Ok(()) };
        let remembered = self.remembered.as_ref().filter(|remembered| !remembered.is_empty());
        let content = CursorContent {
            watch_cursor: VERSION,
            file: self.file.clone(),
            files: self.files.clone(),
            progress,
            remembered,
        };
        let file = new_file_beside(&self.path, &serde_json::to_vec(&content)?)?;
        // Otherwise a power cut could leave the name with no content, or take the new name back.
        file.as_file().sync_data()?;
        file.persist(&self.path)?;
        std::fs::File::open(folder_of(&self.path))?.sync_all()
    }
}

impl Store for CursorFile {
    fn delivered(&mut self, _job: &str, progress: &Progress) -> io::Result<()> {
        self.progress = Some(progress.clone());
        self.write()
    }

    fn remember(&mut self, remembered: Remembered, will_move: bool) -> io::Result<()> {
        self.remembered = Some(Box::new(remembered));
        if will_move { Ok(()) } else { self.write() }
    }
}

/// Replaces a file in one step with one that only its user can read.
pub(crate) fn replace_file(path: &Path, content: &[u8]) -> io::Result<()> {
    Ok(new_file_beside(path, content)?.persist(path).map(drop)?)
}

fn new_file_beside(path: &Path, content: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let mut file = tempfile::NamedTempFile::new_in(folder_of(path))?;
    file.write_all(content)?;
    Ok(file)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."))
}
