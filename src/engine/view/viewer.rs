//! What a player's client has been told, and what it is still owed. This migrates with the player.

use super::asides::Asides;
use super::ground::Cover;
use super::picture::Picture;
use super::private::Confided;
use super::rides::{self, Link};
use super::stage::Facts;
use super::told::Told;
use crate::base::entity::Reason;
use crate::base::error::Result;
use crate::base::geom::Pos;
use crate::base::limits;
use crate::base::prefetch::prefetch;
use crate::base::projectile::ProjectileId;
use crate::base::wants::Wants;
use crate::engine::cells::{Grid, Parts, Scene, Seen, Text};
use crate::engine::movement::Speeds;
use crate::engine::sight::Lens;
use crate::sync::{Place, Shared};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Held {
    /// The next frame starts with `enter`.
    #[default]
    Nothing,
    /// All that its lens showed of the shard's last picture, and those that it follows. Where walls
    /// hide, see [`List::implied_from`].
    Lens,
    List,
}

/// What the game or the link has set to keep a client's frames small.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Limits {
    pub(crate) cap: Option<u32>,
    pub(crate) budget: Option<u32>,
    pub(crate) link_budget: Option<u32>,
    pub(crate) detail: bool,
    /// The link is backed up: nothing appears or moves until it drains.
    pub(crate) paused: bool,
    /// Terrain is on its way, and has half of the budget.
    pub(crate) is_halved: bool,
}

impl Limits {
    #[inline]
    pub(super) fn bytes(&self) -> Option<u32> {
        self.whole_budget().map(|bytes| bytes >> u32::from(self.is_halved))
    }

    #[inline]
    pub(super) fn whole_budget(&self) -> Option<u32> {
        self.budget.into_iter().chain(self.link_budget).min()
    }

    /// How many others can be in sight before a cap or level of detail leaves anything out.
    #[inline]
    pub(super) fn room(&self) -> Option<usize> {
        let detail = self.detail.then_some(limits::ALWAYS_EXACT);
        self.cap.map(|cap| cap as usize).into_iter().chain(detail).min()
    }
}

/// How a client holds an entity that it follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Hold {
    No,
    /// As every viewer of its class does.
    Shown,
    Beyond,
}

/// An entity that a client holds even where its lens does not show it: a pin, or the player itself.
#[derive(Clone, Copy, Debug)]
pub(super) struct Followed {
    pub(super) handle: u32,
    pub(super) life: u32,
    /// In the shard's last scene, if it is held.
    pub(super) place: Place,
    pub(super) hold: Hold,
    /// False in the tick in which its pin ends.
    pub(super) is_wanted: bool,
}

/// What a client was told, for one that may not hold all that it sees.
#[derive(Debug, Default)]
pub(super) struct List {
    pub(super) told: Vec<Told>,
    /// Where walls hide: if set, `told` is empty, and stands for all that the viewer saw from there in
    /// the shard's last picture, its pins aside.
    pub(super) implied_from: Option<Pos>,
    /// The player itself, and then its pins.
    pub(super) pinned: Vec<Told>,
    /// The ids of the hazards that it holds, sorted.
    pub(super) hazards: Vec<u64>,
    /// Sorted.
    pub(super) rides: Vec<Link>,
    /// Sorted.
    pub(super) projectiles: Vec<ProjectileId>,
    pub(super) last_door: u64,
    /// The tick of the last comparison.
    pub(super) compared: u64,
    /// The squared distance of the last of the closest, a tick ago.
    pub(super) close: i32,
    pub(super) spending: Spending,
    /// After its last frame, some that its lens showed had yet to appear, and no cap kept any out.
    pub(super) awaits_appears: bool,
    /// If its last frame was made from another picture than the shard's: the serials of that one.
    pub(super) heard: Vec<u64>,
    /// Likewise that picture's scene, if its client gets poses.
    pub(super) last_scene: Option<Shared<Scene>>,
}

