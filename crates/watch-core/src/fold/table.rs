//! The bounded table of kinds.

use foldhash::HashMap;
use slab::Slab;
use xxhash_rust::xxh3::xxh3_64;

use super::numbers::{Numbers, RARITY};
use super::{Entry, Kind};
use crate::features::{ANY, FeatureClass, Features, count_differences, fits, keeps_message};
use crate::severity::Severity;
use crate::stencil::{Layouts, Stencil};

const MAX_KINDS: usize = 1024;
/// Bounds the comparisons that one new line costs.
const MAX_KINDS_PER_SHELF: usize = 96;
/// A notice that waits for hours is folded again and again, and each time finds more that is odd.
const MAX_ODD: usize = 16;
const MAX_SHAPES: usize = 8192;
/// Bytes of kept lines, or four notices' worth if that is more.
const MIN_BUDGET: usize = 512 * 1024;
/// A wildcard needs this many similar kinds, with this many different words at its position.
const SIMILAR_KINDS: usize = 24;
const DIFFERENT_WORDS: usize = 12;

/// Only kinds of the same severity and number of words are compared.
type ShelfKey = (Severity, usize);

#[derive(Debug, Clone)]
struct Row {
    serial: u64,
    kind: Kind,
    template: Vec<u64>,
    shelf: ShelfKey,
    numbers: Numbers,
    /// Entries that brought a new number, and may turn out to be odd.
    candidates: Vec<Entry>,
    /// Nothing on its shelf was similar when it came.
    distinct: bool,
}

/// Names a row that may have gone since, and left its place to another.
#[derive(Debug, Clone, Copy)]
struct RowRef {
    id: usize,
    serial: u64,
}

#[derive(Debug, Clone)]
pub(super) struct Table {
    rows: Slab<Row>,
    next_serial: u64,
    shelves: HashMap<ShelfKey, Vec<usize>>,
    /// Spares most lines the search of their shelf. It has each line's shape, and the skeletons
    /// of rows that have a wildcard, since values may never come twice.
    by_shape: HashMap<u64, RowRef>,
    layouts: Layouts<RowRef>,
    features: Features,
    first_bytes: usize,
    budget: usize,
    /// What is left for lines that only fill a notice's spare room.
    filler_room: usize,
    /// What is left for odd entries and the candidates for it.
    odd_room: usize,
    left_out: u64,
}

impl Table {
    pub(super) fn new(cap: usize) -> Self {
        let budget = MIN_BUDGET.max(cap.saturating_mul(4));
        Self {
            rows: Slab::new(),
            next_serial: 0,
            shelves: HashMap::default(),
            by_shape: HashMap::default(),
            layouts: Layouts::new(MAX_SHAPES),
            features: Features::default(),
            first_bytes: 0,
            budget,
            filler_room: cap.saturating_mul(2),
            odd_room: budget,
            left_out: 0,
        }
    }

    pub(super) fn add(&mut self, entry: &Entry) {
        self.count(entry, 1, entry.heard.into(), false);
    }

    /// Adds a whole kind. With `newest`, its newest entry is kept whatever that takes.
    pub(super) fn absorb(&mut self, kind: Kind, newest: bool) {
        let Some(id) = self.count(&kind.first, kind.times, kind.heard, newest) else { return };
        self.rows[id].kind.merge_origins(&kind);
        let newest_seq = newest.then(|| kind.newest_seq());
        for entry in kind.entries() {
            let row = &self.rows[id];
            if row.kind.entries().chain(&row.candidates).any(|kept| kept.seq == entry.seq) {
                continue;
            }
            let is_odd = entry.odd && row.kind.others.iter().filter(|it| it.odd).count() < MAX_ODD;
            if Some(entry.seq) == newest_seq || (is_odd && entry.take_room(&mut self.odd_room)) {
                self.rows[id].kind.others.push(entry.clone());
            } else if !entry.odd {
                self.keep_as_filler(id, entry);
            }
        }
    }

    /// Counts `times` entries like `entry`, and returns their row unless they were left out.
    fn count(&mut self, entry: &Entry, times: u64, heard: u64, must_fit: bool) -> Option<usize> {
        let is_plain_line = entry.line_count() == 1 && entry.fingerprint == 0 && !entry.urgent;
        let mut find_row = |stencil: Option<&Stencil>| {
            let known = stencil.and_then(|stencil| self.count_by_layout(entry, stencil, times));
            known.or_else(|| self.count_by_features(entry, stencil, times, must_fit))
        };
        let found =
            if is_plain_line { Stencil::with(&entry.text, find_row) } else { find_row(None) };
        let Some((id, novel)) = found else {
            self.left_out += heard;
            return None;
        };
        let row = &mut self.rows[id];
        let is_first = row.kind.times == 0;
        row.kind.times += times;
        row.kind.heard += heard;
        row.kind.add_origin(entry.origin.as_ref());
        if is_first {
            return Some(id);
        }
        if novel && entry.take_room(&mut self.odd_room) {
            row.candidates.push(entry.clone());
        } else {
            self.keep_as_filler(id, entry);
        }
        Some(id)
    }

