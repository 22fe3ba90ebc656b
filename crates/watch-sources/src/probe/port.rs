//! Whether a port accepts connections on loopback, and which sockets listen there.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use tokio::net::TcpStream;

use super::Sight;

/// A server that binds `localhost` may take either.
const LOOPBACK: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];
/// Loopback answers at once, unless the server's backlog is full or a firewall drops the packet.
const CONNECT_TIMEOUT: Duration = Duration::from_millis(50);

pub(super) async fn look(port: u16) -> Sight {
    let mut sight = Sight::Down(format!("nothing listens on port {port}"));
    for host in LOOPBACK {
        match tokio::time::timeout(CONNECT_TIMEOUT, TcpStream::connect((host, port))).await {
            // A socket that is given the very port as its own connects to itself.
            Ok(Ok(socket)) if socket.local_addr().is_ok_and(|own| own.port() != port) => {
                return Sight::Up;
            }
            Ok(_) => {}
            Err(_) => sight = Sight::Unclear(format!("port {port} does not accept")),
        }
    }
    sight
}

pub(super) fn accepts_already(port: u16) -> bool {
    let accepts = |host| {
        std::net::TcpStream::connect_timeout(&SocketAddr::new(host, port), CONNECT_TIMEOUT).is_ok()
    };
    LOOPBACK.into_iter().any(accepts)
}

/// The inodes of the sockets that listen on `port`. There are none without Linux's `/proc`.
pub(super) fn listening_sockets(port: u16) -> Vec<u64> {
    const LISTENING: &str = "0A";
    let address_end = format!(":{port:04X}");
    let inode_of = |row: &str| match row.split_whitespace().collect::<Vec<_>>()[..] {
        [_, address, _, LISTENING, _, _, _, _, _, inode, ..] if address.ends_with(&address_end) => {
            inode.parse().ok()
        }
        _ => None,
    };
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(std::fs::read_to_string);
    tables.iter().flatten().flat_map(|table| table.lines()).filter_map(inode_of).collect()
}
