//! A cluster of real processes. Without `etcd` in `PATH` these show as ignored, which the usual harness
//! cannot decide at run time. To add one, write a `pub fn`, and list it in `main`.
//!
//! `cargo test --test cluster -- measure` runs the measurements of `docs/cluster.md` instead.

#[macro_use]
#[allow(dead_code, reason = "the game's tests use the rest")]
#[path = "../game/peer.rs"]
mod peer;
#[allow(dead_code, reason = "the operator's tests use the rest")]
#[path = "../ops/http.rs"]
mod http;
#[path = "../../src/wire/generated/mod.rs"]
mod schema;
#[path = "../store/seaweed.rs"]
mod seaweed;

mod deployed;
mod failing;
mod features;
mod game;
mod healthy;
mod measure;
mod rig;
mod screen;
mod settings;

use std::process::ExitCode;

use http::PATIENCE;
use libtest_mimic::{Arguments, Trial};

const SECRET: &str = "a secret for clusters in tests";

macro_rules! trials {
    ($($module:ident::$test:ident,)*) => {
        vec![$(Trial::test(concat!(stringify!($module), "::", stringify!($test)), || {
            $module::$test();
            Ok(())
        })),*]
    };
}

fn main() -> ExitCode {
    if std::env::args().nth(1).is_some_and(|it| it == "measure") {
        return measure::run();
    }
    let trials = trials![
        healthy::guests_go_through_portals_while_maps_move,
        healthy::a_game_sees_one_world,
        healthy::a_host_keeps_its_prefix_when_projectiles_come_with_a_map,
        healthy::an_instance_opens_while_its_source_moves,
        healthy::requests_wait_for_those_who_are_between_two_hosts,
        healthy::what_cannot_be_done_is_refused_by_name,
        features::entities_and_maps_keep_all_that_was_set_on_them,
        features::instances_of_the_games_own_map_spread_and_open_again,
        features::a_party_stays_together,
        features::no_message_or_ending_is_lost_or_doubled,
        deployed::hosts_with_tls_reload_and_record,
        failing::a_killed_hosts_maps_go_on_from_their_last_save,
        failing::nothing_that_a_fenced_host_does_is_seen_or_kept,
        failing::players_play_on_without_etcd,
        failing::a_cluster_that_was_stopped_starts_where_it_was,
        settings::a_game_in_rust_is_told_what_came_and_went,
        settings::tls_and_a_login_reach_etcd,
    ];
    let is_missing = !cfg!(unix) || !rig::Etcd::is_installed();
    // First, since its server takes longest to start.
    let on_s3 = trials![deployed::maps_move_and_fail_over_through_a_bucket,].into_iter();
    let on_s3 = on_s3.map(|it| it.with_ignored_flag(is_missing || !seaweed::is_installed()));
    let trials =
        on_s3.chain(trials.into_iter().map(|it| it.with_ignored_flag(is_missing))).collect();
    let mut arguments = Arguments::from_args();
    // They mostly wait.
    arguments.test_threads.get_or_insert(6);
    libtest_mimic::run(&arguments, trials).exit_code()
}
