//! What a [`Node`](super::Node) is told, and what it has its driver do.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::records::{Answer, Landing, Parcel, Txn};

/// What a save holds beside the world.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ledger {
    /// The registered ids, with their numbers.
    pub(crate) numbers: Vec<(u64, u64)>,
    /// Likewise those that were despawned, and that etcd still had.
    pub(crate) releases: Vec<(u64, u64)>,
    /// Those whose handoff was undecided.
    pub(crate) frozen: Vec<Parcel>,
}

/// What a save has of one map.
#[derive(Clone, Debug, Default)]
pub(crate) struct Contents {
    pub(crate) ledger: Ledger,
    /// Each id, and whether it is a player's.
    pub(crate) entities: Vec<(u64, bool)>,
}

/// Why an entity stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    UnknownMap,
    Failover,
    EtcdIsAway,
    IdIsTaken,
    TooLarge,
    /// It was despawned first.
    Vanished,
    /// The driver has said so.
    Unfit,
}

#[derive(Clone, Debug)]
pub(crate) enum Input {
    /// About a tenth of a second has passed.
    Pulse,
    SaveIsDue,
    /// The players on each open map.
    Load(BTreeMap<String, u64>),
    /// A player has this id here, or is about to.
    Spawned(u64),
    /// Nothing has this id here, and not because of an order.
    Despawned(u64),
    /// The game has closed this map.
    Closed(String),
    /// An entity, which the driver knows by this ticket, is to go to another host's map.
    Cross {
        ticket: u64,
        to: String,
        landing: Landing,
    },

    /// A new map, for this host or else the least loaded. None of this name may be under way.
    Create {
        map: String,
        size: (u32, u32),
        is_for_here: bool,
    },

    // The rest answer orders.
    Answered {
        serial: u64,
        answer: Answer,
    },
    /// None if it is gone. They come in the order of the takes.
    Taken {
        ticket: u64,
        parcel: Option<Parcel>,
        is_fit: bool,
    },
    /// None if the save lacks the map.
    Loaded {
        map: String,
        contents: Option<Contents>,
    },
    NotLoaded(String),
    /// With the ids on the maps that it closed.
    Cut(Vec<u64>),
    Drafted {
        map: String,
        is_durable: bool,
    },
    Written {
        is_durable: bool,
    },
}

/// Those from `Begin` on change the world, which must take them in their order. It is told of spawns and
/// despawns only when it has taken them all.
#[derive(Clone, Debug)]
pub(crate) enum Order {
    /// Send it until etcd answers, or another is given.
    Commit {
        serial: u64,
        txn: Txn,
    },
    /// A file that could not be written is still to be had from memory.
    Load {
        map: String,
        file: String,
    },
    /// A new map's first save.
    Draft {
        map: String,
        file: String,
    },
    /// The last cut.
    Write {
        file: String,
        ledger: Ledger,
    },

    Begin {
        prefix: u64,
    },
    /// The term is over: close all maps, and forget all that was under way.
    End,
    /// What was loaded, but `without` some ids. The `registered` ones replace any that the world has.
    Open {
        map: String,
        without: Vec<u64>,
        registered: Vec<u64>,
        is_rollback: bool,
    },
    /// They replace any that have their ids. With no landing, they go back to where they were.
    Put {
        map: String,
        parcel: Parcel,
        landing: Option<Landing>,
    },
    /// Despawn it: another host has this id.
    Evict(u64),
    Take {
        ticket: u64,
    },
    /// The end of a `Cross`, or of a way back that the node has begun: the revision of the handoff.
    Crossed {
        ticket: u64,
        ids: Vec<u64>,
        to: String,
        outcome: Result<u64, Refusal>,
    },
    /// The end of a `Create` whose draft was written. False if the name was taken.
    Created {
        map: String,
        is_new: bool,
    },
    /// Of those of the maps that the game has not closed.
    Cut {
        maps: Vec<String>,
        closing: Vec<String>,
    },
    /// The last cut counts from now on.
    Saved,
}
