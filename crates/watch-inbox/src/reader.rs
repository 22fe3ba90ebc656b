//! How an owner can read what a notice leaves out.

use std::path::PathBuf;

/// Where the `[notice truncated` marker sends an owner.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reader {
    /// The marker gives no advice.
    Nowhere,
    /// The marker ends with this text, with the job's id in place of `{job}`.
    Advice(String),
    /// The backlog is written to a private file in this folder, which the marker names.
    Folder(PathBuf),
}

impl Reader {
    pub(crate) fn advice(&self, job: &str) -> String {
        match (self, self.file(job)) {
            (Self::Advice(advice), _) => advice.replace("{job}", job),
            (_, Some(file)) => format!("the newest lines are in {}", file.display()),
            _ => String::new(),
        }
    }

    pub(crate) fn file(&self, job: &str) -> Option<PathBuf> {
        let Self::Folder(folder) = self else { return None };
        Some(folder.join(format!("{}.log", job.replace('/', "_"))))
    }
}
