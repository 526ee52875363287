//! Areas, exits and spawn areas, from the file to the running world.

use nearcast::{Event, Kind, Map, MapOptions, Pos, Rect, Spawn, Step, Tile, World};

use crate::tmx::*;

#[test]
fn exits_on_layers_tiles_and_areas_become_portals_to_named_entries() {
    let body = tileset(&[&properties("exitUrl=#top/back")])
        + &layer_with("door", "exitUrl=../hall/big%20map.tmj?v=2#from%20here", "1,1,0,1,1,0")
        + &layer("floor", "1,1,1,1,1,2")
        + &objects(
            "zones",
            &with(&object(2, "Area", "exitUrl=https://example.com/map.json"), r#"name="lift""#),
        );
    let map = read(&map(3, 2, &body));
    let portals = map
        .portals()
        .iter()
        .map(|it| (it.area(), it.destination_map(), it.entry().unwrap(), it.is_active()));
    let expected = [
        (Rect::new(0, 0, 32, 32), "big map", "from here", false),
        (Rect::new(32, 16, 16, 16), "test", "back", false),
        (Rect::new(32, 0, 16, 16), "https://example.com/map.json", "start", false),
    ];
    assert_eq!(Vec::from_iter(portals), expected);
    assert_eq!((map.regions()[0].name(), map.entry("lift")), ("lift", Some(Tile::new(2, 0))));
}

#[test]
fn an_exit_moves_a_player_only_if_it_is_to_be_followed() {
    let lobby = map(3, 1, &layer_with("door", "exitUrl=hall.json#side", "0,1,0"));
    let hall = map(
        3,
        1,
        &(layer("Collision", "0,1,0") + &layer("start", "1,0,0") + &layer("side", "0,1,1")),
    );
    for (follow, map_name, pos) in
        [(false, "lobby", Pos::new(17, 8)), (true, "hall", Pos::new(40, 8))]
    {
        let mut world = World::builder().stepped().unwrap();
        let [lobby, _] = [("lobby", &lobby), ("hall", &hall)].map(|(name, text)| {
            let map = Map::loader().follow_exits(follow).parse(name, text.as_bytes()).unwrap();
            world.open_map(&map, MapOptions::new()).unwrap()
        });
        let player = world.spawn(Spawn::new(1, Kind::Player, lobby, Pos::new(14, 8))).unwrap();
        world.tick().unwrap();
        world.step(player, Step::new(nearcast::Mode::Walk, Pos::new(17, 8))).unwrap();
        let events = world.tick().unwrap();
        let map = world.map(map_name).unwrap();
        assert_eq!(events.iter().any(|event| matches!(event, Event::Portal { .. })), follow);
        assert_eq!(world.query(map).unwrap().get(player).map(|it| it.pos()), Some(pos));
    }
}

#[test]
fn a_monster_leads_to_its_spawn_areas_properties_and_keeps_its_state() {
    let rats = |column, id| {
        with(&object(column, "spawn", &format!("max_beings=2 Monster_ID={id}")), r#"name="rat""#)
    };
    let den = read(&map(3, 1, &objects("Things", &(rats(0, 1002) + &rats(2, 1003)))));
    let properties = Vec::from_iter(den.spawn_areas()[0].properties());
    assert_eq!(properties, [("Monster_ID", "1002"), ("max_beings", "2")]);

    let mut world = World::builder().stepped().unwrap();
    let map = world.open_map(&den, MapOptions::new().populate(true)).unwrap();
    let other = world.open_map(&den, MapOptions::new().name("other")).unwrap();
    let player = world.spawn(Spawn::new(1, Kind::Player, other, Pos::new(1, 1))).unwrap();
    world.tick().unwrap();
    let mut monsters = world.query(map).unwrap().all(Kind::Monster);
    monsters.sort_by_key(|it| it.id());
    let monsters: Vec<_> = monsters.iter().map(|it| it.entity()).collect();
    assert_eq!(world.query(map).unwrap().state(monsters[0]), Some(&b"rat"[..]));
    world.change_map(monsters[3], other, Pos::new(1, 1)).unwrap();
    world.tick().unwrap();
    let id =
        |&monster| world.spawn_area_of(monster).unwrap().property("monster_id").unwrap().to_owned();
    assert_eq!(Vec::from_iter(monsters.iter().map(id)), ["1002", "1002", "1003", "1003"]);
    assert_eq!(world.spawn_area_of(player), None);
}

#[test]
fn spawn_areas_without_a_free_tile_are_reported_and_a_speck_in_the_corner_means_anywhere() {
    let spawns = [0, 1, 2, 7].map(|column| object(column, "spawn", "count=5")).concat();
    let map = read(&map(3, 1, &(layer("Collision", "1,0,1") + &objects("Things", &spawns))));
    let everywhere: Vec<_> = map.spawn_areas().iter().map(|area| area.rect().is_none()).collect();
    assert_eq!((everywhere, map.warnings().len()), (vec![true, false, false, false], 3));
    assert_says(map.warnings(), "all its tiles are walls, so its monsters (5) spawn beside it");
    assert_says(map.warnings(), "it is off the map, so its monsters (5) never spawn");
}

#[test]
fn what_means_nothing_to_a_server_is_listed() {
    let things = object(0, "event", "") + &object(1, "event", "") + &object(2, "", "go-map=cave");
    let map = read(&map(
        3,
        1,
        &(layer("Collision", "1,0,0") + &layer("Grass", "1,1,1") + &objects("Events", &things)),
    ));
    let expected = [
        r#"the tiles of "Grass""#,
        r#"2 objects of class "event" on the layer "Events""#,
        r#"1 object with no class on the layer "Events""#,
    ];
    assert_eq!(map.left_out(), expected);
}

#[test]
fn a_loader_within_a_folder_reads_nothing_outside_it() {
    let using = |source: &str| map(1, 1, &format!(r#"<tileset firstgid="1" source="{source}"/>"#));
    let folder = folder(&[
        ("open/art.tsx", "<tileset/>"),
        ("open/maps/a.tmx", &using("../art.tsx")),
        ("private.tsx", "<tileset/>"),
    ]);
    let loader = Map::loader().within(folder.path().join("open"));
    assert_eq!(loader.load("maps/a.tmx").unwrap().name(), "a");
    assert!(loader.parse("a", using("art.tsx").as_bytes()).is_ok());

    let private = folder.path().join("private.tsx");
    let mut outside = vec![
        "../private.tsx",
        "../missing.tsx",
        "maps/../../private.tsx",
        private.to_str().unwrap(),
    ];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&private, folder.path().join("open/link.tsx")).unwrap();
        outside.push("link.tsx");
    }
    for path in outside {
        for refusal in [loader.load(path), loader.parse("a", using(path).as_bytes())] {
            assert!(refusal.unwrap_err().to_string().contains("outside the folder"), "{path}");
        }
    }
}

#[test]
fn a_portal_has_its_objects_name_and_a_property_gates_it() {
    let text = r#"<map orientation="orthogonal" width="4" height="1" tilewidth="32" tileheight="32">
        <objectgroup name="Ways">
        <object id="1" name="vault" x="0" y="0" width="32" height="32"><properties>
            <property name="nearcast_gated" type="bool" value="true"/></properties></object>
        <object id="2" name="stairs" type="portal" x="32" y="0" width="32" height="32"><properties>
            <property name="dest_map" value="cave"/><property name="dest_x" value="1"/>
            <property name="dest_y" value="2"/></properties></object>
        </objectgroup></map>"#;
    let map = nearcast::Map::from_bytes("test", text.as_bytes()).unwrap();
    let read = map.portals().iter().map(|it| (it.name(), it.is_gated(), it.destination_map()));
    assert_eq!(Vec::from_iter(read), [("vault", true, ""), ("stairs", false, "cave")]);
    crate::assert_refused(
        &text.replace(r#"value="true""#, r#"value="ajar""#),
        "`nearcast_gated` must be",
    );
}
