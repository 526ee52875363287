//! Who appears to a class, who goes, and who did more than a shared move tells.

use super::sieve::{Kinds, Sieve};
use crate::base::prefetch::prefetch;
use crate::engine::cells::{Change, Parts, Scene, Seen, State};
use crate::engine::sight::{Lens, shares_layer};
use crate::engine::view::crowd::Crowd;
use crate::engine::view::nearby::{Nearby, mask_of, ones};
use crate::engine::view::pen::Pen;
use crate::engine::view::progress::Advance;
use crate::engine::view::stage::Stage;
use crate::engine::view::told::Told;
use crate::sync::Place;

/// What a class saw through in the last tick, and sees through in this one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Look {
    pub(crate) old: Lens,
    pub(crate) new: Lens,
}

/// Takes the notices: a frame, or a watcher's events.
pub(crate) trait Sink {
    /// `scene` has its profile at `place`.
    fn gone(&mut self, handle: u32, scene: &Scene, place: Place);
    fn appear(&mut self, seen: Seen<'_>);
    fn update(&mut self, handle: u32, seen: Seen<'_>, news: u8);

    /// For one that may have changed in any number of ticks since it was `then`.
    fn catch_up(&mut self, _then: Seen<'_>, _now: Seen<'_>) {}
}

impl Sink for Pen<'_> {
    #[inline]
    fn gone(&mut self, handle: u32, _: &Scene, _: Place) {
        self.draft.gone(handle);
    }

    #[inline(always)]
    fn appear(&mut self, seen: Seen<'_>) {
        Pen::appear(self, seen);
    }

    #[inline]
    fn update(&mut self, handle: u32, seen: Seen<'_>, news: u8) {
        Pen::update(self, handle, seen, news);
    }

    fn catch_up(&mut self, then: Seen<'_>, now: Seen<'_>) {
        Pen::catch_up(self, &mut Told::before(then, now), now);
    }
}

/// One that stood still in one of a moving lens's two windows.
#[derive(Clone, Copy)]
struct Passed {
    place: Place,
    is_in_old: bool,
    is_in_both: bool,
}

#[derive(Default)]
pub(crate) struct Notices {
    /// Those in reach of the belt at hand, once a class has needed them.
    sieve: Sieve,
    is_sorted: bool,
    /// They are sorted, and are all that happened here.
    is_usual: bool,
    ranges: Vec<(usize, std::ops::Range<usize>)>,
    passed: Vec<Passed>,
    crowd: Crowd,
    /// The entities compared since this was last taken.
    pub(crate) compared: usize,
}

impl Notices {
    pub(crate) fn begin_belt(&mut self) {
        (self.is_sorted, self.is_usual) = (false, false);
        self.crowd.forget();
    }

    /// Gives `sink` the notices, and says whether the class needs the shared moves besides.
    #[inline(always)]
    pub(crate) fn tell(
        &mut self,
        stage: &Stage<'_>,
        nearby: &Nearby,
        look: &Look,
        sink: &mut impl Sink,
    ) -> bool {
        if look.old != look.new {
            return self.tell_any(stage, nearby, look, sink);
        }
        self.tell_still(stage, nearby, look.new, sink)
    }

    /// Likewise for a lens that is as it was.
    #[inline(always)]
    pub(crate) fn tell_still(
        &mut self,
        stage: &Stage<'_>,
        nearby: &Nearby,
        lens: Lens,
        sink: &mut impl Sink,
    ) -> bool {
        if !self.is_usual {
            return self.tell_any(stage, nearby, &Look { old: lens, new: lens }, sink);
        }
        self.tell_staying(stage.now.parts, lens, sink);
        true
    }

    #[inline(never)]
    fn tell_any(
        &mut self,
        stage: &Stage<'_>,
        nearby: &Nearby,
        look: &Look,
        sink: &mut impl Sink,
    ) -> bool {
        let is_sure = |lens: Lens| stage.progress.is_sure((lens.window.top, lens.window.bottom));
        if look.old == Lens::BLIND {
            stage.now.for_each_shown(look.new, |seen| sink.appear(seen));
            return false;
        } else if !(is_sure(look.old) && is_sure(look.new)) {
            self.compare(stage, look, sink);
            return false;
        }
        if !self.is_sorted {
            self.sort(stage, nearby);
            self.is_usual = nearby.far_changed == 0 && stage.progress.is_sure(nearby.reach.rows);
        }
        if look.old == look.new {
            self.tell_staying(stage.now.parts, look.new, sink);
            tell_far(stage.now.parts, &nearby.far[..nearby.far_changed], look, sink);
        } else {
            self.tell_moving(stage, nearby, look, sink);
        }
        true
    }

