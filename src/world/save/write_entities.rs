//! Writes entities as the batches of a save.

use flatbuffers::{Push, Vector, WIPOffset};

use super::blocks;
use super::write_maps::{Builder, list, point};
use crate::base::entity::{Entity, Kinds, MapId};
use crate::base::pose::Pose;
use crate::base::ride::Ride;
use crate::base::task::Task;
use crate::base::tile_class::Crosses;
use crate::engine::cells::{Eye, Slots, Traits};
use crate::engine::movement::{Grant, Mover, Pace, Speeds};
use crate::engine::npc::{Errand, Obstacle, Trip};
use crate::engine::saved::{
    SafeZone, SavedBehaviour, SavedBody, SavedEntity, SavedExtra, SavedLife, SavedLimits,
};
use crate::wire::generated::save as fb;

/// A batch ends at either size, so that its buffer stays in the cache, and far below FlatBuffers' limit.
const BATCH_ENTITIES: usize = 4096;
const BATCH_BYTES: usize = 1 << 20;

/// Which of the things that an entity names are still there.
pub(super) struct Survivors<'a> {
    pub(super) has_entity: &'a dyn Fn(Entity) -> bool,
    pub(super) has_map: &'a dyn Fn(MapId) -> bool,
}

/// `map` is given only for an entity outside a save.
pub(super) fn write_entities(
    (to, bytes): (&mut Builder, &mut Vec<u8>),
    entities: impl Iterator<Item = SavedEntity>,
    (survivors, map): (&Survivors<'_>, Option<&str>),
) {
    let (mut entities, mut plain, mut details) = (entities.peekable(), Vec::new(), Vec::new());
    while entities.peek().is_some() {
        to.reset();
        plain.clear();
        details.clear();
        while plain.len() < BATCH_ENTITIES
            && to.unfinished_data().len() < BATCH_BYTES
            && let Some(entity) = entities.next()
        {
            details.extend(write_details(to, plain.len() as u32, &entity, survivors));
            plain.push(plain_part(&entity));
        }
        let batch = fb::BatchArgs {
            entities: Some(to.create_vector(&plain)),
            details: Some(to.create_vector(&details)),
            map: map.map(|name| to.create_string(name)),
        };
        let batch = fb::Batch::create(to, &batch);
        to.finish(batch, None);
        blocks::write_block(bytes, to.finished_data());
    }
}

/// None for an empty one.
fn vector<T: Push>(
    to: &mut Builder,
    items: impl IntoIterator<Item = T>,
) -> Option<WIPOffset<Vector<'static, T::Output>>> {
    let items = Vec::from_iter(items);
    (!items.is_empty()).then(|| to.create_vector(&items))
}

fn speeds(Speeds { walk, run }: Speeds) -> fb::Speeds {
    fb::Speeds::new(walk, run)
}

/// A motion's counts of moves and teleports mean something only to a client that holds the entity.
fn plain_part(SavedEntity { motion, profile, body, .. }: &SavedEntity) -> fb::Entity {
    let SavedBody { speeds: own, is_dead, watches, is_awake, is_active } = *body;
    let mut flags = fb::Flags::empty();
    flags.set(fb::Flags::Dead, is_dead);
    flags.set(fb::Flags::Watches, watches);
    flags.set(fb::Flags::Awake, is_awake);
    flags.set(fb::Flags::Active, is_active);
    let (id, lives, priority, _) = profile.to_saved();
    fb::Entity::new(
        id,
        &point(motion.pos),
        &speeds(own),
        motion.speed,
        motion.kind_code(),
        motion.mode_code(),
        motion.face_code(),
        motion.dir_code(),
        motion.lag[0],
        motion.lag[1],
        priority,
        lives,
        flags,
    )
}

