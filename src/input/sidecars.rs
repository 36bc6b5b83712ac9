//! Finds the lyric files that belong to an audio file: beside it, or in a lyrics directory.

use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use foldhash::{HashMap, HashSet};
use unicode_normalization::UnicodeNormalization;
use walkdir::WalkDir;

use super::audio::AUDIO_EXTENSIONS;
use super::bytes::has_extension;
use crate::base::ordered_parallel_map::lock_ignoring_poison;
use crate::metadata::artist_credits::parse_primary_artist;
use crate::metadata::title_key::make_title_key;

/// The extensions of files that contain only lyrics, in order of preference as sidecars.
#[rustfmt::skip]
pub const LYRIC_EXTENSIONS: &[&str] = &[
    "lrc", "elrc", "lyricsfile", "ttml", "dfxp", "txt", "text", "lyrics", "lyric", "srt", "vtt", "sbv", "ass", "ssa",
    "cho", "chopro", "chordpro", "crd", "chord", "pro", "rtf", "docx", "odt", "fodt", "html", "htm",
];
/// The extensions of sidecars that may contain either lyrics or other metadata.
pub const DATA_EXTENSIONS: &[&str] = &["yaml", "yml", "json", "xml"];
const LYRICS_DIRECTORY_NAMES: [&str; 3] = ["Lyrics", "lyrics", "LYRICS"];
/// Covers `Artist/Album/Disc/Track.lrc`.
const MAX_LYRICS_DIRECTORY_DEPTH: usize = 4;

/// The tags by which a file such as `Artist - Title.lrc` is matched.
#[derive(Clone, Copy, Default)]
pub struct TrackNames<'a> {
    pub artist: Option<&'a str>,
    pub title: Option<&'a str>,
    pub album: Option<&'a str>,
}

/// Finds the sidecar lyrics of audio files. It caches directory listings, so use a new one after files have changed.
#[derive(Default)]
pub struct SidecarFinder {
    lyrics_directory: Option<PathBuf>,
    /// The non-empty indexes to search for the audio files of each directory, in order of preference.
    search_paths: DirectoryCache<Vec<SearchLocation>>,
    /// The index of each lyrics directory, by the path of its parent.
    subdirectory_indexes: DirectoryCache<LyricFileIndex>,
    lyrics_directory_index: OnceLock<Arc<LyricFileIndex>>,
}

struct SearchLocation {
    index: Arc<LyricFileIndex>,
    /// Whether the location belongs to one audio directory, so that a name such as `01.lrc` is unambiguous.
    is_local: bool,
}

impl SidecarFinder {
    /// Creates a finder that also searches `lyrics_directory`.
    pub fn new(lyrics_directory: Option<PathBuf>) -> Self {
        Self { lyrics_directory, ..Self::default() }
    }

    /// Lists the sidecars of `audio_path`, in order of preference.
    pub(super) fn find_sidecars(&self, audio_path: &Path, names: TrackNames) -> Vec<PathBuf> {
        let search_path = self.get_search_path(audio_path);
        if search_path.is_empty() {
            return Vec::new();
        }
        let path_keys = make_audio_path_keys(audio_path);
        let name_keys = make_name_keys(audio_path, names);
        let mut sidecars: Vec<PathBuf> = Vec::new();
        for SearchLocation { index, is_local } in search_path.iter() {
            let by_path = path_keys.iter().skip(usize::from(!is_local)).filter_map(|key| index.by_path.get(key));
            let by_name = name_keys.iter().filter_map(|key| index.by_name.get(key));
            sidecars.extend(by_path.chain(by_name).flatten().map(|&file_index| index.files[file_index].clone()));
        }
        sidecars
    }

    /// Lists every file that may be a sidecar of one of `audio_paths`, without reading their tags.
    pub(crate) fn list_candidate_files<'a>(&self, audio_paths: impl Iterator<Item = &'a Path>) -> Vec<PathBuf> {
        // The cached listings are not used, so that a second call detects added files.
        let finder = Self::new(self.lyrics_directory.clone());
        let (mut visited_indexes, mut files) = (HashSet::default(), Vec::new());
        for audio_path in audio_paths {
            for location in finder.get_search_path(audio_path).iter() {
                if visited_indexes.insert(Arc::as_ptr(&location.index)) {
                    files.extend_from_slice(&location.index.files);
                }
            }
        }
        files
    }

    fn get_search_path(&self, audio_path: &Path) -> Arc<Vec<SearchLocation>> {
        let directory = get_parent_directory(audio_path);
        self.search_paths.get_or_build(directory, || {
            let mut indexes = vec![Arc::new(LyricFileIndex::from_directories(&[directory.into()], 1))];
            indexes.extend(resolve_directory(directory).ancestors().map(|ancestor| {
                self.subdirectory_indexes.get_or_build(ancestor, || {
                    let directories = LYRICS_DIRECTORY_NAMES.map(|name| ancestor.join(name));
                    LyricFileIndex::from_directories(&directories, MAX_LYRICS_DIRECTORY_DEPTH)
                })
            }));
            let mut locations: Vec<_> = indexes
                .into_iter()
                .zip(0..)
                .map(|(index, rank)| SearchLocation { index, is_local: rank < 2 })
                .collect();
            let build_index = || {
                Arc::new(LyricFileIndex::from_directories(self.lyrics_directory.as_slice(), MAX_LYRICS_DIRECTORY_DEPTH))
            };
            let index = Arc::clone(self.lyrics_directory_index.get_or_init(build_index));
            locations.insert(locations.len().min(2), SearchLocation { index, is_local: false });
            locations.retain(|location| !location.index.files.is_empty());
            locations
        })
    }
}

