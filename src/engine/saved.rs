//! An entity as a plain value that no shard holds: what a save keeps of it. Its times are the
//! milliseconds that remain, so it fits any clock.

use std::sync::Arc;

use crate::base::entity::{Entity, MapId};
use crate::base::event::HazardId;
use crate::base::geom::Pos;
use crate::base::pose::Pose;
use crate::base::projectile::Launch;
use crate::base::ride::Ride;
use crate::base::wants::Wants;
use crate::engine::cells::{Motion, Profile, State};
use crate::engine::movement::{Mover, Speeds};
use crate::engine::npc::{Errand, Obstacle, Trip};
use crate::engine::view::{Facts, Picture, Watched};

pub(crate) struct SavedEntity {
    pub(crate) motion: Motion,
    pub(crate) profile: Profile,
    pub(crate) state: Vec<u8>,
    /// In the form of [`Slots`](crate::engine::cells::Slots).
    pub(crate) slots: Vec<u8>,
    pub(crate) pose: Pose,
    pub(crate) body: SavedBody,
    pub(crate) extra: SavedExtra,
}

/// One entity that was asked for, and where it is.
pub(crate) struct HandedOut {
    pub(crate) map: MapId,
    pub(crate) map_name: Arc<str>,
    pub(crate) saved: SavedEntity,
    /// All who ride it, each after its own carrier.
    pub(crate) riders: Vec<SavedEntity>,
}

#[derive(Clone, Copy)]
pub(crate) struct SavedBody {
    pub(crate) speeds: Speeds,
    pub(crate) is_dead: bool,
    pub(crate) watches: bool,
    pub(crate) is_awake: bool,
    pub(crate) is_active: bool,
}

#[derive(Default)]
pub(crate) struct SavedExtra {
    pub(crate) limits: SavedLimits,
    /// By a clock that stands at 0.
    pub(crate) mover: Mover,
    pub(crate) life: Option<Box<SavedLife>>,
}

impl SavedExtra {
    pub(crate) fn awaited_carrier(&self) -> Option<Entity> {
        Some(self.life.as_ref()?.boarding?.carrier)
    }

    pub(crate) fn other_of_task(&self) -> Option<Entity> {
        self.life.as_ref()?.errand.as_ref()?.task.other
    }

    pub(crate) fn is_usual(&self) -> bool {
        self.life.is_none() && self.limits == SavedLimits::default() && self.mover.is_unused()
    }
}

/// What the game has set about a player's frames.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct SavedLimits {
    pub(crate) cap: Option<u32>,
    pub(crate) budget: Option<u32>,
    pub(crate) detail: bool,
    /// None for a player with a client, whose hello says it again.
    pub(crate) wants: Wants,
}

pub(crate) enum SavedBehaviour {
    None,
    Unsavable,
    Named(&'static str, Vec<u8>),
}

/// The fields are those of the shard's `Life`.
pub(crate) struct SavedLife {
    pub(crate) behaviour: SavedBehaviour,
    pub(crate) errand: Option<Box<Errand>>,
    pub(crate) home: Pos,
    pub(crate) home_pose: Pose,
    pub(crate) respawn_after_ms: Option<u64>,
    pub(crate) respawns_in_ms: u64,
    pub(crate) trip: Trip,
    pub(crate) runs: bool,
    pub(crate) is_sent: bool,
    pub(crate) awaits_search: bool,
    pub(crate) stuck_at: Option<Obstacle>,
    pub(crate) stays_awake: bool,
    pub(crate) is_wild: bool,
    pub(crate) shuns_safe_zones: bool,
    pub(crate) waited: u8,
    pub(crate) regions: Vec<Arc<str>>,
    pub(crate) burns: Vec<(HazardId, u64)>,
    pub(crate) safe_zones: Vec<SafeZone>,
    pub(crate) watched: Watched,
    /// An attach that has yet to take effect.
    pub(crate) boarding: Option<Ride>,
}

/// Where a recall leads on one map.
#[derive(Clone)]
pub(crate) struct SafeZone {
    /// None for a map that was in another world: then whichever has the name will do.
    pub(crate) map: Option<MapId>,
    pub(crate) map_name: Arc<str>,
    pub(crate) pos: Pos,
}

/// How a saved entity comes onto a map.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Comeback {
    AsItWas,
    /// As it was, but on the nearest free tile.
    Displaced,
    /// As after a change of map: to the very spot, or else to a free tile.
    Jump {
        is_exact: bool,
    },
}

/// All of one shard's entities. Most of it is shared with the shard, which copies what it changes.
pub(crate) struct SavedShard {
    pub(crate) state: State,
    /// By slot.
    pub(crate) bodies: Vec<Option<SavedBody>>,
    /// In the order of their slots.
    pub(crate) extras: Vec<(u32, SavedExtra)>,
    /// What its watchers have seen, if it has any.
    pub(crate) picture: Option<Picture>,
    pub(crate) flights: Vec<Launch>,
}

impl SavedShard {
    pub(crate) fn profiles(&self) -> impl Iterator<Item = &Profile> {
        self.state.profiles.iter().zip(&self.bodies).filter_map(|(it, body)| body.and(Some(it)))
    }

    pub(crate) fn into_entities(self, facts: &Facts<'_>) -> impl Iterator<Item = SavedEntity> {
        let SavedShard { state, bodies, extras, picture, flights: _ } = self;
        let mut extras = extras.into_iter().peekable();
        (0..).zip(bodies).filter_map(move |(slot, body)| {
            let (body, profile) = (body?, state.profiles.at(slot).clone());
            let mut extra = extras.next_if(|it| it.0 == slot).map(|it| it.1).unwrap_or_default();
            if let Some((life, picture)) = extra.life.as_mut().zip(picture.as_ref()) {
                life.watched.leave_picture(profile.handle, picture, facts);
            }
            let (slots, pose) = (state.slots.get(slot).to_vec(), state.pose_of(slot));
            let (motion, state) = (*state.motions.at(slot), state.bytes.get(slot).to_vec());
            Some(SavedEntity { motion, profile, state, slots, pose, body, extra })
        })
    }
}
