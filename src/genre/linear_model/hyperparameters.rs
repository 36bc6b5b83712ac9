//! The hyperparameters of the default method. Each comment starts with how the value was chosen:
//!
//! - "CV": cross-validation by artist on the built-in model's training set.
//! - "Subsampling": random sets of 10 to 100 songs per genre from other datasets, evaluated on unseen artists.
//! - "Resource limit": set for time or memory, and verified not to reduce accuracy.

// Terms

/// Resource limit: training slows down once the term weights exceed the CPU cache.
pub const MAX_TERM_COUNT: usize = 150_000;
/// Resource limit on terms × genres, for models with hundreds of genres.
pub const MAX_WEIGHT_COUNT: usize = 1 << 24;

/// Resource limit: the minimum number of songs that must contain a term.
pub fn get_min_document_frequency(song_count: usize) -> u32 {
    (1 + song_count as u32 / 5000).min(3)
}

/// Resource limit: character n-grams are not tried on larger English datasets, where words and stems are as accurate.
pub const MAX_ENGLISH_SONGS_FOR_NGRAMS: usize = 3000;

// Feature scales, relative to a term vector of unit norm

/// CV and subsampling: style features are individually weak, so their scale grows with `song_count`.
pub fn get_style_scale(song_count: usize) -> f32 {
    ((song_count as f32).sqrt() / 560.0).clamp(0.1, 0.25)
}

/// CV: the scale of the mean embedding when there is no base model.
pub const EMBEDDING_SCALE: f32 = 0.4;
/// Subsampling: the candidates for a base model's features, from no transfer to the strongest. Each has the scale of
/// the embedding, the scale of the scores, the initial weight of a matched genre's score, and its log prior odds.
/// Most users' genres are close to the base model's, but 30 songs are too few to show it.
pub const TRANSFER_CANDIDATES: [(f32, f32, f32, f64); 6] = [
    (0.0, 0.0, 0.0, 0.0),
    (0.3, 0.0, 0.0, 0.0),
    (0.3, 0.2, 0.0, 0.0),
    (0.2, 0.8, 0.0, 3.0),
    (0.3, 0.3, 0.25, 3.0),
    (0.3, 0.3, 0.7, 5.0),
];
/// Not tuned: a low and a high candidate scale for numeric columns.
pub const NUMERIC_COLUMN_SCALES: [f32; 2] = [0.2, 1.0];
/// Subsampling: candidates below this likelihood relative to the best are dropped, so that a scale can be exactly 0.
pub const MIN_RELATIVE_LIKELIHOOD: f64 = 0.1;
/// Resource limit: the base model's scores are not used if the dataset contains at least this many of its training
/// songs.
pub const BASE_MODEL_OVERLAP_LIMIT: usize = 5000;
/// Resource limits: the numbers of songs, genres and folds used to compare candidates.
pub const MAX_SELECTION_SONGS: usize = 900;
pub const MAX_SELECTION_GENRES: usize = 32;
pub const SELECTION_FOLD_COUNT: usize = 5;

// Sample weights and folds

/// CV: the sample weight of each song of an artist with `artist_song_count` songs.
pub fn get_song_weight(artist_song_count: u32) -> f32 {
    (10.0 / artist_song_count as f32).min(1.0).sqrt()
}

/// Subsampling and resource limit: each fold trains one SVM block per 16 genres.
pub fn get_fold_count(song_count: usize, genre_count: usize) -> usize {
    match (song_count, genre_count) {
        (_, 129..) => 3,
        (..1000, _) => 10,
        _ => 6,
    }
}

/// Resource limit: the folds of the additional cross-validation that only calibrates a model without artist names.
pub fn get_pseudo_group_fold_count(song_count: usize, genre_count: usize) -> usize {
    if song_count < 5000 { get_fold_count(song_count, genre_count) } else { 3 }
}

// The stacker

/// CV: the maximum number of songs per artist in stacking and calibration, so that prolific artists do not dominate.
pub const MAX_CALIBRATION_SONGS_PER_ARTIST: u32 = 20;

// Decision offsets

/// CV: the weight of macro-F1 against accuracy for single songs. At 0.3, macro-F1 is 0.01 lower for little accuracy.
pub const SONG_MACRO_F1_WEIGHT: f32 = 0.7;
/// Not tuned: the same for albums, whose rare genres can be recognised at little cost.
pub const GROUP_MACRO_F1_WEIGHT: f32 = 1.0;
/// Not tuned: with fewer held-out examples, the offsets would fit noise.
pub const MIN_DECISION_OFFSET_EXAMPLES_PER_GENRE: usize = 300;
/// Resource limit: the search takes time in proportion to the square of the genre count.
pub const MAX_DECISION_OFFSET_GENRES: usize = 32;

// Language balancing

