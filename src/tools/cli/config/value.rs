//! One setting as it was given, and what it can be read as.

use std::fmt::Display;
use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::Sight;
use crate::net::store::objects::is_url;
use crate::tools::cli::listen;

/// Why a value will not do. Whoever applies it adds where it stood.
pub(super) struct Refusal(pub(super) String);

impl<E: Display> From<E> for Refusal {
    fn from(why: E) -> Refusal {
        Refusal(why.to_string())
    }
}

pub(super) type Read<T> = Result<T, Refusal>;

/// Everything is text, so that a file, the environment and a flag are read alike.
#[derive(Clone, PartialEq)]
pub(super) enum Given {
    One(String),
    List(Vec<String>),
}

pub(super) struct Value<'a> {
    pub(super) given: Given,
    /// Such as `game.toml:12: world.tick`.
    pub(super) origin: String,
    /// What a path is relative to.
    pub(super) folder: &'a Path,
}

/// A file that is read once all layers are applied, and what named it.
#[derive(Clone)]
pub(in crate::tools::cli) struct File {
    pub(in crate::tools::cli) path: PathBuf,
    pub(in crate::tools::cli) origin: String,
}

impl Value<'_> {
    pub(super) fn text(&self) -> Read<&str> {
        match &self.given {
            Given::One(text) if text.trim().is_empty() => Err("it is empty".into()),
            Given::One(text) => Ok(text.trim()),
            Given::List(_) => Err("expected one value, not a list".into()),
        }
    }

    /// A list, or text with commas.
    pub(super) fn list<T>(&self, read: impl Fn(&str) -> Read<T>) -> Read<Vec<T>> {
        let items: Vec<&str> = match &self.given {
            Given::One(text) => text.split(',').filter(|it| !it.trim().is_empty()).collect(),
            Given::List(items) => items.iter().map(String::as_str).collect(),
        };
        items.into_iter().map(|item| read(item.trim())).collect()
    }

    /// One name, which may hold a comma, or a list of them.
    pub(super) fn names(&self) -> Read<Vec<String>> {
        match &self.given {
            Given::One(_) => Ok(vec![self.text()?.to_owned()]),
            Given::List(items) if items.iter().any(|it| it.trim().is_empty()) => {
                Err("one of its names is empty".into())
            }
            Given::List(items) => Ok(items.clone()),
        }
    }

    pub(super) fn flag(&self) -> Read<bool> {
        match self.text()?.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(true),
            "false" | "no" | "off" | "0" => Ok(false),
            other => Err(format!("expected true or false, not {other:?}").into()),
        }
    }

    pub(super) fn number<T: TryFrom<usize>>(&self, range: RangeInclusive<usize>) -> Read<T> {
        number(self.text()?, &range)
    }

    pub(super) fn pair(&self, range: RangeInclusive<usize>) -> Read<(u32, u32)> {
        match self.list(|item| number(item, &range))?[..] {
            [both] => Ok((both, both)),
            [across, down] => Ok((across, down)),
            _ => Err("expected one number, or two as [across, down]".into()),
        }
    }

    /// A bare number is refused: it could mean seconds or milliseconds.
    pub(super) fn duration(&self) -> Read<Duration> {
        Ok(duration(self.text()?)?)
    }

    /// None for `off` and its like, so that one layer can undo another.
    pub(super) fn unless_off<T>(&self, read: impl Fn(&Self) -> Read<T>) -> Read<Option<T>> {
        match self.text()?.to_ascii_lowercase().as_str() {
            "false" | "no" | "off" => Ok(None),
            "true" | "yes" | "on" => Err("say where, or `off`".into()),
            _ => read(self).map(Some),
        }
    }

    pub(super) fn file(&self) -> Read<File> {
        Ok(File { path: self.folder.join(self.text()?), origin: self.origin.clone() })
    }

    /// A folder, or a URL.
    pub(super) fn place(&self) -> Read<PathBuf> {
        let text = self.text()?;
        Ok(if is_url(text.as_ref()) { text.into() } else { self.folder.join(text) })
    }

    pub(super) fn sight(&self) -> Read<Sight> {
        let text = self.text()?;
        let hint = || suggestion(text, ["blocks", "grid", "nine-screen", "tiles"]);
        text.parse().map_err(|error| format!("{error}{}", hint().unwrap_or_default()).into())
    }
}

fn number<T: TryFrom<usize>>(text: &str, range: &RangeInclusive<usize>) -> Read<T> {
    let number = text.parse().ok().filter(|number| range.contains(number));
    number.and_then(|number| T::try_from(number).ok()).ok_or_else(|| {
        format!("expected a whole number from {} to {}, not {text:?}", range.start(), range.end())
            .into()
    })
}

pub(super) fn address(text: &str) -> Read<SocketAddr> {
    listen::address(text).map_err(|why| format!("{text:?}: {why}").into())
}

/// `; did you mean …?`, if one of `known` is near enough.
pub(super) fn suggestion<'a>(
    given: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    // Comparing takes the product of the lengths.
    let given = given.chars().take(64).collect::<String>().to_ascii_lowercase();
    let likeness = |name: &str| {
        let edits = strsim::normalized_damerau_levenshtein(&given, name);
        if given.len() > 3 && name.contains(&given) { edits.max(0.6) } else { edits }
    };
    let nearest = known.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
    (likeness(nearest) >= 0.5).then(|| format!("; did you mean `{nearest}`?"))
}

/// Parses a time with its unit.
pub(in crate::tools::cli) fn duration(text: &str) -> Result<Duration, String> {
    let text = text.trim().to_ascii_lowercase();
    let (amount, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit_ms = match unit {
        "ms" => Some(1.0),
        "s" => Some(1e3),
        "m" | "min" => Some(60e3),
        "h" => Some(3600e3),
        _ => None,
    };
    let ms = amount.trim().parse::<f64>().ok().zip(unit_ms).map(|(amount, ms)| amount * ms);
    match ms.filter(|ms| (0.0..=8760.0 * 3600e3).contains(ms)) {
        Some(ms) if (ms - ms.round()).abs() > 1e-4 => {
            Err(format!("a time is whole milliseconds, which {text:?} is not"))
        }
        Some(ms) => Ok(Duration::from_millis(ms.round() as u64)),
        None => Err(format!(
            "expected a time of up to a year with its unit, like \"50ms\", \"30s\" or \"5m\", \
                 not {text:?}"
        )),
    }
}
