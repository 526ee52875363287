//! Recordings of stepped worlds, where every tick must match.

use nearcast::{Error, Kind, Map, MapOptions, Pos, Recording, Spawn, Tile, World};

use crate::film::Film;
use crate::game::Game;
use crate::{Tape, replay};

const FIXTURE: &str = include_str!("version-1.jsonl");
const FIXTURE_OUTPUT: &str = include_str!("version-1.out");

fn record(seed: u64, ticks: u64) -> (Film, String) {
    let (world, tape) = (World::builder().shards(3).stepped().unwrap(), Tape::default());
    let recording = Recording::start(&world, tape.clone()).unwrap();
    let mut game = Game::new(world, seed, true);
    // The quiet ticks show hazards that end, and respawns.
    (0..ticks).for_each(|tick| game.play(if tick % 20 < 15 { 30 } else { 0 }));
    recording.finish().unwrap();
    (game.film, tape.text())
}

#[test]
fn a_random_game_replays_to_the_same_frames() {
    for seed in 0..12 {
        let (film, script) = record(seed, 100);
        let output = replay(script, 1 + seed as usize % 2).unwrap();
        let compared = film.assert_matches(&Film::of_replay(&output), 100);
        assert!(compared.iter().sum::<usize>() > 600);
    }
}

#[test]
fn a_version_1_recording_replays_as_it_always_did() {
    assert_eq!(replay(FIXTURE, 2).unwrap(), FIXTURE_OUTPUT);
}

#[test]
fn a_version_2_recording_replays_as_it_always_did() {
    assert_eq!(replay(include_str!("version-2.jsonl"), 2).unwrap(), include_str!("version-2.out"));
}

#[test]
fn a_recording_cut_anywhere_replays_to_its_last_whole_tick() {
    let header = FIXTURE.find('\n').unwrap();
    let ends = FIXTURE.match_indices("{\"op\":\"tick\"}").map(|(at, op)| at + op.len());
    let ends: Vec<usize> = ends.take(4).collect();
    let near_ends = ends.iter().flat_map(|&end| end - 2..end + 3);
    for cut in (header..ends[3]).step_by(211).chain(near_ends) {
        let whole = ends.iter().filter(|&&end| end <= cut).count();
        let next = FIXTURE_OUTPUT.find(&format!("{{\"tick\":{},", whole + 1)).unwrap();
        let script = &FIXTURE.as_bytes()[..cut];
        assert_eq!(replay(script, 1).unwrap(), FIXTURE_OUTPUT[..next], "cut at {cut}");
    }
    // After a power cut, a file's last blocks may be zeros.
    assert_eq!(replay(format!("{FIXTURE}{{\"op\0\0\0\0"), 1).unwrap(), FIXTURE_OUTPUT);
}

#[test]
fn damage_before_the_end_is_an_error() {
    let error = replay(FIXTURE.replacen("\"spawn\"", "\"spa", 1), 1).unwrap_err();
    assert!(error.to_string().starts_with("line 3: "), "{error}");
}

#[test]
fn a_newer_recording_is_refused_for_its_version() {
    let error = replay(r#"{"op":"recording","version":3,"zip":true}"#, 1).unwrap_err().to_string();
    assert!(error.contains("version 3") && error.contains("newer release"), "{error}");
}

#[test]
fn two_recordings_in_one_file_are_refused() {
    let error = replay(FIXTURE.repeat(2), 1).unwrap_err().to_string();
    assert!(error.contains("first op"), "{error}");
}

#[test]
fn a_recording_cannot_start_once_a_map_is_open() {
    let mut world = World::builder().stepped().unwrap();
    world.open_map(&Map::demo(), MapOptions::new()).unwrap();
    assert!(matches!(Recording::start(&world, Tape::default()), Err(Error::Invalid(_))));
}

#[test]
fn a_map_that_nobody_enters_is_recorded_with_its_opening_and_its_end() {
    let (mut world, tape) = (World::builder().shards(3).stepped().unwrap(), Tape::default());
    let recording = Recording::start(&world, tape.clone()).unwrap();
    let [_, brief] = ["lasting", "brief"]
        .map(|name| world.open_map(&Map::new(name, 8192, 8192).unwrap(), MapOptions::new()));
    world.tick().unwrap();
    let first_tick = [r#""map","map":"lasting""#, r#""map","map":"brief""#, r#""tick""#];
    world.close_map(brief.unwrap()).unwrap();
    (0..3).for_each(|_| drop(world.tick()));
    recording.finish().unwrap();
    let script = tape.text();
    for (line, op) in script.lines().skip(1).zip(first_tick) {
        assert!(line.contains(op), "{script}");
    }
    assert_eq!(script.matches("close_map").count(), 1);
    replay(script, 1).unwrap();
}

#[test]
fn a_recording_has_the_walls_that_hide() {
    let (mut world, tape) = (World::builder().stepped().unwrap(), Tape::default());
    let recording = Recording::start(&world, tape.clone()).unwrap();
    let mut map = Map::new("halves", 4096, 512).unwrap();
    (0..128).for_each(|x| map.set_blocked(Tile::new(x, 8), true).unwrap());
    let map = world.open_map(&map, MapOptions::new().walls_hide(true)).unwrap();
    for (id, y) in [(1, 200), (2, 300)] {
        world.spawn(Spawn::new(id, Kind::Player, map, Pos::new(2060, y))).unwrap();
    }
    world.tick().unwrap();
    world.set_tile(map, Tile::new(64, 8), false).unwrap();
    world.tick().unwrap();
    recording.finish().unwrap();
    let output = replay(tape.text(), 2).unwrap();
    let appears = output.lines().filter(|it| it.contains("appear"));
    assert_eq!(Vec::from_iter(appears.map(|it| it.contains(r#""tick":2"#))), [true, true]);
}
