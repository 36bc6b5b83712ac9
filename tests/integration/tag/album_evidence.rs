//! Tests how the sources of evidence are weighed, with the built-in model and the default threshold.

use super::*;
use crate::common::lrclib::{LrclibMock, build_record};

const NO_GENRES: [&str; 4] = [""; 4];

/// Returns the record of the last track.
fn preview_last_track(library: &TestLibrary, extra_arguments: &[&str]) -> Value {
    let output = library.0.run_cli(&[&["tag", "music", "--format", "json"], extra_arguments].concat());
    output.assert_success().parse_json_lines().pop().unwrap()
}

fn assert_proposal(library: &TestLibrary, extra_arguments: &[&str], expected: [&str; 2]) {
    let record = preview_last_track(library, extra_arguments);
    assert_eq!([get_field(&record, "genre"), get_field(&record, "basis")], expected, "{record}");
}

/// Adds a track without lyrics, with `tags` as UTF-8 text frames.
fn add_track(library: &TestLibrary, name: &str, tags: &[(&str, &str)]) {
    let frames: Vec<_> = tags.iter().map(|&(id, value)| (id, [b"\x03", value.as_bytes()].concat())).collect();
    library.add_file(name, build_mp3(4, &frames));
}

fn create_library() -> TestLibrary {
    TestLibrary(Sandbox::new())
}

#[test]
fn junk_tag_is_kept_but_does_not_spread() {
    for junk in ["Skit", "Intro", "Bonus Track", "Interlude 2", "Favorites", "2019", "Kid Ferrow", "320 kbps"] {
        let library = create_library();
        library.add_album("Kid Ferrow", "First", "hip-hop", [junk, "", "", ""]);
        assert_proposal(&library, &[], ["Hip-Hop", "lyrics"]);
        library.add_album("Kid Ferrow", "Second", "", NO_GENRES);
        assert_proposal(&library, &[], ["Hip-Hop", "artist lyrics"]);
        let output = library.0.run_cli(&["tag", "music", "--format", "json", "--overwrite"]);
        assert_eq!(get_column(&output, "action")[0], "kept", "{junk}");
    }
}

#[test]
fn genre_outside_tree_spreads_only_from_several_tracks() {
    let library = create_library();
    library.add_album("Ann", "Roads", "", ["Harbour Tune", "", "", ""]);
    assert_eq!(preview_last_track(&library, &[])["reason"], "unsure");
    library.add_album("Ann", "Roads", "", ["Harbour Tune", "Harbour Tune", "", ""]);
    assert_proposal(&library, &[], ["Harbour Tune", "album tags"]);
}

#[test]
fn confidence_grows_with_agreeing_tags_and_stays_below_one() {
    let confidences = [["Ska", "", "", ""], ["Ska", "Ska", "Jazz", ""], ["Ska", "Ska", "", ""]].map(|genres| {
        let library = create_library();
        library.add_album("Ann", "Roads", "", genres);
        preview_last_track(&library, &[])["confidence"].as_f64().unwrap()
    });
    assert!(confidences.iter().all(|confidence| (0.8..0.999).contains(confidence)), "{confidences:?}");
    assert!(confidences[0].max(confidences[1]) < confidences[2], "{confidences:?}");
}

#[test]
fn tag_that_lyrics_contradict_is_reported_and_does_not_reach_other_albums() {
    for wrong_genre in ["Classical", "Metal", "Jazz"] {
        let library = create_library();
        library.add_album("Kid Ferrow", "First", "hip-hop", [wrong_genre, "", "", ""]);
        let record = preview_last_track(&library, &[]);
        assert!(record["genre"] != wrong_genre || record["confidence"].as_f64() < Some(0.8), "{record}");
        library.add_song("Second/0.mp3", "hip-hop", 4, &[("TPE1", "Kid Ferrow"), ("TALB", "Second")]);
        assert_ne!(preview_last_track(&library, &[])["genre"], wrong_genre);
    }
}

#[test]
fn musicbrainz_id_separates_namesakes_and_joins_name_variants() {
    for (artist, artist_id, expected) in [("Halcyon", "2", ""), ("Halcyon", "", "Ska"), ("Alción", "1", "Ska")] {
        let library = create_library();
        for (album, artist, artist_id, genre) in [("a", "Halcyon", "1", "Ska"), ("b", artist, artist_id, "")] {
            let field = if artist_id.is_empty() { "Other\0value".into() } else { format_artist_id_field(artist_id) };
            add_track(
                &library,
                &format!("{album}/1.mp3"),
                &[("TPE1", artist), ("TALB", album), ("TCON", genre), ("TXXX", &field)],
            );
        }
        assert_eq!(get_field(&preview_last_track(&library, &[]), "genre"), expected, "{artist} {artist_id}");
    }
}