fn write_details(
    to: &mut Builder,
    index: u32,
    SavedEntity { profile, state, slots, pose, extra, motion: _, body: _ }: &SavedEntity,
    survivors: &Survivors<'_>,
) -> Option<WIPOffset<fb::Details<'static>>> {
    let (id, .., unusual) = profile.to_saved();
    let pose = unless_level(*pose);
    let has_none = state.is_empty() && slots.is_empty() && pose.is_none();
    if has_none && unusual.is_none_or(|it| it == Traits::USUAL) && extra.is_usual() {
        return None;
    }
    let &Traits {
        is_in,
        sees,
        ref pins,
        radius,
        far_visible,
        eye,
        ride,
        body,
        group,
        shares_sight,
    } = profile.traits();
    let SavedExtra { limits: SavedLimits { cap, budget, detail, wants }, ref mover, ref life } =
        *extra;
    let (eye_at, eye_through) = match eye {
        Eye::Own => (None, None),
        Eye::At(pos) => (Some(point(pos)), None),
        // With the other gone, it sees from where it stands.
        Eye::Through(other) => {
            (None, Some(if (survivors.has_entity)(other) { other.id } else { id }))
        }
    };
    let mut pins =
        Vec::from_iter(pins.iter().filter(|&&it| (survivors.has_entity)(it)).map(|it| it.id));
    pins.sort_unstable();
    let radius = radius.map(|(x, y)| fb::Size::new(x as u32, y as u32));
    let slots = Vec::from_iter(Slots(slots).filled().map(|(slot, bytes)| {
        let bytes = Some(to.create_vector(bytes));
        fb::Slot::create(
            to,
            &fb::SlotArgs { readers: slot.readers as u8, number: slot.number, bytes },
        )
    }));
    let details = fb::DetailsArgs {
        slots: vector(to, slots),
        pose: pose.as_ref(),
        group,
        shares_sight,
        index,
        state: (!state.is_empty()).then(|| to.create_vector(state)),
        is_in,
        sees,
        pins: vector(to, pins),
        radius: radius.as_ref(),
        far_visible: far_visible.map(|blocks| blocks as u32),
        eye_at: eye_at.as_ref(),
        eye_through,
        body,
        cap,
        budget,
        detail,
        wants: wants.bits(),
        steps: (!mover.is_unused()).then(|| write_steps(to, mover)),
        life: life.as_ref().map(|life| write_life(to, (id, life), survivors)),
        ride: ride.map(|ride| write_ride(to, ride)),
    };
    Some(fb::Details::create(to, &details))
}

fn unless_level(pose: Pose) -> Option<fb::Pose> {
    (pose != Pose::default()).then(|| fb::Pose::new(pose.z, pose.yaw.hundredths()))
}

fn write_ride(to: &mut Builder, ride: Ride) -> WIPOffset<fb::Ride<'static>> {
    let Ride { carrier, offset: (dx, dy), steers } = ride;
    fb::Ride::create(to, &fb::RideArgs { carrier: carrier.id, dx, dy, steers })
}

fn write_steps(to: &mut Builder, mover: &Mover) -> WIPOffset<fb::Steps<'static>> {
    let &Mover {
        climbed_micros,
        spent_micros,
        grace,
        grace_micros,
        pace,
        grants,
        reset,
        rooted,
        crosses,
        spent_at_ms: _,
    } = mover;
    let Pace { rested_at_ms, px: pace_px, took_ms: pace_took_ms } = pace;
    let [charge, teleport] = grants.map(|grant| {
        let Grant { range, until_ms } = grant?;
        Some(fb::Grant::create(
            to,
            &fb::GrantArgs { range, ms: (until_ms < u64::MAX).then_some(until_ms) },
        ))
    });
    let has_grace = grace.iter().any(|&(_, ms)| ms > 0);
    let steps = fb::StepsArgs {
        climbed_micros,
        reset,
        rooted,
        crosses: if crosses == Crosses::GROUND { 0 } else { crosses.bits() },
        spent_micros,
        grace: has_grace.then(|| {
            to.create_vector(&grace.map(|(old, ms)| fb::Grace::new(ms as u32, &speeds(old))))
        }),
        grace_micros,
        pace_px,
        pace_took_ms,
        pace_ms: rested_at_ms as u32,
        charge,
        teleport,
    };
    fb::Steps::create(to, &steps)
}

