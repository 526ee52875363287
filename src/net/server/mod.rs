//! Serves a real-time world to clients over TCP, TLS, WebSocket and gateway links.
//!
//! One thread accepts, and deals connections out to the I/O threads. Each of those runs an `edge`
//! (sockets and limits) over `sessions` (players and the world). A gateway runs the same edge over a
//! link, and the server's `hub` runs the same sessions behind that link.

mod accept;
mod admission;
mod builder;
mod comeback;
mod descriptors;
mod direct;
mod edge;
pub(crate) mod front;
pub(crate) mod gateway;
mod limits;
mod logins;
#[cfg(feature = "cluster")]
mod porter;
mod refusal;
mod resume;
mod route;
mod saved;
mod sessions;
mod shared;
mod shutdown;
mod slots;
mod stats;

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

#[cfg(feature = "tls")]
pub use super::transport::Tls;
pub use builder::ServerBuilder;
pub use limits::ServerLimits;
#[cfg(feature = "cluster")]
pub(crate) use porter::Porter;
pub use stats::ServerStats;

use crate::base::error::Result;
use crate::net::live::Live;
use crate::net::session::Secrets;
use crate::net::threads::Threads;

/// Connects clients to a world's players, on threads of its own. Dropping it shuts it down.
///
/// ```
/// use nearcast::client::Client;
/// use nearcast::{Map, MapOptions, Server, World};
///
/// let mut world = World::builder().real_time()?;
/// let map = world.open_map(&Map::demo(), MapOptions::new())?;
/// let server = Server::builder().listen(([127, 0, 0, 1], 0)).guests(map).start(&world)?;
///
/// let client = Client::connect(server.addresses()[0], None)?;
/// assert!(client.view().me().is_some());
/// for _ in 0..3 {
///     for event in world.tick()? {
///         println!("{event:?}");
///     }
/// }
/// server.shutdown()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "dropping a server shuts it down"]
pub struct Server {
    addresses: front::Addresses,
    gateway_address: Option<SocketAddr>,
    gateway_secrets: Option<Live<Secrets>>,
    threads: Threads,
    counters: Vec<Arc<stats::Counters>>,
    sessions: Arc<shared::Shared>,
    front: accept::OpenFront,
}

impl Server {
    /// Where TCP clients connect, in the order given, with the real port where that was 0.
    pub fn addresses(&self) -> &[SocketAddr] {
        &self.addresses.tcp
    }

    /// Where WebSocket clients connect.
    pub fn websocket_addresses(&self) -> &[SocketAddr] {
        &self.addresses.websocket
    }

    /// Where gateways connect.
    pub fn gateway_address(&self) -> Option<SocketAddr> {
        self.gateway_address
    }

    /// The counts as they are now. It is cheap enough to call every tick.
    pub fn stats(&self) -> ServerStats {
        self.stats_reader()()
    }

    /// [`Server::stats`] for another thread.
    pub(crate) fn stats_reader(&self) -> impl Fn() -> ServerStats + Send + Sync + use<> {
        let (counters, sessions) = (self.counters.clone(), Arc::clone(&self.sessions));
        let clients = Arc::clone(&self.front.admission);
        move || {
            let mut stats = ServerStats::sum(counters.iter().map(Arc::as_ref));
            stats.connections = clients.seated();
            stats.pending_connections = clients.strangers();
            stats.gateway_links = sessions.gateways.seated();
            stats.sessions = sessions.holders.len();
            stats.queued_views = sessions.queued_views.load(Relaxed);
            stats
        }
    }

    #[cfg(feature = "admin")]
    pub(crate) fn tls_reader(
        &self,
    ) -> impl Fn() -> Option<super::transport::Tls> + Send + Sync + use<> {
        let front = self.front.settings.clone();
        move || front.newest().tls.clone()
    }

    #[cfg(feature = "admin")]
    pub(crate) fn has_guests(&self) -> bool {
        self.sessions.logins.takes_guests()
    }

    #[cfg(feature = "cluster")]
    pub(crate) fn porter(&self) -> Porter {
        Porter(Arc::clone(&self.sessions))
    }

    #[cfg(feature = "cluster")]
    pub(crate) fn is_of(&self, member: &super::member::Member) -> bool {
        self.sessions.logins.member().is_some_and(|own| std::ptr::eq(own, member))
    }

    /// False once one of its threads has failed. [`Server::shutdown`] then gives the cause.
    pub fn is_running(&self) -> bool {
        self.threads.are_running()
    }

    /// Stops accepting, tells every client why, and writes what they are owed, for two seconds at most.
    /// Guests are despawned; other players stay in the world.
    pub fn shutdown(mut self) -> Result<()> {
        self.threads.stop()
    }

    /// Like [`Server::shutdown`], for a world that goes on: guests stay too, and grace periods stand
    /// still. The next server on this world takes the sessions up, and so does one on a world that is
    /// restored from a later save of it.
    pub fn suspend(mut self) -> Result<()> {
        self.sessions.suspended.get_or_init(Instant::now);
        self.threads.stop()
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Server").field("addresses", &self.addresses).finish_non_exhaustive()
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/network.md")]
struct NetworkManual;
