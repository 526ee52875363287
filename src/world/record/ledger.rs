//! Puts one tick's pages into an order that a script can follow.
//!
//! Shards run side by side, and a script names entities and maps by ids and names, which are used
//! again. So a tick reads: despawns, new maps and spawns, everything else, closed maps. The ledger
//! knows what the script has so far, and writes no op that a replay would refuse.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::lines::Lines;
use crate::base::entity::{Entity, MapId};
use crate::base::geom::Pos;
use crate::engine::cells::Eye;
use crate::engine::shard::{Instance, Outcome, Page};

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
    residents: HashMap<u64, Resident>,
    /// The maps that the script has open.
    open: HashMap<Arc<str>, MapId>,
    /// For each map met so far, its shards that still run.
    shards_left: HashMap<MapId, usize>,
    wishes: Vec<Wish>,
    /// Despawned in this tick.
    gone: HashSet<Entity>,
}

impl Ledger {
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
            for (entity, outcome) in &page.notes {
                self.write(tick, &page.instance, (*entity, outcome), lines);
            }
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
        for (entity, outcome) in pages.iter().flat_map(|page| &page.notes) {
            if let Outcome::Despawn = outcome {
                self.gone.insert(*entity);
                if self.knows(*entity) {
                    self.residents.remove(&entity.id);
                    lines.about("despawn", entity.id).end();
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
                lines.about("leave", resident.entity.id).end();
            }
            lines.on("close_map", instance).end();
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
                lines.on("close_map", instance).end();
            }
        }
    }

    fn spawn(&mut self, page: &Page, lines: &mut Lines) {
        for &(entity, ref outcome) in &page.notes {
            if let Outcome::Spawn(_) = outcome
                && !self.gone.contains(&entity)
                && self.is_open(&page.instance)
            {
                // The id's last holder may be despawned only on its shard's next page.
                let resident = Resident { entity, map: Some(page.instance.id) };
                if self.residents.insert(entity.id, resident).is_some() {
                    lines.about("despawn", entity.id).end();
                }
                lines.outcome(page.tick, &page.instance, entity.id, outcome);
            }
        }
    }

    fn grant_wishes(&mut self, tick: u64, lines: &mut Lines) {
        let mut wishes = std::mem::take(&mut self.wishes);
        wishes.retain(|&Wish { viewer, other, is_pin, since }| {
            match (self.knows(viewer), self.knows(other)) {
                (true, true) if is_pin => lines.pin(viewer.id, other.id, true),
                (true, true) => lines.eye(viewer.id, Eye::Through(other)),
                (is_wanted, _) => return is_wanted && tick < since + PATIENCE_TICKS,
            }
            false
        });
        self.wishes = wishes;
    }

    fn write(
        &mut self,
        tick: u64,
        instance: &Instance,
        note: (Entity, &Outcome),
        lines: &mut Lines,
    ) {
        let (entity, outcome) = note;
        let is_due = match *outcome {
            Outcome::Spawn(_) | Outcome::Despawn => false,
            Outcome::Door(..) | Outcome::Hazard(_) | Outcome::HazardGone(_) => {
                self.is_open(instance)
            }
            _ if !self.knows(entity) => false,
            Outcome::Move(mut motion) if self.residents[&entity.id].map != Some(instance.id) => {
                // The script has closed its map already, but it keeps the direction.
                motion.pos = Pos::default();
                return lines.outcome(tick, instance, entity.id, &Outcome::Move(motion));
            }
            Outcome::Leave => self.relocate(entity, None),
            Outcome::Arrive(_) => {
                self.is_open(instance) && self.relocate(entity, Some(instance.id))
            }
            Outcome::Pin(other, on) => {
                self.wishes.retain(|it| (it.viewer, it.other, it.is_pin) != (entity, other, true));
                if on && !self.knows(other) {
                    self.wishes.push(Wish { viewer: entity, other, is_pin: true, since: tick });
                }
                self.knows(other)
            }
            Outcome::Eye(eye) => {
                self.wishes.retain(|it| it.viewer != entity || it.is_pin);
                if let Eye::Through(other) = eye
                    && !self.knows(other)
                {
                    self.wishes.push(Wish { viewer: entity, other, is_pin: false, since: tick });
                    // Without the other, a spectator sees from where it stands.
                    return lines.eye(entity.id, Eye::Through(entity));
                }
                true
            }
            _ => true,
        };
        if is_due {
            lines.outcome(tick, instance, entity.id, outcome);
        }
    }

    /// Says whether that is a change.
    fn relocate(&mut self, entity: Entity, map: Option<MapId>) -> bool {
        let resident = self.residents.get_mut(&entity.id);
        resident.is_some_and(|it| std::mem::replace(&mut it.map, map) != map)
    }
}
