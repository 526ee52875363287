//! The checks on a client's step.

use crate::base::entity::{Mode, Reason, Step};
use crate::base::geom::{Dir, Pos};
use crate::base::pose::{Heights, Posing};
use crate::base::step_rules::{ALLOWANCE_MICROS, micros_for};
use crate::base::tile_class::Crosses;
use crate::engine::cells::Gait;
use crate::map::Terrain;

/// Refilled for each elapsed millisecond. The extra 3% covers clock drift and rounded positions.
const REFILL_MICROS_PER_MS: u64 = 1030;
/// How long the old speeds still pass after the game has lowered them, and for how long a walk in all.
const GRACE_MS: u64 = 1000;
/// The longest that one step is taken to have lasted, when its speed is worked out.
const LONGEST_STEP_MS: u64 = 1200;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Rules {
    pub(crate) euclidean: bool,
    pub(crate) cut_corners: bool,
    pub(crate) solid_actors: bool,
    pub(crate) occupancy_by_layer: bool,
    pub(crate) aggro_needs_sight: bool,
    pub(crate) pose: bool,
    pub(crate) heights: Heights,
}

impl Rules {
    /// What the map takes of a step's pose.
    #[inline]
    pub(crate) fn posing_of(self, step: &Step) -> Posing {
        match (self.pose, self.heights.from_game) {
            (false, _) => Posing::KEEP,
            (true, true) => Posing { z: None, ..step.posing },
            (true, false) => step.posing,
        }
    }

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

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Grant {
    pub(crate) range: u32,
    pub(crate) until_ms: u64,
}

/// How far an entity has stepped in the last tick in which it did, and in what time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Pace {
    /// `LONGEST_STEP_MS` after that tick, so that 0 stands for long ago.
    pub(crate) rested_at_ms: u64,
    pub(crate) px: f32,
    pub(crate) took_ms: u16,
}

impl Pace {
    fn after(self, distance: f64, now_ms: u64) -> Pace {
        let rested_at_ms = now_ms + LONGEST_STEP_MS;
        match rested_at_ms.saturating_sub(self.rested_at_ms).min(LONGEST_STEP_MS) {
            0 => Pace { px: self.px + distance as f32, ..self },
            ms => Pace { rested_at_ms, px: distance as f32, took_ms: ms as u16 },
        }
    }

    /// The speed to show for a step that claims `asked`. A claim far below the truth would keep the
    /// figure on other screens behind where the player is.
    fn shown(self, asked: u16) -> u16 {
        let moved_at = (self.px * 1000.0 / f32::from(self.took_ms.max(1))) as u16;
        if asked < moved_at - moved_at / 4 { moved_at } else { asked }
    }
}

/// What an entity's earlier steps and the game's grants leave it free to do.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Mover {
    /// Of the allowance, as of `spent_at_ms`. A slow walker's step to the next tile can overdraw it.
    pub(crate) spent_micros: u32,
    pub(crate) spent_at_ms: u64,
    /// Likewise of a second allowance, for changes of height.
    pub(crate) climbed_micros: u32,
    /// The highest speeds given up in an even and in an odd period of `GRACE_MS`, and when they stop
    /// counting. With one entry, each further change would prolong the speeds before it.
    pub(crate) grace: [(Speeds, u64); 2],
    /// The time that steps at those speeds may still take.
    pub(crate) grace_micros: u32,
    pub(crate) pace: Pace,
    /// For a charge and a teleport.
    pub(crate) grants: [Option<Grant>; 2],
    pub(crate) reset: u32,
    pub(crate) rooted: bool,
    pub(crate) crosses: Crosses,
}

/// A step that passed. It costs nothing until it is committed, since its tile may yet be taken.
pub(crate) struct Approval {
    pub(crate) gait: Gait,
    spent_micros: u32,
    climbed_micros: u32,
    grace_micros: u32,
    pace: Pace,
}

fn grant_index(mode: Mode) -> Option<usize> {
    [Mode::Charge, Mode::Teleport].iter().position(|&granted| granted == mode)
}

fn is_within_a_tile(terrain: &Terrain, from: Pos, to: Pos) -> bool {
    let (width, height) = terrain.tile_size();
    from.x.abs_diff(to.x) <= width && from.y.abs_diff(to.y) <= height
}

impl Mover {
    /// The same, by a clock that shows `to` when its own shows `from`.
    pub(crate) fn with_clock(&self, (from, to): (u64, u64)) -> Mover {
        let shift =
            |ms: u64| if ms == u64::MAX { ms } else { ms.saturating_sub(from).saturating_add(to) };
        let &Mover {
            spent_micros: _,
            spent_at_ms: _,
            climbed_micros,
            grace,
            grace_micros,
            pace,
            grants,
            reset,
            rooted,
            crosses,
        } = self;
        Mover {
            spent_micros: self.spent_by(from),
            spent_at_ms: to,
            climbed_micros: self.left_by(climbed_micros, from),
            grace: grace.map(|(speeds, until)| (speeds, shift(until))),
            grace_micros,
            pace: Pace { rested_at_ms: shift(pace.rested_at_ms), ..pace },
            grants: grants.map(|it| it.map(|it| Grant { until_ms: shift(it.until_ms), ..it })),
            reset,
            rooted,
            crosses,
        }
    }

    pub(crate) fn is_unused(&self) -> bool {
        *self == Mover::default()
    }

    pub(crate) fn grant(&mut self, mode: Mode, range: u32, until_ms: u64) {
        if let Some(index) = grant_index(mode) {
            self.grants[index] = Some(Grant { range, until_ms });
        }
    }

