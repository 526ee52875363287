//! Writes small Tiled maps, in tiles of 16 px.

use std::path::Path;

use nearcast::{Map, MapLoader};

pub fn map(columns: u32, rows: u32, body: &str) -> String {
    format!(r#"<map width="{columns}" height="{rows}" tilewidth="16" tileheight="16">{body}</map>"#)
}

/// Gives the first element of `xml` more attributes.
pub fn with(xml: &str, attributes: &str) -> String {
    xml.replacen(' ', &format!(" {attributes} "), 1)
}

pub fn layer(name: &str, gids: &str) -> String {
    format!(r#"<layer name="{name}"><data encoding="csv">{gids}</data></layer>"#)
}

pub fn layer_with(name: &str, pairs: &str, gids: &str) -> String {
    layer(name, gids).replace("<data", &format!("{}<data", properties(pairs)))
}

pub fn objects(layer: &str, objects: &str) -> String {
    format!(r#"<objectgroup name="{layer}">{objects}</objectgroup>"#)
}

/// An object that fills one tile of the top row.
pub fn object(column: u32, class: &str, pairs: &str) -> String {
    let (x, properties) = (16 * column, properties(pairs));
    format!(r#"<object type="{class}" x="{x}" y="0" width="16" height="16">{properties}</object>"#)
}

/// From `name=value` pairs with spaces between them.
pub fn properties(pairs: &str) -> String {
    let property = |(name, value)| format!(r#"<property name="{name}" value="{value}"/>"#);
    let pairs = pairs.split(' ').filter_map(|pair| pair.split_once('='));
    format!("<properties>{}</properties>", pairs.map(property).collect::<String>())
}

/// The global id 1 is a plain tile, and those after it have these contents.
pub fn tileset(tiles: &[&str]) -> String {
    let tile = |(id, content): (u32, &&str)| format!(r#"<tile id="{id}">{content}</tile>"#);
    let tiles: String = (1..).zip(tiles).map(tile).collect();
    format!(
        r#"<tileset firstgid="1" name="art" tilewidth="16" tileheight="16" tilecount="9">{tiles}</tileset>"#
    )
}

pub fn read(text: &str) -> Map {
    read_with(Map::loader(), text)
}

pub fn read_with(loader: MapLoader, text: &str) -> Map {
    loader.parse("test", text.as_bytes()).unwrap()
}

pub fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(Path::new("."))).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

#[track_caller]
pub fn assert_says(notes: &[String], expected: &str) {
    assert!(notes.iter().any(|note| note.contains(expected)), "{expected} is not in {notes:#?}");
}
