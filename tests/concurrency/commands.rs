use std::process::{Command, Output};

use serde_json::Value;

fn nearcast(args: &str) -> Output {
    let _alone = crate::live::alone();
    Command::new(env!("CARGO_BIN_EXE_nearcast")).args(args.split(' ')).output().unwrap()
}

/// The run must find nothing, and must have covered each of `keys`.
#[track_caller]
fn assert_clean(args: &str, keys: &str) -> Value {
    let output = nearcast(args);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(report["violations"], 0);
    for key in keys.split(' ') {
        assert!(report[key].as_u64() > Some(0), "no {key} in {report}");
    }
    report
}

#[test]
fn the_simulation_finds_nothing_in_a_fixed_set_of_seeds() {
    let keys = "migrations map_changes reused_ids seam_moves stalls missed_ticks partial_ticks \
                full_queues exact_views lagging_views messages watch_events rests overdue_jobs";
    let report = assert_clean("sim --seed 1 --seeds 30 --json", keys);
    assert_eq!(report["seeds"], 30);
    assert_eq!(report["unused_ops"].to_string(), "[]");
}

#[test]
fn a_seed_does_the_same_every_time() {
    let run = |seed| assert_clean(&format!("sim --seed {seed} --json"), "frames");
    assert_eq!(run(7), run(7));
    assert_ne!(run(7)["commands"], run(8)["commands"]);
}

#[test]
fn a_short_stress_run_finds_nothing() {
    for flags in ["--seconds 2", "--seconds 1 --sweep"] {
        let args = format!("stress {flags} --swarm 200 --json");
        let report = assert_clean(&args, "migrations jobs frames exact_views rests");
        assert!(!report["unused_ops"].as_array().unwrap().contains(&"CloseMap".into()));
    }
}

#[test]
fn a_wrong_flag_is_named_and_gives_status_2() {
    for (args, named) in
        [("stress --shards 0", "--shards"), ("sim --seeds 2 --seconds 1", "--seconds")]
    {
        let output = nearcast(args);
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains(named));
    }
}
