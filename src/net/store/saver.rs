//! What lies between those who ask for saves and the thread that writes them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::error::StoreError;
use super::floor::Floor;
use crate::base::error::{Error, Result, within_limit};
use crate::base::limits;
use crate::world::{PendingSave, Restored, Save, SaveOptions, World};

/// The pause after a reserve that could not be renewed.
const RENEW_AGAIN: Duration = Duration::from_secs(5);
/// A save that takes longer than this is a problem.
const SLOW_WRITE: Duration = Duration::from_secs(30);

/// The last request of each named backend link.
pub(crate) type NamedRequests = Arc<BTreeMap<Arc<str>, u64>>;

/// A save that is durable.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Saved {
    /// The last tick that it holds.
    pub tick: u64,
    /// The last of the game's requests that it holds.
    pub request: u64,
    /// Its path or URL.
    pub file: String,
    /// Its length.
    pub bytes: u64,
}

impl Saved {
    pub(super) fn of(save: &Save, file: String) -> Saved {
        Saved { tick: save.tick(), request: save.request(), file, bytes: save.bytes().len() as u64 }
    }
}

/// The save from which a world was restored.
#[derive(Debug)]
pub(crate) struct Origin {
    pub(crate) saved: Saved,
    pub(crate) game_bytes: Vec<u8>,
    pub(crate) restored: Restored,
    /// How many newer saves were damaged.
    pub(crate) passed_over: u32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct SaveStats {
    pub(crate) newest: Option<Saved>,
    /// Until a save succeeds: why the last one did not, and the request that it would have held.
    pub(crate) failure: Option<(StoreError, u64)>,
    /// What those two hold, or would have, of the named links.
    pub(crate) newest_named: NamedRequests,
    pub(crate) failure_named: NamedRequests,
    pub(crate) written: u64,
    pub(crate) failed: u64,
    /// Damaged saves that were newer than the restored one.
    pub(crate) passed_over: u32,
    /// From the newest save's cut until it was durable.
    pub(crate) write_time: Duration,
    /// Since that cut, or else since the start.
    pub(crate) age: Duration,
    /// What an operator must know, in words.
    pub(crate) problems: Vec<String>,
}

pub(super) struct Cut {
    pub(super) request: u64,
    named: NamedRequests,
    pub(super) at: Instant,
}

pub(super) enum Job {
    Write(Box<PendingSave>, Cut),
    Reserve(Floor),
}

struct State {
    game_bytes: Vec<u8>,
    named: NamedRequests,
    last_cut: Instant,
    last_durable_cut: Instant,
    /// A later cut takes its place, since that holds all that this one does.
    waiting: Option<(PendingSave, Cut)>,
    writing_since: Option<Instant>,
    used: Floor,
    reserved: Floor,
    not_renewed: Option<(StoreError, Instant)>,
    is_closed: bool,
    stats: SaveStats,
}

impl State {
    fn wants_renewal(&self) -> bool {
        self.reserved.is_due_for_renewal(self.used)
            && self.not_renewed.as_ref().is_none_or(|(_, at)| at.elapsed() > RENEW_AGAIN)
    }

    fn error(&self) -> Option<&StoreError> {
        let (save, reserve) = (self.stats.failure.as_ref(), self.not_renewed.as_ref());
        let errors = reserve.map(|it| &it.0).into_iter().chain(save.map(|it| &it.0));
        errors.max_by_key(|error| error.is_replaced())
    }

    /// Only the first of a row is logged: the log may be on the same full disk.
    fn note_failure(&mut self, error: StoreError, cut: Cut) {
        if self.stats.failure.is_none() && !error.is_replaced() {
            tracing::warn!("a save failed, and later ones will be tried: {error}");
        }
        self.is_closed |= error.is_replaced();
        self.stats.failed += 1;
        (self.stats.failure, self.stats.failure_named) = (Some((error, cut.request)), cut.named);
    }
}

pub(crate) struct Saver {
    pub(crate) origin: Option<Origin>,
    every: Option<Duration>,
    request: AtomicU64,
    /// Never held while the store is waited for.
    state: Mutex<State>,
    changed: Condvar,
}

impl Saver {
    pub(super) fn new(origin: Option<Origin>, every: Option<Duration>, reserved: Floor) -> Saver {
        let newest = origin.as_ref().map(|it| it.saved.clone());
        let request = newest.as_ref().map_or(0, |it| it.request).into();
        let passed_over = origin.as_ref().map_or(0, |it| it.passed_over);
        let state = State {
            game_bytes: origin.as_ref().map(|it| it.game_bytes.clone()).unwrap_or_default(),
            named: NamedRequests::default(),
            last_cut: Instant::now(),
            last_durable_cut: Instant::now(),
            waiting: None,
            writing_since: None,
            used: Floor::default(),
            reserved,
            not_renewed: None,
            is_closed: false,
            stats: SaveStats { newest, passed_over, ..SaveStats::default() },
        };
        Saver { origin, every, request, state: Mutex::new(state), changed: Condvar::new() }
    }

    pub(crate) fn set_request(&self, request: u64) {
        self.request.store(request, Relaxed);
    }

    /// With 0, a named link is forgotten.
    pub(crate) fn set_request_of(&self, link: &Arc<str>, request: u64) {
        match (&**link, request) {
            ("", _) => self.set_request(request),
            (_, 0) => _ = Arc::make_mut(&mut self.state.lock().named).remove(link),
            _ => _ = Arc::make_mut(&mut self.state.lock().named).insert(Arc::clone(link), request),
        }
    }

