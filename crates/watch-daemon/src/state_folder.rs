//! Which state folder is a profile's, also after the profile has moved.
//!
//! A daemon leaves a record in its folder of the file that it runs. A copy of a profile is another
//! profile, so only a record whose file is gone can pass to a file elsewhere.

use std::cmp::Reverse;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

const RECORD: &str = "profile.json";
const FORMAT: u32 = 1;
/// How many links, and how many former paths, are remembered.
const MAX_PATHS: usize = 8;
/// A larger file is no profile.
const MAX_HASHED_BYTES: u64 = 4 << 20;

/// The profile that a state folder belongs to, as of its last start or reload.
#[derive(Debug, Serialize, Deserialize)]
struct Record {
    v: u32,
    /// Its path without symlinks.
    real: PathBuf,
    /// The paths with symlinks by which it was run, the latest first.
    links: Vec<PathBuf>,
    /// Where it was before. A running agent may still name it so.
    former: Vec<PathBuf>,
    traits: Traits,
}

/// What stays the same when a file, or its folder, is moved.
#[derive(Debug, Serialize, Deserialize)]
struct Traits {
    file: Option<Inode>,
    folder: Option<Inode>,
    /// A hash, for a move to another file system.
    content: Option<u64>,
}

/// A deleted file's number is soon given to another, so its time of birth belongs to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Inode {
    device: u64,
    number: u64,
    born: SystemTime,
}

/// Why a folder is taken for a profile's. The surest comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    /// It was run by this very symlink, wherever that leads now.
    SameLink,
    SamePath,
    /// The folder has no record, as a release before records left it, and is named for the file.
    SameName,
    /// A path by which it was run leads to this file now.
    LeadsHere,
    FormerPath,
    Moved,
    SameContent,
}

/// The state folder of the profile at the absolute path `file`, among those in `home`. It need not
/// exist yet.
pub(crate) fn find(home: &Path, file: &Path) -> PathBuf {
    let real = real_path(file);
    let name = folder_name(&real);
    let traits = Traits::of(&real);
    let known = folders(home).filter_map(|(folder, record)| {
        let evidence = match record {
            Some(record) => record.evidence(file, &real, &traits)?,
            None => folder.ends_with(&name).then_some(Evidence::SameName)?,
        };
        let last_used = folder.join(RECORD).metadata().and_then(|record| record.modified()).ok();
        Some((evidence, Reverse(last_used), folder))
    });
    if let Some((.., folder)) = known.min() {
        return folder;
    }
    // A profile that was here before may have taken its folder along.
    let numbered = (2..).map(|number| home.join(format!("{name}-{number}")));
    let mut candidates = std::iter::once(home.join(&name)).chain(numbered);
    candidates.find(|folder| Record::read(folder).is_none()).unwrap_or_default()
}

/// Makes `folder` that of the profile at `file`. Returns where that was before, if it has moved.
pub(crate) fn record(folder: &Path, file: &Path) -> io::Result<Option<PathBuf>> {
    let real = real_path(file);
    let (moved_from, mut links, mut former) = match Record::read(folder) {
        Some(old) => (Some(old.real).filter(|old| *old != real), old.links, old.former),
        None => Default::default(),
    };
    // A link that is gone may come back for another profile.
    links.retain(|link| real_path(link) == real);
    if file != real {
        put_first(&mut links, file);
    }
    if let Some(path) = &moved_from {
        put_first(&mut former, path);
    }
    let record = Record { v: FORMAT, traits: Traits::of(&real), real, links, former };
    let draft = folder.join(RECORD).with_extension("new");
    std::fs::write(&draft, serde_json::to_vec(&record)?)?;
    std::fs::rename(draft, folder.join(RECORD))?;
    Ok(moved_from)
}

/// A folder in `home` that the profile at `file`, which has no store, may have been expected to go
/// on from: its own, one whose profile is gone or unknown, or that of a namesake.
pub(crate) fn may_have_been(home: &Path, file: &Path) -> Option<PathBuf> {
    let is_suspect = |(folder, record): &(PathBuf, Option<Record>)| match record {
        Some(record) => record.is_orphan() || record.real.file_name() == file.file_name(),
        None => folder.join(crate::place::STORE).exists(),
    };
    let mut folders = folders(home).filter(|(folder, _)| !folder.ends_with(crate::place::BUILT_IN));
    folders.find(is_suspect).map(|(folder, _)| folder)
}

impl Record {
    /// A folder whose record cannot be read still goes by its name.
    fn read(folder: &Path) -> Option<Self> {
        let record: Self =
            serde_json::from_slice(&std::fs::read(folder.join(RECORD)).ok()?).ok()?;
        (record.v == FORMAT).then_some(record)
    }

    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.links.iter().chain([&self.real])
    }

    fn is_orphan(&self) -> bool {
        self.paths().all(|path| path.try_exists().is_ok_and(|exists| !exists))
    }

    fn evidence(&self, file: &Path, real: &Path, traits: &Traits) -> Option<Evidence> {
        let is_in_moved_folder =
            is_same(self.traits.folder, traits.folder) && self.real.file_name() == real.file_name();
        Some(if self.links.iter().any(|link| link == file) {
            Evidence::SameLink
        } else if self.real == real {
            Evidence::SamePath
        } else if self.paths().any(|path| real_path(path) == real) {
            Evidence::LeadsHere
        } else if self.former.iter().any(|path| path == real) && !real.exists() {
            Evidence::FormerPath
        } else if !self.is_orphan() {
            return None;
        } else if is_same(self.traits.file, traits.file) || is_in_moved_folder {
            Evidence::Moved
        } else if is_same(self.traits.content, traits.content) {
            Evidence::SameContent
        } else {
            return None;
        })
    }
}

