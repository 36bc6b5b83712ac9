//! TTML, timed by line or by syllable.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use roxmltree::Node;

use super::plain_text::push_collapsed;
use super::timed::{self, TimedLine};
use super::xml;
use crate::Reason;
use crate::text::timestamp::parse_timestamp;

/// Values of `ttm:role` that identify translations and sound descriptions.
const NON_LYRIC_ROLES: &[&str] = &["x-translation", "x-roman", "description", "music", "sound"];
/// Values of `tts:ruby` that identify pronunciation annotations.
const RUBY_ANNOTATIONS: &[&str] = &["text", "textContainer", "delimiter"];
/// Style references are followed to this depth. The limit also ends a cycle.
const MAX_STYLE_DEPTH: usize = 8;
const DEFAULT_FRAME_RATE: f64 = 30.0;
/// The interval after its predecessor at which an untimed line is ordered.
const UNTIMED_INTERVAL: Duration = Duration::from_nanos(1);

pub fn matches_format(text: &str) -> bool {
    xml::get_root_name(text) == Some("tt") && (text.contains("xmlns") || text.contains("<tt><"))
}

pub fn extract_text(text: &str) -> Result<String, Reason> {
    let document = xml::parse_document(text)?;
    let root = document.root_element();
    let get_rate = |name| xml::get_attribute(root, name)?.parse::<f64>().ok();
    let mut parser = TtmlParser {
        frame_rate: get_rate("frameRate").unwrap_or(DEFAULT_FRAME_RATE),
        tick_rate: get_rate("tickRate").or(get_rate("frameRate")).unwrap_or(1.0),
        has_absolute_times: root.namespaces().any(|namespace| namespace.uri().contains("apple.com/lyric-ttml")),
        ..TtmlParser::default()
    };
    let styles: Vec<Node> = document.descendants().filter(|&node| xml::get_local_name(node) == "style").collect();
    // Each pass resolves one more level of references.
    for _ in 0..MAX_STYLE_DEPTH {
        let resolve_entry = |&style| Some((xml::get_attribute(style, "id")?, parser.resolve_style(style)));
        parser.styles = styles.iter().filter_map(resolve_entry).collect();
    }
    let regions = document.descendants().filter(|&node| xml::get_local_name(node) == "region");
    parser.hidden_regions = regions
        .filter(|&region| parser.is_hidden(region))
        .filter_map(|region| xml::get_attribute(region, "id"))
        .collect();
    if let Some(body) = xml::find_child(root, "body") {
        parser.parse_division(body, Some(Duration::ZERO));
    }
    Ok(timed::to_plain_text(parser.lines))
}

/// The style properties that affect which text is displayed.
#[derive(Clone, Copy, Default)]
struct TtmlStyle<'a> {
    display: Option<&'a str>,
    visibility: Option<&'a str>,
    ruby: Option<&'a str>,
}

#[derive(Default)]
struct TtmlParser<'a> {
    frame_rate: f64,
    tick_rate: f64,
    /// In Apple Music's dialect, a time is not relative to that of the parent element.
    has_absolute_times: bool,
    styles: HashMap<&'a str, TtmlStyle<'a>>,
    hidden_regions: HashSet<&'a str>,
    /// The start of the previous line or timed division.
    previous_start: Duration,
    lines: Vec<TimedLine>,
}

fn has_role(node: Node, roles: &[&str]) -> bool {
    xml::get_attribute(node, "role").is_some_and(|list| list.split_whitespace().any(|role| roles.contains(&role)))
}

