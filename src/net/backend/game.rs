//! A connection that has shown the secret, and a batch of its that is under way.

use std::collections::VecDeque;

use mio::Token;

use super::link::{self, GameLink, GameTerms};
use super::relayed::SentBack;
use super::reports::{Ending, NextReport};
use super::requests::Progress;
use super::saves::Told;
use crate::net::transport::ReadBuffer;
use crate::wire::control::CloseCode;
use crate::wire::generated::backend::Batch;
use crate::wire::link_error::LinkError;

/// A report is sent unfinished once it is this long.
const REPORT_BYTES: usize = 1 << 20;

pub(super) struct Game {
    pub(super) link: GameLink,
    pub(super) report: NextReport,
    pub(super) wants_moves: bool,
    pub(super) events_sent: u64,
    pub(super) events_done: u64,
    pub(super) saves: Told,
    /// What the last read brought, and has not been begun.
    batches: VecDeque<Vec<u8>>,
    /// Ends the connection, after those.
    failure: Option<LinkError>,
}

impl Game {
    pub(super) fn new(link: GameLink, wants_moves: bool) -> Game {
        Game {
            link,
            report: NextReport::new(),
            wants_moves,
            events_sent: 0,
            events_done: 0,
            saves: Told::default(),
            batches: VecDeque::new(),
            failure: None,
        }
    }

    pub(super) fn has_input(&self) -> bool {
        !self.batches.is_empty() || self.failure.is_some() || self.link.connection.is_readable()
    }

    /// Reads once at most.
    pub(super) fn next_work(&mut self, buffer: &mut ReadBuffer) -> Result<Option<Work>, LinkError> {
        if self.batches.is_empty() && self.failure.is_none() {
            self.failure = self.link.receive(buffer, &mut self.batches).err();
        }
        let Some(bytes) = self.batches.pop_front() else {
            return self.failure.take().map_or(Ok(None), Err);
        };
        let verified = VerifiedBatch::try_new(bytes, |bytes| link::verified(bytes))?;
        let batch = verified.borrow_dependent();
        if batch.hello().is_some() {
            return Err(LinkError::new(CloseCode::Malformed, "only the first batch has a hello"));
        }
        self.events_done = batch.events_done().clamp(self.events_done, self.events_sent);
        Ok(Some(Work {
            from: self.link.token,
            batch: verified,
            done: 0,
            begun: None,
            sent_back: SentBack::default(),
        }))
    }

    pub(super) fn send(&mut self, ending: Ending<'_>, terms: &GameTerms) -> Result<(), LinkError> {
        self.link.check_pace(terms)?;
        Ok(self.link.connection.send(self.report.finish(ending))?)
    }

    pub(super) fn send_if_long(&mut self, terms: &GameTerms) -> Result<(), LinkError> {
        if self.report.len() < REPORT_BYTES { Ok(()) } else { self.send(Ending::default(), terms) }
    }
}

self_cell::self_cell! {
    /// So that a batch that waits many times is verified once.
    pub(super) struct VerifiedBatch {
        owner: Vec<u8>,
        #[covariant]
        dependent: Batch,
    }
}

/// Once begun, a batch is carried out to its end, whatever becomes of its connection.
pub(super) struct Work {
    pub(super) from: Token,
    pub(super) batch: VerifiedBatch,
    /// How many of its requests.
    pub(super) done: usize,
    /// The next one's tag and progress, if it has had to wait.
    pub(super) begun: Option<(u64, Progress)>,
    pub(super) sent_back: SentBack,
}
