//! What the game has asked for, entity by entity, and how much of it may still be under way.
//!
//! Commands apply in order, so at any time an entity is as one *fact* of its track says. Which one
//! depends on who is late. The ledger bounds that from above by what was asked, and from below by
//! what has been seen or has fallen due. It knows nothing of shards, ghosts or convoys.

use std::collections::VecDeque;

use super::arena::Arena;
use super::{Fault, ensure};
use crate::base::entity::Kinds;
use crate::base::geom::Pos;
use crate::base::pose::Yaw;
use crate::base::slot::Slot;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Spot {
    pub(super) map: usize,
    pub(super) pos: Pos,
}

/// The first and last column, and row, of the blocks that something may count as in. With a margin,
/// the block depends on which moves fell into one tick.
pub(super) type Blocks = [(i32, i32); 2];

/// An id, and one of its lives.
pub(super) type Life = (u32, u32);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Outlook {
    #[default]
    Own,
    At(Pos),
    /// It spectates from where it stands.
    Body,
    Through(Life),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Seat {
    pub(super) carrier: Life,
    pub(super) offset: [i8; 2],
    pub(super) steers: bool,
}

impl Seat {
    /// Where it is, on a carrier at `pos`.
    pub(super) fn on(self, pos: Pos) -> Pos {
        Pos::new(pos.x + i32::from(self.offset[0]), pos.y + i32::from(self.offset[1]))
    }
}

/// The settings that bear on who sees whom, and how soon.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Looks {
    pub(super) is_in: u32,
    pub(super) sees: u32,
    pub(super) radius: Option<[u16; 2]>,
    pub(super) far: Option<u16>,
    pub(super) eye: Outlook,
    pub(super) pins: [Option<Life>; 3],
    pub(super) cap: Option<u16>,
    pub(super) has_priority: bool,
    pub(super) has_detail: bool,
    pub(super) has_budget: bool,
    pub(super) watches: bool,
    /// The range and the kinds of its watch.
    pub(super) focus: (u32, Option<Kinds>),
    pub(super) shares_sight: bool,
    pub(super) seat: Option<Seat>,
}

/// An entity after one of its commands.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Fact {
    /// Its place in the track.
    pub(super) number: u64,
    /// None while despawned, killed, or between two maps.
    pub(super) spot: Option<Spot>,
    pub(super) blocks: Blocks,
    /// Counts the id's spawns.
    pub(super) life: u32,
    /// The code of its kind.
    pub(super) kind: u8,
    /// Counts its spawns, respawns and changes of map: to a viewer, each makes a new entity.
    pub(super) stay: u32,
    pub(super) teleports: u32,
    pub(super) refreshes: u32,
    /// The [`digest`] of its state.
    pub(super) state: u64,
    /// Likewise for each of [`Fact::SLOTS`], or 0 for an empty one.
    pub(super) slots: [u64; Fact::SLOTS.len()],
    pub(super) group: u32,
    pub(super) z: i16,
    /// None once it has walked by itself or ridden, until it is set again.
    pub(super) yaw: Option<Yaw>,
    pub(super) looks: Looks,
    /// It comes true when the world sees fit, as a respawn does, and an event then says so.
    pub(super) is_awaited: bool,
    /// The first tick whose frames cannot show it any more.
    pub(super) outdated_from: u64,
}

/// Only ids below this share sight, so that the truth need not look at all for each pair.
pub(super) const LOOKOUTS: usize = 12;

pub(super) fn digest(state: &[u8]) -> u64 {
    std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, state)
}

pub(super) fn digest_of_slot(bytes: &[u8]) -> u64 {
    if bytes.is_empty() { 0 } else { digest(bytes) }
}

impl Fact {
    /// The slots that the game uses.
    pub(super) const SLOTS: [Slot; 5] =
        [Slot::owner(0), Slot::group(0), Slot::group(7), Slot::all(0), Slot::all(3)];

    pub(super) fn is_on(&self, map: usize) -> bool {
        self.spot.is_some_and(|spot| spot.map == map)
    }

