//! Which paths belong to a watch. This goes by names alone, and looks at no file.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use crate::OpenError;
use crate::file::names::{Kinship, is_compressed, originals_of, unrotated};

/// The files of a watch of several: those that patterns match, and those that are named.
#[derive(Clone, Debug)]
pub struct GlobPatterns {
    patterns: Vec<GlobPattern>,
    named: BTreeSet<PathBuf>,
    /// The folder that holds them all, which an origin's name leaves out.
    common: PathBuf,
}

#[derive(Clone, Debug)]
struct GlobPattern {
    /// One for each name of an absolute path.
    parts: Vec<PatternPart>,
    /// The folder before the first wildcard.
    root: PathBuf,
}

#[derive(Clone, Debug)]
enum PatternPart {
    Literal(OsString),
    Wildcard { matcher: GlobMatcher, takes_dot: bool },
    AnyFolders,
}

/// A place within one pattern: the part that the next name has to match.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PatternPosition {
    pattern: usize,
    part: usize,
}

impl GlobPatterns {
    /// Refuses a malformed pattern, without looking at any file.
    ///
    /// `patterns` have `*`, `?`, `[a-z]` and `{a,b}` within a name, and `**` for any folders. As in a
    /// shell, a wildcard matches no dot that starts a name, and `**` follows no symlink. `paths` are
    /// followed under exactly these names, and need not exist yet. Relative ones of both start from
    /// `folder`, whose own name is never taken for a pattern.
    pub fn new(folder: &Path, patterns: &[String], paths: &[PathBuf]) -> Result<Self, OpenError> {
        let folder = std::path::absolute(Path::new(".").join(folder))
            .map_err(|cause| OpenError::Unreadable { path: folder.to_owned(), cause })?;
        let parse = |text: &String| {
            GlobPattern::parse(&folder, text).map_err(|problem| {
                OpenError::Unusable(format!("the glob {text} will not do: {problem}"))
            })
        };
        let patterns = patterns.iter().map(parse).collect::<Result<Vec<_>, _>>()?;
        let named: BTreeSet<PathBuf> =
            paths.iter().map(|path| folder.join(path).components().collect()).collect();
        let roots = patterns.iter().map(|pattern| pattern.root.as_path());
        let common =
            roots.chain(named.iter().filter_map(|path| path.parent())).reduce(common_folder);
        Ok(Self { common: common.unwrap_or(&folder).to_owned(), patterns, named })
    }

    /// Each pattern's first folder, and whether it reaches into the folders below that.
    pub(super) fn roots(&self) -> impl Iterator<Item = (&Path, bool)> {
        self.patterns.iter().map(|pattern| {
            (pattern.root.as_path(), pattern.parts.len() > pattern.root.components().count() + 1)
        })
    }

    pub(super) fn named(&self) -> impl Iterator<Item = &Path> {
        self.named.iter().map(PathBuf::as_path)
    }

    pub(super) fn is_named(&self, path: &Path) -> bool {
        self.named.contains(path)
    }

    /// Whether a file at this absolute path would be followed.
    pub fn covers(&self, path: &Path) -> bool {
        self.matches(path) || self.is_named(path)
    }

    /// The path that has to be covered to hear what is in a generation, such as `app.log` for
    /// `app.log.2.gz`. Any other file is its own.
    pub fn path_to_follow(file: &Path) -> PathBuf {
        unrotated(file)
    }

    /// What a file is called in a notice.
    pub fn origin(&self, path: &Path) -> String {
        path.strip_prefix(&self.common).unwrap_or(path).to_string_lossy().into_owned()
    }

    pub(super) fn matches(&self, path: &Path) -> bool {
        let Some((folder, name)) = path.parent().zip(path.file_name()) else { return false };
        self.ends_at(&self.places_in(folder), name)
    }

    /// Whether a change at `path` could matter, whatever kind of thing is there.
    pub(super) fn concerns(&self, path: &Path) -> bool {
        let Some((folder, name)) = path.parent().zip(path.file_name()) else { return false };
        let places = self.places_in(folder);
        self.ends_at(&places, name)
            || !self.enter(&places, name).is_empty()
            || self.is_generation(&places, name)
    }

    /// Where the patterns stand inside a folder. Empty if nothing in or below it can match.
    pub(super) fn places_in(&self, folder: &Path) -> Vec<PatternPosition> {
        let start =
            (0..self.patterns.len()).map(|pattern| PatternPosition { pattern, part: 0 }).collect();
        folder.iter().fold(start, |places: Vec<PatternPosition>, name| self.enter(&places, name))
    }

    /// From the places in a folder to those in its subfolder `name`.
    pub(super) fn enter(&self, places: &[PatternPosition], name: &OsStr) -> Vec<PatternPosition> {
        let mut inside = Vec::new();
        for &place in places {
            let parts = &self.patterns[place.pattern].parts;
            if place.part + 1 == parts.len() || !parts[place.part].takes(name) {
                continue;
            }
            let stays = matches!(parts[place.part], PatternPart::AnyFolders);
            let part = if stays { place.part } else { place.part + 1 };
            inside.push(PatternPosition { part, ..place });
            // `**` may stand for no folder at all.
            if matches!(parts[part], PatternPart::AnyFolders) {
                inside.push(PatternPosition { part: part + 1, ..place });
            }
        }
        inside.sort_unstable();
        inside.dedup();
        inside
    }

    /// Whether a symlink to a folder may be entered from here. Before any `**`, no loop can go on.
    pub(super) fn follows_links(&self, place: &PatternPosition) -> bool {
        let so_far = &self.patterns[place.pattern].parts[..=place.part];
        !so_far.iter().any(|part| matches!(part, PatternPart::AnyFolders))
    }

