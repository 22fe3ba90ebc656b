//! A follower for each path. A few are open; the others are parked, and are only a cursor.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Bound;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use tokio::time::Instant;

use super::claims::{Claims, GlobPeers};
use super::cursor::{
    ARCHIVES_SINCE_KEY, CursorRecord, CursorRecords, FollowedPath, GlobCursor, key_of_path,
};
use super::walk::Walker;
use crate::changes::{ChangedPaths, FolderSubscription, Hint, Monitoring, PathSubscription};
use crate::event::ReadStep;
use crate::file::advice::date_adviser;
use crate::file::follower::{LINGER, PathFollower};
use crate::file::handle::{FileId, Handle, Time, time};
use crate::file::remarks::left_writer;
use crate::file::stream::StreamRole;
use crate::file::writers::Writers;
use crate::{Mark, SourceCondition, SourceEvent};

/// How many descriptors the files that match may hold while they are quiet.
pub(super) const MAX_RESTING: usize = 128;
/// How many files are read in turn, a block of each.
const MAX_READING: usize = 32;
/// A stream's id is its follower's serial number, followed by this many bits.
const STREAM_BITS: u32 = 24;

pub(super) struct Followers {
    walker: Arc<Walker>,
    pub claims: Claims,
    changed: Arc<ChangedPaths>,
    folders: Arc<FolderSubscription>,
    /// Each followed path, with its follower's serial number if that is open.
    paths: BTreeMap<Arc<Path>, Option<u64>>,
    open: BTreeMap<u64, OpenFollower>,
    pub parked: CursorRecords,
    /// Open followers that are in a pass, in the order of their turns.
    reading: VecDeque<u64>,
    /// The others that may be parked, from the longest quiet.
    resting: VecDeque<u64>,
    /// When to give up on paths whose file has been renamed, and not replaced.
    vacancies: BTreeSet<(Instant, Arc<Path>, SystemTime)>,
    /// What has to be handed out before anything more is read.
    pub steps: VecDeque<ReadStep>,
    next_serial: u64,
}

struct OpenFollower {
    path: Arc<Path>,
    follower: PathFollower,
    /// Given by name, and so never parked or forgotten.
    is_named: bool,
    held: Vec<FileId>,
    subscription: Option<PathSubscription>,
    vacant_since: Option<SystemTime>,
    /// It is forgotten after this pass, unless that brings bytes.
    is_expiring: bool,
    /// Paths to look at again after this pass.
    revisit: Vec<Arc<Path>>,
}

