//! `replay --restore` prints what the first run prints after a refresh of every player.

use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use serde_json::{Value, json};

const IDS: u64 = 30;
const PLAYERS: u64 = 6;
const SIDE: i32 = 768;

fn opening(rng: &mut Rng) -> Vec<Value> {
    let mut lines = Vec::new();
    for (name, other) in [("a", "b"), ("b", "a")] {
        let walls = Vec::from_iter((0..40).map(|_| [rng.i32(0..24), rng.i32(0..24)]));
        lines.push(json!({
            "op": "map", "map": name, "width": SIDE, "height": SIDE, "blocked": walls,
            "view": {"block": [96, 64], "radius": [2, 3]}, "margin": rng.usize(..2) * 20,
            "occupancy": rng.bool(), "portals": [{"rect": [0, 300, 400, 32], "map": other, "tile": [3, 3]}],
        }));
    }
    lines.extend((0..IDS).map(|id| spawn(rng, id)));
    lines
}

fn spawn(rng: &mut Rng, id: u64) -> Value {
    let (map, x, y) = (rng.choice(["a", "a", "b"]), rng.i32(0..SIDE), rng.i32(0..SIDE));
    let mut line = json!({"op": "spawn", "id": id, "kind": "player", "map": map, "x": x, "y": y});
    if id >= PLAYERS {
        (line["kind"], line["respawn_ms"]) = (json!("monster"), json!(rng.u32(1..900)));
        line["behaviour"] = json!({"leash": rng.u32(100..400)});
    }
    line
}

/// Several lines where one op would seldom come to anything.
fn ops(rng: &mut Rng) -> Vec<Value> {
    let (id, player, x, y) =
        (rng.u64(..IDS), rng.u64(..PLAYERS), rng.i32(0..SIDE), rng.i32(0..SIDE));
    let (name, rect) = (format!("n{}", rng.u8(..4)), [x - 99, y - 99, 300, 300]);
    let line = match rng.u8(..22) {
        0 => return vec![json!({"op": "despawn", "id": id}), spawn(rng, id)],
        1 => json!({"op": "kill", "id": rng.u64(PLAYERS..IDS)}),
        2 => json!({"op": "walk_to", "id": id, "x": x, "y": y}),
        3 => json!({"op": "teleport", "id": id, "map": rng.choice(["a", "b"]), "x": x, "y": y}),
        4 => json!({"op": "set_tile", "tile": [x / 32, y / 32], "blocked": rng.bool()}),
        5 => json!({"op": "region", "name": name, "rect": rect, "safe": rng.u8(..3) == 0}),
        6 => json!({"op": "remove_region", "name": name}),
        7 => {
            json!({"op": "hazard", "name": name, "rect": rect, "ms": rng.u32(..2000), "every_ms": 330})
        }
        8 => json!({"op": "remove_hazard", "name": name}),
        9 => json!({"op": "recall", "id": player}),
        10 => json!({"op": "grant", "id": player, "mode": "teleport", "range": 900, "ms": 600}),
        11 => json!({"op": "step", "id": player, "mode": "teleport", "x": x, "y": y}),
        12 => json!({"op": "speeds", "id": player, "walk": rng.u16(..900), "run": rng.u16(..900)}),
        13 => json!({"op": "watch", "id": id, "on": rng.u8(..4) > 0}),
        14 => json!({"op": "pin", "viewer": player, "id": id}),
        15 => json!({"op": "spectate", "id": player, "through": rng.bool().then_some(id)}),
        16 => json!({"op": "state", "id": id, "bytes": name}),
        17 => json!({"op": "root", "id": id, "on": rng.u8(..3) == 0}),
        18 => json!({"op": "knock_back", "id": id, "dir": rng.u8(..8), "distance": 70}),
        _ => {
            let step =
                json!({"op": "step", "id": player, "x": x, "y": y + rng.i32(0..150), "speed": 9});
            return vec![json!({"op": "place", "id": player, "x": x, "y": y}), step];
        }
    };
    vec![line]
}

fn ticks(rng: &mut Rng, count: usize) -> Vec<Value> {
    let mut lines = Vec::new();
    for _ in 0..count {
        (0..rng.u8(..5)).for_each(|_| lines.extend(ops(rng)));
        lines.push(json!({"op": "tick"}));
    }
    lines
}

fn text(lines: &[Value]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

fn replay(folder: &Path, script: &str, flags: &[&str]) -> Vec<Value> {
    std::fs::write(folder.join("script.jsonl"), script).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_nearcast"));
    let run =
        command.current_dir(folder).args(["replay", "script.jsonl"]).args(flags).output().unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    serde_json::Deserializer::from_slice(&run.stdout).into_iter().map(Result::unwrap).collect()
}

#[test]
fn a_restored_run_prints_what_the_first_does_after_a_refresh() {
    let folder = tempfile::tempdir().unwrap();
    let seeds = std::env::var("NEARCAST_SEEDS").map_or(24, |text| text.parse().unwrap());
    for seed in 0..seeds {
        let rng = &mut Rng::with_seed(seed);
        let tick = rng.usize(1..70);
        let mut before = [opening(rng), ticks(rng, tick)].concat();
        before.push(json!({"op": "save", "file": "world.save"}));
        before.extend((0..PLAYERS).map(|id| json!({"op": "refresh", "id": id})));
        let after = text(&ticks(rng, 40));
        let mut first = replay(folder.path(), &(text(&before) + &after), &["--shards", "2"]);
        first.retain(|line| line["tick"].as_u64() > Some(tick as u64));
        // Refusals name their lines.
        let (script, shards) = ("\n".repeat(before.len()) + &after, (1 + seed % 5).to_string());
        let second =
            replay(folder.path(), &script, &["--restore", "world.save", "--shards", &shards]);
        first.iter().zip(&second).for_each(|(one, other)| assert_eq!(one, other, "seed {seed}"));
        assert!(first.len() == second.len() && first.len() > 40, "seed {seed}");
    }
}

#[test]
fn a_damaged_save_is_named_and_ends_the_replay_with_status_2() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("torn.save"), &crate::furnished::save().bytes()[..99])
        .unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_nearcast"));
    let run = command
        .current_dir(&folder)
        .args(["replay", "-", "--restore", "torn.save"])
        .output()
        .unwrap();
    let message = String::from_utf8_lossy(&run.stderr);
    assert!(
        run.status.code() == Some(2) && message.contains("torn.save: the save is damaged"),
        "{message}"
    );
}

#[test]
fn the_recording_of_a_restored_world_replays_its_entities() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("recording.jsonl");
    let mut world = nearcast::World::builder().stepped().unwrap();
    let recording =
        nearcast::Recording::start(&world, std::fs::File::create(&path).unwrap()).unwrap();
    world.restore(&crate::furnished::save(), &nearcast::Restore::new()).unwrap();
    world.tick().unwrap();
    recording.finish().unwrap();
    let lines = replay(folder.path(), &std::fs::read_to_string(path).unwrap(), &[]);
    let frame = lines.iter().find(|line| line["to"] == 1).unwrap();
    assert!(lines.iter().all(|line| line["error"].is_null()), "{lines:?}");
    assert_eq!((&frame["tick"], &frame["appear"][0]["id"]), (&json!(3), &json!(5)));
}