    /// Counts an entry's numbers in the row of a line like it. Returns that row, and whether one of
    /// the numbers is new.
    fn count_by_layout(
        &mut self,
        entry: &Entry,
        stencil: &Stencil,
        times: u64,
    ) -> Option<(usize, bool)> {
        let (&row, numbers) = self.layouts.find(stencil)?;
        let id = self.id_of(row)?;
        let hash_at = |at| Some(xxh3_64(&entry.text.as_bytes()[numbers.get(at)?]));
        Some((id, self.rows[id].numbers.count(hash_at, entry.seq, times)))
    }

    /// The same by reading the entry, which gets a row if it has none and there is room.
    fn count_by_features(
        &mut self,
        entry: &Entry,
        stencil: Option<&Stencil>,
        times: u64,
        must_fit: bool,
    ) -> Option<(usize, bool)> {
        self.features.read(entry);
        let row_of = |key| self.id_of(*self.by_shape.get(key)?);
        let is_fitting = |&id: &usize| fits(&self.rows[id].template, &self.features.hashes);
        let known = row_of(&self.features.shape)
            .or_else(|| row_of(&self.features.skeleton).filter(is_fitting));
        // A layout is worth keeping only for a kind that comes again.
        if let Some((stencil, id)) = stencil.zip(known) {
            let Row { template, serial, .. } = &self.rows[id];
            let is_free = |at| template.get(at) == Some(&ANY);
            let numbers = self.features.numbers.iter().map(|number| number.span.clone());
            let row = RowRef { id, serial: *serial };
            self.layouts.remember((stencil, &self.features), is_free, row, numbers);
        }
        let id = known.or_else(|| self.place(entry, must_fit))?;
        let hash_at = |at: usize| Some(self.features.numbers.get(at)?.hash);
        Some((id, self.rows[id].numbers.count(hash_at, entry.seq, times)))
    }

    fn id_of(&self, row: RowRef) -> Option<usize> {
        (self.rows.get(row.id)?.serial == row.serial).then_some(row.id)
    }

    fn keep_as_filler(&mut self, id: usize, entry: &Entry) {
        if self.filler_room > entry.text.len()
            && !self.rows[id].kind.entries().any(|kept| kept.text == entry.text)
            && entry.take_room(&mut self.filler_room)
        {
            self.rows[id].kind.others.push(entry.clone());
        }
    }

    /// Finds or makes the row for a shape that is not cached.
    fn place(&mut self, entry: &Entry, must_fit: bool) -> Option<usize> {
        let shelf = (entry.severity(), self.features.hashes.len());
        // Similar means that a third of the words agree.
        let reach = shelf.1 - shelf.1.div_ceil(3);
        let mut similar = Vec::new();
        for &id in self.shelves.get(&shelf).into_iter().flatten() {
            match count_differences(&self.rows[id].template, &self.features.hashes) {
                0 => return Some(self.remember(id)),
                apart if apart <= reach => similar.push(id),
                _ => {}
            }
        }
        if let Some(id) = self.generalize(&similar, reach) {
            return Some(self.remember(id));
        }
        let distinct = similar.is_empty();
        if !self.make_room(shelf, distinct, entry.text.len()) && !must_fit {
            return None;
        }
        let kind = Kind { times: 0, heard: 0, ..Kind::of(entry.clone()) };
        let template = self.features.hashes.clone();
        let numbers = Numbers::watching(self.features.numbers.len());
        let (serial, candidates) = (self.next_serial, Vec::new());
        self.next_serial += 1;
        let row = Row { serial, kind, template, shelf, numbers, candidates, distinct };
        let id = self.rows.insert(row);
        self.shelves.entry(shelf).or_default().push(id);
        self.first_bytes += entry.text.len();
        Some(self.remember(id))
    }

    fn remember(&mut self, id: usize) -> usize {
        if self.by_shape.len() >= MAX_SHAPES {
            self.by_shape.clear();
        }
        let row = RowRef { id, serial: self.rows[id].serial };
        self.by_shape.insert(self.features.shape, row);
        if self.rows[id].template.contains(&ANY) {
            self.by_shape.insert(self.features.skeleton, row);
        }
        id
    }

