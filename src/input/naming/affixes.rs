//! Infers artists from file names with one separator between all words: `tin_moon_odile_fen` or `odile-fen-tin-moon`.
//!
//! The artist is a word sequence that is a prefix or suffix of several names. Titles also share prefixes and suffixes,
//! but those are common words that occur inside other names too.

use foldhash::HashMap;

use super::words::{ArtistAndTitle, ArtistNameValidator, is_noise};

const WORD_SEPARATORS: [char; 5] = ['_', '-', ' ', '.', '+'];
/// The minimum fraction of file names that must have a distinctive artist affix.
const MIN_COVERAGE_RATIO: f64 = 0.7;
/// An affix is extended by one word if this fraction of its names share that word with another name.
const MIN_CONTINUATION_RATIO: f64 = 0.9;
/// Two files per affix could also be two recordings of each song.
const MIN_MEAN_SONGS_PER_ARTIST: f64 = 2.5;
const MAX_ARTIST_WORDS: usize = 7;

/// A file stem split into lower-case words, ordered from the artist's end.
struct TokenisedStem<'a> {
    index: usize,
    text: &'a str,
    words: Vec<String>,
}

/// Names that share their first `word_count` words.
struct AffixGroup<'n, 'a> {
    names: &'n [TokenisedStem<'a>],
    word_count: usize,
}

pub fn infer_affix_credits<'a>(
    stems: &[&'a str],
    validator: &ArtistNameValidator<'_>,
) -> Option<Vec<Option<ArtistAndTitle<'a>>>> {
    let is_used =
        |separator: &char| meets_coverage(stems.iter().filter(|stem| stem.contains(*separator)).count(), stems.len());
    let schemes =
        WORD_SEPARATORS.into_iter().filter(is_used).flat_map(|separator| [(separator, false), (separator, true)]);
    let candidates =
        schemes.filter_map(|(separator, is_artist_last)| try_affix_scheme(stems, separator, is_artist_last, validator));
    // Prefer the longest artists: in `odile_fen-tin_moon`, `odile` repeats as often as `odile_fen`.
    candidates.max_by_key(|credits| credits.iter().flatten().map(|(artist, _)| artist.len()).sum::<usize>())
}

/// Handles names without separators, whose words start at capitals and digits: `OdileFenTinMoon`, `odilefen12`.
pub fn infer_camel_case_credits<'a>(
    stems: &[&'a str],
    validator: &ArtistNameValidator<'_>,
) -> Option<Vec<Option<ArtistAndTitle<'a>>>> {
    if !meets_coverage(stems.iter().filter(|stem| !stem.contains(WORD_SEPARATORS)).count(), stems.len()) {
        return None;
    }
    let delimited: Vec<String> = stems.iter().map(|stem| insert_word_separators(stem)).collect();
    let delimited_credits = infer_affix_credits(&delimited.iter().map(String::as_str).collect::<Vec<_>>(), validator)?;
    let find_in_stem = |stem: &'a str, part: &str| {
        let part = part.replace('_', "");
        stem.find(&part).map(|offset| &stem[offset..offset + part.len()])
    };
    let map_to_stem = |(credit, stem): (Option<ArtistAndTitle<'_>>, &&'a str)| {
        find_in_stem(stem, credit?.0).zip(find_in_stem(stem, credit?.1))
    };
    Some(delimited_credits.into_iter().zip(stems).map(map_to_stem).collect())
}

fn insert_word_separators(stem: &str) -> String {
    let (mut delimited, mut previous) = (String::new(), ' ');
    for c in stem.chars() {
        let starts_word = (c.is_uppercase() && previous.is_lowercase()) || (c.is_numeric() && previous.is_alphabetic());
        delimited.extend(starts_word.then_some('_').into_iter().chain([c]));
        previous = c;
    }
    delimited
}

fn meets_coverage(count: usize, total: usize) -> bool {
    count as f64 >= MIN_COVERAGE_RATIO * total as f64
}

fn try_affix_scheme<'a>(
    stems: &[&'a str],
    separator: char,
    is_artist_last: bool,
    validator: &ArtistNameValidator<'_>,
) -> Option<Vec<Option<ArtistAndTitle<'a>>>> {
    let texts = strip_shared_noise(stems, separator, is_artist_last);
    if !has_repeated_edge_words(&texts, separator, is_artist_last) {
        return None;
    }
    let mut names: Vec<_> = texts
        .iter()
        .enumerate()
        .map(|(index, text)| TokenisedStem::new(index, text, separator, is_artist_last))
        .collect();
    names.sort_unstable_by(|left, right| left.words.cmp(&right.words));
    let mut word_counts: HashMap<&str, usize> = HashMap::default();
    names.iter().flat_map(|name| &name.words).for_each(|word| *word_counts.entry(word).or_default() += 1);
    let mut groups = Vec::new();
    group_by_word(&names, 0).for_each(|names| AffixGroup { names, word_count: 1 }.extend_affix(&mut groups));

    let distinctive_groups: Vec<_> = groups.iter().filter(|group| group.is_distinctive(&word_counts)).collect();
    let covered_count: usize = distinctive_groups.iter().map(|group| group.names.len()).sum();
    let artists = distinctive_groups
        .iter()
        .filter_map(|group| Some(group.names[0].split_credit(group.word_count, separator, is_artist_last)?.0));
    if distinctive_groups.len() < 2
        || !meets_coverage(covered_count, stems.len())
        || (covered_count as f64) < MIN_MEAN_SONGS_PER_ARTIST * distinctive_groups.len() as f64
        || !validator.are_artists(artists)
    {
        return None;
    }
    let mut credits = vec![None; stems.len()];
    // Once the scheme is accepted, also credit non-distinctive artists such as Yes or The Who.
    for group in groups.iter().filter(|group| group.names.len() > 2 || group.is_distinctive(&word_counts)) {
        group
            .names
            .iter()
            .for_each(|name| credits[name.index] = name.split_credit(group.word_count, separator, is_artist_last));
    }
    Some(credits)
}

