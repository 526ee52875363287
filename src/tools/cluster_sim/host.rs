//! A process: a real node, and models of its driver and its world, which take their time over everything.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use fastrand::Rng;

use super::faults::Fault;
use super::oracle::{Being, Beings, Maps, Oracle};
use crate::net::cluster::protocol::{
    Addresses, Blob, Contents, Input, Landing, Ledger, Node, Order, Parcel, Txn,
};

pub(super) struct Host {
    pub(super) name: String,
    pub(super) run: u64,
    pub(super) node: Node,
    /// How much of etcd's history it has seen; none before its first listing.
    pub(super) watched: Option<usize>,
    /// It does nothing, or cannot reach etcd, until these moments.
    pub(super) paused_until: u32,
    pub(super) cut_off_until: u32,
    pub(super) last_contact: u32,
    /// With its epoch and serial. It is sent until it is answered.
    pub(super) commit: Option<(u64, u64, Txn)>,
    pub(super) send_at: u32,
    pub(super) term: Term,
}

/// All that ends with a term.
#[derive(Default)]
pub(super) struct Term {
    pub(super) epoch: u64,
    pub(super) maps: Maps,
    orders: VecDeque<Order>,
    /// With the moments at which they reach the node.
    inputs: Vec<(u32, Input)>,
    /// By ticket: a carrier, its riders, and where they go.
    journeys: BTreeMap<u64, (Vec<u64>, String)>,
    tickets: u64,
    loaded: Maps,
    cut: Maps,
    unwritten: Option<(String, (Maps, Ledger))>,
    pub(super) drafts: BTreeSet<String>,
    pub(super) closed: Vec<String>,
    /// Ids that the game has spawned or despawned, or waits to spawn.
    pub(super) touched: BTreeSet<u64>,
    pub(super) registering: BTreeSet<u64>,
}

pub(super) struct Surroundings<'a> {
    pub(super) now: u32,
    pub(super) rng: &'a mut Rng,
    pub(super) oracle: &'a mut Oracle,
    pub(super) fault: Option<Fault>,
    pub(super) is_store_failing: bool,
    /// So many of 32 who are taken turn out unfit to go.
    pub(super) unfit: u8,
    /// Whether a map or an entity has come into this world.
    pub(super) has_grown: bool,
}

impl Term {
    pub(super) fn find(&self, id: u64) -> Option<&String> {
        self.maps.iter().find(|(_, beings)| beings.contains_key(&id)).map(|it| it.0)
    }

    pub(super) fn remove(&mut self, id: u64) -> Option<Being> {
        self.maps.values_mut().find_map(|beings| beings.remove(&id))
    }

    pub(super) fn is_idle(&self) -> bool {
        let has_asked =
            !(self.journeys.is_empty() && self.drafts.is_empty() && self.registering.is_empty());
        self.orders.is_empty() && self.inputs.is_empty() && self.touched.is_empty() && !has_asked
    }

    /// The newcomer takes the place of any with its id, though never of itself.
    fn admit(
        &mut self,
        map: &str,
        (id, being): (u64, Being),
        around: &mut Surroundings<'_>,
    ) -> Result<(), String> {
        if self.remove(id).is_some_and(|it| it.life == being.life) {
            return Err(format!("entity {id} has come to a host that had it"));
        }
        let life = &mut around.oracle.lives[being.life];
        (life.way, around.has_grown) = (None, true);
        match self.maps.get_mut(map) {
            Some(beings) => _ = beings.insert(id, being),
            None => (life.is_ended, _) = (true, self.touched.insert(id)),
        }
        Ok(())
    }
}

impl Host {
    pub(super) fn new(name: String, run: u64, now: u32) -> Host {
        let addresses =
            Addresses { gateway: ([127, 0, 0, 1], 0).into(), backend: None, admin: None };
        let (node, (watched, paused_until, cut_off_until, commit, send_at, term)) =
            (Node::new(name.clone(), run, addresses), Default::default());
        Host {
            name,
            run,
            node,
            watched,
            paused_until,
            cut_off_until,
            last_contact: now,
            commit,
            send_at,
            term,
        }
    }

