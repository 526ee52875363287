//! A player's settings.

use std::io::{self, Read, Write};
use std::net::ToSocketAddrs;
use std::sync::Arc;
use std::time::Duration;

use super::player::{Player, Settings};
use super::redial::{Source, Stream};
use crate::base::wants::Wants;
use crate::client::connection::{ClientError, dial};
use crate::client::terrain::Terrain;

/// Sets up a [`Player`]. By default it is a guest, and reconnects for up to a minute.
#[derive(Clone)]
#[must_use]
pub struct PlayerBuilder(Settings);

impl Player {
    /// The settings for a new player.
    pub fn builder() -> PlayerBuilder {
        PlayerBuilder(Settings {
            token: Arc::new(|| Ok(String::new())),
            wants: Wants::PREDICTION | Wants::TERRAIN | Wants::CLOCK | Wants::RIDES,
            patience: Duration::from_secs(60),
            clearance: 0,
            terrains: Vec::new(),
        })
    }
}

impl PlayerBuilder {
    /// What the game's login service gave the player.
    pub fn token(self, token: impl Into<String>) -> PlayerBuilder {
        let token = token.into();
        self.tokens(move || Ok(token.clone()))
    }

    /// Asks the game for a token: at the start, and on a thread of its own whenever the server no longer
    /// takes the player's ticket.
    pub fn tokens(
        self,
        fresh: impl Fn() -> io::Result<String> + Send + Sync + 'static,
    ) -> PlayerBuilder {
        PlayerBuilder(Settings { token: Arc::new(fresh), ..self.0 })
    }

    /// Further additions to ask for, such as [`Wants::POSE`].
    pub fn wants(self, wants: Wants) -> PlayerBuilder {
        PlayerBuilder(Settings { wants: self.0.wants | wants, ..self.0 })
    }

    /// For how long after a loss it tries to connect again. With zero it never does.
    pub fn reconnect_for(self, patience: Duration) -> PlayerBuilder {
        PlayerBuilder(Settings { patience, ..self.0 })
    }

    /// How far [`Player::walk`] keeps from walls, so that a figure is not drawn inside them. 0 by default.
    pub fn clearance(self, px: u16) -> PlayerBuilder {
        PlayerBuilder(Settings { clearance: px, ..self.0 })
    }

    /// Adds a terrain that the game has shipped or stored. The server is not asked for what it has.
    pub fn terrain(mut self, terrain: Terrain) -> PlayerBuilder {
        self.0.terrains.push(terrain);
        self
    }

    /// Logs in over TCP, and waits up to ten seconds for the player to enter the world.
    pub fn connect(
        self,
        address: impl ToSocketAddrs + Send + Sync + 'static,
    ) -> Result<Player, ClientError> {
        self.over(move || dial(&address))
    }

    /// Likewise over the streams that `dial` opens, such as TLS. They must not block.
    pub fn over<S: Read + Write + Send + 'static>(
        self,
        dial: impl Fn() -> io::Result<S> + Send + Sync + 'static,
    ) -> Result<Player, ClientError> {
        let dial: Source<Box<dyn Stream>> = Arc::new(move || Ok(Box::new(dial()?)));
        Player::start(self.0, dial)
    }
}

impl std::fmt::Debug for PlayerBuilder {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("PlayerBuilder").field("wants", &self.0.wants).finish_non_exhaustive()
    }
}
