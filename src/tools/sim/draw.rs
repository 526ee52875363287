//! Random ops of every kind. A new op needs an arm here, and its outcome in `foresight.rs`.

use std::time::Duration;

use super::Fault;
use super::arena::TILE;
use super::foresight::{Grant, SPEEDS, STALE_RESET, STRIDE};
use super::game::{FOR_GOOD, Game};
use super::ledger::{Fact, Spot};
use super::shots::DRIFT;
use crate::base::limits;
use crate::base::motion::Gait;
use crate::base::pose::{Pose, Posing, Yaw};
use crate::base::projectile::{Ending, Launch, Projectile, ProjectileEnd};
use crate::engine::op::{EntityOp, MapOp, Op, OpKind, Setting};
use crate::{
    Audience, Crosses, Dir, Entity, Eye, Face, Hazard, HazardId, Kind, Kinds, Mode, Portal, Pos,
    Reason, Rect, Region, Ride, Shape, Spawn, Step, Task, Tile, TileClass, Wants,
};

/// The names that gates share.
const GATES: [&str; 3] = ["north", "south", "cellar"];

/// How often a kind is drawn, beside the others.
fn weight(kind: OpKind) -> u32 {
    match kind {
        OpKind::Place => 40,
        OpKind::Teleport | OpKind::Send => 30,
        OpKind::Step | OpKind::Attach => 20,
        OpKind::SetState | OpKind::Pin | OpKind::ChangeMap | OpKind::SetLayers => 8,
        OpKind::SetSlot => 14,
        OpKind::SetGroup | OpKind::SetPose | OpKind::Wants => 8,
        OpKind::SetCap
        | OpKind::SetDetail
        | OpKind::SetBudget
        | OpKind::Despawn
        | OpKind::SetTask
        | OpKind::Launch
        | OpKind::Watch => 4,
        _ => 2,
    }
}

impl Game {
    /// One random op for one of the first `cast` ids. Players get more than their share.
    pub(crate) fn play(&mut self, cast: usize) -> Result<(), Fault> {
        let among = if self.one_in(4) { self.clients.len() } else { cast };
        let id = self.rng.usize(..among);
        let mut lot = self.rng.u32(..OpKind::ALL.iter().copied().map(weight).sum::<u32>());
        let is_drawn =
            |kind: &OpKind| lot.checked_sub(weight(*kind)).map(|rest| lot = rest).is_none();
        let kind = OpKind::ALL.iter().copied().find(is_drawn).unwrap_or(OpKind::Place);
        let is_new = self.roles[id].entity.is_none();
        self.try_kind(kind, id, cast)?;
        match kind {
            OpKind::Despawn | OpKind::Kill if self.rng.bool() => {
                self.try_kind(OpKind::Spawn, id, cast)
            }
            OpKind::Attach | OpKind::Launch if id < self.clients.len() && self.one_in(4) => {
                self.try_kind(OpKind::Wants, id, cast)
            }
            _ if is_new && id < self.clients.len() => self.try_kind(OpKind::Wants, id, cast),
            OpKind::Send if self.one_in(12) => self.try_kind(OpKind::Kill, id, cast),
            // Only a move shows that a setting has been applied, which narrows the later checks.
            _ if weight(kind) < 20 && self.rng.bool() => self.try_kind(OpKind::Place, id, cast),
            _ => Ok(()),
        }
    }

    /// Has the client of one of the first `cast` ids send a message.
    pub(crate) fn chatter(&mut self, cast: usize) -> Result<(), Fault> {
        let id = self.rng.usize(..cast);
        self.echo(id)
    }

    /// Teleports `id` to anywhere on the first map, which it never leaves.
    pub(crate) fn scatter(&mut self, id: usize) -> Result<(), Fault> {
        let pos = self.anywhere(0);
        self.give(match self.roles[id].entity {
            None => Op::Spawn(Box::new(Spawn::new(id as u64, Kind::Npc, self.maps[0], pos))),
            Some(entity) => Op::Entity(entity, EntityOp::Teleport(pos, Posing::KEEP)),
        })
    }

