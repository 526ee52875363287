//! The built-in maps. They are drawn in whole numbers, so every machine gets the same ones.

use std::time::Duration;

use super::model::DEFAULT_TILE;
use super::{Map, Portal, Region, SpawnArea};
use crate::base::error::Result;
use crate::base::geom::{Pos, Rect, Tile};

const TILE: i32 = DEFAULT_TILE.0 as i32;
const RESPAWN: Duration = Duration::from_secs(20);

type Point = (i32, i32);
/// Left, top, width and height, in tiles.
type Plot = (i32, i32, i32, i32);

impl Map {
    /// The built-in map `meadow`: a safe town, a river, woods, ruins and a portal to `cave`.
    pub fn demo() -> Map {
        meadow().expect("the built-in map is within the limits")
    }

    /// The small built-in map `cave`, with a portal back to `meadow`.
    pub fn demo_cave() -> Map {
        cave().expect("the built-in map is within the limits")
    }
}

fn pixels((x, y, width, height): Plot) -> Rect {
    Rect::new(x * TILE, y * TILE, (width * TILE) as u32, (height * TILE) as u32)
}

fn outline(name: &str, corners: &[Point]) -> Region {
    let points: Vec<Pos> = corners.iter().map(|&(x, y)| Pos::new(x * TILE, y * TILE)).collect();
    Region::polygon(name, &points)
}

/// A fixed number below 100 for each tile.
fn noise(x: i32, y: i32) -> i32 {
    let mixed = (x as u32).wrapping_mul(0x9E37_79B1) ^ (y as u32).wrapping_mul(0x85EB_CA77);
    (((mixed ^ mixed >> 15).wrapping_mul(0x2C1B_3C6D) >> 16) % 100) as i32
}

/// Like [`noise`], but it changes gradually, over `scale` tiles.
fn swell(x: i32, y: i32, scale: i32) -> i32 {
    let blend = |a: i32, b: i32, at: i32| a + (b - a) * (at % scale) / scale;
    let along = |row: i32| blend(noise(x / scale, row), noise(x / scale + 1, row), x);
    blend(along(y / scale), along(y / scale + 1), y)
}

struct Canvas {
    width: i32,
    height: i32,
    walls: Vec<bool>,
}

impl Canvas {
    fn new(width: i32, height: i32, wall: bool) -> Canvas {
        Canvas { width, height, walls: vec![wall; (width * height) as usize] }
    }

    fn paint(
        &mut self,
        (left, top, width, height): Plot,
        wall: bool,
        picks: impl Fn(i32, i32) -> bool,
    ) {
        for y in top.max(0)..(top + height).min(self.height) {
            for x in (left.max(0)..(left + width).min(self.width)).filter(|&x| picks(x, y)) {
                self.walls[(y * self.width + x) as usize] = wall;
            }
        }
    }

    fn fill(&mut self, plot: Plot, wall: bool) {
        self.paint(plot, wall, |_, _| true);
    }

    fn disc(&mut self, (cx, cy): Point, radius: i32, wall: bool) {
        let plot = (cx - radius, cy - radius, 2 * radius + 1, 2 * radius + 1);
        self.paint(plot, wall, |x, y| (x - cx).pow(2) + (y - cy).pow(2) <= radius * (radius + 1));
    }

    fn stroke(&mut self, points: &[Point], radius: i32, wall: bool) {
        for pair in points.windows(2) {
            let ((x, y), (dx, dy)) = (pair[0], (pair[1].0 - pair[0].0, pair[1].1 - pair[0].1));
            let steps = dx.abs().max(dy.abs());
            for step in 0..=steps {
                self.disc((x + dx * step / steps, y + dy * step / steps), radius, wall);
            }
        }
    }

    /// Four walls with a gap of `gate` tiles in the middle of each.
    fn enclose(&mut self, plot @ (x, y, width, height): Plot, gate: i32) {
        self.fill(plot, true);
        self.fill((x + 1, y + 1, width - 2, height - 2), false);
        self.fill((x + (width - gate) / 2, y, gate, height), false);
        self.fill((x, y + (height - gate) / 2, width, gate), false);
    }

    /// Whatever cannot be reached from `heart` becomes wall, so that no one spawns in a pocket.
    fn into_map(self, name: &str, heart: Tile) -> Result<Map> {
        let mut map = Map::new(name, (self.width * TILE) as u32, (self.height * TILE) as u32)?;
        let drawn =
            map.terrain.with_walls(|tile| self.walls[(tile.y * self.width + tile.x) as usize]);
        let mainland = drawn.island(heart);
        map.terrain = drawn.with_walls(|tile| drawn.island(tile) != mainland);
        Ok(map)
    }
}

fn populate(map: &mut Map, herds: &[(&str, u32, Plot)]) -> Result<()> {
    herds.iter().try_for_each(|&(name, count, plot)| {
        map.add_spawn_area(SpawnArea::new(name, count).within(pixels(plot)).respawn_after(RESPAWN))
    })
}

const TOWN: Plot = (30, 44, 40, 32);
const RUINS: Plot = (116, 74, 34, 34);

