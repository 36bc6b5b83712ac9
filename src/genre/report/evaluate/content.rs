//! The sentences, warnings and JSON objects of the report of `evaluate`.

use serde::Serialize;

use crate::dataset::HoldoutGrouping;
use crate::genre::evaluate::{
    EvaluationRun, EvaluationSetup, GenreEvaluation, LabelAudit, LearningCurve, LearningCurveVerdict, MIN_USEFUL_GAIN,
};
use crate::metadata::taxonomy::LabelKind;
use crate::report::classification_metrics::{
    MetricLine, format_leakage_warning, get_accuracy_name, make_secondary_metric,
};
use crate::report::provenance::Provenance;
use crate::report::terminal::format_count;

/// The maximum number of genres named in a sentence; the remainder is shown as a count.
const MAX_LISTED_GENRES: usize = 12;

pub struct GenreEvaluationReport<'a> {
    pub evaluation: &'a GenreEvaluation,
    pub label_audit: Option<LabelAudit>,
    /// The test inputs, as given on the command line.
    pub test_set_name: String,
    /// The name of the model or of its training inputs; `None` in cross-validation.
    pub model_name: Option<String>,
    pub provenance: Provenance,
}

#[derive(Serialize)]
pub struct EvaluationRunJson<'a> {
    #[serde(flatten)]
    run: &'a EvaluationRun,
    #[serde(flatten)]
    setup: &'a EvaluationSetup,
    warnings: Vec<String>,
    provenance: &'a Provenance,
    learning_curve: Option<&'a LearningCurve>,
    #[serde(flatten)]
    label_audit: Option<&'a LabelAudit>,
}

