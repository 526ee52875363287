//! The five workloads: the engine beside every rival. A ratio is the rival's time over the engine's.

use nearcast::__private::workload::Workload;

use crate::external::{self, LAB, REPLICON};
use crate::measure::Outcome;
use crate::report::Report;
use crate::report::Target::{self, AtLeast, AtMost};
use crate::{engine, rivals};

struct Targets {
    push: Target,
    lab: Target,
    /// For the best peer with a query for each player, and with one for each block.
    peers: Option<[Target; 2]>,
    move_bytes: Target,
}

const NO_TARGETS: Targets =
    Targets { push: Target::None, lab: Target::None, peers: None, move_bytes: Target::None };

pub fn room(report: &mut Report) -> Outcome<()> {
    let peers = Some([Target::None; 2]);
    compare(
        report,
        Workload::ROOM,
        Targets { push: AtLeast(1.0), lab: AtLeast(0.7), peers, ..NO_TARGETS },
    )
}

pub fn field(report: &mut Report) -> Outcome<()> {
    let peers = Some([AtLeast(10.0), AtLeast(8.0)]);
    compare(report, Workload::FIELD, Targets { lab: AtLeast(2.5), peers, ..NO_TARGETS })
}

pub fn city(report: &mut Report) -> Outcome<()> {
    compare(report, Workload::CITY, dense(15.0))
}

pub fn siege(report: &mut Report) -> Outcome<()> {
    compare(report, Workload::SIEGE, dense(20.0))
}

pub fn continent(report: &mut Report) -> Outcome<()> {
    compare(report, Workload::CONTINENT, Targets { lab: AtLeast(5.0), ..NO_TARGETS })
}

fn dense(lab: f64) -> Targets {
    let peers = Some([AtLeast(10.0), AtLeast(1.0)]);
    Targets { lab: AtLeast(lab), peers, move_bytes: AtMost(8.0), ..NO_TARGETS }
}

fn compare(report: &mut Report, workload: Workload, targets: Targets) -> Outcome<()> {
    let mut crowd = engine::crowd(workload, 1)?;
    let ours = engine::run(&mut crowd)?.cpu_ms();
    let traffic = crowd.traffic()?;
    report.value(
        format_args!("nearcast, {} moves a tick", traffic.moves),
        ours,
        "ms",
        Target::None,
    );
    let moves = traffic.moves as f64;
    report.value("a move's record", traffic.move_bytes as f64 / moves, "bytes", targets.move_bytes);
    report.value(
        "whole frames, for each move",
        traffic.bytes as f64 / moves,
        "bytes",
        Target::None,
    );
    report.ratio(
        "floor: a plain copy of the frames",
        engine::copy_floor(&crowd),
        "ms",
        ours,
        Target::None,
    );
    drop(crowd);

    report.ratio(
        "baseline: rescanned view lists",
        rivals::VIEW_LISTS(workload)?,
        "ms",
        ours,
        Target::None,
    );
    report.ratio(
        "baseline: push to each player",
        rivals::PUSH(workload)?,
        "ms",
        ours,
        targets.push,
    );
    match external::time(LAB, [workload.name, "blocks"])? {
        Some(lab) => {
            report.ratio("the lab's push, with no ids or wire", lab, "ms", ours, targets.lab)
        }
        None => report.skipped("the lab's push", format_args!("{LAB} is not set")),
    }
    let ways = [("player", rivals::PEERS_PER_PLAYER), ("block", rivals::PEERS_PER_BLOCK)];
    for ((way, peers), target) in ways.into_iter().zip(targets.peers.into_iter().flatten()) {
        for (peer, run) in peers {
            report.ratio(
                format_args!("{peer}, a query for each {way}"),
                run(workload)?,
                "ms",
                ours,
                target,
            );
        }
    }
    Ok(())
}

/// `bevy_replicon` fills a tick long before `field` is reached, so this is `field` scaled down.
pub fn replicon(report: &mut Report) -> Outcome<()> {
    for scale in [0.05, 0.1] {
        let workload = Workload::FIELD.scaled(scale);
        let what = format!("bevy_replicon, {} players at field's density", workload.players);
        match external::time(REPLICON, [workload.name, &scale.to_string()])? {
            Some(theirs) => {
                report.ratio(what, theirs, "ms", engine::single(workload)?, AtLeast(10.0))
            }
            None => {
                report.skipped("bevy_replicon", format_args!("{REPLICON} is not set"));
                break;
            }
        }
    }
    Ok(())
}
