//! Secrets that are known by their value: those of variables, and of our own credential files.
//!
//! They are kept for the whole process and not for a watch. A key that one command inherits may
//! turn up in another's log, in an agent's stderr or in an error, and all of those are masked by
//! the same search.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use super::looks::{is_number, is_word};
use super::named;

/// A shorter value would be found in too much else.
const MIN_BYTES: usize = 6;
/// A plain word or number is masked only from this length. `POSTGRES_PASSWORD=postgres` must not
/// hide every mention of the database.
const MIN_PLAIN_BYTES: usize = 12;
/// As much as this of a secret is masked where the end of a line has cut it.
const HINT_BYTES: usize = 12;
/// Beyond this many, those that nobody holds are forgotten.
const MAX_REMEMBERED: usize = 1024;

static REMEMBERED: Mutex<Vec<Arc<str>>> = Mutex::new(Vec::new());

/// Values that every [`Redactor`](crate::Redactor) of this process masks wherever they appear, for
/// at least as long as this is kept.
#[derive(Clone, Default)]
pub struct KnownSecrets {
    held: Vec<Arc<str>>,
}

impl KnownSecrets {
    /// The values of the variables whose name speaks of a secret, and the secrets within the
    /// others, such as the password of a `DATABASE_URL`.
    pub fn in_variables<T: AsRef<OsStr>>(variables: impl IntoIterator<Item = (T, T)>) -> Self {
        let variables: Vec<_> = variables.into_iter().collect();
        let mut values = Vec::new();
        for (name, value) in &variables {
            let Some((name, value)) = name.as_ref().to_str().zip(value.as_ref().to_str()) else {
                continue;
            };
            values.extend(secrets_within(value));
            if named::is_secret_variable(name, value) {
                values.extend(lines_of(value));
            }
        }
        Self::of(values)
    }

    /// What a file with a secret or a login holds: each line, and the password of `user:password`.
    pub fn in_file(text: &str) -> Self {
        let lines: Vec<_> = lines_of(text.trim_start_matches('\u{feff}')).collect();
        let passwords = lines.iter().filter_map(|line| Some(line.split_once(':')?.1));
        Self::of(passwords.chain(lines.iter().copied()).collect())
    }

    /// Has them masked until the process ends.
    pub fn keep_forever(self) {
        static KEPT: Mutex<BTreeSet<Arc<str>>> = Mutex::new(BTreeSet::new());
        KEPT.lock().unwrap_or_else(PoisonError::into_inner).extend(self.held);
    }

    fn of(mut values: Vec<&str>) -> Self {
        values.retain(|value| is_distinct(value));
        let mut remembered = REMEMBERED.lock().unwrap_or_else(PoisonError::into_inner);
        let count_before = remembered.len();
        let mut known = Self::default();
        for value in values {
            let index =
                remembered.iter().position(|known| **known == *value).unwrap_or_else(|| {
                    remembered.push(value.into());
                    remembered.len() - 1
                });
            known.held.push(remembered[index].clone());
        }
        if remembered.len() > count_before {
            if remembered.len() > MAX_REMEMBERED {
                remembered.retain(|value| Arc::strong_count(value) > 1);
            }
            super::set_known(&remembered);
        }
        known
    }
}

impl std::fmt::Debug for KnownSecrets {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{} known secret(s)", self.held.len())
    }
}

fn secrets_within(value: &str) -> impl Iterator<Item = &str> {
    value.lines().flat_map(|line| super::find(line).into_iter().map(move |span| &line[span]))
}

/// Masking goes line by line. Of several lines, such as a key's, those with spaces are only words
/// around the secret.
fn lines_of(text: &str) -> impl Iterator<Item = &str> {
    let is_one_line = !text.trim().contains('\n');
    let is_material = |line: &str| !line.contains(' ') && line.contains(char::is_alphanumeric);
    text.lines().map(str::trim).filter(move |line| is_one_line || is_material(line))
}

fn is_distinct(value: &str) -> bool {
    let is_plain = is_word(value) || is_number(value);
    value.chars().count() >= if is_plain { MIN_PLAIN_BYTES } else { MIN_BYTES }
}

pub(super) fn hint(secret: &str) -> &str {
    // A hint needs something after it.
    &secret[..secret.floor_char_boundary(HINT_BYTES.min(secret.len()) - 1)]
}

/// The place of `secret`, whose hint is at `start`.
pub(super) fn find(line: &str, start: usize, secret: &str) -> Option<Range<usize>> {
    let rest = &line[start..];
    let is_cut = rest.len() >= HINT_BYTES && secret.starts_with(rest);
    (rest.starts_with(secret) || is_cut).then(|| start..start + secret.len().min(rest.len()))
}
