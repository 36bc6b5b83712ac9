//! Merges subgenres into their ancestors, so that each genre has enough songs for training.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::LabelKind;
use super::normalisation::{LabelEncoder, is_descriptor};
use super::tree::GenreTree;
use crate::metadata::artist_credits;
use crate::song::{Song, WeightedLabel};

/// Selects which genres are merged into an ancestor.
#[derive(Clone, Debug, Default)]
pub enum RollupMode {
    /// Merges each genre with too few songs or artists into its parent.
    #[default]
    LowSupport,
    Disabled,
    /// Merges every genre into its nearest ancestor in this list.
    ToGenres(Vec<String>),
}

/// How a label is rewritten for training.
#[derive(Clone, Debug, PartialEq)]
pub enum LabelMapping {
    /// The label is kept, under this display name.
    Keep(String),
    MergeInto(String),
    /// The label is not a genre, or is rare and absent from the tree. Its weight goes to the song's other labels; if
    /// there are none, it is kept.
    Redistribute,
    /// The label is not under any target genre. If it is a genre, its weight is not redistributed.
    Exclude,
}

/// The mapping of each label, keyed by its text. A label without an entry is unchanged.
#[derive(Default)]
pub struct LabelMappings(BTreeMap<String, LabelMapping>);

impl LabelMappings {
    pub fn from_songs(songs: &[Song], rollup_mode: &RollupMode, tree: &GenreTree) -> Self {
        match rollup_mode {
            RollupMode::ToGenres(genres) => Self::from_target_genres(songs, genres, tree),
            RollupMode::LowSupport if LabelKind::from_songs(songs, tree) == LabelKind::Genre => {
                Self::from_low_support(songs, tree)
            }
            RollupMode::LowSupport | RollupMode::Disabled => Self::default(),
        }
    }

    pub fn get(&self, label: &str) -> Option<&LabelMapping> {
        self.0.get(label)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &LabelMapping)> {
        self.0.iter().map(|(label, mapping)| (label.as_str(), mapping))
    }

    fn from_target_genres(songs: &[Song], genres: &[String], tree: &GenreTree) -> Self {
        let map_label = |label: &str| match tree.find_nearest_ancestor(label, genres).map(|index| genres[index].clone())
        {
            Some(genre) if tree.get_canonical_key(&genre) == tree.get_canonical_key(label) => LabelMapping::Keep(genre),
            Some(genre) => LabelMapping::MergeInto(genre),
            None => LabelMapping::Exclude,
        };
        let mut mappings = BTreeMap::new();
        for (label, _) in songs.iter().flat_map(Song::iter_label_weights) {
            if !mappings.contains_key(label) {
                mappings.insert(label.to_owned(), map_label(label));
            }
        }
        Self(mappings)
    }

    fn from_low_support(songs: &[Song], tree: &GenreTree) -> Self {
        let label_counts = LabelCounts::from_songs(songs, tree);
        let groups = label_counts.merge_low_support_genres();
        // If merging would leave fewer than 2 genres, keep the subgenres: they are the classes to distinguish.
        if groups
            .iter()
            .filter(|labels| !labels.iter().all(|label| label_counts.should_redistribute(label, tree)))
            .count()
            < 2
        {
            return Self::default();
        }
        let mut mappings = BTreeMap::new();
        for group in groups {
            let path = find_common_prefix(group.iter().map(|label| label_counts.label_paths[label].as_slice()));
            let genre = path.last().expect("the labels of a group have a common ancestor");
            for label in group {
                let name = label_counts.get_display_name(genre);
                let mapping = if label_counts.label_paths[label].len() == path.len() {
                    LabelMapping::Keep(name)
                } else {
                    LabelMapping::MergeInto(name)
                };
                mappings.insert(
                    label.to_owned(),
                    if label_counts.should_redistribute(label, tree) { LabelMapping::Redistribute } else { mapping },
                );
            }
        }
        Self(mappings)
    }

