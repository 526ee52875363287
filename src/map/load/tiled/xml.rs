//! Tiled's XML: maps (TMX), tilesets (TSX) and templates (TX).

use std::str::FromStr;

use roxmltree::{Error, Node, ParsingOptions};
use serde::de::{DeserializeOwned, IgnoredAny};

use super::model::{
    self, Chunk, Data, Document, Grid, Layer, Object, Project, PropertyType, Template, TileNotes,
    Tiles, Tileset,
};
use crate::base::error::within_limit;
use crate::base::limits;
use crate::map::load::common::{Point, Properties, number, parse_json, truth};
use crate::map::load::error::{Fault, Parsed, quoted};
use crate::map::load::text::line_at;

/// What a file can hold as its root element.
pub(super) trait Root: Sized {
    const TAG: &str;
    fn read(element: Element<'_>) -> Parsed<Self>;
}

/// Each file may be XML or JSON, whichever the map is.
pub(super) fn parse_either<T: Root + DeserializeOwned>(text: &str) -> Parsed<T> {
    if text.trim_start().starts_with('{') { parse_json("Tiled", text) } else { parse(text) }
}

fn parse<T: Root>(text: &str) -> Parsed<T> {
    // Old maps name a DTD, which is harmless. Entities could swell a small file without bound.
    if let Some(at) = text.find("<!ENTITY") {
        return Err(Fault::new("XML entities are not supported").at_line(line_at(text, at)));
    }
    super::attributes::check_attributes(text)?;
    let body = text.trim_start();
    let skipped = text.len() - body.len();
    let nodes_limit = limits::MAP_FILE_NODES as u32;
    let options = ParsingOptions { allow_dtd: true, nodes_limit, ..ParsingOptions::default() };
    let tree = roxmltree::Document::parse_with_options(body, options).map_err(|error| match error {
        Error::NodesLimitReached => Fault::new(format!(
            "the number of XML nodes is over the limit of {nodes_limit}; save tile layers as CSV or base64"
        )),
        Error::UnexpectedEndOfStream | Error::UnclosedRootNode | Error::NoRootNode => {
            Fault::new("the file ends in the middle of its XML").at_line(line_at(text, text.len()))
        }
        _ => Fault::new(format!("not valid XML: {error}"))
            .at_line(line_at(text, skipped) - 1 + error.pos().row as usize),
    })?;
    let root = Element { node: tree.root_element(), text, skipped };
    if root.tag() != T::TAG {
        return Err(root.locate(Fault::new(format!("expected <{}>", T::TAG))));
    }
    T::read(root)
}

#[derive(Clone, Copy)]
pub(super) struct Element<'a> {
    node: Node<'a, 'a>,
    text: &'a str,
    /// The blank bytes before the XML starts.
    skipped: usize,
}

impl<'a> Element<'a> {
    fn tag(self) -> &'a str {
        self.node.tag_name().name()
    }

    fn at(self) -> usize {
        self.skipped + self.node.range().start
    }

    fn locate(self, fault: Fault) -> Fault {
        fault.within(format_args!("<{}>", self.tag())).at_line(line_at(self.text, self.at()))
    }

    fn children(self) -> impl Iterator<Item = Element<'a>> {
        self.node.children().filter(Node::is_element).map(move |node| Element { node, ..self })
    }

    fn all(self, tag: &str) -> impl Iterator<Item = Element<'a>> {
        self.children().filter(move |child| child.tag() == tag)
    }

    fn first(self, tag: &str) -> Option<Element<'a>> {
        self.all(tag).next()
    }

    /// A comment can split the text into several nodes.
    fn content(self) -> String {
        self.node.children().filter(Node::is_text).filter_map(|node| node.text()).collect()
    }

    fn word(self, name: &str) -> Option<String> {
        self.node.attribute(name).map(str::to_owned)
    }

    fn string(self, name: &str) -> String {
        self.word(name).unwrap_or_default()
    }

    fn optional<T: FromStr>(self, name: &str) -> Parsed<Option<T>> {
        let parsed = self.node.attribute(name).map(|value| number(name, value));
        parsed.transpose().map_err(|fault| self.locate(fault))
    }

    fn or_zero<T: FromStr + Default>(self, name: &str) -> Parsed<T> {
        Ok(self.optional(name)?.unwrap_or_default())
    }

    fn required<T: FromStr>(self, name: &str) -> Parsed<T> {
        self.optional(name)?.ok_or_else(|| self.locate(Fault::new(format!("`{name}` is missing"))))
    }
}

