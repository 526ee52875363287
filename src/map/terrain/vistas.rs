//! A terrain's [`Vista`]s. Each is made when it is first asked for, by whichever thread asks.
//!
//! Clones of a terrain share them. A door gives its terrain a table of its own, which still shares all
//! but the sets that come near the door. Those are kept for a few more doors, to make new ones from.

use std::sync::{Arc, OnceLock};

use super::vista::{Cell, Outlook, Sector, Vista};
use crate::base::geom::Tile;

/// A patch is a square of cells, with this side as a power of two.
const SHIFT: i32 = 4;
const SIDE: i32 = 1 << SHIFT;

/// For how many changes of a tile the sets that they dropped are kept.
const REMEMBERED: usize = 8;

type Slots<T> = Arc<[OnceLock<T>]>;
/// Rows of patches of cells.
type Rows = Slots<Slots<Slots<Vista>>>;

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

#[inline]
fn find(rows: &Rows, cell: Cell) -> Option<&Vista> {
    let row = rows.get((cell.y >> SHIFT) as usize)?.get()?;
    row.get((cell.x >> SHIFT) as usize)?.get()?[index_in_patch(cell)].get()
}

/// A list, with a table for each outlook that has been asked for.
#[derive(Clone, Default)]
pub(super) struct Vistas(Arc<OnceLock<Table>>);

#[derive(Clone)]
struct Table {
    outlook: Outlook,
    rows: Rows,
    /// The last tiles that changed, oldest first, each with the sets from just before.
    past: Vec<(Tile, Rows)>,
    next: Vistas,
}

impl Vistas {
    /// Drops the sets that a change of `tile` may alter.
    pub(super) fn mend(&mut self, tile: Tile) {
        let Some(table) = Arc::make_mut(&mut self.0).get_mut() else { return };
        let (door, outlook) = (Cell::of(tile), table.outlook);
        let (reach, near) = (outlook.reach, outlook.most_slack());
        if table.past.len() == REMEMBERED {
            table.past.remove(0);
        }
        table.past.push((tile, Arc::clone(&table.rows)));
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
                if slot.get().is_some_and(|it| it.depends_on(tile, (cell, outlook))) {
                    slot.take();
                }
            }
        }
        table.next.mend(tile);
    }

    #[inline]
    fn table(&self, outlook: Outlook) -> Option<&Table> {
        let mut table = self.0.get()?;
        while table.outlook != outlook {
            table = table.next.0.get()?;
        }
        Some(table)
    }

    #[inline]
    pub(super) fn known(&self, outlook: Outlook, cell: Cell) -> Option<&Vista> {
        find(&self.table(outlook)?.rows, cell)
    }

    /// The earlier set of a cell that needs the least work, and the sector that doors may have altered
    /// since. There is none if they are all back as they were.
    pub(super) fn recall(&self, outlook: Outlook, cell: Cell) -> Option<(&Vista, Option<Sector>)> {
        let past = &self.table(outlook)?.past;
        let earlier = past.iter().enumerate().filter_map(|(at, (_, rows))| {
            let (vista, since) = (find(rows, cell)?, past[at..].iter().map(|it| it.0));
            let differs = |tile: Tile| since.clone().filter(|&it| it == tile).count() % 2 == 1;
            let doors =
                since.clone().filter(|&it| differs(it) && vista.depends_on(it, (cell, outlook)));
            Some((vista, doors.map(|it| Sector::behind(it, cell, outlook)).reduce(Sector::joined)))
        });
        earlier.min_by_key(|it| it.1.map_or(0, Sector::quadrants))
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
        let new = || Table {
            outlook,
            rows: slots(patches(tiles.1)),
            past: Vec::new(),
            next: Vistas::default(),
        };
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
