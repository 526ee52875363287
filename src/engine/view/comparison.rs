//! What changed in one window, found by comparing two scenes. It stands in for the snapshots' own
//! changes around a late shard. A block's viewers share it: were each to compare a list of its own,
//! a crowd's shards would be late again, and stay so.

use std::ops::Range;

use super::Stage;
use super::crowd::{Crowd, mark};
use super::viewer::Told;
use crate::engine::cells::{Parts, Window};
use crate::sync::Place;
use crate::wire::{Batch, Draft};

/// The sets of layers, such as those of teams, that one block's viewers can share comparisons for.
const KEPT: usize = 8;

/// Those of the window at hand.
#[derive(Default)]
pub(super) struct Comparisons {
    window: Option<Window>,
    kept: [Comparison; KEPT],
    count: usize,
    /// The entities looked at since this was last taken.
    pub(super) looked_at: usize,
}

impl Comparisons {
    pub(super) fn forget(&mut self) {
        self.window = None;
    }

    #[cold]
    pub(super) fn of(
        &mut self,
        stage: &Stage<'_>,
        (window, sees): (Window, u32),
        crowd: &mut Crowd,
        batch: &mut Batch,
    ) -> &Comparison {
        if self.window.replace(window) != Some(window) {
            self.count = 0;
        }
        let known = self.kept[..self.count].iter().position(|it| it.sees == sees);
        let index = known.unwrap_or_else(|| {
            self.count = KEPT.min(self.count + 1);
            self.kept[self.count - 1].make(stage, (window, sees), crowd, batch);
            self.looked_at += crowd.in_window;
            self.count - 1
        });
        &self.kept[index]
    }
}

#[derive(Default)]
pub(super) struct Comparison {
    sees: u32,
    /// The short moves, in the batch's tails.
    moves: Range<usize>,
    gone: Vec<u32>,
    came: Vec<Place>,
    /// As the viewers hold them: those that need more than a short move.
    changed: Vec<(Told, Place)>,
}

impl Comparison {
    fn make(
        &mut self,
        stage: &Stage<'_>,
        (window, sees): (Window, u32),
        crowd: &mut Crowd,
        batch: &mut Batch,
    ) {
        self.sees = sees;
        crowd.gather(stage, window);
        self.gone.clear();
        self.changed.clear();
        let first_move = batch.tails.len();
        stage.before.for_each_in(stage.now.grid, window, |seen| {
            if seen.profile().layers & sees == 0 {
                return;
            }
            let held = Told::of(seen);
            let found = crowd.index_of(held.handle, crowd.guess(held.handle));
            let stays =
                |&it: &usize| crowd.all[it].told.life == held.life && crowd.is_open(it, sees);
            let Some(index) = found.filter(stays) else { return self.gone.push(held.handle) };
            crowd.marks[index] |= mark::WANTED;
            if held.differs(&crowd.all[index].told) {
                match crowd.all[index].step_from(&held) {
                    Some(record) => batch.tails.push(record),
                    None => self.changed.push((held, crowd.places[index])),
                }
            }
        });
        self.moves = first_move..batch.tails.len();
        self.came.clear();
        let came = (0..crowd.in_window).filter(|&it| crowd.is_open(it, sees));
        self.came.extend(came.map(|it| crowd.places[it]));
    }

    pub(super) fn has_come(&self, place: Place) -> bool {
        self.came.contains(&place)
    }

    /// Writes the notices, and returns the moves.
    pub(super) fn tell(&self, stage: &Stage<'_>, draft: &mut Draft) -> Range<usize> {
        self.gone.iter().for_each(|&handle| draft.gone(handle));
        for seen in self.came.iter().map(|&place| stage.now.parts.at(place)) {
            draft.appear(seen.profile().identity(), seen.motion);
        }
        for &(mut held, place) in &self.changed {
            let seen = stage.now.parts.at(place);
            held.catch_up(seen, Told::of(seen), draft);
        }
        self.moves.clone()
    }
}
