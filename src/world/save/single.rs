//! One entity and its riders as bytes, with the same records as in a save, for a move to another world.
#![cfg_attr(not(feature = "cluster"), allow(dead_code))]

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use super::blocks::{self, Blocks, damaged};
use super::options::Restore;
use super::read_entities::{Reader, Record, Returner, records};
use super::write_entities::{Survivors, write_entities};
use super::write_maps::Builder;
use crate::base::entity::{Entity, MapId};
use crate::base::error::{Error, Result, within_limit};
use crate::base::geom::Pos;
use crate::base::limits;
use crate::base::pose::Posing;
use crate::engine::saved::{Comeback, HandedOut};
use crate::engine::shard::{Action, Env};
use crate::wire::generated::save as fb;
use crate::world::handle::World;

/// How often a wait for a shard checks that the world still runs.
const POLL: Duration = Duration::from_millis(50);

/// Where an entity comes onto a map.
#[derive(Clone, Copy)]
pub(crate) struct Spot {
    pub(crate) map: MapId,
    pub(crate) pos: Pos,
    /// If not, it takes a free tile near there.
    pub(crate) is_exact: bool,
    pub(crate) posing: Posing,
}

/// An entity that its shard copies in the next tick, after the commands given before.
pub(crate) struct PendingEntity {
    env: Arc<Env>,
    id: u64,
    answer: Receiver<HandedOut>,
    /// A clone of a real-time world.
    world: Option<World>,
}

impl PendingEntity {
    pub(crate) fn try_take(&mut self) -> Option<Result<Vec<u8>>> {
        Some(self.poll(Duration::ZERO)?.map(|it| self.encode(it)))
    }

    #[cfg(all(test, not(loom)))]
    pub(crate) fn wait(self) -> Result<Vec<u8>> {
        self.await_answer().map(|it| self.encode(it))
    }

    pub(in crate::world) fn await_answer(&self) -> Result<HandedOut> {
        loop {
            if let Some(answer) = self.poll(POLL) {
                return answer;
            }
        }
    }

    pub(in crate::world) fn poll(&self, patience: Duration) -> Option<Result<HandedOut>> {
        let failure = || self.world.as_ref()?.driver.check_running().err();
        match self.answer.recv_timeout(patience) {
            Ok(answer) => Some(Ok(answer)),
            Err(RecvTimeoutError::Timeout) => failure().map(Err),
            Err(RecvTimeoutError::Disconnected) => {
                Some(Err(failure().unwrap_or(Error::UnknownEntity { id: self.id })))
            }
        }
    }

    fn encode(&self, HandedOut { map_name, saved, riders, .. }: HandedOut) -> Vec<u8> {
        let has_entity = &|other| !self.env.routes.has_ended(other);
        let (survivors, mut bytes) = (Survivors { has_entity, has_map: &|_| true }, Vec::new());
        blocks::write_preamble(&mut bytes, blocks::ENTITY, blocks::VERSION);
        write_entities(
            (&mut Builder::new(), &mut bytes),
            [saved].into_iter().chain(riders),
            (&survivors, Some(&map_name)),
        );
        bytes
    }
}

/// The name of their map, and the records of an entity and its riders.
fn read_group(bytes: &[u8]) -> Result<(Option<&str>, Vec<Record<'_>>)> {
    let (mut blocks, _) = Blocks::after_preamble(bytes, blocks::ENTITY)?;
    let (mut map, mut group) = (None, Vec::new());
    while !blocks.0.is_empty() {
        let batch = blocks.next::<fb::Batch>()?;
        map = map.or(batch.map());
        group.extend(records(batch));
        within_limit("the riders of one carrier", group.len().saturating_sub(1), limits::RIDERS)?;
    }
    if group.is_empty() { Err(damaged("it has no entity").into()) } else { Ok((map, group)) }
}

/// The map from which [`World::take_entity`] took an entity; and its id, and then those of all who ride it.
pub(crate) fn ids_in(bytes: &[u8]) -> Result<(String, Vec<u64>)> {
    let (map, group) = read_group(bytes)?;
    Ok((map.unwrap_or_default().into(), group.iter().map(|it| it.0.id()).collect()))
}

