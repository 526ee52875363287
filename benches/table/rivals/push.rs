//! The usual hand-written design: notices when an entity changes block, and every move, state
//! and message pushed to every player near it.

use nearcast::__private::workload::{Game, RADIUS};

use super::index::{Grid, Index};
use super::intake::Intake;
use super::post::{News, Post};
use super::{Block, Rival, block_of};

pub struct Push {
    everyone: Grid,
    players: Grid,
    blocks: Vec<Block>,
    news: Vec<News>,
    /// Appears less gones for each entity; all 0 between uses.
    balance: Vec<i8>,
}

impl Push {
    /// Tells `id` and everyone who is in sight from `inside`, but not from `outside`, of each other.
    fn notify(
        &mut self,
        id: u32,
        inside: Block,
        outside: Block,
        list: fn(&mut News) -> &mut Vec<u32>,
    ) {
        let is_far = |[x, y]: Block| (x - outside[0]).abs().max((y - outside[1]).abs()) > RADIUS;
        for (_, others) in self.everyone.lists(inside).filter(|&(block, _)| is_far(block)) {
            for &other in others.iter().filter(|&&other| other != id) {
                for (viewer, seen) in [(other, id), (id, other)] {
                    if let Some(news) = self.news.get_mut(viewer as usize) {
                        list(news).push(seen);
                    }
                }
            }
        }
    }
}

/// Drops the notices of those who came and went within the tick.
fn keep_net_effect(news: &mut News, balance: &mut [i8]) {
    if news.gone.is_empty() || news.appear.is_empty() {
        return;
    }
    news.appear.iter().for_each(|&id| balance[id as usize] += 1);
    news.gone.iter().for_each(|&id| balance[id as usize] -= 1);
    news.appear
        .retain(|&id| balance[id as usize] > 0 && std::mem::take(&mut balance[id as usize]) > 0);
    news.gone.retain(|&id| std::mem::take(&mut balance[id as usize]) < 0);
}

impl Rival for Push {
    fn new(game: &Game) -> Push {
        let (walkers, workload) = (game.walkers(), game.rules().workload);
        let blocks: Vec<Block> = walkers.positions().iter().copied().map(block_of).collect();
        let everyone = Grid::new(workload.side, &blocks);
        let players = Grid::new(workload.side, &blocks[..workload.players as usize]);
        let first_view = |id: u32| {
            let mut news = News::default();
            everyone.window(blocks[id as usize], &mut news.appear);
            news.appear.retain(|&other| other != id);
            news
        };
        let news = (0..workload.players).map(first_view).collect();
        Push { everyone, players, balance: vec![0; blocks.len()], blocks, news }
    }

    fn tick(&mut self, intake: &Intake, post: &mut Post) {
        for &(id, to, _) in &intake.moves {
            let from = self.blocks[id as usize];
            if from != to {
                self.notify(id, from, to, |news| &mut news.gone);
                self.notify(id, to, from, |news| &mut news.appear);
                self.blocks[id as usize] = to;
                self.everyone.relocate(id, from, to);
                if (id as usize) < self.news.len() {
                    self.players.relocate(id, from, to);
                }
            }
        }
        for &(_, block, encoded) in &intake.moves {
            self.players.lists(block).for_each(|(_, viewers)| {
                viewers.iter().for_each(|&id| self.news[id as usize].moves.push(encoded));
            });
        }
        for (index, note) in (0..).zip(&intake.notes) {
            self.players.lists(self.blocks[note.about as usize]).for_each(|(_, viewers)| {
                viewers.iter().for_each(|&id| self.news[id as usize].notes.push(index));
            });
        }
        for (player, news) in (0..).zip(&mut self.news) {
            keep_net_effect(news, &mut self.balance);
            post.send(player, news, intake);
            news.gone.clear();
            news.appear.clear();
            news.moves.clear();
            news.notes.clear();
        }
    }
}
