//! Many files as one source: those that patterns match, and any that are named.
//!
//! Each path has a [`PathFollower`](super::follower::PathFollower), just as a single file has, so the same
//! guarantees hold. `discovery` decides which paths get one, `claims` keeps two from reading one
//! file, and `followers` parks the quiet ones. This module waits, and shares out the turns.

mod barred;
mod carry_over;
mod check;
mod claims;
mod complaints;
mod cursor;
mod discovery;
mod followers;
mod originals;
mod overview;
mod patterns;
mod start;
mod unheard_archives;
mod walk;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

pub use self::carry_over::EarlierFiles;
use self::check::GlobCheck;
use self::complaints::Complaints;
use self::cursor::{CursorRecord, UNREAD_SINCE_KEY};
pub use self::cursor::{GlobCursor, GlobCursorPart};
use self::followers::Followers;
pub use self::patterns::GlobPatterns;
use self::walk::{FoundPath, Walker};
use super::following::{FollowPhase, Following};
use super::handle::{FileId, Time};
use crate::changes::{ChangedPaths, FolderSubscription, Hint, Monitoring};
use crate::event::ReadStep;
use crate::file::route::Route;
use crate::health::HealthReporter;
use crate::{OpenError, SourceCondition};

/// How many turns without an event may pass before other tasks get theirs.
const TURNS_PER_YIELD: u32 = 32;
/// How long a parked file that is gone is given to turn up under another name.
const MISSING_PATIENCE: Duration = Duration::from_millis(250);
/// A file that was left is forgotten once two sweeps in a row find no matching name for it. That
/// outlasts the slow check of the largest glob.
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);

pub(crate) struct GlobSource {
    walker: Arc<Walker>,
    followers: Followers,
    max_files: usize,
    monitoring: Monitoring,
    subscription: Arc<FolderSubscription>,
    changed: Arc<ChangedPaths>,
    /// The folders that are watched.
    folders: BTreeMap<PathBuf, FileId>,
    /// Matching paths whose file was left, or is followed under another path.
    other_names: BTreeMap<PathBuf, FileId>,
    /// Left files that had no matching name at the last sweep.
    unnamed: HashSet<FileId>,
    /// Those that it forgot. It may have met a rotation half way.
    just_forgotten: HashSet<FileId>,
    sweep_at: Option<Instant>,
    /// The paths that have a [`CursorRecord::Barred`].
    barred: Vec<Arc<Path>>,
    /// Parked paths whose file is gone, and whether it was written just before.
    missing: BTreeMap<Arc<Path>, bool>,
    settle_missing_at: Instant,
    complaints: Complaints,
    /// Until all that happened since a cursor was taken has been read.
    is_resuming: bool,
    /// When the latest of that cursor's files was last written.
    newest_resumed: Time,
    /// When the latest archive was written that it had missed, until that has been said.
    newest_unheard_archive: Option<Time>,
    phase: FollowPhase,
    health: HealthReporter,
}

impl GlobSource {
    pub(crate) fn open(
        patterns: GlobPatterns,
        max_files: usize,
        resume: Option<&GlobCursor>,
        following: Following,
    ) -> Result<Self, OpenError> {
        let Following { from_start, opener, monitoring, health, process } = following;
        let walker = Arc::new(Walker { patterns, opener });
        if let Some((outside, _)) =
            walker.patterns.roots().find(|(root, _)| !walker.opener.may_follow(root))
        {
            return Err(OpenError::Outside(outside.to_owned()));
        }
        let found = walker.everything();
        let changed = ChangedPaths::new({
            let walker = walker.clone();
            move |path| walker.patterns.concerns(path)
        });
        // Generations and folders are compared too.
        let mut check =
            GlobCheck::new(walker.clone(), &found, max_files.saturating_mul(4).max(10_000));
        let subscription =
            monitoring.subscribe_to_folders(&changed, Box::new(move |changed| check.run(changed)));
        let subscription = Arc::new(subscription);
        let mut source = Self {
            followers: Followers::new(walker.clone(), changed.clone(), subscription.clone()),
            walker,
            max_files,
            monitoring,
            subscription,
            changed,
            folders: BTreeMap::new(),
            other_names: BTreeMap::new(),
            unnamed: HashSet::new(),
            just_forgotten: HashSet::new(),
            sweep_at: None,
            barred: Vec::new(),
            missing: BTreeMap::new(),
            settle_missing_at: Instant::now(),
            complaints: Complaints::default(),
            is_resuming: false,
            newest_resumed: 0,
            newest_unheard_archive: None,
            phase: FollowPhase::Listening(process),
            health,
        };
        match resume {
            Some(cursor) => source.resume(cursor, &found)?,
            None => source.start(&found, from_start)?,
        }
        for (path, found) in found {
            if let FoundPath::Folder(status) = found {
                source.watch_folder(path, status);
            }
        }
        source.report_health();
        Ok(source)
    }

