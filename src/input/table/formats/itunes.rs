//! Reads the tracks of an iTunes or Apple Music library, which is an XML property list without lyrics.

use super::xml::XmlReader;
use crate::Result;
use crate::error::Setting;
use crate::input::bytes::{BoxedReader, BufferedInput, CHUNK_BYTES};
use crate::input::table::rows::{
    ChunkBuilder, ChunkSource, ExpectedColumns, RawTable, RecordChunk, RowError, TableOpenRequest,
};
use crate::song::FieldKind;
use crate::text::formats::get_root_name;

/// The track keys that become columns.
#[rustfmt::skip]
const COLUMN_NAMES: [&str; 11] = [
    "Track ID", "Name", "Artist", "Album Artist", "Album", "Genre", "Total Time", "Year", "Composer", "Persistent ID",
    "Location",
];
/// The `plist` element follows the XML declaration and the document type.
const PROLOGUE_BYTES: usize = 4096;

pub fn matches_first_line(line: &[u8], _: &ExpectedColumns<'_>) -> bool {
    line.starts_with(b"<")
        && get_root_name(&String::from_utf8_lossy(&line[..line.len().min(PROLOGUE_BYTES)])) == Some("plist")
}

pub fn open_itunes_library(input: &mut BufferedInput, request: &TableOpenRequest<'_>) -> Result<Vec<RawTable>> {
    if input.bytes.starts_with(b"<") {
        input.fill_to(CHUNK_BYTES);
    }
    if !matches_first_line(&input.bytes, request.expected_columns) {
        return Ok(Vec::new());
    }
    let mut reader = XmlReader::new(std::mem::take(input).into_reader());
    let hint = "in iTunes or Music, choose File > Library > Export Library";
    let has_tracks = seek_tracks(&mut reader)
        .map_err(|cause| request.make_error(format!("the property list cannot be read ({cause})"), hint))?;
    if !has_tracks {
        return Err(request.make_error("the property list has no `Tracks` key, so it is not an iTunes library", hint));
    }
    if request.expected_columns.expects_songs() && !request.expected_columns.allows_missing_lyrics {
        let hint = format!("fetch them with {}, or pass the music directory", Setting("fetch_lyrics"));
        return Err(request.make_error("an iTunes library contains no lyrics", &hint));
    }
    let rows = TrackRows { reader, row_count: 0, is_finished: false };
    Ok(vec![RawTable::from_cell_source(COLUMN_NAMES.map(String::from).into(), rows)])
}

/// Advances into the dictionary under the `Tracks` key. Returns false if there is none.
fn seek_tracks(reader: &mut XmlReader<BoxedReader>) -> Result<bool, String> {
    // Enter `plist` and its root dictionary.
    if reader.read_child()?.is_none() || reader.read_child()?.is_none() {
        return Ok(false);
    }
    while let Some(key) = read_key(reader)? {
        if key == "Tracks" {
            return Ok(true);
        }
        reader.skip_element()?;
    }
    Ok(false)
}

/// Reads the next key of a dictionary, and enters the element of its value.
fn read_key(reader: &mut XmlReader<BoxedReader>) -> Result<Option<String>, String> {
    if reader.read_child()?.is_none() {
        return Ok(None);
    }
    let key = reader.read_text()?;
    Ok(reader.read_child()?.map(|_| key))
}

struct TrackRows {
    reader: XmlReader<BoxedReader>,
    row_count: u64,
    is_finished: bool,
}

impl TrackRows {
    /// Returns false after the last track.
    fn read_track(&mut self, builder: &mut ChunkBuilder) -> Result<bool, String> {
        if read_key(&mut self.reader)?.is_none() {
            return Ok(false);
        }
        while let Some(key) = read_key(&mut self.reader)? {
            let value = self.reader.read_text()?;
            if let Some(column) = COLUMN_NAMES.iter().position(|name| *name == key) {
                builder.set_cell(column, FieldKind::Text, &value);
            }
        }
        self.row_count += 1;
        builder.end_row(self.row_count);
        Ok(true)
    }
}

impl ChunkSource for TrackRows {
    fn next_chunk(&mut self) -> Option<RecordChunk> {
        let mut builder = ChunkBuilder::new(COLUMN_NAMES.len());
        while !self.is_finished && !builder.is_full() {
            let result = self.read_track(&mut builder);
            self.is_finished = result != Ok(true);
            if let Err(cause) = result {
                let error = RowError(format!("reading stopped here ({cause})"), "export the library again");
                builder.fail_row(self.row_count + 1, error);
            }
        }
        builder.into_chunk()
    }
}
