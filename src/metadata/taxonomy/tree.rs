//! The genre tree: its nodes, name lookup, and the parser for indented lists such as `genres.txt`.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;

use super::normalisation::{join_genre_words, normalise_genre_name, split_genre_words};
use crate::{Error, Result};

static BUILTIN_NODES: LazyLock<GenreNodes> = LazyLock::new(|| {
    let mut nodes = GenreNodes::default();
    parse_tree_text(&mut nodes, include_str!("tree/genres.txt"), "the built-in genre tree")
        .expect("the built-in genre tree is valid");
    nodes
});

/// The built-in genre tree, parsed on first use, or a user's extension of it. Cheap to clone.
///
/// Every method accepts any variant of a name. A name that is not in the tree, such as `Swedish death metal`, is
/// treated as a child of the genre that its words match.
#[derive(Clone, Default)]
pub struct GenreTree(Option<Arc<CustomTree>>);

struct CustomTree {
    source_text: String,
    nodes: GenreNodes,
}

/// Includes the user's source text, because the output is used in a cache key.
impl fmt::Debug for GenreTree {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Tree").field(&self.0.as_ref().map(|custom_tree| &custom_tree.source_text)).finish()
    }
}

impl GenreTree {
    /// Returns the built-in tree with the genres in the file at `path` added or moved.
    pub fn from_extension_file(path: &Path) -> Result<Self> {
        let source_text = super::read_rules_file(path)?;
        let mut nodes = BUILTIN_NODES.clone();
        parse_tree_text(&mut nodes, &source_text, &path.to_string_lossy())?;
        Ok(Self(Some(Arc::new(CustomTree { source_text, nodes }))))
    }

    fn get_nodes(&self) -> &GenreNodes {
        self.0.as_ref().map_or_else(|| &*BUILTIN_NODES, |custom_tree| &custom_tree.nodes)
    }

    /// Returns the tree's name for an exact match of `name` or an alias: `Hip-Hop` for `rap`.
    pub fn find_canonical_name(&self, name: &str) -> Option<&str> {
        self.get_nodes().find_node(name).map(|node| self.get_nodes().get_name(node))
    }

    /// Returns the most specific genre that matches `name`: `Death Metal` for itself and for `Swedish death metal`.
    pub fn resolve_genre(&self, name: &str) -> Option<&str> {
        self.get_nodes().resolve_name(name).map(|genre_match| self.get_nodes().get_name(genre_match.node))
    }

    /// Returns the result of [`Self::resolve_genre`] followed by its ancestors. Empty if `name` does not resolve.
    pub fn get_lineage(&self, name: &str) -> Vec<&str> {
        let nodes = self.get_nodes();
        nodes
            .resolve_name(name)
            .into_iter()
            .flat_map(|genre_match| nodes.iter_lineage(genre_match.node))
            .map(|node| nodes.get_name(node))
            .collect()
    }

    /// Returns the ancestors of `name`, from its parent to its family.
    pub fn get_ancestors(&self, name: &str) -> Vec<&str> {
        let nodes = self.get_nodes();
        let Some(GenreMatch { node, is_exact }) = nodes.resolve_name(name) else { return Vec::new() };
        nodes.iter_lineage(node).skip(usize::from(is_exact)).map(|node| nodes.get_name(node)).collect()
    }

    /// Returns the root genre of `name`: `Rock` for both `Doom Metal` and `Rock`.
    pub fn get_family(&self, name: &str) -> Option<&str> {
        self.get_lineage(name).pop()
    }

    /// Returns the path from the root to each genre, in depth-first pre-order.
    pub fn list_paths(&self) -> Vec<Vec<&str>> {
        let nodes = self.get_nodes();
        let mut paths: Vec<Vec<usize>> = (0..nodes.len()).map(|node| nodes.iter_lineage(node).collect()).collect();
        paths.iter_mut().for_each(|path| path.reverse());
        paths.sort();
        paths.into_iter().map(|path| path.into_iter().map(|node| nodes.get_name(node)).collect()).collect()
    }

    /// Converts `hip_hop` to `Hip-Hop`. A name with capitals and no underscore is returned unchanged.
    pub fn format_display_name(&self, genre: &str) -> String {
        if genre.contains(char::is_uppercase) && !genre.contains('_') {
            return genre.into();
        }
        let mut capitalised = String::new();
        for c in genre.replace('_', " ").chars() {
            let starts_word = capitalised.is_empty() || capitalised.ends_with([' ', '-', '/', '&']);
            if starts_word { capitalised.extend(c.to_uppercase()) } else { capitalised.push(c) }
        }
        let has_same_key = |canonical_name: &&str| {
            normalise_genre_name(canonical_name) == normalise_genre_name(genre) && !genre.eq_ignore_ascii_case("rap")
        };
        self.find_canonical_name(genre).filter(has_same_key).map_or(capitalised, str::to_owned)
    }

