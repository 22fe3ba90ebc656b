//! Finds and masks the secrets that need no pattern from the user.

use std::borrow::Cow;
use std::ops::Range;

use super::{named_secrets, secret_shapes};

pub(crate) const MASK: &str = "[redacted]";

/// Where `line` has secrets that have a well-known shape or follow a name such as `password`.
pub(crate) fn find(line: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    secret_shapes::find(line, &mut secrets);
    named_secrets::find(line, &mut secrets);
    secrets
}

/// `line` with [`MASK`] in place of each of `secrets`, which may overlap.
pub(crate) fn mask(line: &str, mut secrets: Vec<Range<usize>>) -> Cow<'_, str> {
    if secrets.is_empty() {
        return line.into();
    }
    secrets.sort_by_key(|secret| secret.start);
    let mut masked = String::with_capacity(line.len() + MASK.len());
    let mut done = 0;
    for secret in secrets {
        if secret.start >= done {
            masked.extend([&line[done..secret.start], MASK]);
        }
        done = done.max(secret.end);
    }
    (masked + &line[done..]).into()
}