    pub(crate) fn end_grants(&mut self) {
        self.grants = [None; 2];
    }

    pub(crate) fn speeds_change(&mut self, (old, new): (Speeds, Speeds), now_ms: u64) {
        // Setting a slow again must not renew the steps at the speed before it.
        if [Mode::Walk, Mode::Run].iter().all(|&it| old.of(it) >= self.former_speed(it, now_ms)) {
            self.grace_micros = GRACE_MS as u32 * 1000;
        }
        let until = now_ms + GRACE_MS;
        let (kept, kept_until) = &mut self.grace[(until / GRACE_MS % 2) as usize];
        let earlier = if now_ms < *kept_until { *kept } else { old };
        *kept = Speeds { walk: old.walk.max(earlier.walk), run: old.run.max(earlier.run) };
        *kept_until = until;
        // What a crawl has overdrawn must not outlast it.
        if new.walk > old.walk && self.spent_by(now_ms) > ALLOWANCE_MICROS {
            self.climbed_micros = self.left_by(self.climbed_micros, now_ms);
            (self.spent_micros, self.spent_at_ms) = (ALLOWANCE_MICROS, now_ms);
        }
    }

    fn former_speed(&self, mode: Mode, now_ms: u64) -> u16 {
        let live = self.grace.iter().filter(|&&(_, until)| now_ms < until);
        live.map(|(old, _)| old.of(mode)).fold(0, u16::max)
    }

    fn spent_by(&self, now_ms: u64) -> u32 {
        self.left_by(self.spent_micros, now_ms)
    }

    /// What is still spent of an allowance of which `micros` were at `spent_at_ms`.
    fn left_by(&self, micros: u32, now_ms: u64) -> u32 {
        let refill = now_ms.saturating_sub(self.spent_at_ms) * REFILL_MICROS_PER_MS;
        u64::from(micros).saturating_sub(refill) as u32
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
        let (mut spent_micros, mut grace_micros) = (self.spent_by(now_ms), self.grace_micros);
        let (distance, mut most) = (rules.distance(from, step.to), speeds.of(step.mode));
        let is_in_range = match grant_index(step.mode) {
            Some(index) => {
                let grant = self.grants[index].filter(|grant| now_ms < grant.until_ms);
                distance <= f64::from(grant.ok_or(Reason::NotGranted)?.range)
            }
            None if from == step.to => true,
            None => {
                let former = self.former_speed(step.mode, now_ms);
                if former > most && micros_for(distance, former) <= grace_micros {
                    grace_micros -= micros_for(distance, former);
                    most = former;
                }
                let before = spent_micros;
                spent_micros = before.saturating_add(micros_for(distance, most));
                // However slow it is, a walker must get from one tile to the next.
                spent_micros <= ALLOWANCE_MICROS
                    || most > 0
                        && before <= ALLOWANCE_MICROS / 2
                        && is_within_a_tile(terrain, from, step.to)
            }
        };
        if !is_in_range || self.rooted && from != step.to {
            return Err(Reason::TooFar);
        }
        let terrain = terrain.crossing(self.crosses);
        let is_clear = match step.mode {
            Mode::Teleport => !terrain.is_blocked(terrain.tile_of(step.to)),
            _ => terrain.is_clear(from, step.to, rules.cut_corners),
        };
        if !is_clear {
            return Err(Reason::Blocked);
        }
        let travels = from != step.to && step.mode != Mode::Teleport;
        let pace = if travels { self.pace.after(distance, now_ms) } else { self.pace };
        let speed = match (step.speed, speeds.of(step.mode)) {
            (0, 0) => most,
            (0, usual) => usual,
            (asked, _) => pace.shown(asked).min(most),
        };
        let gait = Gait { mode: step.mode, face: step.face, dir: Dir::code(step.dir), speed };
        let climbed_micros = self.left_by(self.climbed_micros, now_ms);
        Ok(Approval { gait, spent_micros, climbed_micros, grace_micros, pace })
    }

    /// Adds a change of height to what [`Mover::check`] has found of the rest of a step.
    pub(crate) fn check_climb(
        &self,
        flat: Result<Approval, Reason>,
        (from, to, mode): (i16, i16, Mode),
        heights: Heights,
        now_ms: u64,
    ) -> Result<Approval, Reason> {
        let (rise, mut climbed_micros) =
            (from.abs_diff(to), self.left_by(self.climbed_micros, now_ms));
        let is_in_range = match grant_index(mode) {
            Some(index) => self.grants[index].is_some_and(|it| u32::from(rise) <= it.range),
            None if heights.rate == 0 => true,
            None => {
                climbed_micros =
                    climbed_micros.saturating_add(micros_for(rise.into(), heights.rate));
                climbed_micros <= ALLOWANCE_MICROS
            }
        };
        match flat {
            _ if !heights.allows(from, to) => Err(Reason::Outside),
            Err(reason @ (Reason::Outside | Reason::NotGranted)) => Err(reason),
            _ if rise > 0 && (self.rooted || !is_in_range) => Err(Reason::TooFar),
            _ => flat.map(|approval| Approval { climbed_micros, ..approval }),
        }
    }

    pub(crate) fn commit(&mut self, approval: &Approval, now_ms: u64) {
        (self.spent_micros, self.spent_at_ms) =
            (approval.spent_micros, now_ms.max(self.spent_at_ms));
        self.climbed_micros = approval.climbed_micros;
        (self.grace_micros, self.pace) = (approval.grace_micros, approval.pace);
        if let Some(index) = grant_index(approval.gait.mode) {
            self.grants[index] = None;
        }
    }
}
