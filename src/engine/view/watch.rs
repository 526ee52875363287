//! Tells the game who came into the views of the entities that watch, and who left.
//!
//! Watchers share their classes' notices as players do. One compares lists if it has a range, shares
//! sight or is among walls that hide, or if its pins have changed.

use super::nearby::{Nearby, Reach};
use super::picture::Picture;
use super::seat::Key;
use super::shared::{Look, Notices, Sink};
use super::stage::{Facts, Stage};
use crate::base::entity::{Entity, Kind, Kinds};
use crate::base::event::Event;
use crate::base::shape::Shape;
use crate::engine::cells::{Parts, Presence, Scene, Seen};
use crate::engine::sight::{Lens, Survey};
use crate::sync::Place;

/// An entity, and its life.
type Sighting = (Entity, u32);

fn sighting(seen: Seen<'_>) -> Sighting {
    (seen.profile().entity(), seen.profile().life)
}

/// The part of its view that a watcher is told of. The default is all of it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Focus {
    /// In px from its eye, or 0.
    pub(crate) range: u32,
    pub(crate) kinds: Option<Kinds>,
}

impl Focus {
    fn kinds(self) -> Kinds {
        self.kinds.unwrap_or(Kinds::ALL)
    }

    fn has_kind_of(self, seen: Seen<'_>) -> bool {
        self.kinds().has_code(seen.motion.kind_code())
    }

    /// Visits each entity in it once.
    fn for_each<'a>(self, map: &Survey<'a, Scene>, me: Seen<'a>, mut visit: impl FnMut(Seen<'a>)) {
        let (eye, lens) = map.eye(me);
        let (circle, (width, height)) = (Shape::circle(eye, self.range), map.grid.block_size());
        let (columns, rows) = lens.window.radius();
        // The smaller of the circle and the window is searched.
        let reach =
            ((columns as u64 + 1) * u64::from(width)).min((rows as u64 + 1) * u64::from(height));
        if !(1..=reach).contains(&self.range.into()) {
            return map.for_each_visible(me, |seen| {
                if self.has_kind_of(seen) && (self.range == 0 || circle.contains(seen.motion.pos)) {
                    visit(seen);
                }
            });
        }
        let if_seen = |seen| {
            if map.sees(me, seen) {
                visit(seen);
            }
        };
        if self.kinds() == Kind::Player.into() {
            map.for_each_player_near(eye, self.range, if_seen);
        } else {
            map.for_each_within(&circle, self.kinds(), if_seen);
        }
    }
}

/// What a watcher has seen.
#[derive(Clone, Debug, Default)]
pub(crate) struct Watched {
    /// Change it only after [`Watched::leave_picture`].
    pub(crate) focus: Focus,
    /// If there is one: all that it showed of the shard's last picture.
    lens: Option<Lens>,
    /// With a lens, its pins. Without, everyone, sorted.
    listed: Vec<Sighting>,
}

impl Watched {
    /// One that has seen these ids in another world. To it they are gone, until [`Watched::recognise`].
    pub(crate) fn of_ids(focus: Focus, ids: impl Iterator<Item = u64>) -> Watched {
        let stranger = |id| (Entity { id, handle: u32::MAX, generation: 0 }, 0);
        let mut listed = Vec::from_iter(ids.map(stranger));
        listed.sort_unstable();
        Watched { focus, lens: None, listed }
    }

    /// Takes those in `picture` that have the ids for the ones that it saw.
    pub(crate) fn recognise(
        &mut self,
        find: impl Fn(u64) -> Option<Entity>,
        picture: &Picture,
        facts: &Facts<'_>,
    ) {
        let survey = facts.survey(picture);
        for it in &mut self.listed {
            *it = find(it.0.id).and_then(|entity| survey.find(entity)).map_or(*it, sighting);
        }
        self.listed.sort_unstable();
    }

    /// All that it has seen, after [`Watched::leave_picture`].
    pub(crate) fn ids(&self) -> impl ExactSizeIterator<Item = u64> {
        self.listed.iter().map(|it| it.0.id)
    }

    /// Lists what the watcher with the handle `own` saw of `picture`, before it goes on with another.
    pub(crate) fn leave_picture(&mut self, own: u32, picture: &Picture, facts: &Facts<'_>) {
        if let Some(lens) = self.lens.take() {
            facts.survey(picture).for_each_shown(lens, |seen| {
                self.listed.extend(self.focus.has_kind_of(seen).then(|| sighting(seen)));
            });
            self.listed.retain(|it| it.0.handle != own);
            self.listed.sort_unstable();
            self.listed.dedup();
        }
    }
}

/// Each with the code of its kind.
#[derive(Default)]
struct Passage {
    left: Vec<(Entity, u8)>,
    came: Vec<(Entity, u8)>,
}

