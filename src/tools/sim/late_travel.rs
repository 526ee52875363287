//! A player that passes through late shards, on a schedule set by hand.

use super::script::play_script;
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

#[test]
fn a_player_refreshed_or_despawned_as_it_changes_shard_hears_a_message_once() {
    let start = r#"
{"op":"sim","players":10,"ids":48,"checksum_every":1,"maps":[{"tiles":[11,13],"block":[64,64],"radius":[2,2],"margin":0,"shards":3,"queue":256,"is_safe":false}]}
{"op":"spawn","map":"0","id":8,"kind":"player","x":170,"y":109,"walk":160,"run":320,"state":"s2"}
{"op":"send","map":"0","bytes":"418"}
{"op":"late","map":0,"shard":0,"ticks":1}
{"op":"tick"}
{"op":"late","map":0,"shard":1,"ticks":16}
{"op":"seams","map":"0","y":[-82,330]}
{"op":"tick"}
"#;
    for op in ["refresh", "despawn"] {
        let script = format!("{start}{{\"op\":\"{op}\",\"id\":8}}\n{{\"op\":\"rest\"}}");
        let outcome = play_script(&script).unwrap().map(|tally| tally.messages);
        assert_eq!(outcome.map_err(|fault| fault.to_string()), Ok(1), "{op}");
    }
}

#[test]
fn a_late_shards_player_hears_no_last_words_of_an_entity_that_it_never_held() {
    let script = r#"
{"op":"sim","players":6,"ids":72,"checksum_every":1,"maps":[{"tiles":[7,21],"block":[64,64],"radius":[2,2],"margin":0,"shards":3,"queue":256,"is_safe":true}]}
{"op":"spawn","map":"0","id":2,"kind":"player","x":58,"y":164,"walk":160,"run":320}
{"op":"tick"}
{"op":"late","map":0,"shard":0,"ticks":2}
{"op":"spawn","map":"0","id":13,"kind":"npc","x":54,"y":300,"walk":160,"run":320}
{"op":"tick"}
{"op":"send","viewers":13,"bytes":"92"}
{"op":"despawn","id":13}
{"op":"rest"}
"#;
    let outcome = play_script(script).unwrap().map(|tally| tally.messages);
    assert_eq!(outcome.map_err(|fault| fault.to_string()), Ok(0));
}
