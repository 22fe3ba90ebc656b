//! What rotators call the generations of a file.

use std::path::{Path, PathBuf};

const ARCHIVE_ENDINGS: [&str; 8] = [".gz", ".xz", ".zst", ".bz2", ".lz4", ".lz", ".zip", ".Z"];

/// With fewer digits, a name more likely counts workers than days.
const DATE_DIGITS: usize = 6;

/// The name of a followed file, such as `app.log`.
pub(super) struct NameFamily {
    name: String,
    stem_len: usize,
    /// The name that a symlink has moved on to, if that is this one with a later date.
    successor: Option<String>,
}

/// How a neighbour's name relates to the followed file's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kinship {
    /// `app.log.1`, `app.log-20260101`: a generation.
    Suffixed,
    /// `app.1.log`, `app-2026-01-01.log`: a generation, or another program's log.
    Infixed,
    /// Either of them, compressed.
    Archive,
    /// `app.log.bak`, `app.old`: only its content can tell.
    Loose,
}

impl NameFamily {
    pub(super) fn of(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let stem_len = name.rfind('.').filter(|dot| *dot > 0).unwrap_or(name.len());
        Self { name, stem_len, successor: None }
    }

    /// Some rotators rename nothing: they write to dated files and move a symlink. The dates
    /// between the one at `path` and the one at `next` are then generations too.
    pub(super) fn moving_on(path: &Path, next: &Path) -> Self {
        let (family, successor) = (Self::of(path), Self::of(next).name);
        let is_dated = successor.matches(|c: char| c.is_ascii_digit()).count() >= DATE_DIGITS;
        let follows =
            is_dated && path.parent() == next.parent() && precedes(&family.name, &successor);
        Self { successor: follows.then_some(successor), ..family }
    }

    /// What every relative's name starts with.
    pub(super) fn prefix(&self) -> &str {
        let stem = &self.name[..self.stem_len];
        match self.successor {
            Some(_) => stem.split(|c: char| c.is_ascii_digit()).next().unwrap_or(stem),
            None => stem,
        }
    }

    pub(super) fn kinship(&self, other: &str) -> Option<Kinship> {
        if self
            .successor
            .as_ref()
            .is_some_and(|next| precedes(&self.name, other) && precedes(other, next))
        {
            return Some(Kinship::Suffixed);
        }
        let (stem, extension) = self.name.split_at(self.stem_len);
        let rest = other.strip_prefix(stem).filter(|rest| rest.starts_with(is_separator))?;
        if other == self.name {
            return None;
        }
        if let Some(plain) = uncompressed(other) {
            return (self.kinship(plain)? != Kinship::Loose).then_some(Kinship::Archive);
        }
        Some(if rest.strip_prefix(extension).is_some_and(is_serial) {
            Kinship::Suffixed
        } else if rest.strip_suffix(extension).is_some_and(is_serial) {
            Kinship::Infixed
        } else {
            Kinship::Loose
        })
    }
}

pub(super) fn is_compressed(name: &str) -> bool {
    uncompressed(name).is_some()
}

/// The name that an archive's content had.
pub(super) fn uncompressed(name: &str) -> Option<&str> {
    ARCHIVE_ENDINGS.iter().find_map(|ending| name.strip_suffix(ending))
}

/// The names of which `name` could be a generation or a copy, from the shortest.
pub(super) fn originals_of(name: &str) -> Vec<(String, Kinship)> {
    let mut originals = Vec::new();
    for (at, _) in name.match_indices(is_separator).filter(|(at, _)| *at > 0) {
        let (stem, rest) = name.split_at(at);
        let extension = rest.rfind('.').filter(|dot| *dot > 0).map(|dot| &rest[dot..]);
        for extension in std::iter::once("").chain(extension) {
            let original = format!("{stem}{extension}");
            if let Some(kinship) = NameFamily::of(Path::new(&original)).kinship(name) {
                originals.push((original, kinship));
            }
        }
    }
    originals
}

/// The file of which `path` is a generation by its name, such as `app.log` for `app.log.2.gz`.
/// That is `path` itself if it is none.
pub(super) fn unrotated(path: &Path) -> PathBuf {
    let Some(name) = path.file_name().and_then(|name| name.to_str()) else { return path.into() };
    let plain = uncompressed(name).unwrap_or(name);
    let original = originals_of(plain).into_iter().find(|(_, it)| *it == Kinship::Suffixed);
    path.with_file_name(original.as_ref().map_or(plain, |(original, _)| original))
}

/// The numbers in a name, to order names of one shape by.
pub(super) fn numbers(name: &str) -> Vec<u128> {
    name.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

/// Whether two names differ only in their numbers.
pub(super) fn same_shape(a: &str, b: &str) -> bool {
    let words =
        |name| str::split(name, |c: char| c.is_ascii_digit()).filter(|word| !word.is_empty());
    words(a).eq(words(b))
}

/// Whether two names differ only in their numbers, and `a` has the lower ones.
pub(super) fn precedes(a: &str, b: &str) -> bool {
    same_shape(a, b) && numbers(a) < numbers(b)
}

/// A counter or a time, after a separator.
fn is_serial(text: &str) -> bool {
    text.starts_with(is_separator)
        && text.contains(|c: char| c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_digit() || is_separator(c) || ":TZ".contains(c))
}

fn is_separator(c: char) -> bool {
    ".-_~".contains(c)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_generation_names_its_original() {
        for name in ["app.log.1", "app.log-20260101", "app-2026-01-01.log", "app.log.bak"] {
            assert!(originals_of(name).iter().any(|(original, _)| original == "app.log"), "{name}");
        }
        assert_eq!(originals_of("app.log"), [("app".to_owned(), Kinship::Loose)]);
    }

    #[test]
    fn a_rotated_name_leads_back_to_its_file() {
        for name in ["app.log", "app.log.gz", "app.log.12", "app.log-2026-01-01.gz"] {
            assert_eq!(unrotated(&Path::new("/l").join(name)), Path::new("/l/app.log"), "{name}");
        }
        assert_eq!(unrotated(Path::new("worker-2.log")), Path::new("worker-2.log"));
    }

    #[test]
    fn tells_generations_from_neighbours() {
        let family = NameFamily::of(Path::new("/var/log/app.log"));
        for (name, kinship) in [
            ("app.log.1", Some(Kinship::Suffixed)),
            ("app.log-20260101", Some(Kinship::Suffixed)),
            ("app-2026-01-01T10-00-00.000.log", Some(Kinship::Infixed)),
            ("app.log.2.gz", Some(Kinship::Archive)),
            ("app.log.bak", Some(Kinship::Loose)),
            ("app-error.log", Some(Kinship::Loose)),
            ("app-error.log.1.gz", None),
            ("app2.log", None),
            ("app.log", None),
        ] {
            assert_eq!(family.kinship(name), kinship, "{name}");
        }
    }
}