impl Sink for Passage {
    fn gone(&mut self, _: u32, scene: &Scene, place: Place) {
        let seen = scene.at(place);
        self.left.push((seen.profile().entity(), seen.motion.kind_code()));
    }

    fn appear(&mut self, seen: Seen<'_>) {
        self.came.push((seen.profile().entity(), seen.motion.kind_code()));
    }

    fn update(&mut self, _: u32, _: Seen<'_>, _: u8) {}
}

/// The working memory for watchers' events.
#[derive(Default)]
pub(crate) struct Lookout {
    /// Each watcher's new lens and its last one, the watcher itself, and the kinds that it is told of.
    classes: Vec<(Key, Lens, Entity, Kinds)>,
    /// Each watcher's pins, which stay in its view whatever its class is told, end to end.
    pins: Vec<Entity>,
    pin_ends: Vec<usize>,
    in_sight: Vec<Sighting>,
    nearby: Nearby,
    notices: Notices,
    passage: Passage,
}

impl Lookout {
    /// Takes a watcher. Its events come now, or with [`Lookout::finish`].
    pub(crate) fn add(
        &mut self,
        stage: &Stage<'_>,
        place: Place,
        watched: &mut Watched,
        events: &mut Vec<Event>,
    ) {
        let me = stage.now.parts.at(place);
        let viewer = me.profile().entity();
        let (focus, is_present) = (watched.focus, me.motion.presence() != Presence::Absent);
        let has_class =
            focus.range == 0 && stage.now.walls.is_none() && me.profile().lookout().is_none();
        let lens = (is_present && has_class).then(|| stage.now.eye(me).1);
        self.in_sight.clear();
        let pinned = stage.now.pinned(me).filter(|&it| lens.is_some() && focus.has_kind_of(it));
        self.in_sight.extend(pinned.map(sighting));
        if let (Some(old), Some(new), true) = (watched.lens, lens, watched.listed == self.in_sight)
        {
            let key = Key::of(new, self.pin_ends.len(), stage.now.grid);
            self.classes.push((key, old, viewer, focus.kinds()));
            self.pins.extend(self.in_sight.iter().map(|it| it.0));
            self.pin_ends.push(self.pins.len());
            return watched.lens = lens;
        }
        watched.leave_picture(viewer.handle, stage.before, &stage.facts);
        let pins = self.in_sight.len();
        if is_present {
            focus.for_each(&stage.now, me, |seen| self.in_sight.push(sighting(seen)));
        }
        let (pinned, in_sight) = self.in_sight.split_at_mut(pins);
        in_sight.sort_unstable();
        let left = watched.listed.iter().filter(|it| in_sight.binary_search(it).is_err());
        events.extend(left.map(|&(entity, _)| Event::ViewLeave { viewer, entity }));
        let came = in_sight.iter().filter(|it| watched.listed.binary_search(it).is_err());
        events.extend(came.map(|&(entity, _)| Event::ViewEnter { viewer, entity }));
        match lens {
            Some(_) => *watched = Watched { focus, lens, listed: pinned.to_vec() },
            None => in_sight.clone_into(&mut watched.listed),
        }
    }

    pub(crate) fn finish(&mut self, stage: &Stage<'_>, events: &mut Vec<Event>) {
        let (grid, mut reach, mut told) = (stage.now.grid, None, None);
        self.classes.sort_unstable_by_key(|it| it.0);
        for &(key, old, viewer, kinds) in &self.classes {
            let look = Look { old, new: key.lens(grid) };
            if reach.replace(Reach::of(look.new, grid)) != Some(Reach::of(look.new, grid)) {
                self.nearby.pick(stage, Reach::of(look.new, grid));
                self.notices.begin_belt();
            }
            let passage = &mut self.passage;
            if told.replace(look) != Some(look) {
                passage.left.clear();
                passage.came.clear();
                self.notices.tell(stage, &self.nearby, &look, passage);
                passage.left.sort_unstable();
                passage.came.sort_unstable();
            }
            let first_pin = key.index().checked_sub(1).map_or(0, |last| self.pin_ends[last]);
            let pins = &self.pins[first_pin..self.pin_ends[key.index()]];
            let is_news = |&&(entity, kind): &&(Entity, u8)| {
                kinds.has_code(kind) && entity != viewer && !pins.contains(&entity)
            };
            events.extend(
                passage
                    .left
                    .iter()
                    .filter(is_news)
                    .map(|&(entity, _)| Event::ViewLeave { viewer, entity }),
            );
            events.extend(
                passage
                    .came
                    .iter()
                    .filter(is_news)
                    .map(|&(entity, _)| Event::ViewEnter { viewer, entity }),
            );
        }
        self.classes.clear();
        self.pins.clear();
        self.pin_ends.clear();
    }
}
