//! The rule of sight, written a second time: by brute force, over the facts that are still open.

use super::arena::Arena;
use super::ledger::{Blocks, Fact, Footprint, LOOKOUTS, Outlook, Spot, Track};
use crate::base::geom::{Pos, Rect};

/// What a view is judged by.
#[derive(Clone, Copy)]
pub(super) struct Truth<'a> {
    pub(super) tracks: &'a [Track],
    /// By id. They spare a look at the tracks of those far away.
    pub(super) footprints: &'a [Footprint],
    pub(super) arenas: &'a [Arena],
    pub(super) tick: u64,
    /// Level of detail and budgets have had their time.
    pub(super) is_at_rest: bool,
}

/// Only a margin leaves an answer in doubt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Answer {
    No,
    Perhaps,
    Yes,
}

/// One way in which a viewer may be looking.
#[derive(Clone, Copy)]
pub(super) struct Gaze<'a> {
    pub(super) me: &'a Fact,
    pub(super) eye: Pos,
    map: usize,
    blocks: Blocks,
    radius: [u16; 2],
    truth: Truth<'a>,
}

impl<'a> Truth<'a> {
    pub(super) fn facts(&self, id: usize) -> impl Iterator<Item = &'a Fact> + Clone + use<'a> {
        self.tracks[id].at(self.tick)
    }

    /// One gaze for each of a viewer's facts, or one for each fact of the entity that it looks through.
    pub(super) fn gazes(&self, own: impl Iterator<Item = &'a Fact>) -> Vec<Gaze<'a>> {
        let mut gazes = Vec::new();
        for (me, spot) in own.filter_map(|me| Some((me, me.spot?))) {
            let (map, arena) = (spot.map, &self.arenas[spot.map]);
            let radius = me.looks.radius.unwrap_or(arena.radius);
            let gaze = |eye, blocks| Gaze { me, eye, map, blocks, radius, truth: *self };
            match me.looks.eye {
                Outlook::Own | Outlook::Body => gazes.push(gaze(spot.pos, me.blocks)),
                Outlook::At(pos) => gazes.push(gaze(pos, arena.block_at(pos).map(|at| (at, at)))),
                Outlook::Through((other, life)) => {
                    gazes.extend(self.facts(other as usize).map(|fact| match fact.spot {
                        Some(it) if it.map == map && fact.life == life => gaze(it.pos, fact.blocks),
                        _ => gaze(spot.pos, me.blocks),
                    }))
                }
            }
        }
        gazes
    }

    /// All that any of `gazes` may see, and maybe more, some of them twice.
    pub(super) fn candidates(&self, gazes: &[Gaze<'_>]) -> impl Iterator<Item = usize> {
        let reach =
            gazes.iter().fold(Footprint::NOWHERE, |all, it| all.with(it.map, it.blocks, it.radius));
        let is_shared = gazes.iter().any(|it| it.me.looks.shares_sight);
        let around = (0..self.tracks.len())
            .filter(move |&id| is_shared || self.footprints[id].overlaps(reach));
        let pins = gazes.iter().flat_map(|gaze| gaze.me.looks.pins).flatten();
        around.chain(pins.map(|pin| pin.0 as usize))
    }

    pub(super) fn explain(&self, other: usize, viewer: usize) -> String {
        let [other, viewer] = [other, viewer].map(|id| self.tracks[id].recite(self.tick));
        format!("{other}; as for the viewer, {viewer}")
    }
}

impl Gaze<'_> {
    fn may_show(&self, other: &Fact) -> bool {
        other.is_on(self.map) && other.looks.eye == Outlook::Own
    }

    pub(super) fn pins(&self, id: usize, other: &Fact) -> bool {
        self.may_show(other) && self.me.looks.pins.contains(&Some((id as u32, other.life)))
    }

    /// The whole rule, caps aside, for an entity that is not the viewer.
    pub(super) fn sees(&self, id: usize, other: &Fact) -> Answer {
        if self.pins(id, other) {
            return Answer::Yes;
        }
        let own = self.sees_by_itself(other);
        if own == Answer::Yes || !self.me.looks.shares_sight || self.me.group == 0 {
            return own;
        }
        let lends =
            |it: &Fact| self.may_show(it) && it.looks.shares_sight && it.group == self.me.group;
        if lends(other) {
            return Answer::Yes;
        }
        let lookouts = (0..LOOKOUTS.min(self.truth.tracks.len())).filter(|&it| it != id);
        let through = |lookout| {
            let answers = self.truth.facts(lookout).map(|fact| {
                let gazes = self.truth.gazes([fact].into_iter().filter(|it| lends(it)));
                gazes.first().map_or(Answer::No, |it| it.sees_by_itself(other))
            });
            answers.reduce(|a, b| if a == b { a } else { Answer::Perhaps }).unwrap_or(Answer::No)
        };
        lookouts.map(through).fold(own, Answer::max)
    }

    fn sees_by_itself(&self, other: &Fact) -> Answer {
        let is_walled_off =
            other.spot.is_some_and(|it| self.truth.arenas[self.map].parts(self.eye, it.pos));
        if !self.may_show(other) || self.me.looks.sees & other.looks.is_in == 0 || is_walled_off {
            return Answer::No;
        }
        let from_afar = other.looks.far.map(|far| self.reaches(other.blocks, [far; 2]));
        self.reaches(other.blocks, self.radius).max(from_afar.unwrap_or(Answer::No))
    }

    /// Likewise within the range and the kinds of its watch.
    pub(super) fn watches(&self, id: usize, other: &Fact) -> Answer {
        let (range, kinds) = self.me.looks.focus;
        let is_near = |it: Spot| it.pos.distance_squared(self.eye) <= u64::from(range).pow(2);
        let matters = kinds.is_none_or(|it| it.has_code(other.kind))
            && (range == 0 || other.spot.is_some_and(is_near));
        if matters { self.sees(id, other) } else { Answer::No }
    }

    fn reaches(&self, blocks: Blocks, radius: [u16; 2]) -> Answer {
        let along = |axis: usize| {
            let (own, theirs, radius) = (self.blocks[axis], blocks[axis], radius[axis].into());
            if (own.0 - theirs.1).max(theirs.0 - own.1) > radius {
                Answer::No
            } else if (own.1 - theirs.0).max(theirs.1 - own.0) > radius {
                Answer::Perhaps
            } else {
                Answer::Yes
            }
        };
        along(0).min(along(1))
    }

    /// Whether its window has any part of `area`.
    pub(super) fn sees_part_of(&self, area: Rect, arena: &Arena) -> Answer {
        let (first, last) = (arena.block_at(Pos::new(area.x, area.y)), arena.block_at(area.last()));
        let blocks = (first[0]..=last[0])
            .flat_map(|col| (first[1]..=last[1]).map(move |row| [(col, col), (row, row)]));
        blocks.map(|it| self.reaches(it, self.radius)).max().unwrap_or(Answer::No)
    }
}
