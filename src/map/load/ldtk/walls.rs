//! Which IntGrid values are walls.

use std::collections::{BTreeMap, HashMap};

use super::model::{Definitions, Layer, LayerDefinition, is_int_grid};
use crate::base::geom::Rect;
use crate::base::limits;
use crate::base::tile_class::TileClass;
use crate::map::Area;
use crate::map::load::common::names::{COLLISION, fits, folded, is_collision, mentions, words};
use crate::map::load::common::{Figure, Origin, Rank};
use crate::map::load::error::{Fault, Parsed};
use crate::map::load::settings::Settings;

const SOLID: [&str; 9] = [
    "wall",
    "walls",
    "solid",
    "solids",
    "obstacle",
    "obstacles",
    "collision",
    "collisions",
    "collides",
];
/// What a layer of collisions commonly holds besides walls.
const PASSABLE: [&str; 16] = [
    "ladder", "ladders", "stairs", "floor", "floors", "path", "road", "bridge", "empty", "none",
    "air", "free", "walkable", "passable", "oneway", "trigger",
];

/// One value of an IntGrid layer.
#[derive(Clone)]
pub(super) struct Meaning {
    /// Its name, or else its number.
    pub(super) name: String,
    /// The convention by which it is a wall, if any.
    pub(super) rank: Option<Rank>,
    pub(super) class: Option<TileClass>,
}

/// What a project's definitions say of its IntGrid layers, by their uids.
pub(super) struct Legend {
    layers: HashMap<i64, (BTreeMap<u32, Meaning>, Option<Rank>)>,
    /// The finest grid of any layer that may hold walls.
    pub(super) tile_side: Option<u32>,
}

impl Legend {
    pub(super) fn new(definitions: &Definitions, settings: &Settings) -> Legend {
        let mut legend = Legend { layers: HashMap::new(), tile_side: None };
        let is_given = !settings.layers.is_empty() || !settings.properties.is_empty();
        let last = if is_given { Rank::Given } else { Rank::Last };
        for layer in definitions.layers.iter().filter(|it| is_int_grid(&it.kind)) {
            let (values, rest) = meanings(layer, settings);
            if values.values().filter_map(|it| it.rank).chain(rest).any(|rank| rank <= last)
                || values.values().any(|it| it.class.is_some())
            {
                legend.tile_side = legend.tile_side.into_iter().chain([layer.grid_size]).min();
            }
            legend.layers.insert(layer.uid, (values, rest));
        }
        legend
    }

    pub(super) fn meaning(&self, layer: &Layer, value: u32) -> Meaning {
        let known = self.layers.get(&layer.layer_def_uid);
        let unlisted =
            || Meaning { name: value.to_string(), rank: known.and_then(|it| it.1), class: None };
        known.and_then(|it| it.0.get(&value)).cloned().unwrap_or_else(unlisted)
    }
}

/// The rank of a whole layer, by its name.
pub(super) fn layer_rank(name: &str, settings: &Settings) -> Option<Rank> {
    if settings.layers.iter().any(|it| fits(&folded(it), &folded(name))) {
        Some(Rank::Given)
    } else if is_collision(name) {
        Some(Rank::Named)
    } else if mentions(name, &COLLISION) == Some(true) {
        Some(Rank::Worded)
    } else {
        (mentions(name, &SOLID) == Some(true)).then_some(Rank::Last)
    }
}

