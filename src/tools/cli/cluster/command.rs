//! The flags, and the operator's commands.

use std::io::Write;
use std::process::ExitCode;

use crate::net::cluster::Operator;
use crate::tools::cli::{Failure, etcd};

/// Look at a cluster, and move its maps
#[derive(clap::Args)]
pub(in crate::tools::cli) struct Args {
    /// The cluster's etcd, like `http://127.0.0.1:2379`
    #[arg(
        long,
        value_name = "URL",
        global = true,
        env = "NEARCAST_CLUSTER_ETCD",
        hide_env_values = true
    )]
    cluster: Option<String>,
    /// Print one JSON object
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the live hosts, with their maps and players
    Status,
    /// Move a map to a host, with all who are on it, and wait until it runs there
    Move {
        /// The map's name
        map: String,
        /// The host's name
        host: String,
    },
    /// Move all maps off a host, which then takes none until it restarts
    Drain {
        /// The host's name
        host: String,
    },
    /// Move maps until no move would even out the hosts' players any further
    Balance,
    /// Run the cluster's protocol against simulated crashes, pauses, lost links and delays
    Sim(super::sim::Args),
}

pub(in crate::tools::cli) fn run(
    Args { cluster, json, command }: Args,
) -> Result<ExitCode, Failure> {
    let operator = || {
        let url =
            cluster.as_deref().ok_or_else(|| Failure::new("give etcd's URL with --cluster"))?;
        Ok::<_, Failure>(Operator::new(&etcd::cluster(url)?)?)
    };
    let moves = match command {
        Command::Sim(args) => return super::sim::run(args, json),
        Command::Status => return status(&operator()?, json),
        Command::Move { map, host } => operator()?.move_map(&map, &host)?,
        Command::Drain { host } => operator()?.drain(&host)?,
        Command::Balance => operator()?.balance()?,
    };
    let mut out = std::io::stdout().lock();
    if json {
        writeln!(out, "{}", serde_json::json!({ "moved": moves }))?;
    } else if moves.is_empty() {
        writeln!(out, "no map had to move")?;
    } else {
        moves.iter().try_for_each(|(map, host)| writeln!(out, "moved {map:?} to {host:?}"))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn status(operator: &Operator, as_json: bool) -> Result<ExitCode, Failure> {
    let (status, mut out) = (operator.status()?.describe(), std::io::stdout().lock());
    if as_json {
        writeln!(out, "{status}")?;
        return Ok(ExitCode::SUCCESS);
    }
    for host in status["hosts"].as_array().into_iter().flatten() {
        let drained = if host["draining"] == true { ", drained" } else { "" };
        writeln!(
            out,
            "host {}{drained}: {} players on {}",
            host["name"], host["players"], host["maps"]
        )?;
    }
    if status["hosts"][0].is_null() {
        writeln!(out, "no host is alive")?;
    }
    if !status["in_failover"][0].is_null() {
        writeln!(out, "in failover: {}", status["in_failover"])?;
    }
    Ok(ExitCode::SUCCESS)
}
