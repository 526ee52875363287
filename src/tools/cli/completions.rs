//! `nearcast completions`.

use std::io::Write;
use std::process::ExitCode;

use super::{Context, Failure};

/// Print a script that completes this command's arguments in a shell
///
/// For bash: `source <(nearcast completions bash)`.
#[derive(clap::Args)]
pub(super) struct Args {
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

pub(super) fn run(args: Args, mut command: clap::Command) -> Result<ExitCode, Failure> {
    // Into memory first: the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "nearcast", &mut script);
    std::io::stdout().write_all(&script).context("cannot print the script")?;
    Ok(ExitCode::SUCCESS)
}
