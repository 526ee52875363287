//! As much HTTP/1.1 as a read-only listener needs, with a limit on all that a peer can use up.
//!
//! `httparse` reads the requests. Each connection has a thread, so a slow one delays no other.

use std::borrow::Cow;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use mio::net::TcpListener;
use mio::{Events, Interest, Poll, Token};

const CONNECTIONS: usize = 64;
/// Browsers send every cookie that any program on `localhost` has set.
const HEAD_BYTES: usize = 32 * 1024;
const HEADERS: usize = 100;
/// For a whole request to arrive, the idle time before it included; likewise for a whole answer.
const PATIENCE: Duration = Duration::from_secs(30);
/// How often accepting is tried without an event: none comes after descriptors ran out.
const RETRY: Duration = Duration::from_millis(100);

pub(super) struct Request<'a> {
    /// Still percent-encoded.
    pub(super) path: &'a str,
    pub(super) query: &'a str,
    pub(super) host: &'a str,
}

pub(super) struct Response {
    status: &'static str,
    kind: &'static str,
    policy: Cow<'static, str>,
    body: Cow<'static, [u8]>,
}

impl Response {
    pub(super) fn ok(kind: &'static str, body: impl Into<Cow<'static, [u8]>>) -> Response {
        Response { status: "200 OK", kind, policy: "".into(), body: body.into() }
    }

    pub(super) fn json(value: &serde_json::Value) -> Response {
        Response::ok("application/json", value.to_string().into_bytes())
    }

    pub(super) fn text(status: &'static str, text: impl std::fmt::Display) -> Response {
        let body = format!("{text}\n").into_bytes();
        Response { status, ..Response::ok("text/plain; charset=utf-8", body) }
    }

    pub(super) fn bad_request(why: impl std::fmt::Display) -> Response {
        Response::text("400 Bad Request", why)
    }

    pub(super) fn not_found(what: impl std::fmt::Display) -> Response {
        Response::text("404 Not Found", what)
    }

    /// Adds to a content security policy that otherwise allows nothing.
    pub(super) fn allowing(self, policy: String) -> Response {
        Response { policy: policy.into(), ..self }
    }

    fn head(&self, is_last: bool) -> String {
        let Response { status, kind, policy, body } = self;
        format!(
            "HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {}\r\nConnection: {}\r\n\
             Allow: GET, HEAD\r\nCache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n\
             Cross-Origin-Resource-Policy: same-origin\r\n\
             Content-Security-Policy: default-src 'none'; base-uri 'none'; form-action 'none'; \
             frame-ancestors 'none'{policy}\r\n\r\n",
            body.len(),
            if is_last { "close" } else { "keep-alive" },
        )
    }
}

