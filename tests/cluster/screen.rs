//! A client that wants every addition: it predicts, keeps time, fetches terrain and comes back by itself.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use nearcast::client::Player;
use nearcast::{Mode, Pos, Step, TokenKey, Wants};

use crate::rig::until;
use crate::{PATIENCE, SECRET};

/// In place of a player's id.
pub const GUEST: u64 = 0;

pub struct Shown {
    pub player: Player,
    pub heard: Vec<String>,
    pub enters: u32,
    /// Corrections, violations, and the connection's end.
    faults: Vec<String>,
}

pub struct Screen {
    shown: Arc<Mutex<Shown>>,
    /// One for each time that it has dialled.
    sockets: Arc<Mutex<Vec<TcpStream>>>,
}

impl Screen {
    pub fn join(gateways: [SocketAddr; 2], id: u64) -> Screen {
        Screen::over(gateways, id, |socket| socket)
    }

    /// It dials the gateways in turn. Its token is good once, so only its ticket brings it back.
    pub fn over<S: Read + Write + Send + 'static>(
        gateways: [SocketAddr; 2],
        id: u64,
        wrap: impl Fn(TcpStream) -> S + Send + Sync + 'static,
    ) -> Screen {
        let token = TokenKey::new(SECRET).unwrap().issue(id, PATIENCE * 1000);
        let token = Mutex::new(Some(if id == GUEST { String::new() } else { token }));
        let tokens = move || token.lock().unwrap().take().ok_or_else(|| io::Error::other("spent"));
        let sockets = Arc::new(Mutex::new(Vec::new()));
        let dialled = Arc::clone(&sockets);
        let dial = move || {
            let mut dialled = dialled.lock().unwrap();
            let socket = crate::peer::socket(gateways[dialled.len() % 2]);
            let stream = wrap(socket.try_clone()?);
            socket.set_nonblocking(true)?;
            dialled.push(socket);
            Ok(stream)
        };
        let player = Player::builder().tokens(tokens).wants(Wants::from_bits(u32::MAX)).over(dial);
        let (player, (heard, enters, faults)) = (player.unwrap(), Default::default());
        let shown = Arc::new(Mutex::new(Shown { player, heard, enters, faults }));
        let weak = Arc::downgrade(&shown);
        thread::spawn(move || {
            while weak.upgrade().is_some_and(|it| it.lock().is_ok_and(|mut it| it.take_frames())) {
                thread::sleep(Duration::from_millis(10));
            }
        });
        Screen { shown, sockets }
    }

    pub fn lock(&self) -> MutexGuard<'_, Shown> {
        self.shown.lock().unwrap()
    }

    #[track_caller]
    pub fn until(&self, what: &str, mut holds: impl FnMut(&mut Shown) -> bool) {
        until(what, || {
            let mut shown = self.lock();
            assert!(shown.faults.is_empty(), "{:?} before {what}", shown.faults);
            holds(&mut shown).then_some(())
        });
    }

    /// Waits until it has the map's clock and walls, and a step there and back is answered.
    #[track_caller]
    pub fn plays_on(&self, map: &str) {
        self.until(&format!("it has the clock of {map}"), |Shown { player, .. }| {
            let view = player.view();
            player.is_connected()
                && view.map().is_some_and(|it| it.name == map)
                && player.round_trip().is_some()
                && player.server_tick() >= f64::from(view.tick() - 1)
        });
        for way in [1, -1] {
            let from = self.lock().player.pos();
            let to = Pos::new(from.x + way, from.y);
            self.until("its step passes", |it| it.player.step(Step::new(Mode::Walk, to)).is_ok());
            self.until("its step is taken", |it| it.player.view().me().unwrap().pos == to);
        }
    }

    /// Runs `cause`, and waits for the `enter` that it brings.
    #[track_caller]
    pub fn enters(&self, map: &str, cause: impl FnOnce()) {
        let before = self.lock().enters;
        cause();
        self.until(&format!("it enters {map}"), |it| it.enters > before);
        self.plays_on(map);
    }

    pub fn cut_off(&self) {
        self.sockets.lock().unwrap().last().unwrap().shutdown(Shutdown::Both).unwrap();
    }

    pub fn connections(&self) -> usize {
        self.sockets.lock().unwrap().len()
    }
}

impl Shown {
    /// Says whether there will be more.
    fn take_frames(&mut self) -> bool {
        loop {
            match self.player.poll() {
                Ok(None) => return true,
                Ok(Some((update, _))) => {
                    let texts = update.messages.iter().map(|it| String::from_utf8_lossy(&it.bytes));
                    self.heard.extend(texts.map(String::from));
                    self.enters += u32::from(update.enter);
                    self.faults.extend(update.correction.iter().map(|it| format!("{it:?}")));
                    self.faults.extend(update.violation.iter().map(|it| format!("{it:?}")));
                }
                Err(error) => {
                    self.faults.push(error.to_string());
                    return false;
                }
            }
        }
    }
}