    /// Returns a key that is equal for two names if and only if they denote the same genre.
    pub fn get_canonical_key(&self, name: &str) -> String {
        normalise_genre_name(self.find_canonical_name(name).unwrap_or(name))
    }

    /// Whether `descendant` equals `ancestor` or is one of its subgenres, at any depth.
    pub fn is_within(&self, descendant: &str, ancestor: &str) -> bool {
        self.find_nearest_ancestor(descendant, &[ancestor]).is_some()
    }

    /// Returns the index of the most specific of `genres` that equals `name` or is its ancestor.
    pub fn find_nearest_ancestor(&self, name: &str, genres: &[impl AsRef<str>]) -> Option<usize> {
        let name_key = normalise_genre_name(name);
        genres.iter().position(|genre| normalise_genre_name(genre.as_ref()) == name_key).or_else(|| {
            let canonical_names: Vec<Option<&str>> =
                genres.iter().map(|genre| self.find_canonical_name(genre.as_ref())).collect();
            self.get_lineage(name)
                .into_iter()
                .find_map(|ancestor| canonical_names.iter().position(|&genre| genre == Some(ancestor)))
        })
    }
}

/// No genre name has more words, so longer labels are not searched.
const MAX_NAME_WORD_COUNT: usize = 8;
/// Words that are ignored at either end of a genre name: `pop music`, `música clásica`, `Boogie (genre)`.
const FILLER_WORDS: [&str; 7] = ["music", "genre", "musica", "musique", "musik", "muzyka", "музыка"];
/// The minimum length of the stem before a suffix such as `core`, so that `score` and `encore` do not match.
const MIN_STEM_BYTES: usize = 3;

#[derive(Clone)]
struct GenreNode {
    name: String,
    parent: Option<usize>,
}

#[derive(Clone, Default)]
pub struct GenreNodes {
    nodes: Vec<GenreNode>,
    by_key: HashMap<String, usize>,
    /// A word with one of these suffixes is a subgenre of the associated node.
    suffixes: Vec<(String, usize)>,
    /// A name that contains one of these words belongs to the associated node, regardless of its other words.
    override_words: HashMap<String, usize>,
}

#[derive(Clone, Copy)]
pub struct GenreMatch {
    pub node: usize,
    /// False if the name is a subgenre of `node` that is not in the tree.
    pub is_exact: bool,
}

impl GenreNodes {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn get_name(&self, node: usize) -> &str {
        &self.nodes[node].name
    }

    /// Yields `node`, then its ancestors.
    pub fn iter_lineage(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| self.nodes[node].parent)
    }

    /// Returns the node whose name or alias matches `name` exactly.
    pub fn find_node(&self, name: &str) -> Option<usize> {
        self.find_node_by_words(&split_genre_words(name))
    }

    fn find_node_by_words(&self, words: &[String]) -> Option<usize> {
        self.find_node_by_key(words).or_else(|| match words {
            [rest @ .., filler] | [filler, rest @ ..] if FILLER_WORDS.contains(&filler.as_str()) => {
                self.find_node_by_key(rest)
            }
            _ => None,
        })
    }

    fn find_node_by_key(&self, words: &[String]) -> Option<usize> {
        self.by_key.get(&join_genre_words(words)).copied()
    }

    pub fn resolve_name(&self, name: &str) -> Option<GenreMatch> {
        let words = split_genre_words(name);
        if let Some(node) = self.find_node_by_words(&words) {
            return Some(GenreMatch { node, is_exact: true });
        }
        if words.len() > MAX_NAME_WORD_COUNT {
            return None;
        }
        let head_node = self.find_head_genre(&words);
        let override_node = words.iter().find_map(|word| self.override_words.get(word)).copied();
        let overrides_head = |&override_node: &usize| {
            head_node.is_none_or(|head_node| self.iter_lineage(head_node).all(|node| node != override_node))
        };
        override_node.filter(overrides_head).or(head_node).map(|node| GenreMatch { node, is_exact: false })
    }

    /// Returns the genre of the rightmost, longest matching run of `words`, because English compounds end in their head
    /// noun.
    fn find_head_genre(&self, words: &[String]) -> Option<usize> {
        (0..words.len()).rev().find_map(|last| {
            (0..=last)
                .find_map(|first| self.find_node_by_key(&words[first..=last]))
                .or_else(|| self.find_node_by_suffix(&words[last]))
        })
    }

    fn find_node_by_suffix(&self, word: &str) -> Option<usize> {
        let has_suffix = |suffix: &str| word.strip_suffix(suffix).is_some_and(|stem| stem.len() >= MIN_STEM_BYTES);
        self.suffixes.iter().rev().find(|(suffix, _)| has_suffix(suffix)).map(|&(_, node)| node)
    }

    /// Returns the node for `name`, adding it as a root if it is new.
    pub fn find_or_add_node(&mut self, name: &str) -> usize {
        self.find_node_by_key(&split_genre_words(name)).unwrap_or_else(|| self.add_root_node(name))
    }

    /// Adds a root node, even if `name` was an alias of another genre.
    pub fn add_root_node(&mut self, name: &str) -> usize {
        self.nodes.push(GenreNode { name: name.to_owned(), parent: None });
        self.add_alias(self.nodes.len() - 1, name);
        self.nodes.len() - 1
    }

    pub fn add_alias(&mut self, node: usize, alias: &str) {
        let key = join_genre_words(&split_genre_words(alias.trim_matches('*')));
        match (alias.starts_with('*'), alias.ends_with('*')) {
            _ if key.is_empty() => {}
            (true, _) => self.suffixes.push((key, node)),
            (_, true) => _ = self.override_words.insert(key, node),
            _ => _ = self.by_key.insert(key, node),
        }
    }

    /// The caller must ensure that `parent` is not a descendant of `node`.
    pub fn set_parent(&mut self, node: usize, parent: Option<usize>) {
        self.nodes[node].parent = parent;
    }
}

