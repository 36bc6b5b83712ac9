//! HTML. All text of a fragment is extracted; from a full document, only the group of containers with the most lines.

use std::collections::HashMap;

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};

use super::error_pages;
use super::plain_text::contains_ignoring_case;
use crate::Reason;

/// Elements nested deeper than this are merged into their ancestor at this depth.
const MAX_DEPTH: usize = 256;
/// A page with an error title is still treated as a song if it has at least this many lines.
const MIN_SONG_LINE_COUNT: usize = 10;

const PAGE_TAGS: &[&str] = &["!doctype", "html", "head", "body", "title"];
const INLINE_TAGS: &[&str] =
    &["br", "p", "i", "b", "u", "em", "strong", "span", "font", "a", "li", "tr", "script", "style", "dd", "ruby"];
const CONTAINER_TAGS: &[&str] = &["div", "section", "article", "main", "td", "pre", "blockquote", "ul", "ol", "dl"];
/// Other block-level elements, which start a new line.
#[rustfmt::skip]
const LINE_TAGS: &[&str] = &[
    "p", "li", "dd", "dt", "tr", "th", "hr", "table", "caption", "address", "center", "figure", "details", "summary",
    "fieldset", "legend", "form",
];
const VOID_TAGS: &[&str] =
    &["br", "hr", "img", "input", "link", "meta", "area", "base", "embed", "source", "wbr", "col"];
/// Optional end tags: the open elements, and the start tags that implicitly close them.
const IMPLIED_END_TAGS: &[(&[&str], &[&str])] = &[
    (&["rt", "rp", "rtc"], &["rt", "rp", "rtc", "rb"]),
    (&["p"], LINE_TAGS),
    (&["p"], CONTAINER_TAGS),
    (&["li"], &["li"]),
    (&["dd", "dt"], &["dd", "dt"]),
    (&["td", "th"], &["td", "th", "tr"]),
    (&["tr"], &["tr"]),
    (HEADING_TAGS, HEADING_TAGS),
];
const HEADING_TAGS: &[&str] = &["title", "h1", "h2", "h3", "h4", "h5", "h6"];
const NON_LYRIC_TAGS: &[&str] = &[
    "script",
    "style",
    "noscript",
    "template",
    "nav",
    "header",
    "footer",
    "aside",
    "button",
    "select",
    "textarea",
    "svg",
    "iframe",
    "rt",
    "rp",
    "rtc",
    "dialog",
    "datalist",
    "noframes",
    "object",
    "audio",
    "video",
    "canvas",
    "figcaption",
    "label",
];
/// A class or id with one of these prefixes identifies site boilerplate.
const BOILERPLATE_CLASS_PREFIXES: &[&str] =
    &["comment", "sidebar", "footer", "nav", "menu", "share", "related", "advert", "cookie", "breadcrumb"];
/// A container whose class contains one of these is merged into its parent block.
const SECTION_CLASS_KEYWORDS: &[&str] = &["verse", "chorus", "stanza", "bridge", "refrain", "intro", "outro"];

/// Iterates over the names of the start and end tags in `text`.
fn iter_tag_names(text: &str) -> impl Iterator<Item = &str> {
    text.split('<').skip(1).filter_map(|tag| {
        let tag = tag.trim_prefix('/');
        tag.contains('>').then(|| tag.split(['>', '/', ' ', '\n', '\r', '\t']).next())?
    })
}

pub fn matches_format(text: &str) -> bool {
    iter_tag_names(text).any(|name| {
        [PAGE_TAGS, INLINE_TAGS, CONTAINER_TAGS, HEADING_TAGS].iter().any(|names| contains_ignoring_case(names, name))
    })
}

