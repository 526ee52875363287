//! Which part of a Tiled map its walls come from, and what its author is told.

use nearcast::Map;

use crate::picture;
use crate::tmx::*;

const SHAPE: &str = r#"<objectgroup><object x="2" y="9" width="5" height="8"/></objectgroup>"#;

fn walls(body: &str) -> String {
    picture(&read(&map(3, 1, body)))
}

#[test]
fn layers_classes_and_properties_that_are_called_collision_need_no_flag() {
    let marked = |pairs| tileset(&[&properties(pairs)]) + &layer("Ground", "1,2,1");
    for body in [
        layer("COLLISIONS", "0,1,0"),
        layer_with("Rocks", "Collides=true", "0,1,0"),
        with(&layer("Rocks", "0,1,0"), r#"class="Collision""#),
        format!(r#"<group name="collides">{}</group>"#, layer("Rocks", "0,1,0")),
        objects("Collisions", &object(1, "", "")),
        objects("Things", &(object(1, "collision", "") + &object(2, "chest", ""))),
        objects("Things", &(object(1, "", "collision=true") + &object(2, "", "collision=false"))),
        marked("Collision=true"),
        marked("").replace(r#"id="1""#, r#"id="1" class="collisions""#),
    ] {
        let map = read(&map(3, 1, &body));
        assert_eq!((picture(&map).as_str(), map.warnings()), (".#.", &[][..]), "{body}");
    }
}

#[test]
fn a_word_in_a_layers_name_counts_unless_the_name_denies_it() {
    for name in ["tree-collisions", "TreeCollision", "collision_2", "Collision2", "a collides b"] {
        assert_eq!(walls(&layer(name, "1,0,0")), "#..", "{name}");
    }
    for name in
        ["Ground (no collision)", "NoCollision", "non-collision", "collision_off", "collisionless"]
    {
        assert_eq!(walls(&layer(name, "1,0,0")), "...", "{name}");
    }
}

#[test]
fn the_first_convention_with_walls_wins_and_a_warning_has_the_flags_for_the_rest() {
    let text = |first: &str, second: &str, third: &str| {
        let layers = [
            ("Collision", first),
            ("Collisions", second),
            ("big tree collisions", third),
            ("Ground", "1,1,1,2"),
        ];
        map(4, 1, &(tileset(&[SHAPE]) + &layers.map(|(name, gids)| layer(name, gids)).concat()))
    };
    let (none, all) = ("0,0,0,0", text("1,0,0,0", "0,1,0,0", "0,0,1,0"));
    assert_eq!(picture(&read(&text(none, "0,1,0,0", "0,0,1,0"))), ".#..");
    assert_eq!(picture(&read(&text(none, none, "0,0,1,0"))), "..#.");
    assert_eq!(picture(&read(&text(none, none, none))), "...#");

    let map = read(&all);
    assert_eq!(
        (picture(&map).as_str(), map.wall_sources()),
        ("#...", &[r#"the layer "Collision""#.to_owned()][..])
    );
    assert_says(map.warnings(), "use --collision-layer Collision --collision-layer Collisions");
    assert_says(map.warnings(), "--collision-layer 'big tree collisions'");
    assert_says(
        map.warnings(),
        "1 more tile would be blocked by tiles' collision shapes; for that, use --collision-shapes",
    );
    let everything =
        read_with(Map::loader().collision_layer("*collision*").collision_shapes(true), &all);
    assert_eq!((picture(&everything).as_str(), everything.warnings()), ("####", &[][..]));
}

#[test]
fn naming_a_layer_or_turning_conventions_off_ends_the_search() {
    let text = map(
        3,
        1,
        &(layer("Collisions", "1,0,0") + &objects("Things", &object(1, "area", "exitUrl=a.json"))),
    );
    let plain = read_with(Map::loader().conventions(false), &text);
    assert_eq!((plain.blocked_count(), plain.regions().len(), plain.portals().len()), (0, 0, 0));
    assert_says(plain.left_out(), r#"1 object of class "area""#);
    let misspelt = read_with(Map::loader().collision_layer("Wals"), &text);
    assert_eq!(misspelt.blocked_count(), 0);
    assert_says(misspelt.warnings(), r#"no layer is named "Wals""#);
    assert_says(misspelt.warnings(), "--collision-layer Collisions");
}

#[test]
fn layers_properties_and_objects_can_be_picked_by_pattern_and_by_value() {
    let tiles = tileset(&[
        &properties("Kind=Deep_Water height=2.0"),
        &properties("walkable=0 enter_from="),
    ]);
    let body = tiles
        + &layer("Ground", "1,2,3,1")
        + &layer("Walls, north", "1,0,0,0")
        + &objects("Things", &object(3, "Crate", "hp=3"));
    let (text, loader) = (map(4, 1, &body), Map::loader);
    for (loader, expected) in [
        (loader().collision_layers(["roof", "w*, *TH"]), "#..."),
        (loader().collision_layer("Ground").collision_layer("walls, north"), "#..."),
        (loader().collision_property("kind=*water"), ".#.."),
        (loader().collision_properties(["height=2", "walkable=false"]), ".##."),
        (loader().collision_property("enter_from="), "..#."),
        (loader().collision_objects(["crate"]), "...#"),
        (loader().collision_objects(["hp=3"]).collision_layer("walls*"), "#..#"),
    ] {
        assert_eq!(picture(&read_with(loader.clone(), &text)), expected, "{loader:?}");
    }
}

#[test]
fn a_map_without_walls_gets_the_flags_for_what_sounds_like_one() {
    let tiles = tileset(&[&properties("isSolid=true shiny=true"), &properties("walkable=false")]);
    let body = tiles
        + &layer("Ground", "1,2,3")
        + &layer("Castle Walls", "1,0,0")
        + &objects("Things", &object(0, "Obstacle", ""));
    let flags = "--collision-layer 'Castle Walls' --collision-object Obstacle --collision-property isSolid --collision-property walkable=false";
    assert_says(read(&map(3, 1, &body)).warnings(), flags);
}

#[test]
fn a_bridge_frees_what_is_marked_collision_but_nothing_frees_collides() {
    let over = |water: &str, plank: &str, roof: &str| {
        let tiles = tileset(&[&properties(water), &properties(plank), &properties(roof)]);
        read(&map(3, 1, &(tiles + &layer("Low", "2,2,2") + &layer("High", "0,3,4"))))
    };
    let with_heights = over("collision=true", "", "z=1");
    assert_eq!(picture(&with_heights), "#.#");
    assert_says(
        with_heights.warnings(),
        "under a bridge or above the ground; for that, use --collision-property collision",
    );
    assert_eq!(picture(&over("collision=true", "collision=false", "")), "#.#");
    assert_eq!(picture(&over("collision=true", "", "")), "###");
    assert_eq!(picture(&over("collides=true", "collides=false", "z=1")), "###");
}

#[test]
fn fences_between_tiles_triggers_and_areas_do_not_block() {
    let line = |x: u32| {
        format!(
            r#"<object type="collision-line" x="{x}" y="1"><polyline points="0,0 0,14"/></object>"#
        )
    };
    let body = object(0, "collision", "")
        + &line(16)
        + &object(2, "", "unity:IsTrigger=true")
        + &object(3, "area", "")
        + &line(72);
    let fenced = read(&map(5, 1, &objects("Collisions", &body)));
    assert_eq!(picture(&fenced), "#...#");
    assert_says(fenced.warnings(), "lines along the edges of tiles are left out");
    assert_eq!(picture(&read(&map(5, 1, &objects("Collision", &body)))), "#####");
}

#[test]
fn a_fault_in_a_convention_that_loses_does_not_refuse_the_map() {
    let broken = objects("Collisions", r#"<object x="1e99"/>"#);
    assert_eq!(walls(&(layer("Collision", "1,0,0") + &broken)), "#..");
    crate::assert_refused(&map(3, 1, &broken), r#"layer "Collisions", object 0 "": it reaches to"#);
}

#[test]
fn an_object_that_is_asked_for_blocks_and_stays_a_place() {
    let things = object(0, "zone", "solid=true") + &object(1, "area", "solid=true");
    let text = map(3, 1, &objects("Things", &(things + &object(2, "zone", ""))));
    let map = read_with(Map::loader().collision_objects(["solid"]), &text);
    assert_eq!((picture(&map).as_str(), map.regions().len()), ("##.", 3));
}

#[test]
fn walls_by_conventions_that_are_turned_off_are_listed_as_left_out() {
    let text = map(3, 1, &(layer("Collision", "1,0,0") + &layer("tree-collisions", "0,1,0")));
    let map = read_with(Map::loader().conventions(false), &text);
    assert_eq!((picture(&map).as_str(), map.warnings()), ("#..", &[][..]));
    assert_says(map.left_out(), r#"the layer "tree-collisions""#);
}
