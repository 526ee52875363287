//! Which of a shard's entities act by themselves in which tick.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use crate::engine::cells::Window;
use crate::engine::npc::Planner;

const BEAT_MS: u32 = 200;

pub(crate) struct Schedule {
    /// For each tick of the beat, slots and the handles that they held. Some may be out of date.
    pub(crate) active: Vec<Vec<(u32, u32)>>,
    pub(crate) beat_seconds: f64,
    /// Whether any entity with a behaviour has ever been here.
    pub(crate) has_behaviours: bool,
    /// The tick, slot and handle of those that wait to respawn.
    pub(crate) graves: BinaryHeap<Reverse<(u64, u32, u32)>>,
    pub(crate) planner: Planner,
    /// The slots and handles of those that wait for a search. Some may be out of date.
    pub(crate) searches: VecDeque<(u32, u32)>,
    /// Room for waking: the windows of far-sighted players, and all that reach one belt.
    pub(crate) windows: Vec<Window>,
    pub(crate) near_belt: Vec<Window>,
    /// The id, shard and list entry of those whose turn comes, and the last tick that had turns.
    pub(crate) turns: Vec<(u64, usize, (u32, u32))>,
    pub(crate) took_turns_in: u64,
}

impl Schedule {
    pub(crate) fn new(tick_ms: u32) -> Schedule {
        let ticks = (BEAT_MS / tick_ms).max(1);
        Schedule {
            active: vec![Vec::new(); ticks as usize],
            beat_seconds: f64::from(ticks * tick_ms) / 1000.0,
            has_behaviours: false,
            graves: BinaryHeap::new(),
            planner: Planner::default(),
            searches: VecDeque::new(),
            windows: Vec::new(),
            near_belt: Vec::new(),
            turns: Vec::new(),
            took_turns_in: 0,
        }
    }

    /// Whether no one acts by itself, respawns aside.
    pub(crate) fn is_idle(&self) -> bool {
        self.active.iter().all(Vec::is_empty) && self.searches.is_empty()
    }

    pub(crate) fn drop_buffers(&mut self) {
        self.active.fill(Vec::new());
        self.searches.shrink_to_fit();
        (self.planner, self.windows, self.near_belt, self.turns) = Default::default();
    }

    pub(crate) fn list(&mut self, id_or_tick: u64) -> &mut Vec<(u32, u32)> {
        let ticks = self.active.len() as u64;
        &mut self.active[(id_or_tick % ticks) as usize]
    }
}
