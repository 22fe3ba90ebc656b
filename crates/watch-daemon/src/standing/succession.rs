//! Which of the jobs that a store holds each standing watch goes on with, after its profile has
//! been edited or moved.

use std::collections::BTreeMap;

use watch_jobs::{Request, Settlement, Status};

use super::StandingKey;
use crate::profile::source_hash;

/// The tests by which a watch is taken for an earlier one with another key. The surest comes first.
const LIKENESSES: [fn(&Request, &Request) -> bool; 4] = [
    |wanted, earlier| wanted.spec.pattern == earlier.spec.pattern && is_relabelled(wanted, earlier),
    is_relabelled,
    |wanted, earlier| wanted.spec.label == earlier.spec.label && wanted.shares_files_with(earlier),
    Request::shares_files_with,
];

/// Takes the forerunner of each `wanted` watch that has one out of the `suspended` jobs.
pub(super) fn forerunners(
    wanted: &[Request],
    suspended: &mut Vec<Request>,
) -> BTreeMap<StandingKey, Request> {
    let mut by_key: BTreeMap<_, _> = suspended.drain(..).map(|it| (it.key.clone(), it)).collect();
    let mut found: BTreeMap<_, _> =
        wanted.iter().filter_map(|request| by_key.remove_entry(&request.key)).collect();
    suspended.extend(by_key.into_values());
    for is_alike in LIKENESSES {
        for request in wanted {
            if !found.contains_key(&request.key)
                && let Some(index) = suspended.iter().position(|earlier| is_alike(request, earlier))
            {
                found.insert(request.key.clone(), suspended.remove(index));
            }
        }
    }
    found
}

/// Makes `request` go on with the job of its `forerunner`, from where that stopped.
pub(super) fn go_on_from(request: &mut Request, forerunner: Request) {
    let has_same_source = request.key == forerunner.key || is_relabelled(request, &forerunner);
    request.resume =
        if has_same_source { forerunner.resume } else { request.progress_from(&forerunner) };
    request.job = forerunner.job;
}

/// The end of a job that none of the `wanted` watches goes on with.
pub(super) fn end_of(job: &Request, wanted: &[Request]) -> Settlement {
    let label = &job.spec.label;
    let detail = if label.is_some() && wanted.iter().any(|request| request.spec.label == *label) {
        "its source has changed, so it starts afresh"
    } else {
        "removed from the profile"
    };
    Settlement::new(Status::Killed, detail)
}

/// A stored request has no command, so only its key can tell.
fn is_relabelled(wanted: &Request, earlier: &Request) -> bool {
    // This spares thousands of file watches a hash for each pair. They may still share files.
    if wanted.spec.follows_files()
        && (wanted.spec.file != earlier.spec.file || wanted.cwd != earlier.cwd)
    {
        return false;
    }
    let hash = source_hash(wanted, earlier.spec.label.as_deref());
    // The key leaves out what a watch without a source waits for.
    let awaited = |Request { spec, .. }: &Request| {
        (spec.timer, spec.ready_port, spec.ready_url.clone(), spec.ready_file.clone())
    };
    earlier.key.as_ref().is_some_and(|key| key.starts_with(&hash))
        && awaited(wanted) == awaited(earlier)
}
