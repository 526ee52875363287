//! Who is logged in, as a save has it: `schemas/sessions.fbs`.

use std::time::{Duration, Instant};

use flatbuffers::FlatBufferBuilder;

use crate::base::error::{Error, Result};
use crate::net::session::{Secret, Tenure, Ticket};
use crate::wire::framing::verified;
use crate::wire::generated::sessions as schema;

/// A session, and what is left of its grace period unless it was connected.
pub(super) type Standing = (Ticket, Option<Duration>);

pub(super) fn standing(tenure: Tenure, now: Instant) -> Standing {
    (tenure.ticket, tenure.left.map(|(since, grace)| grace.saturating_sub(now - since)))
}

pub(super) struct SavedSessions {
    pub(super) guest_key: Secret,
    pub(super) sessions: Vec<Standing>,
}

impl SavedSessions {
    pub(super) fn new(guest_key: Secret, tenures: Vec<Tenure>, now: Instant) -> SavedSessions {
        let sessions = tenures.into_iter().map(|it| standing(it, now)).collect();
        SavedSessions { guest_key, sessions }
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        let mut out = FlatBufferBuilder::new();
        let sessions = self.sessions.iter().map(|&(Ticket { id, is_guest, login }, grace)| {
            let grace_ms = grace.unwrap_or_default().as_millis().try_into().unwrap_or(u64::MAX);
            schema::SavedSession::new(id, login, grace_ms, is_guest.into(), grace.is_some().into())
        });
        let args = schema::SavedSessionsArgs {
            sessions: Some(out.create_vector_from_iter(sessions)),
            guest_key: Some(out.create_vector(self.guest_key.expose())),
        };
        let root = schema::SavedSessions::create(&mut out, &args);
        out.finish_size_prefixed(root, None);
        out.finished_data().to_vec()
    }

    pub(super) fn decode(bytes: &[u8]) -> Result<SavedSessions> {
        let saved = verified::<schema::SavedSessions>(bytes, 1)
            .map_err(|bad| Error::Invalid(format!("the save's sessions cannot be read: {bad}")))?;
        let sessions = saved.sessions().iter().map(|it| {
            let ticket = Ticket { id: it.id(), is_guest: it.is_guest() != 0, login: it.login() };
            (ticket, (it.has_left() != 0).then(|| Duration::from_millis(it.grace_ms())))
        });
        let guest_key = Secret::new(saved.guest_key().bytes())?;
        Ok(SavedSessions { guest_key, sessions: sessions.collect() })
    }
}
