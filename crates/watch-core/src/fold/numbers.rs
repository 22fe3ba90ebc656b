//! Finds the entries of a kind whose numbers stand out.

/// A position with more values than this is an id or a measurement, and is no longer watched.
const MAX_VALUES: usize = 8;
/// A value is odd when at most one entry in this many has it.
pub(super) const RARITY: u64 = 50;

#[derive(Debug, Clone)]
struct CountedValue {
    hash: u64,
    times: u64,
    first_seq: u64,
}

#[derive(Debug, Clone)]
pub(super) struct Numbers {
    /// The values seen at each position that is still watched.
    watched: Vec<(usize, Vec<CountedValue>)>,
}

impl Numbers {
    pub(super) fn watching(positions: usize) -> Self {
        Self { watched: (0..positions).map(|at| (at, Vec::new())).collect() }
    }

    /// Counts an entry's numbers, and tells whether it brings a new value.
    pub(super) fn count(
        &mut self,
        hash_at: impl Fn(usize) -> Option<u64>,
        seq: u64,
        times: u64,
    ) -> bool {
        let mut novel = false;
        self.watched.retain_mut(|(at, values)| {
            let hash = hash_at(*at).unwrap_or_default();
            if let Some(known) = values.iter_mut().find(|value| value.hash == hash) {
                known.times += times;
            } else if values.len() == MAX_VALUES {
                return false;
            } else {
                values.push(CountedValue { hash, times, first_seq: seq });
                novel = true;
            }
            true
        });
        novel
    }

    /// How often the rarest value came that the entry `seq` was the first to bring.
    pub(super) fn rarest_brought_by(&self, seq: u64) -> Option<u64> {
        let values = self.watched.iter().flat_map(|(_, values)| values);
        values.filter(|value| value.first_seq == seq).map(|value| value.times).min()
    }
}
