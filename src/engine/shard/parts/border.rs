//! A shard's books on migration: who is on the way in or out, and which convoys are acknowledged.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Migrant;
use crate::base::entity::MapId;
use crate::engine::cells::{Ghost, Snapshot};
use crate::engine::shard::shared::{Action, Command, Convoy, Instance};
use crate::sync::Spares;
use crate::sync::primitives::Receiver;

/// One that has left the map, but whose route still leads here.
pub(crate) struct Traveller {
    pub(crate) migrant: Migrant,
    pub(crate) to: Arc<Instance>,
    pub(crate) commands: Vec<Command>,
}

pub(crate) struct Outbound {
    pub(crate) instance: Arc<Instance>,
    pub(crate) strip: usize,
    pub(crate) convoy: Box<Convoy>,
}

/// A convoy's map and strip, and its `from`.
type Label = (MapId, usize, Option<(usize, u64)>);

impl Outbound {
    fn label(&self) -> Label {
        (self.instance.id, self.strip, self.convoy.from)
    }
}

pub(crate) struct Border {
    pub(crate) inbox: Receiver<Box<Convoy>>,
    /// The next to be adopted, if it came from a tick that this shard had not left behind.
    pub(crate) ahead: Option<Box<Convoy>>,
    /// The last convoy to and from each strip.
    pub(crate) sent: Vec<u64>,
    pub(crate) received: Vec<u64>,
    pub(crate) ghosts: Vec<Ghost>,
    /// How many at the end of `ghosts` were promised in this tick.
    pub(crate) promised: usize,
    pub(crate) travellers: BTreeMap<u32, Traveller>,
    pub(crate) outbox: Vec<Outbound>,
    /// Where each is in `outbox`. A hub can have convoys for thousands of maps.
    outbox_index: FxHashMap<Label, usize>,
    /// Commands that came before their entity.
    pub(crate) early: Vec<Command>,
    /// Whether a spawn is among them, which waits for the last holder of its id to go.
    pub(crate) has_early_spawn: bool,
    pub(crate) spares: Spares<Box<Convoy>, 8>,
}

impl Border {
    pub(crate) fn new(inbox: Receiver<Box<Convoy>>, strips: usize) -> Border {
        Border {
            inbox,
            ahead: None,
            sent: vec![0; strips],
            received: vec![0; strips],
            ghosts: Vec::new(),
            promised: 0,
            travellers: BTreeMap::new(),
            outbox: Vec::new(),
            outbox_index: FxHashMap::default(),
            early: Vec::new(),
            has_early_spawn: false,
            spares: Spares::default(),
        }
    }

    pub(crate) fn write(&self, snapshot: &mut Snapshot) {
        snapshot.ghosts.copy_from(&self.ghosts);
        snapshot.received.clone_from(&self.received);
    }

    pub(crate) fn is_clear(&self) -> bool {
        self.travellers.is_empty() && self.outbox.is_empty() && self.early.is_empty()
    }

    /// Whether no one is on the way in or out.
    pub(crate) fn is_idle(&self) -> bool {
        self.is_clear() && self.ghosts.is_empty() && self.ahead.is_none() && self.inbox.is_empty()
    }

    /// Keeps a command whose entity is leaving the map, or has not come yet.
    pub(crate) fn hold(&mut self, command: Command) {
        self.has_early_spawn |= matches!(command.action, Action::Spawn(_));
        match self.travellers.get_mut(&command.entity.handle) {
            Some(traveller) => traveller.commands.push(command),
            None => self.early.push(command),
        }
    }

    pub(crate) fn see_off(&mut self, migrant: Migrant, to: Arc<Instance>) {
        self.travellers
            .insert(migrant.body.handle, Traveller { migrant, to, commands: Vec::new() });
    }

    /// The convoy from `from` that is being put together for that strip.
    pub(crate) fn convoy(
        &mut self,
        instance: &Arc<Instance>,
        strip: usize,
        from: Option<(usize, u64)>,
    ) -> &mut Convoy {
        let index = *self.outbox_index.entry((instance.id, strip, from)).or_insert_with(|| {
            let mut convoy = self.spares.take().unwrap_or_default();
            convoy.from = from;
            convoy.heard.clear();
            self.outbox.push(Outbound { instance: Arc::clone(instance), strip, convoy });
            self.outbox.len() - 1
        });
        &mut self.outbox[index].convoy
    }

    /// A convoy that does not fit is tried again next tick, and so is any later one for that strip.
    pub(crate) fn send_convoys(&mut self) {
        let mut unsent = Vec::<Outbound>::new();
        for Outbound { instance, strip, convoy } in self.outbox.drain(..) {
            let must_wait =
                unsent.iter().any(|it| (it.instance.id, it.strip) == (instance.id, strip));
            let sent = if must_wait { Err(convoy) } else { instance.send_convoy(strip, convoy) };
            unsent.extend(sent.err().map(|convoy| Outbound { instance, strip, convoy }));
        }
        self.outbox.append(&mut unsent);
        self.outbox_index.clear();
        self.outbox_index.extend(self.outbox.iter().map(Outbound::label).zip(0..));
    }
}
