//! What every rival does first: it checks the steps, keeps positions and states, and encodes each
//! move, state and message once.

use std::hint::black_box;

use nearcast::__private::workload::{
    AREA_RADIUS, BLOCK, Game, MESSAGE_BYTES, Reach, STATE_BYTES, TILE,
};
use nearcast::Pos;

use super::index::Grid;
use super::{Block, block_of};

pub type Move = [u8; 8];
/// Set in a move's first word beside the id.
pub const WALK: u32 = 1 << 24;
const SPEED: u32 = 160;
/// An id and a length come before the bytes of a state or a message.
pub const NOTE_HEAD: usize = 8;
/// The id in an area message.
pub const NO_ONE: u32 = u32::MAX;

const TICK_MICROS: u32 = 50_000;
/// How much walking time a client may save up.
const ALLOWANCE_MICROS: u32 = 1_200_000;

/// A state update or a message for the viewers of one entity.
pub struct Note {
    pub about: u32,
    /// Padded, so that a copy has a fixed size.
    pub bytes: [u8; NOTE_HEAD + STATE_BYTES],
    pub length: usize,
}

pub struct Area {
    pub centre: Pos,
    pub bytes: [u8; NOTE_HEAD + MESSAGE_BYTES],
}

fn encode<const LENGTH: usize>(about: u32, payload: &[u8]) -> [u8; LENGTH] {
    let mut bytes = [0; LENGTH];
    let head = [about, payload.len() as u32].map(u32::to_le_bytes);
    bytes[..NOTE_HEAD].copy_from_slice(head.as_flattened());
    bytes[NOTE_HEAD..][..payload.len()].copy_from_slice(payload);
    bytes
}

/// Checks clients' steps against the map's edge, its walls and their speed.
struct Referee {
    side: i32,
    /// A bit for each tile, by rows.
    walls: Vec<u64>,
    /// The time, in µs, until which each player's steps so far would have lasted.
    busy_until: Vec<u32>,
}

impl Referee {
    fn allows(&mut self, id: u32, from: Pos, to: Pos, tick: u32) -> bool {
        let now = tick * TICK_MICROS;
        let distance = from.x.abs_diff(to.x).max(from.y.abs_diff(to.y));
        let until = self.busy_until[id as usize].max(now) + distance * (1_000_000 / SPEED);
        let is_inside = (0..self.side).contains(&to.x) && (0..self.side).contains(&to.y);
        let is_allowed = is_inside && until - now <= ALLOWANCE_MICROS && self.is_clear(from, to);
        if is_allowed {
            self.busy_until[id as usize] = until;
        }
        is_allowed
    }

    /// A step is short, so the tiles of the box around it stand for those of its line.
    fn is_clear(&self, from: Pos, to: Pos) -> bool {
        let span = |a: i32, b: i32| a.min(b) / TILE..a.max(b) / TILE + 1;
        let is_free = |tile: i32| self.walls[tile as usize / 64] >> (tile % 64) & 1 == 0;
        let columns = self.side / TILE + 1;
        span(from.y, to.y).all(|y| span(from.x, to.x).all(|x| is_free(y * columns + x)))
    }
}

pub struct Intake {
    pub positions: Vec<Pos>,
    /// Empty in a style without states.
    pub states: Vec<[u8; STATE_BYTES]>,
    /// Who moved in this tick, to which block, and the record of it.
    pub moves: Vec<(u32, Block, Move)>,
    pub notes: Vec<Note>,
    pub areas: Vec<Area>,
    /// For each block, those of `areas` that reach into it.
    areas_by_block: Vec<Vec<u32>>,
    columns: i32,
    referee: Referee,
    /// What the game is told: who stepped from where to where.
    events: Vec<(u32, Pos, Pos)>,
}

impl Intake {
    pub fn new(game: &Game) -> Intake {
        let workload = game.rules().workload;
        let (side, columns) = (workload.side, Grid::columns(workload.side));
        let walls = vec![0; ((side / TILE + 1) as usize).pow(2).div_ceil(64)];
        Intake {
            positions: game.walkers().positions().to_vec(),
            states: (0..workload.entities()).filter_map(|id| game.state(id)).collect(),
            moves: Vec::new(),
            notes: Vec::new(),
            areas: Vec::new(),
            areas_by_block: vec![Vec::new(); (columns * columns) as usize],
            columns,
            referee: Referee { side, walls, busy_until: vec![0; workload.players as usize] },
            events: Vec::new(),
        }
    }

    pub fn take(&mut self, game: &Game) {
        self.moves.clear();
        self.events.clear();
        let (checked, placed) = game.walkers().steps().split_at(game.checked_steps());
        for &(id, to) in checked {
            let from = self.positions[id as usize];
            if self.referee.allows(id, from, to, game.tick()) {
                self.events.push((id, from, to));
                self.place(id, to);
            }
        }
        black_box(&self.events);
        placed.iter().for_each(|&(id, to)| self.place(id, to));

        self.notes.clear();
        for (id, state) in game.new_states() {
            self.states[id as usize] = state;
            self.note(id, &state);
        }
        while let Some(area) = self.areas.pop() {
            self.blocks_under(area.centre).for_each(|block| self.areas_by_block[block].clear());
        }
        for (reach, bytes) in game.messages() {
            match *reach {
                Reach::Viewers(id) => self.note(id, bytes),
                Reach::Area(centre) => {
                    for block in self.blocks_under(centre) {
                        self.areas_by_block[block].push(self.areas.len() as u32);
                    }
                    self.areas.push(Area { centre, bytes: encode(NO_ONE, bytes) });
                }
            }
        }
    }

    /// The indices of the areas that may hold `pos`.
    pub fn areas_near(&self, pos: Pos) -> &[u32] {
        let [x, y] = block_of(pos);
        &self.areas_by_block[(y * self.columns + x) as usize]
    }

    #[inline]
    fn place(&mut self, id: u32, to: Pos) {
        self.positions[id as usize] = to;
        let target = (to.x as u32 & 1023) | (to.y as u32 & 1023) << 10 | SPEED << 20;
        let record = (u64::from(id | WALK) | u64::from(target) << 32).to_le_bytes();
        self.moves.push((id, block_of(to), record));
    }

    fn note(&mut self, about: u32, payload: &[u8]) {
        let length = NOTE_HEAD + payload.len();
        self.notes.push(Note { about, bytes: encode(about, payload), length });
    }

    fn blocks_under(&self, centre: Pos) -> impl Iterator<Item = usize> + use<> {
        let columns = self.columns;
        let span = move |at: i32| {
            (at - AREA_RADIUS).max(0) / BLOCK..((at + AREA_RADIUS) / BLOCK + 1).min(columns)
        };
        span(centre.y).flat_map(move |y| span(centre.x).map(move |x| (y * columns + x) as usize))
    }
}
