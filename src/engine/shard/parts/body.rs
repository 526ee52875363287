//! What only an entity's owner knows about it. All of it migrates with the entity.

use std::sync::Arc;

use super::ties::Ties;
use crate::base::event::HazardId;
use crate::base::geom::Pos;
use crate::base::pose::Pose;
use crate::base::tile_class::Crosses;
use crate::base::wants::Wants;
use crate::engine::movement::{Mover, NamedRegion, Speeds};
use crate::engine::npc::{Brain, Effort, Errand, Obstacle, Trip};
use crate::engine::saved::SafeZone;
use crate::engine::view::{Facts, Missed, Picture, Viewer, Watched};

/// The bits of [`Body::flags`], which spare the busy loops a look at anything else.
pub(crate) mod flag {
    pub(crate) const PLAYER: u16 = 1;
    /// It has a body on the ground, as a spectator has not.
    pub(crate) const ACTOR: u16 = 1 << 1;
    /// Someone takes its frames.
    pub(crate) const LINKED: u16 = 1 << 2;
    /// Its outlet was full. It gets a fresh view when there is room again.
    pub(crate) const MUTED: u16 = 1 << 3;
    /// It may not be a plain viewer.
    pub(crate) const OWN_FRAME: u16 = 1 << 4;
    /// It is far-visible, or its layers are not just the default one.
    pub(crate) const LAYERED: u16 = 1 << 5;
    pub(crate) const IN_REGION: u16 = 1 << 6;
    pub(crate) const HAS_BEHAVIOUR: u16 = 1 << 7;
    /// A player has it in view, so it thinks on its next beat.
    pub(crate) const AWAKE: u16 = 1 << 8;
    /// It is on one of the schedule's lists.
    pub(crate) const ACTIVE: u16 = 1 << 9;
    pub(crate) const WATCHES: u16 = 1 << 10;
    /// Killed, and waiting to respawn.
    pub(crate) const DEAD: u16 = 1 << 11;
    /// It rides, is ridden, or waits to ride.
    pub(crate) const TIED: u16 = 1 << 12;
    /// A job that is overdue holds its last frame, and it gets no other until that is back.
    pub(crate) const OVERDUE: u16 = 1 << 13;
    /// It is on its way to a spot on another map that the engine picked, and lands beside it if need be.
    pub(crate) const SEEKS_ROOM: u16 = 1 << 14;
    pub(crate) const IN_SEARCH_QUEUE: u16 = 1 << 15;
}

#[derive(Default)]
pub(crate) struct Body {
    /// 0 if the slot holds no entity of this shard's.
    pub(crate) handle: u32,
    /// A hint at its entry among the tick's changed slots.
    pub(crate) dirty: u32,
    pub(crate) speeds: Speeds,
    pub(crate) flags: u16,
    pub(crate) outlet: u16,
    pub(crate) address: u64,
    pub(crate) extra: Option<Box<Extra>>,
}

const _: () = assert!(size_of::<Body>() == 32);

/// Made on first use: an entity that the game only places never has one.
#[derive(Default)]
pub(crate) struct Extra {
    /// None for all but players, and while the player's frame is being made.
    pub(crate) viewer: Option<Box<Viewer>>,
    pub(crate) mover: Mover,
    pub(crate) life: Option<Box<Life>>,
    /// Its viewer has a copy, which a stand-in for that lacks.
    pub(crate) wants: Wants,
    /// None unless its client has yet to follow it from another host.
    pub(crate) missed: Option<Box<Missed>>,
}

/// What an entity does by itself, and what the ground has done to it.
#[derive(Default)]
pub(crate) struct Life {
    pub(crate) behaviour: Option<Brain>,
    /// The game's task, for which the behaviour waits.
    pub(crate) errand: Option<Box<Errand>>,
    pub(crate) home: Pos,
    pub(crate) home_pose: Pose,
    pub(crate) respawn_ticks: Option<u64>,
    pub(crate) respawns_at: u64,
    pub(crate) trip: Trip,
    pub(crate) runs: bool,
    /// The game ordered the trip: it goes on with no player near, and the behaviour waits for it.
    pub(crate) is_sent: bool,
    /// The trip's path has yet to be searched for.
    pub(crate) awaits_search: bool,
    /// What ended its last walk, until the behaviour has been told.
    pub(crate) stuck_at: Option<Obstacle>,
    pub(crate) stays_awake: bool,
    /// A monster that did not come onto the map in a safe zone.
    pub(crate) is_wild: bool,
    pub(crate) shuns_safe_zones: bool,
    /// Beats for which other actors have been in its way.
    pub(crate) waited: u8,
    pub(crate) last_beat: u64,
    pub(crate) regions: Vec<Arc<NamedRegion>>,
    /// Hazards that hit it lately, and the tick from which each may again.
    pub(crate) burns: Vec<(HazardId, u64)>,
    /// The last safe zone that it entered on each map, the latest last.
    pub(crate) safe_zones: Vec<SafeZone>,
    pub(crate) watched: Watched,
    pub(crate) ties: Option<Box<Ties>>,
}

