//! What a script needs to play a recording back.

use crate::engine::cells::Gait;
use crate::world::record::VERSION;
use crate::{Dir, Entity, Face, Map, MapId, MapOptions, Mode, Pos, Result, Sight, World};

use super::line::{Header, MoveKeys};

const LIMBO_NAME: &str = "\0limbo";
const LIMBO_SIDE: u32 = 4096;

impl Header {
    pub(super) fn check(&self) -> Result<(), String> {
        match self.version {
            0 => Err("a recording's versions start at 1".into()),
            1..=VERSION => Ok(()),
            version => Err(format!(
                "this recording has version {version}, and nearcast {} reads up to {VERSION}; \
                 replay it with a newer release",
                env!("CARGO_PKG_VERSION")
            )),
        }
    }
}

impl MoveKeys {
    pub(super) fn gait(&self) -> Gait {
        Gait {
            mode: self.mode.map_or(Mode::Walk, |mode| mode.0),
            face: self.face.map_or(Face::Forward, |face| face.0),
            dir: Dir::code(self.dir.map(|dir| dir.0)),
            speed: self.speed,
        }
    }
}

/// A hidden map for those that have left theirs. Since they are never despawned, they keep their
/// pins and all else, as they do in real time.
#[derive(Default)]
pub(super) struct Limbo {
    map: Option<MapId>,
    pub(super) visits: u32,
}

impl Limbo {
    /// That of a restored world.
    pub(super) fn resume(world: &World, visits: u32) -> Limbo {
        Limbo { map: world.map(LIMBO_NAME), visits: visits % LIMBO_SIDE.pow(2) }
    }

    pub(super) fn take(&mut self, world: &mut World, entity: Entity) -> Result<()> {
        let map = match self.map {
            Some(map) => map,
            None => {
                // Each has a block to itself, so that a crowd costs no views.
                let options = MapOptions::new().shards(1).sight(Sight::new((1, 1), (0, 0)));
                let map = Map::new("limbo", LIMBO_SIDE, LIMBO_SIDE)?;
                *self.map.insert(world.open_map(&map, options.name(LIMBO_NAME))?)
            }
        };
        self.visits = (self.visits + 1) % LIMBO_SIDE.pow(2);
        let spot = Pos::new((self.visits % LIMBO_SIDE) as i32, (self.visits / LIMBO_SIDE) as i32);
        world.change_map(entity, map, spot)
    }

    pub(super) fn holds(&self, world: &World, id: u64) -> bool {
        self.map.is_some() && world.entity(id).and_then(|it| world.map_of(it)) == self.map
    }
}
