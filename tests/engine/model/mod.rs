//! A brute-force model of the engine: no blocks' lists, no shards and no diffs, only the rules.
//!
//! It shares nothing with the engine but its vocabulary. Where the rules leave a choice open, it
//! accepts each answer, or says that it cannot tell, and the script avoids the case.

mod additions;
mod frames;
mod messages;
mod ops;
mod portals;
mod projectiles;
mod queries;
mod riders;
mod script;
mod steps;
mod tasks;
mod trial;
mod walls;
mod watch;

use std::collections::{BTreeMap, BTreeSet};

use nearcast::{Crosses, Dir, Face, Kind, Mode, Pos, Reason, Slot, Tile, TileClass};

pub use script::Mix;
pub use trial::{for_seeds, run};

pub type Id = u64;
const TILE: i32 = 32;

#[derive(Clone, Debug)]
struct Ground {
    name: String,
    size: (i32, i32),
    /// The preset that gives `block` and `radius`, if one does.
    preset: Option<&'static str>,
    block: (i32, i32),
    radius: (i32, i32),
    margin: i32,
    /// Each tile that was ever blocked: whether it is now, and its class then.
    walls: BTreeMap<Tile, (bool, TileClass)>,
    occupancy: bool,
    portals: Vec<portals::Portal>,
    hazards: Vec<portals::Hazard>,
    pose: bool,
    z_from_game: bool,
    /// Only where walls hide.
    partitions: Option<walls::Partitions>,
}

impl Ground {
    fn contains(&self, pos: Pos) -> bool {
        (0..self.size.0).contains(&pos.x) && (0..self.size.1).contains(&pos.y)
    }

    fn stops(&self, crosses: Crosses, tile: Tile) -> bool {
        let wall = self.walls.get(&tile).filter(|it| it.0);
        !crosses.contains(wall.map_or(TileClass::Ground, |it| it.1))
    }

    fn block_of(&self, pos: Pos) -> (i32, i32) {
        (pos.x / self.block.0, pos.y / self.block.1)
    }

    /// The block of an entity that was in `old` and is at `pos` now.
    fn block_after(&self, old: (i32, i32), pos: Pos) -> (i32, i32) {
        let axis = |old: i32, at: i32, side: i32| {
            let kept = old * side - self.margin..(old + 1) * side + self.margin;
            if kept.contains(&at) { old } else { at / side }
        };
        (axis(old.0, pos.x, self.block.0), axis(old.1, pos.y, self.block.1))
    }
}

fn tile_of(pos: Pos) -> Tile {
    Tile::new(pos.x / TILE, pos.y / TILE)
}

