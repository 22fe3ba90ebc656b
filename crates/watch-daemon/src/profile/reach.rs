//! The files that a profile lets its model watch.

use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use watch_jobs::{LocalRegistry, Request};

use super::Profile;

/// What an agent may watch without `allow_files`: its workdir, unless that holds the home folder,
/// with its keys and logins. A service starts there unless it is told otherwise.
pub(super) fn implicit_allow_files(workdir: &Path) -> Vec<PathBuf> {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let home = std::env::home_dir().unwrap_or_else(|| "/".into());
    if real(&home).starts_with(real(workdir)) { Vec::new() } else { vec![workdir.to_owned()] }
}

impl Profile {
    /// What no model may watch, whatever is allowed: this profile and its secrets, those of the
    /// watches in `registry`, and the folders for every profile's settings and state.
    pub(crate) fn denied_files(&self, registry: &LocalRegistry) -> Vec<PathBuf> {
        let folders = etcetera::base_strategy::Xdg::new().ok();
        let mut denied = Vec::from_iter(folders.map(|it| it.config_dir().join("watch")));
        denied.extend(self.place.state().parent().map(Path::to_owned));
        denied.extend(self.place.file().map(Path::to_owned));
        denied.extend(self.edge.as_ref().and_then(|edge| edge.broker.credentials.clone()));
        denied.extend(self.requests().iter().flat_map(Request::secret_files));
        registry.with_hub(|hub| {
            denied.extend(hub.all_jobs().iter().flat_map(|job| job.request.secret_files()));
        });
        denied
    }
}
