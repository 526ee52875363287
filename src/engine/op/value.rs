//! The ops, by what they act on.

use super::{Setting, Spawn};
use crate::base::entity::{Entity, MapId, Mode, Reason, Step};
use crate::base::error::{Error, Result};
use crate::base::event::HazardId;
use crate::base::geom::{Dir, Pos, Tile};
use crate::base::motion::Gait;
use crate::base::pose::Posing;
use crate::base::projectile::{Ending, Launch, ProjectileId};
use crate::base::ride::Ride;
use crate::base::shape::Shape;
use crate::base::task::Task;
use crate::base::tile_class::TileClass;
use crate::base::wants::Wants;
use crate::engine::cells::Eye;
use crate::engine::movement::Hazard;
use crate::map::{Portal, Region};
use crate::sync::Bytes;

#[derive(Debug)]
pub(crate) enum Op {
    Spawn(Box<Spawn>),
    Entity(Entity, EntityOp),
    Map(MapId, MapOp),
    #[cfg_attr(not(feature = "net"), allow(dead_code))]
    Send(Audience, Bytes),
}

#[derive(Clone, Debug)]
pub(crate) enum EntityOp {
    Despawn,
    Kill,
    Step(Step),
    Place(Pos, Posing),
    /// With its speed, or 0 for the entity's own.
    PlaceAs(Pos, Mode, u16, Posing),
    Teleport(Pos, Posing),
    ChangeMap(MapId, Pos, Posing),
    Recall,
    KnockBack(Dir, u32),
    WalkTo(Pos),
    SetTask(Option<Box<Task>>),
    /// With its range, and its lifetime in ms.
    Grant(Mode, u32, Option<u32>),
    Pin(Entity, bool),
    Spectate(Eye),
    Refresh,
    Wants(Wants),
    Attach(Box<Ride>),
    Detach,
    Set(Setting),
    /// A move as it came out. It and the next two are results, which only a recording plays back.
    Move(Pos, Gait, Posing),
    Correct(Reason),
    /// Off its map but not gone: killed, or on its way to another.
    Leave,
}

#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "net"), allow(dead_code))]
pub(crate) enum MapOp {
    Close,
    SetTile(Tile, bool),
    SetTileClass(Tile, TileClass),
    AddRegion(Box<Region>),
    RemoveRegion(Box<str>),
    AddPortal(Box<Portal>),
    RemovePortal(Box<str>),
    /// It replaces any hazard of the map that has this id.
    AddHazard(HazardId, Box<Hazard>),
    RemoveHazard(HazardId),
    Launch(Box<Launch>),
    RemoveProjectile(ProjectileId),
    /// A result: a recording's projectiles meet nothing.
    EndProjectile(Ending),
    SetSeams(Box<[i32]>),
    /// A result: clients are told of this tile, whatever it was before. A recording has no walls.
    Door(Tile, TileClass),
}

/// Who gets a message.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Audience {
    /// One player. It gets nothing while it has no client. If it is despawned later in the tick, it gets
    /// one last frame with the message.
    Player(Entity),
    /// The players that hold the entity in view at the tick's end, and the entity itself. If it leaves
    /// the map in the tick, those that held it get the message, about no entity.
    Viewers(Entity),
    /// The players that stand in an area. A spectator counts as where its eye is.
    Area(MapId, Shape),
    /// Every player on a map.
    Map(MapId),
    /// The players in an area, or with none on the whole map, that see one of these layers. With 0,
    /// all of them.
    InLayers(MapId, Option<Shape>, u32),
}

#[cfg(feature = "net")]
impl Audience {
    /// For the link and scripts, which give a mask beside any audience.
    pub(crate) fn in_layers(self, layers: u32) -> Result<Audience> {
        match self {
            _ if layers == 0 => Ok(self),
            Audience::Area(map, area) => Ok(Audience::InLayers(map, Some(area), layers)),
            Audience::Map(map) => Ok(Audience::InLayers(map, None, layers)),
            _ => Err(Error::Invalid("only a message to an area or a map takes `layers`".into())),
        }
    }
}

impl EntityOp {
    /// The game's own move, in its plain form if it is a walk at the entity's own speed.
    pub(crate) fn place(to: Pos, mode: Mode, speed: u16, posing: Posing) -> EntityOp {
        match (mode, speed) {
            (Mode::Walk, 0) => EntityOp::Place(to, posing),
            _ => EntityOp::PlaceAs(to, mode, speed, posing),
        }
    }

    /// Refuses what is wrong whatever the entity's state.
    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        match self {
            EntityOp::Set(setting) => setting.check(),
            EntityOp::Attach(ride) => ride.check(),
            EntityOp::SetTask(Some(task)) => task.check(),
            EntityOp::PlaceAs(_, mode @ (Mode::Turn | Mode::Teleport), ..) => {
                let text = format!("a place is a walk, a run or a charge, not a {}", mode.name());
                Err(Error::Invalid(text))
            }
            EntityOp::Grant(mode, ..) if !matches!(mode, Mode::Charge | Mode::Teleport) => {
                let text =
                    format!("a {} needs no grant; grant a charge or a teleport", mode.name());
                Err(Error::Invalid(text))
            }
            _ => Ok(()),
        }
    }

    /// Whether a journal keeps it as it was given. Any other changes no frame, or is kept as its results.
    pub(crate) fn is_recorded(&self) -> bool {
        match self {
            EntityOp::Set(Setting::Watch { .. }) => false,
            EntityOp::Wants(_) => true,
            EntityOp::Set(Setting::SetPose { .. }) => false,
            EntityOp::Set(Setting::SetCrosses { .. } | Setting::SetBody { .. }) => false,
            EntityOp::Set(_) | EntityOp::Pin(..) | EntityOp::Spectate(_) | EntityOp::Refresh => {
                true
            }
            _ => false,
        }
    }
}
