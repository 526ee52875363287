//! A socket, with TLS and WebSocket over it where asked, as one stream of bytes.

use std::cell::RefCell;
use std::io::{self, Write};

use mio::event::Event;
use mio::net::TcpStream;
use mio::{Interest, Registry, Token};

use super::recycle;
use super::socket::Socket;
#[cfg(feature = "cli")]
use super::tls::Trust;
use super::tls::Tunnel;
use super::websocket::{self, Origins, WebSocket};

/// One thread's room for reading, shared by all its connections.
pub(crate) struct ReadBuffer {
    wire: Box<[u8]>,
    decrypted: Vec<u8>,
    plain: Vec<u8>,
}

impl ReadBuffer {
    /// `bytes` is the most that one connection gets read before the others have their turn.
    pub(crate) fn new(bytes: usize) -> ReadBuffer {
        ReadBuffer { wire: vec![0; bytes].into(), decrypted: Vec::new(), plain: Vec::new() }
    }
}

/// A buffered connection. Sending never blocks: what the kernel does not take waits as backlog, which
/// the owner must bound. An idle plain or WebSocket connection holds no buffer.
///
/// After an error the connection is of no more use. The peer's close is `UnexpectedEof`, and bytes
/// that are not TLS or WebSocket where those are due are `InvalidData`.
pub(crate) struct Connection {
    socket: Socket,
    tls: Option<Box<Tunnel>>,
    websocket: Option<Box<WebSocket>>,
    unread: Vec<u8>,
}

