//! The picture of what one player is sent, from a real frame.

use std::fmt::Write;
use std::path::PathBuf;

use nearcast::client::View;
use nearcast::{Map, MapOptions, Pos, Sight, Tile, TileClass};

use crate::{Crowd, Outcome};

const TILES: (i32, i32) = (61, 37);
/// Column, row, width and height.
const WALLS: [(i32, i32, i32, i32); 12] = [
    (20, 0, 1, 14),
    (20, 17, 1, 20),
    (0, 9, 20, 1),
    (0, 25, 14, 1),
    (40, 0, 1, 26),
    (40, 29, 1, 8),
    (21, 7, 15, 1),
    (25, 28, 15, 1),
    (41, 13, 20, 1),
    (50, 14, 1, 17),
    (25, 12, 2, 2),
    (34, 22, 2, 2),
];
const POND: (i32, i32, i32, i32) = (33, 11, 5, 5);

pub fn draw() -> Outcome<()> {
    let (width, height) = (32 * TILES.0, 32 * TILES.1);
    let mut map = Map::new("rooms", width as u32, height as u32)?;
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" width=\"732\">\n\
         <rect width=\"{width}\" height=\"{height}\" fill=\"#f6f4ee\"/>\n"
    );
    let walls = WALLS.map(|it| (it, TileClass::Wall, "#3b4252"));
    for ((x, y, w, h), class, colour) in
        walls.into_iter().chain([(POND, TileClass::Water, "#a9cbe8")])
    {
        (0..w * h)
            .try_for_each(|it| map.set_tile_class(Tile::new(x + it % w, y + it / w), class))?;
        let [x, y, w, h] = [x, y, w, h].map(|it| 32 * it);
        writeln!(svg, r#"<rect x="{x}" y="{y}" width="{w}" height="{h}" fill="{colour}"/>"#)?;
    }
    let mut crowd =
        Crowd::new(&map, MapOptions::new().sight(Sight::tiles(30, 18)).walls_hide(true), 220)?;
    let (eye, mut view) = (Pos::new(width / 2, height / 2), View::new());
    crowd.world.teleport(crowd.players[0].0, eye)?;
    crowd.world.tick()?;
    let frame =
        crowd.world.frames().find(|it| it.player() == 0).ok_or("the player got no frame")?;
    view.apply(&frame.parts().concat())?;
    let query = crowd.world.query(crowd.id)?;
    for &(other, Pos { x, y }, _) in &crowd.players[1..] {
        let paint = match (view.get(other.id()), query.line_of_sight(eye, Pos::new(x, y))) {
            (Some(_), true) => r##"fill="#2e7d32""##,
            (Some(_), false) => r##"fill="#f0a202""##,
            (None, _) => r##"fill="none" stroke="#9aa0a6" stroke-width="3""##,
        };
        writeln!(svg, r#"<circle cx="{x}" cy="{y}" r="11" {paint}/>"#)?;
    }
    writeln!(svg, "<circle cx=\"{}\" cy=\"{}\" r=\"20\" fill=\"#c62828\"/>\n</svg>", eye.x, eye.y)?;
    let folder = std::env::var_os("NEARCAST_PLOTS").map_or("target/plots".into(), PathBuf::from);
    std::fs::create_dir_all(&folder)?;
    Ok(std::fs::write(folder.join("walls.svg"), svg)?)
}
