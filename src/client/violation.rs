//! How a frame can break the protocol's rules.

use std::fmt::Display;

use crate::base::entity::coded;

coded! {
    /// A rule that every frame keeps.
    Rule {
        /// The frame is a valid FlatBuffer, with known enum values and the fields that go together.
        Malformed = "malformed",
        /// Nothing about the world comes before the first `enter`.
        NotEntered = "not_entered",
        /// Each frame's tick is later than the one before.
        TickOrder = "tick_order",
        /// A gone, move, state, slot, message or ride is about something that the client holds.
        UnknownHandle = "unknown_handle",
        /// No handle or projectile appears while the client holds it.
        SecondAppear = "second_appear",
        /// No id is held under two handles.
        DuplicateId = "duplicate_id",
        /// An entity has at most one move in a frame.
        TwoMoves = "two_moves",
        /// A move beside an entity's appear ends where it appeared.
        Contradiction = "contradiction",
        /// The lengths in a frame add up to its payloads, and it has as many poses as are due.
        Payload = "payload",
        /// Every position and tile is on the map.
        OffMap = "off_map",
        /// The view has the checksum that the server worked out for it.
        Checksum = "checksum",
    }
}

/// A frame broke a rule, so the view may be wrong until the next `enter`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("tick {tick} breaks the rule {}: {detail}", rule.name())]
pub struct Violation {
    rule: Rule,
    tick: u32,
    detail: String,
}

impl Violation {
    #[cold]
    pub(super) fn new(rule: Rule, tick: u32, detail: impl Display) -> Violation {
        Violation { rule, tick, detail: detail.to_string() }
    }

    /// The first rule that the frame broke.
    pub fn rule(&self) -> Rule {
        self.rule
    }

    /// The frame's tick, or that of the frame before if it could not be read.
    pub fn tick(&self) -> u32 {
        self.tick
    }
}
