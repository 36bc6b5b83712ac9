//! Pseudo-groups: clusters that replace missing artists in grouped cross-validation.
//!
//! Calibration is overconfident for unseen artists if a held-out song's artist is also in the training split. The most
//! similar songs of each genre are therefore held out together. This removes a song's best evidence for its own genre
//! only, so the resulting scores are pessimistic: they calibrate the confidence, and must not influence the prediction.

use foldhash::HashMap;
use rayon::prelude::*;

use super::summary::HoldoutUnit;
use crate::dataset::LabelledDataset;
use crate::features::compute_idf;
use crate::genre::linear_model::hyperparameters as hyper;
use crate::metadata::taxonomy::LabelKind;
use crate::text::lexicon::FIRST_WORD_ID;

/// Maximum number of songs that are compared pairwise, which keeps the running time linear.
const MAX_BLOCK_SIZE: usize = 400;

/// Pseudo-groups cost a second cross-validation, so they are skipped if fewer than one song in this many needs them.
const MAX_SONGS_PER_UNGROUPED_SONG: usize = 20;

/// Merges the `training_groups` of similar songs without an artist. Returns the group of each of `rows`, and the kind
/// of grouping.
pub fn assign_groups(dataset: &LabelledDataset, rows: &[usize], training_groups: &[u32]) -> (Vec<u32>, HoldoutUnit) {
    let mut groups = training_groups.to_vec();
    if dataset.label_kind == LabelKind::Artist {
        return (groups, HoldoutUnit::Song);
    }
    let genres_with_few_artists = dataset.find_genres_with_few_artists();
    let mut ungrouped_songs = vec![Vec::new(); dataset.genres.len()];
    for (song_index, &row) in rows.iter().enumerate() {
        let genre = dataset.labels[row] as usize;
        if dataset.artist_hashes[row].is_none() || genres_with_few_artists.contains(&dataset.genres[genre].as_str()) {
            ungrouped_songs[genre].push(song_index);
        }
    }
    let ungrouped_count: usize = ungrouped_songs.iter().map(Vec::len).sum();
    if ungrouped_count * MAX_SONGS_PER_UNGROUPED_SONG < rows.len() {
        return (groups, HoldoutUnit::Artist);
    }
    let blocks: Vec<&[usize]> = ungrouped_songs
        .iter()
        .flat_map(|songs| songs.chunks(compute_even_chunk_size(songs.len(), MAX_BLOCK_SIZE)))
        .collect();
    let cluster_block = |songs: &&[usize]| {
        let texts: Vec<&[u32]> = songs.iter().map(|&song_index| dataset.get_token_ids(rows[song_index])).collect();
        let representatives = cluster_songs(&texts, hyper::get_max_pseudo_group_size(songs.len()));
        songs
            .iter()
            .zip(representatives)
            .map(|(&song_index, representative)| (groups[song_index], groups[songs[representative]]))
            .collect::<Vec<_>>()
    };
    // Near-duplicates already share a group, so remapping the group keeps them together.
    let group_mapping: HashMap<u32, u32> =
        blocks.par_iter().flat_map_iter(cluster_block).collect::<Vec<_>>().into_iter().collect();
    groups.iter_mut().for_each(|group| *group = group_mapping.get(group).copied().unwrap_or(*group));
    (groups, if ungrouped_count * 2 > rows.len() { HoldoutUnit::SimilarSongs } else { HoldoutUnit::Artist })
}

/// Returns the chunk size that splits `item_count` items into the fewest near-equal chunks of at most `max_size`.
fn compute_even_chunk_size(item_count: usize, max_size: usize) -> usize {
    item_count.div_ceil(item_count.div_ceil(max_size).max(1)).max(1)
}

/// Average-linkage clustering with at most `max_size` songs per cluster. Returns the index of each song's cluster
/// representative.
fn cluster_songs(songs: &[&[u32]], max_size: usize) -> Vec<usize> {
    let mut similarities = compute_cosine_similarities(songs);
    let (mut representatives, mut cluster_sizes): (Vec<usize>, _) = ((0..songs.len()).collect(), vec![1; songs.len()]);
    // Each round merges all mutual nearest neighbours, as sequential average linkage would.
    loop {
        let find_nearest = |left: usize| {
            let candidates = (0..songs.len()).filter(|&right| {
                right != left && cluster_sizes[right] > 0 && cluster_sizes[left] + cluster_sizes[right] <= max_size
            });
            candidates.min_by(|&a, &b| similarities[left][b].total_cmp(&similarities[left][a]))
        };
        let nearest_clusters: Vec<Option<usize>> =
            (0..songs.len()).map(|left| if cluster_sizes[left] > 0 { find_nearest(left) } else { None }).collect();
        let find_mutual_pair = |left: usize| {
            Some((left, nearest_clusters[left].filter(|&right| right > left && nearest_clusters[right] == Some(left))?))
        };
        let pairs: Vec<(usize, usize)> = (0..songs.len()).filter_map(find_mutual_pair).collect();
        if pairs.is_empty() {
            return representatives;
        }
        for (left, right) in pairs {
            let right_weight = cluster_sizes[right] as f32 / (cluster_sizes[left] + cluster_sizes[right]) as f32;
            let rows = similarities[left].iter().zip(&similarities[right]);
            similarities[left] = rows
                .map(|(left_similarity, right_similarity)| {
                    left_similarity + right_weight * (right_similarity - left_similarity)
                })
                .collect();
            let merged = similarities[left].clone();
            similarities.iter_mut().zip(merged).for_each(|(row, mean)| row[left] = mean);
            cluster_sizes[left] += std::mem::take(&mut cluster_sizes[right]);
            representatives
                .iter_mut()
                .filter(|representative| **representative == right)
                .for_each(|representative| *representative = left);
        }
    }
}

/// Returns the pairwise cosine similarities of the songs' word sets, weighted by IDF within `songs`.
fn compute_cosine_similarities(songs: &[&[u32]]) -> Vec<Vec<f32>> {
    let mut postings: Vec<(u32, usize)> = Vec::new();
    for (song_index, token_ids) in songs.iter().enumerate() {
        postings.extend(token_ids.iter().filter(|&&id| id >= FIRST_WORD_ID).map(|&id| (id, song_index)));
    }
    postings.sort_unstable();
    postings.dedup();
    let mut dot_products = vec![vec![0.0_f32; songs.len()]; songs.len()];
    // Skip words that occur in more than half of the songs: they are uninformative and the most expensive.
    for posting_list in postings
        .chunk_by(|left, right| left.0 == right.0)
        .filter(|posting_list| posting_list.len() * 2 <= songs.len().max(4))
    {
        let weight = compute_idf(posting_list.len(), songs.len()).powi(2);
        for &(_, left) in posting_list {
            posting_list.iter().for_each(|&(_, right)| dot_products[left][right] += weight);
        }
    }
    let norms: Vec<f32> =
        (0..songs.len()).map(|song_index| dot_products[song_index][song_index].sqrt().max(1e-6)).collect();
    for (row, row_norm) in dot_products.iter_mut().zip(&norms) {
        row.iter_mut().zip(&norms).for_each(|(product, column_norm)| *product /= row_norm * column_norm);
    }
    dot_products
}
