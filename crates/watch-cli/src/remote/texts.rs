//! A daemon's answers in words, for a terminal and for a model alike.

use serde_json::Value;

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn job_line(job: &Value) -> String {
    format!("{} [watch] {} — {}", text(&job["job"]), text(&job["status"]), text(&job["label"]))
}

pub(crate) fn list(answer: &Value) -> String {
    let lines: Vec<_> = items(&answer["jobs"]).iter().map(job_line).collect();
    if lines.is_empty() { "(no background jobs)".into() } else { lines.join("\n") }
}

pub(crate) fn output(answer: &Value) -> String {
    let heard = text(&answer["text"]);
    let mut output = if heard.is_empty() { "(no new output)" } else { heard }.to_owned();
    let last_lines = items(&answer["last_lines"]).iter().map(text);
    if answer["more"] == true {
        output.push_str("\n[watch: more output is waiting; read again]");
    } else if !last_lines.clone().all(|last| heard.lines().any(|line| line == last)) {
        output.push_str(&format!(
            "\n[watch: last lines of {}]{}",
            text(&answer["job"]),
            watch_core::quote_lines(last_lines)
        ));
    }
    let detail = answer["detail"].as_str().map_or(String::new(), |detail| format!(", {detail}"));
    format!("{output}\n[status: {}{detail}]", text(&answer["status"]))
}

pub(crate) fn status(answer: &Value) -> String {
    let (state, credits, held) = (text(&answer["state"]), &answer["credits"], &answer["held"]);
    let mut lines =
        vec![format!("owner: {} (daemon pid {})", text(&answer["owner"]), answer["pid"])];
    lines.push(match answer["agent"] == true {
        true => format!("agent: {state}, {credits} credit(s), {held} notice(s) held"),
        false => format!("no agent: {held} notice(s) held for `watch wait`"),
    });
    if let Some(reason) = answer["waiting"]["reason"].as_str() {
        let until = answer["waiting"]["until"]
            .as_str()
            .map_or(String::new(), |until| format!(", until {until}"));
        lines.push(format!("waiting: {reason}{until}"));
    }
    if answer["set_aside"] != 0 {
        lines.push(format!(
            "set aside: {} wake(s); `watch retry` sends them again",
            answer["set_aside"]
        ));
    }
    lines.extend(answer["last_error"].as_str().map(|error| format!("last error: {error}")));
    for job in items(&answer["jobs"]) {
        let detail = job["detail"]
            .as_str()
            .or((job["paused"] == true).then_some("paused: its queue is full"));
        lines.push(job_line(job) + &detail.map_or(String::new(), |detail| format!(" ({detail})")));
        let [read, heard, folded, dropped, wakes, bytes] =
            ["read", "heard", "folded", "dropped", "wakes", "bytes"].map(|key| &job[key]);
        let spoke = job["last_spoke"]
            .as_str()
            .map_or("has not spoken".into(), |time| format!("last spoke {time}"));
        lines.push(format!("  lines: {read} read, {heard} heard, {folded} folded, {dropped} dropped; {wakes} wake(s), {bytes} bytes; {spoke}"));
    }
    lines.join("\n")
}
