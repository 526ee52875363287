//! The two bulky things that the live map draws: a map's walls, and its entities.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use super::http::Response;
use crate::base::geom::{Pos, Tile};
use crate::engine::cells::{Parts, Seen};
use crate::world::FrozenMap;

/// The most bits on a side of the walls' picture.
pub(super) const TERRAIN_SIDE: u32 = 8192;
/// With more entities than this in sight, the feed is a density map.
const DOTS: usize = 20_000;
/// The most cells on a side of a density map.
const DENSITY_SIDE: u32 = 256;

/// One bit a tile, 1 for a wall; each row in whole bytes, lowest bit first. Where a side has more
/// than `most` tiles, a bit stands for the first of `step` × `step`.
pub(super) fn terrain(map: &FrozenMap<'_>, most: u32) -> Response {
    let terrain = &map.instance.ground.in_use().terrain;
    let (across, down) = terrain.tiles();
    let step = across.max(down).div_ceil(most.clamp(1, TERRAIN_SIDE));
    let (columns, rows) = (across.div_ceil(step), down.div_ceil(step));
    let is_wall = |x: u32, y: u32| {
        x < columns && terrain.is_blocked(Tile::new((x * step) as i32, (y * step) as i32))
    };
    let byte = |y: u32, index: u32| {
        (0..8).fold(0, |byte, bit| byte | u8::from(is_wall(8 * index + bit, y)) << bit)
    };
    let walls: Vec<u8> =
        (0..rows).flat_map(|y| (0..columns.div_ceil(8)).map(move |index| byte(y, index))).collect();
    Response::json(&json!({
        "size": map.instance.grid.size(),
        "tile": terrain.tile_size(),
        "step": step,
        "columns": columns,
        "rows": rows,
        "walls": STANDARD.encode(walls),
    }))
}

/// The entities in a box of pixels, its edges included. All numbers are little-endian.
///
/// Seven `u32`s come first: the tick, the number of entities, and a density map's left, top, cell
/// size, columns and rows. If the cell size is 0, nine bytes follow for each entity: a `u32` of
/// `handle << 8 | kind << 4 | direction`, and 40 bits of `y << 20 | x`. Otherwise a `u16` count
/// follows for each cell, row by row.
pub(super) fn entities(map: &FrozenMap<'_>, first: Pos, last: Pos) -> Response {
    let survey = map.survey();
    let (width, height) = survey.grid.size();
    let first = Pos::new(first.x.clamp(0, width as i32 - 1), first.y.clamp(0, height as i32 - 1));
    let last =
        Pos::new(last.x.clamp(first.x, width as i32 - 1), last.y.clamp(first.y, height as i32 - 1));
    let (mut density, mut dots, mut count) = (Density::over(first, last), Vec::new(), 0);
    survey.parts.for_each_in(survey.grid, survey.grid.blocks_around((first, last)), |seen| {
        let pos = seen.motion.pos;
        if (first.x..=last.x).contains(&pos.x) && (first.y..=last.y).contains(&pos.y) {
            count += 1;
            density.add(pos);
            if count <= DOTS {
                put_dot(seen, &mut dots);
            }
        }
    });
    let Density { left, top, cell, columns, rows, counts } = density;
    let (grid, body) = match count {
        ..=DOTS => ([0; 5], dots),
        _ => (
            [left, top, cell, columns, rows],
            counts.into_iter().flat_map(u16::to_le_bytes).collect(),
        ),
    };
    let head = [map.tick as u32, count as u32].into_iter().chain(grid).flat_map(u32::to_le_bytes);
    Response::ok("application/octet-stream", head.chain(body).collect::<Vec<u8>>())
}

fn put_dot(seen: Seen<'_>, out: &mut Vec<u8>) {
    let motion = seen.motion;
    let look = u32::from(motion.kind_code() << 4 | motion.dir_code());
    out.extend((seen.profile().handle << 8 | look).to_le_bytes());
    out.extend(&((motion.pos.y as u64) << 20 | motion.pos.x as u64).to_le_bytes()[..5]);
}

struct Density {
    left: u32,
    top: u32,
    cell: u32,
    columns: u32,
    rows: u32,
    counts: Vec<u16>,
}

impl Density {
    /// Cells are a power of two and aligned to the map, so that panning does not make them shimmer.
    fn over(first: Pos, last: Pos) -> Density {
        let longest = (last.x - first.x).max(last.y - first.y) as u32 + 1;
        let cell = longest.div_ceil(DENSITY_SIDE - 1).next_power_of_two();
        let (left, top) = (first.x as u32 / cell * cell, first.y as u32 / cell * cell);
        let (columns, rows) = ((last.x as u32 - left) / cell + 1, (last.y as u32 - top) / cell + 1);
        Density { left, top, cell, columns, rows, counts: vec![0; (columns * rows) as usize] }
    }

    fn add(&mut self, pos: Pos) {
        let (x, y) =
            ((pos.x as u32 - self.left) / self.cell, (pos.y as u32 - self.top) / self.cell);
        let count = &mut self.counts[(y * self.columns + x) as usize];
        *count = count.saturating_add(1);
    }
}
