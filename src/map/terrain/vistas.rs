//! A terrain's [`Vista`]s. Each is made when it is first asked for, by whichever thread asks.
//!
//! Clones of a terrain share them. A door gives its terrain a table of its own, which still shares all
//! but the sets that come near the door.

use std::sync::{Arc, OnceLock};

use super::vista::{Cell, Outlook, Vista};
use crate::base::geom::Tile;

/// A patch is a square of cells, with this side as a power of two.
const SHIFT: i32 = 4;
const SIDE: i32 = 1 << SHIFT;

type Slots<T> = Arc<[OnceLock<T>]>;

fn slots<T>(count: usize) -> Slots<T> {
    std::iter::repeat_with(OnceLock::new).take(count).collect()
}

/// Makes the value before the cell is entered, so that no thread waits while another makes one.
#[inline]
fn filled<T>(slot: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    slot.get().unwrap_or_else(|| {
        let made = make();
        slot.get_or_init(|| made)
    })
}

fn index_in_patch(cell: Cell) -> usize {
    ((cell.y & (SIDE - 1)) << SHIFT | cell.x & (SIDE - 1)) as usize
}

/// A list, with a table for each outlook that has been asked for.
#[derive(Clone, Default)]
pub(super) struct Vistas(Arc<OnceLock<Table>>);

#[derive(Clone)]
struct Table {
    outlook: Outlook,
    /// Rows of patches of cells.
    rows: Slots<Slots<Slots<Vista>>>,
    next: Vistas,
}

impl Vistas {
    /// Drops the sets that a change of `tile` may alter.
    pub(super) fn mend(&mut self, tile: Tile) {
        let Some(table) = Arc::make_mut(&mut self.0).get_mut() else { return };
        let (door, Outlook { reach, look_ahead }) = (Cell::of(tile), table.outlook);
        let near = 1 + (look_ahead + 1) / 2;
        let around = |at: i32, reach: i32| (at - reach - near).max(0)..=at + reach + near;
        let rows = Arc::make_mut(&mut table.rows);
        for y in around(door.y, reach.1) {
            let row = rows.get_mut((y >> SHIFT) as usize).and_then(OnceLock::get_mut);
            let Some(row) = row.map(Arc::make_mut) else { continue };
            for cell in around(door.x, reach.0).map(|x| Cell { x, y }) {
                let patch = row.get_mut((cell.x >> SHIFT) as usize).and_then(OnceLock::get_mut);
                // Even with nothing to drop: the old terrain may yet fill a shared patch.
                let Some(patch) = patch.map(Arc::make_mut) else { continue };
                let slot = &mut patch[index_in_patch(cell)];
                if cell == door || slot.get().is_some_and(|it| it.comes_near(door, near)) {
                    slot.take();
                }
            }
        }
        table.next.mend(tile);
    }

    #[inline]
    pub(super) fn known(&self, outlook: Outlook, cell: Cell) -> Option<&Vista> {
        let mut table = self.0.get()?;
        while table.outlook != outlook {
            table = table.next.0.get()?;
        }
        let row = table.rows.get((cell.y >> SHIFT) as usize)?.get()?;
        row.get((cell.x >> SHIFT) as usize)?.get()?[index_in_patch(cell)].get()
    }

    /// The set of a cell on a map of so many `tiles`, from `make` unless another thread has made it.
    pub(super) fn get_or_make(
        &self,
        outlook: Outlook,
        cell: Cell,
        tiles: (u32, u32),
        make: impl FnOnce() -> Vista,
    ) -> &Vista {
        let patches = |tiles: u32| tiles.div_ceil(2 << SHIFT) as usize;
        let new = || Table { outlook, rows: slots(patches(tiles.1)), next: Vistas::default() };
        let mut table = filled(&self.0, new);
        while table.outlook != outlook {
            table = filled(&table.next.0, new);
        }
        let row = filled(&table.rows[(cell.y >> SHIFT) as usize], || slots(patches(tiles.0)));
        let patch = filled(&row[(cell.x >> SHIFT) as usize], || slots((SIDE * SIDE) as usize));
        filled(&patch[index_in_patch(cell)], make)
    }

    #[cfg(all(test, not(loom)))]
    pub(super) fn is_empty(&self) -> bool {
        self.0.get().is_none()
    }
}
