//! Random maps and random calls, chosen to land on edges: of blocks, of views and of maps.

use fastrand::Rng;
use nearcast::{
    Crosses, Dir, Face, Kind, Kinds, Mode, Pos, Pose, Readers, Rect, Slot, Tile, TileClass, Wants,
};

use super::additions::MARK;
use super::ops::{Area, Op, To};
use super::portals::{Hazard, Portal, tile_around};
use super::projectiles::Arrow;
use super::riders::Ride;
use super::tasks::Task;
use super::walls::Partitions;
use super::{Body, Eye, Ground, Id, Model, TILE, tile_of};

/// Which features a script uses, besides spawning, moving, changing map and moving seams.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mix {
    pub steps: bool,
    pub notes: bool,
    pub layers_and_pins: bool,
    pub reach: bool,
    pub spectators: bool,
    pub caps: bool,
    pub detail: bool,
    pub budgets: bool,
    pub queries: bool,
    /// Three times the entities, on one small map.
    pub crowded: bool,
    pub watch: bool,
    /// Most entities get the settings above from the start, as in a game that is built on them, and in
    /// most ticks many walk and talk.
    pub styled: bool,
    /// Now and then the world is saved, and the script goes on in a restored one.
    pub saves: bool,
    pub riders: bool,
    /// Portals, gates and hazards.
    pub places: bool,
    pub tasks: bool,
    pub projectiles: bool,
    pub slots: bool,
    pub poses: bool,
    /// Walls hide.
    pub walls: bool,
    /// Groups share sight.
    pub teams: bool,
}

impl Mix {
    /// Each feature by the toss of a coin.
    pub fn at_random(seed: u64, crowded: bool) -> Mix {
        let mut rng = Rng::with_seed(!seed);
        Mix {
            steps: rng.bool(),
            notes: rng.u8(..4) > 0,
            layers_and_pins: rng.bool(),
            reach: rng.bool(),
            spectators: rng.bool(),
            caps: rng.bool(),
            detail: rng.u8(..4) == 0,
            budgets: rng.u8(..4) == 0,
            queries: false,
            crowded,
            watch: rng.bool(),
            styled: true,
            saves: rng.u8(..3) == 0,
            riders: rng.bool(),
            places: rng.bool(),
            tasks: rng.bool(),
            projectiles: seed % 3 == 1,
            slots: rng.bool(),
            poses: rng.bool(),
            walls: rng.u8(..6) == 0,
            teams: rng.u8(..6) == 0,
        }
    }
}

pub(super) struct Script {
    pub rng: Rng,
    mix: Mix,
    /// Half of the calls concern the same entity as the one before, so that they pile up.
    last: Id,
    notes: u32,
}

