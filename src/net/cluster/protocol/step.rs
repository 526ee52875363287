//! A term's one transaction at a time, which carries all that has come up since the last.

use super::chores;
use super::mirror::Mirror;
use super::orders::{Input, Order};
use super::records::{Check, Key, Op, Record, Txn};
use super::term::{MapStage, Step, Term};

/// The most in one step of each: chores, handoffs, releases and claims.
const ROOM: usize = 96;

impl Term {
    /// Acts on what the mirror has gained.
    pub(super) fn catch_up(&mut self, mirror: &Mirror) {
        let last = mirror.steps.get(&self.host).copied();
        if let Some(step) = self.step.as_mut().filter(|it| it.revision.is_none())
            && last != Some(step.after)
        {
            step.revision = last;
            self.registry.released(&step.releases);
            self.decide_crossings(mirror, last.unwrap_or(0));
            self.decide_drafts(mirror, last);
            self.decide_save();
        }
        self.receive_handoffs(mirror);
        self.follow_maps(mirror);
        self.seen = mirror.revision;
    }

    pub(super) fn handle(&mut self, input: Input, mirror: &Mirror) {
        match input {
            Input::Pulse => self.pulse(),
            Input::SaveIsDue => self.is_save_due |= !self.maps.is_empty(),
            Input::Load(players) => self.load = Some(players),
            Input::Spawned(id) | Input::Despawned(id) if self.is_frozen(id) => {}
            Input::Spawned(id) => self.registry.spawned(id),
            Input::Despawned(id) => self.registry.despawned(id),
            Input::Closed(map) => self.closed(&map),
            Input::Cross { ticket, to, landing } => self.cross(ticket, to, landing),
            Input::Answered { serial, answer } => {
                if let Some(step) = self.step.as_mut().filter(|it| it.serial == serial) {
                    step.answer = Some(answer);
                }
            }
            Input::Create { map, size, is_for_here } => self.create(map, size, is_for_here),
            Input::Drafted { map, is_durable } => self.drafted(map, is_durable),
            Input::Taken { ticket, parcel, is_fit } => self.taken(ticket, parcel, is_fit),
            Input::Loaded { map, contents } => self.loaded(map, contents, mirror),
            Input::NotLoaded(map) => self.not_loaded(&map),
            Input::Cut(leavers) => self.was_cut(leavers),
            Input::Written { is_durable } => self.written(is_durable),
        }
    }

    fn pulse(&mut self) {
        self.registry.pulse();
        self.step.iter_mut().for_each(|step| step.pulses = step.pulses.saturating_add(1));
        (self.save_pause, self.idle_at) = (self.save_pause.saturating_sub(1), None);
        for owned in self.maps.values_mut() {
            if let MapStage::Unopened(pulses) = &mut owned.stage {
                *pulses = pulses.saturating_sub(1);
            }
        }
        self.load_maps();
    }

    /// Starts all that can be started.
    pub(super) fn advance(&mut self, mirror: &Mirror, may_fence: bool) {
        self.finish_step(mirror);
        let may_take = !self.awaits_quiet(mirror);
        self.tend_crossings(mirror, may_take);
        self.refuse_drafts(mirror);
        self.write_if_whole();
        if self.step.is_none() && !self.is_closing_maps() {
            self.begin_step(mirror, may_fence);
        }
    }

    fn finish_step(&mut self, mirror: &Mirror) {
        let is_done = |it: &mut Step| it.revision.is_some() && it.answer.is_some();
        let Some(Step { revision: Some(revision), answer: Some(answer), claims, census, .. }) =
            self.step.take_if(is_done)
        else {
            return;
        };
        for id in claims {
            let found = answer.found.get(&Key::Id(id));
            if self.registry.is_lost((id, found), revision, census.as_ref(), mirror) {
                self.outdate(id);
                self.orders.push_back(Order::Evict(id));
            }
        }
    }

    fn begin_step(&mut self, mirror: &Mirror, may_fence: bool) {
        let Some(&after) = mirror.steps.get(&self.host) else { return };
        let (key, mut ops) = (Key::Step(self.host.clone()), Vec::new());
        let (mut claims, mut releases) = (Vec::new(), Vec::new());
        if self.ask_save(mirror, &mut ops) {
            ops.extend(chores::resign(&self.host));
        } else {
            ops.extend(self.chores(mirror, may_fence).into_iter().take(ROOM));
            self.ask_drafts(mirror, &mut ops);
            self.ask_crossings(mirror, &mut ops, ROOM);
            releases = self.registry.ask_releases(&mut ops, ROOM);
            claims = self.registry.ask_claims(self.epoch, &mut ops, ROOM);
            if ops.is_empty() {
                return;
            }
            ops.push(Op::Put(key.clone(), Record::Step {}));
        }
        let (serial, reads) = (self.next_count(), claims.iter().map(|&id| Key::Id(id)).collect());
        let txn = Txn { when: vec![Check::Modified(key, after)], then: ops, reads };
        let census = if claims.is_empty() {
            None
        } else {
            self.registry.needs_census().then(|| mirror.census()).flatten()
        };
        self.step = Some(Step {
            serial,
            after,
            census,
            revision: None,
            answer: None,
            claims,
            releases,
            pulses: 0,
        });
        self.orders.push_back(Order::Commit { serial, txn });
    }
}
