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

mod failing;
mod game;
mod healthy;
mod measure;
mod rig;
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
        healthy::requests_wait_for_those_who_are_between_two_hosts,
        healthy::what_cannot_be_done_is_refused_by_name,
        failing::a_killed_hosts_maps_go_on_from_their_last_save,
        failing::nothing_that_a_fenced_host_does_is_seen_or_kept,
        failing::players_play_on_without_etcd,
        failing::a_cluster_that_was_stopped_starts_where_it_was,
        settings::a_game_in_rust_is_told_what_came_and_went,
        settings::tls_and_a_login_reach_etcd,
    ];
    let is_missing = !cfg!(unix) || !rig::Etcd::is_installed();
    let trials = trials.into_iter().map(|it| it.with_ignored_flag(is_missing)).collect();
    let mut arguments = Arguments::from_args();
    // They mostly wait.
    arguments.test_threads.get_or_insert(4);
    libtest_mimic::run(&arguments, trials).exit_code()
}
