//! Every op is on every surface: scripts, the backend link, the C ABI, and their manuals.

use super::schedule::Simulation;
use crate::engine::op::{Op, OpKind};
use crate::tools::replay::read_op;
use crate::world::record::line_of;

fn read(path: &str) -> String {
    std::fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// All of an op, which `Debug` does not give for a spawn.
fn describe(op: &Op) -> String {
    let Op::Spawn(it) = op else { return format!("{op:?}") };
    format!(
        "{it:?} {:?}",
        (it.dir, it.speeds, &it.state, it.layers, it.crosses, it.body, it.pose, it.respawn_after)
    )
}

#[test]
fn every_op_reads_back_from_its_script_line() {
    let game = &mut Simulation::from_seed(1).unwrap().1.game;
    let mut unseen = OpKind::ALL.to_vec();
    for round in 0..300 {
        // Plays on, so that there are entities, regions and hazards to name.
        game.play(game.roles.len()).unwrap();
        let id = round % game.roles.len();
        let Some(living) = game.roles[id].entity.zip(game.tracks[id].last().spot) else { continue };
        for &kind in OpKind::ALL {
            let Some(op) = game.draw(kind, living, game.roles.len()) else { continue };
            let line = line_of(&op, &game.map_named_by(&op).to_string());
            let again =
                read_op(&game.world, &line).unwrap_or_else(|cause| panic!("{line}: {cause}"));
            assert_eq!(
                (op.kind(), again.as_ref().map(describe)),
                (kind, Some(describe(&op))),
                "{line}"
            );
            unseen.retain(|&it| it != kind);
            // The game adds these too seldom to be sure of one to remove.
            let pairs = [
                (OpKind::AddRegion, OpKind::RemoveRegion),
                (OpKind::AddHazard, OpKind::RemoveHazard),
            ];
            if pairs.iter().any(|(adds, removes)| kind == *adds && unseen.contains(removes)) {
                game.give(op).unwrap();
            }
        }
    }
    assert_eq!(unseen, []);
}

#[test]
fn every_op_has_a_row_in_the_manual_of_scripts() {
    let manual = read("docs/replay.md") + &read("docs/recordings.md");
    let tables = manual.split("| `op` | Keys | Meaning |").skip(1);
    let rows = tables.flat_map(|table| table.lines().skip(1).take_while(|it| it.starts_with('|')));
    let names = String::from_iter(rows.filter_map(|row| row.split('|').nth(1)));
    for name in OpKind::ALL.iter().map(|kind| kind.script_name()) {
        assert!(names.contains(&format!("`{name}`")), "no row for `{name}`");
    }
}

#[test]
fn every_op_that_a_game_can_ask_for_is_on_the_backend_link() {
    let (schema, manual) = (read("schemas/backend.fbs"), read("docs/backend.md"));
    for table in OpKind::ALL.iter().filter_map(|kind| kind.table()) {
        assert!(schema.contains(&format!("table {table} ")), "the schema has no table {table}");
        assert!(manual.contains(&format!("`{table}`")), "docs/backend.md does not name {table}");
    }
}

/// An op's function is named after its table, as `nc_set_cap` is after `SetCap`, unless it is listed.
fn c_functions(table: &str) -> Vec<String> {
    let names = match table {
        "Tell" => &["send", "send_to_viewers", "send_to_circle", "send_to_rect", "send_to_map"][..],
        "CloseMap" => &["map_close"],
        _ => {
            let words = table.chars().flat_map(|it| {
                it.is_uppercase().then_some('_').into_iter().chain(it.to_lowercase())
            });
            return vec![format!("nc{}", String::from_iter(words))];
        }
    };
    names.iter().map(|name| format!("nc_{name}")).collect()
}

#[test]
fn every_op_that_a_game_can_ask_for_has_a_c_function_that_is_tested() {
    let (header, test) = (read("bindings/c/include/nearcast.h"), read("bindings/c/tests/calls.c"));
    for name in OpKind::ALL.iter().filter_map(|kind| kind.table()).flat_map(c_functions) {
        assert!(header.contains(&format!("NcStatus {name}(")), "the C header lacks {name}");
        assert!(test.contains(&format!("{name}(")), "calls.c does not call {name}");
    }
}
