//! Where this user's harnesses keep their files, and where we keep ours.

use std::path::PathBuf;

use etcetera::BaseStrategy;

use crate::failure::Failure;

pub(crate) struct Homes {
    /// Our own configuration: the profiles that have a name.
    pub(crate) profiles: PathBuf,
    /// Our own state.
    pub(crate) state: PathBuf,
    /// Where programs keep their configuration: `~/.config`, by default.
    pub(crate) config: PathBuf,
    user: PathBuf,
}

impl Homes {
    pub(crate) fn find() -> Result<Self, Failure> {
        let folders = etcetera::base_strategy::Xdg::new()
            .map_err(|error| Failure::refused(format!("{error}; set HOME")))?;
        Ok(Self {
            profiles: folders.config_dir().join("watch"),
            state: folders.state_dir().unwrap_or_else(|| folders.data_dir()).join("watch"),
            config: folders.config_dir(),
            user: folders.home_dir().to_owned(),
        })
    }

    /// The folder that `variable` names, or else `default` within the user's home.
    pub(crate) fn named_by(&self, variable: &str, default: &str) -> PathBuf {
        let named = std::env::var_os(variable).filter(|value| !value.is_empty());
        named.map_or_else(|| self.user.join(default), PathBuf::from)
    }
}