fn format_artist_id_field(last_digit: &str) -> String {
    format!("MusicBrainz Artist Id\0aaaaaaaa-1111-4111-8111-11111111111{last_digit}")
}

#[test]
fn occasion_is_not_shared_with_artist_in_either_direction() {
    for (title, expected) in
        [("Salt Road (Original Motion Picture Score)", "Soundtrack"), ("Porch Christmas", "Christmas")]
    {
        let library = create_library();
        library.add_album("Ann", "First", "hip-hop", ["Hip-Hop"; 4]);
        library.add_album("Ann", title, "", NO_GENRES);
        assert_proposal(&library, &[], [expected, "titles"]);
    }
    for genre in
        ["Bandes originales", "Bandas sonoras", "Filmmuziek", "Musique de film", "Kerstmuziek", "Christmas Pop"]
    {
        let library = create_library();
        library.add_album("Ann", "First", "", [genre; 4]);
        library.add_album("Ann", "Second", "", NO_GENRES);
        assert_eq!(preview_last_track(&library, &[])["action"], "skipped", "{genre}");
    }
}

#[test]
fn id3v1_genre_zero_is_not_evidence() {
    let library = create_library();
    let tags = [("TPE1", "Ann"), ("TALB", "Roads")];
    let frames = tags.map(|(id, value)| (id, encode_text_frame(value)));
    library.add_file("1.mp3", [build_mp3(3, &frames), build_id3v1_tag("Road", 0)].concat());
    add_track(&library, "2.mp3", &tags);
    assert_eq!(preview_last_track(&library, &[])["reason"], "no lyrics");
}

#[test]
fn album_without_lyrics_uses_album_files_styles_and_directories() {
    let tags = [("TPE1", "Ann"), ("TALB", "Roads")];
    for (name, text) in [
        ("Roads.CUE", "REM GENRE \"Dub\"\r\nFILE \"a.wav\" WAVE\r\n"),
        ("album.nfo", "\u{feff}<album><title>Roads</title><genre>Dub</genre></album>"),
    ] {
        let library = create_library();
        add_track(&library, "Roads/1.mp3", &tags);
        library.add_file(&format!("Roads/{name}"), text);
        assert_proposal(&library, &[], ["Dub", "album file"]);
        add_track(&library, "Roads/2.mp3", &[("TPE1", "Bo"), ("TALB", "Tides")]);
        assert_proposal(&library, &[], ["", ""]);
    }
    let library = create_library();
    add_track(&library, "Blues/Bo/Tides/1.mp3", &[("TPE1", "Bo")]);
    add_track(&library, "Dub/Ann/Roads/1.mp3", &tags);
    assert_proposal(&library, &[], ["Dub", "directory"]);
    add_track(&library, "Dub/Ann/Roads/1.mp3", &[tags[0], tags[1], ("TXXX", "STYLE\0Rocksteady")]);
    assert_proposal(&library, &[], ["Rocksteady", "style tags"]);
}

#[test]
fn overwrite_keeps_genres_that_model_cannot_contradict() {
    for (genre, expected) in [
        ("Opera", "kept"),
        ("Christmas", "kept"),
        ("Harbour Tune", "kept"),
        ("Metal; Opera", "kept"),
        ("Metal", "would write"),
    ] {
        let library = create_library();
        library.add_album("Kid Ferrow", "Ledger", "hip-hop", ["", "", "", genre]);
        assert_eq!(preview_last_track(&library, &["--overwrite"])["action"], expected, "{genre}");
    }
}

#[test]
fn aliases_and_target_genres_apply_to_predictions_and_tags() {
    let library = create_library();
    library.add_album("Kid Ferrow", "Ledger", "hip-hop", NO_GENRES);
    assert_proposal(&library, &["--alias", "Hip-Hop=Rap"], ["Rap", "lyrics"]);
    assert_proposal(&library, &["--alias", "hip hop=Beats"], ["Beats", "lyrics"]);
    for arguments in [["--fold-to", "rock,pop"], ["--alias", "Hip-Hop="]] {
        assert_eq!(preview_last_track(&library, &arguments)["action"], "skipped");
    }
    library.add_album("Rue Marsh", "Low Tide", "", ["Southern Rock", "", "", ""]);
    for arguments in [["--alias", "Southern Rock=Rock"], ["--fold-to", "rock,pop"]] {
        assert_proposal(&library, &arguments, ["Rock", "album tags"]);
    }
}

