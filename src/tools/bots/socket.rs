//! A bot's socket, which saves the system call that would only say "nothing more".

use std::io::{self, ErrorKind, Read, Write};

use mio::event::Event;
use mio::net::TcpStream;

pub(super) struct BotSocket {
    stream: TcpStream,
    drained: bool,
    /// No further event will come, so reads must go on until they find the end.
    ended: bool,
    pub(super) bytes_read: u64,
}

impl BotSocket {
    pub(super) fn new(stream: TcpStream) -> BotSocket {
        BotSocket { stream, drained: false, ended: false, bytes_read: 0 }
    }

    pub(super) fn notice(&mut self, event: &Event) {
        self.drained = false;
        self.ended |= event.is_read_closed() || event.is_error();
    }
}

impl Read for BotSocket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.drained && !self.ended {
            return Err(ErrorKind::WouldBlock.into());
        }
        let count = self.stream.read(buffer)?;
        // epoll promises a new event after a short read. Elsewhere mio must see the refusal itself.
        self.drained = cfg!(target_os = "linux") && count < buffer.len();
        self.bytes_read += count as u64;
        Ok(count)
    }
}

impl Write for BotSocket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
