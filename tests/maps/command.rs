use std::process::{Command, Output};

use serde_json::{Value, json};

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
