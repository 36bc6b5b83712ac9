//! Byte-level input: buffering, decompression, archives and detection of unsupported formats.

mod archive;
mod buffered_input;
mod compression;
pub mod document;
pub mod unsupported_formats;

pub use archive::{ArchiveMember, ArchiveReader, ZIP_MAGIC};
pub use buffered_input::{
    BufferedInput, CHUNK_BYTES, check_input_is_not_stdout, format_input_name, get_file_stem, has_extension,
    is_standard_input, map_read_error,
};
pub use compression::{BoxedReader, COMPRESSION_EXTENSIONS};
