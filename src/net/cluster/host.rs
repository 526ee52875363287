//! One host of a cluster, as a game in Rust and `nearcast serve` start it.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::task::Poll;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

use crossbeam_channel::Sender;
use tokio::sync::oneshot;

use super::driver::{Driver, Mail, Outfit};
use super::etcd::{Cluster, Etcd, Lease};
use super::protocol::{Addresses, Charter, Check, Key, Node, Op, Record, Txn};
use super::shelf::Shelf;
use crate::base::entity::Entity;
use crate::base::error::{Error, Result, within_limit};
use crate::base::event::Event;
use crate::base::geom::Pos;
use crate::base::limits;
use crate::base::pose::{Pose, Posing};
use crate::engine::op::EntityOp;
use crate::map::Map;
use crate::net::backend::{Backend, BackendBuilder};
use crate::net::member::{Call, Member};
use crate::net::server::{Server, ServerBuilder};
use crate::world::{MapOptions, Restore, World};

/// How long a call waits for an etcd that is away.
const PATIENCE: Duration = Duration::from_secs(15);
const GLANCE: Duration = Duration::from_millis(2);
/// A world's clock only skips forward, so a cluster must be older than the worlds that found it.
const AGE_AT_FOUNDING_MS: u64 = 60_000;

/// A host's settings.
#[derive(Clone, Debug)]
#[must_use]
pub struct HostBuilder {
    cluster: Cluster,
    name: String,
    place: PathBuf,
    guest_map: Option<String>,
    restore: Restore,
    save_every: Duration,
    lease: Duration,
    advertised: Option<IpAddr>,
}

/// Makes a real-time world one host of a cluster, as `docs/cluster.md` describes. The world then runs
/// whichever maps the cluster gives it, and [`World::tick`] tells of them as they come and go.
///
/// Dropping it is a crash: its maps go on elsewhere from their last save.
#[must_use = "dropping a host takes it out of its cluster"]
pub struct Host {
    name: String,
    run: u64,
    member: Arc<Member>,
    lease: Arc<Lease>,
    mail: Sender<Mail>,
    advertised: Option<IpAddr>,
    pub(crate) admin: Option<SocketAddr>,
    /// Until it joins.
    outfit: Option<Outfit>,
    thread: Option<JoinHandle<Result<()>>>,
    _etcd: oneshot::Sender<()>,
}

impl HostBuilder {
    /// Lets in those with no token, on the map with this name. It takes the place of
    /// [`ServerBuilder::guests`].
    pub fn guests(self, map: impl Into<String>) -> HostBuilder {
        HostBuilder { guest_map: Some(map.into()), ..self }
    }

    /// For the maps and entities that come to this host: the game's behaviours, and its newest maps.
    pub fn restore(self, restore: Restore) -> HostBuilder {
        HostBuilder { restore, ..self }
    }

    /// How often it saves its maps, and so the most that its death loses: 10 s by default.
    pub fn save_every(self, save_every: Duration) -> HostBuilder {
        HostBuilder { save_every, ..self }
    }

    /// How long it may be silent before others take its maps, in whole seconds from 2 up: 3 by default.
    pub fn lease(self, lease: Duration) -> HostBuilder {
        HostBuilder { lease, ..self }
    }

    /// The address at which gateways reach it, if that is not the one that it listens on.
    pub fn advertise(self, address: IpAddr) -> HostBuilder {
        HostBuilder { advertised: Some(address), ..self }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let invalid = |text: &str| Err(Error::Invalid(text.into()));
        within_limit("a host's name in bytes", self.name.len(), limits::NAME_BYTES)?;
        if self.name.is_empty() || self.name.contains(char::is_control) {
            return invalid("a host needs a name, with no control characters");
        }
        if !(2..=3600).contains(&self.lease.as_secs()) || self.lease.subsec_nanos() != 0 {
            return invalid("a lease lasts whole seconds, from 2 to 3,600");
        }
        if self.save_every.is_zero() {
            invalid("a host's period of saves must be above 0")
        } else {
            Ok(())
        }
    }

