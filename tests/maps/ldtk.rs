use nearcast::{Map, Portal, Rect, Region, Tile};
use serde_json::{Value, json};

use crate::tmx::{assert_says, folder, read, read_with};
use crate::{assert_refused, picture};

/// A layer of 4 × 1 cells of 16 px.
fn layer(name: &str, kind: &str, uid: u32, rest: (&str, Value)) -> Value {
    json!({
        "__identifier": name, "__type": kind, "__cWid": 4, "__cHei": 1, "__gridSize": 16,
        "layerDefUid": uid, rest.0: rest.1,
    })
}

/// One of 16 px whose pivot is at the bottom middle of this cell.
fn entity(class: &str, column: u32, fields: Value) -> Value {
    let field = |(name, value)| json!({ "__identifier": name, "__value": value });
    let fields: Vec<_> = fields.as_object().unwrap().iter().map(field).collect();
    json!({
        "__identifier": class, "iid": format!("{class}-{column}"), "px": [16 * column + 8, 16],
        "__pivot": [0.5, 1], "width": 16, "height": 16, "fieldInstances": fields,
    })
}

fn level(name: &str, grid: &str, cells: [u32; 4], entities: &[Value]) -> Value {
    let layers = [
        layer("Things", "Entities", 2, ("entityInstances", json!(entities))),
        layer(grid, "IntGrid", 1, ("intGridCsv", json!(cells))),
    ];
    json!({ "identifier": name, "iid": name, "pxWid": 64, "pxHei": 16, "layerInstances": layers })
}

/// The values are 1, 2 and 3, listed backwards. A name such as `walls/dirt` has a group.
fn project(grid: &str, names: [&str; 3], levels: &[Value]) -> Value {
    let value = |(index, name): (usize, &&str)| {
        let (name, group) = name.strip_prefix("walls/").map_or((*name, 0), |name| (name, 1));
        json!({ "value": index + 1, "identifier": Some(name).filter(|it| !it.is_empty()), "groupUid": group })
    };
    let grid = json!({
        "__type": "IntGrid", "identifier": grid, "uid": 1, "gridSize": 16,
        "intGridValues": Vec::from_iter(names.iter().enumerate().rev().map(value)),
        "intGridValuesGroups": [{ "uid": 1, "identifier": "walls" }],
    });
    json!({ "jsonVersion": "1.5.3", "defs": { "layers": [grid] }, "levels": levels })
}

pub fn one_level(grid: &str, names: [&str; 3]) -> String {
    project(grid, names, &[level("Only", grid, [0, 1, 2, 3], &[])]).to_string()
}

pub fn two_levels() -> Value {
    let to = |level: &str, entity: &str| json!({ "levelIid": level, "entityIid": entity });
    let town = [
        entity(
            "Door",
            1,
            json!({ "key": to("Town", "SafeZone-2"), "leads": to("Cave", "Torch-3") }),
        ),
        entity("SafeZone", 2, json!({ "name": "inn" })),
        entity("Door", 3, json!({ "key": to("Town", "SafeZone-2") })),
    ];
    let cave = [
        entity(
            "BatSpawner",
            1,
            json!({ "count": 3, "monster_id": "bat", "loot": ["fang"], "boss": null }),
        ),
        entity("Portal", 2, json!({ "dest_map": "Town", "dest_x": 0, "dest_y": 0 })),
        entity("Torch", 3, json!({})),
    ];
    let levels = [
        level("Town", "Collisions", [1, 0, 0, 0], &town),
        level("Cave", "Collisions", [2, 0, 0, 0], &cave),
    ];
    project("Collisions", ["wall", "solid", "ladder"], &levels)
}

#[test]
fn int_grid_values_are_walls_by_their_names_their_groups_or_their_layer() {
    for (grid, names, expected) in [
        ("Collisions", ["", "", ""], ".###"),
        ("Collisions", ["dirt", "Ladder", "stone"], ".#.#"),
        ("Collisions", ["walls/dirt", "vines", "walls/stone"], ".#.#"),
        ("Main_collision", ["", "floor", ""], ".#.#"),
        ("Terrain", ["grass", "StoneWall", "no_wall"], "..#."),
        ("WALLS", ["", "", ""], ".###"),
    ] {
        assert_eq!(picture(&read(&one_level(grid, names))), expected, "{grid} {names:?}");
    }
}