/// Iterates over the encodings that the `meta` elements of `text` declare.
#[cfg(feature = "input")]
pub fn iter_encoding_labels(text: &str) -> impl Iterator<Item = String> {
    Tokenizer::new(text).flatten().filter_map(|token| {
        let Token::StartTag(tag) = token else { return None };
        let get_attribute = |name: &str| {
            let value = tag.attributes.get(name.as_bytes()).filter(|_| **tag.name == *b"meta")?;
            Some(String::from_utf8_lossy(value).to_ascii_lowercase())
        };
        let label = get_attribute("charset").or_else(|| {
            let content =
                get_attribute("http-equiv").filter(|name| name == "content-type").and(get_attribute("content"))?;
            let value = content.split_once("charset")?.1.trim_start().strip_prefix('=')?;
            value.split(['"', '\'', ';', ' ']).find(|label| !label.is_empty()).map(str::to_owned)
        })?;
        // The HTML standard prescribes this substitution.
        Some(label.replace("x-user-defined", "windows-1252"))
    })
}

pub fn has_entities(text: &str) -> bool {
    memchr::memchr_iter(b'&', text.as_bytes()).any(|offset| {
        let name = &text.as_bytes()[offset + 1..];
        let length = name.iter().take(10).take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'#').count();
        length >= 2 && name.get(length) == Some(&b';')
    })
}

pub fn decode_entities(text: &str) -> String {
    let mut segments = text.split('&');
    let mut decoded = String::with_capacity(text.len());
    decoded.push_str(segments.next().unwrap_or_default());
    for segment in segments {
        // The tokenizer is slow, so only the entity name is passed to it.
        let name_length =
            segment.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || b"#;".contains(&byte)).count();
        for token in Tokenizer::new(&format!("&{}", &segment[..name_length])).flatten() {
            if let Token::String(string) = token {
                decoded.push_str(&String::from_utf8_lossy(&string));
            }
        }
        decoded.push_str(&segment[name_length..]);
    }
    decoded
}

#[derive(Clone, Copy, PartialEq)]
enum TextDestination {
    Block(usize),
    Heading,
    Discarded,
}

/// The concatenated text of all containers with the same tag name and class.
#[derive(Default)]
struct TextBlock {
    text: String,
    /// Number of non-blank text runs outside links.
    text_run_count: usize,
    has_lyrics_class: bool,
    /// The class of the container or of an ancestor matches `BOILERPLATE_CLASS_PREFIXES`. Such a container may also
    /// wrap the whole page.
    is_boilerplate: bool,
}

struct OpenElement {
    name: String,
    destination: TextDestination,
    /// Source line breaks are rendered.
    is_preformatted: bool,
}

#[derive(Default)]
struct HtmlExtractor {
    is_full_document: bool,
    /// Source line breaks are preserved, because the document has no `<br>`.
    preserves_line_breaks: bool,
    blocks: Vec<TextBlock>,
    block_indices: HashMap<(String, bool), usize>,
    open_elements: Vec<OpenElement>,
    in_link: bool,
    has_error_title: bool,
}

pub fn extract_text(text: &str) -> Result<String, Reason> {
    let mut extractor = HtmlExtractor {
        is_full_document: iter_tag_names(text).any(|name| contains_ignoring_case(PAGE_TAGS, name)),
        preserves_line_breaks: !iter_tag_names(text).any(|name| name.eq_ignore_ascii_case("br")),
        blocks: vec![TextBlock::default()],
        ..HtmlExtractor::default()
    };
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    for token in Tokenizer::new_with_emitter(text, emitter).flatten() {
        match token {
            Token::StartTag(tag) => extractor.process_start_tag(&tag),
            Token::EndTag(tag) => extractor.process_end_tag(&String::from_utf8_lossy(&tag.name)),
            Token::String(string) => extractor.process_text(&String::from_utf8_lossy(&string)),
            _ => {}
        }
    }
    let score_block = |block: &TextBlock| {
        (block.text_run_count + block.text.len() / 200) * if block.has_lyrics_class { 4 } else { 1 }
    };
    let is_candidate =
        |block: &TextBlock| !block.is_boilerplate && block.text_run_count > usize::from(extractor.is_full_document);
    let best_block =
        extractor.blocks.into_iter().max_by_key(|block| (is_candidate(block), score_block(block))).unwrap_or_default();
    let is_song = best_block.text.lines().filter(|line| !line.trim().is_empty()).count() >= MIN_SONG_LINE_COUNT;
    (!extractor.has_error_title || is_song || best_block.has_lyrics_class).ok_or(Reason::ErrorPage)?;
    Ok(best_block.text)
}

