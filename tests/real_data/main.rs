//! Tests on maps and crowd traces that others made, in the folder that `NEARCAST_DATA` names.
//! Without it they show as ignored, which the usual harness cannot decide at run time.
//!
//! To add one, write a `pub fn` that takes the folder, and list it in `main`.

#[allow(dead_code, reason = "the engine's tests use the rest")]
#[path = "../engine/game.rs"]
mod game;
mod scenarios;
#[allow(dead_code, reason = "the engine's tests use the rest")]
#[path = "../engine/wall_rules.rs"]
mod wall_rules;

mod ldtk;
mod moving_ai;
mod play;
mod tiled;
mod walls;

use std::path::Path;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

macro_rules! trials {
    ($($module:ident::$test:ident,)*) => {
        vec![$(trial(concat!(stringify!($module), "::", stringify!($test)), $module::$test)),*]
    };
}

fn main() -> ExitCode {
    let trials = trials![
        ldtk::the_sample_levels_have_their_published_figures,
        ldtk::the_samples_entities_become_regions_and_portals,
        moving_ai::the_benchmark_maps_have_their_published_figures,
        moving_ai::every_moving_ai_scenario_comes_out_at_its_published_length,
        play::real_maps_fill_their_spawn_areas_and_are_joined_by_their_warps,
        play::real_pedestrians_with_lag_are_never_corrected,
        tiled::the_mana_world_maps_have_their_walls_portals_and_monsters,
        tiled::every_encoding_of_a_sample_gives_the_same_walls,
        tiled::the_other_samples_have_their_extent_and_tiles,
        walls::most_pairs_with_no_line_of_sight_are_hidden_and_the_rules_hold,
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn trial(name: &str, test: fn(&Path)) -> Trial {
    let data = std::env::var_os("NEARCAST_DATA").filter(|folder| !folder.is_empty());
    let is_ignored = data.is_none();
    let run = move || {
        test(Path::new(&data.ok_or("NEARCAST_DATA is not set")?));
        Ok(())
    };
    Trial::test(name, run).with_ignored_flag(is_ignored)
}
