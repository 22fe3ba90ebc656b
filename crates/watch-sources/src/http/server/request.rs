//! One request, from its headers to its answer.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper::header::EXPECT;
use hyper::{Method, Request, Response, StatusCode};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout, timeout_at};

use super::body::BodyFormat;
use super::deliveries;
use super::losses::Losses;
use super::refusal::{PostRefusal, response};
use super::seat::Seat;
use super::secret::{Proof, Secret};
use crate::health::HealthReporter;
use crate::lock;

/// GitHub sends nothing larger.
const MAX_BODY_BYTES: usize = 25 << 20;
/// Any connection may hold this much of a body. Larger ones share [`LARGE_BODIES_BYTES`].
const SMALL_BODY_BYTES: usize = 256 << 10;
pub(super) const LARGE_BODIES_BYTES: usize = 64 << 20;
/// A sender that is still writing when its connection closes never sees the answer, so this much
/// of a refused body is read and thrown away, while it keeps coming.
const MAX_DISCARDED_BYTES: usize = 4 * MAX_BODY_BYTES;
const DISCARD_PATIENCE: Duration = Duration::from_secs(1);
const BODY_TIMEOUT: Duration = Duration::from_secs(10);
/// GitHub gives up after 10 s, and does not try again by itself.
const KEEP_TIMEOUT: Duration = Duration::from_secs(8);

/// What all connections share.
pub(super) struct Reception {
    pub secret: Secret,
    pub keeps_fields: bool,
    pub posts: mpsc::Sender<Post>,
    /// Why no body is taken at present.
    pub closed_for: Mutex<Option<PostRefusal>>,
    pub room_for_large: Arc<Semaphore>,
    pub losses: Losses,
    pub health: HealthReporter,
}

pub(super) struct Post {
    pub lines: Vec<u8>,
    /// The same for a request that is sent again, if it has an id.
    pub fingerprint: Option<u64>,
    /// Dropping it says that the body was not heard.
    pub heard: oneshot::Sender<()>,
    /// Dropping it says that the body is not safe.
    pub kept: oneshot::Sender<()>,
}

impl Reception {
    pub(super) async fn answer(
        &self,
        mut request: Request<Incoming>,
        seat: &Seat,
    ) -> Response<String> {
        let mut proof = self.secret.proof_in(request.headers());
        let outcome = match &mut proof {
            Some(proof) => self.keep(&mut request, proof, seat).await,
            None => Err(PostRefusal::Unauthorized),
        };
        let response = match outcome {
            Ok(()) => response(StatusCode::ACCEPTED, "kept"),
            Err(refusal) => self.refuse(request, proof, refusal).await,
        };
        seat.handle_answered();
        response
    }

    pub(super) fn count_refusal(&self) {
        self.health.update(|health| *health.refused.get_or_insert(0) += 1);
    }

    async fn refuse(
        &self,
        mut request: Request<Incoming>,
        mut proof: Option<Proof>,
        refusal: PostRefusal,
    ) -> Response<String> {
        self.count_refusal();
        // One that waits to be asked for its body has sent none, but a signature needs it.
        let is_signed = matches!(proof, Some(Proof::Signature { .. }));
        if (is_signed || !request.headers().contains_key(EXPECT)) && refusal != PostRefusal::TooSlow
        {
            let _ = timeout(BODY_TIMEOUT, discard(request.body_mut(), proof.as_mut())).await;
        }
        let is_lost = refusal != PostRefusal::NotYetSafe && !request.method().is_safe();
        if is_lost && proof.is_some_and(|proof| proof.holds()) {
            self.losses.add(refusal);
        }
        refusal.response()
    }

