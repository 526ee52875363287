//! A read-only listener on hyper, with a limit on all that a peer can use up.
//!
//! One thread serves every socket. Answers that take time are made beside it, so they delay no other.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use hyper::body::{Body, Bytes, Frame, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, StatusCode};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, oneshot};
use tokio::{runtime, task};

use super::timed::Timed;
use crate::net::lobby::{Source, gives_way};
use crate::net::transport::listen;

const CONNECTIONS: usize = 64;
/// Browsers send every cookie that any program on `localhost` has set.
const HEAD_BYTES: usize = 32 * 1024;
const HEADERS: usize = 100;
/// For a whole request to arrive, the idle time before it included; likewise for a whole answer.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);
/// How soon accepting is tried again after descriptors ran out.
const RETRY: Duration = Duration::from_millis(100);

pub(super) struct Request {
    /// Still percent-encoded.
    pub(super) path: String,
    pub(super) query: String,
    pub(super) host: String,
}

pub(super) struct Response {
    status: StatusCode,
    kind: &'static str,
    policy: String,
    body: Bytes,
}

impl Response {
    pub(super) fn ok(kind: &'static str, body: impl Into<Bytes>) -> Response {
        Response { status: StatusCode::OK, kind, policy: String::new(), body: body.into() }
    }

    pub(super) fn json(value: &serde_json::Value) -> Response {
        Response::ok("application/json", value.to_string().into_bytes())
    }

    pub(super) fn text(status: StatusCode, text: impl std::fmt::Display) -> Response {
        let body = format!("{text}\n").into_bytes();
        Response { status, ..Response::ok("text/plain; charset=utf-8", body) }
    }

    pub(super) fn bad_request(why: impl std::fmt::Display) -> Response {
        Response::text(StatusCode::BAD_REQUEST, why)
    }

    pub(super) fn not_found(what: impl std::fmt::Display) -> Response {
        Response::text(StatusCode::NOT_FOUND, what)
    }

    /// Adds to a content security policy that otherwise allows nothing.
    pub(super) fn allowing(self, policy: String) -> Response {
        Response { policy, ..self }
    }

    fn finish(self, is_last: bool) -> hyper::http::Result<hyper::Response<Whole>> {
        let Response { status, kind, policy, body } = self;
        let policy = format!(
            "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'{policy}"
        );
        let head = hyper::Response::builder()
            .status(status)
            .header(header::CONTENT_TYPE, kind)
            .header(header::CONTENT_LENGTH, body.len())
            .header(header::ALLOW, "GET, HEAD")
            .header(header::CACHE_CONTROL, "no-store")
            .header(header::X_CONTENT_TYPE_OPTIONS, "nosniff")
            .header("cross-origin-resource-policy", "same-origin")
            .header(header::CONTENT_SECURITY_POLICY, policy);
        let head = if is_last { head.header(header::CONNECTION, "close") } else { head };
        head.body(Whole(Some(body)))
    }
}

/// A body in one piece.
struct Whole(Option<Bytes>);

impl Body for Whole {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Poll::Ready(self.0.take().map(|bytes| Ok(Frame::data(bytes))))
    }
}

pub(super) trait Handler: Send + Sync + 'static {
    /// An answer that costs so little that the sockets' thread makes it, ahead of all that wait.
    fn answer_at_once(&self, request: &Request) -> Option<Response>;
    /// May block.
    fn answer(&self, request: &Request) -> Response;
}

