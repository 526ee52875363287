//! The calls of a script, and what each does to the model.

use std::collections::BTreeSet;

use nearcast::{
    Crosses, Dir, Face, Kind, Kinds, Mode, Pos, Pose, Rect, Slot, Tile, TileClass, Wants,
};

use super::messages::Sent;
use super::portals::{Hazard, Portal};
use super::projectiles::{Arrow, Shot};
use super::riders::Ride;
use super::steps::Purse;
use super::tasks::Task;
use super::{Body, Eye, Id, Lately, Model, distance_squared};

#[derive(Clone, Copy, Debug)]
pub(super) enum Area {
    Rect(Rect),
    Circle(Pos, u32),
}

impl Area {
    pub(super) fn contains(self, pos: Pos) -> bool {
        match self {
            Area::Rect(rect) => rect.contains(pos),
            Area::Circle(centre, radius) => {
                distance_squared(centre, pos) <= i64::from(radius).pow(2)
            }
        }
    }
}

#[derive(Clone, Debug)]
pub(super) enum To {
    Player(Id),
    Viewers(Id),
    Area(usize, Area),
    Map(usize),
    InLayers(usize, Option<Area>, u32),
}

#[derive(Clone, Debug)]
pub(super) enum Op {
    Spawn {
        id: Id,
        kind: Kind,
        map: usize,
        pos: Pos,
        state: Vec<u8>,
    },
    Despawn(Id),
    Place(Id, Pos),
    PlaceAll(Vec<(Id, Pos)>),
    Teleport(Id, Pos),
    ChangeMap(Id, usize, Pos),
    Step {
        id: Id,
        mode: Mode,
        to: Pos,
        face: Face,
        dir: Option<Dir>,
        stale: bool,
    },
    Grant(Id, Mode, u32),
    SetTile(usize, Tile, bool),
    SetTileClass(usize, Tile, TileClass),
    Crosses(Id, Crosses),
    Girth(Id, u32),
    Seams(usize, Vec<i32>),
    State(Id, Vec<u8>),
    Send(To, Vec<u8>),
    Refresh(Id),
    Layers {
        id: Id,
        is_in: u32,
        sees: u32,
    },
    Pin {
        viewer: Id,
        id: Id,
        on: bool,
    },
    Radius(Id, Option<(i32, i32)>),
    FarVisible(Id, Option<i32>),
    Spectate(Id, Eye),
    Cap(Id, Option<usize>),
    Priority(Id, u8),
    Watch(Id, bool),
    WatchWithin(Id, u32, Kinds),
    PlaceAs(Id, Pos, Mode),
    Task(Id, Option<Task>),
    AddPortal(usize, Portal),
    RemovePortal(usize, &'static str),
    AddHazard(usize, Hazard),
    Detail(Id, bool),
    Budget(Id, Option<u32>),
    Attach(Id, Ride),
    Detach(Id),
    /// A spawn, place, teleport, change of map or step, with a pose.
    Posed(Box<Op>, Pose),
    Pose(Id, Option<i16>, Option<f32>),
    Slot(Id, Slot, Vec<u8>),
    Group(Id, u32),
    ShareSight(Id, bool),
    Wants(Id, Wants),
    Launch(Arrow),
    RemoveProjectile(usize, u64),
}

impl Model {
    /// Applies `op`, or gives none and changes nothing if the world must refuse it.
    pub(super) fn apply(&mut self, op: &Op) -> Option<()> {
        match op.clone() {
            Op::Spawn { id, kind, map, pos, state } => self.spawn(id, kind, map, pos, state)?,
            Op::Despawn(id) => self.despawn(id)?,
            Op::Place(id, _) | Op::PlaceAs(id, ..) if self.body(id)?.ride.is_some() => return None,
            Op::Place(id, pos) => self.shift(id, pos, Mode::Walk, None)?,
            Op::PlaceAs(id, pos, mode) => self.shift(id, pos, mode, None)?,
            Op::Task(id, task) => self.set_task(id, task)?,
            Op::AddPortal(map, portal) => self.grounds[map].portals.push(portal),
            Op::RemovePortal(map, name) => self.grounds[map].portals.retain(|it| it.name != name),
            Op::AddHazard(map, hazard) => self.grounds[map].hazards.push(hazard),
            Op::PlaceAll(moves) => {
                moves
                    .into_iter()
                    .try_for_each(|(id, pos)| self.shift(id, pos, Mode::Walk, None))?;
            }
            Op::Teleport(id, pos) => self.change_map(id, self.bodies.get(&id)?.map, pos)?,
            Op::ChangeMap(id, map, pos) => self.change_map(id, map, pos)?,
            Op::Step { stale: true, id, .. } => self.body(id).map(drop)?,
            Op::Step { id, mode, to, face, dir, .. } => {
                self.step(id, (mode, to), dir.map(|dir| (face, dir)), None)?
            }
            Op::Attach(id, ride) => self.attach(id, ride)?,
            Op::Detach(id) => self.detach(id)?,
            Op::Grant(id, Mode::Charge, range) => self.body(id)?.purse.charge = Some(range),
            Op::Grant(id, _, range) => self.body(id)?.purse.teleport = Some(range),
            Op::SetTile(map, tile, blocked) => {
                self.grounds[map].walls.entry(tile).or_insert((false, TileClass::Wall)).0 = blocked;
            }
            Op::SetTileClass(map, tile, TileClass::Ground) => {
                self.apply(&Op::SetTile(map, tile, false))?
            }
            Op::SetTileClass(map, tile, class) => {
                _ = self.grounds[map].walls.insert(tile, (true, class))
            }
            Op::Crosses(id, crosses) => self.body(id)?.crosses = crosses,
            Op::Girth(id, radius) => self.body(id)?.girth = radius,
            Op::Seams(..) => {}
            Op::Launch(arrow) => _ = self.shots.insert(self.last_shot, Shot::new(arrow)),
            Op::RemoveProjectile(map, id) => self.remove_shot(map, id),
            Op::Posed(op, pose) => self.apply_posed(&op, pose)?,
            Op::Pose(id, z, yaw) => self.set_pose(id, z, yaw)?,
            Op::Slot(id, slot, bytes) => self.body(id)?.fill(slot, bytes),
            Op::ShareSight(id, on) => self.body(id)?.added.shares_sight = on,
            Op::Group(id, group) => {
                let body = self.body(id)?;
                (body.added.group, body.lately.regrouped) = (group, true);
            }
            Op::Wants(id, wants) => {
                let body = self.body(id)?;
                (body.added.wants, body.lately.refreshed) = (wants, true);
            }
            Op::State(id, state) => {
                let body = self.body(id)?;
                (body.state, body.lately.restated) = (state, true);
            }
            Op::Send(to, bytes) => {
                let subject = match to {
                    To::Player(id) | To::Viewers(id) => {
                        Some(self.body(id).map(|it| (it.life, it.stay))?)
                    }
                    To::Area(..) | To::Map(_) | To::InLayers(..) => None,
                };
                self.messages.push(Sent { to, bytes, subject });
            }
            Op::Refresh(id) => self.body(id)?.lately.refreshed = true,
            Op::Layers { id, is_in, sees } => {
                let body = self.body(id)?;
                body.lately.was_in |= body.is_in;
                (body.is_in, body.sees) = (is_in, sees);
            }
            Op::Pin { viewer, id, on: true } => _ = self.body(viewer)?.pins.insert(id),
            Op::Pin { viewer, id, on: false } => _ = self.body(viewer)?.pins.remove(&id),
            Op::Radius(id, radius) => self.body(id)?.radius = radius,
            Op::FarVisible(id, far) => self.body(id)?.far = far,
            Op::Spectate(id, eye) => self.body(id)?.eye = eye,
            Op::Cap(id, cap) => self.body(id)?.cap = cap,
            Op::Priority(id, priority) => self.body(id)?.priority = priority,
            Op::Watch(id, _) | Op::WatchWithin(id, ..) => self.body(id).map(drop)?,
            Op::Detail(id, on) => self.body(id)?.detail = on,
            Op::Budget(id, budget) => self.body(id)?.budget = budget,
        }
        Some(())
    }