/// What a budget carries from tick to tick.
#[derive(Debug, Default)]
pub(super) struct Spending {
    /// Bytes that earlier frames went over the budget by.
    pub(super) debt: u32,
    /// Where in the list the last frame ran out.
    pub(super) turn: u32,
    /// The handles of those that have waited longest to appear.
    pub(super) overdue: Vec<u32>,
    /// Whether one of them is next.
    pub(super) favours_overdue: bool,
}

impl List {
    pub(super) fn clear(&mut self) {
        self.told.clear();
        self.pinned.clear();
        self.hazards.clear();
        self.rides.clear();
        self.projectiles.clear();
        self.heard.clear();
        (self.last_scene, self.implied_from) = (None, None);
        self.spending.overdue.clear();
        (self.last_door, self.close, self.awaits_appears) = (0, 0, false);
        (self.spending.debt, self.spending.turn, self.spending.favours_overdue) = (0, 0, false);
    }
}

/// Messages for one player alone.
#[derive(Debug, Default)]
pub(crate) struct Inbox {
    /// Each with the handle that it is about, or 0.
    pub(super) texts: Vec<(Text, u32)>,
    pub(super) bytes: Vec<u8>,
}

impl Inbox {
    /// What it may keep allocated between messages.
    const KEPT_BYTES: usize = 1024;

    pub(crate) fn post(&mut self, order: u64, about: u32, bytes: &[u8]) -> Result<()> {
        Text::keep(order, bytes, &mut self.bytes).map(|text| self.texts.push((text, about)))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    /// Each message's order and bytes.
    pub(crate) fn messages(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.texts.iter().map(|(text, _)| (text.order, &self.bytes[text.range()]))
    }

    pub(super) fn clear(&mut self) {
        self.texts.clear();
        self.bytes.clear();
        self.texts.shrink_to(Inbox::KEPT_BYTES / size_of::<Text>());
        self.bytes.shrink_to(Inbox::KEPT_BYTES);
    }
}

/// What most ticks read comes first, in one cache line.
#[derive(Debug, Default)]
#[repr(C, align(64))]
pub(crate) struct Viewer {
    /// That of its last frame.
    pub(super) lens: Lens,
    /// It changes only before an `enter`.
    pub(crate) wants: Wants,
    pub(super) followed: Vec<Followed>,
    pub(super) list: Option<Box<List>>,
    pub(super) held: Held,
    /// Its layers, radius, eye or pins may have changed.
    pub(super) is_resighted: bool,
    pub(super) has_eye: bool,
    /// False only while `limits` are the default.
    pub(super) is_limited: bool,
    /// Something was left out of the last frame that a later one must bring.
    pub(super) owes: bool,
    /// Whether the inbox, or `correction`, `tell_reset` or `tell_speeds`, has something to tell.
    pub(super) has_news: bool,
    /// Its last frame was made while it was paused.
    pub(super) was_paused: bool,
    /// It shares sight with its group.
    pub(super) is_lookout: bool,
    pub(super) limits: Limits,
    /// How many its lens showed, for a viewer with a cap or level of detail.
    pub(super) shown: i32,
    pub(crate) correction: Option<Reason>,
    pub(crate) tell_reset: bool,
    pub(crate) tell_speeds: bool,
    /// Whether its client has had an `enter`, and so can take a message.
    pub(super) has_entered: bool,
    /// Whether its client's last `enter` was for this map.
    pub(super) knows_map: bool,
    pub(super) reset: u32,
    pub(super) speeds: Speeds,
    pub(crate) inbox: Inbox,
    /// None unless its client predicts, or has asked for something.
    pub(super) asides: Option<Box<Asides>>,
    pub(super) confided: Confided,
}

impl Viewer {
    /// More than any view has, so that the next frame counts again.
    const UNCOUNTED: i32 = 1 << 30;

