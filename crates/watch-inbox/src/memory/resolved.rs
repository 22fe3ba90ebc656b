//! Says when a kind that repeated has stopped.

use std::cmp::Reverse;
use std::time::Duration;

use watch_core::{HeardAs, format_roughly};

use super::stamp::Stamp;
use super::told::Told;
use super::told_kind::{Novelty, ToldKind};

/// Of kinds that stop together, this many are named.
const MAX_NAMED: usize = 4;

/// When a kind will count as stopped, unless it comes again.
pub(super) fn stops_at(kind: &ToldKind, resolved: Duration) -> Option<Stamp> {
    let may_stop = match kind.presence {
        // A service's failures end with their incidents, and a mere change is nothing that ends.
        _ if kind.heard_as != HeardAs::Selected => false,
        Some(presence) => presence.gone_since.is_some(),
        None => kind.standing == Novelty::Told && kind.rhythm.has_repeated(),
    };
    may_stop.then(|| kind.unmuted(kind.rhythm.last + resolved))
}

/// Makes the kinds that `has_stopped` picks new again, and returns the remarks that say so.
pub(super) fn take_stopped(
    told: &mut Told,
    has_stopped: impl Fn(&ToldKind) -> bool,
) -> Vec<String> {
    let mut stopped = Vec::new();
    told.update(has_stopped, |kind| {
        kind.standing = Novelty::NewAgain;
        // The total covers them.
        kind.spared = None;
        kind.presence = None;
        stopped.push((kind.rhythm.times, kind.rhythm.lasted(), kind.name.clone()));
    });
    stopped.sort_by_key(|&(times, ..)| Reverse(times));
    let unnamed = stopped.split_off(MAX_NAMED.min(stopped.len()));
    let mut remarks = Vec::new();
    for (times, lasted, name) in stopped {
        remarks
            .push(format!("stopped after {times} line(s) in {}: {name}", format_roughly(lasted)));
    }
    if !unnamed.is_empty() {
        let times: u64 = unnamed.iter().map(|&(times, ..)| times).sum();
        remarks.push(format!("stopped after {times} line(s): {} more kind(s)", unnamed.len()));
    }
    remarks
}
