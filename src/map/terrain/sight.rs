//! What may be seen from where, on a terrain whose blocked tiles are those that stop sight.

use super::Terrain;
use super::vista::{Cell, Outlook, Sector, Vista};
use crate::base::geom::Tile;

impl Terrain {
    /// What may be seen from a cell of the map. None on open ground, where all is.
    #[inline]
    pub(crate) fn vista(&self, outlook: Outlook, cell: Cell) -> Option<&Vista> {
        self.vistas.known(outlook, cell).or_else(|| self.new_vista(outlook, cell))
    }

    fn new_vista(&self, outlook: Outlook, cell: Cell) -> Option<&Vista> {
        if !self.has_walls_between(outlook.tiles_around(cell)) {
            return None;
        }
        let make = || match self.vistas.recall(outlook, cell) {
            Some((earlier, None)) => earlier.clone(),
            Some((earlier, Some(sector))) => self.look_from(outlook, cell, Some((earlier, sector))),
            None => self.look_from(outlook, cell, None),
        };
        Some(self.vistas.get_or_make(outlook, cell, self.tiles, make))
    }

    fn look_from(&self, outlook: Outlook, cell: Cell, earlier: Option<(&Vista, Sector)>) -> Vista {
        Vista::from((cell, outlook), earlier, self.tile_size, |is_column, line, index| {
            if is_column { self.column_word(line, index) } else { self.row_word(line, index) }
        })
    }

    /// It may say yes for walls that are only in the same chunks.
    fn has_walls_between(&self, (first, last): (Tile, Tile)) -> bool {
        let chunks = |from: i32, to: i32| (from.max(0) >> 6) as usize..=(to >> 6) as usize;
        let mut bands = chunks(first.y, last.y).filter_map(|at| self.bands.get(at));
        self.fill() == 0 || bands.any(|it| chunks(first.x, last.x).any(|at| it.chunk(at).is_some()))
    }

    /// Whether a free tile shares its cell with one that it touches only at a corner. A set says what
    /// either of the two sees, so it does not hold for them.
    #[inline]
    pub(crate) fn is_in_split_cell(&self, Tile { x, y }: Tile) -> bool {
        self.is_blocked(Tile::new(x ^ 1, y))
            && self.is_blocked(Tile::new(x, y ^ 1))
            && !self.is_blocked(Tile::new(x ^ 1, y ^ 1))
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::base::geom::Pos;

    const TILES: i32 = 44;

    fn rubble(rng: &mut fastrand::Rng) -> Terrain {
        let tile = (rng.choice([2, 7, 32]).unwrap(), rng.choice([16, 32]).unwrap());
        let mut terrain =
            Terrain::open((TILES as u32 * tile.0, TILES as u32 * tile.1), tile).unwrap();
        for _ in 0..rng.i32(10..160) {
            let (start, (dx, dy)) = (any_tile(rng), (rng.i32(0..=1), rng.i32(-1..=1)));
            for along in 0..rng.i32(1..8) {
                terrain.set_blocked(Tile::new(start.x + along * dx, start.y + along * dy), true);
            }
        }
        terrain
    }

    fn any_tile(rng: &mut fastrand::Rng) -> Tile {
        Tile::new(rng.i32(0..TILES), rng.i32(0..TILES))
    }

    fn is_joined(terrain: &Terrain, (from, to): (Tile, Tile), margin: i32) -> bool {
        let span = |a: i32, b: i32| a.min(b) - margin..=a.max(b) + margin;
        let (mut open, mut met) = (vec![from], [[false; TILES as usize]; TILES as usize]);
        while let Some(at @ Tile { x, y }) = open.pop() {
            let is_inside = span(from.x, to.x).contains(&x) && span(from.y, to.y).contains(&y);
            if is_inside
                && !terrain.is_blocked(at)
                && !std::mem::replace(&mut met[y as usize][x as usize], true)
            {
                open.extend(
                    [(x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)]
                        .map(|it| Tile::new(it.0, it.1)),
                );
            }
        }
        met[to.y as usize][to.x as usize]
    }

    #[test]
    fn a_set_has_all_that_is_in_sight_nothing_that_is_shut_off_and_is_the_same_both_ways() {
        let (mut hidden, mut seen) = (0, 0);
        for seed in 0..9 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let (terrain, look_ahead) = (rubble(rng), seed as i32 % 3);
            let outlook = Outlook::new((rng.i32(8..40), rng.i32(8..40)), look_ahead);
            for _ in 0..4000 {
                let grain = rng.choice([1, 16]).unwrap();
                let mut axis = |len: u32| rng.i32(0..len as i32) / grain * grain;
                let [a, b] =
                    [(); 2].map(|()| Pos::new(axis(terrain.width()), axis(terrain.height())));
                let [from, to] = [a, b].map(|it| terrain.tile_of(it));
                let is_odd = |it| terrain.is_blocked(it) || terrain.is_in_split_cell(it);
                if is_odd(from) || is_odd(to) || !outlook.covers(Cell::of(from), Cell::of(to)) {
                    continue;
                }
                let has =
                    |from, to| terrain.vista(outlook, Cell::of(from)).unwrap().has(Cell::of(to));
                assert_eq!(has(from, to), has(to, from), "seed {seed}: {from:?} and {to:?}");
                if has(from, to) {
                    assert!(
                        is_joined(&terrain, (from, to), 1 + look_ahead),
                        "seed {seed}: {a:?} {b:?}"
                    );
                    seen += 1;
                } else {
                    assert!(!terrain.is_in_sight(a, b), "seed {seed}: {a:?} sees {b:?}");
                    hidden += 1;
                }
            }
        }
        assert!(hidden > 2000 && seen > 2000, "{hidden} and {seen}");
    }

