//! The events that tell a plugin's host what its jobs have heard and how they ended.

use serde_json::{Value, json};
use watch_jobs::{LocalRegistry, Part, Take, Wake};

use crate::protocol::{HeardEvent, SettledEvent};

pub(super) fn heard(part: &Part, total: &mut u64) -> Option<Value> {
    let (notice, _) = part.notice.as_ref().filter(|(notice, _)| !notice.recent().is_empty())?;
    let (text, dropped) = (&notice.recent().shown(), notice.recent().dropped());
    *total += notice.count();
    let (job, count, lines) = (&part.job.id, notice.count(), notice.lines());
    Some(json!(HeardEvent { job, text, count, lines, dropped, total: *total }))
}

/// With the wake that carries the job's final lines, if the host is to announce them.
pub(super) fn settled(
    registry: &LocalRegistry,
    part: &Part,
) -> Option<(SettledEvent, Option<Wake>)> {
    let mut event = SettledEvent::of(part)?;
    let wake = registry.inbox(&part.job.owner).try_take(Take::Unannounced(&part.job.id));
    if let Some(wake) = &wake {
        event.notice = Some(wake.text.clone());
        event.wake = Some(wake.id);
    }
    Some((event, wake))
}
