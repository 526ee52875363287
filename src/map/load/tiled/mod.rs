//! Tiled maps, in TMX and JSON.
//!
//! The `tiled` crate reads no JSON and panics on some broken layers, so only the general formats
//! (XML, JSON, base64, compression) are left to crates.

mod files;
mod gids;
mod json;
mod model;
mod objects;
mod tilesets;
mod walls;
mod xml;

use std::collections::HashMap;
use std::path::Path;

use self::files::Files;
use self::model::{Document, Layer, Object, Point, Template, folded};
use self::objects::{Instance, Place};
use self::tilesets::Tilesets;
use self::walls::{Doubts, Patch, Walls};
use super::error::{Fault, Parsed, quoted};
use super::text::line_at;
use super::{MapLoader, open_ground};
use crate::base::error::within_limit;
use crate::base::geom::{Rect, Tile};
use crate::base::limits;
use crate::map::{Area, Map};

const MOST_WARNINGS: usize = 100;

/// A layer, with what it takes from the groups around it.
#[derive(Clone, Copy)]
struct Placed<'a> {
    layer: &'a Layer,
    offset: Point,
    is_collision: bool,
}

pub(super) fn parse(
    settings: &MapLoader,
    name: &str,
    text: &str,
    folder: Option<&Path>,
) -> Parsed<Map> {
    let mut document: Document = files::parse(text)?;
    if let Some(other) =
        document.orientation.as_ref().filter(|it| !it.eq_ignore_ascii_case("orthogonal"))
    {
        return Err(Fault::new(format!(
            "the map's orientation is {}; only orthogonal maps are supported",
            quoted(other)
        )));
    }
    let mut files = Files::beside(folder);
    let listed = std::mem::take(&mut document.tilesets);
    let tilesets = Tilesets::read(listed, &folded(&settings.collision_property), &mut files)?;

    let mut layers = Vec::new();
    flatten(&document.layers, None, 0, &folded(&settings.collision_layer), &mut layers)?;
    let (origin, size) = extent(&document, &layers);
    let map = open_ground(name, size, (document.tilewidth, document.tileheight))?;
    let mut reader = Reader {
        text,
        document: &document,
        origin,
        walls: Walls::new(&map.terrain, origin),
        map,
        tilesets,
        files,
        templates: HashMap::new(),
        warnings: Vec::new(),
    };
    reader.warn_about_map(settings, &layers);
    for placed in layers {
        reader.read_layer(placed)?;
    }
    Ok(Map { terrain: reader.walls.into_terrain(), warnings: reader.warnings.into(), ..reader.map })
}

fn flatten<'a>(
    layers: &'a [Layer],
    group: Option<Placed<'a>>,
    depth: usize,
    collision: &str,
    all: &mut Vec<Placed<'a>>,
) -> Parsed<()> {
    let (around, in_collision) =
        group.map_or_else(Default::default, |group| (group.offset, group.is_collision));
    for layer in layers {
        within_limit("the depth of groups", depth, limits::MAP_GROUP_DEPTH)?;
        let offset = Point { x: around.x + layer.offsetx, y: around.y + layer.offsety };
        let is_collision = in_collision || folded(&layer.name) == collision;
        let placed = Placed { layer, offset, is_collision };
        all.push(placed);
        flatten(&layer.layers, Some(placed), depth + 1, collision, all)?;
    }
    Ok(())
}

/// The top left tile and the size. An infinite map holds all its chunks, and starts at the file's
/// origin unless some lie before it.
fn extent(document: &Document, layers: &[Placed<'_>]) -> (Tile, (u32, u32)) {
    let chunks = || layers.iter().flat_map(|placed| &placed.layer.chunks);
    if !document.infinite || chunks().next().is_none() {
        return (Tile::new(0, 0), (document.width, document.height));
    }
    let origin = chunks().fold(Tile::new(0, 0), |least, chunk| {
        Tile::new(least.x.min(chunk.x), least.y.min(chunk.y))
    });
    let size = chunks().fold((0, 0), |(width, height), chunk| {
        (
            chunk.x.abs_diff(origin.x).saturating_add(chunk.width).max(width),
            chunk.y.abs_diff(origin.y).saturating_add(chunk.height).max(height),
        )
    });
    (origin, size)
}

struct Reader<'a> {
    text: &'a str,
    document: &'a Document,
    origin: Tile,
    map: Map,
    walls: Walls,
    tilesets: Tilesets,
    files: Files<'a>,
    templates: HashMap<&'a str, Template>,
    warnings: Vec<String>,
}

impl<'a> Reader<'a> {
    fn warn(&mut self, warning: String) {
        if self.warnings.len() < MOST_WARNINGS {
            self.warnings.push(warning);
        }
    }

