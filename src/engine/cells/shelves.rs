//! An index of boxes that is made anew each tick, at a cost that follows the boxes and not the map.

use super::{Buckets, Window};
use crate::sync::Buffer;

/// Items filed by the square that has the top left corner of each one's box. The boxes may be in any unit.
#[derive(Debug, Default)]
pub(crate) struct Shelves<T> {
    loose: Buffer<(Window, T)>,
    /// By the row of their square, and then by its column.
    items: Buffer<(Window, T)>,
    buckets: Buckets,
    squares: Squares,
    /// How far any box reaches to the right of its corner, and below it.
    overhang: (i32, i32),
}

#[derive(Clone, Copy, Debug, Default)]
struct Squares {
    /// A side is 2 to this power.
    shift: u32,
    /// The last column and row.
    last: (i32, i32),
}

impl Squares {
    /// The column and row of the nearest.
    #[inline]
    fn at(self, x: i32, y: i32) -> (i32, i32) {
        ((x >> self.shift).max(0).min(self.last.0), (y >> self.shift).max(0).min(self.last.1))
    }

    #[inline]
    fn key(self, (column, row): (i32, i32)) -> i32 {
        row * (self.last.0 + 1) + column
    }
}

impl<T: Copy + Default> Shelves<T> {
    /// It is found after the next [`Shelves::file`].
    #[inline]
    pub(crate) fn put(&mut self, area: Window, item: T) {
        self.loose.push((area, item));
    }

    /// Replaces what is filed with what was put since. Squares have a side of at least 2 to the power `shift`.
    pub(crate) fn file(&mut self, (width, height): (u32, u32), shift: u32) {
        // A key must fit 31 bits.
        let shift = shift.max(width.max(height).ilog2().saturating_sub(14));
        let last = (((width - 1) >> shift) as i32, ((height - 1) >> shift) as i32);
        let squares = Squares { shift, last };
        self.squares = squares;
        self.overhang = self.loose.iter().fold((0, 0), |(x, y), (area, _)| {
            (x.max(area.right - area.left), y.max(area.bottom - area.top))
        });
        self.items.recycle();
        self.buckets.sort(
            std::iter::once(&self.loose[..]),
            (0, squares.key(last)),
            move |(area, _): &(Window, T)| squares.key(squares.at(area.left, area.top)),
            |it| *it,
            &mut self.items,
        );
        self.loose.recycle();
    }

    #[inline]
    pub(crate) fn for_each_touching(&self, area: Window, mut visit: impl FnMut(T)) {
        if self.items.is_empty() {
            return;
        }
        let (squares, (x, y)) = (self.squares, self.overhang);
        let (first, last) =
            (squares.at(area.left - x, area.top - y), squares.at(area.right, area.bottom));
        for row in first.1..last.1 + 1 {
            let run = self.buckets.range(squares.key((first.0, row)), squares.key((last.0, row)));
            self.items[run].iter().filter(|it| it.0.overlaps(area)).for_each(|it| visit(it.1));
        }
    }
}
