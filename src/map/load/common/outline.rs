//! Shapes as an editor has them, in fractions of a pixel, and as they end up on the map.

use std::f64::consts::TAU;
use std::ops::Add;

use serde::Deserialize;

use crate::base::error::within_limit;
use crate::base::geom::{Pos, Rect};
use crate::base::limits;
use crate::map::Area;
use crate::map::load::error::{Fault, Parsed};

const ROUND_POINTS: u32 = 32;
/// Far enough off any map, and near enough that differences fit an `i32`.
const FARTHEST_PX: f64 = (1 << 29) as f64;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
pub(crate) struct Point {
    pub(crate) x: f64,
    pub(crate) y: f64,
}

impl Point {
    pub(crate) fn new(x: f64, y: f64) -> Point {
        Point { x, y }
    }

    /// Clockwise around the origin.
    pub(crate) fn turned(self, degrees: f64) -> Point {
        let (sin, cos) = degrees.to_radians().sin_cos();
        Point::new(self.x * cos - self.y * sin, self.x * sin + self.y * cos)
    }
}

impl Add for Point {
    type Output = Point;

    fn add(self, other: Point) -> Point {
        Point::new(self.x + other.x, self.y + other.y)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    /// A rectangle whose sides run along the axes.
    Upright,
    Polygon,
    Line,
}

#[derive(Clone)]
pub(crate) struct Outline {
    pub(crate) points: Vec<Point>,
    pub(crate) form: Form,
}

/// An outline in whole pixels of the map.
pub(crate) struct Figure {
    pub(crate) area: Area,
    pub(crate) is_line: bool,
}

fn around_circle() -> impl Iterator<Item = (f64, f64)> {
    (0..ROUND_POINTS).map(|step| (TAU * f64::from(step) / f64::from(ROUND_POINTS)).sin_cos())
}

impl Outline {
    pub(crate) fn rectangle((width, height): (f64, f64)) -> Outline {
        let corners = [(0.0, 0.0), (width, 0.0), (width, height), (0.0, height)];
        Outline { points: corners.map(|(x, y)| Point::new(x, y)).into(), form: Form::Upright }
    }

    pub(crate) fn ellipse((width, height): (f64, f64)) -> Outline {
        let point = |(sin, cos): (f64, f64)| {
            Point::new((0.5 + cos / 2.0) * width, (0.5 + sin / 2.0) * height)
        };
        Outline { points: around_circle().map(point).collect(), form: Form::Polygon }
    }

    /// A rectangle whose shorter sides are half circles.
    pub(crate) fn capsule((width, height): (f64, f64)) -> Outline {
        let radius = width.min(height) / 2.0;
        let (right, bottom) = (width - radius, height - radius);
        let centres = [(right, bottom), (radius, bottom), (radius, radius), (right, radius)];
        let steps = ROUND_POINTS / 4;
        let corner = |(quarter, (x, y)): (u32, (f64, f64))| {
            (quarter * steps..=(quarter + 1) * steps).map(move |step| {
                let degrees = 360.0 * f64::from(step) / f64::from(ROUND_POINTS);
                Point::new(x, y) + Point::new(radius, 0.0).turned(degrees)
            })
        };
        Outline { points: (0..).zip(centres).flat_map(corner).collect(), form: Form::Polygon }
    }

    /// With each point put elsewhere, by a move that may keep a rectangle upright or not.
    pub(crate) fn moved(mut self, stays_upright: bool, to: impl Fn(Point) -> Point) -> Outline {
        let is_point = self.points.iter().all(|point| *point == self.points[0]);
        if self.form == Form::Upright && !stays_upright && !is_point {
            self.form = Form::Polygon;
        }
        self.points.iter_mut().for_each(|point| *point = to(*point));
        self
    }

    pub(crate) fn shifted(self, by: Point) -> Outline {
        self.moved(true, |point| point + by)
    }

    pub(crate) fn turned(self, degrees: f64) -> Outline {
        self.moved(degrees % 90.0 == 0.0, |point| point.turned(degrees))
    }

    pub(crate) fn figure(&self) -> Parsed<Figure> {
        within_limit("a polygon's number of points", self.points.len(), limits::POLYGON_POINTS)?;
        let pixel = |&Point { x, y }: &Point| {
            if x.abs() <= FARTHEST_PX && y.abs() <= FARTHEST_PX {
                Ok(Pos::new(x.round() as i32, y.round() as i32))
            } else {
                Err(Fault::new(format!("it reaches to ({x:?}, {y:?}), which is no position")))
            }
        };
        let polygon = Area::Polygon(self.points.iter().map(pixel).collect::<Parsed<_>>()?);
        let area = match self.form {
            Form::Upright => Area::Rect(box_around(&polygon)),
            Form::Polygon | Form::Line => polygon,
        };
        Ok(Figure { area, is_line: self.form == Form::Line })
    }
}

/// A point is one pixel.
pub(crate) fn box_around(area: &Area) -> Rect {
    let bounds = area.bounds();
    Rect { width: bounds.width.max(1), height: bounds.height.max(1), ..bounds }
}