/// This prefix makes a genre a root of the tree.
const FAMILY_PREFIX: &str = "family:";
const MAX_TREE_DEPTH: usize = 32;
const TAB_WIDTH: usize = 4;

/// Adds the genre and aliases on each line. An existing genre is moved if its line is indented, and keeps its parent
/// otherwise.
pub fn parse_tree_text(nodes: &mut GenreNodes, source_text: &str, source_name: &str) -> Result<()> {
    // The indent and node of each possible ancestor of the next line.
    let mut ancestor_stack: Vec<(usize, usize)> = Vec::new();
    for (index, line) in source_text.lines().enumerate() {
        let entry = line.trim().trim_start_matches("- ");
        if entry.is_empty() || entry.starts_with('#') {
            continue;
        }
        let indent = measure_indent(line);
        ancestor_stack.retain(|&(ancestor_indent, _)| ancestor_indent < indent);
        let node =
            add_entry(nodes, entry, ancestor_stack.last().map(|&(_, parent)| parent)).map_err(|(problem, hint)| {
                Error::invalid_input(format!("{source_name}, line {}", index + 1), problem, hint)
            })?;
        ancestor_stack.push((indent, node));
    }
    Ok(())
}

fn measure_indent(line: &str) -> usize {
    line.chars().take_while(|c| c.is_whitespace()).map(|c| if c == '\t' { TAB_WIDTH } else { 1 }).sum()
}

/// The error value is a message and a hint.
fn add_entry(nodes: &mut GenreNodes, entry: &str, parent: Option<usize>) -> Result<usize, (String, &'static str)> {
    if entry.contains(|c: char| c.is_control() && c != '\t') {
        return Err(("the line contains a control character".into(), "save the file as plain text"));
    }
    let entry = entry.replace('\u{a0}', " ");
    let (name, aliases) = entry.split_once('=').unwrap_or((&entry, ""));
    let is_family = name.get(..FAMILY_PREFIX.len()).is_some_and(|start| start.eq_ignore_ascii_case(FAMILY_PREFIX));
    let name = name[if is_family { FAMILY_PREFIX.len() } else { 0 }..].trim().trim_end_matches(':');
    if normalise_genre_name(name).is_empty() || name.contains(['>', '<', '\t', ';', ',', ':', '*']) {
        return Err((
            format!("`{entry}` is not a single genre name"),
            "write one genre per line, indented below its parent",
        ));
    }
    let mut node = nodes.find_or_add_node(name);
    // An alias that is given a parent becomes a separate node, and its original genre is not moved.
    if parent.is_some() && normalise_genre_name(nodes.get_name(node)) != normalise_genre_name(name) {
        node = nodes.add_root_node(name);
    }
    match parent {
        _ if is_family => nodes.set_parent(node, None),
        Some(parent) if nodes.iter_lineage(parent).any(|ancestor| ancestor == node) => {
            let problem = format!("`{name}` cannot be a subgenre of its own descendant `{}`", nodes.get_name(parent));
            return Err((problem, "move the descendant first, or write `family:` before it"));
        }
        Some(parent) if nodes.iter_lineage(parent).count() >= MAX_TREE_DEPTH => {
            return Err((format!("the tree depth exceeds the limit of {MAX_TREE_DEPTH}"), "check the indentation"));
        }
        Some(_) => nodes.set_parent(node, parent),
        None => {}
    }
    aliases.split([',', ';']).for_each(|alias| nodes.add_alias(node, alias.trim()));
    Ok(node)
}
