//! `OpenMap` with files, and what the game learns of their spawn areas.

use crate::schema::backend::*;
use crate::stage::Stage;

const TILESET: &str = r#"<tileset><tile id="1"><properties><property name="solid" value="true"/></properties></tile></tileset>"#;

fn den(tileset: &str) -> String {
    format!(
        r#"<map width="2" height="1" tilewidth="32" tileheight="32"><tileset firstgid="1" source="{tileset}"/>
        <layer name="Ground"><data encoding="csv">2,1</data></layer>
        <objectgroup><object name="rat" type="spawn"><properties>
        <property name="monster_id" value="1002"/><property name="count" value="3"/></properties></object></objectgroup></map>"#
    )
}

fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(folder.path().join("open/maps")).unwrap();
    for (name, text) in [
        ("open/art.tsx", TILESET),
        ("open/maps/den.tmx", &den("../art.tsx")),
        ("open/leaky.tmx", &den("../private.tsx")),
        ("private.tsx", TILESET),
        ("private.tmx", &den("private.tsx")),
    ] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

#[test]
fn a_map_from_the_folder_has_its_tileset_and_tells_where_its_monsters_came_from() {
    let folder = folder();
    let stage = Stage::with(|backend| backend.map_folder(folder.path().join("open")));
    let mut game = stage.link();
    let (path, solid) = (game.text("maps/den.tmx"), game.text("solid").unwrap());
    let solid = Some(game.out.create_vector(&[solid]));
    put!(
        game,
        "den",
        OpenMap(OpenMapArgs { path: path, collision_properties: solid, populate: true })
    );
    game.settle();
    let monsters = game.list(0);
    assert!(monsters.iter().all(|it| it.at().unwrap().x() >= 32));

    let map = ask!(game, "den", ReadMap(ReadMapArgs { spawn_areas: true })).maps().unwrap().get(0);
    let area = map.spawn_areas().unwrap().get(0);
    let properties = area.properties().unwrap().iter().map(|it| (it.name(), it.value()));
    assert_eq!(Vec::from_iter(properties), [("count", "3"), ("monster_id", "1002")]);
    let ids = Vec::from_iter(area.monsters().unwrap());
    assert_eq!((ids.len(), ids), (3, monsters.iter().map(|it| it.id()).collect()));

    let sent = ask!(game, "sent", OpenMap(OpenMapArgs { file: game.bytes(den("art.tsx")) }));
    assert!(sent.warnings().unwrap().iter().any(|it| it.contains("--collision-property solid")));
}

#[test]
fn no_file_outside_the_folder_is_opened_and_none_at_all_without_one() {
    let folder = folder();
    let stage = Stage::with(|backend| backend.map_folder(folder.path().join("open")));
    let private = folder.path().join("private.tmx");
    let private = private.to_str().unwrap();
    let mut game = stage.link();
    for path in ["../private.tmx", "maps\\..\\..\\private.tmx", private, "leaky.tmx"] {
        let answer = ask!(game, "den", OpenMap(OpenMapArgs { path: game.text(path) }));
        assert!(answer.refusal().unwrap().text().unwrap().contains("outside the folder"), "{path}");
    }

    let stage = Stage::new();
    let mut game = stage.link();
    let answer = ask!(game, "den", OpenMap(OpenMapArgs { path: game.text(private) }));
    assert!(answer.refusal().unwrap().text().unwrap().contains("backend.map_folder"));
}
