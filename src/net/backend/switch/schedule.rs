//! Decides when each of a game's requests goes to which host, with no socket or clock of its own.
//!
//! A host has one *wave* of requests at a time, and answers each, if only by sending it back. A request
//! goes out only if every earlier one for its entity or its map is done, or in the same wave. A host that
//! sends one back does so with the later ones for the same too. So their order holds wherever they go.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use super::answers::Answers;
use super::fleet::{Fleet, Round};
use super::job::Job;
use super::reply::{Reply, Share};
use super::search::{Findings, Search};
use super::splice::Held;
use crate::base::error::Error;
use crate::net::backend::routes::Route;
use crate::wire::generated::backend::{Answer, Body, Detour, RefusalCode};

/// How long a request may be sent back and forth, and how long the directory may take to list a new map.
const PATIENCE: Duration = Duration::from_secs(10);
const SEARCH_AGAIN: Duration = Duration::from_millis(5);
const WAVE_REQUESTS: usize = 1 << 16;
/// Of the messages in a wave, unless it has only one.
const WAVE_BYTES: usize = 4 << 20;
/// A map counts as so many players.
const MAP_LOAD: u64 = 10;

#[derive(Default)]
pub(super) struct Wave {
    pub(super) locate: Vec<u64>,
    pub(super) requests: Vec<Held>,
    /// What each of the answers will be to.
    slots: VecDeque<Slot>,
    origins: FxHashSet<usize>,
    bytes: usize,
}

impl Wave {
    fn take(&mut self, request: &Held, slot: Slot) -> bool {
        let more = if self.origins.contains(&request.origin()) { 0 } else { request.message.len() };
        let is_full =
            self.requests.len() == WAVE_REQUESTS || more > 0 && self.bytes + more > WAVE_BYTES;
        if is_full && !self.requests.is_empty() {
            return false;
        }
        self.origins.insert(request.origin());
        self.bytes += more;
        self.requests.push(request.clone());
        self.slots.push_back(slot);
        true
    }
}

#[derive(Clone, Copy)]
enum Slot {
    Job(u64),
    Search(u64),
    Gathering(u64),
}

/// What an earlier request means for the later ones with its entity or its map.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Claim {
    /// They may follow it to this host.
    At(u64),
    Waiting,
}

enum Verdict {
    Send(u64),
    Wait,
    Seek(u64),
    Refuse(Reply),
}

/// A request that is with every host.
struct Gathering {
    round: Round,
    shares: Vec<Share>,
    refusal: Option<Reply>,
    must_repeat: bool,
}

impl Gathering {
    /// Whether no entity can have slipped between two hosts' answers. It drops the rows of travellers
    /// for whom their next hosts have answered, and a `ReadEntities` keeps what it has found so far.
    fn is_whole(&mut self, job: &mut Job) -> bool {
        let seen = self.shares.iter().map(|share| share.seen).min().unwrap_or(0);
        let is_charted = self.shares.iter().all(|share| share.charted <= seen);
        for Share { entities, travellers, .. } in &mut self.shares {
            entities.retain(|row| travellers.get(&row.0).is_none_or(|&revision| revision > seen));
        }
        if job.body != Body::ReadEntities {
            return is_charted;
        }
        job.read.extend(self.shares.iter_mut().flat_map(|share| share.settings.drain(..)));
        let mut travellers = self.shares.iter().flat_map(|share| &share.travellers);
        let is_whole = is_charted
            && travellers.all(|(id, &revision)| revision <= seen || job.read.contains_key(id));
        if is_whole {
            self.shares.push(Share { settings: job.read.drain().collect(), ..Share::default() });
        }
        is_whole
    }
}

/// One look at all jobs, in their order.
struct Pass<'a> {
    fleet: &'a Fleet<'a>,
    now: Instant,
    /// They hold for the jobs that are older than the round.
    findings: (u64, Findings),
    entities: FxHashMap<u64, Claim>,
    maps: FxHashMap<Arc<str>, Claim>,
    /// The maps that earlier jobs open or close, and those of which they open instances.
    unsettled: FxHashSet<Arc<str>>,
    sources: FxHashSet<Arc<str>>,
    sought: Vec<u64>,
    /// One for each host that can take one.
    waves: BTreeMap<u64, Wave>,
    /// No earlier job is under way, but with hosts that are away.
    is_first: bool,
    /// The oldest job so far that sends an entity to a map, and is not known to have got it there.
    oldest_journey: u64,
    /// A job waits for those who are crossing.
    awaits_crossings: bool,
}

