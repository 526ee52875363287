//! A terrain as clients get it: in pieces of 64 × 64 tiles, each packed into runs.
//! `docs/protocol.md` has the format.

use once_cell::race::OnceBox;

use super::chunk::SIDE;
use super::grid::Terrain;
use crate::base::geom::Tile;
use crate::base::tile_class::TileClass;

/// A piece's side in tiles.
pub(crate) const PIECE_SIDE: usize = SIDE;
/// Before a piece's runs: its number, and how many bytes they take.
pub(crate) const HEAD_BYTES: usize = 6;
const FILE_MAGIC: [u8; 4] = *b"NCT1";
const PIECE_TILES: usize = SIDE * SIDE;
/// The kind of run whose tiles are as those in the row above. Lower kinds are classes.
const AS_ABOVE: usize = 8;

/// Nothing is worked out before a client needs it, and then only once. No thread waits for another.
pub(crate) struct Chart {
    terrain: Terrain,
    index: OnceBox<Index>,
}

struct Index {
    hash: u64,
    /// The pieces that have more than ground, by rising number.
    pieces: Vec<(u32, OnceBox<Vec<u8>>)>,
}

pub(crate) fn piece_number((column, row): (u32, u32)) -> u32 {
    column | row << 16
}

pub(crate) fn head(number: u32, runs: &[u8]) -> [u8; HEAD_BYTES] {
    let ([a, b, c, d], [e, f]) = (number.to_le_bytes(), (runs.len() as u16).to_le_bytes());
    [a, b, c, d, e, f]
}

/// Takes a piece's number and its runs off the front of `bytes`, if they are all there.
pub(crate) fn next_piece<'a>(bytes: &mut &'a [u8]) -> Option<(u32, &'a [u8])> {
    let (&[a, b, c, d, e, f], rest) = bytes.split_first_chunk::<HEAD_BYTES>()?;
    let (runs, rest) = rest.split_at_checked(u16::from_le_bytes([e, f]).into())?;
    *bytes = rest;
    Some((u32::from_le_bytes([a, b, c, d]), runs))
}

/// What a file has before its pieces. In a whole one, a piece that is left out is all ground.
pub(crate) fn file_head(hash: u64, is_whole: bool) -> Vec<u8> {
    [&FILE_MAGIC[..], &u32::from(is_whole).to_le_bytes(), &hash.to_le_bytes()].concat()
}

/// What [`file_head`] took, and the pieces.
pub(crate) fn split_file(bytes: &[u8]) -> Option<(u64, bool, &[u8])> {
    let (flags, rest) = bytes.strip_prefix(&FILE_MAGIC)?.split_first_chunk::<4>()?;
    let (hash, pieces) = rest.split_first_chunk()?;
    Some((u64::from_le_bytes(*hash), flags[0] & 1 != 0, pieces))
}

fn pack(tiles: &[TileClass]) -> Vec<u8> {
    let (mut runs, mut at) = (Vec::new(), 0);
    while let Some(&class) = tiles.get(at) {
        let alike = tiles[at..].iter().take_while(|&&it| it == class).count();
        let above = at.checked_sub(SIDE).map_or(&[][..], |start| &tiles[start..]);
        let repeated = tiles[at..].iter().zip(above).take_while(|(it, above)| it == above).count();
        let (kind, len) =
            if repeated > alike { (AS_ABOVE, repeated) } else { (class as usize, alike) };
        let mut run = (len - 1) << 4 | kind;
        while run >= 0x80 {
            runs.push(run as u8 | 0x80);
            run >>= 7;
        }
        runs.push(run as u8);
        at += len;
    }
    runs
}

/// A piece's tiles row by row, or none at all for one that is all ground. None if the runs are bad.
pub(crate) fn unpack(mut runs: &[u8]) -> Option<Box<[TileClass]>> {
    let mut tiles = Vec::with_capacity(if runs.is_empty() { 0 } else { PIECE_TILES });
    while !runs.is_empty() {
        let last = runs.iter().take(3).position(|&byte| byte < 0x80)?;
        let digits = runs.split_off(..=last)?.iter().rev();
        let run = digits.fold(0, |run, &byte| run << 7 | usize::from(byte & 0x7f));
        let end = Some(tiles.len() + 1 + (run >> 4)).filter(|&end| end <= PIECE_TILES)?;
        for at in tiles.len()..end {
            let class = match run & 15 {
                AS_ABOVE => tiles[at.checked_sub(SIDE)?],
                code => TileClass::from_code(code as u8)?,
            };
            tiles.push(class);
        }
    }
    matches!(tiles.len(), 0 | PIECE_TILES).then(|| tiles.into())
}