    /// Call it after any change from outside, with what its client must know of its steps.
    pub(crate) fn note_news(&mut self, reset: u32, speeds: Speeds) {
        (self.reset, self.speeds, self.has_news) = (reset, speeds, true);
    }

    pub(crate) fn limits(&self) -> Limits {
        if self.is_limited { self.limits } else { Limits::default() }
    }

    pub(crate) fn limits_mut(&mut self) -> &mut Limits {
        if self.limits.room().is_none() {
            self.shown = Viewer::UNCOUNTED;
        }
        self.is_limited = true;
        &mut self.limits
    }

    pub(crate) fn asides(&mut self) -> &mut Asides {
        self.asides.get_or_insert_default()
    }

    pub(crate) fn resight(&mut self) {
        self.is_resighted = true;
    }

    /// Makes the next frame `enter` and the whole view.
    pub(crate) fn restart(&mut self) {
        (self.held, self.is_resighted, self.has_news, self.owes) =
            (Held::Nothing, true, true, false);
        self.knows_map = false;
        self.followed.clear();
        self.confided.clear();
        self.list.iter_mut().for_each(|list| list.clear());
        self.asides.iter_mut().for_each(|asides| asides.restart());
    }

    /// Likewise for a client that has had every frame from this map, and so must hear each message once.
    pub(crate) fn refresh(&mut self) {
        let heard = self.list.as_mut().map(|list| std::mem::take(&mut list.heard));
        let knows_map = self.knows_map;
        self.restart();
        self.knows_map = knows_map;
        if let Some((list, heard)) = self.list.as_mut().zip(heard) {
            list.heard = heard;
        }
    }

    /// The serials of the picture of its last frame, if that was not the shard's last picture.
    #[inline]
    pub(super) fn heard(&self) -> Option<&[u64]> {
        self.list.as_ref().map(|list| &list.heard[..]).filter(|heard| !heard.is_empty())
    }

    /// Starts afresh, without what the last connection had set.
    pub(crate) fn change_client(&mut self) {
        (self.asides, self.limits.is_halved) = (None, false);
        self.restart();
        (self.limits.paused, self.limits.link_budget, self.has_entered) = (false, None, false);
    }

    /// Takes the edits that are meant for a viewer with these limits, while that one's frame is overdue.
    pub(crate) fn stand_in(limits: Limits) -> Viewer {
        let is_limited = limits != Limits::default();
        let (held, has_entered, knows_map) = (Held::Lens, true, true);
        Viewer { held, has_entered, knows_map, is_limited, limits, ..Viewer::default() }
    }

    /// For one that gets no frame for a while after that of `picture`. Even if it is refreshed or
    /// despawned meanwhile, it will hear the messages since.
    pub(crate) fn stay_at(&mut self, picture: &Picture) {
        self.list.get_or_insert_default().heard = picture.serials().collect();
    }

    /// Undoes `stay_at`, if the shard's last picture is still that one.
    pub(crate) fn go_on(&mut self) {
        self.list.iter_mut().for_each(|list| list.heard.clear());
    }

    /// For a stand-in: learns what the client holds from the viewer that has made its frame.
    pub(crate) fn take_over(&mut self, mut from: Viewer) {
        // One that has not entered has a new client.
        if let Some(earlier) = from.asides.take().filter(|_| self.has_entered) {
            let is_restarted = self.held == Held::Nothing;
            self.asides().follow(*earlier, is_restarted);
            self.has_news = true;
        }
        // One that was restarted meanwhile has no use for it.
        if self.held == Held::Nothing {
            return;
        }
        *self = Viewer {
            shown: if self.limits == from.limits { from.shown } else { Viewer::UNCOUNTED },
            is_resighted: self.is_resighted | from.is_resighted,
            is_limited: self.is_limited,
            has_news: self.has_news,
            limits: self.limits,
            correction: self.correction,
            tell_reset: self.tell_reset,
            tell_speeds: self.tell_speeds,
            reset: self.reset,
            speeds: self.speeds,
            inbox: std::mem::take(&mut self.inbox),
            asides: self.asides.take(),
            ..from
        };
    }

