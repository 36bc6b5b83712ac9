//! Parses and normalises the artist names in an artist tag.

use std::sync::LazyLock;

use foldhash::HashSet;

use super::accents::strip_accents;

/// Words that introduce a featured artist.
const FEATURING_WORDS: [&str; 5] = ["feat", "ft", "featuring", "f/", "w/"];
/// Words that may introduce a featured artist, but also occur in names such as `Sleeping With Sirens`.
const COLLABORATION_WORDS: [&str; 7] = ["with", "presents", "duet", "part", "avec", "con", "mit"];
/// After a conjunction, these words introduce a backing band.
const BACKING_BAND_WORDS: [&str; 3] = ["the", "his", "her"];
/// Words that join either two artists or the parts of one band name.
const CONJUNCTIONS: [&str; 10] = ["&", "and", "x", "×", "+", "vs", "y", "e", "et", "und"];
const ARTIST_DELIMITERS: [char; 8] = [',', ';', '/', '\\', '、', '&', '|', '•'];
/// Suffixes that turn a leader's name into an ensemble name.
const ENSEMBLE_WORDS: [&str; 8] = ["trio", "quartet", "quintet", "sextet", "band", "group", "ensemble", "orchestra"];
const OPENING_BRACKETS: [char; 3] = ['(', '[', '（'];

/// Placeholders that CD rippers write for an unknown artist.
static UNKNOWN_ARTIST_KEYS: LazyLock<HashSet<String>> = LazyLock::new(|| {
    parse_key_list(
        ",unknown,unknown artist,artist,no artist,null,inconnu,artiste inconnu,unbekannt,unbekannter künstler,\
         unbekannter interpret,desconocido,artista desconocido,intérprete desconocido,desconhecido,\
         artista desconhecido,artista sconosciuto,onbekende artiest,nieznany wykonawca,okänd artist,\
         неизвестный исполнитель,未知艺术家,未知歌手,不明なアーティスト,알 수 없는 아티스트",
    )
});
/// Placeholders for a release by various artists.
static VARIOUS_ARTISTS_KEYS: LazyLock<HashSet<String>> = LazyLock::new(|| {
    parse_key_list(
        "various,various artist,various artists,va,vv aa,aa vv,n/a,compilation,soundtrack,original soundtrack,ost,\
         diverse,diverse interpreten,verschiedene,verschiedene interpreten,varios,varios artistas,artistas varios,\
         divers,artistes divers,multi-interprètes,artisti vari,diverse artiesten,różni wykonawcy,\
         разные исполнители,сборник,群星,オムニバス,여러 아티스트",
    )
});

fn parse_key_list(names: &str) -> HashSet<String> {
    names.split(',').map(normalise_without_accents).collect()
}

/// The artists of one track.
pub struct ArtistCredit<'a> {
    /// The artist as written, without featured artists. `None` if neither tag has a name.
    pub primary_artist: Option<&'a str>,
    /// The normalised name of each artist, including featured artists.
    pub artist_keys: Vec<String>,
    /// The normalised name of each album artist.
    pub album_artist_keys: Vec<String>,
}

impl<'a> ArtistCredit<'a> {
    /// `artist` takes precedence over `album_artist`. Returns `None` for a various-artists placeholder, or a
    /// compilation track without an artist.
    pub fn from_tags(artist: Option<&'a str>, album_artist: Option<&'a str>, is_compilation: bool) -> Option<Self> {
        let [artist, album_artist] = [artist, album_artist]
            .map(|name| name.filter(|name| !UNKNOWN_ARTIST_KEYS.contains(&normalise_without_accents(name))));
        if artist.is_none() && is_compilation {
            return None;
        }
        let credit_text = artist.or(album_artist);
        let [artist_keys, album_artist_keys] =
            [credit_text, album_artist].map(|credit| credit.map_or(Vec::new(), parse_artist_keys));
        (credit_text.is_none() || !artist_keys.is_empty()).then(|| Self {
            primary_artist: credit_text.map(parse_primary_artist),
            artist_keys,
            album_artist_keys,
        })
    }

    /// Returns the first album artist who is credited on the track, or else the first track artist.
    pub fn get_lead_artist_key(&self) -> Option<&String> {
        self.album_artist_keys.iter().find(|name| self.artist_keys.contains(name)).or(self.artist_keys.first())
    }
}

