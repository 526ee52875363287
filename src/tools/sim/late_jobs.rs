//! Thieves that stall before they have made their frames, and shards that lag, on schedules set by hand.

use std::time::Duration;

use crate::client::View;
use crate::engine::shard::{Job, JobSize, Shard};
use crate::engine::view::Composer;
use crate::world::ManualDriver;
use crate::{Audience, Entity, Kind, Map, MapId, MapOptions, Pos, Sight, Spawn, World};

/// Three players with the ids from 0, each with a job to itself, and an NPC that all of them see.
struct Square {
    world: World,
    maps: [MapId; 2],
    manual: ManualDriver,
    shards: Vec<Box<Shard>>,
    tick: u64,
    players: [Entity; 3],
    npc: Entity,
    views: [View; 3],
    /// The first byte of each message that each has had.
    heard: [Vec<u8>; 3],
    stolen: Option<Box<Job>>,
}

impl Square {
    fn new() -> Square {
        let builder = World::builder().checksum_every(1).jobs(JobSize::TINY);
        let (mut world, manual) = builder.by_hand().unwrap();
        let maps = [("here", 2), ("there", 1)].map(|(name, shards)| {
            let options = MapOptions::new().sight(Sight::new((64, 64), (3, 3))).shards(shards);
            world.open_map(&Map::new(name, 256, 256).unwrap(), options).unwrap()
        });
        let mut spawn = |id, kind| {
            world.spawn(Spawn::new(id, kind, maps[0], Pos::new(8 + 64 * id as i32, 8))).unwrap()
        };
        let (players, npc) = ([0, 1, 2].map(|id| spawn(id, Kind::Player)), spawn(3, Kind::Npc));
        let (shards, views) = (manual.take_shards().collect(), [0; 3].map(|_| View::new()));
        let heard = Default::default();
        let mut square = Square {
            world,
            maps,
            manual,
            shards,
            tick: 0,
            players,
            npc,
            views,
            heard,
            stolen: None,
        };
        square.run(false);
        square
    }

    /// One tick, in which the NPC steps to the tick's own height. The first player's job may be stolen.
    fn run(&mut self, steals: bool) {
        self.run_unread(steals);
        self.read();
    }

    fn run_unread(&mut self, steals: bool) {
        self.tick += 1;
        self.world.place(self.npc, Pos::new(200, 8 + self.tick as i32 % 100)).unwrap();
        for shard in &mut self.shards {
            shard.begin(self.manual.set_tick(self.tick));
            shard.publish();
        }
        for shard in &mut self.shards {
            let mut jobs = Vec::new();
            shard.make_frames(&mut Composer::default(), &mut |job| jobs.push(job));
            if steals && self.stolen.is_none() {
                self.stolen = Some(jobs.remove(0));
            }
            jobs.into_iter().for_each(run_job);
            shard.end_tick();
        }
    }

    fn read(&mut self) {
        self.world.tick().unwrap();
        for frame in self.world.frames() {
            let player = frame.player() as usize;
            let update = self.views[player].apply(&frame.parts().concat()).unwrap();
            self.heard[player].extend(update.messages.iter().map(|message| message.bytes[0]));
        }
    }

    fn end_stall(&mut self) {
        run_job(self.stolen.take().unwrap());
    }

    fn send(&mut self, to: Audience, byte: u8) {
        self.world.send(to, &[byte]).unwrap();
    }

    /// The tick in which the NPC was where each client has it.
    fn seen_ticks(&self) -> [Option<u64>; 3] {
        let npc = |view: &View| view.entities().find(|it| it.id == 3).map(|it| it.pos.y as u64 - 8);
        self.views.each_ref().map(npc)
    }
}

fn run_job(mut job: Box<Job>) {
    job.run(&mut Composer::default());
    job.go_home(0);
}