    /// Puts each of a map's seams up to `reach` strips from its even place, so that some meet or cross.
    pub(crate) fn move_seams(&mut self, map: usize, reach: i32) -> Result<(), Fault> {
        let op = self.seams(map, reach);
        self.give(Op::Map(self.maps[map], op))
    }

    fn try_kind(&mut self, kind: OpKind, id: usize, cast: usize) -> Result<(), Fault> {
        let op = match (self.roles[id].entity, self.tracks[id].last().spot) {
            (Some(entity), Some(here)) => self.draw(kind, (entity, here), cast),
            _ => Some(self.new_entity(id)),
        };
        op.map_or(Ok(()), |op| self.give(op))
    }

    /// An op of this kind about a living entity or its map.
    pub(super) fn draw(
        &mut self,
        kind: OpKind,
        (entity, here): (Entity, Spot),
        cast: usize,
    ) -> Option<Op> {
        let (id, Spot { map, pos }, map_id) = (entity.id() as usize, here, self.maps[here.map]);
        let about = |op| Some(Op::Entity(entity, op));
        let set = |setting| about(EntityOp::Set(setting));
        let edit = |op| Some(Op::Map(map_id, op));
        let (on, other) = (self.rng.bool(), self.roles[self.rng.usize(..cast)].entity);
        let posing = self.posing();
        match kind {
            OpKind::Spawn => Some(self.new_entity(id)),
            OpKind::CloseMap => edit(MapOp::Close),
            OpKind::Send => Some(self.message(entity, here)),
            OpKind::Despawn => about(EntityOp::Despawn),
            OpKind::Kill => about(EntityOp::Kill),
            OpKind::Step => about(EntityOp::Step(Step { posing, ..self.step(id, pos) })),
            OpKind::Place if self.one_in(4) => {
                let (mode, speed) =
                    (self.pick(&[Mode::Run, Mode::Charge]), self.pick(&[0, 75, 3000]));
                about(EntityOp::PlaceAs(self.near(pos, 48), mode, speed, posing))
            }
            OpKind::Place => about(EntityOp::Place(self.near(pos, 48), posing)),
            OpKind::Teleport if self.one_in(3) => {
                about(EntityOp::Teleport(self.anywhere(map), posing))
            }
            OpKind::Teleport => about(EntityOp::Teleport(self.by_a_seam(map), posing)),
            OpKind::ChangeMap => {
                let map = self.rng.usize(..self.maps.len());
                about(EntityOp::ChangeMap(self.maps[map], self.by_a_seam(map), posing))
            }
            OpKind::Recall => about(EntityOp::Recall),
            OpKind::KnockBack => about(EntityOp::KnockBack(self.dir()?, self.rng.u32(1..80))),
            OpKind::WalkTo => about(EntityOp::WalkTo(self.near(pos, STRIDE))),
            OpKind::SetTask => {
                let task = match self.rng.u8(..5) {
                    0 => None,
                    1 => Some(Task::stop()),
                    2 => Some(Task::face_dir(self.dir()?)),
                    _ => Some(Task::follow(other?, limits::MAP_SIDE).runs(on)),
                };
                about(EntityOp::SetTask(task.map(Box::new)))
            }
            OpKind::Grant => about(EntityOp::Grant(
                self.pick(&[Mode::Charge, Mode::Teleport]),
                100,
                self.one_in(5).then_some(200),
            )),
            OpKind::Pin => {
                let pinned = self.tracks[id].last().looks.pins[self.rng.usize(..3)];
                let pinned = pinned.and_then(|pin| self.roles[pin.0 as usize].entity);
                about(EntityOp::Pin(pinned.or(other)?, pinned.is_none()))
            }
            OpKind::Spectate => about(EntityOp::Spectate(match self.rng.u8(..5) {
                0 => Eye::At(self.by_a_seam(map)),
                1 => Eye::Through(other?),
                _ => Eye::Own,
            })),
            OpKind::Refresh => about(EntityOp::Refresh),
            OpKind::Wants if on => about(EntityOp::Wants(Wants::VIEW)),
            OpKind::Wants => about(EntityOp::Wants(Wants::from_bits(self.rng.u32(..)))),
            OpKind::Attach => {
                let ride = Ride::on(other?).offset(self.rng.i32(-40..=40), self.rng.i32(-70..=70));
                about(EntityOp::Attach(Box::new(ride.steers(on))))
            }
            OpKind::Detach => about(EntityOp::Detach),
            OpKind::SetSpeeds => {
                set(Setting::SetSpeeds { walk: self.rng.u16(SPEEDS), run: self.rng.u16(SPEEDS) })
            }
            OpKind::Root => set(Setting::Root { on: self.one_in(3) }),
            OpKind::SetCrosses => set(Setting::SetCrosses { crosses: self.crosses() }),
            OpKind::SetBody => set(Setting::SetBody { radius: self.pick(&[0, 5, 40]) }),
            OpKind::SetState => set(Setting::SetState { state: self.state().as_bytes().into() }),
            OpKind::SetSlot => {
                let slot = self.pick(&Fact::SLOTS);
                let text = if self.one_in(6) { String::new() } else { self.state() };
                set(Setting::SetSlot {
                    readers: slot.readers,
                    number: slot.number,
                    state: text.as_bytes().into(),
                })
            }
            OpKind::ShareSight => set(Setting::ShareSight { on }),
            OpKind::SetGroup => {
                set(Setting::SetGroup { group: self.pick(&[0, 1, 1, 1, u32::MAX]) })
            }
            OpKind::SetPose => set(Setting::SetPose { z: posing.z, yaw: posing.yaw }),
            OpKind::SetLayers => {
                set(Setting::SetLayers { is_in: self.layers(), sees: self.layers() })
            }
            OpKind::SetRadius => set(Setting::SetRadius {
                blocks: on.then(|| (self.rng.u32(..6), self.rng.u32(..6))),
            }),
            OpKind::SetFarVisible => {
                set(Setting::SetFarVisible { blocks: on.then(|| self.rng.u32(..9)) })
            }
            OpKind::Watch => set(Setting::Watch {
                on: !self.one_in(3),
                range: self.pick(&[0, 0, 70, 900]),
                kinds: on.then(|| Kinds::from_bits(self.rng.u8(1..16))),
            }),
            OpKind::SetCap => {
                set(Setting::SetCap { cap: on.then(|| self.pick(&[0, 2, 5, 24, 30])) })
            }
            OpKind::SetPriority => set(Setting::SetPriority { priority: self.pick(&[0, 0, 1, 9]) }),
            OpKind::SetDetail => set(Setting::SetDetail { on }),
            OpKind::SetBudget => {
                set(Setting::SetBudget { budget: on.then(|| self.pick(&[64, 150, 400])) })
            }
            OpKind::Move => {
                let mode = self.pick(&[Mode::Run, Mode::Charge, Mode::Teleport]);
                let gait = Gait { mode, face: Face::Jump, dir: Dir::code(self.dir()), speed: 200 };
                about(EntityOp::Move(self.near(pos, 200), gait, posing))
            }
            OpKind::Correct => about(EntityOp::Correct(Reason::Blocked)),
            OpKind::Leave => about(EntityOp::Leave),
            OpKind::SetTile => edit(MapOp::SetTile(self.door(map), on)),
            OpKind::Door => edit(MapOp::Door(self.door(map), self.tile_class(on)?)),
            OpKind::SetTileClass => edit(MapOp::SetTileClass(self.door(map), self.tile_class(on)?)),
            OpKind::AddRegion if self.props[map].regions.len() >= 4 => None,
            OpKind::AddRegion => {
                self.serial += 1;
                let region = Region::rect(format!("r{}", self.serial), self.tiles_at(here));
                edit(MapOp::AddRegion(Box::new(region)))
            }
            OpKind::RemoveRegion => edit(MapOp::RemoveRegion(
                self.rng.choice(&self.props[map].regions)?.0.as_str().into(),
            )),
            OpKind::AddPortal => {
                let gate = Portal::gate(self.pick(&GATES), self.tiles_at(here));
                edit(MapOp::AddPortal(Box::new(gate)))
            }
            OpKind::RemovePortal => edit(MapOp::RemovePortal(self.pick(&GATES).into())),
            OpKind::AddHazard => {
                let tick = self.world.tick_length();
                let is_lasting = on && self.props[map].hazards.len() < 3;
                let lasts = if is_lasting { FOR_GOOD } else { tick * self.rng.u32(1..=3) };
                let hazard = Hazard::new("fire", self.tiles_at(here), lasts, tick * 20)
                    .layers(self.pick(&[0, 0, 1, 2, 6]));
                edit(MapOp::AddHazard(self.world.new_hazard_id(), Box::new(hazard)))
            }
            OpKind::RemoveHazard => {
                edit(MapOp::RemoveHazard(HazardId(self.rng.choice(&self.props[map].hazards)?.0)))
            }
            OpKind::Launch => {
                let projectile = self.projectile(entity, pos)?;
                edit(MapOp::Launch(Box::new(Launch::new(
                    self.world.new_projectile_id(),
                    projectile,
                ))))
            }
            OpKind::RemoveProjectile => edit(MapOp::RemoveProjectile(self.shots.latest)),
            OpKind::EndProjectile => edit(MapOp::EndProjectile(Ending {
                id: self.shots.latest,
                pos,
                cause: ProjectileEnd::Wall,
            })),
            OpKind::SetSeams => edit(self.seams(map, 1)),
        }
    }