    /// Rewrites the labels of `songs`. A song may end up unlabelled.
    pub fn relabel_songs(&self, songs: &mut [Song], rollup_mode: &RollupMode, tree: &GenreTree) {
        if self.0.is_empty() {
            return;
        }
        let mut is_genre: HashMap<&str, bool> = HashMap::default();
        is_genre.extend(self.0.keys().map(|label| (label.as_str(), tree.resolve_genre(label).is_some())));
        let has_target_genres = matches!(rollup_mode, RollupMode::ToGenres(_));
        for song in songs.iter_mut().filter(|song| has_target_genres || !song.is_directory_label) {
            let (mut labels, mut redistributed_weight) = (Vec::new(), 0.0);
            for (label, weight) in song.iter_label_weights() {
                match self.get(label) {
                    None => add_label_weight(&mut labels, label, weight),
                    Some(LabelMapping::Keep(genre) | LabelMapping::MergeInto(genre)) => {
                        add_label_weight(&mut labels, genre, weight)
                    }
                    Some(LabelMapping::Exclude) if is_genre[label] => {}
                    Some(LabelMapping::Exclude | LabelMapping::Redistribute) => redistributed_weight += weight,
                }
            }
            let kept_weight: f32 = labels.iter().map(|label| label.weight).sum();
            labels.iter_mut().for_each(|label| label.weight *= 1.0 + redistributed_weight / kept_weight);
            if has_target_genres || !labels.is_empty() {
                song.set_labels(labels);
            }
        }
    }
}

fn add_label_weight(labels: &mut Vec<WeightedLabel>, name: &str, weight: f32) {
    match labels.iter_mut().find(|label| label.name == name) {
        Some(label) => label.weight += weight,
        None => labels.push(WeightedLabel { name: name.to_owned(), weight }),
    }
}

/// The canonical keys from a label's root genre down to the label itself.
type GenrePath = Vec<String>;

fn find_common_prefix<'a>(paths: impl Iterator<Item = &'a [String]>) -> &'a [String] {
    let get_common_prefix = |left: &'a [String], right: &'a [String]| {
        &left[..left.iter().zip(right).take_while(|(left, right)| left == right).count()]
    };
    paths.reduce(get_common_prefix).unwrap_or_default()
}

/// The tree path and the support of each label in a set of songs.
struct LabelCounts<'a> {
    label_paths: BTreeMap<&'a str, GenrePath>,
    /// Maps a canonical key to its most frequent form in the songs, or else to its name in the tree.
    display_names: HashMap<String, String>,
    support: BTreeMap<GenrePath, GenreSupport>,
    /// The support below which a genre is merged.
    min_support: MinSupport,
}

impl<'a> LabelCounts<'a> {
    fn from_songs(songs: &'a [Song], tree: &GenreTree) -> Self {
        let (mut labels, mut display_names) = (BTreeMap::new(), HashMap::default());
        let (mut label_encoder, mut support) = (LabelEncoder::default(), BTreeMap::<GenrePath, GenreSupport>::new());
        for (row_index, song) in songs.iter().enumerate() {
            for (label, weight) in song.iter_label_weights() {
                let path: &GenrePath = labels.entry(label).or_insert_with(|| {
                    let ancestors = tree.get_ancestors(label).into_iter().rev();
                    display_names
                        .extend(ancestors.clone().map(|genre| (tree.get_canonical_key(genre), genre.to_owned())));
                    ancestors.chain([label]).map(|genre| tree.get_canonical_key(genre)).collect()
                });
                label_encoder.add_label_with_key(label, || path[path.len() - 1].clone());
                support.entry(path.clone()).or_default().add_song(row_index, song, weight);
            }
        }
        display_names
            .extend(label_encoder.get_display_names().into_iter().map(|name| (tree.get_canonical_key(&name), name)));
        let mut families: HashMap<&str, GenreSupport> = HashMap::default();
        support.iter().for_each(|(path, genre_support)| families.entry(&path[0]).or_default().merge(genre_support));
        let min_support = MinSupport::from_families(families.values());
        Self { label_paths: labels, display_names, support, min_support }
    }

    fn get_display_name(&self, canonical_key: &str) -> String {
        self.display_names[canonical_key].clone()
    }

    /// Returns, for each remaining genre, the labels that are merged into it.
    fn merge_low_support_genres(&self) -> Vec<Vec<&'a str>> {
        let mut pending: BTreeMap<GenrePath, (GenreSupport, Vec<&str>)> = BTreeMap::new();
        for (&label, path) in &self.label_paths {
            pending.entry(path.clone()).or_insert_with(|| (self.support[path].clone(), Vec::new())).1.push(label);
        }
        let mut groups = Vec::new();
        // A path sorts after its parent's, so `pop_last` yields children first.
        while let Some((mut path, (support, labels))) = pending.pop_last() {
            if path.len() == 1 || self.min_support.is_met_by(&support) {
                groups.push(labels);
            } else {
                path.pop();
                let parent = pending.entry(path).or_default();
                parent.0.merge(&support);
                parent.1.extend(labels);
            }
        }
        groups
    }

    fn should_redistribute(&self, label: &str, tree: &GenreTree) -> bool {
        let has_low_support = !self.min_support.is_met_by(&self.support[&self.label_paths[label]]);
        tree.resolve_genre(label).is_none() && (has_low_support || is_descriptor(label))
    }
}

