//! The song record that every input reader produces, and the reasons for abstaining.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

/// One song as read from the input, before cleaning.
#[derive(Clone, Debug, Default)]
pub struct Song {
    /// The path, the id cell, or `table:line`. Not always UTF-8.
    pub id: OsString,
    /// The decoded text, in its original lyric format.
    pub lyrics: String,
    /// Whether `lyrics` was expanded from word counts, so that its word order is meaningless.
    pub is_bag_of_words: bool,
    /// Set if the song is known to have no usable lyrics.
    pub missing_reason: Option<Reason>,
    /// Readers store the raw genre directory name, label cell or genre tags here, with JSON as text and multiple values
    /// joined by `;`. The song stream parses it into `labels` and replaces it with the primary label.
    pub label: Option<String>,
    /// All labels, in input order. If empty, `label` is the only label.
    pub labels: Vec<WeightedLabel>,
    /// Whether the input gave unequal label weights, such as vote counts. If false, every label is a correct
    /// prediction.
    pub has_explicit_weights: bool,
    /// The positive weight of the song in training; `None` means 1.
    pub sample_weight: Option<f32>,
    /// Whether the label is a directory name, which is never split or merged into a parent genre.
    pub is_directory_label: bool,
    /// All genres in an audio file's tags, including those written by `lyricknn tag`, which are not used as labels.
    pub genre_tags: Vec<String>,
    /// Whether `lyricknn tag` wrote `genre_tags`.
    pub is_genre_predicted: bool,
    /// Whether the user replaced a genre that `lyricknn tag` wrote with `genre_tags`.
    pub is_genre_corrected: bool,
    /// Whether `genre_tags` is ID3v1 genre 0, which encoders write by default.
    pub is_default_genre: bool,
    /// The values of an audio file's `STYLE` field.
    pub style_tags: Vec<String>,
    /// The MusicBrainz ids of the track's artists, or else of the album's artists.
    pub artist_ids: Vec<String>,
    pub title: Option<String>,
    pub artist: Option<String>,
    pub album: Option<String>,
    pub album_artist: Option<String>,
    pub is_compilation: bool,
    /// The length of the recording, if the input states it.
    pub duration: Option<Duration>,
    /// The song's file; `None` for a table row or standard input.
    pub path: Option<PathBuf>,
    /// The values of the requested numeric columns; NaN for a missing value.
    pub numeric_features: Vec<f32>,
    /// The name and text of each requested table column. The text is empty for a null cell.
    pub columns: Vec<(Arc<str>, String)>,
    /// The name of the entry of `columns` that `label` was read from, if any.
    pub label_column: Option<Arc<str>>,
    /// The complete input row, if input columns are copied to the output.
    pub source_row: Option<Box<SourceRow>>,
}

/// A label with its weight.
#[derive(Clone, Debug, PartialEq)]
pub struct WeightedLabel {
    pub name: String,
    /// Greater than 0. A song's weights sum to 1, or to less if they are explicit and some labels were dropped.
    pub weight: f32,
}

impl Song {
    /// Sets `labels`, and sets `label` to the primary label: the first with the maximum weight.
    pub fn set_labels(&mut self, labels: Vec<WeightedLabel>) {
        let primary = labels.iter().rev().max_by(|left, right| left.weight.total_cmp(&right.weight));
        self.label = primary.map(|label| label.name.clone());
        self.labels = labels;
    }

    /// Returns the text of the requested column `name`, or `None` if it is empty or the song is not from a table.
    pub fn get_column(&self, name: &str) -> Option<&str> {
        self.columns.iter().find(|(column, text)| &**column == name && !text.is_empty()).map(|(_, text)| text.as_str())
    }

    /// Iterates over `(name, weight)` pairs.
    pub fn iter_label_weights(&self) -> impl Iterator<Item = (&str, f32)> {
        let single_label = self.label.as_deref().filter(|_| self.labels.is_empty()).map(|name| (name, 1.0));
        self.labels.iter().map(|label| (label.name.as_str(), label.weight)).chain(single_label)
    }
}

/// An unmodified table row.
#[derive(Clone, Debug)]
pub struct SourceRow {
    /// The column names, shared by all rows of the table.
    pub column_names: Arc<[String]>,
    /// One field per column; empty if the row is malformed.
    pub fields: Vec<SourceField>,
    /// The keys of a JSON row that are absent from the first rows of the table.
    pub extra_fields: Vec<(String, SourceField)>,
}

#[derive(Clone, Debug)]
pub struct SourceField {
    pub kind: FieldKind,
    pub text: String,
}

/// The type of a field in its source table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FieldKind {
    /// The JSON object has no such key.
    #[default]
    Absent,
    Null,
    Text,
    /// A JSON number, boolean, array or object, as source text.
    Json,
}

/// The reason that a song has no prediction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// There is no text.
    Empty,
    /// The text marks the track as instrumental.
    Instrumental,
    /// The text is a notice that the lyrics are unavailable.
    Placeholder,
    /// The text is a saved error page.
    ErrorPage,
    /// The file is binary.
    NotText,
    /// An audio file has no lyrics in its tags or in a sidecar file, or a table lists tracks without lyrics.
    NoLyrics,
    /// The text contains only timestamps, credits, stop words or out-of-vocabulary words.
    NoUsableWords,
    /// The input is missing, corrupt or exceeds a limit.
    Unreadable,
    /// The text is not in the model's language.
    OtherLanguage,
    /// The text is prose, code, a list or markup.
    NotLyrics,
    /// The confidence is below the requested minimum.
    Unsure,
    /// The user rejected a proposal for this album.
    Rejected,
}

impl Reason {
    /// Returns the `reason` value that the command line prints.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Empty => "empty",
            Self::Instrumental => "instrumental",
            Self::Placeholder => "placeholder",
            Self::ErrorPage => "error page",
            Self::NotText => "not text",
            Self::NoLyrics => "no lyrics",
            Self::NoUsableWords => "no usable words",
            Self::Unreadable => "unreadable",
            Self::OtherLanguage => "other language",
            Self::NotLyrics => "not lyrics",
            Self::Unsure => "unsure",
            Self::Rejected => "rejected",
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

impl std::error::Error for Reason {}
