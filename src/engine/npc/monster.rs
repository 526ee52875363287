//! The built-in behaviour.

use super::{Behaviour, Mind};
use crate::base::geom::{Dir, Pos};
use crate::base::limits;

/// How near it comes to the player that it chases: next to it, diagonally too, on 32 px tiles.
const STRIKING_DISTANCE: u32 = 48;
/// One thought in this many starts a stroll.
const RESTLESSNESS: u32 = 8;
/// The thoughts for which it ignores players after it found no way to one.
const SULK: u8 = 10;

/// Wanders around its home, chases the nearest player that it sees, and runs home when it has been
/// led too far.
#[derive(Clone, Debug)]
#[must_use]
pub struct Monster {
    wander: u32,
    chase: u32,
    leash: u32,
    doing: Doing,
    sulk: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Doing {
    Roaming,
    Chasing,
    Returning,
}

impl Monster {
    /// One that wanders 160 px from home, chases within 256 px, and turns back at 640 px.
    pub fn new() -> Monster {
        Monster { wander: 160, chase: 256, leash: 640, doing: Doing::Roaming, sulk: 0 }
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

    fn return_home(&mut self, me: &mut Mind<'_>) {
        self.doing = Doing::Returning;
        me.run_to(me.home());
    }

    fn pursue(&mut self, me: &mut Mind<'_>, prey: Pos) {
        self.doing = Doing::Chasing;
        let pos = me.pos();
        let distance = pos.distance(prey);
        if distance <= f64::from(STRIKING_DISTANCE) && me.can_walk(prey) {
            match Dir::towards(pos, prey) {
                Some(dir) if me.me().dir() != Some(dir) => me.turn(dir),
                _ => me.stop(),
            }
        } else if me.can_walk(prey) {
            let short = 1.0 - 0.75 * f64::from(STRIKING_DISTANCE) / distance;
            let part = |from: i32, to: i32| from + (f64::from(to - from) * short) as i32;
            me.run_to(Pos::new(part(pos.x, prey.x), part(pos.y, prey.y)));
        } else {
            me.run_to(prey);
        }
    }

    fn stroll(&self, me: &mut Mind<'_>) {
        if self.wander > 0 && !me.is_walking() && me.random(RESTLESSNESS) == 0 {
            let home = me.home();
            let mut offset = || me.random(2 * self.wander + 1) as i32 - self.wander as i32;
            let to = Pos::new(home.x + offset(), home.y + offset());
            // A stroll is not worth a search, unless a chase has left it behind a wall.
            if me.can_walk(to) || me.pos().chebyshev(home) > self.wander {
                me.walk_to(to);
            }
        }
    }
}

impl Default for Monster {
    fn default() -> Monster {
        Monster::new()
    }
}

impl Behaviour for Monster {
    fn think(&mut self, me: &mut Mind<'_>) {
        match self.doing {
            Doing::Returning if me.is_walking() => return,
            Doing::Returning => self.doing = Doing::Roaming,
            Doing::Chasing if me.is_stuck() => self.sulk = SULK,
            Doing::Chasing if me.pos().distance(me.home()) > f64::from(self.leash) => {
                return self.return_home(me);
            }
            Doing::Chasing | Doing::Roaming => {}
        }
        let is_alert = self.chase > 0 && self.sulk == 0;
        self.sulk = self.sulk.saturating_sub(1);
        match is_alert.then(|| me.nearest_player(self.chase)).flatten() {
            Some(prey) => self.pursue(me, prey.pos()),
            None if self.doing == Doing::Chasing => self.return_home(me),
            None => self.stroll(me),
        }
    }
}
