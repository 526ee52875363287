//! Where walls hide, the notices of a viewer from whom nothing else is kept back.
//!
//! Its list of whom it holds is *implied*: they are all that it saw in the last picture. So one that
//! stays in its cell looks only at those who have changed, and none keeps a list in memory.

use std::ops::Range;

use super::band::{Band, Filter};
use crate::base::geom::Pos;
use crate::base::prefetch::prefetch;
use crate::engine::cells::{Parts, Seen, Spot};
use crate::engine::sight::{Lens, Screen, Stance, Vantage, Walls};
use crate::engine::view::census::{Census, STRIDE};
use crate::engine::view::mail::{Mailbag, Message};
use crate::engine::view::nearby::{Reach, mask_of, ones};
use crate::engine::view::pen::Pen;
use crate::engine::view::stage::Stage;
use crate::engine::view::told::Told;
use crate::engine::view::viewer::List;
use crate::map::Vista;
use crate::sync::Place;
use crate::wire;

/// One way of looking, for which a set of cells holds throughout the window.
#[derive(Clone, Copy)]
pub(super) struct Gaze<'a> {
    lens: Lens,
    vantage: Vantage<'a>,
    vista: Option<&'a Vista>,
    corners: [Pos; 2],
}

impl<'a> Gaze<'a> {
    #[inline]
    pub(super) fn new(
        stage: &Stage<'_>,
        walls: Walls<'a>,
        (eye, lens): (Pos, Lens),
    ) -> Option<Gaze<'a>> {
        let vantage = walls.vantage(walls.stance_at(eye, Some(lens.window.radius())));
        let corners = stage.now.grid.pixels_in(lens.window);
        match vantage.screen(corners) {
            Screen::Open => Some(Gaze { lens, vantage, vista: None, corners }),
            Screen::Set(vista) => Some(Gaze { lens, vantage, vista: Some(vista), corners }),
            Screen::Mixed => None,
        }
    }

    fn shows(&self, it: &Option<(Spot, Stance)>) -> bool {
        it.is_some_and(|(spot, stance)| self.lens.shows(spot) && self.vantage.shows(stance))
    }

    /// Sets `filter`, and returns the pixels across in which it may show anyone.
    #[inline]
    fn aim(&self, filter: &mut Filter) -> Range<i32> {
        let span = self.vantage.pixels_across(filter.set(self.lens, self.vista));
        span.start.max(self.corners[0].x)..span.end.min(self.corners[1].x)
    }
}

/// How a viewer looked in the last tick, and looks in this one.
pub(super) struct Gazes<'a> {
    old: Gaze<'a>,
    new: Gaze<'a>,
    has_eye_moved: bool,
    /// The band that has all whom either shows.
    band: usize,
}

#[derive(Default)]
pub(super) struct Implied {
    /// For the belt's own rows, and with more for viewers who have just come into the belt.
    bands: [Band; 2],
    filters: [Filter; 2],
    span: Range<i32>,
    /// The short move and the `who` of each that has only walked.
    steps: Vec<([u8; 8], u32)>,
    /// The others of whom there may be news: `who`, whether it is shown, and whether it was.
    busy: Vec<u32>,
}

impl Implied {
    pub(super) fn begin_belt(&mut self) {
        self.bands.iter_mut().for_each(Band::forget);
    }

