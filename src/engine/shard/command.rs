//! What the game and the I/O threads ask of a shard.

use std::sync::Arc;

use super::{Instance, OutletId, Spawn};
use crate::base::entity::{Entity, Mode, Step};
use crate::base::geom::{Dir, Pos};
use crate::engine::cells::{Eye, Post};
use crate::engine::movement::Speeds;

pub(crate) struct Command {
    /// The default entity for a message to an area or a map.
    pub(crate) entity: Entity,
    pub(crate) action: Action,
}

pub(crate) enum Action {
    Spawn(Box<Spawn>),
    Despawn,
    /// For an entity that respawns.
    Kill,
    Step(Step),
    Place(Pos),
    Teleport(Pos),
    /// These two are a recording's outcomes, played back.
    #[cfg(feature = "cli")]
    Move(Pos, crate::engine::cells::Gait),
    #[cfg(feature = "cli")]
    Correct(crate::base::entity::Reason),
    ChangeMap(Arc<Instance>, Pos),
    KnockBack(Dir, u32),
    WalkTo(Pos),
    Recall,
    Speeds(Speeds),
    Root(bool),
    Grant(Mode, u32),
    State(Arc<[u8]>),
    Layers {
        is_in: u32,
        sees: u32,
    },
    Pin(Entity, bool),
    Priority(u8),
    Radius(Option<(i32, i32)>),
    FarVisible(Option<i32>),
    Eye(Eye),
    Watch(bool),
    Cap(Option<u32>),
    Detail(bool),
    Budget(Option<u32>),
    Refresh,
    /// A message for this player alone, and its order.
    Tell(u64, Arc<[u8]>),
    Post(Box<Post>),
    #[cfg_attr(not(feature = "net"), allow(dead_code))]
    Link(LinkAction),
    /// Asks what a player's client holds, and changes nothing.
    #[cfg(feature = "admin")]
    Probe(Arc<std::sync::OnceLock<crate::engine::view::Holding>>),
    /// A queued action, and the number that its refusal must carry.
    Tagged(u64, Box<Action>),
}

/// What only a server asks.
#[cfg_attr(not(feature = "net"), allow(dead_code))]
pub(crate) enum LinkAction {
    Attach(OutletId, u64),
    Detach(OutletId, u64),
    /// A despawn that the game did not ask for, and so is told of.
    Expire,
    Pause(bool),
    Budget(Option<u32>),
    Message(Box<[u8]>),
}

// A queue's slots are allocated up front.
const _: () = assert!(size_of::<Command>() <= 48);
