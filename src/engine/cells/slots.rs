//! The slots of one entity's state, as one run of bytes.

use crate::base::error::{Result, within_limit};
use crate::base::limits;
use crate::base::slot::{Readers, Slot};

/// Before each slot's bytes: its key, its revision and its length.
const HEADER: usize = 5;

/// Whether `revision` is among those after `held`, up to `now`. They wrap, so a very old one may pass.
#[inline]
pub(crate) fn is_since(revision: u16, (held, now): (u16, u16)) -> bool {
    revision.wrapping_sub(held).wrapping_sub(1) < now.wrapping_sub(held)
}

#[derive(Clone, Copy)]
pub(crate) struct Filling<'a> {
    pub(crate) slot: Slot,
    /// The entity's revision when this was set.
    pub(crate) revision: u16,
    pub(crate) bytes: &'a [u8],
}

impl Filling<'_> {
    fn write(self, out: &mut Vec<u8>) {
        out.push(self.slot.key());
        out.extend_from_slice(&self.revision.to_le_bytes());
        out.extend_from_slice(&(self.bytes.len() as u16).to_le_bytes());
        out.extend_from_slice(self.bytes);
    }
}

/// By rising key. A slot that was emptied keeps its entry, so that clients which lag are told of that.
#[derive(Clone, Copy)]
pub(crate) struct Slots<'a>(pub(crate) &'a [u8]);

impl<'a> Slots<'a> {
    pub(super) const MOST_BYTES: usize = limits::SLOT_BYTES + 3 * limits::SLOTS as usize * HEADER;

    /// Whether none was ever set.
    #[inline]
    pub(crate) fn is_unused(self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub(crate) fn has_private(self) -> bool {
        self.0.first().is_some_and(|&key| Slot::from_key(key).readers != Readers::All)
    }

    #[inline]
    pub(crate) fn iter(self) -> impl Iterator<Item = Filling<'a>> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let (&[key, a, b, c, d], after) = rest.split_first_chunk::<HEADER>()?;
            let bytes;
            (bytes, rest) = after.split_at_checked(u16::from_le_bytes([c, d]).into())?;
            Some(Filling { slot: Slot::from_key(key), revision: u16::from_le_bytes([a, b]), bytes })
        })
    }

    /// Those that are not empty.
    pub(crate) fn filled(self) -> impl Iterator<Item = (Slot, &'a [u8])> {
        self.iter().filter(|it| !it.bytes.is_empty()).map(|it| (it.slot, it.bytes))
    }

    pub(crate) fn get(self, slot: Slot) -> &'a [u8] {
        self.iter().find(|it| it.slot == slot).map_or(&[], |it| it.bytes)
    }

    /// Refuses bytes for `slot` that do not fit beside the others.
    pub(crate) fn check_room(self, slot: Slot, bytes: &[u8]) -> Result<()> {
        let others: usize = self.iter().filter(|it| it.slot != slot).map(|it| it.bytes.len()).sum();
        within_limit(
            "the sum of an entity's slots in bytes",
            others + bytes.len(),
            limits::SLOT_BYTES,
        )
    }

    /// Makes `out` these slots, with `new` in its place.
    pub(crate) fn write_with(self, new: Filling<'_>, out: &mut Vec<u8>) {
        out.clear();
        self.iter().filter(|it| it.slot.key() < new.slot.key()).for_each(|it| it.write(out));
        new.write(out);
        self.iter().filter(|it| it.slot.key() > new.slot.key()).for_each(|it| it.write(out));
    }
}
