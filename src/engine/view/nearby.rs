//! What happened in reach of the viewers of one belt, picked out of the whole map's.

use super::ground::HazardNews;
use super::mail::{Announced, Mailbag, Message, Posted};
use super::rides::RideChange;
use super::stage::Stage;
use crate::base::wants::Wants;
use crate::engine::cells::{Block, Buckets, FarChange, Grid, Window};
use crate::engine::sight::{Lens, is_meant_for};

/// A belt of viewers, and the rows that they see, in whole belts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Reach {
    pub(super) own: (i32, i32),
    pub(super) rows: (i32, i32),
}

impl Reach {
    #[inline]
    pub(super) fn of(lens: Lens, grid: &Grid) -> Reach {
        let (last, row) = ((1 << grid.belt_shift) - 1, lens.window.centre().row);
        let radius = (lens.window.radius().1 + last) & !last;
        Reach {
            own: (row & !last, row | last),
            rows: ((row & !last) - radius, (row | last) + radius),
        }
    }

    /// With a row to spare on each side, for those who have just stepped into the belt.
    fn widened(self) -> Reach {
        let widen = |(top, bottom): (i32, i32)| (top - 1, bottom + 1);
        Reach { own: widen(self.own), rows: widen(self.rows) }
    }

    /// Whether what is picked for this holds all that matters to `lens`.
    #[inline]
    pub(super) fn serves(self, lens: Lens) -> bool {
        let (Reach { own, rows }, window) = (self.widened(), lens.window);
        lens == Lens::BLIND
            || (own.0..=own.1).contains(&window.centre().row)
                && rows.0 <= window.top
                && window.bottom <= rows.1
    }

    fn may_show(self, block: Block, reach: i32) -> bool {
        let Reach { own, rows } = self.widened();
        (rows.0.min(own.0 - reach)..=rows.1.max(own.1 + reach)).contains(&block.row)
    }
}

#[derive(Default)]
pub(super) struct NearbyMail {
    letters: Vec<Posted>,
    by_column: Buckets,
    far: Vec<Posted>,
    announced: Vec<Announced>,
    /// The first column of each of those, and its count of further ones.
    columns: Vec<(i32, u32)>,
}

impl NearbyMail {
    pub(super) fn pick(&mut self, mail: &Mailbag, reach: Reach, grid: &Grid) {
        let near = &mail.near
            [mail.belts.range(reach.rows.0 >> grid.belt_shift, reach.rows.1 >> grid.belt_shift)];
        self.letters.clear();
        let columns = (0, grid.cols() as i32 - 1);
        self.by_column.sort(
            [near].into_iter(),
            columns,
            |it| it.spot.block.col,
            |it| *it,
            &mut self.letters,
        );
        self.far.clear();
        self.far.extend(mail.far.iter().filter(|it| reach.may_show(it.spot.block, it.spot.reach)));
        self.announced.clear();
        self.announced.extend(mail.announced.iter().filter(|it| it.blocks.has_any_row(reach.own)));
        self.columns.clear();
        let columns = |blocks: Window| (blocks.left, (blocks.right - blocks.left) as u32);
        self.columns.extend(self.announced.iter().map(|it| columns(it.blocks)));
    }

    pub(super) fn has_areas(&self) -> bool {
        !self.announced.is_empty()
    }

    /// Adds the messages about those that `lens` shows.
    #[inline]
    pub(super) fn find_letters(&self, lens: Lens, found: &mut Vec<Message>) {
        let near = &self.letters[self.by_column.range(lens.window.left, lens.window.right)];
        let shown = near.iter().filter(|it| lens.shows_near(it.spot.block, it.spot.layers));
        let far = self.far.iter().filter(|it| !it.is_last_word() && lens.shows(it.spot));
        shown.chain(far).for_each(|it| found.push(it.message));
    }

    /// Adds the last words of those that `old` showed.
    #[inline]
    pub(super) fn find_last_words(
        &self,
        mail: &Mailbag,
        (reach, old): (Reach, Lens),
        found: &mut Vec<Message>,
    ) {
        if !mail.far.is_empty() {
            let far = if reach.serves(old) { &self.far } else { &*mail.far };
            found.extend(
                far.iter()
                    .filter(|it| it.is_last_word() && old.shows(it.spot))
                    .map(|it| it.message),
            );
        }
    }

