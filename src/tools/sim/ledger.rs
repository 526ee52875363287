//! What the game has asked for, entity by entity, and how much of it may still be under way.
//!
//! Commands apply in order, so at any time an entity is as one *fact* of its track says. Which one
//! depends on who is late. The ledger bounds that from above by what was asked, and from below by
//! what has been seen or has fallen due. It knows nothing of shards, ghosts or convoys.

use std::collections::VecDeque;

use super::{Fault, ensure};
use crate::base::geom::Pos;

pub(super) const BLOCK: i32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Spot {
    pub(super) map: usize,
    pub(super) pos: Pos,
}

/// An entity after one of its commands.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Fact {
    /// Its place in the track.
    pub(super) number: u64,
    /// None while despawned, or between two maps.
    pub(super) spot: Option<Spot>,
    /// Counts the id's spawns.
    pub(super) life: u32,
    /// Counts its spawns and changes of map: to a viewer, each makes a new entity.
    pub(super) stay: u32,
    pub(super) is_in: u8,
    pub(super) sees: u8,
    pub(super) cap: Option<u8>,
    /// Ids and their lives.
    pub(super) pins: [Option<(u32, u32)>; 2],
    /// The first tick whose frames cannot show it any more.
    outdated_from: u64,
}

impl Fact {
    pub(super) fn spawned(spot: Spot, life: u32, stay: u32) -> Fact {
        Fact { spot: Some(spot), life, stay, is_in: 1, sees: 1, ..Fact::default() }
    }

    pub(super) fn is_on(&self, map: usize) -> bool {
        self.spot.is_some_and(|spot| spot.map == map)
    }

    pub(super) fn pins(&self, id: usize, other: &Fact) -> bool {
        self.pins.contains(&Some((id as u32, other.life)))
            && self.spot.is_some_and(|spot| other.is_on(spot.map))
    }

    /// The rule of sight, without pins and caps.
    pub(super) fn is_near(&self, other: &Fact, radius: i32) -> bool {
        let (Some(own), Some(theirs)) = (self.spot, other.spot) else { return false };
        let is_close = |a: i32, b: i32| (a / BLOCK - b / BLOCK).abs() <= radius;
        own.map == theirs.map
            && is_close(own.pos.y, theirs.pos.y)
            && is_close(own.pos.x, theirs.pos.x)
            && self.sees & other.is_in != 0
    }
}

/// A bit for each column of blocks and one for each row, modulo 32.
#[derive(Clone, Copy)]
pub(super) struct Footprint(u32, u32);

impl Footprint {
    pub(super) fn overlaps(self, other: Footprint) -> bool {
        (self.0 & other.0 != 0) & (self.1 & other.1 != 0)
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

    /// Adds a fact that differs from the last by `change`.
    pub(super) fn amend(&mut self, change: impl FnOnce(&mut Fact)) {
        let mut fact = self.last();
        change(&mut fact);
        self.push(fact);
    }

    pub(super) fn open_facts(&self) -> usize {
        self.0.len()
    }

    /// The facts that a frame of `tick` may show.
    pub(super) fn at(&self, tick: u64) -> impl Iterator<Item = &Fact> + Clone {
        self.0.iter().filter(move |fact| tick < fact.outdated_from)
    }

    pub(super) fn is_settled(&self) -> bool {
        self.0.len() == 1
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

    /// The blocks within `radius` of any of its open facts, and maybe more.
    pub(super) fn footprint(&self, radius: i32) -> Footprint {
        let bits = |pixel: i32| {
            ((1u32 << (2 * radius + 1)) - 1)
                .rotate_left((pixel / BLOCK - radius).rem_euclid(32) as u32)
        };
        let spots = self.0.iter().filter_map(|fact| fact.spot);
        spots.fold(Footprint(0, 0), |all, it| {
            Footprint(all.0 | bits(it.pos.x), all.1 | bits(it.pos.y))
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
        while self.0[0].number < due {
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
                let Fact { is_in, sees, cap, pins, .. } = fact;
                let rules = format!("in {is_in}, sees {sees}, cap {cap:?}, pins {pins:?}");
                format!("on map {map} at ({}, {}) [{rules}]", pos.x, pos.y)
            }
        };
        format!("it can only be {}", self.at(tick).map(tell).collect::<Vec<_>>().join(", or "))
    }
}
