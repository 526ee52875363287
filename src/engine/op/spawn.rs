//! A new entity, as the game describes it.

use super::setting::{check_body, check_state};
use crate::sync::Bytes;
use std::time::Duration;

use crate::base::entity::{Entity, Kind, MapId};
use crate::base::error::{Error, Result};
use crate::base::geom::{Dir, Pos};
use crate::base::pose::Pose;
use crate::base::tile_class::Crosses;
use crate::engine::movement::Speeds;
use crate::engine::npc::{Behaviour, Brain};
use crate::engine::saved::{Comeback, SavedEntity};

/// An entity to be spawned.
#[must_use]
pub struct Spawn {
    pub(crate) id: u64,
    pub(crate) kind: Kind,
    pub(crate) map: MapId,
    pub(crate) pos: Pos,
    pub(crate) dir: Option<Dir>,
    pub(crate) speeds: Speeds,
    pub(crate) state: Option<Bytes>,
    pub(crate) layers: (u32, u32),
    pub(crate) crosses: Crosses,
    pub(crate) body: u32,
    pub(crate) pose: Pose,
    pub(crate) behaviour: Option<Brain>,
    pub(crate) respawn_after: Option<Duration>,
    /// The id's last holder, if another shard may still show it.
    pub(crate) follows: Option<Entity>,
    /// What it has become, in a journal.
    pub(crate) entity: Entity,
    /// For one that comes from a save. It stands for all above but the behaviour.
    pub(crate) saved: Option<Box<(SavedEntity, Comeback)>>,
    /// For a rider from a save: its carrier's strip, in place of the one that it stands in.
    pub(crate) strip: Option<usize>,
    /// In a command: those who come with it, and have their handles.
    pub(crate) riders: Vec<Spawn>,
}

impl Spawn {
    /// An entity with the game's own `id`, at `pos` on `map`. It may stand in a wall.
    ///
    /// The world makes up ids from 2⁶³ up, for guests and for a map's monsters: keep yours below.
    pub fn new(id: u64, kind: Kind, map: MapId, pos: Pos) -> Spawn {
        Spawn {
            id,
            kind,
            map,
            pos,
            dir: None,
            speeds: Speeds::default(),
            state: None,
            layers: (1, 1),
            crosses: Crosses::GROUND,
            body: 0,
            pose: Pose::default(),
            behaviour: None,
            respawn_after: None,
            follows: None,
            entity: Entity::default(),
            saved: None,
            strip: None,
            riders: Vec::new(),
        }
    }

    /// Where it looks. By default it has no direction.
    pub fn dir(self, dir: impl Into<Option<Dir>>) -> Spawn {
        Spawn { dir: dir.into(), ..self }
    }

    /// Its speeds in px/s: 160 and 320 by default.
    pub fn speeds(self, walk: u16, run: u16) -> Spawn {
        Spawn { speeds: Speeds { walk, run }, ..self }
    }

    /// The game's own bytes about it, which each viewer gets with its appear.
    pub fn state(self, bytes: &[u8]) -> Spawn {
        Spawn { state: (!bytes.is_empty()).then(|| bytes.into()), ..self }
    }

    /// As `World::set_layers`, from its first tick.
    pub fn layers(self, is_in: u32, sees: u32) -> Spawn {
        Spawn { layers: (is_in, sees), ..self }
    }

    /// As `World::set_crosses`, from its first tick.
    pub fn crosses(self, classes: impl Into<Crosses>) -> Spawn {
        Spawn { crosses: classes.into(), ..self }
    }

    /// As `World::set_body`, from its first tick.
    pub fn body(self, radius: u32) -> Spawn {
        Spawn { body: radius, ..self }
    }

    /// Its height and yaw, if the map has poses. It respawns with them too.
    pub fn pose(self, pose: Pose) -> Spawn {
        Spawn { pose, ..self }
    }

    /// Makes it move by itself.
    pub fn behaviour(self, behaviour: impl Behaviour) -> Spawn {
        Spawn { behaviour: Some(Brain::new(behaviour)), ..self }
    }

    /// Brings it back at its home this long after `World::kill`. Not for players.
    pub fn respawn_after(self, delay: Duration) -> Spawn {
        Spawn { respawn_after: Some(delay), ..self }
    }

    /// All but what it does by itself, of which a recording has the results.
    pub(crate) fn inert(&self, entity: Entity) -> Spawn {
        Spawn {
            state: self.state.clone(),
            behaviour: None,
            respawn_after: None,
            saved: None,
            entity,
            riders: Vec::new(),
            ..*self
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.kind == Kind::Player && self.respawn_after.is_some() {
            let text = "a player cannot respawn by itself; keep it on the map and use `recall`";
            return Err(Error::Invalid(text.into()));
        }
        check_body(self.body)?;
        self.state.iter().try_for_each(check_state)
    }
}

impl std::fmt::Debug for Spawn {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Spawn { id, kind, map, pos, .. } = self;
        let mut fields = out.debug_struct("Spawn");
        fields.field("id", id).field("kind", kind).field("map", map).field("pos", pos);
        fields.finish_non_exhaustive()
    }
}
