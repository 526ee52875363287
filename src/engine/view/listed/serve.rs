//! Makes the frame of one viewer that has a list, and settles which way it goes next.

use super::cap::Field;
use super::diff::Differ;
use super::implied::{Gaze, Gazes, Implied};
use crate::base::geom::Pos;
use crate::base::wants::Wants;
use crate::engine::cells::{Parts, Seen};
use crate::engine::metrics::RowLoad;
use crate::engine::sight::Lens;
use crate::engine::view::crowd::Crowd;
use crate::engine::view::mail::{Announced, Mailbag, Message};
use crate::engine::view::nearby::{Nearby, NearbyMail};
use crate::engine::view::own;
use crate::engine::view::pen::Pen;
use crate::engine::view::rides::{self, Link};
use crate::engine::view::shared::SharedFrames;
use crate::engine::view::stage::Stage;
use crate::engine::view::told::Told;
use crate::engine::view::viewer::{Held, Limits, List, Viewer};
use crate::sync::Spares;
use crate::wire::{Batch, Draft, Span};

/// The messages that the viewers of one lens may get.
#[derive(Default)]
pub(super) struct InReach {
    letters: Vec<Message>,
    heard_by_all: Vec<Message>,
    partly_heard: Vec<Announced>,
}

impl InReach {
    pub(super) fn find(&mut self, stage: &Stage<'_>, mail: Option<&NearbyMail>, lens: Lens) {
        self.letters.clear();
        self.heard_by_all.clear();
        self.partly_heard.clear();
        if let Some(mail) = mail {
            mail.find_letters(lens, &mut self.letters);
            mail.find_announced(
                lens,
                stage.now.grid,
                &mut self.heard_by_all,
                &mut self.partly_heard,
            );
        }
    }
}

/// The working memory for one viewer's frame.
#[derive(Default)]
pub(super) struct Framer {
    pub(super) crowd: Crowd,
    pub(super) differ: Differ,
    pub(super) implied: Implied,
    /// Room for the identities of all that one client holds.
    held: Vec<(u32, u32)>,
    pub(super) in_reach: InReach,
    draft: Draft,
    hazards: Vec<u64>,
    rides: Vec<Link>,
    projectiles: Vec<u32>,
    pub(super) spares: Spares<Box<List>, 256>,
    pub(super) work: u64,
}

