//! A table with keys that cost no hashing and are never given out twice.

/// A slot's index, and in the upper half how often the slot was used before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Key(pub(crate) u64);

impl Key {
    fn new(index: usize, uses: u32) -> Key {
        Key(u64::from(uses) << 32 | index as u64)
    }

    pub(crate) fn index(self) -> usize {
        self.0 as u32 as usize
    }
}

pub(crate) struct Slots<T> {
    slots: Vec<(u32, Option<T>)>,
    free: Vec<usize>,
}

impl<T> Slots<T> {
    pub(crate) fn new() -> Slots<T> {
        Slots { slots: Vec::new(), free: Vec::new() }
    }

    pub(crate) fn len(&self) -> usize {
        self.slots.len() - self.free.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One more than the highest index ever used.
    pub(crate) fn end(&self) -> usize {
        self.slots.len()
    }

    pub(crate) fn insert(&mut self, value: T) -> Key {
        let index = self.free.pop().unwrap_or_else(|| {
            self.slots.push((0, None));
            self.slots.len() - 1
        });
        let (uses, slot) = &mut self.slots[index];
        *slot = Some(value);
        Key::new(index, *uses)
    }

    /// The key of what is in this slot now.
    pub(crate) fn key_at(&self, index: usize) -> Option<Key> {
        let (uses, slot) = self.slots.get(index)?;
        slot.as_ref().map(|_| Key::new(index, *uses))
    }

    pub(crate) fn keys(&self) -> Vec<Key> {
        (0..self.end()).filter_map(|index| self.key_at(index)).collect()
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &T> {
        self.slots.iter().filter_map(|(_, slot)| slot.as_ref())
    }

    pub(crate) fn get_mut(&mut self, key: Key) -> Option<&mut T> {
        let (uses, slot) = self.slots.get_mut(key.index())?;
        slot.as_mut().filter(|_| Key::new(key.index(), *uses) == key)
    }

    pub(crate) fn remove(&mut self, key: Key) -> Option<T> {
        self.get_mut(key)?;
        self.free.push(key.index());
        let (uses, slot) = &mut self.slots[key.index()];
        *uses = uses.wrapping_add(1);
        slot.take()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_key_never_reaches_the_slots_next_value() {
        let mut slots = Slots::new();
        let old = slots.insert("old");
        assert_eq!(slots.remove(old), Some("old"));
        let new = slots.insert("new");
        assert_eq!(new.index(), old.index());
        assert_eq!(slots.remove(old), None);
        assert_eq!((slots.keys(), slots.len()), (vec![new], 1));
    }
}
