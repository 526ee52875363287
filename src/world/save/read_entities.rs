//! Reads the entities of a save's batches. All in them passes the same checks as what the game gives.

use std::time::Duration;

use super::blocks::damaged;
use super::options::Restore;
use crate::base::entity::{Entity, Face, Kind, Kinds, MapId, Mode};
use crate::base::error::{Result, within_limit};
use crate::base::event::HazardId;
use crate::base::geom::{Dir, Pos};
use crate::base::limits;
use crate::base::pose::Pose;
use crate::base::ride::Ride;
use crate::base::slot::{Readers, Slot};
use crate::base::task::{Goal, Task};
use crate::base::tile_class::Crosses;
use crate::base::wants::Wants;
use crate::engine::cells::{Eye, Filling, Gait, Motion, Profile, Slots, Traits};
use crate::engine::movement::{Grant, Mover, Pace, Speeds};
use crate::engine::npc::{Brain, Errand, Obstacle, Trip};
use crate::engine::op::{Spawn, check_body};
use crate::engine::saved::{
    Comeback, SafeZone, SavedBehaviour, SavedBody, SavedEntity, SavedExtra, SavedLife, SavedLimits,
};
use crate::engine::view::{Focus, Watched};
use crate::wire::generated::save as fb;
use crate::world::handle::Core;

/// One entity of a batch.
pub(super) type Record<'a> = (&'a fb::Entity, Option<fb::Details<'a>>);

pub(super) fn records(batch: fb::Batch<'_>) -> impl Iterator<Item = Record<'_>> {
    let mut details = batch.details().into_iter().flatten().peekable();
    (0..)
        .zip(batch.entities())
        .map(move |(at, plain)| (plain, details.next_if(|it| it.index() == at)))
}

/// An entity that is ready to be spawned.
pub(super) struct Returner {
    pub(super) saved: SavedEntity,
    brain: Option<Brain>,
    pub(super) has_lost_behaviour: bool,
}

impl Returner {
    pub(super) fn carrier(&self) -> Option<Entity> {
        Some(self.saved.profile.traits().ride?.carrier)
    }

    pub(super) fn into_spawn(self, map: MapId, pos: Pos, comeback: Comeback) -> Spawn {
        let Returner { mut saved, brain, .. } = self;
        saved.motion.pos = pos;
        let respawn_ms = saved.extra.life.as_ref().and_then(|life| life.respawn_after_ms);
        let spawn = Spawn::new(saved.profile.id, saved.motion.kind(), map, pos);
        let respawn_after = respawn_ms.map(Duration::from_millis);
        Spawn { behaviour: brain, respawn_after, saved: Some(Box::new((saved, comeback))), ..spawn }
    }
}

/// Turns a record's ids and names into this world's entities, maps and behaviours.
pub(super) struct Reader<'a> {
    pub(super) core: &'a Core,
    pub(super) options: &'a Restore,
    pub(super) tick: u64,
    /// Whoever is going away just now gets its handle again, since it is not among these records.
    pub(super) is_handoff: bool,
}

fn pos(point: &fb::Point) -> Pos {
    let axis = |pixel: i32| pixel.clamp(0, limits::MAP_SIDE as i32);
    Pos::new(axis(point.x()), axis(point.y()))
}

fn pose(pose: Option<&fb::Pose>) -> Pose {
    pose.map(|it| Pose::from_wire(it.z(), it.yaw())).unwrap_or_default()
}

fn slots(details: fb::Details<'_>) -> Result<Vec<u8>> {
    let (given, mut all, mut next) = (details.slots().unwrap_or_default(), Vec::new(), Vec::new());
    within_limit("the number of an entity's slots", given.len(), 3 * usize::from(limits::SLOTS))?;
    for it in given {
        let readers = Readers::from_code(it.readers())
            .ok_or_else(|| damaged("a slot has unknown readers"))?;
        let (slot, bytes) = (Slot::new(readers, it.number()), it.bytes().bytes());
        slot.check()?;
        Slots(&all).check_room(slot, bytes)?;
        Slots(&all).write_with(Filling { slot, revision: 0, bytes }, &mut next);
        std::mem::swap(&mut all, &mut next);
    }
    Ok(all)
}

fn speeds(speeds: &fb::Speeds) -> Speeds {
    Speeds { walk: speeds.walk(), run: speeds.run() }
}

fn blocks(count: u32) -> Result<i32> {
    within_limit("a radius in blocks", count as usize, limits::RADIUS_BLOCKS).map(|()| count as i32)
}

