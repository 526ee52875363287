//! The events that a game cannot learn by reading the world, kept until one has dealt with them.

use std::collections::VecDeque;

use flatbuffers::FlatBufferBuilder;
use parking_lot::Mutex;

use crate::base::entity::{Entity, MapId};
use crate::base::error::{Error, Result};
use crate::base::event::Event;
use crate::base::geom::Pos;
use crate::wire::framing::verified;
use crate::wire::generated::sessions as schema;
use crate::world::{Keeper, World};

/// Enough for every player of a full server to expire. Past it, the oldest are missed.
const KEPT: usize = 1 << 17;
/// No open map has it.
const CLOSED_MAP: MapId = MapId { index: u16::MAX, serial: u32::MAX };

pub(super) fn is_owed(event: &Event) -> bool {
    matches!(event, Event::Expired { .. } | Event::Missing { .. })
}

/// Oldest first.
#[derive(Default)]
pub(super) struct Owed(Mutex<VecDeque<Debt>>);

struct Debt {
    event: Event,
    /// Among the events of the connection that it was sent on, if it was.
    number: Option<u64>,
    /// Of its map, by which another world knows that.
    map_name: Option<String>,
}

impl Owed {
    /// Those that a save has in its section.
    pub(super) fn decode(bytes: &[u8], world: &World) -> Result<Owed> {
        let saved = verified::<schema::SavedExpiries>(bytes, KEPT + 1)
            .map_err(|bad| Error::Invalid(format!("the save's expiries cannot be read: {bad}")))?;
        let owed = Owed::default();
        for it in saved.expiries() {
            let entity = Entity { id: it.id(), ..Entity::default() };
            let map = it.map().and_then(|name| world.map(name)).unwrap_or(CLOSED_MAP);
            let event = Event::Expired { entity, map, pos: Pos::new(it.x(), it.y()) };
            owed.note(world, it.was_sent().then_some(0), &event);
        }
        Ok(owed)
    }

    /// `number` counts the events of the game's connection from 1. It is none while there is no game.
    pub(super) fn note(&self, world: &World, number: Option<u64>, event: &Event) {
        if is_owed(event) {
            let map = if let Event::Expired { map, .. } = *event { map } else { CLOSED_MAP };
            let mut debts = self.0.lock();
            if debts.len() == KEPT {
                debts.pop_front();
            }
            debts.push_back(Debt { event: event.clone(), number, map_name: world.map_name(map) });
        }
    }

    /// The game has dealt with this many events.
    pub(super) fn settle(&self, done: u64) {
        let mut debts = self.0.lock();
        while debts.pop_front_if(|debt| debt.number.is_some_and(|it| it <= done)).is_some() {}
    }

    /// What a new game gets, of all that is still true. Only one that takes `repeats` gets those that
    /// its forerunner was sent.
    pub(super) fn take(&self, world: &World, repeats: bool) -> Vec<Event> {
        let is_true = |event: &Event| match *event {
            Event::Missing { id, until } => world.entity(id).is_none() && world.now() < until,
            Event::Expired { entity, .. } => world.entity(entity.id()).is_none(),
            _ => false,
        };
        let debts = std::mem::take(&mut *self.0.lock()).into_iter();
        let wanted = debts.filter(|debt| repeats || debt.number.is_none());
        wanted.map(|debt| debt.event).filter(is_true).collect()
    }
}

impl Keeper for Owed {
    fn lend(&self, take: &mut dyn FnMut(Vec<u8>)) {
        let (mut out, mut expiries) = (FlatBufferBuilder::new(), Vec::new());
        for debt in self.0.lock().iter() {
            if let Event::Expired { entity, pos: Pos { x, y }, .. } = debt.event {
                let map = debt.map_name.as_deref().map(|name| out.create_string(name));
                let was_sent = debt.number.is_some();
                let args = schema::ExpiryArgs { id: entity.id(), map, x, y, was_sent };
                expiries.push(schema::Expiry::create(&mut out, &args));
            }
        }
        let args = schema::SavedExpiriesArgs { expiries: Some(out.create_vector(&expiries)) };
        let root = schema::SavedExpiries::create(&mut out, &args);
        out.finish_size_prefixed(root, None);
        take(out.finished_data().to_vec());
    }
}
