//! An inbox through its driver, in simulated time and without sources.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use watch_core::{Listener, Pattern, Settings};

use crate::clock::now;
use crate::*;

const OWNER: &str = "agent";
const MINUTE: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
struct Records(Arc<Mutex<BTreeMap<String, String>>>);

impl Store for Records {
    fn commit(&mut self, changes: &mut dyn Iterator<Item = Change>) -> std::io::Result<()> {
        let mut records = self.0.lock().unwrap();
        changes.for_each(|Change { key, value }| match value {
            Some(value) => _ = records.insert(key, value),
            None => _ = records.remove(&key),
        });
        Ok(())
    }
}

struct Rig {
    registry: LocalRegistry,
    inbox: Inbox,
    records: Records,
}

impl Rig {
    fn new(adjust: impl FnOnce(&mut Limits)) -> Self {
        let mut limits = Limits::default();
        adjust(&mut limits);
        Self::open(limits, Records::default())
    }

    fn open(limits: Limits, records: Records) -> Self {
        let registry = LocalRegistry::new(limits).unwrap();
        let stored = records.0.lock().unwrap().clone().into_iter().collect();
        registry.attach(records.clone(), stored).unwrap();
        Self { inbox: registry.inbox(OWNER), registry, records }
    }

    fn crash(self) -> Self {
        Self::open(self.registry.limits(), self.records)
    }

    /// Registers the job if it is new. An id that starts with `q` is queued.
    fn report(&self, job: &str, text: &str, settlement: Option<Settlement>) {
        let mut settings = Settings { queue: job.starts_with('q'), ..Settings::default() };
        settings.filter.urgent = vec![Pattern::new("URGENT", false).unwrap()];
        let mut listener = Listener::new(settings, now()).unwrap();
        listener.handle_bytes(now(), 0, 0, format!("{text}\n").as_bytes());
        let mut request =
            Request::new(OWNER, WatchSpec { command: Some("app".into()), ..Default::default() });
        request.job = Some(job.to_owned());
        self.registry.change(|state| {
            if !state.jobs.contains_key(job) {
                state.register(&request, &spec::info(&request, &Default::default()), None);
            }
            state.report(
                job,
                Report { notice: listener.flush(now()), settlement, ..Report::default() },
            );
        });
    }

    fn hear(&self, job: &str, text: &str) {
        self.report(job, text, None);
    }

    /// Takes a whole turn that works.
    async fn turn(&self) -> String {
        let wake = self.inbox.next_wake().await;
        self.inbox.acknowledge(wake.id);
        self.inbox.set_busy(false);
        wake.text
    }

    async fn failing_turn(&self) -> (String, Retry) {
        let wake = self.inbox.next_wake().await;
        self.inbox.set_busy(false);
        (wake.text, self.inbox.fail(wake.id))
    }

    async fn stays_quiet(&self) -> bool {
        tokio::time::timeout(600 * MINUTE, self.inbox.next_wake()).await.is_err()
    }
}

fn ended() -> Option<Settlement> {
    Some(Settlement::new(Status::Completed, "stream ended (exit code: 0)"))
}

#[tokio::test(start_paused = true)]
async fn held_notices_merge_and_catch_up_even_after_their_watches_settled() {
    let (rig, start) = (Rig::new(|limits| limits.wakes = 1), now());
    rig.hear("a", "first");
    assert_eq!(rig.turn().await, "[watch app · a] 1 line:\nfirst");
    rig.hear("a", "second");
    rig.report("b", "other", ended());
    rig.report("a", "third", ended());
    insta::assert_snapshot!(rig.turn().await);
    assert_eq!((now() - start).as_secs(), 60);
    assert!(rig.stays_quiet().await);
}

#[tokio::test(start_paused = true)]
async fn a_busy_owner_gets_notices_in_mid_turn_for_free_but_not_without_bound() {
    let rig = Rig::new(|limits| limits.max_wake_bytes = Some(512));
    rig.inbox.set_busy(true);
    let mut unread = Vec::new();
    for _ in 0..9 {
        rig.hear("a", &"x".repeat(200));
        unread.extend(rig.inbox.try_take(Take::TurnOrMidTurn).map(Lease::keep));
    }
    assert!(unread.len() == 3 && unread.iter().all(|wake| wake.mid_turn));
    assert_eq!((rig.inbox.state().credits, rig.inbox.state().held), (3, 6));
}

