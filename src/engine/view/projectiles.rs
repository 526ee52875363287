//! Projectiles, for the clients that ask. A client is told of one when the blocks of its leg first touch
//! the window, and then nothing until it is gone. It is never told whose it is. Where walls hide,
//! it holds a projectile only while that is out from behind them, so its end gives away no hidden victim.

use super::picture::Picture;
use crate::base::geom::Pos;
use crate::base::projectile::ProjectileId;
use crate::engine::cells::{Flight, Grid, Scene, Shelves, Window};
use crate::engine::sight::{Lens, Vantage, shares_layer};
use crate::wire::Draft;
use crate::wire::generated::frame::Projectile;

/// What a viewer's frame is made from.
#[derive(Clone, Copy)]
pub(super) struct Outlook<'a> {
    pub(super) picture: &'a Picture,
    pub(super) grid: &'a Grid,
    pub(super) tick_ms: u32,
    pub(super) lens: Lens,
    /// Only where walls hide.
    pub(super) vantage: Option<Vantage<'a>>,
}

impl Outlook<'_> {
    fn flights(&self) -> &[Flight] {
        flights_of(&self.picture.scene)
    }

    /// The age in ms from which this viewer may know of a flight: when that comes into its window.
    fn first_sight(&self, flight: &Flight) -> i64 {
        let (given, window, block) = (&flight.given, self.lens.window, self.grid.block_size());
        let along = |start: i32, speed: i32, (first, last): (i32, i32), side: u32| {
            let gap = match speed > 0 {
                true => i64::from(first) * i64::from(side) - i64::from(start),
                false => i64::from(start) + 1 - i64::from(last + 1) * i64::from(side),
            };
            let speed = i64::from(speed.abs());
            if gap > 0 && speed > 0 { (gap * 1000 + speed - 1) / speed } else { 0 }
        };
        let x = along(given.from.x, given.velocity.0, (window.left, window.right), block.0);
        x.max(along(given.from.y, given.velocity.1, (window.top, window.bottom), block.1))
    }

    fn is_hidden(&self, pos: Pos) -> bool {
        self.vantage.is_some_and(|it| !it.shows_spot(self.grid.nearest(pos)))
    }

    /// Its age as the tick begins, and when its range ends.
    fn ages(&self, flight: &Flight) -> (i64, i64) {
        let now = flight.age_at((self.picture.tick as i64 - 1) * i64::from(self.tick_ms));
        (now, (flight.lasts_micros + 999) / 1000)
    }

    /// The age from which it is told. None if walls hide it throughout this tick.
    fn told_from(&self, flight: &Flight) -> Option<i64> {
        const SPOT_PX: i64 = 8;
        let (now, lasts) = self.ages(flight);
        let first = self.first_sight(flight).max(now).min(lasts);
        if self.vantage.is_none() {
            return Some(first);
        }
        let (x, y) = flight.given.velocity;
        let stride = (1000 * SPOT_PX / i64::from(x.abs().max(y.abs()).max(1))).max(1);
        let last = (now + i64::from(self.tick_ms)).clamp(first, lasts);
        let mut ages = (first..=last).step_by(stride as usize);
        let age = ages.find(|&age| !self.is_hidden(flight.pos_at(age)))?;
        // It has yet to be swept, and may end at the very wall that hides it.
        let terrain = self.picture.ground.terrain.crossing(flight.given.crosses);
        terrain.is_clear(flight.pos_at(now.clamp(0, age)), flight.pos_at(age), true).then_some(age)
    }

    /// Every projectile reaches a frame through this. One that the viewer did not see start is told from
    /// further on, and without its time of flight, from which the start could be worked out.
    fn tell(&self, flight: &Flight, age: i64, draft: &mut Draft) {
        let (now, lasts) = self.ages(flight);
        let (pos, (x, y)) = (self.grid.nearest(flight.pos_at(age)), flight.given.velocity);
        let (delay, ms) = ((age - now).max(0) as u32, if age == 0 { lasts as u32 } else { 0 });
        draft.projectile(Projectile::new(
            flight.id.0,
            flight.given.look,
            pos.x,
            pos.y,
            x as i16,
            y as i16,
            delay,
            ms,
        ));
    }

    fn tell_gone(&self, id: ProjectileId, draft: &mut Draft) {
        let ending = self.picture.scene.volley().and_then(|it| it.ending(id));
        draft.projectile_gone(id, ending.filter(|it| !self.is_hidden(it.pos)));
    }

    /// Makes `indexes` those of the flights that the lens shows, and so in the order of their ids.
    fn find_shown(&self, indexes: &mut Vec<u32>) {
        indexes.clear();
        if let Some(volley) = self.picture.scene.volley().filter(|_| self.lens != Lens::BLIND) {
            volley.for_each_in(self.grid, self.lens.window, |index, layers| {
                indexes.extend(shares_layer(self.lens.sees, layers).then_some(index));
            });
            indexes.sort_unstable();
        }
    }

    /// Makes `ids` those of the flights that the lens shows, sorted.
    pub(super) fn list_shown(&self, ids: &mut Vec<ProjectileId>) {
        ids.clear();
        if let Some(volley) = self.picture.scene.volley().filter(|_| self.lens != Lens::BLIND) {
            volley.for_each_in(self.grid, self.lens.window, |index, layers| {
                ids.extend(
                    shares_layer(self.lens.sees, layers).then(|| volley.flights[index as usize].id),
                );
            });
            ids.sort_unstable();
        }
    }

    /// Brings a client that has been told of `held`, which are sorted, up to date with at most `room` new
    /// ones. Says whether more wait.
    pub(super) fn catch_up(
        &self,
        (held, room): (&mut Vec<ProjectileId>, usize),
        shown: &mut Vec<u32>,
        draft: &mut Draft,
    ) -> bool {
        self.find_shown(shown);
        let mut due = shown.iter().map(|&index| &self.flights()[index as usize]).peekable();
        let (known, mut new) = (held.len(), 0);
        let mut tell_new = |flight: &Flight, held: &mut Vec<ProjectileId>, draft: &mut Draft| {
            let Some(age) = self.told_from(flight) else { return };
            if new < room {
                self.tell(flight, age, draft);
                held.push(flight.id);
            }
            new += 1;
        };
        for at in 0..known {
            let id = held[at];
            while let Some(flight) = due.next_if(|it| it.id < id) {
                tell_new(flight, held, draft);
            }
            match due.next_if(|it| it.id == id) {
                Some(flight) if self.vantage.is_none() || self.told_from(flight).is_some() => {
                    held.push(id)
                }
                _ => self.tell_gone(id, draft),
            }
        }
        due.for_each(|flight| tell_new(flight, held, draft));
        held.drain(..known);
        new > room
    }
}