fn split_edge_word(text: &str, separator: char, is_artist_last: bool) -> Option<(&str, &str)> {
    if is_artist_last {
        text.rsplit_once(separator).map(|(rest, word)| (word, rest))
    } else {
        text.split_once(separator)
    }
}

/// Strips a number or filler word such as `lyrics` from the artist's end, if most stems have one.
fn strip_shared_noise<'a>(stems: &[&'a str], separator: char, is_artist_last: bool) -> Vec<&'a str> {
    let strip_noise = |stem: &'a str| {
        split_edge_word(stem, separator, is_artist_last).filter(|(word, _)| is_noise(word)).map(|(_, rest)| rest)
    };
    let is_shared = meets_coverage(stems.iter().filter_map(|stem| strip_noise(stem)).count(), stems.len());
    stems.iter().map(|stem| strip_noise(stem).filter(|_| is_shared).unwrap_or(stem)).collect()
}

/// A cheap prefilter that rejects most directories whose file names are only titles.
fn has_repeated_edge_words(texts: &[&str], separator: char, is_artist_last: bool) -> bool {
    let mut counts: HashMap<String, usize> = HashMap::default();
    for (word, _) in texts.iter().filter_map(|text| split_edge_word(text, separator, is_artist_last)) {
        *counts.entry(word.to_lowercase()).or_default() += 1;
    }
    meets_coverage(counts.values().filter(|&&count| count > 1).sum(), texts.len())
}

/// Yields each run of two or more sorted `names` with the same word at `word_index` and at least one word after it.
fn group_by_word<'n, 'a>(
    names: &'n [TokenisedStem<'a>],
    word_index: usize,
) -> impl Iterator<Item = &'n [TokenisedStem<'a>]> {
    let get_word =
        move |name: &'n TokenisedStem<'a>| name.words.get(word_index).filter(|_| name.words.len() > word_index + 1);
    let mut rest = names;
    let runs = std::iter::from_fn(move || {
        let first = get_word(rest.first()?);
        let run = rest.split_off(..rest.iter().take_while(|name| get_word(name) == first).count())?;
        Some((first, run))
    });
    runs.filter(|(word, run)| word.is_some() && run.len() > 1).map(|(_, run)| run)
}

fn is_stop_word(word: &str) -> bool {
    stop_words::lookup("en").is_some_and(|words| words.contains(&word))
}

impl<'a> TokenisedStem<'a> {
    fn new(index: usize, text: &'a str, separator: char, is_artist_last: bool) -> Self {
        let mut words: Vec<_> = text.split(separator).map(str::to_lowercase).collect();
        if is_artist_last {
            words.reverse();
        }
        Self { index, text, words }
    }

    fn split_credit(&self, word_count: usize, separator: char, is_artist_last: bool) -> Option<ArtistAndTitle<'a>> {
        let mut separator_offsets = self.text.match_indices(separator).map(|(offset, _)| offset);
        let offset = if is_artist_last {
            separator_offsets.nth_back(word_count - 1)
        } else {
            separator_offsets.nth(word_count - 1)
        }?;
        let (before, after) = (self.text[..offset].trim(), self.text[offset + 1..].trim());
        Some(if is_artist_last { (after, before) } else { (before, after) })
    }
}

impl<'n, 'a> AffixGroup<'n, 'a> {
    /// Extends the affix word by word until the titles begin, and appends the resulting groups to `groups`.
    fn extend_affix(self, groups: &mut Vec<Self>) {
        let subgroups: Vec<_> = group_by_word(self.names, self.word_count).collect();
        let continued_count: usize = subgroups.iter().map(|names| names.len()).sum();
        let is_article = self.word_count == 1 && ["the", "los", "les", "die", "dj"].contains(&&*self.names[0].words[0]);
        let is_numbered =
            subgroups.iter().all(|names| is_noise(&names[0].words[self.word_count])) && subgroups.len() > 1;
        let should_extend = continued_count as f64 >= MIN_CONTINUATION_RATIO * self.names.len() as f64 && !is_numbered;
        if self.word_count < MAX_ARTIST_WORDS && (is_article || should_extend) {
            subgroups
                .into_iter()
                .for_each(|names| Self { names, word_count: self.word_count + 1 }.extend_affix(groups));
        } else {
            groups.push(self);
        }
    }

    /// Whether the affix has a word that is rare outside this group and is not a stop word.
    fn is_distinctive(&self, word_counts: &HashMap<&str, usize>) -> bool {
        let is_distinctive_word =
            |word: &String| 2 * word_counts[word.as_str()] < 3 * self.names.len() && !is_stop_word(word);
        self.names[0].words[..self.word_count].iter().any(is_distinctive_word)
    }
}
