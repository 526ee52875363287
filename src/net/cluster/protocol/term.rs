//! All that a host has in mind during one term. The files beside this one give it its methods.

use std::collections::{BTreeMap, VecDeque};

use super::mirror::Census;
use super::orders::{Ledger, Order};
use super::records::{Answer, Base, Landing, Parcel};
use super::registry::Registry;

#[derive(Debug, Default)]
pub(super) struct Term {
    pub(super) host: String,
    pub(super) epoch: u64,
    /// The revision up to which it has acted on the mirror.
    pub(super) seen: u64,
    /// The mirror's edition for which `maps` is right.
    pub(super) edition: u64,
    pub(super) maps: BTreeMap<String, Owned>,
    pub(super) registry: Registry,
    /// By ticket.
    pub(super) crossings: BTreeMap<u64, Crossing>,
    /// New maps, by name.
    pub(super) drafts: BTreeMap<String, Draft>,
    pub(super) saving: Option<Saving>,
    pub(super) step: Option<Step>,
    pub(super) orders: VecDeque<Order>,
    /// Numbers its steps, handoffs and saves.
    pub(super) count: u64,
    pub(super) load: Option<BTreeMap<String, u64>>,
    /// The edition for which it has found no chore, since the last pulse.
    pub(super) idle_at: Option<u64>,
    pub(super) is_save_due: bool,
    /// No map is closed for a move until a save has been written again.
    pub(super) is_store_failing: bool,
    /// The pulses until it may cut again, after a failure.
    pub(super) save_pause: u32,
    pub(super) is_leaving: bool,
}

impl Term {
    pub(super) fn next_count(&mut self) -> u64 {
        self.count += 1;
        self.count
    }
}

#[derive(Debug)]
pub(super) struct Owned {
    pub(super) epoch: u64,
    /// What it is opened from.
    pub(super) base: Base,
    /// That was never committed, so the map's last save is the one of the term's other maps. No later one
    /// may leave it out.
    pub(super) is_reopened: bool,
    pub(super) stage: MapStage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum MapStage {
    /// It is loaded after so many pulses.
    Unopened(u32),
    Loading,
    Open,
    /// Closed at a cut, for its next owner.
    Leaving,
    /// By the game.
    Closed,
    /// The same, and a save without it counts.
    Forgotten,
}

impl MapStage {
    pub(super) fn is_closed(self) -> bool {
        matches!(self, MapStage::Closed | MapStage::Forgotten)
    }
}

#[derive(Debug)]
pub(super) struct Draft {
    pub(super) file: String,
    pub(super) size: (u32, u32),
    pub(super) is_for_here: bool,
    pub(super) is_written: bool,
    pub(super) is_asked: bool,
}

#[derive(Debug)]
pub(super) struct Crossing {
    pub(super) to: String,
    pub(super) landing: Landing,
    pub(super) stage: CrossingStage,
}

#[derive(Debug)]
pub(super) enum CrossingStage {
    /// Still in the world.
    Waiting,
    /// With the ids whose copies here have been outdated since.
    Taking(Vec<u64>),
    /// With its record's count and the far map's epoch, once a step has it.
    Frozen(Parcel, Option<(u64, u64)>),
}

#[derive(Debug)]
pub(super) struct Saving {
    pub(super) base: Base,
    pub(super) ledger: Ledger,
    pub(super) without: Vec<String>,
    /// Maps, with the terms that get them.
    pub(super) gifts: Vec<(String, u64)>,
    /// The maps that the game had closed.
    pub(super) closed: Vec<String>,
    /// The tickets of those who were being taken at the cut, with the ids that were outdated by then.
    pub(super) awaited: BTreeMap<u64, Vec<u64>>,
    pub(super) stage: SaveStage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SaveStage {
    Cutting,
    Cut,
    Writing,
    Written,
    Asked,
}

#[derive(Debug)]
pub(super) struct Step {
    pub(super) serial: u64,
    /// The revision of the one before.
    pub(super) after: u64,
    /// Its own, once the mirror has it.
    pub(super) revision: Option<u64>,
    pub(super) answer: Option<Answer>,
    /// From before it was sent, if a claim needs one.
    pub(super) census: Option<Census>,
    pub(super) claims: Vec<u64>,
    pub(super) releases: Vec<(u64, u64)>,
    pub(super) pulses: u32,
}
