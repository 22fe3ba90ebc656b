//! Takes the places in files from one watch to another that names other files too, or fewer.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::cursor::{CursorRecord, FollowedPath, GlobCursor, GlobCursorPart};
use crate::{Cursor, FileOptions, Files, Source, SourceCursor};

/// What an earlier watch followed, and how far it had read.
#[derive(Debug)]
pub struct EarlierFiles {
    files: Files,
    records: Vec<CursorRecord>,
}

impl EarlierFiles {
    /// `None` unless `cursor` is of such `files`.
    pub fn new(files: Files, cursor: &SourceCursor) -> Option<Self> {
        let records = match (&files, cursor) {
            (Files::Single(path), SourceCursor::File(cursor)) => {
                let (path, cursor) = (absolute(path).into(), cursor.clone());
                vec![CursorRecord::Followed(FollowedPath { path, cursor, vacant_since: None })]
            }
            (Files::Glob(_), SourceCursor::Glob(cursor)) => records_of(cursor).collect(),
            _ => return None,
        };
        Some(Self { files, records })
    }

    /// Says that what lay in the folder `from` now lies in `to`.
    pub fn move_folder(&mut self, from: &Path, to: &Path) {
        let moved = |path: &Path| path.strip_prefix(from).map_or(path.into(), |rest| to.join(rest));
        for record in &mut self.records {
            let CursorRecord::Followed(FollowedPath { path, cursor, .. }) = record else {
                continue;
            };
            *path = Arc::from(moved(path));
            cursor.rotations.place = moved(&cursor.rotations.place);
            for stream in &mut cursor.streams {
                stream.real = moved(&stream.real).into();
            }
        }
    }

    /// Whether it has a place in any of `files`.
    pub fn overlaps(&self, files: &Files) -> bool {
        self.followed().any(|followed| covers(files, &followed.path))
    }

    /// Where a source with these `options` should resume: in the earlier watch's files where that
    /// stopped, and in the others where a new watch would start. Call it inside a tokio runtime.
    pub fn cursor_for(&self, options: FileOptions) -> Option<SourceCursor> {
        if let Files::Single(_) = options.files {
            let followed = self.followed().find(|it| covers(&options.files, &it.path))?;
            return Some(SourceCursor::File(followed.cursor.clone()));
        }
        let fresh = Source::files(options).ok().and_then(|source| source.cursor(|_| None));
        let fresh = fresh.iter().filter_map(SourceCursor::glob).flat_map(records_of);
        // Of two records with one key, the later counts.
        let records = self.only_new(fresh).chain(self.records.iter().cloned());
        Some(SourceCursor::Glob(GlobCursor::from_parts(records.map(GlobCursorPart))))
    }

    fn followed(&self) -> impl Iterator<Item = &FollowedPath> {
        self.records.iter().filter_map(|record| match record {
            CursorRecord::Followed(followed) => Some(followed),
            _ => None,
        })
    }

    /// A new watch takes every file for read. That must not pass for one that the earlier watch
    /// would have gone on with, under whatever name a rotation has given it since.
    fn only_new(
        &self,
        fresh: impl Iterator<Item = CursorRecord>,
    ) -> impl Iterator<Item = CursorRecord> {
        let saved = || self.followed().flat_map(|followed| &followed.cursor.streams);
        let known: HashSet<_> = saved().map(|stream| stream.fingerprint.status.id()).collect();
        let last_write = saved().map(|stream| stream.fingerprint.status.modified).max();
        fresh.filter(move |record| match record {
            CursorRecord::Followed(FollowedPath {
                path, cursor: Cursor { streams, .. }, ..
            }) => {
                !covers(&self.files, path)
                    && !streams.iter().any(|it| known.contains(&it.fingerprint.status.id()))
            }
            CursorRecord::Left(left) => {
                let file = left.fingerprint.status;
                !known.contains(&file.id()) && last_write.is_none_or(|last| file.modified < last)
            }
            _ => true,
        })
    }
}

fn records_of(cursor: &GlobCursor) -> impl Iterator<Item = CursorRecord> {
    cursor.parts().map(|part| part.0.clone())
}

fn covers(files: &Files, path: &Path) -> bool {
    match files {
        Files::Single(single) => absolute(single) == path,
        Files::Glob(patterns) => patterns.covers(path),
    }
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}
