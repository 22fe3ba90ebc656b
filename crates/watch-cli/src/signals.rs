//! The signals that end a foreground command.

use std::task::Poll;

use tokio::signal::unix::{SignalKind, signal};

use crate::failure::{FAILED, Failure};

/// Starts to catch SIGINT, SIGTERM and SIGHUP. The future gives the exit status for the first.
pub(crate) fn interruption() -> Result<impl Future<Output = u8>, Failure> {
    let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
    let caught = kinds
        .into_iter()
        .map(|kind| signal(kind).map(|stream| (128 + kind.as_raw_value() as u8, stream)));
    let mut caught: Vec<_> = caught
        .collect::<Result<_, _>>()
        .map_err(|error| Failure::new(FAILED, format!("cannot handle signals: {error}")))?;
    Ok(std::future::poll_fn(move |context| {
        let came = caught
            .iter_mut()
            .find_map(|(status, stream)| stream.poll_recv(context).is_ready().then_some(*status));
        came.map_or(Poll::Pending, Poll::Ready)
    }))
}
