//! The parts of a Tiled file that matter to a server. TMX and JSON are both read into these.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::map::load::common::{Point, Properties};

#[derive(Deserialize)]
pub(super) struct Document {
    pub(super) orientation: Option<String>,
    pub(super) staggeraxis: Option<String>,
    pub(super) staggerindex: Option<String>,
    pub(super) width: u32,
    pub(super) height: u32,
    pub(super) tilewidth: u32,
    pub(super) tileheight: u32,
    #[serde(default)]
    pub(super) infinite: bool,
    #[serde(default)]
    pub(super) tilesets: Vec<Tileset>,
    pub(super) layers: Vec<Layer>,
}

/// A layer of tiles, of objects, or of other layers.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Layer {
    #[serde(rename = "type")]
    pub(super) kind: String,
    pub(super) name: String,
    pub(super) class: String,
    pub(super) properties: Properties,
    pub(super) width: Option<u32>,
    pub(super) height: Option<u32>,
    pub(super) offsetx: f64,
    pub(super) offsety: f64,
    pub(super) encoding: String,
    pub(super) compression: String,
    pub(super) data: Option<Data>,
    pub(super) chunks: Vec<Chunk>,
    pub(super) objects: Vec<Object>,
    pub(super) layers: Vec<Layer>,
    /// Where it starts in a TMX file, in bytes.
    #[serde(skip)]
    pub(super) at: Option<usize>,
}

pub(super) const TILE_LAYER: &str = "tilelayer";

pub(super) enum Data {
    Numbers(Vec<u32>),
    Encoded(String),
}

impl Data {
    pub(super) fn is_blank(&self) -> bool {
        match self {
            Data::Numbers(gids) => gids.is_empty(),
            Data::Encoded(text) => text.trim().is_empty(),
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Chunk {
    pub(super) x: i32,
    pub(super) y: i32,
    pub(super) width: u32,
    pub(super) height: u32,
    pub(super) data: Data,
}

/// What is `None` or empty here may come from the object's template.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Object {
    pub(super) id: u32,
    pub(super) name: String,
    #[serde(rename = "type")]
    pub(super) kind: String,
    /// What Tiled 1.9, and only that version, calls `type`.
    pub(super) class: String,
    pub(super) template: Option<String>,
    pub(super) x: f64,
    pub(super) y: f64,
    pub(super) width: Option<f64>,
    pub(super) height: Option<f64>,
    pub(super) rotation: Option<f64>,
    pub(super) gid: Option<u32>,
    pub(super) ellipse: bool,
    pub(super) capsule: bool,
    pub(super) text: Option<IgnoredAny>,
    pub(super) polygon: Option<Vec<Point>>,
    pub(super) polyline: Option<Vec<Point>>,
    pub(super) properties: Properties,
    #[serde(skip)]
    pub(super) at: Option<usize>,
}

#[derive(Deserialize)]
pub(super) struct Template {
    /// The one in which the object's `gid` counts.
    pub(super) tileset: Option<Tileset>,
    pub(super) object: Object,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Tileset {
    pub(super) firstgid: u32,
    pub(super) source: Option<String>,
    pub(super) name: String,
    pub(super) tilecount: Option<u32>,
    pub(super) tilewidth: f64,
    pub(super) tileheight: f64,
    pub(super) imagewidth: f64,
    pub(super) imageheight: f64,
    pub(super) margin: f64,
    pub(super) spacing: f64,
    pub(super) tileoffset: Point,
    pub(super) objectalignment: String,
    pub(super) tilerendersize: String,
    /// The projection in which its tiles' collision shapes are drawn.
    pub(super) grid: Grid,
    pub(super) tiles: Tiles,
    /// Where JSON from before Tiled 1.2 keeps the tiles' properties.
    pub(super) tileproperties: BTreeMap<u32, Properties>,
}

impl Tileset {
    /// How many tiles its image holds, if it gives the sizes.
    pub(super) fn tiles_in_image(&self) -> Option<u32> {
        let fit = |image: f64, tile: f64| {
            ((image - self.margin + self.spacing) / (tile + self.spacing)) as u32
        };
        let (columns, rows) =
            (fit(self.imagewidth, self.tilewidth), fit(self.imageheight, self.tileheight));
        let has_size = self.tilewidth > 0.0 && self.tileheight > 0.0;
        Some(columns.saturating_mul(rows)).filter(|&count| has_size && count > 0)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Grid {
    pub(super) orientation: String,
    pub(super) width: f64,
    pub(super) height: f64,
}

/// The tiles that a tileset says something about, by id.
#[derive(Default)]
pub(super) struct Tiles(pub(super) BTreeMap<u32, TileNotes>);

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct TileNotes {
    pub(super) id: u32,
    #[serde(rename = "type")]
    pub(super) kind: String,
    pub(super) class: String,
    pub(super) properties: Properties,
    /// The size of its own image, in a collection of images.
    pub(super) imagewidth: Option<f64>,
    pub(super) imageheight: Option<f64>,
    /// The size of the part of that image which it uses.
    pub(super) width: Option<f64>,
    pub(super) height: Option<f64>,
    /// Its collision shapes.
    pub(super) objectgroup: Option<Box<Layer>>,
}

/// A `.tiled-project` file, or an export of its classes.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Project {
    pub(super) property_types: Vec<PropertyType>,
    /// Where Tiled before 1.9 keeps the classes.
    pub(super) object_types_file: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct PropertyType {
    pub(super) name: String,
    pub(super) members: Properties,
}

pub(super) fn first_given(texts: [&str; 2]) -> Option<&str> {
    texts.into_iter().find(|text| !text.is_empty())
}
