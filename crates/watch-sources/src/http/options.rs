//! Where to listen, and the secret that senders must know.

use std::io::Read;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use super::HttpCursor;
use crate::OpenError;

/// A shorter secret can be guessed, above all by whoever has seen one signed request.
const MIN_SECRET_BYTES: usize = 16;
const MAX_SECRET_BYTES: usize = 4096;

/// A port for [`Source::http`](crate::Source::http).
#[derive(Clone, Debug)]
pub struct HttpOptions {
    /// Where to listen. With port 0 the system picks one; see [`Source::address`](crate::Source::address).
    pub address: SocketAddr,
    /// The file that holds the secret, with or without a line end. It is read once.
    pub secret_file: PathBuf,
    /// Whether a JSON document that is too long for a line is shortened so that it keeps its
    /// fields. By default it is left whole, for patterns to search all of it.
    pub keeps_fields: bool,
    /// What an earlier source had heard.
    pub resume: Option<HttpCursor>,
}

impl HttpOptions {
    /// Takes an address such as `127.0.0.1:9000` or `[::1]:9000`. A port alone, or after `:` or
    /// `localhost:`, is on loopback. No other name is looked up.
    pub fn new(address: &str, secret_file: impl Into<PathBuf>) -> Result<Self, OpenError> {
        let port =
            address.strip_prefix("localhost:").or(address.strip_prefix(':')).unwrap_or(address);
        let on_loopback = |port| SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), port);
        let address = address.parse().or_else(|_| port.parse().map(on_loopback)).map_err(|_| {
            OpenError::Unusable(format!(
                "cannot listen on {address}; give an IP address and a port, such as 127.0.0.1:9000"
            ))
        })?;
        Ok(Self { address, secret_file: secret_file.into(), keeps_fields: false, resume: None })
    }

    /// Refuses a secret file that will not do, without opening the port.
    pub fn check(&self) -> Result<(), OpenError> {
        self.secret().map(drop)
    }

    pub(super) fn secret(&self) -> Result<Vec<u8>, OpenError> {
        let refuse = |problem: &str| {
            let file = self.secret_file.display();
            OpenError::Unusable(format!(
                "the secret file {file} {problem}; make one with `(umask 077; openssl rand -hex 32 > {file})`"
            ))
        };
        let unreadable = |cause| refuse(&format!("cannot be read: {cause}"));
        // A pipe could block for ever, and would be empty after a restart.
        if !self.secret_file.metadata().map_err(unreadable)?.is_file() {
            return Err(refuse("is no regular file"));
        }
        let mut content = Vec::new();
        let file = std::fs::File::open(&self.secret_file).map_err(unreadable)?;
        file.take(MAX_SECRET_BYTES as u64 + 1).read_to_end(&mut content).map_err(unreadable)?;
        let mut secret = content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&content);
        while let [rest @ .., b'\r' | b'\n'] = secret {
            secret = rest;
        }
        if content.len() > MAX_SECRET_BYTES {
            Err(refuse(&format!("is over {MAX_SECRET_BYTES} bytes")))
        } else if secret.trim_ascii().is_empty() {
            Err(refuse("is empty"))
        } else if secret.trim_ascii().len() < MIN_SECRET_BYTES {
            Err(refuse(&format!("holds under {MIN_SECRET_BYTES} bytes, which could be guessed")))
        } else {
            watch_core::KnownSecrets::in_file(&String::from_utf8_lossy(secret)).keep_forever();
            Ok(secret.to_vec())
        }
    }
}
