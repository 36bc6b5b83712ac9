//! The on-disk cache of lookups. Each has its own file, so that an interrupted run loses nothing and concurrent runs
//! need no lock.
//!
//! A file is the CRC-32 of its JSON on the first line, then the JSON array `[key, result]`.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use super::response::FetchedLyrics;
use crate::base::files::{create_private_directory, write_atomically};
use crate::{Error, Result};

/// Users add lyrics to the server, so a miss expires. Lyrics do not.
const MISS_TIME_TO_LIVE: Duration = Duration::from_secs(14 * 24 * 60 * 60);

pub struct LookupCache {
    pub directory: PathBuf,
}

impl LookupCache {
    /// Returns `None` for a missing, corrupt or expired entry.
    pub fn read_entry(&self, key: &str) -> Option<FetchedLyrics> {
        let path = self.get_entry_path(key);
        let text = fs::read_to_string(&path).ok()?;
        let (_, json) = text.split_once('\n').filter(|(checksum, json)| *checksum == format_checksum(json))?;
        let (stored_key, result): (String, FetchedLyrics) = serde_json::from_str(json).ok()?;
        let is_expired = result == FetchedLyrics::NotFound && {
            let age = fs::metadata(&path).ok()?.modified().ok()?.elapsed();
            age.unwrap_or_else(|future_time| future_time.duration()) > MISS_TIME_TO_LIVE
        };
        (stored_key == key && !is_expired).then_some(result)
    }

    pub fn write_entry(&self, key: &str, result: &FetchedLyrics) -> Result<()> {
        let path = self.get_entry_path(key);
        create_private_directory(path.parent().unwrap_or(&self.directory)).map_err(Error::map_io(&self.directory))?;
        let json = serde_json::json!([key, result]).to_string();
        write_atomically(&path, format!("{}\n{json}", format_checksum(&json)).as_bytes())
    }

    fn get_entry_path(&self, key: &str) -> PathBuf {
        let name = format!("{:016x}", hash_key(key));
        self.directory.join(&name[14..]).join(name)
    }
}

fn format_checksum(json: &str) -> String {
    format!("{:08x}", crc32fast::hash(json.as_bytes()))
}

/// FNV-1a. The standard library's hash can change between Rust releases, which would invalidate the cache.
pub fn hash_key(key: &str) -> u64 {
    key.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
