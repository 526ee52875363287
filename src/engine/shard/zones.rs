//! What the ground does to actors: regions, safe zones, hazards and portals.

use std::sync::Arc;

use super::footing::Landing;
use super::gates::Approach;
use super::parts::flag;
use super::{Instance, Shard};
use crate::base::entity::Kinds;
use crate::base::event::Event;
use crate::base::geom::{Pos, Rect, Tile};
use crate::base::shape::{Shape, sweeps_rect};
use crate::base::tile_class::Crosses;
use crate::engine::cells::Parts;
use crate::engine::movement::{Bounds, Ground, LiveHazard, NamedRegion, Zone, nearest_room};
use crate::engine::saved::SafeZone;
use crate::engine::sight::is_meant_for;
use crate::map::{Area, Portal};
use crate::sync::Shared;

/// How a move meets the ground.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Contact {
    /// Not a move: the regions may have changed under it.
    Settles,
    /// Only where it ends.
    Stands,
    /// Along its line.
    Passes,
    /// Along its line, and portals take a player or ask the game.
    Walks,
}

impl Shard {
    /// Switches to the version of the ground that holds in this tick.
    pub(crate) fn follow_ground(&mut self) {
        let Some(old) = self.ground.follow(&self.instance.ground, self.now.tick) else { return };
        // All of a map's shards switch in one tick, so the first speaks for them.
        if self.strip == 0 {
            self.journal.write_ground(
                [&old, &self.ground],
                self.now.tick,
                self.env.settings.tick_ms,
            );
        }
        self.output.is_due = true;

        self.settle_changed_regions(&old);
    }

    /// Settles those who stand in a region that has come or gone since `old`.
    fn settle_changed_regions(&mut self, old: &Ground) {
        let mut slots = std::mem::take(&mut self.ground.scratch);
        let (count, new) = (self.store.bodies.len(), &self.ground.zones);
        slots.clear();
        new.for_each_change(&old.zones, |zone, bounds| {
            if matches!(zone, Zone::Region(_)) && slots.len() < count {
                self.list_actors_in(bounds, &mut slots);
            }
        });
        // Many big regions would list everyone again and again.
        if slots.len() >= count {
            slots.clear();
            slots.extend(0..count as u32);
        }
        slots.sort_unstable();
        slots.dedup();
        slots.iter().for_each(|&slot| self.settle_regions(slot));
        self.ground.scratch = slots;
    }

    fn list_actors_in(&self, bounds: Bounds, slots: &mut Vec<u32>) {
        let grid = &self.instance.grid;
        std::slice::from_ref(self).for_each_where(
            grid,
            grid.blocks_around((bounds.first, bounds.last)),
            |motion| bounds.contains(motion.pos) & Kinds::ACTORS.contains(motion.kind()),
            |seen| slots.push(seen.place.slot()),
        );
    }

    fn list_actors_touching(&self, area: Rect, slots: &mut Vec<u32>) {
        let (state, shape) = (&self.store.state, Shape::rect(area));
        let (first, last) = shape.bounds_within(state.widest_body.into());
        self.list_actors_in(Bounds { first, last }, slots);
        if state.widest_body > 0 {
            slots.retain(|&slot| shape.touches(self.store.pos(slot), state.body_of(slot)));
        }
    }

    pub(super) fn settle_regions(&mut self, slot: u32) {
        if self.store.body(slot).flags & (flag::ACTOR | flag::DEAD) != flag::ACTOR {
            return;
        }
        if self.store.body(slot).is(flag::IN_REGION) {
            let ground = Shared::clone(&self.ground.shared);
            self.leave_regions(slot, |held| !ground.has_region(held));
        }
        let pos = self.store.pos(slot);
        self.touch_zones(slot, (pos, pos), Contact::Settles);
    }

