//! Trains a model of any method.

use rayon::prelude::*;

use super::calibration::Calibration;
use super::families::Families;
use super::fingerprints::TrainingSetFingerprints;
use super::sample_weights::normalise_sample_weights;
use super::{GenreInfo, HoldoutUnit, Model, ValidationMetrics, pseudo_groups};
use crate::base::progress::Progress;
use crate::dataset::LabelledDataset;
use crate::error::Setting;
use crate::features::input_filter::InputFilter;
use crate::genre::linear_model::hyperparameters::{
    BASE_MODEL_OVERLAP_LIMIT, FULL_EVIDENCE_WORD_COUNT, MIN_SONGS_PER_LANGUAGE,
};
use crate::genre::linear_model::{BaseModel, FeatureGroup, LanguageStrata, TrainingContext};
use crate::genre::methods::{
    FittedEstimator, HeldOutPrediction, Method, Settings, TrainingOutput, validate_knn_settings,
};
use crate::ml::folds::sample_evenly;
use crate::ml::metrics::LabelCounts;
use crate::song::{Song, WeightedLabel};
use crate::text::language::TextSettings;

use crate::{Error, Result, dataset};

/// A higher label count indicates that the label column contains titles or ids.
const MAX_GENRE_COUNT: usize = 2000;

/// A labelled song for [`Model::train_on`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TrainingSong {
    /// The text, in any lyric format that the command line reads.
    pub lyrics: String,
    /// The labels, which have equal weight. A song with no labels is skipped.
    pub genres: Vec<String>,
    /// An artist's songs are held out together, so that confidences are calibrated for unseen artists.
    pub artist: Option<String>,
    /// Shown when the song is a neighbour in an explanation.
    pub title: Option<String>,
    /// The sample weight, relative to the other songs; `None` means 1. A song with weight 0 is skipped. Unequal weights
    /// require a linear or naive Bayes method.
    pub weight: Option<f32>,
}

impl TrainingSong {
    /// Creates a song with one genre and no artist or title.
    pub fn new(genre: impl Into<String>, lyrics: impl Into<String>) -> Self {
        Self { lyrics: lyrics.into(), genres: vec![genre.into()], ..Self::default() }
    }

    /// Sets the artist.
    #[must_use]
    pub fn by(self, artist: impl Into<String>) -> Self {
        Self { artist: Some(artist.into()), ..self }
    }

    fn into_song(self) -> Song {
        let weight = 1.0 / self.genres.len() as f32;
        let mut song = Song { lyrics: self.lyrics, artist: self.artist, title: self.title, ..Song::default() };
        song.sample_weight = self.weight;
        song.set_labels(self.genres.into_iter().map(|name| WeightedLabel { name, weight }).collect());
        song
    }
}

impl Model {
    /// Trains a model on `(genre, lyrics)` pairs. Songs with no usable words are skipped.
    ///
    /// ```
    /// use lyricknn::{Model, Settings};
    /// let mut songs = Vec::new();
    /// for genre in ["country", "hip-hop"] {
    ///     for entry in std::fs::read_dir(format!("genres/{genre}"))? {
    ///         songs.push((genre, std::fs::read_to_string(entry?.path())?));
    ///     }
    /// }
    /// let mut settings = Settings::default();
    /// settings.k = 3;
    /// let model = Model::train(songs, &settings)?;
    /// assert_eq!(model.classify(&std::fs::read_to_string("examples/song.txt")?)?.genre(), "country");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Unusable`] if there are fewer than two genres, or if `settings.k` is 0 or exceeds the number of songs.
    pub fn train(
        songs: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
        settings: &Settings,
    ) -> Result<Self> {
        let songs = songs.into_iter().map(|(genre, lyrics)| TrainingSong::new(genre, lyrics));
        Self::train_on(songs, Some(Self::builtin()), settings)
    }

