//! A daemon's answers in words, for a terminal and for a model alike.

use std::collections::BTreeMap;

use watch_daemon::protocol::{
    Approval, JobMute, JobOutput, Jobs, ListedHost, ListedJob, OwnerStatus, Trouble, TroubleKind,
    Usage,
};
use watch_jobs::MuteAuthor;

/// How many of a fleet's hosts a status names.
const MAX_HOSTS: usize = 20;

fn job_line(job: &ListedJob) -> String {
    format!("{} [watch] {} — {}", job.info.id, job.status, job.info.label)
}

pub(crate) fn list(answer: &Jobs) -> String {
    let lines: Vec<_> = answer.jobs.iter().map(job_line).collect();
    if lines.is_empty() { "(no background jobs)".into() } else { lines.join("\n") }
}

pub(super) fn list_by_owner(answer: &Jobs) -> String {
    let mut owners = BTreeMap::<_, String>::new();
    for job in &answer.jobs {
        owners.entry(&job.info.owner).or_default().push_str(&format!("\n  {}", job_line(job)));
    }
    let lists =
        owners.iter().map(|(owner, jobs)| format!("{}:{jobs}", watch_core::printable(owner)));
    if owners.is_empty() { list(answer) } else { lists.collect::<Vec<_>>().join("\n") }
}

pub(crate) fn output(answer: &JobOutput) -> String {
    let heard = answer.text.as_str();
    let mut output = if heard.is_empty() { "(no new output)" } else { heard }.to_owned();
    let last_lines = watch_core::unshown_lines(&answer.last_lines, heard);
    if answer.more {
        output.push_str("\n[watch: more output is waiting; read again]");
    } else if !last_lines.is_empty() {
        output.push_str(&format!(
            "\n[watch: last lines of {}]\n{}",
            answer.job,
            last_lines.join("\n")
        ));
    }
    for remark in &answer.remarks {
        output.push_str(&format!("\n[watch: {remark}]"));
    }
    match &answer.detail {
        Some(detail) => format!("{output}\n[status: {}, {detail}]", answer.status),
        None => format!("{output}\n[status: {}]", answer.status),
    }
}

pub(crate) fn status(answer: &OwnerStatus) -> String {
    let OwnerStatus { owner, pid, state, credits, held, set_aside, .. } = answer;
    let mut lines = vec![format!("owner: {owner} (daemon pid {pid})")];
    if answer.agent {
        let is_failing = answer.troubles.iter().any(|trouble| trouble.kind == TroubleKind::Agent);
        let state = if is_failing { "failing" } else { state };
        lines.push(format!("agent: {state}, {credits} credit(s), {held} notice(s) held"));
    } else {
        lines.push(format!("no agent: {held} notice(s) held for `watch wait`"));
    }
    lines.extend(answer.troubles.iter().map(trouble));
    lines.extend(answer.approvals.iter().map(approval));
    if let Some(waiting) = &answer.waiting {
        lines.push(match &waiting.until {
            Some(until) => format!("waiting: {}, until {until}", waiting.reason),
            None => format!("waiting: {}", waiting.reason),
        });
    }
    if *set_aside != 0 {
        lines.push(format!("set aside: {set_aside} wake(s); `watch retry` sends them again"));
    }
    if answer.messages != 0 {
        lines.push(format!("messages: {} not yet acknowledged", answer.messages));
    }
    if answer.triaged != 0 {
        lines.push(format!("triage: {} wake(s) dropped", answer.triaged));
    }
    lines.extend(answer.usage.iter().map(|it| usage(it, answer.cost_today)));
    if let Some(error) = &answer.last_error {
        lines.push(format!("last error: {error}"));
    }
    for job in &answer.jobs {
        lines.push(job_state(job));
        lines.push(job_counts(job));
        lines.extend(job.mutes.iter().map(mute_line));
        lines.extend(job.suggestion.iter().map(|suggestion| format!("  {suggestion}")));
    }
    lines.extend(host_lines(&answer.hosts));
    lines.join("\n")
}