    fn sort(&mut self, stage: &Stage<'_>, nearby: &Nearby) {
        let (sources, grid) = (&stage.now.parts.sources, stage.now.grid);
        self.ranges.clear();
        for &strip in
            nearby.strips.iter().filter(|&&it| stage.progress.strips[it].advance == Advance::Next)
        {
            let (source, shift) = (&*sources[strip], grid.belt_shift);
            let range = source
                .change_belts
                .range(nearby.reach.rows.0 >> shift, nearby.reach.rows.1 >> shift);
            self.ranges.push((strip, range));
            // The next belts are the first that may see these appear.
            let (scene, next) = (stage.now.parts, (nearby.reach.rows.1 >> shift) + 1);
            let arrivals = |belt| {
                let changes = &source.changes[source.change_belts.range(belt, belt)];
                changes.iter().filter(|it| !it.leaves()).map(|it| scene.at(it.place))
            };
            source
                .state
                .belts_between(next << shift, next << shift)
                .iter()
                .for_each(|it| it.cells.prefetch());
            arrivals(next + 1).for_each(|seen| seen.prefetch());
            if source.state.bytes.is_in_use() {
                arrivals(next).for_each(|seen| seen.prefetch_bytes());
            }
        }
        let lists =
            self.ranges.iter().map(|(strip, range)| &sources[*strip].changes[range.clone()]);
        self.sieve.fill(lists, grid.cols());
        self.is_sorted = true;
    }

    #[inline(always)]
    fn tell_staying(&self, scene: &Scene, lens: Lens, sink: &mut impl Sink) {
        self.sieve.for_each(
            (lens, lens),
            Kinds::All,
            #[inline(always)]
            |change| {
                if change.leaves() {
                    sink.gone(change.handle(), scene, change.place);
                } else if lens.shows_near(change.other, change.other_layers) {
                    sink.update(change.handle(), scene.at(change.place), change.news());
                } else {
                    sink.appear(scene.at(change.place));
                }
            },
        );
    }

    /// For a lens that has changed: what changed around it, and what stood still while it moved.
    fn tell_moving(
        &mut self,
        stage: &Stage<'_>,
        nearby: &Nearby,
        look: &Look,
        sink: &mut impl Sink,
    ) {
        let (scene, &Look { old, new }) = (stage.now.parts, look);
        let is_near = nearby.reach.serves(old);
        self.passed.clear();
        let mut visit_strip = |strip: usize| {
            let (source, is_next) =
                (&scene.sources[strip], stage.progress.strips[strip].advance == Advance::Next);
            let fresh_serial = is_next.then_some(source.serial);
            for (lens, other, is_in_old) in [(old, new, true), (new, old, false)] {
                for_each_passed(&source.state, (lens, other), fresh_serial, |slot, is_in_both| {
                    if is_in_old {
                        prefetch(source.state.profiles.at(slot))
                    } else {
                        Seen::new(&source.state, strip, slot).prefetch()
                    }
                    self.passed.push(Passed {
                        place: Place::new(strip, slot),
                        is_in_old,
                        is_in_both,
                    });
                });
            }
            // `changes` has only the belts that the new lens sees.
            let (top, bottom) = nearby.reach.rows;
            let beyond = [
                (old.window.top, old.window.bottom.min(top - 1)),
                (old.window.top.max(bottom + 1), old.window.bottom),
            ];
            for rows in beyond.into_iter().filter(|rows| is_next && rows.0 <= rows.1) {
                let shift = stage.now.grid.belt_shift;
                let changes = source.change_belts.range(rows.0 >> shift, rows.1 >> shift);
                tell_leaving(scene, &source.changes[changes], look, sink);
            }
        };
        if is_near {
            nearby.strips.iter().copied().for_each(&mut visit_strip);
        } else {
            (0..scene.count()).for_each(&mut visit_strip);
        }
        self.sieve
            .for_each((old, new), Kinds::Leaving, |it| sink.gone(it.handle(), scene, it.place));
        self.sieve.for_each((new, old), Kinds::Arriving, |change| {
            if old.shows_near(change.other, change.other_layers) {
                sink.update(change.handle(), scene.at(change.place), change.news());
            } else if (change.at, change.layers) != (change.other, change.other_layers) {
                // Any other stayed in its block, and so is among those that the window passed.
                sink.appear(scene.at(change.place));
            }
        });
        if nearby.strips.iter().any(|&strip| scene.state(strip).bytes.is_in_use()) {
            self.passed
                .iter()
                .filter(|it| !it.is_in_old)
                .for_each(|it| scene.at(it.place).prefetch_bytes());
        }
        tell_far(scene, if is_near { &nearby.far } else { &stage.progress.far }, look, sink);
        for &Passed { place, is_in_old, is_in_both } in &self.passed {
            let (seen, (lens, other)) =
                (scene.at(place), if is_in_old { (old, new) } else { (new, old) });
            let profile = seen.profile();
            let stays = is_in_both & shares_layer(other.sees, profile.layers);
            match shares_layer(lens.sees, profile.layers) & !stays & (profile.reach == 0) {
                false => {}
                true if is_in_old => sink.gone(profile.handle, scene, place),
                true => sink.appear(seen),
            }
        }
    }