    /// The same entity, off its map.
    pub(super) fn gone(self) -> Fact {
        Fact { spot: None, stay: self.stay + 1, ..self }
    }

    /// The same entity after a jump to `spot`, which leaves no doubt of its block.
    pub(super) fn landed(self, spot: Spot, arena: &Arena) -> Fact {
        let blocks = arena.block_at(spot.pos).map(|at| (at, at));
        let (z, yaw) = if arena.has_poses { (self.z, self.yaw) } else { (0, Some(Yaw::default())) };
        Fact { spot: Some(spot), blocks, z, yaw, teleports: self.teleports + 1, ..self }
    }
}

/// A bit for each column of blocks, one for each row and one for each map, modulo 32.
#[derive(Clone, Copy)]
pub(super) struct Footprint(u32, u32, u32);

impl Footprint {
    pub(super) const NOWHERE: Footprint = Footprint(0, 0, 0);

    /// With all within `radius` of `blocks` added.
    pub(super) fn with(self, map: usize, blocks: Blocks, radius: [u16; 2]) -> Footprint {
        let bits = |(first, last): (i32, i32), radius: i32| {
            let count = (last - first + 1 + 2 * radius).min(32);
            (u32::MAX >> (32 - count)).rotate_left((first - radius).rem_euclid(32) as u32)
        };
        Footprint(
            self.0 | bits(blocks[0], radius[0].into()),
            self.1 | bits(blocks[1], radius[1].into()),
            self.2 | 1 << (map % 32),
        )
    }

    pub(super) fn overlaps(self, other: Footprint) -> bool {
        (self.0 & other.0 != 0) & (self.1 & other.1 != 0) & (self.2 & other.2 != 0)
    }
}

/// One id's facts, from the oldest that anyone may still be shown. Never empty.
pub(super) struct Track(VecDeque<Fact>);

impl Track {
    pub(super) fn new() -> Track {
        Track([Fact { outdated_from: u64::MAX, ..Fact::default() }].into())
    }

    pub(super) fn last(&self) -> Fact {
        self.0[self.0.len() - 1]
    }

    pub(super) fn push(&mut self, fact: Fact) {
        self.0.push_back(Fact { number: self.last().number + 1, outdated_from: u64::MAX, ..fact });
    }

    /// The last fact, after a walk to `pos`. The tick of that walk may begin at any open fact.
    pub(super) fn walked(&self, pos: Pos, arena: &Arena) -> Fact {
        let (last, under, margin) = (self.last(), arena.block_at(pos), i32::from(arena.margin));
        let may_have_jumped = self.0[0].teleports != last.teleports;
        let blocks = [(0, pos.x), (1, pos.y)].map(|(axis, at)| {
            let side = i32::from(arena.block[axis]);
            let starts = self.0.iter().filter(|it| it.stay == last.stay && it.spot.is_some());
            let ends = starts.flat_map(|it| it.blocks[axis].0..=it.blocks[axis].1).map(|old| {
                let is_kept = (old * side - margin..(old + 1) * side + margin).contains(&at);
                if is_kept { old } else { under[axis] }
            });
            let ends = ends.chain(may_have_jumped.then_some(under[axis]));
            ends.fold((i32::MAX, 0), |(first, last), it| (first.min(it), last.max(it)))
        });
        Fact { spot: last.spot.map(|spot| Spot { pos, ..spot }), blocks, ..last }
    }

    /// The awaited fact has come true.
    pub(super) fn confirm(&mut self) {
        self.0.iter_mut().for_each(|fact| fact.is_awaited = false);
    }

    pub(super) fn open_facts(&self) -> usize {
        self.0.len()
    }

    /// The facts that a frame of `tick` may show.
    pub(super) fn at(&self, tick: u64) -> impl Iterator<Item = &Fact> + Clone {
        self.0.iter().filter(move |fact| tick < fact.outdated_from)
    }