    pub(super) fn tell(&mut self, input: Input) {
        tracing::trace!("{} hears {input:?}", self.name);
        self.node.handle(self.term.epoch, input);
    }

    pub(super) fn cross(&mut self, ids: Vec<u64>, to: String) {
        self.term.tickets += 1;
        self.term.journeys.insert(self.term.tickets, (ids, to.clone()));
        self.tell(Input::Cross { ticket: self.term.tickets, to, landing: Landing::Near(0, 0) });
    }

    pub(super) fn work(&mut self, around: &mut Surroundings<'_>) -> Result<(), String> {
        self.take_orders(around);
        for (_, input) in Vec::from_iter(self.term.inputs.extract_if(.., |it| it.0 <= around.now)) {
            // The name is under way until the node has heard of the failure.
            if let Input::Drafted { map, is_durable: false } = &input {
                self.term.drafts.remove(map);
            }
            self.tell(input);
        }
        self.node.advance(around.rng.u8(..8) > 0);
        self.take_orders(around);
        while around.rng.u8(..8) > 0
            && let Some(order) = self.term.orders.pop_front()
        {
            self.carry_out(order, around)?;
        }
        let is_unsure = |it: &(u32, Input)| matches!(it.1, Input::Taken { .. } | Input::Cut(_));
        if self.term.orders.is_empty()
            && !self.term.inputs.iter().any(is_unsure)
            && around.rng.bool()
        {
            self.review(around);
        }
        Ok(())
    }

    fn later(&mut self, input: Input, around: &mut Surroundings<'_>) {
        let delay =
            if around.rng.u8(..16) == 0 { around.rng.u32(..20) } else { around.rng.u32(..3) };
        let is_take = |it: &Input| matches!(it, Input::Taken { .. });
        let earlier = self.term.inputs.iter().filter(|it| is_take(&it.1) && is_take(&input));
        let due = earlier.map(|it| it.0).fold(around.now + delay, u32::max);
        self.term.inputs.push((due, input));
    }

    pub(super) fn take_orders(&mut self, around: &mut Surroundings<'_>) {
        while let Some(order) = self.node.next_order() {
            let is_durable = !around.is_store_failing;
            tracing::trace!("{} orders {order:?}, with {:?}", self.name, self.term.maps);
            match around.fault.iter().try_fold(order, |order, fault| fault.spoil(order)) {
                None => {}
                Some(Order::Begin { .. }) => {
                    self.term = Term { epoch: self.node.epoch(), ..Term::default() }
                }
                Some(Order::End) => {
                    around.oracle.has_lost_host = true;
                    self.term = Term::default();
                }
                Some(Order::Commit { serial, txn }) => {
                    (self.commit, self.send_at) = (Some((self.node.epoch(), serial, txn)), 0)
                }
                Some(Order::Load { map, file }) => {
                    let kept =
                        self.term.unwritten.as_ref().filter(|it| it.0 == file).map(|it| &it.1);
                    let input = match kept.or(around.oracle.store.get(&file).filter(|_| is_durable))
                    {
                        None => Input::NotLoaded(map),
                        Some((maps, ledger)) => {
                            let entities = |it: &Beings| {
                                it.iter().map(|(&id, it)| (id, it.is_player)).collect()
                            };
                            let contents = maps.get(&map).map(|it| Contents {
                                ledger: ledger.clone(),
                                entities: entities(it),
                            });
                            self.term
                                .loaded
                                .extend(maps.get(&map).map(|it| (map.clone(), it.clone())));
                            Input::Loaded { map, contents }
                        }
                    };
                    self.later(input, around);
                }
                Some(Order::Draft { map, file }) => {
                    if is_durable {
                        around.oracle.store.insert(
                            file,
                            ([(map.clone(), Beings::new())].into(), Ledger::default()),
                        );
                    }
                    self.later(Input::Drafted { map, is_durable }, around);
                }
                Some(Order::Write { file, ledger }) => {
                    let save = (file, (std::mem::take(&mut self.term.cut), ledger));
                    if is_durable {
                        around.oracle.store.extend([save])
                    } else {
                        self.term.unwritten = Some(save)
                    }
                    let is_durable = is_durable || around.fault == Some(Fault::CommittedUnwritten);
                    self.later(Input::Written { is_durable }, around);
                }
                Some(order) => self.term.orders.push_back(order),
            }
        }
    }

