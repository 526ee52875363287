//! What each op about an entity must lead to, by the documented rules alone.
//!
//! An op whose outcome depends on timing has no forecast, and the game leaves it out. So any list of
//! ops can be played and checked, which lets a failing one be shrunk.

use super::arena::{Arena, TILE};
use super::ledger::{Fact, LOOKOUTS, Life, Looks, Outlook, Spot, Track, digest, digest_of_slot};
use super::seats::Seats;
use crate::base::entity::{Entity, Kind, MapId, Mode, Reason, Step};
use crate::base::geom::Pos;
use crate::base::limits;
use crate::base::pose::{Posing, Yaw};
use crate::base::slot::Slot;
use crate::base::task::Goal;
use crate::base::tile_class::{Crosses, TileClass};
use crate::engine::cells::Eye;
use crate::engine::op::{EntityOp, Setting, Spawn};

/// The walk and run speeds that the game keeps to, in px/s.
pub(super) const SPEEDS: std::ops::RangeInclusive<u16> = 160..=400;
/// In px: what the allowance for steps surely covers at the lowest speed, and surely not at the highest.
const STAMINA: (u32, u32) = (170, 600);
/// In px: what a walker covers in one beat at the lowest speed, with room to spare.
pub(super) const STRIDE: i32 = 16;
/// An id gets no more commands while this many of its facts are open.
const MOST_OPEN: usize = 64;
/// Reset numbers only rise from 0.
pub(super) const STALE_RESET: u32 = u32::MAX;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Grant {
    #[default]
    None,
    Range(u32),
    /// It may have run out.
    Unknown,
}

/// What the game keeps of one id, beside its track.
#[derive(Clone, Copy, Default)]
pub(super) struct Role {
    pub(super) entity: Option<Entity>,
    pub(super) is_actor: bool,
    pub(super) respawns: bool,
    home: Pos,
    pub(super) home_pose: (i16, Option<Yaw>),
    /// The map whose safe zone it entered last.
    bound_to: Option<usize>,
    /// It entered that zone when it could not have stood in the middle.
    is_bound_elsewhere: bool,
    pub(super) has_spectated: bool,
    pub(super) speeds: (u16, u16),
    pub(super) is_rooted: bool,
    pub(super) crosses: Crosses,
    pub(super) body: u32,
    /// Its last task, and whom that names. The world may have ended one that names anyone.
    pub(super) task: Option<(Goal, Option<Entity>)>,
    /// The px that it has stepped in this life.
    stepped: u32,
    /// For a charge and for a teleport.
    pub(super) grants: [Grant; 2],
}

/// An event that an entity's commands must cause.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Outcome {
    Echo(u64),
    /// An echo that comes before the events of a new watch.
    NewWatch,
    Moved(Pos),
    Corrected(Reason),
    Refused,
    Arrived,
    Respawned,
    Attached,
    Detached,
}

/// An entity as an op leaves it.
pub(super) struct Forecast {
    pub(super) role: Role,
    pub(super) facts: Vec<Fact>,
    pub(super) outcomes: Vec<Outcome>,
}

/// What is known when an op for `id` is given.
pub(super) struct Foresight<'a> {
    pub(super) id: usize,
    pub(super) players: usize,
    pub(super) roles: &'a [Role],
    pub(super) tracks: &'a [Track],
    pub(super) maps: &'a [MapId],
    pub(super) arenas: &'a [Arena],
    pub(super) seats: &'a Seats,
}