    /// Like [`Model::train`], for songs that may have an artist and several genres.
    ///
    /// `base_model` is usually [`Model::builtin`]. Its genre scores and word vectors are used as features (transfer
    /// learning) if it covers the language of the songs and they reduce the cross-validated loss.
    ///
    /// ```
    /// use lyricknn::{Model, Settings, TrainingSong};
    /// let mut songs = Vec::new();
    /// for genre in ["country", "hip-hop"] {
    ///     for (number, entry) in std::fs::read_dir(format!("genres/{genre}"))?.enumerate() {
    ///         let lyrics = std::fs::read_to_string(entry?.path())?;
    ///         songs.push(TrainingSong::new(genre, lyrics).by(format!("{genre} band {}", number / 3)));
    ///     }
    /// }
    /// let model = Model::train_on(songs, Some(Model::builtin()), &Settings::default())?;
    /// assert!(model.genres().eq(["country", "hip-hop"]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn train_on(
        songs: impl IntoIterator<Item = TrainingSong>,
        base_model: Option<&Self>,
        settings: &Settings,
    ) -> Result<Self> {
        Self::train_with(songs, base_model, settings, &())
    }

    /// Like [`Model::train_on`], and reports each stage to `progress`.
    pub fn train_with(
        songs: impl IntoIterator<Item = TrainingSong>,
        base_model: Option<&Self>,
        settings: &Settings,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let labelled_songs = songs.into_iter().filter(|song| !song.genres.is_empty() && song.weight != Some(0.0));
        let mut songs: Vec<Song> = labelled_songs.map(TrainingSong::into_song).collect();
        normalise_sample_weights(&mut songs, settings.method)?;
        songs.par_iter_mut().for_each_init(String::new, |buffer, song| _ = dataset::clean_song(song, buffer));
        Self::fit_all(LabelledDataset::new(songs, settings.language), base_model, settings, progress)
    }

    /// Whether training on `rows` would try this model's scores as features.
    pub(crate) fn can_transfer_scores(&self, dataset: &LabelledDataset, rows: &[usize], settings: &Settings) -> bool {
        let count_shared_songs = || rows.iter().filter(|&&row| self.training_set.has_song(dataset, row)).count();
        settings.method.is_linear()
            && self.is_compatible_base_model(dataset, settings)
            && count_shared_songs() < BASE_MODEL_OVERLAP_LIMIT
    }

    /// A base model must cover the language, and must need neither character n-grams nor numeric columns.
    fn is_compatible_base_model(&self, dataset: &LabelledDataset, settings: &Settings) -> bool {
        !settings.from_scratch
            && !settings.balance_languages
            && self.covers_language(dataset.text_settings.language)
            && self.text_settings.base_settings.is_none()
            && !self.text_settings.use_character_ngrams
            && self.get_numeric_columns().is_empty()
    }

    /// Non-linear methods use only the base model's embeddings, which are unsupervised, so training set overlap does
    /// not matter.
    fn can_be_base_model(&self, dataset: &LabelledDataset, rows: &[usize], settings: &Settings) -> bool {
        if settings.method.is_linear() {
            self.can_transfer_scores(dataset, rows, settings)
        } else {
            self.is_compatible_base_model(dataset, settings)
        }
    }

    /// Returns for each genre of `dataset` this model's most specific genre that contains it.
    fn match_genres(&self, dataset: &LabelledDataset) -> Vec<Option<usize>> {
        let base_genres: Vec<&str> = self.genres().collect();
        dataset.genres.iter().map(|genre| dataset.genre_tree.find_nearest_ancestor(genre, &base_genres)).collect()
    }

    /// Trains on `rows` only. The model has all genres of `dataset`, including those with no song in `rows`.
    pub(crate) fn fit(
        dataset: &LabelledDataset,
        rows: &[usize],
        base_model: Option<&Self>,
        settings: &Settings,
        progress: &dyn Progress,
    ) -> Result<Self> {
        Self::fit_selection(dataset, SongSelection::new(dataset, rows, settings)?, base_model, settings, progress)
    }

    /// Trains on all songs of `dataset`, and frees their text as early as possible.
    pub(crate) fn fit_all(
        mut dataset: LabelledDataset,
        base_model: Option<&Self>,
        settings: &Settings,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let selection = SongSelection::new(&dataset, &dataset.list_rows(), settings)?;
        if settings.method.is_linear() {
            dataset.corpus.discard_lyrics();
        }
        Self::fit_selection(&dataset, selection, base_model, settings, progress)
    }

    fn fit_selection(
        dataset: &LabelledDataset,
        selection: SongSelection,
        base_model: Option<&Self>,
        settings: &Settings,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let SongSelection { ref rows, input_filter, languages } = selection;
        let settings = &adapt_to_word_order(settings, dataset, rows)?;
        let genres = build_genre_infos(dataset, rows);
        let base_model = base_model.filter(|base_model| base_model.can_be_base_model(dataset, rows, settings));
        let get_out_of_fold_scores = |row: usize| base_model?.training_set.get_out_of_fold_scores(dataset, row);
        let matched_genres = base_model.map_or_default(|base_model| base_model.match_genres(dataset));
        let training_groups = dataset.compute_training_groups(rows);
        let (groups, holdout_unit) = pseudo_groups::assign_groups(dataset, rows, &training_groups);
        let context = TrainingContext {
            dataset,
            rows,
            groups: &groups,
            training_groups: &training_groups,
            base_model: base_model.and_then(|base_model| {
                Some(BaseModel {
                    model: base_model.estimator.get_linear_model()?,
                    text_settings: &base_model.text_settings,
                    matched_genres: &matched_genres,
                    get_out_of_fold_scores: &get_out_of_fold_scores,
                })
            }),
            languages: languages.as_ref(),
            excluded_groups: &settings.excluded_feature_groups,
            seed: settings.seed,
            progress,
        };
        let TrainingOutput { estimator, calibration_set, transfer_scores, uses_character_ngrams } =
            FittedEstimator::train(&context, settings)?;

        let families =
            Families::new(&dataset.genres.iter().map(String::as_str).collect::<Vec<_>>(), &dataset.genre_tree);
        let validation_metrics = compute_validation_metrics(&context, &calibration_set, holdout_unit);
        let (primary_set, secondary_set): (Vec<_>, Vec<_>) =
            calibration_set.into_iter().partition(|held_out| context.is_primary_language(held_out.song_index));
        let word_count = compute_full_evidence_word_count(&context);
        let fit_calibration = |songs: &[_]| Calibration::fit(&context, songs, &genres, &families, word_count);
        let (calibration, secondary_calibration) =
            (fit_calibration(&primary_set), languages.is_some().then(|| fit_calibration(&secondary_set)));
        let keeps_base_model =
            estimator.get_linear_model().is_some_and(|model| model.dense_features.base_model.is_some());
        let base_settings = base_model.filter(|_| keeps_base_model).map(|base_model| &base_model.text_settings);
        Ok(Self {
            method: settings.method,
            k: settings.k,
            seed: settings.seed,
            genres,
            text_settings: TextSettings {
                use_character_ngrams: uses_character_ngrams,
                ..dataset.text_settings.with_base_settings(base_settings)
            },
            input_filter,
            estimator,
            calibration,
            secondary_calibration,
            validation_metrics,
            training_set: TrainingSetFingerprints::new(dataset, rows, transfer_scores.as_ref()),
        })
    }
}

