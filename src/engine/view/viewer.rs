//! What a player's client has been told, and what it is still owed. This migrates with the player.

use crate::sync::Bytes;

use crate::base::entity::{Mode, Reason};
use crate::base::geom::Pos;
use crate::base::limits;
use crate::base::prefetch::prefetch;
use crate::engine::cells::{Block, Seen};
use crate::wire::{self, Draft};

/// An entity as the client holds it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Told {
    pub(super) handle: u32,
    pub(super) life: u32,
    pub(super) pos: Pos,
    moves: u8,
    teleports: u8,
    revision: u16,
}

impl Told {
    #[inline]
    pub(super) fn of(seen: Seen<'_>) -> Told {
        let (profile, motion) = (seen.profile(), seen.motion);
        Told {
            handle: profile.handle,
            life: profile.life,
            pos: motion.pos,
            moves: motion.moves,
            teleports: motion.teleports,
            revision: profile.revision,
        }
    }

    #[inline]
    pub(super) fn is_same_entity(&self, other: &Told) -> bool {
        (self.handle, self.life) == (other.handle, other.life)
    }

    /// Whether `now` differs by more than walking, which is all that level of detail may delay.
    #[inline]
    pub(super) fn missed_more_than_steps(&self, now: &Told) -> bool {
        (self.teleports != now.teleports) | (self.revision != now.revision)
    }

    /// For the same entity.
    #[inline]
    pub(super) fn differs(&self, now: &Told) -> bool {
        (self.pos.x != now.pos.x)
            | (self.pos.y != now.pos.y)
            | (self.moves != now.moves)
            | self.missed_more_than_steps(now)
    }

    #[inline]
    pub(super) fn missed_teleport(&self, now: &Told) -> bool {
        self.teleports != now.teleports
    }

    /// Tells the client what it takes to hold the entity as `seen`.
    #[inline]
    pub(super) fn catch_up(&mut self, seen: Seen<'_>, now: Told, draft: &mut Draft) {
        let motion = seen.motion;
        if self.missed_teleport(&now) {
            draft.long_move(now.handle, motion, Mode::Teleport as u8);
        } else if (self.moves, self.pos) != (now.moves, now.pos) {
            if wire::is_short(self.pos, motion) {
                draft.short_move(now.handle, motion);
            } else {
                draft.long_move(now.handle, motion, motion.mode_code());
            }
        }
        if self.revision != now.revision {
            draft.state(now.handle, seen.profile().state());
        }
        *self = now;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Held {
    /// The next frame starts with `enter`.
    #[default]
    Nothing,
    /// All that the shard's last scene had around `block` in these layers, and `told` besides.
    Window { block: Block, sees: u32 },
    /// `told`, and the player itself as `own`.
    Listed,
}

/// What the game or the link has set to keep a client's frames small.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Limits {
    pub(crate) cap: Option<u32>,
    pub(crate) budget: Option<u32>,
    pub(crate) link_budget: Option<u32>,
    pub(crate) detail: bool,
    /// The link is backed up: nothing appears or moves until it drains.
    pub(crate) paused: bool,
}

impl Limits {
    pub(super) fn bytes(&self) -> Option<u32> {
        self.budget.into_iter().chain(self.link_budget).min()
    }