    /// Whether it has just entered, teleported or been paused, so that all in sight may be new to it.
    #[inline]
    pub(super) fn may_need_whole_view(&self) -> bool {
        self.held == Held::Nothing
            || self.was_paused
            || self.has_news && self.tell_reset && self.correction.is_none()
    }

    /// Whether it needs a frame worked out even in a tick in which nothing happens.
    pub(crate) fn is_owed(&self) -> bool {
        self.owes | self.has_news
    }

    /// Whether its block alone says what it is told next tick, if nothing happens to it.
    #[inline]
    pub(crate) fn is_plain(&self, grid: &Grid) -> bool {
        (self.held == Held::Lens)
            & self.followed.is_empty()
            & !self.has_eye
            & !self.is_limited
            & (self.wants == Wants::NONE)
            & (self.lens.sees == 1)
            & grid.hiding.is_none()
            & (self.lens.window.radius() == grid.radius)
    }

    #[inline]
    pub(super) fn prefetch_lists(&self) {
        self.followed.first().into_iter().for_each(prefetch);
        self.list.iter().for_each(|list| prefetch(&**list));
    }

    /// Readies a viewer whose last frame was made from `picture` for a shard that has another.
    pub(crate) fn leave_picture(&mut self, own: u32, picture: &Picture, facts: &Facts<'_>) {
        self.spell_out(own, picture, facts);
        if let Some(list) =
            self.list.as_mut().filter(|it| self.held == Held::List && it.heard.is_empty())
        {
            list.heard.extend(picture.serials());
            let has_poses = facts.heights.is_some() && self.wants.contains(Wants::POSE);
            list.last_scene = has_poses.then(|| Shared::clone(&picture.scene));
        }
    }

    /// Lists what the viewer of the player with the handle `own` holds of `picture`.
    pub(super) fn spell_out(&mut self, own: u32, picture: &Picture, facts: &Facts<'_>) {
        if self.held != Held::Lens {
            return;
        }
        self.held = Held::List;
        let list = self.list.get_or_insert_default();
        let survey = facts.survey(picture);
        if let Some((eye, walls)) = list.implied_from.take().zip(survey.walls) {
            let vantage = walls.vantage(walls.stance_at(eye, Some(self.lens.window.radius())));
            return survey.for_each_seen_from(Some(vantage), self.lens, |seen| {
                let told = Told::of(seen);
                list.told.extend(
                    (!list.pinned.iter().any(|it| it.is_same_entity(told))).then_some(told),
                );
            });
        }
        let has_rides = self.wants.contains(Wants::RIDES) && picture.scene.has_riders();
        let mut add = |seen: Seen<'_>| {
            let told = Told::of(seen);
            if has_rides {
                list.rides.extend(Link::of(seen, facts.grid).map(|it| it.0));
            }
            if told.handle() == own { list.pinned.push(told) } else { list.told.push(told) }
        };
        survey.for_each_shown(self.lens, &mut add);
        let beyond = self.followed.drain(..).filter(|it| it.hold == Hold::Beyond);
        beyond.for_each(|it| add(picture.scene.at(it.place)));
        rides::keep_carried(
            &mut list.rides,
            list.told.iter().chain(&list.pinned).map(|it| it.identity()),
        );
        if self.wants.contains(Wants::PROJECTILES) {
            facts.outlook(picture, self.lens).list_shown(&mut list.projectiles);
        }
        let hazards = picture.ground.live_hazards(picture.tick);
        let held = hazards.filter(|it| Cover::of(it, facts.grid).is_in(self.lens));
        list.hazards.extend(held.map(|it| it.id.0));
        (list.last_door, list.compared) = (picture.ground.last_door(), picture.tick);
    }
}