    pub(super) fn touch_zones(&mut self, slot: u32, (from, to): (Pos, Pos), contact: Contact) {
        if !self.ground.has_zones() {
            return;
        }
        let from = if matches!(contact, Contact::Passes | Contact::Walks) { from } else { to };
        let body = if contact == Contact::Settles { 0 } else { self.store.state.body_of(slot) };
        let swept = if body == 0 { (from, to) } else { Shape::line(from, to, body).bounds() };
        // Most moves end here, without counting a reference that all of the map's shards share.
        if !self.ground.zones.any_near(swept, |_| true) {
            return self.leave_regions(slot, |_| true);
        }
        let ground = Shared::clone(&self.ground.shared);
        let near = ground.zones.near(swept);
        let (terrain, size) = (&ground.terrain, ground.terrain.tile_size());
        let takes_portals = contact == Contact::Walks
            && (self.store.body(slot).is(flag::PLAYER) || self.is_steered(slot));
        let (mut portal, mut far_portal, mut end) = (None, None, to);
        let portals = if contact == Contact::Walks { &near[..] } else { &[] };
        let mut approach = Approach::new(portals, takes_portals, (terrain.tile_of(from), size), to);
        for tile in terrain.tiles_on(from, to) {
            let covers = |area: &Area, tile: Tile| area.covers(tile, size);
            self.leave_regions(slot, |held| !covers(held.region.area(), tile));
            let takes_portals = !self.knock(slot, &mut approach, tile) && takes_portals;
            for &zone in &near {
                match zone {
                    Zone::Region(region) if covers(region.region.area(), tile) => {
                        self.enter_region(slot, region, tile);
                    }
                    Zone::Hazard(hazard)
                        if contact != Contact::Settles
                            && covers(&Area::Rect(hazard.area), tile) =>
                    {
                        self.burn(slot, hazard);
                    }
                    Zone::Portal(_, it) if takes_portals && portal.is_none() => {
                        // Whoever has landed on one must step off it first.
                        let area = Area::Rect(it.area());
                        if covers(&area, tile) && !covers(&area, terrain.tile_of(from)) {
                            portal = self.destination_of(it, self.crosses(slot));
                            far_portal = far_portal.or(self.leads_abroad(it).then_some(it));
                        }
                    }
                    _ => {}
                }
            }
            // What lies behind the portal is never reached.
            if portal.is_some() || far_portal.is_some() {
                end = terrain.centre(tile);
                break;
            }
        }
        for &zone in near.iter().filter(|_| body > 0) {
            if let Zone::Hazard(hazard) = zone
                && sweeps_rect((from, end), body, hazard.area)
            {
                self.burn(slot, hazard);
            }
        }
        if let Some(portal) = far_portal {
            self.take_portal_abroad(slot, portal);
        } else if let Some((instance, to)) = portal {
            self.take_portal(slot, instance, to);
        }
    }

    pub(super) fn leave_regions(&mut self, slot: u32, leaves: impl Fn(&Arc<NamedRegion>) -> bool) {
        if !self.store.body(slot).is(flag::IN_REGION) {
            return;
        }
        let entity = self.store.entity(slot);
        let body = self.store.body(slot);
        let regions = &mut body.life().regions;
        let left = regions.extract_if(.., |held| leaves(held));
        let events =
            left.map(|region| Event::RegionLeave { entity, name: Arc::clone(&region.name) });
        self.report.events.extend(events);
        let is_in_any = !regions.is_empty();
        body.set(flag::IN_REGION, is_in_any);
    }

