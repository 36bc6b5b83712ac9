//! Rejects an oversized Parquet page before the library allocates memory for it.

use std::fs::File;
use std::io;
use std::io::{BufRead, BufReader, Read};

use bytes::Bytes;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};

use crate::input::limits::can_allocate;

/// Most writers make pages of 1 MB, and DuckDB of up to 100 MB.
pub const MAX_PAGE_BYTES: u64 = 128 << 20;

/// The library reads each page's header through `get_read`, and all else through `get_bytes`.
pub struct PageLimitedFile(pub File);

impl Length for PageLimitedFile {
    fn len(&self) -> u64 {
        self.0.len()
    }
}

impl ChunkReader for PageLimitedFile {
    type T = PageHeaderReader;

    fn get_read(&self, start: u64) -> Result<PageHeaderReader> {
        Ok(PageHeaderReader { reader: self.0.get_read(start)?, is_checked: false })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        check_page_size(length as u64).map_err(|error| ParquetError::General(error.to_string()))?;
        self.0.get_bytes(start, length)
    }
}

pub struct PageHeaderReader {
    reader: BufReader<File>,
    is_checked: bool,
}

impl Read for PageHeaderReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !std::mem::replace(&mut self.is_checked, true) {
            parse_uncompressed_size(self.reader.fill_buf()?).map_or(Ok(()), check_page_size)?;
        }
        self.reader.read(buffer)
    }
}

/// Parses a Thrift compact page header, whose first two `i32` fields are the page type and the uncompressed size.
fn parse_uncompressed_size(header: &[u8]) -> Option<u64> {
    const NEXT_FIELD_IS_I32: u8 = 0x15;
    let [NEXT_FIELD_IS_I32, 0..=6, NEXT_FIELD_IS_I32, varint @ ..] = header else { return None };
    let last_index = varint.iter().take(5).position(|byte| byte & 0x80 == 0)?;
    let zigzag = varint[..=last_index].iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f));
    Some(zigzag >> 1)
}

fn check_page_size(byte_count: u64) -> io::Result<()> {
    let megabytes = byte_count >> 20;
    if byte_count > MAX_PAGE_BYTES {
        return Err(io::Error::other(format!(
            "a page of {megabytes} MB exceeds the limit of {} MB",
            MAX_PAGE_BYTES >> 20
        )));
    }
    if !can_allocate(byte_count) {
        return Err(io::Error::other(format!("there is not enough memory for a page of {megabytes} MB")));
    }
    Ok(())
}
