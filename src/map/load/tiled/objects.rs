//! Where an object on a map is.

use super::gids::FLIPPED_DIAGONALLY;
use super::model::first_given;
use super::projection::Projection;
use super::shapes::Inherited;
use super::tilesets::Found;
use crate::map::load::common::{Figure, Lookup, Outline, Point};
use crate::map::load::error::Parsed;

/// An object together with what it inherits.
pub(super) struct Instance<'a> {
    pub(super) object: Inherited<'a>,
    pub(super) tile: Option<Found<'a>>,
    pub(super) lookup: Lookup<'a>,
    /// Its layer's, on the screen.
    pub(super) offset: Point,
    pub(super) projection: &'a Projection,
}

impl<'a> Instance<'a> {
    pub(super) fn name(&self) -> Option<&'a str> {
        self.object.get(|object| first_given([&object.name, ""]))
    }

    fn gid(&self) -> Option<u32> {
        self.object.get(|object| object.gid)
    }

    /// The Mana World's way to say "the whole map".
    pub(super) fn is_everywhere(&self) -> bool {
        (self.object.own.x, self.object.own.y) == (0.0, 0.0)
            && self.object.size() == (0.0, 0.0)
            && self.object.listed_points().is_none()
    }

    /// Its shape on the map.
    pub(super) fn figure(&self) -> Parsed<Figure> {
        let (projection, rotation) = (self.projection, self.object.rotation());
        let is_image = self.gid().is_some() && self.object.listed_points().is_none();
        let (outline, is_upright) = match (is_image, projection.is_orthogonal()) {
            (false, true) => (self.object.outline(), true),
            (true, true) => {
                let (corner, size) = self.image();
                (Outline::rectangle(size).shifted(corner), true)
            }
            (false, false) => (
                self.object.outline().moved(true, |point| projection.on_screen(point)),
                projection.is_isometric() && rotation % 180.0 == 0.0,
            ),
            (true, false) => (self.footprint(), rotation % 180.0 == 0.0),
        };
        self.on_map(outline, is_upright)
    }

    /// The collision shapes of its tile, where they are drawn.
    pub(super) fn tile_shapes(&self) -> impl Iterator<Item = Parsed<Figure>> {
        let (gid, (corner, size)) = (self.gid().unwrap_or(0) & !FLIPPED_DIAGONALLY, self.image());
        let shapes = self.tile.and_then(|tile| tile.traits).map(|it| &it.shapes);
        let outlines = shapes.into_iter().flat_map(move |shapes| shapes.drawn(gid, size));
        outlines.map(move |it| self.on_map(it.shifted(corner), self.projection.is_orthogonal()))
    }

    /// `outline` is on the screen, measured from the object's position before it is turned.
    fn on_map(&self, outline: Outline, is_upright: bool) -> Parsed<Figure> {
        let position = self.projection.on_screen(Point::new(self.object.own.x, self.object.own.y));
        let drawn = outline.turned(self.object.rotation()).shifted(position + self.offset);
        self.projection.on_map(drawn, is_upright).figure()
    }

    /// The top left corner of a tile object's image from its position, and the image's size.
    fn image(&self) -> (Point, (f64, f64)) {
        let or = |side: f64, other: f64| if side == 0.0 { other } else { side };
        let (tile, given) = (self.tile.map(Found::size).unwrap_or_default(), self.object.size());
        let tile = (or(tile.0, self.projection.drawn.0), or(tile.1, self.projection.drawn.1));
        let (width, height) = (or(given.0, tile.0), or(given.1, tile.1));

        let tileset = self.tile.map(|tile| tile.tileset);
        let (across, down) = tileset
            .and_then(|it| alignment(&it.objectalignment))
            .unwrap_or((if self.projection.is_isometric() { 0.5 } else { 0.0 }, 1.0));
        let nudge = tileset.map(|it| it.tileoffset).unwrap_or_default();
        let corner =
            Point::new((nudge.x / tile.0 - across) * width, (nudge.y / tile.1 - down) * height);
        (corner, (width, height))
    }

    /// An isometric image stands upright, on a diamond of ground that is as wide as it is.
    fn footprint(&self) -> Outline {
        let ((corner, (width, height)), drawn) = (self.image(), self.projection.drawn);
        let depth = width * drawn.1 / drawn.0;
        let top = corner + Point::new(width / 2.0, height - depth);
        Outline::rectangle((0.5, 0.5))
            .moved(true, |Point { x, y }| top + Point::new((x - y) * width, (x + y) * depth))
    }
}

/// How far across and down its image a tile object's position is.
fn alignment(name: &str) -> Option<(f64, f64)> {
    const NAMES: [&str; 9] = [
        "topleft",
        "top",
        "topright",
        "left",
        "center",
        "right",
        "bottomleft",
        "bottom",
        "bottomright",
    ];
    let index = NAMES.iter().position(|it| it.eq_ignore_ascii_case(name))?;
    Some(((index % 3) as f64 / 2.0, (index / 3) as f64 / 2.0))
}
