//! What has to be said aloud about a file, once.

use std::path::Path;
use std::time::Duration;

use tokio::time::Instant;

/// Rotators create a file first and set its owner and mode after. That is not worth a wake.
pub(super) const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Remarks {
    /// A loss that has yet to be told. Further ones until then are the same episode.
    pub loss: Option<String>,
    trouble: ReadTrouble,
    /// Why a read failed in this pass. A look alone does not meet a bad block.
    read_failure: Option<String>,
}

#[derive(Default)]
enum ReadTrouble {
    #[default]
    None,
    Noticed {
        cause: String,
        due: Instant,
    },
    Told,
}

impl Remarks {
    pub(super) fn lost_bytes(&mut self, path: &Path, count: u64) {
        let path = path.display();
        self.loss.get_or_insert(format!(
            "{path} was truncated or removed before it was read to its end; at least {count} byte(s) were lost"
        ));
    }

    pub(super) fn lost_generation(&mut self, path: &Path) {
        let path = path.display();
        self.loss.get_or_insert(format!(
            "{path} was rotated or truncated, and not all of its earlier content could be found; lines may have been lost"
        ));
    }

    pub(super) fn left_writer(&mut self, path: &Path) {
        self.loss.get_or_insert_with(|| left_writer(path));
    }

    pub(super) fn read_failed(&mut self, cause: String) {
        self.set_trouble(Some(cause.clone()));
        self.read_failure = Some(cause);
    }

    /// Notes why the file cannot be read, or with `None` that it can.
    pub(super) fn set_trouble(&mut self, cause: Option<String>) {
        let cause = cause.or(self.read_failure.take());
        match (cause, &self.trouble) {
            (None, _) => self.trouble = ReadTrouble::None,
            (Some(cause), ReadTrouble::None) => {
                self.trouble = ReadTrouble::Noticed { cause, due: Instant::now() + PATIENCE };
            }
            (Some(_), _) => {}
        }
    }

    /// Whether trouble that was told has not ended.
    pub(super) fn is_in_trouble(&self) -> bool {
        matches!(self.trouble, ReadTrouble::Told)
    }

    /// When to look whether the trouble has lasted.
    pub(super) fn due(&self) -> Option<Instant> {
        match self.trouble {
            ReadTrouble::Noticed { due, .. } => Some(due),
            _ => None,
        }
    }

    /// The trouble, if it was still there at a look later than its patience; with `None`, anyway.
    pub(super) fn take_trouble(&mut self, looked_at: Option<Instant>) -> Option<String> {
        let ReadTrouble::Noticed { cause, due } = &mut self.trouble else { return None };
        if looked_at.is_some_and(|at| at < *due) {
            return None;
        }
        let cause = std::mem::take(cause);
        self.trouble = ReadTrouble::Told;
        Some(cause)
    }
}

pub(super) fn left_writer(path: &Path) -> String {
    format!(
        "a program still has an earlier {} open, and too many files are open to keep it; what it writes there is lost until it reopens its log",
        path.display()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_that_keep_failing_are_said_once_although_every_look_succeeds() {
        let mut remarks = Remarks::default();
        remarks.read_failed("bad block".into());
        let due = remarks.due();
        let said = [(); 2].map(|()| {
            remarks.set_trouble(None);
            remarks.read_failed("bad block".into());
            remarks.take_trouble(due)
        });
        assert_eq!(said, [Some("bad block".into()), None]);
    }

    #[test]
    fn trouble_that_passes_is_not_said() {
        let mut remarks = Remarks::default();
        remarks.set_trouble(Some("permission denied".into()));
        assert_eq!(remarks.take_trouble(Some(Instant::now() - PATIENCE)), None);
        remarks.set_trouble(None);
        assert_eq!(remarks.take_trouble(None), None);
    }
}