    pub(crate) async fn next(&mut self, buffer: &mut Vec<u8>) -> ReadStep {
        let mut turns = 0;
        loop {
            if let Some(step) = self.followers.steps.pop_front() {
                return step;
            }
            if let FollowPhase::Closing(end) = &self.phase {
                return self.followers.wind_up().unwrap_or(ReadStep::ended(end.clone()));
            }
            let has_looked = self.followers.has_room_to_read() && self.look_at_next();
            if !has_looked && !self.followers.is_reading() {
                *buffer = Vec::new();
                self.rest().await;
            } else if let Some(step) = self.followers.step(buffer) {
                return step;
            }
            turns += 1;
            if turns % TURNS_PER_YIELD == 0 {
                tokio::task::yield_now().await;
            }
        }
    }

    pub(crate) fn cursor(&self) -> GlobCursor {
        self.followers.cursor()
    }

    /// Does the next thing that is due. False if there is none.
    fn look_at_next(&mut self) -> bool {
        // The remark on it was the first step, and has been handed out.
        if let Some(written) = self.newest_unheard_archive.take() {
            self.followers.account_for_archives_until(written);
        }
        if self.changed.take_lost() {
            self.look_at_everything();
        }
        let now = Instant::now();
        if let Some(path) = self.followers.take_expired(now) {
            self.unpark(&path, false);
            self.followers.look_now(&path);
            self.followers.expire(&path);
        } else if let Some((path, hint)) = self.changed.pop() {
            self.visit(&path, hint);
        } else if !self.missing.is_empty() && (self.is_resuming || self.settle_missing_at <= now) {
            self.settle_missing();
        } else if let Some(remark) = self.complaints.take_remark(self.max_files) {
            self.report_health();
            self.followers.steps.push_back(ReadStep::remark(remark));
        } else if self.is_resuming && !self.followers.is_reading() {
            self.is_resuming = false;
            // A run may be too short for the sweeps that go by the clock.
            self.sweep();
            self.open_the_newest();
        } else {
            self.keep_time(now);
            return false;
        }
        true
    }

    fn look_at_everything(&mut self) {
        for (path, found) in self.walker.everything() {
            match found {
                FoundPath::Match(status) if self.is_parked_at(&path, status) => {}
                _ => self.changed.add(&path, Hint::Changed),
            }
        }
        let followed = self.followers.paths_within(Path::new("/")).map(|path| &**path);
        let folders = self.folders.keys().chain(self.other_names.keys()).map(PathBuf::as_path);
        for path in followed.chain(folders) {
            self.changed.add(path, Hint::Changed);
        }
        // What did not fit now would not fit the next time either.
        self.changed.take_lost();
    }

