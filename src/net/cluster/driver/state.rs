//! What the host's thread has in mind.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use rustc_hash::{FxHashMap, FxHashSet};
use tokio::task::JoinHandle;

use crate::base::entity::{Entity, MapId};
use crate::base::error::{Error, Result};
use crate::map::Map;
use crate::net::cluster::etcd::{Etcd, Lease, News};
use crate::net::cluster::protocol::{
    Answer, Blob, Census, Charter, Contents, Key, Node, Order, Stored,
};
use crate::net::cluster::shelf::{Loaded, Shelf};
use crate::net::member::{Call, Member};
use crate::net::server::Porter;
use crate::world::{MapOptions, PendingEntity, Restore, Save, World};

/// What a host has from its start.
pub(crate) struct Outfit {
    pub(crate) world: World,
    pub(crate) member: Arc<Member>,
    pub(crate) calls: Receiver<Call>,
    pub(crate) etcd: Etcd,
    pub(crate) lease: Arc<Lease>,
    pub(in crate::net::cluster) shelf: Arc<Shelf>,
    pub(crate) charter: Charter,
    pub(crate) restore: Arc<Restore>,
    pub(crate) save_every: Duration,
    pub(crate) mailbox: (Sender<Mail>, Receiver<Mail>),
}

pub(crate) enum Mail {
    News(News),
    /// With the epoch of the term that sent it off.
    Back(u64, Errand),
    Restore(Arc<Restore>),
    Leave,
    Stop,
}

/// What has come of work on another thread.
pub(crate) struct Errand(pub(super) Box<Outcome>);

/// The ids on each map that was closed.
type Gone = Vec<(String, Vec<u64>)>;

pub(super) enum Outcome {
    Answered(u64, Answer),
    Refused(String),
    Loaded(String, Result<Option<(Contents, Loaded)>>),
    Drafted(String, Result<()>),
    Encoded(Result<(Save, Gone)>),
    Written(Result<()>),
    Listed(Vec<String>),
    /// The census is from before they were read.
    Found(Vec<u64>, Option<Census>, Option<BTreeMap<Key, Stored>>),
    Swept(Option<Census>),
}

pub(super) type Job = Box<dyn FnOnce() + Send>;

pub(crate) struct Driver {
    pub(super) own: Outfit,
    pub(super) node: Node,
    pub(super) porter: Porter,
    /// Threads for the store. Saves have their own, so that none waits for a row of new maps.
    pub(super) saver: Sender<Job>,
    pub(super) loader: Sender<Job>,
    pub(super) commit: Option<JoinHandle<()>>,
    /// The orders for the world that it has yet to take.
    pub(super) orders: VecDeque<Order>,
    /// The maps that the world runs.
    pub(super) maps: FxHashMap<Arc<str>, MapId>,
    /// The mirror's edition that the book shows, and the latest epoch of a map in it.
    pub(super) edition: u64,
    pub(super) charted: u64,
    pub(super) tickets: u64,
    pub(super) etcd_trouble: Option<String>,
    pub(super) term: Affairs,
}

/// All that ends with a term.
#[derive(Default)]
pub(super) struct Affairs {
    /// That of the term which the world has begun.
    pub(super) epoch: u64,
    pub(super) journeys: FxHashMap<u64, Journey>,
    /// Those whose shards have yet to hand them out, in the order in which they were asked.
    pub(super) takes: VecDeque<(u64, u64, PendingEntity)>,
    pub(super) takes_begun: u64,
    /// Ids that the world may lack, with how many takes had begun when it was seen to.
    pub(super) suspects: FxHashMap<u64, Option<u64>>,
    pub(super) newcomers: Vec<u64>,
    pub(super) registering: FxHashSet<u64>,
    pub(super) has_closed_map: bool,
    pub(super) loaded: FxHashMap<String, Loaded>,
    pub(super) unloadable: BTreeMap<String, String>,
    pub(super) drafts: FxHashMap<String, (Map, MapOptions)>,
    /// New maps whose callers wait until they run here.
    pub(super) awaited_maps: FxHashSet<String>,
    /// Those of them that etcd has.
    pub(super) created: FxHashSet<String>,
    /// How many maps the node counts as open, and the world has yet to open.
    pub(super) unopened: usize,
    /// The maps of a cut take no requests since this tick.
    pub(super) withdrawn: Option<u64>,
    pub(super) cut: Option<Cut>,
    /// The registered ids that have gone with their maps a moment ago.
    pub(super) moved: FxHashMap<u64, (Arc<str>, Instant)>,
    pub(super) searches: FxHashMap<u64, Search>,
    pub(super) is_reading: bool,
    pub(super) swept: Option<Census>,
    pub(super) is_sweeping: bool,
    pub(super) save_trouble: Option<String>,
    pub(super) step_trouble: Option<String>,
}

pub(super) struct Journey {
    pub(super) entity: Entity,
    /// Those that the book has as undecided.
    pub(super) ids: Vec<u64>,
    pub(super) map: Arc<str>,
    pub(super) tag: u64,
    pub(super) unfit: Option<Error>,
}

pub(super) struct Cut {
    /// None until it is encoded, and once it is being written.
    pub(super) save: Option<Save>,
    /// None until it is encoded.
    pub(super) tick: Option<u64>,
    pub(super) has_closed_maps: bool,
    pub(super) sessions: Vec<(u64, Blob)>,
    /// How many saves the game had asked for.
    pub(super) asked: u64,
}

pub(super) struct Search {
    pub(super) due: Instant,
    pub(super) unregistered_since: Option<Instant>,
}

impl Driver {
    pub(crate) fn new(own: Outfit, node: Node, porter: Porter) -> Result<Driver> {
        let worker = |name: &str| {
            let (sender, jobs) = crossbeam_channel::unbounded::<Job>();
            let thread = std::thread::Builder::new().name(name.into());
            thread
                .spawn(move || jobs.iter().for_each(|job| job()))
                .map(|_| sender)
                .map_err(Error::no_thread)
        };
        let (saver, loader) = (worker("nearcast-save")?, worker("nearcast-load")?);
        let (commit, orders, maps, edition, charted, tickets, etcd_trouble, term) =
            Default::default();
        Ok(Driver {
            own,
            node,
            porter,
            saver,
            loader,
            commit,
            orders,
            maps,
            edition,
            charted,
            tickets,
            etcd_trouble,
            term,
        })
    }
}
