//! Plans one spelling for each existing genre of a library, without any prediction.

use std::path::Path;

use foldhash::HashMap;
use rayon::prelude::*;

use super::decisions::{DecisionKind, DecisionScope, DecisionStore, TrackIdentity};
use super::file_operation::{FileAction, FileOperation, WritePrecondition};
use super::locked_file::check_replaceable;
use super::planning::TagPlan;
use crate::base::decode::Encoding;
use crate::base::progress::Progress;
use crate::input::SongFile;
use crate::input::audio::{AudioTags, clean_genres};
use crate::metadata::taxonomy::{LabelRules, RollupMode, is_genre_name, normalise_genre_name};
use crate::{Reason, Result};

pub fn build_normalisation_plan(
    files: &[SongFile],
    rules: &LabelRules,
    store: &DecisionStore,
    encoding: Option<&'static Encoding>,
    progress: &dyn Progress,
) -> TagPlan {
    progress.start("reading", files.len() as u64);
    let results: Vec<Result<AudioTags>> =
        files.par_iter().inspect(|_| progress.advance(1)).map(|file| read_tags(&file.path, encoding)).collect();
    let normaliser = GenreNormaliser::new(rules, results.iter().flatten().flat_map(|tags| &tags.genres));
    let empty_tags = AudioTags::default();
    let tracks = files.iter().zip(&results).map(|(file, result)| {
        let AudioTags { title, artist, album, recoded_names, .. } = result.as_ref().unwrap_or(&empty_tags);
        let [title, artist, album] = [(0, title), (1, artist), (2, album)]
            .map(|(index, name)| recoded_names[index].as_deref().or(name.as_deref()));
        TrackIdentity { path: &file.path, artist, album, title }
    });
    let decisions = store.find_decisions(&tracks.collect::<Vec<_>>(), DecisionScope::Spelling);

    let operations = files.iter().zip(results).zip(decisions).map(|((file, result), decision)| {
        let tags = match result {
            Ok(tags) => tags,
            Err(error) => return FileOperation::new(file.path.clone(), FileAction::Failed(error)),
        };
        let genres = normaliser.normalise_tag(&tags.genres).filter(|_| !tags.is_default_genre);
        let action = match (&genres, decision) {
            _ if tags.genres.is_empty() => FileAction::Skipped("no genre"),
            (None, _) => FileAction::Kept("unlisted genre"),
            (Some(genres), _) if tags.to_stored_genres(genres) == tags.genres => FileAction::Kept("same genre"),
            (Some(genres), Some(decision)) if decision.kind == DecisionKind::Rejected && decision.genres == *genres => {
                FileAction::Kept(Reason::Rejected.as_str())
            }
            (_, Some(decision))
                if decision.kind == DecisionKind::Corrected
                    && tags.to_stored_genres(&decision.genres) == tags.genres =>
            {
                FileAction::Kept("corrected")
            }
            _ => check_replaceable(&file.path)
                .map_or_else(FileAction::Failed, |()| FileAction::Write(WritePrecondition::UnchangedGenres)),
        };
        FileOperation {
            genres: genres.filter(|_| action.is_change()).unwrap_or_default(),
            is_user_edited: !tags.is_predicted(),
            is_normalisation: true,
            is_replaceable: action.is_change(),
            old_genres: tags.genres,
            ..FileOperation::new(file.path.clone(), action)
        }
    });
    TagPlan { operations: operations.collect(), ..TagPlan::default() }
}

fn read_tags(path: &Path, encoding: Option<&'static Encoding>) -> Result<AudioTags> {
    Ok(AudioTags { lyrics: None, ..AudioTags::read_file(path, encoding)? })
}

/// The result for one name in a tag value.
enum NormalisedName {
    Recognised(String),
    Unrecognised(String),
}

/// Maps each distinct tag value of a library to its normalised names.
struct GenreNormaliser(HashMap<String, Vec<NormalisedName>>);

