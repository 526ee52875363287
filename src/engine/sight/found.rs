//! What a query says of an entity.

use crate::base::entity::{Entity, Kind};
use crate::base::geom::{Dir, Pos};
use crate::engine::cells::Seen;

/// An entity as a query found it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Found {
    entity: Entity,
    pos: Pos,
    kind: Kind,
    dir: u8,
}

impl Found {
    #[inline]
    pub(crate) fn new(seen: Seen<'_>) -> Found {
        let motion = seen.motion;
        let (entity, kind) = (seen.profile().entity(), motion.kind());
        Found { entity, pos: motion.pos, kind, dir: motion.dir_code() }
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

    /// Where it looks.
    pub fn dir(&self) -> Option<Dir> {
        Dir::from_index(self.dir)
    }
}
