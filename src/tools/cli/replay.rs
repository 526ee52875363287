//! `nearcast replay`

use std::fs::File;
use std::io::{self, BufReader, BufWriter, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::{Context, Failure};
use crate::Save;
use crate::tools::replay::{Replay, ReplayError};

/// Run a script of ops, and print what each player is told
#[derive(clap::Args)]
pub(super) struct Args {
    /// A JSON Lines script, or - for stdin
    script: PathBuf,
    /// Cut every map into this many shards. The output is the same for any number
    #[arg(long, default_value_t = 1, value_name = "N")]
    shards: usize,
    /// Go on from this save, with its next tick
    #[arg(long, value_name = "FILE")]
    restore: Option<PathBuf>,
}

pub(super) fn run(args: Args) -> Result<ExitCode, Failure> {
    let mut replay = Replay::new(args.shards).folder(args.script.parent().unwrap_or(Path::new("")));
    if let Some(file) = &args.restore {
        let bytes = std::fs::read(file).context(format!("cannot read {}", file.display()))?;
        replay = replay.restore(Save::from_bytes(bytes).context(file.display())?);
    }
    let output = BufWriter::new(io::stdout().lock());
    let outcome = if args.script == Path::new("-") {
        replay.run(io::stdin().lock(), output)
    } else {
        let file =
            File::open(&args.script).context(format!("cannot read {}", args.script.display()))?;
        replay.run(BufReader::new(file), output)
    };
    match outcome {
        // As with `| head`: the reader has all that it wants.
        Err(ReplayError::Write(error)) if error.kind() == ErrorKind::BrokenPipe => {}
        Err(ReplayError::Violation(violation)) => {
            tracing::error!("{violation}");
            return Ok(ExitCode::FAILURE);
        }
        Err(ReplayError::World(error)) => return Err(error.into()),
        outcome => outcome.context(args.script.display())?,
    }
    Ok(ExitCode::SUCCESS)
}