    /// How many others can be in sight before a cap or level of detail leaves anything out.
    pub(super) fn room(&self) -> Option<usize> {
        let detail = self.detail.then_some(limits::ALWAYS_EXACT);
        self.cap.map(|cap| cap as usize).into_iter().chain(detail).min()
    }
}

/// What only some players have at any time.
#[derive(Debug, Default)]
pub(super) struct Rest {
    pub(super) limits: Limits,
    pub(super) own: Told,
    /// The tick of the last diff from state.
    pub(super) compared: u64,
    /// Bytes that earlier frames went over the budget by.
    pub(super) debt: u32,
    /// Where in `told` the last frame ran out of budget.
    pub(super) turn: u32,
    /// Guesses from the last tick, in px: how far the close ones reach, and the cap's inner radius.
    pub(super) reach: u32,
    pub(super) inner: u32,
    /// Messages for this player alone, with their order.
    pub(super) inbox: Vec<(u64, Bytes)>,
    /// The ids of the hazards that it holds, sorted.
    pub(super) hazards: Vec<u64>,
    pub(super) last_door: u64,
    /// For a newcomer: where the composer keeps the serials that its last shard had read.
    pub(super) heard: Option<u32>,
    /// The empty buffer of `Viewer::told`, while a long one from the composer stands in for it.
    pub(super) short_list: Vec<Told>,
}

impl Rest {
    /// Whether a viewer that holds its window loses nothing by giving this up.
    pub(super) fn is_unused(&self) -> bool {
        self.limits == Limits::default()
            && self.inbox.is_empty()
            && self.hazards.is_empty()
            && self.last_door == 0
            && self.heard.is_none()
    }
}

#[derive(Debug, Default)]
pub(crate) struct Viewer {
    pub(super) held: Held,
    pub(super) told: Vec<Told>,
    pub(super) rest: Option<Box<Rest>>,
    /// Something was left out of the last frame that a later one must bring.
    pub(super) owes: bool,
    /// Its last frame was made while it was paused.
    was_paused: bool,
    pub(crate) correction: Option<Reason>,
    pub(crate) tell_reset: bool,
    pub(crate) tell_speeds: bool,
}

impl Viewer {
    pub(super) fn rest(&mut self) -> &mut Rest {
        self.rest.get_or_insert_default()
    }

    pub(super) fn limits(&self) -> Limits {
        self.rest.as_ref().map_or_else(Limits::default, |rest| rest.limits)
    }

    pub(crate) fn limits_mut(&mut self) -> &mut Limits {
        &mut self.rest().limits
    }

    #[inline]
    pub(crate) fn prefetch(&self) {
        self.told.iter().step_by(3).take(64).for_each(prefetch);
        if let Some(rest) = &self.rest {
            prefetch(&rest.limits);
            prefetch(&rest.hazards);
            prefetch(&rest.own);
        }
    }

    /// Makes the next frame `enter` and the whole view.
    pub(crate) fn restart(&mut self) {
        self.held = Held::Nothing;
        self.told.clear();
        if let Some(rest) = &mut self.rest {
            rest.hazards.clear();
            (rest.last_door, rest.heard, rest.debt) = (0, None, 0);
        }
    }

    /// Whether it has just entered, teleported or been paused, so that all in sight may be new to it.
    #[inline]
    pub(crate) fn may_need_whole_view(&self) -> bool {
        self.held == Held::Nothing
            || self.tell_reset && self.correction.is_none()
            || self.was_paused
            || self.limits().paused
    }

    /// Runs `compose`. Unless `has_room`, it is paused for that one frame, and is owed another.
    pub(crate) fn with_view_if<T>(
        &mut self,
        has_room: bool,
        compose: impl FnOnce(&mut Viewer) -> T,
    ) -> T {
        let is_paused = self.limits().paused;
        self.was_paused = is_paused || !has_room;
        if is_paused || has_room {
            return compose(self);
        }
        self.limits_mut().paused = true;
        let made = compose(self);
        (self.limits_mut().paused, self.owes) = (false, true);
        made
    }

    /// Drops what the last connection had set.
    pub(crate) fn forget_link(&mut self) {
        if let Some(rest) = &mut self.rest {
            (rest.limits.paused, rest.limits.link_budget) = (false, None);
        }
    }

    pub(crate) fn post(&mut self, order: u64, bytes: Bytes) {
        self.rest().inbox.push((order, bytes));
    }

    /// Whether it needs a frame worked out even in a tick in which nothing happens.
    pub(crate) fn is_owed(&self) -> bool {
        self.owes
    }

    /// Whether its block's frame will do next tick, if nothing happens to it.
    pub(super) fn is_plain(&self) -> bool {
        matches!(self.held, Held::Window { sees: 1, .. })
            && self.rest.as_ref().is_none_or(|rest| {
                rest.hazards.is_empty()
                    && rest.limits.bytes().is_none()
                    && rest.limits.room().is_none()
            })
    }
}
