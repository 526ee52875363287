//! The admin listener: metrics, health, status, the live map and the play page.
//!
//! Its threads read published snapshots and counters, so no shard ever waits for a browser.

mod api;
#[cfg(feature = "cli")]
mod cluster;
mod feed;
mod http;
mod pages;
mod prometheus;
mod routes;
mod status;
mod timed;
mod why;

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

#[cfg(feature = "cli")]
pub(crate) use self::cluster::ClusterPage;
use self::http::HttpListener;
use self::routes::{LinksReader, Routes, Served};
use crate::base::error::{Error, Result};
use crate::net::backend::Backend;
use crate::net::server::Server;
use crate::world::World;

/// Serves `/metrics`, `/healthz`, `/statusz` and the live map over HTTP until it is dropped.
///
/// It asks for no login and shows where every player is: keep it on loopback or a private network.
///
/// ```
/// use nearcast::{Admin, Map, MapOptions, World};
///
/// let mut world = World::builder().real_time()?;
/// world.open_map(&Map::demo(), MapOptions::new().populate(true))?;
/// let admin = Admin::builder(([127, 0, 0, 1], 0)).start(&world)?;
/// println!("live map on http://{}/", admin.address());
/// # Ok::<(), nearcast::Error>(())
/// ```
#[must_use = "dropping it closes the listener"]
pub struct Admin {
    listener: HttpListener,
    served: Arc<Mutex<Option<Arc<Served>>>>,
    links: Arc<Mutex<Option<LinksReader>>>,
    #[cfg(feature = "cluster")]
    member: Arc<Mutex<Option<Arc<crate::net::member::Member>>>>,
    #[cfg(feature = "store")]
    saver: Arc<Mutex<Option<Arc<crate::net::store::Saver>>>>,
}

impl Admin {
    /// Settings for a listener on `address`; port 0 picks a free port.
    pub fn builder(address: impl Into<SocketAddr>) -> AdminBuilder {
        AdminBuilder { address: address.into(), hosts: Vec::new(), stall_after: None }
    }

    /// Where it listens, with the real port where that was 0.
    pub fn address(&self) -> SocketAddr {
        self.listener.address()
    }

    /// Adds a server's counts to the metrics, and points the play page at its first WebSocket
    /// listener. That listener must allow this one's origin.
    pub fn watch(&self, server: &Server) {
        *self.served.lock() = Some(Arc::new(Served {
            tls: Box::new(server.tls_reader()),
            stats: Box::new(server.stats_reader()),
            websocket: server.websocket_addresses().first().copied(),
            has_guests: server.has_guests(),
        }));
    }

    /// Adds each of a backend's links to the metrics and the status.
    pub fn watch_backend(&self, backend: &Backend) {
        *self.links.lock() = Some(Box::new(backend.stats_reader()));
    }
}

#[cfg(feature = "store")]
impl Admin {
    /// Adds a store's saves to the metrics and the status.
    pub fn watch_store(&self, store: &crate::net::store::Store) {
        *self.saver.lock() = Some(Arc::clone(&store.saver));
    }
}

#[cfg(feature = "cluster")]
impl Admin {
    /// Adds a cluster's host to the status. Call it before the host joins, and the gateways' page of the
    /// cluster links to this listener.
    pub fn watch_host(&self, host: &mut crate::net::cluster::Host) {
        host.admin = Some(self.address());
        *self.member.lock() = Some(host.member());
    }
}

impl fmt::Debug for Admin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Admin").field("address", &self.address()).finish_non_exhaustive()
    }
}

/// An admin listener's settings.
#[derive(Clone, Debug)]
#[must_use]
pub struct AdminBuilder {
    address: SocketAddr,
    hosts: Vec<String>,
    stall_after: Option<Duration>,
}

impl AdminBuilder {
    /// Also answers under this host name. Without it only IP addresses and `localhost` are answered,
    /// so that a web page cannot reach the listener by pointing its own name at it.
    pub fn allow_host(mut self, name: impl Into<String>) -> AdminBuilder {
        self.hosts.push(name.into());
        self
    }

    /// How far behind a shard may fall before `/healthz` fails: 2 s by default, and never less than
    /// two ticks.
    pub fn stall_after(self, time: Duration) -> AdminBuilder {
        AdminBuilder { stall_after: Some(time), ..self }
    }

    /// Binds the listener and starts to serve `world`, which must run in real time.
    pub fn start(self, world: &World) -> Result<Admin> {
        let stall_after = self.stall_after.unwrap_or(Duration::from_secs(2));
        let routes = Routes {
            hosts: self.hosts.iter().map(|name| host_name(name)).collect::<Result<_>>()?,
            stall_after: stall_after.max(2 * world.tick_length()),
            run: fastrand::u64(..),
            world: Mutex::new(world.try_clone()?),
            served: Arc::default(),
            links: Arc::default(),
            saver: Arc::default(),
            member: Arc::default(),
        };
        let links = Arc::clone(&routes.links);
        let (served, address) = (Arc::clone(&routes.served), self.address);
        #[cfg(feature = "store")]
        let saver = Arc::clone(&routes.saver);
        #[cfg(feature = "cluster")]
        let member = Arc::clone(&routes.member);
        let listener = HttpListener::start(address, http::PATIENCE, routes)
            .map_err(|error| Error::Invalid(format!("cannot listen on {address}: {error}")))?;
        Ok(Admin {
            listener,
            served,
            links,
            #[cfg(feature = "cluster")]
            member,
            #[cfg(feature = "store")]
            saver,
        })
    }
}

/// `name` as a `Host` header is compared with it.
pub(crate) fn host_name(name: &str) -> Result<String> {
    let tidy = name.trim().trim_end_matches('.').to_ascii_lowercase();
    if tidy.is_empty() || !tidy.bytes().all(|it| it.is_ascii_alphanumeric() || b"-._".contains(&it))
    {
        let text = format!("{name:?} is no host name; write it like game-1.internal, with no port");
        return Err(Error::Invalid(text));
    }
    Ok(tidy)
}
