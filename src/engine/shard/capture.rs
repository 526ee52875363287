//! Copies entities for a save. Each struct is taken apart whole, so that a new field fails the build
//! here until it is saved or said to be derived.

use std::sync::Arc;

use super::parts::{Body, Extra, Life, flag};
use super::shared::OutletId;
use super::{Moment, Shard};
use crate::base::prefetch::prefetch;
use crate::base::wants::Wants;
use crate::engine::cells::State;
use crate::engine::saved::{
    SavedBehaviour, SavedBody, SavedEntity, SavedExtra, SavedLife, SavedLimits, SavedShard,
};
use crate::engine::view::{Limits, Viewer};

/// How many entities ahead their memory is prefetched, for each step along a pointer.
const AHEAD: usize = 8;

impl Shard {
    /// All its entities, as of the tick that is under way. A sleeping shard does not know that itself.
    pub(crate) fn copy_all(&self, now: Moment) -> SavedShard {
        let mut bodies = Vec::with_capacity(self.store.bodies.len());
        let mut with_extra = Vec::new();
        for (slot, body) in (0..).zip(&self.store.bodies) {
            bodies.push((body.handle != 0).then(|| copy_body(body)));
            with_extra.extend(body.extra.as_deref().map(|extra| (slot, extra)));
        }
        let mut extras = Vec::new();
        for (at, &(slot, extra)) in with_extra.iter().enumerate() {
            if let Some(&[(_, near), .., (_, far)]) = with_extra.get(at + AHEAD..=at + 2 * AHEAD) {
                prefetch(&far.viewer);
                prefetch(&far.mover);
                near.viewer.iter().for_each(|viewer| prefetch(&**viewer));
                near.life.iter().for_each(|life| prefetch(&**life));
            }
            let extra = self.copy_extra(extra, self.store.bodies[slot as usize].outlet, now);
            extras.extend((!extra.is_usual()).then_some((slot, extra)));
        }
        let mut state = State::default();
        state.share_from(&self.store.state);
        // A save has no use for the cell lists, and the shard would have to make new ones.
        state.belts.clear();
        let picture = (!self.store.watchers.is_empty()).then(|| self.picture.clone());
        SavedShard { state, bodies, extras, picture, flights: self.copy_flights() }
    }

    pub(crate) fn copy_one(&self, slot: u32, now: Moment) -> SavedEntity {
        let (state, body) = (&self.store.state, &self.store.bodies[slot as usize]);
        let mut extra =
            body.extra.as_ref().map(|it| self.copy_extra(it, body.outlet, now)).unwrap_or_default();
        if let Some(life) = &mut extra.life {
            life.watched.leave_picture(body.handle, &self.picture, &self.env.facts(&self.instance));
        }
        SavedEntity {
            motion: *state.motions.at(slot),
            profile: state.profiles.at(slot).clone(),
            state: state.bytes.get(slot).to_vec(),
            slots: state.slots.get(slot).to_vec(),
            pose: state.pose_of(slot),
            body: copy_body(body),
            extra,
        }
    }

    fn copy_extra(&self, extra: &Extra, outlet: u16, now: Moment) -> SavedExtra {
        // No save has messages.
        let Extra { viewer, mover, life, wants, missed: _ } = extra;
        let wants = if outlet == OutletId::GAME.index() { *wants } else { Wants::NONE };
        SavedExtra {
            limits: viewer.as_deref().map(|it| copy_limits(it, wants)).unwrap_or_default(),
            mover: mover.with_clock((now.ms, 0)),
            life: life.as_deref().map(|life| Box::new(self.copy_life(life, now.tick))),
        }
    }

    fn copy_life(&self, life: &Life, tick: u64) -> SavedLife {
        let &Life {
            ref behaviour,
            ref errand,
            home,
            home_pose,
            respawn_ticks,
            respawns_at,
            ref trip,
            runs,
            is_sent,
            awaits_search,
            stuck_at,
            stays_awake,
            is_wild,
            shuns_safe_zones,
            waited,
            // It matters only within a tick.
            last_beat: _,
            ref regions,
            ref burns,
            ref safe_zones,
            ref watched,
            // The rest of them follows from the riders' traits.
            ref ties,
        } = life;
        let ms = |ticks: u64| ticks * u64::from(self.env.settings.tick_ms);
        let burns = burns.iter().filter(|&&(_, again)| tick < again);
        let mut bytes = Vec::new();
        SavedLife {
            behaviour: match behaviour.as_ref().map(|it| it.save(&mut bytes)) {
                None => SavedBehaviour::None,
                Some(None) => SavedBehaviour::Unsavable,
                Some(Some(name)) => SavedBehaviour::Named(name, bytes),
            },
            errand: errand.clone(),
            home,
            home_pose,
            respawn_after_ms: respawn_ticks.map(ms),
            respawns_in_ms: ms(respawns_at.saturating_sub(tick)),
            trip: trip.clone(),
            runs,
            is_sent,
            awaits_search,
            stuck_at,
            stays_awake,
            is_wild,
            shuns_safe_zones,
            waited,
            regions: regions.iter().map(|region| Arc::clone(&region.name)).collect(),
            burns: burns.map(|&(hazard, again)| (hazard, ms(again - tick))).collect(),
            safe_zones: safe_zones.clone(),
            watched: watched.clone(),
            boarding: ties.as_ref().and_then(|it| it.boarding).map(|it| it.ride),
        }
    }
}

#[inline]
fn copy_body(body: &Body) -> SavedBody {
    // A restored entity gets a new handle, and has no client. Its other flags follow from what is saved.
    let &Body { speeds, flags: _, extra: _, handle: _, dirty: _, outlet: _, address: _ } = body;
    SavedBody {
        speeds,
        is_dead: body.is(flag::DEAD),
        watches: body.is(flag::WATCHES),
        is_awake: body.is(flag::AWAKE),
        is_active: body.is(flag::ACTIVE),
    }
}

/// The rest of a viewer is what its client holds, and a restored one starts afresh.
fn copy_limits(viewer: &Viewer, wants: Wants) -> SavedLimits {
    // The last two are its connection's.
    let Limits { cap, budget, detail, link_budget: _, paused: _, is_halved: _ } = viewer.limits();
    SavedLimits { cap, budget, detail, wants }
}