fn distance_squared(a: Pos, b: Pos) -> i64 {
    i64::from(a.x - b.x).pow(2) + i64::from(a.y - b.y).pow(2)
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Eye {
    #[default]
    Own,
    At(Pos),
    Through(Id),
    /// Through one who is no more. It still spectates, from where it stands.
    Lost,
}

/// What happened to an entity in this tick.
#[derive(Clone, Debug, Default)]
struct Lately {
    /// The last move; with its face and direction if it was a step that named one.
    moved: Option<(Mode, Option<(Face, Dir)>)>,
    /// Where it was before its first move.
    began: Option<Pos>,
    teleported: bool,
    /// It spawned, or changed map.
    arrived: bool,
    refreshed: bool,
    restated: bool,
    filled: Vec<Slot>,
    regrouped: bool,
    refusals: Vec<Reason>,
    /// The moves that the game asked for and is told of.
    steps: usize,
    /// The patrols that a change of map ended.
    routes_left: usize,
    /// The layers that it has left.
    was_in: u32,
}

#[derive(Clone, Debug)]
struct Body {
    kind: Kind,
    map: usize,
    pos: Pos,
    block: (i32, i32),
    /// Tells apart the entities that one id has named.
    life: u64,
    /// Tells those apart too, and the stays of one entity on maps.
    stay: u64,
    state: Vec<u8>,
    is_in: u32,
    sees: u32,
    pins: BTreeSet<Id>,
    radius: Option<(i32, i32)>,
    far: Option<i32>,
    eye: Eye,
    cap: Option<usize>,
    priority: u8,
    detail: bool,
    budget: Option<u32>,
    crosses: Crosses,
    girth: u32,
    purse: steps::Purse,
    ride: Option<riders::Ride>,
    /// With the life of the entity that it names.
    task: Option<(tasks::Task, Option<u64>)>,
    added: additions::Added,
    lately: Lately,
}

#[derive(Clone, Debug, Default)]
struct Model {
    grounds: Vec<Ground>,
    bodies: BTreeMap<Id, Body>,
    stays: u64,
    messages: Vec<messages::Sent>,
    seatings: Vec<riders::Seating>,
    knocks: Vec<portals::Knock>,
    shots: BTreeMap<u64, projectiles::Shot>,
    /// The number that the world gave the last launch.
    last_shot: u64,
    removed_shots: Vec<u64>,
    /// By life, for those despawned in this tick.
    last_stays: BTreeMap<u64, u64>,
}

impl Model {
    /// Puts everyone in the block that it has at the tick's end.
    fn settle(&mut self) {
        for body in self.bodies.values_mut() {
            let ground = &self.grounds[body.map];
            body.block = match body.lately.teleported || body.lately.arrived {
                true => ground.block_of(body.pos),
                false => ground.block_after(body.block, body.pos),
            };
        }
    }

    fn begin_tick(&mut self) {
        self.messages.clear();
        self.seatings.clear();
        self.knocks.clear();
        self.last_stays.clear();
        for body in self.bodies.values_mut() {
            body.lately = Lately::default();
            body.purse.refill();
        }
    }

    fn on_map(&self, map: usize) -> impl Iterator<Item = (Id, &Body)> {
        self.bodies.iter().filter(move |(_, body)| body.map == map).map(|(&id, body)| (id, body))
    }

    /// The position and the block that `viewer` looks from.
    fn viewpoint(&self, viewer: &Body) -> (Pos, (i32, i32)) {
        let ground = &self.grounds[viewer.map];
        match viewer.eye {
            Eye::At(pos) => {
                let on_map = Pos::new(pos.x.min(ground.size.0 - 1), pos.y.min(ground.size.1 - 1));
                (pos, ground.block_of(on_map))
            }
            Eye::Through(id) if self.bodies[&id].map == viewer.map => {
                (self.bodies[&id].pos, self.bodies[&id].block)
            }
            _ => (viewer.pos, viewer.block),
        }
    }

    fn sees_by_itself(&self, viewer: &Body, body: &Body) -> bool {
        let ((from, block), ground) = (self.viewpoint(viewer), &self.grounds[viewer.map]);
        let radius = viewer.radius.unwrap_or(ground.radius);
        let (dx, dy) = ((body.block.0 - block.0).abs(), (body.block.1 - block.1).abs());
        (dx <= radius.0 && dy <= radius.1 || body.far.is_some_and(|far| dx.max(dy) <= far))
            && viewer.sees & body.is_in != 0
            && body.eye == Eye::Own
            && !ground.parts(from, body.pos)
    }

    /// Whom `id` may see, pins and its cap aside, nearest first.
    fn in_sight(&self, id: Id) -> Vec<Id> {
        let viewer = &self.bodies[&id];
        let (from, team) = (self.viewpoint(viewer).0, |it: &Body| it.added.team());
        let lends =
            |it: &Body| team(it).is_some() && team(it) == team(viewer) && it.eye == Eye::Own;
        let lookouts =
            Vec::from_iter(self.on_map(viewer.map).map(|it| it.1).filter(|it| lends(it)));
        let is_seen = |body: &Body| {
            lends(body) || [viewer].iter().chain(&lookouts).any(|it| self.sees_by_itself(it, body))
        };
        let mut seen: Vec<_> = self
            .on_map(viewer.map)
            .filter(|&(other, body)| other != id && is_seen(body))
            .map(|(other, body)| (distance_squared(from, body.pos), other))
            .collect();
        seen.sort_unstable();
        seen.into_iter().map(|(_, other)| other).collect()
    }

    /// Whom `id` sees, its cap aside.
    fn view(&self, id: Id) -> BTreeSet<Id> {
        self.in_sight(id).into_iter().chain(self.pinned(id)).collect()
    }

    /// The pins of `id` that hold now.
    fn pinned(&self, id: Id) -> BTreeSet<Id> {
        let viewer = &self.bodies[&id];
        let holds = |body: &Body| body.map == viewer.map && body.eye == Eye::Own;
        viewer.pins.iter().copied().filter(|other| holds(&self.bodies[other])).collect()
    }
}
