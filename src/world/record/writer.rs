//! The thread that gathers the shards' pages into ticks, and writes each tick whole.
//!
//! Pages keep the order in which they came. One that comes after a later tick's joins that tick,
//! which is then marked as late: so a stalled shard holds nothing up.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use super::ledger::Ledger;
use super::lines::Lines;
use crate::base::limits;
use crate::engine::shard::{JournalQueue, Page};
use crate::world::World;

/// The thread polls, since a sender would need a mutex to wake it.
const POLL: Duration = Duration::from_millis(20);
/// Ticks in which nothing happened are written this many at a time.
const IDLE_TICKS: u64 = 20;
const WRITE_BYTES: usize = 1 << 20;

pub(super) fn copy_of(error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), error.to_string())
}

pub(super) struct Writer {
    journals: Arc<JournalQueue>,
    output: Box<dyn Write + Send>,
    is_stepped: bool,
    lines: Lines,
    ledger: Ledger,
    /// The last tick in `lines`.
    written: u64,
    /// The tick that `pages` are gathered for.
    tick: u64,
    pages: Vec<Page>,
}

impl Writer {
    pub(super) fn new(
        world: &World,
        journals: Arc<JournalQueue>,
        output: Box<dyn Write + Send>,
    ) -> Writer {
        Writer {
            journals,
            output,
            is_stepped: world.is_stepped(),
            lines: Lines::new(world.tick_length().as_millis() as u64),
            ledger: Ledger::new(world.tick_length()),
            written: 0,
            tick: 1,
            pages: Vec::new(),
        }
    }

    pub(super) fn run(mut self) -> io::Result<()> {
        let outcome = self.write_until_closed();
        if let Err(error) = &outcome {
            self.journals.close(Some(copy_of(error)));
            tracing::error!("the recording has stopped: {error}");
        }
        self.journals.take().for_each(drop);
        outcome
    }

    fn write_until_closed(&mut self) -> io::Result<()> {
        let journals = Arc::clone(&self.journals);
        loop {
            let (is_last_round, newest) = (journals.is_closed(), journals.newest_tick());
            let mut pages = journals.take();
            // Checked after each page is taken: one that was lost before it has left an error by now.
            while let (Some(page), None) = (pages.next(), journals.error()) {
                self.move_on_to(page.tick)?;
                self.pages.push(page);
            }
            if let Some(error) = journals.error() {
                return self.flush().and(Err(copy_of(error)));
            }
            // Other shards may still be in the newest tick, unless the caller itself runs them.
            self.move_on_to(newest + u64::from(is_last_round && self.is_stepped))?;
            if is_last_round || self.tick - self.written > IDLE_TICKS {
                self.write_idle_ticks();
            }
            self.flush()?;
            if is_last_round {
                return Ok(());
            }
            std::thread::park_timeout(POLL);
        }
    }

    /// Ends all ticks before `tick`.
    fn move_on_to(&mut self, tick: u64) -> io::Result<()> {
        if tick > self.tick && !self.pages.is_empty() {
            self.write_idle_ticks();
            self.ledger.write_tick(self.tick, &self.pages, &mut self.lines);
            let is_late = |it: &&Page| it.is_late || it.tick < self.tick && !it.ops.is_empty();
            let first_late = self.pages.iter().filter(is_late).map(|page| page.tick).min();
            self.lines.tick(1, first_late.map(|first| self.tick - first + 1));
            self.written = self.tick;
            self.pages.drain(..).for_each(|page| self.journals.give_back(page));
        }
        self.tick = self.tick.max(tick);
        if self.lines.as_bytes().len() < WRITE_BYTES { Ok(()) } else { self.flush() }
    }

    fn write_idle_ticks(&mut self) {
        while self.written + 1 < self.tick {
            let count = (self.tick - 1 - self.written).min(limits::TICKS_AT_ONCE.into());
            self.lines.tick(count, None);
            self.written += count;
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        if !self.lines.as_bytes().is_empty() {
            self.output.write_all(self.lines.as_bytes())?;
            self.output.flush()?;
            self.lines.clear(WRITE_BYTES);
        }
        Ok(())
    }
}