type Handler = dyn Fn(&Request<'_>) -> Response + Send + Sync;

/// Dropping it ends every connection, and waits for their threads.
pub(super) struct Listener {
    address: SocketAddr,
    is_stopping: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Listener {
    pub(super) fn start(
        address: SocketAddr,
        handler: impl Fn(&Request<'_>) -> Response + Send + Sync + 'static,
    ) -> io::Result<Listener> {
        let (mut socket, poll) = (TcpListener::bind(address)?, Poll::new()?);
        poll.registry().register(&mut socket, Token(0), Interest::READABLE)?;
        let (address, is_stopping) = (socket.local_addr()?, Arc::new(AtomicBool::new(false)));
        let (flag, handler): (_, Arc<Handler>) = (Arc::clone(&is_stopping), Arc::new(handler));
        let thread = thread::Builder::new()
            .name("nearcast-admin".into())
            .spawn(move || accept(&socket, poll, &handler, &flag))?;
        Ok(Listener { address, is_stopping, thread: Some(thread) })
    }

    pub(super) fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.is_stopping.store(true, Relaxed);
        if self.thread.take().is_some_and(|thread| thread.join().is_err()) {
            tracing::error!("the admin listener panicked");
        }
    }
}

fn accept(socket: &TcpListener, mut poll: Poll, handler: &Arc<Handler>, is_stopping: &AtomicBool) {
    let (mut events, mut open) = (Events::with_capacity(1), Vec::<Connection>::new());
    while !is_stopping.load(Relaxed) {
        open.retain(|connection| !connection.thread.is_finished());
        let Ok((stream, _)) = socket.accept() else {
            // An interrupted wait is only a shorter one.
            let _ = poll.poll(&mut events, Some(RETRY));
            continue;
        };
        // The oldest makes room, so that idle connections cannot keep a health check out.
        if open.len() >= CONNECTIONS {
            open.remove(0).end();
        }
        open.extend(Connection::start(stream.into(), Arc::clone(handler)));
    }
    open.into_iter().for_each(Connection::end);
}

struct Connection {
    stream: Arc<TcpStream>,
    thread: JoinHandle<()>,
}

impl Connection {
    fn start(stream: TcpStream, handler: Arc<Handler>) -> io::Result<Connection> {
        stream.set_nonblocking(false)?;
        stream.set_nodelay(true)?;
        let stream = Arc::new(stream);
        let own = Arc::clone(&stream);
        let thread = thread::Builder::new().name("nearcast-http".into()).spawn(move || {
            // However it ends, there is no one left to tell.
            let _ = converse(&own, &*handler);
            let _ = own.shutdown(Shutdown::Both);
        })?;
        Ok(Connection { stream, thread })
    }

    fn end(self) {
        let _ = self.stream.shutdown(Shutdown::Both);
        let _ = self.thread.join();
    }
}

fn converse(stream: &TcpStream, handler: &Handler) -> io::Result<()> {
    let (mut received, mut timed) = (Vec::new(), Timed::new(stream));
    loop {
        let Some(Turn { response, used, is_head, is_last }) = turn(&received, handler) else {
            let mut piece = [0; 4096];
            match timed.read(&mut piece) {
                Ok(0) => return Ok(()),
                Ok(count) => received.extend_from_slice(&piece[..count]),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
            continue;
        };
        timed = Timed::new(stream);
        timed.write_all(response.head(is_last).as_bytes())?;
        timed.write_all(if is_head { &[] } else { &response.body })?;
        if is_last {
            // Closing with bytes unread would reset the connection, and the answer could be lost.
            stream.shutdown(Shutdown::Write)?;
            return io::copy(&mut timed.take(1 << 20), &mut io::sink()).map(drop);
        }
        received.drain(..used);
        timed = Timed::new(stream);
    }
}

struct Turn {
    response: Response,
    used: usize,
    is_head: bool,
    is_last: bool,
}

/// The answer to the request that `received` starts with; none while more of it is to come.
fn turn(received: &[u8], handler: &Handler) -> Option<Turn> {
    let refuse = |response| Some(Turn { response, used: 0, is_head: false, is_last: true });
    let mut headers = [httparse::EMPTY_HEADER; HEADERS];
    let mut parsed = httparse::Request::new(&mut headers);
    let used = match parsed.parse(&received[..received.len().min(HEAD_BYTES)]) {
        Ok(httparse::Status::Complete(used)) => used,
        Ok(httparse::Status::Partial) if received.len() < HEAD_BYTES => return None,
        Ok(httparse::Status::Partial) | Err(httparse::Error::TooManyHeaders) => {
            let text = format!("a request may have {HEAD_BYTES} bytes and {HEADERS} headers");
            return refuse(Response::text("431 Request Header Fields Too Large", text));
        }
        Err(error) => return refuse(Response::bad_request(format!("not HTTP: {error}"))),
    };
    let header = |name: &str| {
        let found = parsed.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name))?;
        Some(str::from_utf8(found.value).unwrap_or("?").trim())
    };
    if !matches!(parsed.method, Some("GET" | "HEAD")) {
        return refuse(Response::text("405 Method Not Allowed", "this listener is read-only"));
    }
    let target = parsed.path.unwrap_or_default();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let response = handler(&Request { path, query, host: header("host").unwrap_or_default() });
    // No body is read, so nothing after one could be told from a request.
    let has_body = header("transfer-encoding").is_some()
        || header("content-length").is_some_and(|length| length != "0");
    let says_close = header("connection").is_some_and(|it| it.eq_ignore_ascii_case("close"));
    let is_last = has_body || says_close || parsed.version == Some(0);
    Some(Turn { response, used, is_head: parsed.method == Some("HEAD"), is_last })
}

/// A stream with one deadline for all calls: a timeout for each would let a trickle go on for ever.
struct Timed<'a> {
    stream: &'a TcpStream,
    deadline: Instant,
}

impl Timed<'_> {
    fn new(stream: &TcpStream) -> Timed<'_> {
        Timed { stream, deadline: Instant::now() + PATIENCE }
    }

    fn left(&self) -> io::Result<Option<Duration>> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        if left.is_zero() { Err(ErrorKind::TimedOut.into()) } else { Ok(Some(left)) }
    }
}

impl Read for Timed<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.stream.set_read_timeout(self.left()?)?;
        self.stream.read(bytes)
    }
}

impl Write for Timed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.set_write_timeout(self.left()?)?;
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
