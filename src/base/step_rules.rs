//! What the check of a step reads, as far as the server and a predicting client share it.

use crate::base::entity::Mode;
use crate::base::tile_class::Crosses;

/// The most that can be saved up: what a lagging client may send at once, and all that a cheat gains.
pub(crate) const ALLOWANCE_MICROS: u32 = 1_200_000;

/// A speed of 0 gives infinity, which the cast turns into the largest cost.
pub(crate) fn micros_for(distance: f64, speed: u16) -> u32 {
    (distance * 1e6 / f64::from(speed)) as u32
}

/// How a player's steps are checked, besides its speeds. While it steers, these are the rules of the
/// carrier that its steps move.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StepRules {
    /// The classes of tile that it may enter.
    pub crosses: Crosses,
    /// Whether a step is measured as the crow flies, and not by its longer axis.
    pub euclidean: bool,
    /// Whether a step may pass exactly through a wall's corner.
    pub cut_corners: bool,
    /// Whether another actor's tile is closed to it.
    pub occupancy: bool,
    /// Whether that holds for every tile that a step touches.
    pub solid_actors: bool,
    /// Whether the game holds it in place.
    pub rooted: bool,
    /// Whether it rides without the steering, and so can only turn.
    pub carried: bool,
    /// If it steers: from that carrier to itself, in px.
    pub steers: Option<(i32, i32)>,
    /// For a charge and a teleport: the range, and the ms at which the grant ends. The server counts
    /// those from tick 0, and a client from the frame that told it.
    pub(crate) grants: [Option<(u32, u64)>; 2],
}

impl StepRules {
    /// How far the game has allowed one step of this mode to go, if it has.
    pub fn grant(&self, mode: Mode) -> Option<u32> {
        self.grant_of(mode).map(|(range, _)| range)
    }

    pub(crate) fn grant_of(&self, mode: Mode) -> Option<(u32, u64)> {
        match mode {
            Mode::Charge => self.grants[0],
            Mode::Teleport => self.grants[1],
            _ => None,
        }
    }
}
