// A game in the middle of replacing its own grid: it feeds both, and stops if they ever disagree.

#include <algorithm>
#include <cstdio>
#include <random>
#include <string>

#include "nearcast_grid.hpp"
#include "own_grid.hpp"

namespace {

constexpr int side = 8192, ticks = 100, fireball_range = 400;
constexpr Id players = 100, actors = 1000;

void expect(bool is_so, const std::string& what) {
    if (!is_so) throw std::runtime_error(what);
}

class Game {
public:
    Game() {
        for (Id id = 0; id < actors; ++id) spawn(id);
    }

    void play_tick() {
        for (Id id = 0; id < actors; ++id) {
            if (roll(200) == 0) {
                own_.remove(id);
                nearcast_.remove(id);
                spawn(id);
            } else if (roll(4) == 0) {
                walk(id);
            }
        }
        cast_fireball();
        follow_views();
        send_frames();
    }

    void report() const {
        expect(notices_ > 0 && hits_ > 0 && bytes_ > 0, "nothing happened");
        std::printf("both grids agree on %zu view changes and %zu hits; %zu bytes of frames\n", notices_, hits_, bytes_);
    }

private:
    int roll(int sides) { return static_cast<int>(random_() % sides); }

    void spawn(Id id) {
        spots_[id] = {roll(side), roll(side)};
        own_.put(id, spots_[id]);
        nearcast_.add(id, spots_[id], id < players);
        if (id < players) views_[id].clear();
    }

    void walk(Id id) {
        const auto stride = [&](int from) { return std::clamp(from + roll(129) - 64, 0, side - 1); };
        spots_[id] = {stride(spots_[id].x), stride(spots_[id].y)};
        own_.put(id, spots_[id]);
        nearcast_.move(id, spots_[id]);
    }

    void cast_fireball() {
        const Spot target = spots_[roll(actors)];
        const Ids hit = nearcast_.within(target, fireball_range);
        expect(hit == own_.within(target, fireball_range), "a fireball hits others");
        hits_ += hit.size();
    }

    void follow_views() {
        for (const NcEvent& event : nearcast_.tick()) {
            // Here the game would send its own appear and disappear packets.
            if (event.kind == NC_EVENT_KIND_VIEW_ENTER) {
                expect(views_[event.id].insert(event.other).second, "someone appeared twice");
            } else if (event.kind == NC_EVENT_KIND_VIEW_LEAVE) {
                expect(views_[event.id].erase(event.other) == 1, "someone unseen left");
            }
            ++notices_;
        }
        for (Id id = 0; id < players; ++id) {
            expect(views_[id] == own_.view(id), "player " + std::to_string(id) + " sees others");
        }
    }

    void send_frames() {
        for (const NcFrame& frame : nearcast_.frames()) {
            packet_.assign(frame.head, frame.head + frame.head_size);
            packet_.insert(packet_.end(), frame.tail, frame.tail + frame.tail_size);
            std::size_t announced = 0;
            for (int index = 3; index >= 0; --index) announced = announced << 8 | packet_.at(index);
            expect(frame.player < players && announced == packet_.size() - 4, "a frame is not whole");
            bytes_ += packet_.size();
        }
    }

    OwnGrid own_;
    NearcastGrid nearcast_{side};
    std::mt19937 random_{1};
    std::vector<Spot> spots_{actors};
    std::vector<Ids> views_{players};
    std::vector<std::uint8_t> packet_;
    std::size_t notices_ = 0, hits_ = 0, bytes_ = 0;
};

}  // namespace

int main() try {
    Game game;
    for (int tick = 0; tick < ticks; ++tick) game.play_tick();
    game.report();
} catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
}
