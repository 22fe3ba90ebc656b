//! The end of what wakes have shown of a job, so that its last lines do not say it again.

use watch_core::shows_line;

use crate::ending::HeldSettlement;

/// Enough for an ending's few lines, and the headers and markers between them.
const KEPT_BYTES: usize = 2048;

/// It is not saved: after a restart, a line may be said twice.
#[derive(Debug, Default)]
pub(crate) struct LastShown {
    text: Box<str>,
}

impl LastShown {
    pub(crate) fn add(&mut self, notice: &str) {
        let text = format!("{}\n{notice}", self.text);
        let oldest = text.ceil_char_boundary(text.len().saturating_sub(KEPT_BYTES));
        let whole_lines = text[oldest..].split_once('\n').map_or("", |(_, lines)| lines);
        self.text = format!("\n{whole_lines}").into();
    }

    /// The owner may not have seen it after all.
    pub(crate) fn forget(&mut self) {
        self.text = Box::default();
    }

    /// `ending` without the last lines that have been shown, unless they are all that it has to say.
    pub(crate) fn spare(&self, ending: &HeldSettlement) -> HeldSettlement {
        let mut spared = ending.clone();
        spared.settlement.last_lines.retain(|line| !shows_line(&self.text, line));
        if spared.is_worth_telling() { spared } else { ending.clone() }
    }
}
