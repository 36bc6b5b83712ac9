//! Buffered, decompressed input from a file or standard input, and helpers for input paths.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::io::{BufReader, Cursor, Read, Seek};
use std::path::Path;
use std::sync::Arc;

use super::compression;
use super::compression::{BoxedReader, COMPRESSION_FORMATS, MAX_WINDOW_KB};
use crate::base::decode::{DecodingReader, Encoding};
use crate::base::output_file::OutputFile;
use crate::{Error, Result};

/// The size of one read, and therefore the typical size of a batch.
pub const CHUNK_BYTES: usize = 128 << 10;
/// The size limit for piped or compressed input that is copied to disk for random access.
const MAX_COPIED_BYTES: u64 = 4 << 30;

pub struct BufferedInput {
    reader: BoxedReader,
    /// The underlying file, if it is neither compressed nor transcoded.
    file: Option<Arc<File>>,
    pub bytes: Vec<u8>,
    /// No more input follows `bytes`.
    pub is_eof: bool,
    /// The error that ended the input, if any.
    pub read_error: Option<io::Error>,
}

impl Default for BufferedInput {
    fn default() -> Self {
        Self { is_eof: true, ..Self::new(Box::new(io::empty())) }
    }
}

impl BufferedInput {
    fn new(reader: BoxedReader) -> Self {
        Self { reader, file: None, bytes: Vec::new(), is_eof: false, read_error: None }
    }

    /// `-` is standard input.
    pub fn open(path: &Path) -> Result<Self> {
        if is_standard_input(path) {
            return Self::from_reader(Box::new(io::stdin()), path);
        }
        let file = Arc::new(File::open(path).map_err(Error::map_io(path))?);
        Self { file: Some(file.clone()), ..Self::new(Box::new(file)) }.into_decompressed(path)
    }

    /// `path` is used only in error messages.
    pub fn from_reader(reader: BoxedReader, path: &Path) -> Result<Self> {
        Self::new(reader).into_decompressed(path)
    }

    fn into_decompressed(mut self, path: &Path) -> Result<Self> {
        if let Some(compression) = COMPRESSION_FORMATS.iter().find(|compression| self.starts_with(compression.magic)) {
            let compressed = BufReader::with_capacity(CHUNK_BYTES / 2, self.into_reader());
            self = Self::new((compression.create_decoder)(compressed).map_err(map_read_error(path))?);
            self.fill_buffer();
        }
        self.read_error.take().map(map_read_error(path)).map_or(Ok(self), Err)
    }

    /// Transcodes the input to UTF-8.
    pub fn into_utf8(self, encoding: Option<&'static Encoding>) -> Self {
        Self::new(Box::new(DecodingReader::new(self.into_reader(), encoding)))
    }

    /// Whether the input starts with `magic`. Reads only until the result is known.
    pub fn starts_with(&mut self, magic: &[u8]) -> bool {
        while self.bytes.len() < magic.len() && magic.starts_with(&self.bytes) && self.fill_buffer() {}
        self.bytes.starts_with(magic)
    }

    /// Appends the result of one read, so that it does not block on a pipe for more. Returns false at end of input.
    pub fn fill_buffer(&mut self) -> bool {
        let old_length = self.bytes.len();
        // The first read is small because page faults dominate the cost of reading a small file.
        let read_size = if self.bytes.capacity() <= CHUNK_BYTES / 8 && old_length < CHUNK_BYTES / 16 {
            CHUNK_BYTES / 16
        } else {
            CHUNK_BYTES
        };
        while !self.is_eof && self.bytes.len() == old_length {
            self.bytes.resize(old_length + read_size, 0);
            let result = self.reader.read(&mut self.bytes[old_length..]);
            self.bytes.truncate(old_length + *result.as_ref().unwrap_or(&0));
            match result {
                Ok(byte_count) => self.is_eof = byte_count == 0,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => (self.is_eof, self.read_error) = (true, Some(error)),
            }
        }
        self.bytes.len() > old_length
    }

    /// Reads until `length` bytes are buffered or the input ends.
    pub fn fill_to(&mut self, length: usize) {
        while self.bytes.len() < length && self.fill_buffer() {}
    }

    /// Removes and returns the first `length` buffered bytes.
    pub fn take_prefix(&mut self, length: usize) -> Vec<u8> {
        let mut rest = Vec::with_capacity(self.bytes.len() - length + if self.is_eof { 0 } else { CHUNK_BYTES });
        rest.extend_from_slice(&self.bytes[length..]);
        self.bytes.truncate(length);
        std::mem::replace(&mut self.bytes, rest)
    }

