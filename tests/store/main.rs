//! Saves in a folder and on S3. Those on S3 start seaweedfs; without `weed` in `PATH` they show as
//! ignored, which the usual harness cannot decide at run time. So does a cluster's without `etcd`.
//!
//! To add one, write a `pub fn`, and list it in `main`.

#[macro_use]
#[allow(dead_code, reason = "the game's tests use the rest")]
#[path = "../game/peer.rs"]
mod peer;
#[allow(dead_code, reason = "the operator's tests use the rest")]
#[path = "../ops/http.rs"]
mod http;
#[allow(dead_code, reason = "the cluster's tests use the rest")]
#[path = "../cluster/rig.rs"]
mod rig;
#[path = "../../src/wire/generated/mod.rs"]
mod schema;

mod embedded;
mod folder;
mod kept;
mod link;
mod s3;
mod seaweed;
mod served;

use std::process::ExitCode;

use http::PATIENCE;
use libtest_mimic::{Arguments, Trial};

const SECRET: &str = "a secret for games in tests";

macro_rules! trials {
    ($($module:ident::$test:ident,)*) => {
        [$(trial(concat!(stringify!($module), "::", stringify!($test)), $module::$test)),*]
    };
}

fn main() -> ExitCode {
    let anywhere = trials![
        embedded::a_game_gets_back_its_world_its_request_and_its_bytes,
        embedded::a_world_that_outruns_its_reserve_reserves_more,
        embedded::a_store_can_be_used_inside_a_runtime,
        embedded::wrong_settings_are_refused_and_change_nothing,
        folder::ticks_and_made_up_ids_rise_across_a_crash_before_the_first_save,
        folder::only_the_last_few_saves_are_kept,
        folder::a_folder_has_one_writer_until_that_dies,
        folder::a_damaged_save_is_passed_over_with_a_warning_and_kept,
        folder::the_server_never_starts_empty_over_saves_that_it_cannot_use,
        folder::a_save_under_any_name_starts_a_new_folder,
        folder::info_says_so_if_there_is_no_save,
        folder::every_kill_restores_a_whole_save,
        kept::a_folder_of_version_1_opens_whole,
        link::a_game_is_told_when_its_save_is_durable_and_what_was_restored,
        link::each_named_link_learns_how_far_a_save_holds_its_own_requests,
        link::a_save_is_refused_without_a_store_and_with_too_many_bytes,
        link::changed_walls_win_and_the_game_learns_who_was_moved,
        link::the_games_own_walls_and_portals_outlast_a_restart_and_its_plain_copies_follow_the_file,
        link::guests_join_the_first_map_of_the_settings_and_not_that_of_the_save,
    ];
    let on_linux = trials![
        folder::sigterm_saves_and_the_world_is_not_populated_twice,
        folder::a_repeated_sigterm_does_not_cost_the_last_save,
        link::a_full_disk_stops_saves_and_not_the_game,
    ];
    let on_s3 = trials![
        s3::a_newcomer_takes_a_bucket_over_and_the_old_servers_later_saves_are_ignored,
        s3::a_server_that_cannot_start_says_why_and_leaves_the_running_one_alone,
        s3::every_kill_restores_a_whole_save_from_a_bucket,
    ];
    let on_linux = on_linux.map(|it| it.with_ignored_flag(!cfg!(target_os = "linux")));
    let is_missing = !seaweed::is_installed();
    let on_s3 = on_s3.map(|it| it.with_ignored_flag(is_missing));
    let lacks_etcd = !cfg!(unix) || !rig::Etcd::is_installed();
    let on_etcd = trials![kept::a_cluster_of_version_1_goes_on,];
    let on_etcd = on_etcd.map(|it| it.with_ignored_flag(lacks_etcd));
    let trials = anywhere.into_iter().chain(on_linux).chain(on_s3).chain(on_etcd).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn trial(name: &str, test: fn()) -> Trial {
    Trial::test(name, move || {
        test();
        Ok(())
    })
}