/// Omits the cached listings, because the `Debug` output of the input settings is a cache key.
impl fmt::Debug for SidecarFinder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("SidecarFinder")
            .field("lyrics_directory", &self.lyrics_directory)
            .finish_non_exhaustive()
    }
}

/// Builds one value per directory, without blocking the threads that need other directories.
#[derive(Default)]
struct DirectoryCache<T>(Mutex<HashMap<PathBuf, Arc<OnceLock<Arc<T>>>>>);

impl<T> DirectoryCache<T> {
    fn get_or_build(&self, directory: &Path, build_value: impl FnOnce() -> T) -> Arc<T> {
        let mut cells = lock_ignoring_poison(&self.0);
        let cell =
            cells.get(directory).cloned().unwrap_or_else(|| Arc::clone(cells.entry(directory.into()).or_default()));
        drop(cells);
        Arc::clone(cell.get_or_init(|| Arc::new(build_value())))
    }
}

/// The lyric files under a directory. Each map value is a list of indices into `files`, in order of preference.
#[derive(Default)]
struct LyricFileIndex {
    files: Vec<PathBuf>,
    /// Keyed by the relative path without extensions.
    by_path: HashMap<String, Vec<usize>>,
    /// Keyed by the letters and digits of that path, so `Artist - Title` and `Artist/Title` have one key.
    by_name: HashMap<String, Vec<usize>>,
}

impl LyricFileIndex {
    fn from_directories(directories: &[PathBuf], max_depth: usize) -> Self {
        let mut entries = Vec::new();
        for directory in directories.iter().filter(|directory| directory.is_dir()) {
            let walk = WalkDir::new(directory).follow_links(true).min_depth(1).max_depth(max_depth);
            for entry in walk.into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
                let Some(extension_rank) = get_extension_rank(entry.path()) else { continue };
                let keys = make_sidecar_keys(entry.path().strip_prefix(directory).unwrap_or(entry.path()));
                // A file with a language suffix may be a translation, so it ranks last.
                entries.push((keys.len(), extension_rank, entry.into_path(), keys));
            }
        }
        entries.sort_unstable();
        let mut index = Self::default();
        for (file_index, (_, _, path, keys)) in entries.into_iter().enumerate() {
            for key in keys {
                index.by_name.entry(make_title_key(&key)).or_default().push(file_index);
                index.by_path.entry(key).or_default().push(file_index);
            }
            index.files.push(path);
        }
        index
    }
}

/// Recognises the files of one directory that are sidecars by their names, and so are not separate songs.
pub struct SidecarFilter(HashSet<String>);

impl SidecarFilter {
    /// `files` are those of one directory. If `includes_parent` is set and it is a lyrics directory, the audio files of
    /// its parent count too.
    pub fn new<'a>(files: impl Iterator<Item = &'a Path>, directory: &Path, includes_parent: bool) -> Self {
        let make_key = |path: &Path| {
            let stem = path.file_stem().filter(|_| has_extension(path, AUDIO_EXTENSIONS))?;
            Some(make_path_key(stem.as_ref()))
        };
        let mut keys: HashSet<String> = files.filter_map(make_key).collect();
        if includes_parent && LYRICS_DIRECTORY_NAMES.iter().any(|name| directory.ends_with(name)) {
            let parent_entries = get_parent_directory(directory).read_dir().into_iter().flatten().flatten();
            keys.extend(parent_entries.filter_map(|entry| make_key(&entry.path())));
        }
        Self(keys)
    }

    pub fn is_sidecar(&self, path: &Path) -> bool {
        !self.0.is_empty()
            && get_extension_rank(path).is_some()
            && make_sidecar_keys(path.file_name().unwrap_or_default().as_ref()).iter().any(|key| self.0.contains(key))
    }
}

