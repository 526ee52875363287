//! Entities that change map, and maps that close, while shards and the game go on.

use nearcast::Kind::{Npc, Player};
use nearcast::{Audience, Entity, Error, MapId, Spawn};

use super::outcomes::Outcomes;
use super::table::Told::{Enter, Message};
use super::table::{Table, at, model, run};

/// Opens a second map, with an NPC whose id is 1.
fn cellar_with_npc(table: &mut Table, strips: u32, y: i32) -> (MapId, Entity) {
    let cellar = table.open("cellar", strips);
    let npc = table.world.spawn(Spawn::new(1, Npc, cellar, at(y))).unwrap();
    table.step();
    (cellar, npc)
}

#[test]
fn commands_that_race_a_change_of_map_apply_once_and_in_order() {
    model(1, 3, |table| {
        let cellar = table.open("cellar", 1);
        let [player] = table.seat([(Player, 100)]);
        table.world.change_map(player, cellar, at(20)).unwrap();
        table.race([1, 0], |world| {
            world.send(Audience::Player(player), &[1]).unwrap();
            world.place(player, at(24)).unwrap();
            world.send(Audience::Player(player), &[2]).unwrap();
        });
        assert_eq!(table.told(player), [Enter, Message(1), Message(2)]);
        assert_eq!(table.view(player), [(1, 24)]);
        assert_eq!((table.world.map_of(player), table.census()), (Some(cellar), vec![]));
    });
}

#[test]
fn a_players_ticks_keep_rising_when_it_changes_to_a_map_that_is_late() {
    model(1, 3, |table| {
        let cellar = table.open("cellar", 1);
        let [player] = table.seat([(Player, 100)]);
        table.world.send(Audience::Player(player), &[1]).unwrap();
        run(&mut table.shards[0], table.tick + 1);
        table.world.change_map(player, cellar, at(20)).unwrap();
        table.race([1, 1], |_| ());
        assert_eq!(table.told(player), [Message(1), Enter]);
        assert_eq!(table.view(player), [(1, 20)]);
    });
}

#[test]
fn a_spawn_that_races_a_maps_closing_is_refused_or_goes_with_the_map() {
    static SPAWN: Outcomes = Outcomes::new();
    model(1, 3, |table| {
        let cellar = table.open("cellar", 1);
        let spawner = table.meanwhile(move |world| world.spawn(Spawn::new(1, Npc, cellar, at(20))));
        table.world.close_map(cellar).unwrap();
        table.step_unread();
        SPAWN.note(match spawner.join().unwrap() {
            Ok(_) => "went with the map",
            Err(Error::UnknownMap) => "refused",
            Err(other) => panic!("{other}"),
        });
        table.step();
        assert_eq!((table.shards.len(), table.world.entity(1)), (1, None));
        assert_eq!(table.next_handles(), [1], "a handle was never freed");
    });
    SPAWN.assert_are(["refused", "went with the map"]);
}

#[test]
fn an_entity_bound_for_a_closing_map_stays_or_goes_with_the_map() {
    static ENTITY: Outcomes = Outcomes::new();
    model(1, 3, |table| {
        let cellar = table.open("cellar", 1);
        let [npc] = table.seat([(Npc, 100)]);
        table.world.change_map(npc, cellar, at(20)).unwrap();
        table.race([1, 1], |world| world.close_map(cellar).unwrap());
        assert_eq!(table.shards.len(), 1, "the closed map's shard is not done");
        ENTITY.note(
            match (&table.take_refusals()[..], &table.census()[..], table.next_handles()) {
                ([(1, Error::UnknownMap)], [(1, 100)], [2]) => "stayed",
                ([], [], [1]) => "went with the map",
                other => panic!("{other:?}"),
            },
        );
    });
    ENTITY.assert_are(["stayed", "went with the map"]);
}