    /// Around a late shard the changes are not all that happened, so the two scenes are compared.
    #[cold]
    fn compare(&mut self, stage: &Stage<'_>, look: &Look, sink: &mut impl Sink) {
        let (crowd, before) = (&mut self.crowd, stage.facts.survey(stage.before));
        crowd.gather(stage, look.new.window);
        crowd.look_through(look.new, stage.now.grid);
        crowd.next_viewer();
        let has_poses = stage.tells_poses();
        before.for_each_shown(look.old, |seen| {
            let held = Told::of(seen);
            match crowd.take(held) {
                Crowd::NONE => sink.gone(held.handle(), before.parts, seen.place),
                index if has_poses || held.differs(crowd.entries[index].told) => {
                    sink.catch_up(seen, stage.now.parts.at(crowd.entries[index].place));
                }
                _ => {}
            }
        });
        let came = crowd.in_sight.clone().filter(|&index| crowd.is_open(index));
        came.for_each(|index| sink.appear(stage.now.parts.at(crowd.entries[index].place)));
        self.compared += crowd.shown;
    }
}

#[inline]
fn tell_leaving(scene: &Scene, changes: &[Change], look: &Look, sink: &mut impl Sink) {
    let goes = |it: &Change| {
        it.leaves()
            & look.old.shows_near(it.at, it.layers)
            & !look.new.shows_near(it.other, it.other_layers)
    };
    for changes in changes.chunks(64) {
        for change in ones(mask_of(changes, goes)).map(|index| &changes[index]) {
            sink.gone(change.handle(), scene, change.place);
        }
    }
}

#[inline]
fn tell_far(
    scene: &Scene,
    far: &[crate::engine::cells::FarChange],
    look: &Look,
    sink: &mut impl Sink,
) {
    for change in far {
        match (look.old.shows(change.from), look.new.shows(change.to)) {
            (true, false) => sink.gone(change.handle, scene, change.place),
            (false, true) => sink.appear(scene.at(change.place)),
            (true, true) => sink.update(change.handle, scene.at(change.place), change.news),
            (false, false) => {}
        }
    }
}

/// Visits the slots that `lens` may show and `other` may not, and that were in their blocks before this
/// tick, each with whether it is in both windows.
#[inline]
fn for_each_passed(
    state: &State,
    (lens, other): (Lens, Lens),
    fresh_serial: Option<u64>,
    mut visit: impl FnMut(u32, bool),
) {
    let (window, sees_more) = (lens.window, lens.sees & !other.sees != 0);
    for belt in state.belts_between(window.top, window.bottom) {
        let rows =
            (window.top.max(belt.top), window.bottom.min(belt.top + (1 << state.belt_shift) - 1));
        let spans = if !sees_more && other.window.has_row(rows.0) && other.window.has_row(rows.1) {
            [
                (window.left, window.right.min(other.window.left - 1)),
                (window.left.max(other.window.right + 1), window.right),
            ]
        } else {
            [(window.left, window.right), (0, -1)]
        };
        let has_fresh = fresh_serial == Some(belt.cells.serial);
        for (left, right) in spans.into_iter().filter(|(left, right)| left <= right) {
            for member in belt.cells.between(left, right) {
                let block = belt.block_of(member);
                let is_in_both = other.window.contains(block);
                if window.has_row(block.row)
                    & !(has_fresh & member.is_fresh())
                    & (sees_more | !is_in_both)
                {
                    visit(member.slot(), is_in_both);
                }
            }
        }
    }
}
