//! The thread's loop, and what it does by the clock.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::Select;

use super::state::{Driver, Mail};
use crate::base::error::{Error, Result};
use crate::net::cluster::etcd::{News, Range, Trouble};
use crate::net::cluster::protocol::{Input, Update};
use crate::net::member::{Horizon, UNDECIDED};

const PULSE: Duration = Duration::from_millis(100);
const PULSES_A_SECOND: u64 = 10;
/// How often it looks at what cannot wake it: a shard's answer, or a full queue.
const GLANCE: Duration = Duration::from_millis(2);
/// How long the book keeps a departure that is decided, and an answer that no one fetches.
const MEMORY: Duration = Duration::from_secs(2);
/// Likewise where an entity is, which does not stay true.
const LOOKUP_MEMORY: Duration = Duration::from_millis(250);

impl Driver {
    /// Until it has left the cluster, is told to stop, or cannot go on.
    pub(crate) fn run(mut self) -> Result<()> {
        let (mail, lease) = (self.own.mailbox.0.clone(), Arc::clone(&self.own.lease));
        let watch = self
            .own
            .etcd
            .spawn(|etcd| etcd.watch(Range::Live, move |news| _ = mail.send(Mail::News(news))));
        let renewals = self.own.etcd.spawn(|etcd| lease.keep(etcd));
        let outcome = self.work();
        [watch, renewals].iter().chain(&self.commit).for_each(|task| task.abort());
        self.end_term();
        self.own.lease.revoke(&self.own.etcd);
        outcome
    }

    fn work(&mut self) -> Result<()> {
        let (mail, calls) = (self.own.mailbox.1.clone(), self.own.calls.clone());
        let (mut pulses, mut next_pulse, mut last_save) = (0, Instant::now(), Instant::now());
        while !self.node.has_left() {
            let mut select = Select::new();
            let _ = (select.recv(&mail), select.recv(&calls));
            let _ = select.ready_deadline(if self.is_busy() {
                Instant::now() + GLANCE
            } else {
                next_pulse
            });
            for letter in mail.try_iter().take(mail.len()) {
                match letter {
                    Mail::News(news) => self.hear(news)?,
                    Mail::Back(epoch, errand) => self.take_in(epoch, *errand.0)?,
                    Mail::Restore(restore) => self.own.restore = restore,
                    Mail::Leave => self.node.leave(),
                    Mail::Stop => return Ok(()),
                }
                // So that what follows meets the term that the node is in.
                self.follow_orders()?;
            }
            calls.try_iter().take(calls.len()).for_each(|call| self.answer(call));
            if Instant::now() >= next_pulse {
                (pulses, next_pulse) = (pulses + 1, Instant::now() + PULSE);
                self.pulse(pulses % PULSES_A_SECOND == 0);
            }
            if last_save.elapsed() >= self.own.save_every {
                last_save = Instant::now();
                self.tell(Input::SaveIsDue);
                self.list_files();
            }
            self.collect_takes()?;
            self.advance()?;
            if self.orders.is_empty() {
                self.review_world();
                self.advance()?;
            }
            self.publish();
        }
        Ok(())
    }

    fn is_busy(&self) -> bool {
        let term = &self.term;
        !(self.orders.is_empty()
            && term.takes.is_empty()
            && term.searches.is_empty()
            && term.suspects.is_empty())
    }

    fn advance(&mut self) -> Result<()> {
        self.node.advance(self.own.lease.is_calm());
        self.follow_orders()
    }

    fn hear(&mut self, news: News) -> Result<()> {
        match news {
            News::Update(update) => return self.update(update),
            News::Trouble(Some(Trouble::Unreadable(cause))) => {
                return Err(Error::Stopped { cause });
            }
            News::Trouble(Some(trouble)) => {
                if self.etcd_trouble.replace(trouble.to_string()).is_none() {
                    tracing::warn!("playing on, though {trouble}");
                }
            }
            News::Trouble(None) => {
                self.etcd_trouble = None;
                tracing::info!("etcd answers again");
            }
        }
        Ok(())
    }

    fn update(&mut self, update: Update) -> Result<()> {
        let has_gone_back = update.revision < self.node.mirror().revision;
        self.node.update(update);
        if has_gone_back || self.node.mirror().charter != Some(self.own.charter) {
            let cause = "etcd has lost the cluster's records, or gone back to older ones".into();
            return Err(Error::Stopped { cause });
        }
        Ok(())
    }

    fn pulse(&mut self, is_whole_second: bool) {
        self.tell(Input::Pulse);
        let mut book = self.own.member.book.lock();
        book.departures.retain(|_, it| it.revision == UNDECIDED || it.at.elapsed() < MEMORY);
        book.lookups.retain(|_, ask| ask.last.elapsed() < LOOKUP_MEMORY);
        book.openings.retain(|_, ask| ask.answer.is_none() || ask.last.elapsed() < MEMORY);
        let given_up = book.registrations.extract_if(|_, ask| ask.last.elapsed() > MEMORY);
        self.term.suspects.extend(given_up.map(|(id, _)| (id, None)));
        let unloadable = self.term.unloadable.values();
        let troubles = [&self.etcd_trouble, &self.term.step_trouble, &self.term.save_trouble];
        book.problems = troubles.into_iter().flatten().chain(unloadable).cloned().collect();
        book.problems
            .extend(self.own.lease.is_name_taken().then(|| "another host has its name".into()));
        if is_whole_second {
            book.despawned = [Default::default(), std::mem::take(&mut book.despawned[0])];
            drop(book);
            let node = &self.node;
            self.term.moved.retain(|_, (map, at)| {
                at.elapsed() < MEMORY || node.maps_in_transit().any(|it| **it == **map)
            });
            self.report_load();
            self.sweep_ids();
        }
    }

    fn report_load(&mut self) {
        let mut players = BTreeMap::new();
        for shard in self.own.world.stats() {
            // The record's own count stands for a map that is left out.
            let recorded =
                self.node.mirror().maps.get(&*shard.map_name).map_or(0, |it| it.value.players);
            if shard.players > 0 || recorded > 0 {
                *players.entry(shard.map_name.to_string()).or_default() += shard.players;
            }
        }
        self.tell(Input::Load(players));
    }

    /// Brings the book up to date.
    fn publish(&mut self) {
        let mirror = self.node.mirror();
        let mut book = self.own.member.book.lock();
        if std::mem::replace(&mut self.edition, mirror.edition) != mirror.edition {
            self.charted = mirror.maps.values().map(|it| it.modified).max().unwrap_or(0);
            let is_known =
                |(name, size): (&String, (u32, u32))| book.sizes.get(&**name) == Some(&size);
            let sizes = || mirror.maps.iter().map(|(name, it)| (name, it.value.size));
            if book.sizes.len() != mirror.maps.len() || !sizes().all(is_known) {
                book.sizes = sizes().map(|(name, size)| (name.as_str().into(), size)).collect();
                self.own.world.list_cluster_maps(book.sizes.keys().cloned().collect());
            }
        }
        let is_loading = self.is_loading();
        let seen = if self.orders.is_empty() { mirror.revision } else { book.horizon.seen };
        book.horizon = Horizon { seen, charted: self.charted, is_loading };
    }
}
