//! What a host, or the gateway itself, says to one request.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::splice::Held;
use crate::base::error::Error;
use crate::net::backend::reports::refusal_code;
use crate::wire::generated::backend::{Answer, RefusalCode};

#[derive(Clone, Debug)]
pub(super) enum Reply {
    /// An answer with nothing in it.
    Done,
    Answer(Held),
    Refusal(RefusalCode, String),
    /// One from each host that could be asked, and the maps of those that could not.
    Shares(Vec<Share>, Vec<Arc<str>>),
}

impl Reply {
    pub(super) fn unavailable(map: &str) -> Reply {
        let text = format!("map {map:?} is in failover; ask again once it is back");
        Reply::Refusal(RefusalCode::Unavailable, text)
    }

    pub(super) fn read(report: &Arc<[u8]>, answer: Answer<'_>) -> Reply {
        match answer.refusal() {
            Some(it) => Reply::Refusal(it.code(), it.text().unwrap_or_default().to_owned()),
            None => Reply::Answer(Held::new(report, answer._tab)),
        }
    }
}

impl From<Error> for Reply {
    fn from(error: Error) -> Reply {
        Reply::Refusal(refusal_code(&error), error.to_string())
    }
}

/// One host's part of an answer about the whole world.
#[derive(Clone, Debug, Default)]
pub(super) struct Share {
    pub(super) bytes: usize,
    pub(super) host: u64,
    pub(super) tick: u64,
    /// The last id of a page that has more after it.
    pub(super) end: Option<u64>,
    pub(super) seen: u64,
    pub(super) charted: u64,
    /// Those whom it has let go, with the revisions of their handoffs.
    pub(super) travellers: FxHashMap<u64, u64>,
    /// Each with its id, and whether it is absent.
    pub(super) entities: Vec<(u64, bool, Held)>,
    pub(super) maps: Vec<(String, Held)>,
    pub(super) settings: Vec<(u64, Held)>,
}

impl Share {
    pub(super) fn read(host: u64, report: &Arc<[u8]>, answer: Answer<'_>) -> Share {
        let held = |table| Held::new(report, table);
        let name = |name: Option<&str>| name.unwrap_or_default().to_owned();
        Share {
            bytes: report.len(),
            host,
            tick: answer.tick(),
            end: answer
                .entities()
                .iter()
                .flatten()
                .last()
                .filter(|_| answer.more())
                .map(|row| row.id()),
            seen: answer.seen(),
            charted: answer.charted(),
            travellers: answer
                .located()
                .iter()
                .flatten()
                .map(|it| (it.id(), it.revision()))
                .collect(),
            entities: answer
                .entities()
                .iter()
                .flatten()
                .map(|it| (it.id(), it.absent(), held(it._tab)))
                .collect(),
            maps: answer
                .maps()
                .iter()
                .flatten()
                .map(|it| (name(it.name()), held(it._tab)))
                .collect(),
            settings: answer
                .settings()
                .iter()
                .flatten()
                .map(|it| (it.id(), held(it._tab)))
                .collect(),
        }
    }
}
