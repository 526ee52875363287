//! Reads the TOML file. No message quotes one of its lines, which might hold a secret.

use std::collections::HashSet;
use std::fmt::Display;
use std::path::Path;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::keys;
use super::settings::{Config, MapConfig};
use super::value::{Given, Read, Refusal, Value, suggestion};
use crate::tools::cli::{Failure, secrets};

/// The most mistakes that one message lists.
const LISTED: usize = 10;

pub(super) fn read(config: &mut Config, path: &Path) -> Result<(), Failure> {
    let bytes = secrets::read_small(path)?;
    let line_ends = (0..bytes.len()).filter(|&at| bytes[at] == b'\n').collect();
    let mut reader = Reader { path, line_ends, mistakes: Vec::new() };
    match str::from_utf8(&bytes).map(|text| (DeTable::parse(text), text.contains('\0'))) {
        Err(error) => {
            reader.refuse(error.valid_up_to(), "this is not UTF-8; save the file as that")
        }
        Ok((_, true)) => reader.refuse(0, "this is not UTF-8; save the file as that"),
        Ok((Err(error), _)) => {
            reader.refuse(error.span().map_or(0, |it| it.start), error.message())
        }
        Ok((Ok(root), _)) => reader.sections(config, root.get_ref()),
    }
    reader.mistakes.sort();
    let mut lines: Vec<_> = reader.mistakes.into_iter().map(|(_, text)| text).collect();
    if lines.len() > LISTED {
        lines[LISTED] = format!("and {} more", lines.len() - LISTED);
        lines.truncate(LISTED + 1);
    }
    if lines.is_empty() { Ok(()) } else { Err(Failure::new(lines.join("\n       "))) }
}

struct Reader<'a> {
    path: &'a Path,
    line_ends: Vec<usize>,
    /// Each with its offset in the file.
    mistakes: Vec<(usize, String)>,
}

type Entry<'a> = (String, usize, &'a DeValue<'a>);

impl Reader<'_> {
    fn place(&self, offset: usize) -> String {
        format!(
            "{}:{}",
            self.path.display(),
            1 + self.line_ends.partition_point(|&end| end < offset)
        )
    }

    fn refuse(&mut self, offset: usize, why: impl Display) {
        self.mistakes.push((offset, format!("{}: {why}", self.place(offset))));
    }

    /// A table's keys in one spelling, with their offsets, in the file's order.
    fn entries<'a>(&mut self, table: &'a DeTable<'a>) -> Vec<Entry<'a>> {
        let entry = |(key, value): (&Spanned<_>, &'a Spanned<_>)| {
            (
                super::settings::spelling(AsRef::<str>::as_ref(key.get_ref())),
                key.span().start,
                value.get_ref(),
            )
        };
        let (mut entries, mut seen): (Vec<Entry<'a>>, _) =
            (table.iter().map(entry).collect(), HashSet::new());
        entries.sort_by_key(|entry| entry.1);
        for (key, offset, value) in &entries {
            let may_repeat = key == "maps" && value.is_array();
            if !seen.insert(key) && !may_repeat {
                self.refuse(*offset, format_args!("{key} is given twice"));
            }
        }
        entries
    }

    fn sections(&mut self, config: &mut Config, root: &DeTable<'_>) {
        if root.is_empty() {
            tracing::warn!("{} has no settings in it", self.path.display());
        }
        let sections = keys::sections();
        for (name, offset, value) in self.entries(root) {
            let is_heading = |it: &DeValue<'_>| match it.as_array() {
                Some(items) => items.iter().any(|item| item.get_ref().is_table()),
                None => it.is_table(),
            };
            match value {
                DeValue::Array(maps) if name == "maps" => {
                    maps.iter().for_each(|map| config.maps.push(self.map(map)));
                }
                DeValue::Table(table) if name != "maps" && sections.contains(&&*name) => {
                    self.keys(&name, table, |name, value| config.apply(name, value));
                }
                _ if sections.contains(&&*name) => {
                    let heading = keys::headings(&[&name], "");
                    self.refuse(offset, format_args!("write {heading} on a line above its keys"));
                }
                _ if is_heading(value) => {
                    let all = || format!("; the sections are {}", keys::headings(&sections, ", "));
                    let hint = suggestion(&name, sections.iter().copied()).unwrap_or_else(all);
                    self.refuse(offset, format_args!("unknown section {name:?}{hint}"));
                }
                _ => self.key((name, offset, value), |name, it| config.apply(name, it)),
            }
        }
    }

    fn map(&mut self, entry: &Spanned<DeValue<'_>>) -> MapConfig {
        let mut map = MapConfig::new(None, self.place(entry.span().start));
        match entry.get_ref().as_table() {
            Some(table) => {
                self.keys("maps", table, |name, value| map.apply(name, value));
            }
            None => self.refuse(entry.span().start, "write [[maps]] and a `file` for each map"),
        }
        map
    }

    fn keys(
        &mut self,
        section: &str,
        table: &DeTable<'_>,
        mut apply: impl FnMut(&str, &Value<'_>) -> Read<()>,
    ) {
        for (key, offset, value) in self.entries(table) {
            self.key((format!("{section}.{key}"), offset, value), &mut apply);
        }
    }

    fn key(
        &mut self,
        (name, offset, value): Entry<'_>,
        apply: impl FnOnce(&str, &Value<'_>) -> Read<()>,
    ) {
        let given = match value {
            DeValue::Array(items) => {
                items.iter().map(|it| text_of(it.get_ref())).collect::<Read<_>>().map(Given::List)
            }
            one => text_of(one).map(Given::One),
        };
        let (origin, folder) = (format!("{}: {name}", self.place(offset)), self.path.parent());
        let folder = folder.unwrap_or(Path::new(""));
        if let Err(Refusal(why)) =
            given.and_then(|given| apply(&name, &Value { given, origin, folder }))
        {
            self.refuse(offset, format_args!("{name}: {why}"));
        }
    }
}

fn text_of(value: &DeValue<'_>) -> Read<String> {
    Ok(match value {
        DeValue::String(text) => text.to_string(),
        DeValue::Integer(number) => {
            i128::from_str_radix(number.as_str(), number.radix())?.to_string()
        }
        DeValue::Float(number) => number.as_str().to_owned(),
        DeValue::Boolean(flag) => flag.to_string(),
        other => return Err(format!("no key takes a TOML {} here", other.type_str()).into()),
    })
}
