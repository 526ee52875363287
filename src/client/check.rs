//! The server's checks of steps and of sight, on what a view holds.

use std::time::Duration;

use super::update::Seen;
use super::view::View;
use crate::base::entity::{Mode, Reason, Step};
use crate::base::geom::{Pos, Tile};
#[cfg(feature = "net")]
use crate::base::pose::Posing;
use crate::base::pose::{Heights, Pose};
use crate::base::step_rules::{ALLOWANCE_MICROS, micros_for};
use crate::base::tile_class::{Crosses, TileClass};
use crate::base::wants::Wants;
use crate::map::tiles_on;

/// Where a step begins or ends.
#[derive(Clone, Copy, Default)]
pub(super) struct Spot {
    pub(super) pos: Pos,
    pub(super) pose: Pose,
}

impl View {
    /// What a tile is now, by the terrain and the tiles that the game has set. Off the map it is a wall.
    /// None while its piece of the terrain is not here.
    pub fn class_at(&self, tile: Tile) -> Option<TileClass> {
        let map = self.map.as_ref()?;
        let (columns, rows) = (map.size.0.div_ceil(map.tile.0), map.size.1.div_ceil(map.tile.1));
        if tile.x as u32 >= columns || tile.y as u32 >= rows {
            return Some(TileClass::Wall);
        }
        self.tile_class(tile).or_else(|| self.terrains.current.class_of(tile))
    }

    /// As [`Query::line_of_sight`](crate::Query::line_of_sight).
    pub fn line_of_sight(&self, from: Pos, to: Pos) -> bool {
        self.is_clear((from, to), Crosses::SEE_THROUGH, true)
            && !self.stops(Crosses::SEE_THROUGH, self.tile_of(from))
    }

    /// What the server would say to a step from `from` at the player's height, if earlier steps had
    /// `spent` this much of the 1.2 s that a player can save up. It needs [`Wants::PREDICTION`].
    ///
    /// A tile that is not known counts as a wall if the server sends terrain, and else as ground.
    pub fn check_step(&self, from: Pos, step: Step, spent: Duration) -> Result<(), Reason> {
        let from = Spot { pos: from, pose: self.me().map(|me| me.pose).unwrap_or_default() };
        self.check(from, step, spent.as_micros().try_into().unwrap_or(u32::MAX))
    }

    pub(super) fn check(&self, from: Spot, step: Step, spent: u32) -> Result<(), Reason> {
        self.check_ground(from, step, spent)?;
        if self.is_barred(from.pos, step) { Err(Reason::Occupied) } else { Ok(()) }
    }

    /// All but other actors.
    pub(super) fn check_ground(&self, from: Spot, step: Step, spent: u32) -> Result<(), Reason> {
        let flat = self.check_flat(from.pos, step, spent);
        let Some((heights, to)) = self.own_heights().zip(step.posing.z) else { return flat };
        let rise = from.pose.z.abs_diff(to);
        let is_in_range = match step.mode {
            Mode::Charge | Mode::Teleport => self.step_rules.grant(step.mode) >= Some(rise.into()),
            _ if heights.rate == 0 => true,
            _ => spent.saturating_add(self.cost_of_climb(from, step)) <= ALLOWANCE_MICROS,
        };
        match flat {
            _ if !heights.allows(from.pose.z, to) => Err(Reason::Outside),
            Err(Reason::Outside | Reason::NotGranted) => flat,
            _ if rise > 0 && (self.step_rules.rooted || !is_in_range) => Err(Reason::TooFar),
            _ => flat,
        }
    }

    /// The map's limits, if the player's steps set its height.
    pub(super) fn own_heights(&self) -> Option<Heights> {
        self.map.as_ref()?.heights.filter(|it| !it.from_game && !self.step_rules.carried)
    }

    /// Where a step ends that is taken.
    #[cfg(feature = "net")]
    pub(super) fn after(&self, from: Spot, step: Step) -> Spot {
        let has_poses = self.map.as_ref().is_some_and(|map| map.heights.is_some());
        let Posing { z, yaw } = step.posing;
        let posing = Posing { z: self.own_heights().and(z), yaw: yaw.filter(|_| has_poses) };
        let pos = if step.mode == Mode::Turn { from.pos } else { step.to };
        Spot { pos, pose: posing.applied_to(from.pose) }
    }

    pub(super) fn cost_of_climb(&self, from: Spot, step: Step) -> u32 {
        match (self.own_heights().filter(|it| it.rate > 0), step.posing.z, step.mode) {
            (Some(heights), Some(to), Mode::Turn | Mode::Walk | Mode::Run) => {
                micros_for(from.pose.z.abs_diff(to).into(), heights.rate)
            }
            _ => 0,
        }
    }

