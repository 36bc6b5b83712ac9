//! Finds the table column for each song field.

use std::borrow::Cow;

use super::cell_values::{NestedFields, parse_lyrics_cell};
use super::config::InputConfig;
use super::table::{ExpectedColumns, TableReader, is_commentary_name, is_long_text, is_null};
use crate::metadata::taxonomy::GenreTree;
use crate::song::FieldKind;

// Each list is in order of preference.
#[rustfmt::skip]
pub const LYRICS_COLUMNS: &[&str] = &[
    "lyrics", "lyric", "text", "song_lyrics", "lyrics_text", "lyric_text", "song_text", "plain_lyrics", "track_lyrics",
    "lyrics_body", "clean_lyrics", "cleaned_lyrics", "lyrics_clean", "synced_lyrics", "lyrics_line", "lyric_line",
    "letra", "letras", "paroles",
    "testo", "liedtext", "tekst", "текст", "歌词", "歌詞", "가사", "content", "body",
];
pub const ID_COLUMNS: &[&str] = &["id", "song_id", "track_id"];
#[rustfmt::skip]
pub const TITLE_COLUMNS: &[&str] = &[
    "title", "song", "track_name", "song_name", "song_title", "track_title", "sname", "track", "name", "título",
    "titulo", "titre", "titel", "titolo", "tytuł", "название", "歌名", "曲名", "제목",
];
#[rustfmt::skip]
pub const ARTIST_COLUMNS: &[&str] = &[
    "artist", "artist_name", "artists", "track_artist", "primary_artist", "artist_names", "performer", "singer", "band",
    "artists_name", "singer_name", "band_name", "performer_name", "main_artist", "lead_artist", "song_artist",
    "band_artist", "artist_band", "artist_x", "musician", "rapper", "alink", "author",
    "artista", "artistas", "autor", "cantor", "cantante", "artiste", "künstler", "interpret", "artiest", "wykonawca",
    "sanatçı", "penyanyi", "artis", "автор", "исполнитель", "歌手", "アーティスト", "가수",
    "artist_id", "artist_mbid", "artist_uri", "artist_url", "artist_link",
];
pub const ALBUM_COLUMNS: &[&str] = &["album", "album_name", "album_title", "track_album_name"];
pub const ALBUM_ARTIST_COLUMNS: &[&str] = &["album_artist", "album_artist_name"];
#[rustfmt::skip]
pub const DURATION_COLUMNS: &[&str] = &[
    "duration", "duration_ms", "track_duration", "track_duration_ms", "duration_s", "duration_seconds", "length",
    "total_time",
];
/// Columns of a label table that name a lyric file.
#[rustfmt::skip]
pub const FILE_COLUMNS: &[&str] = &[
    "file", "filename", "file_path", "path", "lyrics_file", "lyric_file", "lyrics_path", "text_file", "fname", "document",
    "datei", "dateiname", "fichier", "archivo", "arquivo",
];

pub fn resolve_column_names<'a>(requested: &'a Option<String>, default_names: &[&'a str]) -> Vec<&'a str> {
    requested.as_deref().map_or_else(|| default_names.to_vec(), |name| vec![name])
}

pub fn resolve_label_column_names(inputs: &InputConfig) -> Vec<&str> {
    resolve_column_names(&inputs.label_column, &[inputs.default_label_columns, &["label"]].concat())
}

/// Collects every column name that a song field may be read from.
pub fn build_expected_columns(inputs: &InputConfig) -> ExpectedColumns<'_> {
    let primary_names: Vec<_> =
        inputs.text_column.as_deref().into_iter().chain(LYRICS_COLUMNS.iter().copied()).collect();
    let requested = [&inputs.id_column, &inputs.artist_column, &inputs.label_column]
        .into_iter()
        .flatten()
        .chain(&inputs.number_columns)
        .chain(&inputs.requested_columns);
    let default_names = [
        ID_COLUMNS,
        TITLE_COLUMNS,
        ARTIST_COLUMNS,
        ALBUM_COLUMNS,
        ALBUM_ARTIST_COLUMNS,
        inputs.default_label_columns,
        &["label"],
        if inputs.allows_missing_lyrics { DURATION_COLUMNS } else { &[] },
    ]
    .concat();
    let mut expected_columns =
        ExpectedColumns::new(&primary_names, &requested.map(String::as_str).chain(default_names).collect::<Vec<_>>());
    expected_columns.needs_all_columns = inputs.keep_columns || inputs.requests_other_columns;
    expected_columns.allows_missing_lyrics = inputs.allows_missing_lyrics;
    (expected_columns.label_names, expected_columns.needs_label) =
        (resolve_label_column_names(inputs), inputs.requires_labels);
    expected_columns
}