fn flights_of(scene: &Scene) -> &[Flight] {
    scene.volley().map_or(&[], |volley| &volley.flights)
}

/// A projectile whose blocks are not those of the last scene.
#[derive(Clone, Copy, Default)]
struct Passage {
    id: ProjectileId,
    /// Among this scene's flights.
    index: u32,
    layers: u32,
    was: Option<Window>,
    is: Option<Window>,
}

#[derive(Default)]
pub(super) struct ProjectileNews(Shelves<Passage>);

impl ProjectileNews {
    pub(super) fn compare(&mut self, before: &Scene, now: &Scene, grid: &Grid) {
        let mut note = |flight: &Flight, index, was: Option<Window>, is: Option<Window>| {
            if let Some(area) =
                was.into_iter().chain(is).reduce(Window::joined).filter(|_| was != is)
            {
                self.0.put(
                    area,
                    Passage { id: flight.id, index, layers: flight.given.is_in, was, is },
                );
            }
        };
        let mut old = flights_of(before).iter().peekable();
        for (index, flight) in (0..).zip(flights_of(now)) {
            while let Some(ended) = old.next_if(|it| it.id < flight.id) {
                note(ended, 0, Some(ended.blocks(grid)), None);
            }
            let was = old.next_if(|it| it.id == flight.id).map(|it| it.blocks(grid));
            note(flight, index, was, Some(flight.blocks(grid)));
        }
        old.for_each(|ended| note(ended, 0, Some(ended.blocks(grid)), None));
        self.0.file((grid.cols(), grid.rows()), grid.belt_shift + 1);
    }

    /// For a lens that is as it was.
    pub(super) fn tell(&self, outlook: &Outlook<'_>, draft: &mut Draft) {
        let Lens { window, sees } = outlook.lens;
        self.0.for_each_touching(window, |it| {
            let shows = |blocks: Option<Window>| {
                shares_layer(sees, it.layers) && blocks.is_some_and(|it| it.overlaps(window))
            };
            match (shows(it.was), shows(it.is)) {
                (false, true) => {
                    let flight = &outlook.flights()[it.index as usize];
                    outlook
                        .told_from(flight)
                        .into_iter()
                        .for_each(|age| outlook.tell(flight, age, draft));
                }
                (true, false) => outlook.tell_gone(it.id, draft),
                _ => {}
            }
        });
    }
}
