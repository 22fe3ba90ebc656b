//! Every link between pages leads to a file, and to a heading in it.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::in_repository;

fn pages_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let pages = |path: PathBuf| match path.extension() {
        Some(extension) if extension == "md" => vec![path],
        _ if path.is_dir() && !path.ends_with("node_modules") => pages_in(&path),
        _ => Vec::new(),
    };
    paths.flat_map(pages).collect()
}

/// The page without its fenced blocks.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("\n```").step_by(2).collect()
}

/// As GitHub makes them.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|letter| letter.is_alphanumeric() || "-_".contains(*letter)).collect()
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn no_link_is_broken() {
    let mut pages = vec![in_repository("README.md"), in_repository("CHANGELOG.md")];
    for folder in ["docs", "plugins", "recipes"] {
        pages.extend(pages_in(&in_repository(folder)));
    }
    let relative_link = Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    let mut broken = Vec::new();
    for page in &pages {
        for link in relative_link.captures_iter(&prose(page)) {
            let target = match &link[1] {
                "" => page.clone(),
                path => page.parent().unwrap().join(path),
            };
            let has_heading =
                |anchor: regex::Match| anchors(&target).contains(&anchor.as_str().into());
            if !(target.exists() && link.get(2).is_none_or(has_heading)) {
                broken.push(format!("{}: {}", page.display(), &link[0]));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
