//! An owner's parcels, and the choice of those that go out together.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::parcel::{Parcel, ParcelKey};
use super::wake::{Claim, PREAMBLE_BYTES, claim, heading};

/// A queue is kept in parcels of about this size, so that a commit rewrites little of it.
const QUEUE_PARCEL_BYTES: usize = 32 * 1024;

#[derive(Debug, Default)]
pub(crate) struct Shelf {
    parcels: BTreeMap<ParcelKey, Parcel>,
    /// Parcels that changed or left since the last commit.
    pub(crate) dirty: BTreeSet<ParcelKey>,
}

impl Shelf {
    pub(crate) fn get(&self, key: &ParcelKey) -> Option<&Parcel> {
        self.parcels.get(key)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Parcel> {
        self.parcels.values()
    }

    pub(crate) fn held(&self) -> impl Iterator<Item = &Parcel> {
        self.iter().filter(|parcel| parcel.wake.is_none())
    }

    pub(crate) fn restore(&mut self, key: ParcelKey, parcel: Parcel) {
        self.parcels.insert(key, parcel);
    }

    /// Holds a parcel, merged into what its job has held already.
    pub(crate) fn add(&mut self, parcel: Parcel) {
        let key = (self.parcels.last_key_value().map_or(0, |(key, _)| key.0 + 1), 0);
        self.hold(key, parcel);
    }

    fn hold(&mut self, key: ParcelKey, parcel: Parcel) {
        let mut earlier = self.parcels.range_mut(..key).rev();
        let last = earlier.find(|(_, last)| last.job.id == parcel.job.id).filter(|(_, last)| {
            let is_alike = parcel.notice.is_none()
                || last.queued_bytes().is_some() == parcel.queued_bytes().is_some();
            let has_room =
                parcel.notice.is_none() || last.queued_bytes().unwrap_or(0) < QUEUE_PARCEL_BYTES;
            last.wake.is_none() && is_alike && has_room
        });
        match last {
            Some((&key, last)) => {
                last.merge(parcel);
                self.dirty.insert(key);
            }
            None if parcel.is_empty() => {}
            None => self.put(key, parcel),
        }
    }

    fn put(&mut self, key: ParcelKey, parcel: Parcel) {
        self.parcels.insert(key, parcel);
        self.dirty.insert(key);
    }

    /// Takes out the parcels that `wanted` picks, in order.
    pub(crate) fn remove(&mut self, wanted: impl Fn(&Parcel) -> bool) -> Vec<(ParcelKey, Parcel)> {
        let removed: Vec<_> = self.parcels.extract_if(.., |_, parcel| wanted(parcel)).collect();
        self.dirty.extend(removed.iter().map(|(key, _)| key));
        removed
    }

    /// Changes the parcels that `wanted` picks. Those that are then held merge, and empty ones go.
    pub(crate) fn update(
        &mut self,
        wanted: impl Fn(&Parcel) -> bool,
        change: impl Fn(&mut Parcel),
    ) {
        for (key, mut parcel) in self.remove(wanted) {
            change(&mut parcel);
            parcel.notice.take_if(|notice| notice.is_empty());
            match parcel.wake {
                None => self.hold(key, parcel),
                Some(_) if parcel.is_empty() => {}
                Some(_) => self.put(key, parcel),
            }
        }
    }

    /// Puts as many of the `eligible` held parcels into `wake` as fit its cap. Urgent ones go
    /// first, then those that have been passed over most.
    pub(crate) fn load(&mut self, wake: u64, cap: usize, eligible: impl Fn(&Parcel) -> bool) {
        let mut jobs = BTreeSet::new();
        let held =
            self.parcels.iter().filter(|(_, parcel)| parcel.wake.is_none() && eligible(parcel));
        let mut heads: Vec<_> = held.filter(|(_, parcel)| jobs.insert(&parcel.job.id)).collect();
        heads.sort_by_key(|(_, parcel)| (!parcel.is_urgent(), Reverse(parcel.passed_over)));
        // A queue would take any room that it is offered, so it comes last unless it leads.
        if let Some(followers) = heads.get_mut(1..) {
            followers.sort_by_key(|(_, parcel)| parcel.queued_bytes().is_some());
        }
        let whole_room = cap - PREAMBLE_BYTES;
        let (mut room, mut spoken_for) = (whole_room, 0);
        for key in heads.into_iter().map(|(&key, _)| key).collect::<Vec<_>>() {
            let Some(mut parcel) = self.parcels.remove(&key) else { continue };
            let leads = room == whole_room;
            if parcel.queued_bytes().is_some() {
                parcel = match self.cut_queue(key, parcel, room.saturating_sub(spoken_for), leads) {
                    Some(front) => front,
                    None => continue,
                };
            }
            let Claim { floor, want } = claim(&parcel);
            if leads || floor <= room {
                room = room.saturating_sub(floor);
                spoken_for += want - floor;
                parcel.wake = Some(wake);
            }
            parcel.passed_over = if parcel.wake.is_some() { 0 } else { parcel.passed_over + 1 };
            self.put(key, parcel);
        }
    }

    /// Returns the front of a job's queue that fits in `room`, and holds the rest.
    fn cut_queue(
        &mut self,
        mut key: ParcelKey,
        mut rest: Parcel,
        room: usize,
        leads: bool,
    ) -> Option<Parcel> {
        let first_key = key;
        while rest.queued_bytes().is_some_and(|bytes| bytes < room) {
            let next = self.parcels.range(key..).find(|(_, next)| next.job.id == rest.job.id);
            let Some((&next, _)) =
                next.filter(|(_, next)| next.wake.is_none() && next.queued_bytes().is_some())
            else {
                break;
            };
            self.dirty.insert(next);
            rest.merge(self.parcels.remove(&next)?);
            key = next;
        }
        if claim(&rest).floor <= room {
            return Some(rest);
        }
        let heading = heading(&rest.job);
        let front = rest.notice.as_mut()?.split_off_front(&heading, room.saturating_sub(1), leads);
        rest.notice.take_if(|notice| notice.is_empty());
        let Some(notice) = front else {
            rest.passed_over += 1;
            self.put(first_key, rest);
            return None;
        };
        let front = Parcel {
            notices: rest.notices,
            repeated: rest.repeated,
            starved: rest.starved,
            time: rest.time,
            ..Parcel::new(&rest.job, Some(notice), None)
        };
        if !rest.is_empty() {
            self.put(
                (key.0, key.1 + 1),
                Parcel { notices: 1, passed_over: 0, reserved: false, ..rest },
            );
        }
        Some(front)
    }
}