    /// Founds the cluster, or reads its terms, and sets the clock of `world` by it. That must run in real
    /// time, and have opened no map. It waits up to 15 s for etcd.
    pub fn start(self, world: &mut World) -> Result<Host> {
        self.check()?;
        let (clone, (etcd, guard)) = (world.try_clone()?, Etcd::start(&self.cluster)?);
        let charter = self.charter(&etcd, world)?;
        let (tick_ms, wanted) = (world.tick_length().as_millis() as u64, charter.tick_ms);
        if tick_ms != wanted {
            return Err(Error::Invalid(format!(
                "the cluster's tick lasts {wanted} ms, not {tick_ms}"
            )));
        }
        let shelf = Shelf::new(&self.place, charter.id, world)?;
        let ((caller, calls), run) = (crossbeam_channel::unbounded(), random()?);
        let member = Arc::new(Member::new(shelf.guest_key()?, self.guest_map, caller.clone()));
        world.set_age(unix_ms().saturating_sub(charter.origin_ms))?;
        world.join_cluster(Arc::<Member>::clone(&member), move |exit| {
            _ = caller.send(Call::Exit(exit))
        })?;
        let (lease, mailbox) =
            (Lease::new(&self.name, run, self.lease), crossbeam_channel::unbounded());
        Ok(Host {
            name: self.name,
            run,
            member: Arc::clone(&member),
            lease: Arc::clone(&lease),
            mail: mailbox.0.clone(),
            advertised: self.advertised,
            admin: None,
            outfit: Some(Outfit {
                world: clone,
                member,
                calls,
                etcd,
                lease,
                shelf: Arc::new(shelf),
                charter,
                restore: Arc::new(self.restore),
                save_every: self.save_every,
                mailbox,
            }),
            thread: None,
            _etcd: guard,
        })
    }

    fn charter(&self, etcd: &Etcd, world: &World) -> Result<Charter> {
        let mut found =
            etcd.wait_for(PATIENCE, |etcd| async move { etcd.read(&[Key::Charter]).await })?;
        let mut founded = None;
        if found.is_empty() {
            let tick_ms = world.tick_length().as_millis() as u64;
            let origin_ms = unix_ms().saturating_sub(AGE_AT_FOUNDING_MS);
            let charter = Charter { id: random()?, origin_ms, tick_ms };
            let shelf = Shelf::new(&self.place, charter.id, world)?;
            shelf.make_guest_key()?;
            let then = vec![Op::Put(Key::Charter, Record::Charter(charter))];
            let txn = Txn {
                when: vec![Check::Created(Key::Charter, 0)],
                then,
                reads: vec![Key::Charter],
            };
            (found, founded) = (etcd.commit_now(&txn, PATIENCE)?.found, Some((charter, shelf)));
        }
        let Some(Record::Charter(charter)) = found.remove(&Key::Charter).map(|it| it.value) else {
            return Err(Error::Invalid(
                "etcd has something else in place of the cluster's charter".into(),
            ));
        };
        founded.into_iter().filter(|own| own.0 != charter).for_each(|own| own.1.abandon());
        Ok(charter)
    }
}

fn random() -> Result<u64> {
    getrandom::u64()
        .map(|it| it | 1)
        .map_err(|error| Error::Invalid(format!("cannot draw a number: {error}")))
}

fn unix_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}

impl Host {
    /// Settings for the host `name`. `place` is the store that all hosts share: a folder, or
    /// `s3://BUCKET/PREFIX`.
    pub fn builder(
        cluster: Cluster,
        name: impl Into<String>,
        place: impl Into<PathBuf>,
    ) -> HostBuilder {
        HostBuilder {
            cluster,
            name: name.into(),
            place: place.into(),
            guest_map: None,
            restore: Restore::new(),
            save_every: Duration::from_secs(10),
            lease: Duration::from_secs(3),
            advertised: None,
        }
    }

    /// Tells the cluster where this host's `server` and `backend` listen for gateways, and waits until it
    /// is a member. If an earlier process of its name has just died, that takes a lease's time.
    pub fn join(&mut self, server: &Server, backend: Option<&Backend>) -> Result<()> {
        let invalid = |text: &str| Error::Invalid(text.into());
        let gateway = server.gateway_address().filter(|_| server.is_of(&self.member));
        let gateway = gateway.ok_or_else(|| {
            invalid("a host's server needs `gateway` and `host` among its settings")
        })?;
        let ip = self.advertised.unwrap_or(gateway.ip());
        if ip.is_unspecified() {
            return Err(invalid(
                "gateways cannot dial a host on all addresses; name one, or give --advertise",
            ));
        }
        let reach = |address: SocketAddr| {
            let is_own = self.advertised.is_none() && !address.ip().is_unspecified();
            if is_own { address } else { (ip, address.port()).into() }
        };
        let (backend, admin) = (backend.map(Backend::address).map(reach), self.admin.map(reach));
        let node = Node::new(
            self.name.clone(),
            self.run,
            Addresses { gateway: reach(gateway), backend, admin },
        );
        let outfit = self.outfit.take().ok_or_else(|| invalid("this host has joined already"))?;
        let (driver, thread) =
            (Driver::new(outfit, node, server.porter())?, thread::Builder::new());
        self.thread = Some(
            thread.name("nearcast-host".into()).spawn(|| driver.run()).map_err(Error::no_thread)?,
        );

        let (began, mut taken_since) = (Instant::now(), None);
        while self.member.incarnation() == 0 {
            if !self.is_running() {
                return self.stop();
            }
            // etcd renews every lease when it restarts, and looks for those that have lapsed twice a second.
            taken_since =
                self.lease.is_name_taken().then(|| taken_since.unwrap_or_else(Instant::now));
            if taken_since
                .is_some_and(|since| since.elapsed() > 2 * self.lease.time + Duration::from_secs(2))
            {
                return Err(Error::Invalid(format!(
                    "a host named {:?} is running already",
                    self.name
                )));
            } else if began.elapsed() > PATIENCE + 3 * self.lease.time {
                return Err(self.unanswered("join the cluster"));
            }
            thread::sleep(GLANCE);
        }
        Ok(())
    }

