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

#[test]
fn a_save_keeps_a_travellers_pin_on_one_that_is_despawned_after_the_cut() {
    let script = r#"
{"op":"sim","players":3,"ids":3,"checksum_every":1,"maps":[{"tiles":[11,18],"block":[64,64],"radius":[2,2],"margin":0,"shards":1,"queue":256,"is_safe":true},{"tiles":[12,10],"block":[64,64],"radius":[1,1],"margin":0,"shards":1,"queue":256,"is_safe":false}]}
{"op":"spawn","map":"1","id":2,"kind":"player","x":99,"y":90,"walk":160,"run":320}
{"op":"spawn","map":"0","id":1,"kind":"player","x":12,"y":4,"walk":160,"run":320}
{"op":"spawn","map":"1","id":0,"kind":"player","x":189,"y":247,"walk":160,"run":320}
{"op":"teleport","map":"0","id":2,"x":118,"y":111}
{"op":"pin","viewer":2,"id":1,"on":true}
{"op":"pin","viewer":2,"id":0,"on":true}
{"op":"save"}
{"op":"despawn","id":1}
{"op":"rest"}
"#;
    let outcome = play_script(script).unwrap().map(|tally| tally.saves);
    assert_eq!(outcome.map_err(|fault| fault.to_string()), Ok(1));
}

#[test]
fn a_save_has_the_step_of_a_rider_whose_carrier_is_between_two_shards() {
    let script = r#"
{"op":"sim","players":7,"ids":20,"checksum_every":3,"has_jobs":false,"maps":[{"tiles":[12,13],"block":[64,64],"radius":[2,2],"margin":0,"shards":1,"queue":256,"is_safe":false,"has_wall":false,"has_poses":false},{"tiles":[11,15],"block":[64,64],"radius":[1,1],"margin":0,"shards":5,"queue":2,"is_safe":true,"has_wall":false,"has_poses":true},{"tiles":[10,20],"block":[48,24],"radius":[1,4],"margin":20,"shards":4,"queue":256,"is_safe":false,"has_wall":false,"has_poses":true}]}
{"op":"spawn","map":"2","id":6,"kind":"player","x":147,"y":259,"walk":160,"run":320}
{"op":"spawn","map":"2","id":7,"kind":"npc","x":80,"y":290,"walk":160,"run":320,"state":"s6","z":35,"yaw":0}
{"op":"step","id":7,"x":86,"y":278,"dir":1,"speed":0,"z":30}
{"op":"run","map":2,"shard":0,"phase":"finish"}
{"op":"attach","id":6,"to":7,"dx":-18,"dy":53,"steers":true}
{"op":"tick"}
{"op":"run","map":2,"shard":1,"phase":"finish"}
{"op":"tick"}
{"op":"late","map":2,"shard":1,"ticks":4}
{"op":"place","id":7,"x":131,"y":266,"z":-45,"yaw":186.66}
{"op":"move","id":7,"x":156,"y":95,"mode":"teleport","face":"jump","speed":200,"z":63}
{"op":"tick"}
{"op":"watch","id":6,"on":true,"range":0,"kinds":["monster"]}
{"op":"tick"}
{"op":"run","map":2,"shard":1,"phase":"publish"}
{"op":"step","id":6,"x":141,"y":147,"speed":0,"z":62,"yaw":97.73}
{"op":"save"}
{"op":"tick"}
{"op":"tick"}
{"op":"run","map":2,"shard":3,"phase":"finish"}
{"op":"rest"}
"#;
    let outcome = play_script(script).unwrap().map(|tally| tally.saves);
    assert_eq!(outcome.map_err(|fault| fault.to_string()), Ok(1));
}

#[test]
fn a_save_has_what_befell_a_riders_carrier_between_two_shards() {
    let despawned = r#"
{"op":"sim","players":5,"ids":72,"checksum_every":1,"has_jobs":true,"maps":[{"tiles":[13,13],"block":[48,24],"radius":[1,4],"margin":8,"shards":3,"queue":256,"is_safe":true,"has_wall":true,"has_poses":false}]}
{"op":"spawn","map":"0","id":19,"kind":"monster","x":45,"y":328,"walk":160,"run":320,"crosses":["ground","wall","water","pit","lava","thicket"],"body":47,"respawn_ms":200}
{"op":"seams","map":"0","y":[272,82]}
{"op":"spawn","map":"0","id":18,"kind":"item","x":138,"y":105,"walk":160,"run":320,"in":2}
{"op":"teleport","map":"0","id":19,"x":37,"y":178,"z":43,"yaw":159.31}
{"op":"run","map":0,"shard":1,"phase":"finish"}
{"op":"attach","id":18,"to":19,"dx":-9,"dy":58,"steers":true}
{"op":"tick"}
{"op":"tick"}
{"op":"seams","map":"0","y":[272,233]}
{"op":"run","map":0,"shard":1,"phase":"publish"}
{"op":"despawn","id":19}
{"op":"spawn","map":"0","id":19,"kind":"npc","x":14,"y":158,"walk":160,"run":320,"z":-56,"yaw":279.27}
{"op":"save"}
{"op":"rest"}
"#;
    let teleported = r#"
{"op":"sim","players":6,"ids":48,"checksum_every":3,"has_jobs":true,"maps":[{"tiles":[7,12],"block":[64,64],"radius":[2,2],"margin":8,"shards":5,"queue":2,"is_safe":true,"has_wall":false,"has_poses":true},{"tiles":[7,11],"block":[64,64],"radius":[1,1],"margin":0,"shards":1,"queue":8,"is_safe":false,"has_wall":true,"has_poses":true},{"tiles":[11,13],"block":[48,24],"radius":[1,4],"margin":0,"shards":2,"queue":256,"is_safe":false,"has_wall":false,"has_poses":false}]}
{"op":"spawn","map":"2","id":29,"kind":"npc","x":93,"y":415,"walk":160,"run":320,"state":"s17","z":40,"yaw":0}
{"op":"place","id":29,"x":54,"y":406,"z":-35}
{"op":"spawn","map":"2","id":42,"kind":"npc","x":136,"y":182,"walk":160,"run":320,"state":"s29...","z":0,"yaw":29.15}
{"op":"seams","map":"2","y":[601]}
{"op":"tick"}
{"op":"attach","id":29,"to":42,"dx":-4,"dy":-7,"steers":true}
{"op":"tick"}
{"op":"late","map":2,"shard":0,"ticks":2}
{"op":"seams","map":"2","y":[-140]}
{"op":"run","map":2,"shard":0,"phase":"publish"}
{"op":"tick"}
{"op":"teleport","map":"0","id":42,"x":94,"y":112,"yaw":130.06}
{"op":"save"}
{"op":"tick"}
{"op":"tick"}
{"op":"run","map":0,"shard":3,"phase":"finish"}
{"op":"rest"}
"#;
    for script in [despawned, teleported] {
        let outcome = play_script(script).unwrap().map(|tally| tally.saves);
        assert_eq!(outcome.map_err(|fault| fault.to_string()), Ok(1));
    }
}
