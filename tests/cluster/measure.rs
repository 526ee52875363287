//! The figures of `docs/cluster.md`, on 3 hosts and 2 gateways.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread::sleep;
use std::time::{Duration, Instant};

use clap::Parser;
use nearcast::Kind;
use serde_json::Value;

use crate::game::Player;
use crate::http;
use crate::peer::Peer;
use crate::rig::{Bots, Etcd, HOSTS, MAPS, NEARCAST, Rig, until};
use crate::schema::backend::*;

#[derive(Parser)]
struct Args {
    /// The `nearcast` command to measure
    #[arg(long, default_value = NEARCAST)]
    binary: PathBuf,
    /// How many bots go through portals
    #[arg(long, default_value_t = 1000)]
    bots: u32,
    /// How long they walk in each measurement
    #[arg(long, default_value_t = 30)]
    seconds: u64,
    /// Instead, kill and stop hosts and restart etcd at random, for so many seconds
    #[arg(long)]
    soak: Option<u64>,
}

pub fn run() -> ExitCode {
    let args = Args::parse_from(std::env::args_os().skip(1));
    // An etcd that keeps all its history takes ever longer to restart.
    let compaction = ["--auto-compaction-retention=1m".to_owned()];
    let mut rig = Rig::around(|folder| Etcd::new(folder, "http", &compaction));
    (rig.binary, rig.save_every) = (args.binary.clone(), "10s");
    let mut rig = rig.filled();
    let is_sound = match args.soak {
        Some(seconds) => soak(&mut rig, args.bots, seconds),
        None => table(&mut rig, &args),
    };
    if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn crowd(rig: &Rig, count: u32, seconds: u64) -> [Bots; 2] {
    [rig.bots(0, count / 2, seconds), rig.bots(1, count - count / 2, seconds)]
}

/// Prints what they saw, and says whether all kept their connections and every rule.
fn hear(what: &str, bots: [Bots; 2]) -> bool {
    let reports = bots.map(Bots::report);
    let both = |key: &str| reports.each_ref().map(|it: &Value| it[key].as_f64().unwrap_or(0.0));
    let sums =
        ["connected", "failed", "dropped", "violations", "map_changes", "id_changes", "displaced"];
    let sums = sums.map(|key| format!("{key} {}", both(key)[0] + both(key)[1]));
    let worst = ["portal_p99_ms", "latency_p99_ms", "longest_gap_ms"];
    let worst = worst.map(|key| format!("{key} {}", both(key)[0].max(both(key)[1])));
    println!("{what}: {}, {}", sums.join(", "), worst.join(", "));
    ["failed", "dropped", "violations"].iter().all(|key| both(key) == [0.0; 2])
}

fn table(rig: &mut Rig, args: &Args) -> bool {
    etcds_cost(rig, 1000, 100);
    etcds_cost(rig, 60, 1);
    // One on each host, who steps at every tick.
    let mut game = rig.game();
    let players = [0, 1, 2].map(|n| {
        game.make(n as u64 + 1, MAPS[n], Kind::Player);
        Player::join(rig.gateways[n % 2].clients, n as u64 + 1)
    });
    assert!(game.save());
    drop(game);
    let mut is_sound = true;
    for what in ["portals", "kill -9 of b", "drain of c"] {
        until("the last bots are gone", || (rig.players() == 3).then_some(()));
        let bots = crowd(rig, args.bots, args.seconds);
        sleep(Duration::from_secs(args.seconds * 2 / 3));
        players.iter().for_each(|it| _ = it.gap());
        match what {
            "kill -9 of b" => drop(rig.hosts.remove("b")),
            "drain of c" => drop(rig.operate(&["drain", "c"])),
            _ => {}
        }
        is_sound &= hear(what, bots);
        players.iter().zip(MAPS).for_each(|(player, map)| player.plays_on(map));
        println!(
            "  the longest gaps of a player on a, b and c: {:.0?}",
            players.each_ref().map(Player::gap)
        );
        if !rig.hosts.contains_key("b") {
            rig.start_host("b");
            rig.spread();
        }
    }
    is_sound
}

/// A host puts all that waits into one transaction, so it matters how many come `at_once`.
fn etcds_cost(rig: &Rig, count: u64, at_once: u64) {
    let figures = [
        ("process_cpu_seconds_total", "ms of CPU", 1000.0),
        ("etcd_server_proposals_committed_total", "commits", 1.0),
        ("etcd_network_client_grpc_received_bytes_total", "bytes in", 1.0),
        ("etcd_network_client_grpc_sent_bytes_total", "bytes out", 1.0),
    ];
    let read = || {
        // In HTTP/1.0 the answer has no chunks.
        let metrics = http::send(rig.etcd.address, "GET /metrics HTTP/1.0\r\n\r\n");
        let value = |name| {
            metrics.text().lines().find_map(|it| it.strip_prefix(name)?.trim().parse::<f64>().ok())
        };
        figures.map(|it| value(it.0).unwrap() * it.2)
    };
    let mut game = rig.game();
    let mut cost = |what: &str, request: &dyn Fn(&mut Peer, u64) -> u64| {
        let (before, began) = (read(), Instant::now());
        for id in 1..=count {
            request(&mut game, 1000 + id);
            if id % at_once == 0 {
                game.settle();
                game.events.clear();
            }
        }
        let rate = count as f64 / began.elapsed().as_secs_f64();
        // Saves let go of the handoffs' records.
        assert!(game.save() && game.save());
        sleep(Duration::from_secs(1));
        let after = read();
        let each = (0..4)
            .map(|n| format!("{:.2} {}", (after[n] - before[n]) / count as f64, figures[n].1));
        println!(
            "etcd, for each {what}, {at_once} at once: {} ({rate:.0} a second)",
            Vec::from_iter(each).join(", ")
        );
    };
    let spot = |id: u64| Point::new((id * 37 % 2000) as i32, (400 + id * 101 % 1600) as i32);
    cost("login", &|game, id| game.spawn((id, "m0"), Kind::Player, spot(id).x(), spot(id).y()));
    cost("handoff", &|game, id| {
        put!(game, (id, "m1"), Teleport(TeleportArgs { to: Some(&spot(id)) }))
    });
    cost("logout", &|game, id| put!(game, id, Despawn(DespawnArgs {})));
}

/// Marked entities are sent about during every fault. After it, each that was saved must be there once.
fn soak(rig: &mut Rig, bots: u32, seconds: u64) -> bool {
    let (bots, began) = (crowd(rig, bots, seconds), Instant::now());
    let (mut saved, mut next, mut faults) = (BTreeSet::new(), 1, [0; 3]);
    let mut longest = [Duration::ZERO; 3];
    let any_map = || MAPS[fastrand::usize(..MAPS.len())];
    while began.elapsed().as_secs() + 15 < seconds {
        let mut game = rig.game();
        for id in next..next + 4 {
            game.spawn((id, any_map()), [Kind::Player, Kind::Npc][id as usize % 2], 1040, 1600);
        }
        next += 4;
        let mut stir = |time: Duration| {
            let end = Instant::now() + time;
            while Instant::now() < end {
                (0..3).for_each(|_| _ = game.send_to(fastrand::u64(1..next), any_map()));
                game.flush(true);
                game.read();
            }
        };
        let some = |most| Duration::from_millis(fastrand::u64(100..most));
        let (fault, host) = (fastrand::usize(..3), HOSTS[fastrand::usize(..3)]);
        faults[fault] += 1;
        stir(some(2000));
        let struck = Instant::now();
        match fault {
            0 => drop(rig.hosts.remove(host)),
            1 => rig.hosts[host].signal("STOP"),
            _ => rig.etcd.process = None,
        }
        stir(some(6000));
        match fault {
            0 => rig.start_host(host),
            1 => rig.hosts[host].signal("CONT"),
            _ => rig.etcd.start(),
        }
        stir(some(2000));
        // A census is no snapshot, so it waits until nobody is on the way.
        let census = until(&format!("all are there once, after fault {fault} of {host}"), || {
            ask!(game, 0, Settle(SettleArgs {}));
            game.missed = 0;
            let census = game.census()?;
            let ids = BTreeSet::from_iter(census.iter().map(|it| it.0));
            let is_steady = game.save() && game.census()? == census && game.missed == 0;
            assert!(!is_steady || ids.len() == census.len(), "doubled: {census:?}");
            (is_steady && ids.is_superset(&saved)).then_some(ids)
        });
        (saved, longest[fault]) = (census, longest[fault].max(struck.elapsed()));
        rig.attempt(&["balance"]);
        assert!(rig.hosts.values_mut().all(|it| it.is_running()), "a host has ended by itself");
    }
    println!(
        "kills, stops and restarts of etcd: {faults:?}; {} saved, none lost or doubled",
        saved.len()
    );
    println!("the longest from each kind of fault to a whole census: {longest:.1?}");
    hear("soak", bots)
}
