//! What waits in a shard's queue.

use std::sync::Arc;
use std::sync::mpsc::Sender;

use super::{Era, OutletId};
use crate::base::entity::Entity;
use crate::base::projectile::{Ending, Launch, ProjectileId};
use crate::base::shape::Shape;
use crate::base::wants::Wants;
use crate::engine::op::{EntityOp, Spawn};
use crate::engine::saved::HandedOut;
use crate::engine::view::Errand;
use crate::sync::Bytes;

/// An area, or none for the whole map; and layers, or 0 for all.
type Listeners = (Option<Shape>, u32);

pub(crate) struct Command {
    /// The default entity for a message to an area or a map.
    pub(crate) entity: Entity,
    pub(crate) action: Action,
}

pub(crate) enum Action {
    Op(EntityOp),
    Spawn(Box<Spawn>),
    /// A message for this player alone, and its order.
    Message(u64, Bytes),
    /// Likewise for the entity's viewers.
    Letter(u64, Bytes),
    /// Likewise for the players in an area, or else on the map.
    Broadcast(Box<(u64, Listeners, Box<[u8]>)>),
    /// For the map's last strip. It names no entity.
    Shot(Shot),
    #[cfg_attr(not(feature = "net"), allow(dead_code))]
    Link(LinkAction),
    /// Asks what a player's client holds, and changes nothing.
    #[cfg(feature = "admin")]
    Probe(Arc<std::sync::OnceLock<crate::engine::view::Holding>>),
    /// Asks for a copy of the entity, and whether it then leaves the world.
    HandOut(Sender<HandedOut>, bool),
    /// A save's cut, and the era after it. It names no entity.
    Cut(Arc<Era>),
    /// Copies the entity for the save that ends this era. It does not count as in flight.
    Copy(Arc<Era>),
    /// A queued action, and the number that its refusal must carry.
    Tagged(u64, Box<Action>),
}

/// What is asked of a map's projectiles.
pub(crate) enum Shot {
    Launch(Box<Launch>),
    Remove(ProjectileId),
    /// As a recording has it.
    End(Ending),
}

/// What only a server asks.
#[cfg_attr(not(feature = "net"), allow(dead_code))]
pub(crate) enum LinkAction {
    Attach(OutletId, u64, Wants),
    Detach(OutletId, u64),
    /// The number that the client's steps must carry.
    Reset(u32),
    /// A despawn that the game did not ask for, and so is told of.
    Expire,
    Pause(bool),
    Budget(Option<u32>),
    /// With the low bits of the tick that its sender was looking at, or 0.
    Message(Box<[u8]>, u32),
    Errand(Box<Errand>),
}

// Every command is copied into a queue and out again.
const _: () = assert!(size_of::<Command>() <= 48);
