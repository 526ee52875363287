/* Every call from plain C: what it does, and what a null, stale or foreign handle comes to. */

#include <nearcast.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(is_so) \
    ((is_so) ? (void)0 : (fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #is_so, nc_error_message()), exit(1)))
#define GIVES(status, call) EXPECT((call) == NC_STATUS_##status)
#define OK(call) GIVES(OK, call)
#define SAYS(text) EXPECT(strstr(nc_error_message(), text))
#define AT(x, y) ((NcPoint){x, y})

static const NcPoint wall = {4, 0};
static const NcMapOptions field = {.name = "field", .width = 4096, .height = 4096, .walls = &wall, .wall_count = 1};

static NcWorld world;
static NcMap map;
static NcEntity hero, wolf;
static NcFound found[4];
static size_t count;

static void populate(void) {
    OK(nc_map_open(world, &field, &map));
    NcSpawn spawns[] = {
        {.id = 1, .map = map, .at = {100, 16}, .kind = NC_KIND_PLAYER, .dir = NC_NO_DIR},
        {.id = 2, .map = map, .at = {200, 16}, .kind = NC_KIND_MONSTER, .dir = 6, .respawn_ms = 50},
    };
    NcEntity entities[2];
    OK(nc_spawn(world, spawns, 2, entities));
    hero = entities[0], wolf = entities[1];
}

/* Ticks until there is an event of this kind. */
static NcEvent await(NcEventKind kind) {
    NcEvent events[32];
    for (int tick = 0; tick < 1000; ++tick) {
        OK(nc_tick(world, NULL));
        OK(nc_events(world, events, 32, &count));
        for (size_t index = 0; index < count; ++index) {
            if (events[index].kind == kind) return events[index];
        }
    }
    fprintf(stderr, "no event of kind %d\n", kind);
    exit(1);
}

static size_t in_view(void) {
    OK(nc_view(world, hero, NC_ALL_KINDS, found, 4, &count));
    return count;
}

/* Ticks, and says whether the hero's frame holds these bytes. */
static bool is_told(const char *text) {
    NcFrame frame;
    char bytes[1024];
    OK(nc_tick(world, NULL));
    OK(nc_frames(world, &frame, 1, &count));
    if (count == 0) return false;
    size_t size = frame.head_size + frame.tail_size, length = strlen(text);
    EXPECT(frame.player == 1 && size <= sizeof bytes);
    memcpy(bytes, frame.head, frame.head_size);
    memcpy(bytes + frame.head_size, frame.tail, frame.tail_size);
    for (size_t at = 0; at + length <= size; ++at) {
        if (memcmp(bytes + at, text, length) == 0) return true;
    }
    return false;
}

static void steps_are_checked(void) {
    NcStep step = NC_STEP_INIT;
    step.entity = hero, step.to = AT(170, 16);
    OK(nc_step(world, &step, 1));
    NcEvent event = await(NC_EVENT_KIND_CORRECTED);
    EXPECT(event.id == 1 && event.code == NC_REASON_BLOCKED && event.to.x == 100);
    OK(nc_set_tile(world, map, wall, false));
    OK(nc_step(world, &step, 1));
    event = await(NC_EVENT_KIND_MOVED);
    EXPECT(event.from.x == 100 && event.to.x == 170 && event.code == NC_MODE_WALK);

    OK(nc_set_speeds(world, hero, 1, 1));
    OK(nc_grant_for(world, hero, NC_MODE_CHARGE, 900, 5000));
    OK(nc_grant(world, hero, NC_MODE_TELEPORT, 900));
    step.mode = NC_MODE_TELEPORT, step.to.y = 800;
    OK(nc_step(world, &step, 1));
    EXPECT(await(NC_EVENT_KIND_MOVED).to.y == 800);
    OK(nc_root(world, hero, true));
    step.mode = NC_MODE_WALK, step.to.y = 1600;
    OK(nc_step(world, &step, 1));
    EXPECT(await(NC_EVENT_KIND_CORRECTED).code == NC_REASON_TOO_FAR);
}

static void the_game_moves_entities(void) {
    OK(nc_knock_back(world, hero, 2, 500));
    OK(nc_get(world, hero, found));
    EXPECT(found[0].id == 1 && found[0].at.x > 100 && found[0].at.x < 128);
    OK(nc_walk_to(world, hero, AT(300, 16)));
    EXPECT(await(NC_EVENT_KIND_ARRIVED).id == 1);
    OK(nc_kill(world, wolf));
    GIVES(OFF_MAP, nc_get(world, wolf, found));
    EXPECT(await(NC_EVENT_KIND_RESPAWNED).id == 2);
    OK(nc_get(world, wolf, found));
    EXPECT(found[0].kind == NC_KIND_MONSTER && found[0].dir == 6);
}

static void the_ground_gives_events(void) {
    OK(nc_add_region(world, map, "town", (NcRect){96, 0, 32, 32}, true));
    EXPECT(strcmp(await(NC_EVENT_KIND_SAFE_ZONE_BOUND).text, "town") == 0);
    OK(nc_teleport(world, hero, map, AT(900, 900)));
    OK(nc_recall(world, hero));
    OK(nc_get(world, hero, found));
    EXPECT(found[0].at.x == 112);
    OK(nc_tick(world, NULL));
    OK(nc_remove_region(world, map, "town"));
    EXPECT(await(NC_EVENT_KIND_REGION_LEAVE).id == 1);

    uint64_t number;
    NcHazard fire = {.name = "fire", .area = {96, 0, 32, 32}, .lasts_ms = 9000, .every_ms = 50, .owner = 2};
    OK(nc_add_hazard(world, map, &fire, &number));
    NcEvent hit = await(NC_EVENT_KIND_HAZARD_HIT);
    EXPECT(hit.hazard == number && hit.other == 2 && strcmp(hit.text, "fire") == 0);
    OK(nc_remove_hazard(world, map, number));
    OK(nc_tick(world, NULL));
    OK(nc_events(world, NULL, 0, &count));
}

static void rules_of_sight_hold(void) {
    OK(nc_set_layers(world, wolf, 2, 1));
    EXPECT(in_view() == 0);
    OK(nc_viewers(world, hero, NC_ALL_KINDS, found, 4, &count));
    EXPECT(count == 1);
    OK(nc_pin(world, hero, wolf, true));
    EXPECT(in_view() == 1);
    OK(nc_pin(world, hero, wolf, false));
    OK(nc_set_layers(world, wolf, 1, 1));
    OK(nc_teleport(world, wolf, map, AT(2000, 16)));
    OK(nc_set_radius(world, hero, 5, 0));
    EXPECT(in_view() == 1);
    OK(nc_set_radius(world, hero, NC_NONE, NC_NONE));
    EXPECT(in_view() == 0);
    OK(nc_spectate(world, hero, &AT(2000, 99), 0));
    EXPECT(in_view() == 1);
    bool is_spectator;
    OK(nc_is_spectator(world, hero, &is_spectator));
    EXPECT(is_spectator);
    OK(nc_spectate(world, hero, NULL, 0));
    EXPECT(in_view() == 0);
    OK(nc_is_spectator(world, hero, &is_spectator));
    EXPECT(!is_spectator);
    OK(nc_spectate(world, hero, NULL, wolf));
    EXPECT(in_view() == 1);
    GIVES(INVALID, nc_spectate(world, hero, &AT(0, 0), wolf));
    OK(nc_spectate(world, hero, NULL, 0));
    OK(nc_set_far_visible(world, wolf, 5));
    EXPECT(in_view() == 1);
    OK(nc_watch(world, hero, true));
    EXPECT(await(NC_EVENT_KIND_VIEW_ENTER).other == 2);
}

static void frames_carry_the_games_bytes(void) {
    OK(nc_set_state(world, wolf, (const uint8_t *)"grey", 4));
    EXPECT(is_told("grey"));
    OK(nc_send_to_viewers(world, wolf, (const uint8_t *)"howl", 4));
    EXPECT(is_told("howl"));
    OK(nc_send(world, hero, (const uint8_t *)"psst", 4));
    EXPECT(is_told("psst"));
    OK(nc_send_to_circle(world, map, AT(150, 16), 49, (const uint8_t *)"bang", 4));
    OK(nc_send_to_rect(world, map, (NcRect){101, 0, 99, 99}, (const uint8_t *)"bang", 4));
    EXPECT(!is_told("bang"));
    OK(nc_send_to_circle(world, map, AT(150, 16), 50, (const uint8_t *)"bang", 4));
    EXPECT(is_told("bang"));
    OK(nc_send_to_rect(world, map, (NcRect){100, 0, 99, 99}, (const uint8_t *)"boom", 4));
    EXPECT(is_told("boom"));
    OK(nc_send_to_map(world, map, (const uint8_t *)"dawn", 4));
    EXPECT(is_told("dawn"));
    OK(nc_set_priority(world, wolf, 1));
    OK(nc_set_detail(world, hero, true));
    OK(nc_set_wants(world, hero, NC_WANTS_SLOTS | NC_WANTS_POSE));
    OK(nc_set_budget(world, hero, 500));
    OK(nc_refresh(world, hero));
    EXPECT(is_told("grey"));
    OK(nc_set_cap(world, hero, 0));
    OK(nc_refresh(world, hero));
    EXPECT(!is_told("grey") && count == 1);
}

static void tiles_have_classes_and_entities_bodies(void) {
    uint8_t tile_class;
    bool is_clear;
    NcPoint path[16];
    OK(nc_set_tile_class(world, map, wall, NC_TILE_CLASS_WATER));
    GIVES(INVALID, nc_set_tile_class(world, map, wall, 8));
    OK(nc_tile_class(world, map, wall, &tile_class));
    OK(nc_line_of_sight(world, map, AT(100, 16), AT(200, 16), &is_clear));
    EXPECT(tile_class == NC_TILE_CLASS_WATER && is_clear);
    const uint8_t swims = 1 << NC_TILE_CLASS_GROUND | 1 << NC_TILE_CLASS_WATER;
    OK(nc_path_crossing(world, map, AT(100, 16), AT(200, 16), swims, path, 16, &count));
    EXPECT(count == 1);
    OK(nc_set_crosses(world, hero, swims));
    OK(nc_knock_back(world, hero, 2, 40));
    OK(nc_get(world, hero, found));
    EXPECT(found[0].at.x == 140);
    OK(nc_set_body(world, wolf, 50));
    GIVES(LIMIT, nc_set_body(world, wolf, 5000));
    OK(nc_within_circle(world, map, AT(260, 16), 10, NC_ALL_KINDS, found, 4, &count));
    EXPECT(count == 1 && found[0].id == 2);
}

static void a_rider_goes_with_its_carrier(void) {
    NcRide ride;
    OK(nc_attach(world, hero, wolf, AT(0, 8), true));
    GIVES(INVALID, nc_attach(world, wolf, hero, AT(0, 0), false));
    SAYS("circle");
    EXPECT(await(NC_EVENT_KIND_ATTACHED).other == 2);
    OK(nc_ride(world, hero, &ride));
    EXPECT(ride.carrier == wolf && ride.offset.y == 8 && ride.steers);
    OK(nc_place(world, &(NcMove){wolf, {300, 40}}, 1));
    OK(nc_detach(world, hero));
    NcEvent detached = await(NC_EVENT_KIND_DETACHED);
    EXPECT(detached.id == 1 && detached.to.x == 300 && detached.to.y == 48);
    OK(nc_ride(world, hero, &ride));
    EXPECT(ride.carrier == 0);
}

static void a_projectile_hits_or_is_removed(void) {
    NcProjectile arrow = {.from = {100, 16}, .velocity = {500, 0}, .range = 400, .radius = 10, .owner = 1};
    NcFlight flights[2];
    uint64_t number;
    OK(nc_launch(world, map, &arrow, NULL));
    EXPECT(await(NC_EVENT_KIND_PROJECTILE_ENDED).code == NC_PROJECTILE_END_WALL);
    arrow.crosses = 1 << NC_TILE_CLASS_GROUND | 1 << NC_TILE_CLASS_WALL;
    OK(nc_launch(world, map, &arrow, &number));
    NcEvent hit = await(NC_EVENT_KIND_PROJECTILE_HIT);
    EXPECT(hit.id == 2 && hit.other == 1 && hit.projectile == number && hit.to.x == 190);
    OK(nc_launch(world, map, &arrow, &number));
    OK(nc_tick(world, NULL));
    OK(nc_projectiles(world, map, flights, 2, &count));
    EXPECT(count == 1 && flights[0].number == number && flights[0].at.x == 125);
    OK(nc_remove_projectile(world, map, number));
    NcEvent ended = await(NC_EVENT_KIND_PROJECTILE_ENDED);
    EXPECT(ended.projectile == number && ended.code == NC_PROJECTILE_END_REMOVED && ended.to.x == 125);
    arrow.range = 0;
    GIVES(INVALID, nc_launch(world, map, &arrow, NULL));
}

static void slots_reach_their_readers(void) {
    uint8_t bytes[8];
    OK(nc_set_wants(world, hero, NC_WANTS_SLOTS));
    OK(nc_set_slot(world, wolf, NC_READERS_GROUP, 2, (const uint8_t *)"tame", 4));
    EXPECT(!is_told("tame"));
    OK(nc_set_group(world, hero, 7));
    OK(nc_set_group(world, wolf, 7));
    EXPECT(is_told("tame"));
    OK(nc_slot(world, wolf, NC_READERS_GROUP, 2, bytes, 8, &count));
    EXPECT(count == 4 && !memcmp(bytes, "tame", 4));
    GIVES(LIMIT, nc_set_slot(world, wolf, NC_READERS_ALL, 8, NULL, 0));
    GIVES(INVALID, nc_set_slot(world, wolf, 3, 0, NULL, 0));
}

static void moves_have_poses(void) {
    NcMapOptions options = {.name = "hill", .width = 640, .height = 640, .rules = NC_RULE_POSE, .max_z = 100};
    NcMap hill;
    NcPose pose;
    const int16_t z = -5;
    GIVES(INVALID, nc_set_pose(world, hero, &z, NULL));
    OK(nc_map_open(world, &options, &hill));
    OK(nc_teleport_posed(world, hero, hill, AT(50, 50), (NcPose){10, 90}));
    OK(nc_set_pose(world, hero, &z, NULL));
    OK(nc_pose(world, hero, &pose));
    EXPECT(pose.z == -5 && pose.yaw == 90);
    OK(nc_place_posed(world, &(NcMove){hero, {60, 50}}, &(NcPose){20, 0}, 1));
    NcStep steps[] = {NC_STEP_INIT, NC_STEP_INIT};
    steps[0].entity = steps[1].entity = hero, steps[0].to = steps[1].to = AT(64, 50);
    OK(nc_step_posed(world, steps, (NcPose[]){{100, -22.5f}, {101, 0}}, 2));
    OK(nc_pose(world, hero, &pose));
    EXPECT(pose.z == 100 && pose.yaw == 337.5f);
    OK(nc_within_cylinder(world, hill, AT(64, 50), 9, 0, 99, NC_ALL_KINDS, found, 4, &count));
    EXPECT(count == 0);
    OK(nc_within_cylinder(world, hill, AT(64, 50), 9, 0, 100, NC_ALL_KINDS, found, 4, &count));
    EXPECT(count == 1);
}

static void queries_fill_buffers(void) {
    GIVES(BUFFER_TOO_SMALL, nc_within_rect(world, map, (NcRect){0, 0, 999, 99}, NC_ALL_KINDS, &found[3], 1, &count));
    EXPECT(count == 2);
    OK(nc_within_circle(world, map, AT(0, 0), 999, 1 << NC_KIND_MONSTER, found, 4, &count));
    EXPECT(count == 1 && found[0].id == 2);
    OK(nc_nearest(world, map, AT(999, 0), NC_ALL_KINDS, found, 1, &count));
    EXPECT(count == 1 && found[0].id == 2);
    bool is_clear = true;
    OK(nc_line_of_sight(world, map, AT(100, 16), AT(200, 16), &is_clear));
    EXPECT(!is_clear);
    NcPoint path[16];
    OK(nc_path(world, map, AT(100, 16), AT(200, 16), path, 16, &count));
    EXPECT(count > 1 && path[count - 1].x == 200);
    GIVES(NO_PATH, nc_path(world, map, AT(100, 16), AT(140, 16), path, 16, &count));
}

static void a_batch_goes_on_after_a_refusal(void) {
    NcSpawn spawns[] = {{.id = 1, .map = map}, {.id = 3, .map = map, .kind = 99}, {.id = 4, .map = map}};
    NcEntity entities[3], again;
    GIVES(DUPLICATE, nc_spawn(world, spawns, 3, entities));
    SAYS("item 0: duplicate id 1");
    OK(nc_find(world, 4, &again));
    EXPECT(entities[0] == 0 && entities[1] == 0 && entities[2] == again);
    NcMove moves[] = {{0, {1, 1}}, {wolf, {-1, 0}}, {hero, {7, 7}}};
    GIVES(UNKNOWN_ENTITY, nc_place(world, moves, 3));
    OK(nc_get(world, hero, found));
    EXPECT(found[0].at.x == 7);
}

static void stale_and_foreign_handles_are_errors(void) {
    NcEntity old = hero;
    OK(nc_despawn(world, &old, 1));
    OK(nc_spawn(world, &(NcSpawn){.id = 1, .map = map}, 1, &hero));
    GIVES(UNKNOWN_ENTITY, nc_refresh(world, old));
    GIVES(UNKNOWN_ENTITY, nc_refresh(world, map));
    GIVES(UNKNOWN_WORLD, nc_refresh(hero, world));
    GIVES(UNKNOWN_WORLD, nc_tick(0, NULL));

    NcWorld first = world;
    NcMap first_map = map;
    old = hero;
    OK(nc_world_create(NULL, &world));
    populate();
    GIVES(UNKNOWN_ENTITY, nc_refresh(world, old));
    GIVES(UNKNOWN_MAP, nc_map_close(world, first_map));
    OK(nc_world_destroy(first));
    GIVES(UNKNOWN_WORLD, nc_world_destroy(first));
    GIVES(UNKNOWN_WORLD, nc_refresh(first, old));
    OK(nc_map_close(world, map));
    GIVES(UNKNOWN_MAP, nc_map_close(world, map));
    GIVES(UNKNOWN_ENTITY, nc_refresh(world, hero));
    GIVES(UNKNOWN_ENTITY, nc_find(world, 1, &hero));
}

static void bad_arguments_are_named(void) {
    GIVES(NULL_POINTER, nc_world_create(NULL, NULL));
    GIVES(NULL_POINTER, nc_place(world, NULL, 1));
    SAYS("`moves` is null");
    GIVES(NULL_POINTER, nc_frames(world, NULL, 0, NULL));
    GIVES(INVALID, nc_despawn(world, &hero, (size_t)-1));
    GIVES(INVALID, nc_remove_region(world, map, "\xff"));
    GIVES(INVALID, nc_knock_back(world, hero, 8, 1));
    NcMap other;
    GIVES(NULL_POINTER, nc_map_open(world, &(NcMapOptions){.width = 9, .height = 9}, &other));
    GIVES(FILE, nc_map_open(world, &(NcMapOptions){.name = "b", .file = "none.map"}, &other));
    SAYS("none.map");
    FILE *yard = fopen("yard.map", "w");
    fputs("type octile\nheight 1\nwidth 2\nmap\n..\n", yard);
    fclose(yard);
    NcMapOptions from_file = {.name = "b", .file = "yard.map"};
    GIVES(FILE, nc_map_open_with(world, &from_file, &(NcMapReading){.level = "Top"}, &other));
    SAYS("only an LDtk project has levels");
    GIVES(INVALID, nc_map_open_with(world, &from_file, &(NcMapReading){.reserved = {1}}, &other));
    OK(nc_map_open_with(world, &from_file, &(NcMapReading){.collision_layers = "a\nb"}, &other));
    OK(nc_spawn_areas(world, other, NULL, 0, &count));
    EXPECT(count == 0);
    GIVES(INVALID, nc_spawn_area_properties(world, other, 0, NULL, 0, &count));
    OK(nc_map_close(world, other));
    GIVES(UNKNOWN_MAP, nc_spawn_areas(world, other, NULL, 0, &count));
    remove("yard.map");
    NcWorld too_many;
    GIVES(LIMIT, nc_world_create(&(NcWorldOptions){.shards = 999}, &too_many));
    EXPECT(too_many == 0);
}

static void reserved_fields_must_be_zero(void) {
    uint64_t handle;
    GIVES(INVALID, nc_world_create(&(NcWorldOptions){.reserved = {[7] = 1}}, &handle));
    GIVES(INVALID, nc_map_open(world, &(NcMapOptions){.name = "b", .width = 9, .height = 9, .reserved = {1}}, &handle));
    GIVES(INVALID, nc_map_open(world, &(NcMapOptions){.name = "b", .width = 9, .height = 9, .rules = 8}, &handle));
    GIVES(INVALID, nc_spawn(world, &(NcSpawn){.id = 9, .map = map, .reserved = {1}}, 1, &handle));
    GIVES(INVALID, nc_step(world, &(NcStep){.entity = hero, .reserved = {1}}, 1));
    GIVES(INVALID, nc_add_hazard(world, map, &(NcHazard){.name = "a", .area = {0, 0, 9, 9}, .reserved = {1}}, NULL));
    SAYS("`reserved`");
}

static void a_save_restores_in_another_world(void) {
    NcSave save, stored;
    NcSaveInfo info;
    NcWorld later;
    OK(nc_tick(world, NULL));
    OK(nc_save(world, 77, (const uint8_t *)"loot", 4, &save));
    OK(nc_despawn(world, &wolf, 1));
    OK(nc_save_read(save, &info));
    GIVES(DAMAGED, nc_save_open(info.bytes, info.size - 1, &stored));
    OK(nc_save_open(info.bytes, info.size, &stored));
    OK(nc_save_destroy(save));
    GIVES(UNKNOWN_SAVE, nc_save_read(save, &info));
    OK(nc_save_read(stored, &info));
    EXPECT(info.request == 77 && info.tick == 1 && info.maps == 1 && info.entities == 2);
    EXPECT(info.game_size == 4 && !memcmp(info.game_bytes, "loot", 4));

    GIVES(INVALID, nc_restore(world, stored, NULL));
    OK(nc_world_create(&(NcWorldOptions){.shards = 3}, &later));
    OK(nc_restore(later, stored, &count));
    EXPECT(count == 0);
    GIVES(UNKNOWN_MAP, nc_map_find(later, "cellar", &map));
    OK(nc_map_find(later, "field", &map));
    OK(nc_find(later, 2, &wolf));
    OK(nc_kill(later, wolf));
    OK(nc_map_close(later, map));
    OK(nc_save_destroy(stored));
    OK(nc_world_destroy(later));
}

/* Programs that are already built depend on these. */
static void the_game_decides_at_a_portal(void) {
    NcPortal portals[2];
    OK(nc_add_portal(world, map, &(NcPortal){.name = "vault", .area = {64, 0, 32, 32}, .gated = true}));
    OK(nc_add_portal(world, map, &(NcPortal){.name = "well", .area = {0, 0, 9, 9}, .map = "field", .tile = {5, 6}}));
    GIVES(NULL_POINTER, nc_add_portal(world, map, &(NcPortal){.name = "lost", .area = {0, 0, 9, 9}}));
    OK(nc_walk_to(world, hero, AT(80, 16)));
    NcEvent event = await(NC_EVENT_KIND_AT_PORTAL);
    EXPECT(event.id == 1 && event.to.x == 80 && strcmp(event.text, "vault") == 0);
    OK(nc_remove_portal(world, map, "vault"));
    OK(nc_portals(world, map, portals, 2, &count));
    EXPECT(count == 1 && strcmp(portals[0].map, "field") == 0 && portals[0].tile.y == 6 && !portals[0].entry);
}

static void the_game_gives_tasks(void) {
    OK(nc_place_as(world, &(NcMove){hero, {900, 16}}, 1, NC_MODE_RUN, 500));
    GIVES(INVALID, nc_place_as(world, &(NcMove){hero, {900, 16}}, 1, NC_MODE_TELEPORT, 0));
    OK(nc_watch_within(world, wolf, 650, 1 << NC_KIND_PLAYER));
    OK(nc_set_task(world, wolf, &(NcTask){.goal = NC_GOAL_TARGET, .other = hero, .distance = 100}));
    EXPECT(await(NC_EVENT_KIND_VIEW_ENTER).other == 1);
    EXPECT(await(NC_EVENT_KIND_TASK_ENDED).code == NC_TASK_END_LEASH);
    OK(nc_set_task(world, wolf, &(NcTask){.goal = NC_GOAL_PATROL, .route = &AT(400, 16), .route_count = 1}));
    EXPECT(await(NC_EVENT_KIND_MOVED).id == 2);
    GIVES(INVALID, nc_set_task(world, wolf, &(NcTask){.goal = NC_GOAL_FOLLOW}));
    OK(nc_set_task(world, wolf, NULL));
}

static void hazards_and_messages_keep_to_their_layers(void) {
    const uint8_t *boo = (const uint8_t *)"boo";
    NcRect everywhere = {0, 0, 999, 999};
    OK(nc_send_to_circle_in(world, map, AT(100, 16), 50, 2, boo, 3));
    OK(nc_send_to_rect_in(world, map, everywhere, 2, boo, 3));
    EXPECT(!is_told("boo"));
    OK(nc_send_to_map_in(world, map, 3, boo, 3));
    EXPECT(is_told("boo"));
    OK(nc_set_layers(world, wolf, 2, 2));
    OK(nc_add_hazard(world, map, &(NcHazard){.name = "a", .area = everywhere, .lasts_ms = 50, .layers = 2}, NULL));
    EXPECT(await(NC_EVENT_KIND_HAZARD_HIT).id == 2 && count == 1);
}

static void structs_keep_their_sizes(void) {
    if (sizeof(void *) != 8) return;
    EXPECT(sizeof(NcWorldOptions) == 80 && sizeof(NcMapOptions) == 176 && sizeof(NcHazard) == 80);
    EXPECT(sizeof(NcSpawn) == 64 && sizeof(NcMove) == 16 && sizeof(NcStep) == 32);
    EXPECT(sizeof(NcEvent) == 72 && sizeof(NcFound) == 24 && sizeof(NcFrame) == 32);
    EXPECT(sizeof(NcSaveInfo) == 96);
    EXPECT(sizeof(NcPortal) == 88 && sizeof(NcTask) == 64);
    EXPECT(sizeof(NcProjectile) == 80 && sizeof(NcFlight) == 40);
    EXPECT(sizeof(NcSpawnArea) == 48 && sizeof(NcProperty) == 16);
}

static void a_real_time_world_refuses_by_event_and_is_recorded(void) {
    OK(nc_world_destroy(world));
    OK(nc_world_create(&(NcWorldOptions){.shards = 2, .tick_ms = 10, .real_time = true}, &world));
    remove("calls.jsonl");
    OK(nc_record(world, "calls.jsonl"));
    GIVES(FILE, nc_record(world, "calls.jsonl"));
    populate();
    OK(nc_set_seams(world, map, (int32_t[]){768}, 1));
    GIVES(NULL_POINTER, nc_set_seams(world, map, NULL, 1));
    OK(nc_place(world, &(NcMove){hero, {-1, 0}}, 1));
    NcEvent refused = await(NC_EVENT_KIND_REFUSED);
    EXPECT(refused.code == NC_STATUS_OFF_MAP && strstr(refused.text, "off the map"));
    OK(nc_record_finish(world));
    char line[32];
    FILE *file = fopen("calls.jsonl", "r");
    EXPECT(file && fgets(line, sizeof line, file) && strstr(line, "recording"));
    fclose(file);
}

/* Which rules show in a small game on a map that was opened with `rules`. */
static uint64_t rules_at_work(uint64_t rules) {
    const NcPoint walls[] = {{20, 17}, {20, 18}, {20, 19}, {20, 20}, {20, 21}, {20, 22}, {20, 23}};
    NcMapOptions options = {.name = "yard", .width = 1024, .height = 1024, .walls = walls, .wall_count = 7};
    options.occupancy = true, options.rules = rules;
    NcMap yard;
    OK(nc_map_open(world, &options, &yard));
    NcSpawn spawns[] = {
        {.id = 11, .map = yard, .at = {16, 16}, .kind = NC_KIND_PLAYER},
        {.id = 12, .map = yard, .at = {48, 16}, .kind = NC_KIND_NPC},
        {.id = 13, .map = yard, .at = {16, 80}, .kind = NC_KIND_PLAYER},
        {.id = 14, .map = yard, .at = {48, 80}, .kind = NC_KIND_NPC},
        {.id = 15, .map = yard, .at = {720, 656}, .kind = NC_KIND_PLAYER},
        {.id = 16, .map = yard, .at = {592, 656}, .kind = NC_KIND_MONSTER, .roams = true},
    };
    NcEntity cast[6];
    OK(nc_spawn(world, spawns, 6, cast));
    OK(nc_set_layers(world, cast[3], 2, 1));
    NcStep steps[] = {NC_STEP_INIT, NC_STEP_INIT};
    steps[0].entity = cast[0], steps[0].to = AT(80, 16);
    steps[1].entity = cast[2], steps[1].to = AT(48, 80);
    OK(nc_step(world, steps, 2));
    uint64_t shown = NC_RULE_OCCUPANCY_BY_LAYER | NC_RULE_AGGRO_NEEDS_SIGHT;
    for (int tick = 0; tick < 10; ++tick) {
        NcEvent events[32];
        OK(nc_tick(world, NULL));
        OK(nc_events(world, events, 32, &count));
        for (const NcEvent *it = events; it < events + count; ++it) {
            if (it->kind == NC_EVENT_KIND_CORRECTED && it->id == 11) shown |= NC_RULE_SOLID_ACTORS;
            if (it->kind == NC_EVENT_KIND_CORRECTED && it->id == 13) shown &= ~NC_RULE_OCCUPANCY_BY_LAYER;
            if (it->kind == NC_EVENT_KIND_MOVED && it->code == NC_MODE_RUN) shown &= ~NC_RULE_AGGRO_NEEDS_SIGHT;
        }
    }
    OK(nc_map_close(world, yard));
    return shown;
}

static size_t seen_by(NcEntity viewer) {
    NcFound found[4];
    OK(nc_view(world, viewer, NC_ALL_KINDS, found, 4, &count));
    return count;
}

static void walls_hide_unless_sight_is_shared(void) {
    const NcPoint walls[] = {{4, 0}, {4, 1}};
    NcMapOptions options = {.name = "hall", .width = 320, .height = 64, .walls = walls, .wall_count = 2};
    options.rules = NC_RULE_WALLS_HIDE, options.look_ahead = 64;
    NcMap hall;
    OK(nc_map_open(world, &options, &hall));
    NcSpawn spawns[] = {
        {.id = 21, .map = hall, .at = {100, 16}, .kind = NC_KIND_PLAYER},
        {.id = 22, .map = hall, .at = {180, 16}, .kind = NC_KIND_DECORATION},
        {.id = 23, .map = hall, .at = {300, 16}, .kind = NC_KIND_NPC},
    };
    NcEntity cast[3];
    OK(nc_spawn(world, spawns, 3, cast));
    EXPECT(seen_by(cast[0]) == 0);
    for (int it = 0; it < 2; ++it) {
        OK(nc_set_group(world, cast[it], 3));
        OK(nc_share_sight(world, cast[it], true));
    }
    EXPECT(seen_by(cast[0]) == 2);
    OK(nc_map_close(world, hall));
}

static void each_rule_of_a_map_holds_alone(void) {
    for (uint64_t rule = 1; rule <= NC_RULE_AGGRO_NEEDS_SIGHT; rule *= 2) EXPECT(rules_at_work(rule) == rule);
}

int main(void) {
    void (*tests[])(void) = {
        steps_are_checked,
        the_game_moves_entities,
        the_ground_gives_events,
        rules_of_sight_hold,
        each_rule_of_a_map_holds_alone,
        walls_hide_unless_sight_is_shared,
        frames_carry_the_games_bytes,
        tiles_have_classes_and_entities_bodies,
        a_rider_goes_with_its_carrier,
        the_game_decides_at_a_portal,
        the_game_gives_tasks,
        hazards_and_messages_keep_to_their_layers,
        a_projectile_hits_or_is_removed,
        slots_reach_their_readers,
        moves_have_poses,
        queries_fill_buffers,
        a_batch_goes_on_after_a_refusal,
        stale_and_foreign_handles_are_errors,
        bad_arguments_are_named,
        reserved_fields_must_be_zero,
        a_save_restores_in_another_world,
        structs_keep_their_sizes,
        a_real_time_world_refuses_by_event_and_is_recorded,
    };
    EXPECT(nc_abi_version() == NC_ABI_VERSION);
    for (size_t index = 0; index < sizeof tests / sizeof *tests; ++index) {
        OK(nc_world_create(NULL, &world));
        populate();
        tests[index]();
        OK(nc_world_destroy(world));
    }
    return 0;
}
