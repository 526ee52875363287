/* nearcast's embedded world. README.md beside this folder has the rules that hold for every call.
 * Made by cbindgen from the Rust source. Do not edit. */

#ifndef NEARCAST_H
#define NEARCAST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Raised only if a program built against an older header could go wrong.
#define NC_ABI_VERSION 1

// No direction. The others are 0 to 7, clockwise from up.
#define NC_NO_DIR 8

// For a query's `kinds`, in which bit n stands for the `NcKind` n.
#define NC_ALL_KINDS 255

// No cap, budget or radius of its own; for a step's `reset`, whichever number is current.
#define NC_NONE 4294967295

// What a call came to. After any but `NC_STATUS_OK`, `nc_error_message` says more.
enum NcStatus
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // It was done.
  NC_STATUS_OK = 0,
  // A pointer that is needed is null.
  NC_STATUS_NULL_POINTER = 1,
  // The world's handle is 0, or the world was destroyed.
  NC_STATUS_UNKNOWN_WORLD = 2,
  // The map's handle is 0, another world's, or the map was closed.
  NC_STATUS_UNKNOWN_MAP = 3,
  // The entity's handle is 0, another world's, or the entity was despawned.
  NC_STATUS_UNKNOWN_ENTITY = 4,
  // The id, or the map's name, is taken.
  NC_STATUS_DUPLICATE = 5,
  // The position is outside the map.
  NC_STATUS_OFF_MAP = 6,
  // No path leads there.
  NC_STATUS_NO_PATH = 7,
  // In real time, a queue is full. Try again after the next tick.
  NC_STATUS_BUSY = 8,
  // A size or count is over its limit.
  NC_STATUS_LIMIT = 9,
  // An argument makes no sense.
  NC_STATUS_INVALID = 10,
  // The buffer was filled, and there are more results. The count says how many in all.
  NC_STATUS_BUFFER_TOO_SMALL = 11,
  // A file could not be read or written.
  NC_STATUS_FILE = 12,
  // In real time, `nc_tick` was called too seldom. The next call gives the events that were kept.
  NC_STATUS_EVENTS_LOST = 13,
  // A bug in nearcast has stopped the world. It can only be destroyed.
  NC_STATUS_STOPPED = 14,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum NcStatus NcStatus;
#else
typedef int32_t NcStatus;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What happened, and which fields of `NcEvent` say more. Skip a kind that you do not know.
enum NcEventKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint8_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // By a step, a behaviour, a path or a knock-back: `from`, `to`, and an `NcMode` in `code`.
  NC_EVENT_KIND_MOVED,
  // A step was refused: it stays at `to`, for the `NcReason` in `code`.
  NC_EVENT_KIND_CORRECTED,
  // It came into the region named `text`.
  NC_EVENT_KIND_REGION_ENTER,
  // It is no longer in the region named `text`.
  NC_EVENT_KIND_REGION_LEAVE,
  // A player entered the safe zone named `text`.
  NC_EVENT_KIND_SAFE_ZONE_BOUND,
  // It touched the hazard named `text`, whose number is `other`.
  NC_EVENT_KIND_HAZARD_HIT,
  // A player walked into a portal to the map named `text`.
  NC_EVENT_KIND_PORTAL,
  // It watches, and now sees the entity with the id `other`.
  NC_EVENT_KIND_VIEW_ENTER,
  // It watches, and no longer sees the entity with the id `other`.
  NC_EVENT_KIND_VIEW_LEAVE,
  // It reached the target of `nc_walk_to`.
  NC_EVENT_KIND_ARRIVED,
  // It is back after `nc_kill`.
  NC_EVENT_KIND_RESPAWNED,
  // A call about it was refused after it had returned, for the reason in `text`.
  NC_EVENT_KIND_REFUSED,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum NcEventKind NcEventKind;
#else
typedef uint8_t NcEventKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What an entity is. The first three are actors, and only a player gets frames.
enum NcKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint8_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  NC_KIND_PLAYER,
  NC_KIND_NPC,
  NC_KIND_MONSTER,
  NC_KIND_ITEM,
  NC_KIND_DECORATION,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum NcKind NcKind;
#else
typedef uint8_t NcKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How an entity moves. A client's charge or teleport needs `nc_grant`.
enum NcMode
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint8_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  NC_MODE_TURN,
  NC_MODE_WALK,
  NC_MODE_RUN,
  NC_MODE_CHARGE,
  NC_MODE_TELEPORT,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum NcMode NcMode;
#else
typedef uint8_t NcMode;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// How an entity holds itself while it moves.
enum NcFace
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint8_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  NC_FACE_FORWARD,
  NC_FACE_BACKWARD,
  NC_FACE_JUMP,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum NcFace NcFace;