#[derive(Default)]
pub(super) struct Schedule {
    pub(super) answers: Answers,
    jobs: BTreeMap<u64, Job>,
    /// Numbers jobs and rounds alike, so that each knows which are older.
    serial: u64,
    bytes: usize,
    in_flight: FxHashMap<u64, VecDeque<Slot>>,
    search: Search,
    next_search: Option<Instant>,
    gathering: Option<Gathering>,
    /// The hosts of maps that the directory may not list yet.
    opening: FxHashMap<Arc<str>, (u64, Instant)>,
    /// Entities that were teleported to another host, and not seen since that serial and time. Last is
    /// the job that sent each.
    crossing: FxHashMap<u64, (u64, Instant, u64)>,
}

impl Schedule {
    pub(super) fn add(&mut self, job: Job) {
        self.serial += 1;
        self.bytes += job.weight + size_of::<Job>();
        self.jobs.insert(self.serial, job);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.jobs.is_empty()
    }

    /// About the memory that its jobs take.
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// The waves to send now, by host.
    pub(super) fn advance(&mut self, fleet: &Fleet<'_>, now: Instant) -> BTreeMap<u64, Wave> {
        self.opening.retain(|_, (_, since)| now - *since < PATIENCE);
        self.crossing.retain(|_, (_, since, _)| now - *since < PATIENCE);
        let findings = self.search.conclude(fleet).unwrap_or_default();
        self.crossing
            .retain(|id, (serial, ..)| *serial >= findings.0 || !findings.1.contains_key(id));
        let is_free = |&(host, &is_up): &(&u64, &bool)| is_up && !self.in_flight.contains_key(host);
        let waves = fleet.present.iter().filter(is_free).map(|(&host, _)| (host, Wave::default()));
        let (entities, maps, unsettled, sources, sought) = Default::default();
        let mut pass = Pass {
            fleet,
            now,
            findings,
            entities,
            maps,
            unsettled,
            sources,
            sought,
            waves: waves.collect(),
            is_first: true,
            oldest_journey: self.crossing.values().map(|it| it.2).min().unwrap_or(u64::MAX),
            awaits_crossings: false,
        };

        let (mut jobs, mut ended) = (std::mem::take(&mut self.jobs), Vec::new());
        for (&serial, job) in &mut jobs {
            if job.route != Route::Everywhere {
                ended.extend(self.consider(serial, job, &mut pass).map(|reply| (serial, reply)));
            } else if let Some(reply) = self.gather(job, &mut pass) {
                ended.push((serial, reply));
            } else {
                break;
            }
        }
        self.jobs = jobs;
        ended.into_iter().for_each(|(serial, reply)| self.end(serial, reply));

        if pass.awaits_crossings {
            pass.sought.extend(self.crossing.keys());
        }
        self.seek(&mut pass);
        pass.waves.retain(|_, wave| !wave.slots.is_empty());
        for (&host, wave) in &mut pass.waves {
            self.in_flight.insert(host, std::mem::take(&mut wave.slots));
        }
        pass.waves
    }

    fn end(&mut self, serial: u64, reply: Reply) {
        let Some(job) = self.jobs.remove(&serial) else { return };
        self.bytes -= job.weight + size_of::<Job>();
        self.answers.fill(job.number, serial, reply);
    }

    /// Gives its refusal, if it is refused.
    fn consider(&mut self, serial: u64, job: &mut Job, pass: &mut Pass<'_>) -> Option<Reply> {
        let claim = match job.sent_to.map_or_else(|| self.judge(serial, job, pass), Verdict::Send) {
            Verdict::Send(host) if job.sent_to.is_some() => Claim::At(host),
            Verdict::Send(host)
                if pass
                    .waves
                    .get_mut(&host)
                    .is_some_and(|it| it.take(&job.request, Slot::Job(serial))) =>
            {
                if let Some(map) = job.map.as_ref().filter(|_| job.route == Route::OpenMap) {
                    self.opening.insert(Arc::clone(map), (host, pass.now));
                }
                job.sent_to = Some(host);
                Claim::At(host)
            }
            Verdict::Seek(id) => {
                job.delayed.get_or_insert((pass.now, pass.now));
                pass.sought.push(id);
                Claim::Waiting
            }
            Verdict::Send(_) | Verdict::Wait => Claim::Waiting,
            Verdict::Refuse(reply) => return Some(reply),
        };
        let is_stranded = matches!(claim, Claim::At(host) if !pass.fleet.has(host));
        pass.is_first &= is_stranded;
        pass.awaits_crossings |= job.body == Body::CloseMap && pass.oldest_journey < serial;
        if matches!(job.body, Body::Teleport | Body::Recall) && !is_stranded {
            pass.oldest_journey = pass.oldest_journey.min(serial);
        }
        if matches!(job.body, Body::OpenMap | Body::CloseMap) && !is_stranded {
            pass.unsettled.extend(job.map.clone());
            pass.sources.extend(job.source.clone());
        }
        let add = |earlier: &mut Claim| {
            if *earlier != claim {
                *earlier = Claim::Waiting;
            }
        };
        job.entity
            .into_iter()
            .chain(job.other)
            .for_each(|id| add(pass.entities.entry(id).or_insert(claim)));
        if let Some(map) = job.map.as_ref().filter(|_| job.holds_map) {
            add(pass.maps.entry(Arc::clone(map)).or_insert(claim));
        }
        None
    }