impl GenreEvaluationReport<'_> {
    /// Returns one JSON object per run. The learning curve and the label audit belong to the best run only.
    pub fn iter_json_objects(&self) -> impl Iterator<Item = EvaluationRunJson<'_>> {
        self.evaluation.runs.iter().map(|run| EvaluationRunJson {
            run,
            setup: &self.evaluation.setup,
            warnings: self.build_warnings(),
            provenance: &self.provenance,
            learning_curve: self.evaluation.learning_curve.as_ref().filter(|_| run.difference_from_best.is_none()),
            label_audit: self.label_audit.as_ref().filter(|_| run.difference_from_best.is_none()),
        })
    }

    /// Returns the warnings needed to interpret the metrics.
    pub fn build_warnings(&self) -> Vec<String> {
        let (setup, mut warnings) = (&self.evaluation.setup, Vec::new());
        let noun = self.get_label_noun();
        warnings.extend(setup.holdout_grouping.and_then(HoldoutGrouping::format_leakage_warning));
        if let Some(fold_count) = setup.fold_count.filter(|&fold_count| fold_count < setup.requested_fold_count)
            && setup.holdout_grouping != Some(HoldoutGrouping::FoldColumn)
        {
            let grouping =
                setup.split_column.as_ref().map_or("artist and near-duplicate".into(), |column| format!("`{column}`"));
            warnings.push(format!(
                "The songs form only {fold_count} groups by {grouping}, so there are {fold_count} folds, not {}.",
                setup.requested_fold_count
            ));
        }
        if let Some(grouping) =
            setup.pooled_by.filter(|_| setup.tested_song_count == setup.unit_count).map(<&str>::from)
        {
            warnings.push(format!("No two songs are pooled by {grouping}, so these are the metrics for single songs."));
        }
        if !setup.single_fold_genres.is_empty() {
            let (subject, remedy) = match (&setup.split_column, self.evaluation.label_kind) {
                (Some(column), _) => (format!("A {noun} in only one fold"), format!("songs with another `{column}`")),
                (None, LabelKind::Artist) => ("An artist with only one song".into(), "more songs".into()),
                (None, _) => (format!("A {noun} with too few artists or songs"), "songs by other artists".into()),
            };
            warnings.push(format!(
                "{subject} cannot be in both the training and the test set, so songs with no other {noun} count as wrong: {}. Add {remedy}.",
                format_name_list(&setup.single_fold_genres)
            ));
        }
        if setup.has_bags_of_words {
            warnings.push("The songs are bags of words, so word pairs, line structure and rhyme were not used.".into());
        }
        if !setup.unknown_genres.is_empty() {
            warnings.push(format!(
                "Songs with only {noun}s that the model lacks count as wrong: {}. --alias maps one name to another.",
                format_name_list(&setup.unknown_genres)
            ));
        }
        if let Some(overlap) = &setup.builtin_overlap {
            let consequence = match self.evaluation.runs.iter().any(|run| run.metrics_with_leakage.is_some()) {
                true if setup.excludes_builtin_overlap => "The metrics exclude those songs.",
                true => "Those songs are scored without transfer learning, which avoids data leakage.",
                false => "No other song is left, so the metrics overestimate accuracy.",
            };
            warnings.push(format!("The built-in model was trained on {overlap}. {consequence}"));
        }
        let has_unseen_metrics = self.evaluation.get_best_run().unseen_metrics.is_some();
        warnings
            .extend(setup.model_overlap.as_ref().map(|overlap| format_leakage_warning(overlap, has_unseen_metrics)));
        warnings
    }

    pub(super) fn get_label_noun(&self) -> &'static str {
        self.evaluation.label_kind.as_noun()
    }

    pub(super) fn get_accuracy_name(&self) -> &'static str {
        get_accuracy_name(&self.evaluation.get_best_run().metrics)
    }

    fn format_protocol(&self) -> String {
        let setup = &self.evaluation.setup;
        let Some((fold_count, grouping)) = setup.fold_count.zip(setup.holdout_grouping) else {
            return format!("scored by {}", self.model_name.as_deref().unwrap_or_default());
        };
        let mut text = format!("in {} {}", format_count(fold_count, "fold"), grouping.describe_folds());
        text.extend(setup.split_column.as_ref().map(|column| format!(" `{column}`")));
        text.extend((setup.repeat_count > 1).then(|| format!(", repeated {} times", setup.repeat_count)));
        text
    }

    pub(super) fn format_summary(&self) -> String {
        let setup = &self.evaluation.setup;
        let mut text = format!(
            "{} of {}, {}.",
            format_count(setup.song_count, "song"),
            self.test_set_name,
            self.format_protocol()
        );
        if setup.pooled_by.is_none() && setup.tested_song_count < setup.song_count {
            let untested_songs = format_count(setup.song_count - setup.tested_song_count, "song");
            text += &format!(" {untested_songs} had no fold and served only for training.");
        }
        if setup.missing_artist_count > 0 {
            text += &format!(" {} had no artist.", format_count(setup.missing_artist_count, "song"));
        }
        if !setup.ancestor_mappings.is_empty() {
            let mappings: Vec<_> =
                setup.ancestor_mappings.iter().map(|(genre, ancestor)| format!("{genre} as {ancestor}")).collect();
            text += &format!(
                " The songs' genres are broader than the model's, so predictions are mapped: {}.",
                format_name_list(&mappings)
            );
        }
        if let Some((grouping, song_count)) = setup.pooled_by.map(<&str>::from).zip(setup.pooled_song_count) {
            let pools = format_count(setup.unit_count, "pool");
            text += &format!(" Pooled by {grouping}: {} in {pools}.", format_count(song_count, "song"));
        }
        text
    }

    /// Returns the title of the best run, which is reported in detail.
    pub(super) fn format_headline(&self) -> String {
        let (name, run_count) = (self.evaluation.get_best_run().configuration.to_string(), self.evaluation.runs.len());
        if run_count == 1 {
            name
        } else {
            format!("{name}: the best of {run_count} on these songs, so its metrics are slightly optimistic")
        }
    }

    /// Returns the name, accuracy and remark of each secondary metric.
    pub(super) fn build_secondary_metrics(&self) -> Vec<MetricLine> {
        let best = self.evaluation.get_best_run();
        let leakage_title =
            if self.evaluation.setup.excludes_builtin_overlap { "With seen songs" } else { "With leakage" };
        let titled_metrics = [(leakage_title, &best.metrics_with_leakage), ("Unseen songs", &best.unseen_metrics)];
        let secondary_metrics = titled_metrics
            .into_iter()
            .filter_map(|(name, summary)| summary.as_ref().map(|summary| make_secondary_metric(name, summary)));
        let family = best.family_breakdown.family_accuracy.filter(|_| best.family_breakdown.exceeds_genre_accuracy());
        let family = family.map(|accuracy| ("Family accuracy", accuracy, "genres of one family count as one".into()));
        family.into_iter().chain(secondary_metrics).collect()
    }
}

fn format_name_list(names: &[String]) -> String {
    let suffix = if names.len() > MAX_LISTED_GENRES {
        format!(" and {} more", names.len() - MAX_LISTED_GENRES)
    } else {
        String::new()
    };
    names[..names.len().min(MAX_LISTED_GENRES)].join(", ") + &suffix
}

/// Returns the sentences that say whether more training songs would help.
pub fn format_learning_curve_verdict(curve: &LearningCurve) -> String {
    let Some(gain) = curve.last_doubling else {
        return "The training set is too small to halve, so the effect of more songs cannot be measured.".into();
    };
    let conclusion = match curve.verdict {
        LearningCurveVerdict::Rising => "More songs would probably help.".into(),
        LearningCurveVerdict::Flat => format!("Twice as many songs would probably gain less than {MIN_USEFUL_GAIN}."),
        LearningCurveVerdict::Inconclusive => {
            "There are too few test songs to tell whether more songs would help.".into()
        }
    };
    let [low, high] = gain.macro_f1_interval;
    format!(
        "The last doubling of the training set changed macro-F1 by {:+.3} (paired 95% interval {low:+.3} to {high:+.3}). {conclusion}",
        gain.macro_f1
    )
}