#else
typedef uint8_t NcFace;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// Why a step was refused.
enum NcReason
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint8_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  NC_REASON_OUTSIDE,
  NC_REASON_NOT_GRANTED,
  NC_REASON_TOO_FAR,
  NC_REASON_BLOCKED,
  NC_REASON_OCCUPIED,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum NcReason NcReason;
#else
typedef uint8_t NcReason;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A world. 0 is none.
typedef uint64_t NcWorld;

// An open map. 0 is none.
typedef uint64_t NcMap;

// A position in pixels, or a tile.
typedef struct NcPoint {
  // To the right.
  int32_t x;
  // Down.
  int32_t y;
} NcPoint;

// A new entity. It may stand in a wall.
typedef struct NcSpawn {
  // The game's own id, which frames, events and queries name it by.
  uint64_t id;
  NcMap map;
  struct NcPoint at;
  // Unless 0, it comes back here this long after `nc_kill`. Not for players.
  uint32_t respawn_ms;
  // An `NcKind`.
  uint8_t kind;
  // 0 to 7, or `NC_NO_DIR`.
  uint8_t dir;
  // It wanders and chases players by itself, as the built-in monster does.
  bool roams;
} NcSpawn;

// A spawned entity, on whatever map. 0 is none. It is not the game's id.
typedef uint64_t NcEntity;

// A move of the game's own.
typedef struct NcMove {
  NcEntity entity;
  struct NcPoint to;
} NcMove;

// A client's request to move.
typedef struct NcStep {
  NcEntity entity;
  struct NcPoint to;
  // The reset number that the client sent, or `NC_NONE`. With an outdated one, the step is dropped.
  uint32_t reset;
  // What others are shown, in px/s; 0 for the entity's own.
  uint16_t speed;
  // An `NcMode`.
  uint8_t mode;
  // An `NcFace`.
  uint8_t face;
  // 0 to 7, or `NC_NO_DIR` to keep the direction.
  uint8_t dir;
} NcStep;

// Something that happened in a tick. Fields that its kind does not use are zero.
typedef struct NcEvent {
  // The game's id for the entity that it happened to.
  uint64_t id;
  uint64_t other;
  // Never null. It lasts until the world's next `nc_tick` or its end.
  const char *text;
  struct NcPoint from;
  struct NcPoint to;
  NcEventKind kind;
  uint8_t code;
} NcEvent;

// A map and its rules. Give `name`, and `file` or a size; zero gives the default of the rest.
typedef struct NcMapOptions {
  // What clients and portals know it by.
  const char *name;
  // A Moving AI `.map` file, or with the `tiled` feature a Tiled one.
  const char *file;
  // In pixels.
  uint32_t width;
  uint32_t height;
  // In pixels: 32.
  uint32_t tile_width;
  uint32_t tile_height;
  // Blocked tiles.
  const struct NcPoint *walls;
  size_t wall_count;
  // "blocks", "grid", "nine-screen", "tiles" or "tiles:RX,RY": "blocks".
  const char *view;
  // Instead of `view`: an entity sees those whose block is within the radius of its own.
  uint32_t block_width;
  uint32_t block_height;
  uint32_t radius_x;
  uint32_t radius_y;
  // An entity keeps its block while it is at most this many pixels outside it.
  uint32_t margin;
  // A step onto another actor's tile is refused.
  bool occupancy;
  // Steps are measured as the crow flies, instead of by their longer axis.
  bool euclidean;
  // A step may pass exactly through a wall's corner.
  bool cut_corners;
} NcMapOptions;

// Pixels, without the right and bottom edges.
typedef struct NcRect {
  int32_t x;
  int32_t y;
  uint32_t width;
  uint32_t height;
} NcRect;

// A fire wall, or any other timed area.
typedef struct NcHazard {
  // What its hits are named.
  const char *name;
  // It covers each tile that this overlaps.
  struct NcRect area;
  // How long it is live.
  uint32_t lasts_ms;
  // It hits each actor that touches it at once, and then at most this often.
  uint32_t every_ms;
  // Tells clients what to draw.
  uint32_t look;
} NcHazard;

// An entity as a query found it.
typedef struct NcFound {
  // The game's id for it.
  uint64_t id;
  // Where it is.
  struct NcPoint at;
  // An `NcKind`.
  uint8_t kind;
  // 0 to 7, or `NC_NO_DIR`.
  uint8_t dir;
} NcFound;

