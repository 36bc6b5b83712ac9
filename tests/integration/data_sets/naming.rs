//! Tests that artists are inferred from file names only if a naming scheme repeats.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader};

use serde_json::Value;

use crate::common::tables::get_field_values;
use crate::common::{Sandbox, get_shared_path};

/// Each file name template and its word separator. `A` is the artist, `T` the title and `N` a number.
const SCHEMES_WITH_ARTISTS: [(&str, &str); 22] = [
    ("A - T", " "),
    ("T - A", " "),
    ("N - A - T", " "),
    ("A - N - T", " "),
    ("A – T - Lyrics", " "),
    ("T (A)", " "),
    ("T by A", " "),
    ("A_-_T", "_"),
    ("T__A", "_"),
    ("T_A", "-"),
    ("A-T", "_"),
    ("A_T", "_"),
    ("T_A", "_"),
    ("A-T-lyrics", "-"),
    ("N_A_T", "_"),
    ("A T", " "),
    ("A+T", "+"),
    ("A~T", "_"),
    ("T(A)", " "),
    ("A_T", ""),
    ("AN", ""),
    ("A feat. N - T", " "),
];
const SCHEMES_WITHOUT_ARTISTS: [(&str, &str); 9] = [
    ("T", " "),
    ("T", "_"),
    ("N - T", " "),
    ("T-lyrics", "-"),
    ("song_N", ""),
    ("T - Live", " "),
    ("T - example.com", " "),
    ("T - May 2020", " "),
    ("T (draft)", " "),
];

/// Returns the actual artist of each song, and the artist inferred from its file name.
fn infer_artists(songs: &[(String, String)], (scheme, word_separator): (&str, &str)) -> Vec<(String, String)> {
    let sandbox = Sandbox::new();
    let mut expected_artists = BTreeMap::new();
    for (index, (artist, title)) in songs.iter().enumerate() {
        let expand_placeholder = |letter| match letter {
            'A' => artist.replace(' ', word_separator),
            'T' => title.replace(' ', word_separator),
            'N' => format!("{index:03}"),
            other => other.to_string(),
        };
        let path = format!("d/{}.txt", scheme.chars().map(expand_placeholder).collect::<String>());
        sandbox.write_file(&path, "tin moon");
        expected_artists.insert(path, artist.clone());
    }
    let run = sandbox.run_cli(&["words", "d", "--format", "json"]).assert_success();
    get_field_values(&run, "id")
        .iter()
        .map(|path| expected_artists[path].clone())
        .zip(get_field_values(&run, "artist"))
        .collect()
}

/// Asserts that inferred artists map one-to-one to actual artists under `SCHEMES_WITH_ARTISTS`, and are empty under
/// `SCHEMES_WITHOUT_ARTISTS`.
fn assert_artist_inference(songs: &[(String, String)]) {
    for scheme in SCHEMES_WITH_ARTISTS {
        let pairs: BTreeSet<_> = infer_artists(songs, scheme).into_iter().collect();
        let (expected_artists, inferred_artists): (BTreeSet<_>, BTreeSet<_>) = pairs.iter().cloned().unzip();
        assert!(
            pairs.len() == expected_artists.len()
                && inferred_artists.len() == expected_artists.len()
                && !inferred_artists.contains(""),
            "{scheme:?}: {pairs:?}"
        );
    }
    for scheme in SCHEMES_WITHOUT_ARTISTS {
        assert!(
            infer_artists(songs, scheme).iter().all(|(_, inferred_artist)| inferred_artist.is_empty()),
            "{scheme:?}"
        );
    }
}

#[test]
fn naming_scheme_is_inferred_from_all_file_names() {
    let artists = ["Odile Fen", "Odile Marsh", "The Tinroof Wrens", "The Kettles", "Vornhollow", "Kilo Vernacular"];
    let (title_prefixes, title_suffixes) =
        (["Waiting for", "The", "I Need", "Dust on", "Love", "Row"], ["You", "Me", "the Gate", "Love", "Home", "Rain"]);
    let build_song = |index: usize| {
        (
            artists[index % 6].to_owned(),
            format!("{} {}", title_prefixes[index / 6], title_suffixes[(index + index / 6) % 6]),
        )
    };
    assert_artist_inference(&(0..36).map(build_song).collect::<Vec<_>>());
}

#[test]
fn artist_is_inferred_only_from_repeated_name_parts() {
    let read_credits = |names: &[&str], input: &[&str]| {
        let sandbox = Sandbox::new();
        names.iter().for_each(|name| drop(sandbox.write_file(name, "tin moon")));
        let run = sandbox.run_cli(&[&["words", "--format", "json"], input].concat()).assert_success();
        [get_field_values(&run, "artist"), get_field_values(&run, "title")]
    };
    assert_eq!(read_credits(&["d/02 - Tin Moon - Odile Fen.txt"], &["d"]), [[""], ["Tin Moon - Odile Fen"]]);
    assert_eq!(read_credits(&["d/waiting_for_you.txt", "d/thinking_of_you.txt"], &["d"])[0], ["", ""]);
    assert_eq!(read_credits(&["d/Pop/Pop - Rust.txt", "d/Pop/Pop - Tin.txt"], &["d"])[0], ["", ""]);
    let names = ["d/Rust - Odile Fen.txt", "d/Tin Moon - Odile Fen.txt"];
    for input in [&["d"][..], &names] {
        assert_eq!(read_credits(&names, input), [["Odile Fen", "Odile Fen"], ["Rust", "Tin Moon"]]);
    }
    for name in [
        "d/Folk/Odile Fen/Live/tin_moon.txt",
        "d/Odile Fen/First Album/tin_moon.txt",
        "d/lyrics/O/Odile Fen/tin_moon.txt",
    ] {
        assert_eq!(read_credits(&[name], &["d"]), [["Odile Fen"], ["tin_moon"]]);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn real_artists_are_grouped_correctly_under_every_scheme() {
    let file = std::fs::File::open(get_shared_path("data/genres/train.jsonl.gz")).unwrap();
    let normalise_name = |text: &Value| {
        let words = text.as_str().unwrap().split(|c: char| !c.is_alphanumeric() && c != '\'');
        words.filter(|word| !word.is_empty()).take(12).collect::<Vec<_>>().join(" ")
    };
    let mut titles: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for line in BufReader::new(flate2::read::GzDecoder::new(file)).lines() {
        let song: Value = serde_json::from_str(&line.unwrap()).unwrap();
        titles
            .entry(normalise_name(&song["artist"]))
            .or_default()
            .extend(Some(normalise_name(&song["title"])).filter(|title| !title.is_empty()));
    }
    titles.retain(|_, titles| titles.len() >= 15);
    let step = titles.len() / 16;
    for start in 0..3 {
        let artists = titles.iter().skip(start).step_by(step).take(16);
        let songs = artists.flat_map(|(artist, titles)| titles.iter().map(|title| (artist.clone(), title.clone())));
        assert_artist_inference(&songs.collect::<Vec<_>>());
    }
}