impl Chart {
    pub(crate) fn terrain(&self) -> &Terrain {
        &self.terrain
    }

    pub(crate) fn new(terrain: &Terrain) -> Chart {
        Chart { terrain: terrain.clone(), index: OnceBox::new() }
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let squares = self.terrain.squares();
            let pieces = squares.map(|(at, _)| (piece_number(at), OnceBox::new())).collect();
            Box::new(Index { hash: hash_of(&self.terrain), pieces })
        })
    }

    /// The same for terrains with the same sizes and tiles, wherever it is worked out. Never 0.
    pub(crate) fn hash(&self) -> u64 {
        self.index().hash
    }

    /// None for a piece that is off the map.
    pub(crate) fn runs(&self, number: u32) -> Option<&[u8]> {
        let corner = |index: u32| (index as usize * SIDE) as i32;
        let (left, top) = (corner(number & 0xffff), corner(number >> 16));
        self.terrain.has_tile(Tile::new(left, top)).then_some(())?;
        let pieces = &self.index().pieces;
        let Ok(at) = pieces.binary_search_by_key(&number, |piece| piece.0) else {
            return Some(&[]);
        };
        Some(pieces[at].1.get_or_init(|| {
            let tile = |at: usize| Tile::new(left + (at % SIDE) as i32, top + (at / SIDE) as i32);
            let class = |tile| match self.terrain.has_tile(tile) {
                true => self.terrain.class_of(tile),
                false => TileClass::Ground,
            };
            Box::new(pack(&Vec::from_iter((0..PIECE_TILES).map(tile).map(class))))
        }))
    }

    pub(crate) fn file(&self) -> Vec<u8> {
        let mut file = file_head(self.hash(), true);
        for &(number, _) in &self.index().pieces {
            let runs = self.runs(number).unwrap_or_default();
            file.extend(head(number, runs).iter().chain(runs));
        }
        file
    }
}

fn hash_of(terrain: &Terrain) -> u64 {
    let mut hash = 0u64;
    // The finaliser of SplitMix64, over each word in turn.
    let mut add = |word: u64| {
        hash = (hash ^ word).wrapping_add(0x9E37_79B9_7F4A_7C15);
        hash = (hash ^ hash >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        hash = (hash ^ hash >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        hash ^= hash >> 31;
    };
    for (x, y) in [terrain.size, terrain.tile_size] {
        add(u64::from(x) << 32 | u64::from(y));
    }
    for (at, free) in terrain.squares() {
        add(piece_number(at).into());
        let planes = terrain.marks.square(at);
        for (y, &free) in free.iter().enumerate() {
            add(free);
            // A free tile keeps the mark that it had, which no client is told.
            let marks = planes.each_ref().map(|plane| plane[y] & !free);
            if marks != [0; 3] {
                marks.into_iter().for_each(&mut add);
            }
        }
    }
    hash.max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_piece_comes_back_as_it_was_and_never_takes_over_a_byte_a_tile() {
        let mut rng = fastrand::Rng::with_seed(1);
        for change in [1, 2, 9, 100, 5000] {
            let mut tiles = vec![TileClass::Wall];
            for at in 1..PIECE_TILES {
                let usual = tiles[at - if at >= SIDE && change % 2 == 0 { SIDE } else { 1 }];
                let other = TileClass::from_code(rng.u8(..8)).unwrap();
                tiles.push(if rng.u32(..change) == 0 { other } else { usual });
            }
            let runs = pack(&tiles);
            assert!(runs.len() <= PIECE_TILES.min(20 + 6 * PIECE_TILES / change as usize));
            assert_eq!(unpack(&runs).as_deref(), Some(&tiles[..]));
            assert_eq!(unpack(&runs[..runs.len() - 1]), None);
            assert_eq!(unpack(&[&runs[..], &[0]].concat()), None);
        }
    }

    #[test]
    fn the_hash_follows_the_tiles_and_not_how_they_came_about() {
        let mut terrain = Terrain::open((4000, 3000), (32, 32)).unwrap();
        let (door, hash) = (Tile::new(70, 3), |terrain: &Terrain| Chart::new(terrain).hash());
        let open = hash(&terrain);
        terrain.set_blocked(Tile::new(71, 3), true);
        let walled = hash(&terrain);
        terrain.set_blocked(door, true);
        let plain = hash(&terrain);
        terrain.set_tile(door, true, TileClass::Door);
        assert_eq!(std::collections::HashSet::from([open, walled, plain, hash(&terrain)]).len(), 4);
        terrain.set_blocked(door, false);
        assert_eq!(hash(&terrain), walled);
        assert_ne!(hash(&Terrain::open((4000, 3000), (32, 16)).unwrap()), open);
    }
}
