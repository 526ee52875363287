//! Work that waits for etcd or the store, on other threads, and what comes of it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::state::{Driver, Errand, Mail, Outcome};
use crate::base::error::{Error, Result};
use crate::net::cluster::etcd::{Etcd, Range, Trouble};
use crate::net::cluster::protocol::{Census, Check, Input, Key, Ledger, Op, Txn};
use crate::net::cluster::shelf::{Annex, Shelf};
use crate::world::PendingSave;

const RETRY: Duration = Duration::from_millis(50);
/// The ids that one transaction of a sweep deletes.
const SWEEP: usize = 512;

impl Driver {
    pub(super) fn tell(&mut self, input: Input) {
        self.node.handle(self.term.epoch, input);
    }

    /// The way back for an errand of the node's term.
    pub(super) fn courier(&self) -> impl Fn(Outcome) + Send + Sync + use<> {
        let (mail, epoch) = (self.own.mailbox.0.clone(), self.node.epoch());
        move |outcome| _ = mail.send(Mail::Back(epoch, Errand(Box::new(outcome))))
    }

    fn with_shelf(
        &self,
        is_save: bool,
        work: impl FnOnce(&Shelf) -> Option<Outcome> + Send + 'static,
    ) {
        let (shelf, back) = (Arc::clone(&self.own.shelf), self.courier());
        let job = Box::new(move || work(&shelf).into_iter().for_each(back));
        // It fails only after a panic on that thread, which has been reported.
        let _ = if is_save { &self.saver } else { &self.loader }.send(job);
    }

    pub(super) fn commit(&mut self, serial: u64, txn: Txn) {
        let back = self.courier();
        let task = self.own.etcd.spawn(|etcd| async move {
            loop {
                match etcd.commit(&txn).await {
                    Ok(answer) => return back(Outcome::Answered(serial, answer)),
                    Err(Trouble::Away(why)) => back(Outcome::Refused(why)),
                    Err(trouble) => {
                        back(Outcome::Refused(trouble.to_string()));
                        tokio::time::sleep(10 * RETRY).await;
                    }
                }
                tokio::time::sleep(RETRY).await;
            }
        });
        self.commit.replace(task).inspect(|earlier| earlier.abort());
    }

    pub(super) fn load(&self, map: String, file: String) {
        let options = Arc::clone(&self.own.restore);
        self.with_shelf(false, move |shelf| {
            let loaded = shelf.load(&file, &map, options);
            Some(Outcome::Loaded(map, loaded))
        });
    }

    pub(super) fn draft(&mut self, map: String, file: String) {
        let Some(recipe) = self.term.drafts.remove(&map) else { return };
        let number = self.own.world.lend_numbers(&recipe.0);
        self.with_shelf(false, move |shelf| {
            Some(Outcome::Drafted(map, shelf.draft(&file, recipe, number)))
        });
    }

    pub(super) fn encode(&self, pending: PendingSave, closing: Vec<String>) {
        let encode = move || {
            let save = pending.wait()?;
            let ids_on = |map: String| {
                let ids = save.entities_on(&map)?.into_iter().map(|it| it.0).collect();
                Ok((map, ids))
            };
            let leavers = closing.into_iter().map(ids_on).collect::<Result<_>>()?;
            Ok((save, leavers))
        };
        self.with_shelf(true, |_| Some(Outcome::Encoded(encode())));
    }

    pub(super) fn write(&mut self, file: String, ledger: Ledger) {
        let Some(cut) = &mut self.term.cut else { return };
        let Some(save) = cut.save.take() else { return };
        let (annex, closes) =
            (Annex { ledger, sessions: std::mem::take(&mut cut.sessions) }, cut.has_closed_maps);
        self.with_shelf(true, move |shelf| {
            Some(Outcome::Written(shelf.write(&file, &save, &annex, closes)))
        });
    }

    pub(super) fn list_files(&self) {
        if self.loader.is_empty() && self.node.maps_in_transit().next().is_none() {
            self.own.shelf.forget_cache();
            self.with_shelf(false, |shelf| Some(Outcome::Listed(shelf.files())));
        }
    }

