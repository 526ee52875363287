//! The checks on a client's step.

use crate::base::entity::{Mode, Reason, Step};
use crate::base::geom::{Dir, Pos};
use crate::engine::cells::Gait;
use crate::map::Terrain;

/// The most that can be saved up: what a lagging client may send at once, and all that a cheat gains.
const ALLOWANCE_MICROS: u32 = 1_200_000;
/// Refilled for each elapsed millisecond. The extra 3% covers clock drift and rounded positions.
const REFILL_MICROS_PER_MS: u64 = 1030;
/// How long the old speeds still pass after the game has lowered them.
const GRACE_MS: u64 = 1000;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Rules {
    pub(crate) euclidean: bool,
    pub(crate) cut_corners: bool,
}

impl Rules {
    pub(crate) fn distance(self, from: Pos, to: Pos) -> f64 {
        if self.euclidean { from.distance(to) } else { f64::from(from.chebyshev(to)) }
    }
}

/// In px/s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Speeds {
    pub(crate) walk: u16,
    pub(crate) run: u16,
}

impl Default for Speeds {
    fn default() -> Speeds {
        Speeds { walk: 160, run: 320 }
    }
}

impl Speeds {
    pub(crate) const ROOTED: Speeds = Speeds { walk: 0, run: 0 };

    /// The most that others are shown.
    pub(crate) fn of(self, mode: Mode) -> u16 {
        match mode {
            Mode::Turn | Mode::Teleport => 0,
            Mode::Walk => self.walk,
            Mode::Run => self.run,
            Mode::Charge => self.run.saturating_mul(2),
        }
    }
}

/// What an entity's earlier steps and the game's grants leave it free to do.
#[derive(Debug, Default)]
pub(crate) struct Mover {
    /// Of the allowance, as of `spent_at_ms`.
    spent_micros: u32,
    spent_at_ms: u64,
    /// The highest speeds given up in an even and in an odd period of `GRACE_MS`, and when they stop
    /// counting. With one entry, each further change would prolong the speeds before it.
    grace: [(Speeds, u64); 2],
    /// The ranges of a charge and a teleport.
    grants: [Option<u32>; 2],
    pub(crate) reset: u32,
    pub(crate) rooted: bool,
}

/// A step that passed. It costs nothing until it is committed, since its tile may yet be taken.
pub(crate) struct Approval {
    pub(crate) gait: Gait,
    spent_micros: u32,
}

fn grant_index(mode: Mode) -> Option<usize> {
    [Mode::Charge, Mode::Teleport].iter().position(|&granted| granted == mode)
}

impl Mover {
    pub(crate) fn grant(&mut self, mode: Mode, range: u32) {
        if let Some(index) = grant_index(mode) {
            self.grants[index] = Some(range);
        }
    }

    pub(crate) fn speeds_change(&mut self, old: Speeds, now_ms: u64) {
        let until = now_ms + GRACE_MS;
        let (kept, kept_until) = &mut self.grace[(until / GRACE_MS % 2) as usize];
        let earlier = if now_ms < *kept_until { *kept } else { old };
        *kept = Speeds { walk: old.walk.max(earlier.walk), run: old.run.max(earlier.run) };
        *kept_until = until;
    }

    pub(crate) fn check(
        &self,
        (from, speeds): (Pos, Speeds),
        step: &Step,
        (terrain, rules): (&Terrain, Rules),
        now_ms: u64,
    ) -> Result<Approval, Reason> {
        if !terrain.contains(step.to) {
            return Err(Reason::Outside);
        }
        let refill = now_ms.saturating_sub(self.spent_at_ms) * REFILL_MICROS_PER_MS;
        let mut spent = u64::from(self.spent_micros).saturating_sub(refill);
        let distance = rules.distance(from, step.to);
        let is_in_range = match grant_index(step.mode) {
            Some(index) => distance <= f64::from(self.grants[index].ok_or(Reason::NotGranted)?),
            None if from == step.to => true,
            None => {
                let earlier = self.grace.iter().filter(|&&(_, until)| now_ms < until);
                let speed =
                    earlier.map(|(old, _)| old.of(step.mode)).fold(speeds.of(step.mode), u16::max);
                // A speed of 0 gives infinity, which the cast turns into the largest cost.
                spent = spent.saturating_add((distance * 1e6 / f64::from(speed)) as u64);
                spent <= u64::from(ALLOWANCE_MICROS)
            }
        };
        if !is_in_range || self.rooted && from != step.to {
            return Err(Reason::TooFar);
        }
        let is_clear = match step.mode {
            Mode::Teleport => !terrain.is_blocked(terrain.tile_of(step.to)),
            _ => terrain.is_clear(from, step.to, rules.cut_corners),
        };
        if !is_clear {
            return Err(Reason::Blocked);
        }
        let most = speeds.of(step.mode);
        let speed = if step.speed == 0 { most } else { step.speed.min(most) };
        let gait = Gait { mode: step.mode, face: step.face, dir: Dir::code(step.dir), speed };
        Ok(Approval { gait, spent_micros: spent as u32 })
    }

    pub(crate) fn commit(&mut self, approval: &Approval, now_ms: u64) {
        (self.spent_micros, self.spent_at_ms) =
            (approval.spent_micros, now_ms.max(self.spent_at_ms));
        if let Some(index) = grant_index(approval.gait.mode) {
            self.grants[index] = None;
        }
    }
}
