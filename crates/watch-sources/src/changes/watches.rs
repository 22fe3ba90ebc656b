//! The process's one `notify` watcher, and whose bell each event rings.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use notify::event::ModifyKind;
use notify::{
    Config, Event, EventKind, EventKindMask, PathOp, RecommendedWatcher, RecursiveMode,
    WatchPathConfig, Watcher,
};

use super::Target;
use super::bell::Bell;

type Routes = HashMap<PathBuf, Vec<Arc<Bell>>>;

/// Every failure here is silent: events are hints, and the slow check does without them.
#[derive(Default)]
pub(super) struct Watches {
    /// `None` until one is needed and can be had.
    watcher: Option<RecommendedWatcher>,
    /// How many targets need each watched path.
    users: HashMap<PathBuf, usize>,
    routes: Arc<Mutex<Routes>>,
}

impl Watches {
    pub(super) fn add(&mut self, target: &Target, bell: &Arc<Bell>) {
        for path in target.event_paths() {
            lock(&self.routes).entry(path.clone()).or_default().push(bell.clone());
        }
        *self.users.entry(target.watched.clone()).or_default() += 1;
        // Even a path that has users is watched again, since it may name something new by now.
        let config = WatchPathConfig::new(RecursiveMode::NonRecursive)
            .with_dereference_symlinks(target.file.is_some());
        if let Some(watcher) = self.watcher() {
            let _ = watcher.update_paths(vec![PathOp::Watch(target.watched.clone(), config)]);
        }
    }

    pub(super) fn remove(&mut self, target: &Target, bell: &Bell) {
        for path in target.event_paths() {
            remove_route(&mut lock(&self.routes), path, bell);
        }
        let Some(users) = self.users.get_mut(&target.watched) else { return };
        *users -= 1;
        if *users == 0 {
            self.users.remove(&target.watched);
            if let Some(watcher) = &mut self.watcher {
                let _ = watcher.unwatch(&target.watched);
            }
        }
    }

    fn watcher(&mut self) -> Option<&mut RecommendedWatcher> {
        if self.watcher.is_none() {
            let routes = self.routes.clone();
            let handler = move |event| dispatch(&lock(&routes), event);
            let config = Config::default().with_event_kinds(EventKindMask::CORE);
            self.watcher = RecommendedWatcher::new(handler, config).ok();
        }
        self.watcher.as_mut()
    }
}

fn dispatch(routes: &Routes, event: notify::Result<Event>) {
    match event {
        Ok(event) if !event.need_rescan() => {
            let moved = !matches!(event.kind, EventKind::Modify(ModifyKind::Data(_)));
            let bells = event.paths.iter().filter_map(|path| routes.get(path));
            bells.flatten().for_each(|bell| bell.ring(moved));
        }
        // Events were lost, and nobody knows whose.
        _ => routes.values().flatten().for_each(|bell| bell.ring(true)),
    }
}

fn remove_route(routes: &mut Routes, path: &PathBuf, bell: &Bell) {
    let Some(bells) = routes.get_mut(path) else { return };
    if let Some(index) = bells.iter().position(|other| other.id == bell.id) {
        bells.swap_remove(index);
    }
    if bells.is_empty() {
        routes.remove(path);
    }
}

fn lock(routes: &Mutex<Routes>) -> MutexGuard<'_, Routes> {
    routes.lock().unwrap_or_else(PoisonError::into_inner)
}
