//! The one rule for every source: a running watch that cannot hear for a while is trouble.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use tokio::time::{Instant, sleep_until};
use watch_jobs::{JobView, MuteAuthor, SourceCondition};

use crate::host::DaemonHost;
use crate::pacer::Pacer;
use crate::protocol::{Trouble, TroubleKind};

/// A rotation or a reconnection is over by then. A source may need 6 s to notice a fault, and the
/// two together stay within 10 s.
const GRACE: Duration = Duration::from_secs(3);
/// Views of thousands of jobs would take megabytes.
const VIEWS_AT_ONCE: usize = 256;

/// Keeps the `deaf` troubles up to date. Never returns.
pub(crate) async fn report(host: &DaemonHost) {
    let mut changes = host.registry.hearing_changes();
    let mut trouble_from = BTreeMap::new();
    let mut pacer = Pacer::default();
    loop {
        pacer.rest().await;
        let (settlements, paused) =
            host.registry.with_hub(|hub| (hub.settlements(), hub.paused().clone()));
        let now = Instant::now();
        trouble_from = review(host, &trouble_from, now);
        pacer.note_review(now.into_std());
        let next = trouble_from.values().copied().filter(|from| *from > now).min();
        let has_deaf = !trouble_from.is_empty();
        tokio::select! {
            _ = changes.changed() => {}
            () = sleep_until(next.unwrap_or(now)), if next.is_some() => {}
            () = host.registry.until(|hub| {
                let may_have_ended = has_deaf && hub.settlements() != settlements;
                (may_have_ended || *hub.paused() != paused).then_some(())
            }) => {}
        }
    }
}

/// Raises and ends troubles. Returns from when each job that cannot hear is one, given the `earlier`
/// answer.
fn review(
    host: &DaemonHost,
    earlier: &BTreeMap<String, Instant>,
    now: Instant,
) -> BTreeMap<String, Instant> {
    let open = host.troubles.list().into_iter().filter(|it| it.kind == TroubleKind::Deaf);
    let open: BTreeSet<_> = open.map(|trouble| trouble.label).collect();
    let (mut trouble_from, mut troubles) = (BTreeMap::new(), Vec::new());
    let ids: Vec<_> =
        host.registry.with_hub(|hub| hub.all_jobs().iter().map(|it| it.id()).collect());
    for job in ids.chunks(VIEWS_AT_ONCE).flat_map(|ids| host.registry.views(ids)) {
        let Some(trouble) = trouble_of(&job) else { continue };
        // One from before a restart goes on, and a mount is called stuck only after a long wait.
        let has_lasted =
            open.contains(&trouble.label) || job.health.condition == SourceCondition::Stuck;
        let from = match (excused_for(host, &job), earlier.get(&job.info.id)) {
            (Some(left), _) => now + left + GRACE,
            _ if has_lasted => now,
            // A mute may have been ended early.
            (None, Some(&from)) => from.min(now + GRACE),
            (None, None) => now + GRACE,
        };
        troubles.extend((from <= now).then_some(trouble));
        trouble_from.insert(job.info.id, from);
    }
    let changes = host.troubles.replace(TroubleKind::Deaf, troubles);
    for trouble in changes.begun {
        host.journal.failure(&trouble.text);
    }
    for label in changes.ended.into_iter().filter_map(|trouble| trouble.label) {
        host.journal.write(&format!("{label} is no longer deaf"));
    }
    trouble_from
}

/// How much longer the operator's mutes cover what is wrong: a failing command, or absent hosts.
fn excused_for(host: &DaemonHost, job: &JobView) -> Option<Duration> {
    let mutes = || job.mutes.iter().filter(|mute| mute.author() == MuteAuthor::Operator);
    let until = if job.health.condition == SourceCondition::Failing {
        mutes().filter(|mute| mute.is_whole()).map(|mute| mute.until()).max()
    } else if job.health.deafness() == job.health.silent_hosts.as_deref() {
        let absent = host.registry.hosts(&job.info.id).into_iter().filter(|it| it.is_silent);
        let muted_until = |name: &str| {
            mutes().filter(|mute| mute.covers_host(name)).map(|mute| mute.until()).max()
        };
        absent.map(|it| muted_until(&it.name)).min().flatten()
    } else {
        None
    };
    until?.duration_since(SystemTime::now()).ok()
}

fn trouble_of(job: &JobView) -> Option<Trouble> {
    if job.settlement.is_some() {
        return None;
    }
    // Any other source keeps what is written while its watch is paused.
    let turns_senders_away = job.paused && job.info.source == "http";
    let cause = match job.health.deafness() {
        Some(cause) => cause,
        None if turns_senders_away => "too much waits unread, so senders get 503",
        None => return None,
    };
    let (label, id) = (&job.info.label, &job.info.id);
    let text = format!("{label} ({id}) cannot hear: {cause}");
    Some(Trouble::of_watch(TroubleKind::Deaf, label, &text))
}
