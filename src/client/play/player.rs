//! A connection that predicts, keeps time, fetches the walls and comes back by itself.

use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use super::fetch::Fetch;
use super::point::Point;
use super::redial::{Outage, Source, Stream, is_passing};
use super::scene::Scene;
use crate::base::entity::{Mode, Reason, Step};
use crate::base::geom::{Dir, Pos};
use crate::base::wants::Wants;
use crate::client::connection::{Client, ClientError, LOGIN_WAIT};
use crate::client::login::Login;
use crate::client::terrain::Terrain;
use crate::client::update::Update;
use crate::client::view::View;
use crate::wire::control::CloseCode;
use crate::wire::request::Request;

/// After this long without a frame it pings, which a gateway answers even while its server is away.
const QUIET_MS: f64 = 2000.0;
/// And after this long more, the connection counts as lost.
const SILENT_MS: f64 = 8000.0;

#[derive(Clone)]
pub(super) struct Settings {
    pub(super) token: Source<String>,
    pub(super) wants: Wants,
    pub(super) patience: Duration,
    pub(super) clearance: u16,
    pub(super) terrains: Vec<Terrain>,
}

/// A client for a game's screen. Its own figure moves at once and is checked as the server will check
/// it, the others glide, and a lost connection is made again. No call blocks once it is connected.
///
/// ```no_run
/// use std::time::Duration;
///
/// use nearcast::Mode;
/// use nearcast::client::Player;
///
/// let mut player = Player::builder().connect("127.0.0.1:7400")?;
/// loop {
///     while let Some((update, _)) = player.poll()? {
///         println!("{} messages", update.messages.len());
///     }
///     player.walk((1.0, 0.0), Mode::Walk, Duration::from_millis(16));
///     for seen in player.view().entities() {
///         println!("draw {} at {:?}", seen.id, player.position(seen.id));
///     }
///     // Wait for the game's next frame.
/// }
/// # Ok::<(), nearcast::client::ClientError>(())
/// ```
pub struct Player {
    client: Client<Box<dyn Stream>>,
    dial: Source<Box<dyn Stream>>,
    settings: Settings,
    scene: Scene,
    fetch: Fetch,
    began: Instant,
    /// The moment that positions are given for: the last call that changed anything.
    now: f64,
    heard_at: f64,
    pinged_at: Option<f64>,
    outage: Option<Outage>,
    is_over: bool,
    /// The view's last update has not been handed out yet.
    untold: bool,
}

