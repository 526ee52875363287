//! The game's questions about one map.

use std::borrow::Cow;
use std::sync::Arc;

use super::handle::{Driver, World};
use crate::base::entity::{Entity, Kinds, MapId};
use crate::base::error::{Error, Result, within_limit};
use crate::base::geom::{Pos, Rect, Tile};
use crate::base::shape::Shape;
use crate::base::slot::Slot;
use crate::base::tile_class::{Crosses, TileClass};
use crate::engine::cells::{Parts, Past, Scene, Window};
use crate::engine::movement::{Ground, nearest_room};
use crate::engine::npc::{Effort, Planner, Route, Trip, Way};
use crate::engine::shard::{Instance, Shard};
use crate::engine::sight::{Found, Survey, Walls};
use crate::map::Terrain;
use crate::sync::{Footprint, Routes, Shared};

enum Source<'a> {
    Live(&'a [Shard]),
    Finished(Shared<Scene>),
    Past(Past),
}

/// One map at one moment, across all its shards. Holding one delays no shard, so take one and ask
/// it many questions. Lists come in no particular order unless stated, and unless they are about
/// sight they ignore layers and include [spectators](Found::is_spectator).
pub struct Query<'a> {
    source: Source<'a>,
    instance: Cow<'a, Arc<Instance>>,
    routes: &'a Routes,
    tick: u64,
    crosses: Crosses,
    heights: (i16, i16),
}

/// Runs `$body` with a survey of whichever source the query has. One about sight needs the walls.
macro_rules! survey {
    ($query:expr, |$survey:ident| $body:expr) => {
        survey!($query, among None, |$survey| $body)
    };
    ($query:expr, among $walls:expr, |$survey:ident| $body:expr) => {{
        let (grid, routes, map) = (&$query.instance.grid, $query.routes, $query.instance.id.index);
        match &$query.source {
            Source::Live(shards) => {
                let $survey = Survey { parts: *shards, grid, routes, map, walls: $walls };
                $body
            }
            Source::Finished(scene) => {
                let $survey = Survey { parts: &**scene, grid, routes, map, walls: $walls };
                $body
            }
            Source::Past(scene) => {
                let $survey = Survey { parts: scene, grid, routes, map, walls: $walls };
                $body
            }
        }
    }};
}

impl World {
    /// A map as it is now: when stepped, with every call so far applied; in real time, at the end of
    /// its last finished tick.
    #[inline]
    pub fn query(&self, map: MapId) -> Result<Query<'_>> {
        let routes = &self.core.env.routes;
        if let Driver::Stepped(driver) = &self.driver {
            driver.check_running()?;
            let shards = driver.shards_of(map.index);
            let instance =
                shards.first().map(Shard::instance).filter(|it| it.id == map && !it.is_closed());
            let instance = Cow::Borrowed(instance.ok_or(Error::UnknownMap)?);
            return Ok(Query::new(Source::Live(shards), instance, routes, self.now()));
        }
        let instance = self.instance(map)?;
        let (tick, scene) = instance.latest_scene();
        Ok(Query::new(Source::Finished(scene), Cow::Owned(instance), routes, tick))
    }

    /// One entity as [`World::query`] shows it, on whichever map it is. None if that does not show it:
    /// it is gone or killed, or in real time its first tick on the map has not finished.
    pub fn find(&self, entity: Entity) -> Option<Found> {
        self.query(self.map_of(entity)?).ok()?.get(entity)
    }

    /// A map as it was at the end of the tick `ticks_ago` before its last finished one, to judge a hit
    /// as a lagging attacker saw it. It needs [`MapOptions::history`](crate::MapOptions::history).
    /// Those who have since left the map or the world are in it. Walls are as they are now.
    pub fn query_past(&self, map: MapId, ticks_ago: u32) -> Result<Query<'_>> {
        let instance = self.instance(map)?;
        if instance.history == 0 {
            let text = format!("map {:?} keeps no history; open it with some", instance.name);
            return Err(Error::Invalid(text));
        }
        within_limit("a query's age in ticks", ticks_ago as usize, instance.history)?;
        let tick = instance.finished_tick().saturating_sub(ticks_ago.into());
        let source = Source::Past(Past(instance.timeline.at(tick).ok_or(Error::Busy)?));
        Ok(Query::new(source, Cow::Owned(instance), &self.core.env.routes, tick))
    }
}

