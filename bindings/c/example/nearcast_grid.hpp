// What takes its place. Moves are gathered into a batch, and each tick says who came into a player's
// view and who left it, so the game no longer compares views.
#pragma once

#include <nearcast.h>

#include <stdexcept>
#include <unordered_map>
#include <vector>

#include "own_grid.hpp"

inline void check(NcStatus status) {
    if (status != NC_STATUS_OK) throw std::runtime_error(nc_error_message());
}

// Calls `ask(out, capacity, &count)`, and once more if the results need more room.
template <class T, class Ask>
void fill(std::vector<T>& results, Ask ask) {
    std::size_t count = 0;
    results.resize(results.capacity());
    NcStatus status = ask(results.data(), results.size(), &count);
    if (status == NC_STATUS_BUFFER_TOO_SMALL) {
        results.resize(count);
        status = ask(results.data(), results.size(), &count);
    }
    check(status);
    results.resize(count);
}

class NearcastGrid {
public:
    explicit NearcastGrid(int side) {
        NcWorldOptions world{};
        world.shards = 4;
        check(nc_world_create(&world, &world_.handle));
        NcMapOptions map{};
        map.name = "overworld";
        map.width = map.height = side;
        map.block_width = map.block_height = OwnGrid::block;
        map.radius_x = map.radius_y = OwnGrid::radius;
        check(nc_map_open(world_.handle, &map, &map_));
    }

    void add(Id id, Spot at, bool is_player) {
        NcSpawn spawn = NC_SPAWN_INIT;
        spawn.id = id;
        spawn.map = map_;
        spawn.at = {at.x, at.y};
        spawn.kind = is_player ? NC_KIND_PLAYER : NC_KIND_NPC;
        check(nc_spawn(world_.handle, &spawn, 1, &entities_[id]));
        if (is_player) check(nc_watch(world_.handle, entities_[id], true));
    }

    void move(Id id, Spot to) { moves_.push_back({entities_.at(id), {to.x, to.y}}); }

    void remove(Id id) {
        flush();
        check(nc_despawn(world_.handle, &entities_.at(id), 1));
        entities_.erase(id);
    }

    Ids within(Spot centre, int range) {
        flush();
        fill(found_, [&](auto... buffer) {
            return nc_within_circle(world_.handle, map_, {centre.x, centre.y}, range, NC_ALL_KINDS, buffer...);
        });
        Ids hit;
        for (const NcFound& found : found_) hit.insert(found.id);
        return hit;
    }

    const std::vector<NcEvent>& tick() {
        flush();
        check(nc_tick(world_.handle, nullptr));
        fill(events_, [&](auto... buffer) { return nc_events(world_.handle, buffer...); });
        return events_;
    }

    // A game that also gives up its own packet format sends these to its clients.
    const std::vector<NcFrame>& frames() {
        fill(frames_, [&](auto... buffer) { return nc_frames(world_.handle, buffer...); });
        return frames_;
    }

private:
    struct World {
        NcWorld handle = 0;
        World() = default;
        World(const World&) = delete;
        World& operator=(const World&) = delete;
        ~World() { nc_world_destroy(handle); }
    };

    void flush() {
        const NcStatus status = nc_place(world_.handle, moves_.data(), moves_.size());
        moves_.clear();
        check(status);
    }

    World world_;
    NcMap map_ = 0;
    std::unordered_map<Id, NcEntity> entities_;
    std::vector<NcMove> moves_;
    std::vector<NcFound> found_;
    std::vector<NcEvent> events_;
    std::vector<NcFrame> frames_;
};
