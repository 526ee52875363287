//! Sorts a Tiled map's tiles and objects into the sources that its walls may come from.

use super::gids::FLIPPED_DIAGONALLY;
use super::layers::Placed;
use super::marks::{Marks, is_trigger};
use super::objects::Instance;
use super::projection::{Cell, Projection};
use super::tilesets::{Found, Meaning, Tilesets, Traits};
use crate::base::geom::{Pos, Tile};
use crate::base::limits;
use crate::map::load::common::{Cover, Draft, Figure, Lookup, Origin, Point, Rank, Source};
use crate::map::load::error::{Fault, Parsed, quoted};
use crate::map::load::settings::Settings;
use crate::map::{Area, Terrain};

pub(super) struct Walls<'a> {
    marks: &'a Marks,
    projection: &'a Projection,
    /// Tiles have heights, as in RPG-JS, where only the topmost one on the ground counts.
    has_heights: bool,
    given_layers: Source,
    given_tiles: Source,
    given_objects: Source,
    named_layers: Source,
    named_tiles: Source,
    /// Those marked `collision`: without the ones that a bridge frees, and all of them.
    topmost_tiles: Source,
    bridged_tiles: Source,
    named_objects: Source,
    worded_layers: Source,
    shapes: Source,
    closed_tiles: Source,
}

/// One tile layer, while its cells are added.
pub(super) struct TileLayer {
    walls: Option<(Rank, Origin)>,
    z: i32,
    offset: Point,
    /// The offset in whole tiles.
    pub(super) shift: Point,
    has_walls: bool,
    has_shapes: bool,
    /// The walls that its offset moves off the map.
    lost: usize,
    erasers: usize,
    unknown_tile: Option<String>,
}

impl TileLayer {
    pub(super) fn may_block(&self) -> bool {
        self.walls.is_some() || self.has_walls || self.has_shapes
    }
}

/// One cell of it.
pub(super) struct Laid<'a> {
    pub(super) cell: Cell,
    pub(super) tile: Tile,
    pub(super) gid: u32,
    pub(super) found: Option<Found<'a>>,
    pub(super) meaning: Meaning,
}

fn block(source: &mut Source, origin: &Origin, tile: Tile) {
    source.credit(origin);
    source.cover.add(tile);
}

impl<'a> Walls<'a> {
    pub(super) fn new(
        (settings, marks): (&Settings, &'a Marks),
        projection: &'a Projection,
        tilesets: &Tilesets,
        ground: &Terrain,
    ) -> Walls<'a> {
        let source = |rank| Source::new(rank, ground);
        Walls {
            marks,
            projection,
            has_heights: tilesets.traits().any(|it| it.z.is_some())
                && tilesets.traits().any(|it| it.can_be_bridged),
            given_layers: source(Rank::Given),
            given_tiles: source(Rank::Given),
            given_objects: source(Rank::Added),
            named_layers: source(Rank::Named),
            named_tiles: source(Rank::Named),
            topmost_tiles: source(Rank::Named),
            bridged_tiles: source(Rank::Suggested),
            named_objects: source(Rank::Named),
            worded_layers: source(Rank::Worded),
            shapes: source(if settings.shapes { Rank::Added } else { Rank::Last }),
            closed_tiles: source(Rank::Suggested),
        }
    }

    pub(super) fn into_sources(self) -> Vec<Source> {
        let bridged = self.bridged_tiles.without(&self.topmost_tiles);
        vec![
            self.given_layers,
            self.given_tiles,
            self.given_objects,
            self.named_layers,
            self.named_tiles,
            self.topmost_tiles,
            bridged,
            self.named_objects,
            self.worded_layers,
            self.shapes,
            self.closed_tiles,
        ]
    }

    fn layers(&mut self, rank: Rank) -> &mut Source {
        match rank {
            Rank::Given => &mut self.given_layers,
            Rank::Named => &mut self.named_layers,
            _ => &mut self.worded_layers,
        }
    }

    pub(super) fn begin_layer(&self, placed: Placed<'_>) -> TileLayer {
        TileLayer {
            walls: placed.walls.map(|(rank, name)| (rank, Origin::Layer(short(name)))),
            z: placed.lookup.number(&["z"]).ok().flatten().unwrap_or(0),
            offset: placed.offset,
            shift: self.projection.in_whole_tiles(placed.offset),
            has_walls: false,
            has_shapes: false,
            lost: 0,
            erasers: 0,
            unknown_tile: None,
        }
    }