#[tokio::test(start_paused = true)]
async fn nobody_is_woken_about_what_they_read_or_killed() {
    let rig = Rig::new(|_| {});
    rig.report("a", "ERROR read", ended());
    rig.hear("b", "killed");
    rig.failing_turn().await;
    assert_eq!(rig.registry.output(OWNER, "a", 999).unwrap().text, "ERROR read");
    rig.registry.kill(OWNER, "b").await.unwrap();
    rig.report("b", "too late", ended());
    assert!(rig.stays_quiet().await);
    assert_eq!(rig.registry.job(OWNER, "b").unwrap().status(), Status::Killed);
}

#[tokio::test(start_paused = true)]
async fn an_urgent_line_passes_a_spent_budget_and_comes_first() {
    let (rig, start) = (Rig::new(|limits| limits.wakes = 1), now());
    rig.hear("noisy", "noise");
    rig.turn().await;
    rig.hear("noisy", "noise");
    rig.hear("db", "URGENT disk");
    assert!(rig.turn().await.starts_with("[watch app · db] 1 line:\nURGENT disk\n"));
    assert_eq!(now(), start);
}

#[tokio::test(start_paused = true)]
async fn a_weekend_of_failures_neither_spins_nor_loses() {
    let (rig, start) = (Rig::new(|_| {}), now());
    let mut tries = 0;
    while now() - start < 60 * 60 * MINUTE {
        rig.hear("a", &format!("line {tries}"));
        assert!(matches!(rig.failing_turn().await.1, Retry::After(_)));
        tries += 1;
    }
    assert!(tries < 750);
    let mut heard = 0;
    while let Ok(wake) = tokio::time::timeout(10 * MINUTE, rig.inbox.next_wake()).await {
        heard += wake
            .parts
            .iter()
            .flat_map(|part| &part.notice)
            .map(|(notice, _)| notice.count())
            .sum::<u64>();
        rig.inbox.acknowledge(wake.id);
        rig.inbox.set_busy(false);
    }
    assert_eq!(heard, tries);
}

#[tokio::test(start_paused = true)]
async fn a_wake_that_fails_while_others_work_is_set_aside() {
    let rig = Rig::new(|_| {});
    rig.hear("a", "poison");
    rig.failing_turn().await;
    rig.hear("a", "fine");
    for _ in 0..2 {
        assert_eq!(
            rig.failing_turn().await.0,
            "[watch] redelivered\n[watch app · a] 1 line:\npoison"
        );
    }
    assert_eq!(rig.inbox.state().credits, 2);
    assert!(rig.turn().await.ends_with("fine"));
    assert_eq!(rig.failing_turn().await.1, Retry::WhenAsked);
    let rig = rig.crash();
    assert!(rig.stays_quiet().await);
    assert_eq!(rig.inbox.retry(), 1);
    assert!(rig.turn().await.ends_with("poison"));
}

#[tokio::test(start_paused = true)]
async fn a_crash_repeats_only_the_wake_in_flight_and_earns_no_credit() {
    let mut rig = Rig::new(|limits| (limits.wakes, limits.wake_refill) = (2, Span(Duration::ZERO)));
    rig.hear("a", "done");
    rig.turn().await;
    rig.hear("a", "in flight");
    rig.inbox.next_wake().await;
    rig.hear("a", "held");
    rig = rig.crash().crash();
    assert_eq!(rig.turn().await, "[watch] redelivered\n[watch app · a] 1 line:\nin flight");
    assert!(rig.stays_quiet().await);
    rig.inbox.operator_spoke();
    assert!(rig.turn().await.ends_with("1 line:\nheld"));
}

