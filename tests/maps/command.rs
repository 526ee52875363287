use std::process::{Command, Output};

use serde_json::{Value, json};

use crate::tmx::{folder, layer, map, object, objects, with};

fn map_command(args: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let yard = "type octile\nheight 2\nwidth 5\nmap\n.T.@.\n...@.\n";
    std::fs::write(folder.path().join("yard.map"), yard).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_nearcast"));
    command.current_dir(&folder).arg("map").args(args.split(' ')).output().unwrap()
}

fn printed(args: &str) -> Value {
    let output = map_command(args);
    assert!(output.status.success(), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn info_prints_the_figures_as_json() {
    let info = printed("info yard.map --json");
    let keys = ["width", "height", "tile_width", "tile_height", "blocked", "portals", "monsters"];
    assert_eq!(keys.map(|key| info[key].clone()), [5, 2, 32, 32, 3, 0, 0]);
}

#[test]
fn path_prints_the_length_or_null() {
    let around = json!({ "length": 4.0, "waypoints": [[0, 1], [2, 1], [2, 0]] });
    assert_eq!(printed("path yard.map 0 0 2 0 --json"), around);
    assert_eq!(printed("path yard.map 0 0 4 0 --json").get("length"), Some(&Value::Null));
    assert_eq!(map_command("path yard.map 0 0 1 0").stdout, b"no path: tile (1, 0) is blocked\n");
}

#[test]
fn export_writes_what_a_server_would_send_and_never_over_the_map() {
    let folder = tempfile::tempdir().unwrap();
    let (file, terrain) = (folder.path().join("yard.map"), folder.path().join("yard.terrain"));
    std::fs::write(&file, "type octile\nheight 1\nwidth 3\nmap\n.@.\n").unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_nearcast"));
    command.args(["map", "export"]).arg(&file).arg("-o").arg(&terrain);
    assert!(command.status().unwrap().success());
    let expected = nearcast::Map::loader().load(&file).unwrap().export_terrain();
    assert_eq!(std::fs::read(terrain).unwrap(), expected);
    assert_eq!(map_command("export yard.map -o yard.map").status.code(), Some(2));
}

#[test]
fn a_missing_file_or_a_tile_off_the_map_ends_with_status_2() {
    for (args, message) in [
        ("info gone.map", "gone.map: cannot be read"),
        ("path yard.map -1 0 2 0", "tile (-1, 0) is off the map"),
    ] {
        let output = map_command(args);
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains(message), "{output:?}");
    }
}

/// A Tiled map with a tileset and an export beside it, a Moving AI map, and an LDtk project.
fn game() -> tempfile::TempDir {
    let warp = |column, to: &str| object(column, "warp", &format!("dest_map={to} dest_y=0"));
    let things = warp(1, "yard dest_x=1")
        + &warp(2, "yard dest_x=0")
        + &warp(3, "moon dest_x=0")
        + &warp(4, "yard dest_x=9")
        + &object(5, "", "exitUrl=yard.map#gate")
        + &with(&object(5, "region", ""), r#"name="&lt;b&gt;&amp;""#);
    let keep = layer("North", "0,0,0,0,0,0,1,0")
        + &layer("South", "1,0,0,0,0,0,0,0")
        + &objects("Things", &things);
    folder(&[
        ("maps [1]/keep.TMX", &map(8, 1, &keep)),
        ("maps [1]/keep.json", r#"{"layers":[],"tilewidth":"an export"}"#),
        ("maps [1]/art.json", r#"{"tilewidth":16,"tiles":[]}"#),
        ("maps [1]/notes.txt", "not a map"),
        ("maps [1]/yard.map", "type octile\nheight 1\nwidth 2\nmap\n.T\n"),
        ("maps [1]/world.ldtk", &crate::ldtk::two_levels().to_string()),
        (
            "list.toml",
            "[[maps]]\nfile = 'maps [1]/k*.tmx'\ncollision_layer = ['north', 'south']\n[[maps]]\nfile = 'maps [1]/world.ldtk'\nlevel = 'Cave'\nname = 'den'",
        ),
        ("named.toml", "[[maps]]\nfile = 'maps [1]'\nname = 'all'"),
    ])
}

/// The status, and stdout followed by stderr.
fn run_in(folder: &tempfile::TempDir, args: &[&str]) -> (i32, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_nearcast"))
        .current_dir(folder)
        .args(args)
        .output()
        .unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

#[test]
fn check_opens_a_folder_and_lists_the_portals_that_lead_nowhere_or_into_a_wall() {
    let (status, printed) = run_in(&game(), &["check", "--map", "maps [1]"]);
    let names = printed.lines().filter_map(|line| line.strip_prefix("map \"")?.split('"').next());
    assert_eq!(
        (status, Vec::from_iter(names)),
        (0, vec!["keep", "Town", "Cave", "yard"]),
        "{printed}"
    );
    let expected = [
        r#"(1, 0) of "keep" leads into a wall: tile (1, 0) of "yard""#,
        r#"(3, 0) of "keep" leads nowhere: no map named "moon" is open"#,
        r#"(4, 0) of "keep" leads nowhere: "yard" has no tile (9, 0)"#,
        r#"(5, 0) of "keep" leads nowhere: "yard" has no entry "gate""#,
        r#"(2, 0) of "Cave" leads into a wall: tile (0, 0) of "Town""#,
    ];
    assert_eq!(
        Vec::from_iter(printed.lines().filter_map(|it| it.strip_prefix("portal at tile "))),
        expected
    );
}

#[test]
fn a_config_takes_patterns_lists_and_levels_and_says_what_is_wrong_with_them() {
    let game = game();
    let (status, printed) = run_in(&game, &["check", "list.toml"]);
    assert!(
        status == 0 && printed.contains("map \"den\"") && !printed.contains("no walls"),
        "{printed}"
    );
    for (args, message) in [
        (&["check", "named.toml"][..], "`name` is for one map, and `file` holds 4"),
        (&["check", "--map", "*.tmx"], "*.tmx: it holds no map"),
        (&["check", "--map", "."], "For those in its subfolders, give './**/*'"),
        (&["check", "--backend-map-folder", "list.toml"], "list.toml is not a folder"),
        (
            &["map", "show", "maps [1]/yard.map", "-o", "maps [1]/yard.map"],
            "would overwrite the map",
        ),
    ] {
        let (status, printed) = run_in(&game, args);
        assert!(status == 2 && printed.contains(message), "{printed}");
    }
}

#[test]
fn show_draws_walls_places_and_what_cannot_be_reached() {
    let (game, walls) = (game(), ["--collision-layer", "North", "--collision-layer", "S*"]);
    let show = [&["map", "show", "maps [1]/keep.TMX", "-o", "out.svg"][..], &walls].concat();
    assert_eq!(run_in(&game, &show), (0, String::new()));
    let svg = std::fs::read_to_string(game.path().join("out.svg")).unwrap();
    let picture = roxmltree::Document::parse(&svg).unwrap();
    let paths = |class: &str| -> Vec<_> {
        let drawn = picture.descendants().filter(|it| it.attribute("class") == Some(class));
        drawn.filter_map(|it| it.attribute("d")).collect()
    };
    assert_eq!(paths("wall"), ["M0 0h1v1h-1zM6 0h1v1h-1z"]);
    assert_eq!(paths("island"), ["M7 0h1v1h-1z"]);
    assert_eq!((paths("region"), paths("portal").len()), (vec!["M80 0h16v16h-16z"], 5));
    assert!(picture.descendants().any(|node| node.text() == Some("<b>&")));
}
