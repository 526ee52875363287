//! The engine's fixed limits. Past one, a call is refused with [`Error::Limit`](crate::Error::Limit).

/// A map's longest side in pixels: a coordinate fits 20 bits.
pub const MAP_SIDE: u32 = 1 << 20;
/// Entities in a world at once: a handle fits the 24 bits that a move gives it, and 0 is none.
pub const ENTITIES: usize = (1 << 24) - 1;
/// The bytes in the name of a map, region or hazard.
pub const NAME_BYTES: usize = 255;
/// The game's own bytes about one entity.
pub const STATE_BYTES: usize = 4096;
/// The slots of an entity's state, for each kind of readers.
pub const SLOTS: u8 = 8;
/// The bytes in all of one entity's slots together.
pub const SLOT_BYTES: usize = 4096;
/// The bytes in one game message, either way.
pub const MESSAGE_BYTES: usize = 16 * 1024;
/// The bytes of one tick's messages: those to several that one shard takes, or those to one player.
pub const MAIL_BYTES: usize = 1 << 30;
/// The points of one polygon.
pub const POLYGON_POINTS: usize = 4096;
/// The regions on one map; likewise its portals, and its spawn areas.
pub const MAP_PLACES: usize = 65_535;
/// The bytes in a map's file; likewise in the tilesets and templates that it refers to, together.
pub const MAP_FILE_BYTES: usize = 128 << 20;
/// The tiles in a map that is read from a file: 8,192 × 8,192.
pub const MAP_FILE_TILES: usize = 1 << 26;
/// The tiles in all of a Tiled map's layers and collision shapes together.
#[cfg(feature = "tiled")]
pub const MAP_LAYER_TILES: usize = 1 << 28;
/// The XML nodes, or JSON objects, in one Tiled file.
#[cfg(feature = "tiled")]
pub const MAP_FILE_NODES: usize = 1 << 22;
/// The attributes of one XML element.
#[cfg(feature = "tiled")]
pub const XML_ELEMENT_ATTRIBUTES: usize = 64;
/// The attributes in one XML file.
#[cfg(feature = "tiled")]
pub const XML_ATTRIBUTES: usize = 1 << 23;
/// The `xmlns` attributes in one XML file. Tiled writes none.
#[cfg(feature = "tiled")]
pub const XML_NAMESPACES: usize = 1024;
/// How deep a Tiled map's groups may nest.
#[cfg(feature = "tiled")]
pub const MAP_GROUP_DEPTH: usize = 32;
/// Maps open at once: an index fits 16 bits.
pub const MAPS: usize = 1 << 16;
/// A map's shards, and a world's threads: an index fits 8 bits.
pub const SHARDS: usize = 255;
/// A tick's length.
pub const TICK_MS: usize = 10_000;
/// A view's radius in blocks.
pub const RADIUS_BLOCKS: usize = 1024;
/// A view's margin in blocks: how far an entity's block lags its position fits a byte.
pub const MARGIN_BLOCKS: usize = 127;
/// The commands that may wait for one shard.
pub const QUEUE: usize = 1 << 22;
/// The commands that may wait for one entity, so that no client fills a shard's queue.
pub const COMMANDS_IN_FLIGHT: usize = 1024;
/// The edits of one map's tiles, regions and hazards between two real-time ticks.
pub const MAP_EDITS_PER_TICK: usize = 4096;
/// The tiles that the game has set on one map. Each client that enters is told them all.
pub const DOORS: usize = 16_384;
/// The columns, and the rows, of tiles on a map with occupancy, whose table's index is made up front.
pub const OCCUPANCY_TILES: usize = 1 << 17;
/// Likewise with occupancy by layer, whose index is 32 times as large.
pub const LAYERED_OCCUPANCY_TILES: usize = 1 << 14;
/// The live hazards on one map.
pub const HAZARDS: usize = 4096;
/// The projectiles in flight on one map.
pub const PROJECTILES: usize = 1 << 16;
/// A projectile's speed along either axis, in px/s: it fits the 16 bits that a frame gives it.
pub const PROJECTILE_SPEED: usize = i16::MAX as usize;
/// The longest move in one tick, in px along either axis, during which a projectile can hit a body. After
/// a longer one, the body counts as having been at its end all tick.
pub const SWEPT_MOVE: u32 = 64;
/// The radius of a body or a projectile, in pixels.
pub const BODY_RADIUS: usize = 2048;
/// The points of one patrol's route.
pub const ROUTE_POINTS: usize = 1024;
/// The entities that one viewer has pinned.
pub const PINS: usize = 256;
/// The lookouts of one group on one map whose sight is shared.
pub const LOOKOUTS: usize = 64;
/// The pieces of terrain in one request. Twice as many may wait for one client.
pub const PIECES_ASKED: usize = 64;
/// The riders of one carrier, with those who ride them.
pub const RIDERS: usize = 1024;
/// The riders that can sit one on top of another.
pub const RIDE_CHAIN: usize = 16;
/// The nearest entities, which no cap, level of detail or budget delays.
pub const ALWAYS_EXACT: usize = 20;
/// A smaller budget, in bytes a tick, is raised to this.
pub const LEAST_BUDGET: u32 = 64;
/// The ticks of a map's history.
pub const HISTORY_TICKS: usize = 200;
/// The ticks for which a message to several waits for a stalled shard's players.
pub const POST_TICKS: u64 = 100;
/// The work of one search for the game, in about tiles looked at.
pub const PATH_BUDGET: u32 = 200_000;
/// Likewise for a behaviour, which may search five times a second.
pub const BEHAVIOUR_PATH_BUDGET: u32 = 2_000;
/// In real time, the work that a shard spends within one tick on the game's searches. Those that need
/// more wait their turn, and are done between ticks.
pub const PATH_RATION: u32 = 10_000;
/// The tiles that one search for a way round actors and safe zones looks at.
pub const DETOUR_TILES: usize = 512;
/// The tiles that are searched for room when an actor's spot is walled up or taken.
pub const ROOM_TILES: usize = 2048;
/// The I/O threads of all the servers that one world has had.
pub const OUTLETS: usize = 1024;
/// The memory of outcomes that wait to be written. Past it, the recording stops.
pub const RECORDING_BYTES: usize = 256 << 20;
/// Likewise their pages: one for each shard and tick in which something happened.
pub const RECORDING_PAGES: usize = 1 << 16;
/// The ticks that one op of a script may run: over half a day of game time.
pub const TICKS_AT_ONCE: u32 = if cfg!(fuzzing) { 32 } else { 1_000_000 };
/// The bytes in which one behaviour saves itself. One that writes more is restored without.
pub const BEHAVIOUR_BYTES: usize = 64 << 10;
/// The game's own bytes in a save; likewise those of the server.
pub const SAVE_GAME_BYTES: usize = 64 << 20;
/// The time that a world may have run, through all its restores: over 100,000 years.
pub const WORLD_MS: u64 = 1 << 52;
/// The entities in other worlds whose return pins and spectators wait for. The oldest is given up.
pub const AWAY: usize = 1 << 18;
/// The bytes of messages that wait for a client while it follows its player to another host.
pub const MISSED_BYTES: usize = 64 << 10;
