//! New maps. Each is saved first and then recorded, so its owner opens it like any other.

use super::mirror::Mirror;
use super::orders::Order;
use super::placement::Scales;
use super::records::{Base, Check, Key, MapRecord, Op, Record};
use super::term::{Draft, Term};

/// The most in one step.
const DRAFTS: usize = 32;

impl Term {
    pub(super) fn create(&mut self, map: String, size: (u32, u32), is_for_here: bool) {
        let count = self.next_count();
        let file = format!("{:020}-{count:020}.first.save", self.epoch);
        self.orders.push_back(Order::Draft { map: map.clone(), file: file.clone() });
        self.drafts
            .insert(map, Draft { file, size, is_for_here, is_written: false, is_asked: false });
    }

    pub(super) fn drafted(&mut self, map: String, is_durable: bool) {
        if is_durable {
            self.drafts.entry(map).and_modify(|draft| draft.is_written = true);
        } else {
            self.drafts.remove(&map);
        }
    }

    pub(super) fn ask_drafts(&mut self, mirror: &Mirror, ops: &mut Vec<Op>) {
        let mut scales = None;
        // The name of a map of its own is free only once that is closed and forgotten.
        let due = self
            .drafts
            .iter_mut()
            .filter(|(name, it)| it.is_written && !self.maps.contains_key(*name));
        for (name, draft) in due.filter(|(name, _)| !is_orphan(mirror, name)).take(DRAFTS) {
            let scales = scales.get_or_insert_with(|| Scales::new(mirror));
            let freest = if draft.is_for_here { None } else { scales.place(1) };
            let base = Base { file: draft.file.clone(), revision: self.seen, is_final: true };
            let map = MapRecord {
                term: freest.unwrap_or(self.epoch),
                base,
                size: draft.size,
                players: 0,
            };
            let key = Key::Map(name.clone());
            ops.push(Op::If(
                vec![Check::Created(key.clone(), 0)],
                vec![Op::Put(key, Record::Map(map))],
            ));
            draft.is_asked = true;
        }
    }

    /// Refuses those whose names are certainly taken, and which no step could therefore have.
    pub(super) fn refuse_drafts(&mut self, mirror: &Mirror) {
        let is_taken = |name: &String| match self.maps.get(name) {
            Some(owned) => !owned.stage.is_closed(),
            None => is_orphan(mirror, name),
        };
        let refused =
            self.drafts.extract_if(.., |name, it| it.is_written && !it.is_asked && is_taken(name));
        self.orders.extend(refused.map(|(map, _)| Order::Created { map, is_new: false }));
    }

    /// The mirror has the step with this revision.
    pub(super) fn decide_drafts(&mut self, mirror: &Mirror, revision: Option<u64>) {
        for (map, _) in self.drafts.extract_if(.., |_, draft| draft.is_asked) {
            let is_new = mirror.maps.get(&map).map(|it| it.created) == revision;
            self.orders.push_back(Order::Created { map, is_new });
        }
    }
}

/// The same step may adopt such a map, and no step may write a key twice.
fn is_orphan(mirror: &Mirror, map: &str) -> bool {
    mirror.maps.get(map).is_some_and(|it| mirror.is_over(it.value.term))
}