    /// After a term has ended, one host frees the ids of those whom no save has brought back.
    pub(super) fn sweep_ids(&mut self) {
        let mirror = self.node.mirror();
        let is_first =
            mirror.hosts.values().next().is_some_and(|host| host.created == self.term.epoch);
        let Some(census) = is_first.then(|| mirror.census()).flatten() else { return };
        let is_swept = self
            .term
            .swept
            .as_ref()
            .is_some_and(|last| last.terms == census.terms && last.joins == census.joins);
        if !is_swept && !std::mem::replace(&mut self.term.is_sweeping, true) {
            let back = self.courier();
            self.own.etcd.spawn(|etcd| async move {
                let swept = sweep(&etcd, &census).await;
                back(Outcome::Swept(swept.ok().map(|()| census)));
            });
        }
    }

    pub(super) fn take_in(&mut self, epoch: u64, outcome: Outcome) -> Result<()> {
        if epoch != self.node.epoch() {
            return Ok(());
        }
        match outcome {
            Outcome::Answered(serial, answer) => {
                self.term.step_trouble = None;
                self.tell(Input::Answered { serial, answer });
            }
            Outcome::Refused(why) => {
                let text = format!("logins, handoffs and saves wait: {why}");
                if self.term.step_trouble.replace(text.clone()).is_none() {
                    tracing::warn!("{text}");
                }
            }
            Outcome::Loaded(map, Ok(found)) => {
                let (contents, loaded) = found.unzip();
                self.term.unloadable.remove(&map);
                self.term.loaded.extend(loaded.map(|it| (map.clone(), it)));
                self.tell(Input::Loaded { map, contents });
            }
            Outcome::Loaded(map, Err(error)) => {
                let text = format!("cannot open map {map:?}, and will try again: {error}");
                if self.term.unloadable.insert(map.clone(), text.clone()).is_none() {
                    tracing::error!("{text}");
                }
                self.tell(Input::NotLoaded(map));
            }
            Outcome::Drafted(map, outcome) => {
                self.tell(Input::Drafted { map: map.clone(), is_durable: outcome.is_ok() });
                if outcome.is_err() {
                    self.settle_opening(&map, outcome);
                }
            }
            Outcome::Encoded(encoded) => {
                let (save, leavers) = encoded?;
                for (map, ids) in &leavers {
                    let (map, known) =
                        (Arc::<str>::from(&**map), ids.iter().filter(|&&id| self.node.knows(id)));
                    self.term
                        .moved
                        .extend(known.map(|&id| (id, (Arc::clone(&map), Instant::now()))));
                }
                if let Some(cut) = &mut self.term.cut {
                    (cut.tick, cut.save) = (Some(save.tick()), Some(save));
                }
                self.tell(Input::Cut(leavers.into_iter().flat_map(|it| it.1).collect()));
            }
            Outcome::Written(outcome) => {
                self.tell(Input::Written { is_durable: outcome.is_ok() });
                outcome.err().into_iter().for_each(|error| self.note_failed_save(&error));
            }
            Outcome::Listed(mut files) => {
                let is_garbage = self.node.garbage();
                files.retain(|file| is_garbage(file));
                self.with_shelf(false, move |shelf| {
                    files.iter().for_each(|file| shelf.delete(file));
                    None
                });
            }
            Outcome::Found(ids, census, records) => {
                self.take_findings(&ids, census.as_ref(), records)
            }
            Outcome::Swept(census) => (self.term.swept, self.term.is_sweeping) = (census, false),
        }
        Ok(())
    }

    fn note_failed_save(&mut self, error: &Error) {
        let (text, asked) =
            (format!("saves fail: {error}"), self.term.cut.take().map_or(0, |cut| cut.asked));
        self.own.member.book.lock().saves.failure = Some((asked, error.to_string()));
        if self.term.save_trouble.replace(text.clone()).is_none() {
            tracing::warn!("{text}");
        }
    }
}

async fn sweep(etcd: &Etcd, census: &Census) -> Result<(), Trouble> {
    let mut ops = Vec::new();
    etcd.scan((Range::Ids, false), |page| {
        for (key, stored) in page {
            if census.is_vacant(&stored) {
                ops.push(Op::If(
                    vec![Check::Modified(Key::clone(&key), stored.modified)],
                    vec![Op::Delete(key)],
                ));
            }
        }
    })
    .await?;
    for ops in ops.chunks(SWEEP) {
        etcd.commit(&Txn::new(Vec::new(), ops.into())).await?;
    }
    Ok(())
}
