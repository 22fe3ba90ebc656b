//! One client's connection: its requests, its pushes and the wakes that it has yet to read.

use std::collections::HashMap;

use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::task::{AbortHandle, JoinSet};
use watch_jobs::{Inbox, Limits, LocalRegistry, Refusal, Wake};

use super::service::{Service, tool_reader, within};
use super::wire::{self, Answer, Fault, MAX_REQUEST_BYTES, Op};
use super::{events, views};
use crate::profile::OWNER;

const MAX_BLOCKING_REQUESTS: usize = 64;

/// Speaks the control protocol for one owner, with no store or socket, until `input` ends. Its
/// watches end with it.
pub async fn serve(
    limits: Limits,
    input: impl AsyncRead + Unpin,
    output: impl AsyncWrite + Unpin,
) -> Result<(), Refusal> {
    let registry = LocalRegistry::new(limits)?;
    handle(Service::alone(registry.clone(), true), input, output).await;
    registry.suspend(None).await;
    Ok(())
}

/// A client that stops reading stalls only its own connection, and what it is owed is merged.
pub(super) async fn handle(
    service: Service,
    input: impl AsyncRead + Unpin,
    mut output: impl AsyncWrite + Unpin,
) {
    let (mut input, mut line) = (BufReader::new(input), Vec::new());
    let mut connection = Connection::new(service);
    let (mut frames, mut is_open) = (vec![wire::hello()], true);
    loop {
        for frame in frames.drain(..) {
            if wire::write_frame(&mut output, &frame).await.is_err() {
                return;
            }
        }
        if !is_open {
            return;
        }
        connection.after_writing();
        tokio::select! {
            biased;
            request = wire::read_frame(&mut input, &mut line, MAX_REQUEST_BYTES) => match request {
                Ok(Some(request)) if request.trim_ascii().is_empty() => {}
                Ok(Some(request)) => frames = connection.request(&request).await,
                Ok(None) => return,
                Err(error) => {
                    frames.extend(wire::reply(&Value::Null, Err(Fault::refused(error))));
                    is_open = false;
                }
            },
            ready = connection.next_frames() => frames = ready,
        }
    }
}

/// A wake that this client has been handed.
struct Lent {
    inbox: Inbox,
    wake: u64,
    /// The `wait` that it answered.
    request: Value,
}

/// What a blocking request comes back with.
enum Finished {
    Answered(Answer),
    Woken(Inbox, Wake),
}

/// A blocking request that has no answer yet.
struct Blocked {
    task: AbortHandle,
    wants_wake: bool,
}

struct Connection {
    service: Service,
    blocking: JoinSet<(Value, Finished)>,
    cancellable: HashMap<String, Blocked>,
    lent: Vec<Lent>,
    /// Where pushed wakes come from.
    pushes: Option<Inbox>,
    /// A push to a subscriber, which counts as read once it is written.
    written: Option<u64>,
    mirror: Option<Inbox>,
    heard_totals: HashMap<String, u64>,
}

impl Connection {
    fn new(service: Service) -> Self {
        let (blocking, cancellable, lent, heard_totals) = Default::default();
        let pushes = service.reports_events.then(|| service.registry.inbox(OWNER));
        let mirror = service.reports_events.then(|| service.registry.mirror(OWNER));
        Self { service, blocking, cancellable, lent, pushes, written: None, mirror, heard_totals }
    }

    async fn request(&mut self, line: &[u8]) -> Vec<Value> {
        let (id, request) = wire::parse(line);
        let mut frames = Vec::new();
        let answer = match request {
            Ok((_, Op::Cancel { request })) => {
                frames.extend(self.cancel(&request));
                Some(Ok(json!({})))
            }
            Ok((owner, op)) => self.carry_out(&id, self.service.owner(owner), op).await.transpose(),
            Err(fault) => Some(Err(fault)),
        };
        frames.extend(answer.and_then(|answer| wire::reply(&id, answer)));
        frames
    }

    /// `None` if the answer comes later.
    async fn carry_out(
        &mut self,
        id: &Value,
        owner: String,
        op: Op,
    ) -> Result<Option<Value>, Fault> {
        let (service, inbox) = (self.service.clone(), self.service.registry.inbox(&owner));
        let answer = match op {
            Op::Arm(arming) => service.arm(&owner, *arming).await?,
            Op::Check(arming) => service.check(&owner, *arming)?,
            Op::List => json!({"jobs": service.list(&owner)}),
            Op::Status => service.status(&owner),
            Op::Kill { job } => service.kill(&owner, &job).await?,
            Op::Say { text } => service.say(&owner, text)?,
            Op::Retry => json!({"wakes": inbox.retry()}),
            Op::Output { job, wait: false, max_bytes, .. } => {
                service.output(&owner, &job, false, max_bytes).await?
            }
            Op::Output { job, timeout_ms, max_bytes, .. } => {
                return self.block(id, false, async move {
                    Finished::Answered(
                        within(timeout_ms, service.output(&owner, &job, true, max_bytes)).await,
                    )
                });
            }
            Op::Wait { job, timeout_ms, by_model } => {
                return self.block(id, true, async move {
                    match within(timeout_ms, service.wait(&owner, job.as_deref(), by_model)).await {
                        Ok(wake) => Finished::Woken(inbox, wake),
                        Err(fault) => Finished::Answered(Err(fault)),
                    }
                });
            }
            Op::Read { wake, job, total } => {
                let read = self
                    .lent
                    .extract_if(.., |lent| Some(lent.wake) == wake && lent.inbox.owner() == owner);
                read.for_each(|lent| lent.inbox.acknowledge(lent.wake));
                job.into_iter().for_each(|job| service.read_job(&owner, &job, total));
                json!({"held": inbox.state().held})
            }
            host_report => {
                service.require_no_agent(&owner)?;
                self.take_report(host_report, inbox);
                json!({})
            }
        };
        Ok(Some(answer))
    }

