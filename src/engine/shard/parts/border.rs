//! A shard's books on migration: who is on the way in or out, and which convoys are acknowledged.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Migrant;
use crate::base::entity::{Entity, MapId};
use crate::engine::cells::{Adoption, Ghost, Snapshot};
use crate::engine::shard::shared::{Action, Command, Convoy, ConvoyInbox, Era, Instance};
use crate::sync::{Buffer, Spares};

/// One that has left the map, with all who ride it, until all of their routes lead to the next.
pub(crate) struct Traveller {
    /// Each after its carrier, and with whether its route has been handed over. Never empty.
    pub(crate) members: Vec<(Migrant, bool)>,
    pub(crate) to: Arc<Instance>,
    pub(crate) strip: usize,
    pub(crate) commands: Vec<Command>,
}

struct Outbound {
    instance: Arc<Instance>,
    strip: usize,
    convoy: Box<Convoy>,
}

/// A convoy's map and strip, and its `from`.
type Label = (MapId, usize, Option<(usize, u64)>);

pub(crate) struct Border {
    pub(crate) inbox: ConvoyInbox,
    pub(crate) era: Arc<Era>,
    /// The last convoy to and from each strip.
    pub(crate) sent: Vec<u64>,
    pub(crate) received: Vec<u64>,
    pub(crate) ghosts: Vec<Ghost>,
    /// Those since the last publish.
    pub(crate) adoptions: Buffer<Adoption>,
    /// How many at the end of `ghosts` were promised in this tick.
    pub(crate) promised: usize,
    /// By the handle of the first member.
    pub(crate) travellers: BTreeMap<u32, Traveller>,
    /// While this is some, those who come by a portal wait in it for their turn to land.
    pub(crate) landings: Option<Vec<Migrant>>,
    /// That handle for each of the other members.
    aboard: FxHashMap<u32, u32>,
    /// Those whose attaches wait. Some may be out of date.
    pub(crate) boarders: Vec<Entity>,
    /// Room for the slots of the leads that may have to migrate, and for those of one group.
    pub(crate) leads: Vec<u32>,
    pub(crate) group: Vec<u32>,
    outbox: Vec<Outbound>,
    /// Where each is in `outbox`. A hub can have convoys for thousands of maps.
    outbox_index: FxHashMap<Label, usize>,
    /// Commands that came before their entity.
    pub(crate) early: Vec<Command>,
    /// Whether a spawn is among them, which waits for the last holder of its id to go.
    pub(crate) has_early_spawn: bool,
    pub(crate) spares: Spares<Box<Convoy>, 8>,
}

impl Border {
    pub(crate) fn new(inbox: ConvoyInbox, strips: usize, era: &Arc<Era>) -> Border {
        Border {
            inbox,
            era: Arc::clone(era),
            sent: vec![0; strips],
            received: vec![0; strips],
            ghosts: Vec::new(),
            adoptions: Buffer::default(),
            promised: 0,
            travellers: BTreeMap::new(),
            landings: None,
            aboard: FxHashMap::default(),
            boarders: Vec::new(),
            leads: Vec::new(),
            group: Vec::new(),
            outbox: Vec::new(),
            outbox_index: FxHashMap::default(),
            early: Vec::new(),
            has_early_spawn: false,
            spares: Spares::default(),
        }
    }

    pub(crate) fn write(&mut self, snapshot: &mut Snapshot) {
        snapshot.adoptions.copy_from(&self.adoptions);
        self.adoptions.recycle();
        snapshot.ghosts.copy_from(&self.ghosts);
        snapshot.received.clone_from(&self.received);
    }

    pub(crate) fn is_clear(&self) -> bool {
        self.travellers.is_empty() && self.outbox.is_empty() && self.early.is_empty()
    }

    /// Whether no one is on the way in or out.
    pub(crate) fn is_idle(&self) -> bool {
        self.is_clear()
            && self.ghosts.is_empty()
            && self.inbox.len() == 0
            && self.boarders.is_empty()
    }

    /// Keeps a command whose entity is leaving the map, or has not come yet.
    pub(crate) fn hold(&mut self, command: Command) {
        self.has_early_spawn |= matches!(command.action, Action::Spawn(_));
        let handle = &command.entity.handle;
        match self.travellers.get_mut(self.aboard.get(handle).unwrap_or(handle)) {
            Some(traveller) => traveller.commands.push(command),
            None => self.early.push(command),
        }
    }

    /// For an entity, and then those who ride it.
    pub(crate) fn see_off(
        &mut self,
        migrants: impl IntoIterator<Item = Migrant>,
        to: Arc<Instance>,
    ) {
        let members = Vec::from_iter(migrants.into_iter().map(|it| (it, false)));
        let strip = to.strip_at(members[0].0.motion.pos);
        self.keep(Traveller { members, to, strip, commands: Vec::new() });
    }

    pub(crate) fn keep(&mut self, traveller: Traveller) {
        let first = traveller.members[0].0.body.handle;
        self.aboard.extend(traveller.members[1..].iter().map(|it| (it.0.body.handle, first)));
        self.travellers.insert(first, traveller);
    }

    pub(crate) fn take_travellers(&mut self) -> impl Iterator<Item = Traveller> + use<> {
        self.aboard.clear();
        std::mem::take(&mut self.travellers).into_values()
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
            (convoy.from, convoy.era) = (from, Some(Arc::clone(&self.era)));
            self.outbox.push(Outbound { instance: Arc::clone(instance), strip, convoy });
            self.outbox.len() - 1
        });
        &mut self.outbox[index].convoy
    }

    pub(crate) fn send_convoys(&mut self) {
        self.outbox.drain(..).for_each(|it| it.instance.send_convoy(it.strip, it.convoy));
        self.outbox_index.clear();
    }
}
