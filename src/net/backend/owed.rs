//! What each link is owed when it comes back, also after a restore: the events that a game cannot learn
//! by reading the world, until it has dealt with them, and the id of its last request.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use flatbuffers::FlatBufferBuilder;
use parking_lot::Mutex;

use super::reports::kind_of;
use super::subscription::Subscription;
use crate::base::entity::{Entity, MapId};
use crate::base::error::{Error, Result, within_limit};
use crate::base::event::Event;
use crate::base::geom::Pos;
use crate::wire::framing::verified;
use crate::wire::generated::sessions as schema;
use crate::world::{Keeper, World};

/// The names that are remembered, and so the named links that can be connected.
pub(super) const LINKS: usize = 64;
/// For all links together, and enough for every player of a full server to expire. Past it, the link
/// that is owed most misses its oldest.
const KEPT: usize = 1 << 17;
/// No open map has it.
const CLOSED_MAP: MapId = MapId { index: u16::MAX, serial: u32::MAX };

pub(super) fn is_owed(event: &Event) -> bool {
    matches!(event, Event::Expired { .. } | Event::Missing { .. })
}

#[derive(Default)]
pub(super) struct Owed(Mutex<Books>);

#[derive(Default)]
struct Books {
    /// Of the links that have said hello. The unnamed one's name is empty.
    accounts: BTreeMap<Arc<str>, Account>,
    /// Those that none of them wanted, for the first that does.
    unclaimed: VecDeque<Debt>,
}

#[derive(Default)]
struct Account {
    request: u64,
    /// Oldest first.
    debts: VecDeque<Debt>,
}

struct Debt {
    event: Event,
    /// Among the events of the connection that it was sent on, if it was.
    number: Option<u64>,
    /// Of its map, by which another world knows that.
    map_name: Option<String>,
}

impl Debt {
    fn new(world: &World, number: Option<u64>, event: &Event) -> Debt {
        let map = if let Event::Expired { map, .. } = *event { map } else { CLOSED_MAP };
        Debt { event: event.clone(), number, map_name: world.map_name(map) }
    }
}

impl Books {
    fn lists(&mut self) -> impl Iterator<Item = &mut VecDeque<Debt>> {
        self.accounts.values_mut().map(|account| &mut account.debts).chain([&mut self.unclaimed])
    }

    /// A link that has never said hello is owed nothing.
    fn add(&mut self, link: Option<&str>, debt: Debt) {
        match link.map(|link| self.accounts.get_mut(link)) {
            None => self.unclaimed.push_back(debt),
            Some(Some(account)) => account.debts.push_back(debt),
            Some(None) => return,
        }
        if self.lists().map(|debts| debts.len()).sum::<usize>() > KEPT {
            self.lists().max_by_key(|debts| debts.len()).and_then(VecDeque::pop_front);
        }
    }
}

impl Owed {
    /// What a save has in its section.
    pub(super) fn decode(bytes: &[u8], world: &World) -> Result<Owed> {
        let saved = verified::<schema::SavedExpiries>(bytes, KEPT + LINKS + 2)
            .map_err(|bad| Error::Invalid(format!("the save's expiries cannot be read: {bad}")))?;
        let (mut books, links) = (Books::default(), saved.links().unwrap_or_default());
        within_limit("the backend links in a save", links.len(), LINKS + 1)?;
        for link in links {
            let account = Account { request: link.last_request(), ..Account::default() };
            books.accounts.insert(link.name().into(), account);
        }
        for it in saved.expiries() {
            let entity = Entity { id: it.id(), ..Entity::default() };
            let map = it.map().and_then(|name| world.map(name)).unwrap_or(CLOSED_MAP);
            let event = Event::Expired { entity, map, pos: Pos::new(it.x(), it.y()) };
            books.add(it.link(), Debt::new(world, it.was_sent().then_some(0), &event));
        }
        Ok(Owed(Mutex::new(books)))
    }

    /// Each name, with its last request.
    pub(super) fn links(&self) -> Vec<(Arc<str>, u64)> {
        self.0.lock().accounts.iter().map(|(name, it)| (Arc::clone(name), it.request)).collect()
    }