    fn judge(&self, serial: u64, job: &Job, pass: &Pass<'_>) -> Verdict {
        let fleet = pass.fleet;
        if let Some(map) = job.map.as_ref().filter(|map| fleet.is_in_failover(map)) {
            return Verdict::Refuse(Reply::unavailable(map));
        }
        if let Some(refusal) = overdue(job, pass.now) {
            return Verdict::Refuse(refusal);
        }
        let of_entity = job.entity.and_then(|id| pass.entities.get(&id)).copied();
        let of_other = job.other.and_then(|id| pass.entities.get(&id)).copied();
        let claims =
            [of_entity, of_other, job.map.as_ref().and_then(|map| pass.maps.get(map)).copied()];
        for claim in claims.into_iter().flatten() {
            match claim {
                Claim::Waiting => return Verdict::Wait,
                Claim::At(host) if !fleet.has(host) => return Verdict::Refuse(silent(fleet, host)),
                Claim::At(_) => {}
            }
        }
        if job.delayed.is_some_and(|(_, again)| pass.now < again) {
            return Verdict::Wait;
        }
        // A journey does not name the map that it leaves, and a close would despawn whoever is still there.
        if job.body == Body::CloseMap && pass.oldest_journey < serial {
            return Verdict::Wait;
        }
        // An instance keeps its order with its source's opening and closing, and holds up nothing else there.
        let closed = job.map.as_ref().filter(|_| job.body == Body::CloseMap);
        if job.source.as_ref().is_some_and(|source| pass.unsettled.contains(source))
            || closed.is_some_and(|map| pass.sources.contains(map))
        {
            return Verdict::Wait;
        }
        // A teleport to another host is answered before its entity is there.
        let mut named = job.entity.into_iter().chain(job.other);
        if let Some(id) = named.find(|id| self.crossing.contains_key(id)) {
            return Verdict::Seek(id);
        }
        let host_of_map = job.map.as_ref().map(|map| self.host_of(map, fleet));
        let finding =
            job.entity.filter(|_| serial < pass.findings.0).and_then(|id| pass.findings.1.get(&id));
        let known = job.entity.and_then(|id| self.search.host_of(id));
        let id = job.entity.unwrap_or_default();
        let host = match (job.route, host_of_map, of_entity, finding) {
            (Route::OpenMap, owner, ..) => {
                let Some(host) = job.opener.or(owner.flatten()).or_else(|| self.freest(fleet))
                else {
                    return Verdict::Refuse(unavailable("no host can take a new map now".into()));
                };
                host
            }
            (_, Some(None), ..) => return Verdict::Refuse(Error::UnknownMap.into()),
            (Route::Spawn, Some(Some(host)), None, finding)
                if known.is_some_and(|it| it != host) =>
            {
                return match finding {
                    Some(Some(refusal)) => Verdict::Refuse(refusal.clone()),
                    Some(None) => Verdict::Refuse(Error::DuplicateId { id }.into()),
                    None => Verdict::Seek(id),
                };
            }
            (Route::Spawn | Route::Map, Some(Some(host)), ..) => host,
            // That request may be one that only names this entity.
            (.., Some(Claim::At(host)), _) if known.is_none_or(|it| it == host) => host,
            (.., Some(Some(refusal))) => return Verdict::Refuse(refusal.clone()),
            _ => match known.filter(|&host| fleet.has(host)) {
                Some(host) => host,
                None => return Verdict::Seek(id),
            },
        };
        if !fleet.has(host) {
            return Verdict::Refuse(silent(fleet, host));
        }
        let follows = claims.into_iter().flatten().all(|claim| claim == Claim::At(host));
        if follows { Verdict::Send(host) } else { Verdict::Wait }
    }

