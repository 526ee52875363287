//! What the readers of Tiled and LDtk share: the meaning of names, and the map under construction.

mod cover;
mod draft;
mod files;
pub(super) mod names;
mod outline;
mod places;
mod properties;
mod sources;

pub(super) use self::cover::{Budget, Cover};
pub(super) use self::draft::Draft;
pub(super) use self::files::{Files, parse_json};
pub(super) use self::outline::{Figure, Form, Outline, Point, box_around};
pub(super) use self::places::{Class, Marker, Place, is_gated, map_name, named_and_gated};
pub(super) use self::properties::{Lookup, Mark, Properties, as_truth, number, truth};
pub(super) use self::sources::{Origin, Rank, Source, choose};
