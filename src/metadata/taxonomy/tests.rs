use proptest::prelude::*;

use super::*;
use crate::song::Song;

fn parse_labels(cell: &str, aliases: &[&str]) -> Vec<(String, f32)> {
    let mut rules = LabelRules::default();
    aliases.iter().for_each(|rule| rules.aliases.add_rule(rule).unwrap());
    let mut song = Song { label: Some(cell.into()), ..Song::default() };
    LabelReader::new(&rules, true).read_labels(&mut song);
    song.iter_label_weights().map(|(name, weight)| (name.to_owned(), weight)).collect()
}

#[test]
fn builtin_tree_names_and_aliases_are_unique() {
    let tree = GenreTree::default();
    let mut seen = std::collections::BTreeSet::new();
    let mut unresolved_names = Vec::new();
    let lines = include_str!("tree/genres.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    for line in lines {
        let names: Vec<&str> = line.split(['=', ',']).map(str::trim).filter(|name| !name.contains('*')).collect();
        assert!(seen.insert(normalise_genre_name(names[0])), "{line}");
        for name in &names {
            if tree.find_canonical_name(name) != Some(names[0]) || !is_valid_label(name) {
                unresolved_names.push(*name);
            }
        }
    }
    assert_eq!(unresolved_names, [""; 0]);
}

#[test]
fn names_resolve_to_genre_and_family() {
    let tree = GenreTree::default();
    for (name, expected_genre, expected_family) in [
        ("Swedish death metal", "Death Metal", "Rock"),
        ("RAP", "Hip-Hop", "Hip-Hop"),
        ("r-b", "R&B", "R&B"),
        ("Musique électronique", "Electronic", "Electronic"),
        ("Русский рэп", "Hip-Hop", "Hip-Hop"),
        ("christian deathcore", "Christian", "Christian"),
        ("deep christian rock", "Christian Rock", "Christian"),
        ("orgcore", "Hardcore Punk", "Rock"),
        ("rock français", "Rock", "Rock"),
        ("drum'n'bass", "Drum & Bass", "Electronic"),
    ] {
        assert_eq!(
            (tree.resolve_genre(name), tree.get_family(name)),
            (Some(expected_genre), Some(expected_family)),
            "{name}"
        );
    }
    for name in ["1980s", "Odile Fen", "encore", "happy", ""] {
        assert_eq!(tree.resolve_genre(name), None, "{name}");
    }
    assert_eq!(tree.get_ancestors("Swedish death metal"), ["Death Metal", "Metal", "Rock"]);
    assert_eq!(tree.get_ancestors("death-metal"), ["Metal", "Rock"]);
    assert!(tree.is_within("Punk Rock", "rock") && !tree.is_within("rock", "punk"));
    assert!(tree.is_within("Mine", "mine") && !tree.is_within("Death Metal", "Swedish death metal"));
    assert_eq!(tree.find_nearest_ancestor("Doom Metal", &["rock", "metal", "pop"]), Some(1));
}

#[cfg(feature = "cli")]
#[test]
fn id3v1_genres_resolve_in_tree() {
    let tree = GenreTree::default();
    let unresolved_names = lofty::id3::v1::GENRES
        .iter()
        .filter(|name| tree.split_labels(name).iter().any(|part| tree.resolve_genre(part).is_none()));
    // These ID3v1 names describe an era, a performance or a performer instead of a genre.
    let non_genre_names = [
        "Other",
        "Sound clip",
        "Instrumental",
        "Cult",
        "Native US",
        "Trailer",
        "Retro",
        "Revival",
        "Acoustic",
        "Primus",
        "Duet",
        "Drum Solo",
        "Indie",
        "Crossover",
        "Abstract",
        "Eclectic",
    ];
    assert_eq!(unresolved_names.filter(|name| !non_genre_names.contains(name)).collect::<Vec<_>>(), [&""; 0]);
}

