//! Views found by querying an index in every tick, and comparing the answer with the last one.

use nearcast::__private::workload::Game;

use super::index::{Grid, Index};
use super::intake::{Intake, Move};
use super::post::{Body, News, Post};
use super::{Block, Rival, block_of};

const STILL: Move = [0; 8];
const NO_NOTE: u32 = u32::MAX;

/// All that a comparison reads of one entity, in one cache line.
#[derive(Clone, Copy)]
#[repr(align(16))]
struct Entry {
    /// Its move in this tick, or [`STILL`].
    moved: Move,
    first_note: u32,
    /// Stamps make a set difference linear, with nothing to clear.
    stamp: u32,
}

const QUIET: Entry = Entry { moved: STILL, first_note: NO_NOTE, stamp: 0 };

/// An index, and the means to turn two of its answers into a frame.
struct Scanner<I> {
    index: I,
    blocks: Vec<Block>,
    entries: Vec<Entry>,
    /// For each note, the next one about the same entity.
    next_notes: Vec<u32>,
    stamp: u32,
    news: News,
}

impl<I: Index> Scanner<I> {
    fn new(game: &Game) -> Scanner<I> {
        let blocks: Vec<Block> = game.walkers().positions().iter().copied().map(block_of).collect();
        let (index, entries) =
            (I::new(game.rules().workload.side, &blocks), vec![QUIET; blocks.len()]);
        Scanner { index, blocks, entries, next_notes: Vec::new(), stamp: 0, news: News::default() }
    }

    fn take(&mut self, intake: &Intake) {
        self.entries.fill(QUIET);
        self.stamp = 0;
        for &(id, to, encoded) in &intake.moves {
            self.entries[id as usize].moved = encoded;
            let from = std::mem::replace(&mut self.blocks[id as usize], to);
            if from != to {
                self.index.relocate(id, from, to);
            }
        }
        self.index.settle();
        self.next_notes.resize(intake.notes.len(), NO_NOTE);
        for (index, note) in intake.notes.iter().enumerate().rev() {
            let first = &mut self.entries[note.about as usize].first_note;
            self.next_notes[index] = std::mem::replace(first, index as u32);
        }
    }

    /// Leaves in `news` what turns the view `old` into `new`.
    fn compare(&mut self, old: &[u32], new: &[u32]) {
        let (News { gone, appear, moves, notes }, entries) =
            (&mut self.news, &mut self.entries[..]);
        let (was_seen, is_seen) = (self.stamp + 1, self.stamp + 2);
        self.stamp = is_seen;
        old.iter().for_each(|&id| entries[id as usize].stamp = was_seen);
        appear.clear();
        notes.clear();
        moves.resize(new.len(), STILL);
        let (slots, mut count) = (&mut moves[..], 0);
        for &id in new {
            let entry = &mut entries[id as usize];
            if std::mem::replace(&mut entry.stamp, is_seen) != was_seen {
                appear.push(id);
            }
            // No branch: who moves is unpredictable.
            slots[count] = entry.moved;
            count += usize::from(entry.moved != STILL);
            let mut note = entry.first_note;
            while note != NO_NOTE {
                notes.push(note);
                note = self.next_notes[note as usize];
            }
        }
        moves.truncate(count);
        gone.clear();
        if old.len() + appear.len() > new.len() {
            gone.extend(old.iter().filter(|&&id| entries[id as usize].stamp != is_seen));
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
    fn new(game: &Game) -> Self {
        let views = (0..game.rules().workload.players).map(|id| vec![id]).collect();
        PerPlayer { scanner: Scanner::new(game), views, found: Vec::new() }
    }

    fn tick(&mut self, intake: &Intake, post: &mut Post) {
        let PerPlayer { scanner, views, found } = self;
        scanner.take(intake);
        for (player, view) in (0..).zip(views) {
            found.clear();
            scanner.index.window(scanner.blocks[player as usize], found);
            scanner.compare(view, found);
            view.clone_from(found);
            post.send(player, &scanner.news, intake);
        }
    }
}

/// One query for each block that has players, and one comparison and encoding for all who stayed in it.
pub struct PerBlock<I> {
    scanner: Scanner<I>,
    columns: i32,
    /// The windows of this tick and the last, by block.
    windows: Vec<Vec<u32>>,
    old_windows: Vec<Vec<u32>>,
    /// Each player's block, its block in the last tick, and its id, sorted.
    players: Vec<(usize, Option<usize>, u32)>,
    body: Body,
    is_new: bool,
}

impl<I: Index> Rival for PerBlock<I> {
    fn new(game: &Game) -> Self {
        let columns = Grid::columns(game.rules().workload.side);
        let windows = vec![Vec::new(); (columns * columns) as usize];
        let players = (0..game.rules().workload.players).map(|id| (0, None, id)).collect();
        let scanner = Scanner::new(game);
        PerBlock {
            scanner,
            columns,
            old_windows: windows.clone(),
            windows,
            players,
            body: Body::default(),
            is_new: true,
        }
    }

    fn tick(&mut self, intake: &Intake, post: &mut Post) {
        let PerBlock { scanner, columns, windows, old_windows, players, body, is_new } = self;
        scanner.take(intake);
        std::mem::swap(windows, old_windows);
        for (block, old_block, id) in players.iter_mut() {
            let [x, y] = scanner.blocks[*id as usize];
            *old_block = (!*is_new).then_some(*block);
            *block = (y * *columns + x) as usize;
        }
        *is_new = false;
        // The stable sort makes use of the order that the last tick left.
        players
            .sort_by_key(|&(block, old_block, _)| (block, old_block.filter(|&old| old != block)));
        for together in players.chunk_by(|a, b| a.0 == b.0) {
            let (block, _, first) = together[0];
            let window = &mut windows[block];
            window.clear();
            scanner.index.window(scanner.blocks[first as usize], window);
            for alike in together.chunk_by(|a, b| a.1.is_some() && a.1 == b.1) {
                let (_, old_block, first) = alike[0];
                let alone = [first];
                scanner.compare(old_block.map_or(&alone[..], |old| &old_windows[old]), window);
                if alike.len() == 1 {
                    post.send(first, &scanner.news, intake);
                } else {
                    body.encode(&scanner.news, intake);
                    alike.iter().for_each(|&(_, _, id)| post.send_copy(id, body, intake));
                }
            }
        }
    }
}
