//! Classes of tile in each kind of file.

use nearcast::Map;

use crate::ldtk::one_level;
use crate::tmx::{layer, layer_with, map, object, objects};
use crate::{all_tiles, assert_refused};

fn classes(text: &str) -> String {
    let map = Map::from_bytes("test", text.as_bytes()).unwrap();
    Vec::from_iter(all_tiles(&map).map(|tile| map.tile_class(tile).name())).join(" ")
}

#[test]
fn moving_ai_letters_have_a_class_only_if_the_header_says_so() {
    let file = |legend: &str, row: &str| format!("height 1\nwidth 4\n{legend}map\n{row}");
    assert_eq!(classes(&file("", "WTS@")), "wall wall ground wall");
    assert_eq!(classes(&file("class water W ~\nCLASS Pit s\n", "w~S@")), "water water pit wall");
    assert_refused(&file("class soup W\n", "...."), "\"soup\" is no class of tile");
    assert_refused(&file("class water\n", "...."), "as in `class water W`");
}

#[test]
fn tiled_takes_classes_from_layers_tiles_and_objects_and_the_topmost_counts() {
    let fence = r#"<tileset firstgid="1" name="art" tilecount="2"><tile id="1"><properties>
        <property name="nearcast_class" value="Fence"/></properties></tile></tileset>"#;
    let body = [
        fence.to_owned(),
        layer_with("Sea", "nearcast_class=water", "1,1,2,1,0,0"),
        layer("Collision", "1,0,0,0,1,0"),
        layer_with("Bridge", "nearcast_class=ground", "0,1,0,0,0,0"),
        layer("Water", "0,0,0,0,0,1"),
        objects("Things", &object(3, "", "nearcast_class=door")),
    ];
    assert_eq!(classes(&map(6, 1, &body.concat())), "water ground fence door wall ground");
    let soup = map(1, 1, &layer_with("Sea", "nearcast_class=soup", "1"));
    assert_refused(&soup, "layer \"Sea\": \"soup\" is no class of tile");
}

#[test]
fn ldtk_takes_classes_from_the_names_of_values() {
    let text = one_level("Terrain", ["deep_nearcast_water", "water", "wall"]);
    assert_eq!(classes(&text), "ground water ground wall");
}
