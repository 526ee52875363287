//! What an object on a map stands for, and where it is.

use std::f64::consts::TAU;
use std::str::FromStr;
use std::time::Duration;

use super::model::{Object, Point, TileNotes, number, truth};
use crate::base::error::within_limit;
use crate::base::geom::{Pos, Rect, Tile};
use crate::base::limits;
use crate::map::load::error::{Fault, Parsed};
use crate::map::{Area, Portal, Region, SpawnArea};

const ELLIPSE_POINTS: u32 = 32;
/// Far enough off any map, and near enough that differences fit an `i32`.
const FARTHEST_PX: f64 = (1 << 29) as f64;

pub(super) enum Place {
    Region(Region),
    Portal(Portal),
    SpawnArea(SpawnArea),
    /// It has the class of a place but lacks these properties, so it may be the game's own.
    Incomplete(&'static str),
}

/// An object together with what it inherits.
pub(super) struct Instance<'a> {
    pub(super) own: &'a Object,
    pub(super) template: Option<&'a Object>,
    pub(super) tile: Option<&'a TileNotes>,
    /// From the layer's pixels to the map's.
    pub(super) shift: Point,
}

impl<'a> Instance<'a> {
    fn inherited<T>(&self, field: impl Fn(&'a Object) -> Option<T>) -> Option<T> {
        field(self.own).or_else(|| field(self.template?))
    }

    fn name(&self) -> Option<&'a str> {
        self.inherited(|object| first_given(&[&object.name]))
    }

