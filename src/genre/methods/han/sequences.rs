//! The network's input: songs split into lines or sections, and batches of sequences packed by time step.

use std::cmp::Reverse;
use std::ops::Range;

use super::Variant;
use crate::text::lexicon::{FIRST_WORD_ID, SECTION_END};

/// A song truncated to the input limit and split into segments: wrapped lines, wrapped sections, or one flat sequence.
#[derive(Hash)]
pub struct SegmentedSong {
    /// Rows of the embedding table.
    pub words: Vec<u32>,
    pub segment_ends: Vec<usize>,
}

impl SegmentedSong {
    /// `get_embedding_row` maps a word id to its embedding row.
    pub fn new(variant: Variant, ids: &[u32], get_embedding_row: &dyn Fn(u32) -> u32) -> Self {
        let is_word = |id: &&u32| **id >= FIRST_WORD_ID;
        let iter_lengths =
            |is_end: fn(&u32) -> bool| ids.split(is_end).map(|segment| segment.iter().filter(is_word).count());
        let lengths = match variant {
            Variant::Lines | Variant::Average => {
                wrap_segments(iter_lengths(|&id| id < FIRST_WORD_ID), 10).take(60).collect()
            }
            Variant::Sections => {
                merge_sections(wrap_segments(iter_lengths(|&id| id == SECTION_END), 60).collect(), 10, 60)
            }
            Variant::Lstm => iter_lengths(|_| false).map(|length| length.min(600)).collect(),
        };
        let accumulate_length = |total: &mut usize, length: usize| {
            *total += length;
            Some(*total)
        };
        let segment_ends: Vec<usize> = lengths.into_iter().scan(0, accumulate_length).collect();
        let words = ids.iter().filter(is_word).take(segment_ends.last().copied().unwrap_or(0));
        Self { words: words.map(|&id| get_embedding_row(id)).collect(), segment_ends }
    }

    pub fn iter_segments(&self) -> impl Iterator<Item = &[u32]> {
        iter_ranges(&self.segment_ends).map(|range| &self.words[range])
    }
}

/// Splits each length into the fewest near-equal chunks of at most `max_length`.
fn wrap_segments(lengths: impl Iterator<Item = usize>, max_length: usize) -> impl Iterator<Item = usize> {
    lengths.flat_map(move |length| {
        let chunk_count = length.div_ceil(max_length);
        (0..chunk_count).map(move |chunk_index| length / chunk_count + usize::from(chunk_index < length % chunk_count))
    })
}

/// Reduces `lengths` to at most `max_count` sections: merges adjacent sections that fit in `max_length` words, then
/// truncates.
fn merge_sections(lengths: Vec<usize>, max_count: usize, max_length: usize) -> Vec<usize> {
    let mut excess = lengths.len().saturating_sub(max_count);
    let mut sections: Vec<usize> = Vec::new();
    for length in lengths {
        match sections.last_mut() {
            Some(last) if excess > 0 && *last + length <= max_length => {
                *last += length;
                excess -= 1;
            }
            _ => sections.push(length),
        }
    }
    sections.truncate(max_count);
    sections
}

/// Sequences are ranked by descending length, so those still active at a time step form a prefix. A position is the
/// index of one item in the packed order.
#[derive(Default)]
pub struct PackedSequences {
    /// The input row at each position.
    pub items: Vec<u32>,
    /// The first position of each time step, followed by the total item count.
    step_offsets: Vec<usize>,
    /// The rank and the length of each sequence, in input order.
    sequences: Vec<(usize, usize)>,
}

impl PackedSequences {
    /// Packs the sequences of `items` that end at the offsets in `ends`.
    pub fn pack_sequences(&mut self, items: &[u32], ends: &[usize]) {
        let mut ranked: Vec<(usize, Range<usize>)> = iter_ranges(ends).enumerate().collect();
        ranked.sort_by_key(|(_, range)| Reverse(range.len()));
        self.sequences.resize(ends.len(), (0, 0));
        for (rank, (sequence, range)) in ranked.iter().enumerate() {
            self.sequences[*sequence] = (rank, range.len());
        }
        self.items.clear();
        self.step_offsets.clear();
        self.step_offsets.push(0);
        for step in 0..ranked.first().map_or(0, |(_, range)| range.len()) {
            let active_sequences = ranked.iter().take_while(|(_, range)| step < range.len());
            self.items.extend(active_sequences.map(|(_, range)| items[range.start + step]));
            self.step_offsets.push(self.items.len());
        }
    }

    pub fn get_sequence_count(&self) -> usize {
        self.sequences.len()
    }

    pub fn get_step_count(&self) -> usize {
        self.step_offsets.len() - 1
    }

    pub fn get_step_range(&self, step: usize) -> Range<usize> {
        self.step_offsets[step]..self.step_offsets[step + 1]
    }

    #[inline(always)]
    pub fn iter_positions(&self, sequence: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
        let (rank, length) = self.sequences[sequence];
        self.step_offsets[..length].iter().map(move |start| start + rank)
    }
}

/// Returns the ranges between consecutive offsets in `ends`, starting at 0.
pub fn iter_ranges(ends: &[usize]) -> impl Iterator<Item = Range<usize>> {
    ends.iter().scan(0, |start, &end| Some(std::mem::replace(start, end)..end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrap_segments_splits_into_near_equal_chunks() {
        for (length, expected) in [(0, &[][..]), (10, &[10]), (11, &[6, 5]), (29, &[10, 10, 9])] {
            assert_eq!(Vec::from_iter(wrap_segments([length].into_iter(), 10)), expected, "{length}");
        }
    }

    #[test]
    fn merge_sections_merges_only_the_excess_then_truncates() {
        let cases = [(vec![2, 3], [2, 3]), (vec![2, 3, 4], [5, 4]), (vec![9, 3, 4], [9, 7]), (vec![9, 8, 7], [9, 8])];
        for (lengths, expected) in cases {
            assert_eq!(merge_sections(lengths, 2, 10), expected);
        }
    }
}