impl Root for Document {
    const TAG: &str = "map";

    fn read(map: Element<'_>) -> Parsed<Document> {
        let infinite = truth("infinite", map.node.attribute("infinite").unwrap_or("0"));
        Ok(Document {
            orientation: map.word("orientation"),
            staggeraxis: map.word("staggeraxis"),
            staggerindex: map.word("staggerindex"),
            width: map.required("width")?,
            height: map.required("height")?,
            tilewidth: map.required("tilewidth")?,
            tileheight: map.required("tileheight")?,
            infinite: infinite.map_err(|fault| map.locate(fault))?,
            tilesets: map.all("tileset").map(listed_tileset).collect::<Parsed<_>>()?,
            layers: layers(map, 0)?,
        })
    }
}

fn listed_tileset(element: Element<'_>) -> Parsed<Tileset> {
    Ok(Tileset { firstgid: element.required("firstgid")?, ..Tileset::read(element)? })
}

/// A number in the child element `tag`, if it has both.
fn in_child(parent: Element<'_>, tag: &str, name: &str) -> Parsed<Option<f64>> {
    parent.first(tag).map_or(Ok(None), |child| child.optional(name))
}

impl Root for Tileset {
    const TAG: &str = "tileset";

    fn read(element: Element<'_>) -> Parsed<Tileset> {
        let or_zero = |tag, name| in_child(element, tag, name).map(Option::unwrap_or_default);
        let tileset = Tileset {
            source: element.word("source"),
            name: element.string("name"),
            tilewidth: element.or_zero("tilewidth")?,
            tileheight: element.or_zero("tileheight")?,
            imagewidth: or_zero("image", "width")?,
            imageheight: or_zero("image", "height")?,
            margin: element.or_zero("margin")?,
            spacing: element.or_zero("spacing")?,
            tileoffset: Point::new(or_zero("tileoffset", "x")?, or_zero("tileoffset", "y")?),
            objectalignment: element.string("objectalignment"),
            tilerendersize: element.string("tilerendersize"),
            grid: Grid {
                orientation: element
                    .first("grid")
                    .map(|it| it.string("orientation"))
                    .unwrap_or_default(),
                width: or_zero("grid", "width")?,
                height: or_zero("grid", "height")?,
            },
            tiles: Tiles(element.all("tile").map(tile_notes).collect::<Parsed<_>>()?),
            ..Tileset::default()
        };
        // Older tilesets give their image's size and no count.
        let tilecount = element.optional("tilecount")?.or(tileset.tiles_in_image());
        Ok(Tileset { tilecount, ..tileset })
    }
}

fn tile_notes(tile: Element<'_>) -> Parsed<(u32, TileNotes)> {
    let notes = TileNotes {
        id: tile.required("id")?,
        kind: tile.string("type"),
        class: tile.string("class"),
        properties: properties(tile),
        imagewidth: in_child(tile, "image", "width")?,
        imageheight: in_child(tile, "image", "height")?,
        width: tile.optional("width")?,
        height: tile.optional("height")?,
        objectgroup: tile.first("objectgroup").map(|it| layer(it, 0).map(Box::new)).transpose()?,
    };
    Ok((notes.id, notes))
}

impl Root for Template {
    const TAG: &str = "template";

    fn read(template: Element<'_>) -> Parsed<Template> {
        let missing = || template.locate(Fault::new("it holds no <object>"));
        Ok(Template {
            tileset: template.first("tileset").map(listed_tileset).transpose()?,
            object: object(template.first("object").ok_or_else(missing)?)?,
        })
    }
}

impl Root for Project {
    const TAG: &str = "objecttypes";

