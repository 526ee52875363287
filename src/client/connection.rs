//! A player's connection: requests out, frames in, and the view that they give.

use std::fmt;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::ops::Range;
use std::time::{Duration, Instant};

use flatbuffers::FlatBufferBuilder;

use super::login::Login;
use super::update::{Close, Update};
use super::view::View;
use crate::base::entity::Step;
use crate::base::limits;
use crate::wire::VERSION;
use crate::wire::framing::Splitter;
use crate::wire::request::Request;

/// The longest frame: a view of a million entities fits.
const FRAME_BYTES: usize = 64 << 20;
/// Requests that the socket has not taken yet: minutes of steps.
const UNSENT_BYTES: usize = 1 << 20;
/// The read buffer starts small, for processes that hold thousands, and doubles when a read fills it.
const INBOX_BYTES: Range<usize> = 2048..128 * 1024;
/// How long [`Client::connect`] waits for the socket, and then for the first frame.
pub(super) const LOGIN_WAIT: Duration = Duration::from_secs(10);
/// A whole view is the dearest thing that a client can ask for.
const REFRESH_PAUSE: Duration = Duration::from_secs(1);

/// Why a call on a [`Client`] failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// The server ended the connection and said why.
    #[error("the server closed the connection ({}): {}", .0.code.name(), .0.text.escape_debug())]
    Closed(Close),
    /// The connection ended without a reason.
    #[error("the connection ended without a word from the server")]
    Disconnected,
    /// The socket failed, or what came through it is not this protocol.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// A request was too large, or too many wait to be sent. The connection goes on without it.
    #[error("{what} is over the limit of {limit} bytes")]
    #[non_exhaustive]
    Limit {
        /// What there was too much of.
        what: &'static str,
        /// The most that is allowed.
        limit: usize,
    },
}

/// One player's connection to a server. It keeps the [`View`] and answers pings. When a frame breaks
/// a rule it reports that in [`Update::violation`] and asks for a fresh view, once a second at most.
///
/// ```no_run
/// use nearcast::client::Client;
/// use nearcast::{Mode, Pos, Step};
///
/// let mut client = Client::connect("127.0.0.1:7400", None)?;
/// let start = client.view().me().unwrap().pos;
/// client.step(Step::new(Mode::Walk, Pos::new(start.x + 32, start.y)))?;
/// loop {
///     while let Some((update, view)) = client.poll()? {
///         println!("{} moved, {} in view", update.moves.len(), view.len());
///     }
///     // Draw, and wait for the game's next frame.
/// }
/// # Ok::<(), nearcast::client::ClientError>(())
/// ```
pub struct Client<S = TcpStream> {
    stream: S,
    view: View,
    /// The view's last update has not been handed out yet.
    untold: bool,
    inbox: Vec<u8>,
    unread: Range<usize>,
    splitter: Splitter,
    builder: FlatBufferBuilder<'static>,
    unsent: Vec<u8>,
    last_refresh: Option<Instant>,
}

impl<S> fmt::Debug for Client<S> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Client").field("me", &self.view.me()).finish_non_exhaustive()
    }
}

impl Client {
    /// Logs in over TCP with `token`, or as a guest, and waits up to ten seconds for the player to
    /// enter the world. The first [`Client::poll`] gives that frame.
    pub fn connect(
        address: impl ToSocketAddrs,
        token: Option<&str>,
    ) -> Result<Client, ClientError> {
        Client::connect_with(address, &Login::new().token(token.unwrap_or_default()))
    }

    /// [`Client::connect`], for a client that asks for more.
    pub fn connect_with(address: impl ToSocketAddrs, login: &Login) -> Result<Client, ClientError> {
        let mut client = Client::over_with(dial(address)?, login)?;
        let began = Instant::now();
        while client.view.map().is_none() {
            let Some((update, _)) = client.wait(LOGIN_WAIT.saturating_sub(began.elapsed()))? else {
                return Err(io::Error::new(ErrorKind::TimedOut, "no answer to the login").into());
            };
            if let Some(violation) = update.violation.clone().filter(|_| !update.enter) {
                return Err(io::Error::new(ErrorKind::InvalidData, violation).into());
            }
        }
        client.untold = true;
        Ok(client)
    }