#[test]
fn a_command_that_outlasts_its_map_is_refused_though_another_map_takes_its_place() {
    static COMMAND: Outcomes = Outcomes::new();
    model(1, 3, |table| {
        let (cellar, npc) = cellar_with_npc(table, 2, 150);
        let sender = table.meanwhile(move |world| world.place(npc, at(154)));
        table.world.close_map(cellar).unwrap();
        table.step();
        table.open("attic", 1);
        let sent = sender.join().unwrap();
        table.step();
        COMMAND.note(match (sent, &table.take_refusals()[..]) {
            (Ok(()), []) => "applied",
            (Ok(()), [(1, Error::UnknownEntity { .. })]) => "refused by the shard",
            (Err(Error::UnknownEntity { .. }), []) => "refused at once",
            other => panic!("{other:?}"),
        });
        assert_eq!(table.shards.len(), 2, "the closed map's shards are not done");
        assert_eq!(table.next_handles(), [1], "a handle was never freed");
    });
    COMMAND.assert_are(["applied", "refused at once", "refused by the shard"]);
}

#[test]
fn an_entity_sent_off_just_before_its_map_closes_arrives_and_takes_commands_meanwhile() {
    model(1, 3, |table| {
        let ((cellar, npc), map) = (cellar_with_npc(table, 1, 100), table.map);
        table.race([0, 2], |world| {
            world.change_map(npc, map, at(20)).unwrap();
            world.close_map(cellar).unwrap();
            assert_eq!(world.map_of(npc), Some(map));
            world.place(npc, at(24)).unwrap();
        });
        assert_eq!((table.take_refusals(), table.census()), (vec![], vec![(1, 24)]));
        assert_eq!(table.shards.len(), 1, "the closed map's shard is not done");
    });
}

#[test]
fn an_entity_sent_off_in_the_middle_of_its_maps_last_tick_arrives() {
    model(1, 2, |table| {
        let ((cellar, npc), map) = (cellar_with_npc(table, 1, 100), table.map);
        let shard = &mut table.shards[1];
        shard.begin(shard.finished_tick() + 1);
        table.world.change_map(npc, map, at(20)).unwrap();
        table.world.close_map(cellar).unwrap();
        shard.publish();
        shard.finish();
        table.race([1, 1], |world| world.place(npc, at(24)).unwrap());
        assert_eq!((table.take_refusals(), table.census()), (vec![], vec![(1, 24)]));
    });
}

#[test]
fn an_id_has_one_holder_when_it_is_reused_as_its_last_leaves_a_closing_map() {
    static HOLDER: Outcomes = Outcomes::new();
    model(1, 3, |table| {
        let ((cellar, npc), map) = (cellar_with_npc(table, 1, 100), table.map);
        table.world.change_map(npc, map, at(20)).unwrap();
        table.world.place(npc, at(24)).unwrap();
        let mut spawned = None;
        table.race([0, 1], |world| {
            world.close_map(cellar).unwrap();
            spawned = Some(world.spawn(Spawn::new(1, Npc, map, at(40))));
        });
        let (refusals, census) = (table.take_refusals(), table.census());
        HOLDER.note(match (spawned.unwrap(), &census[..], &refusals[..], table.next_handles()) {
            (Ok(_), [(1, 40)], [(1, Error::UnknownEntity { .. })], [1]) => "the new entity",
            (Err(Error::DuplicateId { .. }), [(1, 24)], [], [2]) => "the one that left",
            other => panic!("{other:?}"),
        });
        assert_eq!(table.shards.len(), 1, "the closed map's shard is not done");
    });
    HOLDER.assert_are(["the new entity", "the one that left"]);
}

#[test]
fn a_spawn_that_waits_for_its_id_goes_with_its_map_when_the_id_is_reused_again() {
    model(1, 3, |table| {
        let (cellar, map) = (table.open("cellar", 1), table.map);
        let [first] = table.seat([(Npc, 100)]);
        table.world.despawn(first).unwrap();
        table.world.spawn(Spawn::new(1, Npc, cellar, at(20))).unwrap();
        table.race([0, 2], |world| {
            world.close_map(cellar).unwrap();
            world.spawn(Spawn::new(1, Npc, map, at(40))).unwrap();
        });
        assert_eq!((table.shards.len(), table.census()), (1, vec![(1, 40)]));
        assert_eq!(table.next_handles(), [1, 2], "a handle was never freed");
    });
}