fn meadow() -> Result<Map> {
    let mut canvas = Canvas::new(160, 120, false);
    draw_wilds(&mut canvas);
    draw_ruins(&mut canvas);
    // Where a road crosses the river, it is a bridge.
    for road in [
        &[(70, 60), (84, 60), (112, 60), (124, 66), (132, 74)][..],
        &[(50, 44), (50, 32), (66, 22), (108, 22), (128, 18), (145, 13)],
        &[(50, 76), (52, 88), (66, 98), (106, 98), (116, 91)],
        &[(30, 60), (18, 56), (14, 40), (24, 22), (50, 32)],
    ] {
        canvas.stroke(road, 1, false);
    }
    draw_town(&mut canvas);

    let mut map = canvas.into_map("meadow", Tile::new(50, 50))?;
    map.add_region(Region::rect("town", pixels(TOWN)).safe(true))?;
    map.add_region(Region::rect("ruins", pixels(RUINS)))?;
    map.add_region(outline("woods", &[(4, 4), (74, 4), (66, 26), (30, 38), (4, 50)]))?;
    map.add_region(outline("crags", &[(108, 4), (156, 4), (156, 46), (122, 38)]))?;
    map.add_region(outline("lakeside", &[(6, 88), (24, 82), (44, 92), (44, 114), (6, 114)]))?;
    map.add_portal(Portal::new(pixels((145, 12, 2, 2)), "cave", Tile::new(10, 28)))?;
    populate(
        &mut map,
        &[
            ("wolf", 70, (6, 6, 62, 26)),
            ("goblin", 60, (114, 10, 28, 28)),
            ("skeleton", 60, RUINS),
            ("frog", 40, (8, 88, 36, 24)),
            ("boar", 40, (108, 42, 44, 26)),
            ("rabbit", 30, (52, 86, 30, 26)),
        ],
    )?;
    Ok(map)
}

fn draw_wilds(canvas: &mut Canvas) {
    let (width, height) = (canvas.width, canvas.height);
    let all = (0, 0, width, height);
    let to_edge = |x: i32, y: i32| x.min(y).min(width - 1 - x).min(height - 1 - y);
    canvas.paint(all, true, |x, y| to_edge(x, y) <= swell(x, y, 6) / 22);
    let thickets = |x: i32, y: i32| swell(x + 200, y, 3) > 60 + (x + 2 * y - 80).max(0);
    canvas.paint(all, true, thickets);
    let crags = |x: i32, y: i32| swell(x, y + 200, 5) > 56 + (width - x + y - 56).max(0) * 2;
    canvas.paint(all, true, crags);
    canvas.paint(all, true, |x, y| noise(x + 400, y) == 0 && swell(x, y, 16) > 45);
    canvas.stroke(
        &[
            (86, 0),
            (84, 12),
            (88, 28),
            (97, 42),
            (99, 56),
            (96, 70),
            (88, 84),
            (86, 100),
            (92, 119),
        ],
        3,
        true,
    );
    canvas.stroke(&[(18, 101), (24, 98), (30, 102)], 6, true);
    canvas.disc((145, 13), 6, true);
    canvas.disc((145, 13), 3, false);
}

fn draw_ruins(canvas: &mut Canvas) {
    let (x, y, width, height) = RUINS;
    canvas.enclose(RUINS, 4);
    canvas.enclose((x + 10, y + 10, width - 20, height - 20), 2);
    canvas.paint(RUINS, false, |x, y| swell(x, y, 3) > 66);
    for along in (4..width - 4).step_by(6) {
        for (dx, dy) in [(along, 4), (along, height - 6), (4, along), (width - 6, along)] {
            canvas.fill((x + dx, y + dy, 2, 2), noise(dx, dy) < 80);
        }
    }
}

fn draw_town(canvas: &mut Canvas) {
    let (x, y, width, height) = TOWN;
    canvas.fill((x - 3, y - 3, width + 6, height + 6), false);
    canvas.enclose(TOWN, 4);
    for tower in [(x, y), (x + width - 1, y), (x, y + height - 1), (x + width - 1, y + height - 1)]
    {
        canvas.disc(tower, 2, true);
    }
    // One quarter's houses, mirrored into the other three.
    for (dx, dy, w, h) in [(4, 4, 5, 3), (12, 3, 4, 4), (4, 10, 4, 3), (10, 10, 3, 2)] {
        for left in [x + dx, x + width - dx - w] {
            canvas.fill((left, y + dy, w, h), true);
            canvas.fill((left, y + height - dy - h, w, h), true);
        }
    }
    canvas.fill((x + width / 2 - 1, y + height / 2 - 1, 2, 2), true);
}

fn cave() -> Result<Map> {
    let mut canvas = Canvas::new(48, 36, true);
    for (centre, radius) in [((9, 27), 5), ((12, 10), 6), ((35, 12), 9), ((32, 29), 4)] {
        canvas.disc(centre, radius, false);
    }
    canvas.paint((2, 2, 44, 32), false, |x, y| swell(x, y, 4) > 68);
    canvas.paint((27, 4, 17, 17), true, |x, y| noise(x, y) < 5);
    let tunnels =
        [(9, 27), (7, 18), (12, 10), (22, 7), (35, 12), (38, 23), (32, 29), (20, 25), (9, 27)];
    canvas.stroke(&tunnels, 1, false);

    let mut map = canvas.into_map("cave", Tile::new(9, 27))?;
    map.add_region(Region::rect("lair", pixels((26, 3, 19, 19))))?;
    map.add_portal(Portal::new(pixels((5, 27, 2, 2)), "meadow", Tile::new(137, 16)))?;
    populate(&mut map, &[("bat", 12, (6, 4, 13, 13)), ("troll", 4, (28, 5, 15, 15))])?;
    Ok(map)
}
