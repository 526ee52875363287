//! The model's judgement of a client's step.

use nearcast::{Kinds, Mode, Pos, Reason, Tile};

use super::{Body, Eye, Id, Model, tile_of};

/// The allowance is "about 1200 ms": surely no less than the first, nor more than the second.
const ALLOWANCE_MS: (f64, f64) = (1100.0, 1400.0);
const TICK_MS: f64 = 50.0;

/// What an entity may spend on steps.
#[derive(Clone, Debug)]
pub struct Purse {
    /// The least that can be left of the allowance.
    surely_left_ms: f64,
    pub charge: Option<u32>,
    pub teleport: Option<u32>,
}

impl Purse {
    pub fn full() -> Purse {
        Purse { surely_left_ms: ALLOWANCE_MS.0, charge: None, teleport: None }
    }

    pub fn refill(&mut self) {
        self.surely_left_ms = ALLOWANCE_MS.0.min(self.surely_left_ms + TICK_MS);
    }

    pub fn pay(&mut self, mode: Mode, from: Pos, to: Pos) {
        match mode {
            Mode::Charge => self.charge = None,
            Mode::Teleport => self.teleport = None,
            _ => self.surely_left_ms -= cost_ms(mode, from, to).ceil(),
        }
    }
}

fn length(from: Pos, to: Pos) -> u32 {
    from.x.abs_diff(to.x).max(from.y.abs_diff(to.y))
}

fn cost_ms(mode: Mode, from: Pos, to: Pos) -> f64 {
    f64::from(length(from, to)) * 1000.0 / if mode == Mode::Run { 320.0 } else { 160.0 }
}

impl Model {
    /// Whether the step is accepted; none if the rules allow either answer.
    pub(super) fn judge(&self, id: Id, mode: Mode, to: Pos) -> Option<Result<(), Reason>> {
        let body = &self.bodies[&id];
        if !self.grounds[body.map].contains(to) {
            return Some(Err(Reason::Outside));
        }
        let is_too_far = match mode {
            Mode::Turn => to != body.pos,
            Mode::Walk | Mode::Run => match cost_ms(mode, body.pos, to) {
                cost if cost > ALLOWANCE_MS.1 => true,
                cost if cost <= body.purse.surely_left_ms => false,
                _ => return None,
            },
            _ => match if mode == Mode::Charge { body.purse.charge } else { body.purse.teleport } {
                Some(range) => length(body.pos, to) > range,
                None => return Some(Err(Reason::NotGranted)),
            },
        };
        Some(if is_too_far {
            Err(Reason::TooFar)
        } else if self.is_walled_off(body, mode, to)? {
            Err(Reason::Blocked)
        } else if self.is_occupied(id, body, to)? {
            Err(Reason::Occupied)
        } else {
            Ok(())
        })
    }

    fn is_walled_off(&self, body: &Body, mode: Mode, to: Pos) -> Option<bool> {
        let (a, b) = (tile_of(body.pos), tile_of(to));
        let row = |y| (a.x.min(b.x)..=a.x.max(b.x)).map(move |x| Tile::new(x, y));
        let around = (a.y.min(b.y)..=a.y.max(b.y)).flat_map(row);
        let walls =
            Vec::from_iter(around.filter(|&it| self.grounds[body.map].stops(body.crosses, it)));
        if walls.contains(&a) {
            return None;
        }
        if mode == Mode::Teleport || walls.contains(&b) {
            return Some(walls.contains(&b));
        }
        // The line runs through pixel centres. Shrunk or grown by a pixel, a wall gives the answers
        // that no rounding can change.
        let meets = |wall: &Tile, slack: f64| {
            let (mut first, mut last) = (0.0_f64, 1.0_f64);
            for (from, to, tile) in [(body.pos.x, to.x, wall.x), (body.pos.y, to.y, wall.y)] {
                let start = f64::from(tile * super::TILE - from) - 0.5;
                let edges = [start - slack, start + f64::from(super::TILE) + slack];
                let [near, far] = edges.map(|edge| edge / f64::from(to - from));
                (first, last) = (first.max(near.min(far)), last.min(near.max(far)));
            }
            first <= last
        };
        if walls.iter().any(|wall| meets(wall, -1.0)) {
            return Some(true);
        }
        // A diagonal step may count as cutting the corner of any wall beside it.
        walls.is_empty().then_some(false)
    }

    fn is_occupied(&self, id: Id, body: &Body, to: Pos) -> Option<bool> {
        let is_taken = self.grounds[body.map].occupancy
            && body.eye == Eye::Own
            && Kinds::ACTORS.contains(body.kind)
            && self.on_map(body.map).any(|(other, there)| {
                other != id
                    && there.eye == Eye::Own
                    && there.ride.is_none()
                    && Kinds::ACTORS.contains(there.kind)
                    && tile_of(there.pos) == tile_of(to)
            });
        // The game may have stacked actors, and the rules do not say if they can then stir.
        (!is_taken || tile_of(to) != tile_of(body.pos)).then_some(is_taken)
    }
}