    fn apply_posed(&mut self, op: &Op, pose: Pose) -> Option<()> {
        let id = match *op {
            Op::Step { id, mode, to, face, dir, stale: false } => {
                return self.step(id, (mode, to), dir.map(|dir| (face, dir)), Some(pose));
            }
            Op::Spawn { id, .. }
            | Op::Place(id, _)
            | Op::Teleport(id, _)
            | Op::ChangeMap(id, ..) => id,
            _ => return self.apply(op),
        };
        self.apply(op)?;
        self.strike(id, Some(pose.z()), Some(pose.yaw()));
        self.lift_riders(id);
        Some(())
    }

    fn body(&mut self, id: Id) -> Option<&mut Body> {
        self.bodies.get_mut(&id)
    }

    fn spawn(&mut self, id: Id, kind: Kind, map: usize, pos: Pos, state: Vec<u8>) -> Option<()> {
        (!self.bodies.contains_key(&id) && self.grounds[map].contains(pos)).then_some(())?;
        self.stays += 1;
        let body = Body {
            kind,
            map,
            pos,
            block: self.grounds[map].block_of(pos),
            life: self.stays,
            stay: self.stays,
            state,
            is_in: 1,
            sees: 1,
            pins: BTreeSet::new(),
            radius: None,
            far: None,
            eye: Eye::Own,
            cap: None,
            priority: 0,
            detail: false,
            budget: None,
            crosses: Crosses::GROUND,
            girth: 0,
            purse: Purse::full(),
            ride: None,
            task: None,
            added: Default::default(),
            lately: Lately { arrived: true, ..Lately::default() },
        };
        self.bodies.insert(id, body);
        Some(())
    }

