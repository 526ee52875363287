//! What a cluster keeps in etcd, and the transactions that change it.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Every record has, as `v`, the oldest version that can read it. A new field does not raise that.
pub(crate) const VERSION: u32 = 1;

/// A term is named by its epoch: the revision at which its host's record was made.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Key {
    Charter,
    Host(String),
    Lease(String),
    Drain(String),
    Map(String),
    Move(String),
    Load(u64),
    Joins,
    Step(String),
    Save(u64),
    /// The term that it left, and that term's count.
    Handoff(u64, u64),
    Id(u64),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Record {
    Charter(Charter),
    Host(HostRecord),
    /// It lasts while the process `run` keeps its lease.
    Lease {
        run: u64,
    },
    Drain {
        run: u64,
    },
    Map(MapRecord),
    /// An operator's wish for the map that has this epoch.
    Move {
        epoch: u64,
        to: String,
    },
    /// The players on each map.
    Load {
        players: BTreeMap<String, u64>,
    },
    Joins {
        count: u64,
    },
    Step {},
    Save(SaveRecord),
    Handoff(Handoff),
    /// The term that holds the id. The record's revision is the entity's number.
    Id {
        term: u64,
    },
}

/// What the first host settles for all.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Charter {
    pub(crate) id: u64,
    /// The Unix time of tick 0.
    pub(crate) origin_ms: u64,
    pub(crate) tick_ms: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Addresses {
    pub(crate) gateway: SocketAddr,
    pub(crate) backend: Option<SocketAddr>,
    pub(crate) admin: Option<SocketAddr>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct HostRecord {
    /// A random number for the process.
    pub(crate) run: u64,
    /// Of the ids that it makes up.
    pub(crate) prefix: u64,
    pub(crate) addresses: Addresses,
    /// It runs its maps up to this epoch, and has registered who is on them.
    pub(crate) settled: u64,
}

/// The record's revision is the map's epoch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct MapRecord {
    pub(crate) term: u64,
    /// What the owner starts from. Its own saves take the place of this.
    pub(crate) base: Base,
    /// In pixels.
    pub(crate) size: (u32, u32),
    /// When it changed hands.
    pub(crate) players: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Base {
    pub(crate) file: String,
    /// It has the handoffs up to this revision, and no later one.
    pub(crate) revision: u64,
    /// The map was closed at the cut, so going on from here loses nothing.
    pub(crate) is_final: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SaveRecord {
    pub(crate) base: Base,
    /// The term's maps that it had not opened yet.
    pub(crate) without: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Handoff {
    pub(crate) parcel: Parcel,
    pub(crate) to: String,
    /// That map's.
    pub(crate) epoch: u64,
    pub(crate) landing: Landing,
}

/// An entity that is in no world, with all who ride it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Parcel {
    /// Those of `bytes` that count. Any other has a newer copy elsewhere.
    pub(crate) ids: Vec<u64>,
    pub(crate) from: String,
    pub(crate) bytes: Blob,
    pub(crate) sessions: Vec<(u64, Blob)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Landing {
    /// A teleport's very spot, with any height, and any yaw in hundredths of a degree.
    Exact {
        x: i32,
        y: i32,
        z: Option<i16>,
        yaw: Option<u16>,
    },
    /// A free tile near a spot.
    Near(i32, i32),
    /// These two are a portal's.
    Tile(i32, i32),
    Entry(String),
    /// Where it was before its last handoff, which found its map closed.
    Back,
}

/// Bytes, as base64.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Blob(pub(crate) Vec<u8>);

impl Serialize for Blob {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Blob {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Blob, D::Error> {
        STANDARD.decode(String::deserialize(from)?).map(Blob).map_err(serde::de::Error::custom)
    }
}

/// A value with the revisions at which its key was made and last written.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Stored<T = Record> {
    pub(crate) value: T,
    pub(crate) created: u64,
    pub(crate) modified: u64,
}

/// Both revisions are 0 for a key that does not exist.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Check {
    Created(Key, u64),
    Modified(Key, u64),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Op {
    Put(Key, Record),
    /// With a lease's id.
    PutLeased(Key, Record, u64),
    Delete(Key),
    /// From the first key up to the second, which stays.
    DeleteRange(Key, Key),
    /// Its checks see etcd as it was before the transaction.
    If(Vec<Check>, Vec<Op>),
}

/// No key may be written twice in it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Txn {
    pub(crate) when: Vec<Check>,
    pub(crate) then: Vec<Op>,
    /// These are read last, whether or not the checks hold.
    pub(crate) reads: Vec<Key>,
}

impl Txn {
    pub(crate) fn new(when: Vec<Check>, then: Vec<Op>) -> Txn {
        Txn { when, then, reads: Vec::new() }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Answer {
    pub(crate) succeeded: bool,
    pub(crate) found: BTreeMap<Key, Stored>,
}
