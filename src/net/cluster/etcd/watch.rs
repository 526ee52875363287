//! Follows a range of keys through lost connections, elections and compactions.

use std::time::Duration;

use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::json;

use super::client::{Etcd, PATIENCE, Trouble, failure};
use super::layout::{self, Range};
use super::records::{Header, Pair, bytes};
use crate::net::cluster::protocol::Update;

/// Only a new request tells a quiet cluster from a member that has hung.
const LONGEST_SILENCE: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_millis(100);

pub(crate) enum News {
    Update(Update),
    /// None once etcd answers again.
    Trouble(Option<Trouble>),
}

#[derive(Deserialize)]
struct Line {
    /// None for an error.
    result: Option<Changes>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Changes {
    header: Header,
    created: bool,
    canceled: bool,
    events: Vec<Change>,
}

#[derive(Deserialize)]
struct Change {
    /// Absent for a put.
    r#type: Option<String>,
    kv: Pair,
}

struct Watch<F> {
    etcd: Etcd,
    range: Range,
    /// None if the range must be listed.
    revision: Option<u64>,
    is_troubled: bool,
    tell: F,
}

impl Etcd {
    /// It begins with a whole listing, and never ends.
    pub(crate) async fn watch(self, range: Range, tell: impl FnMut(News)) {
        let mut watch = Watch { etcd: self, range, revision: None, is_troubled: false, tell };
        loop {
            if let Err(trouble) = watch.follow().await {
                watch.is_troubled = true;
                let pause = if matches!(trouble, Trouble::Away(_)) { RETRY } else { 10 * RETRY };
                (watch.tell)(News::Trouble(Some(trouble)));
                tokio::time::sleep(pause).await;
            }
        }
    }
}

impl<F: FnMut(News)> Watch<F> {
    async fn follow(&mut self) -> Result<(), Trouble> {
        let (etcd, has_listed) = (self.etcd.clone(), self.revision.is_none());
        if has_listed {
            self.pass_on(etcd.list(self.range).await?);
        }
        let ((first, end), next) =
            (self.range.bounds(etcd.prefix()), self.revision.unwrap_or(0) + 1);
        let request = json!({ "create_request": { "key": bytes(first), "range_end": bytes(end), "start_revision": next } });
        let mut body = etcd.within(PATIENCE, etcd.open("watch", &request)).await?.into_body();
        let mut unread = Vec::new();
        while let Ok(frame) = tokio::time::timeout(LONGEST_SILENCE, body.frame()).await {
            let frame = frame.ok_or_else(|| Trouble::Away("it has ended the watch".into()))?;
            let frame = frame.map_err(|error| failure("the watch broke off", &error))?;
            for piece in
                frame.data_ref().into_iter().flat_map(|it| it.split_inclusive(|&it| it == b'\n'))
            {
                unread.extend_from_slice(piece);
                if piece.ends_with(b"\n") && !self.read(&std::mem::take(&mut unread))? {
                    self.revision = None;
                    return if has_listed {
                        Err(Trouble::Away("it has cancelled the watch".into()))
                    } else {
                        Ok(())
                    };
                }
            }
        }
        Ok(())
    }

    /// False if the watch cannot go on from its revision: that is compacted, or the login has run out, or
    /// this member is not that far.
    fn read(&mut self, line: &[u8]) -> Result<bool, Trouble> {
        let line: Line =
            serde_json::from_slice(line).map_err(|it| failure("the watch is garbled", &it))?;
        let changes = line.result.ok_or_else(|| Trouble::Away("the watch has failed".into()))?;
        if changes.canceled || changes.created && Some(changes.header.revision.0) < self.revision {
            return Ok(false);
        }
        if std::mem::take(&mut self.is_troubled) {
            (self.tell)(News::Trouble(None));
        }
        // A watch that is catching up has a later revision in its header than in its events.
        let Some(last) = changes.events.last() else { return Ok(true) };
        let mut update = Update { revision: last.kv.mod_revision.0, ..Update::default() };
        for Change { r#type, kv } in &changes.events {
            let Some(key) = layout::key(self.etcd.prefix(), &kv.key.0) else { continue };
            let stored =
                (r#type.as_deref() != Some("DELETE")).then(|| kv.stored(&key)).transpose()?;
            update.changes.push((key, stored));
        }
        self.pass_on(update);
        Ok(true)
    }

    fn pass_on(&mut self, update: Update) {
        self.revision = Some(update.revision);
        (self.tell)(News::Update(update));
    }
}
