//! The delivery loop, in simulated time and without sources.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use watch_core::{Listener, Settings};
use watch_jobs::{
    JobInfo, Lease, Limits, LocalRegistry, Outcome, Request, Sink, Span, Take, Wake, WatchSpec,
};

const MINUTE: Duration = Duration::from_secs(60);

fn hear(registry: &LocalRegistry, line: &str) {
    let now = Instant::now();
    let mut listener = Listener::new(Settings::default(), now).unwrap();
    listener.handle_bytes(now, 0, 0, format!("{line}\n").as_bytes());
    let [id, owner, label] = ["a", "agent", "app"].map(String::from);
    let request = Request::new(&owner, WatchSpec::default());
    registry.with_hub(|hub| {
        let job = hub.register(&JobInfo { id, owner, label, ..JobInfo::default() }, &request, None);
        hub.handle_report(&job, listener.flush(now), None, Default::default());
    });
}

/// Triage takes a minute and rejects noise. A turn takes another minute.
#[derive(Default)]
struct SlowSink(Vec<String>);

impl Sink for SlowSink {
    type End = ();

    async fn rejects(&mut self, wake: &Wake) -> bool {
        tokio::time::sleep(MINUTE).await;
        wake.text.ends_with("noise")
    }

    async fn send(&mut self, wake: Lease) -> ControlFlow<()> {
        tokio::time::sleep(MINUTE).await;
        self.0.push(wake.text.clone());
        wake.conclude(Outcome::Acknowledged);
        ControlFlow::Continue(())
    }
}

#[tokio::test(start_paused = true)]
async fn a_delivery_that_is_cancelled_loses_nothing_and_pays_only_for_what_was_sent() {
    let mut limits = Limits::default();
    limits.wake_refill = Span(Duration::ZERO);
    let registry = LocalRegistry::new(limits).unwrap();
    let inbox = registry.inbox("agent");
    let mut sink = SlowSink::default();
    let mut deliver_for = async |seconds| {
        let delivery = inbox.deliver(Take::Turn, &mut sink);
        assert!(tokio::time::timeout(Duration::from_secs(seconds), delivery).await.is_err());
        let state = inbox.state();
        (state.credits, state.held, state.busy)
    };
    hear(&registry, "noise");
    assert_eq!(deliver_for(600).await, (3, 0, false), "dropped by triage");
    hear(&registry, "news");
    assert_eq!(deliver_for(30).await, (3, 1, false), "cancelled in triage");
    assert_eq!(deliver_for(90).await, (2, 1, false), "cancelled in the turn");
    assert_eq!(deliver_for(600).await, (1, 0, false), "delivered");
    assert_eq!(sink.0, ["[watch] redelivered\n[watch app · a] 1 line:\nnews"]);
}