impl GenreNormaliser {
    fn new<'a>(rules: &LabelRules, values: impl Iterator<Item = &'a String>) -> Self {
        let mut value_counts = HashMap::<&str, usize>::default();
        values.for_each(|value| *value_counts.entry(value).or_default() += 1);
        let names_by_value: Vec<_> = value_counts.keys().map(|&value| (value, split_value(value, rules))).collect();
        let mut name_counts = HashMap::<String, HashMap<&str, usize>>::default();
        for (value, names) in &names_by_value {
            for name in names {
                let counts = name_counts.entry(make_spelling_key(name)).or_default();
                *counts.entry(name).or_default() += value_counts[value];
            }
        }
        let normalise_name = |name: &String| {
            let spelling = choose_spelling(&name_counts[&make_spelling_key(name)], rules);
            match rules.map_genre(name) {
                Some(mapped) if rules.get_alias(name).is_some() || mapped != *name => {
                    Some(NormalisedName::Recognised(mapped))
                }
                _ if rules.get_alias(name).is_some() || !is_genre_name(name) => None,
                _ if rules.tree.resolve_genre(name).is_none() => Some(NormalisedName::Unrecognised(name.clone())),
                Some(_) if matches!(rules.rollup_mode, RollupMode::ToGenres(_)) => {
                    Some(NormalisedName::Recognised(name.clone()))
                }
                mapped => mapped.map(|_| NormalisedName::Recognised(spelling)),
            }
        };
        let normalise_value = |(value, names): &(&str, Vec<String>)| {
            ((*value).to_owned(), names.iter().filter_map(normalise_name).collect())
        };
        Self(names_by_value.iter().map(normalise_value).collect())
    }

    /// Returns `None` if no recognised genre remains, in which case the tag is kept.
    fn normalise_tag(&self, values: &[String]) -> Option<Vec<String>> {
        let names = || values.iter().flat_map(|value| &self.0[value]);
        let texts =
            names().map(|(NormalisedName::Recognised(name) | NormalisedName::Unrecognised(name))| name.as_str());
        names().any(|name| matches!(name, NormalisedName::Recognised(_))).then(|| clean_genres(texts))
    }
}

fn split_value(value: &str, rules: &LabelRules) -> Vec<String> {
    if rules.aliases.get(value).is_some() {
        return vec![value.to_owned()];
    }
    // ID3v2.3 stores Punk and Rock as `Punk/Rock`, which the tree would take for the one genre Punk Rock.
    let parts: Vec<String> = value.split('/').map(|part| part.trim().to_owned()).collect();
    let genres: Option<Vec<&str>> = parts.iter().map(|part| rules.tree.find_canonical_name(part)).collect();
    let is_list = genres.is_some_and(|genres| genres.iter().any(|genre| *genre != genres[0]));
    if is_list { parts } else { rules.tree.split_labels(value) }
}

/// Returns the key shared by the spelling variants of `name`. The tree's aliases are not variants: they classify
/// `Garage` as Garage Rock, but it may mean UK Garage. `Rap` is a synonym of Hip-Hop, not a spelling of it.
fn make_spelling_key(name: &str) -> String {
    if name.eq_ignore_ascii_case("rap") { "rap".into() } else { normalise_genre_name(name) }
}

/// Chooses among the spelling variants of one name: the tree's name if it is a variant, or else the library's most
/// frequent capitalised form.
fn choose_spelling(name_counts: &HashMap<&str, usize>, rules: &LabelRules) -> String {
    let rank = |&(&name, &count): &(&&'_ str, &usize)| {
        (name != name.to_lowercase() && name != name.to_uppercase(), count, std::cmp::Reverse(name.to_owned()))
    };
    let best_name = name_counts.iter().max_by_key(rank).map_or("", |(name, _)| name);
    match rules.tree.find_canonical_name(best_name) {
        Some(tree_name) if make_spelling_key(tree_name) == make_spelling_key(best_name) => tree_name.to_owned(),
        Some(_) => rules.tree.format_display_name(best_name),
        None => best_name.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each tag is `|`-separated values. An empty result means that the tag is kept.
    fn normalise_library(tags: &[&str], rules: &LabelRules) -> Vec<String> {
        let tags: Vec<Vec<String>> = tags.iter().map(|tag| tag.split('|').map(String::from).collect()).collect();
        let normaliser = GenreNormaliser::new(rules, tags.iter().flatten());
        tags.iter().map(|tag| normaliser.normalise_tag(tag).unwrap_or_default().join("|")).collect()
    }

    #[test]
    fn spellings_are_merged_and_joined_values_are_split() {
        for (tags, expected) in [
            (&["hip hop", "Hip-Hop/Rap", "HipHop"][..], &["Hip-Hop"; 3][..]),
            (
                &["folk; BLUES", "Punk/Rock", "Rock|Other", "Drum & Bass"],
                &["Folk|Blues", "Punk|Rock", "Rock", "Drum & Bass"],
            ),
            (&["Punk Rock", "punk rock", "Рок"], &["Punk Rock", "Punk Rock", "Рок"]),
            (&["Punk Rock", "punk"], &["Punk Rock", "Punk"]),
            (&["Zorblax", "rock|zorblax", "Unknown"], &["", "Rock|zorblax", ""]),
        ] {
            assert_eq!(normalise_library(tags, &LabelRules::default()), expected);
        }
    }

    #[test]
    fn aliases_and_target_genres_are_a_whitelist() {
        let mut rules = LabelRules {
            rollup_mode: RollupMode::ToGenres(vec!["rock".into(), "pop".into()]),
            ..LabelRules::default()
        };
        rules.aliases.add_rule("Zorblax=Synthpop").unwrap();
        let actual = normalise_library(&["Grunge", "Jazz", "Jazz; rock", "zorblax", "Quux|pop"], &rules);
        assert_eq!(actual, ["Rock", "", "Rock", "Pop", "Quux|Pop"]);
    }
}
