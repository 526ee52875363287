//! From a file's cells and pixels to the map's square grid, by way of the editor's screen.

use super::model::Document;
use crate::base::geom::Tile;
use crate::map::load::common::{Outline, Point};
use crate::map::load::error::{Fault, Parsed, quoted};

/// A column and a row as the file counts them.
pub(super) type Cell = (i64, i64);

#[derive(Clone, Copy, PartialEq)]
enum Orientation {
    Orthogonal,
    Isometric,
    /// Every other row, or column, lies half a tile further on: those of this parity.
    Staggered {
        by_column: bool,
        parity: i64,
    },
}

pub(super) struct Projection {
    orientation: Orientation,
    /// A tile's width and height on the screen.
    pub(super) drawn: (f64, f64),
    /// The file's first cell, and its number of columns and rows.
    first: Cell,
    cells: (u32, u32),
    /// Where the map's top left corner is on the screen's own grid, in tiles.
    corner: Point,
    pub(super) tiles: (u32, u32),
    pub(super) tile_size: (u32, u32),
}

impl Projection {
    pub(super) fn new(document: &Document, first: Tile, cells: (u32, u32)) -> Parsed<Projection> {
        let is = |given: &Option<String>, word| {
            given.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(word))
        };
        let given = document.orientation.as_deref().unwrap_or("orthogonal");
        let orientation = match &*given.to_ascii_lowercase() {
            "orthogonal" => Orientation::Orthogonal,
            "isometric" => Orientation::Isometric,
            "staggered" => Orientation::Staggered {
                by_column: is(&document.staggeraxis, "x"),
                parity: i64::from(!is(&document.staggerindex, "even")),
            },
            _ => {
                return Err(Fault::new(format!(
                    "the map's orientation is {}; only orthogonal maps and isometric ones are supported",
                    quoted(given)
                )));
            }
        };
        let (width, height) = (document.tilewidth, document.tileheight);
        let is_square = orientation != Orientation::Orthogonal && width > 0;
        let mut projection = Projection {
            orientation,
            drawn: (width.into(), height.into()),
            first: (first.x.into(), first.y.into()),
            cells,
            corner: Point::new(first.x.into(), first.y.into()),
            tiles: cells,
            // Tiled measures the objects of an isometric map in tile heights, both ways.
            tile_size: (if is_square { height } else { width }, height),
        };
        if projection.is_staggered() {
            projection.enclose_staggered();
        }
        Ok(projection)
    }

    /// A staggered map is a diamond on the square grid, whose tips are among its corner cells.
    fn enclose_staggered(&mut self) {
        let ends = |first: i64, len: u32| {
            let last = (i64::from(len) - 1).max(0);
            [0, 1, last - 1, last].map(|at| first + at.clamp(0, last))
        };
        let (xs, ys) = (ends(self.first.0, self.cells.0), ends(self.first.1, self.cells.1));
        let centres = xs.map(|x| ys.map(|y| self.in_tiles(self.centre((x, y)))));
        let range = |axis: fn(&Point) -> f64| {
            let all = || centres.iter().flatten().map(axis);
            let (low, high) = (all().fold(f64::MAX, f64::min), all().fold(f64::MIN, f64::max));
            (low - 0.5, ((high - low).round() as u32).saturating_add(1))
        };
        let ((x, columns), (y, rows)) = (range(|it| it.x), range(|it| it.y));
        (self.corner, self.tiles) = (Point::new(x, y), (columns, rows));
    }

    pub(super) fn is_orthogonal(&self) -> bool {
        self.orientation == Orientation::Orthogonal
    }

    pub(super) fn is_isometric(&self) -> bool {
        self.orientation == Orientation::Isometric
    }

    pub(super) fn is_staggered(&self) -> bool {
        matches!(self.orientation, Orientation::Staggered { .. })
    }

    pub(super) fn has_tile(&self, tile: Tile) -> bool {
        (tile.x as u32) < self.tiles.0 && (tile.y as u32) < self.tiles.1
    }

    pub(super) fn first_cell(&self) -> Cell {
        self.first
    }

    pub(super) fn all_cells(&self) -> impl Iterator<Item = Cell> {
        let span = |first: i64, len: u32| first..first + i64::from(len);
        let columns = span(self.first.0, self.cells.0);
        span(self.first.1, self.cells.1).flat_map(move |y| columns.clone().map(move |x| (x, y)))
    }

    /// A cell's centre on the screen.
    pub(super) fn centre(&self, (column, row): Cell) -> Point {
        let (x, y) = (column as f64, row as f64);
        let nudge = |index: i64, parity: i64| if index.rem_euclid(2) == parity { 0.5 } else { 0.0 };
        let (across, down) = match self.orientation {
            Orientation::Orthogonal => (x, y),
            Orientation::Isometric => ((x - y - 1.0) / 2.0, (x + y) / 2.0),
            Orientation::Staggered { by_column: true, parity } => {
                (x / 2.0, y + nudge(column, parity))
            }
            Orientation::Staggered { by_column: false, parity } => {
                (x + nudge(row, parity), y / 2.0)
            }
        };
        Point::new((across + 0.5) * self.drawn.0, (down + 0.5) * self.drawn.1)
    }

    /// A distance on the screen, in the map's columns and rows.
    pub(super) fn in_tiles(&self, screen: Point) -> Point {
        let (across, down) = (screen.x / self.drawn.0, screen.y / self.drawn.1);
        if self.is_orthogonal() {
            Point::new(across, down)
        } else {
            Point::new(down + across, down - across)
        }
    }

    /// Half a tile is as near to a cell's own place as to the next, so it counts as none.
    pub(super) fn in_whole_tiles(&self, screen: Point) -> Point {
        let Point { x, y } = self.in_tiles(screen);
        let whole = |tiles: f64| (tiles.abs() - 0.5).ceil().copysign(tiles);
        Point::new(whole(x), whole(y))
    }

    /// The map's tile for a cell that is moved by `shift` whole tiles.
    pub(super) fn tile(&self, cell: Cell, shift: Point) -> Tile {
        let centre = self.in_tiles(self.centre(cell)) + shift;
        Tile::new(
            (centre.x - self.corner.x).floor() as i32,
            (centre.y - self.corner.y).floor() as i32,
        )
    }

    /// From the pixels in which objects are measured to the screen.
    pub(super) fn on_screen(&self, point: Point) -> Point {
        if self.is_isometric() { slanted(point, self.drawn) } else { point }
    }

    /// From the screen to the map's pixels. The caller knows whether a rectangle ends up upright.
    pub(super) fn on_map(&self, outline: Outline, is_upright: bool) -> Outline {
        let (width, height) = (f64::from(self.tile_size.0), f64::from(self.tile_size.1));
        let corner = Point::new(-self.corner.x * width, -self.corner.y * height);
        outline.moved(is_upright, |point| {
            let across = point.x * height / self.drawn.0;
            let turned = Point::new(point.y + across, point.y - across);
            corner + if self.is_orthogonal() { point } else { turned }
        })
    }
}

/// Isometric pixels on the screen, from the top corner of a tile of this size.
pub(super) fn slanted(Point { x, y }: Point, (width, height): (f64, f64)) -> Point {
    Point::new((x - y) * width / height / 2.0, (x + y) / 2.0)
}
