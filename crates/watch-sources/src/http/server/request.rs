//! One request, from its headers to its answer.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper::header::{
    ALLOW, CONNECTION, CONTENT_ENCODING, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE,
};
use hyper::{Method, Request, Response, StatusCode};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::body::as_lines;
use super::idle::IdleSince;
use super::secret::{Proof, Secret};
use crate::health::HealthReporter;

const MAX_BODY_BYTES: usize = 1024 * 1024;
/// A sender that is still writing when its connection closes never sees the answer, so this much
/// of a refused body is read and thrown away, for this long.
const MAX_DISCARDED_BYTES: usize = 16 * MAX_BODY_BYTES;
const DISCARD_TIMEOUT: Duration = Duration::from_secs(1);
const BODY_TIMEOUT: Duration = Duration::from_secs(10);
/// GitHub gives up after 10 s, and does not try again by itself.
const KEEP_TIMEOUT: Duration = Duration::from_secs(8);

/// What all connections share.
pub(super) struct Reception {
    pub secret: Secret,
    pub posts: mpsc::Sender<Post>,
    pub is_accepting: AtomicBool,
    pub health: HealthReporter,
}

pub(super) struct Post {
    pub body: Vec<u8>,
    /// Dropping it says that the body was not kept.
    pub kept: oneshot::Sender<()>,
}

/// The status of an answer other than 202, and its text.
struct PostRefusal(StatusCode, &'static str);

const UNAUTHORIZED: PostRefusal = PostRefusal(
    StatusCode::UNAUTHORIZED,
    "send the secret as `Authorization: Bearer`, or sign with it as X-Hub-Signature-256",
);
const NOT_POST: PostRefusal = PostRefusal(StatusCode::METHOD_NOT_ALLOWED, "only POST is heard");
const COMPRESSED: PostRefusal =
    PostRefusal(StatusCode::UNSUPPORTED_MEDIA_TYPE, "send the body without compression");
const TOO_LARGE: PostRefusal =
    PostRefusal(StatusCode::PAYLOAD_TOO_LARGE, "the body is over 1 MiB; send less");
const TOO_SLOW: PostRefusal = PostRefusal(StatusCode::REQUEST_TIMEOUT, "the body took over 10 s");
const BROKEN: PostRefusal = PostRefusal(StatusCode::BAD_REQUEST, "the body broke off");
const NOT_KEPT: PostRefusal =
    PostRefusal(StatusCode::SERVICE_UNAVAILABLE, "the watch is paused or cannot save; try again");

impl Reception {
    pub(super) async fn answer(
        &self,
        mut request: Request<Incoming>,
        idle: &IdleSince,
    ) -> Response<String> {
        let outcome = self.keep(&mut request, idle).await;
        idle.set_idle();
        let Err(refusal) = outcome else { return response(StatusCode::ACCEPTED, "kept") };
        self.count_refusal();
        // One that waits to be asked for its body has sent none.
        if !request.headers().contains_key(hyper::header::EXPECT) {
            let _ = timeout(DISCARD_TIMEOUT, discard(request.body_mut())).await;
        }
        refusal.response()
    }

    pub(super) fn count_refusal(&self) {
        self.health.update(|health| *health.refused.get_or_insert(0) += 1);
    }

    async fn keep(
        &self,
        request: &mut Request<Incoming>,
        idle: &IdleSince,
    ) -> Result<(), PostRefusal> {
        let proof = self.secret.proof_in(request.headers()).ok_or(UNAUTHORIZED)?;
        if matches!(proof, Proof::Token) {
            idle.set_busy();
        }
        if request.method() != Method::POST {
            return Err(NOT_POST);
        }
        if request.headers().get(CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
            return Err(COMPRESSED);
        }
        let body =
            timeout(BODY_TIMEOUT, read(request.body_mut())).await.map_err(|_| TOO_SLOW)??;
        if !self.secret.accepts(&proof, &body) {
            return Err(UNAUTHORIZED);
        }
        if !self.is_accepting.load(Ordering::Relaxed) {
            return Err(NOT_KEPT);
        }
        idle.set_busy();
        let (kept, is_kept) = oneshot::channel();
        let post = Post { body: as_lines(&body), kept };
        drop(body);
        let handed_over = async { self.posts.send(post).await.is_ok() && is_kept.await.is_ok() };
        match timeout(KEEP_TIMEOUT, handed_over).await {
            Ok(true) => Ok(()),
            _ => Err(NOT_KEPT),
        }
    }
}

async fn read(body: &mut Incoming) -> Result<Vec<u8>, PostRefusal> {
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(TOO_LARGE);
    }
    let mut bytes = Vec::new();
    while let Some(frame) = body.frame().await {
        let Ok(data) = frame.map_err(|_| BROKEN)?.into_data() else { continue };
        if bytes.len() + data.len() > MAX_BODY_BYTES {
            return Err(TOO_LARGE);
        }
        bytes.extend_from_slice(&data);
    }
    Ok(bytes)
}

async fn discard(body: &mut Incoming) {
    let mut discarded = 0;
    while discarded < MAX_DISCARDED_BYTES
        && let Some(Ok(frame)) = body.frame().await
    {
        discarded += frame.data_ref().map_or(0, |data| data.len());
    }
}

impl PostRefusal {
    fn response(self) -> Response<String> {
        let Self(status, text) = self;
        let mut response = response(status, text);
        let mut set =
            |name, value| _ = response.headers_mut().insert(name, HeaderValue::from_static(value));
        set(CONNECTION, "close");
        match status {
            StatusCode::UNAUTHORIZED => set(WWW_AUTHENTICATE, "Bearer"),
            StatusCode::METHOD_NOT_ALLOWED => set(ALLOW, "POST"),
            StatusCode::SERVICE_UNAVAILABLE => set(RETRY_AFTER, "5"),
            _ => {}
        }
        response
    }
}

fn response(status: StatusCode, text: &str) -> Response<String> {
    let mut response = Response::new(format!("{text}\n"));
    *response.status_mut() = status;
    response
}