/// Dropping it ends every connection, and waits for the answers that are being made.
pub(super) struct HttpListener {
    address: SocketAddr,
    /// The thread runs until the sender is dropped.
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl HttpListener {
    pub(super) fn start(
        address: SocketAddr,
        patience: Duration,
        handler: impl Handler,
    ) -> io::Result<HttpListener> {
        let (socket, address) = listen(address)?;
        let workers = Arc::new(Semaphore::new(CONNECTIONS));
        let shared =
            Arc::new(Shared { handler: Box::new(handler), patience, workers, requests: 0.into() });
        let ((stop, stopped), (report, started)) = (oneshot::channel(), mpsc::channel());
        // The runtime never leaves this thread: dropping it inside a caller's own would panic.
        let thread = thread::Builder::new().name("nearcast-admin".into()).spawn(move || {
            let _ = match launch(socket, shared) {
                Ok(runtime) => report.send(Ok(())).map(|()| drop(runtime.block_on(stopped))),
                Err(error) => report.send(Err(error)),
            };
        })?;
        let listener = HttpListener { address, running: Some((stop, thread)) };
        started.recv().map_err(io::Error::other)?.map(|()| listener)
    }

    pub(super) fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for HttpListener {
    fn drop(&mut self) {
        let Some((stop, thread)) = self.running.take() else { return };
        drop(stop);
        if thread.join().is_err() {
            tracing::error!("the admin listener panicked");
        }
    }
}

/// What all connections share.
struct Shared {
    handler: Box<dyn Handler>,
    patience: Duration,
    /// Work outlasts a connection that is closed, so the connections' limit does not bound it.
    workers: Arc<Semaphore>,
    requests: AtomicU64,
}

fn launch(socket: std::net::TcpListener, shared: Arc<Shared>) -> io::Result<runtime::Runtime> {
    let mut builder = runtime::Builder::new_current_thread();
    let runtime = builder.enable_io().enable_time().thread_name("nearcast-http").build()?;
    let socket = runtime.block_on(async { TcpListener::from_std(socket) })?;
    runtime.spawn(accept(socket, shared));
    Ok(runtime)
}

struct HttpConnection {
    task: task::JoinHandle<()>,
    source: Source,
    /// The number of its last request among all connections'; 0 for a stranger, which has made none.
    last_request: Arc<AtomicU64>,
}

/// Anyone can make a request, so neither kind may take the other's half of the places.
fn make_room(open: &mut Vec<HttpConnection>) {
    let last_request = |connection: &HttpConnection| connection.last_request.load(Relaxed);
    let strangers = open.iter().enumerate().filter(|(_, it)| last_request(it) == 0);
    let leaver = if strangers.clone().count() >= CONNECTIONS / 2 {
        gives_way(strangers.map(|(index, it)| (index, it.source)))
    } else {
        let others = open.iter().map(last_request).enumerate().filter(|&(_, last)| last != 0);
        others.min_by_key(|&(_, last)| last).map(|(index, _)| index)
    };
    if let Some(index) = leaver {
        open.remove(index).task.abort();
    }
}

async fn accept(socket: TcpListener, shared: Arc<Shared>) {
    let mut open = Vec::<HttpConnection>::new();
    loop {
        let (stream, peer) = match socket.accept().await {
            Ok(accepted) => accepted,
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => continue,
            Err(_) => {
                tokio::time::sleep(RETRY).await;
                continue;
            }
        };
        open.retain(|connection| !connection.task.is_finished());
        if open.len() >= CONNECTIONS {
            make_room(&mut open);
        }
        let last_request = Arc::default();
        let task = task::spawn(converse(stream, Arc::clone(&shared), Arc::clone(&last_request)));
        open.push(HttpConnection { task, source: peer.ip().into(), last_request });
        // So each is read before a burst of others can push it out.
        task::yield_now().await;
    }
}

async fn converse(stream: TcpStream, shared: Arc<Shared>, last_request: Arc<AtomicU64>) {
    let mut stream = Timed::new(stream, shared.patience);
    let service = service_fn(|request| {
        last_request.store(shared.requests.fetch_add(1, Relaxed) + 1, Relaxed);
        respond(request, &shared)
    });
    let connection = http1::Builder::new()
        .max_header_size(HEAD_BYTES)
        .max_buf_size(2 * HEAD_BYTES)
        .max_headers(HEADERS)
        // The stream keeps the time, since hyper has no limit for an answer that is not read.
        .header_read_timeout(None)
        .half_close(true)
        .title_case_headers(true)
        // Queues a large body instead of copying it.
        .writev(true)
        .serve_connection(&mut stream, service);
    // However it ends, hyper has said what could be said.
    let _ = connection.await;
    stream.linger().await;
}

async fn respond(
    request: hyper::Request<Incoming>,
    shared: &Arc<Shared>,
) -> hyper::http::Result<hyper::Response<Whole>> {
    if !matches!(*request.method(), Method::GET | Method::HEAD) {
        let text = "this listener is read-only";
        return Response::text(StatusCode::METHOD_NOT_ALLOWED, text).finish(true);
    }
    // No body is read, so nothing after one could be told from a request.
    let has_body = !request.body().is_end_stream();
    let host = request.headers().get(header::HOST).map_or(Ok(""), HeaderValue::to_str);
    let request = Request {
        path: request.uri().path().to_owned(),
        query: request.uri().query().unwrap_or_default().to_owned(),
        host: host.unwrap_or("?").to_owned(),
    };
    if let Some(response) = shared.handler.answer_at_once(&request) {
        return response.finish(has_body);
    }
    let (permit, shared) = (Arc::clone(&shared.workers).acquire_owned().await, Arc::clone(shared));
    let work = task::spawn_blocking(move || {
        let _permit = permit;
        shared.handler.answer(&request)
    });
    let failed = |_| Response::text(StatusCode::INTERNAL_SERVER_ERROR, "no answer could be made");
    work.await.unwrap_or_else(failed).finish(has_body)
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::TcpStream;
    use std::time::Instant;

    use parking_lot::RwLock;

    use super::*;

    const LARGE: usize = 64 << 20;

    /// Answers `/quick` at once, and all else with [`LARGE`] bytes when the lock is free.
    struct Gated(Arc<RwLock<()>>);

    impl Handler for Gated {
        fn answer_at_once(&self, request: &Request) -> Option<Response> {
            (request.path == "/quick").then(|| Response::text(StatusCode::OK, "ok"))
        }

        fn answer(&self, _: &Request) -> Response {
            drop(self.0.read());
            Response::ok("text/plain", vec![0; LARGE])
        }
    }

    fn start(patience: Duration) -> (HttpListener, Arc<RwLock<()>>) {
        let (address, gate) = (([127, 0, 0, 1], 0).into(), Arc::default());
        (HttpListener::start(address, patience, Gated(Arc::clone(&gate))).unwrap(), gate)
    }

    fn send(listener: &HttpListener, bytes: &str) -> TcpStream {
        let mut stream = TcpStream::connect(listener.address()).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(bytes.as_bytes()).unwrap();
        stream
    }

    #[test]
    fn a_trickled_request_and_an_unread_answer_run_out_of_time() {
        let patience = Duration::from_millis(300);
        let ((listener, _), began) = (start(patience), Instant::now());
        let mut deaf = send(&listener, "GET /large HTTP/1.1\r\n\r\n");
        let mut trickle = send(&listener, "GET /");
        while trickle.write_all(b"a").is_ok() {
            assert!(began.elapsed() < PATIENCE);
            thread::sleep(patience / 10);
        }
        assert!(began.elapsed() >= patience);
        deaf.read_exact(&mut [0]).unwrap();
        thread::sleep(3 * patience);
        assert!(io::copy(&mut deaf, &mut io::sink()).unwrap() < LARGE as u64);
    }

    #[test]
    fn answers_that_block_do_not_hold_up_a_quick_one() {
        let (listener, gate) = start(PATIENCE);
        let _shut = gate.write();
        let ask = |path| send(&listener, &format!("HEAD {path} HTTP/1.0\r\n\r\n"));
        let _blocked = Vec::from_iter((0..2 * CONNECTIONS).map(|_| ask("/large")));
        assert!(io::read_to_string(ask("/quick")).unwrap().contains("200 OK"));
    }
}
