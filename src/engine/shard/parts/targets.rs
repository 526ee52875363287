//! Finds the bodies that a projectile touches in a tick. Both may be moving.

use crate::base::entity::Mode;
use crate::base::geom::Pos;
use crate::base::limits;
use crate::engine::cells::{Flight, Parts, Scene, Seen, Shelves, Window};
use crate::engine::sight::{Survey, shares_layer};
use crate::sync::Place;

/// A search of the cell lists costs about as much as filing this many entities.
const ENTITIES_PER_SEARCH: usize = 20;
/// Larger bodies are filed apart, so that one giant does not widen every search.
const SMALL_BODY: u32 = 64;
/// The sides of the squares for small bodies and for the others, in px, as powers of 2.
const SQUARES: [u32; 2] = [8, 11];

/// A map at the end of the last tick, and at the end of this one.
pub(crate) struct Field<'a> {
    pub(crate) before: Survey<'a, Scene>,
    pub(crate) now: Survey<'a, Scene>,
}

/// How far an entity has come in this tick.
type Way = [i8; 2];

impl Field<'_> {
    #[inline]
    fn way_of(&self, seen: Seen<'_>) -> Way {
        let (strip, Pos { x, y }) = (seen.place.strip(), seen.motion.pos);
        let source = &self.now.parts.sources[strip];
        let is_untouched = match source.serial - self.before.parts.serial(strip) {
            0 => true,
            1 => source.touches.of(seen.place.slot()) == 0,
            _ => false,
        };
        if is_untouched || seen.motion.mode_code() == Mode::Teleport as u8 {
            return [0; 2];
        }
        let has_walked = |old: &Seen<'_>| {
            (old.profile().life, old.motion.teleports)
                == (seen.profile().life, seen.motion.teleports)
                && old.motion.pos.chebyshev(seen.motion.pos) <= limits::SWEPT_MOVE
        };
        let old = self.before.find(seen.profile().entity()).filter(has_walked);
        old.map_or([0; 2], |old| [(x - old.motion.pos.x) as i8, (y - old.motion.pos.y) as i8])
    }
}

/// A tick's entities, filed if there are enough projectiles for that to pay.
#[derive(Default)]
pub(crate) struct Targets {
    /// The box of each one's way, in px. Only in the second does that include its body.
    shelves: [Shelves<(Place, Way)>; 2],
    is_filed: bool,
    widest_body: u32,
}

impl Targets {
    pub(crate) fn prepare(&mut self, field: &Field<'_>, flights: usize) {
        let scene = field.now.parts;
        let belts = scene.sources.iter().flat_map(|source| &source.state.belts);
        let entities: usize = belts.map(|belt| belt.cells.members.len()).sum();
        self.widest_body = scene.widest_body();
        self.is_filed = flights * ENTITIES_PER_SEARCH >= entities;
        if !self.is_filed {
            return;
        }
        let has_giants = self.widest_body > SMALL_BODY;
        for (strip, source) in scene.sources.iter().enumerate() {
            for slot in 0..source.state.motions.slots() {
                let seen = Seen::new(&source.state, strip, slot);
                if scene.counts(seen) {
                    let (way, Pos { x, y }) = (field.way_of(seen), seen.motion.pos);
                    let [dx, dy] = way.map(i32::from);
                    let is_giant = has_giants && seen.body() > SMALL_BODY;
                    let body = if is_giant { seen.body() as i32 } else { 0 };
                    let (left, right) = (x.min(x - dx) - body, x.max(x - dx) + body);
                    let (top, bottom) = (y.min(y - dy) - body, y.max(y - dy) + body);
                    let area = Window { left, right, top, bottom };
                    self.shelves[usize::from(is_giant)].put(area, (seen.place, way));
                }
            }
        }
        for (shelves, shift) in self.shelves.iter_mut().zip(SQUARES) {
            shelves.file(field.now.grid.size(), shift);
        }
    }

    /// Visits each entity that `flight` may hit and touches, with the part of its leg that it has flown by
    /// then. The leg takes the first `share` of the tick.
    #[inline]
    pub(crate) fn for_each_touched<'a>(
        &self,
        field: &Field<'a>,
        (flight, share): (&Flight, f64),
        mut visit: impl FnMut(f64, Seen<'a>),
    ) {
        let (scene, grid, given, (from, to)) =
            (field.now.parts, field.now.grid, &flight.given, flight.leg);
        let mut try_one = |seen: Seen<'a>, [dx, dy]: Way| {
            if given.kinds.has_code(seen.motion.kind_code())
                && shares_layer(given.hits, seen.profile().layers)
            {
                let (pos, dx, dy) = (seen.motion.pos, f64::from(dx), f64::from(dy));
                let start = [f64::from(from.x - pos.x) + dx, f64::from(from.y - pos.y) + dy];
                let way =
                    [f64::from(to.x - from.x) - dx * share, f64::from(to.y - from.y) - dy * share];
                let reach = (given.radius + seen.body()).max(1);
                first_touch(start, way, reach.into())
                    .into_iter()
                    .for_each(|part| visit(part, seen));
            }
        };
        let around = |margin: u32| flight.bounds((given.radius + margin).max(1) as i32);
        if !self.is_filed {
            let blocks = grid.blocks_around(around(self.widest_body + limits::SWEPT_MOVE));
            return scene.for_each_in(grid, blocks, |seen| try_one(seen, field.way_of(seen)));
        }
        let (first, last) = around(self.widest_body.min(SMALL_BODY));
        let area = Window { left: first.x, right: last.x, top: first.y, bottom: last.y };
        for shelves in &self.shelves {
            shelves.for_each_touching(area, |(place, way)| try_one(scene.at(place), way));
        }
    }
}

/// How much of `way` a point has gone from `start` when it first is within `reach` of the origin.
#[inline]
fn first_touch(start: [f64; 2], way: [f64; 2], reach: f64) -> Option<f64> {
    let dot = |a: [f64; 2], b: [f64; 2]| a[0] * b[0] + a[1] * b[1];
    let (gap, closing) = (dot(start, start) - reach * reach, -dot(start, way));
    let room = closing * closing - dot(way, way) * gap;
    match gap <= 0.0 {
        true => Some(0.0),
        false => (closing > 0.0 && room >= 0.0)
            .then(|| gap / (closing + room.sqrt()))
            .filter(|&it| it <= 1.0),
    }
}