/// Why that entity cannot go to another map, if it cannot.
pub(crate) fn check_alive(bytes: &[u8]) -> Result<()> {
    let (_, group) = read_group(bytes)?;
    if group[0].0.flags().contains(fb::Flags::Dead) { Err(killed(group[0].0.id())) } else { Ok(()) }
}

fn killed(id: u64) -> Error {
    Error::Invalid(format!("entity {id} was killed, and cannot move until it respawns"))
}

impl World {
    /// Like a despawn, for an entity that goes on in another world. It gets off what it rides, and takes
    /// along all who ride it.
    pub(crate) fn take_entity(&mut self, entity: Entity) -> Result<PendingEntity> {
        let (sender, pending) = self.pending(entity);
        // First, since the shard may be done with it before this call is.
        self.core.directory.note_going_away(entity);
        let taken = self.last_command(entity, Action::HandOut(sender, true));
        taken.inspect_err(|_| self.core.directory.note_staying(entity)).map(|()| pending)
    }

    pub(crate) fn copy_entity(&mut self, entity: Entity) -> Result<PendingEntity> {
        let (sender, pending) = self.pending(entity);
        self.command(entity, Action::HandOut(sender, false)).map(|()| pending)
    }

    fn pending(&self, entity: Entity) -> (mpsc::Sender<HandedOut>, PendingEntity) {
        let ((sender, answer), env) = (mpsc::channel(), Arc::clone(&self.core.env));
        (sender, PendingEntity { env, id: entity.id, answer, world: self.try_clone().ok() })
    }

    /// Puts an entity back where it was, or `to` a spot. Its riders come with it. One that this world gave
    /// away is [`Error::Busy`] until [`World::tick`] has seen it go.
    #[cfg(all(test, not(loom)))]
    pub(crate) fn put_entity(
        &mut self,
        bytes: &[u8],
        to: Option<Spot>,
        options: &Restore,
    ) -> Result<Entity> {
        self.put_some((bytes, &ids_in(bytes)?.1), to, options)
    }

