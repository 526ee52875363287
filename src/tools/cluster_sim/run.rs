//! One seed: a stormy stretch, a calm one, and the verdict.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::etcd::Etcd;
use super::faults::Fault;
use super::host::{Host, Surroundings};
use super::oracle::{Being, Oracle};
use crate::net::cluster::protocol::{Answer, Check, Input, Key, Mirror, Op, Record, Txn, Update};

/// In moments, of which a message takes about one.
const STORM: u32 = 240;
const LONGEST_CALM: u32 = 2000;
const LEASE: u32 = 12;
const MAPS: u8 = 5;
/// Few, so that they are often wanted twice.
const PLAYER_IDS: u64 = 6;

/// How often each thing happened.
pub(crate) type Tally = BTreeMap<&'static str, u64>;

/// What is on its way to etcd and back, with the process, the epoch and the serial that it is from.
enum Message {
    Request(Txn),
    Reply(Answer),
}

struct Run<'a> {
    now: u32,
    rng: Rng,
    fault: Option<Fault>,
    etcd: Etcd,
    oracle: Oracle,
    hosts: Vec<Host>,
    processes: u64,
    messages: Vec<(u32, [u64; 3], Message)>,
    store_fails_until: u32,
    /// Each seed has its own weather: one moment in so many brings trouble.
    calm_odds: u32,
    unfit: u8,
    maps: BTreeSet<String>,
    tally: &'a mut Tally,
}

/// Gives the violation, if there is one.
pub(crate) fn simulate(seed: u64, fault: Option<Fault>, tally: &mut Tally) -> Result<(), String> {
    let mut rng = Rng::with_seed(seed);
    let (count, calm_odds) = (rng.u64(2..=4), 4 << rng.u32(..4));
    let unfit = [1, 16][seed as usize % 2];
    let hosts = (0..count).map(|index| Host::new(format!("host{index}"), index + 1, 0)).collect();
    let (now, etcd, oracle, messages, store_fails_until, maps) = Default::default();
    let mut run = Run {
        now,
        rng,
        fault,
        etcd,
        oracle,
        hosts,
        processes: count,
        messages,
        store_fails_until,
        calm_odds,
        unfit,
        maps,
        tally,
    };
    run.play().map_err(|why| format!("seed {seed}, moment {}: {why}", run.now))
}