    /// Gets ready for a viewer that last looked as `old` says. None if it needs a real list.
    #[inline]
    pub(super) fn prepare<'a>(
        &mut self,
        (stage, reach): (&Stage<'a>, Reach),
        (old, new): ((Pos, Lens), (Pos, Lens)),
    ) -> Option<Gazes<'a>> {
        let (census, grid) = (&stage.progress.census, stage.now.grid);
        let has_eye_moved = old != new || census.has_new_doors;
        let gaze = Gaze::new(stage, stage.now.walls?, new)?;
        let walls = || stage.facts.survey(stage.before).walls;
        let old = if has_eye_moved { Gaze::new(stage, walls()?, old)? } else { gaze };
        let ((top, bottom), window) = (reach.rows, old.lens.window);
        let widths = [0, census.stride_rows].map(|more| (top - more, bottom + more));
        let band =
            widths.iter().position(|rows| rows.0 <= window.top && window.bottom <= rows.1)?;
        census.covers(widths[band]).then_some(())?;
        self.bands[band].gather(census, widths[band], grid);
        Some(Gazes { old, new: gaze, has_eye_moved, band })
    }

    /// Tells of all but the list's pinned ones, and adds the messages about them. Returns how many it
    /// had news of.
    #[inline]
    pub(super) fn diff(
        &mut self,
        (stage, gazes): (&Stage<'_>, &Gazes<'_>),
        list: &List,
        (mail, letters, messages): (&Mailbag, &[Message], &mut Vec<Message>),
        pen: &mut Pen<'_>,
    ) -> usize {
        let (census, scene) = (&stage.progress.census, stage.now.parts);
        let is_pinned = |handle: u32| list.pinned.iter().any(|it| it.handle() == handle);
        self.scan(census, gazes);
        // If the frame says nothing yet, none of the pinned has moved.
        if stage.tells_poses() || !pen.draft.is_empty() {
            for &(record, who) in self.steps.iter().filter(|it| !is_pinned(wire::handle_of(it.0))) {
                pen.step(record, || scene.at(census.people[who as usize].1).pose());
            }
        } else {
            self.steps.iter().for_each(|it| pen.draft.short_move(it.0));
        }
        for &code in self.busy.iter().filter(|&code| code & IS != 0) {
            scene.at(census.people[code as usize >> 2].1).prefetch();
        }
        for &code in &self.busy {
            let (mut held, place) = census.people[code as usize >> 2];
            match code & 3 {
                _ if is_pinned(held.handle()) => {}
                WAS => {
                    pen.draft.gone(held.handle());
                    mail.find_last_words(held.identity(), messages);
                }
                IS => pen.appear(scene.at(place)),
                _ => pen.catch_up(&mut held, scene.at(place)),
            }
        }
        let is_shown = |place: &Place| {
            let seen = scene.at(*place);
            gazes.new.vantage.shows_entity(seen.motion.pos, seen.profile())
        };
        messages
            .extend(letters.iter().filter(|it| census.places.get(&it.about).is_some_and(is_shown)));
        self.steps.len() + self.busy.len()
    }

    /// Fills `steps` and `busy`.
    #[inline(never)]
    fn scan(&mut self, census: &Census, gazes: &Gazes<'_>) {
        let (Gazes { old, new, .. }, band) = (gazes, &self.bands[gazes.band]);
        let address = |gaze: &Gaze<'_>| gaze.vista.map(std::ptr::from_ref);
        // A door moves the sets around it, and leaves most of them as they were.
        let is_steady = old.lens == new.lens
            && (address(old) == address(new) || census.has_new_doors && old.vista == new.vista);
        self.span = new.aim(&mut self.filters[1]);
        let then = if is_steady { self.span.clone() } else { old.aim(&mut self.filters[0]) };
        let span = then.start.min(self.span.start)..then.end.max(self.span.end);
        let (before, now) = (&self.filters[usize::from(is_steady)], &self.filters[1]);
        let changed = band.changed.within(&(span.start - STRIDE..span.end + STRIDE));
        let still = if is_steady { &[] } else { band.still.within(&span) };

        self.steps.clear();
        self.busy.clear();
        let mut note = |who: u32, was: bool, is: bool| {
            prefetch(&census.people[who as usize]);
            self.busy.push(who << 2 | (u32::from(is) * IS) | (u32::from(was) * WAS));
        };
        for some in changed.chunks(64) {
            let was = mask_of(some, |it| before.shows(&it.was));
            let is = mask_of(some, |it| now.shows(&it.is));
            for it in ones(was & is).map(|at| &some[at]) {
                if it.step == [0; 8] {
                    note(it.who, true, true);
                } else {
                    self.steps.push((it.step, it.who));
                }
            }
            ones(was & !is).for_each(|at| note(some[at].who, true, false));
            ones(is & !was).for_each(|at| note(some[at].who, false, true));
        }
        for some in still.chunks(64) {
            let was = mask_of(some, |it| before.shows(&it.side));
            let is = mask_of(some, |it| now.shows(&it.side));
            ones(was & !is).for_each(|at| note(some[at].who, true, false));
            ones(is & !was).for_each(|at| note(some[at].who, false, true));
        }
        for it in band.odd.iter().filter(|it| gazes.has_eye_moved || !it.is_still) {
            let (was, is) = (old.shows(&it.was), new.shows(&it.is));
            if was | is {
                note(it.who, was, is);
            }
        }
    }

    /// After `diff`: visits all that the client holds, the pinned aside.
    pub(super) fn for_each_held<'a>(
        &self,
        (stage, gazes): (&Stage<'a>, &Gazes<'_>),
        list: &List,
        mut visit: impl FnMut(Seen<'a>),
    ) {
        let (band, filter) = (&self.bands[gazes.band], &self.filters[1]);
        let still = band.still.within(&self.span).iter().filter(|it| filter.shows(&it.side));
        let changed = band.changed.within(&self.span).iter().filter(|it| filter.shows(&it.is));
        let odd = band.odd.iter().filter(|it| gazes.new.shows(&it.is));
        for who in
            still.map(|it| it.who).chain(changed.map(|it| it.who)).chain(odd.map(|it| it.who))
        {
            let (held, place) = stage.progress.census.people[who as usize];
            if !list.pinned.iter().any(|it: &Told| it.is_same_entity(held)) {
                visit(stage.now.parts.at(place));
            }
        }
    }
}

const WAS: u32 = 1;
const IS: u32 = 2;
