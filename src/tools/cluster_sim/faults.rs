//! Seeded faults of the protocol, which show that the simulation can fail. Each changes a node's orders.

use crate::net::cluster::protocol::{Check, Key, Op, Order};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// A step is not conditional on its term.
    Unfenced,
    /// A handoff goes to a map whoever owns it by then.
    HandoffIgnoresEpoch,
    /// Two hosts can both take a lost host's map.
    AdoptionUnchecked,
    /// An id is registered whoever has it.
    IdsUnchecked,
    /// A save leaves out those whose handoff is undecided.
    FrozenUnsaved,
    /// A handoff's record goes before the saves are past it.
    SweptEarly,
    /// A restore keeps the copies that a handoff has superseded.
    StaleCopiesKept,
    /// A save is committed though the store has refused it.
    CommittedUnwritten,
    /// The giver of a map keeps its older save of the others.
    MoveWithoutSave,
    /// A duplicate is not despawned.
    NoEviction,
    /// A despawned player keeps its id.
    NoRelease,
}

impl Fault {
    pub(crate) const ALL: [Fault; 11] = [
        Fault::Unfenced,
        Fault::HandoffIgnoresEpoch,
        Fault::AdoptionUnchecked,
        Fault::IdsUnchecked,
        Fault::FrozenUnsaved,
        Fault::SweptEarly,
        Fault::StaleCopiesKept,
        Fault::CommittedUnwritten,
        Fault::MoveWithoutSave,
        Fault::NoEviction,
        Fault::NoRelease,
    ];

    pub(super) fn spoil(self, mut order: Order) -> Option<Order> {
        match (self, &mut order) {
            (Fault::FrozenUnsaved, Order::Write { ledger, .. }) => ledger.frozen.clear(),
            (Fault::StaleCopiesKept, Order::Open { without, .. }) => without.clear(),
            (Fault::NoEviction, Order::Evict(_)) => return None,
            (Fault::Unfenced, Order::Commit { serial: 1.., txn }) => txn.when.clear(),
            (Fault::MoveWithoutSave, Order::Commit { txn, .. })
                if txn.then.iter().any(|op| matches!(op, Op::Put(Key::Map(_), _))) =>
            {
                txn.then.retain(|op| !matches!(op, Op::Put(Key::Save(_), _)));
            }
            (_, Order::Commit { txn, .. }) => txn.then.iter_mut().for_each(|op| self.spoil_op(op)),
            _ => {}
        }
        Some(order)
    }

    fn spoil_op(self, op: &mut Op) {
        let Op::If(checks, then) = op else { return };
        match (self, &then[..]) {
            (Fault::HandoffIgnoresEpoch, [Op::Put(Key::Handoff(..), _), ..])
            | (Fault::AdoptionUnchecked, [Op::Put(Key::Map(_), _)]) => {
                checks.retain(|it| !matches!(it, Check::Modified(Key::Map(_), _)));
            }
            (Fault::IdsUnchecked, [Op::Put(Key::Id(_), _)]) => checks.clear(),
            (Fault::NoRelease, [Op::Delete(Key::Id(_))]) => then.clear(),
            _ => {}
        }
    }
}
