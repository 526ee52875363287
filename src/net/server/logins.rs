//! Decides which player a hello gets.

use std::time::SystemTime;

use super::refusal::Refusal;
use crate::base::entity::{Entity, Kind, MapId};
use crate::engine::op::Spawn;
use crate::net::session::TokenKey;
use crate::wire::control::CloseCode;
use crate::world::World;

/// The ways in that a server offers.
#[derive(Clone, Debug, Default)]
pub(super) struct Logins {
    pub(super) key: Option<TokenKey>,
    pub(super) guest_map: Option<MapId>,
}

impl Logins {
    /// The entity that `token` names, or a new guest for an empty one.
    pub(super) fn player(&self, world: &mut World, token: &str) -> Result<Entity, Refusal> {
        if token.is_empty() {
            let map = self
                .guest_map
                .ok_or_else(|| refuse("the server lets no guests in; send a token"))?;
            return spawn_guest(world, map);
        }
        let key =
            self.key.as_ref().ok_or_else(|| refuse("the server takes no tokens, only guests"))?;
        let id = key.check(token, SystemTime::now()).map_err(|bad| refuse(bad.to_string()))?;
        let entity =
            world.entity(id).ok_or_else(|| refuse(format!("player {id} is not in the world")))?;
        // One that was spawned in this tick is in no query yet. If it is no player, the login times out.
        let query = world.map_of(entity).and_then(|map| world.query(map).ok());
        match query.as_ref().and_then(|query| query.get(entity)).map(|found| found.kind()) {
            None | Some(Kind::Player) => Ok(entity),
            Some(_) => Err(refuse(format!("entity {id} is not a player"))),
        }
    }
}

fn spawn_guest(world: &mut World, map: MapId) -> Result<Entity, Refusal> {
    let spot = world.query(map)?.free_spot(fastrand::u64(..));
    let spot = spot.ok_or_else(|| Refusal::close(CloseCode::Full, "the map has no free tile"))?;
    let id = world.guest_id();
    Ok(world.spawn(Spawn::new(id, Kind::Player, map, spot))?)
}

fn refuse(text: impl Into<std::borrow::Cow<'static, str>>) -> Refusal {
    Refusal::close(CloseCode::Login, text)
}
