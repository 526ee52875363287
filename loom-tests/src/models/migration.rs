//! Whole shards behind the real `World`, racing each other and the game.

use nearcast::Kind::{Npc, Player};
use nearcast::{Audience, Ride, Spawn};

use super::spawn;
use super::table::Told::{Appear, Gone, Message};
use super::table::{at, model, run};

#[test]
fn an_entity_that_crosses_a_seam_stays_in_view_on_both_sides() {
    model(2, 1, |table| {
        let [above, below, walker] = table.seat([(Player, 100), (Player, 150), (Npc, 120)]);
        table.world.place(walker, at(136)).unwrap();
        table.race([1, 2], |_| ());
        for watcher in [above, below] {
            assert_eq!(table.told(watcher), []);
            assert_eq!(table.view(watcher), [(1, 100), (2, 150), (3, 136)]);
        }
        assert_eq!(table.census(), [(1, 100), (2, 150), (3, 136)]);
        assert_eq!(table.strip_of(walker), Some(1));
    });
}

#[test]
fn two_players_that_cross_in_opposite_directions_keep_each_other_in_view() {
    model(2, 1, |table| {
        let [down, up] = table.seat([(Player, 120), (Player, 136)]);
        table.world.place_all(&[(down, at(140)), (up, at(116))]).unwrap();
        table.race([1, 2], |_| ());
        for player in [down, up] {
            assert_eq!(table.told(player), []);
            assert_eq!(table.view(player), [(1, 140), (2, 116)]);
        }
        assert_eq!([down, up].map(|it| table.strip_of(it)), [Some(1), Some(0)]);
    });
}

#[test]
fn an_entity_that_goes_there_and_back_again_is_never_doubled_or_lost() {
    model(2, 1, |table| {
        let [watcher, walker] = table.seat([(Player, 100), (Npc, 120)]);
        table.world.place(walker, at(136)).unwrap();
        table.step();
        table.world.place(walker, at(124)).unwrap();
        table.race([2, 1], |_| ());
        assert_eq!(table.told(watcher), []);
        assert_eq!(table.view(watcher), [(1, 100), (2, 124)]);
        assert_eq!(table.census(), [(1, 100), (2, 124)]);
        assert_eq!(table.strip_of(walker), Some(0));
    });
}

#[test]
fn a_migrating_observer_is_told_once_of_a_subject_that_migrates_out_of_view() {
    model(2, 1, |table| {
        let [observer, subject] = table.seat([(Player, 120), (Npc, 136)]);
        table.world.place_all(&[(observer, at(140)), (subject, at(10))]).unwrap();
        table.race([1, 2], |_| ());
        assert_eq!(table.told(observer), [Gone(2)]);
        assert_eq!(table.view(observer), [(1, 140)]);
    });
}

#[test]
fn a_migrating_observer_is_told_once_of_a_subject_that_spawns() {
    model(2, 1, |table| {
        let [observer] = table.seat([(Player, 120)]);
        table.world.place(observer, at(140)).unwrap();
        table.world.spawn(Spawn::new(2, Npc, table.map, at(150))).unwrap();
        table.race([1, 2], |_| ());
        assert_eq!(table.told(observer), [Appear(2)]);
        assert_eq!(table.view(observer), [(1, 140), (2, 150)]);
    });
}

#[test]
fn a_migrating_observer_is_told_once_of_a_subject_that_despawns() {
    model(2, 1, |table| {
        let [observer, subject] = table.seat([(Player, 120), (Npc, 150)]);
        table.world.place(observer, at(140)).unwrap();
        table.world.despawn(subject).unwrap();
        table.race([1, 2], |_| ());
        assert_eq!(table.told(observer), [Gone(2)]);
        assert_eq!(table.view(observer), [(1, 140)]);
    });
}

#[test]
fn commands_that_race_a_migration_apply_once_and_in_order() {
    model(2, 3, |table| {
        let [player] = table.seat([(Player, 120)]);
        table.world.place(player, at(140)).unwrap();
        table.race([1, 0], |world| {
            world.send(Audience::Player(player), &[1]).unwrap();
            world.place(player, at(144)).unwrap();
            world.send(Audience::Player(player), &[2]).unwrap();
        });
        assert_eq!(table.told(player), [Message(1), Message(2)]);
        assert_eq!(table.view(player), [(1, 144)]);
    });
}

