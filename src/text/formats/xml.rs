//! XML parsing with resource limits, for the XML-based formats.

use roxmltree::{Document, Node, ParsingOptions};

use crate::Reason;

/// The format parsers recurse once per nesting level.
const MAX_DEPTH: usize = 64;
/// Bounds the memory of the tree to about 40 MB.
const MAX_NODE_COUNT: u32 = 500_000;
/// Parsing time is quadratic in the attributes of an element, and in the namespace bindings of a document.
const MAX_ATTRIBUTE_COUNT: u32 = 64;
const MAX_NAMESPACE_COUNT: u32 = 8192;
/// The start (after `<`) and end delimiters of comments, processing instructions and declarations.
const PROLOG_DELIMITERS: [(&str, &str); 3] = [("!--", "-->"), ("?", "?>"), ("!", ">")];

/// Returns the name of the root element without its namespace prefix.
pub fn get_root_name(mut text: &str) -> Option<&str> {
    loop {
        let tag = text.trim_start().strip_prefix('<')?;
        match PROLOG_DELIMITERS.iter().find(|(start, _)| tag.starts_with(start)) {
            Some((_, end)) => text = tag.split_once(end)?.1,
            None => return tag.split(['>', '/', ' ', '\t', '\n', '\r']).next()?.rsplit(':').next(),
        }
    }
}

#[cfg(feature = "input")]
pub fn find_encoding_label(text: &str) -> Option<&str> {
    let declaration = text.strip_prefix("<?xml")?.split_once("?>")?.0;
    declaration.split_once("encoding")?.1.split(['"', '\'']).nth(1)
}

pub fn parse_document(text: &str) -> Result<Document<'_>, Reason> {
    let options = ParsingOptions {
        nodes_limit: MAX_NODE_COUNT,
        attributes_limit: MAX_ATTRIBUTE_COUNT,
        namespaces_limit: MAX_NAMESPACE_COUNT,
        ..ParsingOptions::default()
    };
    // The ancestors of a node include itself and the document root.
    let is_too_deep = |node: Node| node.is_element() && node.ancestors().nth(MAX_DEPTH + 1).is_some();
    let document = Document::parse_with_options(text, options).ok();
    document.filter(|document| !document.descendants().any(is_too_deep)).ok_or(Reason::Unreadable)
}

/// Returns the element name without its namespace, or an empty string for other node types.
pub fn get_local_name<'a>(node: Node<'a, '_>) -> &'a str {
    node.tag_name().name()
}

/// Returns the value of the attribute `name` in any namespace.
pub fn get_attribute<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.attributes().find(|attribute| attribute.name() == name).map(|attribute| attribute.value())
}

pub fn find_child<'a, 'text>(node: Node<'a, 'text>, local_name: &str) -> Option<Node<'a, 'text>> {
    node.children().find(|&child| get_local_name(child) == local_name)
}

/// Returns `None` unless `node` is a text node.
pub fn get_text<'a>(node: Node<'a, '_>) -> Option<&'a str> {
    node.text().filter(|_| node.is_text())
}
