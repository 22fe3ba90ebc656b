//! The end of what wakes have shown of a job, so that its last lines do not say it again.

/// Enough for the two newest notices of the usual size.
const KEPT_BYTES: usize = 8192;

/// It is not saved: after a restart, a line may be said twice.
#[derive(Debug, Default)]
pub(crate) struct LastShown {
    pub(crate) text: Box<str>,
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
}
