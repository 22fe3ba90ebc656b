//! The other owners of the built-in daemon, which every project of a user shares.

use std::collections::{BTreeSet, HashSet};

use watch_daemon::protocol::{self, Jobs};
use watch_jobs::Status;

use super::asking::{AT_ONCE, ask};
use super::connect::Daemon;
use crate::args::Query;
use crate::failure::Failure;

const MAX_NAMED: usize = 3;

/// Says whose jobs run there besides those of `own`. `None` if there are none, or it is a profile's
/// daemon.
pub(super) async fn describe(query: &Query, own: &Jobs) -> Result<Option<String>, Failure> {
    let daemon = Daemon::at(&query.address)?;
    if !daemon.is_default() || !daemon.place.has_state() {
        return Ok(None);
    }
    let own: HashSet<_> = own.jobs.iter().map(|job| &job.info.id).collect();
    let mut others = ask(query, &protocol::List { all: true }, AT_ONCE).await?.jobs;
    others.retain(|job| job.status == Status::Running && !own.contains(&job.info.id));
    let owners: BTreeSet<_> = others.iter().map(|job| job.info.owner.as_str()).collect();
    let named = Vec::from_iter(owners.iter().copied().take(MAX_NAMED)).join(", ");
    let more = if owners.len() > MAX_NAMED { ", …" } else { "" };
    let text = format!("{} job(s) of other owners are running ({named}{more})", others.len());
    Ok((!others.is_empty()).then(|| watch_core::safe_text(&text)))
}
