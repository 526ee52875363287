//! How a map is run, and what an open one was made from.

use crate::engine::cells::Sight;
use crate::engine::movement::Rules;
use crate::map::Map;

/// How a map is run.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct MapOptions {
    pub(super) name: Option<String>,
    pub(super) sight: Sight,
    pub(super) rules: Rules,
    pub(super) occupancy: bool,
    pub(super) shards: Option<usize>,
    pub(super) history: u32,
    pub(super) queue: Option<usize>,
    pub(super) populate: bool,
    pub(super) walls_hide: bool,
    pub(super) look_ahead: Option<u32>,
}

impl MapOptions {
    /// The defaults.
    pub fn new() -> MapOptions {
        MapOptions::default()
    }

    /// A name instead of the map's own, so that several instances of it can be open.
    pub fn name(self, name: impl Into<String>) -> MapOptions {
        MapOptions { name: Some(name.into()), ..self }
    }

    /// How far entities see.
    pub fn sight(self, sight: Sight) -> MapOptions {
        MapOptions { sight, ..self }
    }

    /// Whether a step onto a tile that another actor stands on is refused. Off by default.
    pub fn occupancy(self, occupancy: bool) -> MapOptions {
        MapOptions { occupancy, ..self }
    }

    /// With occupancy, whether a step may not pass through another actor's tile either. Off by default.
    pub fn solid_actors(self, solid_actors: bool) -> MapOptions {
        MapOptions { rules: Rules { solid_actors, ..self.rules }, ..self }
    }

    /// With occupancy, whether only actors in the layers that it sees are in an actor's way. Off by
    /// default.
    pub fn occupancy_by_layer(self, occupancy_by_layer: bool) -> MapOptions {
        MapOptions { rules: Rules { occupancy_by_layer, ..self.rules }, ..self }
    }

    /// Whether monsters notice only players in their line of sight. A chase that has begun goes on
    /// round corners. Off by default.
    pub fn aggro_needs_sight(self, aggro_needs_sight: bool) -> MapOptions {
        MapOptions { rules: Rules { aggro_needs_sight, ..self.rules }, ..self }
    }

    /// Whether tiles that stop sight hide the entities behind them, from clients, monsters, watchers and
    /// queries about sight. Two with a [line of sight](crate::Query::line_of_sight) always see each
    /// other, and two that are walled off from each other never do. Off by default.
    pub fn walls_hide(self, walls_hide: bool) -> MapOptions {
        MapOptions { walls_hide, ..self }
    }

    /// Where walls hide, two entities also see each other if each is within this many pixels of a spot
    /// from which they would. It is rounded up to whole tiles, and cut to 6 tiles and to a tile less than
    /// the view reaches. 32 by default.
    pub fn look_ahead(self, pixels: u32) -> MapOptions {
        MapOptions { look_ahead: Some(pixels), ..self }
    }

    /// Whether steps are measured as the crow flies, instead of by their longer axis.
    pub fn euclidean(self, euclidean: bool) -> MapOptions {
        MapOptions { rules: Rules { euclidean, ..self.rules }, ..self }
    }

    /// Whether a step may pass exactly through a wall's corner, though never between two walls that
    /// meet there. Off by default.
    pub fn cut_corners(self, cut_corners: bool) -> MapOptions {
        MapOptions { rules: Rules { cut_corners, ..self.rules }, ..self }
    }

    /// Whether entities have a height and a yaw, which each move carries in 4 more bytes to the clients
    /// that want [`Wants::POSE`](crate::Wants::POSE). Walls and sight stay on the plane. Off by default.
    pub fn pose(self, pose: bool) -> MapOptions {
        MapOptions { rules: Rules { pose, ..self.rules }, ..self }
    }

    /// With poses, the lowest and the highest that a client's step may reach, in px. Any by default.
    pub fn z_range(mut self, lowest: i16, highest: i16) -> MapOptions {
        self.rules.heights.range = (lowest, highest);
        self
    }

    /// With poses, how fast a client may climb or fall, in px/s. With 0, the default, there is no limit.
    pub fn z_rate(mut self, rate: u16) -> MapOptions {
        self.rules.heights.rate = rate;
        self
    }

    /// With poses, whether only the game sets heights, so that a step's is ignored. Off by default.
    pub fn z_from_game(mut self, from_game: bool) -> MapOptions {
        self.rules.heights.from_game = from_game;
        self
    }

    /// Into how many strips it is cut, at most one for each block row. By default the world's
    /// number, or 1 for a map that is no taller than a view.
    pub fn shards(self, shards: usize) -> MapOptions {
        MapOptions { shards: Some(shards), ..self }
    }

    /// How many ticks back [`query_past`](crate::World::query_past) reaches. Each keeps a copy of what moved in it.
    pub fn history(self, ticks: u32) -> MapOptions {
        MapOptions { history: ticks, ..self }
    }

    /// In real time, the commands that may wait for each shard. By default one for every four
    /// tiles of its strip, from 2,048 to 131,072.
    pub fn queue(self, commands: usize) -> MapOptions {
        MapOptions { queue: Some(commands), ..self }
    }

    /// Whether the map's spawn areas are filled with [`Monster`](crate::Monster)s. Their ids are from 2⁶³ up, and
    /// their state is their area's name. [`World::spawn_area_of`](crate::World::spawn_area_of) gives the
    /// rest of it.
    pub fn populate(self, populate: bool) -> MapOptions {
        MapOptions { populate, ..self }
    }
}

/// In pixels: 200 ms at walking speed.
pub(super) const LOOK_AHEAD: u32 = 32;

/// What an open map was made from.
pub(super) struct Recipe {
    pub(super) map: Map,
    pub(super) options: MapOptions,
}

#[cfg(feature = "net")]
impl MapOptions {
    /// The name under which they open `map`.
    pub(crate) fn name_for<'a>(&'a self, map: &'a Map) -> &'a str {
        self.name.as_deref().unwrap_or(map.name())
    }
}