#[test]
fn a_riders_command_that_races_its_carriers_migration_applies_once() {
    model(2, 3, |table| {
        let [horse, rider] = table.seat([(Npc, 120), (Player, 120)]);
        table.world.attach(rider, Ride::on(horse)).unwrap();
        table.step();
        table.world.place(horse, at(140)).unwrap();
        table.race([1, 0], |world| world.send(Audience::Player(rider), &[1]).unwrap());
        assert_eq!(table.told(rider), [Message(1)]);
        assert_eq!(table.view(rider), [(1, 140), (2, 140)]);
        assert_eq!([horse, rider].map(|it| table.strip_of(it)), [Some(1); 2]);
    });
}

#[test]
fn a_despawn_that_races_a_migration_leaves_no_ghost() {
    model(2, 1, |table| {
        let [watcher, walker] = table.seat([(Player, 100), (Npc, 120)]);
        table.world.place(walker, at(136)).unwrap();
        table.race([1, 1], |world| world.despawn(walker).unwrap());
        assert_eq!(table.told(watcher), [Gone(2)]);
        assert_eq!(table.census(), [(1, 100)]);
    });
}

#[test]
fn an_id_reused_across_a_seam_is_gone_before_it_appears() {
    model(2, 1, |table| {
        let [watcher, first] = table.seat([(Player, 150), (Npc, 120)]);
        table.world.despawn(first).unwrap();
        table.world.spawn(Spawn::new(2, Npc, table.map, at(136))).unwrap();
        table.race([1, 1], |_| ());
        assert_eq!(table.told(watcher), [Gone(2), Appear(2)]);
        assert_eq!(table.view(watcher), [(1, 150), (2, 136)]);
    });
}

#[test]
fn no_client_can_tell_that_a_seam_moves_past_it() {
    model(2, 1, |table| {
        let ([passed, other], map) = (table.seat([(Player, 100), (Player, 150)]), table.map);
        table.race([1, 1], |world| world.set_seams(map, &[64]).unwrap());
        for player in [passed, other] {
            assert_eq!(table.told(player), []);
            assert_eq!(table.view(player), [(1, 100), (2, 150)]);
            assert_eq!(table.strip_of(player), Some(1));
        }
    });
}

#[test]
fn a_third_shard_never_reads_both_ends_of_a_migration() {
    model(3, 2, |table| {
        let [walker, watcher] = table.seat([(Npc, 120), (Player, 300)]);
        table.world.place_all(&[(walker, at(200)), (watcher, at(304))]).unwrap();
        let (tick, mut third) = (table.tick + 1, table.shards.remove(2));
        third.begin(tick);
        third.publish();
        let reader = spawn(move || {
            third.finish();
            third
        });
        run(&mut table.shards[0], tick);
        table.shards[1].begin(tick + 1);
        table.shards[1].publish();
        let mut third = reader.join().unwrap();
        run(&mut third, tick + 1);
        table.read();
        assert_eq!(table.told(watcher), [Appear(1)]);
        assert_eq!(table.view(watcher), [(1, 200), (2, 304)]);
    });
}

#[test]
fn a_shard_that_has_met_its_neighbour_sees_that_ticks_moves() {
    model(2, 3, |table| {
        let [watcher, walker] = table.seat([(Player, 100), (Npc, 150)]);
        table.world.place(walker, at(154)).unwrap();
        let (tick, mut neighbour) = (table.tick + 1, table.shards.remove(1));
        let other = spawn(move || {
            neighbour.begin(tick);
            neighbour.publish();
            neighbour
        });
        let shard = &mut table.shards[0];
        shard.begin(tick);
        shard.publish();
        let has_met = shard.is_met();
        shard.finish();
        table.shards.push(other.join().unwrap());
        table.read();
        assert!(!has_met || table.view(watcher) == [(1, 100), (2, 154)]);
    });
}

#[test]
fn of_two_shards_that_publish_at_once_one_wakes_the_other() {
    model(2, 2, |table| {
        let (tick, mut shards) = (table.tick + 1, std::mem::take(&mut table.shards));
        shards.iter_mut().for_each(|shard| shard.begin(tick));
        let threads = Vec::from_iter(shards.into_iter().map(|mut shard| {
            spawn(move || {
                shard.publish();
                (shard.ends_a_wait(), shard)
            })
        }));
        let ended = Vec::from_iter(threads.into_iter().map(|thread| thread.join().unwrap()));
        assert!(ended.iter().any(|it| it.0));
    });
}
