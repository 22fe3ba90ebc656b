//! Which of the jobs that a store holds each standing watch goes on with, after its profile has
//! been edited or moved.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use watch_jobs::{Request, Settlement, Status};

use super::StandingKey;
use crate::profile::source_hash;

/// Whether a wanted watch may be taken for an earlier one.
type Likeness = fn(&Request, &Request) -> bool;

/// The tests by which a watch is taken for an earlier one with another key. The surest comes first.
const LIKENESSES: [Likeness; 4] = [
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
    if by_key.is_empty() {
        return found;
    }
    let mut unclaimed = Unclaimed::new(by_key.into_values().collect());
    for is_alike in LIKENESSES {
        for request in wanted {
            if !found.contains_key(&request.key)
                && let Some(earlier) = unclaimed.take_first(request, is_alike)
            {
                found.insert(request.key.clone(), earlier);
            }
        }
    }
    suspended.extend(unclaimed.jobs.into_values());
    found
}

/// The earlier jobs that no watch goes on with yet. Two watches of one file each can be alike only
/// if their files share a [name](names_of_file), so thousands need not be compared in pairs.
struct Unclaimed {
    jobs: BTreeMap<usize, Request>,
    by_name: BTreeMap<PathBuf, Vec<usize>>,
    /// Those that follow no file, or several.
    nameless: Vec<usize>,
}

impl Unclaimed {
    fn new(jobs: Vec<Request>) -> Self {
        let (mut by_name, mut nameless) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (index, job) in jobs.iter().enumerate() {
            let names = names_of_file(job);
            nameless.extend(names.is_empty().then_some(index));
            for name in names {
                by_name.entry(name).or_default().push(index);
            }
        }
        Self { jobs: jobs.into_iter().enumerate().collect(), by_name, nameless }
    }

    fn take_first(&mut self, wanted: &Request, is_alike: Likeness) -> Option<Request> {
        let names = names_of_file(wanted);
        let fits = |index: &&usize| self.jobs.get(index).is_some_and(|job| is_alike(wanted, job));
        let index = *if names.is_empty() {
            self.jobs.keys().find(fits)
        } else {
            let named = names.iter().filter_map(|name| self.by_name.get(name));
            named.chain([&self.nameless]).filter_map(|indexes| indexes.iter().find(fits)).min()
        }?;
        self.jobs.remove(&index)
    }
}

/// The path of a watch's only file and, since its folder may have moved, its path from there.
fn names_of_file(request: &Request) -> Vec<PathBuf> {
    let Some(file) = request.file() else { return Vec::new() };
    let within = request.cwd.as_ref().and_then(|folder| file.strip_prefix(folder).ok());
    within.map(PathBuf::from).into_iter().chain([file]).collect()
}

/// Makes `request` go on with the job of its `forerunner`, from where that stopped.
pub(super) fn go_on_from(request: &mut Request, forerunner: Request) {
    let has_same_source = request.key == forerunner.key || is_relabelled(request, &forerunner);
    request.resume = match has_same_source {
        true => forerunner.resume,
        false => request.progress_from(&forerunner).map(Box::new),
    };
    request.job = forerunner.job;
}

/// The end of a job that no watch goes on with, given the `labels` of those that are to be armed.
pub(super) fn end_of(job: &Request, labels: &BTreeSet<&String>) -> Settlement {
    let detail = if job.spec.label.as_ref().is_some_and(|label| labels.contains(label)) {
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
