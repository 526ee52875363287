//! The game's end of a backend link, over a blocking socket.

use std::collections::{HashMap, VecDeque};
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Instant;

use flatbuffers::{FlatBufferBuilder, UnionWIPOffset, Vector, WIPOffset};

use crate::schema::backend::*;
use crate::schema::frame::CloseCode;
use crate::{PATIENCE, SECRET};

/// Adds a request to the next batch, and gives its id. It is about an id, a map's name, or both.
macro_rules! put {
    ($peer:expr, $about:expr, $body:ident($args:ident { $($field:ident: $value:expr),* $(,)? })) => {{
        #[allow(clippy::needless_update)]
        let args = $args { $($field: $value,)* ..Default::default() };
        let body = $body::create(&mut $peer.out, &args).as_union_value();
        $peer.put($about.into(), Body::$body, body)
    }};
}

/// Sends the batch with this request, and gives its answer.
macro_rules! ask {
    ($peer:expr, $($request:tt)*) => {{
        let id = put!($peer, $($request)*);
        $peer.answer(id)
    }};
}

pub struct About(u64, Option<&'static str>);

impl From<u64> for About {
    fn from(entity: u64) -> About {
        About(entity, None)
    }
}

impl From<&'static str> for About {
    fn from(map: &'static str) -> About {
        About(0, Some(map))
    }
}

