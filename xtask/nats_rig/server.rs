//! One `nats-server`, which does not outlive its owner.

use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU8, Ordering};

use serde_json::json;
use tempfile::TempDir;

use crate::{Client, eventually, find_program};

/// A server with JetStream. Its address and its store stay the same when it is started again.
#[derive(Debug)]
pub struct Server {
    pub(crate) address: SocketAddr,
    /// What its configuration has beside the address and the store. A start reads it.
    pub settings: String,
    /// The same for its `jetstream` block.
    pub jetstream_settings: String,
    process: Option<Child>,
    folder: TempDir,
}

impl Server {
    /// A running server with the stream `LOGS`, which holds `logs.>`, and `WAKES`, for `wakes.>`.
    pub fn with_streams() -> Self {
        let mut server = Self::stopped();
        server.start();
        let mut client = server.client();
        client.create_stream(&json!({"name": "LOGS", "subjects": ["logs.>"]}));
        client.create_stream(&json!({"name": "WAKES", "subjects": ["wakes.>"]}));
        server
    }

    /// A server that has not been started.
    pub fn stopped() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self {
            address: free_address(),
            settings: String::new(),
            jetstream_settings: String::new(),
            process: None,
            folder,
        }
    }

    /// Returns once it takes clients.
    pub fn start(&mut self) {
        let path = |name: &str| self.folder.path().join(name);
        let Self { address, settings, jetstream_settings, .. } = &*self;
        let store = path("store");
        let jetstream = format!("store_dir: {store:?}\n{jetstream_settings}");
        let config = format!("listen: {address}\njetstream {{ {jetstream} }}\n{settings}");
        fs::write(path("config"), config).unwrap();
        let mut command = Command::new(find_program("nats-server").expect("install nats-server"));
        command.arg("--config").arg(path("config")).stderr(File::create(path("log")).unwrap());
        let process = self.process.insert(command.spawn().unwrap());
        eventually("nats-server", || {
            let log = fs::read_to_string(path("log")).unwrap();
            assert!(process.try_wait().unwrap().is_none(), "nats-server ended:\n{log}");
            log.contains("Server is ready").then_some(())
        });
    }

    /// Ends it with SIGKILL.
    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            let _ = process.wait();
        }
    }

    /// Kills it, and starts it with other settings.
    pub fn restart_with(&mut self, settings: &str) {
        self.kill();
        self.settings = settings.to_owned();
        self.start();
    }

    /// Its host and port.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Its URL.
    pub fn url(&self) -> String {
        format!("nats://{}", self.address)
    }

    /// A client that needs no login.
    pub fn client(&self) -> Client {
        Client::connect(self.address, json!({})).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

/// On Linux each has a loopback address of its own, so that nobody takes a stopped server's port.
pub(crate) fn free_address() -> SocketAddr {
    static NEXT: AtomicU8 = AtomicU8::new(0);
    let [.., high, low] = std::process::id().to_be_bytes();
    let own = Ipv4Addr::new(127, high.max(1), low, 1 + NEXT.fetch_add(1, Ordering::Relaxed) % 254);
    let host = if cfg!(target_os = "linux") { own } else { Ipv4Addr::LOCALHOST };
    TcpListener::bind((host, 0)).unwrap().local_addr().unwrap()
}
