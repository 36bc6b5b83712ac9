//! The size limit of a song, and a memory check for libraries that abort when an allocation fails.

use std::io::{self, Read, Seek, SeekFrom};

/// The size limit of one song, including markup. Saved web pages are the largest valid inputs.
pub const MAX_SONG_BYTES: usize = 2 << 20;

pub fn format_song_size_error() -> String {
    format!("the text exceeds the limit of {} MB per song", MAX_SONG_BYTES >> 20)
}

/// Whether there is memory for `byte_count` bytes, and for the copies that a library makes while it decodes them.
pub fn can_allocate(byte_count: u64) -> bool {
    const COPY_COUNT: u64 = 3;
    const MIN_CHECKED_BYTES: u64 = 4 << 20;
    let mut probe = Vec::<u8>::new();
    let is_reserved = byte_count < MIN_CHECKED_BYTES
        || usize::try_from(byte_count.saturating_mul(COPY_COUNT))
            .is_ok_and(|length| probe.try_reserve_exact(length).is_ok());
    // The optimiser may otherwise remove the unused allocation, and assume that it succeeded.
    std::hint::black_box(&probe);
    is_reserved
}

/// A reader for a library that keeps what it reads. It fails before the library would run out of memory.
pub struct MemoryCheckedReader<R> {
    reader: R,
    byte_count: u64,
    pub is_out_of_memory: bool,
}

impl<R> MemoryCheckedReader<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, byte_count: 0, is_out_of_memory: false }
    }
}

impl<R: Read> Read for MemoryCheckedReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const CHECK_INTERVAL_BYTES: u64 = 4 << 20;
        let (previous_count, length) = (self.byte_count, self.reader.read(buffer)?);
        self.byte_count += length as u64;
        self.is_out_of_memory |= self.byte_count / CHECK_INTERVAL_BYTES > previous_count / CHECK_INTERVAL_BYTES
            && !can_allocate(self.byte_count);
        if self.is_out_of_memory { Err(io::ErrorKind::OutOfMemory.into()) } else { Ok(length) }
    }
}

impl<R: Seek> Seek for MemoryCheckedReader<R> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.reader.seek(position)
    }

    // The default implementation seeks, which discards a `BufReader`'s buffer.
    fn stream_position(&mut self) -> io::Result<u64> {
        self.reader.stream_position()
    }
}
