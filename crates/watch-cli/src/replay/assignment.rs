//! Which watch reads which of the logs, and under what name.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use watch_jobs::{ReplayedLog, Request, WatchSpec};
use watch_sources::GlobPatterns;

use crate::console::tell;
use crate::failure::Failure;

/// A watch, and what it reads. A log's stream has the number of its place among all the logs.
pub(super) struct AssignedWatch {
    pub(super) spec: WatchSpec,
    pub(super) logs: Vec<ReplayedLog>,
}

/// The files that the watches follow and that are there now.
pub(super) fn own_files(watches: &[Request]) -> Result<Vec<PathBuf>, Failure> {
    let files = RefCell::new(BTreeSet::new());
    for watch in watches {
        watch.find_file(|path| {
            files.borrow_mut().extend(path.is_file().then(|| path.to_owned()));
            false
        });
    }
    let files = Vec::from_iter(files.into_inner());
    if files.is_empty() {
        return Err(Failure::refused("the profile follows no file that exists; name a LOG"));
    }
    Ok(files)
}

/// A log goes to the watches that follow it, or else a file of its name elsewhere. One that none
/// of them knows goes to those that have no log of their own.
pub(super) fn assign(
    watches: Vec<Request>,
    logs: &[PathBuf],
) -> Result<Vec<AssignedWatch>, Failure> {
    let absolute = |log: &PathBuf| std::path::absolute(log).unwrap_or_else(|_| log.clone());
    let paths: Vec<_> = logs.iter().map(absolute).collect();
    let mut readers = vec![vec![0]; logs.len()];
    if watches.len() > 1 {
        readers = paths.iter().map(|path| followers(&watches, path)).collect();
        let idle: Vec<_> =
            (0..watches.len()).filter(|it| !readers.iter().any(|of| of.contains(it))).collect();
        for (log, readers) in logs.iter().zip(&mut readers).filter(|(_, of)| of.is_empty()) {
            if idle.is_empty() {
                return Err(Failure::refused(format!(
                    "no watch of the profile follows {}; leave it out, or pick a watch with --label",
                    log.display()
                )));
            }
            let names = labels(idle.iter().map(|&index| &watches[index]));
            tell(&format!("no watch follows {} by name, so it goes to: {names}", log.display()));
            readers.clone_from(&idle);
        }
    }

    let mut assigned = Vec::new();
    for (index, watch) in watches.into_iter().enumerate() {
        let own = (0..).zip(&paths).zip(&readers).filter(|(_, readers)| readers.contains(&index));
        let own: Vec<_> =
            own.map(|((stream, path), _)| (stream, GlobPatterns::path_to_follow(path))).collect();
        if own.is_empty() {
            tell(&format!("{} has no log here, and is left out", labels([&watch])));
            continue;
        }
        let logs = with_origins(&watch.spec, &own)?;
        assigned.push(AssignedWatch { spec: WatchSpec::clone(&watch.spec), logs });
    }
    Ok(assigned)
}

fn labels<'a>(watches: impl IntoIterator<Item = &'a Request>) -> String {
    let labels = watches.into_iter().filter_map(|watch| watch.spec.label.as_deref());
    labels.collect::<Vec<_>>().join(", ")
}

/// The places among `watches` of those that follow the file at `path`, or its namesake.
fn followers(watches: &[Request], path: &Path) -> Vec<usize> {
    let those = |by_name: bool| {
        let follows = |&index: &usize| {
            patterns(&watches[index], path.parent().filter(|_| by_name))
                .is_some_and(|it| it.covers(path) || it.covers(&GlobPatterns::path_to_follow(path)))
        };
        (0..watches.len()).filter(follows).collect::<Vec<_>>()
    };
    Some(those(false)).filter(|by_path| !by_path.is_empty()).unwrap_or_else(|| those(true))
}

/// The files that a watch follows, or those of the same names in `other_folder`.
fn patterns(watch: &Request, other_folder: Option<&Path>) -> Option<GlobPatterns> {
    let base = watch.cwd.as_deref().unwrap_or(Path::new(""));
    let place = |path: &Path| match other_folder {
        Some(_) => path.file_name().unwrap_or_default().into(),
        None => watch_jobs::resolve_path(Path::new(""), path),
    };
    let files: Vec<_> = watch.spec.file.0.iter().map(|path| place(path)).collect();
    let globs = watch.spec.glob.0.iter().map(|glob| place(glob.as_ref()).display().to_string());
    GlobPatterns::new(other_folder.unwrap_or(base), &globs.collect::<Vec<_>>(), &files).ok()
}

/// As in a live watch, files have names once there are several. Generations share their file's.
fn with_origins(spec: &WatchSpec, logs: &[(u64, PathBuf)]) -> Result<Vec<ReplayedLog>, Failure> {
    let files: Vec<_> = logs.iter().map(|(_, file)| file.clone()).collect();
    let has_several = files.iter().any(|file| *file != files[0])
        || spec.file.0.len() > 1
        || !spec.glob.0.is_empty();
    let all = GlobPatterns::new(Path::new(""), &[], &files).map_err(Failure::refused)?;
    let named = |(stream, file): &(u64, PathBuf)| ReplayedLog {
        stream: *stream,
        origin: has_several.then(|| all.origin(file)),
    };
    Ok(logs.iter().map(named).collect())
}