    fn class(&self) -> Option<&'a str> {
        self.inherited(|object| first_given(&[&object.kind, &object.class]))
            .or_else(|| self.tile.and_then(|tile| first_given(&[&tile.kind, &tile.class])))
    }

    fn property(&self, name: &str) -> Option<&'a str> {
        self.inherited(|object| object.properties.get(name))
            .or_else(|| self.tile?.properties.get(name))
    }

    /// The first of these properties that it has.
    fn number<T: FromStr>(&self, names: &[&str]) -> Parsed<Option<T>> {
        names.iter().find_map(|name| Some(number(name, self.property(name)?))).transpose()
    }

    fn size(&self) -> (f64, f64) {
        let side = |field: fn(&Object) -> Option<f64>| self.inherited(field).unwrap_or(0.0);
        (side(|object| object.width), side(|object| object.height))
    }

    /// The points that the file lists for it, if it is a polygon or a polyline.
    pub(super) fn listed_points(&self) -> Option<&'a [Point]> {
        self.inherited(|object| object.polygon.as_deref().or(object.polyline.as_deref()))
    }

    pub(super) fn is_polyline(&self) -> bool {
        self.inherited(|object| object.polyline.as_ref()).is_some()
    }

    /// Its shape on the map. A point is one pixel; an ellipse or a turned rectangle, a polygon.
    pub(super) fn area(&self) -> Parsed<Area> {
        let (width, height) = self.size();
        let rotation = self.inherited(|object| object.rotation).unwrap_or(0.0);
        // A tile object hangs from its bottom left corner, every other from its top left one.
        let top = if self.inherited(|object| object.gid).is_some() { -height } else { 0.0 };
        let in_box = |across: f64, down: f64| Point { x: across * width, y: top + down * height };
        let has_size = width != 0.0 && height != 0.0;

        if let Some(points) = self.listed_points() {
            within_limit("a polygon's number of points", points.len(), limits::POLYGON_POINTS)?;
            return self.polygon(points.iter().copied(), rotation);
        }
        if has_size && self.inherited(|object| object.ellipse.then_some(())).is_some() {
            let angles =
                (0..ELLIPSE_POINTS).map(|step| TAU * f64::from(step) / f64::from(ELLIPSE_POINTS));
            return self.polygon(
                angles.map(|angle| in_box(0.5 + angle.cos() / 2.0, 0.5 + angle.sin() / 2.0)),
                rotation,
            );
        }
        let corners = [in_box(0.0, 0.0), in_box(1.0, 0.0), in_box(1.0, 1.0), in_box(0.0, 1.0)];
        let outline = self.polygon(corners.into_iter(), rotation)?;
        let is_upright = rotation % 90.0 == 0.0 || !has_size;
        Ok(if is_upright { Area::Rect(box_around(&outline)) } else { outline })
    }

    fn polygon(&self, points: impl Iterator<Item = Point>, degrees: f64) -> Parsed<Area> {
        let (sin, cos) = degrees.to_radians().sin_cos();
        let on_map = |Point { x, y }| {
            let (x, y) = (x * cos - y * sin, x * sin + y * cos);
            let (x, y) = (x + self.own.x + self.shift.x, y + self.own.y + self.shift.y);
            if x.abs() <= FARTHEST_PX && y.abs() <= FARTHEST_PX {
                Ok(Pos::new(x.round() as i32, y.round() as i32))
            } else {
                Err(Fault::new(format!("it reaches to ({x:?}, {y:?}), which is no position")))
            }
        };
        points.map(on_map).collect::<Parsed<_>>().map(Area::Polygon)
    }

    /// None if its class means nothing here.
    pub(super) fn place(&self) -> Parsed<Option<Place>> {
        let Some(class) = self.class().filter(|class| class.len() <= limits::NAME_BYTES) else {
            return Ok(None);
        };
        Ok(Some(match class.to_ascii_lowercase().replace([' ', '_', '-'], "").as_str() {
            "region" | "zone" => self.region(false)?,
            "safe" | "safezone" => self.region(true)?,
            "warp" | "portal" => self.portal()?,
            "spawn" => self.spawn_area()?,
            _ => return Ok(None),
        }))
    }

    fn region(&self, safe: bool) -> Parsed<Place> {
        let unnamed = format!("region-{}", self.own.id);
        let name = self.name().unwrap_or(&unnamed);
        let region = match self.area()? {
            Area::Rect(rect) => Region::rect(name, rect),
            Area::Polygon(points) => Region::polygon(name, &points),
        };
        let safe = self.property("safe").map_or(Ok(safe), |value| truth("safe", value))?;
        Ok(Place::Region(region.safe(safe)))
    }

    fn portal(&self) -> Parsed<Place> {
        let (Some(map), Some(x), Some(y)) =
            (self.property("dest_map"), self.number(&["dest_x"])?, self.number(&["dest_y"])?)
        else {
            return Ok(Place::Incomplete("`dest_map`, `dest_x` and `dest_y`"));
        };
        Ok(Place::Portal(Portal::new(box_around(&self.area()?), map_name(map), Tile::new(x, y))))
    }

    fn spawn_area(&self) -> Parsed<Place> {
        let monster = self.property("monster_id");
        // Many games mark where players start with this class too.
        let Some(count) = self.number(&["count", "max_beings"])?.or(monster.map(|_| 1)) else {
            return Ok(Place::Incomplete("`count`, `max_beings` or `monster_id`"));
        };
        let mut area = SpawnArea::new(self.name().or(monster).unwrap_or("monster"), count);
        let is_everywhere = (self.own.x, self.own.y) == (0.0, 0.0)
            && self.size() == (0.0, 0.0)
            && self.listed_points().is_none();
        if !is_everywhere {
            area = area.within(box_around(&self.area()?));
        }
        if let Some(ms) = self.number::<u32>(&["respawn_ms", "death", "spawn"])? {
            area = area.respawn_after(Duration::from_millis(ms.into()));
        }
        Ok(Place::SpawnArea(area))
    }
}

fn first_given<'a>(texts: &[&'a str]) -> Option<&'a str> {
    texts.iter().copied().find(|text| !text.is_empty())
}

fn box_around(area: &Area) -> Rect {
    let bounds = area.bounds();
    Rect { width: bounds.width.max(1), height: bounds.height.max(1), ..bounds }
}

/// A property of type `file` gives a path, but a map is named after its file's stem.
fn map_name(destination: &str) -> &str {
    match destination.rsplit_once('.') {
        Some((path, extension))
            if ["tmx", "tmj", "json", "map"]
                .iter()
                .any(|known| extension.eq_ignore_ascii_case(known)) =>
        {
            path.rsplit(['/', '\\']).next().unwrap_or(path)
        }
        _ => destination,
    }
}
