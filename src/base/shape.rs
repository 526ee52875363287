//! The areas that queries and messages cover.

use crate::base::geom::{Pos, Rect};

/// An area in pixels. Its edge is inside, except for a rectangle's right and bottom ones.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape(pub(crate) Form);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    Circle { centre: Pos, radius: u32 },
    Rect(Rect),
    Cone { apex: Pos, towards: Pos, range: u32, degrees: f32, min_cosine: f64 },
    Line { from: Pos, to: Pos, half_width: u32 },
}

impl Shape {
    /// All within `radius` of `centre`, as the crow flies.
    pub fn circle(centre: Pos, radius: u32) -> Shape {
        Shape(Form::Circle { centre, radius })
    }

    /// All in `rect`.
    pub fn rect(rect: Rect) -> Shape {
        Shape(Form::Rect(rect))
    }

    /// The part of a circle around `apex` that opens by `degrees` in all, half to each side of the
    /// line through `towards`. If that is the apex itself, the whole circle.
    pub fn cone(apex: Pos, towards: Pos, range: u32, degrees: f32) -> Shape {
        let degrees = if degrees.is_nan() { 0.0 } else { degrees.clamp(0.0, 360.0) };
        // The slack keeps a point that is exactly on the edge inside, whatever the rounding.
        let min_cosine = (f64::from(degrees) / 2.0).to_radians().cos() - 1e-12;
        Shape(Form::Cone { apex, towards, range, degrees, min_cosine })
    }

    /// All within `half_width` of the line segment.
    pub fn line(from: Pos, to: Pos, half_width: u32) -> Shape {
        Shape(Form::Line { from, to, half_width })
    }

    /// Whether `pos` is inside.
    #[inline]
    pub fn contains(&self, pos: Pos) -> bool {
        match self.0 {
            Form::Circle { centre, radius } => is_within(centre, pos, radius),
            Form::Rect(rect) => rect.contains(pos),
            Form::Cone { apex, towards, range, min_cosine, .. } => {
                is_within(apex, pos, range)
                    && products(apex, towards, pos).0 as f64
                        >= min_cosine * apex.distance(towards) * apex.distance(pos)
            }
            Form::Line { from, to, half_width } => is_near_segment(from, to, half_width, pos),
        }
    }

    /// Whether any part of a body at `pos` is inside.
    pub(crate) fn touches(&self, pos: Pos, body: u32) -> bool {
        match self.0 {
            _ if body == 0 => self.contains(pos),
            Form::Circle { centre, radius } => is_within(centre, pos, radius.saturating_add(body)),
            Form::Rect(rect) => is_near_rect(rect, pos, body),
            Form::Cone { apex, towards, range, degrees, .. } => {
                Shape::cone(apex, towards, range.saturating_add(body), degrees).contains(pos)
                    || distance_from_sides((apex, towards, range, degrees), pos) <= body.into()
            }
            Form::Line { from, to, half_width } => {
                is_near_segment(from, to, half_width.saturating_add(body), pos)
            }
        }
    }

    /// The first and last pixel of a box around all that is within `margin` of it.
    pub(crate) fn bounds_within(&self, margin: u32) -> (Pos, Pos) {
        let (first, last) = self.bounds();
        (
            Pos::new(
                first.x.saturating_sub_unsigned(margin),
                first.y.saturating_sub_unsigned(margin),
            ),
            Pos::new(
                last.x.saturating_add_unsigned(margin),
                last.y.saturating_add_unsigned(margin),
            ),
        )
    }

    /// Whether a box is certainly inside, from its first to its last pixel.
    pub(crate) fn covers(&self, (first, last): (Pos, Pos)) -> bool {
        let is_convex = !matches!(self.0, Form::Cone { degrees, .. } if degrees > 170.0);
        let corners = [first, last, Pos::new(first.x, last.y), Pos::new(last.x, first.y)];
        is_convex && corners.into_iter().all(|corner| self.contains(corner))
    }

    /// The centre and radius of a circle that holds it, if it is made from one.
    pub(crate) fn circle_around(&self) -> Option<(Pos, u32)> {
        match self.0 {
            Form::Circle { centre, radius } => Some((centre, radius)),
            Form::Cone { apex, range, .. } => Some((apex, range)),
            Form::Rect(_) | Form::Line { .. } => None,
        }
    }

    /// The first and last pixel of a box around it.
    pub(crate) fn bounds(&self) -> (Pos, Pos) {
        let around = |a: Pos, b: Pos, by: u32| {
            let low = |a: i32, b: i32| a.min(b).saturating_sub_unsigned(by);
            let high = |a: i32, b: i32| a.max(b).saturating_add_unsigned(by);
            (Pos::new(low(a.x, b.x), low(a.y, b.y)), Pos::new(high(a.x, b.x), high(a.y, b.y)))
        };
        match self.0 {
            Form::Circle { centre, radius } => around(centre, centre, radius),
            Form::Rect(rect) => (Pos::new(rect.x, rect.y), rect.last()),
            Form::Cone { apex, range, .. } => around(apex, apex, range),
            Form::Line { from, to, half_width } => around(from, to, half_width),
        }
    }
}

#[inline]
fn is_within(centre: Pos, pos: Pos, radius: u32) -> bool {
    centre.distance_squared(pos) <= u64::from(radius).pow(2)
}

/// The dot and cross products of the vectors from `origin` to `a` and to `b`.
fn products(origin: Pos, a: Pos, b: Pos) -> (i128, i128) {
    let vector = |to: Pos| {
        (i128::from(to.x) - i128::from(origin.x), i128::from(to.y) - i128::from(origin.y))
    };
    let (a, b) = (vector(a), vector(b));
    (a.0 * b.0 + a.1 * b.1, a.0 * b.1 - a.1 * b.0)
}

fn is_near_segment(from: Pos, to: Pos, half_width: u32, pos: Pos) -> bool {
    let (along, across) = products(from, to, pos);
    let length_squared = products(from, to, to).0;
    if along <= 0 {
        is_within(from, pos, half_width)
    } else if along >= length_squared {
        is_within(to, pos, half_width)
    } else {
        across.saturating_mul(across)
            <= i128::from(half_width).pow(2).saturating_mul(length_squared)
    }
}

fn is_near_rect(rect: Rect, pos: Pos, radius: u32) -> bool {
    let last = rect.last();
    let nearest = Pos::new(pos.x.max(rect.x).min(last.x), pos.y.max(rect.y).min(last.y));
    rect.contains(nearest) && is_within(nearest, pos, radius)
}

/// How far `pos` is from the nearer of a cone's two straight sides.
fn distance_from_sides((apex, towards, range, degrees): (Pos, Pos, u32, f32), pos: Pos) -> f64 {
    let (along, across) = products(apex, towards, pos);
    let beyond =
        (across.abs() as f64).atan2(along as f64) - (f64::from(degrees) / 2.0).to_radians();
    let (sine, cosine) = beyond.sin_cos();
    let (x, y) = (apex.distance(pos) * cosine, apex.distance(pos) * sine);
    (x - x.clamp(0.0, range.into())).hypot(y)
}

/// Whether a body that moves along a line grazes `rect`. A line through it need not count.
pub(crate) fn sweeps_rect((from, to): (Pos, Pos), body: u32, rect: Rect) -> bool {
    let (first, last) = (Pos::new(rect.x, rect.y), rect.last());
    let corners = [first, last, Pos::new(first.x, last.y), Pos::new(last.x, first.y)];
    [from, to].into_iter().any(|end| is_near_rect(rect, end, body))
        || corners.into_iter().any(|corner| is_near_segment(from, to, body, corner))
}
