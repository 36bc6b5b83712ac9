//! Parses a song's raw label into weighted labels, and applies the user's aliases.

use std::collections::BTreeMap;
use std::path::Path;

use foldhash::HashMap;

use super::label_splitting;
use super::normalisation::{is_missing_label, is_valid_label, normalise_genre_name};
use super::rollup::RollupMode;
use super::tree::GenreTree;
use crate::error::Setting;
use crate::song::{Song, WeightedLabel};
use crate::{Error, Result};

const MAX_CACHED_CELL_COUNT: usize = 4096;
const MAX_CACHED_CELL_BYTES: usize = 300;
/// Labels beyond this count are ignored.
const MAX_LABELS_PER_SONG: usize = 100;

/// The user's label settings. The `Debug` output includes all of them and is used in a cache key.
#[derive(Clone, Debug, Default)]
pub struct LabelRules {
    pub aliases: LabelAliases,
    pub tree: GenreTree,
    pub rollup_mode: RollupMode,
}

impl LabelRules {
    /// Applies the aliases to `name`, and then merges it into its nearest target genre, if there are target genres.
    /// Returns `None` if an alias drops `name`, or if no target genre contains it.
    pub fn map_genre(&self, name: &str) -> Option<String> {
        let name = self.get_alias(name).unwrap_or(name);
        match &self.rollup_mode {
            _ if name.is_empty() => None,
            RollupMode::ToGenres(genres) => {
                self.tree.find_nearest_ancestor(name, genres).map(|index| self.tree.format_display_name(&genres[index]))
            }
            RollupMode::LowSupport | RollupMode::Disabled => Some(name.to_owned()),
        }
    }

    /// Fails if a target genre is not in the tree, not the target of an alias and not one of `model_genres`. Such a
    /// target matches nothing, so the genres that it was meant to keep would be removed.
    pub fn validate_target_genres(&self, model_genres: &[&str]) -> Result<()> {
        let RollupMode::ToGenres(targets) = &self.rollup_mode else { return Ok(()) };
        let custom_genres = self.aliases.0.values().map(String::as_str).chain(model_genres.iter().copied());
        let custom_keys: Vec<String> = custom_genres.map(normalise_genre_name).collect();
        for target in targets.iter().filter(|target| !target.is_empty()) {
            if self.tree.find_canonical_name(target).is_none() && !custom_keys.contains(&normalise_genre_name(target)) {
                return Err(Error::invalid_input(
                    Setting("fold_to"),
                    format!("`{target}` is not in the genre tree"),
                    format!(
                        "correct its spelling, or define it with {} or {}",
                        Setting("genre_tree"),
                        Setting("alias")
                    ),
                ));
            }
        }
        Ok(())
    }

    /// Returns the replacement for `name`, or else for its name in the tree. It is empty if the genre is dropped.
    pub fn get_alias(&self, name: &str) -> Option<&str> {
        self.aliases.get(name).or_else(|| self.aliases.get(self.tree.find_canonical_name(name)?))
    }
}

/// Parses labels with a cache. Each thread needs its own.
pub struct LabelReader<'a> {
    rules: &'a LabelRules,
    /// Whether the labels are used for training. If not, the genre tree is not loaded.
    uses_tree: bool,
    cache: HashMap<String, Vec<WeightedLabel>>,
}

impl<'a> LabelReader<'a> {
    pub fn new(rules: &'a LabelRules, uses_tree: bool) -> Self {
        Self { rules, uses_tree, cache: HashMap::default() }
    }

    /// Parses `song.label` into `song.labels`, and sets `song.label` to the main label.
    pub fn read_labels(&mut self, song: &mut Song) {
        let Some(cell) = song.label.take() else { return };
        // A directory name or artist name is a single label, even if it contains separators.
        let labels = if song.is_directory_label || song.artist.as_ref() == Some(&cell) {
            let name = self.rules.aliases.get(&cell).unwrap_or(if is_missing_label(&cell) { "" } else { cell.trim() });
            if name.is_empty() { Vec::new() } else { vec![WeightedLabel { name: name.to_owned(), weight: 1.0 }] }
        } else {
            self.parse_cell_cached(cell)
        };
        song.has_explicit_weights = labels.iter().any(|label| label.weight != labels[0].weight);
        song.set_labels(labels);
    }

