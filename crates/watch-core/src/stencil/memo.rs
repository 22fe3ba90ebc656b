//! Remembers what was found out about lines.

use std::array::from_fn;
use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::HashMap;

use super::{HASHER, Stencil};
use crate::features::mix;

/// As many as a table of 16,384 slots takes.
const MAX_ANSWERS: usize = 14_336;
const LATEST_KEYS: usize = 256;

/// The answers to one question about lines, by their stencil. With `SEES_NUMBERS`, the question may
/// ask of a number what [`class_of_number`] tells, and otherwise nothing.
pub(crate) struct Memo<T, const SEES_NUMBERS: bool>(RefCell<HashMap<u64, T>>);

pub(crate) type WordingMemo<T> = Memo<T, true>;
pub(crate) type ShapeMemo<T> = Memo<T, false>;

impl<T, const SEES_NUMBERS: bool> Default for Memo<T, SEES_NUMBERS> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<T: Copy, const SEES_NUMBERS: bool> Memo<T, SEES_NUMBERS> {
    /// The answer for a line like `line`, or else what `work_out` gives.
    pub(crate) fn recall(&self, line: &str, work_out: impl FnOnce() -> T) -> T {
        let key = match SEES_NUMBERS {
            true => wording_key(line),
            false => Stencil::with(line, |stencil| Some(stencil?.key)),
        };
        let Some(key) = key else { return work_out() };
        if let Some(&answer) = self.0.borrow().get(&key) {
            return answer;
        }
        let answer = work_out();
        let mut answers = self.0.borrow_mut();
        if answers.len() == MAX_ANSWERS {
            answers.clear();
        }
        answers.insert(key, answer);
        answer
    }
}

/// Several stages go through a block's lines in turn, so the keys of the latest are kept.
fn wording_key(line: &str) -> Option<u64> {
    thread_local! {
        /// Each with the hash of its whole line.
        static LATEST: [Cell<Option<(u64, u64)>>; LATEST_KEYS] = const { [const { Cell::new(None) }; _] };
    }
    let hash = HASHER.hash_one(line);
    LATEST.with(|latest| {
        let slot = &latest[hash as usize % LATEST_KEYS];
        if slot.get().is_none_or(|(known, _)| known != hash) {
            slot.set(Stencil::with(line, |stencil| Some((hash, stencil?.key_with_classes()))));
        }
        slot.get().map(|(_, key)| key)
    })
}

impl Stencil<'_> {
    fn key_with_classes(&self) -> u64 {
        let classes = &*CLASSES;
        let byte = |at: usize| usize::from(self.line.get(at).copied().unwrap_or_default());
        let (mut key, mut previous_end) = (self.key, usize::MAX - 1);
        for hole in self.holes() {
            let is_later_part = previous_end + 1 == hole.start;
            let joiner = JOINERS[byte(previous_end)] * u8::from(is_later_part);
            let [first, second] = [hole.start, hole.start + 1].map(|at| byte(at) % 16);
            let class = classes[usize::from(joiner)][hole.len().min(LONGEST)][first][second];
            key = mix(key, class.into());
            previous_end = hole.end;
        }
        key
    }
}

/// Longer numbers are of one class.
const LONGEST: usize = 9;

/// What may stand between the parts of a time, a fraction or an address.
const DOT: u8 = 1;
const COLON_OR_DASH: u8 = 2;
static JOINERS: [u8; 256] = {
    let mut joiners = [0; 256];
    joiners[b'.' as usize] = DOT;
    joiners[b':' as usize] = COLON_OR_DASH;
    joiners[b'-' as usize] = COLON_OR_DASH;
    joiners
};

/// [`class_of_number`] as a table, since its branches cannot be predicted.
static CLASSES: LazyLock<[[[[u8; 16]; 16]; LONGEST + 1]; 3]> = LazyLock::new(|| {
    let by_digits = |joiner, length| {
        from_fn(|first| from_fn(|second| class_of_number(joiner, length, [first, second])))
    };
    from_fn(|joiner| from_fn(|length| by_digits(joiner as u8, length)))
});

/// All that a wording may tell numbers apart by: their length, 0 and 1, the levels 10 to 60, the
/// statuses 4xx and 5xx, and the 12x of a loopback address. A part after a `joiner` means less.
fn class_of_number(joiner: u8, length: usize, first_digits: [usize; 2]) -> u8 {
    let class = match (joiner, length, first_digits) {
        (_, 1, [0, _]) => 0,
        (_, 1, [1, _]) => 10,
        (_, LONGEST, _) => LONGEST,
        (DOT, ..) => length.max(3),
        (COLON_OR_DASH, ..) => length,
        (_, _, [0, _]) => 10 + length,
        (_, 2, [tens @ 1..=6, 0]) => 20 + tens,
        (_, 3, [hundreds @ (4 | 5), _]) => 30 + hundreds,
        (_, 3, [1, 2]) => 40,
        _ => length,
    };
    class as u8
}
