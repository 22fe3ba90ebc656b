//! Where a profile and its state are.

use std::fs::{DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use crate::{Error, state_folder};

pub(crate) const STORE: &str = "state.db";
pub(crate) const BUILT_IN: &str = "default";

/// A profile's file and its state folder. Two profiles never share a folder.
#[derive(Debug, Clone)]
pub struct Place {
    name: String,
    file: Option<PathBuf>,
    state: PathBuf,
    pub(crate) state_home: PathBuf,
}

impl Place {
    /// Finds the profile that `profile` is the path or the name of. `None` is the built-in one.
    pub fn find(profile: Option<&str>) -> Result<Self, Error> {
        let folders = etcetera::base_strategy::Xdg::new()
            .map_err(|error| Error::refused(format!("{error}; set HOME")))?;
        let state_home = folders.state_dir().unwrap_or_else(|| folders.data_dir());
        let file = profile.map(|profile| file_of(profile, &folders)).transpose()?.flatten();
        let all_state = state_home.join("watch");
        let state = match &file {
            Some(file) => state_folder::find(&all_state, file),
            None => all_state.join(BUILT_IN),
        };
        Ok(Self { name: profile.unwrap_or(BUILT_IN).to_owned(), file, state, state_home })
    }

    /// The same state, with the profile at `file` if its own is gone.
    pub(crate) fn moved_to(&self, file: Option<PathBuf>) -> Self {
        match file.filter(|_| self.file().is_some_and(|own| !own.exists())) {
            Some(file) => {
                Self { name: file.display().to_string(), file: Some(file), ..self.clone() }
            }
            None => self.clone(),
        }
    }

    /// Ties its state folder to its file as that is now, and says what the journal should know.
    /// Only the holder of the lock may, and before it makes a store.
    pub(crate) fn take_state(&self) -> Option<String> {
        let file = self.file()?;
        let earlier = self.state.parent().filter(|_| !self.has_state());
        let earlier = earlier.and_then(|all_state| state_folder::may_have_been(all_state, file));
        match (state_folder::record(&self.state, file), earlier) {
            (_, Some(earlier)) if earlier == self.state => {
                Some(format!("the state starts afresh, since {} is gone", self.store().display()))
            }
            (_, Some(earlier)) => Some(format!(
                "the state starts afresh: none is known for this profile, and {} is taken for another's",
                earlier.display()
            )),
            (Ok(moved_from), None) => moved_from.map(|path| {
                format!("the profile was {} before, and keeps its state", path.display())
            }),
            (Err(error), None) => Some(format!(
                "cannot note the profile in its state folder ({error}), so a move would lose its state"
            )),
        }
    }

    /// The name or path that it was found by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What finds it again from any folder: its name, or else its absolute path.
    pub(crate) fn address(&self) -> String {
        match self.file() {
            Some(file) if is_path(&self.name) => file.to_string_lossy().into_owned(),
            _ => self.name.clone(),
        }
    }

    /// The profile's file. `None` for the built-in profile, which has no agent.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// Whether a daemon has ever run for it.
    pub fn has_state(&self) -> bool {
        self.store().exists()
    }

    /// Makes its state folder, which only this user can enter, and returns it.
    pub fn make_state_folder(&self) -> io::Result<&Path> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.state)?;
        std::fs::set_permissions(&self.state, Permissions::from_mode(0o700))?;
        Ok(&self.state)
    }

    pub(crate) fn state(&self) -> &Path {
        &self.state
    }

    pub(crate) fn store(&self) -> PathBuf {
        self.state.join(STORE)
    }

    /// The option that names it on a command line, after a space.
    pub fn option(&self) -> String {
        let quoted = |file: &Path| shlex::try_quote(&file.to_string_lossy()).map(String::from).ok();
        self.file().and_then(quoted).map_or(String::new(), |file| format!(" --profile {file}"))
    }
}

pub(crate) fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension()
        .is_some_and(|ending| endings.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

fn is_path(profile: &str) -> bool {
    profile.contains('/') || has_ending(Path::new(profile), &["toml", "yml", "yaml"])
}

fn file_of(profile: &str, folders: &impl BaseStrategy) -> Result<Option<PathBuf>, Error> {
    if is_path(profile) {
        return std::path::absolute(profile)
            .map(Some)
            .map_err(|error| Error::refused(format!("cannot find {profile}: {error}")));
    }
    let dsh_home =
        std::env::var_os("DSH_HOME").map_or(folders.home_dir().join(".dsh"), PathBuf::from);
    let candidates = [
        folders.config_dir().join("watch").join(format!("{profile}.toml")),
        dsh_home.join("profiles").join(profile).join("cordis.patch.yml"),
    ];
    match candidates.iter().find(|candidate| candidate.exists()) {
        None if profile != BUILT_IN => {
            let [toml, yaml] = candidates.map(|candidate| candidate.display().to_string());
            Err(Error::refused(format!(
                "no profile is called {profile:?}; write {toml} or {yaml}, or give a path"
            )))
        }
        found => Ok(found.cloned()),
    }
}
