//! The protocol's frames, and the one server that reads and writes them.

use std::io;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader,
};

use crate::protocol::ControlRequest;
use crate::{Error, ErrorCode};

pub(super) const VERSION: u64 = 1;
pub(super) const MAX_REQUEST_BYTES: usize = 1 << 20;

/// A request's `ok`, or its `error`.
pub type Answer = Result<Value, Error>;
/// As [`Answer`], with `None` if the answer comes later.
pub type Handled = Result<Option<Value>, Error>;

/// Naming the request has the compiler check that this is its answer.
pub(super) fn encode<R: ControlRequest>(answer: R::Answer) -> Value {
    json!(answer)
}

/// One connection's side of a [frame server](serve_frames).
pub trait FrameHandler: Send {
    /// Carries out a request of the right size and version. Frames that it adds to `before` go out
    /// ahead of the answer.
    fn request(
        &mut self,
        frame: &Value,
        before: &mut Vec<Value>,
    ) -> impl Future<Output = Handled> + Send;

    /// Waits for events and late answers. Must be cancel safe.
    fn next_frames(&mut self) -> impl Future<Output = Vec<Value>> + Send;

    /// All frames so far have been written.
    fn after_writing(&mut self) {}

    /// What still goes out once no more requests are taken.
    fn last_frames(&mut self) -> impl Future<Output = Vec<Value>> + Send {
        async { Vec::new() }
    }
}

/// Says hello, then serves requests until either stream ends or `closing` is ready.
///
/// A client that stops reading stalls only its own connection, and what it is owed is merged.
pub async fn serve_frames(
    mut handler: impl FrameHandler,
    input: impl AsyncRead + Unpin,
    mut output: impl AsyncWrite + Unpin,
    closing: impl Future<Output = ()>,
) {
    let (mut input, mut line) = (BufReader::new(input), Vec::new());
    let mut closing = std::pin::pin!(closing);
    let version = env!("CARGO_PKG_VERSION");
    let mut frames = vec![
        json!({"event": "hello", "program": "watch", "protocol": VERSION, "version": version}),
    ];
    let mut is_open = true;
    loop {
        for frame in frames.drain(..) {
            if write_frame(&mut output, &frame).await.is_err() {
                return;
            }
        }
        handler.after_writing();
        if !is_open {
            return;
        }
        let read = tokio::select! {
            biased;
            () = &mut closing => Ok(None),
            read = read_frame(&mut input, &mut line, MAX_REQUEST_BYTES) => read,
            ready = handler.next_frames() => {
                frames = ready;
                continue;
            }
        };
        is_open = matches!(read, Ok(Some(_)));
        frames = match read {
            Ok(Some(request)) if request.trim_ascii().is_empty() => Vec::new(),
            Ok(Some(request)) => handle_request(&mut handler, &request).await,
            Ok(None) => handler.last_frames().await,
            Err(error) => Vec::from_iter(reply(&Value::Null, Err(Error::refused(error)))),
        };
    }
}

async fn handle_request(handler: &mut impl FrameHandler, line: &[u8]) -> Vec<Value> {
    let frame: Value = match serde_json::from_slice(line) {
        Ok(frame) => frame,
        Err(error) => return Vec::from_iter(reply(&Value::Null, Err(malformed(error)))),
    };
    let mut frames = Vec::new();
    let handled = match &frame["v"] {
        version if *version == VERSION => handler.request(&frame, &mut frames).await,
        other => Err(Error::new(
            ErrorCode::Version,
            format!(
                "`v` is {other}, but this watch speaks protocol {VERSION}; send that, or upgrade and restart it"
            ),
        )),
    };
    frames.extend(handled.transpose().and_then(|answer| reply(&frame["id"], answer)));
    frames
}

/// Reads a request, or one of its fields, as a `T`.
pub fn decode<T: DeserializeOwned>(value: &Value) -> Result<T, Error> {
    T::deserialize(value).map_err(malformed)
}

fn malformed(error: serde_json::Error) -> Error {
    Error::refused(format!("bad request: {error}"))
}

/// The frame that answers a request. `None` for a request without an id that went well.
pub fn reply(id: &Value, answer: Answer) -> Option<Value> {
    match answer {
        Ok(_) if id.is_null() => None,
        Ok(ok) => Some(json!({"id": id, "ok": ok})),
        Err(error) => Some(json!({"id": id, "error": error})),
    }
}

/// Reads a line of at most `max_bytes`. `None` at the end of input. Cancel safe: `line` keeps
/// what has been read.
pub(super) async fn read_frame(
    input: &mut (impl AsyncBufRead + Unpin),
    line: &mut Vec<u8>,
    max_bytes: usize,
) -> io::Result<Option<Vec<u8>>> {
    let room = (max_bytes + 1).saturating_sub(line.len());
    input.take(room as u64).read_until(b'\n', line).await?;
    if line.len() > max_bytes && !line.ends_with(b"\n") {
        return Err(io::Error::other(format!("a frame is longer than {max_bytes} bytes")));
    }
    Ok(Some(std::mem::take(line)).filter(|line| !line.is_empty()))
}

pub(super) async fn write_frame(
    output: &mut (impl AsyncWrite + Unpin),
    frame: &Value,
) -> io::Result<()> {
    output.write_all(format!("{frame}\n").as_bytes()).await?;
    output.flush().await
}
