//! What clients are told of the ground: doors on the whole map, and the hazards in their windows.

use super::picture::Picture;
use crate::base::geom::{Pos, Rect};
use crate::engine::cells::{Grid, Window};
use crate::engine::movement::LiveHazard;
use crate::engine::sight::{Lens, is_meant_for};
use crate::wire::{Batch, Draft};

/// From where a hazard is seen.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Cover {
    blocks: Window,
    layers: u32,
}

impl Cover {
    pub(super) fn of(hazard: &LiveHazard, grid: &Grid) -> Cover {
        let corners = (Pos::new(hazard.area.x, hazard.area.y), hazard.area.last());
        Cover { blocks: grid.blocks_under(corners), layers: hazard.given.layers }
    }

    pub(super) fn is_in(self, lens: Lens) -> bool {
        self.blocks.overlaps(lens.window) && is_meant_for(self.layers, lens.sees)
    }
}

/// A hazard that is live in the last picture, in this one, or in both.
#[derive(Clone, Copy)]
pub(super) struct HazardNews {
    pub(super) id: u64,
    look: u32,
    area: Rect,
    ends: u64,
    pub(super) was: Option<Cover>,
    pub(super) is: Option<Cover>,
}

impl HazardNews {
    pub(super) fn has_any_row(&self, rows: (i32, i32)) -> bool {
        self.was.iter().chain(&self.is).any(|it| it.blocks.has_any_row(rows))
    }

    pub(super) fn is_in(&self, lens: Lens) -> bool {
        self.is.is_some_and(|it| it.is_in(lens))
    }

    /// For a client that holds it or not, and now looks through `lens`.
    pub(super) fn tell(&self, is_held: bool, lens: Lens, draft: &mut Draft) {
        match (is_held, self.is_in(lens)) {
            (false, true) => draft.hazard(self.id, self.look, self.area, self.ends),
            (true, false) => draft.hazard_gone(self.id),
            _ => {}
        }
    }
}

#[derive(Default)]
pub(super) struct GroundNews {
    /// By id.
    pub(super) hazards: Vec<HazardNews>,
    /// Every door in its wire form, in the order in which they were set.
    doors: Vec<[u8; 12]>,
    pub(super) last_door: u64,
    /// How many of them were set since the last picture.
    pub(super) new_doors: usize,
}

impl GroundNews {
    pub(super) fn compare(&mut self, before: &Picture, now: &Picture, grid: &Grid) {
        self.new_doors = now.ground.doors_since(before.ground.last_door()).count();
        if std::mem::replace(&mut self.last_door, now.ground.last_door()) != self.last_door {
            self.doors.clear();
            self.doors
                .extend(now.ground.doors_since(0).map(|door| Draft::tile(door.tile, door.class())));
        }
        self.hazards.clear();
        let news = |hazard: &LiveHazard, was, is| HazardNews {
            id: hazard.id.0,
            look: hazard.given.look,
            area: hazard.area,
            ends: hazard.ends,
            was,
            is,
        };
        let cover = |hazard: &LiveHazard| Some(Cover::of(hazard, grid));
        let mut old = before.ground.live_hazards(before.tick).peekable();
        for new in now.ground.live_hazards(now.tick) {
            while let Some(ended) = old.next_if(|it| it.id < new.id) {
                self.hazards.push(news(ended, cover(ended), None));
            }
            let was = old.next_if(|it| it.id == new.id).and_then(|it| cover(it));
            self.hazards.push(news(new, was, cover(new)));
        }
        self.hazards.extend(old.map(|ended| news(ended, cover(ended), None)));
    }

    /// Tells of the last `count` doors, or all that there are.
    pub(super) fn tell_doors(&self, count: usize, draft: &mut Draft, batch: &mut Batch) {
        draft.tiles(&self.doors[self.doors.len().saturating_sub(count)..], batch);
    }
}
