//! A monitor's one `notify` watcher, and whom each event concerns.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use notify::event::ModifyKind;
use notify::{
    Config, Event, EventKind, EventKindMask, PathOp, RecommendedWatcher, RecursiveMode,
    WatchPathConfig, Watcher,
};

use super::signal::ChangeSignal;
use super::{ChangedPaths, Hint, Target};
use crate::lock;

/// Every failure here is silent: events are hints, and the slow check does without them.
#[derive(Default)]
pub(super) struct Watches {
    /// `None` until one is needed and can be had.
    watcher: Option<RecommendedWatcher>,
    /// How many targets need each watched path.
    users: HashMap<PathBuf, usize>,
    routes: Arc<Mutex<Routes>>,
}

#[derive(Default)]
struct Routes {
    paths: HashMap<PathBuf, Vec<Arc<ChangeSignal>>>,
    /// For every entry of a folder, by the folder's real path.
    folders: HashMap<PathBuf, Vec<FolderRoute>>,
}

pub(super) struct FolderRoute {
    /// What the glob calls the folder.
    pub folder: PathBuf,
    pub changed: Arc<ChangedPaths>,
}

impl Watches {
    /// Returns whether the system watches it.
    pub(super) fn add(&mut self, target: &Target, signal: &Arc<ChangeSignal>) -> bool {
        for path in target.event_paths() {
            lock(&self.routes).paths.entry(path.clone()).or_default().push(signal.clone());
        }
        self.watch(&target.watched, target.file.is_some())
    }

    pub(super) fn remove(&mut self, target: &Target, signal: &ChangeSignal) {
        for path in target.event_paths() {
            remove_route(&mut lock(&self.routes).paths, path, |other| other.id == signal.id);
        }
        self.unwatch(&target.watched);
    }

    pub(super) fn add_folder(&mut self, real: &Path, route: FolderRoute) {
        lock(&self.routes).folders.entry(real.to_owned()).or_default().push(route);
        self.watch(real, false);
    }

    pub(super) fn remove_folder(&mut self, real: &Path, route: &FolderRoute) {
        remove_route(&mut lock(&self.routes).folders, real, |other| {
            other.folder == route.folder && Arc::ptr_eq(&other.changed, &route.changed)
        });
        self.unwatch(real);
    }

    fn watch(&mut self, path: &Path, through_link: bool) -> bool {
        *self.users.entry(path.to_owned()).or_default() += 1;
        // Even a path that has users is watched again, since it may name something new by now.
        let config = WatchPathConfig::new(RecursiveMode::NonRecursive)
            .with_dereference_symlinks(through_link);
        let request = vec![PathOp::Watch(path.to_owned(), config)];
        self.watcher().is_some_and(|watcher| watcher.update_paths(request).is_ok())
    }

    fn unwatch(&mut self, path: &Path) {
        let Some(users) = self.users.get_mut(path) else { return };
        *users -= 1;
        if *users == 0 {
            self.users.remove(path);
            if let Some(watcher) = &mut self.watcher {
                let _ = watcher.unwatch(path);
            }
        }
    }

    fn watcher(&mut self) -> Option<&mut RecommendedWatcher> {
        if self.watcher.is_none() {
            let routes = self.routes.clone();
            let handler = move |event| lock(&routes).dispatch(event);
            let config = Config::default().with_event_kinds(EventKindMask::CORE);
            self.watcher = RecommendedWatcher::new(handler, config).ok();
        }
        self.watcher.as_mut()
    }
}

impl Routes {
    fn dispatch(&self, event: notify::Result<Event>) {
        match event {
            Ok(event) if !event.need_rescan() => {
                let hint = match event.kind {
                    EventKind::Modify(ModifyKind::Data(_)) => Hint::Written,
                    EventKind::Modify(ModifyKind::Name(_))
                    | EventKind::Create(_)
                    | EventKind::Remove(_) => Hint::Moved,
                    _ => Hint::Changed,
                };
                for path in &event.paths {
                    self.dispatch_path(path, hint);
                }
            }
            // Events were lost, and nobody knows whose.
            _ => {
                self.paths.values().flatten().for_each(|signal| signal.raise(true));
                self.folders.values().flatten().for_each(|route| route.changed.add_everything());
            }
        }
    }

    fn dispatch_path(&self, path: &Path, hint: Hint) {
        for signal in self.paths.get(path).into_iter().flatten() {
            signal.report(hint);
        }
        for route in self.folders.get(path).into_iter().flatten() {
            route.changed.add(&route.folder, Hint::Changed);
        }
        let Some((parent, name)) = path.parent().zip(path.file_name()) else { return };
        for route in self.folders.get(parent).into_iter().flatten() {
            route.changed.add_if_of_concern(&route.folder.join(name), hint);
        }
    }
}

fn remove_route<T>(routes: &mut HashMap<PathBuf, Vec<T>>, path: &Path, is_it: impl Fn(&T) -> bool) {
    let Some(receivers) = routes.get_mut(path) else { return };
    if let Some(index) = receivers.iter().position(is_it) {
        receivers.swap_remove(index);
    }
    if receivers.is_empty() {
        routes.remove(path);
    }
}
