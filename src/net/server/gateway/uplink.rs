//! A gateway's link to one server, from dialling to its end, and again. It knows a session only by a
//! key, under a number that it never uses twice.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::event::Event;
use mio::{Registry, Token};

use super::link::{self, GatewayLink};
use crate::net::directory::DirectoryFeed;
use crate::net::live::Live;
use crate::net::server::slots::{Key, Slots};
use crate::net::session::Secret;
use crate::net::transport::{Connection, ReadBuffer, Trust};
use crate::wire::control::CloseCode;
use crate::wire::gateway::{CLUSTER_VERSION, Head, parts};
use crate::wire::generated::frame;
use crate::wire::generated::gateway::PartKind;
use crate::wire::link_error::LinkError;

/// The longest batch from the server: a full one, and the longest frame.
const BATCH_BYTES: usize = link::FRAME_BYTES + (2 << 20);
/// The server is told what waits for the clients whenever that has changed by this much.
const REPORT_BYTES: usize = 256 << 10;
/// With this much unsent on the link, no client is read.
const BACKLOG_BYTES: usize = 4 << 20;
const WELCOME_TIMEOUT: Duration = Duration::from_secs(10);
/// Players feel every millisecond of this after a restart, and a refused connect costs next to nothing.
const REDIAL: Duration = Duration::from_millis(20);
/// For a server that answers and says no.
const REDIAL_AFTER_REFUSAL: Duration = Duration::from_millis(500);
/// A machine that has restarted says so only when it is written to.
const LONGEST_SILENCE: Duration = Duration::from_secs(1);

pub(crate) enum Destination {
    Server(SocketAddr),
    Cluster(DirectoryFeed),
}

/// What a gateway links to.
pub(crate) struct LinkTarget {
    pub(crate) destination: Destination,
    pub(crate) secret: Secret,
    pub(crate) trust: Option<Trust>,
    /// How long clients are held while the server is away. With none, the gateway ends with its link.
    pub(crate) reconnect: Option<Duration>,
}

/// What the server said in its welcome.
#[derive(Clone, Copy)]
pub(super) struct ServerTerms {
    pub(super) loopback_only: bool,
    pub(super) can_reopen: bool,
    idle_timeout: Duration,
}

pub(super) struct Uplink {
    target: Live<LinkTarget>,
    pub(super) address: SocketAddr,
    /// Of a cluster's host; 0 for a server.
    incarnation: u64,
    registry: Arc<Registry>,
    pub(super) token: Token,
    pub(super) outage: Option<Outage>,
    /// None between a failure and the next try.
    link: Option<GatewayLink>,
    phase: UplinkPhase,
    /// The sessions that it carries, by their numbers on the link.
    sessions: Slots<Key>,
    /// When it was dialled or, once up, when its last batch came.
    heard: Instant,
    /// Of the next try or, once up, the next sign of life.
    due: Instant,
}

/// A time without a link.
pub(super) struct Outage {
    pub(super) since: Instant,
    /// The last that was logged.
    pub(super) cause: String,
}

#[derive(Clone, Copy)]
enum UplinkPhase {
    Dialling,
    Greeting,
    Up(ServerTerms),
}

impl Uplink {
    /// It dials in its first [`settle`](Self::settle). Its socket's events come with `token`.
    pub(super) fn new(
        target: Live<LinkTarget>,
        (address, incarnation): (SocketAddr, u64),
        registry: Arc<Registry>,
        token: Token,
    ) -> Uplink {
        let (now, phase) = (Instant::now(), UplinkPhase::Dialling);
        let sessions = Slots::new();
        Uplink {
            target,
            address,
            incarnation,
            registry,
            token,
            outage: None,
            link: None,
            phase,
            sessions,
            heard: now,
            due: now,
        }
    }

    /// None unless the link is up.
    pub(super) fn terms(&self) -> Option<ServerTerms> {
        if let UplinkPhase::Up(terms) = self.phase { Some(terms) } else { None }
    }

    /// It is up, and has answered its last sign of life.
    pub(super) fn is_lively(&self) -> bool {
        self.terms().is_some() && self.heard.elapsed() < LONGEST_SILENCE * 3 / 2
    }

    pub(super) fn is_backed_up(&self) -> bool {
        self.link.as_ref().is_some_and(|link| link.connection.backlog() > BACKLOG_BYTES)
    }

    /// Starts to carry `session`, and gives its number on the link. The link must be up.
    pub(super) fn open(&mut self, session: Key, (kind, bytes): (PartKind, &[u8])) -> Key {
        let tag = self.sessions.insert(session);
        self.push(tag, kind, bytes);
        tag
    }

    pub(super) fn push(&mut self, tag: Key, kind: PartKind, bytes: &[u8]) {
        self.link.iter_mut().for_each(|link| link.push(tag.0, kind, [bytes]));
    }

    /// Tells the server that the session has left. What it still sends for it is dropped.
    pub(super) fn close(&mut self, tag: Key) {
        if self.sessions.remove(tag).is_some() {
            self.push(tag, PartKind::Lost, &[]);
        }
    }

