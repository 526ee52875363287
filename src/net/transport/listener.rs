//! A listening socket that survives running out of descriptors.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::Duration;

use mio::net::TcpListener;
use mio::{Interest, Registry, Token};
use socket2::{Domain, Socket, Type};

use super::{Connection, Origins, Tls};
use crate::base::error::{Error, Result};

/// Room for a whole server's players coming back at once. The kernel may grant less.
const PENDING_CONNECTIONS: i32 = 16_384;

pub(crate) struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    tls: Option<Tls>,
    origins: Option<Origins>,
    failing: bool,
}

impl Listener {
    pub(crate) fn bind(address: SocketAddr, tls: Option<Tls>) -> Result<Listener> {
        let (socket, address) = listen(address)
            .map_err(|error| Error::Invalid(format!("cannot listen on {address}: {error}")))?;
        Ok(Listener {
            socket: TcpListener::from_std(socket),
            address,
            tls,
            origins: None,
            failing: false,
        })
    }

    /// Its connections speak WebSocket.
    pub(crate) fn websocket(self, origins: Origins) -> Listener {
        Listener { origins: Some(origins), ..self }
    }

    /// For the connections from now on.
    pub(crate) fn set_tls(&mut self, tls: Option<Tls>) {
        self.tls = tls;
    }

    /// None unless it speaks WebSocket.
    pub(crate) fn origins_mut(&mut self) -> Option<&mut Origins> {
        self.origins.as_mut()
    }

    /// With the real port, where 0 was given.
    pub(crate) fn address(&self) -> SocketAddr {
        self.address
    }

    pub(crate) fn register(&mut self, registry: &Registry, token: Token) -> io::Result<()> {
        registry.register(&mut self.socket, token, Interest::READABLE)
    }

    /// The next connection that waits. Call it until it gives none, and then heed
    /// [`retry_in`](Self::retry_in).
    pub(crate) fn accept(&mut self) -> Option<(Connection, SocketAddr)> {
        loop {
            match self.socket.accept() {
                Ok((stream, peer)) => {
                    let connection = (self.tls.as_ref().map(Tls::accept).transpose())
                        .and_then(|tls| Connection::new(stream, tls, self.origins.clone()));
                    // One that fails here was reset while it waited.
                    if let Ok(connection) = connection {
                        return Some((connection, peer));
                    }
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    if std::mem::take(&mut self.failing) {
                        tracing::info!("accepting on {} again", self.address);
                    }
                    return None;
                }
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::Interrupted | ErrorKind::ConnectionAborted
                    ) => {}
                Err(error) => {
                    if !std::mem::replace(&mut self.failing, true) {
                        tracing::warn!("cannot accept on {} for now: {error}", self.address);
                    }
                    return None;
                }
            }
        }
    }

    /// When to accept again without an event: none comes for connections that wait already.
    pub(crate) fn retry_in(&self) -> Option<Duration> {
        self.failing.then_some(Duration::from_millis(100))
    }
}

/// A non-blocking listener, and its real address.
pub(crate) fn listen(address: SocketAddr) -> io::Result<(std::net::TcpListener, SocketAddr)> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    // On Windows the same option would let another process take the port.
    #[cfg(unix)]
    socket.set_reuse_address(true)?;
    if address.is_ipv6() {
        // So `[::]` takes IPv4 too, on the systems that can.
        let _ = socket.set_only_v6(false);
    }
    socket.bind(&address.into())?;
    socket.listen(PENDING_CONNECTIONS)?;
    socket.set_nonblocking(true)?;
    let listener = std::net::TcpListener::from(socket);
    let address = listener.local_addr()?;
    Ok((listener, address))
}
