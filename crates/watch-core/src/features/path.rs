//! Paths. Another file is news, and another page of a site is not.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use super::figure::{Figure, is_random};
use super::mix;

#[rustfmt::skip]
const ROOTS: [&[u8]; 15] = [
    b"var", b"etc", b"usr", b"home", b"tmp", b"srv", b"opt", b"mnt", b"dev", b"proc", b"run",
    b"data", b"lib", b"root", b"Users",
];

/// How far the path goes with which `text` begins.
pub(super) fn length(text: &[u8]) -> usize {
    let ends = |byte: &u8| {
        matches!(byte, 0..=b' ' | b'"' | b'\'' | b'\\' | b',' | b':' | b')' | b']' | b'>' | b'|')
    };
    text.iter().position(ends).unwrap_or(text.len())
}

/// How far a request's path and query go, which may hold nearly anything.
pub(super) fn length_of_request(text: &[u8]) -> usize {
    text.iter().position(|byte| matches!(byte, 0..=b' ' | b'"')).unwrap_or(text.len())
}

fn steps(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    let before_query = path.split(|&byte| byte == b'?').next().unwrap_or(path);
    before_query.split(|&byte| byte == b'/').filter(|step| !step.is_empty())
}

pub(super) fn looks_like_a_file(path: &[u8]) -> bool {
    steps(path).next().is_some_and(|root| ROOTS.contains(&root)) && steps(path).count() > 1
}

/// A file's hash, without the numbers and ids in its path.
pub(super) fn hash_of_file(path: &[u8]) -> u64 {
    steps(path).fold(1, |hash, step| mix(hash, hash_of_step(step)))
}

/// Whether a program has made up a part of it, as it does for temporary files.
pub(super) fn has_id(path: &[u8]) -> bool {
    path.split(|byte| !byte.is_ascii_alphanumeric()).any(|part| has_digit(part) && is_random(part))
}

/// The first step that names a part of the site, which `api` and `v1` do not.
/// Also where in `path` that step is, if it has digits.
pub(super) fn route(path: &[u8]) -> (u64, Option<Range<usize>>) {
    let hashed = steps(path).filter(|&step| step != b"api").map(|step| (hash_of_step(step), step));
    let Some((hash, step)) = hashed.into_iter().find(|&(hash, _)| hash != 0) else {
        return (1, None);
    };
    let start = step.as_ptr().addr() - path.as_ptr().addr();
    (hash, has_digit(step).then_some(start..start + step.len()))
}

/// Whether other digits would make it another file, as they do in `/dev/sda1`.
pub(super) fn has_numbered_name(path: &[u8]) -> bool {
    steps(path).filter(|step| has_digit(step)).any(|step| match Figure::of(step) {
        Figure::Number | Figure::Id => false,
        Figure::Name { hash, stem } => hash != stem,
        Figure::Address | Figure::Code => true,
    })
}

fn has_digit(text: &[u8]) -> bool {
    text.iter().any(u8::is_ascii_digit)
}

fn hash_of_step(step: &[u8]) -> u64 {
    if !has_digit(step) {
        return xxh3_64(step);
    }
    match Figure::of(step) {
        Figure::Number | Figure::Id => 0,
        Figure::Name { hash, .. } => hash,
        Figure::Address | Figure::Code => xxh3_64(step),
    }
}
