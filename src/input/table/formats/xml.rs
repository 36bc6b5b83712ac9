//! A streaming XML reader with bounded memory, for OpenDocument spreadsheets and iTunes libraries.

use std::borrow::Cow;
use std::io::{BufReader, Read, Take};

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::input::table::rows::MAX_ROW_BYTES;

const MAX_NESTING_DEPTH: usize = 256;

pub enum XmlEvent<'a> {
    Start(BytesStart<'a>),
    End,
    /// A fragment of character data, with entities resolved.
    Text(Cow<'a, str>),
    Eof,
}

pub struct XmlReader<R> {
    reader: Reader<Take<BufReader<R>>>,
    buffer: Vec<u8>,
    depth: usize,
}

impl<R: Read> XmlReader<R> {
    pub fn new(reader: R) -> Self {
        let mut reader = Reader::from_reader(BufReader::new(reader).take(0));
        reader.config_mut().expand_empty_elements = true;
        Self { reader, buffer: Vec::new(), depth: 0 }
    }

    /// Returns the next event, or a description of the syntax error.
    pub fn read_event(&mut self) -> Result<XmlEvent<'_>, String> {
        self.buffer.clear();
        // The library buffers a whole tag or text node.
        self.reader.get_mut().set_limit(MAX_ROW_BYTES as u64);
        let event = self.reader.read_event_into(&mut self.buffer);
        if self.reader.get_ref().limit() == 0 {
            return Err(format!("a tag or a text exceeds the limit of {} MB", MAX_ROW_BYTES >> 20));
        }
        Ok(match event.map_err(|error| format!("{:.200}", error.to_string()))? {
            Event::Start(_) if self.depth == MAX_NESTING_DEPTH => {
                return Err(format!("the XML is nested more than {MAX_NESTING_DEPTH} levels deep"));
            }
            Event::Start(element) => {
                self.depth += 1;
                XmlEvent::Start(element)
            }
            Event::End(_) => {
                self.depth = self.depth.saturating_sub(1);
                XmlEvent::End
            }
            Event::Text(text) => XmlEvent::Text(text.xml10_content()),
            Event::CData(text) => XmlEvent::Text(text.xml10_content()),
            Event::GeneralRef(reference) => XmlEvent::Text(match reference.resolve_char_ref() {
                Ok(Some(character)) => character.to_string().into(),
                _ => resolve_xml_entity(&reference).unwrap_or("\u{fffd}").into(),
            }),
            Event::Eof if self.depth > 0 => return Err("the XML is truncated".into()),
            Event::Eof => XmlEvent::Eof,
            _ => XmlEvent::Text("".into()),
        })
    }

    /// Returns the start tag of the next child of the current element, or `None` at the element's end.
    pub fn read_child(&mut self) -> Result<Option<BytesStart<'static>>, String> {
        loop {
            match self.read_event()? {
                XmlEvent::Start(element) => return Ok(Some(element.into_owned())),
                XmlEvent::End | XmlEvent::Eof => return Ok(None),
                XmlEvent::Text(_) => {}
            }
        }
    }

    /// Consumes the rest of the current element, and returns its character data.
    pub fn read_text(&mut self) -> Result<String, String> {
        let (mut text, depth) = (String::new(), self.depth.max(1));
        while self.depth >= depth {
            if let XmlEvent::Text(fragment) = self.read_event()? {
                append_bounded(&mut text, &fragment);
            }
        }
        Ok(text)
    }

    pub fn skip_element(&mut self) -> Result<(), String> {
        self.read_text().map(drop)
    }
}

/// Appends `fragment` until `text` exceeds `MAX_ROW_BYTES`, which makes its row malformed.
pub fn append_bounded(text: &mut String, fragment: &str) {
    if text.len() <= MAX_ROW_BYTES {
        text.push_str(fragment);
    }
}

/// Returns the unescaped value of the attribute with the qualified `name`.
pub fn get_attribute<'a>(element: &'a BytesStart<'_>, name: &str) -> Option<Cow<'a, str>> {
    element.try_get_attribute(name).ok()??.normalized_value(XmlVersion::Implicit1_0).ok()
}
