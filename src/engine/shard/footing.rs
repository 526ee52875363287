//! Which tile an actor takes up, and finding it one where the engine, not the game, picks the spot.

use super::Shard;
use super::parts::{Body, Migrant, flag};
use crate::base::entity::Mode;
use crate::base::geom::{Pos, Tile};
use crate::base::tile_class::Crosses;
use crate::engine::cells::Profile;
use crate::engine::movement::{Sides, nearest_room_by};
use crate::map::Terrain;
use crate::sync::Footprint;

/// Where a jump ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Landing {
    /// On the spot that the game named, whatever is there.
    Exact,
    /// Beside the spot, if a wall or an actor is on it.
    WhereFree,
}

/// A spot that no other actor can take until [`Shard::release`], by when its own must stand on it.
#[must_use]
pub(super) struct Room {
    pub(super) pos: Pos,
    print: Option<Footprint>,
}

/// One that needs room.
#[derive(Clone, Copy)]
pub(super) struct Seeker {
    print: Option<Footprint>,
    crosses: Crosses,
    /// Where it stands now, if it is on the ground.
    own: Option<Pos>,
    sides: Sides,
}

impl Shard {
    #[inline]
    pub(super) fn crosses(&self, slot: u32) -> Crosses {
        self.store.bodies[slot as usize].crosses()
    }

    /// The map's terrain as it is for this entity.
    #[inline]
    pub(super) fn terrain_for(&self, slot: u32) -> &Terrain {
        self.ground.terrain.crossing(self.crosses(slot))
    }

    pub(super) fn seeker(&self, slot: u32, own: Option<Pos>) -> Seeker {
        let (print, crosses) = (self.footprint(slot), self.crosses(slot));
        Seeker { print, crosses, own, sides: Sides::DOWN_FIRST }
    }

    /// Room for one that stands in a wall. It leaves by the nearer side, and so not through the wall.
    pub(super) fn reserve_way_out(&self, slot: u32) -> Option<Room> {
        let pos = self.store.pos(slot);
        let sides = Sides::nearest_to(&self.ground.terrain, pos);
        self.reserve(pos, Seeker { sides, ..self.seeker(slot, None) }, |_| true)
    }

    /// None if it takes up no tile.
    #[inline]
    pub(super) fn footprint(&self, slot: u32) -> Option<Footprint> {
        let profile = || self.store.state.profiles.at(slot);
        self.footprint_of(&self.store.bodies[slot as usize], profile)
    }

    #[inline]
    fn footprint_of<'a>(
        &self,
        body: &Body,
        profile: impl Fn() -> &'a Profile,
    ) -> Option<Footprint> {
        let rides = || body.is(flag::TIED) && profile().traits().ride.is_some();
        (self.instance.occupancy.is_some() && body.is(flag::ACTOR) && !rides()).then(|| {
            if !self.instance.rules.occupancy_by_layer {
                return Footprint::SOLID;
            }
            let traits = profile().traits();
            Footprint { fills: traits.is_in, minds: traits.sees }
        })
    }

    #[inline]
    pub(super) fn enter_tile(&self, pos: Pos, print: Option<Footprint>) {
        if let Some((occupancy, print)) = self.instance.occupancy.as_ref().zip(print) {
            occupancy.enter(self.ground.terrain.tile_of(pos), print);
        }
    }

    #[inline]
    pub(super) fn leave_tile(&self, pos: Pos, print: Option<Footprint>) {
        if let Some((occupancy, print)) = self.instance.occupancy.as_ref().zip(print) {
            occupancy.leave(self.ground.terrain.tile_of(pos), print);
        }
    }

    /// Whether other actors let the entity make this move. If so, the tile of `to` is its own.
    #[inline]
    pub(super) fn claim(&self, slot: u32, (from, to): (Pos, Pos), mode: Mode) -> bool {
        let Some(occupancy) = &self.instance.occupancy else { return true };
        let Some(print) = self.footprint(slot) else { return true };
        let terrain = &self.ground.terrain;
        let is_barred = self.instance.rules.solid_actors
            && mode != Mode::Teleport
            && terrain.tiles_on(from, to).skip(1).any(|tile| occupancy.is_taken(tile, print));
        !is_barred && occupancy.claim(terrain.tile_of(from), terrain.tile_of(to), print)
    }

    /// Reserves the free tile nearest to `pos` that `suits`.
    pub(super) fn reserve(
        &self,
        pos: Pos,
        Seeker { print, crosses, own, sides }: Seeker,
        suits: impl Fn(Tile) -> bool,
    ) -> Option<Room> {
        let terrain = self.ground.terrain.crossing(crosses);
        let crowd = self.instance.occupancy.as_ref().zip(print);
        let enters = |tile| match crowd {
            Some((occupancy, print)) if own.is_some_and(|own| terrain.tile_of(own) == tile) => {
                occupancy.enter(tile, print);
                true
            }
            Some((occupancy, print)) => occupancy.enter_if_free(tile, print),
            None => true,
        };
        let pos = nearest_room_by(terrain, pos, sides, |tile| suits(tile) && enters(tile))?;
        Some(Room { pos, print })
    }

    /// Room for one that comes by a portal or a recall: in the safe zone, if `pos` is in one. With no
    /// room anywhere near, it shares the spot.
    pub(super) fn reserve_landing(&self, pos: Pos, who: Seeker) -> Room {
        let is_safe = |tile| self.ground.is_safe(tile);
        let in_safety = is_safe(self.ground.terrain.tile_of(pos));
        (in_safety.then(|| self.reserve(pos, who, is_safe)).flatten())
            .or_else(|| self.reserve(pos, who, |_| true))
            .unwrap_or(Room { pos, print: None })
    }

    /// Moves one that comes from another map to where there is room, unless the game named the spot.
    pub(super) fn make_room_for(&self, migrant: &mut Migrant) -> Room {
        if !migrant.body.is(flag::SEEKS_ROOM) {
            return Room { pos: migrant.motion.pos, print: None };
        }
        migrant.body.set(flag::SEEKS_ROOM, false);
        let print = self.footprint_of(&migrant.body, || &migrant.profile);
        let seeker =
            Seeker { print, crosses: migrant.body.crosses(), own: None, sides: Sides::DOWN_FIRST };
        let room = self.reserve_landing(migrant.motion.pos, seeker);
        migrant.motion.pos = room.pos;
        room
    }

    pub(super) fn release(&self, room: Room) {
        self.leave_tile(room.pos, room.print);
    }
}