#[test]
fn redo_keeps_genres_that_id3v23_joined() {
    let library = create_library();
    add_track(&library, "1.mp3", &[("TALB", "Roads"), ("TCON", "Folk\0Country")]);
    library.add_file("2.mp3", build_mp3(3, &[("TALB", encode_text_frame("Roads"))]));
    assert_eq!(preview_last_track(&library, &["--write"])["action"], "written");
    assert_eq!(preview_last_track(&library, &["--redo"])["action"], "kept");
}

/// The expected genre of each file, or an empty string if nothing is written.
#[test]
#[ignore = "needs ../shared"]
fn reported_faults_are_fixed() {
    for (case, arguments, expected) in [
        ("overwrite/christmas", &["--overwrite"][..], &[""][..]),
        ("same-name", &[], &["", ""]),
        ("junk-tag", &[], &["", "Hip-Hop", "Hip-Hop"]),
        ("junk-tag-intro", &[], &["", "Hip-Hop"]),
        ("film-score", &[], &["", "Soundtrack"]),
        ("soundtrack-names", &[], &[""; 6]),
        ("id3v1-genre-zero", &[], &["", "Hip-Hop"]),
    ] {
        let library = create_library();
        library.copy_from(&get_shared_path(&format!("faults/library/{case}")));
        let records =
            library.0.run_cli(&[&["tag", "music", "--format", "json"], arguments].concat()).parse_json_lines();
        let get_written_genre =
            |record| if get_field(record, "action") == "would write" { get_field(record, "genre") } else { "" };
        assert_eq!(records.iter().map(get_written_genre).collect::<Vec<_>>(), expected, "{case}");
    }
}

#[test]
fn train_on_small_library_recommends_builtin_model() {
    let library = create_library();
    for (lyrics_genre, tag) in [("country", "Country"), ("hip-hop", "Rap")] {
        for song in 0..6 {
            let tags = [("TPE1", &*format!("{tag} {song}")), ("TCON", tag)];
            library.add_song(&format!("{tag}-{song}.mp3"), lyrics_genre, song, &tags);
        }
    }
    let output = library.0.run_cli(&["train", "music", "-o", "mine.model"]);
    output.assert_exit(0, &["(cross-validated), the built-in model", "use the built-in model"]);
}

#[test]
fn fetching_skips_tagged_albums_and_stops_when_confident() {
    let (library, mut records) = (create_library(), Vec::new());
    for (artist, genre, has_lyrics) in [("Ann", "Ska", true), ("Bo", "", false), ("Cy", "", true)] {
        for track in 0..10 {
            let title = format!("Verse {}", char::from(b'A' + track as u8));
            let tags =
                [("TPE1", artist), ("TALB", "Ledger"), ("TIT2", &title), ("TCON", if track == 0 { genre } else { "" })];
            add_track(&library, &format!("{artist}/{track}.mp3"), &tags);
            let mut record = build_record(artist, &title, None, &read_sample_lyrics("hip-hop", track));
            record["albumName"] = "Ledger".into();
            records.extend(has_lyrics.then_some(record));
        }
    }
    let mock = LrclibMock::start(records);
    let arguments = ["--fetch-lyrics", "--lrclib-url", &mock.url];
    assert_proposal(&library, &arguments, ["Hip-Hop", "lyrics"]);
    let count_requests =
        |artist: &str| mock.get_requests().iter().filter(|request| request.parameters["artist_name"] == artist).count();
    let request_counts = ["Ann", "Bo", "Cy"].map(count_requests);
    assert!(matches!(request_counts, [0, 3..=6, 3..=5]), "{request_counts:?}");
    assert_proposal(&library, &arguments, ["Hip-Hop", "lyrics"]);
    assert_eq!(["Ann", "Bo", "Cy"].map(count_requests), request_counts, "a second run must use only the cache");
}

/// Returns the genre that would be written to the last track, or an empty string.
fn preview_written_genre(library: &TestLibrary) -> String {
    let record = preview_last_track(library, &[]);
    if record["action"] == "would write" { get_field(&record, "genre").to_owned() } else { String::new() }
}