    /// Most are over within a few ticks. The others drift for long enough to be there at a rest.
    fn projectile(&mut self, owner: Entity, from: Pos) -> Option<Projectile> {
        let ((x, y), layers) = (self.dir()?.offset(), self.layers());
        if self.one_in(3) {
            return Some(Projectile::new(from, (x, y), DRIFT).layers(layers, 0));
        }
        let speed = self.rng.i32(1000..9000);
        let projectile = Projectile::new(from, (x * speed, y * 4000), self.rng.u32(10..600));
        let kinds = self.pick(&[Kinds::ACTORS, Kind::Player | Kind::Item]);
        let projectile = projectile.radius(self.rng.u32(..30)).crosses(self.crosses()).kinds(kinds);
        Some(
            projectile
                .layers(layers, self.layers())
                .owner(owner.id())
                .pierces(self.rng.u8(..3))
                .look(7),
        )
    }

    fn new_entity(&mut self, id: usize) -> Op {
        let (is_player, map) = (id < self.clients.len(), self.rng.usize(..self.maps.len()));
        let kind = if is_player {
            Kind::Player
        } else {
            self.pick(&[Kind::Npc, Kind::Monster, Kind::Item])
        };
        let mut spawn = Spawn::new(id as u64, kind, self.maps[map], self.by_a_seam(map));
        if self.rng.bool() {
            spawn = spawn.state(self.state().as_bytes());
        }
        if self.one_in(6) {
            spawn = spawn.layers(self.layers(), self.layers());
        }
        if self.one_in(6) {
            spawn = spawn.crosses(self.crosses()).body(self.rng.u32(..50));
        }
        spawn = spawn.pose(self.posing().applied_to(Pose::default()));
        if kind == Kind::Monster {
            let delay: Duration = self.world.tick_length() * self.rng.u32(1..5);
            spawn = spawn.respawn_after(delay);
        }
        Op::Spawn(Box::new(spawn))
    }

