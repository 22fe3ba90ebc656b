//! Made-up lines of a busy web service. The same seed gives the same lines.

use fastrand::Rng;

const SEED: u64 = 1;
const RESOURCES: &[&str] = &["orders", "users", "carts", "invoices", "search", "sessions", "stock"];
const AGENTS: &[&str] = &["Mozilla/5.0 (X11; Linux x86_64)", "curl/8.5.0", "okhttp/4.12.0"];

pub(super) fn lines() -> impl Iterator<Item = String> {
    let mut rng = Rng::with_seed(SEED);
    let mut millis = 0;
    std::iter::repeat_with(move || {
        millis += rng.u32(..40);
        let (level, component, message) = event(&mut rng);
        format!("{} {level:5} [{component}-{}] {message}", timestamp(millis), rng.u8(1..17))
    })
}

fn timestamp(millis: u32) -> String {
    let seconds = millis / 1000;
    let (hour, minute, second) = (seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
    format!("2026-03-14T{hour:02}:{minute:02}:{second:02}.{:03}Z", millis % 1000)
}

/// A few kinds make up most of the log, and some come close to the patterns or to a secret.
fn event(rng: &mut Rng) -> (&'static str, &'static str, String) {
    let resource = RESOURCES[rng.usize(..RESOURCES.len())];
    let agent = AGENTS[rng.usize(..AGENTS.len())];
    let peer = format!("10.{}.{}.{}", rng.u8(..4), rng.u8(..), rng.u8(1..));
    let (id, trace, ms, bytes) = (rng.u32(..900_000), rng.u64(..), rng.u16(1..900), rng.u16(..));
    match rng.u16(..1000) {
        0..350 => (
            "INFO",
            "http",
            format!(
                r#"{peer} "GET /api/v2/{resource}/{id} HTTP/1.1" 200 {bytes} {ms}ms "{agent}""#
            ),
        ),
        350..450 => (
            "INFO",
            "http",
            format!(
                r#"{peer} "POST /api/v2/{resource} HTTP/1.1" 201 {bytes} {ms}ms trace_id={trace:016x}"#
            ),
        ),
        450..600 => (
            "DEBUG",
            "db",
            format!(
                "SELECT id, state, updated_at FROM {resource} WHERE owner_id = {id} LIMIT 50 took {ms}ms"
            ),
        ),
        600..720 => ("DEBUG", "cache", format!("hit key={resource}:{id} ttl={ms}s size={bytes}")),
        720..800 => (
            "INFO",
            "worker",
            format!(
                r#"{{"event":"job.done","queue":"{resource}","job":"{trace:016x}","ms":{ms},"attempt":1}}"#
            ),
        ),
        800..860 => (
            "INFO",
            "kafka",
            format!("Committed offset {id} for partition {resource}-{} in group shop", ms % 12),
        ),
        860..900 => ("INFO", "auth", format!("Refreshed the token of user {id} from {peer}")),
        900..930 => (
            "INFO",
            "gc",
            format!(
                "Pause Young (Allocation Failure) {}M->{ms}M(2048M), Memory pool G1 Eden",
                ms + 900
            ),
        ),
        930..950 => (
            "INFO",
            "store",
            format!("Flushed segment at /var/lib/shop/{resource}/{id:020}.seg ({bytes} bytes)"),
        ),
        950..960 => ("INFO", "mail", format!("Sent “Votre reçu nº {id}” to zoë{ms}@example.com")),
        960..985 => (
            "WARN",
            "client",
            format!(
                "Retrying https://{resource}.example.com/v1/items/{id} in {ms}ms: connection reset by peer"
            ),
        ),
        985..994 => {
            ("WARN", "db", format!("Slow transaction on {resource}: held a lock for {bytes}ms"))
        }
        994..999 => (
            "ERROR",
            "http",
            format!("Upstream {peer}:8443 timed out after {ms}ms, TraceId={trace:016x}"),
        ),
        _ => (
            "DEBUG",
            "client",
            format!("Sending header Authorization: Bearer {trace:016x}{:016x}", rng.u64(..)),
        ),
    }
}
