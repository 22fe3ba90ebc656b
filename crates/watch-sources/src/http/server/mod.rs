//! Hands each body over as a stream, and has it answered once the caller has confirmed it.

mod body;
mod connections;
mod deliveries;
mod form;
mod losses;
mod refusal;
mod request;
mod seat;
mod secret;

use std::collections::VecDeque;
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::task::JoinHandle;

use self::deliveries::Deliveries;
use self::losses::Losses;
use self::refusal::PostRefusal;
use self::request::{LARGE_BODIES_BYTES, Post, Reception};
use self::secret::Secret;
use super::{HttpCursor, HttpOptions, Intake};
use crate::event::ReadStep;
use crate::health::HealthReporter;
use crate::{OpenError, SourceEnd, lock};

/// How long the last answers may take to leave when the source stops.
const LAST_ANSWERS: Duration = Duration::from_millis(500);

pub(crate) struct HttpSource {
    pub address: SocketAddr,
    reception: Arc<Reception>,
    posts: mpsc::Receiver<Post>,
    stage: BodyStage,
    /// That of the body that is being handed out, or of the next.
    stream: u64,
    deliveries: Deliveries,
    /// The senders of bodies that were handed out, each with the position of its bytes.
    unconfirmed: VecDeque<(u64, oneshot::Sender<()>)>,
    /// Dropping it closes the port.
    keep_serving: oneshot::Sender<()>,
    server: JoinHandle<()>,
}

/// How far a body has been handed out.
enum BodyStage {
    None,
    Opened(Post),
    Handed { has_id: bool },
}

impl HttpSource {
    pub(crate) fn open(options: &HttpOptions, health: HealthReporter) -> Result<Self, OpenError> {
        let secret = Secret(options.secret()?);
        let listener = bind(options.address).map_err(|cause| {
            let fix = match cause.kind() {
                ErrorKind::AddrInUse => "stop what listens there, or choose another port",
                ErrorKind::PermissionDenied => "choose a port from 1024 up",
                _ => "give an address of this machine",
            };
            OpenError::Unusable(format!("cannot listen on {}: {cause}; {fix}", options.address))
        })?;
        let address = listener.local_addr().map_err(OpenError::System)?;
        health.update(|health| health.refused = Some(0));
        let (sender, posts) = mpsc::channel(connections::MAX_CONNECTIONS);
        let reception = Arc::new(Reception {
            secret,
            keeps_fields: options.keeps_fields,
            posts: sender,
            closed_for: Mutex::new(None),
            room_for_large: Arc::new(Semaphore::new(LARGE_BODIES_BYTES)),
            losses: Losses::default(),
            health,
        });
        let (keep_serving, stopped) = oneshot::channel();
        let server = tokio::spawn(connections::serve(listener, reception.clone(), stopped));
        Ok(Self {
            address,
            reception,
            posts,
            stage: BodyStage::None,
            stream: 0,
            deliveries: options.resume.as_ref().map(Deliveries::resume).unwrap_or_default(),
            unconfirmed: VecDeque::new(),
            keep_serving,
            server,
        })
    }

    /// `position` is that of the event that this returns.
    pub(crate) async fn next(&mut self, buffer: &mut Vec<u8>, position: u64) -> ReadStep {
        let stream = self.stream;
        match std::mem::replace(&mut self.stage, BodyStage::None) {
            BodyStage::None => self.next_post().await,
            BodyStage::Opened(post) => self.hand_out(post, buffer, position),
            BodyStage::Handed { .. } => {
                *buffer = Vec::new();
                self.stream += 1;
                ReadStep::closed(stream)
            }
        }
    }

    async fn next_post(&mut self) -> ReadStep {
        loop {
            let post = tokio::select! {
                biased;
                remark = self.reception.losses.next_remark() => return ReadStep::remark(remark),
                post = self.posts.recv() => post,
            };
            match post {
                // Its sender has been told to try again, or has left.
                Some(post) if post.kept.is_closed() => {}
                Some(post) => {
                    self.stage = BodyStage::Opened(post);
                    return ReadStep::opened(self.stream);
                }
                None => return ReadStep::ended(SourceEnd::Failed("the server has stopped".into())),
            }
        }
    }

    /// A repeat is an empty stream, so that it is answered only once the first is safe.
    fn hand_out(&mut self, post: Post, buffer: &mut Vec<u8>, position: u64) -> ReadStep {
        let stream = self.stream;
        let _ = post.heard.send(());
        while self.unconfirmed.pop_front_if(|(_, kept)| kept.is_closed()).is_some() {}
        self.unconfirmed.push_back((position, post.kept));
        if let Some(fingerprint) = post.fingerprint {
            if self.deliveries.contains(fingerprint) {
                self.stream += 1;
                return ReadStep::closed(stream);
            }
            self.deliveries.insert(fingerprint);
        }
        self.stage = BodyStage::Handed { has_id: post.fingerprint.is_some() };
        *buffer = post.lines;
        ReadStep::Bytes { stream, offset: 0, range: 0..buffer.len() }
    }

    /// Cancel safe.
    pub(crate) async fn next_remark(&self) -> String {
        self.reception.losses.next_remark().await
    }

    pub(crate) fn put_back(&mut self, consumed: impl Fn(u64) -> Option<u64>) {
        if let BodyStage::Handed { has_id } = self.stage
            && consumed(self.stream) == Some(0)
        {
            self.stage = BodyStage::None;
            self.unconfirmed.pop_back();
            if has_id {
                self.deliveries.forget_newest();
            }
        }
    }

    pub(crate) fn cursor(&self) -> HttpCursor {
        self.deliveries.cursor()
    }

    pub(crate) fn confirm(&mut self, position: u64) {
        while let Some((_, kept)) = self.unconfirmed.pop_front_if(|(last, _)| *last <= position) {
            let _ = kept.send(());
        }
    }

    pub(crate) fn awaits_confirmation(&self) -> bool {
        !self.unconfirmed.is_empty()
    }

    pub(crate) fn set_intake(&mut self, intake: Intake) {
        *lock(&self.reception.closed_for) = match intake {
            Intake::Open => None,
            Intake::Full => Some(PostRefusal::Full),
            Intake::CannotSave => Some(PostRefusal::CannotSave),
        };
    }

    /// Closes the port, and answers 503 to whatever is not confirmed.
    pub(crate) async fn stop(self) {
        drop((self.keep_serving, self.posts, self.stage, self.unconfirmed));
        let _ = tokio::time::timeout(LAST_ANSWERS, self.server).await;
    }
}

fn bind(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(1024)
}
