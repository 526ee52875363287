//! The answers that a game is owed, put back into the order of its requests.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use flatbuffers::WIPOffset;

use super::reply::{Reply, Share};
use super::splice::{Held, Splicer};
use crate::base::error::within_limit;
use crate::wire::generated::backend::{self as schema, Answer, AnswerArgs, Request};

/// An answer that is later than this no longer keeps the others waiting.
const OVERTAKEN_AFTER: Duration = Duration::from_millis(250);
/// The most that all hosts' shares of one answer may take.
const SHARED_BYTES: usize = 256 << 20;

pub(super) struct Due {
    id: u64,
    entity: u64,
    is_save: bool,
    came: Instant,
    /// How many replies make its answer, and how many of them are still to come.
    is_split: bool,
    missing: usize,
    /// With the number of the job that it is to.
    reply: (u64, Reply),
    page: usize,
    ids: Vec<u64>,
}

#[derive(Default)]
pub(super) struct Answers {
    due: BTreeMap<u64, Due>,
    next: u64,
    /// No earlier request keeps a later one's answer waiting.
    frontier: u64,
    /// Those behind the frontier that are answered.
    late: BTreeSet<u64>,
}

impl Answers {
    /// Gives the request's number. It is answered by one reply, or by as many as it is `split` into.
    pub(super) fn expect(
        &mut self,
        request: Request<'_>,
        split: Option<usize>,
        now: Instant,
    ) -> u64 {
        let count = request.body_as_list_entities().map_or(0, |list| list.count() as usize);
        let ids = request.body_as_read_entities().map(|read| read.ids());
        let due = Due {
            id: request.id(),
            entity: request.entity(),
            is_save: request.body_as_save().is_some(),
            came: now,
            is_split: split.is_some(),
            missing: split.unwrap_or(1),
            reply: (u64::MAX, Reply::Done),
            page: if count == 0 { usize::MAX } else { count },
            ids: ids.into_iter().flatten().collect(),
        };
        self.due.insert(self.next, due);
        self.next += 1;
        self.next - 1
    }

    /// Of a split request's replies, only the refusal of the lowest `job` is kept.
    pub(super) fn fill(&mut self, number: u64, job: u64, reply: Reply) {
        let Some(due) = self.due.get_mut(&number) else { return };
        if !due.is_split || matches!(reply, Reply::Refusal(..)) && job < due.reply.0 {
            due.reply = (job, reply);
        }
        due.missing = due.missing.saturating_sub(1);
        self.late.extend((due.missing == 0 && number < self.frontier).then_some(number));
    }

    /// The next that is answered, and waits for no other.
    pub(super) fn pop(&mut self, now: Instant) -> Option<Due> {
        if let Some(oldest) = self.late.pop_first() {
            return self.due.remove(&oldest);
        }
        while let Some(due) = self.due.get(&self.frontier) {
            if due.missing > 0 && now - due.came < OVERTAKEN_AFTER {
                break;
            }
            self.frontier += 1;
            if due.missing == 0 {
                return self.due.remove(&(self.frontier - 1));
            }
        }
        None
    }
}

impl Due {
    /// For a `Save` that the hosts have begun: its id, and the number by which each will tell of it.
    pub(super) fn save(&self) -> Option<(u64, BTreeMap<u64, u64>)> {
        let Reply::Shares(shares, _) = &self.reply.1 else { return None };
        self.is_save
            .then(|| (self.id, shares.iter().map(|share| (share.host, share.tick)).collect()))
    }

    /// None for a request without an id, unless it was refused.
    pub(super) fn write(self, splicer: &mut Splicer) -> Option<WIPOffset<Answer<'static>>> {
        let blank = AnswerArgs { request: self.id, entity: self.entity, ..Default::default() };
        let reply = match self.reply.1 {
            Reply::Shares(shares, left_out) => {
                let bytes = shares.iter().map(|share| share.bytes).sum();
                let fits = within_limit("the hosts' answers in bytes", bytes, SHARED_BYTES);
                fits.map_or_else(Reply::from, |()| Reply::Shares(shares, left_out))
            }
            reply => reply,
        };
        let answer = match reply {
            Reply::Refusal(code, text) => {
                let text = Some(splicer.out.create_string(&text));
                let refusal =
                    schema::Refusal::create(&mut splicer.out, &schema::RefusalArgs { code, text });
                AnswerArgs { refusal: Some(refusal), ..blank }
            }
            _ if self.id == 0 => return None,
            Reply::Answer(answer) => return Some(splicer.table(&answer)),
            Reply::Done => blank,
            Reply::Shares(shares, left_out) => {
                join(splicer, (&shares, &left_out), (self.page, &self.ids), blank)
            }
        };
        Some(Answer::create(&mut splicer.out, &answer))
    }
}

fn join(
    splicer: &mut Splicer,
    (shares, left_out): (&[Share], &[Arc<str>]),
    (page, ids): (usize, &[u64]),
    blank: AnswerArgs<'static>,
) -> AnswerArgs<'static> {
    // Past the end of a page that has more after it, that host's entities would be missing.
    let end = shares.iter().filter_map(|share| share.end).min();
    let mut entities = Vec::from_iter(shares.iter().flat_map(|share| &share.entities));
    entities.retain(|row| end.is_none_or(|end| row.0 <= end));
    entities.sort_by_key(|&&(id, is_absent, _)| (id, is_absent));
    entities.dedup_by_key(|row| row.0);
    let more = end.is_some() || entities.len() > page;

    let mut maps = Vec::from_iter(shares.iter().flat_map(|share| &share.maps));
    maps.sort_by_key(|&row| &row.0);
    maps.dedup_by(|one, other| one.0 == other.0);

    let settings = shares.iter().flat_map(|share| &share.settings).map(|(id, held)| (*id, held));
    let settings = BTreeMap::from_iter(settings);

    let warning =
        |map| splicer.out.create_string(&format!("map {map:?} is in failover, and left out"));
    let warnings = Vec::from_iter(left_out.iter().map(warning));
    AnswerArgs {
        warnings: (!warnings.is_empty()).then(|| splicer.out.create_vector(&warnings)),
        entities: list(splicer, entities.iter().take(page).map(|row| &row.2)),
        maps: list(splicer, maps.iter().map(|row| &row.1)),
        settings: list(splicer, ids.iter().filter_map(|id| settings.get(id).copied())),
        more,
        ..blank
    }
}

type List<T> = WIPOffset<flatbuffers::Vector<'static, flatbuffers::ForwardsUOffset<T>>>;

fn list<'a, T>(splicer: &mut Splicer, tables: impl Iterator<Item = &'a Held>) -> Option<List<T>> {
    let tables: Vec<WIPOffset<T>> = tables.map(|table| splicer.table(table)).collect();
    (!tables.is_empty()).then(|| splicer.out.create_vector(&tables))
}
