//! Holds a whole view to the truth: a client's, or the one that a watcher's events add up to.

use rustc_hash::FxHashSet;

use super::arena::Props;
use super::client::{Client, Shown};
use super::ledger::{Fact, Life};
use super::truth::{Answer, Gaze, Truth};
use super::{Fault, ensure};
use crate::base::tile_class::TileClass;
use crate::base::wants::Wants;

/// The nearest, whom no cap, level of detail or budget may leave out or delay.
const NEAREST: usize = 20;

/// What a check that passed has shown.
pub(super) struct Finding {
    /// Only one set of entities was right.
    pub(super) is_exact: bool,
    pub(super) is_lagging: bool,
    pub(super) riders_held: u64,
}

impl Shown {
    fn is(&self, fact: &Fact) -> bool {
        self.may_be(fact)
            && fact.spot.is_some_and(|it| it.pos == self.pos)
            && fact.state == self.state
    }

    /// Whether `fact` differs by no more than steps and states, which are all that may be late.
    fn may_be(&self, fact: &Fact) -> bool {
        fact.number >= self.number && (fact.stay, fact.teleports) == (self.stay, self.teleports)
    }
}

impl Client {
    /// The ways in which the player may be looking, given what it was told of itself.
    pub(super) fn gazes<'a>(&self, id: usize, truth: &Truth<'a>) -> Result<Vec<Gaze<'a>>, Fault> {
        let me = self.me().ok_or("it has had no frame")?;
        let gazes = truth.gazes(truth.facts(id).filter(|fact| me.is(fact)));
        let facts = || truth.tracks[id].recite(truth.tick);
        ensure!(
            !gazes.is_empty(),
            "it holds itself wrongly; it has {:?}, but {}",
            self.view.me(),
            facts()
        );
        Ok(gazes)
    }

    /// Whether the view is right for some choice among the facts that `truth` leaves open.
    pub(super) fn check(&self, id: usize, truth: &Truth<'_>) -> Result<Finding, Fault> {
        let gazes = self.gazes(id, truth)?;
        let has_budget = |gaze: &Gaze<'_>| gaze.me.looks.has_budget && !truth.is_at_rest;
        let has_detail = |gaze: &Gaze<'_>| gaze.me.looks.has_detail && !truth.is_at_rest;
        let (mut is_exact, mut is_lagging, mut unpinned) = (gazes.len() == 1, false, 0);
        let pairs = |other: usize| {
            let gazes = &gazes;
            truth.facts(other).flat_map(move |fact| gazes.iter().map(move |gaze| (gaze, fact)))
        };
        for (&other, shown) in self.shown.iter().filter(|it| *it.0 != id as u64) {
            let other = other as usize;
            let (mut best, mut may_be_pinned, mut is_current) = (Answer::No, false, false);
            for (gaze, fact) in pairs(other).filter(|it| shown.may_be(it.1)) {
                let may_lag = has_budget(gaze) || has_detail(gaze) && fact.state == shown.state;
                if shown.is(fact) || may_lag && !gaze.pins(other, fact) {
                    best = best.max(gaze.sees(other, fact));
                    may_be_pinned |= gaze.pins(other, fact);
                    is_current |= shown.is(fact);
                }
            }
            let pos = shown.pos;
            ensure!(
                best > Answer::No,
                "it holds {other} wrongly; it has {pos:?}, but {}",
                truth.explain(other, id)
            );
            unpinned += usize::from(!may_be_pinned);
            is_exact &= best == Answer::Yes && truth.facts(other).count() == 1;
            is_lagging |= !is_current;
        }
        let has_room = |gaze: &Gaze<'_>| gaze.me.looks.cap.is_none_or(|cap| unpinned <= cap.into());
        ensure!(gazes.iter().any(has_room), "it holds {unpinned}, which is over its cap");

        // A cap excuses a missing entity only if the view is full.
        let is_full =
            |gaze: &Gaze<'_>| gaze.me.looks.cap.is_some_and(|cap| self.view.len() >= cap.into());
        for other in truth.candidates(&gazes).filter(|&it| !self.shown.contains_key(&(it as u64))) {
            let (mut may_miss, mut best) = (false, Answer::No);
            for (gaze, fact) in pairs(other) {
                let answer = gaze.sees(other, fact);
                best = best.max(answer);
                may_miss |= answer < Answer::Yes
                    || (is_full(gaze) || has_budget(gaze)) && !gaze.pins(other, fact);
            }
            ensure!(may_miss, "it lacks {other}; {}", truth.explain(other, id));
            is_exact &=
                best == Answer::No || best == Answer::Yes && truth.facts(other).count() == 1;
        }
        if !gazes.iter().any(|gaze| has_budget(gaze) || has_detail(gaze)) {
            self.check_held_additions(id, truth)?;
        }
        let looks = gazes[0].me.looks;
        if is_exact && (looks.cap.is_some() || looks.has_detail || looks.has_budget) {
            self.check_ranks(id, &gazes[0], truth)?;
        }
        self.check_rides(truth)?;
        Ok(Finding { is_exact, is_lagging, riders_held: self.check_seats(truth)? })
    }

    /// Whatever else is late, each that surely rides is on its seat. Returns how many there are.
    fn check_seats(&self, truth: &Truth<'_>) -> Result<u64, Fault> {
        let mut count = 0;
        for (&id, rider) in &self.shown {
            let mut facts = truth.facts(id as usize);
            let Some(seat) = facts.clone().next().and_then(|it| it.looks.seat) else { continue };
            let is_sure = facts.all(|it| it.looks.seat == Some(seat) && it.stay == rider.stay);
            if let Some(carrier) = self.shown.get(&seat.carrier.0.into()).filter(|_| is_sure) {
                let (pos, under) = (rider.pos, carrier.pos);
                ensure!(
                    pos == seat.on(under),
                    "{id} is off its seat; it is at {pos:?}, and {seat:?} at {under:?}"
                );
                count += 1;
            }
        }
        Ok(count)
    }

    /// One that asks is told of each ride whose two entities it holds, and of no other.
    fn check_rides(&self, truth: &Truth<'_>) -> Result<(), Fault> {
        let asks = self.view.wants().contains(Wants::RIDES);
        for ride in self.view.rides() {
            let is_held = [ride.rider, ride.carrier].iter().all(|it| self.shown.contains_key(it));
            ensure!(asks && is_held, "it holds a ride that it should not; {ride:?}");
        }
        for (&id, shown) in self.shown.iter().filter(|_| asks) {
            let told = self.view.ride(id).map(|it| (it.carrier, it.offset, it.steers));
            let fits = |fact: &Fact| {
                let seat =
                    fact.looks.seat.filter(|it| self.shown.contains_key(&it.carrier.0.into()));
                told == seat
                    .map(|it| (it.carrier.0.into(), it.offset.map(i32::from).into(), it.steers))
            };
            let is_right = truth.facts(id as usize).filter(|it| it.stay == shown.stay).any(fits);
            let facts = || truth.tracks[id as usize].recite(truth.tick);
            ensure!(is_right, "it has the wrong ride for {id}; {told:?}, but {}", facts());
        }
        Ok(())
    }

    /// What is promised by distance, where only one fact is open for each entity in sight.
    fn check_ranks(&self, id: usize, gaze: &Gaze<'_>, truth: &Truth<'_>) -> Result<(), Fault> {
        let fact_of = |other: usize| truth.facts(other).next();
        let rank = |other: usize| {
            let fact = fact_of(other)?;
            let competes =
                other != id && gaze.sees(other, fact) == Answer::Yes && !gaze.pins(other, fact);
            Some((fact.spot.filter(|_| competes)?.pos.distance_squared(gaze.eye), other))
        };
        let mut ranks =
            Vec::from_iter(truth.candidates(std::slice::from_ref(gaze)).filter_map(rank));
        ranks.sort_unstable();
        ranks.dedup();
        let (looks, shown) = (gaze.me.looks, |other: usize| self.shown.get(&(other as u64)));
        let due = looks.cap.map_or(usize::MAX, usize::from).min(ranks.len());
        for &(_, other) in &ranks[..due.min(NEAREST)] {
            let is_right = shown(other).zip(fact_of(other)).is_some_and(|(it, fact)| it.is(fact));
            ensure!(is_right, "{other} is among its nearest, but missing or late; {ranks:?}");
        }
        let held = ranks.iter().filter(|it| shown(it.1).is_some());
        let may_wait = looks.has_budget && !truth.is_at_rest;
        ensure!(
            may_wait || held.clone().count() == due,
            "its cap of {due} is not filled; {ranks:?}"
        );
        for &(distance, other) in held {
            let is_favoured =
                fact_of(other).is_some_and(|it| it.looks.has_priority || it.looks.far.is_some());
            let is_near = due > 0 && distance <= 4 * ranks[due - 1].0;
            ensure!(is_favoured || is_near, "its cap of {due} keeps {other}; {ranks:?}");
        }
        Ok(())
    }

    /// At rest, once every frame up to `tick` has been read.
    pub(super) fn check_ground(
        &self,
        id: usize,
        truth: &Truth<'_>,
        props: &Props,
        tick: u64,
    ) -> Result<(), Fault> {
        let (gaze, arena) = (self.gazes(id, truth)?[0], &truth.arenas[self.map()?]);
        for tile in props.doors.keys().copied().chain(self.view.tiles().map(|it| it.0)) {
            let (told, real) = (self.view.tile_class(tile), props.doors.get(&tile).copied());
            ensure!(
                told.unwrap_or(TileClass::Ground) == real.unwrap_or(TileClass::Ground),
                "it has the door at {tile:?} wrong"
            );
        }
        for &(hazard, area, layers) in &props.hazards {
            let held = self.view.hazard(hazard).map(|it| it.rect);
            let is_for_it = layers == 0 || layers & gaze.me.looks.sees != 0;
            match if is_for_it { gaze.sees_part_of(area, arena) } else { Answer::No } {
                Answer::Yes => {
                    ensure!(held == Some(area), "it lacks hazard {hazard}; it has {held:?}");
                }
                Answer::No => {
                    ensure!(held.is_none(), "it holds hazard {hazard}, which is out of its sight");
                }
                Answer::Perhaps => {}
            }
        }
        for it in
            self.view.hazards().filter(|it| props.hazards.iter().all(|known| known.0 != it.id))
        {
            let is_brief = (tick + 1..tick + 20).contains(&it.ends.into());
            ensure!(is_brief, "it holds hazard {}, which is over", it.id);
        }
        Ok(())
    }
}

/// Whether `held`, the sum of the events of a watcher, is its view for some choice among the open facts.
pub(super) fn check_watched(
    id: usize,
    held: &FxHashSet<Life>,
    truth: &Truth<'_>,
) -> Result<(), Fault> {
    let gazes = truth.gazes(truth.facts(id));
    let answers = |other: usize| {
        let gazes = &gazes;
        truth
            .facts(other)
            .flat_map(move |fact| gazes.iter().map(move |it| (fact.life, it.watches(other, fact))))
    };
    // One that is on its way to another map keeps what it saw on the last.
    if truth.facts(id).any(|fact| fact.spot.is_none()) {
        return Ok(());
    }
    for &(other, life) in held {
        let other = other as usize;
        let may_see = other != id && answers(other).any(|it| it.0 == life && it.1 > Answer::No);
        ensure!(may_see, "{id} watches, and {other} never left; {}", truth.explain(other, id));
    }
    for other in truth.candidates(&gazes).filter(|&other| other != id) {
        let is_right =
            answers(other).any(|it| it.1 < Answer::Yes || held.contains(&(other as u32, it.0)));
        ensure!(is_right, "{id} watches, and {other} never entered; {}", truth.explain(other, id));
    }
    Ok(())
}
