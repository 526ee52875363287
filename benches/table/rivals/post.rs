//! The rivals' wire: records of the engine's sizes, and the check of what they deliver.

use std::collections::{BTreeMap, HashMap};
use std::hint::black_box;

use nearcast::__private::workload::{Walkers, check_view, sampled_players};
use nearcast::Pos;

pub type Move = [u8; 8];
const APPEAR_BYTES: usize = 24;
const WALK: u32 = 1 << 24;
const SPEED: u32 = 160 << 20;

#[derive(Default)]
struct Client {
    frame: Vec<u8>,
    view: HashMap<u64, Pos>,
}

pub struct Post {
    /// This tick's moves, each encoded once, in the order of the walkers' steps.
    pub moves: Vec<Move>,
    buffer: Vec<u8>,
    is_sampled: Vec<bool>,
    clients: BTreeMap<u32, Client>,
}

impl Post {
    pub fn new(walkers: &Walkers) -> Post {
        let workload = walkers.workload();
        let clients: BTreeMap<_, _> =
            sampled_players(workload).map(|id| (id, Client::default())).collect();
        let is_sampled = (0..workload.players).map(|id| clients.contains_key(&id)).collect();
        Post { moves: Vec::new(), buffer: Vec::new(), is_sampled, clients }
    }

    pub fn encode(&mut self, walkers: &Walkers) {
        self.moves.clear();
        self.moves.extend(walkers.steps().iter().map(|&(id, to)| {
            let target = (to.x as u32 & 1023) | (to.y as u32 & 1023) << 10 | SPEED;
            (u64::from(id | WALK) | u64::from(target) << 32).to_le_bytes()
        }));
    }

    /// Copies one player's frame into the reused buffer, as before a socket write.
    pub fn send(&mut self, to: u32, news: &News, positions: &[Pos]) {
        let News { gone, appear, moves } = news;
        if gone.is_empty() && appear.is_empty() && moves.is_empty() {
            return;
        }
        let buffer = &mut self.buffer;
        buffer.clear();
        buffer
            .extend([gone.len() as u32, appear.len() as u32].map(u32::to_le_bytes).as_flattened());
        buffer.extend(gone.iter().flat_map(|id| id.to_le_bytes()));
        for &id in appear {
            let Pos { x, y } = positions[id as usize];
            buffer.extend([id, 0, id, x as u32, y as u32, 0].map(u32::to_le_bytes).as_flattened());
        }
        buffer.extend_from_slice(moves.as_flattened());
        black_box(&*buffer);
        if self.is_sampled[to as usize] {
            self.clients.entry(to).or_default().frame.clone_from(buffer);
        }
    }

    /// Reads the sampled players' frames, and compares their views with brute force.
    pub fn audit(&mut self, walkers: &Walkers) -> Result<(), String> {
        for (&player, client) in &mut self.clients {
            if !client.frame.is_empty() {
                client.read(player).map_err(|fault| format!("player {player}: {fault}"))?;
                client.frame.clear();
            }
            check_view(walkers, player, &client.view, |_| true, &[])?;
        }
        Ok(())
    }
}

/// What one frame tells.
#[derive(Clone, Default)]
pub struct News {
    pub gone: Vec<u32>,
    pub appear: Vec<u32>,
    pub moves: Vec<Move>,
}

impl Client {
    fn read(&mut self, player: u32) -> Result<(), &'static str> {
        let words: Vec<u32> =
            self.frame.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        let (gone, rest) = words[2..].split_at(words[0] as usize);
        let (appear, moves) = rest.split_at(words[1] as usize * APPEAR_BYTES / 4);
        for &id in gone {
            self.view.remove(&id.into()).ok_or("gone for an unknown entity")?;
        }
        for record in appear.chunks(APPEAR_BYTES / 4) {
            let pos = Pos::new(record[3] as i32, record[4] as i32);
            if self.view.insert(record[0].into(), pos).is_some() {
                return Err("a second appear");
            }
        }
        for &[who, to] in moves.as_chunks().0.iter().filter(|[who, _]| who & !WALK != player) {
            let pos = self.view.get_mut(&(who & !WALK).into()).ok_or("a move of a stranger")?;
            let nearest = |held: i32, low: u32| held + ((low as i32 - held + 512) & 1023) - 512;
            *pos = Pos::new(nearest(pos.x, to & 1023), nearest(pos.y, to >> 10 & 1023));
        }
        Ok(())
    }
}