impl From<(u64, &'static str)> for About {
    fn from((entity, map): (u64, &'static str)) -> About {
        About(entity, Some(map))
    }
}

pub trait Stream: Read + Write + Send {}
impl<S: Read + Write + Send> Stream for S {}

pub struct Peer {
    pub stream: Box<dyn Stream>,
    pub out: FlatBufferBuilder<'static>,
    requests: Vec<WIPOffset<Request<'static>>>,
    pub last_id: u64,
    pub answers: HashMap<u64, Answer<'static>>,
    pub events: VecDeque<Event<'static>>,
    pub events_done: u64,
    pub missed: u64,
    pub tick: u64,
}

pub fn socket(address: SocketAddr) -> TcpStream {
    let stream = TcpStream::connect(address).unwrap();
    stream.set_nodelay(true).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream
}

pub fn hello(version: u32, secret: &str, no_moves: bool) -> Vec<u8> {
    hello_with(secret, HelloArgs { version, no_moves, ..HelloArgs::default() })
}

pub fn hello_with(secret: &str, args: HelloArgs<'static>) -> Vec<u8> {
    let mut out = FlatBufferBuilder::new();
    let secret = Some(out.create_vector(secret.as_bytes()));
    let hello = Some(Hello::create(&mut out, &HelloArgs { secret, ..args }));
    let batch = Batch::create(&mut out, &BatchArgs { hello, ..Default::default() });
    out.finish_size_prefixed(batch, None);
    out.finished_data().to_vec()
}

pub fn ids(answer: Answer<'_>) -> Vec<u64> {
    assert_eq!(answer.refusal(), None);
    let mut ids: Vec<u64> =
        answer.entities().unwrap_or_default().iter().map(|it| it.id()).collect();
    ids.sort_unstable();
    ids
}

impl Peer {
    /// One that has not said hello.
    pub fn over(stream: impl Stream + 'static) -> Peer {
        Peer {
            stream: Box::new(stream),
            out: FlatBufferBuilder::new(),
            requests: Vec::new(),
            last_id: 0,
            answers: HashMap::new(),
            events: VecDeque::new(),
            events_done: 0,
            missed: 0,
            tick: 0,
        }
    }

    pub fn link(address: SocketAddr) -> Peer {
        let mut peer = Peer::over(socket(address));
        peer.greet(false);
        peer
    }

    /// Says hello under a name, and leaves the first report unread.
    pub fn named(address: SocketAddr, name: &str, maps: &[&str], kinds: &[EventKind]) -> Peer {
        let mut out = FlatBufferBuilder::new();
        let maps = Vec::from_iter(maps.iter().map(|map| out.create_string(map)));
        let hello = HelloArgs {
            version: 1,
            secret: Some(out.create_vector(SECRET.as_bytes())),
            name: Some(out.create_string(name)),
            maps: Some(out.create_vector(&maps)),
            kinds: Some(out.create_vector(kinds)),
            ..Default::default()
        };
        let hello = Some(Hello::create(&mut out, &hello));
        let batch = Batch::create(&mut out, &BatchArgs { hello, ..Default::default() });
        out.finish_size_prefixed(batch, None);
        let mut peer = Peer::over(socket(address));
        peer.write(out.finished_data());
        peer
    }

    pub fn greet(&mut self, no_moves: bool) -> Welcome<'static> {
        self.write(&hello(1, SECRET, no_moves));
        let welcome = self.read().welcome().unwrap();
        self.last_id = welcome.last_request();
        welcome
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.stream.write_all(bytes).unwrap();
    }

    pub fn bytes(&mut self, bytes: impl AsRef<[u8]>) -> Option<WIPOffset<Vector<'static, u8>>> {
        Some(self.out.create_vector(bytes.as_ref()))
    }

    pub fn text(&mut self, text: &str) -> Option<WIPOffset<&'static str>> {
        Some(self.out.create_string(text))
    }

    pub fn shape(&mut self, shape: ShapeArgs<'_>) -> Option<WIPOffset<Shape<'static>>> {
        Some(Shape::create(&mut self.out, &shape))
    }

    pub fn circle(&mut self, at: &Point, radius: u32) -> Option<WIPOffset<Shape<'static>>> {
        self.shape(ShapeArgs { at: Some(at), radius, ..Default::default() })
    }

    pub fn put(&mut self, about: About, body_type: Body, body: WIPOffset<UnionWIPOffset>) -> u64 {
        // After u64::MAX it gives 0, for a request that wants no answer.
        self.last_id = self.last_id.wrapping_add(1);
        let (id, map) = (self.last_id, about.1.and_then(|map| self.text(map)));
        let request = RequestArgs { id, entity: about.0, map, body_type, body: Some(body) };
        self.requests.push(Request::create(&mut self.out, &request));
        id
    }

    pub fn take_batch(&mut self, prompt: bool) -> Vec<u8> {
        let requests = Some(self.out.create_vector(&std::mem::take(&mut self.requests)));
        let batch = BatchArgs { hello: None, requests, prompt, events_done: self.events_done };
        let batch = Batch::create(&mut self.out, &batch);
        self.out.finish_size_prefixed(batch, None);
        let bytes = self.out.finished_data().to_vec();
        self.out.reset();
        bytes
    }

    pub fn flush(&mut self, prompt: bool) {
        let batch = self.take_batch(prompt);
        self.write(&batch);
    }

    /// The report is leaked, so that tests can keep its parts.
    pub fn read(&mut self) -> Report<'static> {
        let mut bytes = vec![0; 4];
        self.stream.read_exact(&mut bytes).unwrap();
        bytes.resize(4 + u32::from_le_bytes(bytes[..].try_into().unwrap()) as usize, 0);
        self.stream.read_exact(&mut bytes[4..]).unwrap();
        let report = flatbuffers::size_prefixed_root::<Report>(bytes.leak()).unwrap();
        for answer in report.answers().unwrap_or_default() {
            assert!(self.answers.insert(answer.request(), answer).is_none(), "twice: {answer:?}");
        }
        self.events.extend(report.events().unwrap_or_default());
        self.missed += report.missed();
        self.tick = self.tick.max(report.tick());
        report
    }

    #[track_caller]
    pub fn until(&mut self, holds: impl Fn(&Peer) -> bool) {
        let began = Instant::now();
        while !holds(self) {
            assert!(began.elapsed() < PATIENCE, "not among {:?}", self.events);
            assert_eq!(self.read().close(), None);
        }
    }

    #[track_caller]
    pub fn answer(&mut self, id: u64) -> Answer<'static> {
        self.flush(true);
        self.until(|peer| peer.answers.contains_key(&id));
        self.answers.remove(&id).unwrap()
    }

    /// Waits until queries show all that was asked so far, none of which may have been refused.
    #[track_caller]
    pub fn settle(&mut self) {
        ask!(self, 0, Settle(SettleArgs {}));
        for (_, answer) in self.answers.drain() {
            assert_eq!(answer.refusal(), None, "request {}", answer.request());
        }
        assert_eq!(self.events.iter().find(|it| it.kind() == EventKind::Refused), None);
    }

    /// Takes out the first event of this kind about `entity`.
    #[track_caller]
    pub fn event(&mut self, kind: EventKind, entity: u64) -> Event<'static> {
        let is_it = |event: &Event<'_>| (event.kind(), event.entity()) == (kind, entity);
        self.flush(false);
        self.until(|peer| peer.events.iter().any(is_it));
        self.events.remove(self.events.iter().position(is_it).unwrap()).unwrap()
    }

    /// Reads to the end of the connection, and gives the reason.
    #[track_caller]
    pub fn closed(&mut self) -> (CloseCode, &'static str) {
        let began = Instant::now();
        loop {
            assert!(began.elapsed() < PATIENCE, "the connection stays open");
            if let Some(close) = self.read().close() {
                assert_eq!(self.stream.read(&mut [0]).unwrap(), 0);
                return (close.code(), close.text().unwrap());
            }
        }
    }

    pub fn spawn(
        &mut self,
        about: (u64, &'static str),
        kind: nearcast::Kind,
        x: i32,
        y: i32,
    ) -> u64 {
        let kind = crate::schema::frame::Kind(kind as u8);
        put!(self, about, Spawn(SpawnArgs { kind: Some(kind), at: Some(&Point::new(x, y)) }))
    }

    pub fn pos(&mut self, entity: u64) -> (i32, i32) {
        let answer = ask!(self, entity, Query(QueryArgs { question: Question::Get }));
        let at = answer.entities().unwrap().get(0).at().unwrap();
        (at.x(), at.y())
    }

    /// Every page of the world's entities.
    pub fn list(&mut self, count: u32) -> Vec<Entity<'static>> {
        let mut all = Vec::new();
        loop {
            let after = all.last().map(Entity::id);
            let page = ask!(self, 0, ListEntities(ListEntitiesArgs { after: after, count: count }));
            all.extend(page.entities().unwrap_or_default());
            if !page.more() {
                return all;
            }
        }
    }
}
