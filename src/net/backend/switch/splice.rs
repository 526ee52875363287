//! Passes tables on from one message to another without reading them, so that a gateway also carries
//! fields and requests that are newer than itself.

use std::sync::Arc;

use flatbuffers::{FlatBufferBuilder, SIZE_UOFFSET, Table, WIPOffset};
use rustc_hash::FxHashMap;

/// No scalar in a message is aligned to more.
const ALIGNMENT: usize = size_of::<u64>();

/// A table in a verified message.
#[derive(Clone, Debug, Default)]
pub(super) struct Held {
    pub(super) message: Arc<[u8]>,
    at: usize,
}

impl Held {
    pub(super) fn new(message: &Arc<[u8]>, table: Table<'_>) -> Held {
        Held { message: Arc::clone(message), at: table.loc() }
    }

    /// The same for all tables of one message, and for no other's.
    pub(super) fn origin(&self) -> usize {
        self.message.as_ptr().addr()
    }
}

/// All offsets in a FlatBuffer are relative, so a table stays valid within a copy of its whole message.
#[derive(Default)]
pub(super) struct Splicer {
    pub(super) out: FlatBufferBuilder<'static>,
    /// Each message that has been copied, which keeps its origin its own, and where the copy starts.
    copies: FxHashMap<usize, (Arc<[u8]>, usize)>,
}

impl Splicer {
    pub(super) fn len(&self) -> usize {
        self.out.unfinished_data().len()
    }

    pub(super) fn table<T>(&mut self, held: &Held) -> WIPOffset<T> {
        let (_, start) = self.copies.entry(held.origin()).or_insert_with(|| {
            // A builder writes from the end, and counts offsets from there.
            self.out.push(0u64);
            let length = held.message.len();
            (length..length.next_multiple_of(ALIGNMENT)).for_each(|_| _ = self.out.push(0u8));
            let vector = self.out.create_vector(&held.message);
            (Arc::clone(&held.message), vector.value() as usize - SIZE_UOFFSET)
        });
        WIPOffset::new((*start - held.at) as u32)
    }

    /// Gives the size-prefixed message to `send`. This is empty afterwards.
    pub(super) fn finish<T, R>(&mut self, root: WIPOffset<T>, send: impl FnOnce(&[u8]) -> R) -> R {
        self.out.finish_size_prefixed(root, None);
        let outcome = send(self.out.finished_data());
        self.copies.clear();
        // Emptying a builder costs its whole length.
        if self.out.finished_data().len() > 4 << 20 {
            self.out = FlatBufferBuilder::new();
        }
        self.out.reset();
        outcome
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::framing::verified;
    use crate::wire::generated::backend::{Batch, BatchArgs, Request, RequestArgs};

    #[test]
    fn tables_of_messages_of_any_length_make_a_valid_message_together() {
        let (mut splicer, mut requests) = (Splicer::default(), Vec::new());
        for id in 1..20 {
            let mut source = Splicer::default();
            let map = Some(source.out.create_string(&"x".repeat(id as usize)));
            let request =
                Request::create(&mut source.out, &RequestArgs { id, map, ..<_>::default() });
            let message = source.finish(request, |bytes| Arc::<[u8]>::from(bytes));
            let held = Held::new(&message, verified::<Request>(&message, 1).unwrap()._tab);
            requests.extend([splicer.table::<Request>(&held), splicer.table(&held)]);
        }
        let requests = Some(splicer.out.create_vector(&requests));
        let batch = Batch::create(&mut splicer.out, &BatchArgs { requests, ..<_>::default() });
        let message = splicer.finish(batch, <[u8]>::to_vec);
        let requests = verified::<Batch>(&message, 100).unwrap().requests().unwrap();
        let found = requests.iter().map(|it| (it.id(), it.map().unwrap().len() as u64));
        assert!(found.eq((1..20).flat_map(|id| [(id, id); 2])));
    }
}
