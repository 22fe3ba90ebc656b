//! One client's connection: its requests, its pushes and the wakes that it has yet to read.

use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use watch_core::BUFFERING_HINT;
use watch_jobs::{Inbox, Lease, LentOutput, Limits, LocalRegistry, Outcome, Refusal, Take};

use super::events::HostEvents;
use super::open_requests::{Completion, OpenRequests};
use super::service::{Service, within};
use super::waiting::Handover;
use super::wire::{self, FrameHandler, Handled, encode};
use crate::host::{AgentTurn, tool_reader};
use crate::profile::OWNER;
use crate::protocol::*;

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

pub(super) async fn handle(
    service: Service,
    input: impl AsyncRead + Unpin,
    output: impl AsyncWrite + Unpin,
) {
    let mut connection = ClientConnection {
        service: service.clone(),
        requests: OpenRequests::default(),
        unread: Vec::new(),
        lent: None,
        subscriber: None,
        writing: None,
        events: service.reports_events.then(|| HostEvents::new(&service.registry)),
    };
    if service.reports_events {
        connection.subscribe(service.registry.inbox(OWNER), true);
    }
    wire::serve_frames(connection, input, output, service.closing()).await;
}

/// A wake that the client has been handed. Unless it is read, it comes again.
struct UnreadWake {
    wake: Lease,
    /// The `wait` that it answered.
    request: Option<Value>,
    /// The turn of the daemon's agent in which it was handed over.
    turn: Option<AgentTurn>,
}

impl UnreadWake {
    fn pushed(wake: Lease) -> Self {
        Self { wake, request: None, turn: None }
    }
}

struct Subscriber {
    inbox: Inbox,
    /// It sends `read`, and `idle` when the turn is over. Otherwise a wake counts as read once it
    /// is written.
    acknowledges: bool,
}

struct ClientConnection {
    service: Service,
    requests: OpenRequests,
    unread: Vec<UnreadWake>,
    /// The lines of the last `output`, if the client has yet to acknowledge them.
    lent: Option<LentOutput>,
    subscriber: Option<Subscriber>,
    /// The push that is being written to a subscriber that acknowledges nothing.
    writing: Option<Lease>,
    events: Option<HostEvents>,
}

impl FrameHandler for ClientConnection {
    async fn request(&mut self, frame: &Value, before: &mut Vec<Value>) -> Handled {
        let (id, service) = (&frame["id"], self.service.for_request(frame));
        let owner = service.owner(wire::decode(&frame["owner"])?);
        let op = service.restrict(&owner, &frame["op"], wire::decode(frame)?)?;
        if matches!(op, Op::Subscribe(_) | Op::Busy(_) | Op::Idle(_) | Op::OperatorSpoke(_)) {
            service.require_no_agent(&owner)?;
        }
        let inbox = service.registry.inbox(&owner);
        let requests = &mut self.requests;
        let answer = match op {
            Op::Arm(arm) => {
                let audience = arm.audience();
                return self
                    .arm(id, &owner, arm)
                    .await
                    .map_err(|error| error.spelled_for(audience));
            }
            Op::Check(Check(arm)) => {
                let audience = arm.audience();
                encode::<Check>(
                    service.check(&owner, arm).map_err(|error| error.spelled_for(audience))?,
                )
            }
            Op::List(list) => encode::<List>(service.list((!list.all).then_some(&owner))),
            Op::GetStatus(_) => encode::<GetStatus>(service.status(&owner)),
            Op::GetKinds(GetKinds { job }) => {
                encode::<GetKinds>(service.registry.knowledge(&owner, &job)?.into())
            }
            Op::Why(Why { job, line }) => {
                encode::<Why>(service.registry.explain(&owner, &job, &line)?.into())
            }
            Op::MuteJobs(mute) => encode::<MuteJobs>(service.mute(&owner, &mute)?),
            Op::UnmuteJobs(unmute) => encode::<UnmuteJobs>(service.unmute(&owner, &unmute)?),
            Op::Say(say) if say.wait => {
                requests.check_may_block(id)?;
                let said = within(say.timeout_ms, service.say(&owner, say.text)?);
                let answer = async move { Completion::Answered(said.await.map(encode::<Say>)) };
                return requests.block(id, false, answer);
            }
            Op::Say(say) => encode::<Say>(service.say(&owner, say.text).map(|_| Said::default())?),
            Op::Approve(it) => encode::<Approve>(service.decide(&it.approval, Decision::Approved)?),
            Op::Deny(it) => encode::<Deny>(service.decide(&it.approval, Decision::Denied)?),
            Op::RetryFailed(_) => encode::<RetryFailed>(service.retry(&owner)),
            Op::Kill(Kill { job }) => {
                let kill = async move { service.kill(&owner, &job).await.map(encode::<Kill>) };
                return requests.start(id, kill);
            }
            Op::KillAll(_) => {
                let kill = async move { Ok(encode::<KillAll>(service.kill_all(&owner).await)) };
                return requests.start(id, kill);
            }
            Op::GetHistory(which) => {
                let read =
                    async move { service.history(owner, which).await.map(encode::<GetHistory>) };
                return requests.start(id, read);
            }
            Op::Reload(reload) => {
                let reload = async move { service.reload(reload).await.map(encode::<Reload>) };
                return requests.start(id, reload);
            }
            Op::StopDaemon(_) => {
                return requests
                    .start(id, async move { service.stop().await.map(encode::<StopDaemon>) });
            }
            Op::GetOutput(output) if output.wait => {
                return requests.block(id, false, async move {
                    match within(output.timeout_ms, service.output(&owner, &output)).await {
                        Ok((answer, lent)) => Completion::Output(encode::<GetOutput>(answer), lent),
                        Err(fault) => Completion::Answered(Err(fault)),
                    }
                });
            }
            Op::GetOutput(output) => {
                let answer;
                (answer, self.lent) = service.output(&owner, &output).await?;
                encode::<GetOutput>(answer)
            }
            Op::Wait(wait) => {
                return requests.block(id, true, async move {
                    match within(wait.timeout_ms, service.wait(&owner, &wait)).await {
                        Ok(wake) => Completion::Woken(wake),
                        Err(fault) => Completion::Answered(Err(fault)),
                    }
                });
            }
            Op::Read(read) => {
                self.read(&owner, &read);
                encode::<Read>(StillHeld { held: inbox.state().held })
            }
            Op::Cancel(Cancel { request }) => {
                // A `wait` that was answered a moment too early gives its wake back.
                let crossed = |unread: &mut UnreadWake| unread.request.as_ref() == Some(&request);
                for unread in self.unread.extract_if(.., crossed) {
                    unread.wake.conclude(Outcome::NotReceived);
                }
                before.extend(requests.cancel(&request));
                encode::<Cancel>(Done {})
            }
            Op::Subscribe(subscribe) => {
                self.subscribe(inbox, subscribe.acknowledge || service.reports_events);
                encode::<Subscribe>(Done {})
            }
            Op::Busy(_) => {
                inbox.set_busy(true);
                encode::<Busy>(Done {})
            }
            Op::Idle(_) => {
                self.unread.clear();
                inbox.set_busy(false);
                encode::<Idle>(Done {})
            }
            Op::OperatorSpoke(_) => {
                inbox.operator_spoke();
                encode::<OperatorSpoke>(Done {})
            }
        };
        Ok(Some(answer))
    }