#[test]
fn cells_split_between_genres_but_not_inside_names() {
    for (cell, expected) in [
        ("Alternative Rock; Indie", &["Alternative Rock", "Indie"][..]),
        ("Drum & Bass", &["Drum & Bass"]),
        ("Hip-Hop/Rap", &["Hip-Hop/Rap"]),
        ("Pop/Rock", &["Pop", "Rock"]),
        ("Punk, Rock", &["Punk", "Rock"]),
        ("Pop, R&B/Soul, Drum & Bass", &["Pop", "R&B/Soul", "Drum & Bass"]),
        ("Folk/Singer/Songwriter", &["Folk", "Singer/Songwriter"]),
        ("Folk, World, & Country", &["Folk", "World", "Country"]),
        ("Jazz & Blues", &["Jazz", "Blues"]),
        ("Rock,demo", &["Rock", "demo"]),
        ("Rock\0Other\0rock", &["Rock"]),
        ("AC/DC", &["AC/DC"]),
        ("Earth, Wind & Fire", &["Earth, Wind & Fire"]),
        (r#"["rock 'n' roll", 'pop']"#, &["rock 'n' roll", "pop"]),
        (r"['children\'s music' 'folk']", &["children's music", "folk"]),
        ("('pop',)", &["pop"]),
        (r#"[{"id": 1, "name": "Pop"}, {"name": "Jazz"}]"#, &["Pop", "Jazz"]),
        ("[Pop, Hard Rock]", &["Pop", "Hard Rock"]),
        ("[]", &[]),
        ("N/A", &[]),
        ("People & Blogs", &[]),
        ("Music", &[]),
        ("Gente y blogs; DJMaza.com; ???; Gênero desconhecido; Music Video; Alt.Country", &["Alt.Country"]),
        ("不明なジャンル; 알 수 없는 장르; 기타; Okänd", &[]),
        ("unknown_genre; Genre-Unknown; GenreInconnu; Неизвестный жанр", &[]),
        ("R&amp;B; Drum &amp; Bass", &["R&B", "Drum & Bass"]),
        ("[('rock', 100), ('pop', 40)]", &["rock", "pop"]),
        ("array(['rock', 'pop'], dtype=object)", &["rock", "pop"]),
        (r#"list("rock", "pop")"#, &["rock", "pop"]),
        ("WrappedArray(rock, pop)", &["rock", "pop"]),
        ("Black/Death/Thrash Metal", &["Black Metal", "Death Metal", "Thrash Metal"]),
        ("Folk/Viking Metal", &["Folk Metal", "Viking Metal"]),
        ("Pop/Hard Rock", &["Pop", "Hard Rock"]),
    ] {
        let names: Vec<String> = parse_labels(cell, &[]).into_iter().map(|(name, _)| name).collect();
        assert_eq!(names, expected, "{cell}");
    }
}

#[test]
fn explicit_weights_are_kept_when_a_label_is_dropped() {
    assert_eq!(parse_labels(r#"{"rock": 0.75, "blues": 0.25}"#, &["blues="]), [("rock".into(), 0.75)]);
    assert_eq!(parse_labels("{'rock': 3, 'pop': 1}", &[]), [("rock".into(), 0.75), ("pop".into(), 0.25)]);
    assert_eq!(parse_labels("[('rock', 3), ('pop', 1)]", &[]), [("rock".into(), 0.75), ("pop".into(), 0.25)]);
    assert_eq!(parse_labels("rock; seen live; pop", &["seen live="]), [("rock".into(), 0.5), ("pop".into(), 0.5)]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn label_weights_sum_to_at_most_one(
        cell in r#"(rock|pop|é|hip-hop|0\.4|7|[\[\]{}()'",:;/\\& ]| & ){0,14}"#
    ) {
        let labels = parse_labels(&cell, &[]);
        prop_assert!(labels.iter().all(|(name, weight)| !name.is_empty() && *weight > 0.0));
        prop_assert!(labels.iter().map(|(_, weight)| weight).sum::<f32>() < 1.001);
    }
}

#[test]
fn dashes_dots_and_conjunctions_split_only_known_genres() {
    for cell in ["Rock - Pop", "Rock • Pop", "Rock · Pop", "Rock->Pop", "Rock und Pop", "Rock y Pop"] {
        assert_eq!(parse_labels(cell, &[]), [("Rock".into(), 0.5), ("Pop".into(), 0.5)], "{cell}");
    }
    for cell in ["Hip - Hop", "Odile y Rue", "Rock - Odile Fen"] {
        assert_eq!(parse_labels(cell, &[]), [(cell.into(), 1.0)]);
    }
}