/// Returns the lowercased value of the attribute `key`.
fn get_attribute(tag: &StartTag<()>, key: &str) -> Option<String> {
    let value = tag.attributes.iter().find(|(name, _)| name.as_slice() == key.as_bytes());
    value.map(|(_, value)| String::from_utf8_lossy(value).to_lowercase())
}

/// Returns the `style` attribute without spaces.
fn get_style(tag: &StartTag<()>) -> String {
    get_attribute(tag, "style").map_or_default(|style| style.replace(' ', ""))
}

fn is_hidden(tag: &StartTag<()>) -> bool {
    let style = get_style(tag);
    // Document-level elements are often hidden only until scripts have run, so they count as visible.
    !contains_ignoring_case(PAGE_TAGS, &String::from_utf8_lossy(&tag.name))
        && (get_attribute(tag, "hidden").is_some_and(|value| value != "until-found")
            || style.contains("display:none")
            || style.contains("visibility:hidden"))
}

fn is_block(name: &str) -> bool {
    [CONTAINER_TAGS, LINE_TAGS, HEADING_TAGS].iter().any(|names| contains_ignoring_case(names, name))
}

fn is_ended_by(open_tag: &str, start_tag: &str) -> bool {
    IMPLIED_END_TAGS.iter().any(|(ended_tags, start_tags)| {
        contains_ignoring_case(ended_tags, open_tag) && contains_ignoring_case(start_tags, start_tag)
    })
}

impl HtmlExtractor {
    fn get_destination(&self) -> TextDestination {
        self.open_elements.last().map_or(TextDestination::Block(0), |element| element.destination)
    }

    /// Ensures that the current block ends with at least `min_count` line breaks. If `force` is set, appends exactly
    /// one instead.
    fn break_line(&mut self, min_count: usize, force: bool) {
        let TextDestination::Block(block_index) = self.get_destination() else { return };
        let text = &mut self.blocks[block_index].text;
        text.truncate(text.trim_end_matches([' ', '\r']).len());
        let existing_count = text.bytes().rev().take(min_count).take_while(|&byte| byte == b'\n').count();
        text.extend(std::iter::repeat_n('\n', if force { 1 } else { min_count - existing_count }));
    }

    fn process_start_tag(&mut self, tag: &StartTag<()>) {
        let name = String::from_utf8_lossy(&tag.name).into_owned();
        while self.open_elements.last().is_some_and(|element| is_ended_by(&element.name, &name)) {
            self.close_elements_from(self.open_elements.len() - 1);
        }
        let is_hidden = is_hidden(tag);
        match name.as_str() {
            _ if is_hidden => {}
            "br" => return self.break_line(1, true),
            "a" => self.in_link = true,
            name if is_block(name) => self.break_line(1, false),
            _ => {}
        }
        let style = get_style(tag);
        let preserves_line_breaks = name == "pre" || style.contains("white-space:pre");
        let destination = match self.get_destination() {
            _ if contains_ignoring_case(HEADING_TAGS, &name) => TextDestination::Heading,
            _ if is_hidden || contains_ignoring_case(NON_LYRIC_TAGS, &name) => TextDestination::Discarded,
            TextDestination::Block(parent_index) if contains_ignoring_case(CONTAINER_TAGS, &name) => {
                self.resolve_container(tag, &name, parent_index)
            }
            // Inline tags are not pushed, since unclosed ones would fill the stack.
            TextDestination::Block(_) if !preserves_line_breaks && name != "ruby" => return,
            destination => destination,
        };
        let is_preformatted =
            preserves_line_breaks || self.open_elements.last().is_some_and(|element| element.is_preformatted);
        if self.open_elements.len() < MAX_DEPTH && !tag.self_closing && !contains_ignoring_case(VOID_TAGS, &name) {
            self.open_elements.push(OpenElement { name, destination, is_preformatted });
        }
    }

