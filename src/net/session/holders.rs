//! Which session holds each player, across all I/O threads.
//!
//! Whatever a session does to its player on its own account (attach, hold, despawn) it does inside
//! [`Holders::if_holder`] or [`Holders::release`]. A later login takes the same lock, so a
//! session that was replaced cannot act after its successor has begun.

use dashmap::{DashMap, Entry};

pub(crate) struct Holders<H> {
    by_player: DashMap<u64, H>,
}

impl<H: PartialEq> Holders<H> {
    pub(crate) fn new() -> Holders<H> {
        Holders { by_player: DashMap::new() }
    }

    pub(crate) fn len(&self) -> usize {
        self.by_player.len()
    }

    /// Gives the player to `holder`, and returns who held it before.
    pub(crate) fn claim(&self, id: u64, holder: H) -> Option<H> {
        self.by_player.insert(id, holder)
    }

    pub(crate) fn if_holder<T>(&self, id: u64, holder: &H, act: impl FnOnce() -> T) -> Option<T> {
        let current = self.by_player.get(&id)?;
        (*current == *holder).then(act)
    }

    /// If `holder` still holds the player, does `last_act` and, unless that fails, lets go.
    pub(crate) fn release<E>(
        &self,
        id: u64,
        holder: &H,
        last_act: impl FnOnce() -> Result<(), E>,
    ) -> Result<(), E> {
        if let Entry::Occupied(entry) = self.by_player.entry(id)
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
        let holders = Holders::new();
        assert_eq!(holders.claim(7, "old"), None);
        assert_eq!(holders.claim(7, "new"), Some("old"));
        assert_eq!(holders.if_holder(7, &"old", || ()), None);
        assert_eq!(holders.release(7, &"old", || Err("ran")), Ok(()));
        assert_eq!(holders.release(7, &"new", || Err("busy")), Err("busy"));
        assert_eq!(holders.if_holder(7, &"new", || ()), Some(()));
        assert_eq!(holders.release(7, &"new", || Ok::<_, ()>(())), Ok(()));
        assert_eq!(holders.len(), 0);
    }
}