/// The songs to train on, and the results of every step that needs their text.
struct SongSelection {
    rows: Vec<usize>,
    input_filter: InputFilter,
    languages: Option<LanguageStrata>,
}

impl SongSelection {
    fn new(dataset: &LabelledDataset, rows: &[usize], settings: &Settings) -> Result<Self> {
        let rows = dataset.filter_usable_rows(rows);
        validate_training_input(&build_genre_infos(dataset, &rows), rows.len(), settings)?;
        if !settings.balance_languages {
            return Ok(Self { input_filter: InputFilter::fit(dataset, &rows), rows, languages: None });
        }
        let primary = dataset.text_settings.language;
        let (rows, languages) = LanguageStrata::new(dataset, &rows, primary.into()).ok_or_else(|| {
            let problem = format!(
                "{} needs at least {MIN_SONGS_PER_LANGUAGE} songs in {} and in another language",
                Setting("balance_languages"),
                primary.name()
            );
            Error::unusable_data(problem, "add songs, or omit it")
        })?;
        validate_training_input(&build_genre_infos(dataset, &rows), rows.len(), settings)?;
        let primary_rows: Vec<usize> =
            (0..rows.len()).filter(|&song| languages.is_primary(song)).map(|song| rows[song]).collect();
        let input_filter = InputFilter {
            languages: vec![primary],
            accepted_languages: languages.tags.clone(),
            ..InputFilter::fit(dataset, &primary_rows)
        };
        Ok(Self { rows, input_filter, languages: Some(languages) })
    }
}