impl Traits {
    fn of(real: &Path) -> Self {
        // Reading a pipe would take its text from the profile's reader.
        let is_hashed =
            real.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_HASHED_BYTES);
        Self {
            file: Inode::at(real),
            folder: real.parent().and_then(Inode::at),
            content: is_hashed.then(|| std::fs::read(real).ok()).flatten().map(|it| xxh3_64(&it)),
        }
    }
}

impl Inode {
    fn at(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        let born = metadata.created().or_else(|_| metadata.modified()).ok()?;
        Some(Self { device: metadata.dev(), number: metadata.ino(), born })
    }
}

fn is_same<T: PartialEq>(recorded: Option<T>, found: Option<T>) -> bool {
    found.is_some() && recorded == found
}

fn folders(home: &Path) -> impl Iterator<Item = (PathBuf, Option<Record>)> {
    std::fs::read_dir(home).into_iter().flatten().flatten().map(|entry| {
        let record = Record::read(&entry.path());
        (entry.path(), record)
    })
}

fn real_path(file: &Path) -> PathBuf {
    file.canonicalize().unwrap_or_else(|_| file.to_owned())
}

fn folder_name(real: &Path) -> String {
    let stem: String =
        real.file_stem().unwrap_or_default().to_string_lossy().chars().take(16).collect();
    format!("{stem}-{:016x}", xxh3_64(real.as_os_str().as_encoded_bytes()))
}

fn put_first(paths: &mut Vec<PathBuf>, path: &Path) {
    paths.retain(|known| known != path);
    paths.insert(0, path.to_owned());
    paths.truncate(MAX_PATHS);
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    struct Disk(tempfile::TempDir);

    impl Disk {
        fn new() -> Self {
            Self(tempfile::tempdir().unwrap())
        }

        fn path(&self, name: &str) -> PathBuf {
            self.0.path().canonicalize().unwrap().join(name)
        }

        /// As an editor does, with a new file.
        fn write(&self, name: &str, text: &str) {
            fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
            fs::write(self.path("draft"), text).unwrap();
            self.rename("draft", name);
        }

        fn rename(&self, from: &str, to: &str) {
            fs::rename(self.path(from), self.path(to)).unwrap();
        }

        fn link(&self, name: &str, target: &str) {
            std::os::unix::fs::symlink(self.path(target), self.path("draft")).unwrap();
            self.rename("draft", name);
        }

        fn find(&self, name: &str) -> PathBuf {
            find(&self.path("state"), &self.path(name))
        }

        fn run(&self, name: &str) -> PathBuf {
            let folder = self.find(name);
            fs::create_dir_all(&folder).unwrap();
            record(&folder, &self.path(name)).unwrap();
            folder
        }
    }

    #[test]
    fn follows_a_rename_a_moved_folder_and_a_move_by_copying() {
        let disk = Disk::new();
        disk.write("a/shop.toml", "one");
        let folder = disk.run("a/shop.toml");
        disk.rename("a/shop.toml", "a/store.toml");
        assert_eq!(disk.run("a/store.toml"), folder);
        disk.rename("a", "b");
        disk.write("b/store.toml", "edited");
        assert_eq!(disk.run("b/store.toml"), folder);
        disk.write("c/copy.toml", "edited");
        assert_ne!(disk.find("c/copy.toml"), folder);
        fs::remove_dir_all(disk.path("b")).unwrap();
        assert_eq!(disk.run("c/copy.toml"), folder);
        assert_eq!(disk.find("a/shop.toml"), folder);
    }

    #[test]
    fn a_new_profile_inherits_nothing_from_one_that_moved_away_or_was_deleted() {
        let disk = Disk::new();
        disk.write("shop.toml", "one");
        let folder = disk.run("shop.toml");
        disk.rename("shop.toml", "old.toml");
        disk.run("old.toml");
        disk.write("shop.toml", "two");
        assert_ne!(disk.run("shop.toml"), folder);
        assert_eq!(disk.find("old.toml"), folder);
        fs::remove_file(disk.path("old.toml")).unwrap();
        disk.write("blog.toml", "three");
        assert_ne!(disk.find("blog.toml"), folder);
        assert_eq!(may_have_been(&disk.path("state"), &disk.path("blog.toml")), Some(folder));
    }

    #[test]
    fn a_link_keeps_its_state_even_if_the_new_release_was_tried_by_itself() {
        let disk = Disk::new();
        for release in ["v1", "v2", "v3"] {
            disk.write(&format!("{release}/shop.toml"), release);
        }
        disk.link("current", "v1");
        let folder = disk.run("current/shop.toml");
        assert_ne!(disk.run("v2/shop.toml"), folder);
        disk.link("current", "v2");
        assert_eq!(disk.find("current/shop.toml"), folder);
        disk.link("current", "v3");
        assert_eq!(disk.find("v3/shop.toml"), folder);
    }

    #[test]
    fn a_folder_without_a_record_goes_by_the_name_that_the_first_release_gave_it() {
        let disk = Disk::new();
        let folder = disk.path("state/null-ef5fe9bff9f4deeb");
        fs::create_dir_all(&folder).unwrap();
        assert_eq!(find(&disk.path("state"), Path::new("/dev/null")), folder);
    }
}
