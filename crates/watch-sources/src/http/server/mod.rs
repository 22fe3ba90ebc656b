//! Hands each body over as a stream, and has it answered once the caller has confirmed it.

mod body;
mod connections;
mod idle;
mod request;
mod secret;

use std::collections::VecDeque;
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

use self::request::{Post, Reception};
use self::secret::Secret;
use super::HttpOptions;
use crate::event::ReadStep;
use crate::health::HealthReporter;
use crate::{OpenError, SourceEnd};

/// How long the last answers may take to leave when the source stops.
const LAST_ANSWERS: Duration = Duration::from_millis(500);

pub(crate) struct HttpSource {
    pub address: SocketAddr,
    reception: Arc<Reception>,
    posts: mpsc::Receiver<Post>,
    /// The body that is being handed out.
    current: Option<Post>,
    next_stream: u64,
    /// The senders of bodies that were handed out, each with the position of its last event.
    unconfirmed: VecDeque<(u64, oneshot::Sender<()>)>,
    /// Dropping it closes the port.
    keep_serving: oneshot::Sender<()>,
    server: JoinHandle<()>,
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
            posts: sender,
            is_accepting: AtomicBool::new(true),
            health,
        });
        let (keep_serving, stopped) = oneshot::channel();
        let server = tokio::spawn(connections::serve(listener, reception.clone(), stopped));
        Ok(Self {
            address,
            reception,
            posts,
            current: None,
            next_stream: 0,
            unconfirmed: VecDeque::new(),
            keep_serving,
            server,
        })
    }

    /// `position` is that of the event that this returns.
    pub(crate) async fn next(&mut self, buffer: &mut Vec<u8>, position: u64) -> ReadStep {
        let stream = self.next_stream;
        if let Some(post) = self.current.as_mut().filter(|post| !post.body.is_empty()) {
            *buffer = std::mem::take(&mut post.body);
            return ReadStep::Bytes { stream, offset: 0, range: 0..buffer.len() };
        }
        *buffer = Vec::new();
        if let Some(post) = self.current.take() {
            self.unconfirmed.retain(|(_, kept)| !kept.is_closed());
            self.unconfirmed.push_back((position, post.kept));
            self.next_stream += 1;
            return ReadStep::closed(stream);
        }
        while let Some(post) = self.posts.recv().await {
            // Otherwise its sender has been told to try again, or has left.
            if !post.kept.is_closed() {
                self.current = Some(post);
                return ReadStep::opened(stream);
            }
        }
        ReadStep::ended(SourceEnd::Failed("the server has stopped".into()))
    }

    pub(crate) fn confirm(&mut self, position: u64) {
        while let Some((_, kept)) = self.unconfirmed.pop_front_if(|(last, _)| *last <= position) {
            let _ = kept.send(());
        }
    }

    pub(crate) fn awaits_confirmation(&self) -> bool {
        !self.unconfirmed.is_empty()
    }

    pub(crate) fn set_accepting(&mut self, is_accepting: bool) {
        self.reception.is_accepting.store(is_accepting, Ordering::Relaxed);
    }

    /// Closes the port, and answers 503 to whatever is not confirmed.
    pub(crate) async fn stop(self) {
        drop((self.keep_serving, self.posts, self.current, self.unconfirmed));
        let _ = tokio::time::timeout(LAST_ANSWERS, self.server).await;
    }
}

fn bind(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(1024)
}
