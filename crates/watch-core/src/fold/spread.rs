//! Finds the repeats that are folded even where they would fit, such as one line from many origins.

use foldhash::HashMap;

use super::{Entry, Kind};
use crate::features::Features;
use crate::origins::Origins;

/// From fewer origins than this, each line is still worth reading by itself.
const MANY_ORIGINS: u64 = 10;
/// The marker of a folded notice takes as much room as so many lines.
const FEW_REPEATS: usize = 2;

impl Kind {
    /// Whether it is shown as one line, since further examples would only name further origins.
    pub(crate) fn has_many_origins(&self) -> bool {
        self.origins.count() >= MANY_ORIGINS
    }
}

/// Whether more than a few of these entries differ only in their values.
pub(crate) fn has_repeats<'a>(entries: impl Iterator<Item = &'a Entry>) -> bool {
    let mut features = Features::default();
    let mut by_shape: HashMap<u64, usize> = HashMap::default();
    entries.into_iter().any(|entry| {
        features.read(entry);
        let times = by_shape.entry(features.skeleton).or_default();
        *times += 1;
        *times > FEW_REPEATS
    })
}

/// Whether folding would join kinds that have many origins between them.
pub(crate) fn is_widespread(kinds: &[Kind]) -> bool {
    let mut all = Origins::default();
    for kind in kinds {
        kind.add_origins_to(&mut all);
    }
    if all.count() < MANY_ORIGINS {
        return false;
    }
    let mut features = Features::default();
    let mut by_shape: HashMap<u64, Origins> = HashMap::default();
    for kind in kinds {
        features.read(&kind.first);
        let origins = by_shape.entry(features.shape).or_default();
        let is_repeat = !origins.is_empty();
        kind.add_origins_to(origins);
        if is_repeat && origins.count() >= MANY_ORIGINS {
            return true;
        }
    }
    false
}
