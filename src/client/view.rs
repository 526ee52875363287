//! What one player sees, as a plain value: frames go in, and no socket or clock is inside.

use rustc_hash::FxHashMap;

use super::terrain::{Terrain, Terrains};
use super::update::{Hazard, MapInfo, Projectile, Ride, Seen, Speeds, Update};
use crate::base::geom::Tile;
use crate::base::step_rules::StepRules;
use crate::base::tile_class::TileClass;
use crate::base::wants::Wants;
use crate::wire::checksum_term;

/// One player's picture of the world. It checks every frame against every rule that a client can.
#[derive(Clone, Debug, Default)]
pub struct View {
    pub(super) map: Option<MapInfo>,
    pub(super) tick: u32,
    /// The player's handle. Its entry in `held` is like any other.
    pub(super) me: u32,
    pub(super) held: FxHashMap<u32, Held>,
    pub(super) handles: FxHashMap<u64, u32>,
    pub(super) hazards: FxHashMap<u64, Hazard>,
    /// By the rider's handle.
    pub(super) rides: FxHashMap<u32, Ride>,
    pub(super) projectiles: FxHashMap<u64, Projectile>,
    pub(super) tiles: FxHashMap<Tile, TileClass>,
    pub(super) speeds: Speeds,
    pub(super) reset: u32,
    pub(super) exact: bool,
    pub(super) wants: Wants,
    pub(super) step_rules: StepRules,
    pub(super) terrains: Terrains,
    pub(super) ticket: Ticket,
    /// What a gateway has added to the host's ticks.
    pub(super) tick_shift: u32,
    /// Its connection is a new one, whose ticks need not follow those before.
    pub(super) awaits_enter: bool,
    pub(super) update: Update,
}

#[derive(Clone, Default)]
pub(super) struct Ticket(pub(super) Option<String>);

/// It is a secret.
impl std::fmt::Debug for Ticket {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Ticket").finish_non_exhaustive()
    }
}

#[derive(Clone, Debug)]
pub(super) struct Held {
    pub(super) seen: Seen,
    /// The tick of the last frame that gave its position, and whether a move gave it.
    pub(super) told_in: u32,
    pub(super) moved: bool,
}

impl View {
    /// A view that waits for its first `enter`.
    pub fn new() -> View {
        View::default()
    }

    /// What the last frame changed.
    pub fn update(&self) -> &Update {
        &self.update
    }

    /// Whether every frame from the last `enter` on kept the rules. False before the first.
    pub fn is_exact(&self) -> bool {
        self.exact
    }

    /// The tick of the last frame about the world.
    pub fn tick(&self) -> u32 {
        self.tick
    }

    /// The map that the player is on; none before the first `enter`.
    pub fn map(&self) -> Option<&MapInfo> {
        self.map.as_ref()
    }

    /// The additions that its frames have: those that were asked for and that the server knows.
    pub fn wants(&self) -> Wants {
        self.wants
    }

    /// The player, as the server last told it; none before the first `enter`.
    pub fn me(&self) -> Option<&Seen> {
        self.held.get(&self.me).map(|held| &held.seen)
    }

    /// How fast the player may move.
    pub fn speeds(&self) -> Speeds {
        self.speeds
    }

    /// The number that steps must carry. When it changes, steps already sent no longer count: go on
    /// from [`View::me`].
    pub fn reset(&self) -> u32 {
        self.reset
    }

    /// How the player's steps are checked. It needs [`Wants::PREDICTION`].
    pub fn step_rules(&self) -> &StepRules {
        &self.step_rules
    }

    /// The token that gets this player back after a lost connection. It needs [`Wants::RESUME`].
    pub fn ticket(&self) -> Option<&str> {
        self.ticket.0.as_deref()
    }

    /// What is known of this map's terrain.
    pub fn terrain(&self) -> &Terrain {
        &self.terrains.current
    }

    /// Keeps a terrain that the game has shipped or stored, for whenever a map has its hash.
    pub fn add_terrain(&mut self, terrain: Terrain) {
        self.terrains.add(terrain);
    }

    /// The entity with this id, which may be the player.
    pub fn get(&self, id: u64) -> Option<&Seen> {
        self.held.get(self.handles.get(&id)?).map(|held| &held.seen)
    }

    /// Everyone in view but the player, in no order.
    pub fn entities(&self) -> impl Iterator<Item = &Seen> {
        self.held.iter().filter(|(handle, _)| **handle != self.me).map(|(_, held)| &held.seen)
    }

    /// How many are in view, the player left out.
    pub fn len(&self) -> usize {
        self.held.len().saturating_sub(1)
    }

    /// Whether no one else is in view.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The hazard with this id, if it is in view.
    pub fn hazard(&self, id: u64) -> Option<&Hazard> {
        self.hazards.get(&id)
    }

    /// The hazards in view, in no order.
    pub fn hazards(&self) -> impl Iterator<Item = &Hazard> {
        self.hazards.values()
    }

    /// How the entity with this id rides, if its carrier is in view too. It needs [`Wants::RIDES`].
    pub fn ride(&self, id: u64) -> Option<&Ride> {
        self.rides.get(self.handles.get(&id)?)
    }

    /// All the rides in view, in no order.
    pub fn rides(&self) -> impl Iterator<Item = &Ride> {
        self.rides.values()
    }

    /// The projectile with this id, if it is in view. It needs [`Wants::PROJECTILES`].
    pub fn projectile(&self, id: u64) -> Option<&Projectile> {
        self.projectiles.get(&id)
    }

    /// The projectiles in view, in no order.
    pub fn projectiles(&self) -> impl Iterator<Item = &Projectile> {
        self.projectiles.values()
    }

    /// Whether `tile` is blocked, if the server has said; otherwise it is as the map's file has it.
    pub fn tile(&self, tile: Tile) -> Option<bool> {
        self.tile_class(tile).map(|class| class != TileClass::Ground)
    }

    /// Likewise its class.
    pub fn tile_class(&self, tile: Tile) -> Option<TileClass> {
        self.tiles.get(&tile).copied()
    }

    /// Every tile that the server has spoken of and whether it is blocked, in no order.
    pub fn tiles(&self) -> impl Iterator<Item = (Tile, bool)> {
        self.tiles.iter().map(|(tile, class)| (*tile, *class != TileClass::Ground))
    }

    pub(super) fn checksum(&self) -> u32 {
        let terms = self.held.iter().map(|(handle, held)| checksum_term(*handle, held.seen.pos));
        terms.fold(0, u32::wrapping_add)
    }
}
