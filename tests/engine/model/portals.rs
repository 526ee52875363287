//! Portals and hazards in the model.

use std::collections::BTreeSet;

use nearcast::client::View;
use nearcast::{Event, Kind, Kinds, Mode, Pos, Rect, Tile};

use super::ops::Op;
use super::{Eye, Id, Model, TILE, tile_of};

/// It covers whole tiles. With no destination it is gated.
#[derive(Clone, Debug)]
pub(super) struct Portal {
    pub name: &'static str,
    pub area: Rect,
    pub to: Option<(usize, Tile)>,
}

/// It covers whole tiles, lasts for good, and hits in every tick.
#[derive(Clone, Debug)]
pub(super) struct Hazard {
    /// Its look too.
    pub number: u32,
    pub area: Rect,
    pub layers: u32,
}

impl Hazard {
    fn is_for(&self, mask: u32) -> bool {
        self.layers == 0 || self.layers & mask != 0
    }
}

/// Who stepped into which portal without being taken, and where its step ended.
pub(super) type Knock = (Id, String, (i32, i32));

impl Model {
    /// The portal that a step of `id` enters, if any. None if that depends on the step's very line.
    fn portal_on(&self, id: Id, mode: Mode, to: Pos) -> Option<Option<&Portal>> {
        let body = &self.bodies[&id];
        if mode == Mode::Teleport || body.eye != Eye::Own || !Kinds::ACTORS.contains(body.kind) {
            return Some(None);
        }
        let (from, portals) = (body.pos, &self.grounds[body.map].portals);
        let is_near = |Rect { x, y, width, height }: Rect| {
            from.x.max(to.x) >= x
                && from.x.min(to.x) < x + width as i32
                && from.y.max(to.y) >= y
                && from.y.min(to.y) < y + height as i32
        };
        match Vec::from_iter(portals.iter().filter(|it| is_near(it.area)))[..] {
            [] => Some(None),
            [only] if only.area.contains(from) => Some(None),
            [only] if only.area.contains(to) => Some(Some(only)),
            _ => None,
        }
    }

    pub(super) fn has_pilot(&self, id: Id) -> bool {
        self.riders_of(id).into_iter().any(|it| {
            let rider = &self.bodies[&it];
            rider.ride.unwrap().steers && (rider.kind == Kind::Player || self.has_pilot(it))
        })
    }

    /// Where `portal` takes `id`, if it does.
    fn destination(&self, id: Id, portal: &Portal) -> Option<(usize, Tile)> {
        portal.to.filter(|_| self.bodies[&id].kind == Kind::Player || self.has_pilot(id))
    }

    /// Whether the rules leave open which portal a step enters, or where it then lands.
    pub(super) fn is_portal_in_doubt(&self, op: &Op) -> bool {
        let &Op::Step { id, mode, to, .. } = op else { return false };
        let Some(Ok((mover, mode, to))) = self.judge_anyone(id, mode, to) else { return false };
        let Some(portal) = self.portal_on(mover, mode, to) else { return true };
        portal.and_then(|it| self.destination(mover, it)).is_some_and(|(map, tile)| {
            let ground = &self.grounds[map];
            ground.occupancy || ground.stops(self.bodies[&mover].crosses, tile)
        })
    }

    /// Call it before the step is made. Gives where a portal then puts the walker.
    pub(super) fn enter_portal(&mut self, id: Id, mode: Mode, to: Pos) -> Option<(usize, Pos)> {
        let portal = self.portal_on(id, mode, to)??.clone();
        let Some((map, tile)) = self.destination(id, &portal) else {
            self.knocks.push((id, portal.name.into(), (to.x, to.y)));
            return None;
        };
        Some((map, Pos::new(tile.x * TILE + TILE / 2, tile.y * TILE + TILE / 2)))
    }

    /// A task picks its own line, so what its steps enter may come or not.
    pub(super) fn check_knocks(&self, events: &[Event], errands: &BTreeSet<(Id, (i32, i32))>) {
        let knock = |event: &Event| match event {
            Event::AtPortal { entity, portal, pos, .. } => {
                Some((entity.id(), portal.name().to_owned(), (pos.x, pos.y)))
            }
            _ => None,
        };
        let (mut told, mut due) =
            (Vec::from_iter(events.iter().filter_map(knock)), self.knocks.clone());
        for knocks in [&mut told, &mut due] {
            knocks.retain(|it| !errands.contains(&(it.0, it.2)));
            knocks.sort_unstable();
        }
        assert_eq!(told, due, "who came to a portal (left) is not as in the model (right)");
    }

    /// Each actor that stands in a hazard of its layers is hit, and no one by a hazard of other layers.
    pub(super) fn check_hits(&self, events: &[Event]) {
        let hit = |event: &Event| match event {
            Event::HazardHit { entity, name, .. } => {
                Some((entity.id(), name.parse::<u32>().unwrap()))
            }
            _ => None,
        };
        let hits = BTreeSet::from_iter(events.iter().filter_map(hit));
        for (&id, body) in &self.bodies {
            let is_actor = Kinds::ACTORS.contains(body.kind) && body.eye == Eye::Own;
            for (map, ground) in self.grounds.iter().enumerate() {
                for hazard in &ground.hazards {
                    let is_hit = hits.contains(&(id, hazard.number));
                    let stands_in = is_actor && map == body.map && hazard.area.contains(body.pos);
                    assert!(
                        is_hit || !(stands_in && hazard.is_for(body.is_in)),
                        "{hazard:?} missed {id}"
                    );
                    let may_hit =
                        hazard.is_for(body.is_in | body.lately.was_in) || body.lately.arrived;
                    assert!(!is_hit || may_hit, "{hazard:?} hit {id}, of other layers");
                }
            }
        }
    }

    pub(super) fn check_hazards(&self, id: Id, view: &View, context: &str) {
        let (body, ground) = (&self.bodies[&id], &self.grounds[self.bodies[&id].map]);
        let (block, radius) = (self.viewpoint(body).1, body.radius.unwrap_or(ground.radius));
        let is_shown = |hazard: &&Hazard| {
            let Rect { x, y, width, height } = hazard.area;
            let first = ground.block_of(Pos::new(x, y));
            let last = ground.block_of(Pos::new(x + width as i32 - 1, y + height as i32 - 1));
            hazard.is_for(body.sees)
                && (first.0 - radius.0..=last.0 + radius.0).contains(&block.0)
                && (first.1 - radius.1..=last.1 + radius.1).contains(&block.1)
        };
        assert_eq!(
            BTreeSet::from_iter(view.hazards().map(|it| it.look)),
            BTreeSet::from_iter(ground.hazards.iter().filter(is_shown).map(|it| it.number)),
            "{context}: the hazards (left) are not the model's (right)"
        );
    }
}

/// The tile that has `pos`.
pub(super) fn tile_around(pos: Pos) -> Rect {
    let tile = tile_of(pos);
    Rect::new(tile.x * TILE, tile.y * TILE, TILE as u32, TILE as u32)
}
