//! Finds an album's genre in its title, its track titles and the names of its parent directories.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::album_grouping::{AlbumGroup, find_most_frequent};
use super::evidence::to_odds;
use super::proposal::Basis;
use super::track::Track;
use crate::metadata::accents::strip_accents;
use crate::metadata::artist_credits::make_artist_key;
use crate::metadata::get_album_directory;
use crate::metadata::taxonomy::GenreTree;

const TITLE_RELIABILITY: f64 = 0.9;
/// For an unconfirmed ambiguous keyword, or a keyword in only one track title. Alone, it gives a confidence of 0.25.
const WEAK_TITLE_RELIABILITY: f64 = 0.2;
const DIRECTORY_RELIABILITY: f64 = 0.85;
/// Reaches the genre in `Genre/A/Artist/Album`.
const MAX_DIRECTORY_DEPTH: usize = 4;

/// Keywords by genre, in the form that `tokenise_title` returns. A keyword matches anywhere in a title; a leading or
/// trailing space requires a word boundary, and `*` matches any text.
const TITLE_KEYWORDS: [(&str, &[&str]); 4] = [
    (
        "Soundtrack",
        &[
            " original soundtrack",
            " original sound track",
            " original score ",
            " original motion picture ",
            " the motion picture ",
            " motion picture score ",
            " motion picture soundtrack",
            " television soundtrack",
            " tv soundtrack",
            " series soundtrack",
            " film soundtrack",
            " movie soundtrack",
            " game soundtrack",
            " soundtrack # ",
            " soundtrack : ",
            " : the score $",
            " : score $",
            " film score ",
            " soundtrack $",
            " soundtrack from ",
            " soundtrack vol",
            " series score ",
            " game score ",
            " television score ",
            " OST ",
            " o s t ",
            " b o f $",
            " b s o $",
            " music from* film ",
            " music from* movie ",
            " music from* series ",
            " musique* du film ",
            " musique* de la serie ",
            " music from the original ",
            " cast recording ",
            " bande originale ",
            " banda sonora ",
            " trilha sonora ",
            " colonna sonora ",
            " filmmusik ",
            " filmmuziek ",
            " muzyka z filmu ",
            " саундтрек",
            "サウンドトラック",
            "原声带",
            "原聲帶",
        ],
    ),
    (
        "Christmas",
        &[
            " christmas $",
            " christmas : ",
            " christmas album ",
            " christmas songs ",
            " christmas carols ",
            " christmas hits ",
            " merry christmas ",
            " christmastime ",
            " xmas $",
            " yuletide ",
            " jingle bell",
            " weihnacht",
            " feliz navidad ",
            " naviden",
            " villancicos ",
            " de noel $",
            " joyeux noel ",
            " cancoes de natal ",
            " musicas de natal ",
            " feliz natal ",
            " di natale $",
            " buon natale ",
            " kerstmis ",
            " kerstlied",
            " kerstfeest ",
            " god jul ",
            " koledy ",
            " рождественские ",
            "クリスマス",
            "圣诞",
            "聖誕",
            "크리스마스",
        ],
    ),
    (
        "Children's Music",
        &[
            " nursery rhymes ",
            " children s songs ",
            " songs for children ",
            " songs for kids ",
            " kids songs ",
            " kinderlieder ",
            " kinderliedjes ",
            " comptines ",
            " canciones infantiles ",
            " детские песни ",
        ],
    ),
    (
        "Classical",
        &[
            " symphony no # ",
            " symphonies nos ",
            " symphonie nr # ",
            " concerto no # ",
            " sonata no # ",
            " quartet no # ",
            " op. # ",
            " bwv # ",
            " hwv # ",
        ],
    ),
];

/// Keywords that also occur in unrelated titles, such as `Christmas Island` and `Praia de Natal`.
const AMBIGUOUS_TITLE_KEYWORDS: [(&str, &[&str]); 3] = [
    ("Soundtrack", &[" motion picture "]),
    (
        "Christmas",
        &[
            " christmas ",
            " xmas ",
            " x mas ",
            " santa claus ",
            " silent night ",
            " navidad",
            " de noel ",
            " de natal ",
            " di natale ",
            " рождеств",
        ],
    ),
    ("Classical", &[" kv # ", " rv # "]),
];

/// A genre name found in a title or path.
pub struct NameHint {
    pub basis: Basis,
    pub genre: String,
    pub odds: f64,
}

pub fn find_name_hints(album: &AlbumGroup, tracks: &[Track], genre_directories: &GenreDirectories) -> Vec<NameHint> {
    let titles: Vec<&str> = album.tracks.iter().filter_map(|&track| tracks[track].title.as_deref()).collect();
    let title_hint = find_title_genre(album.title.as_deref(), &titles).map(|(genre, reliability)| NameHint {
        basis: Basis::Titles,
        genre: genre.into(),
        odds: to_odds(reliability),
    });
    let track = &tracks[album.tracks[0]];
    let own_names = [&album.title, &album.artist, &track.album_artist].map(Option::as_deref);
    let directory_hint = (track.folder.as_deref())
        .and_then(|directory| genre_directories.find_genre(directory, own_names))
        .map(|genre| NameHint { basis: Basis::Directory, genre, odds: to_odds(DIRECTORY_RELIABILITY) });
    title_hint.into_iter().chain(directory_hint).collect()
}