    /// Sees to the chores that go by the clock.
    fn keep_time(&mut self, now: Instant) {
        self.followers.handle_timeout(now);
        self.forget_unbarred();
        for path in self.complaints.take_retries(now) {
            self.changed.add(path, Hint::Changed);
        }
        if self.sweep_at.take_if(|at| *at <= now).is_some() {
            self.sweep();
        }
        if self.sweep_at.is_none() && std::mem::take(&mut self.followers.claims.lock().needs_sweep)
        {
            self.sweep_at = Some(now + SWEEP_INTERVAL);
        }
        if self.followers.len() < self.max_files - self.max_files / 10 {
            self.complaints.end_surplus();
        }
        self.report_health();
    }

    /// Waits for a reason to look.
    async fn rest(&mut self) {
        if let FollowPhase::LastPass(end) = &self.phase
            && !self.followers.awaits_copy()
        {
            self.phase = FollowPhase::Closing(end.clone());
            return;
        }
        let missing_at = (!self.missing.is_empty()).then_some(self.settle_missing_at);
        let follower_at = self.followers.prepare_to_wait(&self.monitoring);
        if !self.followers.steps.is_empty() {
            return;
        }
        let deadline = [follower_at, missing_at, self.sweep_at, self.complaints.retry_at()]
            .into_iter()
            .flatten()
            .min();
        self.phase.wait(self.changed.added(), deadline).await;
        if matches!(self.phase, FollowPhase::LastPass(_)) {
            self.changed.add_everything();
        }
    }

    fn note_missing(&mut self, path: &Arc<Path>, was_written: bool) {
        if self.missing.is_empty() {
            self.settle_missing_at = Instant::now() + MISSING_PATIENCE;
        }
        *self.missing.entry(path.clone()).or_default() |= was_written;
    }

    fn unread_since(&self) -> Time {
        match self.followers.parked.get(UNREAD_SINCE_KEY) {
            Some(CursorRecord::UnreadSince(since)) => *since,
            _ => 0,
        }
    }

    /// Forgets the files that were left and no longer have a matching name.
    fn sweep(&mut self) {
        let named: HashSet<_> = self.other_names.values().collect();
        let mut claims = self.followers.claims.lock();
        let left = claims.left.iter().filter_map(|part| match part {
            CursorRecord::Left(file) if !named.contains(&file.fingerprint.status.id()) => {
                Some(file.fingerprint.status)
            }
            _ => None,
        });
        let (forgotten, unnamed): (Vec<_>, Vec<_>) =
            left.partition(|file| self.unnamed.contains(&file.id()));
        self.unnamed = unnamed.iter().map(|file| file.id()).collect();
        claims.needs_sweep = !unnamed.is_empty();
        for file in &forgotten {
            claims.forget_left(file.id());
        }
        drop(claims);
        self.just_forgotten = forgotten.iter().map(|file| file.id()).collect();
        // From now on it is their age that keeps them from being read again.
        let now = super::handle::time(std::time::SystemTime::now());
        if let Some(newest) = forgotten.iter().map(|file| file.modified.min(now) + 1).max()
            && newest > self.unread_since()
        {
            self.followers.parked.insert(CursorRecord::UnreadSince(newest));
        }
    }

    /// It asks the file system only about what is known to be absent.
    fn missing_folder(&self, condition: SourceCondition) -> Option<String> {
        let patterns = &self.walker.patterns;
        let mut unwatched = patterns.roots().filter(|(root, _)| !self.folders.contains_key(*root));
        let mut named = patterns.named().filter(|_| condition == SourceCondition::Missing);
        let of_patterns = unwatched.find_map(|(root, _)| Route::missing_folder(&root.join("*")));
        of_patterns.or_else(|| named.find_map(Route::missing_folder))
    }

    fn report_health(&self) {
        let condition =
            self.complaints.condition().unwrap_or_else(|| match self.followers.condition() {
                SourceCondition::Listening if !self.followers.has_files() => {
                    SourceCondition::NoMatch
                }
                condition => condition,
            });
        let cause = self.missing_folder(condition);
        self.health.update(|health| {
            (health.condition, health.cause) = (condition, cause);
            health.files = Some(self.followers.len());
        });
    }
}