    fn resolve_container(&mut self, tag: &StartTag<()>, name: &str, parent_index: usize) -> TextDestination {
        if get_attribute(tag, "data-exclude-from-selection").is_some() {
            return TextDestination::Discarded;
        }
        let marker_class = get_attribute(tag, "data-lyrics-container").map(|_| "lyrics".to_owned());
        let id = get_attribute(tag, "id");
        let class = marker_class.or_else(|| get_attribute(tag, "class")).or_else(|| id.clone()).unwrap_or_default();
        let has_lyrics_class = class.contains("lyric") || id.is_some_and(|id| id.contains("lyric"));
        let in_boilerplate = self.blocks[parent_index].is_boilerplate;
        let is_boilerplate = match has_lyrics_class {
            true => in_boilerplate && BOILERPLATE_CLASS_PREFIXES.iter().any(|word| class.contains(word)),
            false => in_boilerplate || BOILERPLATE_CLASS_PREFIXES.iter().any(|prefix| class.starts_with(prefix)),
        };
        if is_boilerplate == in_boilerplate
            && (!self.is_full_document || SECTION_CLASS_KEYWORDS.iter().any(|keyword| class.contains(keyword)))
        {
            return TextDestination::Block(parent_index);
        }
        let block_key = if class.is_empty() { format!("{parent_index}>{name}") } else { format!("{name}.{class}") };
        let has_lyrics_class = has_lyrics_class || class.is_empty() && self.blocks[parent_index].has_lyrics_class;
        TextDestination::Block(*self.block_indices.entry((block_key, is_boilerplate)).or_insert_with(|| {
            self.blocks.push(TextBlock { has_lyrics_class, is_boilerplate, ..TextBlock::default() });
            self.blocks.len() - 1
        }))
    }

    fn process_end_tag(&mut self, name: &str) {
        // Any heading end tag closes any open heading.
        let is_ended = |element: &OpenElement| {
            element.name == name
                || contains_ignoring_case(HEADING_TAGS, name) && contains_ignoring_case(HEADING_TAGS, &element.name)
        };
        if let Some(depth) = self.open_elements.iter().rposition(is_ended) {
            self.close_elements_from(depth);
        }
        match name {
            "br" => self.break_line(1, true),
            "p" => self.break_line(2, false),
            "a" => self.in_link = false,
            _ if contains_ignoring_case(LINE_TAGS, name) => self.break_line(1, false),
            _ => {}
        }
    }

    fn close_elements_from(&mut self, depth: usize) {
        if is_block(&self.open_elements[depth].name) {
            self.break_line(1, false);
        }
        self.open_elements.truncate(depth);
    }

    fn process_text(&mut self, text: &str) {
        match self.get_destination() {
            TextDestination::Heading => self.has_error_title |= error_pages::is_error_title(text),
            TextDestination::Discarded => {}
            TextDestination::Block(block_index) => {
                let is_preformatted = self.open_elements.last().is_some_and(|element| element.is_preformatted);
                let block = &mut self.blocks[block_index];
                let is_layout = text.trim().is_empty() && block.text.ends_with('\n');
                if !self.in_link {
                    block.text_run_count += text.lines().filter(|line| !line.trim().is_empty()).count();
                }
                if is_preformatted || self.preserves_line_breaks && !is_layout {
                    return block.text.push_str(text);
                }
                for c in text.chars() {
                    if !c.is_ascii_whitespace() {
                        block.text.push(c);
                    } else if !block.text.ends_with([' ', '\n', '\r']) {
                        // A source line break is a space in a full document, but a fragment may mix line breaks with
                        // `<br>`.
                        block.text.push(if c == '\n' && !self.is_full_document { '\r' } else { ' ' });
                    }
                }
            }
        }
    }
}