    /// Like [`Client::poll`], but waits up to `timeout` for a frame.
    pub fn wait(&mut self, timeout: Duration) -> Result<Option<(&Update, &View)>, ClientError> {
        /// Short enough for a due refresh or a blocked write to get its turn.
        const NAP: Duration = Duration::from_millis(50);
        let began = Instant::now();
        while !self.advance()? {
            let left = timeout.saturating_sub(began.elapsed());
            if left.is_zero() {
                return Ok(None);
            }
            self.stream.set_read_timeout(Some(left.min(NAP)))?;
            self.stream.set_nonblocking(false)?;
            let peeked = self.stream.peek(&mut [0]);
            self.stream.set_nonblocking(true)?;
            unless_stalled(peeked)?;
        }
        Ok(Some((self.view.update(), &self.view)))
    }
}

impl<S: Read + Write> Client<S> {
    /// Logs in over a stream of your own, such as TLS or a socket in an event loop, and does not wait
    /// for the answer. No call blocks unless the stream does.
    pub fn over(stream: S, token: Option<&str>) -> Result<Client<S>, ClientError> {
        Client::over_with(stream, &Login::new().token(token.unwrap_or_default()))
    }

    /// [`Client::over`], for a client that asks for more.
    pub fn over_with(stream: S, login: &Login) -> Result<Client<S>, ClientError> {
        let mut client = Client {
            stream,
            view: View::new(),
            untold: false,
            inbox: vec![0; INBOX_BYTES.start],
            unread: 0..0,
            splitter: Splitter::new(FRAME_BYTES),
            builder: FlatBufferBuilder::new(),
            unsent: Vec::new(),
            last_refresh: None,
        };
        client.greet(login)?;
        Ok(client)
    }

    pub(super) fn greet(&mut self, login: &Login) -> Result<(), ClientError> {
        self.request(Request::Hello { version: VERSION, token: &login.token, wants: login.wants })
    }

    /// Goes on over another stream. The view stays as it is until that brings `enter`.
    pub(super) fn replace_stream(&mut self, stream: S) {
        (self.stream, self.unread, self.splitter) = (stream, 0..0, Splitter::new(FRAME_BYTES));
        self.unsent.clear();
        self.view.update.restart(0);
        (self.view.awaits_enter, self.untold) = (true, false);
    }

    pub(super) fn view_mut(&mut self) -> &mut View {
        &mut self.view
    }

    /// Applies the next frame that has arrived, and gives what it changed and the view after it.
    /// Call it until it gives none: in an event loop, whenever the stream is readable or writable.
    pub fn poll(&mut self) -> Result<Option<(&Update, &View)>, ClientError> {
        Ok(self.advance()?.then(|| (self.view.update(), &self.view)))
    }

    /// Asks to move. The step carries the view's reset number unless it was given one.
    pub fn step(&mut self, step: Step) -> Result<(), ClientError> {
        self.request(Request::Step(step.reset(step.reset.unwrap_or(self.view.reset()))))
    }

    /// Sends up to 16 KiB to the game, in order with the steps.
    pub fn send(&mut self, bytes: &[u8]) -> Result<(), ClientError> {
        self.send_seeing(bytes, 0)
    }

    pub(super) fn send_seeing(&mut self, bytes: &[u8], host_tick: u32) -> Result<(), ClientError> {
        if bytes.len() > limits::MESSAGE_BYTES {
            return Err(ClientError::Limit { what: "a message", limit: limits::MESSAGE_BYTES });
        }
        self.request(Request::Message(bytes, host_tick))
    }

    /// Asks for a frame whose [`Update::pong`] is `nonce`.
    pub fn ping(&mut self, nonce: u32) -> Result<(), ClientError> {
        self.request(Request::Ping(nonce))
    }

    /// Asks for the whole view again.
    pub fn refresh(&mut self) -> Result<(), ClientError> {
        self.last_refresh = Some(Instant::now());
        self.request(Request::Refresh)
    }

