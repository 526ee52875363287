//! What the world tells the game.

use std::sync::Arc;

use crate::base::entity::{Entity, MapId, Mode, Reason};
use crate::base::error::Error;
use crate::base::geom::Pos;
use crate::base::portal::Portal;
use crate::base::projectile::{ProjectileEnd, ProjectileId};
use crate::base::task::TaskEnd;

/// A hazard that was added to a map.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct HazardId(pub(crate) u64);

impl HazardId {
    /// The number by which clients know it.
    pub fn get(self) -> u64 {
        self.0
    }
}

/// Something that happened in a tick. The events of one entity come in the order of their causes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// A client took control of a player.
    #[non_exhaustive]
    Joined {
        /// The player.
        entity: Entity,
    },
    /// A player's connection ended.
    #[non_exhaustive]
    Left {
        /// The player.
        entity: Entity,
    },
    /// The server despawned a player that had no client: a guest at once, any other after the grace
    /// period. Its id has been free for about a tick.
    #[non_exhaustive]
    Expired {
        /// The player, which no query finds any more.
        entity: Entity,
        /// The map that it was on.
        map: MapId,
        /// Where it stood.
        pos: Pos,
    },
    /// A gateway's client is back for a player that the world lacks, as after a restart from an older
    /// save. Spawn it, and the client goes on.
    #[non_exhaustive]
    Missing {
        /// The player's id.
        id: u64,
        /// The tick at which the server gives up, and closes the client.
        until: u64,
    },
    /// An entity moved by a step, a behaviour, a path or a knock-back. The game's own `place` and
    /// `teleport` are not echoed.
    #[non_exhaustive]
    Moved {
        /// Who moved.
        entity: Entity,
        /// Where it was.
        from: Pos,
        /// Where it is.
        to: Pos,
        /// How it got there.
        mode: Mode,
    },
    /// A step was refused.
    #[non_exhaustive]
    Corrected {
        /// Whose step it was.
        entity: Entity,
        /// Where the entity stays.
        pos: Pos,
        /// Why.
        reason: Reason,
    },
    /// A client sent bytes to the game.
    #[non_exhaustive]
    Message {
        /// The client's player.
        entity: Entity,
        /// What it sent.
        bytes: Vec<u8>,
        /// The tick that the player was looking at, if its client says so, for `World::query_past`.
        /// It is at most 200 ticks ago, and only the client's word.
        seen_tick: Option<u64>,
    },
    /// An actor came into a region.
    #[non_exhaustive]
    RegionEnter {
        /// The actor.
        entity: Entity,
        /// The region's name.
        name: Arc<str>,
    },
    /// An actor is no longer in a region.
    #[non_exhaustive]
    RegionLeave {
        /// The actor.
        entity: Entity,
        /// The region's name.
        name: Arc<str>,
    },
    /// A player entered a safe zone, to which `World::recall` now sends it.
    #[non_exhaustive]
    SafeZoneBound {
        /// The player.
        entity: Entity,
        /// The zone's name.
        name: Arc<str>,
    },
    /// An actor touched a hazard.
    #[non_exhaustive]
    HazardHit {
        /// The actor.
        entity: Entity,
        /// Which hazard.
        hazard: HazardId,
        /// The hazard's name.
        name: Arc<str>,
        /// The id of the hazard's owner.
        owner: Option<u64>,
    },
    /// A player walked into a portal.
    #[non_exhaustive]
    Portal {
        /// The player.
        entity: Entity,
        /// The map that it left.
        from: MapId,
        /// The map that it goes to.
        to: MapId,
    },
    /// An actor stepped into a portal that does not take it: a gated one, or any if it is no player. To
    /// let it through, teleport it.
    #[non_exhaustive]
    AtPortal {
        /// The actor. Its riders go with it.
        entity: Entity,
        /// The player that rides and steers it.
        pilot: Option<Entity>,
        /// The map that it is on.
        map: MapId,
        /// Where its step ended.
        pos: Pos,
        /// The portal, with its name and any destination.
        portal: Arc<Portal>,
    },
    /// An entity came into the view of one that watches.
    #[non_exhaustive]
    ViewEnter {
        /// Who watches.
        viewer: Entity,
        /// Whom it sees now.
        entity: Entity,
    },
    /// An entity left the view of one that watches.
    #[non_exhaustive]
    ViewLeave {
        /// Who watches.
        viewer: Entity,
        /// Whom it no longer sees.
        entity: Entity,
    },
    /// An entity reached the target of `World::walk_to`.
    #[non_exhaustive]
    Arrived {
        /// The walker.
        entity: Entity,
    },
    /// A walk of `World::walk_to` ended short of its target: the entity was moved otherwise, sent
    /// elsewhere, killed or despawned, or its way stayed closed.
    #[non_exhaustive]
    Halted {
        /// The walker.
        entity: Entity,
    },
    /// The world ended a task of `World::set_task`. The entity's behaviour, if it has one, goes on.
    #[non_exhaustive]
    TaskEnded {
        /// Whose task it was.
        entity: Entity,
        /// Why.
        cause: TaskEnd,
    },
    /// A killed entity is back at its home.
    #[non_exhaustive]
    Respawned {
        /// Who is back.
        entity: Entity,
    },
    /// A `World::attach` has taken effect.
    #[non_exhaustive]
    Attached {
        /// The rider.
        entity: Entity,
        /// What it rides now.
        carrier: Entity,
    },
    /// A rider got off: it was detached, teleported or seated on another, or one of the two was killed
    /// or despawned.
    #[non_exhaustive]
    Detached {
        /// The rider.
        entity: Entity,
        /// What it rode.
        carrier: Entity,
        /// Where it got off, or the free tile to which it went from inside a wall.
        pos: Pos,
    },
    /// A projectile hit an entity. A map's hits come in the order in which they happened.
    #[non_exhaustive]
    ProjectileHit {
        /// Who was hit.
        entity: Entity,
        /// By what.
        projectile: ProjectileId,
        /// The id of the projectile's owner.
        owner: Option<u64>,
        /// Where the projectile was then.
        pos: Pos,
    },
    /// A projectile's flight is over. Each has one of these after its hits, unless its map is closed first.
    #[non_exhaustive]
    ProjectileEnded {
        /// Which one.
        projectile: ProjectileId,
        /// The id of its owner.
        owner: Option<u64>,
        /// Where it got to.
        pos: Pos,
        /// Why.
        cause: ProjectileEnd,
    },
    /// In a cluster: an entity has come from another host.
    #[non_exhaustive]
    Crossed {
        /// Who has come.
        entity: Entity,
        /// The name of the map that it left.
        from: Arc<str>,
        /// The map that it is on.
        to: MapId,
        /// Whether a portal took it, and no teleport or recall.
        by_portal: bool,
    },
    /// In a cluster: this host runs a map from now on, with all who are on it.
    #[non_exhaustive]
    MapCame {
        /// Its id on this host, until it goes.
        map: MapId,
        /// Its name in the cluster.
        name: Arc<str>,
        /// If its last host was lost: the tick of the save that it has gone back to.
        rolled_back_to: Option<u64>,
    },
    /// In a cluster: a map has left this host, with all who were on it.
    #[non_exhaustive]
    MapWent {
        /// The id that it had.
        map: MapId,
        /// Its name in the cluster.
        name: Arc<str>,
    },
    /// A command was refused after its call had returned.
    #[non_exhaustive]
    Refused {
        /// The entity that the command named.
        entity: Entity,
        /// Why.
        error: Error,
        /// What `World::set_tag` had set when the command was given.
        tag: u64,
    },
}

/// What these count as against a limit on unread events: one each, and one more for every 64 bytes of
/// a message, so that the limit bounds memory.
pub(crate) fn weight(events: &[Event]) -> usize {
    let extra = |event: &Event| match event {
        Event::Message { bytes, .. } => bytes.len() / 64,
        _ => 0,
    };
    events.len() + events.iter().map(extra).sum::<usize>()
}
