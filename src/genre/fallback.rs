//! Prevents data leakage through the built-in model when a caller runs its own cross-validation.
//!
//! A model that uses the built-in model's scores as features is too accurate on the built-in model's training songs
//! and artists. As in `lyricknn evaluate`, such a song is predicted by a model that was trained from scratch.

use rayon::prelude::*;

use super::methods::Settings;
use super::model::{Answer, Classifier, Model, TrainingSong};
use crate::base::progress::Progress;
use crate::dataset::{LabelledDataset, TrainingSetMembership, clean_song};
use crate::metadata::taxonomy::LabelKind;
use crate::song::Song;
use crate::text::language_detection::LanguageTag;
use crate::{Reason, Result};

/// The model that predicts the songs and artists that the built-in model was trained on.
#[derive(Clone, Debug)]
pub struct FallbackModel {
    /// Trained without the built-in model.
    pub model: Model,
    /// False if the labels are artists, in which case a known artist is not leakage.
    pub checks_artists: bool,
    /// Whether a song without an artist counts as by a known artist. True if the built-in model knows the artists of
    /// most training songs that it does not know themselves.
    pub assumes_known_artist: bool,
}

impl FallbackModel {
    /// Trains the fallback for `transfer_model`, which was trained on `songs` with `settings`. Returns `None` if that
    /// model does not use the built-in model's scores.
    pub fn train(
        transfer_model: &Model,
        songs: Vec<TrainingSong>,
        settings: &Settings,
        progress: &dyn Progress,
    ) -> Result<Option<Self>> {
        if !transfer_model.has_base_model() {
            return Ok(None);
        }
        let to_song = |song: &TrainingSong| Song {
            lyrics: song.lyrics.clone(),
            artist: song.artist.clone(),
            label: song.genres.first().cloned(),
            ..Song::default()
        };
        let dataset = build_dataset(songs.iter().filter(|song| song.artist.is_some()).map(to_song).collect());
        let mut unknown_rows = dataset.filter_usable_rows(&dataset.list_rows());
        unknown_rows.retain(|&row| !Model::builtin().has_song(&dataset, row));
        let known_artist_count = unknown_rows.iter().filter(|&&row| Model::builtin().has_artist(&dataset, row)).count();
        let checks_artists = dataset.label_kind != LabelKind::Artist;
        let assumes_known_artist = checks_artists && 2 * known_artist_count > unknown_rows.len();
        drop(dataset);
        let model = Model::train_with(songs, None, settings, progress)?;
        Ok(Some(Self { model, checks_artists, assumes_known_artist }))
    }

    /// Returns whether each of `artists` requires the fallback, for [`LeakFreeClassifier::classify`].
    pub fn find_known_artists(&self, artists: &[Option<String>]) -> Vec<bool> {
        let to_song = |artist: &String| Song { artist: Some(artist.clone()), ..Song::default() };
        let named_songs: Vec<Song> = artists.iter().flatten().map(to_song).collect();
        let dataset = (!named_songs.is_empty()).then(|| build_dataset(named_songs));
        let mut rows = 0..;
        let is_known = |artist: &Option<String>| match artist.as_ref().and(dataset.as_ref()) {
            Some(dataset) => rows.next().is_some_and(|row| Model::builtin().has_artist(dataset, row)),
            None => self.assumes_known_artist,
        };
        artists.iter().map(is_known).map(|is_known| is_known && self.checks_artists).collect()
    }

    /// Creates a classifier for one thread that chooses between `transfer_model` and this fallback.
    pub fn classifier<'model>(&'model self, transfer_model: &'model Model) -> LeakFreeClassifier<'model> {
        LeakFreeClassifier { transfer_model, transfer: transfer_model.classifier(), fallback: self.model.classifier() }
    }
}

fn build_dataset(mut songs: Vec<Song>) -> LabelledDataset {
    songs.par_iter_mut().for_each_init(String::new, |buffer, song| _ = clean_song(song, buffer));
    LabelledDataset::new(songs, Some(Model::builtin().language()))
}

/// Classifies each song with a transfer model, or with its [`FallbackModel`] if the built-in model knows the song.
pub struct LeakFreeClassifier<'model> {
    transfer_model: &'model Model,
    transfer: Classifier<'model>,
    fallback: Classifier<'model>,
}

impl<'model> LeakFreeClassifier<'model> {
    /// Returns the prediction of the model that [`Self::requires_fallback`] selects.
    pub fn classify(&mut self, lyrics: &str, has_known_artist: bool) -> Result<Answer<'model>, Reason> {
        self.classify_unknown_song(lyrics, has_known_artist).unwrap_or_else(|| self.fallback.classify(lyrics))
    }

    /// Whether `has_known_artist` is set, or `lyrics` are in the built-in model's training set.
    pub fn requires_fallback(&mut self, lyrics: &str, has_known_artist: bool) -> bool {
        self.classify_unknown_song(lyrics, has_known_artist).is_none()
    }

    /// Returns the detected language of the most recent song.
    pub fn language(&self) -> Option<LanguageTag> {
        self.transfer.language()
    }

    /// Returns `None` if the song requires the fallback.
    fn classify_unknown_song(
        &mut self,
        lyrics: &str,
        has_known_artist: bool,
    ) -> Option<Result<Answer<'model>, Reason>> {
        let (model, scores) = (self.transfer_model, self.transfer.predict_raw_text(lyrics));
        let is_known = has_known_artist || scores.is_ok_and(|scores| Model::builtin().is_in_training_set(scores));
        (!is_known).then(|| scores.map(|scores| model.make_prediction(scores, model.k)))
    }
}
