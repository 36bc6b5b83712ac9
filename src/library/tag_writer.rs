//! Changes the genre of one audio file: write a copy, verify it, append to the journal, then rename it over the
//! original.

use std::io::Cursor;
use std::path::Path;
use std::time::Duration;

use lofty::config::{ParseOptions, ParsingMode};
use lofty::file::{AudioFile, FileType, TaggedFileExt};
use lofty::probe::Probe;

use super::container::{self, AudioContainer, ContainerError};
use super::file_checksum;
use super::file_operation::{FileAction, FileOperation, WritePrecondition};
use super::journal::{FileFingerprint, Journal, JournalEntry, StoredPath};
use super::locked_file::{LockedFile, ModificationTime};
use crate::base::files::PendingFile;
use crate::base::progress::Progress;
use crate::input::audio::{AudioFormat, AudioTags, clean_genres};
use crate::{Error, Result};

const TAG_MISMATCH: ContainerError = "the tags read back from the copy differ from the expected tags";
/// The maximum padding between a tag and the first MP3 frame.
const MAX_JUNK_BYTES: usize = 1 << 20;

/// Writes genres to files, and records each change in `journal`.
pub struct TagWriter {
    pub journal: Journal,
    pub modification_time: ModificationTime,
}

impl TagWriter {
    pub fn apply_operations(&mut self, operations: &mut [FileOperation], progress: &dyn Progress) {
        progress.start("writing", operations.iter().filter(|operation| operation.action.is_change()).count() as u64);
        for operation in operations.iter_mut().filter(|operation| operation.action.is_change()) {
            self.apply_operation(operation);
            progress.advance(1);
        }
    }

    /// Executes `operation` if its action is `Write`, and replaces the action with the result.
    pub fn apply_operation(&mut self, operation: &mut FileOperation) {
        let FileAction::Write(precondition) = operation.action else { return };
        operation.action = if self.journal.has_failed() {
            FileAction::Skipped("the run stopped")
        } else {
            self.write_genres(operation, precondition).unwrap_or_else(FileAction::Failed)
        };
    }

    /// Writes `operation.genres`, and sets `operation.old_genres` to the genres that the file had.
    fn write_genres(&mut self, operation: &mut FileOperation, precondition: WritePrecondition) -> Result<FileAction> {
        let path = &operation.path;
        let file = LockedFile::open(path)?;
        let bytes = file.read_bytes()?;
        let (format, tags, mut container) = parse_audio(&bytes, path)?;
        let genres = tags.to_stored_genres(&operation.genres);
        let planned_old_genres = std::mem::replace(&mut operation.old_genres, tags.genres.clone());
        match precondition {
            WritePrecondition::UnchangedGenres if tags.genres != planned_old_genres => {
                return Ok(FileAction::Kept("changed since"));
            }
            _ if tags.genres == genres && !(operation.is_user_edited && tags.is_predicted()) => {
                return Ok(FileAction::Kept("same genre"));
            }
            WritePrecondition::UnchangedChecksum(checksum)
                if file_checksum::compute_checksum(&mut Cursor::new(&bytes[..]), path)? != checksum =>
            {
                let problem = "not modified, because the file has changed since the plan was saved";
                return Err(Error::invalid_input(path.display(), problem, "save a new plan"));
            }
            _ => {}
        }
        let new_genres = AudioTags::format_provenance_tag(&genres);
        let provenance_tag = (!operation.is_user_edited).then_some(new_genres.as_str());
        let copied_fields = container::copy_secondary_fields(&mut container, &bytes, format);
        let fields = container.tag_format.encode_genre_fields(&genres, provenance_tag);
        let copy = write_spliced_copy(&file, format, &container, &fields, self.modification_time)?;
        verify_stream_properties(&bytes, &copy.bytes, format).map_err(make_rejection_error(path))?;
        if (&copy.tags.genres, copy.tags.provenance_tag.as_deref(), &copy.tags.lyrics)
            != (&genres, provenance_tag, &tags.lyrics)
        {
            return Err(make_rejection_error(path)(TAG_MISMATCH));
        }
        self.journal.append_entry(&JournalEntry {
            path: StoredPath::new(&file.path),
            fingerprint: Some(compute_file_fingerprint(&container, &copy.tags)),
            new_genres,
            is_user_edited: operation.is_user_edited,
            old_genres: tags.genres,
            old_provenance_tag: tags.provenance_tag,
            tag_format: container.tag_format,
            old_fields: container.get_genre_fields(),
            copied_fields: Some(copied_fields),
        })?;
        file.replace_with(copy.file).map(|()| FileAction::Written)
    }
}

