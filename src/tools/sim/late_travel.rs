//! A player that passes through late shards, on a schedule set by hand.

use super::script::play_script;
use crate::client::View;
use crate::engine::shard::{Moment, Shard};
use crate::{Kind, Map, MapOptions, Pos, Ride, Spawn, World};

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
fn the_riders_of_one_sent_off_just_before_its_map_closes_take_commands_and_arrive() {
    let (mut world, manual) = World::builder().by_hand().unwrap();
    let [old, new] = ["a", "b"]
        .map(|name| world.open_map(&Map::new(name, 256, 256).unwrap(), MapOptions::new()).unwrap());
    let mut shards = Vec::from_iter(manual.take_shards());
    let mut run = |world: &mut World, tick: u64| {
        for shard in &mut shards {
            shard.begin(manual.set_tick(tick));
            shard.publish();
            shard.finish();
        }
        world.tick().unwrap();
    };
    let [ferry, seated, boarding, getting_off] =
        [1, 2, 3, 4].map(|id| world.spawn(Spawn::new(id, Kind::Npc, old, Pos::new(8, 8))).unwrap());
    world.attach(seated, Ride::on(ferry)).unwrap();
    world.attach(getting_off, Ride::on(ferry)).unwrap();
    (1..20).for_each(|tick| run(&mut world, tick));

    world.attach(boarding, Ride::on(seated)).unwrap();
    world.detach(getting_off).unwrap();
    world.change_map(ferry, new, Pos::new(80, 80)).unwrap();
    world.close_map(old).unwrap();
    let maps = |world: &World| [seated, boarding, getting_off].map(|it| world.map_of(it));
    assert_eq!(maps(&world), [Some(new), Some(new), None]);
    world.set_state(boarding, b"wet").unwrap();
    (20..24).for_each(|tick| run(&mut world, tick));
    assert_eq!(maps(&world), [Some(new), Some(new), None]);
    assert_eq!(world.query(new).unwrap().state(boarding), Some(&b"wet"[..]));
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
