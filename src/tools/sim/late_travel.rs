//! A player that passes through late shards, on a schedule set by hand.

use crate::client::View;
use crate::engine::shard::{Moment, Shard};
use crate::{Kind, Map, MapOptions, Pos, Spawn, World};

#[test]
fn a_player_passed_on_by_a_late_shard_gets_no_tick_twice() {
    let (mut world, manual) = World::builder().by_hand().unwrap();
    let maps = ["a", "b", "c"]
        .map(|name| world.open_map(&Map::new(name, 256, 256).unwrap(), MapOptions::new()).unwrap());
    let mut shards = Vec::from_iter(manual.take_shards());
    let (mut view, pos) = (View::new(), Pos::new(8, 8));
    let mut run = |world: &mut World, shard: &mut Shard, now: Moment| {
        shard.begin(now);
        shard.publish();
        shard.finish();
        assert_eq!(world.tick().unwrap(), []);
        let apply = |frame: crate::Frame<'_>| {
            view.apply(&frame.parts().concat()).unwrap();
            view.tick()
        };
        world.frames().map(apply).last()
    };
    let player = world.spawn(Spawn::new(1, Kind::Player, maps[0], pos)).unwrap();
    // The last shard reads the clock here, and then stalls.
    let stale = manual.set_tick(5);
    assert_eq!(run(&mut world, &mut shards[0], stale), Some(5));

    world.change_map(player, maps[1], pos).unwrap();
    world.change_map(player, maps[2], pos).unwrap();
    let now = manual.set_tick(6);
    assert_eq!(run(&mut world, &mut shards[0], now), None);
    assert_eq!(run(&mut world, &mut shards[1], now), None);
    assert_eq!(run(&mut world, &mut shards[2], stale), None);
    assert_eq!(run(&mut world, &mut shards[2], now), Some(6));
}