    fn unanswered(&self, attempt: &str) -> Error {
        let problem = self.problems().into_iter().next();
        Error::Invalid(format!(
            "cannot {attempt}: {}",
            problem.as_deref().unwrap_or("etcd does not answer")
        ))
    }

    /// Opens a map on the least loaded host, in place of [`World::open_map`]. It waits for the store and for
    /// etcd, 15 s at most. [`Error::DuplicateMap`] means that some host has opened it before.
    pub fn open_map(&self, map: &Map, options: MapOptions) -> Result<()> {
        let began = Instant::now();
        while self.is_running() && began.elapsed() < PATIENCE {
            match self.member.open_map(map, &options, false) {
                Poll::Ready(outcome) => return outcome,
                Poll::Pending => thread::sleep(GLANCE),
            }
        }
        Err(self.unanswered(&format!("open map {:?}", options.name_for(map))))
    }

    /// Teleports an entity of this host's `world` to any map of the cluster. If the map is another host's
    /// and the handoff fails, the entity stays, and there is an [`Event::Refused`].
    pub fn change_map(&self, world: &mut World, entity: Entity, map: &str, to: Pos) -> Result<()> {
        self.send(world, entity, (map, to, Posing::KEEP))
    }

    /// Likewise, with a height and a yaw if the new map has poses.
    pub fn change_map_posed(
        &self,
        world: &mut World,
        entity: Entity,
        map: &str,
        to: Pos,
        pose: Pose,
    ) -> Result<()> {
        self.send(world, entity, (map, to, pose.into()))
    }

    fn send(&self, world: &mut World, entity: Entity, goal: (&str, Pos, Posing)) -> Result<()> {
        let (_gate, (map, to, posing)) = (self.member.gate.read(), goal);
        world.map_of(entity).ok_or(Error::UnknownEntity { id: entity.id() })?;
        match self.member.epoch(map).and_then(|_| world.map(map)) {
            Some(map) => world.apply_to(entity, EntityOp::ChangeMap(map, to, posing)),
            None => self.member.teleport_away(entity, goal, world.tag()),
        }
    }

    /// What an operator must know, in words: etcd is away, saves fail, or a map cannot be opened.
    pub fn problems(&self) -> Vec<String> {
        self.member.book.lock().problems.clone()
    }

    /// False before it has joined, and once it has left or failed. [`Host::shutdown`] then gives the cause.
    pub fn is_running(&self) -> bool {
        self.thread.as_ref().is_some_and(|thread| !thread.is_finished())
    }

    /// Saves its maps a last time and leaves them to the other hosts, or to the next that joins, with
    /// nothing lost. Meanwhile it ticks `world`, and gives `forward` each tick's number and events. Then shut
    /// the server and the backend down. It gives up after 15 s.
    pub fn shutdown(
        mut self,
        world: &mut World,
        mut forward: impl FnMut(u64, Vec<Event>),
    ) -> Result<()> {
        let (_, began) = (self.mail.send(Mail::Leave), Instant::now());
        while self.is_running() {
            if began.elapsed() > PATIENCE {
                return Err(self.unanswered("save the maps a last time"));
            }
            match world.tick() {
                Err(Error::EventsLost { .. }) => {}
                events => events.map(|events| forward(world.now(), events))?,
            }
        }
        self.stop()
    }

    fn stop(&mut self) -> Result<()> {
        let _ = self.mail.send(Mail::Stop);
        let panicked = |_| Err(Error::Stopped { cause: "the host's thread panicked".into() });
        self.thread.take().map_or(Ok(()), |thread| thread.join().unwrap_or_else(panicked))
    }

    #[cfg(feature = "cli")]
    pub(crate) fn set_restore(&self, restore: Restore) {
        let _ = self.mail.send(Mail::Restore(Arc::new(restore)));
    }

    #[cfg(feature = "admin")]
    pub(crate) fn member(&self) -> Arc<Member> {
        Arc::clone(&self.member)
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        if let Err(error) = self.stop() {
            tracing::error!("{error}");
        }
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Host").field("name", &self.name).finish_non_exhaustive()
    }
}

impl ServerBuilder {
    /// It serves this host of a cluster, to gateways alone.
    pub fn host(self, host: &Host) -> ServerBuilder {
        self.member(Arc::clone(&host.member))
    }
}

impl BackendBuilder {
    /// It serves this host of a cluster, to gateways alone. Give it their secret.
    pub fn host(self, host: &Host) -> BackendBuilder {
        self.member(Arc::clone(&host.member))
    }
}