/// Returns the columns in which most non-null cells of the sampled rows satisfy `predicate`.
fn find_matching_columns(table: &TableReader, predicate: impl Fn(FieldKind, &str) -> bool) -> Vec<usize> {
    let mut margins = vec![0; table.get_column_names().len()];
    table.for_each_sampled_row(|row| {
        for (column, margin) in margins.iter_mut().enumerate().filter(|(column, _)| !is_null(row.get_text(*column))) {
            *margin += if predicate(row.get_kind(column), row.get_text(column)) { 1 } else { -1 };
        }
    });
    (0..margins.len()).filter(|&column| margins[column] > 0).collect()
}

pub fn find_long_text_columns(table: &TableReader) -> Vec<usize> {
    find_matching_columns(table, is_long_text_cell)
        .into_iter()
        .filter(|&column| !is_commentary_name(&table.get_column_names()[column]))
        .collect()
}

/// Returns the column with the timed lines of a speech transcript, whose `text_column` has no line breaks.
pub fn find_segments_column(table: &TableReader, text_column: usize) -> Option<usize> {
    let column = table.find_column(&["segments", "chunks"])?;
    table
        .first_row_matches(|row| {
            !row.get_text(text_column).contains('\n')
                && row.get_kind(column) == FieldKind::Json
                && is_long_text_cell(FieldKind::Json, row.get_text(column))
        })
        .then_some(column)
}

/// Removes from `candidates` the columns that mostly hold short text, such as a flag, a URL or a title.
pub fn drop_short_text_columns(table: &TableReader, mut candidates: Vec<usize>) -> Vec<usize> {
    const MIN_WORD_COUNT: usize = 4;
    let is_short_text = |_, cell: &str| cell.is_ascii() && cell.split_whitespace().nth(MIN_WORD_COUNT - 1).is_none();
    if !table.first_row_matches(|row| {
        candidates.first().is_none_or(|&column| !is_short_text(FieldKind::Text, row.get_text(column)))
    }) {
        let short_text_columns = find_matching_columns(table, is_short_text);
        candidates.retain(|column| !short_text_columns.contains(column));
    }
    candidates
}

/// Returns the columns whose cells are mostly known genres.
pub fn find_genre_columns(table: &TableReader, tree: &GenreTree) -> Vec<usize> {
    const MAX_GENRE_CELL_BYTES: usize = 500;
    let is_genre = |name: &String| tree.find_canonical_name(name).is_some();
    find_matching_columns(table, |kind, cell| {
        cell.len() <= MAX_GENRE_CELL_BYTES
            && !is_long_text_cell(kind, cell)
            && tree.split_labels(cell).iter().any(is_genre)
    })
}

/// Returns the first column whose cells are objects with a key in `names`, such as `meta` in `{"text": …, "meta":
/// {"genre": …}}`.
pub fn find_nested_fields_column(table: &TableReader, names: &[&str]) -> Option<usize> {
    find_matching_columns(table, |_, cell| NestedFields::from_cell(cell).get(names).is_some()).first().copied()
}

fn is_long_text_cell(kind: FieldKind, cell: &str) -> bool {
    let Some(lyrics) = parse_lyrics_cell(kind, cell) else { return false };
    let (line_count, word_count) = (lyrics.lines().count(), lyrics.split_whitespace().count());
    match lyrics {
        Cow::Borrowed(text) => is_long_text(text),
        // Objects that contain text are timestamped lines, so the minimum length does not apply.
        Cow::Owned(_) if cell.contains('{') => line_count > 1 && word_count > line_count,
        // The words-per-line ratio excludes long lists of tags.
        Cow::Owned(text) => is_long_text(&text) && word_count > 3 * line_count,
    }
}
