//! Remembers what the wording of lines says.

use std::array::from_fn;
use std::cell::RefCell;
use std::sync::LazyLock;

use foldhash::HashMap;

use super::Stencil;
use crate::features::mix;

/// As many as a table of 16,384 slots takes.
const MAX_ANSWERS: usize = 14_336;

/// The answers to one question about a line's wording. The question may ask of a number no more
/// than [`class_of_number`] tells.
pub(crate) struct WordingMemo<T>(RefCell<HashMap<u64, T>>);

impl<T> Default for WordingMemo<T> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<T: Copy> WordingMemo<T> {
    /// The answer for a line like `line`, or else what `work_out` gives.
    pub(crate) fn recall(&self, line: &str, work_out: impl FnOnce() -> T) -> T {
        let Some(key) = Stencil::with(line, |stencil| stencil.map(Stencil::wording_key)) else {
            return work_out();
        };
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

impl Stencil {
    fn wording_key(&self) -> u64 {
        *self.wording_key.get_or_init(|| self.key_with_classes())
    }

    fn key_with_classes(&self) -> u64 {
        let classes = &*CLASSES;
        let (mut key, mut previous_end) = (self.key, usize::MAX - 1);
        for hole in self.holes() {
            let before = self.padded[hole.start.saturating_sub(1)];
            let is_later_part = previous_end + 1 == hole.start;
            let joiner = JOINERS[usize::from(before)] * u8::from(is_later_part);
            let digit = |at: usize| usize::from(self.padded[hole.start + at] % 16);
            let class = classes[usize::from(joiner)][hole.len().min(LONGEST)][digit(0)][digit(1)];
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
