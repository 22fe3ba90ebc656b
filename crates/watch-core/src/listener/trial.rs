//! Tries a watch's settings on a line, for somebody who asks why it did not wake.

use std::time::Instant;

use super::{Listener, Settings};
use crate::{Attention, Notice, PatternError};

/// What a listener makes of a line.
#[derive(Debug, Clone)]
pub enum Trial {
    /// An `exclude` pattern drops it.
    Excluded,
    /// Nothing selects it.
    Unheard,
    /// It would be in this notice.
    Heard(Box<Notice>),
}

impl Listener {
    /// What a listener with `settings` would make of `lines`: one line, with any trace.
    pub fn try_out(
        mut settings: Settings,
        lines: &str,
        now: Instant,
    ) -> Result<Trial, PatternError> {
        if lines.lines().all(|line| settings.filter.excludes(line)) {
            return Ok(Trial::Excluded);
        }
        // A lone line is no run.
        if settings.attention == Attention::Command {
            settings.attention = Attention::Log;
        }
        let mut listener = Self::new(settings, now)?;
        listener.handle_bytes(now, 0, 0, lines.as_bytes());
        listener.handle_close(now, 0);
        let notice = listener.flush(now).filter(|notice| notice.count() > 0);
        Ok(notice.map_or(Trial::Unheard, |notice| Trial::Heard(Box::new(notice))))
    }
}
