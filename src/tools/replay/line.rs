//! The lines of a script, as they are written. `docs/replay.md` has a row for each op.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::value::{
    Area, Bytes, Classes, Direction, Habits, KindNames, Named, Pair, Scripted, Window,
};
use crate::engine::op::{Setting, with_settings};
use crate::{Face, Goal, Kind, Mode, ProjectileEnd, Reason, TileClass, Wants};

/// One line of a script.
#[derive(Debug)]
pub(super) struct Line {
    /// Any op may name a map.
    pub map: Option<String>,
    pub keys: Keys,
}

macro_rules! declare {
    ($($name:ident, $_read:ident, $op:literal {
        $($field:ident $key:literal: $type:ty $(= $default:expr)?),*
    })*) => {
        /// A line's keys, as written.
        #[derive(Debug, Deserialize)]
        #[serde(rename_all = "snake_case", deny_unknown_fields)]
        pub(super) enum Keys {
            Map(MapKeys),
            CloseMap {},
            Spawn(SpawnKeys),
            Despawn { id: u64 },
            Kill { id: u64 },
            Step(StepKeys),
            Place { id: u64, x: i32, y: i32, mode: Option<Named<Mode>>, speed: Option<u16>, z: Option<i16>, yaw: Option<f32> },
            Teleport { id: u64, x: i32, y: i32, z: Option<i16>, yaw: Option<f32> },
            Tick { n: Option<u32>, late: Option<u64> },
            Save { file: PathBuf },
            Seams { y: Vec<i32> },
            Grant { id: u64, mode: Named<Mode>, range: u32, ms: Option<u32> },
            KnockBack { id: u64, dir: Direction, distance: u32 },
            WalkTo { id: u64, x: i32, y: i32 },
            Task(TaskKeys),
            Recall { id: u64 },
            SetTile { tile: (i32, i32), blocked: bool },
            TileClass { tile: (i32, i32), class: Named<TileClass> },
            Region(RegionKeys),
            RemoveRegion { name: String },
            Portal(PortalKeys),
            RemovePortal { name: String },
            Hazard(HazardKeys),
            RemoveHazard { name: Option<String>, id: Option<u64> },
            Launch(LaunchKeys),
            RemoveProjectile { id: u64 },
            Query { name: String, x: i32, y: i32, r: u32, z: Option<(i16, i16)> },
            Send(SendKeys),
            Pin { viewer: u64, id: u64, on: Option<bool> },
            Spectate { id: u64, at: Option<(i32, i32)>, through: Option<u64> },
            Refresh { id: u64 },
            Wants { id: u64, wants: Vec<Named<Wants>> },
            Attach { id: u64, to: u64, dx: Option<i32>, dy: Option<i32>, steers: Option<bool> },
            Detach { id: u64 },
            $(
                #[serde(rename = $op)]
                $name { id: u64, $(#[serde(rename = $key)] $field: written!($type $(, $default)?)),* },
            )*
            // The rest are what recordings need, and are in `docs/recordings.md`.
            Recording(Header),
            Move(MoveKeys),
            Correct { id: u64, reason: Named<Reason> },
            Leave { id: u64 },
            EndProjectile { id: u64, x: i32, y: i32, cause: Named<ProjectileEnd> },
            Door { tile: (i32, i32), blocked: bool, class: Option<Named<TileClass>> },
        }

        impl Keys {
            /// The entity's id and its setting, if the line is one.
            pub(super) fn into_setting(self) -> Option<(u64, Setting)> {
                match self {
                    $(Keys::$name { id, $($field),* } => {
                        $(let $field = <$type>::read($field$(.unwrap_or($default))?);)*
                        Some((id, Setting::$name { $($field),* }))
                    })*
                    _ => None,
                }
            }
        }
    };
}

/// A key that has a default may be left out.
macro_rules! written {
    ($type:ty) => { <$type as Scripted>::Written };
    ($type:ty, $_default:expr) => { Option<<$type as Scripted>::Written> };
}
with_settings!(declare);

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SendKeys {
    pub bytes: Bytes,
    pub id: Option<u64>,
    pub viewers: Option<u64>,
    pub rect: Option<Area>,
    pub circle: Option<(i32, i32, u32)>,
    pub cone: Option<(i32, i32, i32, i32, u32, f32)>,
    pub line: Option<(i32, i32, i32, i32, u32)>,
    #[serde(default)]
    pub layers: u32,
}

/// Unknown keys pass, so that a newer recording is refused for its version.
#[derive(Debug, Deserialize)]
pub(super) struct Header {
    pub version: u64,
    pub tick_ms: Option<u32>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MoveKeys {
    pub id: u64,
    pub x: i32,
    pub y: i32,
    pub mode: Option<Named<Mode>>,
    pub face: Option<Named<Face>>,
    pub dir: Option<Direction>,
    pub speed: u16,
    pub z: Option<i16>,
    pub yaw: Option<f32>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MapKeys {
    pub width: Option<u32>,
    pub height: Option<u32>,
    pub file: Option<PathBuf>,
    pub level: Option<String>,
    #[serde(default)]
    pub collision_layers: Vec<String>,
    #[serde(default)]
    pub collision_properties: Vec<String>,
    #[serde(default)]
    pub collision_objects: Vec<String>,
    #[serde(default)]
    pub collision_shapes: bool,
    #[serde(default)]
    pub no_conventions: bool,
    #[serde(default)]
    pub follow_exits: bool,
    pub tile: Option<Pair>,
    pub view: Option<Window>,
    pub margin: Option<u32>,
    #[serde(default)]
    pub blocked: Vec<(i32, i32)>,
    /// Each is a tile, and how many are blocked from it to the right.
    #[serde(default)]
    pub blocked_runs: Vec<(i32, i32, u32)>,
    #[serde(default)]
    pub classes: Vec<(i32, i32, Named<TileClass>)>,
    #[serde(default)]
    pub portals: Vec<PortalKeys>,
    #[serde(default)]
    pub occupancy: bool,
    #[serde(default)]
    pub euclidean: bool,
    #[serde(default)]
    pub cut_corners: bool,
    #[serde(default)]
    pub solid_actors: bool,
    #[serde(default)]
    pub occupancy_by_layer: bool,
    #[serde(default)]
    pub aggro_needs_sight: bool,
    #[serde(default)]
    pub walls_hide: bool,
    pub look_ahead: Option<u32>,
    #[serde(default)]
    pub populate: bool,
    #[serde(default)]
    pub pose: bool,
    pub z_range: Option<(i16, i16)>,
    #[serde(default)]
    pub z_rate: u16,
    #[serde(default)]
    pub z_from_game: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PortalKeys {
    #[serde(default)]
    pub name: String,
    pub rect: Area,
    /// In an op, `map` is where the portal is, and never gets here.
    #[serde(alias = "map")]
    pub to: Option<String>,
    pub tile: Option<(i32, i32)>,
    pub entry: Option<String>,
    #[serde(default)]
    pub gated: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TaskKeys {
    pub id: u64,
    pub goal: Option<Named<Goal>>,
    pub other: Option<u64>,
    pub dir: Option<Direction>,
    #[serde(default)]
    pub distance: u32,
    #[serde(default)]
    pub route: Vec<(i32, i32)>,
    #[serde(default)]
    pub runs: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SpawnKeys {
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
    #[serde(default)]
    pub crosses: Classes,
    #[serde(default)]
    pub body: u32,
    pub behaviour: Option<Habits>,
    pub respawn_ms: Option<u32>,
    pub z: Option<i16>,
    pub yaw: Option<f32>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StepKeys {
    pub id: u64,
    pub x: i32,
    pub y: i32,
    pub mode: Option<Named<Mode>>,
    pub face: Option<Named<Face>>,
    pub dir: Option<Direction>,
    pub speed: Option<u32>,
    pub reset: Option<u32>,
    pub z: Option<i16>,
    pub yaw: Option<f32>,
    #[serde(default)]
    pub stale: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RegionKeys {
    pub name: String,
    pub rect: Option<Area>,
    pub polygon: Option<Vec<(i32, i32)>>,
    #[serde(default)]
    pub safe: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct HazardKeys {
    pub name: String,
    pub rect: Area,
    pub ms: u64,
    pub every_ms: u64,
    pub id: Option<u64>,
    pub owner: Option<u64>,
    #[serde(default)]
    pub look: u32,
    #[serde(default)]
    pub layers: u32,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct LaunchKeys {
    pub id: u64,
    pub x: i32,
    pub y: i32,
    pub vx: i32,
    pub vy: i32,
    pub range: u32,
    #[serde(default)]
    pub radius: u32,
    pub crosses: Option<Classes>,
    pub r#in: Option<u32>,
    pub hits: Option<u32>,
    pub kinds: Option<KindNames>,
    pub owner: Option<u64>,
    #[serde(default)]
    pub pierces: u8,
    #[serde(default)]
    pub look: u32,
    #[serde(default)]
    pub flown_ms: u32,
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
        let mut name = take_name("op")?.ok_or("the key `op` is missing")?.to_ascii_lowercase();
        let map = take_name("map")?;
        if name == "state" && (keys.contains_key("only") || keys.contains_key("slot")) {
            name = "slot".into();
            keys.entry("only").or_insert("all".into());
        }
        let tagged = Value::Object(Map::from_iter([(name, Value::Object(keys))]));
        let keys = Keys::deserialize(tagged).map_err(|error| {
            error
                .to_string()
                .replacen("unknown variant", "unknown op", 1)
                .replacen(" field", " key", 1)
        })?;
        Ok(Line { map, keys })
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