// A world's settings. Zero gives the default of each.
typedef struct NcWorldOptions {
  // Into how many strips a big map is cut: 1.
  uint32_t shards;
  // The threads that run them: one for each, up to the number of cores.
  uint32_t threads;
  // A tick's length: 50.
  uint32_t tick_ms;
  // Ticks follow the clock, and calls are queued for the next. By default, calls apply at once
  // and `nc_tick` runs a tick.
  bool real_time;
} NcWorldOptions;

// What one player's client must be sent: `head`, then `tail`. Together they are one size-prefixed
// `Frame` of `schemas/frame.fbs`. The bytes last until the world's next `nc_tick` or its end.
typedef struct NcFrame {
  // The game's id for the player.
  uint64_t player;
  const uint8_t *head;
  const uint8_t *tail;
  uint32_t head_size;
  uint32_t tail_size;
} NcFrame;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The `NC_ABI_VERSION` that the library was built with.
uint32_t nc_abi_version(void);

// Spawns a batch. `entities` gets `count` handles, and 0 for each spawn that was refused.
NcStatus nc_spawn(NcWorld world, const struct NcSpawn *spawns, size_t count, NcEntity *entities);

// Removes a batch for good. Their ids are free at once.
NcStatus nc_despawn(NcWorld world, const NcEntity *entities, size_t count);

// Takes an entity off its map until its `respawn_ms` are over; without those, despawns it.
NcStatus nc_kill(NcWorld world, NcEntity entity);

// The handle of the entity that has the game's `id` now.
NcStatus nc_find(NcWorld world, uint64_t id, NcEntity *entity);

// Makes a batch of the game's own moves, with no check of speed or walls, on all the world's threads.
NcStatus nc_place(NcWorld world,
                  const struct NcMove *moves,
                  size_t count);

// Checks a batch of clients' steps. A step that breaks a rule is no error: its client gets a
// correction, and the game an event.
NcStatus nc_step(NcWorld world, const struct NcStep *steps, size_t count);

// Teleports an entity, on its own map or to another.
NcStatus nc_teleport(NcWorld world, NcEntity entity, NcMap map, struct NcPoint to);

// Teleports a player to the last safe zone that it entered.
NcStatus nc_recall(NcWorld world, NcEntity player);

// Sends an entity along the shortest path, at its walk speed.
NcStatus nc_walk_to(NcWorld world, NcEntity entity, struct NcPoint to);

// Pushes an entity up to `distance` px, until a wall stops it.
NcStatus nc_knock_back(NcWorld world, NcEntity entity, uint8_t dir, uint32_t distance);

// Sets an entity's speeds in px/s: 160 and 320 at first.
NcStatus nc_set_speeds(NcWorld world, NcEntity entity, uint16_t walk, uint16_t run);

// Holds an entity where it is, or lets it go.
NcStatus nc_root(NcWorld world, NcEntity entity, bool on);

// Allows an entity's client one `NC_MODE_CHARGE` or `NC_MODE_TELEPORT` of up to `range` px.
NcStatus nc_grant(NcWorld world, NcEntity entity, uint8_t mode, uint32_t range);

// The last tick's events. Those of one entity come in the order of their causes.
NcStatus nc_events(NcWorld world, struct NcEvent *out, size_t capacity, size_t *count);

// Opens a map.
NcStatus nc_map_open(NcWorld world, const struct NcMapOptions *options, NcMap *map);

// Closes a map, and despawns all that is on it.
NcStatus nc_map_close(NcWorld world, NcMap map);

// Opens or closes a door. Clients are told.
NcStatus nc_set_tile(NcWorld world, NcMap map, struct NcPoint tile, bool blocked);

// Adds a region, which gives events when actors enter and leave it.
NcStatus nc_add_region(NcWorld world,
                       NcMap map,
                       const char *name,
                       struct NcRect area,
                       bool is_safe_zone);

// Removes every region with this name.
NcStatus nc_remove_region(NcWorld world, NcMap map, const char *name);

// Adds a hazard. `number`, which may be null, gets what hits and clients know it by.
NcStatus nc_add_hazard(NcWorld world, NcMap map, const struct NcHazard *hazard, uint64_t *number);

// Ends a hazard early. One that is over already is no error.
NcStatus nc_remove_hazard(NcWorld world, NcMap map, uint64_t number);

// Where an entity is. `NC_STATUS_OFF_MAP` if it waits to respawn, or in real time has not arrived.
NcStatus nc_get(NcWorld world, NcEntity entity, struct NcFound *found);

// The entities at most `radius` px from `centre`, in no order.
NcStatus nc_within_circle(NcWorld world,
                          NcMap map,
                          struct NcPoint centre,
                          uint32_t radius,
                          uint8_t kinds,
                          struct NcFound *out,
                          size_t capacity,
                          size_t *count);