type View = (Option<&'static str>, (i32, i32), (i32, i32));
const VIEWS: [View; 8] = [
    (Some("blocks"), (384, 384), (2, 2)),
    (Some("grid"), (128, 128), (8, 8)),
    (Some("nine-screen"), (736, 448), (1, 1)),
    (Some("tiles"), (32, 32), (15, 11)),
    (Some("tiles:3,5"), (32, 32), (3, 5)),
    (None, (100, 37), (1, 4)),
    (None, (64, 64), (0, 0)),
    (None, (1500, 900), (1, 2)),
];

impl Script {
    pub fn new(seed: u64, mix: Mix) -> Script {
        Script { rng: Rng::with_seed(seed), mix, last: 0, notes: 0 }
    }

    pub fn ids(&self) -> Id {
        if self.mix.crowded { 120 } else { 40 }
    }

    fn one_in(&mut self, n: u32) -> bool {
        self.rng.u32(..n) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    pub fn grounds(&mut self) -> Vec<Ground> {
        let count = if self.mix.crowded { 1 } else { self.rng.usize(1..=3) };
        (0..count).map(|index| self.ground(index)).collect()
    }

    fn ground(&mut self, index: usize) -> Ground {
        let (preset, block, radius) = self.pick(&VIEWS);
        let windows = if self.mix.crowded { self.rng.i32(1..=2) } else { self.rng.i32(1..=4) };
        let mut side = |block: i32, radius: i32| {
            let most = (block * (2 * radius + 1) * windows + block) / TILE;
            self.rng.i32(most / 2..=most).max(2) * TILE
        };
        let size = (side(block.0, radius.0), side(block.1, radius.1));
        let margin = self.pick(&[0, 0, 1, 8, 31]);
        let occupancy = self.mix.steps && self.rng.bool();
        let (name, walls) = (format!("map-{index}"), Default::default());
        let (portals, hazards) = Default::default();
        let partitions = self.mix.walls.then(|| Partitions::at_random(&mut self.rng, size));
        let pose = self.mix.poses && (index == 0 || self.rng.bool());
        let z_from_game = pose && self.one_in(4);
        Ground {
            name,
            size,
            preset,
            block,
            radius,
            margin,
            walls,
            occupancy,
            portals,
            hazards,
            pose,
            z_from_game,
            partitions,
        }
    }

    /// Anywhere on the map, and often on either side of a block's edge or of its margin.
    pub fn anywhere(&mut self, ground: &Ground) -> Pos {
        let mut axis = |size: i32, block: i32| {
            let at = self.rng.i32(0..size);
            let off_edge =
                self.pick(&[0, -1, ground.margin, ground.margin - 1, -ground.margin - 1]);
            if self.one_in(3) { (at / block * block + off_edge).clamp(0, size - 1) } else { at }
        };
        Pos::new(axis(ground.size.0, ground.block.0), axis(ground.size.1, ground.block.1))
    }

    fn near(&mut self, pos: Pos, reach: i32) -> Pos {
        Pos::new(pos.x + self.rng.i32(-reach..=reach), pos.y + self.rng.i32(-reach..=reach))
    }

    fn target(&mut self, model: &Model, body: &Body) -> Pos {
        let ground = &model.grounds[body.map];
        let reach = self.pick(&[0, 8, 40, ground.block.1, 513, 0]);
        let to = if reach == 0 { self.anywhere(ground) } else { self.near(body.pos, reach) };
        Pos::new(to.x.clamp(0, ground.size.0 - 1), to.y.clamp(0, ground.size.1 - 1))
    }

    /// Bytes that no other state or message of the script has. Some are long enough for frames to share
    /// them, but not under a budget, which would take too long to come to rest.
    fn note(&mut self) -> Vec<u8> {
        self.notes += 1;
        let mut bytes = self.notes.to_le_bytes().to_vec();
        let extra = match self.notes % 8 {
            3 if !self.mix.budgets => 120,
            7 if !self.mix.budgets => 500,
            _ => 0,
        };
        bytes.resize(self.rng.usize(2..14) + extra, self.notes as u8);
        bytes
    }

    pub fn spawn(&mut self, model: &Model, id: Id) -> Op {
        use Kind::*;
        let kind = self.pick(&[Player, Player, Player, Npc, Monster, Item, Decoration]);
        let map = self.rng.usize(..model.grounds.len());
        let state = if self.mix.notes && self.rng.bool() { self.note() } else { Vec::new() };
        Op::Spawn { id, kind, map, pos: self.anywhere(&model.grounds[map]), state }
    }

    pub fn op(&mut self, model: &Model) -> Op {
        loop {
            if self.rng.bool() {
                self.last = self.rng.u64(..self.ids());
            }
            let id = self.last;
            let op = match model.bodies.get(&id) {
                None if self.one_in(8) => Some(Op::Place(id, Pos::new(0, 0))),
                None => Some(self.spawn(model, id)),
                Some(body) if self.mix.projectiles && self.one_in(6) => self.shoot(model, id, body),
                Some(_) if self.mix.teams && self.one_in(6) => Some(match self.rng.bool() {
                    true => Op::Group(id, self.pick(&[0, 1, 1, 2])),
                    false => Op::ShareSight(id, !self.one_in(4)),
                }),
                Some(body) if self.mix.riders && self.one_in(8) => self.ride(model, id, body),
                Some(body) if self.mix.places && self.one_in(8) => self.place(model, id, body),
                Some(body) if self.mix.tasks && self.one_in(6) => self.task(model, id, body),
                Some(body) if (self.mix.slots || self.mix.poses) && self.one_in(4) => {
                    self.addition(id, body)
                }
                Some(body) => match self.rng.u32(..12) {
                    0..=3 => self.movement(model, id, body),
                    4..=6 if self.mix.steps => self.step(model, id, body),
                    7..=9 => self.rule(model, id, body),
                    10.. if self.mix.notes => Some(self.message(id, body)),
                    _ => None,
                },
            };
            if let Some(op) = op.filter(|op| !model.is_in_doubt(op)) {
                return self.posed(model, op);
            }
        }
    }

    /// Gives a move a pose, more often than not.
    fn posed(&mut self, model: &Model, op: Op) -> Op {
        let may_have_one = match op {
            // A grant's range bounds a change of height too.
            Op::Step { mode, id, .. } => {
                !matches!(mode, Mode::Charge | Mode::Teleport) && model.bodies.contains_key(&id)
            }
            Op::Spawn { .. } | Op::Place(..) | Op::Teleport(..) | Op::ChangeMap(..) => true,
            _ => false,
        };
        match self.mix.poses && may_have_one && !self.one_in(3) {
            true => Op::Posed(Box::new(op), self.pose()),
            false => op,
        }
    }

    fn pose(&mut self) -> Pose {
        Pose::new(self.rng.i16(..), f32::from(self.rng.u16(..36_000)) / 100.0)
    }

    fn slot(&mut self, id: Id) -> Op {
        let readers = self.pick(&[Readers::Owner, Readers::Group, Readers::Group, Readers::All]);
        let slot = Slot::new(readers, self.pick(&[0, 7]));
        let bytes = [MARK, &self.notes.to_le_bytes(), &self.note()].concat();
        Op::Slot(id, slot, if self.one_in(8) { Vec::new() } else { bytes })
    }

    fn wants(&mut self, id: Id) -> Op {
        Op::Wants(
            id,
            self.pick(&[
                Wants::VIEW,
                Wants::VIEW,
                Wants::VIEW,
                Wants::SLOTS,
                Wants::POSE,
                Wants::NONE,
            ]),
        )
    }

    fn addition(&mut self, id: Id, body: &Body) -> Option<Op> {
        let pose = self.pose();
        Some(match self.rng.u32(..10) {
            0 if body.kind == Kind::Player => self.wants(id),
            1..=4 if self.mix.slots => self.slot(id),
            5..=6 if self.mix.slots => Op::Group(id, self.pick(&[0, 1, 1, u32::MAX])),
            7.. if self.mix.poses => {
                Op::Pose(id, self.rng.bool().then(|| pose.z()), self.rng.bool().then(|| pose.yaw()))
            }
            _ => return None,
        })
    }

    fn movement(&mut self, model: &Model, id: Id, body: &Body) -> Option<Op> {
        let map = self.rng.usize(..model.grounds.len());
        let ground = &model.grounds[map];
        Some(match self.rng.u32(..24) {
            0..=1 => Op::Despawn(id),
            2..=5 => Op::ChangeMap(id, map, self.anywhere(ground)),
            6..=8 => Op::Teleport(id, self.target(model, body)),
            9 => Op::Teleport(id, Pos::new(model.grounds[body.map].size.0, 0)),
            10 => self.spawn(model, id),
            14..=15 if self.mix.queries => Op::Girth(id, self.pick(&[0, 1, 16, 90, 700])),
            11 => {
                Op::Seams(map, (0..self.rng.u32(..17)).map(|_| self.anywhere(ground).y).collect())
            }
            12..=13 => {
                // Only a long batch is spread over the threads.
                let (mut moves, many) = (Vec::new(), if self.one_in(6) { 80 } else { 2 });
                for (&id, body) in model.bodies.iter().filter(|it| it.1.ride.is_none()) {
                    let times = self.pick(&[0, 0, 1, many, many]);
                    moves.extend((0..times).map(|_| (id, self.target(model, body))));
                }
                self.rng.shuffle(&mut moves);
                Op::PlaceAll(moves)
            }
            16 => Op::PlaceAs(id, self.target(model, body), self.pick(&[Mode::Run, Mode::Charge])),
            _ => Op::Place(id, self.target(model, body)),
        })
    }

    fn step(&mut self, model: &Model, id: Id, body: &Body) -> Option<Op> {
        use Mode::*;
        Kinds::ACTORS.contains(body.kind).then_some(())?;
        let ground = &model.grounds[body.map];
        let reach = self.pick(&[0, 8, 32, 32, 70, 150, 700]);
        let to = self.near(body.pos, reach);
        Some(match self.rng.u32(..13) {
            0..=1 => Op::Grant(id, self.pick(&[Charge, Teleport]), self.rng.u32(1..600)),
            2 if ground.contains(to) && !self.mix.walls => {
                Op::SetTile(body.map, Tile::new(to.x / TILE, to.y / TILE), !self.one_in(4))
            }
            10..=11 if ground.contains(to) && !self.mix.walls => {
                let class = TileClass::from_code(self.rng.u8(..8))?;
                Op::SetTileClass(body.map, Tile::new(to.x / TILE, to.y / TILE), class)
            }
            12 => Op::Crosses(id, Crosses::from_bits(self.rng.u8(..) | u8::from(self.rng.bool()))),
            _ => {
                let mode = self.pick(&[Turn, Walk, Walk, Walk, Run, Run, Charge, Teleport]);
                let face = self.pick(&[Face::Forward, Face::Backward, Face::Jump]);
                let dir = Dir::from_index(self.rng.u8(..10));
                model.judge_anyone(id, mode, to).map(drop)?;
                Op::Step { id, mode, to, face, dir, stale: self.one_in(12) }
            }
        })
    }

    /// Mostly at someone, who may well move meanwhile.
    fn shoot(&mut self, model: &Model, id: Id, body: &Body) -> Option<Op> {
        match self.rng.u32(..10) {
            0 => {
                return Some(Op::RemoveProjectile(body.map, *self.rng.choice(model.shots.keys())?));
            }
            1 => return Some(Op::Girth(id, self.pick(&[0, 16, 64, 65, 300]))),
            _ => {}
        }
        let others = Vec::from_iter(model.on_map(body.map).map(|it| it.1.pos));
        let aim = self.pick(&others);
        let (aim, speed) = (self.near(aim, 20), self.pick(&[30.0, 700.0, 4000.0, 30_000.0]));
        let part =
            |from: i32, to: i32| (f64::from(to - from) * speed / body.pos.distance(aim)) as i32;
        (aim != body.pos).then_some(())?;
        Some(Op::Launch(Arrow {
            map: body.map,
            from: body.pos,
            velocity: (part(body.pos.x, aim.x), part(body.pos.y, aim.y)),
            range: self.pick(&[1, 150, 900, 9000]),
            radius: self.pick(&[0, 8, 30, 200]),
            crosses: self.pick(&[Crosses::SEE_THROUGH, Crosses::GROUND, Crosses::ALL]),
            layers: (self.pick(&[1, 1, 3, 6]), self.pick(&[1, 1, 2, u32::MAX])),
            kinds: self.pick(&[Kinds::ACTORS, Kinds::ALL]),
            owner: id,
            pierces: self.pick(&[0, 0, 1, 9]),
        }))
    }

    /// Mostly a carrier on the same map: some make circles. Now and then the seat is where it stands.
    fn ride(&mut self, model: &Model, id: Id, body: &Body) -> Option<Op> {
        if self.one_in(5) {
            return Some(Op::Detach(id));
        }
        if body.kind == Kind::Player && self.one_in(8) {
            return Some(Op::Wants(id, Wants::from_bits(self.rng.u32(..))));
        }
        let carrier = self.rng.u64(..self.ids());
        let there =
            model.bodies.get(&carrier).filter(|it| it.map == body.map || self.one_in(8))?.pos;
        let reach = self.pick(&[0, 20, 20, 100, 700]);
        let seat = if self.one_in(6) { body.pos } else { self.near(there, reach) };
        let offset = (seat.x - there.x, seat.y - there.y);
        Some(Op::Attach(id, Ride { carrier, offset, steers: self.rng.bool() }))
    }

    /// A portal or a hazard beside it, or a step into a portal that is near.
    fn place(&mut self, model: &Model, id: Id, body: &Body) -> Option<Op> {
        let ground = &model.grounds[body.map];
        let near =
            ground.portals.iter().map(|it| Pos::new(it.area.x + 9, it.area.y + 9)).find(|&it| {
                it.x.abs_diff(body.pos.x).max(it.y.abs_diff(body.pos.y)) < 80
                    && tile_of(it) != tile_of(body.pos)
            });
        if let Some(to) = near.filter(|_| Kinds::ACTORS.contains(body.kind)) {
            model.judge_anyone(id, Mode::Run, to).map(drop)?;
            return Some(Op::Step {
                id,
                mode: Mode::Run,
                to,
                face: Face::Forward,
                dir: None,
                stale: false,
            });
        }
        let area = tile_around(Some(self.near(body.pos, 40)).filter(|&it| ground.contains(it))?);
        let (name, map) = (self.pick(&["a", "b", "c", "d"]), self.rng.usize(..model.grounds.len()));
        Some(match self.rng.u8(..8) {
            0 => Op::RemovePortal(body.map, name),
            1..=2 => {
                self.notes += 1;
                let layers = self.pick(&[0, 1, 2, 6]);
                Op::AddHazard(body.map, Hazard { number: self.notes, area, layers })
            }
            _ => {
                let to =
                    self.rng.bool().then(|| (map, tile_of(self.anywhere(&model.grounds[map]))));
                Op::AddPortal(body.map, Portal { name, area, to })
            }
        })
    }

    /// Not for a player, whom a portal might take on the way.
    fn task(&mut self, model: &Model, id: Id, body: &Body) -> Option<Op> {
        let other = self.rng.u64(..self.ids());
        (body.kind != Kind::Player && other != id && model.bodies.contains_key(&other))
            .then_some(())?;
        let distance = self.pick(&[1, 50, 400]);
        let task = match self.rng.u8(..10) {
            0 => return Some(Op::Task(id, None)),
            1 => Task::Stop,
            2 => Task::Look(self.pick(&Dir::ALL)),
            3 => Task::Face(other),
            4..=5 => Task::Follow(other, distance),
            6 => Task::Flee(other, 4 * distance),
            7 => Task::Target(other, distance - 1),
            _ => Task::Patrol((0..self.rng.u8(1..4)).map(|_| self.target(model, body)).collect()),
        };
        Some(Op::Task(id, Some(task)))
    }

    fn rule(&mut self, model: &Model, id: Id, body: &Body) -> Option<Op> {
        let (mix, is_player) = (self.mix, body.kind == Kind::Player);
        let other = Some(self.rng.u64(..self.ids()))
            .filter(|other| *other != id && model.bodies.contains_key(other));
        let on = !self.one_in(3);
        Some(match self.rng.u32(..16) {
            0..=1 if mix.notes => Op::State(id, self.note()),
            2 if mix.notes && is_player && self.one_in(3) => Op::Refresh(id),
            3..=4 if mix.layers_and_pins => Op::Layers {
                id,
                is_in: self.pick(&[1, 1, 2, 3, 4, 1 << 31, 0]),
                sees: self.pick(&[1, 1, 2, 3, 6, u32::MAX, 0]),
            },
            5..=6 if mix.layers_and_pins && is_player => match body.pins.first() {
                Some(&pinned) if !on => Op::Pin { viewer: id, id: pinned, on },
                _ => Op::Pin { viewer: id, id: other?, on },
            },
            7 if mix.reach && is_player => {
                Op::Radius(id, on.then(|| (self.rng.i32(0..12), self.rng.i32(0..12))))
            }
            8 if mix.reach => Op::FarVisible(id, self.rng.bool().then(|| self.rng.i32(1..20))),
            9 if mix.spectators && is_player => Op::Spectate(
                id,
                match self.rng.u32(..4) {
                    0 => Eye::At(self.anywhere(&model.grounds[body.map])),
                    1 => Eye::Through(other?),
                    _ => Eye::Own,
                },
            ),
            10..=11 if mix.caps && is_player => {
                Op::Cap(id, on.then(|| self.pick(&[0, 1, 5, 20, 24, 30])))
            }
            12 if mix.detail && is_player => Op::Detail(id, on),
            13 if mix.budgets && is_player => Op::Budget(id, on.then(|| self.rng.u32(100..600))),
            14 if mix.caps => Op::Priority(id, self.pick(&[0, 0, 1, 9])),
            15 if mix.watch && self.rng.bool() => self.focus(id),
            15 if mix.watch => Op::Watch(id, on),
            _ => return None,
        })
    }

    fn focus(&mut self, id: Id) -> Op {
        let kinds = self.pick(&[Kinds::ALL, Kind::Player.into(), Kind::Npc | Kind::Item]);
        Op::WatchWithin(id, self.pick(&[0, 0, 60, 300, 2000]), kinds)
    }

    fn message(&mut self, id: Id, body: &Body) -> Op {
        let corner @ Pos { x, y } = self.near(body.pos, 300);
        let size = self.pick(&[40, 400, 900]);
        let to = match self.rng.u32(..7) {
            0 if body.kind == Kind::Player => To::Player(id),
            1 => To::Area(body.map, Area::Rect(Rect::new(x, y, self.rng.u32(..size), size))),
            2 => To::Area(body.map, Area::Circle(self.pick(&[corner, body.pos]), size)),
            3..=4 if self.mix.layers_and_pins && self.rng.bool() => {
                let area = self.rng.bool().then_some(Area::Circle(body.pos, size));
                To::InLayers(body.map, area, self.pick(&[1, 2, 6]))
            }
            3 => To::Map(body.map),
            _ => To::Viewers(id),
        };
        Op::Send(to, self.note())
    }

    /// The settings that a styled game starts with. Few values are used, so that viewers are alike.
    pub fn styles(&mut self, model: &Model) -> Vec<Op> {
        let (mix, mut ops) = (self.mix, Vec::new());
        let phases = self.pick(&[
            [(1, 1); 3],
            [(1, 1), (2, 2), (4, 4)],
            [(2, 2), (4, 4), (8, 14)],
            [(2, 3), (4, 5), (1, 1)],
        ]);
        let radii = [(); 3].map(|()| (self.rng.i32(0..10), self.rng.i32(0..10)));
        let (cap, party) = (self.pick(&[3, 20, 25, 40]), self.rng.usize(1..6));
        let players = model.bodies.iter().filter(|it| it.1.kind == Kind::Player);
        let players = Vec::from_iter(players.map(|it| *it.0));
        for (&id, body) in model.bodies.iter().filter(|_| mix.styled) {
            let (is_in, sees) = self.pick(&phases);
            let is_player = body.kind == Kind::Player;
            let settings = [
                (mix.layers_and_pins, Op::Layers { id, is_in, sees }),
                (mix.reach, Op::Radius(id, Some(self.pick(&radii)))),
                (mix.watch && !is_player, Op::Watch(id, true)),
                (mix.watch && id % 3 == 0, self.focus(id)),
                (mix.caps && is_player, Op::Cap(id, Some(cap))),
                (mix.detail && is_player, Op::Detail(id, true)),
                (mix.budgets && is_player && self.rng.bool(), Op::Budget(id, Some(200))),
            ];
            ops.extend(settings.into_iter().filter(|it| it.0 && !self.one_in(6)).map(|it| it.1));
        }
        for (&id, body) in model.bodies.iter().filter(|_| mix.styled && mix.riders) {
            ops.extend(self.ride(model, id, body).filter(|_| self.one_in(3)));
        }
        for &id in players.iter().filter(|&id| mix.riders && id % 4 > 0) {
            ops.push(Op::Wants(id, Wants::RIDES));
        }
        for &id in players.iter().filter(|&id| mix.projectiles && id % 3 > 0) {
            ops.push(Op::Wants(id, Wants::RIDES | Wants::PROJECTILES));
        }
        for &id in players.iter().filter(|_| mix.slots || mix.poses) {
            ops.push(self.wants(id));
        }
        for &id in model.bodies.keys().filter(|_| mix.slots) {
            ops.extend([Op::Group(id, self.rng.u32(..3)), self.slot(id), self.slot(id)]);
        }
        for party in players.chunks(party).filter(|_| mix.styled && mix.layers_and_pins) {
            for &viewer in party {
                let others = party.iter().filter(|&&id| id != viewer);
                ops.extend(others.map(|&id| Op::Pin { viewer, id, on: true }));
            }
        }
        ops
    }

    /// What many do in one tick of a styled game: a short walk, a new state, a message.
    pub fn crowd(&mut self, model: &Model) -> Vec<Op> {
        let (walks, talks) = (self.pick(&[0, 1, 4, 4]), self.pick(&[0, 6, 40]));
        let (mix, mut ops) = (self.mix, Vec::new());
        for (&id, body) in model.bodies.iter().filter(|_| mix.styled) {
            let to = self.near(body.pos, 32);
            if walks > 0 && self.one_in(walks) && model.grounds[body.map].contains(to) {
                ops.push(self.posed(model, Op::Place(id, to)));
            }
            // Some turn on the spot in every tick, which a list must not take for standing still.
            if mix.poses && id % 3 == 0 {
                ops.push(Op::Pose(id, None, Some(self.pose().yaw())));
            }
            if mix.slots && talks > 0 && self.one_in(talks) {
                ops.push(self.slot(id));
            }
            if mix.notes && talks > 0 && self.one_in(talks) {
                ops.extend([
                    Op::State(id, self.note()),
                    self.message(id, body),
                    self.message(id, body),
                ]);
            }
        }
        ops
    }
}