/// Returns the genre of a keyword in `album_title` or in most of `track_titles`, and its reliability.
fn find_title_genre(album_title: Option<&str>, track_titles: &[&str]) -> Option<(&'static str, f64)> {
    let album_text = tokenise_title(album_title.unwrap_or_default());
    if let Some(genre) = match_keywords(&album_text, &TITLE_KEYWORDS) {
        return Some((genre, TITLE_RELIABILITY));
    }
    if let Some(genre) = match_keywords(&album_text, &AMBIGUOUS_TITLE_KEYWORDS) {
        // The title track repeats the album title, so it is not a confirmation.
        let mut texts = track_titles.iter().map(|title| tokenise_title(title));
        let album_words = album_text.split([':', '$']).next().unwrap_or_default();
        let is_confirmed = texts.any(|text| !text.starts_with(album_words) && match_any_keyword(&text) == Some(genre));
        return Some((genre, if is_confirmed { TITLE_RELIABILITY } else { WEAK_TITLE_RELIABILITY }));
    }
    // Stop once half of the titles have no keyword.
    let (mut genres, mut unmatched_count) = (Vec::new(), 0);
    for title in track_titles {
        match match_any_keyword(&tokenise_title(title)) {
            Some(genre) => genres.push(genre),
            None if 2 * (unmatched_count + 1) >= track_titles.len() => return None,
            None => unmatched_count += 1,
        }
    }
    let (genre, count) = find_most_frequent(genres)?;
    let reliability = if count == 1 { WEAK_TITLE_RELIABILITY } else { TITLE_RELIABILITY };
    (2 * count > track_titles.len()).then_some((genre, reliability))
}

/// Returns the words of `title` in lowercase and without accents, each between spaces. A number becomes `#`, the start
/// of a subtitle `:`, and a closing bracket or the end of the title `$`. `OST` keeps its case and `op.` its period,
/// because `Ost` and `Op` are ordinary words.
fn tokenise_title(title: &str) -> String {
    let title: String = if title.is_ascii() { title.into() } else { strip_accents(title).collect() };
    let is_separator = |c: char| !c.is_alphanumeric();
    let mut text = String::from(" ");
    for segment in title.split_inclusive(is_separator) {
        let word = segment.trim_end_matches(is_separator);
        match word {
            "" => {}
            "OST" => text.push_str("OST "),
            _ if segment.eq_ignore_ascii_case("op.") => text.push_str("op. "),
            _ if word.bytes().all(|byte| byte.is_ascii_digit()) => text.push_str("# "),
            _ => text.extend([word.to_lowercase().as_str(), " "]),
        }
        if segment.ends_with([')', ']']) {
            text.push_str("$ ");
        } else if segment.ends_with([':', '(', '[']) || segment.starts_with(['-', '–', '—']) {
            text.push_str(": ");
        }
    }
    text + "$ "
}

fn match_keywords(text: &str, keywords_by_genre: &[(&'static str, &[&str])]) -> Option<&'static str> {
    let is_match = |keyword: &&str| match keyword.split_once('*') {
        Some((prefix, suffix)) => text.split_once(prefix).is_some_and(|(_, rest)| rest.contains(suffix)),
        None => text.contains(*keyword),
    };
    keywords_by_genre.iter().find(|(_, keywords)| keywords.iter().any(is_match)).map(|&(genre, _)| genre)
}

fn match_any_keyword(text: &str) -> Option<&'static str> {
    match_keywords(text, &TITLE_KEYWORDS).or_else(|| match_keywords(text, &AMBIGUOUS_TITLE_KEYWORDS))
}

/// The genre of each directory on a level of the library that is organised by genre: at least two of the sibling
/// directories, and at least half of them, are named after a genre. A lone `Garage` or `Jungle` may be anything.
pub struct GenreDirectories(HashMap<PathBuf, String>);

impl GenreDirectories {
    pub fn new(albums: &[AlbumGroup], tracks: &[Track], tree: &GenreTree) -> Self {
        let directories = albums.iter().filter_map(|album| tracks[album.tracks[0]].folder.as_deref());
        let directories: Vec<PathBuf> = directories.map(get_album_directory).collect();
        let mut names_by_parent = HashMap::<&Path, HashSet<&str>>::default();
        for directory in directories.iter().flat_map(|directory| directory.ancestors().take(MAX_DIRECTORY_DEPTH)) {
            if let (Some(parent), Some(name)) = (directory.parent(), get_directory_name(directory)) {
                names_by_parent.entry(parent).or_default().insert(name);
            }
        }
        let mut genres = HashMap::default();
        for (parent, mut names) in names_by_parent {
            let sibling_count = names.len();
            names.retain(|name| tree.find_canonical_name(name).is_some());
            if names.len() > 1 && 2 * names.len() >= sibling_count {
                genres.extend(names.into_iter().map(|name| (parent.join(name), tree.format_display_name(name))));
            }
        }
        Self(genres)
    }

    /// Returns the genre of the nearest genre directory above the album's own `directory`. Directories at or below one
    /// with a name in `own_names` are skipped, because they belong to the artist or the album.
    fn find_genre(&self, directory: &Path, own_names: [Option<&str>; 3]) -> Option<String> {
        let directory = get_album_directory(directory);
        let ancestors: Vec<&Path> = directory.ancestors().take(MAX_DIRECTORY_DEPTH).skip(1).collect();
        ancestors.iter().find_map(|&ancestor| self.0.get(ancestor))?;
        let own_keys: Vec<String> = own_names.into_iter().flatten().filter_map(make_artist_key).collect();
        let has_own_name = |path: &&Path| {
            get_directory_name(path).and_then(make_artist_key).is_some_and(|key| own_keys.contains(&key))
        };
        let start = ancestors.iter().rposition(has_own_name).map_or(0, |index| index + 1);
        ancestors[start..].iter().find_map(|&ancestor| self.0.get(ancestor)).cloned()
    }
}

fn get_directory_name(directory: &Path) -> Option<&str> {
    directory.file_name()?.to_str()
}