    fn warn_about_map(&mut self, settings: &MapLoader, layers: &[Placed<'_>]) {
        if !layers.iter().any(|placed| placed.is_collision) && !self.tilesets.marks_walls() {
            let names: Vec<_> = layers
                .iter()
                .take(MOST_WARNINGS)
                .map(|placed| quoted(&placed.layer.name))
                .collect();
            self.warn(format!(
                "no layer is named {:?} and no tile has the property {:?}, so the map is open ground; its layers are [{}]",
                settings.collision_layer,
                settings.collision_property,
                names.join(", ")
            ));
        }
        let Tile { x, y } = self.origin;
        if (x, y) != (0, 0) {
            self.warn(format!(
                "the map reaches into negative coordinates, so the file's tile ({x}, {y}) is tile (0, 0) here; portals that lead here must count from it"
            ));
        }
    }

    fn locate(&self, fault: Fault, place: &str, at: Option<usize>) -> Fault {
        let fault = fault.within(place);
        match at {
            Some(at) => fault.at_line(line_at(self.text, at)),
            None => fault,
        }
    }

    fn read_layer(&mut self, placed: Placed<'a>) -> Parsed<()> {
        let layer = placed.layer;
        let place = format!("layer {}", quoted(&layer.name));
        if layer.kind == model::TILE_LAYER || layer.data.is_some() || !layer.chunks.is_empty() {
            self.read_tiles(placed, &place)
                .map_err(|fault| self.locate(fault, &place, layer.at))?;
        }
        for object in &layer.objects {
            let place = format!("{place}, object {} {}", object.id, quoted(&object.name));
            self.read_object(placed, object, &place)
                .map_err(|fault| self.locate(fault, &place, object.at))?;
        }
        Ok(())
    }

    fn read_tiles(&mut self, placed: Placed<'a>, place: &str) -> Parsed<()> {
        let Placed { layer, offset, is_collision } = placed;
        let mut doubts = Doubts::default();
        let mut add =
            |patch| self.walls.add_patch(layer, &patch, is_collision, &self.tilesets, &mut doubts);
        match (&layer.data, self.document.infinite, layer.chunks.is_empty()) {
            (_, true, false) => layer.chunks.iter().try_for_each(|chunk| {
                let (corner, size) = (Tile::new(chunk.x, chunk.y), (chunk.width, chunk.height));
                add(Patch { corner, size, data: &chunk.data })
                    .map_err(|fault| fault.within(format_args!("chunk ({}, {})", chunk.x, chunk.y)))
            })?,
            (_, false, false) => {
                return Err(Fault::new("it has chunks, but the map is not infinite"));
            }
            (data, true, true) if data.as_ref().is_none_or(model::Data::is_blank) => {}
            (Some(data), _, true) => {
                let size = (
                    layer.width.unwrap_or(self.document.width),
                    layer.height.unwrap_or(self.document.height),
                );
                add(Patch { corner: Tile::new(0, 0), size, data })?;
            }
            (None, _, true) => return Err(Fault::new("it has no data")),
        }

        if let Some(unknown) = doubts.unknown_tile {
            self.warn(format!("{place}: {unknown}"));
        }
        if doubts.erasers > 0 {
            self.warn(format!(
                "{place}: the first tile of the tileset \"collision\" is taken as free, in {} places; set its collision property to decide",
                doubts.erasers
            ));
        }
        if is_collision && (offset.x, offset.y) != (0.0, 0.0) {
            self.warn(format!(
                "{place}: its offset is ignored, because walls lie on the map's tiles"
            ));
        }
        Ok(())
    }

    fn read_object(&mut self, placed: Placed<'a>, own: &'a Object, place: &str) -> Parsed<()> {
        let source = own.template.as_deref();
        if let Some(source) = source.filter(|source| !self.templates.contains_key(source)) {
            let template = self.files.read(source);
            let template = template
                .map_err(|fault| fault.within(format_args!("template {}", quoted(source))))?;
            self.templates.insert(source, template);
        }
        let (tile_width, tile_height) = self.map.tile_size();
        let instance = Instance {
            own,
            template: source.map(|source| &self.templates[source].object),
            tile: own.gid.and_then(|gid| self.tilesets.notes(gid)),
            shift: Point {
                x: placed.offset.x - f64::from(self.origin.x) * f64::from(tile_width),
                y: placed.offset.y - f64::from(self.origin.y) * f64::from(tile_height),
            },
        };
        // One template can lend its points to any number of objects, and regions keep them.
        self.walls.spend(16 * instance.listed_points().map_or(0, <[_]>::len) as u64)?;
        match instance.place()? {
            Some(found) => self.add_place(found, place),
            None if placed.is_collision => match instance.area()? {
                Area::Polygon(points) if instance.is_polyline() => {
                    points.windows(2).try_for_each(|pair| self.walls.add_line(pair[0], pair[1]))
                }
                area => self.walls.add_area(&area),
            },
            None => Ok(()),
        }
    }

    fn add_place(&mut self, found: Place, place: &str) -> Parsed<()> {
        let (bounds, added) = match found {
            Place::Region(region) => (Some(region.bounds()), self.map.add_region(region)),
            Place::Portal(portal) => (Some(portal.area()), self.map.add_portal(portal)),
            Place::SpawnArea(area) => (area.rect(), self.map.add_spawn_area(area)),
            Place::Incomplete(needed) => {
                self.warn(format!("{place}: it is left out, because it needs {needed}"));
                return Ok(());
            }
        };
        let whole_map = (self.map.width(), self.map.height());
        let is_outside = |rect: Rect| !Area::Rect(rect).covers(Tile::new(0, 0), whole_map);
        if bounds.is_some_and(is_outside) {
            self.warn(format!("{place}: it is off the map"));
        }
        Ok(added?)
    }
}
