//! Shapes in pixels, and the tiles that they cover.

use std::sync::Arc;

use crate::base::geom::{Pos, Rect, Tile};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Area {
    Rect(Rect),
    Polygon(Arc<[Pos]>),
}

/// `/` rounds toward zero, which would put pixel -1 in tile 0.
#[inline]
pub(super) fn tile_of(pos: Pos, (width, height): (u32, u32)) -> Tile {
    Tile::new(pos.x.div_euclid(width as i32), pos.y.div_euclid(height as i32))
}

impl Area {
    pub(crate) fn bounds(&self) -> Rect {
        match self {
            Area::Rect(rect) => *rect,
            Area::Polygon(points) => {
                let extent = |axis: fn(&Pos) -> i32| {
                    let low = points.iter().map(axis).min().unwrap_or(0);
                    (low, points.iter().map(axis).max().unwrap_or(0).abs_diff(low))
                };
                let ((x, width), (y, height)) = (extent(|pos| pos.x), extent(|pos| pos.y));
                Rect::new(x, y, width, height)
            }
        }
    }

    /// A rectangle covers every tile that it overlaps; a polygon those whose centre is inside.
    pub(crate) fn covers(&self, tile: Tile, tile_size: (u32, u32)) -> bool {
        let (width, height) = (i64::from(tile_size.0), i64::from(tile_size.1));
        let (left, top) = (i64::from(tile.x) * width, i64::from(tile.y) * height);
        match self {
            Area::Rect(rect) => {
                let overlaps = |start: i32, len: u32, edge: i64, side: i64| {
                    edge.max(start.into()) < (edge + side).min(i64::from(start) + i64::from(len))
                };
                overlaps(rect.x, rect.width, left, width)
                    && overlaps(rect.y, rect.height, top, height)
            }
            Area::Polygon(points) => encloses(points, left + width / 2, top + height / 2),
        }
    }
}

/// The even-odd rule. As with rectangles, a point on a right or bottom edge is outside.
fn encloses(points: &[Pos], x: i64, y: i64) -> bool {
    let crosses_to_the_right = |(a, b): &(&Pos, &Pos)| {
        let (top, bottom) = if a.y < b.y { (a, b) } else { (b, a) };
        let from_top =
            |x: i64, y: i64| (i128::from(x) - i128::from(top.x), i128::from(y) - i128::from(top.y));
        let (edge, point) = (from_top(bottom.x.into(), bottom.y.into()), from_top(x, y));
        (0..edge.1).contains(&point.1) && point.0 * edge.1 < edge.0 * point.1
    };
    points.iter().zip(points.iter().cycle().skip(1)).filter(crosses_to_the_right).count() % 2 == 1
}