/// The silent ones come first.
fn host_lines(hosts: &[ListedHost]) -> Vec<String> {
    let (silent, reporting): (Vec<_>, Vec<_>) = hosts.iter().partition(|host| host.silent);
    let describe = |host: &&ListedHost| {
        let state = if host.silent { "silent" } else { "reporting" };
        let heard = host.last_heard.as_ref().map(|time| format!(", last heard {time}"));
        format!("host {}: {state}{}", host.name, heard.unwrap_or_default())
    };
    let mut lines: Vec<_> = silent.iter().chain(&reporting).take(MAX_HOSTS).map(describe).collect();
    if hosts.len() > MAX_HOSTS {
        let (all, silent) = (hosts.len(), silent.len());
        lines.push(format!("{all} hosts in all, {silent} of them silent; --json lists each"));
    }
    lines
}

pub(super) fn trouble(trouble: &Trouble) -> String {
    let mut text = format!("trouble since {}: {}", trouble.since, trouble.text);
    for line in &trouble.stderr {
        text.push_str(&format!("\n  stderr: {line}"));
    }
    text
}

fn approval(approval: &Approval) -> String {
    let mut text = format!("approval {}: {}", approval.id, approval.title);
    text.extend(approval.input.iter().map(|input| format!("\n  input: {input}")));
    text
}

fn usage(usage: &Usage, today: Option<f64>) -> String {
    let mut text = format!("usage: {} of {} tokens in the session", usage.tokens, usage.max_tokens);
    for (amount, period) in [(usage.cost, "in all"), (today, "in the last 24h")] {
        let amount = amount.map(|amount| cost(amount, usage.currency.as_deref()));
        text.extend(amount.map(|amount| format!("; {amount} {period}")));
    }
    text
}

pub(super) fn cost(amount: f64, currency: Option<&str>) -> String {
    format!("{amount:.4} {}", currency.unwrap_or_default())
}

fn job_state(job: &ListedJob) -> String {
    match &job.detail {
        Some(detail) => format!("{} ({detail})", job_line(job)),
        None if job.paused => format!("{} (paused: its queue is full)", job_line(job)),
        None => match job.health.deafness().or(job.health.condition.complaint()) {
            Some(complaint) => format!("{} ({complaint})", job_line(job)),
            None => job_line(job),
        },
    }
}

fn mute_line(mute: &JobMute) -> String {
    let mut line = format!("  muted until {}: {} line(s)", mute.until, mute.lines);
    line.extend(mute.origin.iter().map(|origin| format!(" of {origin}")));
    line.extend(mute.pattern.iter().map(|pattern| format!(" matching /{pattern}/")));
    line.push_str(&format!(" so far, by the {}", mute_author(mute)));
    line.extend(mute.reason.iter().map(|reason| format!(" ({reason})")));
    line
}

pub(crate) fn mute_author(mute: &JobMute) -> &'static str {
    match mute.author {
        MuteAuthor::Operator => "operator",
        MuteAuthor::Model => "model",
    }
}

fn job_counts(job: &ListedJob) -> String {
    let ListedJob { read, heard, folded, dropped, wakes, bytes, .. } = job;
    let spoke = match &job.last_spoke {
        Some(time) => format!("last spoke {time}"),
        None => "has not spoken".to_owned(),
    };
    let spared = if job.spared > 0 { format!(", {} spared", job.spared) } else { String::new() };
    let files = job.health.files.map(|files| format!("; {files} file(s)")).unwrap_or_default();
    let refused = job
        .health
        .refused
        .map(|refused| format!("; {refused} request(s) refused"))
        .unwrap_or_default();
    format!(
        "  lines: {read} read, {heard} heard, {folded} folded, {dropped} dropped{spared}; \
         {wakes} wake(s), {bytes} bytes; {spoke}{files}{refused}"
    )
}
