//! Accepting connections, so that those who do not know the secret cannot crowd out those who do.

use std::collections::HashMap;
use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{oneshot, watch};
use tokio::task::{AbortHandle, Id, JoinSet};
use tokio::time::sleep;

use super::idle::IdleSince;
use super::request::Reception;

pub(super) const MAX_CONNECTIONS: usize = 64;
const MAX_HEADER_BYTES: usize = 32 * 1024;
/// Also how long a connection is kept between requests.
const HEADER_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a connection has to show the secret before it may have to make room for another.
const GRACE: Duration = Duration::from_millis(250);
/// How long to wait when no connection can make room, or the process has no descriptor left.
const PAUSE: Duration = Duration::from_millis(25);

#[derive(Default)]
struct Connections {
    tasks: JoinSet<()>,
    open: HashMap<Id, (AbortHandle, Arc<IdleSince>)>,
}

/// Serves until `stopped` ends, and then until the requests under way are answered.
pub(super) async fn serve(
    listener: TcpListener,
    reception: Arc<Reception>,
    stopped: oneshot::Receiver<()>,
) {
    let mut connections = Connections::default();
    let (keep_open, closing) = watch::channel(());
    let accept = async {
        loop {
            let Ok((socket, _)) = listener.accept().await else {
                sleep(PAUSE).await;
                continue;
            };
            while !connections.make_room() {
                sleep(PAUSE).await;
            }
            let idle = Arc::new(IdleSince::now());
            let task = connections.tasks.spawn(converse(
                socket,
                reception.clone(),
                idle.clone(),
                closing.clone(),
            ));
            connections.open.insert(task.id(), (task, idle));
        }
    };
    tokio::select! {
        _ = stopped => {}
        () = accept => {}
    }
    drop((listener, keep_open));
    while connections.tasks.join_next().await.is_some() {}
}

impl Connections {
    /// Whether there is room for one more, if need be by closing the one that is longest idle.
    fn make_room(&mut self) -> bool {
        while let Some(ended) = self.tasks.try_join_next_with_id() {
            self.open.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
        }
        if self.open.len() < MAX_CONNECTIONS {
            return true;
        }
        let idle = self.open.iter().filter_map(|(id, (_, idle))| Some((idle.get()?, *id)));
        let oldest =
            idle.min_by_key(|(since, _)| *since).filter(|(since, _)| since.elapsed() >= GRACE);
        let Some((task, _)) = oldest.and_then(|(_, id)| self.open.remove(&id)) else {
            return false;
        };
        task.abort();
        true
    }
}

async fn converse(
    socket: TcpStream,
    reception: Arc<Reception>,
    idle: Arc<IdleSince>,
    mut closing: watch::Receiver<()>,
) {
    let service = service_fn(|request| {
        let (reception, idle) = (&reception, &idle);
        async move { Ok::<_, Infallible>(reception.answer(request, idle).await) }
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .max_buf_size(MAX_HEADER_BYTES)
        // A sender such as `nc` shuts its side once it has written.
        .half_close(true)
        .serve_connection(TokioIo::new(socket), service);
    let mut connection = pin!(connection);
    let outcome = tokio::select! {
        outcome = &mut connection => outcome,
        _ = closing.changed() => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    if outcome.is_err_and(|error| error.is_parse()) {
        reception.count_refusal();
    }
}