impl Followers {
    pub(super) fn new(
        walker: Arc<Walker>,
        changed: Arc<ChangedPaths>,
        folders: Arc<FolderSubscription>,
    ) -> Self {
        Self {
            walker,
            claims: Claims::default(),
            changed,
            folders,
            paths: BTreeMap::new(),
            open: BTreeMap::new(),
            parked: CursorRecords::default(),
            reading: VecDeque::new(),
            resting: VecDeque::new(),
            vacancies: BTreeSet::new(),
            steps: VecDeque::new(),
            next_serial: 0,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.paths.len()
    }

    pub(super) fn follows(&self, path: &Path) -> bool {
        self.paths.contains_key(path)
    }

    pub(super) fn paths_within<'a>(
        &'a self,
        folder: &'a Path,
    ) -> impl Iterator<Item = &'a Arc<Path>> {
        let later = self.paths.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        later.map(|(path, _)| path).take_while(move |path| path.starts_with(folder))
    }

    pub(super) fn parked_at(&self, path: &Path) -> Option<&FollowedPath> {
        match self.parked.get(key_of_path(path)) {
            Some(CursorRecord::Followed(followed)) => Some(followed),
            _ => None,
        }
    }

    pub(super) fn open_at(&self, path: &Path) -> Option<&PathFollower> {
        Some(&self.open[&(*self.paths.get(path)?)?].follower)
    }

    fn open_at_mut(&mut self, path: &Path) -> Option<&mut OpenFollower> {
        self.open.get_mut(&(*self.paths.get(path)?)?)
    }

    pub(super) fn has_room_to_read(&self) -> bool {
        self.reading.len() < MAX_READING
    }

    /// A follower that knows its peers, and has no files yet.
    pub(super) fn blank_follower(&mut self, path: &Arc<Path>) -> PathFollower {
        let mut follower = PathFollower::new(path.to_path_buf(), self.walker.opener.clone());
        follower.peers = Some(Box::new(GlobPeers {
            claims: self.claims.clone(),
            own_path: path.clone(),
            walker: self.walker.clone(),
            changed: self.changed.clone(),
        }));
        follower.next_id = self.next_serial << STREAM_BITS;
        self.next_serial += 1;
        follower
    }

    /// Takes on a follower, and begins its first pass.
    pub(super) fn add_open(
        &mut self,
        path: Arc<Path>,
        follower: PathFollower,
        vacant_since: Option<SystemTime>,
    ) {
        let serial = follower.next_id >> STREAM_BITS;
        self.paths.insert(path.clone(), Some(serial));
        let open = OpenFollower {
            is_named: self.walker.patterns.is_named(&path),
            path,
            follower,
            held: Vec::new(),
            subscription: None,
            vacant_since,
            is_expiring: false,
            revisit: Vec::new(),
        };
        self.open.insert(serial, open);
        self.begin_pass(serial);
    }

    pub(super) fn add_parked(&mut self, followed: FollowedPath) {
        self.note_parked(&followed);
        self.parked.insert(CursorRecord::Followed(followed));
    }

    /// Registers a path whose cursor is put into `parked`.
    pub(super) fn note_parked(&mut self, followed: &FollowedPath) {
        let mut claims = self.claims.lock();
        for stream in &followed.cursor.streams {
            claims.hold(stream.fingerprint.status.id(), &followed.path, Some(stream.fingerprint));
        }
        drop(claims);
        self.paths.insert(followed.path.clone(), None);
        if let Some(real) = followed.elsewhere().filter(|_| followed.path.is_symlink()) {
            self.folders.watch_link(followed.path.clone(), Some(real.to_owned()));
        }
        if let Some(since) = followed.vacant_since {
            let left = LINGER.saturating_sub(since.elapsed().unwrap_or_default());
            self.vacancies.insert((Instant::now() + left, followed.path.clone(), since));
        }
    }

    /// Stops following a parked path, and returns its cursor.
    pub(super) fn take_parked(&mut self, path: &Path) -> Option<FollowedPath> {
        let CursorRecord::Followed(followed) = self.parked.remove(key_of_path(path))? else {
            return None;
        };
        self.paths.remove(path);
        if followed.elsewhere().is_some() {
            self.folders.watch_link(followed.path.clone(), None);
        }
        for stream in &followed.cursor.streams {
            self.claims.lock().release(stream.fingerprint.status.id(), path);
        }
        Some(followed)
    }

    /// Opens a follower from its cursor, and begins its first pass.
    pub(super) fn resume(&mut self, followed: FollowedPath, live: Option<&Handle>) {
        let mut follower = self.blank_follower(&followed.path);
        if let Err(cause) = follower.resume(followed.cursor, live) {
            follower.remarks.read_failed(follower.unreadable(cause).to_string());
        }
        self.add_open(followed.path, follower, followed.vacant_since);
    }

    /// Has an open follower look at its path, now or after the pass that it is in.
    pub(super) fn look_soon(&mut self, path: &Path) {
        let Some(&Some(serial)) = self.paths.get(path) else { return };
        if self.reading.contains(&serial) {
            self.revisit_after(path, path);
        } else {
            self.begin_pass(serial);
        }
    }

    /// Has an open follower take hold of whatever is its own. False if it has too much to hold.
    pub(super) fn look_now(&mut self, path: &Path) -> bool {
        let Some(&Some(serial)) = self.paths.get(path) else { return true };
        if !(self.open[&serial].follower.catching_up && self.reading.contains(&serial)) {
            self.begin_pass(serial);
        }
        !self.open[&serial].follower.catching_up
    }

    /// Has `other` looked at again once the follower of `path` is through its pass.
    pub(super) fn revisit_after(&mut self, path: &Path, other: &Path) {
        if let Some(open) = self.open_at_mut(path)
            && !open.revisit.iter().any(|known| **known == *other)
        {
            open.revisit.push(other.into());
        }
    }

    fn begin_pass(&mut self, serial: u64) {
        let Some(open) = self.open.get_mut(&serial) else { return };
        open.follower.look();
        open.update_claims(&self.claims);
        self.resting.retain(|other| *other != serial);
        if !self.reading.contains(&serial) {
            self.reading.push_back(serial);
        }
    }

    /// Gives the next follower its turn. `None` if that had nothing to hand out.
    pub(super) fn step(&mut self, buffer: &mut Vec<u8>) -> Option<ReadStep> {
        let serial = self.reading.pop_front()?;
        let open = self.open.get_mut(&serial)?;
        let step = open.follower.step(buffer);
        let step = step.map(|step| step.with_origin(|| self.walker.patterns.origin(&open.path)));
        open.update_claims(&self.claims);
        if let Some(ReadStep::Bytes { .. }) = step {
            open.vacant_since = None;
            open.is_expiring = false;
        }
        if step.is_some() {
            self.reading.push_back(serial);
        } else if open.follower.catching_up {
            self.begin_pass(serial);
        } else {
            self.end_pass(serial);
        }
        step
    }

    pub(super) fn is_reading(&self) -> bool {
        !self.reading.is_empty()
    }

    fn end_pass(&mut self, serial: u64) {
        let Some(open) = self.open.get_mut(&serial) else { return };
        for path in open.revisit.drain(..) {
            self.changed.add(&path, Hint::Changed);
        }
        if open.is_named {
            return;
        }
        if open.is_expiring && open.follower.has_writer() {
            (open.vacant_since, open.is_expiring) = (None, false);
        }
        if open.follower.current().is_some() {
            open.vacant_since = None;
            open.is_expiring = false;
        } else if open.is_expiring || open.follower.streams.is_empty() {
            return self.close(serial, |_| true);
        } else if open.vacant_since.is_none() {
            let since = *open.vacant_since.insert(SystemTime::now());
            self.vacancies.insert((Instant::now() + LINGER, open.path.clone(), since));
        }
        self.resting.push_back(serial);
        let mut held: usize =
            self.resting.iter().map(|serial| self.open[serial].follower.streams.len()).sum();
        while held > MAX_RESTING
            && let Some(oldest) = self.resting.pop_front()
        {
            held -= self.open[&oldest].follower.streams.len();
            // A deleted file could not be opened again.
            self.close(oldest, |file| !file.status.linked);
        }
    }

    /// Ends the streams that `is_over` picks, and parks the follower if any remain.
    fn close(&mut self, serial: u64, is_over: impl Fn(&Handle) -> bool) {
        let Some(mut open) = self.open.remove(&serial) else { return };
        while let Some(index) =
            open.follower.streams.iter().position(|stream| is_over(&stream.handle))
        {
            if Writers::of(&open.follower.streams[index].handle) == Writers::Some {
                self.steps.push_back(ReadStep::remark(left_writer(&open.path)));
            }
            self.steps.push_back(open.follower.close(index));
        }
        open.update_claims(&self.claims);
        let streams = &open.follower.streams;
        if streams
            .last()
            .is_none_or(|last| last.role != StreamRole::Current || !last.is_caught_up())
        {
            // Another file may be at its path, its folder may be gone, or it has held back a copy.
            self.changed.add(&open.path, Hint::Changed);
        }
        if streams.is_empty() {
            self.paths.remove(&open.path);
            return self.account_for_archives_until(time(SystemTime::now()));
        }
        self.steps.extend(
            streams.iter().map(|stream| ReadStep::Plain(SourceEvent::Parked { stream: stream.id })),
        );
        let mark = |id| {
            let sample = &streams.iter().find(|stream| stream.id == id)?.sample;
            (!sample.tail.ends_with(b"\n")).then_some(Mark { line_start: 0, known: sample.offset })
        };
        let mut cursor = open.follower.cursor();
        cursor.apply_marks(mark);
        let vacant_since =
            open.vacant_since.or_else(|| open.follower.current().is_none().then(SystemTime::now));
        self.add_parked(FollowedPath { path: open.path, cursor, vacant_since });
    }

    pub(super) fn archives_since(&self) -> Option<Time> {
        match self.parked.get(ARCHIVES_SINCE_KEY) {
            Some(CursorRecord::ArchivesSince(since)) => Some(*since),
            _ => None,
        }
    }

    /// Notes that archives last written up to then are of files that were heard, or said to be lost.
    pub(super) fn account_for_archives_until(&mut self, written: Time) {
        let since = written.min(time(SystemTime::now())) + 1;
        if self.archives_since().is_none_or(|known| known < since) {
            self.parked.insert(CursorRecord::ArchivesSince(since));
        }
    }

    /// Whether a file is held back that may be a copy in the making.
    pub(super) fn awaits_copy(&self) -> bool {
        self.open.values().any(|open| open.follower.awaits_copy_until().is_some())
    }

    /// A path that has been vacant for long enough to be given up.
    pub(super) fn take_expired(&mut self, now: Instant) -> Option<Arc<Path>> {
        while self.vacancies.first().is_some_and(|(due, ..)| *due <= now) {
            let (_, path, since) = self.vacancies.pop_first()?;
            let vacant_since = match self.paths.get(&path) {
                Some(Some(serial)) => self.open[serial].vacant_since,
                _ => self.parked_at(&path).and_then(|followed| followed.vacant_since),
            };
            if vacant_since == Some(since) {
                return Some(path);
            }
        }
        None
    }

    /// Forgets an open follower after its pass, unless that brings bytes.
    pub(super) fn expire(&mut self, path: &Path) {
        if let Some(open) = self.open_at_mut(path) {
            open.is_expiring = true;
        }
    }

    /// Before waiting: watches what no folder reports, and returns when to look even so.
    pub(super) fn prepare_to_wait(&mut self, monitoring: &Monitoring) -> Option<Instant> {
        for open in self.open.values_mut() {
            let is_plain = matches!(&open.follower.streams[..],
                [only] if only.role == StreamRole::Current && *only.handle.real == *open.path);
            if is_plain && !open.is_named {
                open.subscription = None;
                continue;
            }
            let subscription = open.subscription.get_or_insert_with(|| {
                let adviser = if open.is_named { date_adviser(&open.path) } else { None };
                open.follower.reshaped = true;
                monitoring.subscribe(&open.path, Some(&self.changed), adviser)
            });
            open.follower.update_watches(subscription);
            self.steps.extend(subscription.take_advice().map(ReadStep::remark));
        }
        let looks = self.open.values().filter_map(|open| open.follower.deadline());
        looks.chain(self.vacancies.first().map(|(due, ..)| *due)).min()
    }

    /// Has the open followers look whose time has come.
    pub(super) fn handle_timeout(&self, now: Instant) {
        for open in
            self.open.values().filter(|open| open.follower.deadline().is_some_and(|at| at <= now))
        {
            self.changed.add(&open.path, Hint::Changed);
        }
    }

    /// The worst that an open follower has to report.
    pub(super) fn condition(&self) -> SourceCondition {
        let mut worst = SourceCondition::Listening;
        for open in self.open.values() {
            match open.follower.condition() {
                SourceCondition::Unreadable => return SourceCondition::Unreadable,
                SourceCondition::Missing if open.is_named => worst = SourceCondition::Missing,
                _ => {}
            }
        }
        worst
    }

    /// Whether any path has a file.
    pub(super) fn has_files(&self) -> bool {
        self.open.values().any(|open| open.follower.current().is_some())
            || self.paths.len() > self.open.len()
    }

    /// The next event of a source that is ending and has had its last pass.
    pub(super) fn wind_up(&mut self) -> Option<ReadStep> {
        self.open.values_mut().find_map(|open| open.follower.wind_up())
    }

    pub(super) fn cursor(&self) -> GlobCursor {
        let open = self.open.values().map(|open| FollowedPath {
            path: open.path.clone(),
            cursor: open.follower.cursor(),
            vacant_since: open.vacant_since,
        });
        GlobCursor::joining([&self.parked, &self.claims.lock().left], open)
    }
}

impl OpenFollower {
    fn update_claims(&mut self, claims: &Claims) {
        let ids = || self.follower.streams.iter().map(|stream| stream.handle.status.id());
        if ids().eq(self.held.iter().copied()) {
            return;
        }
        let mut claims = claims.lock();
        for id in self.held.drain(..) {
            claims.release(id, &self.path);
        }
        for id in ids() {
            claims.hold(id, &self.path, None);
            self.held.push(id);
        }
    }
}
