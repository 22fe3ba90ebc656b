//! Codex shares one `watch mcp` among its threads. Each is an owner of its own, and is woken
//! through Codex's shared app server where there is one.

mod app_server;
mod waker;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::OnceCell;

use super::backend::{Backend, BackendOptions};
use app_server::AppServer;
use waker::Waker;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Threads {
    options: BackendOptions,
    by_id: Mutex<HashMap<String, Thread>>,
}

/// Set once the app server has been asked about it.
type Thread = Arc<OnceCell<Arc<Backend>>>;

impl Threads {
    pub(super) fn new(options: BackendOptions) -> Self {
        Self { options, by_id: Mutex::default() }
    }

    /// A daemon's watches are meant to outlive a thread, so there the command line names the owner.
    pub(super) fn are_owners(&self) -> bool {
        self.options.daemon.is_none()
    }

    /// By the time that it is returned, it knows whether it can be woken.
    pub(super) async fn backend(self: &Arc<Self>, id: &str) -> Result<Arc<Backend>, String> {
        let thread = self.lock().entry(id.to_owned()).or_default().clone();
        let open = async || {
            let backend = Backend::new(self.options.clone()).map_err(|failure| failure.message)?;
            self.start_waker(id, &backend).await;
            Ok(backend)
        };
        thread.get_or_try_init(open).await.cloned()
    }

    pub(super) fn backends(&self) -> Vec<Arc<Backend>> {
        self.lock().values().filter_map(|thread| thread.get().cloned()).collect()
    }

    /// Without a waker, the thread has `watch_wait`.
    async fn start_waker(self: &Arc<Self>, id: &str, backend: &Arc<Backend>) {
        let server = match tokio::time::timeout(CONNECT_TIMEOUT, AppServer::connect(id)).await {
            Ok(Ok(server)) => server,
            Ok(Err(error)) => return tracing::info!("thread {id} cannot be woken: {error}"),
            Err(_) => return tracing::info!("thread {id} cannot be woken: no answer in time"),
        };
        let Ok(client) = backend.subscribe().await else { return };
        backend.set_has_waker(true);
        let threads = self.clone();
        let backend = backend.clone();
        let id = id.to_owned();
        tokio::spawn(async move {
            let has_closed = Waker::run(server, client, backend.clone()).await.is_ok();
            backend.set_has_waker(false);
            if has_closed {
                threads.lock().remove(&id);
                backend.shut_down().await;
            }
        });
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Thread>> {
        self.by_id.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