    #[test]
    fn sets_that_doors_have_mended_equal_new_ones_and_the_old_terrain_keeps_its_own() {
        for seed in 0..4 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let (mut terrain, outlook) = (rubble(rng), Outlook::new((12, 9), seed as i32 % 4));
            for _ in 0..10 {
                let (door, old) = (any_tile(rng), terrain.clone());
                terrain.set_blocked(door, !terrain.is_blocked(door));
                for _ in 0..30 {
                    let tile = any_tile(rng);
                    for it in [&old, &terrain] {
                        let new = it.look_from(outlook, Cell::of(tile), None);
                        assert!(
                            it.vista(outlook, Cell::of(tile)) == Some(&new),
                            "seed {seed}: {door:?} {tile:?}"
                        );
                    }
                }
            }
        }
    }

    #[test]
    fn a_set_that_is_kept_recalled_or_swept_in_part_equals_a_new_one() {
        let seeds = std::env::var("NEARCAST_SEEDS").map_or(8, |it| it.parse().unwrap());
        // How many were made from an earlier one, by the quadrants swept.
        let mut recalled = [0; 5];
        for seed in 0..seeds {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let look_ahead = [0, 1, 1, 2, 1, 3, 1, 6][seed as usize % 8];
            let (mut terrain, outlook) =
                (rubble(rng), Outlook::new((rng.i32(8..30), rng.i32(8..30)), look_ahead));
            let cells = Vec::from_iter((0..30).map(|_| Cell::of(any_tile(rng))));
            let doors = [(); 6].map(|()| (any_tile(rng), rng.i32(1..=3)));
            for _ in 0..16 {
                let (Tile { x, y }, width) = doors[rng.usize(..doors.len())];
                for tile in (x..x + width).map(|x| Tile::new(x, y)) {
                    terrain.set_blocked(tile, !terrain.is_blocked(tile));
                }
                // Some are next asked for several doors later.
                for &cell in cells.iter().filter(|_| rng.u8(..4) > 0) {
                    if terrain.vistas.known(outlook, cell).is_none()
                        && let Some((_, sector)) = terrain.vistas.recall(outlook, cell)
                    {
                        recalled[sector.map_or(0, Sector::quadrants) as usize] += 1;
                    }
                    let new = terrain.look_from(outlook, cell, None);
                    assert!(terrain.vista(outlook, cell) == Some(&new), "seed {seed}: {cell:?}");
                }
            }
        }
        assert!([0, 1, 2, 4].iter().all(|&it| recalled[it] > 10), "{recalled:?}");
    }

    #[test]
    fn open_ground_has_no_sets() {
        let (mut terrain, outlook) =
            (Terrain::open((1 << 20, 1 << 20), (32, 32)).unwrap(), Outlook::new((35, 35), 1));
        terrain.set_blocked(Tile::new(5, 5), true);
        assert!(
            terrain.vista(outlook, Cell::of(Tile::new(900, 900))).is_none()
                && terrain.vistas.is_empty()
        );
        assert!(terrain.vista(outlook, Cell::of(Tile::new(9, 9))).is_some());
    }
}
