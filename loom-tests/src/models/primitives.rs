//! The alarm, a map's versions and its occupancy.

use std::sync::Arc;

use nearcast::Tile;
use nearcast::probe::{self, Alarm, Occupancy, Versions};

use super::{explore, spawn};

#[test]
fn shutdown_wakes_a_worker_that_is_starting_sleeping_or_about_to() {
    explore(None, || {
        let alarm = Arc::new(Alarm::new(1));
        let shared = Arc::clone(&alarm);
        let worker = spawn(move || {
            shared.enlist(0);
            while !shared.is_stopping() {
                shared.sleep();
            }
        });
        alarm.stop();
        worker.join().unwrap();
    });
}

#[test]
fn shards_agree_on_a_ticks_version_of_the_map_while_the_game_edits_it() {
    explore(Some(3), || {
        probe::with_no_reclamation(|| {
            let versions = Arc::new(Versions::default());
            let shards = [(); 2].map(|()| {
                let versions = Arc::clone(&versions);
                spawn(move || versions.choose(1))
            });
            // Enough for the first to be dropped unless a shard has picked it.
            (0..3).for_each(|_| versions.add_one().unwrap());
            let [first, second] = shards.map(|shard| shard.join().unwrap());
            assert_eq!(first, second);
            assert_eq!(first.0, first.1, "the chosen version was not there to be had");
            assert_eq!(versions.choose(2), (3, 3));
        });
    });
}

#[test]
fn one_of_two_steps_onto_a_tile_wins_and_frees_its_own() {
    explore(None, || {
        let (homes, between) = ([Tile::new(0, 0), Tile::new(1, 1)], Tile::new(1, 0));
        let occupancy = Arc::new(Occupancy::new((2, 2), &homes));
        let steps = homes.map(|home| {
            let occupancy = Arc::clone(&occupancy);
            spawn(move || occupancy.claim(home, between))
        });
        let won = steps.map(|step| step.join().unwrap());
        assert_ne!(won[0], won[1]);
        assert_eq!(homes.map(|home| occupancy.claim(between, home)), won);
    });
}

#[test]
fn two_in_different_layers_that_see_each_other_never_both_win_a_tile() {
    explore(None, || {
        let (occupancy, tile) = (Arc::new(Occupancy::by_layer((2, 2))), Tile::new(1, 0));
        // A layer's counts are made on first use, by means that loom cannot see.
        assert!(occupancy.enter_if_free(tile, (0b11, 0b11)));
        occupancy.leave(tile, 0b11);
        let steps = [0b01, 0b10].map(|layer| {
            let occupancy = Arc::clone(&occupancy);
            spawn(move || occupancy.enter_if_free(tile, (layer, 0b11)))
        });
        let won = steps.map(|step| step.join().unwrap());
        assert_ne!(won, [true, true]);
        assert_eq!(occupancy.enter_if_free(tile, (0, 0b11)), won == [false, false]);
    });
}
