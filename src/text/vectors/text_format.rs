//! The text format of word vectors: one word and its components per line. word2vec and fastText files start with a
//! header of the word count and the dimension; GloVe files do not.

use std::collections::hash_map::Entry;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::Compression;
use flate2::bufread::{GzEncoder, MultiGzDecoder};
use foldhash::HashMap;
use rayon::prelude::*;
use unicode_normalization::UnicodeNormalization;

use super::{MAX_DIMENSION, WordVectors};
use crate::base::decode;
use crate::base::output_file::OutputFile;
use crate::text::tokens::normalise_word;
use crate::{Error, Result};

/// Number of bytes parsed per block, which is also the maximum line length.
const BLOCK_BYTES: usize = 4 << 20;
const TEXT_FORMAT_HINT: &str = "use vectors in word2vec's text format, GloVe's, or fastText's .vec";

/// Writes `vectors` in the word2vec text format, gzip-compressed if the name of `file` ends in `.gz`.
pub fn write_vectors(vectors: &WordVectors, file: &OutputFile) -> Result<()> {
    let (path, text) = (file.get_path(), to_bytes(vectors));
    if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
        return file.write(&text);
    }
    let mut compressed = Vec::new();
    GzEncoder::new(&text[..], Compression::new(2)).read_to_end(&mut compressed).map_err(Error::map_io(path))?;
    file.write(&compressed)
}

/// Serialises `vectors` with enough digits for an exact round trip.
fn to_bytes(vectors: &WordVectors) -> Vec<u8> {
    let format_line = |index| {
        let mut line = Vec::with_capacity(16 * vectors.dimension());
        line.extend(vectors.words().get(index).as_bytes());
        for value in vectors.get_row(index) {
            line.push(b' ');
            serde_json::to_writer(&mut line, value).expect("writing to a Vec cannot fail");
        }
        line
    };
    let lines: Vec<Vec<u8>> = (0..vectors.words().len()).into_par_iter().map(format_line).collect();
    let mut bytes = format!("{} {}\n", lines.len(), vectors.dimension()).into_bytes();
    for line in lines {
        bytes.extend(line);
        bytes.push(b'\n');
    }
    bytes
}

/// Normalises a word from a vector file or a query in the same way as lyric tokens.
pub fn normalise_vector_word(word: &str) -> String {
    if word.is_ascii() {
        normalise_word(word)
    } else {
        normalise_word(&word.replace('’', "'").nfc().collect::<String>())
    }
}

/// Reads up to `max_word_count` distinct words from a plain or gzip-compressed file.
///
/// Among words that differ only in case, the lowercase one is kept, or else the first.
pub fn read_vectors(path: &Path, max_word_count: usize) -> Result<WordVectors> {
    let mut input = open_decoded(path).map_err(Error::map_io(path))?;
    let mut reader = VectorFileReader {
        path,
        max_word_count,
        line_count: 0,
        shape: None,
        accumulator: VectorAccumulator::default(),
    };
    let mut block = Vec::new();
    loop {
        let remaining_bytes = (BLOCK_BYTES - block.len()) as u64;
        input.by_ref().take(remaining_bytes).read_to_end(&mut block).map_err(Error::map_io(path))?;
        let is_last = block.len() < BLOCK_BYTES;
        let end = if is_last { Some(block.len()) } else { memchr::memrchr(b'\n', &block) };
        let end = end.ok_or_else(|| {
            reader.make_line_error(
                reader.line_count + 1,
                "the line length exceeds the limit of 4 MiB",
                TEXT_FORMAT_HINT,
            )
        })?;
        reader.parse_block(&block[..end])?;
        if is_last || reader.is_full() {
            return reader.finish();
        }
        block.drain(..=end);
    }
}

/// Whether `path` has the format of [`write_vectors`]. The header alone is insufficient, since lyrics and count tables
/// may also start with two integers.
pub fn is_word2vec_file(path: &Path) -> bool {
    const CHECKED_WORD_COUNT: usize = 1000;
    has_header(path)
        && read_vectors(path, CHECKED_WORD_COUNT)
            .is_ok_and(|vectors| vectors.rows.iter().any(|value| value.fract() != 0.0))
}