    fn parse_cell_cached(&mut self, cell: String) -> Vec<WeightedLabel> {
        if let Some(labels) = self.cache.get(&cell) {
            return labels.clone();
        }
        let labels = self.parse_cell(&cell);
        if self.cache.len() >= MAX_CACHED_CELL_COUNT {
            self.cache.clear();
        }
        if cell.len() <= MAX_CACHED_CELL_BYTES {
            self.cache.insert(cell, labels.clone());
        }
        labels
    }

    /// Labels in a list get equal weights. Explicit weights in `cell` are not renormalised when a label is dropped.
    fn parse_cell(&self, cell: &str) -> Vec<WeightedLabel> {
        let is_aliased = self.rules.aliases.get(cell).is_some();
        let items = if is_aliased { vec![(cell.to_owned(), None)] } else { label_splitting::parse_label_items(cell) };
        let total_weight: f32 = items.iter().filter_map(|(_, weight)| *weight).sum();
        let mut labels: Vec<WeightedLabel> = Vec::new();
        for (item, weight) in items.iter().take(MAX_LABELS_PER_SONG) {
            let names = self.parse_item_names(item);
            for name in &names {
                // Explicit weights that sum to more than 1 are treated as counts.
                let weight = weight.map_or(0.0, |weight| weight / total_weight.max(1.0) / names.len() as f32);
                match labels.iter_mut().find(|label| normalise_genre_name(&label.name) == normalise_genre_name(name)) {
                    Some(label) => label.weight += weight,
                    None => labels.push(WeightedLabel { name: name.clone(), weight }),
                }
            }
            labels.truncate(MAX_LABELS_PER_SONG);
        }
        if labels.iter().any(|label| label.weight == 0.0) {
            let weight = 1.0 / labels.len() as f32;
            labels.iter_mut().for_each(|label| label.weight = weight);
        }
        labels
    }

    fn parse_item_names(&self, item: &str) -> Vec<String> {
        let aliases = &self.rules.aliases;
        let is_single_name = !self.uses_tree || aliases.get(item).is_some() || !is_valid_label(item);
        let names = if is_single_name { vec![item.to_owned()] } else { self.rules.tree.split_item_names(item) };
        let apply_alias =
            |name: String| aliases.get(&name).map(str::to_owned).or(is_valid_label(&name).then_some(name));
        let renamed = names.into_iter().filter_map(apply_alias);
        renamed.filter(|name| !name.is_empty()).collect()
    }
}

/// User-defined replacements for labels.
#[derive(Clone, Debug, Default, Hash)]
pub struct LabelAliases(BTreeMap<String, String>);

impl LabelAliases {
    /// Adds a `FROM=TO` rule. If `TO` is empty, songs labelled `FROM` count as unlabelled.
    pub fn add_rule(&mut self, rule: &str) -> Result<()> {
        self.parse_rule(rule, &format!("alias `{rule}`"))
    }

    /// Adds a file of `FROM=TO` lines. A tab, comma or semicolon may replace `=`, and `#` starts a comment line.
    pub fn add_rules_from_file(&mut self, path: &Path) -> Result<()> {
        for (index, line) in super::read_rules_file(path)?.lines().enumerate() {
            if !line.trim().is_empty() && !line.trim().starts_with('#') {
                self.parse_rule(line, &format!("{}, line {}", path.display(), index + 1))?;
            }
        }
        Ok(())
    }

    fn parse_rule(&mut self, rule: &str, location: &str) -> Result<()> {
        let parts = ['=', '\t', ';', ','].into_iter().find_map(|delimiter| rule.split_once(delimiter));
        let Some((source, target)) = parts.filter(|(source, _)| !normalise_genre_name(source).is_empty()) else {
            return Err(Error::invalid_input(
                location,
                "invalid alias rule",
                "write it as FROM=TO, such as trap=Hip-Hop",
            ));
        };
        let target = target.trim().trim_matches('"');
        match self.0.insert(normalise_genre_name(source), target.to_owned()) {
            Some(existing_target) if normalise_genre_name(&existing_target) != normalise_genre_name(target) => {
                Err(Error::invalid_input(
                    location,
                    format!("`{}` is already an alias of `{existing_target}`", source.trim()),
                    "remove one of the two rules",
                ))
            }
            _ => Ok(()),
        }
    }

    /// Returns the replacement for `label`, which is empty if the label is dropped. Aliases are not applied
    /// transitively.
    pub fn get(&self, label: &str) -> Option<&str> {
        if self.0.is_empty() { None } else { self.0.get(&normalise_genre_name(label)).map(String::as_str) }
    }
}
