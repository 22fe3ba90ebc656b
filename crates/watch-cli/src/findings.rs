//! What `watch doctor` finds.

use std::path::Path;

use serde::Serialize;

use crate::failure::Failure;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum FindingLevel {
    Ok,
    /// It works, and may be meant.
    Note,
    Fault,
}

#[derive(Debug, Serialize)]
pub(crate) struct Finding {
    pub(crate) level: FindingLevel,
    pub(crate) subject: String,
    pub(crate) text: String,
    pub(crate) fix: Option<String>,
}

/// What is found about one harness, one profile or the system.
pub(crate) struct Findings {
    subject: String,
    pub(crate) all: Vec<Finding>,
    is_in_doubt: bool,
}

impl Findings {
    /// Runs `check`, whose failure is a fault.
    pub(crate) fn about(
        subject: impl ToString,
        check: impl FnOnce(&mut Self) -> Result<(), Failure>,
    ) -> Self {
        let mut findings =
            Self { subject: subject.to_string(), all: Vec::new(), is_in_doubt: false };
        if let Err(failure) = check(&mut findings) {
            findings.add_message(FindingLevel::Fault, &failure.message);
        }
        findings
    }

    pub(crate) fn ok_unless_faulty(&mut self, text: &str) {
        if !self.has_fault() && !self.is_in_doubt {
            self.add_message(FindingLevel::Ok, text);
        }
    }

    pub(crate) fn note(&mut self, text: impl ToString, fix: impl ToString) {
        self.add(FindingLevel::Note, text.to_string(), Some(fix.to_string()));
    }

    /// A note about something that may be meant, but rules out an `ok`.
    pub(crate) fn doubt(&mut self, text: impl ToString, fix: impl ToString) {
        self.is_in_doubt = true;
        self.note(text, fix);
    }

    /// The fault of a harness that its own `setting` keeps from using us.
    pub(crate) fn turned_off(&mut self, setting: &str, file: &Path) {
        let fix = format!("change that in {}", file.display());
        self.fault(format!("{setting} keeps the `watch` tool from its model"), fix);
    }

    pub(crate) fn fault(&mut self, text: impl ToString, fix: impl ToString) {
        self.add(FindingLevel::Fault, text.to_string(), Some(fix.to_string()));
    }

    /// For a refusal or a warning of another command's, whose text names the fix itself.
    pub(crate) fn add_message(&mut self, level: FindingLevel, message: &str) {
        self.add(level, message.to_owned(), None);
    }

    pub(crate) fn has_fault(&self) -> bool {
        self.all.iter().any(|finding| finding.level == FindingLevel::Fault)
    }

    fn add(&mut self, level: FindingLevel, text: String, fix: Option<String>) {
        self.all.push(Finding { level, subject: self.subject.clone(), text, fix });
    }
}
