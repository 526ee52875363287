//! What only an entity's owner knows about it. All of it migrates with the entity.

use std::sync::Arc;

use crate::base::entity::{Entity, MapId};
use crate::base::event::HazardId;
use crate::base::geom::Pos;
use crate::engine::movement::{Mover, NamedRegion, Speeds};
use crate::engine::npc::{Brain, Trip};
use crate::engine::view::Viewer;

/// The bits of [`Body::flags`], which spare the busy loops a look at anything else.
pub(super) mod flag {
    pub(crate) const PLAYER: u16 = 1;
    pub(crate) const ACTOR: u16 = 1 << 1;
    /// Someone takes its frames.
    pub(crate) const LINKED: u16 = 1 << 2;
    /// Its outlet was full. It gets a fresh view when there is room again.
    pub(crate) const MUTED: u16 = 1 << 3;
    /// Its block's frame may not do for it.
    pub(crate) const OWN_FRAME: u16 = 1 << 4;
    /// Its layers are not just the default one.
    pub(crate) const LAYERED: u16 = 1 << 5;
    pub(crate) const IN_REGION: u16 = 1 << 6;
    pub(crate) const HAS_BEHAVIOUR: u16 = 1 << 7;
    /// A player has it in view, so it thinks on its next beat.
    pub(crate) const AWAKE: u16 = 1 << 8;
    /// It is on one of the herd's lists.
    pub(crate) const ACTIVE: u16 = 1 << 9;
    pub(crate) const WATCHES: u16 = 1 << 10;
    /// Killed, and waiting to respawn.
    pub(crate) const DEAD: u16 = 1 << 11;
}

#[derive(Default)]
pub(super) struct Body {
    /// 0 if the slot holds no entity of this shard's.
    pub(super) handle: u32,
    /// A hint at its entry among the tick's changed slots.
    pub(super) dirty: u32,
    pub(super) speeds: Speeds,
    pub(super) flags: u16,
    pub(super) outlet: u16,
    pub(super) address: u64,
    pub(super) extra: Option<Box<Extra>>,
}

const _: () = assert!(size_of::<Body>() == 32);

/// Made on first use: an entity that the game only places never has one.
#[derive(Default)]
pub(super) struct Extra {
    pub(super) viewer: Viewer,
    pub(super) mover: Mover,
    pub(super) life: Option<Box<Life>>,
}

/// What an entity does by itself, and what the ground has done to it.
#[derive(Default)]
pub(super) struct Life {
    pub(super) behaviour: Option<Brain>,
    pub(super) home: Pos,
    pub(super) respawn_ticks: Option<u64>,
    pub(super) respawns_at: u64,
    pub(super) trip: Trip,
    pub(super) runs: bool,
    /// The game ordered the trip: it goes on with no player near, and the behaviour waits for it.
    pub(super) is_sent: bool,
    pub(super) is_stuck: bool,
    /// Beats for which the next tile has been occupied.
    pub(super) waited: u8,
    pub(super) last_beat: u64,
    pub(super) regions: Vec<Arc<NamedRegion>>,
    /// Hazards that hit it lately, and the tick from which each may again.
    pub(super) burns: Vec<(HazardId, u64)>,
    pub(super) safe_zone: Option<(MapId, Pos)>,
    /// What it saw last tick, sorted, if it watches.
    pub(super) watched: Vec<(Entity, u32)>,
}

impl Body {
    #[inline]
    pub(super) fn is(&self, flags: u16) -> bool {
        self.flags & flags != 0
    }

    #[inline]
    pub(super) fn set(&mut self, flags: u16, on: bool) {
        self.flags = if on { self.flags | flags } else { self.flags & !flags };
    }

    pub(super) fn extra(&mut self) -> &mut Extra {
        self.extra.get_or_insert_default()
    }

    pub(super) fn life(&mut self) -> &mut Life {
        self.extra().life.get_or_insert_default()
    }

    pub(super) fn life_if_any(&mut self) -> Option<&mut Life> {
        self.extra.as_mut()?.life.as_deref_mut()
    }

    #[cfg(feature = "admin")]
    pub(super) fn holding(&self) -> crate::engine::view::Holding {
        use crate::engine::view::{Holding, Link};
        let link = match (self.is(flag::LINKED), self.is(flag::MUTED)) {
            (false, _) => Link::None,
            (true, true) => Link::BackedUp,
            (true, false) => Link::Flowing,
        };
        let unused = Viewer::default();
        Holding::of(self.extra.as_ref().map_or(&unused, |extra| &extra.viewer), link)
    }

    /// Ends its trip, for a move that makes the path useless.
    pub(super) fn halt(&mut self) {
        if let Some(life) = self.life_if_any() {
            life.trip.end();
            life.is_sent = false;
        }
    }
}