    async fn keep(
        &self,
        request: &mut Request<Incoming>,
        proof: &mut Proof,
        seat: &Seat,
    ) -> Result<(), PostRefusal> {
        match proof {
            Proof::Token => seat.keep_until_answered(),
            Proof::Signature { .. } => seat.keep_for_signed_body(),
        }
        if request.method() != Method::POST {
            return Err(PostRefusal::NotPost);
        }
        let format = BodyFormat::of(request.headers()).ok_or(PostRefusal::Unreadable)?;
        let (body, room) = self.read(request.body_mut(), proof).await?;
        if !proof.holds() {
            return Err(PostRefusal::Unauthorized);
        }
        seat.keep_until_answered();
        // GitHub tries a new webhook out with this.
        if request.headers().get("x-github-event").is_some_and(|event| event == "ping") {
            return Ok(());
        }
        if let Some(refusal) = *lock(&self.closed_for) {
            return Err(refusal);
        }
        let fingerprint = deliveries::fingerprint(request.headers(), &body);
        let keeps_fields = self.keeps_fields;
        let decode = move || format.lines(body, keeps_fields);
        let lines = match room {
            Some(_) => spawn_blocking(decode).await.map_err(|_| PostRefusal::Busy)?,
            None => decode(),
        };
        self.hand_over(lines.ok_or(PostRefusal::Unreadable)?, fingerprint, room).await
    }

    async fn hand_over(
        &self,
        lines: Vec<u8>,
        fingerprint: Option<u64>,
        room: Option<OwnedSemaphorePermit>,
    ) -> Result<(), PostRefusal> {
        let deadline = Instant::now() + KEEP_TIMEOUT;
        let (heard, is_heard) = oneshot::channel();
        let (kept, is_kept) = oneshot::channel();
        let post = Post { lines, fingerprint, heard, kept };
        let is_heard = async { self.posts.send(post).await.is_ok() && is_heard.await.is_ok() };
        if timeout_at(deadline, is_heard).await != Ok(true) {
            return Err(lock(&self.closed_for).unwrap_or(PostRefusal::Busy));
        }
        drop(room);
        match timeout_at(deadline, is_kept).await {
            Ok(Ok(())) => Ok(()),
            _ => Err(PostRefusal::NotYetSafe),
        }
    }

    /// A large body comes with its share of the memory for those.
    async fn read(
        &self,
        body: &mut Incoming,
        proof: &mut Proof,
    ) -> Result<(Vec<u8>, Option<OwnedSemaphorePermit>), PostRefusal> {
        let deadline = Instant::now() + BODY_TIMEOUT;
        let length = body.size_hint().exact().unwrap_or(MAX_BODY_BYTES as u64);
        if length > MAX_BODY_BYTES as u64 {
            return Err(PostRefusal::TooLarge);
        }
        let (mut bytes, mut room) = (Vec::new(), None);
        while let Some(frame) =
            timeout_at(deadline, body.frame()).await.map_err(|_| PostRefusal::TooSlow)?
        {
            let Ok(data) = frame.map_err(|_| PostRefusal::Broken)?.into_data() else { continue };
            proof.update(&data);
            if bytes.len() + data.len() > MAX_BODY_BYTES {
                return Err(PostRefusal::TooLarge);
            }
            bytes.extend_from_slice(&data);
            if bytes.len() > SMALL_BODY_BYTES && room.is_none() {
                let share = self.room_for_large.clone().acquire_many_owned(length as u32);
                let share = timeout_at(deadline, share).await.ok().and_then(Result::ok);
                room = Some(share.ok_or(PostRefusal::Busy)?);
            }
        }
        Ok((bytes, room))
    }
}

async fn discard(body: &mut Incoming, mut proof: Option<&mut Proof>) {
    let mut discarded = 0;
    while discarded < MAX_DISCARDED_BYTES
        && let Ok(Some(Ok(frame))) = timeout(DISCARD_PATIENCE, body.frame()).await
    {
        let Some(data) = frame.data_ref() else { continue };
        discarded += data.len();
        if let Some(proof) = &mut proof {
            proof.update(data);
        }
    }
}
