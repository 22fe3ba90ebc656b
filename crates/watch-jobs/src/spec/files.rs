//! The keys that make files a watch's source.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use watch_sources::{
    Confinement, FileOptions, Files, GlobPatterns, OpenError, SourceCursor, is_on_remote_mount,
    pattern_advice,
};

use super::plan::SourcePlan;
use super::{Refusal, WatchSpec};
use crate::Request;

/// The files that a watch names.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
#[serde(from = "Option<PathOrList>", into = "PathOrList")]
pub struct Paths(pub Vec<PathBuf>);

/// How the key `file` is written: one path, or a list.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
#[serde(untagged, expecting = "expected a path or a list of paths")]
enum PathOrList {
    Path(PathBuf),
    List(Vec<PathBuf>),
}

impl From<Option<PathOrList>> for Paths {
    fn from(written: Option<PathOrList>) -> Self {
        match written {
            None => Self::default(),
            Some(PathOrList::Path(path)) => Self(vec![path]),
            Some(PathOrList::List(paths)) => Self(paths),
        }
    }
}

impl From<Paths> for PathOrList {
    fn from(Paths(paths): Paths) -> Self {
        match <[_; 1]>::try_from(paths) {
            Ok([path]) => Self::Path(path),
            Err(paths) => Self::List(paths),
        }
    }
}

impl WatchSpec {
    fn files(&self) -> impl Iterator<Item = &Path> {
        self.file.0.iter().map(PathBuf::as_path)
    }

    /// Whether its source is files, named or matched.
    pub fn follows_files(&self) -> bool {
        !self.file.0.is_empty() || !self.glob.0.is_empty()
    }

    pub(crate) fn follows_several_files(&self) -> bool {
        self.file.0.len() > 1 || !self.glob.0.is_empty()
    }
}

pub(super) fn source(request: &Request) -> Result<Option<SourcePlan>, Refusal> {
    let spec = &request.spec;
    if spec.files().any(|path| path == Path::new("")) {
        return Err(Refusal::new("the `file` is empty; give its path"));
    }
    let files = match request.file() {
        Some(path) => Files::Single(path),
        None if spec.follows_files() => {
            Files::Glob(request.patterns(&spec.glob.0).map_err(Refusal::new)?)
        }
        None => return Ok(None),
    };
    let mut options = FileOptions::new(files);
    options.from_start = spec.from_start;
    options.resume = request.cursor().cloned();
    options.until_exit_of = spec.pid;
    options.confine = request.confinement();
    Ok(Some(SourcePlan::Files(Box::new(options))))
}

/// The paths and patterns as they were given.
pub(super) fn target(spec: &WatchSpec) -> String {
    let paths = spec.files().map(|path| path.display().to_string());
    paths.chain(spec.glob.0.iter().cloned()).collect::<Vec<_>>().join(", ")
}

impl Request {
    /// Where in its source it resumes.
    pub(super) fn cursor(&self) -> Option<&SourceCursor> {
        self.resume.as_ref()?.cursor.as_ref()
    }

    /// Where its files must lie, unless that is anywhere.
    pub(super) fn confinement(&self) -> Option<Confinement> {
        (self.allow_files.is_some() || !self.deny_files.is_empty()).then(|| Confinement {
            allowed: self.allow_files.clone().unwrap_or_else(|| vec!["/".into()]),
            denied: self.deny_files.clone(),
        })
    }

    /// The files that hold its own secrets.
    pub fn secret_files(&self) -> impl Iterator<Item = PathBuf> {
        let paths = self.spec.secret_file.iter().chain(&self.spec.nats_creds);
        paths.map(|path| self.resolve(path))
    }

    /// The file to follow, if the source is a single one.
    pub fn file(&self) -> Option<PathBuf> {
        let file = self.spec.files().next().filter(|_| !self.spec.follows_several_files())?;
        Some(self.resolve(file))
    }

    /// What tells this watch of several files from another: its paths and patterns, made absolute.
    pub fn file_set(&self) -> Vec<String> {
        if !self.spec.follows_several_files() {
            return Vec::new();
        }
        let absolute = |path: &Path| {
            let path = self.resolve(path);
            std::path::absolute(&path).unwrap_or(path).display().to_string()
        };
        let mut set: Vec<_> =
            self.spec.files().chain(self.spec.glob.0.iter().map(Path::new)).map(absolute).collect();
        set.sort();
        set.dedup();
        set
    }

    /// The files that it names and that are no regular files now, each with what to say of it.
    /// A mount that could hang is not asked.
    pub fn absent_files(&self) -> Vec<String> {
        let describe = |path: PathBuf| match pattern_advice(&path) {
            Some(advice) => super::spell(self.audience, &advice),
            None if path.exists() => format!("{} is not a regular file", path.display()),
            None => format!("{} does not exist yet; it will be waited for", path.display()),
        };
        let paths = self.spec.files().map(|path| self.resolve(path));
        paths.filter(|path| !is_on_remote_mount(path) && !path.is_file()).map(describe).collect()
    }

    /// The first of its files, named or matched, that `is_wanted` accepts.
    pub fn find_file(&self, is_wanted: impl Fn(&Path) -> bool) -> Option<PathBuf> {
        let named = self.spec.files().map(|path| self.resolve(path)).find(|path| is_wanted(path));
        named.or_else(|| {
            self.patterns(&self.spec.glob.0).ok()?.find(self.confinement().as_ref(), is_wanted)
        })
    }

    /// Whether a file at this absolute path would be one of several that it follows.
    pub(crate) fn covers(&self, path: &Path) -> bool {
        self.spec.follows_several_files()
            && self.patterns(&self.spec.glob.0).is_ok_and(|patterns| patterns.covers(path))
    }

    /// The patterns that match nothing now. A mount that could hang is not asked.
    pub(super) fn unmatched_globs(&self) -> Vec<&String> {
        let is_unmatched = |glob: &&String| {
            self.patterns(std::slice::from_ref(glob)).is_ok_and(|one| {
                !one.reaches_remote_mount()
                    && one.find(self.confinement().as_ref(), |_| true).is_none()
            })
        };
        self.spec.glob.0.iter().filter(is_unmatched).collect()
    }

    /// These globs, and the files that it names.
    fn patterns(&self, globs: &[String]) -> Result<GlobPatterns, OpenError> {
        let in_home = |pattern: &String| match pattern.starts_with("~/") {
            true => self.resolve(Path::new(pattern)).display().to_string(),
            false => pattern.clone(),
        };
        let globs: Vec<_> = globs.iter().map(in_home).collect();
        let absolute = |path: PathBuf| std::path::absolute(&path).unwrap_or(path);
        let paths: Vec<_> = self.spec.files().map(|path| absolute(self.resolve(path))).collect();
        GlobPatterns::new(self.cwd.as_deref().unwrap_or(Path::new("")), &globs, &paths)
    }
}