    fn check_flat(&self, from: Pos, step: Step, spent: u32) -> Result<(), Reason> {
        let (rules, map) = (&self.step_rules, self.map.as_ref().ok_or(Reason::Outside)?);
        let stays = from == step.to && matches!(step.mode, Mode::Walk | Mode::Run);
        if (rules.carried || rules.steers.is_some()) && step.mode == Mode::Turn
            || rules.carried && stays
        {
            return Ok(());
        }
        if !map.contains(step.to) || !map.contains(self.of_lead(step.to)) {
            return Err(Reason::Outside);
        }
        let (from, to) = (self.of_lead(from), self.of_lead(step.to));
        let is_in_range = match step.mode {
            Mode::Charge | Mode::Teleport => {
                self.distance(from, to) <= rules.grant(step.mode).ok_or(Reason::NotGranted)?.into()
            }
            _ => {
                let is_near =
                    from.x.abs_diff(to.x) <= map.tile.0 && from.y.abs_diff(to.y) <= map.tile.1;
                from == to
                    || spent.saturating_add(self.cost(from, to, step.mode)) <= ALLOWANCE_MICROS
                    || self.speed(step.mode) > 0 && spent <= ALLOWANCE_MICROS / 2 && is_near
            }
        };
        if !is_in_range || rules.carried || rules.rooted && from != to {
            return Err(Reason::TooFar);
        }
        let is_clear = match step.mode {
            Mode::Teleport => !self.stops(rules.crosses, self.tile_of(to)),
            _ => self.is_clear((from, to), rules.crosses, rules.cut_corners),
        };
        if is_clear { Ok(()) } else { Err(Reason::Blocked) }
    }

    fn is_barred(&self, from: Pos, step: Step) -> bool {
        let (rules, from, to) = (&self.step_rules, self.of_lead(from), self.of_lead(step.to));
        let Some((map, me)) = self.map.as_ref().zip(self.me()) else { return false };
        if !rules.occupancy || step.mode == Mode::Turn || self.tile_of(from) == self.tile_of(to) {
            return false;
        }
        let is_lead = |it: &Seen| rules.steers.is_some() && it.pos == self.of_lead(me.pos);
        let is_taken = |tile| {
            let mut actors = self.entities().filter(|it| it.kind.is_actor());
            actors.any(|it| {
                self.tile_of(it.pos) == tile && !is_lead(it) && self.ride(it.id).is_none()
            })
        };
        if rules.solid_actors && step.mode != Mode::Teleport {
            tiles_on(map.tile, from, to).skip(1).any(is_taken)
        } else {
            is_taken(self.tile_of(to))
        }
    }

    /// Where the entity that the player's steps move is, when the player is at `pos`.
    pub(super) fn of_lead(&self, pos: Pos) -> Pos {
        let (dx, dy) = self.step_rules.steers.unwrap_or_default();
        Pos::new(pos.x.saturating_sub(dx), pos.y.saturating_sub(dy))
    }

    /// By the map's measure.
    pub(super) fn distance(&self, from: Pos, to: Pos) -> f64 {
        if self.step_rules.euclidean { from.distance(to) } else { from.chebyshev(to).into() }
    }

    pub(super) fn speed(&self, mode: Mode) -> u16 {
        match mode {
            Mode::Walk => self.speeds.walk,
            Mode::Run => self.speeds.run,
            Mode::Charge => self.speeds.run.saturating_mul(2),
            Mode::Turn | Mode::Teleport => 0,
        }
    }

    /// Of the allowance, in microseconds.
    pub(super) fn cost(&self, from: Pos, to: Pos, mode: Mode) -> u32 {
        match mode {
            Mode::Charge | Mode::Teleport => 0,
            _ => micros_for(self.distance(from, to), self.speed(mode)),
        }
    }

    pub(super) fn tile_of(&self, pos: Pos) -> Tile {
        let (width, height) = self.map.as_ref().map_or((1, 1), |map| map.tile);
        let index = |at: i32, side: u32| i64::from(at).div_euclid(side.into()) as i32;
        Tile::new(index(pos.x, width), index(pos.y, height))
    }

    pub(super) fn stops(&self, crosses: Crosses, tile: Tile) -> bool {
        let is_coming = self.wants.contains(Wants::TERRAIN);
        self.class_at(tile).map_or(is_coming, |class| !crosses.contains(class))
    }

    fn is_clear(&self, (from, to): (Pos, Pos), crosses: Crosses, cut_corners: bool) -> bool {
        let Some(map) = self.map.as_ref().filter(|map| map.contains(from) && map.contains(to))
        else {
            return false;
        };
        let mut previous = self.tile_of(from);
        tiles_on(map.tile, from, to).skip(1).all(|tile| {
            let left = std::mem::replace(&mut previous, tile);
            let beside = [Tile::new(left.x, tile.y), Tile::new(tile.x, left.y)];
            let walls = || beside.into_iter().filter(|&it| self.stops(crosses, it)).count();
            let at_corner = left.x != tile.x && left.y != tile.y;
            !self.stops(crosses, tile) && (!at_corner || walls() <= usize::from(cut_corners))
        })
    }
}
