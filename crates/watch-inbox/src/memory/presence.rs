//! A repeated command shows a state. What it prints holds until a run no longer does, however long
//! ago it was heard.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::stamp::Stamp;
use super::told::Told;
use super::told_kind::Novelty;

/// A line that comes and goes is news this many times. Then the cooldown counts it, until it has
/// stayed away.
const MAX_RETURNS: u8 = 3;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Presence {
    /// That of the kind's newest line.
    pub(super) key: u64,
    /// When a run first lacked it.
    pub(super) gone_since: Option<Stamp>,
    pub(super) returns: u8,
}

/// Notes which kinds have gone or are back, by the keys of what the latest run has printed.
pub(super) fn review(told: &mut Told, present: &BTreeSet<u64>, now: Stamp) {
    let has_changed = |it: Presence| present.contains(&it.key) == it.gone_since.is_some();
    told.update(
        |kind| kind.presence.is_some_and(has_changed),
        |kind| {
            let Some(presence) = &mut kind.presence else { return };
            if presence.gone_since.take().is_none() {
                presence.gone_since = Some(now);
                kind.rhythm.last = now;
                if presence.returns < MAX_RETURNS {
                    presence.returns += 1;
                    kind.standing = Novelty::NewAgain;
                }
            }
        },
    );
}
