//! What has to be said about many files is said in one remark, not in one for each.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tokio::time::Instant;

use crate::SourceCondition;
use crate::changes::CHECK_INTERVAL;
use crate::file::remarks::PATIENCE;

/// How many paths that cannot be read are remembered and tried again.
const MAX_REFUSALS: usize = 10_000;

#[derive(Default)]
pub(super) struct Complaints {
    refusals: BTreeMap<PathBuf, UnreadablePath>,
    /// When to try those paths again. A change of permissions need not raise an event.
    retry_at: Option<Instant>,
    /// How many files lost lines in each way, and the first of them.
    losses: BTreeMap<Loss, (usize, PathBuf)>,
    /// Whether more files match than are followed.
    has_surplus: bool,
    /// The first that was not followed, until that is told.
    untold_surplus: Option<PathBuf>,
}

/// How a match came to lose lines.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Loss {
    Removed,
    Compressed,
    Barred,
}

impl Loss {
    /// For `count` files, of which it names the `first`.
    pub(super) fn remark(self, first: &Path, count: usize) -> String {
        format!("{}{} {}", first.display(), and_more(count), self.words())
    }

    fn words(self) -> &'static str {
        match self {
            Self::Removed => {
                "was removed, perhaps before it was read to its end; lines may have been lost"
            }
            Self::Compressed => {
                "was written and compressed while nothing listened; its lines were not heard"
            }
            Self::Barred => {
                "was written while its folder could not be read; those lines were not heard"
            }
        }
    }
}

enum UnreadablePath {
    Noticed { due: Instant },
    Lasting { cause: String },
    Told,
}

impl Complaints {
    /// Notes why a path cannot be read, or with `None` that it can.
    pub(super) fn set_refusal(&mut self, path: &Path, cause: Option<String>) {
        let Some(cause) = cause else {
            self.refusals.remove(path);
            return;
        };
        let now = Instant::now();
        let has_room = self.refusals.len() < MAX_REFUSALS;
        let retry_at = match self.refusals.get_mut(path) {
            Some(UnreadablePath::Noticed { due }) if *due > now => *due,
            Some(refusal @ UnreadablePath::Noticed { .. }) => {
                *refusal = UnreadablePath::Lasting { cause };
                now + CHECK_INTERVAL
            }
            None if has_room => {
                self.refusals
                    .insert(path.to_owned(), UnreadablePath::Noticed { due: now + PATIENCE });
                now + PATIENCE
            }
            _ => now + CHECK_INTERVAL,
        };
        // A little late, so that what was noticed together is told together.
        let retry_at = retry_at + PATIENCE / 4;
        self.retry_at = Some(self.retry_at.map_or(retry_at, |known| known.min(retry_at)));
    }

    pub(super) fn is_refused(&self, path: &Path) -> bool {
        self.refusals.contains_key(path)
    }

    pub(super) fn note_loss(&mut self, loss: Loss, path: &Path) {
        self.losses.entry(loss).or_insert_with(|| (0, path.to_owned())).0 += 1;
    }

    pub(super) fn note_surplus(&mut self, path: &Path) {
        if !self.has_surplus {
            self.has_surplus = true;
            self.untold_surplus = Some(path.to_owned());
        }
    }

    /// There is room again, so running out of it would be news.
    pub(super) fn end_surplus(&mut self) {
        self.has_surplus = self.untold_surplus.is_some();
    }

    pub(super) fn retry_at(&self) -> Option<Instant> {
        self.retry_at
    }

    /// The paths to try again, if it is time.
    pub(super) fn take_retries(&mut self, now: Instant) -> impl Iterator<Item = &PathBuf> {
        let is_due = self.retry_at.take_if(|at| *at <= now).is_some();
        self.refusals.keys().filter(move |_| is_due)
    }

    pub(super) fn take_remark(&mut self, max_files: usize) -> Option<String> {
        if let Some((loss, (count, first))) = self.losses.pop_first() {
            return Some(loss.remark(&first, count));
        }
        if let Some(first) = self.untold_surplus.take() {
            return Some(format!(
                "more than {max_files} files match, so {} and any further ones are not followed; the others still are. Narrow the glob, or remove old files",
                first.display()
            ));
        }
        let mut causes = Vec::new();
        for refusal in self.refusals.values_mut() {
            if let UnreadablePath::Lasting { cause } = refusal {
                causes.push(std::mem::take(cause));
                *refusal = UnreadablePath::Told;
            }
        }
        Some(format!("{}{}", causes.first()?, and_more(causes.len())))
    }

    pub(super) fn condition(&self) -> Option<SourceCondition> {
        if self.has_surplus {
            return Some(SourceCondition::TooManyFiles);
        }
        let is_lasting =
            |refusal: &UnreadablePath| !matches!(refusal, UnreadablePath::Noticed { .. });
        self.refusals.values().any(is_lasting).then_some(SourceCondition::Unreadable)
    }
}

fn and_more(count: usize) -> String {
    if count > 1 { format!(" (and {} more likewise)", count - 1) } else { String::new() }
}