#[tokio::test(start_paused = true)]
async fn watches_share_a_wake_fairly_and_a_queue_starves_nobody() {
    let rig = Rig::new(|limits| limits.max_wake_bytes = Some(2000));
    // Each line is a kind of its own, so that a notice has use for all the room that it gets.
    let word = |number: u32| {
        format!("{:x}", number.wrapping_mul(2_654_435_761)).replace(char::is_numeric, "z")
    };
    let line =
        |number| format!("{} {} {}\n", word(number), word(number + 5000), word(number + 9000));
    let flood: String = (1..2000).map(line).collect();
    rig.hear("q", &flood);
    rig.hear("a", &flood);
    rig.hear("b", &flood);
    rig.hear("c", "one quiet line");
    assert!(rig.turn().await.starts_with("[watch app · q]"));
    let shared = rig.inbox.next_wake().await;
    let bytes: Vec<_> =
        shared.parts.iter().map(|part| (part.job.id.as_str(), part.text.len() / 300)).collect();
    assert_eq!(bytes, [("a", 3), ("b", 3), ("c", 0)]);
}

#[tokio::test(start_paused = true)]
async fn a_month_stays_within_budget_and_bounded_in_size() {
    let rig =
        Rig::new(|limits| (limits.wake_refill, limits.max_wakes_per_day) = (Span(30 * MINUTE), 40));
    let (start, mut wakes, mut sizes) = (now(), Vec::new(), Vec::new());
    for step in 0..30 * 24 * 4 {
        rig.hear(
            "log",
            &format!("{} request {step} failed", if step % 9 == 0 { "URGENT" } else { "ERROR" }),
        );
        if step % 5 == 0 {
            rig.report(&format!("build-{step}"), "done", ended());
        }
        let next_step = tokio::time::Instant::now() + 15 * MINUTE;
        while let Ok(wake) = tokio::time::timeout_at(next_step, rig.inbox.next_wake()).await {
            wakes.push(now());
            if wakes.len() % 7 == 0 {
                _ = rig.inbox.fail(wake.id)
            } else {
                rig.inbox.acknowledge(wake.id)
            }
            rig.inbox.set_busy(false);
        }
        sizes.push(
            rig.records
                .0
                .lock()
                .unwrap()
                .iter()
                .map(|(key, value)| key.len() + value.len())
                .sum::<usize>(),
        );
    }
    assert!(now() - start >= 30 * 24 * 60 * MINUTE && wakes.len() > 1100);
    assert!(wakes.windows(41).all(|span| span[40] - span[0] >= 24 * 60 * MINUTE));
    assert!(sizes.iter().all(|&bytes| bytes < 160_000), "{:?}", sizes.iter().max());
    assert!(rig.registry.list(None).len() < 60);
}

#[tokio::test(start_paused = true)]
async fn an_id_that_a_host_chose_is_not_generated_again() {
    let rig = Rig::new(|_| {});
    rig.hear("watch-2", "the host's");
    let request = Request::new(OWNER, WatchSpec { pid: Some(1), ..Default::default() });
    rig.registry.record_failure(&request, "gone");
    let jobs = rig.registry.list(None);
    let jobs: Vec<_> = jobs.iter().map(|job| (job.info.id.as_str(), job.status())).collect();
    assert_eq!(jobs, [("watch-2", Status::Running), ("watch-3", Status::Failed)]);

    let padded = Request { job: Some(" watch-3\n".into()), ..request };
    assert!(rig.registry.check(&padded).unwrap_err().to_string().contains("is taken"));
}

#[tokio::test(start_paused = true)]
async fn a_secret_in_a_target_or_a_label_is_not_stored() {
    let rig = Rig::new(|_| {});
    let name = "psql postgres://app:hunter2@db/shop";
    let spec =
        WatchSpec { command: Some(name.into()), label: Some(name.into()), ..Default::default() };
    let request = Request { target: Some(name.into()), ..Request::new(OWNER, spec) };
    rig.registry.record_failure(&request, "gone");
    let stored = format!("{:?}", rig.records.0.lock().unwrap());
    assert!(stored.contains("psql") && !stored.contains("hunter2"), "{stored}");
}

#[tokio::test(start_paused = true)]
async fn owners_without_a_job_are_not_kept_without_bound() {
    let rig = Rig::new(|_| {});
    let owners = || rig.registry.change(|state| state.owners.len());
    for number in 0..1000 {
        let inbox = rig.registry.inbox(&format!("named-{number}"));
        inbox.set_busy(true);
        inbox.set_busy(false);
        assert_eq!(inbox.state().credits, 3);
    }
    assert_eq!((owners(), rig.records.0.lock().unwrap().len()), (0, 1));
    for number in 0..1000 {
        rig.registry.inbox(&format!("reader-{number}")).set_reader(Reader::Advice("ask".into()));
    }
    assert!(owners() < 300);
}

