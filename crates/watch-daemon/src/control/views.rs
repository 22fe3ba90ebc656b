//! Jobs, notices and wakes as JSON.

use serde_json::{Value, json};
use watch_jobs::{JobView, OwnerState, Part, Verdict, Wake};

use crate::journal::{timestamp, timestamp_of};

/// The `notice` event for a wake's part, if it has a notice.
#[doc(hidden)]
pub fn notice_json(part: &Part) -> Option<Value> {
    let (notice, rendered) = part.notice.as_ref()?;
    let lines = notice.lines();
    Some(json!({
        "event": "notice", "job": part.job.id, "label": part.job.label, "seq": notice.seq(),
        "time": timestamp(part.time), "text": rendered.text, "count": notice.count(),
        "lines": lines, "dropped": notice.count().saturating_sub(lines.len() as u64),
    }))
}

/// The `settled` event for a wake's part, if its job has settled.
#[doc(hidden)]
pub fn settlement_json(part: &Part) -> Option<Value> {
    let settled = part.settlement.as_ref()?;
    Some(json!({
        "event": "settled", "job": part.job.id, "status": settled.status, "detail": settled.detail,
        "exit_code": settled.exit_code, "text": settled.text(&part.job), "last_lines": settled.last_lines,
    }))
}

pub(super) fn wake(wake: &Wake) -> Value {
    json!({
        "wake": wake.id, "text": wake.text, "redelivered": wake.repeated,
        "notices": wake.parts.iter().filter_map(notice_json).collect::<Value>(),
        "settlements": wake.parts.iter().filter_map(settlement_json).collect::<Value>(),
    })
}

pub(super) fn pushed(wake: &Wake) -> Value {
    let summarize = |part: &Part| match (&part.settlement, &part.notice) {
        (Some(settlement), _) => format!("{}: {}", part.job.label, settlement.status),
        (None, notice) => format!(
            "{}: {} line(s)",
            part.job.label,
            notice.as_ref().map_or(0, |(notice, _)| notice.count())
        ),
    };
    let summary =
        format!("watch {}", wake.parts.iter().map(summarize).collect::<Vec<_>>().join(", "));
    json!({
        "event": if wake.mid_turn { "inject" } else { "wake" }, "wake": wake.id, "text": wake.text,
        "summary": watch_core::one_line(&summary, 120),
        "jobs": wake.parts.iter().map(|part| part.job.id.as_str()).collect::<Value>(),
    })
}

pub(super) fn job(job: &JobView) -> Value {
    let (info, tally) = (&job.info, &job.tally);
    json!({
        "job": info.id, "label": info.label, "source": info.source, "target": info.target,
        "status": job.status(), "detail": job.settlement.as_ref().map(|settled| &settled.detail),
        "standing": job.key.is_some(), "paused": job.paused,
        "read": tally.read, "heard": tally.heard, "folded": tally.folded, "dropped": tally.dropped,
        "last_spoke": tally.last_spoke.map(timestamp), "wakes": tally.wakes, "bytes": tally.bytes,
    })
}

/// Why what waits for an agent has not gone out, and until when.
pub(super) fn obstacle(state: &OwnerState) -> Option<Value> {
    let reason = match state.verdict? {
        Verdict::Busy => "the agent is in a turn",
        Verdict::NoCredit(_) => "no credit",
        Verdict::DailyCap(_) => "the daily cap is reached",
        Verdict::Backoff(_) => "the last turn failed",
        _ => return None,
    };
    Some(json!({"reason": reason, "until": state.verdict?.deadline().map(timestamp_of)}))
}
