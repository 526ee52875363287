//! Views found by querying an index in every tick, and comparing the answer with the last one.

use nearcast::__private::workload::Walkers;

use super::index::{Grid, Index};
use super::post::{Move, News, Post};
use super::{Block, Rival, block_of};

/// An index, and the means to turn two of its answers into a frame.
struct Scanner<I> {
    index: I,
    blocks: Vec<Block>,
    /// Each entity's move in this tick, or [`STILL`].
    moves: Vec<Move>,
    /// Stamps make a set difference linear, with nothing to clear.
    stamps: Vec<u32>,
    stamp: u32,
    news: News,
}

const STILL: Move = [0; 8];

impl<I: Index> Scanner<I> {
    fn new(walkers: &Walkers) -> Scanner<I> {
        let blocks: Vec<Block> = walkers.positions().iter().copied().map(block_of).collect();
        let index = I::new(walkers.workload().side, &blocks);
        let (moves, stamps) = (vec![STILL; blocks.len()], vec![0; blocks.len()]);
        Scanner { index, blocks, moves, stamps, stamp: 0, news: News::default() }
    }

    fn take_steps(&mut self, walkers: &Walkers, post: &Post) {
        self.moves.fill(STILL);
        for (&(id, to), &encoded) in walkers.steps().iter().zip(&post.moves) {
            self.moves[id as usize] = encoded;
            let from = std::mem::replace(&mut self.blocks[id as usize], block_of(to));
            if from != block_of(to) {
                self.index.relocate(id, from, block_of(to));
            }
        }
        self.index.settle();
    }

    /// Leaves in `news` what turns the view `old` into `new`.
    fn compare(&mut self, old: &[u32], new: &[u32]) {
        let News { gone, appear, moves } = &mut self.news;
        let (was_seen, is_seen) = (self.stamp + 1, self.stamp + 2);
        self.stamp = is_seen;
        old.iter().for_each(|&id| self.stamps[id as usize] = was_seen);
        appear.clear();
        moves.resize(new.len(), STILL);
        let mut count = 0;
        for &id in new {
            if std::mem::replace(&mut self.stamps[id as usize], is_seen) != was_seen {
                appear.push(id);
            }
            // No branch: who moves is unpredictable.
            moves[count] = self.moves[id as usize];
            count += usize::from(moves[count] != STILL);
        }
        moves.truncate(count);
        gone.clear();
        if old.len() + appear.len() > new.len() {
            gone.extend(old.iter().filter(|&&id| self.stamps[id as usize] != is_seen));
        }
    }
}

/// A query and a view list for each player.
pub struct PerPlayer<I> {
    scanner: Scanner<I>,
    views: Vec<Vec<u32>>,
    found: Vec<u32>,
}

impl<I: Index> Rival for PerPlayer<I> {
    fn new(walkers: &Walkers) -> Self {
        let views = (0..walkers.workload().players).map(|id| vec![id]).collect();
        PerPlayer { scanner: Scanner::new(walkers), views, found: Vec::new() }
    }

    fn tick(&mut self, walkers: &Walkers, post: &mut Post) {
        let PerPlayer { scanner, views, found } = self;
        scanner.take_steps(walkers, post);
        for (player, view) in (0..).zip(views) {
            found.clear();
            scanner.index.window(scanner.blocks[player as usize], found);
            scanner.compare(view, found);
            view.clone_from(found);
            post.send(player, &scanner.news, walkers.positions());
        }
    }
}

/// One query for each block that has players, and one comparison for all who stayed in it.
pub struct PerBlock<I> {
    scanner: Scanner<I>,
    columns: i32,
    /// The windows of this tick and the last, by block.
    windows: Vec<Vec<u32>>,
    old_windows: Vec<Vec<u32>>,
    /// Each player's block, its block in the last tick, and its id, sorted.
    players: Vec<(usize, Option<usize>, u32)>,
    is_new: bool,
}

impl<I: Index> Rival for PerBlock<I> {
    fn new(walkers: &Walkers) -> Self {
        let columns = Grid::columns(walkers.workload().side);
        let windows = vec![Vec::new(); (columns * columns) as usize];
        let players = (0..walkers.workload().players).map(|id| (0, None, id)).collect();
        let scanner = Scanner::new(walkers);
        PerBlock { scanner, columns, old_windows: windows.clone(), windows, players, is_new: true }
    }

    fn tick(&mut self, walkers: &Walkers, post: &mut Post) {
        let PerBlock { scanner, columns, windows, old_windows, players, is_new } = self;
        scanner.take_steps(walkers, post);
        std::mem::swap(windows, old_windows);
        for (block, old_block, id) in players.iter_mut() {
            let [x, y] = scanner.blocks[*id as usize];
            *old_block = (!*is_new).then_some(*block);
            *block = (y * *columns + x) as usize;
        }
        *is_new = false;
        // The stable sort makes use of the order that the last tick left.
        players.sort_by_key(|&(block, old_block, _)| (block, old_block != Some(block)));
        for together in players.chunk_by(|a, b| a.0 == b.0) {
            let (block, _, first) = together[0];
            let window = &mut windows[block];
            window.clear();
            scanner.index.window(scanner.blocks[first as usize], window);
            let mut compared = None;
            for &(_, old_block, id) in together {
                match old_block {
                    None => scanner.compare(&[id], window),
                    Some(old) if old_block != compared => {
                        scanner.compare(&old_windows[old], window)
                    }
                    Some(_) => {}
                }
                compared = old_block;
                post.send(id, &scanner.news, walkers.positions());
            }
        }
    }
}
