//! Puts one tick's pages into an order that a script can follow.
//!
//! Shards run side by side, and a script names entities and maps by ids and names, which are used
//! again. So a tick reads: despawns, new maps and spawns, everything else, closed maps. The ledger
//! knows what the script has so far, and writes no op that a replay would refuse.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use super::lines::Lines;
use crate::base::entity::{Entity, MapId};
use crate::base::geom::Pos;
use crate::engine::cells::Eye;
use crate::engine::movement::Hazard;
use crate::engine::op::{EntityOp, MapOp, Op};
use crate::engine::shard::{Instance, Page};

/// How long a pin, or a spectator, waits for the spawn of the entity that it names.
const PATIENCE_TICKS: u64 = 200;

struct Resident {
    entity: Entity,
    /// None between `leave` and its arrival.
    map: Option<MapId>,
}

/// A viewer that has named an entity whose spawn is on another shard's later page.
struct Wish {
    viewer: Entity,
    other: Entity,
    /// Otherwise the viewer looks through its eyes.
    is_pin: bool,
    since: u64,
}

#[derive(Default)]
pub(super) struct Ledger {
    tick_length: Duration,
    residents: HashMap<u64, Resident>,
    /// The maps that the script has open.
    open: HashMap<Arc<str>, MapId>,
    /// For each map met so far, its shards that still run.
    shards_left: HashMap<MapId, usize>,
    wishes: Vec<Wish>,
    /// Despawned in this tick.
    gone: HashSet<Entity>,
}

/// Writes an op that names no map.
fn write_plain(lines: &mut Lines, entity: Entity, op: EntityOp) {
    lines.write(&Op::Entity(entity, op), "");
}

impl Ledger {
    pub(super) fn new(tick_length: Duration) -> Ledger {
        Ledger { tick_length, ..Ledger::default() }
    }

    pub(super) fn write_tick(&mut self, tick: u64, pages: &[Page], lines: &mut Lines) {
        self.despawn(pages, lines);
        // Oldest map first: a newer one may take its name.
        let mut by_map: BTreeMap<u32, Vec<&Page>> = BTreeMap::new();
        pages.iter().for_each(|page| by_map.entry(page.instance.id.serial).or_default().push(page));
        for page in by_map.into_values().flatten() {
            self.meet(&page.instance, lines);
            self.spawn(page, lines);
        }
        self.grant_wishes(tick, lines);
        for page in pages {
            page.ops.iter().for_each(|op| self.write(tick, page, op, lines));
        }
        for instance in pages.iter().filter(|page| page.is_last).map(|page| &*page.instance) {
            self.retire_shard(instance, lines);
        }
    }

    fn knows(&self, entity: Entity) -> bool {
        self.residents.get(&entity.id).is_some_and(|it| it.entity == entity)
    }

    fn is_open(&self, instance: &Instance) -> bool {
        self.open.get(&instance.name) == Some(&instance.id)
    }

    /// What else happened to them in this tick is left out: no client was told of it.
    fn despawn(&mut self, pages: &[Page], lines: &mut Lines) {
        self.gone.clear();
        for op in pages.iter().flat_map(|page| &page.ops) {
            if let Op::Entity(entity, EntityOp::Despawn) = *op {
                self.gone.insert(entity);
                if self.knows(entity) {
                    self.residents.remove(&entity.id);
                    write_plain(lines, entity, EntityOp::Despawn);
                }
            }
        }
    }

    fn meet(&mut self, instance: &Instance, lines: &mut Lines) {
        if self.shards_left.contains_key(&instance.id) {
            return;
        }
        self.shards_left.insert(instance.id, instance.strips.len());
        if let Some(&namesake) = self.open.get(&instance.name) {
            if namesake.serial > instance.id.serial {
                return;
            }
            // A closed map's name is free before its last entity has gone.
            for resident in self.residents.values_mut().filter(|it| it.map == Some(namesake)) {
                resident.map = None;
                write_plain(lines, resident.entity, EntityOp::Leave);
            }
            lines.write(&Op::Map(instance.id, MapOp::Close), &instance.name);
        }
        self.open.insert(Arc::clone(&instance.name), instance.id);
        lines.map(instance);
    }

    fn retire_shard(&mut self, instance: &Instance, lines: &mut Lines) {
        let Some(left) = self.shards_left.get_mut(&instance.id) else { return };
        *left -= 1;
        if *left == 0 {
            self.shards_left.remove(&instance.id);
            if self.is_open(instance) {
                self.open.remove(&instance.name);
                lines.write(&Op::Map(instance.id, MapOp::Close), &instance.name);
            }
        }
    }

