//! Random scripts, on 1 to 16 shards, against the brute-force model.

use crate::model::{Mix, for_seeds, run};

fn holds_for(seeds: u64, mix: Mix) {
    for_seeds(seeds, |seed| drop(run(seed, 1 + seed as usize % 16, mix)));
}

fn everything() -> Mix {
    Mix {
        steps: true,
        notes: true,
        layers_and_pins: true,
        reach: true,
        spectators: true,
        caps: true,
        watch: true,
        riders: true,
        places: true,
        tasks: true,
        slots: true,
        poses: true,
        ..Mix::default()
    }
}

#[test]
fn frames_equal_the_models_as_entities_come_move_and_go() {
    holds_for(12, Mix::default());
}

#[test]
fn steps_are_accepted_and_corrected_as_the_model_says() {
    holds_for(8, Mix { steps: true, ..Mix::default() });
}

#[test]
fn states_and_messages_reach_exactly_their_audience() {
    holds_for(8, Mix { notes: true, ..Mix::default() });
}

#[test]
fn layers_and_pins_give_the_models_frames() {
    holds_for(8, Mix { layers_and_pins: true, notes: true, ..Mix::default() });
}

#[test]
fn own_radii_and_far_visible_entities_give_the_models_frames() {
    holds_for(8, Mix { reach: true, notes: true, ..Mix::default() });
}

#[test]
fn spectators_see_what_the_model_says_and_are_not_seen() {
    holds_for(8, Mix { spectators: true, notes: true, ..Mix::default() });
}

#[test]
fn a_capped_view_is_full_and_holds_the_nearest() {
    holds_for(4, Mix { caps: true, layers_and_pins: true, crowded: true, ..Mix::default() });
}

#[test]
fn level_of_detail_never_delays_the_nearest_or_a_teleport_and_ends_exact() {
    holds_for(2, Mix { detail: true, caps: true, notes: true, crowded: true, ..Mix::default() });
}

#[test]
fn a_view_under_a_budget_ends_exact() {
    holds_for(2, Mix { budgets: true, detail: true, crowded: true, ..everything() });
}

#[test]
fn riders_go_with_their_carriers_and_steer_as_the_model_says() {
    holds_for(6, Mix { riders: true, steps: true, notes: true, queries: true, ..Mix::default() });
}

#[test]
fn a_view_that_lags_holds_each_rider_on_its_seat() {
    let lagging =
        Mix { detail: true, budgets: true, crowded: true, styled: true, ..Mix::default() };
    holds_for(2, Mix { riders: true, caps: true, layers_and_pins: true, ..lagging });
}

#[test]
fn portals_gates_hazards_and_tasks_do_as_the_model_says() {
    holds_for(6, Mix { places: true, tasks: true, layers_and_pins: true, ..Mix::default() });
}

#[test]
fn projectiles_hit_end_and_are_seen_as_the_model_says() {
    holds_for(5, Mix { projectiles: true, styled: true, steps: true, ..Mix::default() });
    holds_for(3, Mix { projectiles: true, saves: true, styled: true, ..everything() });
}

#[test]
fn slots_reach_exactly_their_readers_and_poses_go_with_every_move() {
    let added = Mix { slots: true, poses: true, styled: true, ..Mix::default() };
    holds_for(
        8,
        Mix { layers_and_pins: true, spectators: true, reach: true, notes: true, ..added },
    );
}

#[test]
fn a_view_that_lags_ends_with_every_pose_and_slot() {
    let added = Mix { slots: true, poses: true, styled: true, crowded: true, ..Mix::default() };
    holds_for(2, Mix { detail: true, budgets: true, riders: true, ..added });
}

#[test]
fn groups_share_sight_beside_every_other_rule() {
    holds_for(3, Mix { teams: true, saves: true, queries: true, ..everything() });
    holds_for(3, Mix { teams: true, walls: true, budgets: true, ..everything() });
}

#[test]
fn walls_hide_beside_every_other_rule() {
    let plain = Mix { walls: true, styled: true, notes: true, riders: true, ..Mix::default() };
    holds_for(3, Mix { layers_and_pins: true, slots: true, poses: true, ..plain });
    holds_for(4, Mix { projectiles: true, reach: true, spectators: true, ..plain });
    holds_for(3, Mix { walls: true, saves: true, ..everything() });
    holds_for(3, Mix { walls: true, queries: true, ..everything() });
    holds_for(2, Mix { walls: true, budgets: true, detail: true, crowded: true, ..everything() });
}

#[test]
fn every_rule_holds_beside_every_other() {
    holds_for(8, everything());
}

#[test]
fn a_restored_world_goes_on_as_if_every_player_had_asked_for_a_refresh() {
    holds_for(6, Mix { saves: true, ..everything() });
}

#[test]
fn watch_events_are_the_changes_in_the_models_views() {
    holds_for(8, Mix { watch: true, styled: true, ..Mix::default() });
}

#[test]
fn styles_mixed_at_random_hold_among_few() {
    for_seeds(16, |seed| drop(run(seed, 1 + seed as usize % 7, Mix::at_random(seed, false))));
}

#[test]
fn styles_mixed_at_random_hold_in_a_dense_crowd() {
    for_seeds(8, |seed| drop(run(seed, 1 + seed as usize % 7, Mix::at_random(seed, true))));
}

#[test]
fn every_query_equals_brute_force_now_and_in_the_past() {
    holds_for(8, Mix { queries: true, notes: true, ..Mix::default() });
    holds_for(8, Mix { queries: true, ..everything() });
}

#[test]
fn frames_are_the_same_on_any_number_of_shards() {
    for_seeds(3, |seed| {
        let mix = Mix { detail: true, crowded: seed % 3 == 0, ..everything() };
        let (one, many) = (run(seed, 1, mix), run(seed, 2 + seed as usize * 5 % 15, mix));
        assert_eq!(one.len(), many.len());
        one.iter().zip(&many).for_each(|(one, many)| assert_eq!(one, many));
    });
}
