//! Assigns ids to the genres of one library and one model, and stores their ancestors and display names. The user's
//! aliases and target genres are applied here, so every source of evidence sees the mapped genres.

use foldhash::HashMap;

use super::album_grouping::find_most_frequent;
use super::track::Track;
use crate::genre::model::Model;
use crate::metadata::taxonomy::{LabelRules, is_descriptor, is_genre_name, is_track_role};

/// Families that describe the purpose of a release. They do not predict the artist's other releases, and their lyrics
/// may resemble any genre.
const OCCASION_FAMILIES: [&str; 3] = ["Soundtrack", "Holiday", "Spoken Word"];

/// The id of a genre, or of the set of genres in one tag.
pub type GenreId = usize;
/// The id of a distinct list of tag values.
pub type TagId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GenreKind {
    /// A genre of the tree or the model, or the target of an alias.
    Known,
    /// A genre within `OCCASION_FAMILIES`.
    Occasion,
    /// Any other name, which may be the user's own genre or may not be a genre.
    Unknown,
    /// An era, origin or performance, such as `80s` or `Live`.
    Descriptor,
}

pub struct GenreEntry {
    /// The mapped name, or else the most frequent form in the library, or else the canonical form.
    pub display_names: Vec<String>,
    /// The entry's own id, its members if it is a set, and all their ancestors, each before its parent.
    pub lineage: Vec<GenreId>,
    /// The roots in `lineage`.
    pub families: Vec<GenreId>,
    pub kind: GenreKind,
    /// False if the label rules exclude the genre. It then competes for probability, but is never proposed.
    pub is_writable: bool,
}

/// A parsed list of tag values.
pub struct GenreTag {
    pub genre: GenreId,
    /// The values to write: as in the library, but mapped, and without the values that are not genres.
    pub names: Vec<String>,
    /// The id and name of each genre in the tag.
    pub members: Vec<(GenreId, String)>,
}

/// The genre tag of one track.
#[derive(Clone, Copy)]
pub struct TrackTag {
    /// `None` if no value is a genre.
    pub tag: Option<TagId>,
    pub is_blank: bool,
}

pub struct GenreIndex<'a> {
    /// Indexed by track.
    pub track_tags: Vec<TrackTag>,
    /// Indexed by model genre.
    pub model_genre_ids: Vec<GenreId>,
    pub entries: Vec<GenreEntry>,
    pub tags: Vec<GenreTag>,
    genre_ids: HashMap<Vec<String>, GenreId>,
    parsed_tags: HashMap<Vec<String>, TrackTag>,
    /// The names that the label rules chose, which take precedence over the library's forms.
    mapped_names: HashMap<GenreId, String>,
    rules: &'a LabelRules,
}

impl<'a> GenreIndex<'a> {
    pub fn new(tracks: &[Track], model: &Model, rules: &'a LabelRules) -> Self {
        let mut index = Self {
            track_tags: Vec::new(),
            model_genre_ids: Vec::new(),
            entries: Vec::new(),
            tags: Vec::new(),
            genre_ids: HashMap::default(),
            parsed_tags: HashMap::default(),
            mapped_names: HashMap::default(),
            rules,
        };
        for genre in model.genres() {
            let (id, name) = index.add_mapped_genre(&rules.tree.format_display_name(genre));
            index.entries[id].display_names = vec![name];
            if rules.tree.resolve_genre(genre).is_none() {
                index.entries[id].kind = GenreKind::Known;
            }
            index.model_genre_ids.push(id);
        }
        index.track_tags = tracks.iter().map(|track| index.parse_tag(&track.genres)).collect();
        let mut surface_forms = HashMap::<GenreId, Vec<&String>>::default();
        for (track, TrackTag { tag, .. }) in tracks.iter().zip(&index.track_tags) {
            for (id, name) in tag.iter().filter(|_| !track.is_guess).flat_map(|&tag| &index.tags[tag].members) {
                surface_forms.entry(*id).or_default().push(name);
            }
        }
        for (id, names) in surface_forms {
            index.entries[id].display_names =
                find_most_frequent(names).map(|(name, _)| name.clone()).into_iter().collect();
        }
        for (&id, name) in &index.mapped_names {
            index.entries[id].display_names = vec![name.clone()];
        }
        index
    }

    pub fn parse_tag(&mut self, values: &[String]) -> TrackTag {
        if let Some(&parsed_tag) = self.parsed_tags.get(values) {
            return parsed_tag;
        }
        let (mut names, mut members) = (Vec::new(), Vec::new());
        let lines = values.iter().flat_map(|value| value.split(char::is_control)).map(str::trim);
        for value in lines.filter(|value| is_genre_name(value)) {
            let labels = if self.rules.get_alias(value).is_some() {
                vec![value.into()]
            } else {
                self.rules.tree.split_labels(value)
            };
            let rules = self.rules;
            let genres = labels.iter().filter(|label| is_genre_name(label) && !is_track_role(label));
            let genres = genres.filter(|label| rules.get_alias(label) != Some(""));
            let value_members: Vec<_> = genres.map(|label| self.add_mapped_genre(label)).collect();
            let mapped_labels: Vec<String> = value_members.iter().map(|(_, name)| name.clone()).collect();
            for name in if mapped_labels == labels { vec![value.to_owned()] } else { mapped_labels } {
                if !names.contains(&name) {
                    names.push(name);
                }
            }
            members.extend(value_members);
        }
        let tag = self.add_genre_set(&members, &names).map(|genre| {
            self.tags.push(GenreTag { genre, names, members });
            self.tags.len() - 1
        });
        let parsed_tag = TrackTag { tag, is_blank: !values.iter().any(|value| is_genre_name(value)) };
        self.parsed_tags.insert(values.to_vec(), parsed_tag);
        parsed_tag
    }

