//! What a game asks for in each tick, and so what is true after it. Every contender is fed from here.

use super::rules::Rules;
use super::style::{Part, Style};
use super::walk::Walkers;
use crate::{Pos, Slot};

/// The length of an entity's state.
pub const STATE_BYTES: usize = 48;
/// The length of a message.
pub const MESSAGE_BYTES: usize = 24;
/// How far an area message carries, in pixels.
pub const AREA_RADIUS: i32 = 300;
/// One in so many acts in a tick, which is every 2 s for each.
const TICKS_AN_ACT: u32 = 40;

/// Who gets a message.
#[derive(Clone, Copy, Debug)]
pub enum Reach {
    /// This player, and those who hold it in view.
    Viewers(u32),
    /// The players within [`AREA_RADIUS`] of this point.
    Area(Pos),
}

/// A walking crowd that plays in a style. The same one always plays the same way.
#[derive(Clone, Debug)]
pub struct Game {
    walkers: Walkers,
    style: Style,
    tick: u32,
    /// The tick in which each entity's state last changed; empty without states.
    state_ticks: Vec<u32>,
    new_states: Vec<u32>,
    messages: Vec<(Reach, [u8; MESSAGE_BYTES])>,
    /// Each entity's block; empty without a margin, when it follows from the position.
    kept_blocks: Vec<[i32; 2]>,
    rng: fastrand::Rng,
}

/// Bytes that no other state or message of the run has. They sort by `tick`, and then by `number`.
fn stamp<const LENGTH: usize>(tick: u32, number: u32) -> [u8; LENGTH] {
    let mut bytes = [b'.'; LENGTH];
    bytes[..8].copy_from_slice([tick, number].map(u32::to_be_bytes).as_flattened());
    bytes
}

impl Game {
    /// The game before its first tick.
    pub fn new(walkers: Walkers, style: Style) -> Game {
        let holders = |part| if style.has(part) { walkers.positions().len() } else { 0 };
        Game {
            state_ticks: vec![0; holders(Part::States)],
            kept_blocks: vec![[0; 2]; holders(Part::Margin)],
            walkers,
            style,
            tick: 0,
            new_states: Vec::new(),
            messages: Vec::new(),
            rng: fastrand::Rng::with_seed(2),
        }
    }

    /// Its workload and style.
    pub fn rules(&self) -> Rules {
        Rules { workload: self.walkers.workload(), style: self.style }
    }

    /// Where everyone is, and who has just moved.
    pub fn walkers(&self) -> &Walkers {
        &self.walkers
    }

    /// The tick that was last made up, from 1.
    pub fn tick(&self) -> u32 {
        self.tick
    }

    /// How many of the walkers' steps, from the first, are clients' requests that need a check.
    pub fn checked_steps(&self) -> usize {
        let clients = if self.style.has(Part::Steps) { self.walkers.workload().players } else { 0 };
        self.walkers.steps().partition_point(|&(id, _)| id < clients)
    }

    /// An entity's state, if the style has states.
    pub fn state(&self, id: u32) -> Option<[u8; STATE_BYTES]> {
        self.state_ticks.get(id as usize).map(|&tick| stamp(tick, id))
    }

    /// Whose state changes in this tick, and to what.
    pub fn new_states(&self) -> impl Iterator<Item = (u32, [u8; STATE_BYTES])> {
        self.new_states.iter().map(|&id| (id, stamp(self.tick, id)))
    }

    /// The slots that an entity has now, if the style has slots: for its owner, its group and all.
    pub(super) fn slots(&self, id: u32) -> Option<[(Slot, Vec<u8>); 3]> {
        let changes = (self.tick + id % TICKS_AN_ACT) / TICKS_AN_ACT;
        self.style.has(Part::Slots).then(|| {
            [
                (Slot::owner(0), stamp::<8>(changes, id).into()),
                (Slot::group(0), stamp::<8>(changes, !id).into()),
                (Slot::all(0), stamp::<STATE_BYTES>(0, id).into()),
            ]
        })
    }

    /// The private slots that change in this tick.
    pub(super) fn new_slots(&self) -> impl Iterator<Item = (u32, Slot, [u8; 8])> {
        let count =
            if self.style.has(Part::Slots) { self.walkers.workload().entities() } else { 0 };
        let first = (TICKS_AN_ACT - self.tick % TICKS_AN_ACT) % TICKS_AN_ACT;
        let changes = self.tick.div_ceil(TICKS_AN_ACT);
        (first..count).step_by(TICKS_AN_ACT as usize).flat_map(move |id| {
            [(id, Slot::owner(0), stamp(changes, id)), (id, Slot::group(0), stamp(changes, !id))]
        })
    }

    /// This tick's messages, in the order of sending.
    pub fn messages(&self) -> &[(Reach, [u8; MESSAGE_BYTES])] {
        &self.messages
    }

    /// Makes up the next tick.
    pub fn advance(&mut self) {
        self.walkers.advance();
        self.tick += 1;
        let (style, workload) = (self.style, self.walkers.workload());
        let acts = |part, among: u32| 0..if style.has(part) { among / TICKS_AN_ACT } else { 0 };
        self.new_states.clear();
        for _ in acts(Part::States, workload.entities()) {
            let id = self.rng.u32(..workload.entities());
            if std::mem::replace(&mut self.state_ticks[id as usize], self.tick) != self.tick {
                self.new_states.push(id);
            }
        }
        self.messages.clear();
        for part in [Part::Messages, Part::Areas] {
            for _ in acts(part, workload.players) {
                let sender = self.rng.u32(..workload.players);
                let reach = match part {
                    Part::Messages => Reach::Viewers(sender),
                    _ => Reach::Area(self.walkers.positions()[sender as usize]),
                };
                self.messages.push((reach, stamp(self.tick, self.messages.len() as u32)));
            }
        }
    }

    /// Ends the tick: takes back the steps that were refused, and lets the blocks follow.
    pub(super) fn settle(&mut self, refused: impl Iterator<Item = u32>) {
        refused.for_each(|id| self.walkers.take_back(id));
        let side = self.rules().view().0;
        // In the tick of its spawn, an entity is in the block that holds it.
        let margin = if self.tick == 1 { 0 } else { self.rules().margin() };
        for (block, pos) in self.kept_blocks.iter_mut().zip(self.walkers.positions()) {
            for (kept, at) in block.iter_mut().zip([pos.x, pos.y]) {
                if !(-margin..side + margin).contains(&(at - *kept * side)) {
                    *kept = at / side;
                }
            }
        }
    }

    /// The column and row of an entity's block.
    pub(super) fn block(&self, id: u32) -> [i32; 2] {
        self.kept_blocks.get(id as usize).copied().unwrap_or_else(|| {
            let pos = self.walkers.positions()[id as usize];
            [pos.x, pos.y].map(|at| at / self.rules().view().0)
        })
    }
}