impl<'a> Query<'a> {
    #[inline]
    fn new(
        source: Source<'a>,
        instance: Cow<'a, Arc<Instance>>,
        routes: &'a Routes,
        tick: u64,
    ) -> Self {
        Query {
            source,
            instance,
            routes,
            tick,
            crosses: Crosses::GROUND,
            heights: (i16::MIN, i16::MAX),
        }
    }

    /// Makes [`Query::can_walk`], [`Query::path`] and [`Query::free_spot`] answer for one that crosses
    /// these classes of tile.
    #[must_use]
    pub fn crossing(self, classes: impl Into<Crosses>) -> Query<'a> {
        Query { crosses: classes.into(), ..self }
    }

    /// Makes [`Query::within`], [`Query::nearest`], [`Query::on_tile`] and [`Query::all`] find only those
    /// whose height is from `lowest` to `highest`. Distances stay on the plane.
    #[must_use]
    pub fn z_range(self, lowest: i16, highest: i16) -> Query<'a> {
        Query { heights: (lowest, highest), ..self }
    }

    #[inline]
    fn has_height_of(&self, found: &Found) -> bool {
        (self.heights.0..=self.heights.1).contains(&found.pose().z())
    }
}

impl Query<'_> {
    /// The last finished tick that the answers include.
    pub fn tick(&self) -> u64 {
        self.tick
    }

    /// An entity, if it is on this map.
    pub fn get(&self, entity: Entity) -> Option<Found> {
        survey!(self, |map| map.find(entity).map(Found::new))
    }

    /// The game's own bytes about an entity.
    pub fn state(&self, entity: Entity) -> Option<&[u8]> {
        survey!(self, |map| map.find(entity).map(|seen| seen.bytes()))
    }

    /// The bytes in one slot of an entity's state, whoever its readers are.
    pub fn slot(&self, entity: Entity, slot: Slot) -> Option<&[u8]> {
        survey!(self, |map| map.find(entity).map(|seen| seen.slots().get(slot)))
    }

    /// The straight-line distance between the middles of two entities, in px.
    pub fn distance(&self, a: Entity, b: Entity) -> Option<f64> {
        Some(self.get(a)?.pos().distance(self.get(b)?.pos()))
    }

    /// The entities in a shape, with those whose bodies reach into it.
    pub fn within(&self, shape: Shape, kinds: impl Into<Kinds>) -> Vec<Found> {
        let mut found = Vec::new();
        self.for_each_within(shape, kinds, |entity| found.push(entity));
        found
    }

    /// [`Query::within`] with no list.
    #[inline]
    pub fn for_each_within(
        &self,
        shape: Shape,
        kinds: impl Into<Kinds>,
        mut visit: impl FnMut(Found),
    ) {
        let kinds = kinds.into();
        survey!(self, |map| map.for_each_touching(&shape, kinds, |seen| {
            let found = Found::new(seen);
            if self.has_height_of(&found) {
                visit(found);
            }
        }));
    }

    /// Up to `count` entities, nearest first and ties to the lower id. One with a body is as near as
    /// its edge.
    pub fn nearest(&self, pos: Pos, count: usize, kinds: impl Into<Kinds>) -> Vec<Found> {
        let kinds = kinds.into();
        survey!(self, |map| map.nearest(pos, count, kinds, |it| self.has_height_of(it)))
    }

    /// The entities on a tile.
    pub fn on_tile(&self, tile: Tile, kinds: impl Into<Kinds>) -> Vec<Found> {
        let (width, height) = self.with_terrain(Terrain::tile_size);
        let (x, y) = (tile.x.saturating_mul(width as i32), tile.y.saturating_mul(height as i32));
        self.within(Shape::rect(Rect { x, y, width, height }), kinds)
    }

    /// Every entity on the map.
    pub fn all(&self, kinds: impl Into<Kinds>) -> Vec<Found> {
        let (kinds, mut found) = (kinds.into(), Vec::new());
        survey!(self, |map| map.parts.for_each_in(map.grid, Window::EVERYWHERE, |seen| {
            found.push(Found::new(seen));
        }));
        found.retain(|it| self.has_height_of(it));
        only(found, kinds)
    }

    /// What an entity sees, by every rule of sight. A cap or budget, which only thins out what its
    /// client is told, does not apply.
    pub fn view(&self, viewer: Entity, kinds: impl Into<Kinds>) -> Vec<Found> {
        let mut found = Vec::new();
        self.with_walls(|walls| {
            survey!(self, among walls, |map| if let Some(viewer) = map.find(viewer) {
                map.for_each_visible(viewer, |seen| found.push(Found::new(seen)));
            });
        });
        only(found, kinds.into())
    }

    /// The entities that have this one in their [`Query::view`].
    pub fn viewers(&self, entity: Entity, kinds: impl Into<Kinds>) -> Vec<Found> {
        let mut found = Vec::new();
        self.with_walls(|walls| {
            survey!(self, among walls, |map| if let Some(subject) = map.find(entity) {
                map.for_each_viewer(subject, |seen| found.push(Found::new(seen)));
            });
        });
        only(found, kinds.into())
    }

    /// What a tile is. Off the map it is a wall.
    pub fn tile_class(&self, tile: Tile) -> TileClass {
        self.with_ground(|ground| ground.terrain.class_of(tile))
    }

    /// Whether a straight step would pass the walls, by the map's rule on corners.
    pub fn can_walk(&self, from: Pos, to: Pos) -> bool {
        self.with_terrain(|it| it.is_clear(from, to, self.instance.rules.cut_corners))
    }

    /// Whether no tile that stops sight is between two points, or on either. It is the same both ways.
    /// A line through one wall's very corner passes, but none between two walls that meet there.
    pub fn line_of_sight(&self, from: Pos, to: Pos) -> bool {
        self.with_ground(|ground| ground.terrain.is_in_sight(from, to))
    }

    /// The waypoints of a shortest walk, ending with `to`. None if there is none, or if finding it
    /// takes more than the work budget.
    pub fn path(&self, from: Pos, to: Pos) -> Option<Vec<Pos>> {
        let (mut trip, mut planner) = (Trip::default(), Planner::default());
        let is_found = self.with_ground(|ground| {
            let way = Way::new(ground, self.instance.rules, from).crossing(self.crosses);
            ground.terrain.contains(from)
                && trip.plan(&mut planner, &way, to, Effort::Full) == Route::Found
        });
        is_found.then(|| trip.into_waypoints())
    }

    /// The centre of a tile with no wall, picked at random by `seed`. With occupancy it is one that
    /// no actor stands on, if there is one near the pick.
    pub fn free_spot(&self, seed: u64) -> Option<Pos> {
        self.with_terrain(|terrain| {
            let pos = terrain.free_spot(&mut fastrand::Rng::with_seed(seed), None)?;
            let Some(occupancy) = &self.instance.occupancy else { return Some(pos) };
            let is_vacant = |tile| !occupancy.is_taken(tile, Footprint::SOLID);
            nearest_room(terrain, pos, is_vacant).or(Some(pos))
        })
    }

    fn with_terrain<T>(&self, read: impl FnOnce(&Terrain) -> T) -> T {
        self.with_ground(|ground| read(ground.terrain.crossing(self.crosses)))
    }

    fn with_walls<T>(&self, read: impl FnOnce(Option<Walls<'_>>) -> T) -> T {
        self.with_ground(|ground| read(Walls::of(&self.instance.grid, &ground.terrain)))
    }

    fn with_ground<T>(&self, read: impl FnOnce(&Ground) -> T) -> T {
        match self.source {
            Source::Live(shards) => read(shards[0].ground()),
            Source::Finished(_) | Source::Past(_) => read(&self.instance.ground.in_use()),
        }
    }
}

fn only(mut found: Vec<Found>, kinds: Kinds) -> Vec<Found> {
    found.retain(|entity| kinds.contains(entity.kind()));
    found
}

impl std::fmt::Debug for Query<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Query")
            .field("map", &self.instance.name)
            .field("tick", &self.tick)
            .finish()
    }
}