fn has_header(path: &Path) -> bool {
    let mut line = String::new();
    let is_read = open_decoded(path).and_then(|file| BufReader::new(file.take(64)).read_line(&mut line)).is_ok();
    is_read
        && line.trim_end().split_once(' ').is_some_and(|(word_count, dimension)| {
            [word_count, dimension].iter().all(|part| part.parse::<usize>().is_ok())
        })
}

fn open_decoded(path: &Path) -> io::Result<impl Read> {
    let mut file = BufReader::new(File::open(path)?);
    let is_gzip = file.fill_buf()?.starts_with(&[0x1f, 0x8b]);
    let bytes: Box<dyn Read> = if is_gzip { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
}

#[derive(Clone, Copy)]
struct MatrixShape {
    /// The word count in the header, if there is one.
    declared_word_count: Option<usize>,
    dimension: usize,
}

struct ParsedVector {
    word: String,
    /// Whether the word was already normalised in the file.
    is_normalised: bool,
    values: Vec<f32>,
}

#[derive(Default)]
struct VectorAccumulator {
    vector_line_count: usize,
    /// Maps each word to its row index and its `is_normalised` flag.
    row_indices: HashMap<String, (usize, bool)>,
    rows: Vec<f32>,
}

impl VectorAccumulator {
    fn add_vector(&mut self, ParsedVector { word, is_normalised, values }: ParsedVector) {
        let next_index = self.row_indices.len();
        match self.row_indices.entry(word) {
            Entry::Vacant(entry) => {
                entry.insert((next_index, is_normalised));
                self.rows.extend(values);
            }
            Entry::Occupied(mut entry) if is_normalised && !entry.get().1 => {
                entry.get_mut().1 = true;
                self.rows[entry.get().0 * values.len()..][..values.len()].copy_from_slice(&values);
            }
            Entry::Occupied(_) => {}
        }
    }
}

struct VectorFileReader<'a> {
    path: &'a Path,
    max_word_count: usize,
    line_count: usize,
    shape: Option<MatrixShape>,
    accumulator: VectorAccumulator,
}

impl VectorFileReader<'_> {
    fn parse_block(&mut self, block: &[u8]) -> Result<()> {
        // word2vec may truncate a long word in the middle of a UTF-8 sequence.
        let text = decode::decode_utf8(block);
        let numbered = (self.line_count + 1..).zip(text.split('\n').map(str::trim_ascii));
        let mut lines: Vec<(usize, &str)> = numbered.filter(|(_, line)| !line.is_empty()).collect();
        self.line_count += memchr::memchr_iter(b'\n', block).count() + 1;
        if self.shape.is_none() {
            if block.contains(&0) {
                return Err(Error::invalid_input(
                    self.path.display(),
                    "the file is binary, not text",
                    TEXT_FORMAT_HINT,
                ));
            }
            let Some(&(line_number, first_line)) = lines.first() else { return Ok(()) };
            let shape = parse_shape(first_line)
                .map_err(|problem| self.make_line_error(line_number, &problem, TEXT_FORMAT_HINT))?;
            lines.drain(..usize::from(shape.declared_word_count.is_some()));
            self.shape = Some(shape);
        }
        let dimension = self.shape.map_or(0, |shape| shape.dimension);
        let rows: Vec<_> = lines.par_iter().map(|(_, line)| parse_vector_line(line, dimension)).collect();
        self.accumulator.vector_line_count += rows.len();
        for (row, (line_number, _)) in rows.into_iter().zip(lines) {
            match row {
                _ if self.is_full() => break,
                Ok(Some(row)) => self.accumulator.add_vector(row),
                Ok(None) => {}
                Err(problem) => {
                    let hint = "each line must be a word followed by space-separated numbers such as 0.25";
                    return Err(self.make_line_error(line_number, &problem, hint));
                }
            }
        }
        Ok(())
    }

    fn is_full(&self) -> bool {
        self.accumulator.row_indices.len() >= self.max_word_count
    }

    fn finish(self) -> Result<WordVectors> {
        let is_full = self.is_full();
        let VectorAccumulator { vector_line_count, row_indices, rows } = self.accumulator;
        let Some(shape) = self.shape.filter(|_| vector_line_count > 0) else {
            return Err(Error::invalid_input(self.path.display(), "the file contains no vectors", TEXT_FORMAT_HINT));
        };
        if let Some(declared_word_count) =
            shape.declared_word_count.filter(|&declared_word_count| declared_word_count > vector_line_count && !is_full)
        {
            let problem =
                format!("the header declares {declared_word_count} words, but the file ends after {vector_line_count}");
            return Err(Error::invalid_input(
                self.path.display(),
                problem,
                "copy the file again, or correct the header",
            ));
        }
        let mut words = vec![""; row_indices.len()];
        row_indices.iter().for_each(|(word, &(index, _))| words[index] = word);
        Ok(WordVectors::new(words.into_iter().collect(), shape.dimension, rows))
    }

    fn make_line_error(&self, line_number: usize, problem: &str, hint: &str) -> Error {
        Error::invalid_input(format_args!("{}, line {line_number}", self.path.display()), problem, hint)
    }
}

