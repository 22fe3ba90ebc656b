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
use waker::{Waker, WakerEnd};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Threads {
    options: Arc<BackendOptions>,
    by_id: Mutex<HashMap<String, Arc<Thread>>>,
}

struct Thread {
    backend: Arc<Backend>,
    /// Set once the app server has been asked about it.
    looked_up: OnceCell<()>,
}

impl Threads {
    pub(super) fn new(options: Arc<BackendOptions>) -> Self {
        Self { options, by_id: Mutex::default() }
    }

    /// A daemon's watches are meant to outlive a thread, so there the command line names the owner.
    pub(super) fn are_owners(&self) -> bool {
        self.options.daemon.is_none()
    }

    /// By the time that it is returned, it knows whether it can be woken.
    pub(super) async fn backend(self: &Arc<Self>, id: &str) -> Result<Arc<Backend>, String> {
        let thread = self.find_or_add(id)?;
        thread.looked_up.get_or_init(|| self.start_waker(id, &thread.backend)).await;
        Ok(thread.backend.clone())
    }

    pub(super) fn backends(&self) -> Vec<Arc<Backend>> {
        self.lock().values().map(|thread| thread.backend.clone()).collect()
    }

    pub(super) async fn shut_down(&self) {
        let mut stopping = tokio::task::JoinSet::new();
        for backend in self.backends() {
            stopping.spawn(async move { backend.shut_down().await });
        }
        stopping.join_all().await;
    }

    fn find_or_add(&self, id: &str) -> Result<Arc<Thread>, String> {
        let mut threads = self.lock();
        if let Some(thread) = threads.get(id) {
            return Ok(thread.clone());
        }
        let backend = Backend::new(self.options.clone()).map_err(|failure| failure.message)?;
        let thread = Arc::new(Thread { backend: Arc::new(backend), looked_up: OnceCell::new() });
        threads.insert(id.to_owned(), thread.clone());
        Ok(thread)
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
        let waker = Waker::new(server, client, backend.clone());
        let threads = self.clone();
        let backend = backend.clone();
        let id = id.to_owned();
        tokio::spawn(async move {
            let ending = waker.run().await;
            backend.set_has_waker(false);
            if ending == WakerEnd::ThreadClosed {
                threads.lock().remove(&id);
                backend.shut_down().await;
            }
        });
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Arc<Thread>>> {
        self.by_id.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
