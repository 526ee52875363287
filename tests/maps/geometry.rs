//! Tiles and objects lie where Tiled draws them.

use nearcast::{Map, Rect, Tile};

use crate::picture;
use crate::tmx::*;

fn walls(side: u32, tilesets: &str, shapes: &str) -> String {
    picture(&read(&map(side, side, &format!("{tilesets}{}", objects("Collision", shapes)))))
}

#[test]
fn an_id_belongs_to_the_last_tileset_that_starts_before_it() {
    let wall = properties("collides=true");
    let body = tileset(&[&wall, &wall]) + r#"<tileset firstgid="3" tilecount="2"/>"#;
    assert_eq!(picture(&read(&map(3, 1, &(body + &layer("Ground", "1,2,3"))))), ".#.");
}

#[test]
fn a_tile_beyond_a_stale_count_is_a_tile_if_the_image_has_it() {
    let xml = r#"<tileset firstgid="1" tilewidth="16" tileheight="16" tilecount="2"><image width="64" height="16"/></tileset>"#;
    let json = r#"{"width":2,"height":1,"tilewidth":16,"tileheight":16,"layers":[{"name":"Collision","data":[0,4]}],
        "tilesets":[{"firstgid":1,"tilewidth":16,"tileheight":16,"tilecount":2,"imagewidth":64,"imageheight":16}]}"#;
    for text in [&map(2, 1, &format!("{xml}{}", layer("Collision", "0,4"))), json] {
        assert_eq!(picture(&read(text)), ".#");
    }
}

