//! An address that refuses every connection, for a service that is down or must not be needed.

use std::net::SocketAddr;
use std::sync::LazyLock;

use tokio::net::TcpSocket;

/// Bound for the life of the process and never listened on, so no other program can answer there.
static RESERVED_SOCKET: LazyLock<TcpSocket> = LazyLock::new(|| {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(SocketAddr::from(([127, 0, 0, 1], 0))).unwrap();
    socket
});

pub fn get_address() -> SocketAddr {
    RESERVED_SOCKET.local_addr().unwrap()
}

pub fn get_url(path: &str) -> String {
    format!("http://{}{path}", get_address())
}