impl Run<'_> {
    fn play(&mut self) -> Result<(), String> {
        while self.now < STORM {
            self.pass()?;
            (0..2).for_each(|_| self.act());
            if self.rng.u32(..self.calm_odds) == 0 {
                self.make_trouble()?;
            }
        }
        self.write(
            self.hosts.iter().map(|host| Op::Delete(Key::Drain(host.name.clone()))).collect(),
        )?;
        let mut calm = 0;
        // Two rounds of saves, after which no handoff may be left.
        for round in 1..=3 {
            while calm < 8 * round {
                self.pass()?;
                calm = if self.is_calm() { calm + 1 } else { 8 * (round - 1) };
                if self.now > STORM + LONGEST_CALM {
                    return Err("the cluster does not come to rest".into());
                }
            }
            self.hosts.iter_mut().for_each(|host| host.tell(Input::SaveIsDue));
        }
        self.sweep_ids()?;
        self.judge()
    }

    fn count(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }

    fn commit(&mut self, txn: &Txn) -> Result<Answer, String> {
        let (answer, written) = self.etcd.commit(txn)?;
        for record in &written {
            tracing::trace!(
                "at moment {} and revision {}, etcd has {record:?}",
                self.now,
                self.etcd.history.last().map_or(0, |it| it.revision)
            );
            self.oracle.note_commit(record);
            match record {
                Record::Handoff(_) => self.count("handoffs"),
                Record::Save(_) => self.count("saves"),
                Record::Map(map) if map.base.is_final => self.count("maps_opened_or_moved"),
                Record::Map(_) => self.count("rollbacks"),
                _ => {}
            }
        }
        Ok(answer)
    }

    fn write(&mut self, ops: Vec<Op>) -> Result<(), String> {
        self.commit(&Txn::new(Vec::new(), ops)).map(drop)
    }

    fn mirror(&self) -> Mirror {
        let mut mirror = Mirror::default();
        mirror.apply(self.etcd.list());
        mirror
    }

    fn send(&mut self, from: [u64; 3], message: Message) {
        let delay = match self.rng.u8(..32) {
            0 | 1 if self.now < STORM => return self.count("messages_lost"),
            2 if self.now < STORM => self.rng.u32(..40),
            _ => self.rng.u32(..2),
        };
        self.messages.push((self.now + delay, from, message));
    }

    fn pass(&mut self) -> Result<(), String> {
        self.now += 1;
        let now = self.now;
        for (_, from @ [run, epoch, serial], message) in
            Vec::from_iter(self.messages.extract_if(.., |it| it.0 <= now))
        {
            match message {
                Message::Request(txn) => {
                    let answer = self.commit(&txn)?;
                    self.send(from, Message::Reply(answer));
                }
                Message::Reply(answer) => {
                    if let Some(host) = self.hosts.iter_mut().find(|it| it.run == run)
                        && host
                            .commit
                            .take_if(|it| epoch != 0 && (it.0, it.1) == (epoch, serial))
                            .is_some()
                    {
                        host.node.handle(epoch, Input::Answered { serial, answer });
                    }
                }
            }
        }
        (0..self.hosts.len()).try_for_each(|index| self.turn(index))
    }

    fn turn(&mut self, index: usize) -> Result<(), String> {
        let (now, host) = (self.now, &self.hosts[index]);
        let (is_awake, is_linked) =
            (now >= host.paused_until, now >= host.paused_until.max(host.cut_off_until));
        let (key, own) = (Key::Lease(host.name.clone()), Record::Lease { run: host.run });
        match self.etcd.records.get(&key).map(|it| it.value == own) {
            Some(true) | None if is_linked => self.hosts[index].last_contact = now,
            Some(_) if now - host.last_contact > LEASE => {
                self.write(vec![Op::Delete(key.clone())])?
            }
            _ => {}
        }
        if is_linked && !self.etcd.records.contains_key(&key) && self.rng.bool() {
            self.write(vec![Op::PutLeased(key, own, 1)])?;
        }
        if is_linked {
            self.talk(index);
        }
        if !is_awake {
            return Ok(());
        }
        let (host, is_store_failing) = (&mut self.hosts[index], now < self.store_fails_until);
        if now % 2 == 0 {
            host.tell(Input::Pulse);
        }
        let (rng, oracle, fault) = (&mut self.rng, &mut self.oracle, self.fault);
        let mut around = Surroundings {
            now,
            rng,
            oracle,
            fault,
            is_store_failing,
            unfit: self.unfit,
            has_grown: false,
        };
        host.work(&mut around)?;
        if around.has_grown {
            self.check_once()?;
        }
        if self.hosts[index].node.has_left() {
            self.restart(index);
        }
        Ok(())
    }

    /// Sends its step, again and again, and reads some of its watch.
    fn talk(&mut self, index: usize) {
        let (host, history) = (&mut self.hosts[index], &self.etcd.history);
        match host.watched {
            Some(seen) if seen == history.len() || self.rng.u8(..4) == 0 => {}
            Some(seen) if self.rng.u8(..32) > 0 => {
                let end = if self.rng.bool() {
                    history.len()
                } else {
                    self.rng.usize(seen + 1..=history.len())
                };
                let changes = history[seen..end].iter().flat_map(|it| it.changes.clone()).collect();
                host.node.update(Update {
                    revision: history[end - 1].revision,
                    is_whole: false,
                    changes,
                });
                host.watched = Some(end);
            }
            // As after a compaction.
            _ => {
                host.node.update(self.etcd.list());
                host.watched = Some(history.len());
            }
        }
        host.commit.take_if(|it| it.0 != host.node.epoch());
        if let Some((epoch, serial, txn)) =
            host.commit.as_ref().filter(|_| self.now >= host.send_at)
        {
            let (from, message) = ([host.run, *epoch, *serial], Message::Request(txn.clone()));
            host.send_at = self.now + 6;
            self.send(from, message);
        }
    }

    fn restart(&mut self, index: usize) {
        self.processes += 1;
        let name = self.hosts[index].name.clone();
        self.hosts[index] = Host::new(name, self.processes, self.now);
        self.hosts[index].paused_until = self.now + self.rng.u32(..3 * LEASE);
    }

    /// The game does one thing on one host, be that an old owner.
    fn act(&mut self) {
        let (rng, oracle) = (&mut self.rng, &mut self.oracle);
        let Some(host) = rng.choice(&mut self.hosts).filter(|it| self.now >= it.paused_until)
        else {
            return;
        };
        let (term, any_map) = (&mut host.term, format!("map{}", rng.u8(..MAPS)));
        let (player, own_map) = (rng.u64(..PLAYER_IDS), rng.choice(term.maps.keys()).cloned());
        let ids = Vec::from_iter(own_map.iter().flat_map(|map| term.maps[map].keys().copied()));
        match (rng.u8(..40), own_map, rng.choice(&ids)) {
            (0..4, ..)
                if term.epoch != 0
                    && !self.maps.contains(&any_map)
                    && term.drafts.insert(any_map.clone()) =>
            {
                host.tell(Input::Create { map: any_map, size: (1, 1), is_for_here: rng.bool() });
            }
            (4..7, Some(map), _) => {
                let id = PLAYER_IDS + oracle.lives.len() as u64;
                term.maps.entry(map).or_default().insert(id, oracle.spawn(id, false, true));
            }
            (7..10, Some(_), _) => {
                (_, _) = (term.registering.insert(player), term.touched.insert(player))
            }
            // A game in Rust does not ask first.
            (10, Some(map), _) if term.find(player).is_none() => {
                term.maps.entry(map).or_default().insert(player, oracle.spawn(player, true, false));
                term.touched.insert(player);
            }
            (11..13, Some(map), Some(&id)) => {
                let beings = term.maps.entry(map).or_default();
                beings.remove(&id).inspect(|it| oracle.lives[it.life].is_ended = true);
                term.touched.insert(id);
            }
            (13..23, Some(map), Some(&id)) => {
                let being = term.maps.entry(map).or_default().remove(&id);
                if let Some((to, it)) = rng.choice(term.maps.values_mut()).zip(being) {
                    to.insert(id, Being { version: it.version + 1, ..it });
                }
            }
            (23..35, Some(_), Some(&id)) if !term.maps.contains_key(&any_map) => {
                let rider = rng.choice(&ids).copied().filter(|&it| it != id && rng.u8(..4) == 0);
                host.cross([id].into_iter().chain(rider).collect(), any_map);
            }
            (35..39, ..) => host.tell(Input::SaveIsDue),
            (39, Some(map), _) if rng.u8(..8) == 0 => {
                let beings = term.maps.remove(&map).unwrap_or_default();
                term.touched.extend(beings.keys());
                oracle.close(&map, beings);
                self.maps.remove(&map);
                term.closed.push(map);
            }
            _ => {}
        }
    }

    fn make_trouble(&mut self) -> Result<(), String> {
        let (index, until) =
            (self.rng.usize(..self.hosts.len()), self.now + self.rng.u32(..4 * LEASE));
        let (host, map) = (&mut self.hosts[index], Key::Map(format!("map{}", self.rng.u8(..MAPS))));
        let name = host.name.clone();
        match self.rng.u8(..20) {
            0..3 => {
                self.count("crashes");
                self.oracle.has_lost_host = true;
                self.restart(index);
            }
            3 | 4 => host.paused_until = until,
            5 | 6 => host.cut_off_until = until,
            7 => self.hosts.iter_mut().for_each(|host| host.cut_off_until = until),
            8 => self.write(vec![Op::Delete(Key::Lease(name))])?,
            9 => self.store_fails_until = until,
            10 => host.node.leave(),
            11 => {
                let run = host.run;
                self.write(vec![Op::Put(Key::Drain(name), Record::Drain { run })])?;
            }
            12 => self.sweep_ids()?,
            13 | 14 if self.fault == Some(Fault::SweptEarly) => {
                let seen =
                    self.hosts.iter().map(|host| host.node.mirror().revision).min().unwrap_or(0);
                let spent = self
                    .etcd
                    .records
                    .iter()
                    .filter(|it| matches!(it.0, Key::Handoff(..)) && it.1.modified <= seen);
                self.write(spent.map(|it| Op::Delete(it.0.clone())).collect())?;
            }
            13 | 14 => {
                let is_garbage = host.node.garbage();
                self.oracle.store.retain(|file, _| !is_garbage(file));
            }
            _ => {
                if let (Some(record), Key::Map(map)) = (self.etcd.records.get(&map), map) {
                    self.write(vec![Op::Put(
                        Key::Move(map),
                        Record::Move { epoch: record.modified, to: name },
                    )])?;
                }
            }
        }
        Ok(())
    }

    /// As the first host does, in its own time.
    fn sweep_ids(&mut self) -> Result<(), String> {
        let Some(census) = self.mirror().census() else { return Ok(()) };
        let orphans = self.etcd.records.iter().filter(|it| census.is_vacant(it.1));
        let ops = orphans.map(|(key, it)| {
            Op::If(vec![Check::Modified(key.clone(), it.modified)], vec![Op::Delete(key.clone())])
        });
        let txn = Txn::new(Vec::new(), ops.collect());
        if self.now < STORM {
            self.send([0; 3], Message::Request(txn))
        } else {
            self.commit(&txn).map(drop)?
        }
        Ok(())
    }

    fn is_calm(&self) -> bool {
        let is_at_rest = |host: &Host| {
            host.term.is_idle()
                && host.commit.is_none()
                && host.watched == Some(self.etcd.history.len())
                && self.now >= host.paused_until.max(host.cut_off_until)
                && host.node.mirror().has_lease(&host.name)
                && host.node.is_at_rest()
        };
        self.messages.is_empty()
            && self.now >= self.store_fails_until
            && self.hosts.iter().all(is_at_rest)
    }

    /// No map and no entity is on two hosts whose terms go on.
    fn check_once(&mut self) -> Result<(), String> {
        let (mut maps, mut lives) = (BTreeSet::new(), BTreeSet::new());
        let live = self.hosts.iter().filter(|host| self.etcd.has_term(&host.name, host.term.epoch));
        for (map, beings) in live.flat_map(|host| &host.term.maps) {
            if !maps.insert(map) && !self.oracle.closed.contains(map) {
                return Err(format!("two hosts run {map}"));
            }
            if let Some((id, _)) = beings.iter().find(|(_, being)| !lives.insert(being.life)) {
                return Err(format!("entity {id} is in two places"));
            }
        }
        self.maps.extend(maps.into_iter().cloned());
        Ok(())
    }

    fn judge(&self) -> Result<(), String> {
        let (mirror, mut holders, mut running) = (self.mirror(), BTreeMap::new(), BTreeMap::new());
        for host in &self.hosts {
            running.extend(host.term.maps.keys().map(|map| (map, host.term.epoch)));
            for (&id, being) in host.term.maps.values().flatten() {
                if holders.insert(id, host.term.epoch).is_some() {
                    return Err(format!("two entities have id {id}"));
                }
                if being.is_player
                    && !(host.node.holds(id) && self.etcd.records.contains_key(&Key::Id(id)))
                {
                    return Err(format!("player {id} is not registered"));
                }
            }
        }
        let owners =
            BTreeMap::from_iter(mirror.maps.iter().map(|(name, map)| (name, map.value.term)));
        let is_lost = |map: &String| !owners.contains_key(map) && !self.oracle.closed.contains(map);
        if owners != running || self.maps.iter().any(is_lost) || !mirror.is_settled() {
            return Err(format!("etcd has the maps {owners:?}, and the hosts run {running:?}"));
        }
        for (key, stored) in &self.etcd.records {
            match (key, &stored.value) {
                (Key::Id(id), Record::Id { term }) if holders.get(id) != Some(term) => {
                    return Err(format!("id {id} is registered to term {term}, which lacks it"));
                }
                (Key::Handoff(..), _) => return Err(format!("{key:?} is kept for ever")),
                _ => {}
            }
        }
        self.oracle.check_survivors(
            self.hosts.iter().flat_map(|host| host.term.maps.values()).flat_map(|it| it.values()),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_entity_is_lost_or_doubled_whoever_dies_when() {
        let mut tally = Tally::new();
        (0..80).for_each(|seed| assert_eq!(simulate(seed, None, &mut tally), Ok(())));
        for what in
            ["handoffs", "saves", "rollbacks", "crashes", "messages_lost", "maps_opened_or_moved"]
        {
            assert!(tally[what] > 80, "{tally:?}");
        }
    }

    fn assert_clean(seeds: &[u64]) {
        seeds.iter().for_each(|&seed| assert_eq!(simulate(seed, None, &mut Tally::new()), Ok(())));
    }

    #[test]
    fn an_id_stays_taken_while_its_map_moves_on_just_after_a_failover() {
        assert_clean(&[5046, 6518]);
    }

    #[test]
    fn an_entity_is_not_evicted_for_a_record_older_than_its_handoff() {
        assert_clean(&[3840, 10376]);
    }

    #[test]
    fn an_id_stays_taken_when_it_follows_a_map_to_a_term_that_is_over() {
        assert_clean(&[62642]);
    }

    #[test]
    fn an_entity_comes_back_from_a_map_that_was_closed_as_it_moved() {
        assert_clean(&[31351]);
    }

    #[test]
    fn a_restore_prefers_a_frozen_entity_to_one_spawned_with_its_id() {
        assert_clean(&[95461]);
    }

    #[test]
    fn a_map_is_created_after_its_first_draft_has_failed() {
        assert_clean(&[5588, 16690]);
    }

    #[test]
    fn each_seeded_fault_is_caught() {
        for fault in Fault::ALL {
            assert!(
                (0..1000).any(|seed| simulate(seed, Some(fault), &mut Tally::new()).is_err()),
                "{fault:?}"
            );
        }
    }
}
