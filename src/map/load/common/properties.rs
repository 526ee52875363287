//! Custom properties, and how a setting picks things by them.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::Arc;

use super::names::{fits, folded};
use crate::base::limits;
use crate::base::tile_class::TileClass;
use crate::map::load::class::class_named;
use crate::map::load::error::{Fault, Parsed, quoted};

/// A template's numbers are read again for each object that uses it.
const LONGEST_NUMBER: usize = 128;

/// A name as it was written, and a value.
type Property = (Arc<str>, Arc<str>);

/// Properties as text, since older files give them no types. Names match in any case.
#[derive(Default)]
pub(crate) struct Properties(BTreeMap<String, Property>);

impl Properties {
    pub(crate) fn insert(&mut self, name: &str, value: &str) {
        self.0.insert(folded(name), (name.trim().into(), value.trim().into()));
    }

    pub(crate) fn extend(&mut self, other: Properties) {
        self.0.extend(other.0);
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.values().map(|(name, value)| (&**name, &**value))
    }
}

/// A thing's class, and its own properties followed by those that it inherits.
#[derive(Clone, Copy)]
pub(crate) struct Lookup<'a> {
    pub(crate) class: Option<&'a str>,
    pub(crate) properties: [Option<&'a Properties>; 4],
}

impl<'a> Lookup<'a> {
    pub(crate) fn new(class: Option<&'a str>, own: &'a Properties) -> Lookup<'a> {
        let class = class.filter(|it| (1..=limits::NAME_BYTES).contains(&it.len()));
        Lookup { class, properties: [Some(own), None, None, None] }
    }

    fn values(self, name: &str) -> impl Iterator<Item = &'a str> {
        self.properties.into_iter().flatten().filter_map(move |it| Some(&*it.0.get(name)?.1))
    }

    /// `name` is [`folded`]. An empty value counts as none.
    pub(crate) fn get(self, name: &str) -> Option<&'a str> {
        self.values(name).find(|value| !value.is_empty())
    }

    pub(crate) fn is_true(self, name: &str) -> bool {
        self.get(name).and_then(as_truth) == Some(true)
    }

    /// The class that it gives to the tiles which it covers.
    pub(crate) fn tile_class(self) -> Parsed<Option<TileClass>> {
        self.get("nearcast_class").map(class_named).transpose()
    }

    /// The first of these properties that it has.
    pub(crate) fn number<T: FromStr>(self, names: &[&str]) -> Parsed<Option<T>> {
        names.iter().find_map(|name| Some(number(name, self.get(name)?))).transpose()
    }

    pub(crate) fn count(self) -> usize {
        self.properties.iter().flatten().map(|it| it.0.len()).sum()
    }

    /// Each property once, with the nearest value.
    pub(super) fn all(self) -> impl Iterator<Item = &'a Property> {
        let farthest_first = self.properties.into_iter().flatten().rev().flat_map(|it| &it.0);
        farthest_first.collect::<BTreeMap<_, _>>().into_values()
    }
}

/// What a wall has: `NAME` for a property that is true, `NAME=VALUE`, or `class=VALUE`.
pub(crate) struct Mark {
    pub(crate) text: String,
    name: String,
    value: Option<String>,
}

impl Mark {
    pub(crate) fn new(text: &str) -> Mark {
        let (name, value) = text.split_once('=').map_or((text, None), |it| (it.0, Some(it.1)));
        Mark { text: text.to_owned(), name: folded(name), value: value.map(folded) }
    }

    /// The property that must be true or false, unless a value is asked for.
    pub(crate) fn switch(&self) -> Option<&str> {
        self.value.is_none().then_some(&self.name)
    }

    /// True if the thing has the mark, and false if it has the property set to false.
    pub(crate) fn on(&self, thing: Lookup<'_>) -> Option<bool> {
        let Some(wanted) = &self.value else { return thing.get(&self.name).and_then(as_truth) };
        let class = thing.class.filter(|_| self.name == "class");
        let found = thing.values(&self.name).next().or(class)?;
        (found.len() <= limits::NAME_BYTES && is_same(wanted, found)).then_some(true)
    }

    /// As [`Mark::on`], but a bare name may also be the class.
    pub(crate) fn on_object(&self, object: Lookup<'_>) -> Option<bool> {
        let is_class = || fits(self.switch()?, &folded(object.class?)).then_some(true);
        self.on(object).or_else(is_class)
    }
}

fn is_same(wanted: &str, found: &str) -> bool {
    fits(wanted, &folded(found))
        || as_truth(wanted).is_some_and(|it| as_truth(found) == Some(it))
        || wanted.parse::<f64>().is_ok_and(|it| found.parse() == Ok(it))
}

pub(crate) fn as_truth(value: &str) -> Option<bool> {
    let is_among = |words: [&str; 3]| words.iter().any(|it| value.trim().eq_ignore_ascii_case(it));
    is_among(["true", "yes", "1"])
        .then_some(true)
        .or(is_among(["false", "no", "0"]).then_some(false))
}

pub(crate) fn truth(name: &str, value: &str) -> Parsed<bool> {
    as_truth(value)
        .ok_or_else(|| Fault::new(format!("`{name}` must be true or false, not {}", quoted(value))))
}

pub(crate) fn number<T: FromStr>(name: &str, value: &str) -> Parsed<T> {
    let cause =
        || format!("`{name}` cannot be {}: it is no number, or out of range", quoted(value));
    // A float property holds a whole number as `3.0`.
    let digits = value.trim();
    let digits =
        Some(digits.strip_suffix(".0").unwrap_or(digits)).filter(|it| it.len() <= LONGEST_NUMBER);
    digits.and_then(|digits| digits.parse().ok()).ok_or_else(|| Fault::new(cause()))
}