impl Player {
    pub(super) fn start(
        mut settings: Settings,
        dial: Source<Box<dyn Stream>>,
    ) -> Result<Player, ClientError> {
        if !settings.patience.is_zero() {
            settings.wants = settings.wants | Wants::RESUME;
        }
        let login = Login::new().token((settings.token)()?).wants(settings.wants);
        let (mut client, mut scene) = (Client::over_with(dial()?, &login)?, Scene::default());
        settings.terrains.drain(..).for_each(|terrain| client.view_mut().add_terrain(terrain));
        scene.predictor.clearance = settings.clearance;
        let mut player = Player {
            client,
            dial,
            settings,
            scene,
            fetch: Fetch::default(),
            began: Instant::now(),
            now: 0.0,
            heard_at: 0.0,
            pinged_at: None,
            outage: None,
            is_over: false,
            untold: true,
        };
        while player.view().map().is_none() {
            if player.began.elapsed() > LOGIN_WAIT {
                return Err(no_answer());
            }
            if !player.receive()? {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
        Ok(player)
    }

    /// Applies the next frame that has arrived, and gives what it changed and the view after it. Call it
    /// until it gives none, in each of the game's frames. It fails once the connection is over for good.
    pub fn poll(&mut self) -> Result<Option<(&Update, &View)>, ClientError> {
        if self.is_over {
            return Err(ClientError::Disconnected);
        }
        let has_frame = std::mem::take(&mut self.untold)
            || self.advance().or_else(|error| self.recover(error).map(|()| false))?;
        Ok(has_frame.then(|| (self.view().update(), self.view())))
    }

    /// Walks or runs for `elapsed`, sliding along walls. `wish` has x and y, and a length of 1 or more
    /// for full speed. Call it in each of the game's frames, with (0, 0) to stand.
    pub fn walk(&mut self, wish: (f64, f64), mode: Mode, elapsed: Duration) {
        let (now, ms) = (self.read_clock(), elapsed.as_secs_f64() * 1e3);
        if self.is_connected() {
            self.scene.predictor.walk(self.client.view(), (wish, mode), ms, now);
            self.send_steps();
        }
    }

    /// On a map with poses: turns to so many degrees clockwise from up. [`Player::walk`] sends it.
    pub fn look(&mut self, yaw: f32) {
        self.scene.predictor.look(self.client.view(), yaw);
    }

    /// On a map with poses: goes to this height, unless the server would refuse. [`Player::walk`] sends
    /// it. Where the player does not set its own height, it is [`Reason::NotGranted`].
    pub fn climb(&mut self, z: i16) -> Result<(), Reason> {
        let now = self.read_clock();
        self.is_connected().then_some(()).ok_or(Reason::TooFar)?;
        self.scene.predictor.climb(self.client.view(), z, now)
    }

    /// Takes one whole step from [`Player::pos`], such as to the next tile, or a dash. If the server
    /// would refuse it, it is not sent. Without a connection, every step is [`Reason::TooFar`].
    pub fn step(&mut self, step: Step) -> Result<(), Reason> {
        let now = self.read_clock();
        self.is_connected().then_some(()).ok_or(Reason::TooFar)?;
        let outcome = self.scene.predictor.step(self.client.view(), step, now);
        self.send_steps();
        outcome
    }

    /// Sends up to 16 KiB to the game, after all that has been walked, and says which tick the player is
    /// looking at. Without a connection it fails with [`ClientError::Disconnected`].
    pub fn send(&mut self, bytes: &[u8]) -> Result<(), ClientError> {
        self.is_connected().then_some(()).ok_or(ClientError::Disconnected)?;
        self.scene.predictor.flush(self.client.view(), self.now);
        self.send_steps();
        let seen = self.seen_tick().round() as u64 as u32;
        self.client.send_seeing(bytes, seen.wrapping_sub(self.view().tick_shift))
    }

    /// Where to draw an entity, the player too, as of the last [`Player::poll`] or [`Player::walk`].
    pub fn position(&self, id: u64) -> Option<Point> {
        self.scene.position(self.view(), id, self.now)
    }

    /// Likewise a projectile, as late as the entities are shown, and turned the way that it flies. None
    /// until it is launched on the screen. It needs [`Wants::PROJECTILES`].
    pub fn flight(&self, id: u64) -> Option<Point> {
        self.scene.flight(self.view(), id, self.now)
    }

    /// Where the player will be once the server has had all its steps.
    pub fn pos(&self) -> Pos {
        self.scene.predictor.pos()
    }

    /// Where it will look then.
    pub fn dir(&self) -> Option<Dir> {
        self.scene.predictor.dir()
    }

    /// What the server has told it.
    pub fn view(&self) -> &View {
        self.client.view()
    }

    /// The tick that the map's host is in at this moment, and how far through it.
    pub fn server_tick(&self) -> f64 {
        self.scene.clock.server_tick(self.began.elapsed().as_secs_f64() * 1e3)
    }

    /// The tick at which [`Player::position`] shows the others.
    pub fn seen_tick(&self) -> f64 {
        self.scene.clock.seen_tick(self.now)
    }

    /// To the map's host and back, without the wait for a tick. None until that has answered.
    pub fn round_trip(&self) -> Option<Duration> {
        self.scene.clock.round_trip().map(|ms| Duration::from_secs_f64(ms / 1e3))
    }

    /// False from a loss until the player has entered again. Meanwhile the view stands still.
    pub fn is_connected(&self) -> bool {
        self.outage.is_none() && !self.is_over
    }

    fn read_clock(&mut self) -> f64 {
        self.now = self.began.elapsed().as_secs_f64() * 1e3;
        self.now
    }

    fn advance(&mut self) -> Result<bool, ClientError> {
        let now = self.read_clock();
        if let Some(outage) = &mut self.outage {
            let sources = (&self.dial, &self.settings.token);
            if let Some(dialled) = outage.advance(sources, self.client.view().ticket(), now) {
                let (stream, token) = dialled?;
                self.client.replace_stream(stream);
                self.client.greet(&Login::new().token(token).wants(self.settings.wants))?;
            }
            let wait_ms = LOGIN_WAIT.as_secs_f64() * 1e3;
            let last_chance = outage.since + self.settings.patience.as_secs_f64() * 1e3 + wait_ms;
            return match outage.greeted_at() {
                Some(at) if now - at > wait_ms => Err(no_answer()),
                Some(_) => self.receive(),
                // The game's own `tokens` or `dial` may never return.
                None if outage.is_dialling() && now > last_chance => Err(no_answer()),
                None => Ok(false),
            };
        }
        if self.receive()? {
            return Ok(true);
        }
        // A request that cannot be written is left to the next read, which may bring the reason.
        if self.view().wants.contains(Wants::CLOCK)
            && let Some(probe) = self.scene.clock.probe(now)
        {
            let _ = self.client.request(Request::Probe(probe));
        }
        match self.pinged_at {
            Some(at) if now - at > SILENT_MS => return Err(no_answer()),
            None if now - self.heard_at > QUIET_MS => {
                self.pinged_at = Some(now);
                let _ = self.client.ping(0);
            }
            _ => {}
        }
        Ok(false)
    }

    fn receive(&mut self) -> Result<bool, ClientError> {
        let last_tick = self.view().tick;
        if self.client.poll()?.is_none() {
            return Ok(false);
        }
        let (now, view) = (self.read_clock(), self.client.view());
        (self.heard_at, self.pinged_at) = (now, None);
        if view.update.enter {
            self.outage = None;
        } else if view.tick == last_tick {
            return Ok(true);
        }
        self.scene.follow(view, now);
        if let Some(pieces) = self.fetch.follow(view) {
            let pieces = Vec::from_iter(pieces.iter().map(|piece| piece.to_le_bytes()));
            let _ = self.client.request(Request::Pieces(&pieces));
        }
        self.send_steps();
        Ok(true)
    }

    fn send_steps(&mut self) {
        for step in self.scene.predictor.outbox.drain(..) {
            let _ = self.client.step(step);
        }
    }

    /// Gives the error back if the connection is over for good.
    fn recover(&mut self, error: ClientError) -> Result<(), ClientError> {
        let is_refused = matches!(&error, ClientError::Closed(it) if it.code == CloseCode::Login);
        let had_ticket = is_refused && self.client.view_mut().ticket.0.take().is_some();
        self.client.replace_stream(Box::new(io::empty()));
        self.scene.predictor.disconnect();
        let outage = self.outage.get_or_insert_with(|| Outage::new(self.now));
        outage.back_off(self.now);
        let is_in_time = self.now - outage.since < self.settings.patience.as_secs_f64() * 1e3;
        self.is_over = !(is_in_time && (had_ticket || is_passing(&error)));
        if self.is_over { Err(error) } else { Ok(()) }
    }
}

fn no_answer() -> ClientError {
    io::Error::new(ErrorKind::TimedOut, "the server does not answer").into()
}

impl Drop for Player {
    fn drop(&mut self) {
        if self.is_connected() && self.view().wants.contains(Wants::RESUME) {
            let _ = self.client.request(Request::Farewell);
        }
    }
}

impl std::fmt::Debug for Player {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Player").field("me", &self.view().me()).finish_non_exhaustive()
    }
}
