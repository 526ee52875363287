//! The backend link: a game in other processes commands and queries the world, each over one connection.
//! `docs/backend.md` describes it.
//!
//! One thread (`service`) owns the listener, a `seat` for each link and a clone of the world. It carries
//! out requests as they arrive (`requests`, `maps`, `questions`), and writes `reports`. The thread
//! that owns the world only hands it each tick's events (`queue`), and never waits for it.

mod builder;
mod game;
mod link;
mod maps;
mod ops;
mod outcome;
mod owed;
mod projectiles;
mod questions;
mod queue;
mod read_back;
mod relayed;
mod reports;
mod requests;
mod routes;
mod saves;
mod seat;
mod service;
mod stats;
mod subscription;
#[cfg(feature = "cli")]
mod switch;
mod tags;
mod values;

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;

pub use builder::BackendBuilder;
#[cfg(feature = "admin")]
pub(crate) use stats::LinkStats;
#[cfg(feature = "cli")]
pub(crate) use switch::Switch;

use crate::base::error::{Error, Result};
use crate::base::event::Event;
use crate::net::live::Live;
use crate::net::server::Server;
use crate::net::threads::{Bell, Threads};
use crate::world::{Origins, World};

/// Lets a game in any language run a real-time world over TCP, as `docs/backend.md` describes.
/// Dropping it shuts it down.
///
/// ```
/// use nearcast::{Backend, World};
///
/// let mut world = World::builder().real_time()?;
/// let secret = "at least sixteen bytes";
/// let backend = Backend::builder(([127, 0, 0, 1], 0), secret).start(&world)?;
/// println!("the game connects to {}", backend.address());
/// for _ in 0..3 {
///     let events = world.tick()?;
///     backend.forward(world.now(), events);
/// }
/// backend.shutdown()?;
/// # Ok::<(), nearcast::Error>(())
/// ```
pub struct Backend {
    address: SocketAddr,
    queue: Arc<queue::EventQueue>,
    owed: Arc<owed::Owed>,
    origins: Origins,
    terms: Live<link::GameTerms>,
    bell: Arc<Bell>,
    threads: Threads,
}

impl Backend {
    /// Where the game connects, with the real port where that was 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Ends a tick for the game: it gets `events`, and the answers that are due. Call it after every
    /// [`World::tick`], with [`World::now`]. It does not wait. With no game there, the events are
    /// counted as missed, but for `Expired` and `Missing`, which the next game gets.
    ///
    /// A link that is subscribed to maps gets the events that happened there. For that, pass the tick's
    /// events on in their order. If some are taken out or added, each counts for the map that its entity
    /// is on by then.
    pub fn forward(&self, tick: u64, events: Vec<Event>) {
        let runs = self.origins.take(events.len());
        self.queue.push(tick, events, runs);
        self.bell.ring();
    }

    /// Passes the count of an [`Error::EventsLost`] on to the game.
    pub fn forward_lost(&self, count: u64) {
        self.queue.push_lost(count);
    }

    #[cfg(feature = "admin")]
    pub(crate) fn stats_reader(&self) -> impl Fn() -> Vec<LinkStats> + Send + Sync + 'static {
        let queue = Arc::clone(&self.queue);
        move || queue.stats()
    }

    /// Whether a game is connected, on any link.
    pub fn is_linked(&self) -> bool {
        self.queue.is_linked()
    }

    /// False once its thread has failed. [`Backend::shutdown`] then gives the cause.
    pub fn is_running(&self) -> bool {
        self.threads.are_running()
    }

    /// Stops listening, and gives the game two seconds at most to take what it is owed and the reason.
    pub fn shutdown(mut self) -> Result<()> {
        self.threads.stop()
    }

    /// Like [`Backend::shutdown`], for a world that goes on. It then [suspends](Server::suspend) the
    /// world's `server`, and reads the last events, so that the next game gets every `Expired`, on this
    /// world or on one that is restored from a later save. The game hears of no player leaving.
    pub fn suspend(mut self, server: Server, world: &mut World) -> Result<()> {
        self.threads.stop().and(server.suspend())?;
        let last = world.next_tick();
        loop {
            let is_last = world.now() >= last;
            match world.tick() {
                Err(Error::EventsLost { .. }) => {}
                events => events?.iter().for_each(|event| self.owed.note_for_all(world, event)),
            }
            if is_last {
                return Ok(());
            }
        }
    }
}

impl fmt::Debug for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Backend").field("address", &self.address).finish_non_exhaustive()
    }
}

/// For fuzzing: carries out one size-prefixed batch on `world`, which may be stepped, and gives the
/// report of its answers. A request that would have to wait is refused.
#[cfg_attr(not(any(feature = "cli", fuzzing)), allow(dead_code))]
pub fn answer_batch(world: &mut World, batch: &[u8]) -> Result<Vec<u8>> {
    let batch = link::verified(batch).map_err(|bad| Error::Invalid(bad.to_string()))?;
    let (mut handler, mut report) =
        (requests::Handler::new(maps::Library::new(Vec::new(), None)), reports::NextReport::new());
    for request in batch.requests().unwrap_or_default() {
        let outcome = handler.carry_out(world, request, &mut Default::default());
        report.answer(request.id(), request.entity(), &outcome);
    }
    Ok(report.finish(reports::Ending::default()).to_vec())
}
