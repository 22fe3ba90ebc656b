//! A connection's requests that have no answer yet.

use std::collections::HashMap;
use std::task::{Context, Poll, Waker};

use serde_json::Value;
use tokio::task::{AbortHandle, JoinSet};
use watch_jobs::{Lease, LentOutput, Outcome};

use super::wire::{self, Answer, Handled};
use crate::{Error, ErrorCode};

const MAX_BLOCKING_REQUESTS: usize = 64;

/// What a request comes back with.
pub(super) enum Completion {
    /// The answer to an `output`, and its lines if the client is to acknowledge them.
    Output(Value, Option<LentOutput>),
    Answered(Answer),
    Woken(Lease),
}

struct Blocked {
    task: AbortHandle,
    wants_wake: bool,
}

#[derive(Default)]
pub(super) struct OpenRequests {
    blocking: JoinSet<(Value, Completion)>,
    cancellable: HashMap<String, Blocked>,
    /// Requests that have taken effect, and whose answers wait for a process to end.
    finishing: JoinSet<(Value, Answer)>,
}

impl OpenRequests {
    /// Runs `work` up to its first wait, so that it takes effect before the next request does.
    pub(super) fn start(
        &mut self,
        id: &Value,
        work: impl Future<Output = Answer> + Send + 'static,
    ) -> Handled {
        let mut work = Box::pin(work);
        if let Poll::Ready(answer) = work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return answer.map(Some);
        }
        let id = id.clone();
        self.finishing.spawn(async move { (id, work.await) });
        Ok(None)
    }

    pub(super) fn check_may_block(&self, id: &Value) -> Result<(), Error> {
        if id.is_null()
            || self.cancellable.len() >= MAX_BLOCKING_REQUESTS
            || self.cancellable.contains_key(&id.to_string())
        {
            return Err(Error::refused(format!(
                "a blocking request needs an `id` of its own, and at most {MAX_BLOCKING_REQUESTS} may wait"
            )));
        }
        Ok(())
    }

    /// Runs `work` until it is done or cancelled.
    pub(super) fn block(
        &mut self,
        id: &Value,
        wants_wake: bool,
        work: impl Future<Output = Completion> + Send + 'static,
    ) -> Handled {
        self.check_may_block(id)?;
        let (key, id) = (id.to_string(), id.clone());
        let task = self.blocking.spawn(async move { (id, work.await) });
        self.cancellable.insert(key, Blocked { task, wants_wake });
        Ok(None)
    }

    pub(super) fn wants_wake(&self) -> bool {
        self.cancellable.values().any(|blocked| blocked.wants_wake)
    }

    /// Returns the cancelled request's answer, unless [`next`](Self::next) will.
    pub(super) fn cancel(&mut self, request: &Value) -> Option<Value> {
        let Blocked { task, .. } = self.cancellable.remove(&request.to_string())?;
        // One that has finished has consumed its lines, so its answer must go out.
        if task.is_finished() {
            return None;
        }
        task.abort();
        wire::reply(request, cancelled())
    }

    /// The next request that is done, with its id. Cancel safe.
    pub(super) async fn next(&mut self) -> (Value, Completion) {
        loop {
            let joined = tokio::select! {
                biased;
                Some(joined) = self.blocking.join_next() => joined,
                Some(Ok((id, answer))) = self.finishing.join_next() => {
                    return (id, Completion::Answered(answer));
                }
                else => std::future::pending().await,
            };
            // One that was aborted has had its answer.
            let Ok((id, completion)) = joined else { continue };
            let was_cancelled = self.cancellable.remove(&id.to_string()).is_none();
            return match completion {
                Completion::Woken(wake) if was_cancelled => {
                    wake.conclude(Outcome::NotReceived);
                    (id, Completion::Answered(cancelled()))
                }
                completion => (id, completion),
            };
        }
    }

    /// A client that has closed only its sending half still gets what it has asked to be done.
    pub(super) async fn last_answers(&mut self) -> Vec<Value> {
        self.blocking.abort_all();
        let answers = std::mem::take(&mut self.finishing).join_all().await;
        answers.into_iter().filter_map(|(id, answer)| wire::reply(&id, answer)).collect()
    }
}

fn cancelled() -> Answer {
    Err(Error::new(ErrorCode::Cancelled, "the request was cancelled"))
}

impl Drop for OpenRequests {
    fn drop(&mut self) {
        self.finishing.detach_all();
    }
}