fn get_extension_rank(path: &Path) -> Option<usize> {
    let extension = path.extension()?;
    LYRIC_EXTENSIONS.iter().chain(DATA_EXTENSIONS).position(|candidate| extension.eq_ignore_ascii_case(candidate))
}

fn get_parent_directory(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Returns an absolute path whose ancestors are the directory's. Symbolic links are kept where possible, because a
/// linked album belongs to the library that contains the link.
fn resolve_directory(directory: &Path) -> PathBuf {
    let has_parent_component = directory.components().any(|component| component == Component::ParentDir);
    if has_parent_component { directory.canonicalize() } else { std::path::absolute(directory) }
        .unwrap_or_else(|_| directory.into())
}

/// File systems differ in letter case and Unicode normalisation. Bytes that are not UTF-8 stay distinct.
fn make_path_key(path: &Path) -> String {
    let mut text = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        text.extend(chunk.valid().nfc().chain(chunk.invalid().escape_ascii().map(char::from)));
    }
    text.to_lowercase()
}

/// Returns the keys of the stem of `audio_path` alone, then with each further parent directory.
fn make_audio_path_keys(audio_path: &Path) -> Vec<String> {
    let directory = resolve_directory(get_parent_directory(audio_path));
    let mut relative_path = PathBuf::from(audio_path.file_stem().unwrap_or_default());
    let mut keys = vec![make_path_key(&relative_path)];
    for name in directory.ancestors().filter_map(Path::file_name).take(MAX_LYRICS_DIRECTORY_DEPTH - 1) {
        relative_path = Path::new(name).join(relative_path);
        keys.push(make_path_key(&relative_path));
    }
    keys
}

fn make_name_keys(audio_path: &Path, names: TrackNames) -> Vec<String> {
    let mut keys = Vec::new();
    if let (Some(credit), Some(title)) = (names.artist, names.title) {
        for artist in [credit, parse_primary_artist(credit)] {
            keys.extend([format!("{artist} {title}"), format!("{title} {artist}")]);
            keys.extend(names.album.map(|album| format!("{artist} {album} {title}")));
        }
    }
    // An untagged file may have its artist and title in its name.
    let stem = audio_path.file_stem().unwrap_or_default().to_string_lossy();
    if keys.is_empty() && stem.contains(" - ") && !stem.starts_with(|c: char| c.is_ascii_digit()) {
        keys.push(stem.into());
    }
    let mut keys: Vec<String> = keys.iter().map(|name| make_title_key(name)).collect();
    keys.sort_unstable();
    keys.dedup();
    keys
}

/// Returns the key of `path` without its extension, and without each suffix before that: `Song.mp3.en.lrc` gives
/// `song.mp3.en`, `song.mp3` and `song`.
fn make_sidecar_keys(path: &Path) -> Vec<String> {
    let mut path = path.with_extension("");
    let mut keys = vec![make_path_key(&path)];
    while has_extension(&path, AUDIO_EXTENSIONS)
        || path.extension().and_then(|suffix| suffix.to_str()).is_some_and(is_sidecar_suffix)
    {
        path.set_extension("");
        keys.push(make_path_key(&path));
    }
    keys
}

/// Whether `suffix` is a language tag such as `en`, `eng` or `pt-BR`, or describes the lyrics.
fn is_sidecar_suffix(suffix: &str) -> bool {
    let language = suffix.split(['-', '_']).next().unwrap_or_default();
    let is_language_tag = (2..=3).contains(&language.len())
        && (language.bytes().all(|byte| byte.is_ascii_lowercase())
            || language.bytes().all(|byte| byte.is_ascii_uppercase()))
        && suffix.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    is_language_tag
        || ["lyrics", "lyricsfile", "synced", "unsynced", "plain"].iter().any(|word| suffix.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sidecar_names_are_matched_to_audio_names() {
        for (audio_name, name, expected) in [
            ("Song.mp3", "song.LRC", true),
            ("Song.mp3", "Song.pt-BR.srt", true),
            ("Song.mp3", "Song.mp3.eng.txt", true),
            ("Song.mp3", "Song.lyricsfile.yaml", true),
            ("Caf\u{e9}.flac", "Cafe\u{301}.ttml", true),
            ("Mr. Vale.mp3", "Mr. Vale.lrc", true),
            ("Mr.mp3", "Mr.Big.lrc", false),
            ("Song.mp3", "Song.info.json", false),
            ("Song.mp3", "Song 2.lrc", false),
            ("Song.mp3", "Song.jpg", false),
        ] {
            let filter = SidecarFilter::new([Path::new(audio_name)].into_iter(), Path::new("."), false);
            assert_eq!(filter.is_sidecar(Path::new(name)), expected, "{audio_name} and {name}");
        }
    }
}