/// Excludes the word-order features if a song is a bag of words. A base model would use them, so it is excluded too.
fn adapt_to_word_order(settings: &Settings, dataset: &LabelledDataset, rows: &[usize]) -> Result<Settings> {
    let mut settings = settings.clone();
    if rows.iter().any(|&row| dataset.get_song(row).is_bag_of_words) {
        if settings.method == Method::Han {
            let hint = format!("use {} knn or linear", Setting("method"));
            return Err(Error::unusable_data("the han method needs word order, which a bag of words lacks", hint));
        }
        settings.from_scratch = true;
        settings.excluded_feature_groups.extend([FeatureGroup::Pairs, FeatureGroup::Structure, FeatureGroup::Rhyme]);
    }
    Ok(settings)
}

fn build_genre_infos(dataset: &LabelledDataset, rows: &[usize]) -> Vec<GenreInfo> {
    dataset
        .genres
        .iter()
        .zip(dataset.count_songs_by_genre(rows))
        .map(|(name, song_count)| GenreInfo { name: name.clone(), song_count })
        .collect()
}

fn compute_validation_metrics(
    context: &TrainingContext,
    calibration_set: &[HeldOutPrediction],
    holdout_unit: HoldoutUnit,
) -> Option<ValidationMetrics> {
    let mut counts = LabelCounts::default();
    for prediction in calibration_set {
        let true_genres: Vec<usize> = context.iter_correct_genres(prediction.song_index).collect();
        counts.add_sample(0, &true_genres, &[prediction.predicted_label]);
    }
    // With one prediction per song, micro-averaged precision is the any-label accuracy.
    let (accuracy, macro_f1) = (counts.sum_labels().compute_precision(), counts.compute_macro_f1());
    (!calibration_set.is_empty()).then_some(ValidationMetrics {
        song_count: calibration_set.len(),
        accuracy,
        macro_f1,
        holdout_unit,
    })
}

/// Returns the 10th percentile of the distinct word counts, capped at `FULL_EVIDENCE_WORD_COUNT`. A model calibrated on
/// short texts need not discount equally short queries.
fn compute_full_evidence_word_count(context: &TrainingContext) -> u32 {
    let count_distinct_words =
        |song_index: usize| context.dataset.list_distinct_word_ids(context.rows[song_index]).len() as u32;
    let mut counts: Vec<u32> = sample_evenly(context.rows.len(), 200).map(count_distinct_words).collect();
    counts.sort_unstable();
    FULL_EVIDENCE_WORD_COUNT.min(counts[counts.len() / 10])
}

fn validate_training_input(genres: &[GenreInfo], song_count: usize, settings: &Settings) -> Result<()> {
    let non_empty_genres: Vec<&GenreInfo> = genres.iter().filter(|genre| genre.song_count > 0).collect();
    let hint = "add songs with lyrics for at least two genres";
    match non_empty_genres[..] {
        [] => return Err(Error::unusable_data("no training song has usable words", hint)),
        [single_genre] => {
            return Err(Error::unusable_data(
                format!("the training data has only one genre, `{}`", single_genre.name),
                hint,
            ));
        }
        _ if genres.len() > MAX_GENRE_COUNT => {
            let problem = format!("the genre count {} exceeds the limit of {MAX_GENRE_COUNT}", genres.len());
            return Err(Error::unusable_data(
                problem,
                format!("check that {} is the genre column", Setting("label_column")),
            ));
        }
        _ => {}
    }
    let linear_only_settings = [
        ("without", !settings.excluded_feature_groups.is_empty()),
        ("features", !settings.numeric_columns.is_empty()),
        ("balance_languages", settings.balance_languages),
    ];
    if let Some((name, _)) =
        linear_only_settings.into_iter().find(|&(_, is_set)| is_set && !settings.method.is_linear())
    {
        let problem = format!("the {} method does not support {}", settings.method, Setting(name));
        return Err(Error::unusable_data(problem, format!("use {} knn or linear", Setting("method"))));
    }
    validate_knn_settings(if settings.method.uses_neighbours() { settings.k } else { 1 }, song_count, settings.penalty)
}
