//! Maps, their files and their paths, through the public API and the command.

mod building;
#[cfg(feature = "tiled")]
mod classes;
#[cfg(feature = "cli")]
mod command;
#[cfg(feature = "tiled")]
mod conventions;
#[cfg(feature = "tiled")]
mod geometry;
#[cfg(feature = "tiled")]
mod ldtk;
mod moving_ai;
mod paths;
#[cfg(feature = "tiled")]
mod places;
#[cfg(feature = "tiled")]
mod tiled;
#[cfg(feature = "tiled")]
mod tmx;

use nearcast::{Map, Tile};

fn all_tiles(map: &Map) -> impl Iterator<Item = Tile> {
    let (columns, rows) = map.tiles();
    (0..rows as i32).flat_map(move |y| (0..columns as i32).map(move |x| Tile::new(x, y)))
}

/// `#` for a wall and `.` for a free tile, with `/` between rows.
fn picture(map: &Map) -> String {
    let mut picture = String::new();
    for tile in all_tiles(map) {
        picture.extend((tile.x == 0 && tile.y > 0).then_some('/'));
        picture.push(if map.is_blocked(tile) { '#' } else { '.' });
    }
    picture
}

#[track_caller]
fn assert_refused(text: &str, expected: &str) {
    let message = Map::from_bytes("broken", text.as_bytes()).expect_err(expected).to_string();
    assert!(message.starts_with("broken: ") && message.contains(expected), "{message}");
}
