//! What has to be said aloud about a file, once.

use std::path::Path;
use std::time::Duration;

use tokio::time::Instant;

/// Rotators create a file first and set its owner and mode after. That is not worth a wake.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Remarks {
    /// A loss that has yet to be told. Further ones until then are the same episode.
    pub loss: Option<String>,
    trouble: Trouble,
}

#[derive(Default)]
enum Trouble {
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

    /// Notes why the file cannot be read, or with `None` that it can.
    pub(super) fn set_trouble(&mut self, cause: Option<String>) {
        match (cause, &self.trouble) {
            (None, _) => self.trouble = Trouble::None,
            (Some(cause), Trouble::None) => {
                self.trouble = Trouble::Noticed { cause, due: Instant::now() + PATIENCE };
            }
            (Some(_), _) => {}
        }
    }

    /// When to look whether the trouble has lasted.
    pub(super) fn due(&self) -> Option<Instant> {
        match self.trouble {
            Trouble::Noticed { due, .. } => Some(due),
            _ => None,
        }
    }

    /// The trouble, if it was still there at a look later than its patience; with `None`, anyway.
    pub(super) fn take_trouble(&mut self, looked_at: Option<Instant>) -> Option<String> {
        let Trouble::Noticed { cause, due } = &mut self.trouble else { return None };
        let cause = looked_at.is_none_or(|at| at >= *due).then(|| std::mem::take(cause))?;
        self.trouble = Trouble::Told;
        Some(cause)
    }
}