#[test]
fn title_keyword_must_be_unambiguous_or_confirmed() {
    for (album, titles, expected) in [
        ("The Salt Road (Original Motion Picture Score)", &["Snow"][..], "Soundtrack"),
        ("Salt Road [Soundtrack] (Deluxe)", &["Snow"], "Soundtrack"),
        ("Salt Road O.S.T.", &["Snow"], "Soundtrack"),
        ("Salt Road OST 2", &["Snow"], "Soundtrack"),
        ("Salt Road Original Television Soundtrack 2004", &["Snow"], "Soundtrack"),
        ("Salt Road (Music from the HBO Series)", &["Snow"], "Soundtrack"),
        ("Salt Road: The Score", &["Snow"], "Soundtrack"),
        ("La Route (Bande originale du film)", &["Snow"], "Soundtrack"),
        ("La Route (Musique originale du film)", &["Snow"], "Soundtrack"),
        ("La Route (B.O.F.)", &["Snow"], "Soundtrack"),
        ("Chants de Noël", &["Snow"], "Christmas"),
        ("Weihnachtslieder", &["Snow"], "Christmas"),
        ("Nocturnes, Op. 9", &["Snow"], "Classical"),
        ("Christmas on the Porch", &["Snow", "Silent Night", "Rain"], "Christmas"),
        ("Roads", &["Christmas Eve", "Silent Night", "Snow"], "Christmas"),
        ("Roads", &["Christmas Eve", "Snow"], ""),
        ("Roads", &["Motion Picture Soundtrack"], ""),
        ("Christmas Island", &["Christmas Island", "Snow"], ""),
        ("Praia de Natal", &["Snow"], ""),
        ("Berlin Ost", &["Snow"], ""),
        ("Black Op 2", &["Snow"], ""),
        ("Original Series: 5 Classic Albums", &["Snow"], ""),
        ("The Score", &["Snow"], ""),
        ("The Soundtrack of My Summer", &["Snow"], ""),
        ("Noel Marsh Sings", &["Snow"], ""),
    ] {
        let library = create_library();
        for (track, title) in titles.iter().enumerate() {
            add_track(&library, &format!("{track}.mp3"), &[("TPE1", "Ann"), ("TALB", album), ("TIT2", title)]);
        }
        assert_eq!(preview_written_genre(&library), expected, "{album} {titles:?}");
    }
}

#[test]
fn weak_evidence_does_not_outweigh_confident_lyrics() {
    let library = create_library();
    library.add_album("Kid Ferrow", "Christmas Island", "hip-hop", NO_GENRES);
    assert_proposal(&library, &[], ["Hip-Hop", "lyrics"]);
    let (library, note) = (create_library(), "Ripped by Bob");
    library.add_album("Kid Ferrow", "Ledger", "hip-hop", [note, note, note, ""]);
    assert_ne!(preview_written_genre(&library), note);
}

#[test]
fn translated_album_placeholder_is_not_an_album() {
    for (album, expected) in [
        ("Unbekanntes Album", ""),
        ("Álbum desconocido (03/04/2005 10:11:12)", ""),
        ("Неизвестный альбом", ""),
        ("不明なアルバム", ""),
        ("Unknown Roads", "Jazz"),
    ] {
        let library = create_library();
        for (name, genre) in [("1.mp3", "Jazz"), ("2.mp3", "")] {
            add_track(&library, name, &[("TPE1", "Unbekannter Künstler"), ("TALB", album), ("TCON", genre)]);
        }
        assert_eq!(preview_written_genre(&library), expected, "{album}");
    }
}

#[test]
fn directory_is_evidence_only_among_genre_directories() {
    for (siblings, directory, artist, expected) in [
        (&["Blues"][..], "Jazz/Ann/Roads/CD1", "Ann", "Jazz"),
        (&["Blues"], "hip_hop/Ann - Roads", "Ann", "Hip-Hop"),
        (&["Blues"], "Jazz", "Ann", ""),
        (&["Blues"], "Swing/Roads", "The Swing", ""),
        (&["Blues"], "Daft Punk/Roads", "Ann", ""),
        (&[], "Popular/Ann/Roads", "Ann", ""),
        (&["Backup"], "Garage/old disk/Ann", "Ann", ""),
        (&["Ada", "Blues", "Bo", "Cy"], "Jungle/Roads", "", ""),
    ] {
        let library = create_library();
        for sibling in siblings {
            add_track(&library, &format!("{sibling}/Tides/1.mp3"), &[("TPE1", "Bo")]);
        }
        add_track(&library, &format!("{directory}/1.mp3"), &[("TPE1", artist), ("TALB", "Roads")]);
        assert_eq!(preview_written_genre(&library), expected, "{directory}");
    }
}