    /// Whether a file of this name matches.
    pub(super) fn ends_at(&self, places: &[PatternPosition], name: &OsStr) -> bool {
        let ends = |place: &PatternPosition| match &self.patterns[place.pattern].parts[place.part..]
        {
            [last] => last.takes(name),
            _ => false,
        };
        places.iter().any(ends) && !is_compressed(&name.to_string_lossy())
    }

    /// Whether a rotator would give this name to a file that matches.
    pub(super) fn is_generation(&self, places: &[PatternPosition], name: &OsStr) -> bool {
        let Some(name) = name.to_str().filter(|name| name.contains(|c: char| c.is_ascii_digit()))
        else {
            return false;
        };
        originals_of(name).iter().any(|(original, kinship)| {
            matches!(kinship, Kinship::Suffixed | Kinship::Infixed)
                && self.ends_at(places, original.as_ref())
        })
    }

    /// The only folders that matter from here, if the patterns merely pass through by name.
    pub(super) fn passes_through(&self, places: &[PatternPosition]) -> Option<BTreeSet<&OsStr>> {
        let name = |place: &PatternPosition| match &self.patterns[place.pattern].parts[place.part..]
        {
            [PatternPart::Literal(name), _, ..] => Some(name.as_os_str()),
            _ => None,
        };
        places.iter().map(name).collect()
    }
}

impl GlobPattern {
    fn parse(folder: &Path, text: &str) -> Result<Self, String> {
        if text.is_empty() || text.ends_with('/') {
            return Err("it names no files; end it in a name such as *.log".into());
        }
        let mut root = if text.starts_with('/') { PathBuf::new() } else { folder.to_owned() };
        let mut parts: Vec<_> =
            root.iter().map(|name| PatternPart::Literal(name.to_owned())).collect();
        let mut has_wildcard = false;
        for component in Path::new(text).components() {
            let name = component.as_os_str().to_string_lossy();
            let part = match component {
                Component::CurDir => continue,
                Component::ParentDir if has_wildcard => {
                    return Err("`..` follows a wildcard; leave it out".into());
                }
                _ => PatternPart::parse(&name)?,
            };
            has_wildcard |= !matches!(part, PatternPart::Literal(_));
            if !has_wildcard {
                root.push(component);
            }
            if !matches!(
                (parts.last(), &part),
                (Some(PatternPart::AnyFolders), PatternPart::AnyFolders)
            ) {
                parts.push(part);
            }
        }
        if matches!(parts.last(), Some(PatternPart::AnyFolders)) {
            parts.push(PatternPart::parse("*")?);
        }
        if !has_wildcard {
            root.pop();
        }
        Ok(Self { parts, root })
    }
}

impl PatternPart {
    fn parse(name: &str) -> Result<Self, String> {
        if name == "**" {
            return Ok(Self::AnyFolders);
        }
        if !name.contains(['*', '?', '[', '{', '\\']) {
            return Ok(Self::Literal(name.into()));
        }
        let glob = GlobBuilder::new(name).empty_alternates(true).build();
        let glob = glob.map_err(|error| {
            format!("{}; a wildcard stays within one name, and \\ escapes one", error.kind())
        })?;
        Ok(Self::Wildcard { matcher: glob.compile_matcher(), takes_dot: name.starts_with('.') })
    }

    fn takes(&self, name: &OsStr) -> bool {
        let is_hidden = name.as_bytes().starts_with(b".");
        match self {
            Self::Literal(literal) => literal == name,
            Self::Wildcard { matcher, takes_dot } => {
                (*takes_dot || !is_hidden) && matcher.is_match(name)
            }
            Self::AnyFolders => !is_hidden,
        }
    }
}

fn common_folder<'a>(a: &'a Path, b: &'a Path) -> &'a Path {
    a.ancestors().find(|folder| b.starts_with(folder)).unwrap_or(Path::new("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patterns(texts: &[&str]) -> Result<GlobPatterns, OpenError> {
        let texts: Vec<_> = texts.iter().map(|text| text.to_string()).collect();
        GlobPatterns::new(Path::new("/srv/[x]"), &texts, &[])
    }

    #[test]
    fn matches_as_a_shell_does() {
        for (pattern, path, matches) in [
            ("logs/*.log", "logs/a.log", true),
            ("./logs/*.log", "logs/deep/a.log", false),
            ("logs/*.log", "logs/.a.log", false),
            ("logs/.*.log", "logs/.a.log", true),
            ("logs/**/*.log", "logs/a.log", true),
            ("**/**/*.log", "logs/very/deep/a.log", true),
            ("**/*.log", ".git/a.log", false),
            ("logs/**", "logs/deep/a", true),
            ("*/app.{log,err}", "web/app.err", true),
            ("app.log*", "app.log.1", true),
            ("app.log*", "app.log.2.gz", false),
            ("plain.log", "plain.log", true),
            ("/var/log/?.log", "/var/log/a.log", true),
        ] {
            let found = patterns(&[pattern]).unwrap().matches(&Path::new("/srv/[x]").join(path));
            assert_eq!(found, matches, "{pattern} on {path}");
        }
    }

    #[test]
    fn an_origin_leaves_out_what_all_have_in_common() {
        let path = Path::new("/srv/[x]/logs/web/a.log");
        assert_eq!(patterns(&["logs/web/*"]).unwrap().origin(path), "a.log");
        assert_eq!(patterns(&["logs/web/*", "logs/db/*"]).unwrap().origin(path), "web/a.log");
    }

    #[test]
    fn a_malformed_pattern_is_refused() {
        for pattern in ["", "logs/", "a[.log", "{a/b,c}.log", "*/../a"] {
            assert!(patterns(&[pattern]).is_err(), "{pattern}");
        }
    }
}
