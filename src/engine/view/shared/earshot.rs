//! The messages to areas that only a part of a class's block is in, and which of them a player hears.

use wide::f32x8;

use crate::base::geom::Pos;
use crate::engine::view::mail::{Announced, Message};
use crate::engine::view::nearby::ones;

const LANES: usize = 8;
/// Up to this radius, squared distances are whole numbers that an `f32` holds exactly.
const EXACT_RADIUS: u32 = 4000;

/// A circle around each of eight areas. In a crowd, most areas are ruled out by these.
struct Circles {
    x: f32x8,
    y: f32x8,
    radius_squared: f32x8,
}

#[derive(Default)]
pub(super) struct Earshot {
    pub(super) areas: Vec<Announced>,
    circles: Vec<Circles>,
}

impl Earshot {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.areas.is_empty()
    }

    /// Call it once `areas` is filled.
    pub(super) fn prepare(&mut self) {
        self.circles.clear();
        self.circles.extend(self.areas.as_chunks::<LANES>().0.iter().map(|areas| {
            let circles =
                areas.each_ref().map(|it| match it.area.and_then(|it| it.circle_around()) {
                    Some((centre, radius)) if radius <= EXACT_RADIUS => {
                        [centre.x as f32, centre.y as f32, radius.pow(2) as f32]
                    }
                    _ => [0.0, 0.0, f32::INFINITY],
                });
            let lanes = |field: usize| f32x8::from_array(circles.map(|circle| circle[field]));
            Circles { x: lanes(0), y: lanes(1), radius_squared: lanes(2) }
        }));
    }

    /// Adds the messages that are heard at `eye`, in the order sent.
    #[inline]
    pub(super) fn listen(&self, eye: Pos, heard: &mut Vec<Message>) {
        let (grouped, rest) = self.areas.split_at(LANES * self.circles.len());
        let (x, y) = (f32x8::splat(eye.x as f32), f32x8::splat(eye.y as f32));
        for (circles, areas) in self.circles.chunks(64 / LANES).zip(grouped.chunks(64)) {
            let near = circles.iter().rev().fold(0, |mask, it| {
                let (dx, dy) = (it.x - x, it.y - y);
                mask << LANES
                    | u64::from((dx * dx + dy * dy).simd_le(it.radius_squared).to_bitmask())
            });
            for it in ones(near).map(|index| &areas[index]).filter(|it| it.reaches(eye)) {
                heard.push(it.message);
            }
        }
        rest.iter().filter(|it| it.reaches(eye)).for_each(|it| heard.push(it.message));
    }
}
