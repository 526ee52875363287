//! The only place that follows a caller's pointer. Each function needs the crate's rule to hold for it.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

use crate::status::{Fault, NcStatus, Outcome};

pub(crate) fn needed<T>(name: &str, pointer: Option<T>) -> Outcome<T> {
    pointer.ok_or_else(|| Fault::new(NcStatus::NullPointer, format_args!("`{name}` is null")))
}

fn check<T>(name: &str, first: *const T, count: usize) -> Outcome {
    needed(name, (!first.is_null()).then_some(()))?;
    // A negative length that was cast, or a packed buffer.
    if count > isize::MAX as usize / size_of::<T>() || !first.is_aligned() {
        let text = format!("`{name}` is misaligned, or cannot hold {count} items");
        return Err(Fault::new(NcStatus::Invalid, text));
    }
    Ok(())
}

/// With a count of 0 the pointer may be null.
pub(crate) unsafe fn list<'a, T>(name: &str, first: *const T, count: usize) -> Outcome<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    // SAFETY: the crate's rule, and it is aligned and not null.
    check(name, first, count).map(|()| unsafe { std::slice::from_raw_parts(first, count) })
}

pub(crate) unsafe fn room<'a, T>(
    name: &str,
    first: *mut T,
    count: usize,
) -> Outcome<&'a mut [MaybeUninit<T>]> {
    if count == 0 {
        return Ok(&mut []);
    }
    // SAFETY: as in `list`; what is there now is never read.
    check(name, first, count)
        .map(|()| unsafe { std::slice::from_raw_parts_mut(first.cast(), count) })
}

pub(crate) unsafe fn text_if_any<'a>(name: &str, text: *const c_char) -> Outcome<Option<&'a str>> {
    // SAFETY: the crate's rule, and it is not null.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_str());
    text.transpose().map_err(|_| Fault::new(NcStatus::Invalid, format!("`{name}` is not UTF-8")))
}

pub(crate) unsafe fn text<'a>(name: &str, text: *const c_char) -> Outcome<&'a str> {
    // SAFETY: the crate's rule.
    needed(name, unsafe { text_if_any(name, text) }?)
}

/// A caller's buffer for results, and its place for their count.
pub(crate) struct Results<'a, T> {
    room: &'a mut [MaybeUninit<T>],
    count: &'a mut usize,
}

impl<'a, T> Results<'a, T> {
    pub(crate) unsafe fn new(
        out: *mut T,
        capacity: usize,
        count: Option<&'a mut MaybeUninit<usize>>,
    ) -> Outcome<Self> {
        let count = needed("count", count)?.write(0);
        // SAFETY: the crate's rule.
        Ok(Results { room: unsafe { room("out", out, capacity) }?, count })
    }

    #[inline]
    pub(crate) fn push(&mut self, result: T) {
        if let Some(place) = self.room.get_mut(*self.count) {
            place.write(result);
        }
        *self.count += 1;
    }

    /// Adds `rest`, and fails if not all has fitted.
    #[inline]
    pub(crate) fn end_with(mut self, rest: impl IntoIterator<Item = T>) -> Outcome {
        rest.into_iter().for_each(|result| self.push(result));
        let (count, room) = (*self.count, self.room.len());
        if count > room {
            let text = format!("there are {count} results, and room for {room}");
            return Err(Fault::new(NcStatus::BufferTooSmall, text));
        }
        Ok(())
    }
}
