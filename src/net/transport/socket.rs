//! A non-blocking TCP socket that remembers its readiness and keeps what the kernel did not take.

use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;

use mio::event::Event;
use mio::net::TcpStream;
use socket2::SockRef;

use super::backlog::Backlog;

pub(super) struct Socket {
    stream: TcpStream,
    backlog: Backlog,
    pub(super) read: u64,
    pub(super) written: u64,
    readable: bool,
    /// The peer has closed, and the event that says so will not come again.
    hung_up: bool,
    finishing: bool,
}

impl Socket {
    pub(super) fn new(stream: TcpStream) -> Socket {
        Socket {
            stream,
            backlog: Backlog::default(),
            read: 0,
            written: 0,
            // A hello may be there already, and must be seen before its sender is told to give way.
            readable: true,
            hung_up: false,
            finishing: false,
        }
    }

    pub(super) fn stream(&mut self) -> &mut TcpStream {
        &mut self.stream
    }

    pub(super) fn backlog(&self) -> usize {
        self.backlog.len()
    }

    pub(super) fn is_readable(&self) -> bool {
        self.readable
    }

    pub(super) fn expose_backlog(&mut self) {
        let socket = SockRef::from(&self.stream);
        // This bounds the unsent bytes and not those in flight, so a long fat link keeps its speed.
        #[cfg(target_os = "linux")]
        if socket.set_tcp_notsent_lowat(8 * 1024).is_ok() {
            return;
        }
        // Should this fail too, a slow link is only noticed later.
        let _ = socket.set_send_buffer_size(64 * 1024);
    }

    pub(super) fn ready(&mut self, event: &Event) -> io::Result<()> {
        self.hung_up |= event.is_read_closed() || event.is_error();
        self.readable |= event.is_readable() || self.hung_up;
        if event.is_writable() && !self.backlog.is_empty() { self.flush() } else { Ok(()) }
    }

    pub(super) fn read<'a>(&mut self, buffer: &'a mut [u8]) -> io::Result<&'a [u8]> {
        let count = match self.stream.read(buffer) {
            Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
            Ok(count) => count,
            Err(error) if error.kind() == ErrorKind::Interrupted => return Ok(&[]),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                self.readable = false;
                return Ok(&[]);
            }
            Err(error) => return Err(error),
        };
        // On Linux a short read has emptied the socket, which saves the call that would say so.
        self.readable = count == buffer.len() || self.hung_up || !cfg!(target_os = "linux");
        self.read += count as u64;
        Ok(&buffer[..count])
    }

    pub(super) fn finish(&mut self) -> io::Result<()> {
        self.finishing = true;
        self.flush()
    }
}

impl Write for Socket {
    /// Takes all of `bytes`.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let taken = if self.backlog.is_empty() { offer(&self.stream, bytes)? } else { 0 };
        self.written += taken as u64;
        if taken < bytes.len() {
            self.backlog.push(bytes, taken);
        }
        Ok(bytes.len())
    }

    /// Writes as much backlog as the kernel takes.
    fn flush(&mut self) -> io::Result<()> {
        while let Some(front) = self.backlog.front() {
            let (offered, taken) = (front.len(), offer(&self.stream, front)?);
            self.written += taken as u64;
            self.backlog.advance(taken);
            if taken < offered {
                return Ok(());
            }
        }
        if self.finishing { self.stream.shutdown(Shutdown::Write) } else { Ok(()) }
    }
}

/// How many of `bytes` the kernel took. If not all, an event will say when it takes more.
fn offer(stream: &TcpStream, bytes: &[u8]) -> io::Result<usize> {
    let mut taken = 0;
    while taken < bytes.len() {
        match send(stream, &bytes[taken..]) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(count) => taken += count,
            Err(error) if error.kind() == ErrorKind::WouldBlock => break,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(taken)
}

/// Without `MSG_EOR`, Linux appends up to 64 KiB to the last unsent packet before it looks at
/// `TCP_NOTSENT_LOWAT`: sixteen seconds of a 32 kbit/s link.
#[cfg(target_os = "linux")]
fn send(stream: &TcpStream, bytes: &[u8]) -> io::Result<usize> {
    SockRef::from(stream).send_with_flags(bytes, libc::MSG_EOR | libc::MSG_NOSIGNAL)
}

#[cfg(not(target_os = "linux"))]
fn send(mut stream: &TcpStream, bytes: &[u8]) -> io::Result<usize> {
    stream.write(bytes)
}