fn write_life(
    to: &mut Builder,
    (id, life): (u64, &SavedLife),
    survivors: &Survivors<'_>,
) -> WIPOffset<fb::Life<'static>> {
    let &SavedLife {
        ref behaviour,
        ref errand,
        home,
        home_pose,
        respawn_after_ms,
        respawns_in_ms,
        trip: Trip { target, ref waypoints, is_surveyed },
        runs,
        is_sent,
        awaits_search,
        stuck_at,
        stays_awake,
        is_wild,
        shuns_safe_zones,
        waited,
        ref regions,
        ref burns,
        ref safe_zones,
        ref watched,
        boarding,
    } = life;
    let safe_zones = list(to, safe_zones, |to, SafeZone { map, map_name, pos }| {
        let map = map.is_none_or(survivors.has_map).then(|| to.create_shared_string(map_name));
        fb::SafeZone::create(to, &fb::SafeZoneArgs { map, pos: Some(&point(*pos)) })
    });
    let (target, home_pose) = (target.map(point), unless_level(home_pose));
    let life = fb::LifeArgs {
        behaviour: write_behaviour(to, behaviour),
        lost_behaviour: matches!(behaviour, SavedBehaviour::Unsavable),
        home: Some(&point(home)),
        home_pose: home_pose.as_ref(),
        respawn_after_ms,
        respawns_in_ms,
        target: target.as_ref(),
        waypoints: vector(to, waypoints.iter().copied().map(point)),
        is_surveyed,
        runs,
        is_sent,
        awaits_search,
        stuck_at: match stuck_at {
            None => fb::Obstacle::None,
            Some(Obstacle::Ground) => fb::Obstacle::Ground,
            Some(Obstacle::Actors) => fb::Obstacle::Actors,
        },
        waited,
        stays_awake,
        is_wild,
        shuns_safe_zones,
        regions: list(to, regions, |to, name| to.create_string(name)),
        burns: vector(to, burns.iter().map(|&(hazard, ms)| fb::Burn::new(hazard.0, ms))),
        safe_zones,
        watched: vector(to, watched.ids()),
        watch_range: watched.focus.range,
        watch_kinds: watched.focus.kinds.map_or(0, Kinds::bits),
        task: errand.as_deref().map(|it| write_task(to, (id, it), survivors)),
        boarding: boarding
            .filter(|it| (survivors.has_entity)(it.carrier))
            .map(|it| write_ride(to, it)),
    };
    fb::Life::create(to, &life)
}

fn write_task(
    to: &mut Builder,
    (id, errand): (u64, &Errand),
    survivors: &Survivors<'_>,
) -> WIPOffset<fb::Task<'static>> {
    let &Errand {
        task: Task { goal, other, dir, distance, ref route, runs },
        leg,
        misses,
        other_at,
    } = errand;
    let task = fb::TaskArgs {
        goal: goal as u8,
        other: other.map(|it| if (survivors.has_entity)(it) { it.id } else { id }),
        dir: dir.map(|dir| dir as u8),
        distance,
        route: vector(to, route.iter().copied().map(point)),
        runs,
        leg,
        misses,
        other_at: Some(&point(other_at)),
    };
    fb::Task::create(to, &task)
}

fn write_behaviour(
    to: &mut Builder,
    behaviour: &SavedBehaviour,
) -> Option<WIPOffset<fb::Behaviour<'static>>> {
    let SavedBehaviour::Named(name, bytes) = behaviour else { return None };
    let (name, bytes) = (Some(to.create_shared_string(name)), Some(to.create_vector(bytes)));
    Some(fb::Behaviour::create(to, &fb::BehaviourArgs { name, bytes }))
}