    fn read(types: Element<'_>) -> Parsed<Project> {
        let class = |class: Element<'_>| {
            let mut members = Properties::default();
            for member in class.all("property") {
                members.insert(&member.string("name"), &member.string("default"));
            }
            PropertyType { name: class.string("name"), members }
        };
        Ok(Project {
            property_types: types.all("objecttype").map(class).collect(),
            ..Project::default()
        })
    }
}

fn layers(parent: Element<'_>, depth: usize) -> Parsed<Vec<Layer>> {
    within_limit("the depth of groups", depth, limits::MAP_GROUP_DEPTH)
        .map_err(|error| parent.locate(error.into()))?;
    let is_layer = |child: &Element<'_>| {
        matches!(child.tag(), "layer" | "objectgroup" | "imagelayer" | "group")
    };
    parent.children().filter(is_layer).map(|element| layer(element, depth)).collect()
}

fn layer(element: Element<'_>, depth: usize) -> Parsed<Layer> {
    let mut layer = Layer {
        name: element.string("name"),
        class: element.string("class"),
        properties: properties(element),
        offsetx: element.or_zero("offsetx")?,
        offsety: element.or_zero("offsety")?,
        at: Some(element.at()),
        ..Layer::default()
    };
    match element.tag() {
        "group" => layer.layers = layers(element, depth + 1)?,
        "objectgroup" => {
            layer.objects = element.all("object").map(object).collect::<Parsed<_>>()?
        }
        "layer" => {
            layer.kind = model::TILE_LAYER.into();
            (layer.width, layer.height) = (element.optional("width")?, element.optional("height")?);
            if let Some(data) = element.first("data") {
                (layer.encoding, layer.compression) =
                    (data.string("encoding"), data.string("compression"));
                layer.chunks = data
                    .all("chunk")
                    .map(|at| chunk(at, &layer.encoding))
                    .collect::<Parsed<_>>()?;
                layer.data = Some(tiles(data, &layer.encoding)?);
            }
        }
        _ => {}
    }
    Ok(layer)
}

fn chunk(chunk: Element<'_>, encoding: &str) -> Parsed<Chunk> {
    Ok(Chunk {
        x: chunk.required("x")?,
        y: chunk.required("y")?,
        width: chunk.required("width")?,
        height: chunk.required("height")?,
        data: tiles(chunk, encoding)?,
    })
}

fn tiles(holder: Element<'_>, encoding: &str) -> Parsed<Data> {
    if encoding.is_empty() {
        holder.all("tile").map(|tile| tile.or_zero("gid")).collect::<Parsed<_>>().map(Data::Numbers)
    } else {
        Ok(Data::Encoded(holder.content()))
    }
}

fn object(object: Element<'_>) -> Parsed<Object> {
    Ok(Object {
        id: object.or_zero("id")?,
        name: object.string("name"),
        kind: object.string("type"),
        class: object.string("class"),
        template: object.word("template"),
        x: object.or_zero("x")?,
        y: object.or_zero("y")?,
        width: object.optional("width")?,
        height: object.optional("height")?,
        rotation: object.optional("rotation")?,
        gid: object.optional("gid")?,
        ellipse: object.first("ellipse").is_some(),
        capsule: object.first("capsule").is_some(),
        text: object.first("text").map(|_| IgnoredAny),
        polygon: object.first("polygon").map(points).transpose()?,
        polyline: object.first("polyline").map(points).transpose()?,
        properties: properties(object),
        at: Some(object.at()),
    })
}

fn points(shape: Element<'_>) -> Parsed<Vec<Point>> {
    let point = |pair: &str| {
        let no_pair = || Fault::new(format!("the point {} is not of the form x,y", quoted(pair)));
        let (x, y) = pair.split_once(',').ok_or_else(no_pair)?;
        Ok(Point { x: number("x", x)?, y: number("y", y)? })
    };
    let points: Parsed<_> = shape.string("points").split_whitespace().map(point).collect();
    points.map_err(|fault| shape.locate(fault))
}

fn properties(owner: Element<'_>) -> Properties {
    let mut properties = Properties::default();
    for property in owner.all("properties").flat_map(|list| list.all("property")) {
        let value = property.word("value").unwrap_or_else(|| property.content());
        properties.insert(&property.string("name"), &value);
    }
    properties
}