impl Life {
    /// How much work a search for its trip may take.
    pub(crate) fn effort(&self) -> Effort {
        if self.is_sent || self.errand.is_some() { Effort::Rationed } else { Effort::Brief }
    }
}

impl Body {
    #[inline]
    pub(crate) fn crosses(&self) -> Crosses {
        self.extra.as_ref().map_or(Crosses::GROUND, |extra| extra.mover.crosses)
    }

    #[inline]
    pub(crate) fn is(&self, flags: u16) -> bool {
        self.flags & flags != 0
    }

    #[inline]
    pub(crate) fn set(&mut self, flags: u16, on: bool) {
        self.flags = if on { self.flags | flags } else { self.flags & !flags };
    }

    pub(crate) fn extra(&mut self) -> &mut Extra {
        self.extra.get_or_insert_default()
    }

    /// Whether it is a player whose frames go somewhere.
    #[inline]
    pub(crate) fn is_served(&self) -> bool {
        self.flags & (flag::LINKED | flag::MUTED) == flag::LINKED
    }

    /// Whether it gets a frame in this tick, if there is anything to tell.
    #[inline]
    pub(crate) fn takes_a_seat(&self) -> bool {
        self.flags & (flag::LINKED | flag::MUTED | flag::OVERDUE) == flag::LINKED
    }

    /// For a player: changes what its next frame says.
    pub(crate) fn edit_viewer<T>(&mut self, change: impl FnOnce(&mut Viewer) -> T) -> T {
        self.set(flag::OWN_FRAME, true);
        let speeds = self.ties_if_any().and_then(|it| it.speeds).unwrap_or(self.speeds);
        let Extra { viewer, mover, wants, .. } = self.extra();
        let viewer = viewer.get_or_insert_default();
        viewer.note_news(mover.reset, if mover.rooted { Speeds::ROOTED } else { speeds });
        viewer.wants = *wants;
        change(viewer)
    }

    pub(super) fn set_wants(&mut self, wants: Wants) -> Wants {
        let old = std::mem::replace(&mut self.extra().wants, wants);
        self.edit_viewer(|_| old)
    }

    pub(crate) fn viewer_if_any(&mut self) -> Option<&mut Viewer> {
        self.extra.as_mut()?.viewer.as_deref_mut()
    }

    /// Lists what it has seen of `picture`, before it goes on where that was not the last one.
    pub(crate) fn leave_picture(&mut self, picture: &Picture, facts: &Facts<'_>) {
        let handle = self.handle;
        self.viewer_if_any().into_iter().for_each(|it| it.leave_picture(handle, picture, facts));
        self.life_if_any()
            .into_iter()
            .for_each(|it| it.watched.leave_picture(handle, picture, facts));
    }

    pub(crate) fn life(&mut self) -> &mut Life {
        self.extra().life.get_or_insert_default()
    }

    pub(crate) fn life_if_any(&mut self) -> Option<&mut Life> {
        self.extra.as_mut()?.life.as_deref_mut()
    }

    pub(crate) fn ties(&mut self) -> &mut Ties {
        self.set(flag::TIED, true);
        self.life().ties.get_or_insert_default()
    }

    #[inline]
    pub(crate) fn ties_if_any(&self) -> Option<&Ties> {
        self.extra.as_ref().filter(|_| self.is(flag::TIED))?.life.as_ref()?.ties.as_deref()
    }

    pub(crate) fn drop_ties(&mut self) {
        self.set(flag::TIED, false);
        self.life().ties = None;
    }

    #[cfg(feature = "admin")]
    pub(crate) fn holding(&self) -> crate::engine::view::Holding {
        use crate::engine::view::{ClientState, Holding};
        let link = match (self.is(flag::LINKED), self.is(flag::MUTED)) {
            (false, _) => ClientState::None,
            (true, true) => ClientState::BackedUp,
            (true, false) => ClientState::Flowing,
        };
        let unused = Viewer::default();
        Holding::of(
            self.extra.as_ref().and_then(|extra| extra.viewer.as_deref()).unwrap_or(&unused),
            link,
        )
    }
}