/// Not tuned: the songs of a language with fewer are skipped, and the model rejects that language.
pub const MIN_SONGS_PER_LANGUAGE: usize = 50;
/// CV: how many times a song in a secondary language counts in the document frequencies, which select the terms.
pub const SECONDARY_DOCUMENT_COUNT: usize = 3;
/// CV: its weight in the SVM. Higher values cost the primary language accuracy, through the features that they share.
pub const SECONDARY_SAMPLE_WEIGHT: f32 = 1.5;
/// CV: the scale of the one-hot language features.
pub const LANGUAGE_INDICATOR_SCALE: f32 = 0.5;
/// Not tuned: the songs, distributed by the pooled prior, that are added to each language.
pub const PRIOR_PSEUDO_COUNT: f32 = 5.0;
/// CV: the number of artists at which a genre is fully supported in a language.
pub const FULL_SUPPORT_ARTIST_COUNT: f32 = 10.0;
/// CV: the weight of a secondary language's observed prior against the neutral prior. Lower values trade accuracy on
/// the training distribution for accuracy on a balanced one.
pub const OBSERVED_PRIOR_WEIGHT: f32 = 0.4;
/// Not tuned: the maximum prior probability of a genre in a secondary language.
pub const MAX_TARGET_PRIOR: f32 = 0.45;
/// Not tuned: in calibration, the total weight of the songs of a fully supported genre in one secondary language.
pub const CALIBRATION_CELL_WEIGHT: f32 = 150.0;
/// Not tuned: bounds the variance that the songs of a rare genre add to the calibration.
pub const MAX_IMPORTANCE_WEIGHT: f32 = 8.0;
/// CV: the L2 strengths of the secondary languages' stacker, for the log gain, the biases and the matrix weights.
pub const SECONDARY_STACKER_L2: [f64; 3] = [2.0, 10.0, 40.0];

/// CV: a genre with at least this fraction of a secondary language's songs is dominant.
pub const MIN_DOMINANT_PRIOR: f32 = 0.75;
/// Not tuned: the maximum margin, in log-odds, of a dominant genre over a common genre that its language lacks.
pub const MAX_DOMINANT_MARGIN: f32 = 0.1;

// Nearest-neighbour index

/// CV: the total number of indexed points, divided among the genres by the square root of their correctly
/// classified songs. More points slow the search without improving accuracy.
pub const TARGET_POINT_COUNT: usize = 2000;
/// Subsampling: each genre keeps at least the larger of this many points and `k`, if it has enough songs.
pub const MIN_POINTS_PER_GENRE: usize = 25;
/// CV: multiplies the log-odds before they become a point's genre probabilities. At 1, the vote overrules the scores
/// for twice as many songs, and is usually wrong when it does.
pub const POINT_SHARPNESS: f32 = 2.0;
/// CV: the norm of a point's topic vector, relative to its genre probability vector of unit norm.
pub const TOPIC_VECTOR_NORM: f32 = 0.35;

/// CV and subsampling: the interpolation weight from a point's final log-odds to its out-of-fold log-odds. Unseen songs
/// are distributed like the latter, but a training song scores like the former and should still retrieve itself.
pub fn get_out_of_fold_weight(songs_per_genre: usize) -> f32 {
    if songs_per_genre < 150 { 0.0 } else { 0.7 }
}

/// CV: candidate penalty weights, in units of the inverse variance of the word count.
pub const PENALTY_CANDIDATES: [f64; 3] = [0.001, 0.005, 0.025];
/// Not tuned: the penalty weight is fitted at this fixed `k`, so that several `k` values can share one model.
pub const PENALTY_K: usize = 5;
/// Resource limit on songs × genres when selecting the penalty weight.
pub const MAX_PENALTY_SCORES: usize = 36_000;

// Calibration

/// Resource limit on songs × genres when fitting the temperature.
pub const MAX_TEMPERATURE_SCORES: usize = 48_000;
/// Not tuned: if the vote disagrees with the scores, the log-odds at or above the voted genre's shrink towards their
/// mean by `OUTVOTED_SHRINKAGE`, and the voted genre is set `VOTE_MARGIN` above their maximum.
pub const OUTVOTED_SHRINKAGE: f32 = 0.2;
pub const VOTE_MARGIN: f32 = 0.1;
/// Subsampling: the L2 strength that keeps Platt scaling near its initial parameters on small datasets.
pub const PLATT_SCALING_L2: f64 = 12.0;
/// Not tuned: with this many held-out examples, Platt scaling also has an intercept for each predicted genre.
pub const MIN_EXAMPLES_FOR_GENRE_INTERCEPTS: usize = 2000;
/// Not tuned: the L2 strength of those intercepts.
pub const GENRE_INTERCEPT_L2: f64 = 3.0;
/// Not tuned: the log-odds of a text with fewer distinct words are scaled down proportionally.
pub const FULL_EVIDENCE_WORD_COUNT: u32 = 40;
/// CV: the correlation between the scores of songs in one album, from 0 to 1.
pub const GROUP_CORRELATION: f32 = 0.2;
/// Not tuned: the sizes of the random subsets of each artist's songs that train the group stage.
pub const GROUP_SIZES: [usize; 4] = [2, 4, 10, 10];
/// Resource limit on artists × genres when training the group stage.
pub const MAX_GROUP_SCORES: usize = 60_000;
/// CV: like `get_stacker_l2`, for the group stage.
pub const GROUP_L2: [f64; 3] = [4.0, 1.0, 30.0];

/// Subsampling with 16 anonymised artists: the maximum size of a pseudo-group in a genre with `song_count` songs.
pub fn get_max_pseudo_group_size(song_count: usize) -> usize {
    (song_count / 8).clamp(1, 20)
}
