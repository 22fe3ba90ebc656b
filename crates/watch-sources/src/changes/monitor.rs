//! The thread that keeps sources' watches and runs the slow check.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::path_member::PathMember;
use super::rota::Rota;
use super::signal::ChangeSignal;
use super::watches::{FolderRoute, Watches};
use super::{ChangedPaths, FolderCheck, Hint, Target};
use crate::listing::Listing;
use crate::lock;

pub(super) enum MonitorRequest {
    Join(Box<PathMember>),
    JoinWithFolders(u64, GlobMember),
    /// The signal with this id holds new targets.
    Update(u64),
    WatchFolder(u64, PathBuf),
    UnwatchFolder(u64, PathBuf),
    /// A symlink, and the file that it leads to. With `None`, that is no longer watched.
    WatchLink(u64, Arc<Path>, Option<PathBuf>),
    Leave(u64),
}

/// A handle on the thread, which ends with the last one. With no members, it sleeps without a timer.
#[derive(Clone)]
pub(crate) struct Monitor(Sender<MonitorRequest>);

impl Monitor {
    /// The one for all local files, started on first use.
    pub(crate) fn shared() -> io::Result<Self> {
        static SHARED: Mutex<Option<Monitor>> = Mutex::new(None);
        let mut shared = lock(&SHARED);
        match &*shared {
            Some(monitor) => Ok(monitor.clone()),
            None => Ok(shared.insert(Self::start()?).clone()),
        }
    }

    pub(crate) fn start() -> io::Result<Self> {
        let (sender, requests) = mpsc::channel();
        let thread = std::thread::Builder::new().name("watch-files".into());
        thread.spawn(move || Members::default().serve(&requests))?;
        Ok(Self(sender))
    }

    pub(super) fn send(&self, request: MonitorRequest) {
        let _ = self.0.send(request);
    }
}

#[derive(Default)]
struct Members {
    paths: BTreeMap<u64, Box<PathMember>>,
    globs: BTreeMap<u64, GlobMember>,
    watches: Watches,
    /// By interval.
    rounds: BTreeMap<Duration, Round>,
}

/// The members with one interval, which are checked in one go.
struct Round {
    due: Instant,
    paths: Rota,
}

pub(super) struct GlobMember {
    pub changed: Arc<ChangedPaths>,
    /// Each watched folder, and where it really is.
    pub folders: HashMap<PathBuf, PathBuf>,
    /// Symlinks whose own folder would not report a write.
    pub links: HashMap<Arc<Path>, (Target, Arc<ChangeSignal>)>,
    pub file_events: bool,
    pub interval: Duration,
    pub check: FolderCheck,
}

impl Members {
    fn serve(mut self, requests: &Receiver<MonitorRequest>) {
        loop {
            let request = match self.rounds.values().map(|round| round.due).min() {
                Some(due) => requests.recv_timeout(due.saturating_duration_since(Instant::now())),
                None => requests.recv().map_err(RecvTimeoutError::from),
            };
            match request {
                Ok(request) => self.handle(request),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            self.run_due_rounds();
        }
    }

    fn handle(&mut self, request: MonitorRequest) {
        match request {
            MonitorRequest::Join(member) => {
                let rota = &mut round_of(&mut self.rounds, member.interval).paths;
                rota.check_every_round(member.signal.id, member.path());
                self.paths.insert(member.signal.id, member);
            }
            MonitorRequest::JoinWithFolders(id, member) => {
                round_of(&mut self.rounds, member.interval);
                self.globs.insert(id, member);
            }
            MonitorRequest::Update(id) => {
                if let Some(member) = self.paths.get_mut(&id) {
                    let rota = &mut round_of(&mut self.rounds, member.interval).paths;
                    rota.check_every_round(id, member.path());
                    member.update(&mut self.watches);
                }
            }
            MonitorRequest::WatchFolder(id, folder) => {
                if let Some(member) = self.globs.get_mut(&id) {
                    member.unwatch(&folder, &mut self.watches);
                    member.watch(folder, &mut self.watches);
                }
            }
            MonitorRequest::UnwatchFolder(id, folder) => {
                if let Some(member) = self.globs.get_mut(&id) {
                    member.unwatch(&folder, &mut self.watches);
                }
            }
            MonitorRequest::WatchLink(id, link, real) => {
                if let Some(member) = self.globs.get_mut(&id) {
                    member.watch_link(link, real.as_deref(), &mut self.watches);
                }
            }
            MonitorRequest::Leave(id) => self.leave(id),
        }
    }

    fn leave(&mut self, id: u64) {
        if let Some(mut member) = self.paths.remove(&id) {
            round_of(&mut self.rounds, member.interval).paths.remove(id, member.path());
            member.retarget(Arc::default(), &mut self.watches);
        }
        if let Some(member) = self.globs.remove(&id) {
            for (target, signal) in member.links.values() {
                self.watches.remove(target, signal);
            }
            for (folder, real) in member.folders {
                self.watches
                    .remove_folder(&real, &FolderRoute { folder, changed: member.changed.clone() });
            }
        }
    }

    fn run_due_rounds(&mut self) {
        let now = Instant::now();
        self.rounds.retain(|interval, round| {
            if round.due > now {
                return true;
            }
            round.due = now + *interval;
            Listing::forget_old();
            for id in round.paths.next_round() {
                self.paths.entry(id).and_modify(|member| member.check(&mut round.paths));
            }
            let mut has_members = round.paths.len() > 0;
            for member in self.globs.values_mut().filter(|member| member.interval == *interval) {
                (member.check)(&member.changed);
                has_members = true;
            }
            has_members
        });
    }
}

fn round_of(rounds: &mut BTreeMap<Duration, Round>, interval: Duration) -> &mut Round {
    let first = || Round { due: Instant::now() + interval, paths: Rota::default() };
    rounds.entry(interval).or_insert_with(first)
}

impl GlobMember {
    fn watch(&mut self, folder: PathBuf, watches: &mut Watches) {
        if !self.file_events {
            return;
        }
        // By its real path, since a symlink to it may be watched as a link.
        if let Ok(real) = folder.canonicalize() {
            let route = FolderRoute { folder: folder.clone(), changed: self.changed.clone() };
            watches.add_folder(&real, route);
            self.folders.insert(folder.clone(), real);
        }
        self.changed.add(&folder, Hint::Watched);
    }

    fn watch_link(&mut self, link: Arc<Path>, real: Option<&Path>, watches: &mut Watches) {
        if let Some((target, signal)) = self.links.remove(&link) {
            watches.remove(&target, &signal);
        }
        let Some(target) = real.and_then(Target::entry).filter(|_| self.file_events) else {
            return;
        };
        let signal = Arc::new(ChangeSignal::new(Some((self.changed.clone(), link.clone()))));
        watches.add(&target, &signal);
        signal.raise(false);
        self.links.insert(link, (target, signal));
    }

    fn unwatch(&mut self, folder: &Path, watches: &mut Watches) {
        if let Some((folder, real)) = self.folders.remove_entry(folder) {
            watches.remove_folder(&real, &FolderRoute { folder, changed: self.changed.clone() });
        }
    }
}
