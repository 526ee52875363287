//! The lease by which a host shows that it is alive, and keeps its name.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::{Etcd, PATIENCE, Trouble};
use super::records::Number;
use crate::net::cluster::protocol::{Check, Key, Op, Record, Txn};

const RENEWALS: u32 = 6;
const RETRY: Duration = Duration::from_millis(100);

pub(crate) struct Lease {
    host: String,
    run: u64,
    pub(crate) time: Duration,
    state: Mutex<State>,
}

struct State {
    id: u64,
    renewed: Instant,
    /// Since when every renewal has come in time.
    calm_since: Instant,
    is_name_taken: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Grant {
    #[serde(rename = "ID")]
    id: Number,
    /// 0 once it has lapsed.
    #[serde(rename = "TTL")]
    seconds: Number,
}

#[derive(Deserialize)]
struct Renewal {
    result: Grant,
}

impl Lease {
    pub(crate) fn new(host: &str, run: u64, time: Duration) -> Arc<Lease> {
        let state = State {
            id: 0,
            renewed: Instant::now(),
            calm_since: Instant::now(),
            is_name_taken: false,
        };
        Arc::new(Lease { host: host.into(), run, time, state: Mutex::new(state) })
    }

    /// Whether etcd has been in reach for a whole lease. If so, one that lapses is a silent host's.
    pub(crate) fn is_calm(&self) -> bool {
        let state = self.state.lock();
        state.calm_since.elapsed() > self.time && state.renewed.elapsed() < self.time * 2 / 3
    }

    pub(crate) fn is_name_taken(&self) -> bool {
        self.state.lock().is_name_taken
    }

    /// Never ends.
    pub(crate) async fn keep(self: Arc<Lease>, etcd: Etcd) {
        loop {
            if let Ok(Some(id)) = self.take(&etcd).await {
                self.renew(&etcd, id).await;
            }
            tokio::time::sleep(RETRY).await;
        }
    }

    /// None while another process has the name.
    async fn take(&self, etcd: &Etcd) -> Result<Option<u64>, Trouble> {
        let (key, record) = (Key::Lease(self.host.clone()), Record::Lease { run: self.run });
        let found = etcd.read(std::slice::from_ref(&key)).await?.remove(&key);
        let is_name_taken = found.as_ref().is_some_and(|it| it.value != record);
        self.state.lock().is_name_taken = is_name_taken;
        if is_name_taken {
            return Ok(None);
        }
        let grant: Grant =
            etcd.ask("lease/grant", &json!({ "TTL": self.time.as_secs() }), PATIENCE).await?;
        let unchanged = Check::Modified(key.clone(), found.map_or(0, |it| it.modified));
        let txn = Txn::new(vec![unchanged], vec![Op::PutLeased(key, record, grant.id.0)]);
        Ok(etcd.commit(&txn).await?.succeeded.then_some(grant.id.0))
    }

    /// Until it has lapsed.
    async fn renew(&self, etcd: &Etcd, id: u64) {
        let now = Instant::now();
        *self.state.lock() = State { id, renewed: now, calm_since: now, is_name_taken: false };
        let (request, mut pause) = (json!({ "ID": id.to_string() }), self.time / RENEWALS);
        loop {
            tokio::time::sleep(pause).await;
            let renewal = etcd.ask::<Renewal>("lease/keepalive", &request, self.time / 3).await;
            let (mut state, now) = (self.state.lock(), Instant::now());
            match renewal {
                Ok(it) if it.result.seconds.0 == 0 => return state.calm_since = now,
                Ok(_) if now - state.renewed < self.time * 2 / 3 => {
                    (state.renewed, pause) = (now, self.time / RENEWALS)
                }
                Ok(_) => (state.renewed, state.calm_since) = (now, now),
                Err(_) => pause = RETRY,
            }
        }
    }

    /// Frees the name at once. If that fails, the lease lapses.
    pub(crate) fn revoke(&self, etcd: &Etcd) {
        let id = self.state.lock().id.to_string();
        let _ = etcd.wait_for(Duration::ZERO, |etcd| {
            let request = json!({ "ID": id });
            async move { etcd.ask::<Value>("lease/revoke", &request, PATIENCE / 3).await }
        });
    }
}