impl<'a> TtmlParser<'a> {
    /// An inline property overrides the referenced styles, and a later reference overrides an earlier one.
    fn resolve_style(&self, node: Node<'a, '_>) -> TtmlStyle<'a> {
        let [display, visibility, ruby] = ["display", "visibility", "ruby"].map(|name| xml::get_attribute(node, name));
        let inline = TtmlStyle { display, visibility, ruby };
        let references = xml::get_attribute(node, "style").unwrap_or_default().split_whitespace().rev();
        references.filter_map(|id| self.styles.get(id)).fold(inline, |style, referenced| TtmlStyle {
            display: style.display.or(referenced.display),
            visibility: style.visibility.or(referenced.visibility),
            ruby: style.ruby.or(referenced.ruby),
        })
    }

    /// Whether `node` is never shown. An animation may reveal it, and a descendant may override its visibility.
    fn is_hidden(&self, node: Node<'a, '_>) -> bool {
        let style = self.resolve_style(node);
        let sets_display =
            |child: Node| xml::get_local_name(child) == "set" && xml::get_attribute(child, "display").is_some();
        let may_be_visible = |node: Node<'a, '_>| {
            node.has_attribute("animate") || self.resolve_style(node).visibility == Some("visible")
        };
        (style.display == Some("none") && !node.has_attribute("animate") && !node.children().any(sets_display))
            || (style.visibility == Some("hidden") && !node.descendants().any(may_be_visible))
    }

    fn is_non_lyric(&self, node: Node<'a, '_>) -> bool {
        self.is_hidden(node)
            || node.attribute("region").is_some_and(|id| self.hidden_regions.contains(id))
            || self.resolve_style(node).ruby.is_some_and(|ruby| RUBY_ANNOTATIONS.contains(&ruby))
            || has_role(node, NON_LYRIC_ROLES) && !has_role(node, &["lyrics"])
    }

    /// Parses the `begin` of `node`: a clock time, optionally with frames, or a number with a metric.
    fn parse_begin(&self, node: Node) -> Option<Duration> {
        let begin = node.attribute("begin")?.trim();
        let (time, count, seconds_per_unit) = match begin.rsplit_once(':') {
            Some((clock, frames)) if clock.matches(':').count() == 2 => (clock, frames, 1.0 / self.frame_rate),
            Some(_) => (begin, "0", 0.0),
            None => {
                let count = begin.trim_end_matches(char::is_alphabetic);
                let seconds_per_unit = match &begin[count.len()..] {
                    "h" => 3600.0,
                    "m" => 60.0,
                    "ms" => 0.001,
                    "f" => 1.0 / self.frame_rate,
                    "t" => 1.0 / self.tick_rate,
                    _ => 1.0,
                };
                ("0", count, seconds_per_unit)
            }
        };
        let offset = Duration::try_from_secs_f64(count.parse::<f64>().ok()? * seconds_per_unit).ok()?;
        parse_timestamp(time)?.checked_add(offset)
    }

    /// Times are relative to `parent_start`. It is `None` in a `seq` container, where document order is time order.
    fn parse_division(&mut self, division: Node<'a, '_>, parent_start: Option<Duration>) {
        let own_start = parent_start.zip(self.parse_begin(division)).map(|(start, begin)| start.saturating_add(begin));
        self.previous_start = own_start.unwrap_or(self.previous_start);
        let start = own_start
            .filter(|_| !self.has_absolute_times)
            .or(parent_start)
            .filter(|_| division.attribute("timeContainer") != Some("seq"));
        let first_line_index = self.lines.len();
        for node in division.children() {
            match xml::get_local_name(node) {
                _ if self.is_non_lyric(node) => {}
                "div" => self.parse_division(node, start),
                "p" => self.parse_paragraph(node, start),
                _ => {}
            }
        }
        // A blank line after the last line ends the stanza.
        if let Some(last_start) = self.lines[first_line_index..].iter().map(|line| line.start).max() {
            self.previous_start = last_start;
            self.push_line(None, String::new());
        }
    }

    fn parse_paragraph(&mut self, paragraph: Node<'a, '_>, parent_start: Option<Duration>) {
        // A paragraph that is timed only by word starts with its first word.
        let begin = paragraph.descendants().find_map(|node| self.parse_begin(node));
        // The default begin is 0, but a paragraph with no timing at all keeps its position.
        let begin =
            begin.or(["end", "dur"].iter().any(|name| paragraph.has_attribute(*name)).then_some(Duration::ZERO));
        let space = paragraph.ancestors().find_map(|node| xml::get_attribute(node, "space"));
        let mut words = String::new();
        self.append_node_text(paragraph, space == Some("preserve"), &mut words);
        self.push_line(parent_start.zip(begin).map(|(start, begin)| start.saturating_add(begin)), words);
    }

    fn push_line(&mut self, start: Option<Duration>, words: String) {
        self.previous_start = start.unwrap_or(self.previous_start.saturating_add(UNTIMED_INTERVAL));
        self.lines.push(TimedLine { start: self.previous_start, words });
    }

    fn append_node_text(&self, parent: Node<'a, '_>, preserves_space: bool, words: &mut String) {
        let preserves_space = xml::get_attribute(parent, "space").map_or(preserves_space, |space| space == "preserve");
        let is_ruby_container = matches!(self.resolve_style(parent).ruby, Some("container" | "baseContainer"));
        for node in parent.children() {
            match (xml::get_text(node), xml::get_local_name(node)) {
                (Some(_), _) if is_ruby_container => {}
                (Some(text), _) if preserves_space => words.push_str(text),
                (Some(text), _) => push_collapsed(words, text),
                (_, "br") => words.push('\n'),
                (_, "span") if !self.is_non_lyric(node) => {
                    if has_role(node, &["x-bg"]) {
                        push_collapsed(words, " ");
                    }
                    self.append_node_text(node, preserves_space, words);
                }
                _ => {}
            }
        }
    }
}
