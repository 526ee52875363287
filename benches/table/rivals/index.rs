//! Spatial indexes over blocks. Each is updated only when an entity changes block.

use std::ops::ControlFlow;

use flat_spatial::grid::GridHandle;
use nearcast::__private::workload::{BLOCK, RADIUS};
use rstar::primitives::GeomWithData;
use rstar::{AABB, RTree};

use super::Block;

pub trait Index {
    /// Holds entity `id` in `blocks[id]`, on a map that is `side` pixels square.
    fn new(side: i32, blocks: &[Block]) -> Self;

    fn relocate(&mut self, id: u32, from: Block, to: Block);

    /// Called after a tick's last `relocate`.
    fn settle(&mut self) {}

    /// Appends everyone in the window around `centre`.
    fn window(&self, centre: Block, ids: &mut Vec<u32>);
}

/// One list for each block of the map.
pub struct Grid {
    columns: i32,
    lists: Vec<Vec<u32>>,
}

impl Grid {
    pub fn columns(side: i32) -> i32 {
        (side + BLOCK - 1) / BLOCK
    }

    fn list_mut(&mut self, [x, y]: Block) -> &mut Vec<u32> {
        &mut self.lists[(y * self.columns + x) as usize]
    }

    /// The lists of the window around a block, each with its own block.
    pub fn lists(&self, [x, y]: Block) -> impl Iterator<Item = (Block, &[u32])> {
        let span = |at: i32| (at - RADIUS).max(0)..(at + RADIUS + 1).min(self.columns);
        let columns = span(x);
        span(y).flat_map(move |y| {
            let row = &self.lists[(y * self.columns) as usize..];
            let lists = &row[columns.start as usize..columns.end as usize];
            columns.clone().zip(lists).map(move |(x, list)| ([x, y], list.as_slice()))
        })
    }
}

impl Index for Grid {
    fn new(side: i32, blocks: &[Block]) -> Grid {
        let columns = Grid::columns(side);
        let mut grid = Grid { columns, lists: vec![Vec::new(); (columns * columns) as usize] };
        (0..).zip(blocks).for_each(|(id, &block)| grid.list_mut(block).push(id));
        grid
    }

    fn relocate(&mut self, id: u32, from: Block, to: Block) {
        let list = self.list_mut(from);
        list.swap_remove(list.iter().position(|&other| other == id).expect("it is in its block"));
        self.list_mut(to).push(id);
    }

    fn window(&self, centre: Block, ids: &mut Vec<u32>) {
        self.lists(centre).for_each(|(_, list)| ids.extend_from_slice(list));
    }
}

pub struct FlatSpatial {
    grid: flat_spatial::Grid<u32, [f32; 2]>,
    handles: Vec<GridHandle>,
}

fn middle(block: Block, offset: i32) -> [f32; 2] {
    block.map(|at| (at + offset).max(0) as f32 + 0.5)
}

impl Index for FlatSpatial {
    fn new(_: i32, blocks: &[Block]) -> FlatSpatial {
        let mut grid = flat_spatial::Grid::new(1);
        let handles = (0..).zip(blocks).map(|(id, &at)| grid.insert(middle(at, 0), id)).collect();
        FlatSpatial { grid, handles }
    }

    fn relocate(&mut self, id: u32, _: Block, to: Block) {
        self.grid.set_position(self.handles[id as usize], middle(to, 0));
    }

    fn settle(&mut self) {
        self.grid.maintain();
    }

    fn window(&self, centre: Block, ids: &mut Vec<u32>) {
        self.grid.query_visitor(middle(centre, -RADIUS), middle(centre, RADIUS), |(handle, _)| {
            ids.extend(self.grid.get(handle).map(|(_, &id)| id));
        });
    }
}

pub struct RStar(RTree<GeomWithData<Block, u32>>);

impl Index for RStar {
    fn new(_: i32, blocks: &[Block]) -> RStar {
        RStar(RTree::bulk_load(
            (0..).zip(blocks).map(|(id, &at)| GeomWithData::new(at, id)).collect(),
        ))
    }

    fn relocate(&mut self, id: u32, from: Block, to: Block) {
        self.0.remove(&GeomWithData::new(from, id));
        self.0.insert(GeomWithData::new(to, id));
    }

    fn window(&self, centre: Block, ids: &mut Vec<u32>) {
        let window = AABB::from_corners(centre.map(|at| at - RADIUS), centre.map(|at| at + RADIUS));
        let _: ControlFlow<()> = self.0.locate_in_envelope_int(window, |entry| {
            ids.push(entry.data);
            ControlFlow::Continue(())
        });
    }
}