    fn spawn(&mut self, page: &Page, lines: &mut Lines) {
        for op in &page.ops {
            if let Op::Spawn(spawn) = op
                && !self.gone.contains(&spawn.entity)
                && self.is_open(&page.instance)
            {
                // The id's last holder may be despawned only on its shard's next page.
                let resident = Resident { entity: spawn.entity, map: Some(page.instance.id) };
                if let Some(last) = self.residents.insert(spawn.id, resident) {
                    write_plain(lines, last.entity, EntityOp::Despawn);
                }
                lines.write(op, &page.instance.name);
            }
        }
    }

    fn grant_wishes(&mut self, tick: u64, lines: &mut Lines) {
        let mut wishes = std::mem::take(&mut self.wishes);
        wishes.retain(|&Wish { viewer, other, is_pin, since }| {
            match (self.knows(viewer), self.knows(other)) {
                (true, true) if is_pin => write_plain(lines, viewer, EntityOp::Pin(other, true)),
                (true, true) => write_plain(lines, viewer, EntityOp::Spectate(Eye::Through(other))),
                (is_wanted, _) => return is_wanted && tick < since + PATIENCE_TICKS,
            }
            false
        });
        self.wishes = wishes;
    }

    fn write(&mut self, tick: u64, page: &Page, op: &Op, lines: &mut Lines) {
        let instance = &*page.instance;
        let is_due = match *op {
            Op::Entity(entity, ref op) if self.knows(entity) => {
                return self.write_about(tick, instance, (entity, op), lines);
            }
            Op::Map(map, MapOp::AddHazard(id, ref hazard)) if self.is_open(instance) => {
                // A page that came late must not make the hazard end later.
                let late = self.tick_length * tick.saturating_sub(page.tick) as u32;
                let hazard = Hazard { lasts: hazard.lasts.saturating_sub(late), ..*hazard.clone() };
                let op = Op::Map(map, MapOp::AddHazard(id, Box::new(hazard)));
                return lines.write(&op, &instance.name);
            }
            Op::Map(..) => self.is_open(instance),
            Op::Spawn(_) | Op::Entity(..) | Op::Send(..) => false,
        };
        if is_due {
            lines.write(op, &instance.name);
        }
    }

    fn write_about(
        &mut self,
        tick: u64,
        instance: &Instance,
        (entity, op): (Entity, &EntityOp),
        lines: &mut Lines,
    ) {
        let mut op = op.clone();
        let is_due = match op {
            EntityOp::Despawn => false,
            // The script has closed its map already, but it keeps the direction.
            EntityOp::Move(ref mut to, ..)
                if self.residents[&entity.id].map != Some(instance.id) =>
            {
                *to = Pos::default();
                true
            }
            EntityOp::Leave => self.relocate(entity, None),
            // The rider's moves are written too, so it goes the same way without its carrier.
            EntityOp::Attach(ref ride) => [entity, ride.carrier]
                .iter()
                .all(|&it| self.knows(it) && self.residents[&it.id].map == Some(instance.id)),
            EntityOp::ChangeMap(map, ..) => {
                self.is_open(instance) && self.relocate(entity, Some(map))
            }
            EntityOp::Pin(other, on) => {
                self.wishes.retain(|it| (it.viewer, it.other, it.is_pin) != (entity, other, true));
                if on && !self.knows(other) {
                    self.wishes.push(Wish { viewer: entity, other, is_pin: true, since: tick });
                }
                self.knows(other)
            }
            EntityOp::Spectate(ref mut eye) => {
                self.wishes.retain(|it| it.viewer != entity || it.is_pin);
                if let Eye::Through(other) = *eye
                    && !self.knows(other)
                {
                    self.wishes.push(Wish { viewer: entity, other, is_pin: false, since: tick });
                    // Without the other, a spectator sees from where it stands.
                    *eye = Eye::Through(entity);
                }
                true
            }
            _ => true,
        };
        if is_due {
            lines.write(&Op::Entity(entity, op), &instance.name);
        }
    }

    /// Says whether that is a change.
    fn relocate(&mut self, entity: Entity, map: Option<MapId>) -> bool {
        let resident = self.residents.get_mut(&entity.id);
        resident.is_some_and(|it| std::mem::replace(&mut it.map, map) != map)
    }
}