#[test]
fn a_tile_object_lies_by_its_tilesets_alignment_offset_and_size() {
    let art = tileset(&[r#"<image width="32" height="16"/>"#]);
    let nudged = art.replacen("<tile ", r#"<tileoffset x="8" y="0"/><tile "#, 1);
    let aligned = |name: &str| with(&art, &format!(r#"objectalignment="{name}""#));
    for (tileset, object, expected) in [
        (art.clone(), r#"gid="1" x="16" y="32""#, ".../.#./..."),
        (art.clone(), r#"gid="2" x="16" y="16""#, ".##/.../..."),
        (aligned("topleft"), r#"gid="1" x="16" y="16""#, ".../.#./..."),
        (aligned("center"), r#"gid="1" x="24" y="8""#, ".#./.../..."),
        (aligned("bottomright"), r#"gid="1" x="48" y="48" width="32" height="16""#, ".../.../.##"),
        (nudged, r#"gid="1" x="0" y="16" width="32" height="16""#, ".##/.../..."),
    ] {
        assert_eq!(walls(3, &tileset, &format!("<object {object}/>")), expected, "{object}");
    }
}

#[test]
fn tiles_move_with_the_offsets_of_their_layer_and_its_groups() {
    let moved = |offset: i32| {
        let inner = with(&layer("Collision", "1,0,0"), &format!(r#"offsetx="{offset}""#));
        read(&map(3, 1, &format!(r#"<group offsetx="16">{inner}</group>"#)))
    };
    assert_eq!((picture(&moved(16)), moved(16).warnings()), ("..#".into(), &[][..]));
    assert_eq!((picture(&moved(-8)), picture(&moved(-7))), ("#..".into(), ".#.".into()));
    assert_says(moved(32).warnings(), "moves 1 of its walls off the map");
    assert_says(moved(-7).warnings(), "rounded to whole tiles");
}

#[test]
fn a_thin_polygon_blocks_what_the_same_rectangle_does() {
    let rect = r#"<object x="28" y="10" width="4" height="28"/>"#;
    let polygon = r#"<object x="28" y="10"><polygon points="0,0 4,0 4,28 0,28"/></object>"#;
    assert_eq!([rect, polygon].map(|shape| walls(3, "", shape)), [".#./.#./.#."; 2]);
}

#[test]
fn a_line_through_the_corners_of_tiles_blocks_those_that_it_grazes() {
    let line = r#"<object x="8" y="40"><polyline points="0,0 32,-32"/></object>"#;
    assert_eq!(walls(3, "", line), "..#/.##/##.");
}

#[test]
fn a_wall_of_any_thickness_and_angle_stops_a_walker() {
    let rng = &mut fastrand::Rng::with_seed(16);
    for _ in 0..400 {
        let (x, width, degrees) = (rng.u32(130..190), rng.u32(1..40), rng.i32(-14..=14));
        let fence = format!(
            r#"<object x="{x}" y="-40" width="{width}" height="300" rotation="{degrees}"/>"#
        );
        let map = read(&map(20, 10, &objects("Collision", &fence)));
        assert!(!map.is_blocked(Tile::new(0, 0)) && !map.is_blocked(Tile::new(19, 9)), "{fence}");
        assert!(map.path(Tile::new(0, 0), Tile::new(19, 9)).is_none(), "{fence}");
    }
}

#[test]
fn a_thick_polygon_blocks_only_by_centres_unless_it_has_a_thin_arm() {
    let polygon =
        |points: &str| walls(5, "", &format!(r#"<object><polygon points="{points}"/></object>"#));
    assert_eq!(polygon("0,0 32,0 46,16 32,32 0,32"), "##.../##.../...../...../.....");
    assert_eq!(polygon("0,0 80,0 80,4 32,4 32,32 0,32"), "#####/##.../...../...../.....");
    assert_eq!(polygon("-64,0 2,0 2,80 -64,80"), "...../...../...../...../.....");
}

#[test]
fn a_capsule_has_round_ends_and_straight_sides() {
    let capsule = r#"<object width="112" height="64"><capsule/></object>"#;
    let map = read(&map(7, 4, &objects("Collision", capsule)));
    assert_eq!(picture(&map), ".#####./#######/#######/.#####.");
}

#[test]
fn a_large_tiles_collision_shapes_lie_where_it_is_drawn_however_it_is_flipped() {
    let tree = tileset(&[
        r#"<image width="32" height="48"/><objectgroup><object x="-1" y="32" width="17" height="17"/></objectgroup>"#,
    ]);
    let laid = |gid: u32| {
        picture(&read(&map(
            3,
            3,
            &(tree.clone() + &layer("Trees", &format!("0,0,0,0,0,0,{gid},0,0"))),
        )))
    };
    assert_eq!(laid(2), ".../.../#..");
    assert_eq!(laid(2 | 1 << 31), ".../.../.#.");
    assert_eq!(laid(2 | 1 << 30), "#../.../...");
    assert_eq!(laid(2 | 1 << 29), ".../..#/...");
    let stretched = objects("Trees", r#"<object gid="2" x="0" y="48" width="64" height="48"/>"#);
    assert_eq!(picture(&read(&map(3, 3, &(tree + &stretched)))), ".../.../##.");
}

#[test]
fn an_isometric_map_is_its_square_grid() {
    let art = tileset(&[]).replace(r#"tilewidth="16""#, r#"tilewidth="32""#);
    let shapes = r#"<object x="32" y="16" width="16" height="16"/><object gid="1" x="16" y="48"/>
        <object name="well" type="region" x="16" y="0" width="32" height="16"/>"#;
    // Half a tile right and down on the screen is one column further.
    let moved = with(&layer("Collision", "1,0,0,0,0,0,0,0,0"), r#"offsetx="16" offsety="8""#);
    let text = map(3, 3, &(art + &moved + &objects("Collision", shapes)));
    let map = read(&with(
        &text.replacen(r#"tilewidth="16""#, r#"tilewidth="32""#, 1),
        r#"orientation="isometric""#,
    ));
    assert_eq!((picture(&map).as_str(), map.tile_size()), (".#./..#/#..", (16, 16)));
    assert_eq!((map.regions()[0].bounds(), map.warnings()), (Rect::new(16, 0, 32, 16), &[][..]));
}

#[test]
fn a_staggered_map_is_a_diamond_whose_neighbours_touch() {
    let staggered = |(columns, rows), stagger: &str, gids: &str| {
        let text = map(columns, rows, &layer("Collision", gids));
        read(&with(&text, &format!(r#"orientation="staggered" {stagger}"#)))
    };
    // The first cell of the odd row lies between the four cells of the even ones.
    let by_row = staggered((2, 3), r#"staggeraxis="y" staggerindex="odd""#, "0,0,1,0,0,0");
    assert_eq!(picture(&by_row), "#../.#./#.#");
    assert_says(by_row.warnings(), "the file's tile (0, 0) is tile (0, 1)");
    let by_column = staggered((3, 2), r#"staggeraxis="x" staggerindex="even""#, "0,0,0,0,1,0");
    assert_eq!(picture(&by_column), "..#/.#./#.#");
}

#[test]
fn an_instance_inherits_from_its_template_its_tile_and_its_class() {
    let project = r#"{"objectTypesFile":"old.xml","propertyTypes":[{"name":"Facing","type":"enum","values":["up"]},
        {"name":"spawn","members":[{"name":"count","value":9},{"name":"monster_id","value":40}]}]}"#;
    let body = tileset(&[""]).replace(r#"id="1""#, r#"id="1" type="Rock""#)
        + &layer("Ground", "2,1,1")
        + &objects("Things", r#"<object template="../parts/nest.tx" x="16" y="16"/>"#);
    let folder = folder(&[
        ("game.tiled-project", project),
        (
            "old.xml",
            r#"<objecttypes><objecttype name="Rock"><property name="collides" default="true"/></objecttype></objecttypes>"#,
        ),
        (
            "parts/nest.tx",
            r#"<template><tileset firstgid="1" source="nest.tsx"/><object name="rat" gid="1"/></template>"#,
        ),
        (
            "parts/nest.tsx",
            &format!(
                r#"<tileset><tile id="0" type="spawn">{}</tile></tileset>"#,
                properties("count=3")
            ),
        ),
        ("maps/den.tmx", &map(3, 1, &body)),
    ]);
    let den = Map::load(folder.path().join("maps/den.tmx")).unwrap();
    let rats = &den.spawn_areas()[0];
    assert_eq!((picture(&den).as_str(), den.warnings()), ("#..", &[][..]));
    assert_eq!((rats.name(), rats.count(), rats.property("monster_id")), ("rat", 3, Some("40")));
    assert_eq!(rats.rect(), Some(Rect::new(16, 0, 16, 16)));

    std::fs::write(folder.path().join("game.tiled-project"), "{").unwrap();
    let den = Map::load(folder.path().join("maps/den.tmx")).unwrap();
    assert_says(
        den.warnings(),
        r#"class defaults of project "../game.tiled-project" are left out"#,
    );
}

#[test]
fn an_infinite_map_grows_for_the_walls_that_an_offset_moves_but_not_for_art() {
    let moved = |name: &str, gids: &str, offset: u32| {
        let chunk = format!(r#"<chunk x="0" y="0" width="2" height="1">{gids}</chunk>"#);
        let layer = with(&layer(name, &chunk), &format!(r#"offsetx="{offset}" offsety="16""#));
        let body = tileset(&[&properties("collides=true")]) + &layer;
        read(&with(&map(2, 1, &body), r#"infinite="1""#))
    };
    assert_eq!(picture(&moved("Collision", "1,1", 16)), ".../.##");
    assert_eq!(picture(&moved("Rocks", "2,1", 32)), ".../..#");
    assert_eq!(picture(&moved("Roof", "1,1", 32)), "..");
    assert_says(moved("Collision", "1,1", 1 << 30).warnings(), "moves 2 of its walls off the map");
}