    fn message(&mut self, entity: Entity, Spot { map, pos }: Spot) -> Op {
        let (spot, size) = (self.near(pos, 60), self.rng.u32(10..200));
        let area = self.pick(&[
            Shape::circle(spot, size),
            Shape::circle(pos, size),
            Shape::rect(Rect::new(spot.x - 40, spot.y - 40, size, size)),
            Shape::cone(pos, spot, size, 90.0),
            Shape::line(pos, spot, size / 4),
        ]);
        let to = match self.rng.u8(..8) {
            0..3 if entity.id() < self.clients.len() as u64 => Audience::Player(entity),
            3..6 if self.one_in(3) => {
                let area = self.rng.bool().then_some(area);
                Audience::InLayers(self.maps[map], area, self.pick(&[1, 2, 6]))
            }
            3..5 => Audience::Area(self.maps[map], area),
            5 => Audience::Map(self.maps[map]),
            _ => Audience::Viewers(entity),
        };
        Op::Send(to, self.mail.next.to_string().as_bytes().into())
    }

    /// Most pass. The others are too long, off the map, without a grant, or stale.
    fn step(&mut self, id: usize, from: Pos) -> Step {
        let (mode, reach) = match (self.roles[id].grants, self.rng.u8(..12)) {
            ([Grant::Range(_), _], 0..6) | (_, 0) => (Mode::Charge, 110),
            ([_, Grant::Range(_)], 0..6) | (_, 1) => (Mode::Teleport, 110),
            (_, 2) => (Mode::Turn, self.rng.i32(0..2)),
            (_, 3) => (Mode::Walk, 900),
            _ => (self.pick(&[Mode::Walk, Mode::Run]), 14),
        };
        let step = Step::new(mode, self.near(from, reach)).dir(self.dir());
        if self.one_in(16) { step.reset(STALE_RESET) } else { step }
    }

