//! Reads the text of Word (docx) and OpenDocument (odt) packages, which are ZIP archives of XML parts.

use std::io::{Read, Seek};
use std::path::Path;

use zip::ZipArchive;

use super::buffered_input::{format_input_name, map_read_error};
use crate::base::decode;
use crate::text::formats::office;
use crate::{Error, Result};

/// The main parts of packages that have no relationships.
const DEFAULT_MAIN_PARTS: [&str; 2] = ["word/document.xml", "content.xml"];
const MAX_MAIN_PART_BYTES: u64 = 8 << 20;
/// The limit of the styles and the relationships.
const MAX_OTHER_PART_BYTES: u64 = 2 << 20;

/// Returns the text of a docx or odt file, or `None` for any other archive.
pub fn read_document(archive: impl Read + Seek, path: &Path) -> Result<Option<String>> {
    let Ok(archive) = ZipArchive::new(archive) else { return Ok(None) };
    let mut package = DocumentPackage { archive, path };
    let main_part = package.find_related_part("", "officeDocument")?;
    let mut candidates = main_part.as_deref().into_iter().chain(DEFAULT_MAIN_PARTS);
    let Some(main_part) = candidates.find(|name| package.archive.index_for_name(name).is_some()) else {
        return Ok(None);
    };
    // Workbooks, slides and drawings have a main part too.
    let is_text_document = |xml: &String| xml.contains("wordprocessingml") || xml.contains(":text>");
    let Some(document_xml) = package.read_part(main_part, MAX_MAIN_PART_BYTES)?.filter(is_text_document) else {
        return Ok(None);
    };
    let styles_part = package.find_related_part(main_part, "styles")?;
    let styles_xml = styles_part.map(|name| package.read_part(&name, MAX_OTHER_PART_BYTES)).transpose()?.flatten();
    let text = office::extract_styled_text(&document_xml, styles_xml.as_deref()).map_err(|_| {
        let problem = "the document's XML is not well-formed, has a DTD, or exceeds a size or nesting limit";
        Error::invalid_input(format_input_name(path), problem, "save the lyrics as plain text")
    })?;
    Ok(Some(text))
}

struct DocumentPackage<'a, R> {
    archive: ZipArchive<R>,
    path: &'a Path,
}

impl<R: Read + Seek> DocumentPackage<'_, R> {
    fn read_part(&mut self, name: &str, max_bytes: u64) -> Result<Option<String>> {
        let Ok(part) = self.archive.by_name(name) else { return Ok(None) };
        let mut bytes = Vec::new();
        part.take(max_bytes + 1).read_to_end(&mut bytes).map_err(map_read_error(self.path))?;
        if bytes.len() as u64 > max_bytes {
            let problem =
                format!("the uncompressed part `{}` exceeds the limit of {} MiB", name.escape_debug(), max_bytes >> 20);
            return Err(Error::invalid_input(
                format_input_name(self.path),
                problem,
                "save each song in a separate file",
            ));
        }
        Ok(Some(decode::decode_text(&bytes, None).into_owned()))
    }

    /// Returns the name of the part that `source_part` refers to with a relationship of type `kind`. An empty
    /// `source_part` is the package itself.
    fn find_related_part(&mut self, source_part: &str, kind: &str) -> Result<Option<String>> {
        let (directory, file_name) = source_part.split_at(source_part.rfind('/').map_or(0, |offset| offset + 1));
        let relationships_xml = self.read_part(&format!("{directory}_rels/{file_name}.rels"), MAX_OTHER_PART_BYTES)?;
        let target = relationships_xml.and_then(|xml| office::find_relationship_target(&xml, kind));
        Ok(target.map(|target| {
            target.strip_prefix('/').map_or_else(|| format!("{directory}{}", target.trim_prefix("./")), str::to_owned)
        }))
    }
}
