//! Transactions and listings, in the JSON of etcd's gateway.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::client::{Etcd, PATIENCE, Trouble};
use super::layout::{self, Range};
use crate::net::cluster::protocol::{Answer, Blob, Check, Key, Op, Stored, Txn, Update};

/// By default etcd takes 128 operations, counted down through nested transactions: the longest list of
/// each depth, added up. In groups of this many, a step of 500 has room for the checks of a parcel.
const GROUP: usize = 32;
const PAGE: usize = 2000;

/// The gateway writes 64-bit numbers as text, and leaves out what is 0 or false.
#[derive(Clone, Copy, Default)]
pub(super) struct Number(pub(super) u64);

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Number, D::Error> {
        let number = String::deserialize(from)?.parse::<i64>().map_err(serde::de::Error::custom)?;
        Ok(Number(number.max(0).cast_unsigned()))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Header {
    pub(super) revision: Number,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Pair {
    pub(super) key: Blob,
    value: Blob,
    create_revision: Number,
    pub(super) mod_revision: Number,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Page {
    header: Header,
    kvs: Vec<Pair>,
    more: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Outcome {
    succeeded: bool,
    responses: Vec<Part>,
}

#[derive(Deserialize)]
struct Part {
    response_range: Option<Page>,
    response_txn: Option<Outcome>,
}

impl Outcome {
    fn gather(self, pairs: &mut Vec<Pair>) {
        for Part { response_range, response_txn } in self.responses {
            pairs.extend(response_range.into_iter().flat_map(|page| page.kvs));
            response_txn.into_iter().for_each(|nested| nested.gather(pairs));
        }
    }
}

pub(super) fn bytes(bytes: impl Into<Vec<u8>>) -> Blob {
    Blob(bytes.into())
}

fn nested(checks: Vec<Value>, ops: Vec<Value>) -> Value {
    let success = match ops.len() {
        0..=GROUP => ops,
        _ if checks.len() > 1 => ops,
        _ => ops.chunks(GROUP).map(|group| nested(Vec::new(), group.into())).collect(),
    };
    json!({ "request_txn": { "compare": checks, "success": success } })
}

impl Pair {
    pub(super) fn stored(&self, key: &Key) -> Result<Stored, Trouble> {
        let value = layout::record(key, &self.value.0)?;
        Ok(Stored { value, created: self.create_revision.0, modified: self.mod_revision.0 })
    }
}

impl Etcd {
    fn path(&self, key: &Key) -> Blob {
        bytes(layout::path(self.prefix(), key))
    }

    fn conditional(&self, checks: &[Check], ops: &[Op]) -> Value {
        let check = |check: &Check| match check {
            Check::Created(key, at) => {
                json!({ "key": self.path(key), "target": "CREATE", "create_revision": at })
            }
            Check::Modified(key, at) => {
                json!({ "key": self.path(key), "target": "MOD", "mod_revision": at })
            }
        };
        let put = |key, record, lease: u64| json!({ "request_put": { "key": self.path(key), "value": bytes(layout::value(record)), "lease": lease.to_string() } });
        let ops = ops.iter().map(|op| match op {
            Op::Put(key, record) => put(key, record, 0),
            Op::PutLeased(key, record, lease) => put(key, record, *lease),
            Op::Delete(key) => json!({ "request_delete_range": { "key": self.path(key) } }),
            Op::DeleteRange(first, end) => {
                json!({ "request_delete_range": { "key": self.path(first), "range_end": self.path(end) } })
            }
            Op::If(checks, ops) => self.conditional(checks, ops),
        });
        nested(checks.iter().map(check).collect(), ops.collect())
    }

    fn reads(&self, keys: &[Key]) -> Vec<Value> {
        keys.iter().map(|key| json!({ "request_range": { "key": self.path(key) } })).collect()
    }

    fn decode(&self, pairs: &[Pair]) -> Result<BTreeMap<Key, Stored>, Trouble> {
        let known =
            pairs.iter().filter_map(|pair| Some((layout::key(self.prefix(), &pair.key.0)?, pair)));
        known.map(|(key, pair)| pair.stored(&key).map(|stored| (key, stored))).collect()
    }

    async fn transact(&self, ops: Vec<Value>) -> Result<Answer, Trouble> {
        let outcome: Outcome = self.ask("kv/txn", &json!({ "success": ops }), PATIENCE).await?;
        let first = outcome.responses.first().and_then(|part| part.response_txn.as_ref());
        let (succeeded, mut pairs) = (first.is_some_and(|it| it.succeeded), Vec::new());
        outcome.gather(&mut pairs);
        Ok(Answer { succeeded, found: self.decode(&pairs)? })
    }

    pub(crate) async fn commit(&self, Txn { when, then, reads }: &Txn) -> Result<Answer, Trouble> {
        self.transact(vec![self.conditional(when, then), nested(Vec::new(), self.reads(reads))])
            .await
    }

    /// Blocks, as [`Etcd::wait_for`] does.
    pub(crate) fn commit_now(&self, txn: &Txn, patience: Duration) -> Result<Answer, Trouble> {
        self.wait_for(patience, |etcd| {
            let txn = txn.clone();
            async move { etcd.commit(&txn).await }
        })
    }

    /// Up to 128 keys. Unlike a transaction's reads, these need no write to etcd's disk.
    pub(crate) async fn read(&self, keys: &[Key]) -> Result<BTreeMap<Key, Stored>, Trouble> {
        Ok(self.transact(self.reads(keys)).await?.found)
    }

    /// Gives `take` the range's records page by page, and returns the revision. If `is_one_moment`, all
    /// are as of that; if not, a compaction cannot break a long listing off.
    pub(crate) async fn scan(
        &self,
        (range, is_one_moment): (Range, bool),
        mut take: impl FnMut(BTreeMap<Key, Stored>),
    ) -> Result<u64, Trouble> {
        let ((first, end), mut revision) = (range.bounds(self.prefix()), 0);
        let (mut first, end) = (bytes(first), bytes(end));
        loop {
            let at = if is_one_moment { revision } else { 0 };
            let request = json!({ "key": first, "range_end": end, "limit": PAGE, "revision": at });
            let page: Page = self.ask("kv/range", &request, 3 * PATIENCE).await?;
            revision = if revision == 0 { page.header.revision.0 } else { revision };
            take(self.decode(&page.kvs)?);
            let Some(last) = page.kvs.last().filter(|_| page.more) else { return Ok(revision) };
            first = bytes([&last.key.0[..], &[0]].concat());
        }
    }

    pub(crate) async fn list(&self, range: Range) -> Result<Update, Trouble> {
        let mut changes = Vec::new();
        let take = |page: BTreeMap<Key, Stored>| {
            changes.extend(page.into_iter().map(|(key, it)| (key, Some(it))))
        };
        let revision = self.scan((range, true), take).await?;
        Ok(Update { revision, is_whole: true, changes })
    }
}
