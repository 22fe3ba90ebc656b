//! One client's connection: its requests, its pushes and the wakes that it has yet to read.

use std::collections::HashMap;
use std::task::{Context, Poll, Waker};

use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::task::{AbortHandle, JoinSet};
use watch_jobs::{Inbox, Limits, LocalRegistry, Refusal, Take, Wake};

use super::events;
use super::service::{Service, tool_reader, within};
use super::wire::{self, Answer, Fault, MAX_REQUEST_BYTES, encode};
use crate::agent::TurnId;
use crate::profile::OWNER;
use crate::protocol::{self, Done, Op, Pushed, StillHeld, Woken};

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
    let mut input = BufReader::new(input);
    let mut line = Vec::new();
    let mut connection = Connection::new(service.clone());
    let mut closing = std::pin::pin!(service.closing());
    let mut frames = vec![wire::hello()];
    let mut is_open = true;
    loop {
        for frame in frames.drain(..) {
            if wire::write_frame(&mut output, &frame).await.is_err() {
                return;
            }
        }
        connection.after_writing();
        if !is_open {
            return;
        }
        tokio::select! {
            biased;
            () = &mut closing => {
                frames = connection.last_answers().await;
                is_open = false;
            }
            request = wire::read_frame(&mut input, &mut line, MAX_REQUEST_BYTES) => match request {
                Ok(Some(request)) if request.trim_ascii().is_empty() => {}
                Ok(Some(request)) => frames = connection.request(&request).await,
                Ok(None) => {
                    frames = connection.last_answers().await;
                    is_open = false;
                }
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
    owner: String,
    wake: Wake,
    /// The `wait` that it answered, or null.
    request: Value,
    /// The turn of the daemon's agent in which it was handed over.
    turn: Option<TurnId>,
}

/// What a blocking request comes back with.
enum Finished {
    Answered(Answer),
    Woken { owner: String, wake: Wake },
}

/// A blocking request that has no answer yet.
struct Blocked {
    task: AbortHandle,
    wants_wake: bool,
}

/// How wakes are pushed to the client.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Push {
    /// The client reports nothing, so a wake counts as read once it is written.
    Unacknowledged,
    /// The client sends `read`, and `idle` when the turn is over.
    Acknowledged,
    /// Likewise, and it takes notices in mid-turn too.
    AlsoMidTurn,
}

struct Subscription {
    owner: String,
    push: Push,
}

struct Connection {
    service: Service,
    blocking: JoinSet<(Value, Finished)>,
    cancellable: HashMap<String, Blocked>,
    /// Requests that have taken effect, and whose answers wait for a process to end.
    finishing: JoinSet<(Value, Answer)>,
    lent: Vec<Lent>,
    subscription: Option<Subscription>,
    /// An [unacknowledged](Push::Unacknowledged) push that is being written.
    writing: Option<Lent>,
    mirror: Option<Inbox>,
    heard_totals: HashMap<String, u64>,
}

impl Connection {
    fn new(service: Service) -> Self {
        let is_host = service.reports_events;
        Self {
            blocking: JoinSet::new(),
            cancellable: HashMap::new(),
            finishing: JoinSet::new(),
            lent: Vec::new(),
            subscription: is_host
                .then(|| Subscription { owner: OWNER.to_owned(), push: Push::AlsoMidTurn }),
            writing: None,
            mirror: is_host.then(|| service.registry.mirror(OWNER)),
            heard_totals: HashMap::new(),
            service,
        }
    }

    async fn request(&mut self, line: &[u8]) -> Vec<Value> {
        let (id, request) = wire::parse(line);
        let mut frames = Vec::new();
        let answer = match request {
            Ok((owner, op)) => {
                self.carry_out(&id, self.service.owner(owner), op, &mut frames).await.transpose()
            }
            Err(fault) => Some(Err(fault)),
        };
        frames.extend(answer.and_then(|answer| wire::reply(&id, answer)));
        frames
    }

    /// `None` if the answer comes later. `frames` go out before the answer.
    async fn carry_out(
        &mut self,
        id: &Value,
        owner: String,
        op: Op,
        frames: &mut Vec<Value>,
    ) -> Result<Option<Value>, Fault> {
        let service = self.service.clone();
        let inbox = service.registry.inbox(&owner);
        if matches!(op, Op::Subscribe(_) | Op::Busy(_) | Op::Idle(_) | Op::OperatorSpoke(_)) {
            service.require_no_agent(&owner)?;
        }
        let answer = match op {
            Op::Arm(arm) => {
                let Some(patience) = arm.watch.ready_patience().filter(|_| arm.wait_ready) else {
                    return Ok(Some(encode::<protocol::Arm>(service.arm(&owner, arm).await?)));
                };
                self.check_may_block(id)?;
                let armed =
                    service.wait_until_ready(&owner, service.arm(&owner, arm).await?, patience);
                return self.block(id, false, async move {
                    Finished::Answered(armed.await.map(encode::<protocol::Arm>))
                });
            }
            Op::Check(check) => encode::<protocol::Check>(service.check(&owner, check.0)?),
            Op::List(list) => {
                encode::<protocol::List>(service.list(Some(owner.as_str()).filter(|_| !list.all)))
            }
            Op::Status(protocol::Status {}) => encode::<protocol::Status>(service.status(&owner)),
            Op::Kill(kill) => {
                return self.start(id, async move {
                    service.kill(&owner, &kill.job).await.map(encode::<protocol::Kill>)
                });
            }
            Op::Mute(mute) => encode::<protocol::Mute>(service.mute(&owner, &mute)?),
            Op::Unmute(unmute) => encode::<protocol::Unmute>(service.unmute(&owner, &unmute)?),
            Op::Say(say) => encode::<protocol::Say>(service.say(&owner, say.text)?),
            Op::Retry(protocol::Retry {}) => encode::<protocol::Retry>(service.retry(&owner)),
            Op::KillAll(protocol::KillAll {}) => {
                return self.start(id, async move {
                    Ok(encode::<protocol::KillAll>(service.kill_all(&owner).await))
                });
            }
            Op::History(history) => {
                return self.start(id, async move {
                    service.history(owner, history).await.map(encode::<protocol::History>)
                });
            }
            Op::Reload(protocol::Reload {}) => {
                return self.start(id, async move {
                    service.reload().await.map(encode::<protocol::Reload>)
                });
            }
            Op::Stop(protocol::Stop {}) => {
                return self
                    .start(id, async move { service.stop().await.map(encode::<protocol::Stop>) });
            }
            Op::Output(output) if output.wait => {
                return self.block(id, false, async move {
                    let drained = within(output.timeout_ms, service.output(&owner, &output)).await;
                    Finished::Answered(drained.map(encode::<protocol::Output>))
                });
            }
            Op::Output(output) => {
                encode::<protocol::Output>(service.output(&owner, &output).await?)
            }
            Op::Wait(wait) => {
                return self.block(id, true, async move {
                    match within(wait.timeout_ms, service.wait(&owner, &wait)).await {
                        Ok(wake) => Finished::Woken { owner, wake },
                        Err(fault) => Finished::Answered(Err(fault)),
                    }
                });
            }
            Op::Read(read) => encode::<protocol::Read>(self.read(&owner, &read)),
            Op::Cancel(cancel) => {
                frames.extend(self.cancel(&cancel.request));
                encode::<protocol::Cancel>(Done {})
            }
            Op::Subscribe(subscribe) => {
                self.subscribe(owner, &subscribe);
                encode::<protocol::Subscribe>(Done {})
            }
            Op::Busy(protocol::Busy {}) => {
                inbox.set_busy(true);
                encode::<protocol::Busy>(Done {})
            }
            Op::Idle(protocol::Idle {}) => {
                self.give_back_unread();
                inbox.set_busy(false);
                encode::<protocol::Idle>(Done {})
            }
            Op::OperatorSpoke(protocol::OperatorSpoke {}) => {
                inbox.operator_spoke();
                encode::<protocol::OperatorSpoke>(Done {})
            }
        };
        Ok(Some(answer))
    }

    fn inbox(&self, owner: &str) -> Inbox {
        self.service.registry.inbox(owner)
    }

    fn read(&mut self, owner: &str, read: &protocol::Read) -> StillHeld {
        let inbox = self.inbox(owner);
        let is_read = |lent: &mut Lent| Some(lent.wake.id) == read.wake && lent.owner == owner;
        for lent in self.lent.extract_if(.., is_read) {
            self.service.acknowledge(owner, lent.wake, lent.turn);
        }
        if let Some(job) = &read.job {
            self.service.read_job(owner, job, read.total);
        }
        StillHeld { held: inbox.state().held }
    }

    fn subscribe(&mut self, owner: String, subscribe: &protocol::Subscribe) {
        self.inbox(&owner).set_reader(tool_reader());
        let push = if self.service.reports_events {
            Push::AlsoMidTurn
        } else if subscribe.acknowledge {
            Push::Acknowledged
        } else {
            Push::Unacknowledged
        };
        self.subscription = Some(Subscription { owner, push });
    }

    fn give_back_unread(&mut self) {
        for lent in std::mem::take(&mut self.lent).into_iter().chain(self.writing.take()) {
            self.inbox(&lent.owner).give_back(lent.wake.id, true);
        }
    }

    /// Runs `work` up to its first wait, so that it takes effect before the next request does.
    fn start(
        &mut self,
        id: &Value,
        work: impl Future<Output = Answer> + Send + 'static,
    ) -> Result<Option<Value>, Fault> {
        let mut work = Box::pin(work);
        if let Poll::Ready(answer) = work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return answer.map(Some);
        }
        let id = id.clone();
        self.finishing.spawn(async move { (id, work.await) });
        Ok(None)
    }

    /// A client that has closed only its sending half still gets what it has asked to be done.
    async fn last_answers(&mut self) -> Vec<Value> {
        self.blocking.abort_all();
        let answers = std::mem::take(&mut self.finishing).join_all().await;
        answers.into_iter().filter_map(|(id, answer)| wire::reply(&id, answer)).collect()
    }

    fn check_may_block(&self, id: &Value) -> Result<(), Fault> {
        if id.is_null()
            || self.cancellable.len() >= MAX_BLOCKING_REQUESTS
            || self.cancellable.contains_key(&id.to_string())
        {
            return Err(Fault::refused(format!(
                "a blocking request needs an `id` of its own, and at most {MAX_BLOCKING_REQUESTS} may wait"
            )));
        }
        Ok(())
    }

    fn block(
        &mut self,
        id: &Value,
        wants_wake: bool,
        work: impl Future<Output = Finished> + Send + 'static,
    ) -> Result<Option<Value>, Fault> {
        self.check_may_block(id)?;
        let key = id.to_string();
        let id = id.clone();
        let task = self.blocking.spawn(async move { (id, work.await) });
        self.cancellable.insert(key, Blocked { task, wants_wake });
        Ok(None)
    }

    /// A `wait` that was answered a moment too early gives its wake back.
    fn cancel(&mut self, request: &Value) -> Option<Value> {
        if request.is_null() {
            return None;
        }
        for lent in self.lent.extract_if(.., |lent| lent.request == *request) {
            self.service.registry.inbox(&lent.owner).give_back(lent.wake.id, false);
        }
        let Blocked { task, .. } = self.cancellable.remove(&request.to_string())?;
        // One that has finished has consumed its lines, and `finish` answers it.
        if task.is_finished() {
            return None;
        }
        task.abort();
        cancelled(request)
    }

    /// Cancel safe. Lines go to the host's registry before the wake that sends a model there.
    async fn next_frames(&mut self) -> Vec<Value> {
        let mirror = self.mirror.as_ref();
        // A push would reach an owner that sleeps in `wait` only after that has timed out.
        let is_waiting = self.cancellable.values().any(|blocked| blocked.wants_wake);
        let subscription = self.subscription.as_ref().filter(|_| !is_waiting);
        let copied = async {
            mirror?.until(|state| state.held > 0).await;
            mirror?.try_take(Take::Free(None))
        };
        let pushed = async {
            let Subscription { owner, push } = subscription?;
            let inbox = self.service.registry.inbox(owner);
            let wake = match push {
                Push::AlsoMidTurn => inbox.take(Take::TurnOrMidTurn).await?,
                Push::Acknowledged | Push::Unacknowledged => inbox.next_wake().await,
            };
            Some((owner.clone(), *push, wake))
        };
        tokio::select! {
            biased;
            // An aborted request must match too, or the branch would be off while others finish.
            Some(joined) = self.blocking.join_next() => {
                joined.ok().and_then(|(id, finished)| self.finish(id, finished)).into_iter().collect()
            }
            Some(Ok((id, answer))) = self.finishing.join_next() => {
                wire::reply(&id, answer).into_iter().collect()
            }
            Some(copy) = copied => self.relay(&copy),
            Some((owner, push, wake)) = pushed => {
                let frame = json!(Pushed::of(&wake));
                let lent = Lent { owner, wake, request: Value::Null, turn: None };
                if push == Push::Unacknowledged {
                    self.writing = Some(lent);
                } else {
                    self.lent.push(lent);
                }
                vec![frame]
            }
            else => std::future::pending().await,
        }
    }

    fn finish(&mut self, id: Value, finished: Finished) -> Option<Value> {
        let was_cancelled = self.cancellable.remove(&id.to_string()).is_none();
        match finished {
            Finished::Woken { owner, wake } if was_cancelled => {
                self.inbox(&owner).give_back(wake.id, false);
                cancelled(&id)
            }
            Finished::Woken { owner, wake } => {
                let answer = encode::<protocol::Wait>(Woken::of(&wake));
                let turn = self.service.running_turn(&owner);
                self.lent.push(Lent { owner, wake, request: id.clone(), turn });
                wire::reply(&id, Ok(answer))
            }
            Finished::Answered(answer) => wire::reply(&id, answer),
        }
    }

    fn relay(&mut self, copy: &Wake) -> Vec<Value> {
        if let Some(mirror) = &self.mirror {
            mirror.acknowledge(copy.id);
        }
        let mut frames = Vec::new();
        for part in &copy.parts {
            let total = self.heard_totals.entry(part.job.id.clone()).or_default();
            frames.extend(events::heard(part, total));
            if let Some((settled, last_lines)) = events::settled(&self.service.registry, part) {
                self.heard_totals.remove(&part.job.id);
                if let Some(wake) = last_lines {
                    let owner = OWNER.to_owned();
                    self.lent.push(Lent { owner, wake, request: Value::Null, turn: None });
                }
                frames.push(json!(settled));
            }
        }
        frames
    }

    fn after_writing(&mut self) {
        if let Some(written) = self.writing.take() {
            self.service.acknowledge(&written.owner, written.wake, None);
            self.inbox(&written.owner).set_busy(false);
        }
    }
}

fn cancelled(request: &Value) -> Option<Value> {
    wire::reply(request, Err(Fault::new("cancelled", "the request was cancelled")))
}

impl Drop for Connection {
    fn drop(&mut self) {
        while let Some(joined) = self.blocking.try_join_next() {
            if let Ok((_, Finished::Woken { owner, wake })) = joined {
                self.inbox(&owner).give_back(wake.id, false);
            }
        }
        self.finishing.detach_all();
        self.give_back_unread();
        if let Some(subscription) = &self.subscription {
            self.inbox(&subscription.owner).set_busy(false);
        }
    }
}
