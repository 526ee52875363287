//! How many actors stand on each tile, in a table that all of a map's shards share.

use once_cell::race::OnceBox;

use crate::base::geom::Tile;
use crate::sync::primitives::{AtomicU32, Ordering};

const SIDE: usize = if cfg!(loom) { 2 } else { 64 };

/// Squares of tiles are made when first stood on. Each count stands alone and guards no other data,
/// so every access is Relaxed.
pub(crate) struct Occupancy {
    squares: Box<[OnceBox<[AtomicU32; SIDE * SIDE]>]>,
    squares_across: usize,
}

impl Occupancy {
    pub(crate) fn new((across, down): (u32, u32)) -> Occupancy {
        let squares_across = (across as usize).div_ceil(SIDE);
        let count = squares_across * (down as usize).div_ceil(SIDE);
        Occupancy { squares: (0..count).map(|_| OnceBox::new()).collect(), squares_across }
    }

    fn count(&self, tile: Tile) -> &AtomicU32 {
        let (x, y) = (tile.x as usize, tile.y as usize);
        let square = &self.squares[y / SIDE * self.squares_across + x / SIDE];
        let empty = || Box::new(std::array::from_fn(|_| AtomicU32::new(0)));
        &square.get_or_init(empty)[y % SIDE * SIDE + x % SIDE]
    }

    /// Moves an actor between two tiles, unless another is on the second.
    pub(crate) fn claim(&self, from: Tile, to: Tile) -> bool {
        if from == to {
            return true;
        }
        let won = self.count(to).compare_exchange(0, 1, Ordering::Relaxed, Ordering::Relaxed);
        won.inspect(|_| self.leave(from)).is_ok()
    }

    /// For the game's own moves, which may stack actors.
    pub(crate) fn enter(&self, tile: Tile) {
        self.count(tile).fetch_add(1, Ordering::Relaxed);
    }

    pub(crate) fn leave(&self, tile: Tile) {
        self.count(tile).fetch_sub(1, Ordering::Relaxed);
    }
}
