//! The document XML of Word (docx) and OpenDocument (odt) files.

use std::collections::HashMap;

use roxmltree::Node;

use super::plain_text::{push_collapsed, starts_with_ignoring_case};
use super::xml;
use crate::Reason;

/// Elements outside the body text: Word in the first row, OpenDocument in the second.
#[rustfmt::skip]
const SKIPPED_ELEMENTS: &[&str] = &[
    "pPr", "del", "moveFrom", "instrText", "rt", "posOffset", "align", "pctWidth", "pctHeight",
    "annotation", "note", "tracked-changes", "ruby-text", "table-of-content", "title", "desc", "binary-data",
];
/// Prefixes of the names of title and heading styles. Word localises the id of a built-in style, but not its name.
const HEADING_STYLE_PREFIXES: &[&str] = &["title", "subtitle", "heading"];
/// Maximum number of ancestors of a style that are examined. The limit also ends a cycle.
const MAX_STYLE_DEPTH: usize = 8;

pub fn matches_format(text: &str) -> bool {
    matches!(xml::get_root_name(text), Some("document" | "document-content"))
        && (text.contains("wordprocessingml") || text.contains("opendocument"))
}

pub fn extract_text(text: &str) -> Result<String, Reason> {
    extract_styled_text(text, None)
}

/// `styles_xml` is the separate styles part of a Word package.
pub fn extract_styled_text(document_xml: &str, styles_xml: Option<&str>) -> Result<String, Reason> {
    let document = xml::parse_document(document_xml)?;
    let styles_document = styles_xml.map(xml::parse_document).transpose()?;
    let nodes = styles_document.as_ref().unwrap_or(&document).descendants();
    let styles = nodes.filter(|&node| xml::get_local_name(node) == "style").filter_map(parse_style).collect();
    let mut extractor = OfficeExtractor { styles, plain_text: String::new() };
    if let Some(body) = xml::find_child(document.root_element(), "body") {
        extractor.append_block(body);
    }
    Ok(extractor.plain_text)
}

/// Returns the target of the first relationship in a `.rels` part whose type URI ends in `kind`.
#[cfg(feature = "input")]
pub fn find_relationship_target(relationships_xml: &str, kind: &str) -> Option<String> {
    let document = xml::parse_document(relationships_xml).ok()?;
    let has_kind = |node: &Node| node.attribute("Type").is_some_and(|uri| uri.rsplit('/').next() == Some(kind));
    document.descendants().find(has_kind)?.attribute("Target").map(str::to_owned)
}

struct OfficeStyle<'a> {
    is_heading: bool,
    parent_id: Option<&'a str>,
}

/// Returns the id and the properties of a `style` element.
fn parse_style<'a>(style: Node<'a, '_>) -> Option<(&'a str, OfficeStyle<'a>)> {
    let id = xml::get_attribute(style, "styleId").or_else(|| xml::get_attribute(style, "name"))?;
    let parent_id = get_property(style, &["basedOn"]).or_else(|| xml::get_attribute(style, "parent-style-name"));
    let is_heading = is_heading_name(get_property(style, &["name"]).unwrap_or(id)) || has_outline_level(style);
    Some((id, OfficeStyle { is_heading, parent_id }))
}

/// Returns the `val` attribute of the descendant at `path`, or an empty string if the descendant has none.
fn get_property<'a>(node: Node<'a, '_>, path: &[&str]) -> Option<&'a str> {
    let property = path.iter().try_fold(node, |parent, name| xml::find_child(parent, name))?;
    Some(xml::get_attribute(property, "val").unwrap_or_default())
}

fn is_heading_name(name: &str) -> bool {
    HEADING_STYLE_PREFIXES.iter().any(|prefix| starts_with_ignoring_case(name, prefix))
}

/// Level 9 means body text.
fn has_outline_level(node: Node) -> bool {
    get_property(node, &["pPr", "outlineLvl"]).is_some_and(|level| level != "9")
}

fn is_hidden(run: Node) -> bool {
    get_property(run, &["rPr", "vanish"]).is_some_and(|value| !["0", "false", "off"].contains(&value))
}

/// Iterates over the children of `parent` that are displayed. Only the first of several alternatives is.
fn iter_visible_children<'a, 'text>(parent: Node<'a, 'text>) -> impl Iterator<Item = Node<'a, 'text>> {
    let has_alternatives = xml::get_local_name(parent) == "AlternateContent";
    let first_element = parent.first_element_child();
    parent.children().filter(move |&node| {
        (!has_alternatives || Some(node) == first_element)
            && !SKIPPED_ELEMENTS.contains(&xml::get_local_name(node))
            && !is_hidden(node)
    })
}

/// Appends the text of a paragraph to `line`, and its text boxes to `text_boxes`.
fn collect_inline_content<'a, 'text>(
    parent: Node<'a, 'text>,
    line: &mut String,
    text_boxes: &mut Vec<Node<'a, 'text>>,
) {
    for node in iter_visible_children(parent) {
        match (xml::get_text(node), xml::get_local_name(node)) {
            // Word stores text in `t` elements; whitespace elsewhere is only XML indentation.
            (Some(text), _) if xml::get_local_name(parent) == "t" => line.push_str(text),
            (Some(text), _) if text.contains('\n') && text.trim().is_empty() => {}
            (Some(text), _) => push_collapsed(line, text),
            (_, "br" | "cr" | "line-break") => line.push('\n'),
            (_, "tab" | "s") => line.push(' '),
            (_, "noBreakHyphen") => line.push('-'),
            (_, "txbxContent" | "text-box" | "custom-shape") => text_boxes.push(node),
            _ => collect_inline_content(node, line, text_boxes),
        }
    }
}

struct OfficeExtractor<'a> {
    styles: HashMap<&'a str, OfficeStyle<'a>>,
    plain_text: String,
}

impl OfficeExtractor<'_> {
    /// Appends the paragraphs in `block`. A heading becomes a blank line, and a text box follows its anchor paragraph.
    fn append_block(&mut self, block: Node) {
        for node in iter_visible_children(block) {
            if !matches!(xml::get_local_name(node), "p" | "h") {
                self.append_block(node);
                continue;
            }
            let (mut line, mut text_boxes) = (String::new(), Vec::new());
            collect_inline_content(node, &mut line, &mut text_boxes);
            self.plain_text.extend([if self.is_heading(node) { "" } else { line.as_str() }, "\n"]);
            text_boxes.into_iter().for_each(|text_box| self.append_block(text_box));
        }
    }

    fn is_heading(&self, paragraph: Node) -> bool {
        let style_id =
            get_property(paragraph, &["pPr", "pStyle"]).or_else(|| xml::get_attribute(paragraph, "style-name"));
        let mut style_ids = std::iter::successors(style_id, |&id| self.styles.get(id)?.parent_id).take(MAX_STYLE_DEPTH);
        xml::get_local_name(paragraph) == "h"
            || has_outline_level(paragraph)
            || style_ids.any(|id| self.styles.get(id).map_or_else(|| is_heading_name(id), |style| style.is_heading))
    }
}
