//! How many actors stand on each tile, in a table that all of a map's shards share.

use once_cell::race::OnceBox;

use crate::base::geom::Tile;
use crate::sync::primitives::{AtomicU32, Ordering, fence};

const SIDE: usize = if cfg!(loom) { 2 } else { 64 };

/// The layers in which an actor takes up its tile, and those whose actors are in its way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Footprint {
    pub(crate) fills: u32,
    pub(crate) minds: u32,
}

impl Footprint {
    /// Every actor's, in a table without layers.
    pub(crate) const SOLID: Footprint = Footprint { fills: 1, minds: 1 };
}

/// Squares of tiles are made, for each layer, when first stood on. Each count stands alone and guards
/// no other data, so every access is Relaxed.
pub(crate) struct Occupancy {
    squares: Box<[OnceBox<[AtomicU32; SIDE * SIDE]>]>,
    squares_across: usize,
    layers: usize,
}

fn layers_in(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = mask.trailing_zeros() as usize;
        mask &= mask.checked_sub(1)?;
        Some(lowest)
    })
}

impl Occupancy {
    pub(crate) fn new((across, down): (u32, u32), by_layer: bool) -> Occupancy {
        let squares_across = (across as usize).div_ceil(SIDE);
        let layers = if by_layer { u32::BITS as usize } else { 1 };
        let count = squares_across * (down as usize).div_ceil(SIDE) * layers;
        Occupancy { squares: (0..count).map(|_| OnceBox::new()).collect(), squares_across, layers }
    }

    /// The index of a tile's square, and of the tile within it.
    fn locate(&self, tile: Tile, layer: usize) -> (usize, usize) {
        let (x, y) = (tile.x as usize, tile.y as usize);
        let square = y / SIDE * self.squares_across + x / SIDE;
        (square * self.layers + layer, y % SIDE * SIDE + x % SIDE)
    }

    fn count(&self, tile: Tile, layer: usize) -> &AtomicU32 {
        let (square, within) = self.locate(tile, layer);
        let empty = || Box::new(std::array::from_fn(|_| AtomicU32::new(0)));
        &self.squares[square].get_or_init(empty)[within]
    }

    fn actors_on(&self, tile: Tile, layer: usize) -> u32 {
        let (square, within) = self.locate(tile, layer);
        self.squares[square].get().map_or(0, |counts| counts[within].load(Ordering::Relaxed))
    }

    pub(crate) fn is_taken(&self, tile: Tile, print: Footprint) -> bool {
        layers_in(print.minds).any(|layer| self.actors_on(tile, layer) > 0)
    }

    /// Moves an actor between two tiles, unless another is on the second.
    pub(crate) fn claim(&self, from: Tile, to: Tile, print: Footprint) -> bool {
        if from == to {
            return true;
        }
        let won = self.enter_if_free(to, print);
        if won {
            self.leave(from, print);
        }
        won
    }

    pub(crate) fn enter_if_free(&self, tile: Tile, print: Footprint) -> bool {
        if self.layers == 1 {
            let count = self.count(tile, 0);
            return count.compare_exchange(0, 1, Ordering::Relaxed, Ordering::Relaxed).is_ok();
        }
        self.enter(tile, print);
        // Pairs with itself: of two that enter at once, at least one finds the other and backs off.
        fence(Ordering::SeqCst);
        let is_alone_in = |layer| self.actors_on(tile, layer) == print.fills >> layer & 1;
        let won = layers_in(print.minds).all(is_alone_in);
        if !won {
            self.leave(tile, print);
        }
        won
    }

    /// For the game's own moves, which may stack actors.
    pub(crate) fn enter(&self, tile: Tile, print: Footprint) {
        for layer in layers_in(print.fills) {
            self.count(tile, layer).fetch_add(1, Ordering::Relaxed);
        }
    }

    pub(crate) fn leave(&self, tile: Tile, print: Footprint) {
        for layer in layers_in(print.fills) {
            self.count(tile, layer).fetch_sub(1, Ordering::Relaxed);
        }
    }
}