    /// What the player sees.
    pub fn view(&self) -> &View {
        &self.view
    }

    /// The stream beneath, to register it or set its options. Do not read or write it.
    pub fn stream_mut(&mut self) -> &mut S {
        &mut self.stream
    }

    /// Drops the connection, and keeps the view as it last was.
    pub fn into_view(self) -> View {
        self.view
    }

    /// Whether a frame was applied that the caller has not seen.
    fn advance(&mut self) -> Result<bool, ClientError> {
        if std::mem::take(&mut self.untold) {
            return Ok(true);
        }
        if self.view.update().close.is_none() && !self.apply_next()? {
            self.heal();
            // The server's reason may still be on its way, so a failed write is left to the next read.
            let _ = self.flush();
            return Ok(false);
        }
        if let Some(close) = &self.view.update().close {
            return Err(ClientError::Closed(close.clone()));
        }
        if let Some(nonce) = self.view.update().ping {
            let _ = self.request(Request::Pong(nonce));
        }
        self.heal();
        Ok(true)
    }

    fn apply_next(&mut self) -> Result<bool, ClientError> {
        loop {
            let mut input = &self.inbox[self.unread.clone()];
            let frame = self.splitter.next(&mut input).map_err(|error| {
                let text = format!("not a nearcast server, or a view that needs a cap: {error}");
                io::Error::new(ErrorKind::InvalidData, text)
            })?;
            self.unread.start = self.unread.end - input.len();
            if let Some(frame) = frame {
                // The update carries the violation.
                let _ = self.view.apply(frame);
                return Ok(true);
            }
            if self.unread.end == self.inbox.len() && self.inbox.len() < INBOX_BYTES.end {
                self.inbox.resize(2 * self.inbox.len(), 0);
            }
            match self.stream.read(&mut self.inbox) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                read => match unless_stalled(read)? {
                    None => return Ok(false),
                    Some(0) => return Err(ClientError::Disconnected),
                    Some(count) => self.unread = 0..count,
                },
            }
        }
    }

    fn heal(&mut self) {
        let is_wrong =
            self.view.map().is_some() && !self.view.is_exact() && !self.view.awaits_enter;
        if is_wrong && self.last_refresh.is_none_or(|last| last.elapsed() >= REFRESH_PAUSE) {
            // One that cannot be sent is asked for again after the pause.
            let _ = self.refresh();
        }
    }

    pub(super) fn request(&mut self, request: Request<'_>) -> Result<(), ClientError> {
        self.flush()?;
        let message = request.encode(&mut self.builder);
        if self.unsent.len() + message.len() > UNSENT_BYTES {
            return Err(ClientError::Limit { what: "what waits to be sent", limit: UNSENT_BYTES });
        }
        self.unsent.extend_from_slice(message);
        Ok(self.flush()?)
    }

    fn flush(&mut self) -> io::Result<()> {
        while !self.unsent.is_empty() {
            match unless_stalled(self.stream.write(&self.unsent))? {
                None => return Ok(()),
                Some(0) => return Err(ErrorKind::WriteZero.into()),
                Some(count) => drop(self.unsent.drain(..count)),
            }
        }
        // A TLS stream may hold bytes of its own.
        unless_stalled(self.stream.flush()).map(drop)
    }
}

/// A socket that never blocks.
pub(super) fn dial(address: impl ToSocketAddrs) -> io::Result<TcpStream> {
    let mut stream = Err(io::Error::new(ErrorKind::InvalidInput, "the name has no address"));
    for address in address.to_socket_addrs()? {
        stream = stream.or_else(|_| TcpStream::connect_timeout(&address, LOGIN_WAIT));
    }
    let stream = stream?;
    stream.set_nodelay(true)?;
    stream.set_nonblocking(true)?;
    Ok(stream)
}

/// None where the call is only to be tried again later.
fn unless_stalled<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use ErrorKind::{Interrupted, TimedOut, WouldBlock};
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if matches!(error.kind(), WouldBlock | TimedOut | Interrupted) => Ok(None),
        Err(error) => Err(error),
    }
}
