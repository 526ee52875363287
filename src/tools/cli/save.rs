//! `nearcast save`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::UNIX_EPOCH;

use serde_json::{Value, json};

use super::{Context, Failure, print_rows};
use crate::Save;
use crate::net::store::survey;

/// Look at saves
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Say which save `serve --data` would restore, and what else is there
    ///
    /// It changes nothing, and may run beside the server. The exit status is 2 if no save is good.
    Info {
        /// A folder of saves, s3://BUCKET/PREFIX, or one save's file
        #[arg(value_name = "DIR")]
        place: PathBuf,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
}

pub(super) fn run(
    Args { command: Command::Info { place, json } }: Args,
) -> Result<ExitCode, Failure> {
    if place.is_file() {
        let save = read(&place).context(place.display())?;
        print_rows(rows(&save, place.display().to_string()), json)?;
        return Ok(ExitCode::SUCCESS);
    }
    let found = survey(&place)?;
    let mut rows = rows(&found.save, found.file);
    if json {
        let saves = found.all.iter().map(|(it, state)| {
            let written = it.written.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
            json!({ "file": it.name, "state": state, "bytes": it.bytes, "written": written })
        });
        rows.push(("saves", saves.collect()));
    }
    print_rows(rows, json)?;
    if !json {
        let mut out = std::io::stdout().lock();
        writeln!(out)?;
        for (it, state) in &found.all {
            let age = it.written.elapsed().unwrap_or_default().as_secs();
            writeln!(out, "{state:<8} {age:>7} s ago {:>11} bytes  {}", it.bytes, it.name)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn read(file: &Path) -> Result<Save, Failure> {
    Ok(Save::from_bytes(std::fs::read(file)?)?)
}

fn rows(save: &Save, file: String) -> Vec<(&'static str, Value)> {
    vec![
        ("file", file.into()),
        ("tick", save.tick().into()),
        ("maps", save.maps().into()),
        ("entities", save.entities().into()),
        ("request", save.request().into()),
        ("game_bytes", save.game_bytes().len().into()),
        ("bytes", save.bytes().len().into()),
        ("version", save.version().into()),
    ]
}