/// Returns `Ada Vale` for `Ada Vale (feat. Bo Reed)` and for `Ada Vale; Bo Reed`.
pub fn parse_primary_artist(credit: &str) -> &str {
    let (credit, mut end) = (credit.split(';').next().unwrap_or(credit), 0);
    for (index, word) in split_words(credit).into_iter().enumerate() {
        let is_collaboration =
            is_one_of(word, &COLLABORATION_WORDS) && (index > 1 || word.starts_with(OPENING_BRACKETS));
        if end > 0 && end + word.len() < credit.len() && (is_collaboration || is_one_of(word, &FEATURING_WORDS)) {
            break;
        }
        end += word.len();
    }
    credit[..end].trim()
}

/// Maps `The Beatles`, `beatles` and `the-beatles` to the same string. The result is non-empty for `The The` and `!!!`,
/// and empty for `???`.
pub fn normalise_artist_name(name: &str) -> String {
    let name = name.to_lowercase();
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !["the", "and"].contains(word));
    let normalised: String = words.collect();
    if !normalised.is_empty() || name.trim() == "the" {
        return normalised;
    }
    name.chars().filter(|&c| c.is_alphanumeric() || "!+†".contains(c)).collect()
}

fn normalise_without_accents(name: &str) -> String {
    if name.is_ascii() {
        normalise_artist_name(name)
    } else {
        normalise_artist_name(&strip_accents(name).collect::<String>())
    }
}

/// Returns the key shared by all variants of `name`, or `None` for a placeholder.
pub fn make_artist_key(name: &str) -> Option<String> {
    Some(normalise_without_accents(name))
        .filter(|key| !UNKNOWN_ARTIST_KEYS.contains(key) && !VARIOUS_ARTISTS_KEYS.contains(key))
}

/// Returns the key of the first artist in `credit`.
pub fn parse_lead_artist_key(credit: &str) -> Option<String> {
    parse_artist_keys(credit).into_iter().next()
}

/// Returns the same key for `Ada Vale` and `Ada Vale & the Hands`. A one-word leader name is ambiguous, so it keeps the
/// band name.
pub fn make_leader_key(primary_artist: &str) -> Option<String> {
    let words: Vec<&str> = primary_artist.split_whitespace().collect();
    let band_index =
        words.windows(2).position(|pair| is_one_of(pair[0], &CONJUNCTIONS) && is_one_of(pair[1], &BACKING_BAND_WORDS));
    make_artist_key(&words[..band_index.filter(|&start| start > 1).unwrap_or(words.len())].join(" "))
}

fn parse_artist_keys(credit: &str) -> Vec<String> {
    let is_separator = |word: &&str| {
        [&FEATURING_WORDS[..], &COLLABORATION_WORDS, &CONJUNCTIONS].iter().any(|separators| is_one_of(word, separators))
    };
    let make_key = |words: &[&str]| match words {
        [leader @ .., last] if leader.len() > 1 && is_one_of(last, &ENSEMBLE_WORDS) => {
            make_artist_key(&leader.concat())
        }
        _ => make_artist_key(&words.concat()),
    };
    let mut names = Vec::new();
    credit
        .split(ARTIST_DELIMITERS)
        .for_each(|part| names.extend(split_words(part).split(is_separator).filter_map(make_key)));
    // Use the key of the full credit for `X`, which is a band name, and for `N/A`, which is a placeholder.
    let full_key = make_artist_key(credit);
    if names.is_empty() || full_key.is_none() { full_key.into_iter().collect() } else { names }
}

/// Splits `credit` into words that keep their whitespace. Also splits around `(feat.`, where tags often omit the
/// spaces.
fn split_words(credit: &str) -> Vec<&str> {
    let (mut words, mut start) = (Vec::new(), 0);
    for (offset, c) in credit.char_indices().filter(|(_, c)| !c.is_whitespace()) {
        let word = &credit[start..offset];
        let is_word_complete =
            word.ends_with(char::is_whitespace) || word.ends_with('.') && is_one_of(word, &FEATURING_WORDS);
        if (is_word_complete || OPENING_BRACKETS.contains(&c)) && !word.trim_start().is_empty() {
            words.push(word);
            start = offset;
        }
    }
    words.push(&credit[start..]);
    words
}

fn is_one_of(word: &str, words: &[&str]) -> bool {
    let normalised = word.trim().trim_start_matches(OPENING_BRACKETS).trim_end_matches(['.', ':']);
    words.iter().any(|candidate| normalised.eq_ignore_ascii_case(candidate))
}
