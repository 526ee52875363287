//! The events that a game cannot learn by reading the world, kept until one has dealt with them.

use std::collections::VecDeque;

use crate::base::event::Event;
use crate::world::World;

/// Enough for every player of a full server to expire twice. Past it, the oldest are missed.
const KEPT: usize = 1 << 18;

pub(super) fn is_owed(event: &Event) -> bool {
    matches!(event, Event::Expired { .. } | Event::Missing { .. })
}

#[derive(Default)]
pub(super) struct Owed {
    /// Oldest first, each with its number on the connection that it was sent on, if it was.
    events: VecDeque<(Option<u64>, Event)>,
}

impl Owed {
    /// `number` counts the events of the game's connection from 1. It is none while there is no game.
    pub(super) fn note(&mut self, number: Option<u64>, event: &Event) {
        if is_owed(event) {
            if self.events.len() == KEPT {
                self.events.pop_front();
            }
            self.events.push_back((number, event.clone()));
        }
    }

    /// The game has dealt with this many events.
    pub(super) fn settle(&mut self, done: u64) {
        while self.events.pop_front_if(|(number, _)| number.is_some_and(|it| it <= done)).is_some()
        {
        }
    }

    /// What a new game gets, of all that is still true. Only one that takes `repeats` gets those that
    /// its forerunner was sent.
    pub(super) fn take(&mut self, world: &World, repeats: bool) -> Vec<Event> {
        let is_true = |event: &Event| match *event {
            Event::Missing { id, until } => world.entity(id).is_none() && world.now() < until,
            Event::Expired { entity, .. } => world.entity(entity.id()).is_none(),
            _ => false,
        };
        let events = std::mem::take(&mut self.events).into_iter();
        let wanted = events.filter(|(number, _)| repeats || number.is_none());
        wanted.map(|(_, event)| event).filter(is_true).collect()
    }
}
