//! Keeps the README and the pages under docs/ true.

mod guide;
mod links;
mod markdown;
mod reference;
mod terminal;

use std::path::{Path, PathBuf};

/// A path from the root of the repository.
fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn read_page(path: &str) -> String {
    std::fs::read_to_string(in_repository(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}