    pub(super) fn add_tile(&mut self, layer: &mut TileLayer, laid: &Laid<'_>) -> Parsed<()> {
        let Laid { cell, tile, gid, meaning, .. } = *laid;
        if meaning == Meaning::Unknown && layer.unknown_tile.is_none() {
            let cause = format!("tile {cell:?} has the id {gid}, which is in no tileset");
            if matches!(layer.walls, Some((Rank::Given, _))) {
                return Err(Fault::new(cause));
            }
            layer.unknown_tile = Some(cause);
        }
        let mut is_wall = false;
        match (&layer.walls, meaning) {
            (None, _) | (_, Meaning::Free) => {}
            (_, Meaning::Eraser) => layer.erasers += 1,
            (Some((rank, origin)), Meaning::Wall | Meaning::Unknown) => {
                block(self.layers(*rank), origin, tile);
                is_wall = true;
            }
        }

        let traits = laid.found.and_then(|found| found.traits);
        let z = i64::from(layer.z) + i64::from(traits.and_then(|it| it.z).unwrap_or(0));
        let is_on_ground = !self.has_heights || z == 0;
        if self.has_heights && is_on_ground {
            self.topmost_tiles.cover.remove(tile);
        }
        if let Some((found, traits)) = laid.found.zip(traits) {
            is_wall |= self.add_marked(traits, tile, is_on_ground);
            if is_on_ground && !traits.shapes.is_empty() {
                self.add_tile_shapes(layer.offset, laid, found, traits);
                layer.has_shapes = true;
            }
        }
        layer.has_walls |= is_wall;
        layer.lost += usize::from(is_wall && !self.projection.has_tile(tile));
        Ok(())
    }

    /// Returns whether a property or class makes the tile a wall.
    fn add_marked(&mut self, traits: &Traits, tile: Tile, is_on_ground: bool) -> bool {
        if traits.is_closed && !matches!(traits.given, Some((_, true))) {
            block(&mut self.closed_tiles, &Origin::Tiles(self.marks.closed.text.clone()), tile);
        }
        match (&traits.given, &traits.common) {
            (Some((origin, true)), _) => block(&mut self.given_tiles, origin, tile),
            (_, Some((origin, true))) if traits.can_be_bridged => {
                self.bridged_tiles.cover.add(tile);
                self.bridged_tiles.credit(&Origin::BridgedTiles);
                if is_on_ground {
                    block(&mut self.topmost_tiles, origin, tile);
                }
            }
            (_, Some((origin, true))) => block(&mut self.named_tiles, origin, tile),
            (_, Some((_, false))) if traits.can_be_bridged && is_on_ground => {
                self.topmost_tiles.cover.remove(tile);
                return false;
            }
            _ => return false,
        }
        true
    }

    fn add_tile_shapes(
        &mut self,
        offset: Point,
        laid: &Laid<'_>,
        found: Found<'_>,
        traits: &Traits,
    ) {
        let (projection, (width, height)) = (self.projection, found.size());
        let cell = projection.drawn;
        let fits_cell = width <= cell.0 && height <= cell.1 || width <= 0.0 || height <= 0.0;
        let is_scaled = found.tileset.tilerendersize.eq_ignore_ascii_case("grid");
        if is_scaled || fits_cell && !traits.shapes.reach_out {
            return block(&mut self.shapes, &Origin::Shapes, laid.tile);
        }
        // A larger image stands on the bottom left corner of its cell.
        let size =
            if laid.gid & FLIPPED_DIAGONALLY != 0 { (height, width) } else { (width, height) };
        let corner = Point::new(-cell.0 / 2.0, cell.1 / 2.0 - size.1);
        let corner = projection.centre(laid.cell) + corner + found.tileset.tileoffset + offset;
        self.shapes.draw(&Origin::Shapes, |cover| {
            traits.shapes.drawn(laid.gid, size).try_for_each(|outline| {
                let outline =
                    projection.on_map(outline.shifted(corner), projection.is_orthogonal());
                add_repeated(cover, &outline.figure()?)
            })
        });
    }