const MIN_SONG_COUNT: f32 = 15.0;
const MIN_ARTIST_COUNT: f32 = 4.0;
/// In a small collection, the song and artist thresholds are lowered to this fraction of the largest family.
const MIN_LARGEST_FAMILY_RATIO: f32 = 0.25;
/// A genre with a low weight in each of its songs is rarely the most probable, and only takes probability from its
/// parent. It needs this mean label weight, or else `MIN_COLLECTION_RATIO` of all songs. Both were tuned on the
/// top-level genres of held-out artists, after training on their style lists.
const MIN_MEAN_LABEL_WEIGHT: f32 = 0.33;
const MIN_COLLECTION_RATIO: f32 = 0.02;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum ArtistIdentity {
    Named(String),
    /// A song without an artist counts as a separate artist, identified by its row index.
    Anonymous(usize),
}

/// The training data for a genre. A song counts as its label weight, and an artist as the mean label weight of their
/// songs.
#[derive(Clone, Default)]
pub struct GenreSupport {
    /// Keyed by artist, then by row index.
    label_weights: BTreeMap<ArtistIdentity, BTreeMap<usize, f32>>,
    has_directory_label: bool,
}

impl GenreSupport {
    pub fn add_song(&mut self, row_index: usize, song: &Song, weight: f32) {
        self.has_directory_label |= song.is_directory_label;
        if song.missing_reason.is_none() {
            let artist = song
                .artist
                .as_deref()
                .and_then(artist_credits::parse_lead_artist_key)
                .map_or(ArtistIdentity::Anonymous(row_index), ArtistIdentity::Named);
            *self.label_weights.entry(artist).or_default().entry(row_index).or_default() += weight;
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for (artist, song_weights) in &other.label_weights {
            let own_weights = self.label_weights.entry(artist.clone()).or_default();
            song_weights.iter().for_each(|(&row_index, weight)| *own_weights.entry(row_index).or_default() += weight);
        }
    }

    fn get_song_count(&self) -> f32 {
        self.label_weights.values().flat_map(BTreeMap::values).sum()
    }

    fn get_mean_weight(&self) -> f32 {
        self.get_song_count() / self.label_weights.values().map(BTreeMap::len).sum::<usize>().max(1) as f32
    }

    fn get_artist_count(&self) -> f32 {
        self.label_weights
            .values()
            .map(|song_weights| song_weights.values().sum::<f32>() / song_weights.len() as f32)
            .sum()
    }
}

pub struct MinSupport {
    song_count: f32,
    artist_count: f32,
    /// The song count required if the mean label weight is below `MIN_MEAN_LABEL_WEIGHT`.
    minor_genre_song_count: f32,
}

impl MinSupport {
    pub fn from_families<'a>(families: impl Iterator<Item = &'a GenreSupport> + Clone) -> Self {
        let scale_largest = |get_size: fn(&GenreSupport) -> f32| {
            MIN_LARGEST_FAMILY_RATIO * families.clone().map(get_size).fold(0.0, f32::max)
        };
        Self {
            song_count: MIN_SONG_COUNT.min(scale_largest(GenreSupport::get_song_count)),
            artist_count: MIN_ARTIST_COUNT.min(scale_largest(GenreSupport::get_artist_count)),
            minor_genre_song_count: MIN_COLLECTION_RATIO
                * families.clone().map(GenreSupport::get_song_count).sum::<f32>(),
        }
    }

    /// A genre that comes from a directory name always qualifies, because the user chose it.
    pub fn is_met_by(&self, support: &GenreSupport) -> bool {
        let can_rank_first = support.get_mean_weight() >= MIN_MEAN_LABEL_WEIGHT
            || support.get_song_count() >= self.minor_genre_song_count;
        support.has_directory_label
            || support.get_song_count() >= self.song_count
                && support.get_artist_count() >= self.artist_count
                && can_rank_first
    }
}
