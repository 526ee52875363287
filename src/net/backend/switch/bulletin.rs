//! The next report for a game, put together from those of the hosts.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use flatbuffers::WIPOffset;
use mio::Token;

use super::answers::Due;
use super::splice::{Held, Splicer};
use crate::net::backend::saves::SaveNews;
use crate::wire::generated::backend::{self as schema, Answer, Event, Report, WelcomeArgs};

/// For a game that never says how far it has got. Only the precision of that is lost with the oldest.
const MARKS: usize = 1 << 16;
/// Past this, the oldest is told of only by a later one.
const SAVES: usize = 1024;

/// A run of one host's events, as the game got it.
struct Mark {
    /// The game's count of events, and the trunk's, with the last of them.
    own: u64,
    trunks: u64,
    count: u64,
    trunk: Token,
}

/// A `Save` that some hosts have yet to commit.
struct AwaitedSave {
    request: u64,
    /// With the number by which each tells of it.
    hosts: BTreeMap<u64, u64>,
    tick: u64,
}

#[derive(Default)]
pub(super) struct Bulletin {
    splicer: Splicer,
    answers: Vec<WIPOffset<Answer<'static>>>,
    events: Vec<WIPOffset<Event<'static>>>,
    pub(super) missed: u64,
    /// The latest of any host, and the last that the game was told.
    pub(super) tick: u64,
    told_tick: u64,
    events_sent: u64,
    marks: VecDeque<Mark>,
    awaited_saves: VecDeque<AwaitedSave>,
    /// What each host has last committed: a number, and a tick.
    committed: BTreeMap<u64, (u64, u64)>,
    saves: SaveNews,
}

impl Bulletin {
    pub(super) fn with_missed(missed: u64) -> Bulletin {
        Bulletin { missed, ..Bulletin::default() }
    }

    pub(super) fn len(&self) -> usize {
        self.splicer.len()
    }

    pub(super) fn has_news(&self) -> bool {
        let has_saves = self.saves.saved.is_some() || self.saves.failure.is_some();
        self.tick > self.told_tick || self.missed > 0 || self.len() > 0 || has_saves
    }

    pub(super) fn answer(&mut self, due: Due) {
        if let Some((request, hosts)) = due.save() {
            if self.awaited_saves.len() == SAVES {
                self.awaited_saves.pop_front();
            }
            self.awaited_saves.push_back(AwaitedSave { request, hosts, tick: u64::MAX });
            self.review_saves();
        }
        self.answers.extend(due.write(&mut self.splicer));
    }

    /// Takes all but the answers. `count` is that of the trunk's events so far.
    pub(super) fn hear(
        &mut self,
        (host, trunk, count): (u64, Token, &mut u64),
        message: &Arc<[u8]>,
        report: Report<'_>,
    ) {
        self.missed = self.missed.saturating_add(report.missed());
        self.tick = self.tick.max(report.tick());
        if let Some(events) = report.events().filter(|events| !events.is_empty()) {
            self.events
                .extend(events.iter().map(|it| self.splicer.table(&Held::new(message, it._tab))));
            let more = events.len() as u64;
            (self.events_sent, *count) = (self.events_sent + more, *count + more);
            if self.marks.len() == MARKS {
                self.marks.pop_front();
            }
            self.marks.push_back(Mark {
                own: self.events_sent,
                trunks: *count,
                count: more,
                trunk,
            });
        }
        if let Some(saved) = report.saved() {
            self.committed.insert(host, (saved.request(), saved.tick()));
            self.review_saves();
        }
        if let Some(failed) = report.save_failed() {
            self.fail_saves((host, failed.request()), failed.text().unwrap_or_default());
        }
    }

    fn review_saves(&mut self) {
        for save in &mut self.awaited_saves {
            save.hosts.retain(|host, number| {
                let committed = self.committed.get(host).filter(|it| it.0 >= *number);
                committed.inspect(|it| save.tick = save.tick.min(it.1)).is_none()
            });
        }
        while let Some(save) = self.awaited_saves.pop_front_if(|save| save.hosts.is_empty()) {
            self.saves.saved =
                Some(schema::SavedArgs { tick: save.tick.min(self.tick), request: save.request });
        }
    }

    fn fail_saves(&mut self, (host, up_to): (u64, u64), why: &str) {
        self.awaited_saves.retain(|save| {
            let has_failed = save.hosts.get(&host).is_some_and(|&number| number <= up_to);
            if has_failed {
                self.saves.failure = Some((why.into(), save.request));
            }
            !has_failed
        });
    }

    pub(super) fn lose(&mut self, host: u64) {
        self.committed.remove(&host);
        self.fail_saves((host, u64::MAX), "a host was lost before it had saved");
    }

    /// The game has dealt with so many events. Gives `tell` how many that is of each trunk's.
    pub(super) fn note_done(&mut self, done: u64, mut tell: impl FnMut(Token, u64)) {
        while let Some(mark) = self.marks.pop_front_if(|mark| mark.own <= done) {
            tell(mark.trunk, mark.trunks);
        }
        if let Some(mark) = self.marks.front().filter(|mark| mark.own - done < mark.count) {
            tell(mark.trunk, mark.trunks - (mark.own - done));
        }
    }

    /// Gives the size-prefixed report to `send`.
    pub(super) fn finish<R>(
        &mut self,
        welcome: Option<WelcomeArgs<'static>>,
        send: impl FnOnce(&[u8]) -> R,
    ) -> R {
        let out = &mut self.splicer.out;
        let (answers, events) =
            (std::mem::take(&mut self.answers), std::mem::take(&mut self.events));
        let (saved, save_failed) = std::mem::take(&mut self.saves).write(out);
        let is_new_tick =
            std::mem::replace(&mut self.told_tick, self.tick) < self.tick && welcome.is_none();
        let report = schema::ReportArgs {
            welcome: welcome.map(|welcome| schema::Welcome::create(out, &welcome)),
            missed: std::mem::take(&mut self.missed),
            answers: (!answers.is_empty()).then(|| out.create_vector(&answers)),
            events: (!events.is_empty()).then(|| out.create_vector(&events)),
            tick: if is_new_tick { self.tick } else { 0 },
            close: None,
            saved,
            save_failed,
        };
        let report = Report::create(out, &report);
        self.splicer.finish(report, send)
    }
}