    fn carry_out(&mut self, order: Order, around: &mut Surroundings<'_>) -> Result<(), String> {
        let term = &mut self.term;
        match order {
            Order::Open { map, without, .. } => {
                let beings =
                    term.loaded.remove(&map).ok_or("a map is opened that was not loaded")?;
                if term.maps.insert(map.clone(), Beings::new()).is_some() {
                    return Err(format!("map {map} is opened twice"));
                }
                around.has_grown = true;
                beings
                    .into_iter()
                    .filter(|it| !without.contains(&it.0))
                    .try_for_each(|it| term.admit(&map, it, around))?;
            }
            Order::Put { map, parcel, .. } => {
                around
                    .oracle
                    .unwrap(&parcel)
                    .into_iter()
                    .try_for_each(|it| term.admit(&map, it, around))?;
            }
            Order::Evict(id) => _ = term.remove(id),
            Order::Take { ticket } => {
                let (ids, to) =
                    term.journeys.get(&ticket).cloned().ok_or("an unknown ticket is taken")?;
                let parcel = term.find(ids[0]).cloned().and_then(|from| {
                    let beings = term.maps.get_mut(&from)?;
                    let group =
                        Beings::from_iter(ids.iter().filter_map(|id| beings.remove_entry(id)));
                    for being in group.values() {
                        let life = &mut around.oracle.lives[being.life];
                        life.way = Some([from.clone(), to.clone()]);
                        life.is_turned_back |= around.oracle.closed.contains(&to);
                    }
                    let (ids, bytes) = (
                        group.keys().copied().collect(),
                        around.oracle.parcels.len().to_le_bytes(),
                    );
                    around.oracle.parcels.push(group);
                    Some(Parcel { ids, from, bytes: Blob(bytes.into()), sessions: Vec::new() })
                });
                let is_fit = around.rng.u8(..32) >= around.unfit;
                self.later(Input::Taken { ticket, parcel, is_fit }, around);
            }
            Order::Crossed { ticket, ids, .. } => {
                term.touched.extend(
                    term.journeys.remove(&ticket).into_iter().flat_map(|it| it.0).chain(ids),
                );
            }
            Order::Created { map, .. } => _ = term.drafts.remove(&map),
            Order::Cut { maps, closing } => {
                term.cut = maps
                    .iter()
                    .filter_map(|map| Some((map.clone(), term.maps.get(map)?.clone())))
                    .collect();
                let leavers = closing
                    .iter()
                    .filter_map(|map| term.maps.remove(map))
                    .flat_map(Beings::into_keys)
                    .collect();
                self.later(Input::Cut(leavers), around);
            }
            _ => {}
        }
        Ok(())
    }

    /// Tells the node what the game has done, and spawns the players whose ids it has granted.
    fn review(&mut self, around: &mut Surroundings<'_>) {
        std::mem::take(&mut self.term.closed)
            .into_iter()
            .for_each(|map| self.tell(Input::Closed(map)));
        for id in std::mem::take(&mut self.term.touched) {
            let being = self.term.find(id).map(|map| self.term.maps[map][&id]);
            if self.term.registering.contains(&id) || being.is_some_and(|it| it.is_player) {
                self.tell(Input::Spawned(id));
            } else if being.is_none() {
                self.tell(Input::Despawned(id));
            }
        }
        let (node, term) = (&self.node, &mut self.term);
        for id in Vec::from_iter(
            term.registering
                .extract_if(.., |&id| node.holds(id) || !node.knows(id) || node.is_frozen(id)),
        ) {
            let is_free = node.holds(id) && !node.is_frozen(id) && term.find(id).is_none();
            if let Some(beings) = around.rng.choice(term.maps.values_mut()).filter(|_| is_free) {
                beings.insert(id, around.oracle.spawn(id, true, true));
            }
            term.touched.insert(id);
        }
        for (id, being) in term.maps.values_mut().flatten() {
            being.is_accepted |= node.holds(*id) && !node.is_frozen(*id);
        }
    }
}