impl Framer {
    /// For one whose last frame came from a picture ahead of this shard's last one, or behind it.
    #[cold]
    pub(super) fn serve_stranger(
        &mut self,
        (stage, nearby): (&Stage<'_>, &Nearby),
        (me, lens): (Seen<'_>, Lens),
        viewer: &mut Viewer,
        batch: &mut Batch,
    ) -> Option<Span> {
        let heard =
            viewer.list.as_mut().map(|list| std::mem::take(&mut list.heard)).unwrap_or_default();
        let (mail, mut near) = (Mailbag::since(&stage.now, &heard), NearbyMail::default());
        near.pick(&mail, nearby.reach, stage.now.grid);
        self.in_reach.find(stage, Some(&near), lens);
        self.serve((stage, nearby), (&mail, &near), ((me, lens), None), viewer, batch)
    }

    /// With `gazes`, its list stays implied.
    pub(super) fn serve(
        &mut self,
        (stage, nearby): (&Stage<'_>, &Nearby),
        (mail, near): (&Mailbag, &NearbyMail),
        ((me, lens), gazes): ((Seen<'_>, Lens), Option<&Gazes<'_>>),
        viewer: &mut Viewer,
        batch: &mut Batch,
    ) -> Option<Span> {
        if viewer.list.is_none() {
            viewer.list = self.spares.take();
        }
        if gazes.is_none() {
            viewer.spell_out(me.profile().handle, stage.before, &stage.facts);
        }
        let mut list = viewer.list.take().unwrap_or_default();
        self.draft.clear();
        self.differ.messages.clear();
        if viewer.held == Held::Nothing {
            viewer.followed.clear();
            list.pinned.push(Told::of(me));
        } else if list.awaits_appears {
            // Some of these are about entities whose appears were still waiting.
            if stage.now.walls.is_some() || viewer.is_lookout {
                find_last_words_seen(stage, (me, mail), &mut self.differ.messages);
            } else {
                near.find_last_words(mail, (nearby.reach, viewer.lens), &mut self.differ.messages);
            }
        }
        let eye = own::eye_of(stage, me.place, viewer);
        let owes_projectiles = stage.wants.contains(Wants::PROJECTILES)
            && self.tell_projectiles(stage, (me, eye, lens), &viewer.limits, &mut list);
        viewer.owes = self.compare((stage, mail), (me, eye, gazes), (viewer, &mut list), batch);
        viewer.owes |= owes_projectiles;
        self.tell_ground((stage, nearby), lens, &mut list, batch);
        if stage.wants.contains(Wants::RIDES) {
            self.tell_rides((stage, gazes), me, &mut list);
        }

        let has_news = std::mem::take(&mut viewer.has_news);
        if has_news {
            let pen = &mut Pen::new(stage, &mut self.draft, batch);
            own::tell_news(stage, (me, viewer), pen, &mut self.differ.messages);
        }
        if stage.wants.contains(Wants::SLOTS) {
            self.confide((stage, gazes), me, (viewer, &mut list), batch);
        }
        let messages = &mut self.differ.messages;
        messages.extend_from_slice(&self.in_reach.heard_by_all);
        messages.extend(
            self.in_reach.partly_heard.iter().filter(|it| it.reaches(eye)).map(|it| it.message),
        );
        messages.sort_unstable_by_key(|message| message.text.order);
        messages.dedup_by_key(|message| message.text.order);
        for message in messages {
            self.draft.message(message.about, mail.bytes(message, &viewer.inbox.bytes), batch);
        }
        if has_news {
            viewer.inbox.clear();
        }
        if !self.draft.is_empty() && nearby.is_checksum_due(stage, lens) {
            self.draft.checksum(self.sum(
                (stage, gazes),
                &list,
                viewer.owes || viewer.limits.paused,
            ));
        }
        (viewer.lens, viewer.is_resighted) = (lens, false);
        match stage.now.walls {
            Some(walls) => {
                let holds_all = !(viewer.is_limited || viewer.owes || viewer.limits.paused);
                let is_simple = holds_all && !viewer.has_eye && !viewer.is_lookout;
                let is_implied =
                    gazes.is_some() || is_simple && Gaze::new(stage, walls, (eye, lens)).is_some();
                if is_implied {
                    list.told.clear();
                    list.implied_from = Some(eye);
                }
                (viewer.held, viewer.list) =
                    (if is_implied { Held::Lens } else { Held::List }, Some(list));
            }
            None => self.settle(stage, (me, lens), (viewer, list)),
        }
        (!self.draft.is_empty()).then(|| self.draft.write(0..0, batch))
    }

    /// Tells of the entities. Says whether anything had to be left for later.
    #[inline]
    fn compare(
        &mut self,
        (stage, mail): (&Stage<'_>, &Mailbag),
        (me, eye, gazes): (Seen<'_>, Pos, Option<&Gazes<'_>>),
        (viewer, list): (&Viewer, &mut List),
        batch: &mut Batch,
    ) -> bool {
        let (pen, letters) =
            (&mut Pen::new(stage, &mut self.draft, batch), &mut self.in_reach.letters);
        if let Some(gazes) = gazes {
            self.differ.follow_pinned(stage, (me, list), pen);
            let looked_at = self.implied.diff(
                (stage, gazes),
                list,
                (mail, letters, &mut self.differ.messages),
                pen,
            );
            self.work += RowLoad::OWN_FRAME + RowLoad::COMPARISON * looked_at as u64;
            return false;
        }
        if viewer.is_lookout && !mail.is_empty() {
            letters.clear();
            self.crowd.entries[1..]
                .iter()
                .for_each(|it| mail.find_about(it.told.identity(), letters));
        }
        let field = &mut Field { stage, crowd: &mut self.crowd, eye };
        let owes = self.differ.diff(field, (me, list, &viewer.limits), (mail, letters), pen);
        self.work += RowLoad::OWN_FRAME + RowLoad::COMPARISON * list.told.len() as u64;
        owes
    }

    fn confide(
        &mut self,
        (stage, gazes): (&Stage<'_>, Option<&Gazes<'_>>),
        me: Seen<'_>,
        (viewer, list): (&mut Viewer, &mut List),
        batch: &mut Batch,
    ) {
        let (scene, crowd, before) = (stage.now.parts, &self.crowd, self.draft.size());
        viewer.confided.tell(
            (stage, me),
            None,
            |visit| {
                let places =
                    list.told.iter().map(|it| crowd.entries[crowd.find(it.handle())].place);
                places.for_each(|place| visit(scene.at(place)));
                if let Some(gazes) = gazes {
                    self.implied.for_each_held((stage, gazes), list, &mut *visit);
                }
                // While the link is backed up, a pin may have yet to appear.
                let is_held = |&seen: &Seen<'_>| {
                    list.pinned.iter().any(|it| it.is_same_entity(Told::of(seen)))
                };
                let pins = self.differ.pin_places.iter().map(|&place| scene.at(place));
                pins.filter(is_held).for_each(visit);
            },
            &mut Pen::new(stage, &mut self.draft, batch),
        );
        if let Some(budget) = viewer.limits.bytes() {
            list.spending.charge(budget, (before, self.draft.size()));
        }
    }

    #[inline]
    fn tell_ground(
        &mut self,
        (stage, nearby): (&Stage<'_>, &Nearby),
        lens: Lens,
        list: &mut List,
        batch: &mut Batch,
    ) {
        let ground = &stage.progress.ground;
        let count = match std::mem::replace(&mut list.last_door, ground.last_door) {
            0 => usize::MAX,
            known if known == stage.before.ground.last_door() => ground.new_doors,
            known => stage.picture.ground.doors_since(known).count(),
        };
        ground.tell_doors(count, &mut self.draft, batch);
        if nearby.hazards.is_empty() && list.hazards.is_empty() {
            return;
        }
        self.hazards.clear();
        for hazard in nearby.hazards.iter().filter(|it| it.is_in(lens)) {
            hazard.tell(list.hazards.binary_search(&hazard.id).is_ok(), lens, &mut self.draft);
            self.hazards.push(hazard.id);
        }
        let gone = list.hazards.iter().filter(|id| self.hazards.binary_search(id).is_err());
        gone.for_each(|&id| self.draft.hazard_gone(id));
        list.hazards.clone_from(&self.hazards);
    }

    /// New ones get a quarter of a budget. Says whether more wait.
    fn tell_projectiles(
        &mut self,
        stage: &Stage<'_>,
        (me, eye, lens): (Seen<'_>, Pos, Lens),
        limits: &Limits,
        list: &mut List,
    ) -> bool {
        let share = |budget: u32| (budget as usize / 4).div_ceil(Draft::PROJECTILE_BYTES).max(1);
        let room = if limits.paused { 0 } else { limits.bytes().map_or(usize::MAX, share) };
        let mut outlook = stage.facts.outlook(stage.picture, lens);
        outlook.vantage = stage.picture.scene.volley().and_then(|_| stage.now.vantage(me, eye));
        outlook.catch_up((&mut list.projectiles, room), &mut self.projectiles, &mut self.draft)
            && !limits.paused
    }

    /// Call it once the list has all the entities that the frame leaves the client with.
    fn tell_rides(
        &mut self,
        (stage, gazes): (&Stage<'_>, Option<&Gazes<'_>>),
        me: Seen<'_>,
        list: &mut List,
    ) {
        let (scene, crowd) = (stage.now.parts, &self.crowd);
        self.rides.clear();
        if scene.has_riders() {
            let told = list.told.iter().map(|it| &crowd.entries[crowd.find(it.handle())]);
            let pins = self.differ.pin_places.iter().map(|&place| scene.at(place));
            let is_held =
                |&it: &Seen<'_>| list.pinned.iter().any(|held| held.is_same_entity(Told::of(it)));
            let riders = (told.filter(|it| it.rides).map(|it| scene.at(it.place)))
                .chain(pins.filter(|it| it.carrier().is_some()).filter(is_held))
                .chain([me]);
            self.rides.extend(riders.filter_map(|it| Some(Link::of(it, stage.now.grid)?.0)));
            self.held.clear();
            if let Some(gazes) = gazes {
                self.implied.for_each_held((stage, gazes), list, |seen| {
                    self.held.push(Told::of(seen).identity());
                    self.rides.extend(Link::of(seen, stage.now.grid).map(|it| it.0));
                });
            }
            let held = list.told.iter().chain(&list.pinned).map(|it| it.identity());
            rides::keep_carried(&mut self.rides, held.chain(self.held.iter().copied()));
        }
        rides::tell_difference(&list.rides, &self.rides, &mut self.draft);
        list.rides.clone_from(&self.rides);
    }

    /// It comes from the scene, but while something is kept back only the list says what a client holds.
    fn sum(
        &self,
        (stage, gazes): (&Stage<'_>, Option<&Gazes<'_>>),
        list: &List,
        is_behind: bool,
    ) -> u32 {
        let add = |sum: u32, told: Told| sum.wrapping_add(told.checksum_term());
        let pinned = list.pinned.iter().copied().fold(0, add);
        if let Some(gazes) = gazes {
            let mut sum = pinned;
            self.implied.for_each_held((stage, gazes), list, |seen| sum = add(sum, Told::of(seen)));
            return sum;
        }
        if is_behind {
            return list.told.iter().copied().fold(pinned, add);
        }
        let wanted =
            self.differ.choice.wanted.iter().map(|&it| it as usize).filter(|&it| it != Crowd::NONE);
        wanted.map(|index| self.crowd.entries[index].told).fold(pinned, add)
    }

    /// A viewer from whom nothing is kept back goes back to its class.
    #[inline]
    fn settle(
        &mut self,
        stage: &Stage<'_>,
        (me, lens): (Seen<'_>, Lens),
        (viewer, mut list): (&mut Viewer, Box<List>),
    ) {
        let (limits, others) = (&viewer.limits, self.differ.others + list.pinned.len() - 1);
        // A frame near its budget would only need the list again.
        let has_room = limits.room().is_none_or(|room| others <= room)
            && limits
                .bytes()
                .is_none_or(|it| 2 * (Draft::OVERHEAD + self.draft.size()) <= it as usize);
        if has_room && !viewer.owes && !limits.paused && !viewer.is_lookout {
            (viewer.held, viewer.shown) = (Held::Lens, self.crowd.shown as i32);
            let who = (me, &self.differ.pin_places[..]);
            SharedFrames::follow_afresh(stage, who, lens, &mut viewer.followed);
            list.clear();
            // One with limits will need it again, maybe on a shard that has none to spare.
            if viewer.is_limited {
                viewer.list = Some(list);
            } else {
                self.spares.put(list);
            }
        } else {
            (viewer.held, viewer.list) = (Held::List, Some(list));
        }
    }
}

/// Adds the last words of those whom the player saw in the last picture, where a lens does not say.
#[cold]
fn find_last_words_seen(
    stage: &Stage<'_>,
    (me, mail): (Seen<'_>, &Mailbag),
    found: &mut Vec<Message>,
) {
    let before = stage.facts.survey(stage.before);
    if let Some(me) = before.find(me.profile().entity()).filter(|_| !mail.far.is_empty()) {
        before.for_each_visible(me, |seen| mail.find_last_words(Told::of(seen).identity(), found));
    }
}