impl Foresight<'_> {
    pub(super) fn spawn(&self, spawn: &Spawn) -> Option<Forecast> {
        let (last, speeds) = (self.last(), (spawn.speeds.walk, spawn.speeds.run));
        let is_cast_right = (spawn.kind == Kind::Player) == self.is_player();
        (self.roles[self.id].entity.is_none() && is_cast_right && are_usual(speeds))
            .then_some(())?;
        let (is_actor, respawns) = (spawn.kind.is_actor(), spawn.respawn_after.is_some());
        let role = Role {
            is_actor,
            respawns,
            speeds,
            crosses: spawn.crosses,
            body: spawn.body,
            ..Role::default()
        };
        let mut born = last.gone();
        born.life += 1;
        born.kind = spawn.kind as u8;
        (born.slots, born.group) = Default::default();
        (born.z, born.yaw) = (spawn.pose.z, Some(spawn.pose.yaw));
        born.state = digest(spawn.state.as_deref().unwrap_or_default());
        born.looks = Looks { is_in: spawn.layers.0, sees: spawn.layers.1, ..Looks::default() };
        let mut next = Forecast { role, facts: Vec::new(), outcomes: Vec::new() };
        self.arrive(&mut next, born, Spot { map: self.number_of(spawn.map)?, pos: spawn.pos })?;
        Some(next)
    }

    pub(super) fn has_room(&self) -> bool {
        self.tracks.get(self.id).is_some_and(|it| it.open_facts() < MOST_OPEN)
    }

    /// Whether it can be given a command, or be carried.
    pub(super) fn is_free(&self) -> bool {
        self.has_room() && !self.last().is_awaited
    }

    /// For the entity alone, as if it rode nothing.
    pub(super) fn op(&self, op: &EntityOp) -> Option<Forecast> {
        let (role, last) = (self.roles[self.id], self.last());
        let here = last.spot.filter(|_| !last.is_awaited)?;
        let mut next = Forecast { role, facts: Vec::new(), outcomes: Vec::new() };
        match *op {
            // Where one that may not cross the ground ends up depends on the doors.
            EntityOp::Kill | EntityOp::Recall | EntityOp::KnockBack(..) | EntityOp::WalkTo(_)
                if !role.crosses.contains(TileClass::Ground) =>
            {
                return None;
            }
            EntityOp::Kill if role.respawns => {
                let mut back = self.landed(last.gone(), Spot { pos: role.home, ..here })?;
                back.is_awaited = true;
                (back.z, back.yaw) = role.home_pose;
                next.facts.extend([last.gone(), back]);
                next.outcomes.push(Outcome::Respawned);
                (next.role.grants, next.role.is_rooted, next.role.task) = Default::default();
            }
            EntityOp::Kill | EntityOp::Despawn => {
                next.role.entity = None;
                next.facts.push(last.gone());
            }
            EntityOp::Step(step) => self.step(&mut next, here, &step)?,
            EntityOp::Teleport(pos, _) => self.jump(&mut next, Spot { pos, ..here })?,
            EntityOp::Move(pos, gait, _) if gait.mode == Mode::Teleport => {
                self.jump(&mut next, Spot { pos, ..here })?
            }
            EntityOp::Place(pos, _) | EntityOp::PlaceAs(pos, ..) | EntityOp::Move(pos, ..) => {
                next.facts.push(self.walked(here, pos)?)
            }
            EntityOp::ChangeMap(map, pos, _) => {
                self.jump(&mut next, Spot { map: self.number_of(map)?, pos })?
            }
            EntityOp::Recall if role.has_spectated || role.is_bound_elsewhere => return None,
            EntityOp::Recall => match role.bound_to {
                Some(map) => self.jump(&mut next, Spot { map, pos: self.arenas[map].middle() })?,
                None => next.outcomes.push(Outcome::Refused),
            },
            EntityOp::KnockBack(dir, distance) => {
                let ((dx, dy), distance) = (dir.offset(), i32::from(u16::try_from(distance).ok()?));
                let to = Pos::new(here.pos.x + dx * distance, here.pos.y + dy * distance);
                next.facts.push(self.walked(here, to)?);
                next.outcomes.push(Outcome::Moved(to));
            }
            EntityOp::WalkTo(to) => {
                (!role.is_rooted && length(here.pos, to) <= STRIDE as u32).then_some(())?;
                let mut there = self.walked(here, to)?;
                (there.is_awaited, there.yaw) = (true, None);
                next.facts.push(there);
                next.outcomes.extend([Outcome::Moved(to), Outcome::Arrived]);
            }
            EntityOp::SetTask(None) => next.role.task = None,
            // Where any other leads depends on which tick it begins in. These move nobody.
            EntityOp::SetTask(Some(ref task)) => {
                match (task.goal, task.other) {
                    (Goal::Stop, None) => {}
                    (Goal::Face, None) => next.outcomes.push(Outcome::Moved(here.pos)),
                    (Goal::Follow, Some(other)) if task.distance == limits::MAP_SIDE => {
                        // However near it is, it would set out to get round a wall.
                        self.life_of(other)
                            .filter(|_| self.arenas.iter().all(|it| !it.has_wall))?;
                    }
                    _ => return None,
                }
                next.role.task = Some((task.goal, task.other));
            }
            EntityOp::Grant(mode, range, ms) => {
                next.role.grants[grant_for(mode)?] =
                    ms.map_or(Grant::Range(range), |_| Grant::Unknown)
            }
            EntityOp::Pin(other, on) => {
                let pins = self.pins(self.life_of(other)?, on)?;
                next.facts.push(self.looking(|it| it.pins = pins));
            }
            EntityOp::Spectate(eye) => {
                let eye = match eye {
                    _ if !self.is_player() => return None,
                    Eye::Own => Outlook::Own,
                    Eye::At(pos) => {
                        Outlook::At(self.arenas[here.map].whole().contains(pos).then_some(pos)?)
                    }
                    Eye::Through(other) => Outlook::Through(self.life_of(other)?),
                };
                next.role.has_spectated = true;
                next.facts.push(self.looking(|it| it.eye = eye));
            }
            EntityOp::Refresh | EntityOp::Wants(_) if self.is_player() => {
                let mut refreshed = last;
                refreshed.refreshes += 1;
                next.facts.push(refreshed);
            }
            EntityOp::Set(ref setting) => self.set(&mut next, setting)?,
            EntityOp::Correct(_) | EntityOp::Detach => {}
            EntityOp::Attach(_) => return None,
            EntityOp::Refresh | EntityOp::Wants(_) | EntityOp::Leave => {
                next.outcomes.push(Outcome::Refused)
            }
        }
        match *op {
            EntityOp::Place(_, posing)
            | EntityOp::PlaceAs(.., posing)
            | EntityOp::Teleport(_, posing)
            | EntityOp::ChangeMap(.., posing)
            | EntityOp::Move(.., posing) => self.pose(&mut next, posing),
            EntityOp::Step(step) if matches!(next.outcomes[..], [Outcome::Moved(_)]) => {
                self.pose(&mut next, step.posing)
            }
            EntityOp::SetTask(Some(ref task)) => {
                let yaw = task.dir.map(|dir| Yaw::towards(Pos::default(), dir.offset().into()));
                self.pose(&mut next, Posing { z: None, yaw })
            }
            EntityOp::Set(Setting::SetPose { z, yaw }) if next.outcomes.is_empty() => {
                self.pose(&mut next, Posing { z, yaw })
            }
            _ => {}
        }
        Some(next)
    }

    /// Has the move that ends `next`, or else one on the spot, change the pose.
    fn pose(&self, next: &mut Forecast, posing: Posing) {
        let last = self.last();
        let mut fact = next.facts.last().copied().unwrap_or(last);
        if posing.keeps_all() || !fact.spot.is_some_and(|it| self.arenas[it.map].has_poses) {
            return;
        }
        fact.z = posing.z.unwrap_or(fact.z);
        fact.yaw = posing.yaw.or(fact.yaw).filter(|_| last.looks.seat.is_none());
        if fact.stay != last.stay {
            next.role.home_pose = (fact.z, fact.yaw);
        }
        next.facts.pop();
        next.facts.push(fact);
    }

    fn set(&self, next: &mut Forecast, setting: &Setting) -> Option<()> {
        let mut fact = self.last();
        let (looks, small) = (&mut fact.looks, |it: u32| it.min(u16::MAX.into()) as u16);
        match *setting {
            Setting::SetCap { .. } | Setting::SetDetail { .. } | Setting::SetBudget { .. }
                if !self.is_player() =>
            {
                next.outcomes.push(Outcome::Refused)
            }
            Setting::SetSpeeds { walk, run } => {
                next.role.speeds = are_usual((walk, run)).then_some((walk, run))?
            }
            Setting::Root { on } => next.role.is_rooted = on,
            Setting::SetCrosses { crosses } => next.role.crosses = crosses,
            Setting::SetBody { radius } => next.role.body = radius,
            Setting::SetState { ref state } => fact.state = digest(state),
            Setting::SetSlot { readers, number, ref state } => {
                let index = Fact::SLOTS.iter().position(|&it| it == Slot::new(readers, number))?;
                fact.slots[index] = digest_of_slot(state);
            }
            Setting::SetGroup { group } => fact.group = group,
            Setting::SetPose { z, .. } => {
                if !self.arenas[fact.spot?.map].has_poses || z.is_some() && looks.seat.is_some() {
                    next.outcomes.push(Outcome::Refused)
                }
            }
            Setting::SetLayers { is_in, sees } => (looks.is_in, looks.sees) = (is_in, sees),
            Setting::SetRadius { blocks } => looks.radius = blocks.map(|(x, y)| [x, y].map(small)),
            Setting::SetFarVisible { blocks } => looks.far = blocks.map(small),
            Setting::ShareSight { on } => {
                looks.shares_sight = (self.id < LOOKOUTS).then_some(on)?
            }
            Setting::Watch { on, range, kinds } => {
                (looks.watches, looks.focus) = (on, if on { (range, kinds) } else { (0, None) })
            }
            Setting::SetCap { cap } => looks.cap = cap.map(small),
            Setting::SetPriority { priority } => looks.has_priority = priority > 0,
            Setting::SetDetail { on } => looks.has_detail = on,
            Setting::SetBudget { budget } => looks.has_budget = budget.is_some(),
        }
        next.facts.push(fact);
        Some(())
    }

    fn step(&self, next: &mut Forecast, here: Spot, step: &Step) -> Option<()> {
        if let Some(reset) = step.reset {
            return (reset == STALE_RESET).then_some(());
        }
        let (role, to, distance) = (&mut next.role, step.to, length(here.pos, step.to));
        let grant = grant_for(step.mode).map(|index| role.grants[index]);
        let z = step.posing.z.filter(|_| self.arenas[here.map].has_poses);
        let rise = z.map_or(0, |z| u32::from(z.abs_diff(self.last().z)));
        let distance_in_all = distance.max(rise);
        let refusal = match grant {
            _ if !self.arenas[here.map].whole().contains(to) => Some(Reason::Outside),
            Some(Grant::Unknown) => return None,
            Some(Grant::None) => Some(Reason::NotGranted),
            _ if distance > 0 && (role.is_rooted || step.mode == Mode::Turn) => {
                Some(Reason::TooFar)
            }
            _ if rise > 0 && role.is_rooted => Some(Reason::TooFar),
            Some(Grant::Range(range)) => (distance_in_all > range).then_some(Reason::TooFar),
            None if distance > STAMINA.1 => Some(Reason::TooFar),
            None if role.stepped + distance > STAMINA.0 => return None,
            None => None,
        };
        let tile = |pos: Pos| (pos.x / TILE, pos.y / TILE);
        let is_aground = !role.crosses.contains(TileClass::Ground)
            && (step.mode == Mode::Teleport || tile(to) != tile(here.pos));
        let arena = &self.arenas[here.map];
        if refusal.is_none() && (!arena.yard().contains(to) || arena.parts(here.pos, to)) {
            return None;
        }
        if let Some(reason) = refusal.or(is_aground.then_some(Reason::Blocked)) {
            next.outcomes.push(Outcome::Corrected(reason));
            return Some(());
        }
        match grant_for(step.mode) {
            Some(index) => role.grants[index] = Grant::None,
            None => role.stepped += distance,
        }
        next.outcomes.push(Outcome::Moved(to));
        match step.mode {
            Mode::Teleport => self.jump(next, Spot { pos: to, ..here })?,
            _ if distance == 0 => {}
            _ => next.facts.push(self.walked(here, to)?),
        }
        Some(())
    }

    /// A teleport, to any map.
    pub(super) fn jump(&self, next: &mut Forecast, to: Spot) -> Option<()> {
        let last = self.last();
        if last.is_on(to.map) {
            next.facts.push(self.landed(last, to)?);
            return Some(());
        }
        next.facts.push(last.gone());
        next.role.grants = Default::default();
        let mut traveller = last.gone();
        if let Outlook::At(_) = traveller.looks.eye {
            traveller.looks.eye = Outlook::Body;
        }
        self.arrive(next, traveller, to)
    }

    fn arrive(&self, next: &mut Forecast, fact: Fact, at: Spot) -> Option<()> {
        let landed = self.landed(fact, at)?;
        next.facts.push(landed);
        (next.role.home, next.role.home_pose) = (at.pos, (landed.z, landed.yaw));
        if self.arenas[at.map].is_safe && self.is_player() {
            next.role.bound_to = Some(at.map);
            next.role.is_bound_elsewhere = !next.role.crosses.contains(TileClass::Ground);
        }
        Some(())
    }

    pub(super) fn landed(&self, fact: Fact, at: Spot) -> Option<Fact> {
        self.is_fresh(at).then(|| fact.landed(at, &self.arenas[at.map]))
    }

    pub(super) fn walked(&self, from: Spot, pos: Pos) -> Option<Fact> {
        (self.is_fresh(Spot { pos, ..from }) && !self.arenas[from.map].parts(from.pos, pos))
            .then(|| self.tracks[self.id].walked(pos, &self.arenas[from.map]))
    }

    /// A position must tell its fact from the id's other open ones.
    fn is_fresh(&self, spot: Spot) -> bool {
        self.arenas[spot.map].yard().contains(spot.pos)
            && !self.arenas[spot.map].parts(spot.pos, spot.pos)
            && !self.tracks[self.id].has_been_at(spot.pos)
    }

    fn pins(&self, other: Life, on: bool) -> Option<[Option<Life>; 3]> {
        // The pin of an earlier life can make way once nothing shows that life any more.
        let matters = |&(id, life): &Life| self.tracks[id as usize].at(0).any(|it| it.life == life);
        let mut pins =
            self.last().looks.pins.map(|pin| pin.filter(|it| *it != other && matters(it)));
        if on {
            *pins.iter_mut().find(|pin| pin.is_none())? = Some(other);
        }
        Some(pins)
    }

    pub(super) fn looking(&self, change: impl FnOnce(&mut Looks)) -> Fact {
        let mut fact = self.last();
        change(&mut fact.looks);
        fact
    }

    pub(super) fn life_of(&self, other: Entity) -> Option<Life> {
        let id = other.id() as usize;
        (id != self.id && self.roles.get(id)?.entity == Some(other))
            .then(|| (id as u32, self.tracks[id].last().life))
    }

    fn number_of(&self, map: MapId) -> Option<usize> {
        self.maps.iter().position(|&it| it == map)
    }

    pub(super) fn last(&self) -> Fact {
        self.tracks[self.id].last()
    }

    fn is_player(&self) -> bool {
        self.id < self.players
    }
}

pub(super) fn grant_for(mode: Mode) -> Option<usize> {
    [Mode::Charge, Mode::Teleport].iter().position(|&it| it == mode)
}

fn are_usual((walk, run): (u16, u16)) -> bool {
    SPEEDS.contains(&walk) && SPEEDS.contains(&run)
}

fn length(from: Pos, to: Pos) -> u32 {
    from.x.abs_diff(to.x).max(from.y.abs_diff(to.y))
}
