//! Counts an XML file's attributes before it is parsed. The parser's time grows with the square of
//! an element's attributes, and its memory with the square of the file's namespaces.

use crate::base::error::{Result, within_limit};
use crate::base::limits;

pub(super) fn check_attributes(xml: &str) -> Result<()> {
    let (mut in_file, mut namespaces) = (0, 0);
    // No tag has a `<` inside it. One in a comment is counted too, which does no harm.
    for tag in xml.split('<').skip(1).filter(|tag| !tag.starts_with(['!', '?', '/'])) {
        let (mut rest, mut in_element) = (tag, 0);
        while let Some((name, after)) = next_attribute(rest) {
            in_element += 1;
            namespaces += usize::from(name.contains("xmlns"));
            within_limit(
                "the number of an XML element's attributes",
                in_element,
                limits::XML_ELEMENT_ATTRIBUTES,
            )?;
            within_limit("the number of XML namespaces", namespaces, limits::XML_NAMESPACES)?;
            rest = after;
        }
        in_file += in_element;
        within_limit("the number of XML attributes", in_file, limits::XML_ATTRIBUTES)?;
    }
    Ok(())
}

/// What comes before the tag's next quoted value, and what comes after it.
fn next_attribute(tag: &str) -> Option<(&str, &str)> {
    let (name, rest) = tag.split_at(tag.find(['"', '\'', '>'])?);
    let quote = rest.chars().next().filter(|&first| first != '>')?;
    Some((name, rest[1..].split_once(quote)?.1))
}
