//! What the game asks of the store, and what it is told of it.

use std::sync::Arc;

use flatbuffers::{FlatBufferBuilder, WIPOffset};

use super::outcome::Outcome;
use super::values::body;
use crate::base::error::{Error, Result, within_limit};
use crate::net::member::Member;
use crate::net::store::{NamedRequests, Origin, SaveStats, Saver};
use crate::wire::generated::backend::{self as schema, Request};
use crate::world::World;

/// They come back in the welcome, which must fit into a report.
const GAME_BYTES: usize = 8 << 20;

/// Carries out a `Save`. After [`Error::Busy`], call it again later.
pub(super) fn save(
    saver: Option<&Arc<Saver>>,
    world: &mut World,
    request: Request<'_>,
) -> Result<Outcome> {
    let no_store = || Error::Invalid("this server keeps no saves; start it with --data".into());
    let saver = saver.ok_or_else(no_store)?;
    if let Some(bytes) = body(request.body_as_save())?.bytes() {
        within_limit("the game's bytes in a save", bytes.len(), GAME_BYTES)?;
        saver.set_game_bytes(bytes.bytes().to_vec())?;
    }
    saver.save(world).map(|()| Outcome::default())
}

/// How many saves, and how many failures, one game has been told of.
#[derive(Default)]
pub(super) struct Told {
    written: Option<u64>,
    failed: u64,
}

impl Told {
    /// What the game on `link` has yet to hear of. Every save holds its requests up to `restored`.
    pub(super) fn news(&mut self, saver: Option<&Saver>, link: &str, restored: u64) -> SaveNews {
        let Some(saver) = saver else { return SaveNews::default() };
        let SaveStats { newest, failure, written, failed, newest_named, failure_named, .. } =
            saver.stats();
        let own = |unnamed: u64, named: &NamedRequests| match link {
            "" => unnamed,
            name => named.get(name).copied().unwrap_or(restored),
        };
        let has_written = self.written.replace(written) != Some(written);
        let has_failed = std::mem::replace(&mut self.failed, failed) != failed;
        SaveNews {
            saved: newest.filter(|_| has_written).map(|it| schema::SavedArgs {
                tick: it.tick,
                request: own(it.request, &newest_named),
            }),
            failure: failure
                .filter(|_| has_failed)
                .map(|(why, request)| (why.to_string(), own(request, &failure_named))),
        }
    }

    /// Likewise for a gateway. In place of requests it has the numbers that the answers to `Save` gave.
    pub(super) fn news_of_host(&mut self, member: &Member) -> SaveNews {
        let saves = &member.book.lock().saves;
        let (request, tick) = saves.saved;
        let is_new = self.written.replace(request) != Some(request);
        let failure =
            saves.failure.as_ref().filter(|it| std::mem::replace(&mut self.failed, it.0) != it.0);
        SaveNews {
            saved: is_new.then_some(schema::SavedArgs { tick, request }),
            failure: failure.map(|(request, why)| (why.clone(), *request)),
        }
    }
}

#[derive(Default)]
pub(super) struct SaveNews {
    pub(super) saved: Option<schema::SavedArgs>,
    pub(super) failure: Option<(String, u64)>,
}

impl SaveNews {
    pub(super) fn write<'a>(
        &self,
        out: &mut FlatBufferBuilder<'a>,
    ) -> (Option<WIPOffset<schema::Saved<'a>>>, Option<WIPOffset<schema::SaveFailed<'a>>>) {
        let failure = self.failure.as_ref().map(|&(ref text, request)| {
            let text = Some(out.create_string(text));
            schema::SaveFailed::create(out, &schema::SaveFailedArgs { request, text })
        });
        (self.saved.as_ref().map(|saved| schema::Saved::create(out, saved)), failure)
    }
}

pub(super) fn write_origin<'a>(
    out: &mut FlatBufferBuilder<'a>,
    (origin, request): (&Origin, u64),
) -> WIPOffset<schema::Restored<'a>> {
    let restored = schema::RestoredArgs {
        tick: origin.saved.tick,
        request,
        bytes: Some(out.create_vector(&origin.game_bytes)),
        passed_over: origin.passed_over,
        without_behaviour: Some(out.create_vector(&origin.restored.without_behaviour)),
        moved: Some(out.create_vector(&origin.restored.moved)),
        left_out: Some(out.create_vector(&origin.restored.left_out)),
    };
    schema::Restored::create(out, &restored)
}