    /// Sorts the messages to areas: those that all with `lens` hear, and those that some of them may.
    #[inline]
    pub(super) fn find_announced(
        &self,
        lens: Lens,
        grid: &Grid,
        all: &mut Vec<Message>,
        some: &mut Vec<Announced>,
    ) {
        let block = lens.window.centre();
        for (columns, announced) in self.columns.chunks(64).zip(self.announced.chunks(64)) {
            let has_column = |&(left, more): &(i32, u32)| (block.col - left) as u32 <= more;
            for it in ones(mask_of(columns, has_column)).map(|index| &announced[index]) {
                let is_wide = it.blocks.right - it.blocks.left >= 2;
                match it.area {
                    _ if !it.blocks.has_row(block.row) || !is_meant_for(it.layers, lens.sees) => {}
                    Some(area) if !(is_wide && area.covers(grid.pixels_of(block))) => {
                        some.push(*it)
                    }
                    _ => all.push(it.message),
                }
            }
        }
    }
}

/// A bit for each of up to 64 items that passes `test`, which should have no branch.
#[inline(always)]
pub(super) fn mask_of<T>(items: &[T], test: impl Fn(&T) -> bool) -> u64 {
    items.iter().rev().fold(0, |mask, item| mask << 1 | u64::from(test(item)))
}

#[inline(always)]
pub(super) fn ones(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        index
    })
}

#[derive(Default)]
pub(super) struct Nearby {
    pub(super) reach: Reach,
    /// The strips that have anything in its rows, or in the row before or after them.
    pub(super) strips: Vec<usize>,
    /// Far-visible entities. The first `far_changed` did not stand still.
    pub(super) far: Vec<FarChange>,
    pub(super) far_changed: usize,
    pub(super) hazards: Vec<HazardNews>,
    /// Whether a door or a hazard has changed here.
    pub(super) has_ground_changed: bool,
    pub(super) mail: NearbyMail,
    /// Empty unless the viewers at hand want them.
    pub(super) rides: Vec<RideChange>,
    /// The first column whose frames carry a checksum in this tick.
    checksum_phase: u32,
}

impl Nearby {
    pub(super) fn pick(&mut self, stage: &Stage<'_>, reach: Reach) {
        let (progress, (top, bottom)) = (stage.progress, reach.widened().rows);
        self.reach = reach;
        self.strips.clear();
        let strips = progress.strips.iter().enumerate();
        self.strips.extend(
            strips.filter(|(_, it)| it.rows.0 <= bottom && top <= it.rows.1).map(|it| it.0),
        );

        self.far.clear();
        let matters =
            |it: &&FarChange| [it.from, it.to].iter().any(|it| reach.may_show(it.block, it.reach));
        let has_changed = |it: &&FarChange| it.from != it.to || it.news != 0;
        self.far.extend(progress.far.iter().filter(has_changed).filter(matters));
        self.far_changed = self.far.len();
        self.far.extend(progress.far.iter().filter(|it| !has_changed(it)).filter(matters));

        self.rides.clear();
        if stage.wants.contains(Wants::RIDES) {
            let matters =
                |it: &&RideChange| it.spots().any(|it| reach.may_show(it.block, it.reach));
            self.rides.extend(progress.rides.changes.iter().filter(matters));
        }

        let ground = &progress.ground;
        self.hazards.clear();
        self.hazards.extend(ground.hazards.iter().filter(|it| it.has_any_row((top, bottom))));
        self.has_ground_changed =
            ground.new_doors > 0 || self.hazards.iter().any(|it| it.was != it.is);
        if !progress.mail.is_empty() {
            self.mail.pick(&progress.mail, reach, stage.now.grid);
        } else {
            self.mail.announced.clear();
        }
        let period = u64::from(stage.facts.checksum_every.max(1));
        self.checksum_phase = ((stage.picture.tick + 37 * reach.own.0 as u64) % period) as u32;
    }

    #[inline]
    pub(super) fn is_checksum_due(&self, stage: &Stage<'_>, lens: Lens) -> bool {
        (lens.window.centre().col as u32).checked_rem(stage.facts.checksum_every)
            == Some(self.checksum_phase)
    }
}
