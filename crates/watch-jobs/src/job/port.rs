//! Finds out whether a server's port accepts connections.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use tokio::net::TcpStream;

use crate::clock::now;

/// A server that binds `localhost` may take either.
const LOOPBACK: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];
/// The pause between two tries is a twentieth of the wait so far, within these bounds.
const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// Loopback answers at once, unless the server's backlog is full or a firewall drops the packet.
const CONNECT_TIMEOUT: Duration = Duration::from_millis(50);

pub(super) async fn until_accepting(port: u16) {
    let start = now();
    loop {
        for host in LOOPBACK {
            let connected = tokio::time::timeout(CONNECT_TIMEOUT, TcpStream::connect((host, port)));
            // A socket that is given the very port as its own connects to itself.
            if let Ok(Ok(socket)) = connected.await
                && socket.local_addr().is_ok_and(|own| own.port() != port)
            {
                return;
            }
        }
        tokio::time::sleep(((now() - start) / 20).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
    }
}

pub(super) fn accepts_already(port: u16) -> bool {
    let accepts = |host| {
        std::net::TcpStream::connect_timeout(&SocketAddr::new(host, port), CONNECT_TIMEOUT).is_ok()
    };
    LOOPBACK.into_iter().any(accepts)
}
