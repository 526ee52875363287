//! Positions, tiles, rectangles and directions. The unit is in the type.

/// A position in whole pixels, x to the right and y down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Pos {
    /// Pixels from the map's left edge.
    pub x: i32,
    /// Pixels from the map's top edge.
    pub y: i32,
}

impl Pos {
    /// The position `x` pixels right of and `y` pixels below the map's top left corner.
    pub const fn new(x: i32, y: i32) -> Pos {
        Pos { x, y }
    }

    /// The straight-line distance in pixels.
    pub fn distance(self, other: Pos) -> f64 {
        (self.distance_squared(other) as f64).sqrt()
    }

    pub(crate) fn distance_squared(self, other: Pos) -> u64 {
        let (dx, dy) = (u64::from(self.x.abs_diff(other.x)), u64::from(self.y.abs_diff(other.y)));
        (dx * dx).saturating_add(dy * dy)
    }

    pub(crate) fn chebyshev(self, other: Pos) -> u32 {
        self.x.abs_diff(other.x).max(self.y.abs_diff(other.y))
    }
}

impl From<(i32, i32)> for Pos {
    fn from((x, y): (i32, i32)) -> Pos {
        Pos { x, y }
    }
}

/// A tile's column and row. Walls, occupancy, regions and hazards live on tiles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Tile {
    /// Tiles from the map's left edge.
    pub x: i32,
    /// Tiles from the map's top edge.
    pub y: i32,
}

impl Tile {
    /// The tile in column `x` and row `y`.
    pub const fn new(x: i32, y: i32) -> Tile {
        Tile { x, y }
    }
}

/// A rectangle in pixels. It is half-open: the right and bottom edges are outside.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rect {
    /// The left edge.
    pub x: i32,
    /// The top edge.
    pub y: i32,
    /// The width.
    pub width: u32,
    /// The height.
    pub height: u32,
}

impl Rect {
    /// The rectangle whose top left corner is at `x`, `y`.
    pub const fn new(x: i32, y: i32, width: u32, height: u32) -> Rect {
        Rect { x, y, width, height }
    }

    /// Whether `pos` is inside.
    pub fn contains(self, pos: Pos) -> bool {
        pos.x >= self.x
            && pos.y >= self.y
            && pos.x.abs_diff(self.x) < self.width
            && pos.y.abs_diff(self.y) < self.height
    }

    /// The last pixel inside; before the first one if the rectangle is empty.
    pub(crate) fn last(self) -> Pos {
        let end = |start: i32, len: u32| start.saturating_add_unsigned(len).saturating_sub(1);
        Pos::new(end(self.x, self.width), end(self.y, self.height))
    }
}

/// One of eight directions, numbered 0 to 7 clockwise from up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Dir {
    /// Towards smaller y.
    Up,
    /// Between up and right.
    UpRight,
    /// Towards larger x.
    Right,
    /// Between down and right.
    DownRight,
    /// Towards larger y.
    Down,
    /// Between down and left.
    DownLeft,
    /// Towards smaller x.
    Left,
    /// Between up and left.
    UpLeft,
}

impl Dir {
    /// Every direction, in the order of their numbers.
    pub const ALL: [Dir; 8] = {
        use Dir::*;
        [Up, UpRight, Right, DownRight, Down, DownLeft, Left, UpLeft]
    };

    /// What stands for "no direction" on the wire.
    pub(crate) const NONE: u8 = 8;

    /// The direction with this number, if it is below 8.
    pub fn from_index(index: u8) -> Option<Dir> {
        Dir::ALL.get(usize::from(index)).copied()
    }

    /// One step this way, as x and y of -1, 0 or 1.
    pub const fn offset(self) -> (i32, i32) {
        [(0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1)][self as usize]
    }

    /// The direction nearest to the line from `from` to `to`; none if they are equal.
    pub fn towards(from: Pos, to: Pos) -> Option<Dir> {
        Dir::from_index(Dir::code_towards(from, to))
    }

    /// [`Dir::towards`] as a wire code, without a branch: a crowd's directions are unpredictable.
    #[inline]
    pub(crate) fn code_towards(from: Pos, to: Pos) -> u8 {
        // By whether it goes across, along, left and up, from the low bit of the index to the high one.
        const NO: u8 = Dir::NONE;
        const CODES: [u8; 16] = [NO, 2, 4, 3, NO, 6, 4, 5, NO, 2, 0, 1, NO, 6, 0, 7];
        let (dx, dy) = (u64::from(to.x.abs_diff(from.x)), u64::from(to.y.abs_diff(from.y)));
        // 5/12 is close to tan 22.5°, where one direction gives way to the next.
        let axes = usize::from(12 * dx > 5 * dy) + 2 * usize::from(12 * dy > 5 * dx);
        CODES[axes + 4 * usize::from(to.x < from.x) + 8 * usize::from(to.y < from.y)]
    }

    pub(crate) fn code(dir: Option<Dir>) -> u8 {
        dir.map_or(Dir::NONE, |dir| dir as u8)
    }
}
