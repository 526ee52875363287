//! The built-in behaviour.

use super::mind::{Behaviour, Mind};
use super::way::Obstacle;
use crate::base::geom::{Dir, Pos};
use crate::base::limits;
use crate::engine::sight::Found;

/// How near it comes to the player that it chases: next to it, diagonally too, on 32 px tiles.
pub(super) const STRIKING_DISTANCE: u32 = 48;
/// How far apart the spots around a player are. Two rings of them lie within striking distance.
const SPACING: i32 = 16;
/// One thought in this many starts a stroll.
const RESTLESSNESS: u32 = 8;
/// The thoughts for which it ignores a player to which it found no way.
const SULK: u8 = 10;
/// The most players that it remembers having given up.
const MEMORY: usize = 16;

/// Wanders around its home, chases the nearest player that it sees and can reach, and runs home when
/// it has been led too far or has lost its prey.
///
/// An entity of [`Kind::Monster`](crate::Kind::Monster) with this behaviour keeps out of safe zones,
/// walks out of one that it was put in, and leaves the players in them alone. One that was spawned in a
/// safe zone may walk in them.
#[derive(Clone, Debug)]
#[must_use]
pub struct Monster {
    wander: u32,
    chase: u32,
    leash: u32,
    doing: Doing,
    given_up: Vec<GivenUp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Doing {
    Roaming,
    Chasing(Chase),
    Returning,
    /// Roaming where the way home was closed, and trying it again now and then.
    Stranded,
    /// Wherever a task of the game's has left it.
    Released,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Chase {
    prey: u64,
    prey_at: Pos,
    began_at: Pos,
    /// Where the monster last had its prey in range. The way round a wall may lead out of range.
    in_range_at: Pos,
}

/// A player that it would chase in vain, until the player moves or a door does.
#[derive(Clone, Copy, Debug)]
struct GivenUp {
    prey: u64,
    at: Pos,
    last_door: u64,
    /// The thoughts until it tries again anyway. None if trying meant running there and back.
    thoughts_left: Option<u8>,
}

pub(super) fn is_within(a: Pos, b: Pos, px: u32) -> bool {
    a.distance_squared(b) <= u64::from(px).pow(2)
}

impl Monster {
    /// One that wanders 160 px from home, chases within 256 px, and turns back at 640 px.
    pub fn new() -> Monster {
        Monster { wander: 160, chase: 256, leash: 640, doing: Doing::Roaming, given_up: Vec::new() }
    }

    /// How far from home it strolls on each axis; 0 to stand still.
    pub fn wander(self, px: u32) -> Monster {
        Monster { wander: px.min(limits::MAP_SIDE), ..self }
    }

    /// How near a player must be for a chase; 0 for a peaceful monster.
    pub fn chase(self, px: u32) -> Monster {
        Monster { chase: px, ..self }
    }

    /// How far from home it gives up a chase.
    pub fn leash(self, px: u32) -> Monster {
        Monster { leash: px, ..self }
    }

    fn is_fair_game(&self, me: &Mind<'_>, player: Found) -> bool {
        let is_given_up = |it: &GivenUp| {
            it.prey == player.id() && is_within(it.at, player.pos(), STRIKING_DISTANCE)
        };
        !me.is_sheltered(player.pos())
            && !self.given_up.iter().any(is_given_up)
            && me.has_path_to(player.pos())
    }

    /// A new chase must be able to end within the leash.
    fn notice(&self, me: &Mind<'_>, suits: impl Fn(Found) -> bool) -> Option<Found> {
        let reach = self.leash.saturating_add(STRIKING_DISTANCE);
        let is_prey = |player: Found| {
            is_within(player.pos(), me.home(), reach)
                && self.is_fair_game(me, player)
                && suits(player)
        };
        (self.chase > 0).then(|| me.nearest_noticed(self.chase, is_prey)).flatten()
    }

    fn begin_chase(&mut self, me: &mut Mind<'_>, prey: Found) {
        let (pos, prey_at) = (me.pos(), prey.pos());
        let chase = Chase { prey: prey.id(), prey_at, began_at: pos, in_range_at: pos };
        self.doing = Doing::Chasing(chase);
        pursue(me, prey_at, true);
    }

    fn go_on_chasing(&mut self, me: &mut Mind<'_>, mut chase: Chase) {
        let pos = me.pos();
        let is_past_leash = !is_within(pos, me.home(), self.leash);
        if is_past_leash || me.stuck_at == Some(Obstacle::Ground) {
            self.give_up(me, chase);
        }
        if is_past_leash {
            return self.return_home(me);
        }
        let is_prey = |player: Found| player.id() == chase.prey && self.is_fair_game(me, player);
        let kept = [pos, chase.in_range_at]
            .into_iter()
            .find_map(|centre| Some((me.nearest_seen(centre, self.chase, is_prey)?, centre)));
        let Some((prey, in_range_at)) = kept else {
            return match self.notice(me, |_| true) {
                Some(other) => self.begin_chase(me, other),
                None => self.return_home(me),
            };
        };
        // Only a straight way is sure to be shorter. Between two detours it could turn for ever.
        let is_better = |other: Found| {
            let is_nearer = other.pos().distance_squared(pos) < prey.pos().distance_squared(pos);
            other.id() != prey.id()
                && (is_nearer || me.stuck_at.is_some())
                && me.has_straight_way_to(other.pos())
        };
        if let Some(other) = self.notice(me, is_better) {
            return self.begin_chase(me, other);
        }
        let has_moved = std::mem::replace(&mut chase.prey_at, prey.pos()) != prey.pos();
        self.doing = Doing::Chasing(Chase { in_range_at, ..chase });
        pursue(me, prey.pos(), has_moved);
    }

    fn give_up(&mut self, me: &Mind<'_>, chase: Chase) {
        if self.given_up.len() == MEMORY {
            self.given_up.remove(0);
        }
        self.given_up.push(GivenUp {
            prey: chase.prey,
            at: chase.prey_at,
            last_door: me.way.ground.last_door(),
            thoughts_left: (me.pos() == chase.began_at).then_some(SULK),
        });
    }

    fn forget(&mut self, me: &Mind<'_>) {
        self.given_up.retain_mut(|it| {
            it.thoughts_left = it.thoughts_left.map(|left| left - 1);
            it.thoughts_left != Some(0) && it.last_door == me.way.ground.last_door()
        });
    }

    fn return_home(&mut self, me: &mut Mind<'_>) {
        self.doing = Doing::Returning;
        me.run_to(me.home());
    }

    fn roam(&mut self, me: &mut Mind<'_>) {
        if let Some(prey) = self.notice(me, |_| true) {
            return self.begin_chase(me, prey);
        }
        if me.is_walking() || me.random(RESTLESSNESS) != 0 {
            return;
        }
        let home = me.home();
        let is_astray = me.pos().chebyshev(home) > self.wander;
        if let Some(exit) = me.way_out_of_safe_zone() {
            me.run_to(exit);
        } else if self.doing == Doing::Stranded && is_astray {
            self.return_home(me);
        } else if self.wander > 0 {
            let mut offset = || me.random(2 * self.wander + 1) as i32 - self.wander as i32;
            let to = Pos::new(home.x + offset(), home.y + offset());
            // A stroll is not worth a search, unless it has been left behind a wall.
            if me.way.is_open_to(to) || is_astray {
                me.walk_to(to);
            }
        }
    }
}

/// Beside the spot will do, if an actor or a safe zone is on it.
pub(super) fn has_reached(me: &Mind<'_>, spot: Pos) -> bool {
    let way = &me.way;
    me.pos() == spot || me.is_beside(spot) && way.obstacle_on(way.terrain().tile_of(spot)).is_some()
}

pub(super) fn pursue(me: &mut Mind<'_>, prey: Pos, has_moved: bool) {
    let pos = me.pos();
    let is_in_reach = is_within(pos, prey, STRIKING_DISTANCE) && me.can_walk(prey);
    if me.way.crowd.is_some() {
        // Occupancy spreads the chasers, and ends the run beside the prey.
        return if is_in_reach || me.is_beside(prey) { face(me, prey) } else { me.run_to(prey) };
    }
    let is_taking_a_spot = me.target.is_some_and(|it| is_within(it, prey, STRIKING_DISTANCE));
    if is_in_reach && is_taking_a_spot && !has_moved && me.target != Some(prey) {
        return;
    }
    if is_in_reach {
        return match free_spot(me, prey) {
            Some(spot) => me.run_to(spot),
            None => face(me, prey),
        };
    }
    if !me.has_straight_way_to(prey) {
        return me.run_to(prey);
    }
    let short = 1.0 - 0.75 * f64::from(STRIKING_DISTANCE) / pos.distance(prey);
    let part = |from: i32, to: i32| from + (f64::from(to - from) * short) as i32;
    let near = Pos::new(part(pos.x, prey.x), part(pos.y, prey.y));
    me.run_to(if me.way.is_open_to(near) { near } else { prey });
}

pub(super) fn face(me: &mut Mind<'_>, prey: Pos) {
    match Dir::towards(me.pos(), prey) {
        Some(dir) if me.me().dir() != Some(dir) => me.turn(dir),
        _ => me.stop(),
    }
}

/// Another spot around `prey`, if it shares its own. Of two on one spot, the lower id stays.
fn free_spot(me: &mut Mind<'_>, prey: Pos) -> Option<Pos> {
    const ELBOW_ROOM: u32 = SPACING as u32 * 3 / 4;
    let (id, mut must_yield) = (me.me().id(), false);
    me.for_each_fellow(me.pos(), ELBOW_ROOM, |other| must_yield |= other.id() < id);
    if !must_yield {
        return None;
    }
    let mut spots: [Option<Pos>; 25] = std::array::from_fn(|index| {
        let (dx, dy) = (index as i32 % 5 - 2, index as i32 / 5 - 2);
        Some(Pos::new(prey.x + dx * SPACING, prey.y + dy * SPACING)).filter(|&spot| spot != prey)
    });
    me.for_each_fellow(prey, STRIKING_DISTANCE + ELBOW_ROOM, |other| {
        for spot in &mut spots {
            spot.take_if(|spot| is_within(*spot, other.pos(), ELBOW_ROOM));
        }
    });
    // At random, or all that share a spot would pick the same next one.
    spots.rotate_left(me.random(25) as usize);
    let (terrain, rules) = (me.way.terrain(), me.way.rules);
    let is_usable =
        |&spot: &Pos| me.way.is_open_to(spot) && terrain.is_clear(spot, prey, rules.cut_corners);
    spots.into_iter().flatten().find(is_usable)
}

impl Default for Monster {
    fn default() -> Monster {
        Monster::new()
    }
}

impl Behaviour for Monster {
    fn think(&mut self, me: &mut Mind<'_>) {
        me.shun_safe_zones();
        self.forget(me);
        if self.doing == Doing::Returning && !me.is_walking() {
            if me.is_stuck() {
                self.doing = Doing::Stranded;
            } else if has_reached(me, me.home()) {
                self.doing = Doing::Roaming;
            }
        }
        match self.doing {
            Doing::Roaming | Doing::Stranded => self.roam(me),
            Doing::Chasing(chase) => self.go_on_chasing(me, chase),
            // Again, since a knock-back may have ended the run.
            Doing::Returning => self.return_home(me),
            Doing::Released => match self.notice(me, |_| true) {
                Some(prey) => self.begin_chase(me, prey),
                None if me.pos().chebyshev(me.home()) > self.wander => self.return_home(me),
                None => self.doing = Doing::Roaming,
            },
        }
        if matches!(self.doing, Doing::Chasing(_) | Doing::Returning) {
            me.stay_awake();
        }
    }

    fn task_ended(&mut self) {
        self.doing = Doing::Released;
    }

    fn save(&self, bytes: &mut Vec<u8>) -> Option<&'static str> {
        let Monster { wander, chase, leash, doing, given_up } = self;
        let put_pos = |bytes: &mut Vec<u8>, pos: Pos| {
            bytes.extend([pos.x, pos.y].map(i32::to_le_bytes).as_flattened())
        };
        bytes.extend([*wander, *chase, *leash].map(u32::to_le_bytes).as_flattened());
        match *doing {
            Doing::Roaming => bytes.push(0),
            Doing::Returning => bytes.push(1),
            Doing::Stranded => bytes.push(2),
            Doing::Released => bytes.push(4),
            Doing::Chasing(Chase { prey, prey_at, began_at, in_range_at }) => {
                bytes.push(3);
                bytes.extend(prey.to_le_bytes());
                [prey_at, began_at, in_range_at].into_iter().for_each(|pos| put_pos(bytes, pos));
            }
        }
        bytes.push(given_up.len() as u8);
        for &GivenUp { prey, at, last_door, thoughts_left } in given_up {
            bytes.extend(prey.to_le_bytes());
            put_pos(bytes, at);
            bytes.extend(last_door.to_le_bytes());
            bytes.push(thoughts_left.unwrap_or(0));
        }
        Some(Monster::SAVED_AS)
    }
}

impl Monster {
    pub(crate) const SAVED_AS: &str = "nearcast.monster";

