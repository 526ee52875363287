//! A map's layers in one list from the bottom up, and the cells of each.

use super::classes::Classes;
use super::gids;
use super::marks::{Marks, is_trigger};
use super::model::{Data, Document, Layer, TILE_LAYER};
use super::projection::Cell;
use crate::base::error::within_limit;
use crate::base::geom::Tile;
use crate::base::limits;
use crate::base::tile_class::TileClass;
use crate::map::load::common::names::{COLLISION, is_collision, mentions};
use crate::map::load::common::{Budget, Lookup, Point, Rank};
use crate::map::load::error::{Fault, Parsed, quoted};

/// A layer, with what it takes from the groups around it.
#[derive(Clone, Copy)]
pub(super) struct Placed<'a> {
    pub(super) layer: &'a Layer,
    pub(super) lookup: Lookup<'a>,
    pub(super) offset: Point,
    pub(super) tile_class: Option<TileClass>,
    /// If all that is on it may be walls: by which convention, and the layer or group that says so.
    pub(super) walls: Option<(Rank, &'a str)>,
}

/// The layers and those within them. The parsers have bounded the depth.
pub(super) fn all(layers: &[Layer]) -> Vec<&Layer> {
    layers.iter().flat_map(|layer| [vec![layer], all(&layer.layers)].concat()).collect()
}

pub(super) fn place<'a>(
    layers: &'a [Layer],
    group: Option<Placed<'a>>,
    depth: usize,
    (marks, classes): (&Marks, &'a Classes),
) -> Parsed<Vec<Placed<'a>>> {
    let mut list = Vec::new();
    for layer in layers {
        within_limit("the depth of groups", depth, limits::MAP_GROUP_DEPTH)?;
        let offset = group.map_or_else(Point::default, |group| group.offset);
        let offset = offset + Point::new(layer.offsetx, layer.offsety);
        let lookup = classes.lookup(Some(&layer.class), &layer.properties, [None; 2]);
        let walls = walls_of(layer, lookup, group.and_then(|group| group.walls), marks);
        let label = |fault: Fault| fault.within(format_args!("layer {}", quoted(&layer.name)));
        let tile_class = lookup.tile_class().map_err(label)?.or_else(|| group?.tile_class);
        let placed = Placed { layer, lookup, offset, tile_class, walls };
        list.push(placed);
        list.extend(place(&layer.layers, Some(placed), depth + 1, (marks, classes))?);
    }
    Ok(list)
}

fn walls_of<'a>(
    layer: &'a Layer,
    lookup: Lookup<'_>,
    around: Option<(Rank, &'a str)>,
    marks: &Marks,
) -> Option<(Rank, &'a str)> {
    let marked = marks.common(lookup).map(|(_, is_wall)| is_wall);
    let worded = mentions(&layer.name, &COLLISION);
    let own = match (marked, worded) {
        _ if around.is_some_and(|it| it.0 == Rank::Given) => return around,
        _ if marks.has_layer(&layer.name) => Rank::Given,
        _ if is_trigger(lookup) => return None,
        (Some(false), _) | (None, Some(false)) => return None,
        (Some(true), _) => Rank::Named,
        _ if is_collision(&layer.name) => Rank::Named,
        (None, Some(true)) => Rank::Worded,
        (None, None) => return around,
    };
    around.filter(|it| it.0 <= own).or(Some((own, &layer.name)))
}

/// The top left cell and the size. An infinite map holds all its chunks, and starts at the file's
/// origin unless some lie before it.
pub(super) fn extent(document: &Document) -> (Tile, (u32, u32)) {
    let layers = all(&document.layers);
    let chunks = || layers.iter().flat_map(|layer| &layer.chunks);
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

pub(super) fn has_tiles(layer: &Layer) -> bool {
    layer.kind == TILE_LAYER || layer.data.is_some() || !layer.chunks.is_empty()
}

/// Calls `visit` with each cell of a tile layer that is not empty, and its global tile id.
pub(super) fn visit_cells(
    document: &Document,
    layer: &Layer,
    budget: &mut Budget,
    mut visit: impl FnMut(Cell, u32) -> Parsed<()>,
) -> Parsed<()> {
    let mut patch = |(left, top): (i32, i32), (width, height): (u32, u32), data: &Data| {
        let (width, count) = (width as usize, (width as usize).saturating_mul(height as usize));
        within_limit("a layer's number of tiles", count, limits::MAP_FILE_TILES)?;
        budget.spend(count)?;
        let gids = gids::decode(layer, data, count)?;
        let mut filled = gids.iter().enumerate().filter(|&(_, gid)| gid & gids::ID_BITS != 0);
        filled.try_for_each(|(index, &gid)| {
            let (x, y) = ((index % width) as i64, (index / width) as i64);
            visit((i64::from(left) + x, i64::from(top) + y), gid)
        })
    };
    match (&layer.data, document.infinite, layer.chunks.is_empty()) {
        (_, true, false) => layer.chunks.iter().try_for_each(|chunk| {
            patch((chunk.x, chunk.y), (chunk.width, chunk.height), &chunk.data)
                .map_err(|fault| fault.within(format_args!("chunk ({}, {})", chunk.x, chunk.y)))
        }),
        (_, false, false) => Err(Fault::new("it has chunks, but the map is not infinite")),
        (data, true, true) if data.as_ref().is_none_or(Data::is_blank) => Ok(()),
        (Some(data), _, true) => {
            let width = layer.width.unwrap_or(document.width);
            patch((0, 0), (width, layer.height.unwrap_or(document.height)), data)
        }
        (None, _, true) => Err(Fault::new("it has no data")),
    }
}
