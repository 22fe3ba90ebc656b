//! The client's end of the control protocol.

use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::sync::{Mutex, mpsc, oneshot};
use watch_jobs::{Limits, LocalRegistry, Refusal};

use super::service::Service;
use super::{connection, socket, wire};
use crate::protocol::{ControlRequest, Pushed};
use crate::{Error, ErrorCode, Place};

/// Room for the largest backlog or wake, escaped.
const MAX_ANSWER_BYTES: usize = 1 << 30;
const WAITING_WAKES: usize = 64;

type Outgoing = (Value, Option<oneshot::Sender<Value>>);

/// Sends [requests](crate::protocol) of the control protocol. Several may wait at once.
#[derive(Debug)]
pub struct Client {
    requests: mpsc::UnboundedSender<Outgoing>,
    wakes: Mutex<mpsc::Receiver<Pushed>>,
    last_id: AtomicU64,
    owner: Option<String>,
    is_for_model: bool,
    registry: Option<LocalRegistry>,
}

impl Client {
    /// Connects to the daemon of `place`, to speak for `owner`, or else for the profile itself.
    pub async fn connect(place: &Place, owner: Option<&str>) -> io::Result<Self> {
        Ok(Self::over(socket::connect(place).await?, owner, None))
    }

    /// Runs its own server in this process, with no store. Its watches end with it.
    pub fn in_process(limits: Limits) -> Result<Self, Refusal> {
        let registry = LocalRegistry::new(limits)?;
        let (ours, theirs) = tokio::io::duplex(64 * 1024);
        let (input, output) = tokio::io::split(theirs);
        tokio::spawn(connection::handle(Service::alone(registry.clone(), false), input, output));
        Ok(Self::over(ours, None, Some(registry)))
    }

    fn over(
        stream: impl AsyncRead + AsyncWrite + Send + 'static,
        owner: Option<&str>,
        registry: Option<LocalRegistry>,
    ) -> Self {
        let (requests, outgoing) = mpsc::unbounded_channel();
        let (incoming, wakes) = mpsc::channel(WAITING_WAKES);
        tokio::spawn(carry_frames(stream, outgoing, incoming));
        Self {
            requests,
            wakes: Mutex::new(wakes),
            last_id: AtomicU64::new(0),
            owner: owner.map(str::to_owned),
            is_for_model: false,
            registry,
        }
    }

    /// From now on every request says that a model asks, and has only a model's powers.
    pub fn for_model(self) -> Self {
        Self { is_for_model: true, ..self }
    }

    /// Sends a request and returns its answer. Dropping the future cancels a request that blocks.
    pub async fn send<R: ControlRequest>(&self, request: &R) -> Result<R::Answer, Error> {
        self.send_until(request, std::future::pending()).await
    }

    /// As [`send`](Self::send), but cancels the request once `give_up` is ready. The error
    /// `cancelled` then says that nothing was consumed; an answer that was under way still comes.
    pub async fn send_until<R: ControlRequest>(
        &self,
        request: &R,
        give_up: impl Future<Output = ()>,
    ) -> Result<R::Answer, Error> {
        let mut frame = serde_json::to_value(request)
            .map_err(|error| Error::refused(format!("{error}; a daemon needs paths in UTF-8")))?;
        frame["op"] = R::OP.into();
        serde_json::from_value(self.exchange(frame, give_up).await?).map_err(|error| {
            let message = format!("the answer to `{}` is unreadable ({error})", R::OP);
            Error::new(ErrorCode::Version, message + "; restart the daemon")
        })
    }

    async fn exchange(
        &self,
        mut request: Value,
        give_up: impl Future<Output = ()>,
    ) -> Result<Value, Error> {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed);
        request["v"] = wire::VERSION.into();
        request["id"] = id.into();
        request["owner"] = self.owner.clone().into();
        if self.is_for_model {
            request["by_model"] = true.into();
        }
        if request.to_string().len() > wire::MAX_REQUEST_BYTES {
            return Err(Error::refused("the request is longer than 1 MiB; shorten it"));
        }
        let (answer, mut answered) = oneshot::channel();
        self.requests.send((request, Some(answer))).map_err(|_| Error::closed())?;
        let mut cancel = CancelOnDrop(Some((&self.requests, id)));
        let frame = tokio::select! {
            biased;
            frame = &mut answered => {
                cancel.0 = None;
                frame
            }
            () = give_up => {
                drop(cancel);
                answered.await
            }
        };
        let mut frame = frame.map_err(|_| Error::closed())?;
        match Error::deserialize(&frame["error"]) {
            Ok(error) => Err(error),
            Err(_) => Ok(frame["ok"].take()),
        }
    }

    /// The next wake that is [pushed](crate::protocol::Subscribe). `None` once the connection has
    /// ended.
    pub async fn next_wake(&self) -> Option<Pushed> {
        self.wakes.lock().await.recv().await
    }

    /// Whether the connection has ended.
    pub fn is_closed(&self) -> bool {
        self.requests.is_closed()
    }

    /// Ends the watches of an [in-process](Self::in_process) server, and waits for their processes.
    pub async fn shut_down(&self) {
        if let Some(registry) = &self.registry {
            registry.suspend(None).await;
        }
    }
}

struct CancelOnDrop<'a>(Option<(&'a mpsc::UnboundedSender<Outgoing>, u64)>);

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        if let Some((requests, id)) = self.0 {
            let _ =
                requests.send((json!({"v": wire::VERSION, "op": "cancel", "request": id}), None));
        }
    }
}

/// Writes and reads side by side, so that neither direction can stall the other.
async fn carry_frames(
    stream: impl AsyncRead + AsyncWrite,
    mut outgoing: mpsc::UnboundedReceiver<Outgoing>,
    wakes: mpsc::Sender<Pushed>,
) {
    let (input, mut output) = tokio::io::split(stream);
    let waiting = Mutex::new(HashMap::new());
    let write = async {
        while let Some((request, answer)) = outgoing.recv().await {
            if let Some(answer) = answer {
                waiting.lock().await.insert(request["id"].to_string(), answer);
            }
            wire::write_frame(&mut output, &request).await?;
        }
        io::Result::Ok(())
    };
    let read = async {
        let (mut input, mut line) = (BufReader::new(input), Vec::new());
        while let Some(frame) = wire::read_frame(&mut input, &mut line, MAX_ANSWER_BYTES).await? {
            let frame: Value = serde_json::from_slice(&frame)?;
            let answer = waiting.lock().await.remove(&frame["id"].to_string());
            if let Some(answer) = answer {
                let _ = answer.send(frame);
            } else if let Ok(wake) = serde_json::from_value(frame) {
                let _ = wakes.send(wake).await;
            }
        }
        io::Result::Ok(())
    };
    let _ = tokio::select! {
        ended = write => ended,
        ended = read => ended,
    };
}
