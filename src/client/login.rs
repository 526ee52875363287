//! What a client says in its hello.

use crate::base::wants::Wants;

/// How to log in. By default as a guest that wants no additions.
#[derive(Clone, Default)]
#[must_use]
pub struct Login {
    pub(super) token: String,
    pub(super) wants: Wants,
}

impl Login {
    /// The defaults.
    pub fn new() -> Login {
        Login::default()
    }

    /// What the game's login service gave the player.
    pub fn token(self, token: impl Into<String>) -> Login {
        Login { token: token.into(), ..self }
    }

    /// The additions to ask for. [`View::wants`](super::View::wants) says which the server knows.
    /// Only a [`Player`](super::Player) fetches terrain and probes the clock.
    pub fn wants(self, wants: Wants) -> Login {
        Login { wants, ..self }
    }
}

/// Without the token, which is a secret.
impl std::fmt::Debug for Login {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Login").field("wants", &self.wants).finish_non_exhaustive()
    }
}