impl Connection {
    pub(super) fn new(
        stream: TcpStream,
        tls: Option<Tunnel>,
        origins: Option<Origins>,
    ) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        Ok(Connection {
            socket: Socket::new(stream),
            tls: tls.map(Box::new),
            websocket: origins.map(|origins| Box::new(WebSocket::new(origins))),
            unread: Vec::new(),
        })
    }

    /// Starts to connect to `address`. Send nothing until it [is established](Self::is_established).
    #[cfg(feature = "cli")]
    pub(crate) fn dial(
        address: std::net::SocketAddr,
        trust: Option<&Trust>,
    ) -> io::Result<Connection> {
        let tunnel = trust.map(|trust| trust.connect(address.ip())).transpose()?;
        Connection::new(TcpStream::connect(address)?, tunnel, None)
    }

    /// Whether dialling has succeeded. An event comes when it has, or has failed.
    #[cfg(feature = "cli")]
    pub(crate) fn is_established(&mut self) -> io::Result<bool> {
        let stream = self.socket.stream();
        stream.take_error()?.map_or(Ok(()), Err)?;
        match stream.peer_addr() {
            Err(error) if error.kind() == io::ErrorKind::NotConnected => Ok(false),
            // TCP lets a socket that was given the very port that it dials connect to itself.
            Ok(peer) if peer == stream.local_addr()? => {
                Err(io::ErrorKind::ConnectionRefused.into())
            }
            peer => peer.map(|_| true),
        }
    }

    pub(crate) fn register(&mut self, registry: &Registry, token: Token) -> io::Result<()> {
        registry.register(self.socket.stream(), token, Interest::READABLE | Interest::WRITABLE)
    }

    /// Has the kernel queue few unsent bytes, so that a slow link soon shows as backlog.
    pub(crate) fn expose_backlog(&mut self) {
        self.socket.expose_backlog();
    }

    /// To be called with each of this connection's events. Writes backlog if it can.
    pub(crate) fn ready(&mut self, event: &Event) -> io::Result<()> {
        self.socket.ready(event)?;
        self.pong_unless_behind()
    }

    /// Whether [`read`](Self::read) may have more. No new event comes for bytes that wait already.
    pub(crate) fn is_readable(&self) -> bool {
        self.socket.is_readable() || !self.unread.is_empty() || self.peer_has_closed()
    }

    /// By TLS or WebSocket, which do not wait for the end of TCP.
    fn peer_has_closed(&self) -> bool {
        self.websocket.as_ref().is_some_and(|websocket| websocket.has_ended())
            || self.tls.as_ref().is_some_and(|tls| tls.has_ended())
    }

    /// The next bytes of the stream, perhaps none, from at most one system call.
    pub(crate) fn read<'a>(&mut self, buffer: &'a mut ReadBuffer) -> io::Result<&'a [u8]> {
        if !self.unread.is_empty() {
            buffer.plain = std::mem::take(&mut self.unread);
            return Ok(&buffer.plain);
        }
        if self.peer_has_closed() {
            self.finish()?;
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let mut bytes = self.socket.read(&mut buffer.wire)?;
        if let Some(tls) = &mut self.tls {
            buffer.decrypted.clear();
            tls.decrypt(bytes, &mut buffer.decrypted, &mut self.socket)?;
            bytes = &buffer.decrypted;
        }
        if let Some(websocket) = &mut self.websocket {
            let mut reply = Vec::new();
            buffer.plain.clear();
            let outcome = websocket.unwrap(bytes, &mut buffer.plain, &mut reply);
            if !reply.is_empty() {
                self.transmit(&reply)?;
            }
            outcome?;
            self.pong_unless_behind()?;
            bytes = &buffer.plain;
        }
        Ok(bytes)
    }

    /// Reads and throws away, without a look at TLS or WebSocket.
    pub(crate) fn discard(&mut self, buffer: &mut ReadBuffer) -> io::Result<()> {
        self.unread = Vec::new();
        self.socket.read(&mut buffer.wire).map(drop)
    }

    /// Keeps bytes that the owner cannot use yet. The next read gives them, and nothing else.
    pub(crate) fn put_back(&mut self, parts: [&[u8]; 2]) {
        self.unread = parts.concat();
    }

    /// Sends `bytes` in one system call if the kernel has room.
    pub(crate) fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        thread_local! {
            static WRAPPED: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
        }
        match &self.websocket {
            None => self.transmit(bytes),
            Some(websocket) if websocket.is_open() => WRAPPED.with_borrow_mut(|wrapped| {
                self.websocket.iter_mut().for_each(|websocket| websocket.write_pongs(wrapped));
                websocket::wrap(bytes, wrapped);
                let outcome = self.transmit(wrapped);
                recycle(wrapped);
                outcome
            }),
            Some(_) => Err(io::ErrorKind::NotConnected.into()),
        }
    }

    /// Ends the outgoing stream in order, once the backlog is written.
    pub(crate) fn finish(&mut self) -> io::Result<()> {
        if self.websocket.take().is_some_and(|websocket| websocket.is_open()) {
            self.transmit(&websocket::farewell())?;
        }
        if let Some(mut tls) = self.tls.take() {
            tls.close(&mut self.socket)?;
        }
        self.socket.finish()
    }

    /// The bytes that the kernel has not taken yet.
    pub(crate) fn backlog(&self) -> usize {
        self.socket.backlog()
    }

    /// All that the kernel has taken, in bytes on the wire.
    pub(crate) fn bytes_written(&self) -> u64 {
        self.socket.written
    }

    /// All that the kernel has given, in bytes on the wire.
    pub(crate) fn bytes_read(&self) -> u64 {
        self.socket.read
    }

    /// Pongs must not pile up for a peer that pings and does not read. So behind a backlog they
    /// wait for the next message, or for the backlog to go.
    fn pong_unless_behind(&mut self) -> io::Result<()> {
        let mut pong = Vec::new();
        if let Some(websocket) = self.websocket.as_mut().filter(|_| self.socket.backlog() == 0) {
            websocket.write_pongs(&mut pong);
        }
        if pong.is_empty() { Ok(()) } else { self.transmit(&pong) }
    }

    fn transmit(&mut self, bytes: &[u8]) -> io::Result<()> {
        match &mut self.tls {
            Some(tls) => tls.encrypt(bytes, &mut self.socket),
            None => self.socket.write_all(bytes),
        }
    }
}
