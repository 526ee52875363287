//! The parts of a Tiled file that matter to a server. TMX and JSON are both read into these.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::map::load::error::{Fault, Parsed, quoted};

#[derive(Deserialize)]
pub(super) struct Document {
    pub(super) orientation: Option<String>,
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
    pub(super) polygon: Option<Vec<Point>>,
    pub(super) polyline: Option<Vec<Point>>,
    pub(super) properties: Properties,
    #[serde(skip)]
    pub(super) at: Option<usize>,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub(super) struct Point {
    pub(super) x: f64,
    pub(super) y: f64,
}

#[derive(Deserialize)]
pub(super) struct Template {
    pub(super) object: Object,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Tileset {
    pub(super) firstgid: u32,
    pub(super) source: Option<String>,
    pub(super) name: String,
    pub(super) tilecount: Option<u32>,
    pub(super) tiles: Tiles,
    /// Where JSON from before Tiled 1.2 keeps the tiles' properties.
    pub(super) tileproperties: BTreeMap<u32, Properties>,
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
}

/// Custom properties as text, since older files give them no types. Names match in any case.
#[derive(Default)]
pub(super) struct Properties(BTreeMap<String, String>);

impl Properties {
    pub(super) fn insert(&mut self, name: &str, value: &str) {
        self.0.insert(folded(name), value.trim().to_owned());
    }

    /// `name` is [`folded`]. An empty value counts as none.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }
}

/// A name as it is compared: in lower case, with one plain space between its words.
pub(super) fn folded(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

pub(super) fn truth(name: &str, value: &str) -> Parsed<bool> {
    match value.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "1" => Ok(true),
        "false" | "no" | "0" => Ok(false),
        _ => Err(Fault::new(format!("`{name}` must be true or false, not {}", quoted(value)))),
    }
}

/// A template's numbers are read again for each object that uses it.
const LONGEST_NUMBER: usize = 128;

pub(super) fn number<T: std::str::FromStr>(name: &str, value: &str) -> Parsed<T> {
    let cause =
        || format!("`{name}` cannot be {}: it is no number, or out of range", quoted(value));
    // A float property holds a whole number as `3.0`.
    let digits = value.trim();
    let digits =
        Some(digits.strip_suffix(".0").unwrap_or(digits)).filter(|it| it.len() <= LONGEST_NUMBER);
    digits.and_then(|digits| digits.parse().ok()).ok_or_else(|| Fault::new(cause()))
}