    /// Returns the whole input as a seekable file, for formats with a trailing index. Later reads buffer nothing more.
    pub fn as_file(&mut self, path: &Path) -> Result<File> {
        let mut rest = std::mem::replace(&mut self.reader, Box::new(io::empty()));
        let file = match self.file.take().filter(|file| file.metadata().is_ok_and(|file| file.is_file())) {
            Some(file) => file,
            None => Arc::new(copy_to_temporary_file(&mut self.bytes.as_slice().chain(&mut rest), path)?),
        };
        let mut file = self.file.insert(file).try_clone().map_err(Error::map_io(path))?;
        file.rewind().map_err(Error::map_io(path))?;
        Ok(file)
    }

    /// Returns at least the first `length` bytes, or all of a shorter input, even after [`Self::as_file`].
    pub fn into_prefix(mut self, length: usize) -> io::Result<Vec<u8>> {
        if let Some(mut file) = self.file.take().filter(|file| file.metadata().is_ok_and(|file| file.is_file())) {
            file.rewind()?;
            self = Self::new(Box::new(file));
        }
        self.fill_to(length);
        self.read_error.map_or(Ok(self.bytes), Err)
    }

    pub fn into_reader(self) -> BoxedReader {
        let rest: BoxedReader = match self.read_error {
            Some(read_error) => Box::new(FailingReader(Some(read_error))),
            // Reading a terminal again would block until a second EOF.
            None if self.is_eof => Box::new(io::empty()),
            None => self.reader,
        };
        Box::new(Cursor::new(self.bytes).chain(rest))
    }
}

struct FailingReader(Option<io::Error>);

impl Read for FailingReader {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}

/// The file is anonymous, so the system deletes it when the process exits.
fn copy_to_temporary_file(bytes: &mut dyn Read, path: &Path) -> Result<File> {
    let mut temporary_file = tempfile::tempfile().map_err(Error::map_io(&std::env::temp_dir()))?;
    if io::copy(&mut bytes.take(MAX_COPIED_BYTES), &mut temporary_file).map_err(map_read_error(path))?
        == MAX_COPIED_BYTES
    {
        let problem =
            format!("piped or compressed input in this format exceeds the limit of {} GB", MAX_COPIED_BYTES >> 30);
        return Err(Error::invalid_input(
            format_input_name(path),
            problem,
            "decompress it to a file, and pass its path",
        ));
    }
    Ok(temporary_file)
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|actual| extensions.iter().any(|expected| actual.eq_ignore_ascii_case(expected)))
}

pub fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Returns the name of `path` for error messages.
pub fn format_input_name(path: &Path) -> Cow<'_, str> {
    if is_standard_input(path) { "standard input".into() } else { path.to_string_lossy() }
}

/// Rejects an input that is also standard output, since `classify f.jsonl >> f.jsonl` would never terminate.
pub fn check_input_is_not_stdout(path: &Path) -> Result<()> {
    let hint = "redirect the output to another file";
    (!OutputFile::is_stdout(path))
        .ok_or_else(|| Error::invalid_input(format_input_name(path), "this input is also the output", hint))
}

/// Returns a `map_err` closure that distinguishes OS errors, unsupported compression and corrupt data.
pub fn map_read_error(path: &Path) -> impl Fn(io::Error) -> Error + '_ {
    move |cause| match cause.raw_os_error() {
        Some(_) => Error::map_io(path)(cause),
        None if compression::is_window_error(&cause) => Error::invalid_input(
            format_input_name(path),
            format!("the compression window exceeds the limit of {} MB or the available memory", MAX_WINDOW_KB >> 10),
            "decompress it first",
        ),
        None if cause.kind() == io::ErrorKind::Unsupported => Error::invalid_input(
            format_input_name(path),
            format!("unsupported compression or encryption ({cause})"),
            "extract it first",
        ),
        None => Error::invalid_input(
            format_input_name(path),
            format!("the file is corrupt ({cause})"),
            "copy or export it again",
        ),
    }
}

/// Returns the file name without its extension and any compression extension.
pub fn get_file_stem(path: &Path) -> Cow<'_, str> {
    let stem = path.file_stem().unwrap_or_default();
    let inner_stem =
        has_extension(path, compression::COMPRESSION_EXTENSIONS).then(|| Path::new(stem).file_stem()).flatten();
    inner_stem.unwrap_or(stem).to_string_lossy()
}
