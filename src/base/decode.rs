//! Character encoding detection and decoding. Each file has one encoding, which only this module selects.

use std::borrow::Cow;
use std::io;
use std::io::{Cursor, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
pub use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// Maximum number of bytes passed to the detector after the ASCII prefix. Detection is slow, and converges well within
/// this limit.
const DETECTION_SAMPLE_BYTES: usize = 64 << 10;

/// Detects the encoding of `bytes`, which is the entire input if `is_complete` and otherwise a prefix of it.
pub fn detect_encoding(bytes: &[u8], is_complete: bool) -> &'static Encoding {
    // Fast path: the detector gives the same result for valid UTF-8, about 100 times slower.
    if Encoding::utf8_valid_up_to(bytes) == bytes.len() {
        return UTF_8;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let end = bytes.len().min(Encoding::ascii_valid_up_to(bytes) + DETECTION_SAMPLE_BYTES);
    detector.feed(&bytes[..end], is_complete && end == bytes.len());
    detector.guess(None, Utf8Detection::Allow)
}

/// Decodes `bytes` using the byte order mark if present, otherwise `encoding`, otherwise the detected encoding.
pub fn decode_text<'a>(bytes: &'a [u8], encoding: Option<&'static Encoding>) -> Cow<'a, str> {
    encoding.unwrap_or_else(|| detect_encoding(bytes, true)).decode(bytes).0
}

/// Converts a chunk read from a [`DecodingReader`] to a string. Malformed sequences become U+FFFD.
pub fn decode_utf8(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode_without_bom_handling(bytes).0
}

/// Transcodes a stream to UTF-8 with the same rules as [`decode_text`]. Every detectable encoding is ASCII-compatible,
/// so detection is deferred until the first non-ASCII byte.
pub struct DecodingReader {
    reader: Box<dyn Read + Send>,
    is_encoding_known: bool,
    /// An I/O error that occurred while reading the detection sample. It is returned after the sample is consumed.
    deferred_error: Option<io::Error>,
}

impl DecodingReader {
    pub fn new(reader: Box<dyn Read + Send>, encoding: Option<&'static Encoding>) -> Self {
        let reader = match encoding {
            Some(encoding) => create_decoder(reader, encoding),
            None => reader,
        };
        Self { reader, is_encoding_known: encoding.is_some(), deferred_error: None }
    }

    /// Detects the encoding from `sample`, the first chunk with a non-ASCII byte, and wraps `reader` in a decoder.
    fn install_decoder(&mut self, mut sample: Vec<u8>) {
        let mut remaining_input = std::mem::replace(&mut self.reader, Box::new(io::empty()));
        let mut is_complete = false;
        // Valid UTF-8 is unambiguous, so do not block on more input: a process on a pipe may be waiting for output.
        if Encoding::utf8_valid_up_to(&sample) < sample.len() {
            match remaining_input.by_ref().take(DETECTION_SAMPLE_BYTES as u64).read_to_end(&mut sample) {
                Ok(byte_count) => is_complete = byte_count < DETECTION_SAMPLE_BYTES,
                Err(error) => (self.deferred_error, remaining_input) = (Some(error), Box::new(io::empty())),
            }
        }
        let encoding = detect_encoding(&sample, is_complete);
        self.reader = create_decoder(Box::new(Cursor::new(sample).chain(remaining_input)), encoding);
        self.is_encoding_known = true;
    }
}

/// Wraps `reader` in a transcoder. UTF-8 is passed through unvalidated; worker threads validate it with
/// [`decode_utf8`].
fn create_decoder(reader: Box<dyn Read + Send>, encoding: &'static Encoding) -> Box<dyn Read + Send> {
    let mut builder = DecodeReaderBytesBuilder::new();
    builder.encoding(Some(encoding).filter(|&encoding| encoding != UTF_8));
    builder.bom_override(true).strip_bom(true).utf8_passthru(true);
    // The buffer size limits the size of each read, and therefore the batch size.
    let buffer = vec![0; if encoding == UTF_8 { 1 << 10 } else { 2 * DETECTION_SAMPLE_BYTES }];
    Box::new(builder.build_with_buffer(reader, buffer).expect("the buffer is at least 4 bytes long"))
}

impl Read for DecodingReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let byte_count = self.reader.read(buffer)?;
        if !self.is_encoding_known && !buffer[..byte_count].is_ascii() {
            self.install_decoder(buffer[..byte_count].to_vec());
            return self.read(buffer);
        }
        self.deferred_error.take_if(|_| byte_count == 0).map_or(Ok(byte_count), Err)
    }
}

/// Whether `bytes`, in an ASCII-compatible encoding, is binary data. One control character or trailing NUL padding is
/// allowed.
pub fn is_binary(bytes: &[u8]) -> bool {
    let Some(last_index) = bytes.iter().rposition(|&byte| byte != 0) else { return !bytes.is_empty() };
    let prefix = &bytes[..=last_index.min(511)];
    let is_control = |byte: u8| (byte < 32) & !(9..=13).contains(&byte) & (byte != 0x1b);
    let control_count = usize::from(prefix.iter().map(|&byte| u16::from(is_control(byte))).sum::<u16>());
    (control_count > 1 && control_count * 32 > prefix.len()) || prefix.starts_with(b"%PDF-")
}