    /// Returns `None` if `members` is empty, and the member's own id if there is only one.
    fn add_genre_set(&mut self, members: &[(GenreId, String)], names: &[String]) -> Option<GenreId> {
        let mut keys: Vec<String> = members.iter().map(|(_, name)| self.rules.tree.get_canonical_key(name)).collect();
        keys.sort();
        keys.dedup();
        if let Some(&id) = self.genre_ids.get(&keys) {
            return Some(id);
        }
        let entries = members.iter().map(|(member, _)| &self.entries[*member]);
        let best_kind = entries.clone().map(|entry| entry.kind).min()?;
        let has_occasion = entries.clone().any(|entry| entry.kind == GenreKind::Occasion);
        let entry = GenreEntry {
            display_names: names.to_vec(),
            lineage: remove_duplicates(entries.clone().flat_map(|entry| &entry.lineage)),
            // In `Rock; Live`, only Rock is a hypothesis about the album's genre.
            families: remove_duplicates(
                entries
                    .clone()
                    .filter(|entry| entry.kind <= best_kind.max(GenreKind::Occasion))
                    .flat_map(|entry| &entry.families),
            ),
            kind: if has_occasion { GenreKind::Occasion } else { best_kind },
            is_writable: entries.clone().all(|entry| entry.is_writable),
        };
        Some(self.insert_entry(keys, entry))
    }

    /// Returns the id and name of `name` after the label rules.
    fn add_mapped_genre(&mut self, name: &str) -> (GenreId, String) {
        let Some(mapped_name) = self.rules.map_genre(name) else { return (self.add_genre(name), name.into()) };
        let id = self.add_genre(&mapped_name);
        let entry = &mut self.entries[id];
        entry.is_writable = true;
        if mapped_name != name || self.rules.get_alias(name).is_some() {
            entry.kind = if entry.kind == GenreKind::Occasion { entry.kind } else { GenreKind::Known };
            self.mapped_names.insert(id, mapped_name.clone());
        }
        (id, mapped_name)
    }

    fn add_genre(&mut self, name: &str) -> GenreId {
        let tree = &self.rules.tree;
        let key = vec![tree.get_canonical_key(name)];
        if let Some(&id) = self.genre_ids.get(&key) {
            return id;
        }
        let parent = tree.get_ancestors(name).first().map(|parent| self.add_genre(parent));
        let mapped_name = self.rules.map_genre(name);
        let entry = GenreEntry {
            is_writable: mapped_name.is_some(),
            display_names: vec![mapped_name.unwrap_or_else(|| name.into())],
            lineage: parent.map_or(Vec::new(), |parent| self.entries[parent].lineage.clone()),
            families: parent.map_or(vec![self.entries.len()], |parent| self.entries[parent].families.clone()),
            kind: match tree.get_family(name) {
                Some(family) if OCCASION_FAMILIES.contains(&family) => GenreKind::Occasion,
                Some(_) => GenreKind::Known,
                None if is_descriptor(name) => GenreKind::Descriptor,
                None => GenreKind::Unknown,
            },
        };
        self.insert_entry(key, entry)
    }

    fn insert_entry(&mut self, keys: Vec<String>, mut entry: GenreEntry) -> GenreId {
        let id = self.entries.len();
        entry.lineage.insert(0, id);
        self.entries.push(entry);
        self.genre_ids.insert(keys, id);
        id
    }

    pub fn is_within(&self, descendant: GenreId, ancestor: GenreId) -> bool {
        self.entries[descendant].lineage.contains(&ancestor)
    }

    pub fn has_common_family(&self, left: GenreId, right: GenreId) -> bool {
        self.entries[left].families.iter().any(|family| self.entries[right].families.contains(family))
    }

    /// Whether lyrics can contradict `tag`: the model has a class for each of its genres, and none is an occasion.
    pub fn is_predictable(&self, tag: TagId) -> bool {
        self.tags[tag].members.iter().all(|&(genre, _)| {
            let is_related = |&class: &GenreId| self.is_within(genre, class) || self.is_within(class, genre);
            self.entries[genre].kind == GenreKind::Known && self.model_genre_ids.iter().any(is_related)
        })
    }
}

/// Keeps the first occurrence of each id.
fn remove_duplicates<'a>(ids: impl Iterator<Item = &'a GenreId>) -> Vec<GenreId> {
    let mut seen_ids = foldhash::HashSet::default();
    ids.copied().filter(|&id| seen_ids.insert(id)).collect()
}