    /// How far it wanders, chases and can be led.
    pub(crate) fn ranges(&self) -> (u32, u32, u32) {
        (self.wander, self.chase, self.leash)
    }

    /// The monster whose [`Behaviour::save`] wrote these bytes, for a behaviour that wraps one.
    pub fn restore(mut bytes: &[u8]) -> Option<Monster> {
        fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
            bytes.split_off(..N)?.try_into().ok()
        }
        let small = |bytes: &mut &[u8]| take(bytes).map(u32::from_le_bytes);
        let big = |bytes: &mut &[u8]| take(bytes).map(u64::from_le_bytes);
        let axis = |bytes: &mut &[u8]| Some(small(bytes)?.min(limits::MAP_SIDE) as i32);
        let pos = |bytes: &mut &[u8]| Some(Pos::new(axis(bytes)?, axis(bytes)?));
        let it = &mut bytes;
        let mut monster = Monster::new().wander(small(it)?).chase(small(it)?).leash(small(it)?);
        monster.doing = match take(it)? {
            [0] => Doing::Roaming,
            [1] => Doing::Returning,
            [2] => Doing::Stranded,
            [3] => Doing::Chasing(Chase {
                prey: big(it)?,
                prey_at: pos(it)?,
                began_at: pos(it)?,
                in_range_at: pos(it)?,
            }),
            [4] => Doing::Released,
            _ => return None,
        };
        let [count] = take(it).filter(|&[count]| usize::from(count) <= MEMORY)?;
        for _ in 0..count {
            let (prey, at, last_door, [left]) = (big(it)?, pos(it)?, big(it)?, take(it)?);
            monster.given_up.push(GivenUp {
                prey,
                at,
                last_door,
                thoughts_left: (left > 0).then_some(left),
            });
        }
        Some(monster)
    }
}
