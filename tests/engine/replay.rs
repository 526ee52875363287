//! The replay tool: its script, its output and its errors.

use std::process::Command;

use nearcast::__private::replay::{Replay, ReplayError};

const TOUR: &str = include_str!("../../docs/tour.jsonl");
const START: &str = r#"{"op":"map","map":"a","width":7680,"height":7680}
{"op":"spawn","id":1,"kind":"player","x":8,"y":8}
"#;

fn replay(script: impl AsRef<[u8]>, shards: usize) -> Result<String, ReplayError> {
    let mut output = Vec::new();
    Replay::new(shards).run(script.as_ref(), &mut output)?;
    Ok(String::from_utf8(output).unwrap())
}

#[test]
fn the_tour_prints_what_its_comments_say_on_any_number_of_shards() {
    let expected: Vec<&str> = TOUR.lines().filter_map(|line| line.strip_prefix("#> ")).collect();
    assert!(expected.len() > 20);
    for shards in [1, 2, 7, 16] {
        assert_eq!(replay(TOUR, shards).unwrap().lines().collect::<Vec<_>>(), expected);
    }
}

#[test]
fn no_move_is_printed_beside_an_appear_or_an_enter_on_any_number_of_shards() {
    let mut script = String::from(r#"{"op":"map","map":"a","width":2304,"height":7680}"#);
    let mut rng = fastrand::Rng::with_seed(1);
    for tick in 0..12 {
        for id in 0..40 {
            let (x, y) = (rng.i32(0..2304), rng.i32(0..7680));
            if tick == id % 4 {
                let kind = ["player", "npc"][id / 20];
                script += &format!(
                    "\n{{\"op\":\"spawn\",\"id\":{id},\"kind\":\"{kind}\",\"x\":8,\"y\":{y}}}"
                );
            }
            if tick >= id % 4 && rng.bool() {
                let op = ["place", "teleport"][rng.usize(..2)];
                script += &format!("\n{{\"op\":\"{op}\",\"id\":{id},\"x\":{x},\"y\":{y}}}");
            }
        }
        script += "\n{\"op\":\"tick\"}";
    }
    let output = replay(&script, 1).unwrap();
    assert!(output.contains("appear") && output.contains("moves") && !output.contains("error"));
    for line in output.lines().map(|it| serde_json::from_str::<serde_json::Value>(it).unwrap()) {
        let ids = |key: &str| line[key].as_array().into_iter().flatten().map(|it| &it["id"]);
        let mut new = ids("appear").chain(line.get("enter").map(|_| &line["to"]));
        assert!(!new.any(|id| ids("moves").any(|it| it == id)), "{line}");
    }
    for shards in [2, 7, 16] {
        assert_eq!(replay(&script, shards).unwrap(), output, "{shards} shards");
    }
}

#[test]
fn a_script_reads_the_same_with_a_bom_crlf_capitals_and_zero_fractions() {
    let clean = format!("{START}{{\"op\":\"tick\"}}");
    let saved = format!("\u{FEFF}{}\r\n \r\n", clean.replace('\n', " \r\n"))
        .replace("\"op\":\"spawn\"", "\"Op\":\"SPAWN\"")
        .replace("player", "Player")
        .replace("7680", "7680.0");
    assert_eq!(replay(saved, 1).unwrap(), replay(clean, 1).unwrap());
}

#[test]
fn a_refused_op_prints_its_line_and_the_run_goes_on() {
    let refused = [
        r#"{"op":"despawn","id":9}"#,
        r#"{"op":"spawn","id":1,"kind":"npc","x":0,"y":0}"#,
        r#"{"op":"place","id":1,"x":-1,"y":0}"#,
        r#"{"op":"teleport","id":1,"x":0,"y":0,"map":"b"}"#,
        r#"{"op":"map","map":"a","width":32,"height":32}"#,
    ];
    for line in refused {
        let output = replay(format!("{START}{line}\n{{\"op\":\"tick\"}}"), 2).unwrap();
        let (first, rest) = output.split_once('\n').unwrap();
        assert!(first.starts_with(r#"{"tick":1,"line":3,"error":""#), "{first}");
        assert_eq!(rest.trim(), r#"{"tick":1,"to":1,"enter":{"map":"a","x":8,"y":8}}"#);
    }
}

#[test]
fn a_line_that_is_no_op_ends_the_run_with_its_number_and_the_cause() {
    let too_long = " ".repeat(17 << 20);
    let invalid = [
        ("[1]", "not a JSON object"),
        (r#"{"id":1}"#, "`op` is missing"),
        (r#"{"op":"dance"}"#, "unknown op `dance`"),
        (r#"{"op":"place","id":1,"x":0}"#, "missing key `y`"),
        (r#"{"op":"despawn","id":1,"idd":2}"#, "unknown key `idd`"),
        (r#"{"op":"place","id":1,"x":2147483648,"y":0}"#, "2147483648"),
        (r#"{"op":"place","id":1,"x":0.5,"y":0}"#, "0.5"),
        (r#"{"op":"despawn","id":-1}"#, "-1"),
        (r#"{"op":"step","id":1,"x":0,"y":0,"dir":8}"#, "between 0 and 7"),
        (r#"{"op":"step","id":1,"x":0,"y":0,"mode":"fly"}"#, "turn, walk, run"),
        (r#"{"op":"tick","n":1000001}"#, "limit"),
        (r#"{"op":"map","map":"b","width":1048577,"height":1}"#, "limit"),
        (r#"{"op":"map","map":"b","width":64,"height":64,"view":"wide"}"#, "wide"),
        (r#"{"op":"map","map":"b","width":64,"height":64,"blocked":[[2,0]]}"#, "off the map"),
        (r#"{"op":"map","map":"b","file":"b.map"}"#, "may not read files"),
        (&too_long, "limit"),
    ];
    for (line, cause) in invalid {
        let message = replay(format!("{START}{line}"), 1).unwrap_err().to_string();
        assert!(message.starts_with("line 3: ") && message.contains(cause), "{message}");
    }
}

#[test]
fn the_command_finds_maps_beside_the_script_and_exits_2_on_a_bad_line() {
    let folder = tempfile::tempdir().unwrap();
    let script = folder.path().join("script.jsonl");
    std::fs::write(folder.path().join("a.map"), "type octile\nheight 1\nwidth 2\nmap\n.@\n")
        .unwrap();
    let lines = START.replace(r#""width":7680,"height":7680"#, r#""file":"a.map""#);
    let rest = "{\"op\":\"step\",\"id\":1,\"x\":40,\"y\":8}\n{\"op\":\"tick\"}\nnonsense";
    std::fs::write(&script, lines + rest).unwrap();
    let run =
        Command::new(env!("CARGO_BIN_EXE_nearcast")).arg("replay").arg(script).output().unwrap();
    assert_eq!(run.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&run.stdout).contains(r#""reason":"blocked""#));
    assert!(String::from_utf8_lossy(&run.stderr).contains("line 5"));
}

#[test]
fn each_rule_of_a_map_changes_its_own_case_and_no_other() {
    let play = r#"{"op":"spawn","id":1,"kind":"player","x":16,"y":16}
{"op":"spawn","id":2,"kind":"npc","x":48,"y":16}
{"op":"step","id":1,"x":80,"y":16}
{"op":"spawn","id":3,"kind":"player","x":16,"y":80}
{"op":"spawn","id":4,"kind":"npc","x":48,"y":80,"in":2}
{"op":"step","id":3,"x":48,"y":80}
{"op":"spawn","id":5,"kind":"player","x":720,"y":656}
{"op":"spawn","id":6,"kind":"monster","x":592,"y":656,"behaviour":{"wander":0}}
{"op":"tick","n":20}
{"op":"query","name":"passed","x":80,"y":16,"r":0}
{"op":"query","name":"held back","x":16,"y":80,"r":0}
{"op":"query","name":"at home","x":592,"y":656,"r":0}"#;
    for (rule, found) in [
        ("euclidean", [1, 1, 0]),
        ("solid_actors", [0, 1, 0]),
        ("occupancy_by_layer", [1, 0, 0]),
        ("aggro_needs_sight", [1, 1, 1]),
    ] {
        let map = r#""op":"map","map":"a","width":2048,"height":2048,"blocked":[[20,20]]"#;
        let output =
            replay(format!("{{{map},\"occupancy\":true,\"{rule}\":true}}\n{play}"), 2).unwrap();
        let lines = output.lines().map(|it| serde_json::from_str::<serde_json::Value>(it).unwrap());
        let answers = lines.filter(|it| it["query"].is_string());
        let counts = answers.map(|it| it["ids"].as_array().map_or(0, Vec::len));
        assert_eq!(Vec::from_iter(counts), found, "{rule}");
    }
}