    /// Lines go to the host's registry before the wake that sends a model there.
    async fn next_frames(&mut self) -> Vec<Value> {
        // A push would reach an owner that sleeps in `wait` only after that has timed out.
        let subscriber = self.subscriber.as_ref().filter(|_| !self.requests.wants_wake());
        let how = if self.service.reports_events { Take::TurnOrMidTurn } else { Take::Turn };
        let mut sink = Handover { judge: None };
        tokio::select! {
            biased;
            (id, completion) = self.requests.next() => Vec::from_iter(self.answer(id, completion)),
            Some((frames, wakes)) = async { Some(self.events.as_mut()?.next().await) } => {
                self.unread.extend(wakes.into_iter().map(UnreadWake::pushed));
                frames
            }
            Some(wake) = async { subscriber?.inbox.deliver(how, &mut sink).await } => {
                let frame = json!(Pushed::of(&wake));
                if subscriber.is_some_and(|subscriber| subscriber.acknowledges) {
                    self.unread.push(UnreadWake::pushed(wake));
                } else {
                    self.writing = Some(wake);
                }
                vec![frame]
            }
        }
    }

    fn after_writing(&mut self) {
        if let Some((wake, subscriber)) = self.writing.take().zip(self.subscriber.as_ref()) {
            self.service.acknowledge(wake, None);
            subscriber.inbox.set_busy(false);
        }
    }

    async fn last_frames(&mut self) -> Vec<Value> {
        self.requests.last_answers().await
    }
}

impl ClientConnection {
    async fn arm(&mut self, id: &Value, owner: &str, arm: Arm) -> Handled {
        let Some(patience) = arm.watch.ready_patience().filter(|_| arm.wait_ready) else {
            return Ok(Some(encode::<Arm>(self.service.arm(owner, arm).await?)));
        };
        self.requests.check_may_block(id)?;
        let if_silent = arm.watch.may_buffer().then(|| arm.audience().spell(BUFFERING_HINT));
        let armed = self.service.arm(owner, arm).await?;
        let ready = self.service.wait_until_ready(owner, armed, patience, if_silent);
        let answer = async move { Completion::Answered(ready.await.map(encode::<Arm>)) };
        self.requests.block(id, false, answer)
    }

    fn read(&mut self, owner: &str, read: &Read) {
        let is_read =
            |it: &mut UnreadWake| Some(it.wake.id) == read.wake && it.wake.owner() == owner;
        for unread in self.unread.extract_if(.., is_read) {
            self.service.acknowledge(unread.wake, unread.turn);
        }
        if let Some(lent) = self.lent.take_if(|_| read.output) {
            lent.confirm();
        }
        if let Some(job) = &read.job {
            self.service.read_job(owner, job, read.total);
        }
    }

    fn subscribe(&mut self, inbox: Inbox, acknowledges: bool) {
        inbox.set_reader(tool_reader());
        self.subscriber = Some(Subscriber { inbox, acknowledges });
    }

    fn answer(&mut self, id: Value, completion: Completion) -> Option<Value> {
        let wake = match completion {
            Completion::Answered(answer) => return wire::reply(&id, answer),
            Completion::Output(answer, lent) => {
                self.lent = lent;
                return wire::reply(&id, Ok(answer));
            }
            Completion::Woken(wake) => wake,
        };
        let frame = wire::reply(&id, Ok(encode::<Wait>(Woken::of(&wake))));
        let turn = self.service.running_turn(wake.owner());
        self.unread.push(UnreadWake { wake, request: Some(id), turn });
        frame
    }
}

impl Drop for ClientConnection {
    fn drop(&mut self) {
        if let Some(subscriber) = &self.subscriber {
            subscriber.inbox.set_busy(false);
        }
    }
}
