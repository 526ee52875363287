//! Tiled's JSON, and the fields whose form in it depends on the version or the settings.

use std::fmt;

use serde::de::{Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::model::{Data, TileNotes, Tiles};
use crate::map::load::common::Properties;

/// Implements `Deserialize` by a visitor with the given methods.
macro_rules! deserialize_any {
    ($target:ident, $expected:literal, $($methods:tt)*) => {
        impl<'de> Deserialize<'de> for $target {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                struct Forms;
                impl<'de> Visitor<'de> for Forms {
                    type Value = $target;
                    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                        f.write_str($expected)
                    }
                    $($methods)*
                }
                deserializer.deserialize_any(Forms)
            }
        }
    };
}

deserialize_any! {
    Data, "a list of tiles, or base64",
    fn visit_str<E: Error>(self, text: &str) -> Result<Data, E> {
        Ok(Data::Encoded(text.to_owned()))
    }
    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Data, A::Error> {
        let gids = std::iter::from_fn(|| list.next_element().transpose());
        gids.collect::<Result<_, _>>().map(Data::Numbers)
    }
}

deserialize_any! {
    Tiles, "a list of tiles",
    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Tiles, A::Error> {
        let mut tiles = Tiles::default();
        while let Some(tile) = list.next_element::<TileNotes>()? {
            tiles.0.insert(tile.id, tile);
        }
        Ok(tiles)
    }
    fn visit_map<A: MapAccess<'de>>(self, mut by_id: A) -> Result<Tiles, A::Error> {
        let mut tiles = Tiles::default();
        while let Some((id, tile)) = by_id.next_entry()? {
            tiles.0.insert(id, tile);
        }
        Ok(tiles)
    }
}

#[derive(Deserialize)]
struct Property {
    name: String,
    #[serde(default)]
    value: Value,
}

deserialize_any! {
    Properties, "a list of properties",
    fn visit_unit<E: Error>(self) -> Result<Properties, E> {
        Ok(Properties::default())
    }
    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Properties, A::Error> {
        let mut properties = Properties::default();
        while let Some(Property { name, value }) = list.next_element()? {
            properties.insert(&name, &value.0);
        }
        Ok(properties)
    }
    fn visit_map<A: MapAccess<'de>>(self, mut by_name: A) -> Result<Properties, A::Error> {
        let mut properties = Properties::default();
        while let Some((name, Value(value))) = by_name.next_entry::<String, _>()? {
            properties.insert(&name, &value);
        }
        Ok(properties)
    }
}

/// A property's value as TMX would spell it; empty for a class or a list.
#[derive(Default)]
struct Value(String);

deserialize_any! {
    Value, "a property's value",
    fn visit_str<E: Error>(self, value: &str) -> Result<Value, E> {
        Ok(Value(value.to_owned()))
    }
    fn visit_bool<E: Error>(self, value: bool) -> Result<Value, E> {
        Ok(Value(value.to_string()))
    }
    fn visit_u64<E: Error>(self, value: u64) -> Result<Value, E> {
        Ok(Value(value.to_string()))
    }
    fn visit_i64<E: Error>(self, value: i64) -> Result<Value, E> {
        Ok(Value(value.to_string()))
    }
    fn visit_f64<E: Error>(self, value: f64) -> Result<Value, E> {
        Ok(Value(format!("{value:?}")))
    }
    fn visit_unit<E: Error>(self) -> Result<Value, E> {
        Ok(Value::default())
    }
    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Value, A::Error> {
        IgnoredAny.visit_seq(list).map(|_| Value::default())
    }
    fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<Value, A::Error> {
        IgnoredAny.visit_map(members).map(|_| Value::default())
    }
}
