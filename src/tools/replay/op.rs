//! The ops of a script. A new one is a variant here, an arm in `stage` and a row in `docs/replay.md`.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::value::{Area, Bytes, Direction, Habits, Named, Pair, Window};
use crate::{Face, Kind, Mode, Reason};

/// One line of a script.
#[derive(Debug)]
pub(super) struct Line {
    /// Any op may name a map.
    pub map: Option<String>,
    pub op: Op,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Op {
    Map(MapOp),
    CloseMap {},
    Spawn(SpawnOp),
    Despawn { id: u64 },
    Kill { id: u64 },
    Step(StepOp),
    Place { id: u64, x: i32, y: i32 },
    Teleport { id: u64, x: i32, y: i32 },
    Tick { n: Option<u32>, late: Option<u64> },
    Seams { y: Vec<i32> },
    Grant { id: u64, mode: Named<Mode>, range: u32 },
    Speeds { id: u64, walk: u16, run: u16 },
    Root { id: u64, on: Option<bool> },
    KnockBack { id: u64, dir: Direction, distance: u32 },
    WalkTo { id: u64, x: i32, y: i32 },
    Recall { id: u64 },
    SetTile { tile: (i32, i32), blocked: bool },
    Region(RegionOp),
    RemoveRegion { name: String },
    Hazard(HazardOp),
    RemoveHazard { name: Option<String>, id: Option<u64> },
    Query { name: String, x: i32, y: i32, r: u32 },
    State { id: u64, bytes: Bytes },
    Send { bytes: Bytes, id: Option<u64>, viewers: Option<u64>, rect: Option<Area> },
    Layers { id: u64, r#in: Option<u32>, sees: Option<u32> },
    Pin { viewer: u64, id: u64, on: Option<bool> },
    Cap { id: u64, n: Option<u32> },
    Priority { id: u64, n: u8 },
    Detail { id: u64, on: Option<bool> },
    Budget { id: u64, bytes: Option<u32> },
    Radius { id: u64, blocks: Option<Pair> },
    FarVisible { id: u64, blocks: Option<u32> },
    Spectate { id: u64, at: Option<(i32, i32)>, through: Option<u64> },
    Watch { id: u64, on: Option<bool> },
    Refresh { id: u64 },
    // The rest are what recordings need, and are in `docs/recordings.md`.
    Recording(Header),
    Move(MoveOp),
    Correct { id: u64, reason: Named<Reason> },
    Leave { id: u64 },
    Door { tile: (i32, i32), blocked: bool },
}

/// Unknown keys pass, so that a newer recording is refused for its version.
#[derive(Debug, Deserialize)]
pub(super) struct Header {
    pub version: u64,
    pub tick_ms: Option<u32>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MoveOp {
    pub id: u64,
    pub x: i32,
    pub y: i32,
    pub mode: Option<Named<Mode>>,
    pub face: Option<Named<Face>>,
    pub dir: Option<Direction>,
    pub speed: u16,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MapOp {
    pub width: Option<u32>,
    pub height: Option<u32>,
    pub file: Option<PathBuf>,
    pub tile: Option<Pair>,
    pub view: Option<Window>,
    pub margin: Option<u32>,
    #[serde(default)]
    pub blocked: Vec<(i32, i32)>,
    #[serde(default)]
    pub portals: Vec<PortalKeys>,
    #[serde(default)]
    pub occupancy: bool,
    #[serde(default)]
    pub euclidean: bool,
    #[serde(default)]
    pub cut_corners: bool,
    #[serde(default)]
    pub populate: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PortalKeys {
    pub rect: Area,
    pub map: String,
    pub tile: (i32, i32),
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SpawnOp {
    pub id: u64,
    pub kind: Named<Kind>,
    pub x: i32,
    pub y: i32,
    pub walk: Option<u16>,
    pub run: Option<u16>,
    pub dir: Option<Direction>,
    pub state: Option<Bytes>,
    pub r#in: Option<u32>,
    pub sees: Option<u32>,
    pub behaviour: Option<Habits>,
    pub respawn_ms: Option<u32>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StepOp {
    pub id: u64,
    pub x: i32,
    pub y: i32,
    pub mode: Option<Named<Mode>>,
    pub face: Option<Named<Face>>,
    pub dir: Option<Direction>,
    pub speed: Option<u32>,
    #[serde(default)]
    pub stale: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RegionOp {
    pub name: String,
    pub rect: Option<Area>,
    pub polygon: Option<Vec<(i32, i32)>>,
    #[serde(default)]
    pub safe: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct HazardOp {
    pub name: String,
    pub rect: Area,
    pub ms: u64,
    pub every_ms: u64,
    pub id: Option<u64>,
    pub owner: Option<u64>,
    #[serde(default)]
    pub look: u32,
}

impl Line {
    pub(super) fn parse(text: &str) -> Result<Line, String> {
        let object: Map<String, Value> = serde_json::from_str(text).map_err(|error| {
            // Its "line 1" would contradict the line number that the caller adds.
            format!("not a JSON object: {error}").replace(" at line 1 column ", " at column ")
        })?;
        let mut keys: Map<String, Value> =
            object.into_iter().map(|(key, value)| (key.to_ascii_lowercase(), value)).collect();
        keys.values_mut().for_each(drop_zero_fractions);
        let mut take_name = |key: &str| match keys.remove(key) {
            None | Some(Value::Null) => Ok(None),
            Some(Value::String(name)) => Ok(Some(name)),
            Some(_) => Err(format!("`{key}` must be a string")),
        };
        let name = take_name("op")?.ok_or("the key `op` is missing")?.to_ascii_lowercase();
        let map = take_name("map")?;
        let tagged = Value::Object(Map::from_iter([(name, Value::Object(keys))]));
        let op = Op::deserialize(tagged).map_err(|error| {
            error
                .to_string()
                .replacen("unknown variant", "unknown op", 1)
                .replacen(" field", " key", 1)
        })?;
        Ok(Line { map, op })
    }
}

/// Many languages write 32 as `32.0`. Past 2⁵³ such a number may have been rounded, and is refused.
fn drop_zero_fractions(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_zero_fractions),
        Value::Object(keys) => keys.values_mut().for_each(drop_zero_fractions),
        _ => {
            let is_whole = |number: &f64| number.fract() == 0.0 && number.abs() < 2_f64.powi(53);
            if let Some(number) = value.as_f64().filter(is_whole) {
                *value = (number as i64).into();
            }
        }
    }
}
