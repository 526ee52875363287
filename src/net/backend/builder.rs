//! Sets a backend link up, and starts its thread.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::Backend;
use super::link::GameTerms;
use super::maps::Library;
use super::owed::Owed;
use super::queue::EventQueue;
use super::requests::Handler;
use super::service::Service;
use crate::base::error::{Error, Result};
use crate::map::Map;
use crate::net::live::Live;
use crate::net::member::Member;
use crate::net::session::Secret;
use crate::net::store::Saver;
use crate::net::threads::{Reactor, Threads};
use crate::net::transport::{Listener, Tls};
use crate::world::{Section, World};

/// A backend link's settings.
#[derive(Clone, Debug)]
#[must_use]
pub struct BackendBuilder {
    address: SocketAddr,
    secret: Result<Secret>,
    pub(crate) tls: Option<Tls>,
    maps: Vec<Map>,
    map_folder: Option<PathBuf>,
    saver: Option<Arc<Saver>>,
    member: Option<Arc<Member>>,
    backlog_bytes: usize,
    hello_timeout: Duration,
    stall_timeout: Duration,
}

impl Backend {
    /// Settings for a link that listens on `address`, for a game that shows `secret`, of 16 to 1,024
    /// bytes.
    pub fn builder(address: impl Into<SocketAddr>, secret: impl AsRef<[u8]>) -> BackendBuilder {
        BackendBuilder::new(address.into(), secret.as_ref())
    }

    /// Takes a new secret, certificate, limits and maps on offer from `settings`, and keeps the game. A
    /// secret that is replaced stays good for `overlap`. The address stays, and whether there is TLS.
    pub fn reload(&self, settings: &BackendBuilder, overlap: Duration) -> Result<()> {
        let next = settings.terms()?;
        self.terms.update(|terms| terms.followed_by(next, overlap));
        self.bell.ring();
        Ok(())
    }
}

impl BackendBuilder {
    fn new(address: SocketAddr, secret: &[u8]) -> BackendBuilder {
        BackendBuilder {
            address,
            secret: Secret::new(secret),
            tls: None,
            maps: Vec::new(),
            map_folder: None,
            saver: None,
            member: None,
            backlog_bytes: 64 << 20,
            hello_timeout: Duration::from_secs(10),
            stall_timeout: Duration::from_secs(30),
        }
    }

    /// The listener speaks TLS, and nothing else.
    #[cfg(feature = "tls")]
    pub fn tls(self, tls: Tls) -> BackendBuilder {
        BackendBuilder { tls: Some(tls), ..self }
    }

    /// Lets the game open instances of `map`, by its name. Each call adds one.
    pub fn offer(mut self, map: &Map) -> BackendBuilder {
        self.maps.push(map.clone());
        self
    }

    /// Lets the game open the map files in this folder, with the tilesets and levels that they refer
    /// to there. No other file is ever read for it.
    pub fn map_folder(self, folder: impl Into<PathBuf>) -> BackendBuilder {
        BackendBuilder { map_folder: Some(folder.into()), ..self }
    }

    /// Lets the game ask for saves, and tells it of them and of the restore. The link then calls
    /// [`Store::save_if_due`](crate::Store::save_if_due) between the game's batches; do not call it too.
    #[cfg(feature = "store")]
    pub fn store(self, store: &crate::net::store::Store) -> BackendBuilder {
        BackendBuilder { saver: Some(Arc::clone(&store.saver)), ..self }
    }

    /// The unsent bytes past which the game is cut off: 64 MiB by default. From a quarter of this, its
    /// requests wait.
    pub fn backlog_bytes(self, backlog_bytes: usize) -> BackendBuilder {
        BackendBuilder { backlog_bytes, ..self }
    }

    /// How long a connection has to show the secret: 10 s by default.
    pub fn hello_timeout(self, hello_timeout: Duration) -> BackendBuilder {
        BackendBuilder { hello_timeout, ..self }
    }

    /// How long the game may take none of the bytes that wait for it: 30 s by default.
    pub fn stall_timeout(self, stall_timeout: Duration) -> BackendBuilder {
        BackendBuilder { stall_timeout, ..self }
    }

    #[cfg(feature = "cluster")]
    pub(crate) fn member(self, member: Arc<Member>) -> BackendBuilder {
        BackendBuilder { member: Some(member), ..self }
    }

    /// With the listener that they ask for.
    #[cfg(feature = "cli")]
    pub(super) fn bind(&self) -> Result<(GameTerms, Listener)> {
        Ok((self.terms()?, Listener::bind(self.address, self.tls.clone())?))
    }

    pub(super) fn terms(&self) -> Result<GameTerms> {
        if self.backlog_bytes == 0 || self.hello_timeout.min(self.stall_timeout).is_zero() {
            return Err(Error::Invalid("a backend link's limits must be above 0".into()));
        }
        Ok(GameTerms {
            secrets: self.secret.clone()?.into(),
            tls: self.tls.clone(),
            maps: self.maps.clone(),
            backlog_bytes: self.backlog_bytes,
            hello_timeout: self.hello_timeout,
            stall_timeout: self.stall_timeout,
        })
    }

    /// Binds the listener and starts to serve `world`, which must run in real time.
    pub fn start(self, world: &World) -> Result<Backend> {
        let terms = Live::new(self.terms()?);
        let (world, listener) = (world.try_clone()?, Listener::bind(self.address, self.tls)?);
        let (reactor, queue) = (Reactor::new()?, Arc::new(EventQueue::default()));
        let saved = world.bequest(Section::Expiries).map(|bytes| Owed::decode(&bytes, &world));
        let owed = Arc::new(saved.transpose()?.unwrap_or_default());
        let mut backend = Backend {
            address: listener.address(),
            queue: Arc::clone(&queue),
            owed: Arc::clone(&owed),
            origins: world.origins(),
            terms: terms.clone(),
            bell: reactor.bell(),
            threads: Threads::default(),
        };
        let mut handler = Handler::new(Library::new(self.maps, self.map_folder));
        (handler.saver, handler.member) = (self.saver, self.member);
        world.set_keeper(Section::Expiries, Arc::<Owed>::clone(&owed));
        backend.threads.spawn("nearcast-backend".into(), reactor, move |reactor| {
            Service::new(world, handler, (queue, owed), terms, listener, reactor)?.run()
        })?;
        Ok(backend)
    }
}