    fn host_of(&self, map: &str, fleet: &Fleet<'_>) -> Option<u64> {
        let listed = fleet.directory.maps.get(map).map(|listed| listed.host);
        listed.or(self.opening.get(map).map(|opening| opening.0))
    }

    fn freest(&self, fleet: &Fleet<'_>) -> Option<u64> {
        let directory = fleet.directory;
        let willing =
            directory.hosts.iter().filter(|&(&host, it)| fleet.has(host) && !it.is_draining);
        let mut loads = BTreeMap::from_iter(willing.map(|(&host, it)| (host, it.players)));
        let unlisted = self.opening.iter().filter(|(map, _)| !directory.maps.contains_key(*map));
        for host in directory.maps.values().map(|it| it.host).chain(unlisted.map(|(_, it)| it.0)) {
            loads.entry(host).and_modify(|load| *load += MAP_LOAD);
        }
        loads.into_iter().min_by_key(|&(_, load)| load).map(|(host, _)| host)
    }

    /// Takes a request to every host. Gives its reply once they have all answered.
    fn gather(&mut self, job: &mut Job, pass: &mut Pass<'_>) -> Option<Reply> {
        if let Some(mut done) = self.gathering.take_if(|it| it.round.is_over(pass.fleet)) {
            if done.refusal.is_some() || !done.must_repeat && done.is_whole(job) {
                let left_out = pass.fleet.in_failover().cloned().collect();
                return Some(done.refusal.unwrap_or(Reply::Shares(done.shares, left_out)));
            }
            job.delay(pass.now);
        }
        if self.gathering.is_none() {
            if let Some(refusal) = overdue(job, pass.now) {
                return Some(refusal);
            }
            pass.sought.extend(self.crossing.keys());
            let is_due = job.delayed.is_none_or(|(_, again)| pass.now >= again);
            if !(pass.is_first && is_due && self.crossing.is_empty()) {
                return None;
            }
            self.serial += 1;
            let round = Round::new(self.serial, pass.fleet);
            self.gathering =
                Some(Gathering { round, shares: Vec::new(), refusal: None, must_repeat: false });
        }
        let Round { number, unsent, .. } = &mut self.gathering.as_mut()?.round;
        let slot = Slot::Gathering(*number);
        unsent
            .retain(|host| !pass.waves.get_mut(host).is_some_and(|it| it.take(&job.request, slot)));
        None
    }

    fn seek(&mut self, pass: &mut Pass<'_>) {
        let is_due = self.next_search.is_none_or(|due| pass.now >= due);
        if self.search.asking.is_none() && !pass.sought.is_empty() && is_due {
            (self.serial, self.next_search) = (self.serial + 1, Some(pass.now + SEARCH_AGAIN));
            self.search
                .begin(Round::new(self.serial, pass.fleet), std::mem::take(&mut pass.sought));
        }
        let Some(asking) = &mut self.search.asking else { return };
        for (host, wave) in &mut pass.waves {
            if asking.round.unsent.remove(host) {
                wave.locate.clone_from(&asking.ids);
                wave.slots.push_front(Slot::Search(asking.round.number));
            }
        }
    }

