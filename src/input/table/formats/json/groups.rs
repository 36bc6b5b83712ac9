//! Reads JSON in which songs inherit fields from enclosing groups, as in `{"rock": […]}` and `{"artist": …, "songs":
//! […]}`, or are plain strings.

use super::scanner::RawJsonValue;
use super::value_heuristics::{
    MAX_SEARCH_DEPTH, MAX_SEARCHED_VALUES, ROW_SAMPLE_SIZE, compute_column_weight, is_keyed_by_title, is_long_string,
    is_lyric_line_array,
};
use crate::input::naming::is_noise;
use crate::input::table::rows::{ExpectedColumns, normalise_column_name};
use crate::metadata::taxonomy::GenreTree;

/// The keys, besides the label, that songs inherit from a group. `author` is excluded because it describes the data
/// set.
const INHERITED_KEYS: [&str; 4] = ["artist", "artists", "artistname", "album"];

/// The JSON type of each song.
#[derive(Clone, Copy, PartialEq)]
pub enum SongRepresentation {
    Objects,
    Texts,
}

/// A column name as a quoted JSON string, and its value.
pub type JsonField<'a> = (&'a [u8], RawJsonValue<'a>);

/// Returns the song representation if songs are nested under genre keys or next to an inherited field.
pub fn detect_grouped_songs(
    value: RawJsonValue<'_>,
    expected_columns: &ExpectedColumns<'_>,
    remaining_depth: usize,
) -> Option<SongRepresentation> {
    if remaining_depth == 0 || !expected_columns.expects_songs() || compute_column_weight(value, expected_columns) > 0 {
        return None;
    }
    value.iter_children().take(MAX_SEARCHED_VALUES).find_map(|member| {
        let song = find_first_song(member, expected_columns, remaining_depth)?;
        let is_new = |(name, _): JsonField<'_>| song.iter_children().all(|song_member| song_member.key != name);
        match song.is_object() {
            true if is_genre(member) || iter_inherited_fields(value, b"", expected_columns).any(is_new) => {
                Some(SongRepresentation::Objects)
            }
            true if member
                .iter_children()
                .take(1)
                .any(|group| find_group_name(group, member.key, expected_columns).is_some_and(is_new)) =>
            {
                Some(SongRepresentation::Objects)
            }
            false if is_genre(member) => Some(SongRepresentation::Texts),
            _ => detect_grouped_songs(member, expected_columns, remaining_depth - 1),
        }
    })
}

/// Whether `value` is an array of lyric strings, or a possibly nested object that maps titles to lyric strings.
pub fn is_text_collection(
    value: RawJsonValue<'_>,
    expected_columns: &ExpectedColumns<'_>,
    remaining_depth: usize,
) -> bool {
    let sample: Vec<_> = value.iter_children().take(ROW_SAMPLE_SIZE).collect();
    let count_members =
        |predicate: &dyn Fn(RawJsonValue<'_>) -> bool| sample.iter().filter(|&&member| predicate(member)).count();
    if !expected_columns.expects_songs() || value.is_array() {
        return expected_columns.expects_songs() && 3 * count_members(&is_long_string) > 2 * sample.len();
    }
    let contains_texts = |&member: &RawJsonValue<'_>| is_text_collection(member, expected_columns, remaining_depth - 1);
    is_keyed_by_title(value, expected_columns)
        || (remaining_depth > 0
            && sample.iter().all(|member| member.is_object())
            && 2 * count_members(&|member| expected_columns.is_primary(member.get_key_name())) < sample.len()
            && sample.iter().any(contains_texts))
}

fn find_first_song<'a>(
    group: RawJsonValue<'a>,
    expected_columns: &ExpectedColumns<'_>,
    remaining_depth: usize,
) -> Option<RawJsonValue<'a>> {
    if remaining_depth == 0
        || compute_column_weight(group, expected_columns) > 0
        || is_lyric_line_array(group, expected_columns)
    {
        return None;
    }
    let sample = || group.iter_children().take(ROW_SAMPLE_SIZE);
    let search_nested = || sample().find_map(|inner| find_first_song(inner, expected_columns, remaining_depth - 1));
    sample()
        .find(|&row| compute_column_weight(row, expected_columns) > 0)
        .or_else(search_nested)
        .or_else(|| sample().find(|&text| is_long_string(text)))
}

fn is_genre(member: RawJsonValue<'_>) -> bool {
    serde_json::from_slice::<String>(member.key)
        .is_ok_and(|name| GenreTree::default().find_canonical_name(&name).is_some())
}

fn is_inherited(key: &[u8], expected_columns: &ExpectedColumns<'_>) -> bool {
    let key = String::from_utf8_lossy(key);
    INHERITED_KEYS.contains(&&*normalise_column_name(&key)) || expected_columns.is_label(&key)
}