    /// Puts back those of a group that have these ids, as `put_entity` does all.
    pub(crate) fn put_some(
        &mut self,
        (bytes, ids): (&[u8], &[u64]),
        to: Option<Spot>,
        options: &Restore,
    ) -> Result<Entity> {
        let (map_name, mut group) = read_group(bytes)?;
        group.retain(|it| ids.contains(&it.0.id()));
        if group.is_empty() {
            return Err(damaged("it has no such entity").into());
        }
        for id in group.iter().map(|it| it.0.id()) {
            if self.core.directory.is_going_away(id) {
                return Err(Error::Busy);
            }
            if self.entity(id).is_some() {
                return Err(Error::DuplicateId { id });
            }
        }
        let (id, reader) = (
            group[0].0.id(),
            Reader { core: &self.core, options, tick: self.next_tick(), is_handoff: true },
        );
        let mut riders = group.into_iter().map(|it| reader.read(it)).collect::<Result<Vec<_>>>()?;
        let mut returner = riders.remove(0);
        if returner.carrier().is_some() {
            returner.saved.profile.edit_traits(|traits| traits.ride = None);
        }
        let (map, pos, comeback) = match to {
            Some(_) if returner.saved.body.is_dead => return Err(killed(id)),
            Some(Spot { map, pos, is_exact, posing }) => {
                returner.saved.pose = posing.applied_to(returner.saved.pose);
                (map, pos, Comeback::Jump { is_exact })
            }
            None => {
                let map = map_name.and_then(|name| self.map(name)).ok_or(Error::UnknownMap)?;
                (
                    map,
                    self.instance(map)?.grid.nearest(returner.saved.motion.pos),
                    Comeback::AsItWas,
                )
            }
        };
        let spawn = |it: Returner| {
            if it.has_lost_behaviour {
                let id = it.saved.profile.id;
                tracing::warn!(
                    "entity {id} has come without its behaviour, which could not be restored"
                );
            }
            it.into_spawn(map, pos, comeback)
        };
        if riders.is_empty() {
            return self.spawn(spawn(returner));
        }
        self.spawn_with_riders(spawn(returner), riders.into_iter().map(spawn).collect())
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::{Eye, Kind, Map, MapOptions, Ride, SaveOptions, Spawn};

    fn world_with(name: &str) -> (World, MapId) {
        let mut world = World::builder().tick(Duration::from_millis(2)).real_time().unwrap();
        let map = world.open_map(&Map::new(name, 640, 640).unwrap(), MapOptions::new()).unwrap();
        (world, map)
    }

    fn landing(map: MapId) -> Option<Spot> {
        Some(Spot { map, pos: Pos::new(70, 80), is_exact: true, posing: Posing::KEEP })
    }

    #[test]
    fn pins_and_eyes_take_effect_again_when_an_entity_returns() {
        let ((mut home, yard), (mut abroad, field)) = (world_with("yard"), world_with("field"));
        let player = |id| Spawn::new(id, Kind::Player, yard, Pos::new(9, 9)).state(b"kit");
        let [ann, bob] = [1, 2].map(|id| home.spawn(player(id)).unwrap());
        home.pin(ann, bob, true).unwrap();
        home.spectate(bob, Eye::Through(ann)).unwrap();
        let bytes = home.take_entity(bob).unwrap().wait().unwrap();
        assert_eq!(home.entity(2), None);

        let guest = abroad.put_entity(&bytes, landing(field), &Restore::new()).unwrap();
        let bytes = abroad.take_entity(guest).unwrap().wait().unwrap();
        while home.put_entity(&bytes, landing(yard), &Restore::new()) == Err(Error::Busy) {
            home.tick().unwrap();
        }
        let back = home.read_entity(bob).unwrap();
        assert_eq!(
            (back.pos, back.eye, &*back.state),
            (Pos::new(70, 80), Eye::Through(ann), &b"kit"[..])
        );
        assert_eq!(home.read_entity(ann).unwrap().pins, [bob]);
    }

    #[test]
    fn a_carrier_returns_with_its_rider_to_the_world_that_gave_it_away() {
        let (mut home, yard) = world_with("yard");
        let npc = |id| Spawn::new(id, Kind::Npc, yard, Pos::new(9, 9));
        let [horse, ann] = [1, 2].map(|id| home.spawn(npc(id)).unwrap());
        home.attach(ann, Ride::on(horse).offset(0, 4)).unwrap();
        let bytes = home.take_entity(horse).unwrap().wait().unwrap();
        loop {
            home.tick().unwrap();
            if home.put_entity(&bytes, landing(yard), &Restore::new()).is_ok() {
                break;
            }
        }
        let back = home.read_entity(home.entity(2).unwrap()).unwrap();
        assert_eq!((back.pos, back.ride.map(|it| it.carrier.id())), (Pos::new(70, 84), Some(1)));
    }

    #[test]
    fn a_map_moves_to_another_world_with_whoever_was_on_the_way_to_it() {
        let ((mut home, yard), (mut abroad, _)) = (world_with("yard"), world_with("field"));
        let cave = home.open_map(&Map::demo_cave(), MapOptions::new()).unwrap();
        let npc = |(id, map)| Spawn::new(id, Kind::Npc, map, Pos::new(9, 9));
        let [comes, goes, _] =
            [(1, yard), (2, cave), (3, cave)].map(|it| home.spawn(npc(it)).unwrap());
        home.change_map(comes, cave, Pos::new(5, 5)).unwrap();
        // Until its shard has sent it off, closing the cave would refuse the change.
        while home.map_of(comes) != Some(cave) {
            std::thread::yield_now();
        }
        home.change_map(goes, yard, Pos::new(5, 5)).unwrap();
        let save = home
            .start_save(SaveOptions::new().only(&[cave]).closing(&[cave]))
            .unwrap()
            .wait()
            .unwrap();
        abroad.open_saved(&save.part("cave").unwrap(), &Restore::new(), &|_| true).unwrap();
        let has = |world: &World| [1, 2, 3].map(|id| world.entity(id).is_some());
        assert_eq!(has(&abroad), [true, false, true]);
        while has(&home) != [false, true, false] {
            home.tick().unwrap();
        }
        assert_eq!(home.maps(), [yard]);
    }
}
