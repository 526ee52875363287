//! What a query says of an entity.

use crate::base::entity::{Entity, Kind};
use crate::base::geom::{Dir, Pos};
use crate::base::pose::Pose;
use crate::engine::cells::Seen;

/// An entity as a query found it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Found {
    entity: Entity,
    pos: Pos,
    kind: Kind,
    /// Its direction, with `SPECTATOR`.
    heading: u8,
    body: u16,
    pose: Pose,
}

const SPECTATOR: u8 = 0x80;

impl Found {
    #[inline]
    pub(crate) fn new(seen: Seen<'_>) -> Found {
        let (motion, profile) = (seen.motion, seen.profile());
        let (entity, is_spectator) = (profile.entity(), profile.is_spectator());
        Found {
            entity,
            pos: motion.pos,
            kind: motion.kind(),
            heading: motion.dir_code() | if is_spectator { SPECTATOR } else { 0 },
            pose: seen.pose(),
            body: seen.body() as u16,
        }
    }

    /// The entity, to give it commands.
    pub fn entity(&self) -> Entity {
        self.entity
    }

    /// The game's id for it.
    pub fn id(&self) -> u64 {
        self.entity.id
    }

    /// What it is.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Where it is.
    pub fn pos(&self) -> Pos {
        self.pos
    }

    /// The radius of its body in px; 0 for a point.
    pub fn body(&self) -> u32 {
        self.body.into()
    }

    /// Its height and yaw.
    pub fn pose(&self) -> Pose {
        self.pose
    }

    /// Where it looks.
    pub fn dir(&self) -> Option<Dir> {
        Dir::from_index(self.heading & !SPECTATOR)
    }

    /// Whether it is a spectator. Questions about a place find those too, so leave them out of a hit.
    pub fn is_spectator(&self) -> bool {
        self.heading & SPECTATOR != 0
    }
}
