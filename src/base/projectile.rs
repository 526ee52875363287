//! Arrows, bullets and fireballs: what the game launches, and how each one ends.

use crate::base::entity::{Kinds, coded};
use crate::base::error::{Error, Result, within_limit};
use crate::base::geom::Pos;
use crate::base::limits;
use crate::base::tile_class::Crosses;

/// A projectile that was launched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ProjectileId(pub(crate) u64);

impl ProjectileId {
    /// The one with this number.
    pub fn new(number: u64) -> ProjectileId {
        ProjectileId(number)
    }

    /// The number by which clients know it. It stays the same through a save.
    pub fn get(self) -> u64 {
        self.0
    }
}

coded! {
    /// Why a projectile's flight is over.
    ProjectileEnd {
        /// It has flown its range.
        Range = "range",
        /// It met a tile that it may not cross, or the map's edge.
        Wall = "wall",
        /// It hit the last body that it could.
        Hit = "hit",
        /// The game removed it.
        Removed = "removed",
    }
}

/// Something that flies in a straight line, and hits the bodies in its way. It is no entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Projectile {
    pub(crate) from: Pos,
    pub(crate) velocity: (i32, i32),
    pub(crate) range: u32,
    pub(crate) radius: u32,
    pub(crate) crosses: Crosses,
    pub(crate) is_in: u32,
    pub(crate) hits: u32,
    pub(crate) kinds: Kinds,
    pub(crate) owner: Option<u64>,
    pub(crate) pierces: u8,
    pub(crate) look: u32,
}

impl Projectile {
    /// One that flies `range` px from `from`. `velocity` is in px/s, to the right and down.
    pub fn new(from: Pos, velocity: (i32, i32), range: u32) -> Projectile {
        Projectile {
            from,
            velocity,
            range,
            radius: 0,
            crosses: Crosses::SEE_THROUGH,
            is_in: 1,
            hits: 1,
            kinds: Kinds::ACTORS,
            owner: None,
            pierces: 0,
            look: 0,
        }
    }

    /// Its size in px: it hits a body once the two circles touch. Walls go by its middle.
    pub fn radius(self, radius: u32) -> Projectile {
        Projectile { radius, ..self }
    }

    /// The classes of tile that it flies over. At first, all that let sight through.
    pub fn crosses(self, crosses: impl Into<Crosses>) -> Projectile {
        Projectile { crosses: crosses.into(), ..self }
    }

    /// Two bit masks, both 1 at first. Those who see a layer of `is_in` see it, and it hits those who are
    /// in a layer of `hits`.
    pub fn layers(self, is_in: u32, hits: u32) -> Projectile {
        Projectile { is_in, hits, ..self }
    }

    /// The kinds of entity that it hits. At first, actors.
    pub fn kinds(self, kinds: impl Into<Kinds>) -> Projectile {
        Projectile { kinds: kinds.into(), ..self }
    }

    /// The id that its events name as the owner. It hits neither that entity nor what that one rides.
    /// Clients are not told.
    pub fn owner(self, id: u64) -> Projectile {
        Projectile { owner: Some(id), ..self }
    }

    /// Lets it hit this many bodies and fly on. It hits none of them twice.
    pub fn pierces(self, count: u8) -> Projectile {
        Projectile { pierces: count, ..self }
    }

    /// A number that tells clients what to draw.
    pub fn look(self, look: u32) -> Projectile {
        Projectile { look, ..self }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let speed = self.velocity.0.unsigned_abs().max(self.velocity.1.unsigned_abs());
        if speed == 0 || self.range == 0 {
            return Err(Error::Invalid("a projectile needs a velocity and a range".into()));
        }
        within_limit("a projectile's speed", speed as usize, limits::PROJECTILE_SPEED)?;
        within_limit("a projectile's range", self.range as usize, limits::MAP_SIDE as usize)?;
        within_limit("a projectile's radius", self.radius as usize, limits::BODY_RADIUS)
    }

    /// How long one that has passed its check takes for its range. A millisecond could be 46 px.
    pub(crate) fn lasts_micros(&self) -> i64 {
        let (x, y) = (f64::from(self.velocity.0), f64::from(self.velocity.1));
        (f64::from(self.range) * 1e6 / (x * x + y * y).sqrt()) as i64
    }

    /// Where it is at this age, which is at most how long it lasts.
    #[inline]
    pub(crate) fn after_micros(&self, micros: i64) -> Pos {
        let moved = |speed: i32| (i64::from(speed) * micros + 500_000).div_euclid(1_000_000) as i32;
        Pos::new(self.from.x + moved(self.velocity.0), self.from.y + moved(self.velocity.1))
    }
}

/// A projectile that begins to fly, or goes on after a save.
#[derive(Clone, Debug)]
pub(crate) struct Launch {
    pub(crate) id: ProjectileId,
    pub(crate) projectile: Projectile,
    pub(crate) flown_ms: u32,
    /// The ids of those that it has pierced.
    pub(crate) pierced: Vec<u64>,
}

impl Launch {
    pub(crate) fn new(id: ProjectileId, projectile: Projectile) -> Launch {
        Launch { id, projectile, flown_ms: 0, pierced: Vec::new() }
    }

    /// Where it is, if it has passed its check.
    pub(crate) fn pos(&self) -> Pos {
        let micros = i64::from(self.flown_ms) * 1000;
        self.projectile.after_micros(micros.min(self.projectile.lasts_micros()))
    }
}

/// Where and why a flight ended.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ending {
    pub(crate) id: ProjectileId,
    pub(crate) pos: Pos,
    pub(crate) cause: ProjectileEnd,
}
