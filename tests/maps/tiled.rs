use std::io::Write;
use std::time::Duration;

use base64::Engine;
use nearcast::{Map, Portal, Pos, Rect, Region, SpawnArea, Tile};

use crate::{assert_refused, picture};

const TILESET: &str = r#"<tileset firstgid="1" name="art" tilecount="4"/>"#;

/// A map of 3 × 2 tiles of 32 × 16 px, whose `body` starts on line 3.
fn tmx(body: &str) -> String {
    format!(
        "<?xml version=\"1.0\"?>\n<map width=\"3\" height=\"2\" tilewidth=\"32\" tileheight=\"16\">\n{body}\n</map>"
    )
}

fn csv(name: &str, gids: &str) -> String {
    format!(r#"<layer name="{name}"><data encoding="csv">{gids}</data></layer>"#)
}

fn base64(compression: &str, bytes: &[u8]) -> String {
    let text = base64::engine::general_purpose::STANDARD.encode(bytes);
    format!(
        r#"<layer name="Collision"><data encoding="base64" compression="{compression}"> {text} </data></layer>"#
    )
}

fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

fn objects(layer: &str, objects: &str) -> String {
    tmx(&format!(r#"<objectgroup name="{layer}">{objects}</objectgroup>"#))
}

fn read(text: &str) -> Map {
    Map::from_bytes("test", text.as_bytes()).unwrap()
}

const JSON: &str = r#"{"width":3,"height":2,"tilewidth":32,"tileheight":16,
"tilesets":[{"firstgid":1,"tiles":[{"id":1,"properties":[{"name":"collides","value":true}]}]}],
"layers":[{"type":"tilelayer","name":"Ground","data":[1,2,1,1,1,2147483650]},
{"type":"group","offsetx":10,"layers":[{"type":"objectgroup","offsety":4,"objects":[
{"id":1,"name":"inn","class":"Safe Zone","x":0.4,"y":0,"polygon":[{"x":0,"y":0},{"x":40,"y":0},{"x":0,"y":20}]},
{"id":2,"type":"portal","x":32,"y":0,"point":true,"properties":[{"name":"dest_map","value":"../maps/cellar.tmj"},
 {"name":"dest_x","value":4},{"name":"dest_y","value":5.0},{"name":"lock","value":{"keys":[1]}}]},
{"id":3,"name":"rat","type":"spawn","gid":1,"x":0,"y":16,"width":32,"height":16,"properties":{"count":"7","respawn_ms":1500}}
]}]}]}"#;

#[test]
fn every_encoding_gives_the_same_walls_whatever_the_flip_flags() {
    let gids = [0, 0x8000_0001_u32, 0x1000_0000, 4, 0, 0xF000_0002];
    let bytes: Vec<u8> = gids.iter().flat_map(|gid| gid.to_le_bytes()).collect();
    let zstd =
        ruzstd::encoding::compress_to_vec(&bytes[..], ruzstd::encoding::CompressionLevel::Fastest);
    let elements = gids.map(|gid| format!(r#"<tile gid="{gid}"/>"#)).concat();
    for layer in [
        csv("COLLISION", &gids.map(|gid| gid.to_string()).join(",\r\n")),
        format!(r#"<layer name="collision" visible="0"><data>{elements}</data></layer>"#),
        base64("", &bytes),
        base64("zlib", &zlib(&bytes)),
        base64("zstd", &zstd),
    ] {
        let map = read(&tmx(&format!("{TILESET}{layer}")));
        assert_eq!(
            (picture(&map).as_str(), map.tile_size(), map.height()),
            (".#./#.#", (32, 16), 32)
        );
    }
}

#[test]
fn json_gives_walls_by_property_and_places_from_objects() {
    let map = read(JSON);
    assert_eq!(picture(&map), ".#./..#");
    let corners = [Pos::new(10, 4), Pos::new(50, 4), Pos::new(10, 24)];
    assert_eq!(map.regions(), [Region::polygon("inn", &corners).safe(true)]);
    assert_eq!(map.portals(), [Portal::new(Rect::new(42, 4, 1, 1), "cellar", Tile::new(4, 5))]);
    let rats = SpawnArea::new("rat", 7).within(Rect::new(10, 4, 32, 16));
    assert_eq!(map.spawn_areas(), [rats.respawn_after(Duration::from_millis(1500))]);
    assert_eq!(map.warnings(), [""; 0]);
}

#[test]
fn the_collision_layer_and_property_can_be_chosen() {
    let tileset = r#"<tileset firstgid="1"><tile id="1"><properties><property name="Solid" value="true"/></properties></tile></tileset>"#;
    let text = tmx(&format!(
        r#"{tileset}{}<group name="Old&#160;Walls ">{}</group>"#,
        csv("Ground", "1,1,2,1,1,1"),
        csv("Low", "1,0,0,0,0,0")
    ));
    let loader = Map::loader().collision_layer("old walls").collision_property("solid");
    assert_eq!(picture(&loader.parse("test", text.as_bytes()).unwrap()), "#.#/...");

    let open = read(&text);
    assert_eq!(picture(&open), ".../...");
    assert!(
        open.warnings()[0]
            .ends_with(r#"open ground; its layers are ["Ground", "Old\u{a0}Walls ", "Low"]"#)
    );
}

#[test]
fn the_first_of_several_collision_tiles_is_free_but_a_lone_one_is_a_wall() {
    let with = |count: u32, gids| {
        read(&tmx(&format!(
            r#"<tileset firstgid="1" name="collision" tilecount="{count}"/>{}"#,
            csv("Collision", gids)
        )))
    };
    assert_eq!(picture(&with(1, "1,0,0,0,0,1")), "#../..#");
    let several = with(2, "1,2,0,0,0,1");
    assert_eq!(picture(&several), ".#./...");
    assert!(several.warnings()[0].contains("taken as free, in 2 places"));
}

#[test]
fn shapes_on_a_collision_layer_are_walls() {
    for (shape, expected) in [
        (r#"<object x="32" y="-90" width="900" height="106"/>"#, ".##/..."),
        (r#"<object x="32" y="0" width="32" height="32" rotation="90"/>"#, "#../#.."),
        (r#"<object x="0" y="0"><polygon points="0,0 80,0 0,40"/></object>"#, "##./#.."),
        (r#"<object x="70" y="2"><polyline points="0,0 0,20 -30,20"/></object>"#, "..#/.##"),
        (r#"<object x="20" y="0" width="56" height="32"><ellipse/></object>"#, ".#./.#."),
    ] {
        assert_eq!(picture(&read(&objects("Collision", shape))), expected, "{shape}");
    }
}

#[test]
fn an_infinite_map_is_moved_so_that_all_of_it_is_on_the_map() {
    let body = r#"<layer name="Collision"><data encoding="csv">
        <chunk x="-2" y="-1" width="2" height="1">1,0</chunk><chunk x="0" y="0" width="2" height="1">0,1</chunk>
        </data></layer><layer name="Empty"><data encoding="base64" compression="zlib"/></layer>
        <objectgroup><object id="9" type="region" x="-32" y="0" width="8" height="8"/></objectgroup>"#;
    let map = read(&tmx(body).replace("<map ", r#"<map infinite="1" "#));
    assert_eq!(picture(&map), "#.../...#");
    assert_eq!(map.regions(), [Region::rect("region-9", Rect::new(32, 16, 8, 8))]);
    assert!(map.warnings()[0].contains("tile (-2, -1) is tile (0, 0)"));
}

#[test]
fn tilesets_and_templates_are_found_beside_the_map_in_either_format() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    let body = r#"<tileset firstgid="5" source="art.tsj"/><objectgroup><object template="den.tx" x="8" y="4">
        <properties><property name="count" value="3"/></properties></object></objectgroup>"#;
    write("keep.tmx", &tmx(&format!("{body}{}", csv("Ground", "5,6,5,5,5,5"))));
    let load = || Map::load(folder.path().join("keep.tmx"));
    assert!(
        load().unwrap_err().to_string().contains(r#"keep.tmx: tileset "art.tsj": cannot be read"#)
    );

    write("art.tsj", r#"{"tiles":{"1":{}},"tileproperties":{"1":{"collides":true}}}"#);
    write(
        "den.tx",
        r#"<template><object name="wolf" type="spawn" width="20" height="10"><properties><property name="count" value="9"/></properties></object></template>"#,
    );
    let map = load().unwrap();
    assert_eq!((map.name(), picture(&map).as_str()), ("keep", ".#./..."));
    assert_eq!(map.spawn_areas(), [SpawnArea::new("wolf", 3).within(Rect::new(8, 4, 20, 10))]);
}

#[test]
fn what_is_doubtful_loads_with_a_warning() {
    for (text, warning) in [
        (
            objects("Collision", r#"<object id="4" name="start" type="spawn" x="9"/>"#),
            r#"object 4 "start": it is left out"#,
        ),
        (objects("Collision", r#"<object type="warp"/>"#), "it needs `dest_map`"),
        (objects("Collision", r#"<object type="region" x="96"/>"#), "it is off the map"),
        (tmx(&format!("{TILESET}{}", csv("Ground", "1,1,1,1,5,1"))), "tile (1, 1) has the id 5"),
    ] {
        let map = read(&text);
        assert!(map.warnings().iter().any(|found| found.contains(warning)), "{:?}", map.warnings());
    }
}

#[test]
fn a_broken_map_is_refused_with_the_place_and_the_cause() {
    let walls = |gids| tmx(&format!("{TILESET}{}", csv("Collision", gids)));
    let rats = r#"<object id="2" type="spawn"><properties><property name="count" value="-1"/></properties></object>"#;
    for (text, message) in [
        (walls("1,1,1"), r#"line 3: layer "Collision": its data ends after 3 of 6 tiles"#),
        (walls("1,1,x,1,1,1"), r#"value 3 of its data, "x", is no tile id"#),
        (walls("1,1,1,1,1,5"), "tile (2, 1) has the id 5, which is in no tileset"),
        (tmx(&base64("", &[0; 23])), "ends in the middle of a tile"),
        (tmx(&base64("gzip", &[0; 24])), "its gzip data is damaged"),
        (tmx(&base64("lzma", &[0; 24])), "none of gzip, zlib and zstd"),
        (tmx("").replace("</map>", ""), "line 4: the file ends in the middle"),
        (tmx("<layer></group>"), "line 3: not valid XML"),
        (tmx("").replace(r#"height="2""#, ""), "line 2: <map>: `height` is missing"),
        (tmx("").replace("<map", r#"<map orientation="hexagonal""#), "only orthogonal maps"),
        (tmx(r#"<tileset firstgid="1" source="a.tsx"/>"#), "cannot refer to a file"),
        (TILESET.into(), "<tileset>: expected <map>"),
        (objects("Things", rats), r#"line 3: layer "Things", object 2 "": `count` cannot be "-1""#),
        (objects("Things", r#"<object type="region" x="NaN"/>"#), "which is no position"),
        (JSON.replace("[1,2,", "[1,-2,"), "expected u32 at line 3"),
    ] {
        assert_refused(&text, message);
    }
}

#[test]
fn a_small_file_cannot_ask_for_much_memory_time_or_stack() {
    let nested =
        |open: &str, close: &str| format!("{}{}", open.repeat(20_000), close.repeat(20_000));
    let far_apart = r#"<layer><data><chunk x="-2147483648" y="0" width="1" height="1"/><chunk x="2147483647" y="0" width="9" height="1"/></data></layer>"#;
    let comb =
        format!(r#"<object><polygon points="{}"/></object>"#, "0,0 32000,16000 ".repeat(2000));
    let vast_window = [0x28, 0xB5, 0x2F, 0xFD, 0, 0xA0];
    for (text, message) in [
        (tmx(&base64("zlib", &zlib(&vec![0; 1 << 20]))), "holds more than its 6 tiles"),
        (tmx(&base64("zstd", &vast_window)), "window_size is too big"),
        (
            tmx(r#"<layer width="99999" height="99999"><data/></layer>"#),
            "a layer's number of tiles is over",
        ),
        (tmx(far_apart).replace("<map ", r#"<map infinite="1" "#), "over the limit of 1048576 px"),
        (
            objects("Collision", &comb).replace(r#""3" height="2""#, r#""1000" height="1000""#),
            "in all layers and shapes is over",
        ),
        (tmx(&nested("<group>", "</group>")), "the depth of groups is over the limit of 32"),
        (nested(r#"{"layers":["#, "]}"), "recursion limit"),
        (r#"<!DOCTYPE map [<!ENTITY a "b">]><map/>"#.into(), "entities are not supported"),
    ] {
        assert_refused(&text, message);
    }
}

#[test]
fn a_truncated_map_is_always_refused_and_a_garbled_one_never_panics() {
    let shape = r#"<object type="region" x="1" y="2" rotation="30"><polygon points="0,0 9,0 0,9"/></object>"#;
    let xml = tmx(&format!(
        "{TILESET}{}<objectgroup>{shape}</objectgroup>",
        base64("zlib", &zlib(&[0; 24]))
    ));
    let rng = &mut fastrand::Rng::with_seed(7);
    for whole in [xml.as_bytes(), JSON.as_bytes()] {
        assert!(Map::from_bytes("whole", whole).is_ok());
        assert!((0..whole.len()).all(|len| Map::from_bytes("cut", &whole[..len]).is_err()));
        let digits: Vec<usize> =
            (0..whole.len()).filter(|&at| whole[at].is_ascii_digit()).collect();
        let loaded = (0..1500).filter(|_| {
            let mut bytes = whole.to_vec();
            let at = if rng.bool() {
                digits[rng.usize(..digits.len())]
            } else {
                rng.usize(..whole.len())
            };
            let noise =
                ["", "0", "-1", "4294967295", "2147483647", "1e308", "é", "A"][rng.usize(..8)];
            bytes.splice(at..=at, noise.bytes());
            Map::from_bytes("garbled", &bytes).is_ok()
        });
        assert!((100..1400).contains(&loaded.count()));
    }
}

#[test]
fn attributes_that_would_swamp_the_parser_are_refused_before_it_runs() {
    let map = |attributes: &str, body: &str| {
        format!(
            r#"<map width="1" height="1" tilewidth="8" tileheight="8"{attributes}>{body}</map>"#
        )
    };
    let many = |name: &str, count: usize| -> String {
        (0..count).map(|number| format!(" {name}{number}='a>\"b'")).collect()
    };
    let too_many = "attributes is over the limit of 64";
    crate::assert_refused(&map(&many("xmlns:n", 20_000), ""), too_many);
    crate::assert_refused(&map(&many("a", 61), ""), too_many);
    let nested = "<a xmlns:b='c'/>".repeat(1025);
    crate::assert_refused(&map("", &nested), "namespaces is over the limit of 1024");
    let text = format!("<a>{}</a>", many("xmlns:n", 2000));
    assert!(nearcast::Map::from_bytes("a", map(&many("a", 60), &text).as_bytes()).is_ok());
}