/// Each value that the layer defines, and the rank of any other.
fn meanings(
    layer: &LayerDefinition,
    settings: &Settings,
) -> (BTreeMap<u32, Meaning>, Option<Rank>) {
    let short = |name: &Option<String>| -> String {
        name.iter().flat_map(|it| it.chars()).take(limits::NAME_BYTES).collect()
    };
    let groups: HashMap<i64, String> =
        layer.int_grid_values_groups.iter().map(|it| (it.uid, short(&it.identifier))).collect();
    // A value answers to its name, its group's name and its number.
    let values: Vec<(u32, [String; 3])> = (1..)
        .zip(&layer.int_grid_values)
        .map(|(place, it)| {
            let number = it.value.unwrap_or(place);
            let group = it.group_uid.and_then(|uid| groups.get(&uid)).cloned().unwrap_or_default();
            (number, [short(&it.identifier), group, number.to_string()])
        })
        .collect();
    let says =
        |names: &[String; 3], words: &[&str]| names.iter().find_map(|it| mentions(it, words));
    let names_walls = values.iter().any(|(_, names)| says(names, &SOLID) == Some(true));
    let is_asked = |names: &[String; 3]| {
        let names = || names.iter().filter(|it| !it.is_empty());
        settings.properties.iter().any(|it| names().any(|name| fits(&folded(it), &folded(name))))
    };

    let whole = layer_rank(&layer.identifier, settings);
    let may_be_asked = settings.layers.is_empty() || whole == Some(Rank::Given);
    // Once values are named, those of a named layer that are not are only suggested.
    let whole = whole.map(|it| {
        if it == Rank::Given && !settings.properties.is_empty() { Rank::Suggested } else { it }
    });
    let meaning = |(number, names): (u32, [String; 3])| {
        let rank = match says(&names, &SOLID) {
            _ if may_be_asked && is_asked(&names) => Some(Rank::Given),
            Some(true) => whole.or(Some(Rank::Last)),
            Some(false) => None,
            None if says(&names, &PASSABLE) == Some(true) => None,
            None if names_walls => whole.and(Some(Rank::Suggested)),
            None => whole,
        };
        let class = names.iter().find_map(|name| class_in(name));
        let [name, _, digits] = names;
        (number, Meaning { name: if name.is_empty() { digits } else { name }, rank, class })
    };
    (values.into_iter().map(meaning).collect(), whole.filter(|_| !names_walls))
}

/// A value has no properties, so it has its class in its name, or in its group's: `nearcast_water`.
fn class_in(name: &str) -> Option<TileClass> {
    let words = words(name);
    TileClass::from_name(&words.windows(2).find(|pair| pair[0] == "nearcast")?[1])
}

impl Meaning {
    pub(super) fn origin(&self, layer: &Layer) -> Origin {
        let layer = layer.name.chars().take(limits::NAME_BYTES).collect();
        Origin::Value { name: self.name.clone(), layer }
    }
}

/// The runs of one value within a row of an IntGrid layer, where they lie on a map whose tiles have
/// this side.
pub(super) fn runs(layer: &Layer, side: u32) -> Parsed<impl Iterator<Item = (u32, Figure)>> {
    let too_old = || Fault::new("it has no `intGridCsv`; save the project with LDtk 1.0 or later");
    let cells = layer.int_grid_csv.as_deref().ok_or_else(too_old)?;
    let count = u64::from(layer.columns) * u64::from(layer.rows);
    if cells.len() as u64 != count {
        return Err(Fault::new(format!("it has {} values for its {count} cells", cells.len())));
    }
    let grid = layer.grid_size;
    let extent = u64::from(layer.columns.max(layer.rows)) * u64::from(grid);
    if grid == 0 || extent > 4 * u64::from(limits::MAP_SIDE) {
        return Err(Fault::new(format!("its cells cannot be {grid} px wide")));
    }
    let [left, top] = [layer.offset_x, layer.offset_y].map(|px| whole_tiles(px, side));
    Ok((0..).zip(cells.chunks(layer.columns.max(1) as usize)).flat_map(
        move |(y, row): (u32, _)| {
            let mut x = 0;
            row.chunk_by(u32::eq).filter_map(move |run| {
                let (start, len) = (x, run.len() as u32);
                x += len;
                let rect = Rect::new(
                    left + (start * grid) as i32,
                    top + (y * grid) as i32,
                    len * grid,
                    grid,
                );
                (run[0] != 0).then_some((run[0], Figure { area: Area::Rect(rect), is_line: false }))
            })
        },
    ))
}

/// The nearest whole number of tiles, in pixels.
pub(super) fn whole_tiles(px: i32, side: u32) -> i32 {
    let tiles = f64::from(px.clamp(-(1 << 28), 1 << 28)) / f64::from(side);
    ((tiles.abs() - 0.5).ceil().copysign(tiles) * f64::from(side)) as i32
}
