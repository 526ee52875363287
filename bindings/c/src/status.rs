//! How a call fails: a code, and a message that the calling thread can ask for.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use nearcast::Error;

/// What a call came to. After any but `NC_STATUS_OK`, `nc_error_message` says more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum NcStatus {
    /// It was done.
    Ok = 0,
    /// A pointer that is needed is null.
    NullPointer = 1,
    /// The world's handle is 0, or the world was destroyed.
    UnknownWorld = 2,
    /// The map's handle is 0, another world's, or the map was closed.
    UnknownMap = 3,
    /// The entity's handle is 0, another world's, or the entity was despawned.
    UnknownEntity = 4,
    /// The id, or the map's name, is taken.
    Duplicate = 5,
    /// The position is outside the map.
    OffMap = 6,
    /// No path leads there.
    NoPath = 7,
    /// In real time, a queue is full. Try again after the next tick.
    Busy = 8,
    /// A size or count is over its limit.
    Limit = 9,
    /// An argument makes no sense.
    Invalid = 10,
    /// The buffer was filled, and there are more results. The count says how many in all.
    BufferTooSmall = 11,
    /// A file could not be read or written.
    File = 12,
    /// In real time, `nc_tick` was called too seldom. The next call gives the events that were kept.
    EventsLost = 13,
    /// A bug in nearcast has stopped the world. It can only be destroyed.
    Stopped = 14,
    /// The save's handle is 0, or the save was destroyed.
    UnknownSave = 15,
    /// The bytes are cut off, have been changed, or never were a save.
    Damaged = 16,
    /// A later release wrote the save.
    LaterVersion = 17,
}

pub(crate) struct Fault(NcStatus, String);

pub(crate) type Outcome<T = ()> = Result<T, Fault>;

impl Fault {
    #[cold]
    pub(crate) fn new(status: NcStatus, message: impl ToString) -> Fault {
        Fault(status, message.to_string())
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Fault {
        Fault::new(NcStatus::of(&error), error)
    }
}

impl NcStatus {
    pub(crate) fn of(error: &Error) -> NcStatus {
        match error {
            Error::UnknownEntity { .. } => NcStatus::UnknownEntity,
            Error::UnknownMap => NcStatus::UnknownMap,
            Error::DuplicateId { .. } | Error::DuplicateMap { .. } => NcStatus::Duplicate,
            Error::OffMap { .. } => NcStatus::OffMap,
            Error::NoPath { .. } => NcStatus::NoPath,
            Error::Busy => NcStatus::Busy,
            Error::Limit { .. } => NcStatus::Limit,
            Error::EventsLost { .. } => NcStatus::EventsLost,
            Error::Stopped { .. } => NcStatus::Stopped,
            _ => NcStatus::Invalid,
        }
    }
}

/// Gives `act` every item of a batch, even after a refusal, and returns the first one.
#[inline]
pub(crate) fn each<T>(items: &[T], mut act: impl FnMut(usize, &T) -> Outcome) -> Outcome {
    let mut first = Ok(());
    for (index, item) in items.iter().enumerate() {
        if let Err(Fault(status, message)) = act(index, item)
            && first.is_ok()
        {
            first = Err(Fault(status, format!("item {index}: {message}")));
        }
    }
    first
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

pub(crate) fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{FFFD}")).unwrap_or_default()
}

/// Every call runs in here, so that no panic reaches C.
pub(crate) fn guard(call: impl FnOnce() -> Outcome) -> NcStatus {
    let outcome = catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(Fault(NcStatus::Stopped, format!("nearcast panicked: {text}")))
    });
    let Err(Fault(status, message)) = outcome else { return NcStatus::Ok };
    // It is gone if the call comes from a destructor at the thread's end.
    let _ = MESSAGE.try_with(|kept| kept.replace(c_text(&message)));
    status
}

/// Why this thread's last failed call failed, in UTF-8. Never null. It lasts until the next failure.
#[unsafe(no_mangle)]
pub extern "C" fn nc_error_message() -> *const c_char {
    MESSAGE.try_with(|kept| kept.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}