    fn despawn(&mut self, id: Id) -> Option<()> {
        [id].into_iter().chain(self.riders_of(id)).try_for_each(|it| self.detach(it))?;
        let gone = self.bodies.remove(&id)?;
        self.last_stays.insert(gone.life, gone.stay);
        for body in self.bodies.values_mut() {
            body.pins.remove(&id);
            if body.eye == Eye::Through(id) {
                body.eye = Eye::Lost;
            }
        }
        Some(())
    }

    pub(super) fn shift(
        &mut self,
        id: Id,
        to: Pos,
        mode: Mode,
        heading: Option<(Face, Dir)>,
    ) -> Option<()> {
        self.shift_alone(id, to, mode, heading)?;
        let lately = &self.bodies[&id].lately;
        let (mode, heading) = lately.moved?;
        let mode = if lately.teleported { Mode::Teleport } else { mode };
        self.lift_riders(id);
        self.carry(id, mode, heading)
    }

    pub(super) fn shift_alone(
        &mut self,
        id: Id,
        to: Pos,
        mode: Mode,
        heading: Option<(Face, Dir)>,
    ) -> Option<()> {
        let body = self.bodies.get_mut(&id)?;
        self.grounds[body.map].contains(to).then_some(())?;
        body.lately.began.get_or_insert(body.pos);
        body.pos = to;
        body.lately.moved = Some(match body.lately.moved {
            // A turn only changes where the move before it ends up looking.
            Some((earlier, looked)) if mode == Mode::Turn => {
                (earlier, looked.zip(heading).map(|((face, _), (_, dir))| (face, dir)))
            }
            _ => (mode, heading),
        });
        body.lately.teleported |= mode == Mode::Teleport;
        Some(())
    }

    pub(super) fn change_map(&mut self, id: Id, map: usize, pos: Pos) -> Option<()> {
        self.grounds[map].contains(pos).then_some(())?;
        self.detach(id)?;
        if self.bodies[&id].map == map {
            return self.shift(id, pos, Mode::Teleport, None);
        }
        self.land(id, map, pos);
        self.lift_riders(id);
        Some(())
    }

    /// Puts `id` on a map that is new to it.
    pub(super) fn land(&mut self, id: Id, map: usize, pos: Pos) {
        self.stays += 1;
        let body = self.bodies.get_mut(&id).unwrap();
        body.lately.teleported = false;
        let patrol = body.task.take_if(|it| matches!(it.0, Task::Patrol(_)));
        body.lately.routes_left += usize::from(patrol.is_some());
        (body.map, body.pos, body.stay, body.lately.arrived) = (map, pos, self.stays, true);
        (body.purse.charge, body.purse.teleport, body.lately.moved) = (None, None, None);
        if matches!(body.eye, Eye::At(_)) {
            body.eye = Eye::Lost;
        }
        self.strike(id, None, None);
        self.ferry(id);
    }
}
