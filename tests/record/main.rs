//! Recordings: what a world's clients held, against what a replay says that they held.
#![cfg(feature = "cli")]

mod film;
mod game;
mod live;
mod stepped;
mod trouble;

use std::io::{self, Write};
use std::sync::Arc;

use nearcast::__private::replay::{Replay, ReplayError};
use parking_lot::Mutex;

/// A file in memory. Whoever holds its lock makes it a disk that hangs.
#[derive(Clone, Default)]
struct Tape(Arc<Mutex<Vec<u8>>>);

impl Tape {
    fn text(&self) -> String {
        String::from_utf8(self.0.lock().clone()).unwrap()
    }
}

impl Write for Tape {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn replay(script: impl AsRef<[u8]>, shards: usize) -> Result<String, ReplayError> {
    let mut output = Vec::new();
    Replay::new(shards).run(script.as_ref(), &mut output)?;
    Ok(String::from_utf8(output).unwrap())
}