/// Restores the old genres if the file still has the written genre. Returns `None` if its fingerprint differs from
/// `expected_fingerprint`.
pub fn restore_genres(
    path: &Path,
    entry: &JournalEntry,
    expected_fingerprint: Option<&FileFingerprint>,
    modification_time: ModificationTime,
) -> Result<Option<FileAction>> {
    let file = LockedFile::open(path)?;
    let bytes = file.read_bytes()?;
    let (format, tags, mut container) = match parse_audio(&bytes, path) {
        // Version 0.1.0 treated any unknown format as MP3. Removing the ID3 tag that it added repairs the file.
        Err(_) if entry.fingerprint.is_none() && bytes.starts_with(b"ID3") => {
            let container = container::parse_container(&bytes, AudioFormat::Mp3).map_err(make_rejection_error(path))?;
            (AudioFormat::Mp3, read_tags(&bytes, AudioFormat::Mp3, path)?, container)
        }
        result => result?,
    };
    if expected_fingerprint.is_some_and(|expected| *expected != compute_file_fingerprint(&container, &tags)) {
        return Ok(None);
    }
    // Journals from before version 0.3.0 may list repeated genres and control characters.
    let old_genres = clean_genres(entry.old_genres.iter().map(String::as_str));
    let split_genres = |joined_genres: &str| clean_genres(joined_genres.split("; "));
    if split_genres(&tags.genres.join("; ")) != split_genres(&entry.new_genres)
        || tags.is_predicted() == entry.is_user_edited
    {
        return Ok(Some(FileAction::Kept(if tags.genres == old_genres {
            "already as before"
        } else {
            "changed since"
        })));
    }
    // A tag editor may have changed the ID3 version after the journal entry was written.
    let (genres, fields) = if container.tag_format == entry.tag_format {
        (old_genres, entry.old_fields.clone())
    } else if entry.old_fields.is_empty() || old_genres.is_empty() {
        (old_genres, Vec::new())
    } else {
        let fields = container.tag_format.encode_genre_fields(&old_genres, entry.old_provenance_tag.as_deref());
        (tags.to_stored_genres(&old_genres), fields)
    };
    if entry.copied_fields.is_some() || fields.is_empty() || format == AudioFormat::Wave {
        container::remove_copied_fields(&mut container, &bytes, format, entry.copied_fields);
    }
    let copy = write_spliced_copy(&file, format, &container, &fields, modification_time)?;
    // A genre that the old fields do not contain comes from a secondary tag, which was never modified.
    if copy.tags.lyrics != tags.lyrics || !genres.is_empty() && copy.tags.genres != genres {
        return Err(make_rejection_error(path)(TAG_MISMATCH));
    }
    file.replace_with(copy.file).map(|()| Some(FileAction::Restored))
}

/// Reads the entire file.
pub fn read_fingerprint(path: &Path) -> Result<FileFingerprint> {
    let bytes = LockedFile::open(path)?.read_bytes()?;
    let (_, tags, container) = parse_audio(&bytes, path)?;
    Ok(compute_file_fingerprint(&container, &tags))
}

fn parse_audio<'a>(bytes: &'a [u8], path: &Path) -> Result<(AudioFormat, AudioTags, AudioContainer<'a>)> {
    let (format, tags) = AudioTags::read(&mut Cursor::new(bytes), path)?;
    Ok((format, tags, container::parse_container(bytes, format).map_err(make_rejection_error(path))?))
}

fn read_tags(bytes: &[u8], format: AudioFormat, path: &Path) -> Result<AudioTags> {
    AudioTags::read_with_format(format, &mut Cursor::new(bytes), path, None)
}

fn compute_file_fingerprint(container: &AudioContainer, tags: &AudioTags) -> FileFingerprint {
    FileFingerprint {
        audio_fingerprint: container.compute_audio_fingerprint(),
        tag_checksum: file_checksum::compute_tag_checksum(tags),
    }
}

/// A temporary copy, with its content as read back from disk.
struct SplicedCopy {
    file: PendingFile,
    bytes: Vec<u8>,
    tags: AudioTags,
}

/// Writes a copy with `fields` as its genre fields, and checks that nothing else differs from `original`.
fn write_spliced_copy(
    file: &LockedFile,
    format: AudioFormat,
    original: &AudioContainer,
    fields: &[Vec<u8>],
    modification_time: ModificationTime,
) -> Result<SplicedCopy> {
    let path = &file.path;
    let pending_file = file.write_copy(
        &original.serialise_with_genre_fields(fields).map_err(make_rejection_error(path))?,
        modification_time,
    )?;
    let bytes = std::fs::read(&pending_file).map_err(Error::map_io(path))?;
    if !container::is_preserved_in(original, &bytes, format) {
        return Err(make_rejection_error(path)("data other than the genre would change"));
    }
    Ok(SplicedCopy { file: pending_file, tags: read_tags(&bytes, format, path)?, bytes })
}

fn make_rejection_error(path: &Path) -> impl FnOnce(ContainerError) -> Error + '_ {
    move |reason| {
        let problem = format!("not modified, because {reason}");
        Error::invalid_input(path.display(), problem, "set its genre in a tag editor")
    }
}

#[derive(PartialEq)]
struct StreamProperties {
    format: AudioFormat,
    duration: Duration,
    sample_rate: Option<u32>,
    channel_count: Option<u8>,
}

/// Checks that `copy` has the stream properties of `original`. Lofty detects the format from the bytes alone,
/// independently of the file name and the writer.
fn verify_stream_properties(original: &[u8], copy: &[u8], format: AudioFormat) -> Result<(), ContainerError> {
    let original_properties = read_stream_properties(original).filter(|properties| properties.format == format);
    let original_properties = original_properties.ok_or("the verification parser found no audio stream")?;
    let is_equal = read_stream_properties(copy) == Some(original_properties);
    is_equal.ok_or("the audio properties of the copy differ from the original")
}

fn read_stream_properties(bytes: &[u8]) -> Option<StreamProperties> {
    let options =
        ParseOptions::new().read_tags(false).parsing_mode(ParsingMode::Relaxed).max_junk_bytes(MAX_JUNK_BYTES);
    let file = Probe::new(Cursor::new(bytes)).options(options).guess_file_type().ok()?.read().ok()?;
    let format = match file.file_type() {
        FileType::Mpeg => AudioFormat::Mp3,
        FileType::Flac => AudioFormat::Flac,
        FileType::Mp4 => AudioFormat::Mp4,
        FileType::Vorbis => AudioFormat::Vorbis,
        FileType::Opus => AudioFormat::Opus,
        FileType::Wav => AudioFormat::Wave,
        FileType::Aiff => AudioFormat::Aiff,
        _ => return None,
    };
    let properties = file.properties();
    Some(StreamProperties {
        format,
        duration: properties.duration(),
        sample_rate: properties.sample_rate(),
        channel_count: properties.channels(),
    })
}
