//! Saves in the thick of a run. Restored, each must have exactly what the ledger had at its cut.

use super::game::Game;
use super::ledger::{Fact, Outlook, digest, digest_of_slot};
use super::{Fault, ensure};
use crate::base::entity::{Entity, Kinds};
use crate::base::error::Error;
use crate::base::task::{Goal, Task};
use crate::base::tile_class::Crosses;
use crate::engine::cells::Eye;
use crate::map::Portal;
use crate::world::{EntityInfo, PendingSave, Restore, Save, SaveOptions, World};

pub(super) struct Cut {
    pending: PendingSave,
    /// By id: the last fact of one that is spawned, and whether its place is certain.
    facts: Vec<Option<(Fact, bool)>>,
    map_names: Vec<Option<String>>,
    /// By id: what it crosses, and its body.
    builds: Vec<(Crosses, u32)>,
    /// By id: its last task, and whom that names; itself in place of one that is gone.
    tasks: Vec<Option<(Goal, Option<u64>)>>,
    /// By map.
    portals: Vec<Vec<Portal>>,
    has_closed: bool,
}

impl Cut {
    /// None while the last one is under way.
    pub(super) fn make(game: &mut Game) -> Result<Option<Cut>, Fault> {
        let pending = match game.world.start_save(SaveOptions::new()) {
            Err(Error::Busy) => return Ok(None),
            started => started?,
        };
        let facts = game.roles.iter().zip(&game.tracks).map(|(role, track)| {
            role.entity.map(|_| (track.last(), !track.at(0).any(|fact| fact.is_awaited)))
        });
        let map_names = game.maps.iter().map(|&map| game.world.map_name(map)).collect();
        let builds = game.roles.iter().map(|role| (role.crosses, role.body)).collect();
        let is_alive = |it: &Entity| game.roles[it.id() as usize].entity == Some(*it);
        let tasks = game.roles.iter().map(|role| {
            let (goal, other) = role.task?;
            Some((
                goal,
                other.and_then(|it| Some(it).filter(is_alive).or(role.entity)).map(Entity::id),
            ))
        });
        let tasks = tasks.collect();
        let portals = game.props.iter().map(|props| props.portals.clone()).collect();
        Ok(Some(Cut {
            pending,
            facts: facts.collect(),
            map_names,
            builds,
            tasks,
            portals,
            has_closed: false,
        }))
    }

    pub(super) fn is_ready(&self) -> bool {
        self.pending.is_ready()
    }

    /// A change of map or an attach from before the cut is refused if the map closes before it is applied.
    pub(super) fn note_closing(&mut self) {
        self.has_closed = true;
    }

    pub(super) fn check(self) -> Result<(), Fault> {
        let Cut { pending, facts, map_names, builds, tasks, portals, has_closed } = self;
        let save = Save::from_bytes(pending.wait()?.into_bytes())?;
        let spawned = facts.iter().flatten().count() as u64;
        ensure!(save.entities() == spawned, "a save has {} of {spawned} entities", save.entities());
        let mut world = World::builder().stepped()?;
        world.restore(&save, &Restore::new().shards(2))?;
        for (name, due) in map_names.iter().zip(portals) {
            let Some(map) = name.as_ref().and_then(|name| world.map(name)) else { continue };
            let kept = world.read_map(map)?.portals;
            ensure!(kept == due, "a save has the portals {kept:?}, for {due:?}");
        }
        for (id, &(fact, is_placed)) in
            (0..).zip(&facts).filter_map(|(id, it)| Some((id, it.as_ref()?)))
        {
            let info = world.read_entity(world.entity(id).ok_or(format!("a save lacks {id}"))?)?;
            let spot = fact.spot.map(|spot| (map_names[spot.map].clone(), spot.pos));
            let is_there = !is_placed
                || has_closed
                || spot == Some((world.map_name(info.map), info.pos)) && fact.has_pose(info.pose);
            let seat = fact
                .looks
                .seat
                .map(|it| (it.carrier.0.into(), it.offset.map(i32::from).into(), it.steers));
            let ride =
                info.boarding.or(info.ride).map(|it| (it.carrier.id(), it.offset, it.steers));
            ensure!(has_closed || ride == seat, "a save has {id} riding {ride:?}, for {seat:?}");
            ensure!(
                is_there
                    && is_task(info.task.as_ref(), tasks[id as usize])
                    && has_settings(&info, &fact, &facts)
                    && (info.crosses, info.body) == builds[id as usize],
                "a save has {info:?}, for {fact:?}"
            );
        }
        Ok(())
    }
}

/// A task that names another may have ended.
fn is_task(kept: Option<&Task>, given: Option<(Goal, Option<u64>)>) -> bool {
    let kept = kept.map(|task| (task.goal, task.other.map(|it| it.id())));
    kept == given || kept.is_none() && matches!(given, Some((_, Some(_))))
}

fn has_settings(info: &EntityInfo, fact: &Fact, all: &[Option<(Fact, bool)>]) -> bool {
    let looks = fact.looks;
    let is_alive = |&(id, life): &(u32, u32)| all[id as usize].is_some_and(|it| it.0.life == life);
    let mut pins =
        Vec::from_iter(looks.pins.into_iter().flatten().filter(is_alive).map(|it| u64::from(it.0)));
    pins.sort_unstable();
    let through = |id: u64| matches!(info.eye, Eye::Through(it) if it.id() == id);
    let has_eye = match looks.eye {
        Outlook::Own => info.eye == Eye::Own,
        Outlook::At(pos) => info.eye == Eye::At(pos),
        Outlook::Through(other) if is_alive(&other) => through(other.0.into()),
        Outlook::Through(_) | Outlook::Body => through(info.entity.id()),
    };
    let bytes_in = |slot| info.slots.iter().find(|it| it.0 == slot).map_or(&[][..], |it| &it.1);
    has_eye
        && Fact::SLOTS.map(|slot| digest_of_slot(bytes_in(slot))) == fact.slots
        && (info.group, info.shares_sight) == (fact.group, looks.shares_sight)
        && digest(&info.state) == fact.state
        && info.layers == (looks.is_in, looks.sees)
        && info.radius == looks.radius.map(|[x, y]| (x.into(), y.into()))
        && info.far_visible == looks.far.map(u32::from)
        && info.pins.iter().map(|pin| pin.id()).eq(pins)
        && info.cap == looks.cap.map(u32::from)
        && (info.detail, info.budget.is_some()) == (looks.has_detail, looks.has_budget)
        && info.watches == looks.watches
        && (info.watch_range, info.watch_kinds)
            == (looks.focus.0, looks.focus.1.unwrap_or(Kinds::ALL))
}
