//! Nearest-neighbour search for tunes and fragments.
//!
//! In a large collection, a complete tune is aligned only with a shortlist from [`EditDistancePrefilter`], which finds
//! close variants. If that shortlist is unreliable, the query is aligned with every tune in one estimated key, and then
//! with the best of those in all keys.

use rayon::prelude::*;

use super::measure::alignment::{AlignedPassage, KeySearch, find_aligned_passage};
use super::measure::scoring::AlignmentSequence;
use super::measure::{DistanceCalculator, DistanceMeasure, LANE_COUNT};
use super::prefilter::EditDistancePrefilter;
use super::tune::{NoteSequence, Tune};
use crate::base::progress::Progress;
use crate::ml::top_k::{retain_top_k, sort_top_k};

/// Minimum number of tunes that are aligned in all keys.
const MIN_SHORTLIST_SIZE: usize = 512;
/// A shortlist is reliable if all results come from its first `1 / SHORTLIST_SAFETY_FACTOR`.
const SHORTLIST_SAFETY_FACTOR: usize = 4;
/// The prefilter is used if the collection is more than this many times the shortlist size.
const MIN_PREFILTER_RATIO: usize = 18;

#[derive(Clone, Copy)]
pub struct MelodyQuery<'a> {
    pub tune: &'a Tune,
    pub is_fragment: bool,
    /// The query's index in the collection, which is excluded from the results.
    pub collection_index: Option<usize>,
}

pub struct MelodySearch {
    pub measure: DistanceMeasure,
    pub q: usize,
    pub result_count: usize,
    pub is_exhaustive: bool,
}

pub struct MelodyHit {
    pub tune_index: usize,
    pub distance: f64,
    pub passage: AlignedPassage,
}

/// A distance and an index into the collection.
type RankedTune = (f64, usize);

/// Returns the note count below which a query is treated as a fragment: half the median tune length.
pub fn compute_fragment_threshold(collection: &[Tune]) -> usize {
    let mut lengths: Vec<usize> = collection.iter().map(|tune| tune.notes.len()).collect();
    *lengths.select_nth_unstable(collection.len() / 2).1 / 2
}

impl MelodySearch {
    /// Each query's nearest tunes, nearest first.
    pub fn find_nearest_tunes(
        &self,
        queries: &[MelodyQuery],
        collection: &[Tune],
        progress: &dyn Progress,
    ) -> Vec<Vec<MelodyHit>> {
        let mut length_order: Vec<usize> = (0..collection.len()).collect();
        length_order.sort_by_cached_key(|&tune_index| collection[tune_index].notes.len());
        let uses_prefilter = self.measure == DistanceMeasure::Alignment
            && !self.is_exhaustive
            && collection.len() / MIN_PREFILTER_RATIO > self.get_shortlist_size();
        // Fragments skip the prefilter, because edit distance is uninformative for short queries.
        let is_prefiltered = |query: &MelodyQuery| uses_prefilter && !query.is_fragment;
        let (prefiltered_queries, exhaustive_queries): (Vec<MelodyQuery>, Vec<MelodyQuery>) =
            queries.iter().partition(|query| is_prefiltered(query));
        let (mut prefiltered_results, mut exhaustive_results) = (Vec::new().into_iter(), Vec::new().into_iter());
        if !prefiltered_queries.is_empty() {
            prefiltered_results =
                self.rank_with_prefilter(&prefiltered_queries, collection, &length_order, progress).into_iter();
        }
        if !exhaustive_queries.is_empty() {
            progress.start("Searching", collection.len() as u64);
            exhaustive_results = self
                .rank_candidates(&exhaustive_queries, collection, &length_order, KeySearch::All, progress)
                .into_iter();
        }
        let ranked: Vec<Vec<RankedTune>> = queries
            .iter()
            .filter_map(
                |query| if is_prefiltered(query) { prefiltered_results.next() } else { exhaustive_results.next() },
            )
            .collect();
        let locate_passages = |(query, ranked): (&MelodyQuery, Vec<RankedTune>)| {
            let mut sequence = AlignmentSequence::from_notes(&query.tune.notes);
            if query.is_fragment {
                sequence.convert_to_fragment();
            }
            let build_hit = |&(distance, tune_index): &RankedTune| MelodyHit {
                tune_index,
                distance,
                passage: find_aligned_passage(&sequence, &AlignmentSequence::from_notes(&collection[tune_index].notes)),
            };
            ranked.par_iter().map(build_hit).collect()
        };
        queries.par_iter().zip(ranked).map(locate_passages).collect()
    }

    fn get_shortlist_size(&self) -> usize {
        MIN_SHORTLIST_SIZE.max(self.result_count.saturating_mul(50))
    }

