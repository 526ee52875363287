//! A save's bytes, and what they say without being restored.

use std::ops::Range;
use std::time::Duration;

use flatbuffers::FlatBufferBuilder;

use super::blocks::{self, Blocks, SaveError, damaged};
use crate::base::entity::Kind;
use crate::wire::generated::save as fb;

/// A whole world as one run of bytes, which needs no map file. See [`World::save`](crate::World::save).
#[derive(Clone)]
pub struct Save {
    bytes: Vec<u8>,
    version: u32,
    pub(super) head: Head,
    parts: Vec<Part>,
}

/// The fields are those of the schema.
#[derive(Clone)]
pub(super) struct Head {
    pub(super) tick: u64,
    pub(super) tick_ms: u32,
    pub(super) maps_opened: u32,
    pub(super) next_number: u64,
    pub(super) request: u64,
    pub(super) game_bytes: Vec<u8>,
    pub(super) sections: Vec<(String, Vec<u8>)>,
}

/// One map's blocks.
#[derive(Clone)]
struct Part {
    name: String,
    entities: u32,
    range: Range<usize>,
}

impl Head {
    fn read(head: fb::Head<'_>) -> Head {
        let bytes =
            |it: Option<flatbuffers::Vector<'_, u8>>| it.unwrap_or_default().bytes().to_vec();
        let sections = head.sections().into_iter().flatten();
        Head {
            tick: head.tick(),
            tick_ms: head.tick_ms(),
            maps_opened: head.maps_opened(),
            next_number: head.next_number(),
            request: head.request(),
            game_bytes: bytes(head.game_bytes()),
            sections: sections.map(|it| (it.name().into(), bytes(it.bytes()))).collect(),
        }
    }

    fn write(&self, maps: usize, bytes: &mut Vec<u8>) {
        let &Head {
            tick,
            tick_ms,
            maps_opened,
            next_number,
            request,
            ref game_bytes,
            ref sections,
        } = self;
        let to = &mut FlatBufferBuilder::new();
        let section = |(name, bytes): &(String, Vec<u8>)| {
            let (name, bytes) = (Some(to.create_string(name)), Some(to.create_vector(bytes)));
            fb::Section::create(to, &fb::SectionArgs { name, bytes })
        };
        let sections = Vec::from_iter(sections.iter().map(section));
        let (sections, game_bytes) =
            (Some(to.create_vector(&sections)), Some(to.create_vector(game_bytes)));
        let maps = maps as u32;
        let head = fb::HeadArgs {
            tick,
            tick_ms,
            maps,
            maps_opened,
            next_number,
            request,
            game_bytes,
            sections,
        };
        let head = fb::Head::create(to, &head);
        to.finish(head, None);
        blocks::write_block(bytes, to.finished_data());
    }
}