    pub(super) fn is_settled(&self) -> bool {
        self.0.len() == 1 && !self.0[0].is_awaited
    }

    /// Whether it may be off the map, or on its way there or back.
    pub(super) fn is_travelling(&self) -> bool {
        !self.is_settled() && self.departures() > 0
    }

    pub(super) fn departures(&self) -> usize {
        self.0.iter().filter(|fact| fact.spot.is_none()).count()
    }

    /// All of its commands must have been applied.
    pub(super) fn settle(&mut self) {
        self.0.drain(..self.0.len() - 1);
        // Or the longest stall so far would show in the stress run's memory.
        self.0.shrink_to(4);
    }

    /// The blocks that it may be in, with those from which it may be far-visible, and maybe more.
    pub(super) fn footprint(&self) -> Footprint {
        let facts = self.0.iter().filter_map(|fact| Some((fact.spot?.map, fact)));
        facts.fold(Footprint::NOWHERE, |all, (map, it)| {
            all.with(map, it.blocks, [it.looks.far.unwrap_or(0); 2])
        })
    }

    pub(super) fn has_been_at(&self, pos: Pos) -> bool {
        self.0.iter().any(|fact| fact.spot.is_some_and(|spot| spot.pos == pos))
    }

    /// Takes note that `map`, read after `tick` and before `next_tick` began, had the entity at `pos`
    /// or not at all.
    pub(super) fn observe(
        &mut self,
        (map, pos): (usize, Option<Pos>),
        (tick, next_tick): (u64, u64),
    ) -> Result<(), Fault> {
        let fits = |fact: &&Fact| fact.spot.filter(|it| it.map == map).map(|it| it.pos) == pos;
        let first = self.at(tick).find(fits).map(|fact| fact.number);
        ensure!(first.is_some(), "a query of map {map} finds it at {pos:?}; {}", self.recite(tick));
        for fact in self.0.iter_mut().take_while(|fact| Some(fact.number) < first) {
            fact.outdated_from = fact.outdated_from.min(next_tick);
        }
        Ok(())
    }

    /// Forgets what no frame from `tick` on can show.
    pub(super) fn forget_before(&mut self, tick: u64) {
        while self.0.pop_front_if(|fact| fact.outdated_from <= tick).is_some() {}
    }

    /// Its owner has had a tick for the facts up to `due`. Leaving a map or the world takes a tick of
    /// its own, so whatever comes after that waits for the next call.
    pub(super) fn advance(&mut self, due: u64) {
        while self.0[0].number < due && !self.0[1].is_awaited {
            self.0.pop_front();
            if self.0[0].spot.is_none() {
                break;
            }
        }
    }

    pub(super) fn recite(&self, tick: u64) -> String {
        let tell = |fact: &Fact| match fact.spot {
            None => "nowhere".to_owned(),
            Some(Spot { map, pos }) => {
                format!("on map {map} at ({}, {}){}", pos.x, pos.y, fact.looks)
            }
        };
        format!("it can only be {}", self.at(tick).map(tell).collect::<Vec<_>>().join(", or "))
    }
}

/// Only what is unusual.
impl std::fmt::Display for Looks {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Looks { is_in, sees, eye, .. } = *self;
        let parts = [
            ((is_in, sees) != (1, 1)).then(|| format!("in {is_in}, sees {sees}")),
            self.radius.map(|it| format!("radius {it:?}")),
            self.far.map(|it| format!("far-visible {it}")),
            (eye != Outlook::Own).then(|| format!("eye {eye:?}")),
            self.cap.map(|it| format!("cap {it}")),
            self.has_priority.then(|| "priority".into()),
            self.has_detail.then(|| "detail".into()),
            self.has_budget.then(|| "budget".into()),
            self.seat.map(|it| format!("rides {} at {:?}", it.carrier.0, it.offset)),
        ];
        let pins = self.pins.iter().flatten().map(|pin| format!("pins {}", pin.0));
        parts.into_iter().flatten().chain(pins).try_for_each(|part| write!(out, " [{part}]"))
    }
}