// The entities in a rectangle, in no order.
NcStatus nc_within_rect(NcWorld world,
                        NcMap map,
                        struct NcRect area,
                        uint8_t kinds,
                        struct NcFound *out,
                        size_t capacity,
                        size_t *count);

// Up to `capacity` entities, nearest first and ties to the lower id.
NcStatus nc_nearest(NcWorld world,
                    NcMap map,
                    struct NcPoint to,
                    uint8_t kinds,
                    struct NcFound *out,
                    size_t capacity,
                    size_t *count);

// What an entity sees, in no order; or with `reverse`, those who see it.
NcStatus nc_view(NcWorld world,
                 NcEntity entity,
                 bool reverse,
                 uint8_t kinds,
                 struct NcFound *out,
                 size_t capacity,
                 size_t *count);

// Whether no wall is between two points.
NcStatus nc_line_of_sight(NcWorld world,
                          NcMap map,
                          struct NcPoint from,
                          struct NcPoint to,
                          bool *is_clear);

// The waypoints of a shortest walk, ending with `to`.
NcStatus nc_path(NcWorld world,
                 NcMap map,
                 struct NcPoint from,
                 struct NcPoint to,
                 struct NcPoint *out,
                 size_t capacity,
                 size_t *count);

// Whether the game gets an event for each entity that enters or leaves this one's view.
NcStatus nc_watch(NcWorld world, NcEntity viewer, bool on);

// Sets two bit masks, both 1 at first: A sees B only if `A.sees & B.is_in` is not 0.
NcStatus nc_set_layers(NcWorld world, NcEntity entity, uint32_t is_in, uint32_t sees);

// Keeps `entity` in `viewer`'s view wherever it is on the same map, or ends that.
NcStatus nc_pin(NcWorld world, NcEntity viewer, NcEntity entity, bool on);

// Gives a viewer its own radius in blocks, or with `NC_NONE` the map's again.
NcStatus nc_set_radius(NcWorld world, NcEntity viewer, uint32_t x, uint32_t y);

// Makes an entity visible from this many blocks away as well. `NC_NONE` ends that.
NcStatus nc_set_far_visible(NcWorld world, NcEntity entity, uint32_t blocks);

// Limits a player's frames to the nearest `cap` entities or so. `NC_NONE` ends that.
NcStatus nc_set_cap(NcWorld world, NcEntity player, uint32_t cap);

// Under a cap, entities with a higher priority get a place first. It is 0 at first.
NcStatus nc_set_priority(NcWorld world, NcEntity entity, uint8_t priority);

// Whether a player hears less often of the steps of those who are far away.
NcStatus nc_set_detail(NcWorld world, NcEntity player, bool on);

// Limits a player's frames to about this many bytes a tick. `NC_NONE` ends that.
NcStatus nc_set_budget(NcWorld world, NcEntity player, uint32_t bytes);

// Makes a player's next frame start afresh, as a client that has just connected needs.
NcStatus nc_refresh(NcWorld world, NcEntity player);

// Replaces the game's own bytes about an entity, which its viewers get.
NcStatus nc_set_state(NcWorld world, NcEntity entity, const uint8_t *bytes, size_t size);

// Adds the game's own bytes to one player's next frame, or with `to_viewers` to the frames of the
// entity and of all who see it.
NcStatus nc_send(NcWorld world,
                 NcEntity entity,
                 bool to_viewers,
                 const uint8_t *bytes,
                 size_t size);

// Why this thread's last failed call failed, in UTF-8. Never null. It lasts until the next failure.
const char *nc_error_message(void);

// Makes a world. `options` may be null.
NcStatus nc_world_create(const struct NcWorldOptions *options, NcWorld *world);

// Stops a world's threads and frees it. All its handles become stale.
NcStatus nc_world_destroy(NcWorld world);

// Runs a tick, or in real time waits for the next one to finish. `tick`, which may be null, gets
// its number. Read `nc_events` and `nc_frames` before the next.
NcStatus nc_tick(NcWorld world, uint64_t *tick);

// The last tick's frames: at most one for each player, or in real time one for each tick missed.
// A client must get all of its frames, in this order.
NcStatus nc_frames(NcWorld world, struct NcFrame *out, size_t capacity, size_t *count);

// Records the world to a new file, for `nearcast replay`. Call it before the first map is opened.
NcStatus nc_record(NcWorld world, const char *path);

// Ends the recording, if there is one, and fails if anything had stopped it.
NcStatus nc_record_finish(NcWorld world);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* NEARCAST_H */