impl Save {
    /// Checks every checksum, and the structure of every block.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Save, SaveError> {
        let (mut blocks, version) = Blocks::after_preamble(&bytes, blocks::WORLD)?;
        let (head, mut parts) = (blocks.next::<fb::Head>()?, Vec::new());
        for _ in 0..head.maps() {
            let start = bytes.len() - blocks.0.len();
            let map = blocks.next::<fb::MapPart>()?;
            let mut left = map.entities() as usize;
            while left > 0 {
                let count = blocks.next::<fb::Batch>()?.entities().len();
                left = left
                    .checked_sub(count)
                    .ok_or_else(|| damaged("a map has too many entities"))?;
            }
            let range = start..bytes.len() - blocks.0.len();
            parts.push(Part { name: map.name().into(), entities: map.entities(), range });
        }
        blocks.end()?;
        Ok(Save { head: Head::read(head), bytes, version, parts })
    }

    /// One that is whole once it has been given so many `maps`, in about `size` bytes.
    pub(super) fn begin(head: Head, version: u32, (maps, size): (usize, usize)) -> Save {
        let mut bytes = Vec::with_capacity(size);
        blocks::write_preamble(&mut bytes, blocks::WORLD, version);
        head.write(maps, &mut bytes);
        Save { bytes, version, head, parts: Vec::with_capacity(maps) }
    }

    /// `write` appends the map's blocks.
    pub(super) fn add_part(&mut self, name: &str, entities: u32, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.bytes.len();
        write(&mut self.bytes);
        self.parts.push(Part { name: name.into(), entities, range: start..self.bytes.len() });
    }

    /// Each map's blocks.
    pub(super) fn blocks(&self) -> impl Iterator<Item = Blocks<'_>> {
        self.parts.iter().map(|part| Blocks(&self.bytes[part.range.clone()]))
    }

    /// What to store.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// [`Save::bytes`], without a copy.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    /// The version of its format.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// The last tick that had finished. A restored world goes on with the next.
    pub fn tick(&self) -> u64 {
        self.head.tick
    }

    /// How long a tick of the saved world lasted.
    pub fn tick_length(&self) -> Duration {
        Duration::from_millis(self.head.tick_ms.into())
    }

    /// How many maps it has.
    pub fn maps(&self) -> usize {
        self.parts.len()
    }

    /// The names of its maps, in the order in which they were opened.
    pub fn map_names(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().map(|part| &*part.name)
    }

    /// How many entities it has.
    pub fn entities(&self) -> u64 {
        self.parts.iter().map(|part| u64::from(part.entities)).sum()
    }

    /// What [`SaveOptions::request`](crate::SaveOptions::request) was given.
    pub fn request(&self) -> u64 {
        self.head.request
    }

    /// What [`SaveOptions::game_bytes`](crate::SaveOptions::game_bytes) was given.
    pub fn game_bytes(&self) -> &[u8] {
        &self.head.game_bytes
    }
}

impl Save {
    pub(crate) fn section(&self, name: &str) -> Option<&[u8]> {
        self.head.sections.iter().find(|it| it.0 == name).map(|it| &*it.1)
    }
}

#[cfg_attr(not(feature = "cluster"), allow(dead_code))]
impl Save {
    pub(crate) fn with_section(&self, name: &str, bytes: Vec<u8>) -> Save {
        let mut head = self.head.clone();
        head.sections.push((name.into(), bytes));
        self.copy(head, &self.parts)
    }

    /// A save of one map alone, with no sections.
    pub(crate) fn part(&self, map: &str) -> Option<Save> {
        let part = self.parts.iter().find(|part| part.name == map)?;
        let head = Head { game_bytes: Vec::new(), sections: Vec::new(), ..self.head };
        Some(self.copy(head, std::slice::from_ref(part)))
    }

    fn copy(&self, head: Head, parts: &[Part]) -> Save {
        let size = parts.iter().map(|part| part.range.len()).sum();
        let mut save = Save::begin(head, self.version, (parts.len(), size));
        for Part { name, entities, range } in parts {
            save.add_part(name, *entities, |to| to.extend_from_slice(&self.bytes[range.clone()]));
        }
        save
    }

    /// The id of each entity on a map, and whether it is a player.
    pub(crate) fn entities_on(&self, map: &str) -> Result<Vec<(u64, bool)>, SaveError> {
        let mut found = Vec::new();
        for part in self.parts.iter().filter(|part| part.name == map) {
            let mut blocks = Blocks(&self.bytes[part.range.clone()]);
            blocks.next::<fb::MapPart>()?;
            while !blocks.0.is_empty() {
                let entities = blocks.next::<fb::Batch>()?.entities().iter();
                found.extend(entities.map(|it| (it.id(), it.kind() == Kind::Player as u8)));
            }
        }
        Ok(found)
    }
}

impl std::fmt::Debug for Save {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = out.debug_struct("Save");
        fields.field("tick", &self.tick()).field("maps", &self.maps());
        fields.field("entities", &self.entities()).finish_non_exhaustive()
    }
}
