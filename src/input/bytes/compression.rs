//! Streaming decompression of gzip, zstd, bzip2 and xz.

use std::io;
use std::io::{BufRead, BufReader, Read};

use flate2::bufread::GzDecoder;

pub type BoxedReader = Box<dyn Read + Send>;
type CompressedReader = BufReader<BoxedReader>;

pub const COMPRESSION_EXTENSIONS: &[&str] = &["gz", "zst", "zstd", "bz2", "xz"];
/// `xz -9` needs 65 MB. zstd applies the same limit by default.
pub const MAX_WINDOW_KB: u32 = 128 << 10;

pub struct CompressionFormat {
    pub magic: &'static [u8],
    pub create_decoder: fn(CompressedReader) -> io::Result<BoxedReader>,
}

pub const COMPRESSION_FORMATS: [CompressionFormat; 5] = [
    CompressionFormat {
        magic: b"\x1f\x8b",
        create_decoder: |compressed| Ok(Box::new(MultiMemberGzipDecoder(Some(GzDecoder::new(compressed))))),
    },
    CompressionFormat { magic: b"\x28\xb5\x2f\xfd", create_decoder: create_zstd_decoder },
    // `pzstd` starts with a skippable frame.
    CompressionFormat { magic: b"\x50\x2a\x4d\x18", create_decoder: create_zstd_decoder },
    CompressionFormat {
        magic: b"BZh",
        create_decoder: |compressed| Ok(Box::new(bzip2::bufread::MultiBzDecoder::new(compressed))),
    },
    CompressionFormat {
        magic: b"\xfd7zXZ\0",
        create_decoder: |compressed| Ok(Box::new(lzma_rust2::XzReader::new_mem_limit(compressed, true, MAX_WINDOW_KB))),
    },
];

/// Whether a decoder rejected the window size. zstd's errors differ only in their message.
pub fn is_window_error(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::OutOfMemory || error.to_string().contains("too much memory")
}

fn create_zstd_decoder(compressed: CompressedReader) -> io::Result<BoxedReader> {
    Ok(Box::new(zstd::Decoder::with_buffer(compressed)?))
}

/// Decodes concatenated gzip members. Skips zero padding after a member, as `gzip` does.
struct MultiMemberGzipDecoder(Option<GzDecoder<CompressedReader>>);

impl Read for MultiMemberGzipDecoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let byte_count = member.read(buffer)?;
            if byte_count > 0 || buffer.is_empty() {
                return Ok(byte_count);
            }
            let has_more = skip_zeros(member.get_mut())?;
            self.0 = self.0.take().filter(|_| has_more).map(|decoder| GzDecoder::new(decoder.into_inner()));
        }
        Ok(0)
    }
}

/// Consumes zero bytes, and returns whether more input follows.
fn skip_zeros(reader: &mut CompressedReader) -> io::Result<bool> {
    loop {
        let bytes = reader.fill_buf()?;
        match bytes.iter().take_while(|&&byte| byte == 0).count() {
            0 => return Ok(!bytes.is_empty()),
            zero_count => reader.consume(zero_count),
        }
    }
}
