//! A socket for hyper, on which each request and each answer has a deadline.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use hyper::rt::{Read, ReadBufCursor, Write};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep, sleep};

/// The most that is read and thrown away after the last answer.
const LINGER_BYTES: usize = 1 << 20;

/// One deadline covers all calls of a turn: a timeout for each would let a trickle go on for ever.
pub(super) struct Timed {
    stream: TcpStream,
    patience: Duration,
    deadline: Pin<Box<Sleep>>,
    is_answering: bool,
}

impl Timed {
    pub(super) fn new(stream: TcpStream, patience: Duration) -> Timed {
        // It fails only for a connection that is gone, which the first read finds too.
        let _ = stream.set_nodelay(true);
        Timed { stream, patience, deadline: Box::pin(sleep(patience)), is_answering: false }
    }

    /// Closing with bytes unread would reset the connection, and the answer could be lost.
    pub(super) async fn linger(mut self) {
        let _ = poll_fn(|context| Pin::new(&mut self).poll_shutdown(context)).await;
        let (mut piece, mut total) = ([0; 4096], 0);
        while total < LINGER_BYTES
            && let Ok(count @ 1..) = poll_fn(|context| self.poll_piece(context, &mut piece)).await
        {
            total += count;
        }
    }

    fn set_answering(&mut self, is_answering: bool) {
        if std::mem::replace(&mut self.is_answering, is_answering) != is_answering {
            self.deadline.as_mut().reset(Instant::now() + self.patience);
        }
    }

    fn in_time(&mut self, context: &mut Context<'_>) -> io::Result<Pin<&mut TcpStream>> {
        match self.deadline.as_mut().poll(context) {
            Poll::Ready(()) => Err(ErrorKind::TimedOut.into()),
            Poll::Pending => Ok(Pin::new(&mut self.stream)),
        }
    }

    fn poll_piece(
        &mut self,
        context: &mut Context<'_>,
        piece: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let mut piece = ReadBuf::new(piece);
        self.in_time(context)?.poll_read(context, &mut piece).map_ok(|()| piece.filled().len())
    }
}

impl Read for Timed {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        mut cursor: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        // Filling the cursor in place would take `unsafe`.
        let mut piece = [0; 4096];
        let room = cursor.remaining().min(piece.len());
        let count = ready!(self.poll_piece(context, &mut piece[..room]))?;
        cursor.put_slice(&piece[..count]);
        Poll::Ready(Ok(()))
    }
}

impl Write for Timed {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.set_answering(true);
        self.in_time(context)?.poll_write(context, bytes)
    }

    /// hyper flushes only when it has written all that it holds.
    fn poll_flush(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.set_answering(false);
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