    /// `label` says where in the file the layer is.
    pub(super) fn end_layer(&mut self, layer: TileLayer, label: &str, draft: &mut Draft<'_>) {
        if let Some(unknown) = layer.unknown_tile {
            draft.warn(format!("{label}: {unknown}"));
        }
        if let Some((rank, _)) = layer.walls.filter(|_| layer.erasers > 0) {
            self.layers(rank).doubt(format!(
                "{label}: the first tile of the tileset \"collision\" is taken as free, in {} places; set its collision property to decide",
                layer.erasers
            ));
        }
        if layer.lost > 0 && layer.shift != Point::default() {
            draft
                .warn(format!("{label}: its offset moves {} of its walls off the map", layer.lost));
        }
        if layer.has_walls && self.projection.in_tiles(layer.offset) != layer.shift {
            draft.warn(format!(
                "{label}: its offset is rounded to whole tiles, because walls lie on the map's tiles"
            ));
        }
    }

    pub(super) fn is_asked_for(&self, object: Lookup<'_>) -> bool {
        self.marks.asked(object).is_some()
    }

    /// Returns whether the object is a wall by any convention. One that is an area or an exit still is
    /// if it lies on a layer that the settings name.
    pub(super) fn add_object(
        &mut self,
        placed: Placed<'_>,
        object: &Instance<'_>,
        is_place: bool,
        (draft, locate): (&mut Draft<'_>, &dyn Fn(Fault) -> Fault),
    ) -> bool {
        let (marks, lookup) = (self.marks, object.lookup);
        let common = marks.common(lookup);
        let never_blocks = is_place
            || is_trigger(lookup)
            || is_trigger(placed.lookup)
            || object.object.is_text()
            || common.is_some_and(|it| !it.1);
        let has_shapes =
            object.tile.and_then(|it| it.traits).is_some_and(|it| !it.shapes.is_empty());
        if has_shapes && !never_blocks {
            self.shapes.draw(&Origin::Shapes, |cover| {
                let mut figures = object.tile_shapes();
                figures.try_for_each(|figure| add_repeated(cover, &figure?)).map_err(locate)
            });
        }

        let layer = &placed.layer.name;
        let marked = |mark: &str| Origin::Objects { mark: mark.to_owned(), layer: short(layer) };
        let (source, origin, rank) = match (placed.walls, marks.asked(lookup), common) {
            (Some((Rank::Given, name)), ..) => {
                (&mut self.given_layers, Origin::Layer(short(name)), Rank::Given)
            }
            (_, Some(mark), _) => (&mut self.given_objects, marked(&mark.text), Rank::Added),
            _ if never_blocks => return false,
            (.., Some((mark, _))) => (
                &mut self.named_objects,
                marked(mark.text.trim_start_matches("class=")),
                Rank::Named,
            ),
            (Some((rank, name)), ..) => (self.layers(rank), Origin::Layer(short(name)), rank),
            (None, None, None) => return has_shapes,
        };
        let figure = object.figure();
        let is_tuxemons = lookup.class.is_some_and(|it| it.to_lowercase().starts_with("collision"));
        let tile_size = object.projection.tile_size;
        if rank != Rank::Given
            && is_tuxemons
            && figure.as_ref().is_ok_and(|it| is_fence(it, tile_size))
        {
            draft.warn(format!(
                "layer {}: lines along the edges of tiles are left out, because only whole tiles block; to block those that they touch, use {}",
                quoted(layer),
                Origin::Layer(short(layer)).flags().concat()
            ));
        } else {
            source
                .draw(&origin, |cover| figure.and_then(|it| cover.add_figure(&it)).map_err(locate));
        }
        true
    }
}

/// A name as far as a message could show it, since each of a layer's objects makes a copy.
fn short(name: &str) -> String {
    name.chars().take(limits::NAME_BYTES).collect()
}

/// For a shape that any number of tiles share, which costs something even off the map.
fn add_repeated(cover: &mut Cover, figure: &Figure) -> Parsed<()> {
    cover.budget.spend(match &figure.area {
        Area::Rect(_) => 16,
        Area::Polygon(points) => 16 + 4 * points.len(),
    })?;
    cover.add_figure(figure)
}

/// Whether it is a line that runs between tiles from end to end, give or take a quarter of one.
fn is_fence(figure: &Figure, (width, height): (u32, u32)) -> bool {
    let edge = |at: i32, side: u32| {
        let tiles = f64::from(at) / f64::from(side);
        ((tiles - tiles.round()).abs() <= 0.25).then_some(tiles.round())
    };
    let along = |a: i32, b: i32, side| edge(a, side).is_some_and(|it| edge(b, side) == Some(it));
    let is_between =
        |pair: &[Pos]| along(pair[0].x, pair[1].x, width) || along(pair[0].y, pair[1].y, height);
    matches!(&figure.area, Area::Polygon(points) if figure.is_line && points.windows(2).all(is_between))
}