    /// Takes a host's next answer, which is in `report`. False if the host owed none.
    pub(super) fn hear(
        &mut self,
        host: u64,
        (report, answer): (&Arc<[u8]>, Answer<'_>),
        fleet: &Fleet<'_>,
        now: Instant,
    ) -> bool {
        let Some(slots) = self.in_flight.get_mut(&host) else { return false };
        let slot = slots.pop_front();
        if slots.is_empty() {
            self.in_flight.remove(&host);
        }
        match slot {
            None => return false,
            Some(Slot::Search(round)) => self.search.hear((host, round), Some(answer)),
            Some(Slot::Gathering(round)) => {
                if let Some(gathering) =
                    self.gathering.as_mut().filter(|it| it.round.number == round)
                {
                    gathering.round.awaited.remove(&host);
                    gathering.must_repeat |= answer.detour() != Detour::None;
                    gathering.shares.push(Share::read(host, report, answer));
                    if answer.refusal().is_some() {
                        gathering.refusal = Some(Reply::read(report, answer));
                    }
                }
            }
            Some(Slot::Job(serial)) if answer.detour() == Detour::None => {
                self.learn(serial, (host, answer), now);
                self.end(serial, Reply::read(report, answer));
            }
            Some(Slot::Job(serial)) => self.take_back(serial, (host, answer.detour()), fleet, now),
        }
        true
    }

    /// Notes what a request that a host has dealt with shows of where things are.
    fn learn(&mut self, serial: u64, (host, answer): (u64, Answer<'_>), now: Instant) {
        let Some(job) = self.jobs.get(&serial) else { return };
        match (job.body, answer.refusal().is_none(), job.entity, job.map.clone()) {
            (_, true, Some(id), _) if answer.located().is_some() => {
                self.search.forget(id);
                self.crossing.insert(id, (self.serial, now, serial));
            }
            (Body::Spawn | Body::Teleport, true, Some(id), Some(map)) => {
                self.search.remember(id, host, map)
            }
            (Body::Despawn, true, Some(id), _) => self.search.forget(id),
            (Body::OpenMap, false, _, Some(map)) | (Body::CloseMap, true, _, Some(map)) => {
                self.opening.remove(&map);
            }
            _ => {}
        }
    }

    fn take_back(
        &mut self,
        serial: u64,
        (host, detour): (u64, Detour),
        fleet: &Fleet<'_>,
        now: Instant,
    ) {
        let source =
            self.jobs.get(&serial).and_then(|job| self.host_of(job.source.as_ref()?, fleet));
        let Some(job) = self.jobs.get_mut(&serial) else { return };
        job.sent_to = None;
        job.delay(now);
        match (detour, job.map.clone()) {
            (Detour::NotHere, _) => job.entity.into_iter().for_each(|id| self.search.forget(id)),
            (Detour::Registering, _) => job.holds_map = false,
            (Detour::Opening, _) => job.opener = Some(host),
            (Detour::NoSource, Some(map)) => match source {
                // Even at the same host: if the source is moving, that or the directory is behind.
                // If a map of this name was just closed, it is tried there until the name is free.
                Some(source) => {
                    job.opener = None;
                    self.opening.insert(map, (source, now));
                }
                None => {
                    self.opening.remove(&map);
                    self.end(serial, Error::UnknownMap.into());
                }
            },
            _ => {}
        }
    }

    /// The link to a host has ended, and with it all hope of its answers.
    pub(super) fn lose(&mut self, host: u64) {
        for slot in self.in_flight.remove(&host).unwrap_or_default() {
            match slot {
                Slot::Search(round) => self.search.hear((host, round), None),
                Slot::Gathering(round) => {
                    if let Some(gathering) =
                        self.gathering.as_mut().filter(|it| it.round.number == round)
                    {
                        gathering.must_repeat |= gathering.round.awaited.remove(&host);
                    }
                }
                Slot::Job(serial) => {
                    let subject = self.jobs.get(&serial).map(subject).unwrap_or_default();
                    let text = format!("the host of {subject} was lost before it answered");
                    self.end(serial, Reply::Refusal(RefusalCode::InDoubt, text));
                }
            }
        }
    }
}

fn subject(job: &Job) -> String {
    match (&job.map, job.entity) {
        (Some(map), _) if job.route != Route::Teleport => format!("map {map:?}"),
        (_, Some(id)) => format!("id {id}"),
        _ => "a map".into(),
    }
}

fn unavailable(text: String) -> Reply {
    Reply::Refusal(RefusalCode::Unavailable, text)
}

fn overdue(job: &Job, now: Instant) -> Option<Reply> {
    job.delayed.filter(|&(since, _)| now - since > PATIENCE)?;
    // Its host goes on trying.
    let code =
        if job.route == Route::OpenMap { RefusalCode::InDoubt } else { RefusalCode::Unavailable };
    let text =
        format!("no host has been ready for {} for {PATIENCE:?}; is etcd away?", subject(job));
    Some(Reply::Refusal(code, text))
}

/// For a request that would have to follow another to a host that is away.
fn silent(fleet: &Fleet<'_>, host: u64) -> Reply {
    let mut maps = fleet.directory.maps.iter().filter(|(_, listed)| listed.host == host);
    match (maps.next(), maps.count()) {
        (Some((map, _)), 0) => Reply::unavailable(map),
        (Some((map, _)), more) => {
            unavailable(format!("map {map:?} and {more} more are in failover"))
        }
        (None, _) => unavailable("its host does not answer".into()),
    }
}