    pub(crate) fn set_game_bytes(&self, bytes: Vec<u8>) -> Result<()> {
        within_limit("the game's bytes in a save", bytes.len(), limits::SAVE_GAME_BYTES)?;
        self.state.lock().game_bytes = bytes;
        Ok(())
    }

    pub(crate) fn keep_reserve(&self, world: &World) {
        let mut state = self.state.lock();
        state.used = Floor::of(world);
        if state.wants_renewal() {
            self.changed.notify_all();
        }
    }

    pub(crate) fn is_due(&self) -> bool {
        let state = self.state.lock();
        self.every.is_some_and(|every| state.last_cut.elapsed() >= every) && !state.is_closed
    }

    pub(crate) fn save_if_due(&self, world: &mut World) {
        self.keep_reserve(world);
        if self.is_due() {
            let mut state = self.state.lock();
            match self.cut(&mut state, world) {
                Ok(()) | Err(Error::Busy) => {}
                Err(error) => {
                    state.last_cut = Instant::now();
                    let cut = self.cut_now(&state);
                    state.note_failure(error.into(), cut);
                }
            }
        }
    }

    /// [`Error::Busy`] while the shards still copy for the last one.
    pub(crate) fn save(&self, world: &mut World) -> Result<()> {
        self.cut(&mut self.state.lock(), world)
    }

    fn cut_now(&self, state: &State) -> Cut {
        Cut { request: self.request.load(Relaxed), named: state.named.clone(), at: Instant::now() }
    }

    fn cut(&self, state: &mut State, world: &mut World) -> Result<()> {
        if state.is_closed {
            let cause = state.error().map_or("it was shut down".into(), StoreError::to_string);
            return Err(Error::Invalid(format!("the store takes no more saves: {cause}")));
        }
        let cut = self.cut_now(state);
        let options = SaveOptions::new().request(cut.request).game_bytes(&*state.game_bytes);
        let pending = world.start_save(options)?;
        (state.last_cut, state.used) = (cut.at, Floor::of(world));
        state.waiting = Some((pending, cut));
        self.changed.notify_all();
        Ok(())
    }

    /// Waits for the saves that were asked for, and gives what became of the last.
    pub(super) fn wait(&self) -> Result<Saved, StoreError> {
        let mut state = self.state.lock();
        self.changed
            .wait_while(&mut state, |it| it.waiting.is_some() || it.writing_since.is_some());
        match &state.stats {
            SaveStats { failure: Some((error, _)), .. } => Err(error.clone()),
            stats => stats.newest.clone().ok_or_else(|| StoreError::new("no save was asked for")),
        }
    }

    pub(super) fn error(&self) -> Option<StoreError> {
        self.state.lock().error().cloned()
    }

    pub(crate) fn stats(&self) -> SaveStats {
        let state = self.state.lock();
        let failed = state.stats.failure.as_ref().map(|(why, _)| format!("saves fail: {why}"));
        let not_renewed = state.not_renewed.as_ref().map(|(why, _)| {
            let left = state.reserved.tick.saturating_sub(state.used.tick);
            format!("{left} ticks are left in reserve, past which a crash repeats ticks: {why}")
        });
        let slow = state.writing_since.map(|at| at.elapsed()).filter(|&time| time > SLOW_WRITE);
        let slow = slow.map(|time| format!("a save has been under way for {} s", time.as_secs()));
        let problems = [failed, not_renewed, slow].into_iter().flatten().collect();
        SaveStats { age: state.last_durable_cut.elapsed(), problems, ..state.stats.clone() }
    }

    /// A save that waits is still written.
    pub(super) fn close(&self) {
        self.state.lock().is_closed = true;
        self.changed.notify_all();
    }

    /// For the writing thread, which reports on each job before it asks for another. None once closed.
    pub(super) fn next_job(&self) -> Option<Job> {
        let mut state = self.state.lock();
        loop {
            if state.wants_renewal() && !state.is_closed {
                return Some(Job::Reserve(state.used.with_reserve()));
            } else if let Some((pending, cut)) = state.waiting.take() {
                state.writing_since = Some(cut.at);
                return Some(Job::Write(Box::new(pending), cut));
            } else if state.is_closed {
                return None;
            }
            self.changed.wait(&mut state);
        }
    }

    pub(super) fn report_reserve(&self, outcome: Result<Floor, StoreError>) {
        let mut state = self.state.lock();
        match outcome {
            Ok(floor) => (state.reserved, state.not_renewed) = (floor, None),
            Err(error) => {
                state.is_closed |= error.is_replaced();
                state.not_renewed = Some((error, Instant::now()));
            }
        }
    }

    pub(super) fn report_write(&self, cut: Cut, outcome: Result<Saved, StoreError>) {
        let mut state = self.state.lock();
        match outcome {
            Ok(saved) => {
                tracing::debug!("saved tick {} as {}", saved.tick, saved.file);
                if state.stats.failure.take().is_some() {
                    tracing::info!("saves work again");
                }
                (state.stats.newest, state.stats.write_time) = (Some(saved), cut.at.elapsed());
                state.stats.newest_named = cut.named;
                state.stats.written += 1;
                state.last_durable_cut = cut.at;
            }
            Err(error) => state.note_failure(error, cut),
        }
        state.writing_since = None;
        self.changed.notify_all();
    }
}

impl std::fmt::Debug for Saver {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Saver").field("every", &self.every).finish_non_exhaustive()
    }
}
