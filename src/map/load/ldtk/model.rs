//! The parts of an LDtk file that matter to a server.

use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Document {
    pub(super) defs: Option<Definitions>,
    pub(super) default_grid_size: Option<u32>,
    #[serde(default)]
    pub(super) levels: Vec<Level>,
    #[serde(default)]
    pub(super) worlds: Vec<World>,
    /// Only the file of a single level has this.
    pub(super) identifier: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Definitions {
    pub(super) layers: Vec<LayerDefinition>,
    pub(super) entities: Vec<EntityDefinition>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct LayerDefinition {
    pub(super) uid: i64,
    pub(super) identifier: String,
    #[serde(rename = "__type")]
    pub(super) kind: String,
    pub(super) grid_size: u32,
    pub(super) int_grid_values: Vec<GridValue>,
    pub(super) int_grid_values_groups: Vec<ValueGroup>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct GridValue {
    /// Before LDtk 0.8 a value is its place in the list.
    pub(super) value: Option<u32>,
    pub(super) identifier: Option<String>,
    pub(super) group_uid: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ValueGroup {
    pub(super) uid: i64,
    pub(super) identifier: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct EntityDefinition {
    pub(super) uid: i64,
    pub(super) render_mode: String,
}

#[derive(Deserialize)]
pub(super) struct World {
    pub(super) identifier: String,
    pub(super) levels: Vec<Level>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Level {
    pub(super) identifier: String,
    #[serde(default)]
    pub(super) iid: String,
    pub(super) px_wid: u32,
    pub(super) px_hei: u32,
    pub(super) external_rel_path: Option<String>,
    /// From the top down. None if they are in the level's own file.
    pub(super) layer_instances: Option<Vec<Layer>>,
    #[serde(default, rename = "__neighbours")]
    pub(super) neighbours: Vec<Reference>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Layer {
    #[serde(rename = "__identifier")]
    pub(super) name: String,
    #[serde(rename = "__type")]
    pub(super) kind: String,
    #[serde(rename = "__cWid")]
    pub(super) columns: u32,
    #[serde(rename = "__cHei")]
    pub(super) rows: u32,
    #[serde(rename = "__gridSize")]
    pub(super) grid_size: u32,
    #[serde(default, rename = "__pxTotalOffsetX")]
    pub(super) offset_x: i32,
    #[serde(default, rename = "__pxTotalOffsetY")]
    pub(super) offset_y: i32,
    pub(super) layer_def_uid: i64,
    pub(super) int_grid_csv: Option<Vec<u32>>,
    #[serde(default)]
    pub(super) entity_instances: Vec<Entity>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Entity {
    #[serde(rename = "__identifier")]
    pub(super) class: String,
    #[serde(default, rename = "__tags")]
    pub(super) tags: Vec<String>,
    #[serde(default)]
    pub(super) iid: String,
    #[serde(default)]
    pub(super) def_uid: i64,
    /// Where its pivot is.
    pub(super) px: (f64, f64),
    #[serde(default, rename = "__pivot")]
    pub(super) pivot: (f64, f64),
    #[serde(default)]
    pub(super) width: f64,
    #[serde(default)]
    pub(super) height: f64,
    #[serde(default)]
    pub(super) field_instances: Vec<Field>,
}

#[derive(Deserialize)]
pub(super) struct Field {
    #[serde(rename = "__identifier")]
    pub(super) name: String,
    #[serde(default, rename = "__value")]
    pub(super) value: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Reference {
    pub(super) level_iid: String,
}

pub(super) fn is_int_grid(kind: &str) -> bool {
    kind.eq_ignore_ascii_case("IntGrid")
}
