//! The report of `info`: a model's settings, contents and validation metrics.

use std::io;

use serde::Serialize;

use crate::genre::methods::Method;
use crate::genre::methods::han::Variant;
use crate::genre::model::{GenreInfo, HoldoutUnit, Model, ValidationMetrics};
use crate::report;
use crate::report::terminal::{BOLD_STYLE, apply_style, escape_controls, format_count};
use crate::report::{RecordSink, terminal};

#[derive(Serialize)]
pub struct ModelInfo<'a> {
    model: &'a str,
    method: Method,
    variant: Option<Variant>,
    k: Option<usize>,
    penalty: Option<f64>,
    seed: u64,
    language: &'static str,
    /// The languages that the model accepts; empty if it accepts any.
    languages: Vec<&'static str>,
    #[serde(rename = "songs")]
    song_count: usize,
    #[serde(rename = "artists")]
    artist_count: usize,
    #[serde(rename = "terms")]
    term_count: usize,
    #[serde(rename = "points")]
    point_count: Option<usize>,
    #[serde(rename = "word_vectors")]
    word_vector_count: Option<usize>,
    uses_builtin: bool,
    features: &'a [String],
    #[serde(rename = "cross_validated")]
    validation_metrics: Option<ValidationMetrics>,
    genres: &'a [GenreInfo],
}

impl<'a> ModelInfo<'a> {
    pub fn new(model: &'a Model, name: &'a str) -> Self {
        let metadata = model.estimator.get_neighbour_metadata();
        Self {
            model: name,
            method: model.method,
            variant: model.estimator.as_han().map(|han| han.variant()),
            k: metadata.map(|_| model.k),
            penalty: metadata.map(|metadata| metadata.penalty_weight),
            seed: model.seed,
            language: model.language().name(),
            languages: list_language_names(model),
            song_count: model.training_set.count_songs(),
            artist_count: model.training_set.count_artists(),
            term_count: model.estimator.get_term_count(),
            point_count: metadata.map(|metadata| metadata.len()),
            word_vector_count: model
                .estimator
                .get_linear_model()
                .and_then(|linear| linear.find_embedding())
                .map(|embedding| embedding.count_words()),
            uses_builtin: model.has_base_model(),
            features: model.get_numeric_columns(),
            validation_metrics: model.validation_metrics,
            genres: &model.genres,
        }
    }
}

fn list_language_names(model: &Model) -> Vec<&'static str> {
    let mut names = Vec::new();
    for language in
        model.input_filter.languages.iter().copied().chain(model.languages().iter().map(|tag| tag.language()))
    {
        if !names.contains(&language.name()) {
            names.push(language.name());
        }
    }
    names
}

/// Formats the validation metrics and their interpretation.
fn describe_validation_metrics(metrics: Option<ValidationMetrics>) -> String {
    let Some(ValidationMetrics { song_count, accuracy, macro_f1, holdout_unit: held_out_by }) = metrics else {
        return "too few songs to hold any out".into();
    };
    let interpretation = match held_out_by {
        HoldoutUnit::Artist => "folds were grouped by artist, so this is for new artists",
        HoldoutUnit::SimilarSongs => {
            "with too few artists named, similar songs were held out together, so this is an estimate for new artists"
        }
        HoldoutUnit::Song => "songs were held out individually, so this is for more songs by the same artists",
    };
    format!(
        "accuracy {accuracy:.3} and macro-F1 {macro_f1:.3} on {}; {interpretation}",
        format_count(song_count, "held-out training song")
    )
}

/// Returns the one-line summary printed after training.
pub fn format_model_summary(model: &Model) -> String {
    let info = ModelInfo::new(model, "");
    format!(
        "{}, {}, {}; {}",
        model.method,
        format_count(info.genres.len(), "genre"),
        format_count(info.song_count, "song"),
        describe_validation_metrics(model.validation_metrics)
    )
}

impl report::CommandReport for ModelInfo<'_> {
    fn render_text(&self) -> String {
        let method_details =
            self.k.zip(self.penalty).map(|(k, penalty)| format!(", k = {k}, penalty weight {}", penalty as f32));
        let method_details = method_details.or(self.variant.map(|variant| format!(", variant {variant}")));
        let other_languages = self
            .languages
            .get(1..)
            .filter(|other_languages| !other_languages.is_empty())
            .map(|other_languages| format!("; also accepts {}", other_languages.join(", ")));
        let artists = (self.artist_count > 0).then(|| format!(" by {}", format_count(self.artist_count, "artist")));
        let parts = [
            Some(format_count(self.term_count, "term")),
            self.word_vector_count.map(|vector_count| format_count(vector_count, "word vector")),
            self.point_count.map(|point_count| format_count(point_count, "point")),
        ];
        let lines = [
            ("Model", Some(self.model.to_owned())),
            ("Method", Some(format!("{}{}, seed {}", self.method, method_details.unwrap_or_default(), self.seed))),
            ("Language", Some(format!("{}{}", self.language, other_languages.unwrap_or_default()))),
            ("Trained", Some(format!("on {}{}", format_count(self.song_count, "song"), artists.unwrap_or_default()))),
            (
                "Reuses",
                self.uses_builtin
                    .then(|| "genre scores and word vectors, from its own copy of the built-in model".into()),
            ),
            ("Features", (!self.features.is_empty()).then(|| self.features.join(", "))),
            ("Contents", Some(parts.into_iter().flatten().collect::<Vec<_>>().join(", "))),
            ("Metrics", Some(describe_validation_metrics(self.validation_metrics))),
        ];
        let line = |(name, value): (&str, Option<String>)| {
            Some(format!("{} {}\n", apply_style(BOLD_STYLE, format_args!("{name:9}")), escape_controls(&value?)))
        };
        let rows: Vec<Vec<String>> =
            self.genres.iter().map(|genre| vec![genre.name.clone(), genre.song_count.to_string()]).collect();
        format!(
            "{}\n{}",
            lines.into_iter().filter_map(line).collect::<String>(),
            terminal::render_table(&["genre", "songs"], &rows)
        )
    }

    fn write_records(&self, sink: &mut RecordSink<'_>) -> io::Result<()> {
        sink.write_table(
            &["genre", "songs"],
            self.genres.iter().map(|genre| [genre.name.as_str().into(), genre.song_count.into()]),
        )
    }

    fn write_json(&self, sink: &mut RecordSink<'_>) -> io::Result<()> {
        sink.write_json_object(self)
    }
}