#[tokio::test(start_paused = true)]
async fn waiting_within_a_turn_is_rationed() {
    let (rig, start) = (Rig::new(|limits| limits.wakes = 1), now());
    rig.inbox.set_busy(true);
    for (line, minutes) in [("one", 0), ("two", 1)] {
        rig.hear("a", line);
        let wake = rig.inbox.take(Take::WithinTurn(None)).await.unwrap().keep();
        rig.inbox.acknowledge(wake.id);
        assert!(wake.text.ends_with(line) && now() - start == minutes * MINUTE);
    }
    assert!(rig.inbox.state().busy);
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
    let rig = Rig::new(|limits| limits.wake_refill = Span(Duration::ZERO));
    let mut sink = SlowSink::default();
    let mut deliver_for = async |seconds| {
        let delivery = rig.inbox.deliver(Take::Turn, &mut sink);
        assert!(tokio::time::timeout(Duration::from_secs(seconds), delivery).await.is_err());
        let state = rig.inbox.state();
        (state.credits, state.held, state.busy)
    };
    rig.hear("a", "noise");
    assert_eq!(deliver_for(600).await, (3, 0, false), "dropped by triage");
    rig.hear("a", "news");
    assert_eq!(deliver_for(30).await, (3, 1, false), "cancelled in triage");
    assert_eq!(deliver_for(90).await, (2, 1, false), "cancelled in the turn");
    assert_eq!(deliver_for(600).await, (1, 0, false), "delivered");
    assert_eq!(sink.0, ["[watch] redelivered\n[watch app · a] 1 line:\nnews"]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn every_wake_fits_and_nothing_is_lost(
        cap in 512..3000usize,
        steps in prop::collection::vec((prop::sample::select(vec!["a", "b", "q1", "q2"]), 1..30usize, 1..900usize, 0..8u8), 1..25),
    ) {
        let mut rig = Rig::new(|limits| limits.max_wake_bytes = Some(cap));
        let (mut written, mut delivered) = (BTreeMap::<String, Vec<String>>::new(), BTreeMap::<String, (u64, String)>::new());
        let mut take = |rig: &Rig, works: bool| {
            let wake = rig.inbox.try_take(Take::Free(None))?.keep();
            assert!(wake.text.len() <= cap, "{}", wake.text);
            for part in wake.parts.iter().filter(|_| works) {
                let (count, text) = delivered.entry(part.job.id.clone()).or_default();
                *count += part.notice.as_ref().map_or(0, |(notice, _)| notice.count());
                text.extend(part.notice.iter().flat_map(|(_, rendered)| rendered.text.find('\n').map(|at| &rendered.text[at..])));
                text.extend(part.settlement.iter().map(|_| "\nsettled"));
            }
            works.then(|| rig.inbox.acknowledge(wake.id));
            Some(wake.id)
        };
        for (step, (job, lines, width, action)) in steps.into_iter().enumerate() {
            let lines: Vec<_> = (0..lines).map(|line| format!("{step}.{line} {}", "é".repeat(width / lines))).collect();
            rig.hear(job, &lines.join("\n"));
            written.entry(job.to_owned()).or_default().extend(lines);
            match action {
                0 | 1 => _ = take(&rig, true),
                2 => take(&rig, false).into_iter().for_each(|wake| _ = rig.inbox.conclude(wake, Outcome::MaybeReceived)),
                3 => rig = take(&rig, false).map(|_| rig.crash()).unwrap(),
                _ => {}
            }
        }
        let last_lines = vec!["x".repeat(300); 5];
        written.keys().for_each(|job| rig.report(job, "", ended().map(|ended| Settlement { last_lines: last_lines.clone(), ..ended })));
        while take(&rig, true).is_some() {}
        for (job, lines) in written {
            let (count, text) = &delivered[&job];
            if job.starts_with('q') {
                prop_assert_eq!(text.replace(" [line continues]\n[line continued] ", ""), format!("\n{}\nsettled", lines.join("\n")));
            } else {
                prop_assert!(*count == lines.len() as u64 && text.ends_with("\nsettled"));
            }
        }
    }
}