#[test]
fn a_stalled_thief_delays_only_its_jobs_viewers_who_then_miss_nothing() {
    for is_capped in [false, true] {
        let mut square = Square::new();
        let (player, map) = (square.players[0], square.maps[0]);
        square.world.set_cap(player, is_capped.then_some(30)).unwrap();
        square.run(false);
        square.send(Audience::Map(map), 1);
        square.run(true);
        square.send(Audience::Player(player), 2);
        square.send(Audience::Viewers(square.npc), 3);
        square.run(false);
        square.send(Audience::Map(map), 4);
        square.world.place(player, Pos::new(8, 200)).unwrap();
        square.run(false);
        assert_eq!(square.seen_ticks(), [2, 5, 5].map(Some));
        assert_eq!(square.views[1].entities().find(|it| it.id == 0).unwrap().pos.y, 200);
        assert_eq!(square.world.owner_of(player).unwrap().strip, 0, "it waits for its frame");

        square.end_stall();
        square.run(false);
        assert_eq!(square.seen_ticks(), [Some(6); 3]);
        assert_eq!(square.heard, [vec![1, 2, 3, 4], vec![1, 3, 4], vec![1, 3, 4]]);
        square.run(false);
        assert_eq!(square.world.owner_of(player).unwrap().strip, 1);
        assert_eq!(square.seen_ticks(), [Some(7); 3]);
    }
}

#[test]
fn answers_and_terrain_under_way_outlast_a_thiefs_stall() {
    use crate::engine::view::Errand;
    use crate::{Mode, Step, Tile, TileClass, Wants};
    let mut square = Square::new();
    let player = square.players[0];
    let step = |x, number| Step::new(Mode::Walk, Pos::new(x, 8)).number(number);
    square.world.set_wants(player, Wants::PREDICTION | Wants::TERRAIN).unwrap();
    // 16 bytes a frame, so that most frames end within a piece.
    square.world.set_budget(player, Some(100)).unwrap();
    square.world.run_errand(player, Errand::Terrain([0; 20].into())).unwrap();
    square.run(false);
    square.world.step(player, step(9, 1)).unwrap();
    square.run(true);
    square.world.step(player, step(10, 2)).unwrap();
    square.world.set_crosses(player, TileClass::Water).unwrap();
    square.run(false);
    square.end_stall();
    square.run(false);
    let view = &square.views[0];
    assert_eq!((view.update().answered, view.me().unwrap().pos.x), (Some(2), 10));
    assert_eq!(view.step_rules().crosses, TileClass::Water.into());
    assert_eq!(view.class_at(Tile::new(7, 7)), Some(TileClass::Ground));
    let mut pieces = 32 / 6;
    for _ in 0..6 {
        square.run(false);
        pieces += square.views[0].update().pieces.len();
    }
    assert_eq!(pieces, 20);
}

#[test]
fn a_player_refreshed_or_despawned_during_a_thiefs_stall_hears_each_message_once() {
    for (is_capped, is_despawned) in [(false, false), (false, true), (true, false), (true, true)] {
        let mut square = Square::new();
        let (player, map) = (square.players[0], square.maps[0]);
        square.world.set_cap(player, is_capped.then_some(30)).unwrap();
        square.run(false);
        square.send(Audience::Map(map), 1);
        square.run(true);
        square.send(Audience::Map(map), 2);
        square.run(false);
        square.send(Audience::Player(player), 3);
        let done =
            if is_despawned { square.world.despawn(player) } else { square.world.refresh(player) };
        done.unwrap();
        square.run(false);
        square.end_stall();
        (0..2).for_each(|_| square.run(false));
        assert_eq!(square.heard[0], [1, 2, 3], "capped {is_capped}, despawned {is_despawned}");
    }
}

#[test]
fn limits_from_before_and_during_a_thiefs_stall_both_hold_after_it() {
    let mut square = Square::new();
    square.world.set_cap(square.players[0], Some(1)).unwrap();
    square.run(true);
    square.world.set_detail(square.players[0], true).unwrap();
    square.run(false);
    square.end_stall();
    square.run(false);
    assert_eq!(Vec::from_iter(square.views[0].entities().map(|it| it.id)), [1]);

    square.run(true);
    square.world.set_cap(square.players[0], Some(2)).unwrap();
    square.run(false);
    square.end_stall();
    square.run(false);
    assert_eq!(square.views[0].entities().count(), 2);
}