    fn seams(&mut self, map: usize, reach: i32) -> MapOp {
        let (shards, height) = (self.arenas[map].shards as i32, self.arenas[map].size()[1]);
        let strip = height / shards;
        let height = |seam: i32| self.rng.i32((seam - reach) * strip..=(seam + reach) * strip);
        MapOp::SetSeams((1..shards).map(height).collect())
    }

    /// Text that no other state has, and now and then a long one.
    fn state(&mut self) -> String {
        self.serial += 1;
        let padding = self.pick(&[0, 0, 0, 3, 60]);
        format!("s{}{}", self.serial, ".".repeat(padding))
    }

    fn posing(&mut self) -> Posing {
        Posing {
            z: self.rng.bool().then(|| self.rng.i16(-70..70)),
            yaw: self.rng.bool().then(|| Yaw::from_hundredths(self.rng.u16(..))),
        }
    }

    fn layers(&mut self) -> u32 {
        self.pick(&[1, 1, 1, 1, 2, 3, 3, 6, 0])
    }

    fn dir(&mut self) -> Option<Dir> {
        Dir::from_index(self.rng.u8(..9))
    }

    /// Few lack the ground, since those can hardly move.
    fn crosses(&mut self) -> Crosses {
        Crosses::from_bits(self.rng.u8(..) & !1 | u8::from(!self.one_in(4)))
    }

    fn tile_class(&mut self, is_blocked: bool) -> Option<TileClass> {
        TileClass::from_code(if is_blocked { self.rng.u8(1..8) } else { 0 })
    }

    fn door(&mut self, map: usize) -> Tile {
        let [columns, rows] = self.arenas[map].tiles.map(i32::from);
        Tile::new(columns - 1, self.rng.i32(0..rows.min(4)))
    }

    /// A few whole tiles, from the one at `spot`.
    fn tiles_at(&mut self, Spot { map, pos }: Spot) -> Rect {
        let ([width, height], x, y) =
            (self.arenas[map].size(), pos.x / TILE * TILE, pos.y / TILE * TILE);
        let mut side = |room: i32| (self.rng.i32(1..4) * TILE).min(room) as u32;
        Rect::new(x, y, side(width - x), side(height - y))
    }

    fn near(&mut self, pos: Pos, reach: i32) -> Pos {
        Pos::new(pos.x + self.rng.i32(-reach..=reach), pos.y + self.rng.i32(-reach..=reach))
    }

    fn anywhere(&mut self, map: usize) -> Pos {
        let yard = self.arenas[map].yard();
        Pos::new(self.rng.u32(..yard.width) as i32, self.rng.u32(..yard.height) as i32)
    }

    /// Crowds gather where the seams meet the map's left edge.
    fn by_a_seam(&mut self, map: usize) -> Pos {
        let seam = self.rng.choice(self.world.seams(self.maps[map])).unwrap_or(64);
        let last = self.arenas[map].yard().last();
        Pos::new(self.rng.i32(0..=last.x.min(191)), (seam + self.rng.i32(-64..64)).clamp(0, last.y))
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.rng.u8(..count) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }
}