fn motion(plain: &fb::Entity) -> Option<Motion> {
    let (mode, face) = (Mode::from_code(plain.mode())?, Face::from_code(plain.face())?);
    let mut motion = Motion::new(Kind::from_code(plain.kind())?, pos(plain.pos()), Dir::NONE);
    motion.set_gait(Gait { mode, face, dir: plain.dir(), speed: plain.speed() });
    motion.lag = [plain.lag_x(), plain.lag_y()];
    Some(motion)
}

impl Reader<'_> {
    pub(super) fn read(&self, (plain, details): Record<'_>) -> Result<Returner> {
        let is = |flag| plain.flags().contains(flag);
        let mut saved = SavedEntity {
            motion: motion(plain)
                .ok_or_else(|| damaged("an entity has an unknown kind, mode or face"))?,
            profile: Profile::new(Entity { id: plain.id(), ..Entity::default() }),
            state: Vec::new(),
            slots: Vec::new(),
            pose: Pose::default(),
            body: SavedBody {
                speeds: speeds(plain.speeds()),
                is_dead: is(fb::Flags::Dead),
                watches: is(fb::Flags::Watches),
                is_awake: is(fb::Flags::Awake),
                is_active: is(fb::Flags::Active),
            },
            extra: SavedExtra::default(),
        };
        (saved.profile.life, saved.profile.priority) = (plain.lives().into(), plain.priority());
        if saved.body.is_dead && saved.motion.kind() == Kind::Player {
            return Err(damaged("a player waits to respawn").into());
        }
        let Some(details) = details else {
            return Ok(Returner { saved, brain: None, has_lost_behaviour: false });
        };
        saved.state = details.state().unwrap_or_default().bytes().to_vec();
        within_limit("an entity's state in bytes", saved.state.len(), limits::STATE_BYTES)?;
        (saved.slots, saved.pose) = (slots(details)?, pose(details.pose()));
        let traits = self.traits(plain.id(), details)?;
        let boarding = self.ride(details.life().and_then(|life| life.boarding()))?;
        if saved.body.is_dead && traits.ride.or(boarding).is_some() {
            return Err(damaged("a rider waits to respawn").into());
        }
        let carrier = traits.ride.or(boarding).map(|it| it.carrier.id);
        self.core.directory.note_carrier(plain.id(), carrier);
        let task = details.life().and_then(|life| life.task()).filter(|_| !saved.body.is_dead);
        let errand = task.map(|it| self.errand(it).map(Box::new)).transpose()?;
        if traits != *Traits::USUAL {
            saved.profile.edit_traits(|it| *it = traits);
        }
        let budget = details.budget().map(|bytes| bytes.max(limits::LEAST_BUDGET));
        saved.extra = SavedExtra {
            limits: SavedLimits {
                cap: details.cap(),
                budget,
                detail: details.detail(),
                wants: Wants::from_bits(details.wants()),
            },
            mover: details.steps().map(mover).unwrap_or_default(),
            life: details
                .life()
                .map(|life| Box::new(SavedLife { boarding, errand, ..self.life(life) })),
        };
        let behaviour = details.life().and_then(|life| life.behaviour());
        let brain = behaviour
            .and_then(|it| self.options.brain(it.name(), it.bytes().unwrap_or_default().bytes()));
        let had_one = behaviour.is_some() || details.life().is_some_and(|it| it.lost_behaviour());
        Ok(Returner { saved, has_lost_behaviour: had_one && brain.is_none(), brain })
    }

    fn entity(&self, id: u64) -> Result<Entity> {
        let (directory, routes) = (&self.core.directory, &self.core.env.routes);
        let away = self.is_handoff.then(|| directory.away(routes, id)).flatten();
        away.map_or_else(|| directory.expect(routes, id, self.tick), Ok)
    }

    fn ride(&self, ride: Option<fb::Ride<'_>>) -> Result<Option<Ride>> {
        let Some(it) = ride else { return Ok(None) };
        let ride =
            Ride::on(self.entity(it.carrier())?).offset(it.dx(), it.dy()).steers(it.steers());
        ride.check().map(|()| Some(ride))
    }

    fn errand(&self, it: fb::Task<'_>) -> Result<Errand> {
        let task = Task {
            goal: Goal::from_code(it.goal())
                .ok_or_else(|| damaged("a task has an unknown goal"))?,
            other: it.other().map(|id| self.entity(id)).transpose()?,
            dir: it.dir().and_then(Dir::from_index),
            distance: it.distance(),
            route: it.route().into_iter().flatten().map(pos).collect(),
            runs: it.runs(),
        };
        task.check()?;
        let leg = it.leg().min(task.route.len().saturating_sub(1) as u16);
        let other_at = it.other_at().map(pos).unwrap_or_default();
        Ok(Errand { task, leg, misses: it.misses(), other_at })
    }

    fn traits(&self, id: u64, details: fb::Details<'_>) -> Result<Traits> {
        let ids = details.pins().unwrap_or_default();
        within_limit("the number of a viewer's pins", ids.len(), limits::PINS)?;
        let mut pins = ids
            .iter()
            .filter(|&it| it != id)
            .map(|it| self.entity(it))
            .collect::<Result<Vec<_>>>()?;
        pins.sort_unstable_by_key(|pin| pin.handle);
        pins.dedup();
        let radius = |it: &fb::Size| Ok((blocks(it.width())?, blocks(it.height())?));
        check_body(details.body().into())?;
        Ok(Traits {
            body: details.body(),
            group: details.group(),
            shares_sight: details.shares_sight(),
            is_in: details.is_in(),
            sees: details.sees(),
            pins,
            radius: details.radius().map::<Result<_>, _>(radius).transpose()?,
            far_visible: details.far_visible().map(blocks).transpose()?,
            eye: match (details.eye_at(), details.eye_through()) {
                (Some(point), _) => Eye::At(pos(point)),
                (None, Some(other)) => Eye::Through(self.entity(other)?),
                (None, None) => Eye::Own,
            },
            ride: self.ride(details.ride())?,
        })
    }

    fn life(&self, life: fb::Life<'_>) -> SavedLife {
        let safe_zone = |it: fb::SafeZone<'_>| {
            let find = |name| self.core.env.atlas.load().named(name).map(|instance| instance.id);
            let map = it.map().map_or(Some(MapId::CLOSED), find);
            SafeZone { map, map_name: it.map().unwrap_or_default().into(), pos: pos(it.pos()) }
        };
        let range = life.watch_range().min(limits::MAP_SIDE);
        let focus = Focus { range, kinds: Kinds::unless_zero(life.watch_kinds()) };
        SavedLife {
            // It goes to the shard as a brain.
            behaviour: SavedBehaviour::None,
            errand: None,
            home: life.home().map(pos).unwrap_or_default(),
            home_pose: pose(life.home_pose()),
            respawn_after_ms: life.respawn_after_ms(),
            respawns_in_ms: life.respawns_in_ms(),
            trip: Trip {
                target: life.target().map(pos),
                waypoints: life.waypoints().into_iter().flatten().map(pos).collect(),
                is_surveyed: life.is_surveyed(),
            },
            runs: life.runs(),
            is_sent: life.is_sent(),
            awaits_search: life.awaits_search(),
            stuck_at: match life.stuck_at() {
                fb::Obstacle::Ground => Some(Obstacle::Ground),
                fb::Obstacle::Actors => Some(Obstacle::Actors),
                _ => None,
            },
            stays_awake: life.stays_awake(),
            is_wild: life.is_wild(),
            shuns_safe_zones: life.shuns_safe_zones(),
            waited: life.waited(),
            regions: life.regions().into_iter().flatten().map(Into::into).collect(),
            burns: life
                .burns()
                .into_iter()
                .flatten()
                .map(|it| (HazardId(it.hazard()), it.ms()))
                .collect(),
            safe_zones: life.safe_zones().into_iter().flatten().map(safe_zone).collect(),
            watched: Watched::of_ids(focus, life.watched().into_iter().flatten()),
            boarding: None,
        }
    }
}

fn mover(steps: fb::Steps<'_>) -> Mover {
    let mut grace =
        steps.grace().into_iter().flatten().map(|it| (speeds(it.speeds()), it.ms().into()));
    let grant =
        |it: fb::Grant<'_>| Grant { range: it.range(), until_ms: it.ms().unwrap_or(u64::MAX) };
    Mover {
        spent_micros: steps.spent_micros(),
        spent_at_ms: 0,
        climbed_micros: steps.climbed_micros(),
        grace: std::array::from_fn(|_| grace.next().unwrap_or_default()),
        grace_micros: steps.grace_micros(),
        pace: Pace {
            rested_at_ms: steps.pace_ms().into(),
            px: steps.pace_px(),
            took_ms: steps.pace_took_ms(),
        },
        grants: [steps.charge(), steps.teleport()].map(|it| it.map(grant)),
        reset: steps.reset(),
        rooted: steps.rooted(),
        crosses: Crosses::from_bits(steps.crosses()),
    }
}
