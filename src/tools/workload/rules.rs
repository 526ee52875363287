//! The settings that a style gives the map and each entity. The engine is set up from these, and the
//! audit judges by them. They follow from an id alone, so a million entities take no memory here.

use std::ops::Range;

use super::style::{Part, Style};
use super::walk::{BLOCK, RADIUS, Workload};
use crate::{Pos, Pose};

/// The side of a tile in pixels.
pub const TILE: i32 = 32;
pub(super) const PARTY: u32 = 5;
/// A layer that no one sees.
const HIDDEN: u32 = 1 << 31;

/// A workload in a style.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// The map and the crowd.
    pub workload: Workload,
    /// What the game does.
    pub style: Style,
}

impl Rules {
    /// A number below `bound` that is always the same for one entity and part, if the style has it.
    fn draw(self, part: Part, id: u32, bound: u32) -> Option<u32> {
        let seed = u64::from(id) << 8 | part as u64;
        self.style.has(part).then(|| fastrand::Rng::with_seed(seed).u32(..bound))
    }

    pub(super) fn is_player(self, id: u32) -> bool {
        id < self.workload.players
    }

    /// A block's side in pixels, and the view's radius in blocks.
    pub(super) fn view(self) -> (i32, i32) {
        if self.style.has(Part::Tiles) {
            (TILE, 30)
        } else if self.style.has(Part::Grid) {
            (128, 8)
        } else {
            (BLOCK, RADIUS)
        }
    }

    pub(super) fn margin(self) -> i32 {
        if self.style.has(Part::Margin) { 32 } else { 0 }
    }

    /// The layers that an entity is in, and those that it sees.
    pub(super) fn layers(self, id: u32) -> (u32, u32) {
        if self.draw(Part::Parties, id, 20) == Some(0) {
            return (HIDDEN, 1);
        }
        let layer = 1 << self.draw(Part::Phases, id, 4).unwrap_or(0);
        (layer, layer)
    }

    /// The party of an entity, itself included.
    pub(super) fn party(self, id: u32) -> Range<u32> {
        if !(self.style.has(Part::Parties) && self.is_player(id)) {
            return id..id + 1;
        }
        let first = id - id % PARTY;
        first..(first + PARTY).min(self.workload.players)
    }

    /// That of whoever stands at `pos`.
    pub(super) fn pose_at(self, pos: Pos) -> Option<Pose> {
        self.style.has(Part::Pose).then(|| Pose::new((pos.y % 256) as i16, (pos.x % 360) as f32))
    }

    pub(super) fn own_radius(self, id: u32) -> Option<i32> {
        self.draw(Part::Radius, id, 3).filter(|_| self.is_player(id)).map(|it| 1 + it as i32)
    }

    pub(super) fn far_radius(self, id: u32) -> Option<i32> {
        (self.style.has(Part::Far) && id % 1000 == 7).then(|| 4 * self.view().1)
    }

    /// The player through whose eyes a spectator sees.
    pub(super) fn followed(self, id: u32) -> Option<u32> {
        (self.style.has(Part::Spectators) && self.is_player(id) && id % 20 == 13).then(|| id - 7)
    }

    pub(super) fn cap(self) -> Option<u32> {
        self.style.has(Part::Cap).then_some(100).or(self.workload.cap)
    }

    pub(super) fn has_detail(self) -> bool {
        self.style.has(Part::Detail) || self.workload.cap.is_some()
    }

    pub(super) fn budget(self) -> Option<u32> {
        self.style.has(Part::Budget).then_some(1000)
    }
}