    fn take_report(&mut self, report: Op, inbox: Inbox) {
        match report {
            Op::Subscribe => {
                inbox.set_reader(tool_reader());
                self.pushes = Some(inbox);
            }
            Op::Busy => inbox.set_busy(true),
            Op::Idle => {
                self.lent.drain(..).for_each(|lent| lent.inbox.give_back(lent.wake, true));
                inbox.set_busy(false);
            }
            Op::OperatorSpoke => inbox.operator_spoke(),
            _ => {}
        }
    }

    fn block(
        &mut self,
        id: &Value,
        wants_wake: bool,
        work: impl Future<Output = Finished> + Send + 'static,
    ) -> Result<Option<Value>, Fault> {
        if id.is_null()
            || self.cancellable.len() >= MAX_BLOCKING_REQUESTS
            || self.cancellable.contains_key(&id.to_string())
        {
            return Err(Fault::refused(format!(
                "a blocking request needs an `id` of its own, and at most {MAX_BLOCKING_REQUESTS} may wait"
            )));
        }
        let (key, id) = (id.to_string(), id.clone());
        let task = self.blocking.spawn(async move { (id, work.await) });
        self.cancellable.insert(key, Blocked { task, wants_wake });
        Ok(None)
    }

    /// A `wait` that was answered a moment too early gives its wake back.
    fn cancel(&mut self, request: &Value) -> Option<Value> {
        self.lent
            .extract_if(.., |lent| lent.request == *request && !request.is_null())
            .for_each(|lent| lent.inbox.give_back(lent.wake, false));
        let Blocked { task, .. } = self.cancellable.remove(&request.to_string())?;
        // One that has finished has consumed its lines, and `finish` answers it.
        (!task.is_finished()).then(|| task.abort())?;
        cancelled(request)
    }

    /// Cancel safe. Lines go to the host's registry before the wake that sends a model there.
    async fn next_frames(&mut self) -> Vec<Value> {
        let (mirror, pushes, is_host) =
            (self.mirror.as_ref(), self.pushes.as_ref(), self.service.reports_events);
        // A push would reach an owner that sleeps in `wait` only after that has timed out.
        let is_waiting = self.cancellable.values().any(|blocked| blocked.wants_wake);
        let pushed = async {
            let inbox = pushes.filter(|_| !is_waiting)?;
            Some((
                inbox.clone(),
                if is_host { inbox.next_wake_or_mid_turn().await } else { inbox.next_wake().await },
            ))
        };
        tokio::select! {
            biased;
            // An aborted request must match too, or the branch would be off while others finish.
            Some(joined) = self.blocking.join_next() => {
                joined.ok().and_then(|(id, finished)| self.finish(id, finished)).into_iter().collect()
            }
            Some(copy) = async { Some(mirror?.collect_any().await) } => self.relay(&copy),
            Some((inbox, wake)) = pushed => {
                self.written = Some(wake.id).filter(|_| !is_host);
                self.lent.push(Lent { inbox, wake: wake.id, request: Value::Null });
                vec![views::pushed(&wake)]
            }
            else => std::future::pending().await,
        }
    }

    fn finish(&mut self, id: Value, finished: Finished) -> Option<Value> {
        let was_cancelled = self.cancellable.remove(&id.to_string()).is_none();
        match finished {
            Finished::Woken(inbox, wake) if was_cancelled => {
                inbox.give_back(wake.id, false);
                cancelled(&id)
            }
            Finished::Woken(inbox, wake) => {
                self.lent.push(Lent { inbox, wake: wake.id, request: id.clone() });
                wire::reply(&id, Ok(views::wake(&wake)))
            }
            Finished::Answered(answer) => wire::reply(&id, answer),
        }
    }

    fn relay(&mut self, copy: &Wake) -> Vec<Value> {
        self.mirror.iter().for_each(|mirror| mirror.acknowledge(copy.id));
        let mut frames = Vec::new();
        for part in &copy.parts {
            frames.extend(events::heard(
                part,
                self.heard_totals.entry(part.job.id.clone()).or_default(),
            ));
            if let Some((event, last)) = events::settled(&self.service.registry, part) {
                self.heard_totals.remove(&part.job.id);
                let inbox = self.service.registry.inbox(OWNER);
                self.lent.extend(last.map(|wake| Lent {
                    inbox,
                    wake: wake.id,
                    request: Value::Null,
                }));
                frames.push(event);
            }
        }
        frames
    }

    fn after_writing(&mut self) {
        if let Some(Lent { inbox, wake, .. }) = self.written.take().and_then(|_| self.lent.pop()) {
            inbox.acknowledge(wake);
            inbox.set_busy(false);
        }
    }
}

fn cancelled(request: &Value) -> Option<Value> {
    wire::reply(request, Err(Fault::new("cancelled", "the request was cancelled")))
}

impl Drop for Connection {
    fn drop(&mut self) {
        while let Some(joined) = self.blocking.try_join_next() {
            if let Ok((_, Finished::Woken(inbox, wake))) = joined {
                inbox.give_back(wake.id, false);
            }
        }
        self.lent.drain(..).for_each(|lent| lent.inbox.give_back(lent.wake, true));
        self.pushes.iter().for_each(|inbox| inbox.set_busy(false));
    }
}
