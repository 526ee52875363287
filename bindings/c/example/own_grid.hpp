// The kind of grid that a game starts out with: a set of ids for each block, and a view that is
// worked out afresh whenever it is needed.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>

using Id = std::uint64_t;
using Ids = std::set<Id>;

struct Spot {
    int x, y;
};

class OwnGrid {
public:
    static constexpr int block = 256;
    static constexpr int radius = 2;

    void put(Id id, Spot at) {
        remove(id);
        spots_[id] = at;
        blocks_[block_of(at)].insert(id);
    }

    void remove(Id id) {
        if (auto held = spots_.find(id); held != spots_.end()) {
            blocks_[block_of(held->second)].erase(id);
            spots_.erase(held);
        }
    }

    Ids view(Id viewer) const {
        Ids seen = around(spots_.at(viewer), radius);
        seen.erase(viewer);
        return seen;
    }

    Ids within(Spot centre, int range) const {
        Ids hit;
        for (Id id : around(centre, range / block + 1)) {
            const std::int64_t dx = spots_.at(id).x - centre.x, dy = spots_.at(id).y - centre.y;
            if (dx * dx + dy * dy <= std::int64_t{range} * range) hit.insert(id);
        }
        return hit;
    }

private:
    using Block = std::pair<int, int>;

    static Block block_of(Spot at) { return {at.x / block, at.y / block}; }

    Ids around(Spot at, int blocks) const {
        Ids found;
        const auto [column, row] = block_of(at);
        for (int x = column - blocks; x <= column + blocks; ++x) {
            for (int y = row - blocks; y <= row + blocks; ++y) {
                if (auto held = blocks_.find({x, y}); held != blocks_.end()) {
                    found.insert(held->second.begin(), held->second.end());
                }
            }
        }
        return found;
    }

    std::map<Id, Spot> spots_;
    std::map<Block, Ids> blocks_;
};
