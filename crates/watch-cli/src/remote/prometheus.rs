//! An owner's status in Prometheus' text format.

use watch_daemon::protocol::{ListedJob, OwnerStatus, TroubleKind};
use watch_jobs::{JobInfo, Status};

/// A name, a help text and how to read the value. A name that ends in `_total` is a counter's.
type Metric<T> = (&'static str, &'static str, fn(&T) -> Option<f64>);

const OF_OWNER: [Metric<OwnerStatus>; 10] = [
    ("busy", "Whether the owner is in a turn", |it| flag(it.state == "busy")),
    ("credits", "Ordinary credits left", |it| Some(it.credits.into())),
    ("held_notices", "Notices that no wake has carried", |it| count(it.held)),
    ("unacknowledged_wakes", "Wakes under way or to be retried", |it| {
        Some(it.unacknowledged as f64)
    }),
    ("set_aside_wakes", "Wakes that wait for watch retry", |it| Some(it.set_aside as f64)),
    ("waiting_messages", "Operators' messages not yet acknowledged", |it| Some(it.messages as f64)),
    ("triaged_wakes_total", "Wakes that triage dropped", |it| count(it.triaged)),
    ("context_tokens", "Tokens in the agent's session", |it| count(it.usage.as_ref()?.tokens)),
    ("cost_last_day", "What counts toward max_cost_per_day", |it| it.cost_today),
    ("cost_total", "What the agent says its turns cost", |it| it.usage.as_ref()?.cost),
];

const OF_JOB: [Metric<ListedJob>; 10] = [
    ("job_running", "Whether the job has not settled", |it| flag(it.status == Status::Running)),
    ("job_paused", "Whether its queue is full", |it| flag(it.paused)),
    ("job_files", "Files that a glob follows", |it| count(it.health.files? as u64)),
    ("requests_refused_total", "HTTP requests that were refused", |it| count(it.health.refused?)),
    ("lines_read_total", "Lines of the source", |it| count(it.read)),
    ("lines_heard_total", "Lines that passed the filter", |it| count(it.heard)),
    ("lines_folded_total", "Heard lines shown only as a count", |it| count(it.folded)),
    ("lines_dropped_total", "Heard lines that a wake left out", |it| count(it.dropped)),
    ("wakes_total", "Wakes that the job had a part in", |it| count(it.wakes)),
    ("wake_bytes_total", "The job's text in those wakes", |it| count(it.bytes)),
];

const TROUBLES: [(&str, TroubleKind); 7] = [
    ("agent", TroubleKind::Agent),
    ("set_aside", TroubleKind::SetAside),
    ("daily_cap", TroubleKind::DailyCap),
    ("deaf", TroubleKind::Deaf),
    ("dead", TroubleKind::Dead),
    ("store", TroubleKind::Store),
    ("approval", TroubleKind::Approval),
];

fn flag(is_so: bool) -> Option<f64> {
    Some(f64::from(u8::from(is_so)))
}

fn count(count: u64) -> Option<f64> {
    Some(count as f64)
}

pub(super) fn metrics(status: &OwnerStatus) -> String {
    let owner = label("owner", &status.owner);
    let mut lines = Vec::new();
    for (name, help, read) in OF_OWNER {
        let sample = read(status).map(|value| (owner.clone(), value));
        lines.extend(family(name, help, Vec::from_iter(sample)));
    }
    let troubles = TROUBLES.map(|(name, kind)| {
        let open = status.troubles.iter().filter(|trouble| trouble.kind == kind).count();
        (format!("{owner},{}", label("kind", name)), open as f64)
    });
    lines.extend(family("troubles", "What needs a person now", troubles.to_vec()));
    for (name, help, read) in OF_JOB {
        // Prometheus keeps `job` for its own scrape jobs.
        let sample = |job: &ListedJob| {
            let JobInfo { id, label: name, .. } = &job.info;
            let labels = [owner.clone(), label("id", id), label("label", name)];
            Some((labels.join(","), read(job)?))
        };
        lines.extend(family(name, help, status.jobs.iter().filter_map(sample).collect()));
    }
    lines.join("\n")
}

fn family(name: &str, help: &str, samples: Vec<(String, f64)>) -> Vec<String> {
    if samples.is_empty() {
        return Vec::new();
    }
    let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
    let mut lines =
        vec![format!("# HELP watch_{name} {help}."), format!("# TYPE watch_{name} {kind}")];
    for (labels, value) in samples {
        lines.push(format!("watch_{name}{{{labels}}} {value}"));
    }
    lines
}

fn label(name: &str, value: &str) -> String {
    let escaped = value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    format!("{name}=\"{escaped}\"")
}
