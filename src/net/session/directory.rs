//! Which session holds each player, across all I/O threads.
//!
//! Whatever a session does to its player on its own account (attach, hold, despawn) it does inside
//! [`Directory::if_holder`] or [`Directory::release`]. A later login takes the same lock, so a
//! session that was replaced cannot act after its successor has begun.

use dashmap::{DashMap, Entry};

pub(crate) struct Directory<H> {
    holders: DashMap<u64, H>,
}

impl<H: PartialEq> Directory<H> {
    pub(crate) fn new() -> Directory<H> {
        Directory { holders: DashMap::new() }
    }

    pub(crate) fn len(&self) -> usize {
        self.holders.len()
    }

    /// Gives the player to `holder`, and returns who held it before.
    pub(crate) fn claim(&self, id: u64, holder: H) -> Option<H> {
        self.holders.insert(id, holder)
    }

    pub(crate) fn if_holder<T>(&self, id: u64, holder: &H, act: impl FnOnce() -> T) -> Option<T> {
        let current = self.holders.get(&id)?;
        (*current == *holder).then(act)
    }

    /// If `holder` still holds the player, does `last_act` and, unless that fails, lets go.
    pub(crate) fn release<E>(
        &self,
        id: u64,
        holder: &H,
        last_act: impl FnOnce() -> Result<(), E>,
    ) -> Result<(), E> {
        if let Entry::Occupied(entry) = self.holders.entry(id)
            && entry.get() == holder
        {
            last_act()?;
            entry.remove();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replaced_holder_can_neither_act_nor_release() {
        let directory = Directory::new();
        assert_eq!(directory.claim(7, "old"), None);
        assert_eq!(directory.claim(7, "new"), Some("old"));
        assert_eq!(directory.if_holder(7, &"old", || ()), None);
        assert_eq!(directory.release(7, &"old", || Err("ran")), Ok(()));
        assert_eq!(directory.release(7, &"new", || Err("busy")), Err("busy"));
        assert_eq!(directory.if_holder(7, &"new", || ()), Some(()));
        assert_eq!(directory.release(7, &"new", || Ok::<_, ()>(())), Ok(()));
        assert_eq!(directory.len(), 0);
    }
}