/// Yields the fields that songs inherit from `group`, an item of the array under `list_key`.
fn iter_inherited_fields<'a>(
    group: RawJsonValue<'a>,
    list_key: &'a [u8],
    expected_columns: &ExpectedColumns<'_>,
) -> impl Iterator<Item = JsonField<'a>> {
    let is_column = |member: &RawJsonValue<'_>| {
        is_inherited(member.key, expected_columns)
            && find_first_song(*member, expected_columns, MAX_SEARCH_DEPTH).is_none()
    };
    let members = group.iter_children().take(if group.is_object() { MAX_SEARCHED_VALUES } else { 0 });
    find_group_name(group, list_key, expected_columns)
        .into_iter()
        .chain(members.filter(is_column).map(|member| (member.key, member)))
}

/// In `{"artists": [{"name": …, "songs": […]}]}`, the name is the artist.
fn find_group_name<'a>(
    group: RawJsonValue<'a>,
    list_key: &'a [u8],
    expected_columns: &ExpectedColumns<'_>,
) -> Option<JsonField<'a>> {
    let is_named_group =
        is_inherited(list_key, expected_columns) && compute_column_weight(group, expected_columns) == 0;
    Some((list_key, group.iter_children().filter(|_| is_named_group).find(|member| member.get_key_name() == b"name")?))
}

/// Calls `callback` for each song with the inherited fields followed by the song's fields.
pub struct GroupVisitor<'a, 'w, E> {
    pub representation: SongRepresentation,
    pub expected_columns: &'w ExpectedColumns<'w>,
    pub fields: Vec<JsonField<'a>>,
    pub callback: &'w mut dyn FnMut(&[JsonField<'a>]) -> Result<(), E>,
}

impl<'a, E> GroupVisitor<'a, '_, E> {
    pub fn visit_group(
        &mut self,
        group: RawJsonValue<'a>,
        list_key: &'a [u8],
        remaining_depth: usize,
    ) -> Result<(), E> {
        if remaining_depth == 0 || is_lyric_line_array(group, self.expected_columns) {
            return Ok(());
        }
        let mut sample = group.iter_children().take(ROW_SAMPLE_SIZE);
        let has_songs = match self.representation {
            SongRepresentation::Objects => sample.any(|row| compute_column_weight(row, self.expected_columns) > 0),
            SongRepresentation::Texts => {
                sample.all(|text| !text.is_object() && !text.is_array())
                    || is_keyed_by_title(group, self.expected_columns)
            }
        };
        if has_songs {
            return group.iter_children().try_for_each(|song| self.visit_song(song));
        }
        let outer_length = self.fields.len();
        self.fields.extend(iter_inherited_fields(group, list_key, self.expected_columns));
        let (inherited_length, column) = (self.fields.len(), self.infer_key_column(group));
        for member in group.iter_children() {
            self.fields.extend(column.map(|column| (column, member.key_as_value())));
            self.visit_group(member, group.key, remaining_depth - 1)?;
            self.fields.truncate(inherited_length);
        }
        self.fields.truncate(outer_length);
        Ok(())
    }

    /// Infers the column that the keys of `group` belong to: `genre`, `artist` or `group`.
    fn infer_key_column(&self, group: RawJsonValue<'a>) -> Option<&'static [u8]> {
        const GENRE_KEY: &[u8] = b"\"genre\"";
        let members = || group.iter_children().take(if group.is_object() { MAX_SEARCHED_VALUES } else { 0 });
        let contains_songs =
            |member: &RawJsonValue<'_>| find_first_song(*member, self.expected_columns, MAX_SEARCH_DEPTH).is_some();
        let groups: Vec<_> = members().filter(contains_songs).collect();
        let are_names = groups.len() > 1 && !groups.iter().all(|group| is_noise(&String::from_utf8_lossy(group.key)));
        if self.fields.iter().any(|(name, _)| *name == GENRE_KEY) {
            return are_names.then_some(b"\"artist\"");
        }
        let genre_count = groups.iter().filter(|group| is_genre(**group)).count();
        if 4 * genre_count >= groups.len().max(1) { Some(GENRE_KEY) } else { are_names.then_some(b"\"group\"") }
    }

    fn visit_song(&mut self, song: RawJsonValue<'a>) -> Result<(), E> {
        let (outer_length, key) = (self.fields.len(), (!song.key.is_empty()).then(|| song.key_as_value()));
        match self.representation {
            SongRepresentation::Objects if !song.is_object() => return Ok(()),
            SongRepresentation::Objects => {
                self.fields.extend(key.map(|key| (&b"\"id\""[..], key)));
                self.fields.extend(song.iter_children().map(|member| (member.key, member)));
            }
            SongRepresentation::Texts if !song.is_string() && !song.is_array() => return Ok(()),
            SongRepresentation::Texts => {
                self.fields.extend(key.map(|key| (&b"\"title\""[..], key)));
                self.fields.push((b"\"lyrics\"", song));
            }
        }
        let result = (self.callback)(&self.fields);
        self.fields.truncate(outer_length);
        result
    }
}
