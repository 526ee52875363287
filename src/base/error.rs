//! What a call into the world can be refused for.

use crate::base::geom::Pos;

/// The result of a call into the world.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call was refused. A refused call changes nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The entity was despawned, or never spawned.
    #[error("unknown id {id}: it was despawned or never spawned")]
    #[non_exhaustive]
    UnknownEntity {
        /// The game's id for it.
        id: u64,
    },
    /// An entity with this id exists already.
    #[error("duplicate id {id}: despawn it first, or pick another")]
    #[non_exhaustive]
    DuplicateId {
        /// The id that is taken.
        id: u64,
    },
    /// The map was closed, or never opened.
    #[error("unknown map: it was closed or never opened")]
    UnknownMap,
    /// A map with this name is open already.
    #[error("a map named {name:?} is open already; give each instance its own name")]
    #[non_exhaustive]
    DuplicateMap {
        /// The name that is taken.
        name: String,
    },
    /// The position is outside the map.
    #[error("({}, {}) is off the map", pos.x, pos.y)]
    #[non_exhaustive]
    OffMap {
        /// The position asked for.
        pos: Pos,
    },
    /// No path leads there, or none was found within the work budget.
    #[error("no path leads to ({}, {})", to.x, to.y)]
    #[non_exhaustive]
    NoPath {
        /// The position asked for.
        to: Pos,
    },
    /// A queue is full. Try again after the next tick.
    #[error("a queue is full; try again after the next tick")]
    Busy,
    /// A size or count is over its limit.
    #[error("{what} is over the limit of {limit}")]
    #[non_exhaustive]
    Limit {
        /// What there was too much of.
        what: &'static str,
        /// The most that is allowed.
        limit: u64,
    },
    /// An argument makes no sense; the text says why.
    #[error("{0}")]
    Invalid(String),
    /// The game did not read its events, and the queue ran over.
    #[error("{count} events were lost because they were not read; call `World::tick` every tick")]
    #[non_exhaustive]
    EventsLost {
        /// How many are missing.
        count: u64,
    },
    /// The world was shut down, or one of its workers panicked.
    #[error("the world has stopped: {cause}")]
    #[non_exhaustive]
    Stopped {
        /// What stopped it.
        cause: String,
    },
}

impl Error {
    pub(crate) fn panicked(panic: &(dyn std::any::Any + Send)) -> Error {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Error::Stopped { cause: format!("a worker panicked: {text}") }
    }

    pub(crate) fn no_thread(error: std::io::Error) -> Error {
        Error::Stopped { cause: format!("a thread could not be started: {error}") }
    }
}

/// Refuses a `count` above `limit`.
pub(crate) fn within_limit(what: &'static str, count: usize, limit: usize) -> Result<()> {
    if count > limit { Err(Error::Limit { what, limit: limit as u64 }) } else { Ok(()) }
}