    /// Approximates [`Self::rank_candidates`] on the whole collection, aligning only a shortlist in all keys.
    fn rank_with_prefilter(
        &self,
        queries: &[MelodyQuery],
        collection: &[Tune],
        length_order: &[usize],
        progress: &dyn Progress,
    ) -> Vec<Vec<RankedTune>> {
        progress.start("Searching", queries.len() as u64);
        let prefilter = EditDistancePrefilter::new(collection, length_order);
        let rank_query = |query: &MelodyQuery| {
            let mut estimates: Vec<RankedTune> =
                prefilter.estimate_distances(&query.tune.notes).into_iter().zip(length_order.iter().copied()).collect();
            sort_top_k(&mut estimates, self.get_shortlist_size(), compare_by_distance);
            let best = self.rank_shortlist(query, collection, &estimates);
            let top_estimates = &estimates[..estimates.len() / SHORTLIST_SAFETY_FACTOR];
            let is_reliable = best.iter().all(|hit| top_estimates.iter().any(|estimate| estimate.1 == hit.1));
            progress.advance(1);
            (best, is_reliable)
        };
        let mut results: Vec<(Vec<RankedTune>, bool)> = queries.par_iter().map(rank_query).collect();

        let unreliable = queries.iter().zip(&mut results).filter(|(_, (_, is_reliable))| !is_reliable);
        let (fallback_queries, fallback_results): (Vec<MelodyQuery>, Vec<&mut Vec<RankedTune>>) =
            unreliable.map(|(query, (best, _))| (*query, best)).unzip();
        if !fallback_queries.is_empty() {
            progress.start("Searching for distant tunes", collection.len() as u64);
            let shortlist_search = Self { result_count: self.get_shortlist_size(), ..*self };
            let single_key_results = shortlist_search.rank_candidates(
                &fallback_queries,
                collection,
                length_order,
                KeySearch::MostProbable,
                progress,
            );
            (&fallback_queries, fallback_results, single_key_results).into_par_iter().for_each(
                |(query, best, mut shortlist)| {
                    shortlist.append(best);
                    *best = self.rank_shortlist(query, collection, &shortlist);
                },
            );
        }
        results.into_iter().map(|(best, _)| best).collect()
    }

    /// Aligns `query` with the tunes of `shortlist` in all keys.
    fn rank_shortlist(&self, query: &MelodyQuery, collection: &[Tune], shortlist: &[RankedTune]) -> Vec<RankedTune> {
        let mut candidates: Vec<usize> = shortlist.iter().map(|&(_, tune_index)| tune_index).collect();
        candidates.sort_unstable_by_key(|&tune_index| (collection[tune_index].notes.len(), tune_index));
        candidates.dedup();
        self.rank_candidates(&[*query], collection, &candidates, KeySearch::All, &()).concat()
    }

    /// Compares every query with every candidate. `candidates` must be sorted by length.
    fn rank_candidates(
        &self,
        queries: &[MelodyQuery],
        collection: &[Tune],
        candidates: &[usize],
        key_search: KeySearch,
        progress: &dyn Progress,
    ) -> Vec<Vec<RankedTune>> {
        let candidate_notes = candidates.iter().map(|&tune_index| &collection[tune_index].notes);
        let melodies: Vec<&NoteSequence> =
            queries.iter().map(|query| &query.tune.notes).chain(candidate_notes).collect();
        let mut calculator = DistanceCalculator::new(self.measure, self.q, &melodies);
        calculator.key_search = key_search;
        (0..queries.len())
            .filter(|&index| queries[index].is_fragment)
            .for_each(|index| calculator.treat_as_fragment(index));
        let melody_indices: Vec<usize> = (0..melodies.len()).collect();
        let (query_indices, candidate_indices) = melody_indices.split_at(queries.len());

        let make_empty_results = || vec![Vec::new(); queries.len()];
        let compare_block = |mut best: Vec<Vec<RankedTune>>, (block, tune_indices): (&[usize], &[usize])| {
            calculator.compute_distances(block, query_indices, &mut |query_index, distances| {
                let matches = distances.iter().copied().zip(tune_indices.iter().copied());
                best[query_index].extend(
                    matches.filter(|&(_, tune_index)| Some(tune_index) != queries[query_index].collection_index),
                );
                if best[query_index].len() / 4 > self.result_count {
                    retain_top_k(&mut best[query_index], self.result_count, compare_by_distance);
                }
            });
            progress.advance(block.len() as u64);
            best
        };
        let blocks = candidate_indices.par_chunks(LANE_COUNT).zip(candidates.par_chunks(LANE_COUNT));
        let mut best = make_empty_results();
        for partial_results in blocks.with_max_len(64).fold(make_empty_results, compare_block).collect::<Vec<_>>() {
            best.iter_mut().zip(partial_results).for_each(|(best, partial_results)| best.extend(partial_results));
        }
        best.iter_mut().for_each(|ranked| sort_top_k(ranked, self.result_count, compare_by_distance));
        best
    }
}

fn compare_by_distance(left: &RankedTune, right: &RankedTune) -> std::cmp::Ordering {
    left.0.total_cmp(&right.0).then(left.1.cmp(&right.1))
}
