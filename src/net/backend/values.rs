//! The schema's values as the engine's, and back. A value that makes no sense is a refusal.

use std::time::Duration;

use crate::base::entity::{Entity, MapId, Mode};
use crate::base::error::{Error, Result};
use crate::base::geom::{Dir, Pos, Rect, Tile};
use crate::base::pose::Posing;
use crate::base::shape::Shape;
use crate::base::slot::Readers;
use crate::base::tile_class::TileClass;
use crate::map::{Area, Portal, Region};
use crate::wire::generated::backend::{self as schema, Request};
use crate::wire::generated::frame;
use crate::world::World;

pub(super) fn required<T>(field: &str, value: Option<T>) -> Result<T> {
    value.ok_or_else(|| Error::Invalid(format!("the request needs `{field}`")))
}

pub(super) fn entity_with(world: &World, id: u64) -> Result<Entity> {
    world.entity(id).ok_or(Error::UnknownEntity { id })
}

/// The map that a request names, or else its entity's.
pub(super) fn map_in(world: &World, request: Request<'_>) -> Result<MapId> {
    let map = match request.map() {
        Some(name) => world.map(name),
        None => world.map_of(entity_with(world, request.entity())?),
    };
    map.ok_or(Error::UnknownMap)
}

pub(super) fn body<T>(body: Option<T>) -> Result<T> {
    required("body", body)
}

pub(super) fn unknown(what: &str, code: u8) -> Error {
    Error::Invalid(format!("this server knows no {what} with the value {code}"))
}

pub(super) fn pos(point: &schema::Point) -> Pos {
    Pos::new(point.x(), point.y())
}

pub(super) fn tile(point: &schema::Point) -> Tile {
    Tile::new(point.x(), point.y())
}

pub(super) fn pair(size: &schema::Size) -> (u32, u32) {
    (size.x(), size.y())
}

pub(super) fn rect(rect: &schema::Rect) -> Rect {
    Rect::new(rect.x(), rect.y(), rect.width(), rect.height())
}

pub(super) fn millis(ms: u32) -> Duration {
    Duration::from_millis(ms.into())
}

pub(super) fn bytes(vector: Option<flatbuffers::Vector<'_, u8>>) -> &[u8] {
    vector.map_or(&[], |vector| vector.bytes())
}

pub(super) fn mode(mode: frame::Mode) -> Result<Mode> {
    Mode::from_code(mode.0).ok_or_else(|| unknown("mode", mode.0))
}

/// A field that is left unset is a `Turn`, which stands for a walk here.
pub(super) fn place_mode(given: frame::Mode) -> Result<Mode> {
    mode(given).map(|it| if it == Mode::Turn { Mode::Walk } else { it })
}

pub(super) fn tile_class(class: frame::TileClass) -> Result<TileClass> {
    TileClass::from_code(class.0).ok_or_else(|| unknown("tile class", class.0))
}

pub(super) fn readers(readers: frame::Readers) -> Result<Readers> {
    Readers::from_code(readers.0).ok_or_else(|| unknown("readers", readers.0))
}

pub(super) fn posing(z: Option<i16>, yaw: Option<f32>) -> Result<Posing> {
    match yaw {
        Some(yaw) if !yaw.is_finite() => Err(Error::Invalid(format!("a yaw of {yaw} is no angle"))),
        _ => Ok(Posing { z, yaw: yaw.map(Into::into) }),
    }
}

pub(super) fn dir(code: u8) -> Result<Option<Dir>> {
    if code > Dir::NONE { Err(unknown("direction", code)) } else { Ok(Dir::from_index(code)) }
}

pub(super) fn shape(shape: schema::Shape<'_>) -> Result<Shape> {
    let (at, to) = (|| required("at", shape.at()), || required("to", shape.to()));
    Ok(match shape.form() {
        schema::Form::Circle => Shape::circle(pos(at()?), shape.radius()),
        schema::Form::Rect => Shape::rect(rect(required("rect", shape.rect())?)),
        schema::Form::Cone => Shape::cone(pos(at()?), pos(to()?), shape.radius(), shape.degrees()),
        schema::Form::Line => Shape::line(pos(at()?), pos(to()?), shape.radius()),
        other => return Err(unknown("form", other.0)),
    })
}

pub(super) fn region(region: schema::Region<'_>) -> Result<Region> {
    let outlined = match region.rect() {
        Some(area) => Region::rect(region.name(), rect(area)),
        None => {
            let points = required("rect` or `polygon", region.polygon())?;
            Region::polygon(region.name(), &points.iter().map(pos).collect::<Vec<_>>())
        }
    };
    Ok(outlined.safe(region.safe()))
}

pub(super) fn portal(it: schema::Portal<'_>) -> Result<Portal> {
    let map = required("map", it.map().or(it.gated().then_some("")))?;
    let portal = match (it.entry(), it.tile()) {
        (Some(entry), _) => Portal::to_entry(rect(it.area()), map, entry),
        (None, None) if it.gated() => Portal::new(rect(it.area()), map, Tile::new(0, 0)),
        (None, to) => Portal::new(rect(it.area()), map, tile(required("tile` or `entry", to)?)),
    };
    Ok(portal.active(!it.inactive()).named(it.name().unwrap_or_default()).gated(it.gated()))
}

pub(super) fn wire_point(pos: Pos) -> schema::Point {
    schema::Point::new(pos.x, pos.y)
}

pub(super) fn wire_rect(rect: Rect) -> schema::Rect {
    schema::Rect::new(rect.x, rect.y, rect.width, rect.height)
}

/// The rectangle, or else the polygon.
pub(super) fn wire_outline(region: &Region) -> (Option<schema::Rect>, Vec<schema::Point>) {
    match region.area() {
        Area::Rect(rect) => (Some(wire_rect(*rect)), Vec::new()),
        Area::Polygon(points) => (None, points.iter().copied().map(wire_point).collect()),
    }
}

pub(super) fn check_poses(all: schema::PlaceAll<'_>) -> Result<()> {
    let lengths = [all.zs().map(|it| it.len()), all.yaws().map(|it| it.len())];
    if lengths.into_iter().flatten().any(|length| length != all.moves().len()) {
        return Err(Error::Invalid("`zs` and `yaws` need one item for each move".into()));
    }
    Ok(())
}
