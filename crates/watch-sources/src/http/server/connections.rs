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
use tokio::task::{Id, JoinSet};
use tokio::time::{Instant, sleep};

use super::request::Reception;
use super::seat::Seat;

pub(super) const MAX_CONNECTIONS: usize = 256;
const MAX_HEADER_BYTES: usize = 32 * 1024;
/// Also how long a connection is kept between requests.
const HEADER_TIMEOUT: Duration = Duration::from_secs(10);
/// How long to wait when no connection can make room, or the process has no descriptor left.
const PAUSE: Duration = Duration::from_millis(25);
const CROWDED_OUT: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\n\
    retry-after: 5\r\ncontent-length: 0\r\n\r\n";

#[derive(Default)]
struct Connections {
    tasks: JoinSet<()>,
    open: HashMap<Id, Arc<Seat>>,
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
            let seat = Arc::new(Seat::new());
            let task = connections.tasks.spawn(converse(
                socket,
                reception.clone(),
                seat.clone(),
                closing.clone(),
            ));
            connections.open.insert(task.id(), seat);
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
        let seats = self.open.iter().filter_map(|(id, seat)| Some((seat.kept_until()?, *id)));
        let overdue = seats.min_by_key(|(until, _)| *until).filter(|(at, _)| *at <= Instant::now());
        let Some(seat) = overdue.and_then(|(_, id)| self.open.remove(&id)) else {
            return false;
        };
        seat.vacate();
        true
    }
}

async fn converse(
    mut socket: TcpStream,
    reception: Arc<Reception>,
    seat: Arc<Seat>,
    closing: watch::Receiver<()>,
) {
    tokio::select! {
        biased;
        // It may be a slow sender, which must learn that its request was not kept.
        () = seat.vacated() => drop(socket.try_write(CROWDED_OUT)),
        () = answer_requests(&mut socket, &reception, &seat, closing) => {}
    }
}

async fn answer_requests(
    socket: &mut TcpStream,
    reception: &Reception,
    seat: &Seat,
    mut closing: watch::Receiver<()>,
) {
    let service =
        service_fn(
            |request| async move { Ok::<_, Infallible>(reception.answer(request, seat).await) },
        );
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
