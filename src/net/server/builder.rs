//! Sets a server up, and starts its threads.

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::RwLock;

use super::Server;
use super::accept::Acceptor;
use super::admission::{Admission, GATEWAY_LINKS};
use super::edge::Edge;
use super::front::Front;
use super::gateway::{GatewayTerms, Hub};
use super::limits::ServerLimits;
use super::logins::{Logins, Tickets};
use super::route::Route;
use super::saved::{SavedSessions, Standing};
use super::sessions::Sessions;
use super::shared::Shared;
use super::stats::Counters;
use crate::base::entity::MapId;
use crate::base::error::{Error, Result};
use crate::base::wants::Wants;
use crate::net::live::Live;
use crate::net::member::Member;
use crate::net::session::{Holders, Secret, Secrets, TokenKey};
use crate::net::threads::{Reactor, Threads};
use crate::net::transport::Listener;
use crate::world::{Section, World};

/// A server's settings. It needs a listener, and logins or guests.
#[derive(Clone, Debug)]
#[must_use]
pub struct ServerBuilder {
    front: Front,
    logins: Logins,
    public_guests: bool,
    sends_terrain: bool,
    gateway: Option<(SocketAddr, Result<Secret>)>,
}

impl ServerBuilder {
    fn new() -> ServerBuilder {
        ServerBuilder {
            front: Front::default(),
            logins: Logins {
                secrets: None,
                guest_map: None,
                grace: Duration::from_secs(30),
                member: None,
            },
            public_guests: false,
            sends_terrain: true,
            gateway: None,
        }
    }

    /// Takes TCP clients here. Each call adds a listener; port 0 picks a free port.
    pub fn listen(mut self, address: impl Into<SocketAddr>) -> ServerBuilder {
        self.front.tcp.push(address.into());
        self
    }

    /// Takes WebSocket clients here. A browser may connect only from a page on one of `origins`, such
    /// as `https://play.example.com`, or `*` for any. Each call adds a listener.
    pub fn websocket(
        mut self,
        address: impl Into<SocketAddr>,
        origins: impl IntoIterator<Item = impl Into<String>>,
    ) -> ServerBuilder {
        self.front.websocket.push((address.into(), origins.into_iter().map(Into::into).collect()));
        self
    }

    /// Takes links from gateways that show `secret`, of 16 to 1,024 bytes.
    pub fn gateway(
        self,
        address: impl Into<SocketAddr>,
        secret: impl AsRef<[u8]>,
    ) -> ServerBuilder {
        ServerBuilder { gateway: Some((address.into(), Secret::new(secret.as_ref()))), ..self }
    }

    /// Every listener speaks TLS, and nothing else.
    #[cfg(feature = "tls")]
    pub fn tls(self, tls: super::Tls) -> ServerBuilder {
        ServerBuilder { front: Front { tls: Some(tls), ..self.front }, ..self }
    }

    /// The threads that serve clients' sockets, and as many for gateway links if there are any. Half
    /// the cores by default.
    pub fn io_threads(mut self, threads: usize) -> ServerBuilder {
        self.front.io_threads = threads;
        self
    }

    /// Lets in those with a token signed by `key`. The game spawns the player that it names first.
    pub fn logins(mut self, key: TokenKey) -> ServerBuilder {
        self.logins.secrets = Some(key.secret().clone().into());
        self
    }

    /// Lets in those with no token. Each is spawned on a random free tile of `map`, and despawned when
    /// its connection ends.
    pub fn guests(mut self, map: MapId) -> ServerBuilder {
        self.logins.guest_map = Some(map);
        self
    }

    /// Without this, a server with guests refuses to start on any address but loopback.
    pub fn allow_public_guests(self) -> ServerBuilder {
        ServerBuilder { public_guests: true, ..self }
    }

    /// How long a logged-in player stays after its connection ends, before it is despawned. 30 s by
    /// default; `Duration::MAX` leaves that to the game.
    pub fn grace(mut self, grace: Duration) -> ServerBuilder {
        self.logins.grace = grace;
        self
    }

    /// Whether a client may ask for its map's terrain. On by default. Either way it is told of the
    /// tiles that the game sets.
    pub fn send_terrain(self, on: bool) -> ServerBuilder {
        ServerBuilder { sends_terrain: on, ..self }
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: ServerLimits) -> ServerBuilder {
        self.front.limits = limits;
        self
    }

    /// For the command, which sets up a server's listeners and a gateway's in one way.
    #[cfg(feature = "cli")]
    pub(crate) fn front(self, front: Front) -> ServerBuilder {
        ServerBuilder { front, ..self }
    }

    /// It serves one host of a cluster, which says where guests join.
    #[cfg(feature = "cluster")]
    pub(crate) fn member(mut self, member: Arc<Member>) -> ServerBuilder {
        (self.logins.member, self.logins.guest_map) = (Some(member), None);
        self
    }

    fn loopback_only(&self) -> bool {
        self.logins.takes_guests() && !self.public_guests
    }

    /// Refuses settings that are wrong on any machine, and opens no socket.
    pub(crate) fn check(&self) -> Result<()> {
        let invalid = |text: &str| Err(Error::Invalid(text.to_owned()));
        if self.front.is_empty() && self.gateway.is_none() {
            return invalid("the server has no listener; give it an address to listen on");
        }
        if self.logins.secrets.is_none() && !self.logins.takes_guests() {
            return invalid("no one could join the server; give it logins or guests");
        }
        if self.loopback_only() {
            self.front.refuse_public_guests()?;
        }
        if let Some((_, Err(error))) = &self.gateway {
            return Err(error.clone());
        }
        self.front.check()
    }