fn parse_shape(first_line: &str) -> Result<MatrixShape, String> {
    if first_line.contains('\r') {
        return Err("unsupported line ending: carriage return without line feed".into());
    }
    let fields: Vec<&str> = first_line.split_ascii_whitespace().collect();
    let shape = match fields[..] {
        [word_count, dimension] if let (Ok(word_count), Ok(dimension)) = (word_count.parse(), dimension.parse()) => {
            MatrixShape { declared_word_count: Some(word_count), dimension }
        }
        _ => MatrixShape { declared_word_count: None, dimension: fields.len().saturating_sub(1) },
    };
    match shape.dimension {
        0 => Err("expected a word followed by numbers, separated by spaces".into()),
        1..=MAX_DIMENSION => Ok(shape),
        dimension => Err(format!("dimension {dimension} exceeds the limit of {MAX_DIMENSION}")),
    }
}

fn parse_vector_line(line: &str, dimension: usize) -> Result<Option<ParsedVector>, String> {
    let mut fields = line.split_ascii_whitespace();
    let surface_form = fields.next().unwrap_or_default();
    let word = normalise_vector_word(surface_form);
    if word.is_empty() {
        return Ok(None);
    }
    let mut values = Vec::with_capacity(dimension);
    for field in fields {
        match field.parse::<f32>() {
            Ok(value) if value.abs() < 1e15 => values.push(value),
            // GloVe has a few entries with spaces, such as `. . .`, which no token can match.
            Err(_) if values.is_empty() && is_multi_word_entry(line, dimension) => return Ok(None),
            _ => return Err(format!("`{field:.40}` is not a finite number with magnitude below 1e15")),
        }
    }
    if values.len() != dimension {
        let plural_suffix = if values.len() == 1 { "" } else { "s" };
        return Err(format!(
            "`{surface_form:.40}` has {} number{plural_suffix} where {dimension} were expected",
            values.len()
        ));
    }
    Ok(Some(ParsedVector { is_normalised: word == surface_form, word, values }))
}

fn is_multi_word_entry(line: &str, dimension: usize) -> bool {
    let numbers = line.split_ascii_whitespace().rev().take_while(|field| field.parse::<f32>().is_ok());
    numbers.count() == dimension
}

#[cfg(test)]
mod tests {
    #[test]
    fn max_word_count_applies_to_distinct_words() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "9 1\n\nRain 1\nrain 2\n. . . 3\nsun 4\nsnow 5\nhail 6\n").unwrap();
        let vectors = super::read_vectors(file.path(), 3).unwrap();
        assert_eq!(vectors.words().iter().collect::<Vec<_>>(), ["rain", "sun", "snow"]);
        assert_eq!(*vectors.rows, [2.0, 4.0, 5.0]);
    }
}
