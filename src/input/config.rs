//! Input paths and reader settings.

use std::path::PathBuf;
use std::sync::Arc;

use super::sidecars::SidecarFinder;
use crate::base::decode::Encoding;
use crate::metadata::taxonomy::{GenreTree, LabelRules};

/// The default names of the genre column, in order of preference.
#[rustfmt::skip]
const GENRE_COLUMNS: &[&str] = &[
    "genre", "genres", "tag", "label_text", "label_name", "label",
    "genre_name", "track_genre", "playlist_genre", "main_genre", "primary_genre",
    "music_genre", "song_genre", "top_genre", "genre_top", "gênero", "género", "genero", "gêneros", "géneros", "generos", "genere", "gènere",
    "gatunek", "žánr", "műfaj", "tür", "sjanger", "жанр", "είδος", "流派", "曲风", "曲風", "ジャンル", "장르", "शैली",
    "النوع", "thể_loại", "category", "class", "style", "estilo", "stil", "categoria", "categoría", "catégorie",
    "kategorie", "kategori", "类型", "類型", "风格",
];

/// Input paths and reader settings. The `Debug` output includes every setting, and is used as a cache key.
#[derive(Clone, Debug)]
pub struct InputConfig {
    /// Files, directories and tables; `-` is standard input.
    pub paths: Vec<PathBuf>,
    /// A file, or `-`, that lists more paths, separated by newlines or NUL.
    pub files_from: Option<PathBuf>,
    pub encoding: Option<&'static Encoding>,
    pub text_column: Option<String>,
    pub artist_column: Option<String>,
    pub id_column: Option<String>,
    pub label_column: Option<String>,
    /// A table that supplies the labels of the songs, by file name or id.
    pub label_table: Option<PathBuf>,
    /// The default names of the label column. Messages use the first as the noun for a label.
    pub default_label_columns: &'static [&'static str],
    /// Columns that fill `Song::numeric_features`.
    pub number_columns: Vec<String>,
    /// Columns that fill `Song::columns`, in this order and under these names. Every table must have them.
    pub requested_columns: Vec<String>,
    /// Append all other columns, except the lyrics, to `Song::columns`.
    pub requests_other_columns: bool,
    /// Fill `Song::source_row`.
    pub keep_columns: bool,
    /// The caller fetches missing lyrics, so a track with only an artist and a title is a song with `Reason::NoLyrics`.
    pub allows_missing_lyrics: bool,
    /// The readers ignore it; the caller decides which songs to fetch.
    #[cfg(feature = "fetch")]
    pub fetcher: Option<Arc<super::fetch::LyricsFetcher>>,
    pub sidecar_finder: Arc<SidecarFinder>,
    /// Infer artists and titles from file names. This lists each directory completely before any song is read.
    pub infer_artists: bool,
    /// The input is training data: subdirectories are labels, and a missing or unlabelled input is a fatal error.
    pub requires_labels: bool,
    pub label_rules: LabelRules,
}

impl InputConfig {
    /// Creates the default configuration for prediction.
    pub fn new(paths: Vec<PathBuf>) -> Self {
        Self {
            paths,
            files_from: None,
            encoding: None,
            text_column: None,
            artist_column: None,
            id_column: None,
            label_column: None,
            label_table: None,
            default_label_columns: GENRE_COLUMNS,
            number_columns: Vec::new(),
            requested_columns: Vec::new(),
            requests_other_columns: false,
            keep_columns: false,
            allows_missing_lyrics: false,
            #[cfg(feature = "fetch")]
            fetcher: None,
            sidecar_finder: Arc::default(),
            infer_artists: true,
            requires_labels: false,
            label_rules: LabelRules::default(),
        }
    }

    /// Returns the genre tree if the labels are genres.
    pub(super) fn get_genre_tree(&self) -> Option<&GenreTree> {
        (self.default_label_columns == GENRE_COLUMNS).then_some(&self.label_rules.tree)
    }

    pub(super) fn get_label_noun(&self) -> &'static str {
        self.default_label_columns.first().unwrap_or(&"label")
    }
}
