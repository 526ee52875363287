//! Runs a script of ops on the stepped driver, and prints what its players' frames say.
//! `docs/replay.md` describes the script and the output.

mod error;
mod line;
mod ops;
mod output;
mod playback;
mod saves;
mod stage;
mod value;

use std::io::{BufRead, Read, Write};
use std::path::PathBuf;

pub use self::error::ReplayError;
use self::line::Line;
pub(crate) use self::ops::read_op;
use self::stage::Stage;
use crate::Save;

/// The bytes in one line of a script: room for a million `blocked` tiles.
const LINE_BYTES: u64 = 16 << 20;

/// How to run scripts.
#[derive(Clone, Debug)]
pub struct Replay {
    shards: usize,
    folder: Option<PathBuf>,
    save: Option<Save>,
}

impl Replay {
    /// Cuts every map into `shards` strips. Scripts may name no file.
    pub fn new(shards: usize) -> Replay {
        Replay { shards, folder: None, save: None }
    }

    /// Lets scripts name map files and saves, relative to `folder`.
    #[must_use]
    pub fn folder(self, folder: impl Into<PathBuf>) -> Replay {
        Replay { folder: Some(folder.into()), ..self }
    }

    /// Has scripts go on from `save`.
    #[must_use]
    pub fn restore(self, save: Save) -> Replay {
        Replay { save: Some(save), ..self }
    }

    /// Runs `script`, and writes JSON Lines to `output`, which is flushed after every op that prints.
    pub fn run(&self, mut script: impl BufRead, mut output: impl Write) -> Result<(), ReplayError> {
        let mut stage = Stage::new(self.shards, self.folder.as_deref(), &mut output)?;
        self.save.iter().try_for_each(|save| stage.restore(save)).map_err(ReplayError::World)?;
        let mut bytes = Vec::new();
        for number in 1.. {
            bytes.clear();
            let mut limited = script.by_ref().take(LINE_BYTES + 1);
            if limited.read_until(b'\n', &mut bytes).map_err(ReplayError::Read)? == 0 {
                break;
            }
            let invalid = |cause| ReplayError::Invalid { line: number, cause };
            match text_of(&bytes).and_then(|text| text.map(Line::parse).transpose()) {
                Ok(None) => {}
                Ok(Some(line)) => stage.perform(number, line)?,
                Err(_) if stage.is_recording && is_last(&bytes) => {
                    tracing::warn!("the recording is cut off in line {number}");
                }
                Err(cause) => return Err(invalid(cause)),
            }
        }
        Ok(())
    }
}

/// Whether the script ends in the middle of this line.
fn is_last(line: &[u8]) -> bool {
    !line.ends_with(b"\n") && line.len() as u64 <= LINE_BYTES
}

/// A line without its ending and byte order mark; none if it is blank or a comment.
fn text_of(line: &[u8]) -> Result<Option<&str>, String> {
    if line.len() as u64 > LINE_BYTES {
        return Err(format!("longer than the limit of {LINE_BYTES} bytes"));
    }
    if line.starts_with(b"\xFF\xFE") || line.starts_with(b"\xFE\xFF") {
        return Err("the script is in UTF-16; save it as UTF-8".into());
    }
    let line = line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(line).trim_ascii();
    if line.contains(&b'\r') {
        return Err("lines end in a lone CR; save the script with LF or CRLF".into());
    }
    if line.is_empty() || line.starts_with(b"#") {
        return Ok(None);
    }
    str::from_utf8(line).map(Some).map_err(|error| format!("not UTF-8: {error}"))
}
