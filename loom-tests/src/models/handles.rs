//! Handles that are freed and given to new entities, or kept for those in other worlds.

use std::sync::Arc;

use nearcast::Kind::{Npc, Player};
use nearcast::probe::{Routes, handle_of, has_ended, take_entity};
use nearcast::{Error, Ride, Spawn};

use super::outcomes::Outcomes;
use super::plain::Plain;
use super::table::Told::{Appear, Gone};
use super::table::{at, model};
use super::{explore, spawn};

#[test]
fn each_freed_handle_is_taken_once_and_after_its_last_use() {
    explore(Some(3), || {
        let routes = Arc::new(Routes::default());
        (1..=3).for_each(|handle| routes.open(handle));
        let uses = Arc::new([0; 4].map(Plain::new));
        let shards = [&[1, 2][..], &[3]].map(|handles| {
            let (routes, uses) = (Arc::clone(&routes), Arc::clone(&uses));
            spawn(move || {
                for &handle in handles {
                    uses[handle as usize].write(1);
                    routes.free(handle);
                }
            })
        });
        let reuse = |handle: u32| {
            routes.open(handle);
            let uses = &uses[handle as usize];
            uses.write(uses.read() + 1);
        };
        routes.take_freed().for_each(reuse);
        shards.into_iter().for_each(|shard| shard.join().unwrap());
        routes.take_freed().for_each(reuse);
        assert_eq!(uses.each_ref().map(Plain::read), [0, 2, 2, 2]);
    });
}

#[test]
fn a_client_tells_a_handles_new_holder_from_its_last() {
    static HANDLE: Outcomes = Outcomes::new();
    model(2, 1, |table| {
        let ([watcher, old], map) = (table.seat([(Player, 150), (Npc, 120)]), table.map);
        table.world.despawn(old).unwrap();
        table.race([1, 1], |world| {
            let new = world.spawn(Spawn::new(3, Npc, map, at(136))).unwrap();
            HANDLE.note(if handle_of(new) == handle_of(old) { "reused" } else { "fresh" });
            assert!(matches!(world.place(old, at(140)), Err(Error::UnknownEntity { .. })));
        });
        assert!(matches!(table.told(watcher), [Gone(2), Appear(3)] | [Appear(3), Gone(2)]));
        assert_eq!(table.view(watcher), [(1, 150), (3, 136)]);
        assert_eq!(table.census(), [(1, 150), (3, 136)]);
    });
    HANDLE.assert_are(["fresh", "reused"]);
}

#[test]
fn a_late_command_never_reaches_its_handles_next_holder() {
    static COMMAND: Outcomes = Outcomes::new();
    model(1, 3, |table| {
        let [old] = table.seat([(Npc, 100)]);
        let sender = table.meanwhile(move |world| world.place(old, at(110)));
        table.world.despawn(old).unwrap();
        table.step();
        table.world.spawn(Spawn::new(2, Npc, table.map, at(20))).unwrap();
        let sent = sender.join().unwrap();
        table.step();
        assert_eq!(table.census(), [(2, 20)]);
        COMMAND.note(match (sent, &table.take_refusals()[..]) {
            (Ok(()), []) => "applied",
            (Ok(()), [(1, Error::UnknownEntity { .. })]) => "refused by the shard",
            (Err(Error::UnknownEntity { .. }), []) => "refused at once",
            other => panic!("{other:?}"),
        });
        assert!(matches!(table.next_handles(), [1 | 2]), "a handle was never freed");
    });
    COMMAND.assert_are(["applied", "refused at once", "refused by the shard"]);
}

/// The sender is the thread that would park the handle, so it would wait for ever on the mark.
#[test]
fn a_rider_that_goes_abroad_holds_up_no_sender_and_never_seems_ended() {
    static COMMAND: Outcomes = Outcomes::new();
    model(1, 2, |table| {
        let [horse, rider] = table.seat([(Npc, 100), (Npc, 100)]);
        table.world.attach(rider, Ride::on(horse)).unwrap();
        table.step();
        take_entity(&mut table.world, horse).unwrap();
        let mut sent = Ok(());
        table.race([1, 0], |world| {
            sent = world.set_state(rider, &[1]);
            assert!(!has_ended(world, rider) && !has_ended(world, horse));
        });
        COMMAND.note(match (sent, &table.take_refusals()[..]) {
            (Ok(()), [(2, Error::UnknownEntity { .. })]) => "refused by the shard",
            (Err(Error::UnknownEntity { .. }), []) => "refused at once",
            other => panic!("{other:?}"),
        });
        assert_eq!(table.census(), []);
        assert!(matches!(table.world.set_state(rider, &[2]), Err(Error::UnknownEntity { .. })));
        assert!(!has_ended(&table.world, rider) && !has_ended(&table.world, horse));
        assert_eq!(table.next_handles(), [3], "a kept handle was given out");
    });
    COMMAND.assert_are(["refused at once", "refused by the shard"]);
}