    /// Makes wildcards of the positions at which the similar rows take many values, and merges
    /// the rows that the current line then equals.
    fn generalize(&mut self, similar: &[usize], reach: usize) -> Option<usize> {
        // The search is costly, so a shelf that resists it is tried only now and then.
        let is_due =
            similar.len() < MAX_KINDS_PER_SHELF / 2 || self.features.shape.is_multiple_of(64);
        if similar.len() < SIMILAR_KINDS || !is_due {
            return None;
        }
        let templates = || similar.iter().map(|&id| (id, &self.rows[id].template));
        let varies = |at: usize| {
            let mut words: Vec<_> = templates().map(|(_, template)| template[at]).collect();
            words.sort_unstable();
            let mostly_any = words[words.len() / 2] == ANY;
            words.dedup();
            mostly_any || words.len() >= DIFFERENT_WORDS
        };
        let Features { hashes, list, .. } = &self.features;
        let mut general = hashes.clone();
        for (at, feature) in list.iter().enumerate() {
            if !matches!(feature.class, FeatureClass::Verdict | FeatureClass::Fixed) && varies(at) {
                general[at] = ANY;
            }
        }
        let mut wildcards = (0..general.len()).filter(|&at| general[at] == ANY);
        if wildcards.clone().count() > reach
            || !wildcards.all(|at| keeps_message(list, &general, at))
        {
            return None;
        }
        let equal = templates().filter(|(_, template)| fits(&general, template));
        let mut equal: Vec<_> = equal.map(|(id, _)| id).collect();
        let home = *equal.first()?;
        for id in equal.drain(1..) {
            let merged = self.remove(id);
            let kind = &mut self.rows[home].kind;
            kind.times += merged.times;
            kind.heard += merged.heard;
            kind.merge_origins(&merged);
            merged.entries().for_each(|entry| self.keep_as_filler(home, entry));
        }
        self.rows[home].template = general;
        Some(home)
    }

    /// Evicts rows that matter less than a newcomer until it fits. False if it cannot.
    fn make_room(&mut self, shelf: ShelfKey, distinct: bool, bytes: usize) -> bool {
        loop {
            let beside = self.shelves.get(&shelf).map_or(0, Vec::len);
            let crowded = if beside >= MAX_KINDS_PER_SHELF {
                Some(shelf).filter(|_| distinct)
            } else if self.rows.len() >= MAX_KINDS || self.first_bytes + bytes > self.budget {
                let yields = |other: &ShelfKey, rows: usize| {
                    other.0 < shelf.0 || (other.0 == shelf.0 && (distinct || rows > 2 * beside + 1))
                };
                let shelves = self
                    .shelves
                    .iter()
                    .filter(|(other, ids)| !ids.is_empty() && yields(other, ids.len()));
                shelves
                    .max_by_key(|(other, ids)| (std::cmp::Reverse(other.0), ids.len(), other.1))
                    .map(|(other, _)| *other)
            } else {
                return true;
            };
            let Some(victim) = crowded.and_then(|crowded| self.victim(crowded, crowded != shelf))
            else {
                return false;
            };
            self.left_out += self.remove(victim).heard;
        }
    }

    /// The latest row that resembles another, or else, if `any` will do, the latest.
    fn victim(&self, shelf: ShelfKey, any: bool) -> Option<usize> {
        let ids = self.shelves.get(&shelf)?;
        let resembles = |id: &&usize| !self.rows[**id].distinct;
        ids.iter().rev().find(resembles).or(ids.last().filter(|_| any)).copied()
    }

    fn remove(&mut self, id: usize) -> Kind {
        let row = self.rows.remove(id);
        self.shelves.entry(row.shelf).or_default().retain(|&other| other != id);
        self.first_bytes -= row.kind.first.text.len();
        row.kind
    }

    /// The kinds in order of arrival, and the number of heard lines that none of them stands for.
    pub(super) fn finish(self) -> (Vec<Kind>, u64) {
        let mut kinds: Vec<_> = self.rows.into_iter().map(|(_, row)| row.into_kind()).collect();
        kinds.sort_by_key(|kind| kind.first.seq);
        (kinds, self.left_out)
    }
}

impl Row {
    fn into_kind(mut self) -> Kind {
        let (times, kind) = (self.kind.times, &mut self.kind);
        kind.others.append(&mut self.candidates);
        kind.others.sort_by_key(|entry| entry.seq);
        for entry in kind.entries_mut() {
            let rarest = self.numbers.rarest_brought_by(entry.seq);
            entry.odd |= rarest.is_some_and(|rarest| rarest * RARITY <= times);
        }
        // The entry that carries the count should be a typical one.
        if let Some(typical) =
            kind.others.iter_mut().find(|entry| !entry.odd).filter(|_| kind.first.odd)
        {
            std::mem::swap(&mut kind.first, typical);
        }
        self.kind
    }
}