    /// The server has ended the session, and knows that it is gone.
    pub(super) fn forget(&mut self, tag: Key) {
        self.sessions.remove(tag);
    }

    /// To be called after any error. Gives the sessions that it carried, and dials again soon.
    pub(super) fn hang_up(&mut self, error: &LinkError) -> Vec<Key> {
        let is_refusal = self.terms().is_none() && error.code.is_some();
        self.due = Instant::now() + if is_refusal { REDIAL_AFTER_REFUSAL } else { REDIAL };
        (self.link, self.phase) = (None, UplinkPhase::Dialling);
        std::mem::replace(&mut self.sessions, Slots::new()).values().copied().collect()
    }

    pub(super) fn ready(&mut self, event: &Event) -> Result<(), LinkError> {
        Ok(self.link.as_mut().map_or(Ok(()), |link| link.connection.ready(event))?)
    }

    /// Reads once, and gives `act` each part with the session that it is about.
    pub(super) fn receive(
        &mut self,
        buffer: &mut ReadBuffer,
        mut act: impl FnMut(Key, PartKind, &[u8]) -> Result<(), LinkError>,
    ) -> Result<(), LinkError> {
        let is_dialling = matches!(self.phase, UplinkPhase::Dialling);
        let Some(link) = self.link.as_mut().filter(|_| !is_dialling) else { return Ok(()) };
        link.receive(buffer, |_, batch| {
            self.heard = Instant::now();
            if let Some(welcome) = batch.welcome() {
                if welcome.incarnation() != self.incarnation {
                    // No refusal: the directory is about to say that its term is over.
                    return Err(LinkError {
                        code: None,
                        text: "it is not the host that etcd lists".into(),
                    });
                }
                self.phase = UplinkPhase::Up(ServerTerms {
                    loopback_only: welcome.loopback_only(),
                    can_reopen: welcome.can_reopen(),
                    idle_timeout: Duration::from_millis(welcome.idle_ms().into()),
                });
            }
            for part in parts(batch) {
                let (part, bytes) = part?;
                if let Some(&mut session) = self.sessions.get_mut(Key(part.session())) {
                    act(session, part.kind(), bytes)?;
                }
            }
            batch.close().map(reason).map_or(Ok(()), |(code, text)| Err(LinkError::new(code, text)))
        })
    }

    /// Ends a turn in which `unsent` bytes wait for the clients, and says how soon it needs the next.
    pub(super) fn settle(&mut self, unsent: usize) -> Result<Duration, LinkError> {
        let now = Instant::now();
        let Some(link) = &mut self.link else {
            if now >= self.due {
                self.dial(now)?;
            }
            return Ok(self.due.saturating_duration_since(now));
        };
        match self.phase {
            UplinkPhase::Dialling if link.connection.is_established()? => {
                let (secret, reconnects) = (&self.target.secret, self.target.reconnect.is_some());
                let cluster_version = match self.target.destination {
                    Destination::Server(_) => 0,
                    Destination::Cluster(_) => CLUSTER_VERSION,
                };
                link.send(Head::Hello { secret: secret.expose(), reconnects, cluster_version });
                self.phase = UplinkPhase::Greeting;
            }
            UplinkPhase::Dialling | UplinkPhase::Greeting => {}
            UplinkPhase::Up(terms) => {
                if unsent.abs_diff(link.unsent_beyond) >= REPORT_BYTES {
                    link.unsent_beyond = unsent;
                    let bytes = u32::try_from(unsent).unwrap_or(u32::MAX);
                    link.push(0, PartKind::Backlog, [&bytes.to_le_bytes()[..]]);
                }
                if now >= self.due {
                    // Only an empty batch is answered.
                    link.flush()?;
                    link.send(Head::None);
                    self.due = now + LONGEST_SILENCE.min(terms.idle_timeout / 4);
                }
            }
        }
        link.flush()?;
        let silence = now - self.heard;
        let timeout = |text| Err(LinkError::new(CloseCode::Timeout, text));
        match self.phase {
            UplinkPhase::Greeting | UplinkPhase::Up(_) if link.connection.is_readable() => {
                Ok(Duration::ZERO)
            }
            UplinkPhase::Up(terms) if silence > terms.idle_timeout => {
                timeout("the server was silent for too long")
            }
            UplinkPhase::Up(_) => Ok(self.due - now),
            _ if silence < WELCOME_TIMEOUT => Ok(WELCOME_TIMEOUT - silence),
            _ => timeout("no answer; is that the server's gateway listener?"),
        }
    }

    fn dial(&mut self, now: Instant) -> io::Result<()> {
        self.target.refresh();
        let mut connection = Connection::dial(self.address, self.target.trust.as_ref())?;
        connection.register(&self.registry, self.token)?;
        (self.link, self.heard) = (Some(GatewayLink::new(connection, BATCH_BYTES)), now);
        Ok(())
    }
}

pub(super) fn reason(close: frame::Close<'_>) -> (CloseCode, &str) {
    (CloseCode::from_code(close.code().0).unwrap_or(CloseCode::Other), close.text().unwrap_or(""))
}
