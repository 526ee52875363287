//! Reads the command line, and runs the subcommand that it names.

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use tracing::level_filters::LevelFilter;

use super::log::Log;
use super::{
    Failure, bench, bots, check, cluster, completions, crashes, demo, gateway, lag, map, process,
    replay, save, serve, sim, soak, stress,
};

/// Knows where everything in an online game is, and tells each player what it can see.
#[derive(Parser)]
#[command(name = "nearcast", version)]
struct Cli {
    /// How much to log on stderr: off, error, warn, info, debug or trace
    #[arg(long, global = true, env = "NEARCAST_LOG", default_value = "info", value_name = "LEVEL")]
    log: LevelFilter,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    Serve(serve::Args),
    Check(check::Args),
    Gateway(gateway::Args),
    Cluster(cluster::Args),
    Bots(bots::Args),
    Lag(lag::Args),
    Map(map::Args),
    Save(save::Args),
    Replay(replay::Args),
    Bench(bench::Args),
    Sim(sim::Args),
    Stress(stress::Args),
    Soak(soak::Args),
    Crashes(crashes::Args),
    Completions(completions::Args),
}

fn run(command: Command) -> Result<ExitCode, Failure> {
    match command {
        Command::Bench(args) => bench::run(args),
        Command::Demo(args) => demo::run(args),
        Command::Serve(args) => serve::run(args),
        Command::Check(args) => check::run(args),
        Command::Soak(args) => soak::run(args),
        Command::Completions(args) => completions::run(args, Cli::command()),
        Command::Gateway(args) => gateway::run(args),
        Command::Cluster(args) => cluster::run(args),
        Command::Bots(args) => bots::run(args),
        Command::Lag(args) => lag::run(args),
        Command::Map(args) => map::run(args),
        Command::Save(args) => save::run(args),
        Command::Crashes(args) => crashes::run(args),
        Command::Replay(args) => replay::run(args),
        Command::Sim(args) => sim::run(args),
        Command::Stress(args) => stress::run(args),
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let log = Log::start(cli.log, matches!(cli.command, Command::Serve(_) | Command::Gateway(_)));
    process::survive_file_size_limit().and_then(|()| run(cli.command)).unwrap_or_else(|failure| {
        log.end_with(&format!("error: {failure}\n"));
        ExitCode::from(2)
    })
}
