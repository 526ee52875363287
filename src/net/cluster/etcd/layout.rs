//! The records as etcd's keys and values.

use serde::{Deserialize, Serialize};

use super::client::Trouble;
use crate::net::cluster::protocol::{Key, Record, VERSION};

/// Keys that are read or watched together.
#[derive(Clone, Copy)]
pub(crate) enum Range {
    /// All but the ids.
    Live,
    /// The part of those that says who runs what.
    Directory,
    Ids,
}

impl Range {
    /// Its first key, and the first after it.
    pub(super) fn bounds(self, prefix: &str) -> (String, String) {
        let folder = match self {
            Range::Live => "live",
            Range::Directory => "live/directory",
            Range::Ids => "ids",
        };
        (format!("{prefix}/{folder}/"), format!("{prefix}/{folder}0"))
    }
}

/// Numbers are padded, so that keys have the order of [`Key`].
pub(super) fn path(prefix: &str, key: &Key) -> String {
    match key {
        Key::Charter => format!("{prefix}/live/directory/charter"),
        Key::Host(name) => format!("{prefix}/live/directory/hosts/{name}"),
        Key::Lease(name) => format!("{prefix}/live/directory/leases/{name}"),
        Key::Drain(name) => format!("{prefix}/live/directory/drains/{name}"),
        Key::Map(name) => format!("{prefix}/live/directory/maps/{name}"),
        Key::Move(name) => format!("{prefix}/live/directory/moves/{name}"),
        Key::Load(term) => format!("{prefix}/live/directory/loads/{term:020}"),
        Key::Joins => format!("{prefix}/live/log/joins"),
        Key::Step(name) => format!("{prefix}/live/log/steps/{name}"),
        Key::Save(term) => format!("{prefix}/live/log/saves/{term:020}"),
        Key::Handoff(term, count) => format!("{prefix}/live/log/handoffs/{term:020}-{count:020}"),
        Key::Id(id) => format!("{prefix}/ids/{id:020}"),
    }
}

/// None for a key of a later version, which this one can do without.
pub(super) fn key(prefix: &str, path: &[u8]) -> Option<Key> {
    let path = str::from_utf8(path).ok()?.strip_prefix(prefix)?;
    Some(match path.splitn(5, '/').collect::<Vec<_>>()[..] {
        ["", "live", "directory", "charter"] => Key::Charter,
        ["", "live", "directory", "hosts", name] => Key::Host(name.into()),
        ["", "live", "directory", "leases", name] => Key::Lease(name.into()),
        ["", "live", "directory", "drains", name] => Key::Drain(name.into()),
        ["", "live", "directory", "maps", name] => Key::Map(name.into()),
        ["", "live", "directory", "moves", name] => Key::Move(name.into()),
        ["", "live", "directory", "loads", term] => Key::Load(term.parse().ok()?),
        ["", "live", "log", "joins"] => Key::Joins,
        ["", "live", "log", "steps", name] => Key::Step(name.into()),
        ["", "live", "log", "saves", term] => Key::Save(term.parse().ok()?),
        ["", "live", "log", "handoffs", name] => {
            let (term, count) = name.split_once('-')?;
            Key::Handoff(term.parse().ok()?, count.parse().ok()?)
        }
        ["", "ids", id] => Key::Id(id.parse().ok()?),
        _ => return None,
    })
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    v: u32,
    record: T,
}

pub(super) fn value(record: &Record) -> Vec<u8> {
    serde_json::to_vec(&Versioned { v: VERSION, record })
        .expect("a record's maps have text as keys")
}

pub(super) fn record(key: &Key, value: &[u8]) -> Result<Record, Trouble> {
    let unreadable =
        |why: String| Trouble::Unreadable(format!("cannot read etcd's record of {key:?}: {why}"));
    let Versioned::<serde::de::IgnoredAny> { v, .. } =
        serde_json::from_slice(value).map_err(|error| unreadable(error.to_string()))?;
    if v > VERSION {
        return Err(unreadable(format!(
            "it needs version {v}, and this is {VERSION}; upgrade nearcast"
        )));
    }
    let read = serde_json::from_slice::<Versioned<Record>>(value);
    read.map(|it| it.record).map_err(|error| unreadable(error.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::net::cluster::protocol::Landing;

    #[test]
    fn every_key_is_read_back_whatever_its_name() {
        let name = || String::from("a/b c/é");
        let named = [Key::Host, Key::Lease, Key::Drain, Key::Map, Key::Move, Key::Step]
            .map(|key| key(name()));
        let numbered = [Key::Load, Key::Save, Key::Id].map(|key| key(u64::MAX));
        for it in
            named.into_iter().chain(numbered).chain([Key::Charter, Key::Joins, Key::Handoff(9, 10)])
        {
            assert_eq!(key("/p", path("/p", &it).as_bytes()), Some(it));
        }
        assert_eq!(key("/p", b"/p/live/directory/novelties/x"), None);
    }

    /// Those that the kept cluster in `tests/store` lacks by the time it is opened. Never edit the texts.
    #[test]
    fn the_short_lived_records_of_version_1_are_read() {
        let read = |path: &str, text: &str| {
            let key = key("/p", path.as_bytes()).unwrap();
            (record(&key, text.as_bytes()).map_err(|it| it.to_string()), key)
        };
        assert_eq!(
            read(
                "/p/live/directory/leases/a",
                r#"{"v":1,"record":{"lease":{"run":11378937439057308485}}}"#
            ),
            (Ok(Record::Lease { run: 11_378_937_439_057_308_485 }), Key::Lease("a".into()))
        );
        assert_eq!(
            read(
                "/p/live/directory/moves/yard",
                r#"{"v":1,"record":{"move":{"epoch":14,"to":"a"}}}"#
            ),
            (Ok(Record::Move { epoch: 14, to: "a".into() }), Key::Move("yard".into()))
        );
        let landings = r#"[{"exact":{"x":1,"y":2,"z":-3,"yaw":9000}},{"near":[4,5]},{"tile":[6,7]},
            {"entry":"gate"},"back"]"#;
        let expected = [
            Landing::Exact { x: 1, y: 2, z: Some(-3), yaw: Some(9000) },
            Landing::Near(4, 5),
            Landing::Tile(6, 7),
            Landing::Entry("gate".into()),
            Landing::Back,
        ];
        assert_eq!(serde_json::from_str::<Vec<Landing>>(landings).unwrap(), expected);
    }

    #[test]
    fn a_new_field_is_passed_over_and_a_later_version_is_refused() {
        let read = |text: &str| record(&Key::Id(1), text.as_bytes()).map_err(|it| it.to_string());
        assert_eq!(value(&Record::Id { term: 7 }), br#"{"v":1,"record":{"id":{"term":7}}}"#);
        assert_eq!(
            read(r#"{"v":1,"record":{"id":{"term":7,"new":1}}}"#),
            Ok(Record::Id { term: 7 })
        );
        assert!(read(r#"{"v":2,"record":{"novelty":1}}"#).unwrap_err().contains("needs version 2"));
    }
}