    fn enter_region(&mut self, slot: u32, entered: &Arc<NamedRegion>, tile: Tile) {
        let body = self.store.body(slot);
        if body.life().regions.iter().any(|held| Arc::ptr_eq(held, entered)) {
            return;
        }
        body.life().regions.push(Arc::clone(entered));
        body.set(flag::IN_REGION, true);
        let binds = entered.region.is_safe() && body.is(flag::PLAYER);
        let entity = self.store.entity(slot);
        self.emit(Event::RegionEnter { entity, name: Arc::clone(&entered.name) });
        if binds {
            let (terrain, bounds) = (self.terrain_for(slot), entered.region.bounds());
            let last = bounds.last();
            let middle =
                terrain.tile_of(Pos::new(bounds.x.midpoint(last.x), bounds.y.midpoint(last.y)));
            let is_usable = !terrain.is_blocked(middle)
                && entered.region.area().covers(middle, terrain.tile_size());
            let spot = terrain.centre(if is_usable { middle } else { tile });
            let (atlas, here) = (self.env.atlas.load(), &self.instance);
            let listed = self.env.abroad.get().map(|abroad| abroad.maps.load());
            let zones = &mut self.store.body(slot).life().safe_zones;
            zones.retain(|it| {
                let is_open = it.map.is_none_or(|map| atlas.get(map).is_some());
                it.map_name != here.name
                    && (is_open || listed.as_ref().is_some_and(|all| all.contains(&it.map_name)))
            });
            zones.push(SafeZone {
                map: Some(here.id),
                map_name: Arc::clone(&here.name),
                pos: spot,
            });
            self.emit(Event::SafeZoneBound { entity, name: Arc::clone(&entered.name) });
        }
    }

    fn burn(&mut self, slot: u32, hazard: &LiveHazard) {
        let tick = self.now.tick;
        let is_in = self.store.state.profiles.at(slot).traits().is_in;
        if tick >= hazard.ends
            || !self.store.body(slot).is(flag::ACTOR)
            || !is_meant_for(hazard.given.layers, is_in)
        {
            return;
        }
        let burns = &mut self.store.body(slot).life().burns;
        burns.retain(|&(_, again)| tick < again);
        if burns.iter().all(|&(id, _)| id != hazard.id) {
            burns.push((hazard.id, tick + hazard.every_ticks));
            let (name, owner) = (Arc::clone(&hazard.given.name), hazard.given.owner);
            let entity = self.store.entity(slot);
            self.emit(Event::HazardHit { entity, hazard: hazard.id, name, owner });
        }
    }

    /// Runs when the cell lists are up to date.
    pub(super) fn burn_those_standing(&mut self) {
        let Some(due) = self.ground.hazards_due.take() else { return };
        let tick = self.now.tick;
        // Clients must hear of a hazard's end even if nothing else happens.
        self.output.is_due |= due <= tick;
        let (ground, mut slots) =
            (Shared::clone(&self.ground.shared), std::mem::take(&mut self.ground.scratch));
        for hazard in ground.live_hazards(tick) {
            slots.clear();
            self.list_actors_touching(hazard.area, &mut slots);
            slots.iter().for_each(|&slot| self.burn(slot, hazard));
            let due = if slots.is_empty() { hazard.ends } else { tick + 1 };
            self.ground.hazards_due = Some(self.ground.hazards_due.map_or(due, |it| it.min(due)));
        }
        self.ground.scratch = slots;
    }

    /// A portal to a map that is not open, to a tile or entry that it lacks, or deep into a wall, is
    /// plain ground.
    fn destination_of(&self, portal: &Portal, crosses: Crosses) -> Option<(Arc<Instance>, Pos)> {
        let instance = match portal.destination_map() {
            name if name == &*self.instance.map_name => Arc::clone(&self.instance),
            name => Arc::clone(self.env.atlas.load().named(name)?),
        };
        let ground = instance.ground.in_use();
        let tile = portal.landing(&ground.entries)?;
        let terrain = Some(ground.terrain.crossing(crosses)).filter(|it| it.has_tile(tile))?;
        Some((instance, nearest_room(terrain, terrain.centre(tile), |_| true)?))
    }

    fn take_portal(&mut self, slot: u32, instance: Arc<Instance>, to: Pos) {
        let (from, map) = (self.instance.id, instance.id);
        let event = |member| Event::Portal { entity: self.store.entity(member), from, to: map };
        let events = Vec::from_iter(self.group_of(slot).into_iter().map(event));
        let before = self.report.events.len();
        if self.move_to_map(slot, instance, to, Landing::WhereFree).is_ok() {
            self.report.events.splice(before..before, events);
        }
    }
}