    /// Binds the listeners and starts to serve `world`, which must run in real time.
    pub fn start(self, world: &World) -> Result<Server> {
        self.check()?;
        if self.logins.guest_map.is_some_and(|map| world.map_name(map).is_none()) {
            return Err(Error::UnknownMap);
        }
        let links = if self.gateway.is_some() { GATEWAY_LINKS } else { 0 };
        let (mut acceptor, addresses) = Acceptor::bind(&self.front, links)?;
        let saved =
            world.bequest(Section::Sessions).as_deref().map(SavedSessions::decode).transpose()?;
        let shared = Shared {
            logins: Live::new(self.logins.clone()),
            tickets: match (self.logins.member(), &saved) {
                (Some(member), _) => Tickets::of_cluster(member),
                (None, Some(saved)) => Tickets::after(saved),
                (None, None) => Tickets::new()?,
            },
            withheld: if self.sends_terrain { Wants::NONE } else { Wants::TERRAIN },
            io_threads: self.front.io_threads,
            gateways: Admission::of_gateways(),
            holders: Holders::new(),
            queued_views: 0.into(),
            joining: RwLock::default(),
            suspended: OnceLock::new(),
            first_mailbox: OnceLock::new(),
        };
        let mut server = Server {
            addresses,
            gateway_address: None,
            gateway_secrets: None,
            threads: Threads::default(),
            counters: Vec::new(),
            sessions: Arc::new(shared),
            front: acceptor.front(),
        };
        let mut inherited = saved.map(|saved| saved.sessions).unwrap_or_default();
        if !self.front.is_empty() {
            for index in 0..self.front.io_threads {
                let (reactor, sessions, counters) = server.equip(world, &mut inherited)?;
                let edge = Edge::new(
                    sessions,
                    acceptor.share_with(&reactor),
                    server.front.settings.clone(),
                    counters,
                );
                server
                    .threads
                    .spawn(format!("nearcast-io-{index}"), reactor, |reactor| edge.run(reactor))?;
            }
            acceptor.open(&mut server.threads)?;
        }
        if let Some((address, Ok(secret))) = &self.gateway {
            self.start_hubs(&mut server, (world, &mut inherited), *address, secret)?;
        }
        world.set_keeper(Section::Sessions, Arc::<Shared>::clone(&server.sessions));
        Ok(server)
    }

    fn start_hubs(
        &self,
        server: &mut Server,
        (world, inherited): (&World, &mut Vec<Standing>),
        address: SocketAddr,
        secret: &Secret,
    ) -> Result<()> {
        let listener = Listener::bind(address, self.front.tls.clone())?;
        server.gateway_address = Some(listener.address());
        let (front, secrets) =
            (server.front.settings.clone(), Live::new(Secrets::from(secret.clone())));
        server.gateway_secrets = Some(secrets.clone());
        let mut acceptor =
            Acceptor::new(vec![listener], front.clone(), Arc::clone(&server.sessions.gateways));
        acceptor.member.clone_from(&self.logins.member);
        let terms = GatewayTerms {
            secrets,
            loopback_only: self.loopback_only(),
            front,
            clients: Arc::clone(&server.front.admission),
        };
        for index in 0..self.front.io_threads {
            let (reactor, sessions, counters) = server.equip(world, inherited)?;
            let hub = Hub::new(sessions, acceptor.share_with(&reactor), terms.clone(), counters);
            server
                .threads
                .spawn(format!("nearcast-hub-{index}"), reactor, |reactor| hub.run(reactor))?;
        }
        acceptor.open(&mut server.threads)
    }
}

impl Server {
    /// Settings with no listener yet.
    pub fn builder() -> ServerBuilder {
        ServerBuilder::new()
    }

    /// Takes new limits, origins, certificate, secrets and grace period from `settings`, and closes no
    /// client. A secret that is replaced stays good for `overlap`. Settings that
    /// [`start`](ServerBuilder::start) would refuse change nothing.
    ///
    /// The rest stays as it was: the listeners and threads, whether there is TLS, and the ways in.
    pub fn reload(&self, settings: &ServerBuilder, overlap: Duration) -> Result<()> {
        settings.check()?;
        self.front.reload(&settings.front);
        self.sessions.logins.update(|logins| logins.reloaded(&settings.logins, overlap));
        // Last, since the gateways then get new tickets.
        if let Some(live) = &self.gateway_secrets {
            let next = settings.gateway.as_ref().and_then(|(_, secret)| secret.as_ref().ok());
            live.update(|it| it.followed_by(next.unwrap_or(it.current()), overlap, Instant::now()));
        }
        Ok(())
    }

    /// What one more I/O thread needs. The first takes the sessions of an earlier server.
    fn equip<R: Route>(
        &mut self,
        world: &World,
        inherited: &mut Vec<Standing>,
    ) -> Result<(Reactor, Sessions<R>, Arc<Counters>)> {
        let reactor = Reactor::new()?;
        let mut sessions = Sessions::new(world, Arc::clone(&self.sessions), reactor.bell())?;
        sessions.inherit(std::mem::take(inherited));
        let counters = Arc::new(Counters::default());
        self.counters.push(Arc::clone(&counters));
        Ok((reactor, sessions, counters))
    }
}