    pub(super) fn knows(&self, link: &str) -> bool {
        self.0.lock().accounts.contains_key(link)
    }

    pub(super) fn forget(&self, link: &str) {
        self.0.lock().accounts.remove(link);
    }

    pub(super) fn set_request(&self, link: &str, request: u64) {
        if let Some(account) = self.0.lock().accounts.get_mut(link) {
            account.request = request;
        }
    }

    /// `number` counts the events of the link's connection from 1. It is none while there is none.
    pub(super) fn note(&self, world: &World, link: &str, number: Option<u64>, event: &Event) {
        self.0.lock().add(Some(link), Debt::new(world, number, event));
    }

    pub(super) fn note_unclaimed(&self, world: &World, event: &Event) {
        self.0.lock().add(None, Debt::new(world, None, event));
    }

    /// Once no link is served any more. Each takes what it wants when it comes back.
    pub(super) fn note_for_all(&self, world: &World, event: &Event) {
        if is_owed(event) {
            let links = self.links();
            links.iter().for_each(|(link, _)| self.note(world, link, None, event));
            if links.is_empty() {
                self.note_unclaimed(world, event);
            }
        }
    }

    /// The link's connection has dealt with this many events.
    pub(super) fn settle(&self, link: &str, done: u64) {
        if let Some(Account { debts, .. }) = self.0.lock().accounts.get_mut(link) {
            while debts.pop_front_if(|debt| debt.number.is_some_and(|it| it <= done)).is_some() {}
        }
    }

    /// What a link's new connection gets, of all that is still true. Only one that takes `repeats` gets
    /// those that its forerunner was sent.
    pub(super) fn take(
        &self,
        world: &World,
        link: &Arc<str>,
        subscription: &Subscription,
        repeats: bool,
    ) -> Vec<Event> {
        let is_true = |event: &Event| match *event {
            Event::Missing { id, until } => world.entity(id).is_none() && world.now() < until,
            Event::Expired { entity, .. } => world.entity(entity.id()).is_none(),
            _ => false,
        };
        let is_wanted = |debt: &Debt| {
            (repeats || debt.number.is_none())
                && subscription.has_kind(kind_of(&debt.event).0)
                && subscription.has_map(debt.map_name.as_deref())
        };
        let books = &mut *self.0.lock();
        let claimed: VecDeque<Debt>;
        (claimed, books.unclaimed) = books.unclaimed.drain(..).partition(is_wanted);
        let own = std::mem::take(&mut books.accounts.entry(Arc::clone(link)).or_default().debts);
        let debts = own.into_iter().filter(is_wanted).chain(claimed);
        debts.map(|debt| debt.event).filter(is_true).collect()
    }
}

impl Keeper for Owed {
    fn lend(&self, take: &mut dyn FnMut(Vec<u8>)) {
        let (mut out, mut expiries, mut links) = (FlatBufferBuilder::new(), Vec::new(), Vec::new());
        let books = self.0.lock();
        let accounts =
            books.accounts.iter().map(|(name, it)| (Some((name, it.request)), &it.debts));
        for (owner, debts) in accounts.chain([(None, &books.unclaimed)]) {
            if let Some((name, last_request)) = owner {
                let args =
                    schema::SavedLinkArgs { name: Some(out.create_string(name)), last_request };
                links.push(schema::SavedLink::create(&mut out, &args));
            }
            for debt in debts {
                if let Event::Expired { entity, pos: Pos { x, y }, .. } = debt.event {
                    let map = debt.map_name.as_deref().map(|name| out.create_string(name));
                    let link = owner.map(|(name, _)| out.create_string(name));
                    let was_sent = debt.number.is_some();
                    let args = schema::ExpiryArgs { id: entity.id(), map, x, y, was_sent, link };
                    expiries.push(schema::Expiry::create(&mut out, &args));
                }
            }
        }
        drop(books);
        let (expiries, links) =
            (Some(out.create_vector(&expiries)), Some(out.create_vector(&links)));
        let root =
            schema::SavedExpiries::create(&mut out, &schema::SavedExpiriesArgs { expiries, links });
        out.finish_size_prefixed(root, None);
        take(out.finished_data().to_vec());
    }
}
