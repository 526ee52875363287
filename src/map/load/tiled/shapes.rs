//! The outline of an object, and those that the tile collision editor gives a tile.

use super::gids::{FLIPPED_ACROSS, FLIPPED_DIAGONALLY, FLIPPED_DOWN};
use super::model::{Grid, Object};
use super::projection::slanted;
use crate::map::load::common::{Form, Outline, Point};

/// An object, and the template that has what the object does not say.
#[derive(Clone, Copy)]
pub(super) struct Inherited<'a> {
    pub(super) own: &'a Object,
    pub(super) template: Option<&'a Object>,
}

impl<'a> Inherited<'a> {
    pub(super) fn get<T>(self, field: impl Fn(&'a Object) -> Option<T>) -> Option<T> {
        field(self.own).or_else(|| field(self.template?))
    }

    pub(super) fn size(self) -> (f64, f64) {
        let side = |field: fn(&Object) -> Option<f64>| self.get(field).unwrap_or(0.0);
        (side(|object| object.width), side(|object| object.height))
    }

    pub(super) fn rotation(self) -> f64 {
        self.get(|object| object.rotation).unwrap_or(0.0)
    }

    /// The points that the file lists for it, if it is a polygon or a polyline.
    pub(super) fn listed_points(self) -> Option<&'a [Point]> {
        self.get(|object| object.polygon.as_deref().or(object.polyline.as_deref()))
    }

    pub(super) fn is_text(self) -> bool {
        self.get(|object| object.text).is_some()
    }

    /// Measured from the object's position, before it is turned.
    pub(super) fn outline(self) -> Outline {
        let (size, is) = (self.size(), |flag: fn(&Object) -> bool| {
            self.get(|it| flag(it).then_some(())).is_some()
        });
        let has_size = size.0 != 0.0 && size.1 != 0.0;
        match self.listed_points() {
            Some(points) => {
                let form = if is(|it| it.polyline.is_some()) { Form::Line } else { Form::Polygon };
                Outline { points: points.into(), form }
            }
            None if has_size && is(|it| it.ellipse) => Outline::ellipse(size),
            None if has_size && is(|it| it.capsule) => Outline::capsule(size),
            None => Outline::rectangle(size),
        }
    }
}

/// A tile's collision shapes, in the pixels of its image.
#[derive(Default)]
pub(super) struct Shapes {
    outlines: Vec<Outline>,
    image: (f64, f64),
    /// One of them is meant to reach beyond the image.
    pub(super) reach_out: bool,
}

impl Shapes {
    pub(super) fn new<'a>(
        objects: impl Iterator<Item = &'a Object>,
        image: (f64, f64),
        grid: &Grid,
    ) -> Shapes {
        let is_slanted = grid.orientation.eq_ignore_ascii_case("isometric") && grid.height > 0.0;
        let project =
            |point| if is_slanted { slanted(point, (grid.width, grid.height)) } else { point };
        let start = if is_slanted {
            Point::new(grid.width / 2.0, image.1 - grid.height)
        } else {
            Point::default()
        };
        let is_near = |at: f64, side: f64| (-0.25 * side..=1.25 * side).contains(&at);
        let mut shapes = Shapes { image, ..Shapes::default() };
        for own in objects {
            let object = Inherited { own, template: None };
            let mut outline =
                object.outline().moved(!is_slanted, project).turned(object.rotation());
            outline = outline.shifted(start + project(Point::new(own.x, own.y)));
            // A point marks a spot for the game, such as where a lamp shines from.
            if outline.points.iter().all(|point| *point == outline.points[0]) {
                continue;
            }
            // Shapes are drawn by hand, and a pixel over the edge must not block the next tile.
            if outline.points.iter().all(|it| is_near(it.x, image.0) && is_near(it.y, image.1)) {
                let inside = |at: f64, side: f64| at.min(side).max(0.0);
                outline = outline
                    .moved(true, |it| Point::new(inside(it.x, image.0), inside(it.y, image.1)));
            } else {
                shapes.reach_out = image.0 > 0.0 && image.1 > 0.0;
            }
            shapes.outlines.push(outline);
        }
        shapes
    }

    pub(super) fn is_empty(&self) -> bool {
        self.outlines.is_empty()
    }

    /// The shapes of the image as `gid` flips it, stretched to `size` and measured from its top left.
    pub(super) fn drawn(&self, gid: u32, size: (f64, f64)) -> impl Iterator<Item = Outline> {
        let place = move |point: Point| {
            let (x, y) = (point.x / self.image.0, point.y / self.image.1);
            let (x, y) = if gid & FLIPPED_DIAGONALLY != 0 { (y, x) } else { (x, y) };
            let flip = |at: f64, flag: u32| if gid & flag != 0 { 1.0 - at } else { at };
            Point::new(flip(x, FLIPPED_ACROSS) * size.0, flip(y, FLIPPED_DOWN) * size.1)
        };
        self.outlines.iter().map(move |outline| outline.clone().moved(true, place))
    }
}