#[test]
fn an_overdue_frame_comes_before_those_of_the_next_map_or_the_ids_next_holder() {
    for changes_map in [false, true] {
        let mut square = Square::new();
        let (player, there, pos) = (square.players[0], square.maps[1], Pos::new(40, 40));
        square.send(Audience::Player(player), 1);
        square.run(true);
        square.send(Audience::Player(player), 2);
        if changes_map {
            square.world.change_map(player, there, pos).unwrap();
        } else {
            square.world.despawn(player).unwrap();
            square.world.spawn(Spawn::new(0, Kind::Player, there, pos)).unwrap();
        }
        (0..4).for_each(|_| square.run(false));
        assert!(square.views[1].entities().all(|it| it.id != 0), "the others see it go at once");
        assert_eq!(square.views[0].tick(), 1);

        square.end_stall();
        (0..4).for_each(|_| square.run(false));
        assert_eq!(square.heard[0], [1, 2]);
        assert_eq!((square.views[0].me().unwrap().pos, square.seen_ticks()[0]), (pos, None));
    }
}

#[test]
fn an_overdue_frame_that_finds_its_outlet_full_is_followed_by_a_fresh_view_or_by_nothing() {
    for is_despawned in [false, true] {
        let mut square = Square::new();
        let player = square.players[0];
        square.run(true);
        // The other two jobs just fill the outlet, so the shard does not know yet that it is full.
        (0..8192 / 2).for_each(|_| square.run_unread(false));
        square.send(Audience::Player(player), 1);
        square.end_stall();
        if is_despawned {
            square.world.despawn(player).unwrap();
        }
        square.read();
        let now = square.tick % 100;
        assert_eq!(square.seen_ticks(), [1, now, now].map(Some));

        (0..3).for_each(|_| square.run(false));
        let now = square.tick % 100;
        let first = if is_despawned { 1 } else { now };
        assert_eq!(square.seen_ticks(), [first, now, now].map(Some));
        assert_eq!(square.heard[0], if is_despawned { vec![] } else { vec![1] });
    }
}

#[test]
fn a_pin_whose_handle_has_a_new_holder_before_the_thief_goes_on_leaves_the_view() {
    for is_capped in [false, true] {
        let mut square = Square::new();
        let (player, map) = (square.players[0], square.maps[0]);
        let hidden = |id| Spawn::new(id, Kind::Npc, map, Pos::new(90, 20)).layers(2, 2);
        let pinned = square.world.spawn(hidden(4)).unwrap();
        square.world.pin(player, pinned, true).unwrap();
        square.world.set_cap(player, is_capped.then_some(2)).unwrap();
        square.run(false);
        let holds_hidden = |square: &Square| square.views[0].entities().any(|it| it.id >= 4);
        assert!(holds_hidden(&square));

        square.world.set_state(pinned, b"new").unwrap();
        square.run(true);
        square.world.despawn(pinned).unwrap();
        let heir = (5..40).find(|&id| {
            square.run(false);
            square.world.spawn(hidden(id)).unwrap().handle == pinned.handle
        });
        assert!(heir.is_some());
        square.send(Audience::Map(map), 1);
        square.run(false);
        square.end_stall();
        square.run(false);
        assert!(!holds_hidden(&square));
        assert_eq!(square.heard[0], [1]);
    }
}

#[test]
fn only_its_neighbours_wait_for_a_shard_that_lags_and_none_for_one_that_would_come_too_late() {
    let (mut world, manual) = World::builder().by_hand().unwrap();
    let options = MapOptions::new().sight(Sight::new((64, 64), (1, 1))).shards(4);
    world.open_map(&Map::new("strips", 64, 512).unwrap(), options).unwrap();
    let (mut shards, mut tick) = (Vec::from_iter(manual.take_shards()), 0);
    // Who would wait for the first shard, after it has been so many ms late so many times.
    let mut waiters = |ms, times| {
        (0..times).for_each(|_| shards[0].note_delay(Duration::from_millis(ms)));
        tick += 1;
        for shard in shards.iter_mut().skip(1) {
            shard.begin(manual.set_tick(tick));
            shard.publish();
        }
        let waiters = Vec::from_iter((1..4).filter(|&strip| !shards[strip].is_met()));
        shards[0].begin(manual.set_tick(tick));
        shards[0].publish();
        shards.iter_mut().for_each(|shard| shard.finish());
        waiters
    };
    assert_eq!(waiters(2, 4), [1, 2, 3]);
    assert_eq!(waiters(15, 3), [1, 2, 3]);
    assert_eq!(waiters(15, 1), [1]);
    assert_eq!(waiters(30, 4), [0; 0]);
    assert_eq!(waiters(0, 1), [1, 2, 3]);
}
