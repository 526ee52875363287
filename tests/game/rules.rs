//! A map's rules, as the game and a config give them.

use nearcast::Kind::{Npc, Player};

use crate::command::Served;
use crate::peer::Peer;
use crate::schema::backend::*;
use crate::schema::frame::Kind;
use crate::stage::Stage;

const RULES: [&str; 3] = ["solid_actors", "occupancy_by_layer", "aggro_needs_sight"];

/// Which of [`RULES`] hold on an empty map with occupancy, of 32 × 32 tiles.
fn rules_at_work(game: &mut Peer, map: &'static str) -> [bool; 3] {
    put!(game, map, SetTile(SetTileArgs { tile: Some(&Point::new(20, 20)), blocked: true }));
    game.settle();
    let cast =
        [(Player, 16, 16), (Npc, 48, 16), (Player, 16, 80), (Npc, 48, 80), (Player, 720, 656)];
    (1..).zip(cast).for_each(|(id, (kind, x, y))| _ = game.spawn((id, map), kind, x, y));
    put!(game, 4, SetLayers(SetLayersArgs { is_in: 2, sees: 1 }));
    put!(game, 1, Step(StepArgs { to: Some(&Point::new(80, 16)) }));
    put!(game, 3, Step(StepArgs { to: Some(&Point::new(48, 80)) }));
    // The wall is before the first. The second is in the open, and shows when both have had time.
    for (id, at) in [(6, Point::new(592, 656)), (7, Point::new(720, 880))] {
        let monster =
            Some(Monster::create(&mut game.out, &MonsterArgs { wander: 0, ..Default::default() }));
        put!(
            game,
            (id, map),
            Spawn(SpawnArgs { kind: Some(Kind::Monster), at: Some(&at), monster: monster })
        );
    }
    (0..3).for_each(|_| _ = game.event(EventKind::Moved, 7));
    game.settle();
    [game.pos(1) == (16, 16), game.pos(3) == (48, 80), game.pos(6) == (592, 656)]
}

#[test]
fn open_map_takes_each_rule() {
    for rule in RULES {
        let (stage, wanted) = (Stage::new(), RULES.map(|it| it == rule));
        let mut game = stage.link();
        put!(
            game,
            "yard",
            OpenMap(OpenMapArgs {
                size: Some(&Size::new(1024, 1024)),
                occupancy: true,
                solid_actors: wanted[0],
                occupancy_by_layer: wanted[1],
                aggro_needs_sight: wanted[2],
            })
        );
        assert_eq!(rules_at_work(&mut game, "yard"), wanted);
    }
}

#[test]
fn a_config_gives_each_rule() {
    let folder = tempfile::tempdir().unwrap();
    let (map, config) = (folder.path().join("yard.map"), folder.path().join("game.toml"));
    let rows = (".".repeat(32) + "\n").repeat(32);
    std::fs::write(map, format!("type octile\nheight 32\nwidth 32\nmap\n{rows}")).unwrap();
    for rule in RULES {
        let text = format!("[[maps]]\nfile = \"yard.map\"\noccupancy = true\n{rule} = true");
        std::fs::write(&config, text).unwrap();
        let served = Served::with(&["--config", config.to_str().unwrap()]);
        let mut game = Peer::link(served.backend);
        assert_eq!(rules_at_work(&mut game, "yard"), RULES.map(|it| it == rule));
    }
}