#[test]
fn values_that_are_not_walls_are_listed_and_can_be_asked_for() {
    let text = one_level("Collisions", ["wall", "water", "ladder"]);
    let map = read(&text);
    assert_eq!(picture(&map), ".#..");
    assert_says(
        map.warnings(),
        "--collision-layer Collisions --collision-value wall --collision-value water",
    );
    assert_says(map.left_out(), r#"the value "ladder" of the layer "Collisions""#);
    let loader = Map::loader().collision_layer("Collisions").collision_properties(["WATER", "3"]);
    assert_eq!(picture(&read_with(loader, &text)), "..##");

    let text = one_level("Terrain", ["grass", "rock", ""]);
    assert_says(read(&text).warnings(), "--collision-layer Terrain --collision-value rock");
    assert_eq!(picture(&read_with(Map::loader().collision_layer("terr*"), &text)), ".###");
}

#[test]
fn a_layers_offset_moves_its_walls_and_entities() {
    let mut project = two_levels();
    for layer in project["levels"][0]["layerInstances"].as_array_mut().unwrap() {
        layer["__pxTotalOffsetX"] = json!(16);
    }
    let town = read(&project.to_string());
    assert_eq!((picture(&town).as_str(), town.regions()[0].bounds().x), (".#..", 48));
}

#[test]
fn levels_read_the_same_within_the_project_in_files_of_their_own_and_in_worlds() {
    let whole = two_levels();
    let mut external = whole.clone();
    for (level, file) in [(0, "game/Town.ldtkl"), (1, "game/Cave.ldtkl")] {
        external["levels"][level]["layerInstances"] = Value::Null;
        external["levels"][level]["externalRelPath"] = json!(file);
    }
    let mut worlds = whole.clone();
    worlds["worlds"] = json!([{ "identifier": "World", "levels": whole["levels"] }]);
    worlds["levels"] = json!([]);
    let saved = format!("\u{feff}{whole:#}").replace('\n', "\r\n").replace("IntGrid", "INTGRID");
    let folder = folder(&[
        ("whole.ldtk", &whole.to_string()),
        ("external.ldtk", &external.to_string()),
        ("worlds.ldtk", &worlds.to_string()),
        ("saved.LDTK", &saved),
        ("game/Town.ldtkl", &whole["levels"][0].to_string()),
        ("game/Cave.ldtkl", &whole["levels"][1].to_string()),
    ]);
    for file in ["whole.ldtk", "external.ldtk", "worlds.ldtk", "saved.LDTK"] {
        let path = folder.path().join(file);
        let [town, cave] = &Map::loader().load_all(&path).unwrap()[..] else { panic!("{file}") };
        assert_eq!(
            [town, cave].map(|it| (it.name(), picture(it))),
            [("Town", "#...".into()), ("Cave", "#...".into())]
        );
        assert_eq!(
            town.portals(),
            [Portal::new(Rect::new(16, 0, 16, 16), "Cave", Tile::new(3, 0))]
        );
        assert_eq!(town.regions(), [Region::rect("inn", Rect::new(32, 0, 16, 16)).safe(true)]);
        assert_eq!(
            cave.portals(),
            [Portal::new(Rect::new(32, 0, 16, 16), "Town", Tile::new(0, 0))]
        );
        let bats = &cave.spawn_areas()[0];
        assert_eq!(
            (bats.name(), bats.count(), bats.property("loot")),
            ("bat", 3, Some(r#"["fang"]"#))
        );

        let first = Map::load(&path).unwrap();
        assert_eq!(first.portals(), town.portals());
        assert_says(first.left_out(), r#"the levels ["Cave"]"#);
        assert_eq!(Map::loader().level("cave").load(&path).unwrap().name(), "Cave");
    }
}

#[test]
fn a_broken_project_is_refused_with_the_place_and_the_cause() {
    let text = one_level("Collisions", ["", "", ""]);
    for (text, message) in [
        (
            text.replace("[0,1,2,3]", "[0,1]"),
            r#"level "Only": layer "Collisions": it has 2 values for its 4 cells"#,
        ),
        (text.replace("intGridCsv", "intGrid"), "save the project with LDtk 1.0 or later"),
        (text.replace(r#""pxWid":64"#, r#""pxWid":4000000000"#), "over the limit"),
        (text.replace(r#""__gridSize":16"#, r#""__gridSize":0"#), "cannot be 0 px wide"),
        (text[..text.len() - 9].into(), "not valid LDtk JSON"),
        (
            two_levels()["levels"][1].to_string(),
            r#"give the project's .ldtk file, and the level "Cave""#,
        ),
        (project("Collisions", [""; 3], &[]).to_string(), "has no levels"),
    ] {
        assert_refused(&text, message);
    }
    let unknown = Map::loader().level("Attic").parse("test", text.as_bytes()).unwrap_err();
    assert!(unknown.to_string().ends_with(r#"no level is named "Attic"; its levels are ["Only"]"#));
}

#[test]
fn no_number_in_a_project_makes_the_reader_panic() {
    let text = two_levels().to_string();
    let digits = text.match_indices(|it: char| it.is_ascii_digit()).map(|it| it.0);
    let mut loaded = 0;
    for (at, noise) in
        digits.flat_map(|at| ["0", "-9", "2147483647", "4294967295", "1e308"].map(|it| (at, it)))
    {
        let garbled = format!("{}{noise}{}", &text[..at], &text[at + 1..]);
        for level in ["Town", "Cave"] {
            loaded +=
                usize::from(Map::loader().level(level).parse("test", garbled.as_bytes()).is_ok());
        }
    }
    assert!(loaded > 100);
}

fn with_entities(entities: &[Value]) -> String {
    project("Collisions", ["", "", ""], &[level("Only", "Collisions", [0; 4], entities)])
        .to_string()
}

#[test]
fn an_entity_that_is_asked_for_blocks_and_stays_a_place() {
    let text = with_entities(&[entity("LavaZone", 1, json!({})), entity("Zone", 2, json!({}))]);
    let map = read_with(Map::loader().collision_objects(["lava*"]), &text);
    assert_eq!((picture(&map).as_str(), map.regions().len()), (".#..", 2));
}

#[test]
fn a_spawners_fields_spawn_and_death_are_the_games_own() {
    let fields = json!({ "count": 2, "spawn": "Slime", "death": 3 });
    let map = read(&with_entities(&[entity("Spawner", 1, fields)]));
    let area = &map.spawn_areas()[0];
    assert_eq!((area.count(), area.respawn(), area.property("spawn")), (2, None, Some("Slime")));
}

#[test]
fn a_field_makes_any_entity_a_gate() {
    let fields = json!({ "nearcast_gated": true, "name": "vault" });
    let things = [entity("Arch", 1, fields), entity("Arch", 2, json!({ "nearcast_gated": false }))];
    let text = project("Walls", ["a", "b", "c"], &[level("One", "Walls", [0; 4], &things)]);
    let map = Map::from_bytes("test", text.to_string().as_bytes()).unwrap();
    assert_eq!(map.portals(), [Portal::gate("vault", Rect::new(16, 0, 16, 16))]);
}
