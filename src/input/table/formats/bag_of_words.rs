//! Reads the musiXmatch data set: a `%` line with the vocabulary, then `track_id,mxm_id,index:count,…` for each song.

use crate::Result;
use crate::input::bytes::BufferedInput;
use crate::input::limits::{MAX_SONG_BYTES, format_song_size_error};
use crate::input::table::rows::record_splitter::{LineSyntax, find_first_data_line, find_line_end};
use crate::input::table::rows::{
    CellBuffers, CellSpan, ExpectedColumns, MAX_ROW_BYTES, RawTable, RecordSplitter, RowError, RowParser, TableLayout,
    TableOpenRequest,
};
use crate::song::FieldKind;

const MAX_WORD_COUNT: usize = 1_000_000;
const ROW_HINT: &str = "write each song as track_id,mxm_id,index:count,…, with indices from 1";

/// Whether `line` is a vocabulary: `%` and comma-separated words.
pub fn matches_first_line(line: &[u8], _: &ExpectedColumns<'_>) -> bool {
    line.starts_with(b"%") && line.contains(&b',') && !line.trim_ascii_end().contains(&b' ')
}

pub fn open_bag_of_words(input: &mut BufferedInput, request: &TableOpenRequest<'_>) -> Result<Vec<RawTable>> {
    let start = find_first_data_line(input);
    if input.bytes.get(start) != Some(&b'%') {
        return Ok(Vec::new());
    }
    while find_line_end(&input.bytes, start).is_none() && input.bytes.len() <= MAX_ROW_BYTES && !input.is_eof {
        input.fill_to(2 * input.bytes.len());
    }
    let is_vocabulary = |&end: &usize| matches_first_line(&input.bytes[start..end], request.expected_columns);
    let Some(end) = find_line_end(&input.bytes, start).filter(is_vocabulary) else { return Ok(Vec::new()) };
    let vocabulary_line = String::from_utf8_lossy(input.bytes[start + 1..end].trim_ascii_end());
    if vocabulary_line.split(',').nth(MAX_WORD_COUNT).is_some() {
        let problem = format!("the vocabulary exceeds the limit of {MAX_WORD_COUNT} words");
        return Err(request.make_error(problem, "keep only the most frequent words"));
    }
    let parser = WordCountParser { vocabulary: vocabulary_line.split(',').map(Box::from).collect() };
    let header = ["track_id", "mxm_id", "lyrics"].map(String::from).into();
    let table = RawTable::from_text_source(Some(header), RecordSplitter::new(input, LineSyntax, end), parser);
    Ok(vec![RawTable { is_bag_of_words: true, ..table }])
}

struct WordCountParser {
    vocabulary: Vec<Box<str>>,
}

impl WordCountParser {
    fn parse_word_count(&self, pair: &str) -> Option<(&str, u32)> {
        let (index, count) = pair.split_once(':')?;
        Some((self.vocabulary.get(index.parse::<usize>().ok()?.checked_sub(1)?)?, count.parse().ok()?))
    }
}

impl RowParser for WordCountParser {
    /// Produces the two ids, and one line of text that has each word as often as its count.
    fn parse_row(&self, raw: &str, _: &TableLayout, cells: &mut CellBuffers) -> Result<bool, RowError> {
        let mut fields = raw.split(',').map(str::trim_ascii);
        let (Some(track_id), Some(mxm_id)) = (fields.next(), fields.next().filter(|id| !id.contains(':'))) else {
            return Err(RowError("the row does not start with two ids".into(), ROW_HINT));
        };
        let (mut word_counts, mut byte_count) = (Vec::new(), 0);
        for pair in fields.filter(|pair| !pair.is_empty()) {
            let (word, count) = self.parse_word_count(pair).ok_or_else(|| {
                let word_count = self.vocabulary.len();
                RowError(format!("`{pair:.40}` is not index:count for a vocabulary of {word_count} words"), ROW_HINT)
            })?;
            byte_count += (word.len() as u64 + 1) * u64::from(count);
            if byte_count > MAX_SONG_BYTES as u64 {
                return Err(RowError(format_song_size_error(), "check the word counts"));
            }
            word_counts.extend((count > 0).then_some((word, count)));
        }
        let text = &mut cells.unescaped;
        text.extend([track_id, mxm_id]);
        let ids_end = text.len();
        // The words are interleaved because runs such as `the the the` would make all songs near-duplicates.
        while !word_counts.is_empty() {
            word_counts.retain_mut(|(word, count)| {
                text.extend([*word, " "]);
                *count -= 1;
                *count > 0
            });
        }
        let ranges = [0..track_id.len(), track_id.len()..ids_end, ids_end..text.len()];
        cells.spans.extend(ranges.map(|range| CellSpan::new(range, FieldKind::Text, true)));
        Ok(true)
    }
}
