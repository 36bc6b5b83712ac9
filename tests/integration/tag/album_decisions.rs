//! Tests which genre each track receives, and from which evidence.

use super::*;

#[test]
fn writing_requires_write_flag_and_replacing_requires_overwrite() {
    let library = TestLibrary::new();
    library.add_song("a.mp3", "hip-hop", 0, &[]);
    library.add_song("b.mp3", "hip-hop", 1, &[("TCON", "(17)")]);
    library.add_song("c.mp3", "hip-hop", 2, &[("TCON", "rap")]);
    library.add_file("d.flac", read_audio_fixture("silence.flac"));
    library.add_file(
        "e.mp3",
        [build_mp3(3, &[("USLT", encode_lyrics_frame(FIXTURE_LYRICS))]), build_id3v1_tag("Road", 13)].concat(),
    );
    let before = library.read_files();
    let preview = library.run_tag(&[]).assert_exit(0, &["--write"]);
    assert_eq!(get_column(&preview, "action"), ["would write", "kept", "kept", "skipped", "kept"]);
    assert_eq!(get_column(&preview, "old"), ["", "Rock", "rap", "", "Pop"]);
    assert_eq!(get_column(&preview, "reason")[3], "no lyrics");
    assert!(library.read_files() == before && library.list_journals().is_empty());

    let written = library.run_tag(&["--write"]).assert_success();
    assert!(written.stderr.contains(&library.list_journals()[0]));
    assert_eq!(get_column(&library.run_tag(&["--write"]).assert_success(), "old"), ["rap", "Rock", "rap", "", "Pop"]);
    assert_eq!(library.list_journals().len(), 1, "a run without changes must not create a journal");
    let replaced = library.run_tag(&["--write", "--overwrite"]).assert_success();
    assert_eq!(get_column(&replaced, "action"), ["kept", "written", "kept", "skipped", "written"]);
}

#[test]
fn low_confidence_prediction_is_not_written_and_genres_directory_is_ignored() {
    let library = TestLibrary::new();
    library.add_file("a.mp3", build_mp3(3, &[("USLT", encode_lyrics_frame(FIXTURE_LYRICS))]));
    let before = library.read_files();
    assert_eq!(
        get_column(&library.run_tag(&["--write", "--min-confidence", "1"]).assert_success(), "reason"),
        ["unsure"]
    );
    assert!(library.read_files() == before);
    let without_directory = library.0.run_cli(&["tag", "music"]);
    library.0.write_file("genres/polka/a.txt", FIXTURE_LYRICS);
    let with_directory = library.0.run_cli(&["tag", "music"]);
    assert_eq!((with_directory.stdout, with_directory.stderr), (without_directory.stdout, without_directory.stderr));
}

const NO_GENRES: [&str; 4] = [""; 4];
const THRESHOLD_ARGUMENTS: [&str; 2] = ["--min-confidence", "0.6"];

/// Returns the genre, basis and action of the last track.
fn get_last_track_result(library: &TestLibrary, extra_arguments: &[&str]) -> [String; 3] {
    let output = library.run_tag(&[&THRESHOLD_ARGUMENTS, extra_arguments].concat()).assert_success();
    ["genre", "basis", "action"].map(|name| get_column(&output, name).pop().unwrap())
}

/// Returns whether `tag` and `classify`, respectively, group a hip-hop song with three country songs.
fn is_pooled(country_tracks: [(&str, &[(&str, &str)]); 3], directory: &str, tags: &[(&str, &str)]) -> (bool, bool) {
    let library = TestLibrary::new();
    for (track, (directory, tags)) in country_tracks.into_iter().enumerate() {
        library.add_song(&format!("{directory}/{track}.mp3"), "country", track, tags);
    }
    library.add_song(&format!("{directory}/rap.mp3"), "hip-hop", 0, tags);
    let output = library.run_tag(&["--format", "text"]).assert_success();
    let groups = library.0.run_cli(&["classify", "music", "--model", "model", "--by", "album"]).assert_success();
    (output.stdout.contains("\n1 album:"), groups.stdout.lines().count() == 1)
}

#[test]
fn album_is_grouped_across_discs_and_featured_artists() {
    let album_tags = [("TALB", "Roads"), ("TPE1", "Ann Lee")];
    let featured_suffixes =
        [" feat. Bo", " (Ft Bo)", " & Bo", ", Bo", " x Bo", "; Bo", " feat.Bo", "(feat. Bo)", "&Bo", " mit Bo"];
    let name_variants = ["ann lee", "Ann Lée", "Ann Lee Trio", "Bo\0Ann Lee"].map(String::from);
    for artist in &[&featured_suffixes.map(|suffix| format!("Ann Lee{suffix}"))[..], &name_variants].concat() {
        assert_eq!(
            is_pooled([("a", &album_tags); 3], "a", &[album_tags[0], ("TPE1", artist)]),
            (true, true),
            "{artist}"
        );
    }
    for (first_directory, second_directory, title) in [
        ("a/CD1", "a/CD2", "Roads"),
        ("a/Disc 1 - Day", "a/Disc 2 - Night", "Roads (Disc 2)"),
        ("Roads (Disc One)", "Roads [disc two]", "ROADS CD2"),
        ("Roads", "Roads/Bonus Disc", "Roads"),
        ("a/Part I", "a/Part II", "Roads"),
        ("a/Disc Six", "a/Disc Seven", "Roads"),
        ("a", "a/Bonus Tracks", "Roads"),
        ("a/Teil 1", "a/Teil 2", "Roads"),
        ("a/Digital Media 01", "a/Digital Media 02", "Roads (2/2)"),
        ("a/1-Day", "a/2-Night", "Róads!"),
        ("01 - Roads", "01 - Roads/CD2", "Roads"),
        ("Roads/Roads - CD1", "Roads/roads cd2", "Roads"),
    ] {
        assert_eq!(
            is_pooled([(first_directory, &album_tags); 3], second_directory, &[("TALB", title), album_tags[1]]),
            (true, true),
            "{second_directory}"
        );
    }
    let album_artist_tags = [album_tags[0], album_tags[1], ("TPE2", "Ann Lee")];
    assert_eq!(
        is_pooled(
            [("a", &album_artist_tags); 3],
            "a",
            &[album_tags[0], ("TPE1", "Bo & Ann Lee"), album_artist_tags[2]]
        ),
        (true, true)
    );
    assert_eq!(
        is_pooled([("a", &album_artist_tags); 3], "a", &[album_tags[0], ("TPE1", "Bo"), album_artist_tags[2]]),
        (true, true)
    );
    assert_eq!(is_pooled([("a", &album_tags); 3], "a", &[album_tags[0], ("TPE1", "Bo feat. Ann Lee")]), (true, true));
    let unknown = [album_tags[0], ("TPE1", "Unknown Artist")];
    assert_eq!(is_pooled([("a", &unknown); 3], "a", &unknown), (true, true));
    assert_eq!(is_pooled([("a", &album_tags[1..]); 3], "a", &album_tags[1..]), (true, false));
    assert_eq!(is_pooled([("a", &album_tags); 3], "a", &album_tags[1..]), (true, false));
    for band in ["The The", "!!!"] {
        let tags = [album_tags[0], ("TPE1", band)];
        assert_eq!(is_pooled([("a", &tags); 3], "a", &tags), (true, true), "{band}");
    }
    for placeholder in ["Various Artist", "Diverse"] {
        let tags = [album_tags[0], ("TPE1", placeholder)];
        assert_eq!(is_pooled([("a", &tags); 3], "a", &tags), (false, false), "{placeholder}");
    }
    assert_eq!(is_pooled([("first", &album_tags); 3], "second", &album_tags), (false, false));
}

#[test]
fn different_artists_are_not_grouped_by_album_artist() {
    for album_artist in ["Various Artists", "V/A", "Diverse Interpreten", "DJ Mix", "Bo", ""] {
        let library = TestLibrary::new();
        for (track, artist) in ["Ann", "Cy", "Di", "Bo"].into_iter().enumerate() {
            let tags = [("TALB", "Mix"), ("TPE1", artist), ("TPE2", album_artist)];
            library.add_song(&format!("{track}.mp3"), if track < 3 { "country" } else { "hip-hop" }, track, &tags);
        }
        assert_eq!(
            get_column(&library.run_tag(&[]), "genre"),
            ["Country", "Country", "Country", "Hip-Hop"],
            "{album_artist}"
        );
        let groups = library.0.run_cli(&["classify", "music", "--model", "model", "--by", "album"]).assert_success();
        assert_eq!(groups.stdout.lines().count(), 4);
    }
}

#[test]
fn agreeing_album_tags_take_precedence_with_or_without_lyrics() {
    for lyrics_genre in ["hip-hop", ""] {
        let library = TestLibrary::new();
        library.add_album("Ann", "Roads", lyrics_genre, ["Punk Rock", "Punk Rock", "Pop", "Unknown"]);
        assert_eq!(get_last_track_result(&library, &[]), ["Punk Rock", "album tags", "would write"]);
        library.add_album("Ann", "Roads", lyrics_genre, ["Punk", "Doom Metal", "Grunge", ""]);
        assert_eq!(get_last_track_result(&library, &[]), ["Rock", "album tags", "would write"]);
        library.add_album("Ann", "Roads", lyrics_genre, ["Forró da Vó", "Forró da Vó", "", "People & Blogs"]);
        assert_eq!(get_last_track_result(&library, &[])[0], "Forró da Vó");
    }
}

#[test]
fn multiple_genres_are_propagated_together() {
    let library = TestLibrary::new();
    for (name, version, genres) in [("a.mp3", 4, "Folk\0Blues"), ("b.mp3", 4, ""), ("c.mp3", 3, "")] {
        library.add_file(
            name,
            build_mp3(version, &[("TALB", encode_text_frame("Roads")), ("TCON", encode_text_frame(genres))]),
        );
    }
    library.run_tag(&["--write"]).assert_success();
    assert_eq!(get_column(&library.run_tag(&[]), "old"), ["Folk; Blues", "Folk; Blues", "Folk/Blues"]);
    assert_eq!(get_column(&library.run_undo("last").assert_success(), "action"), ["restored"; 2]);
}

#[test]
fn artist_tags_are_combined_with_lyrics() {
    let predict_genre = |tag: &str, lyrics_genre: &str| {
        let library = TestLibrary::new();
        library.add_album("The Anns", "First", "", [tag; 4]);
        library.add_album("Anns", "Second", lyrics_genre, NO_GENRES);
        get_last_track_result(&library, &[])
    };
    assert_eq!(predict_genre("Bluegrass", "country"), ["Bluegrass", "artist tags", "would write"]);
    assert_eq!(predict_genre("Bluegrass", "")[0], "Bluegrass");
    assert_ne!(predict_genre("Bluegrass", "hip-hop")[0], "Bluegrass");
    for occasion in ["Christmas", "Live", "Audiobook"] {
        assert_eq!(predict_genre(occasion, "country")[..2], ["Country", "lyrics"]);
    }
}

#[test]
fn consistent_compilation_genre_fills_untagged_track() {
    let library = TestLibrary::new();
    for (artist, genre) in [("Ann", "Soundtrack"), ("Bo", "Soundtrack"), ("Cy", "Soundtrack"), ("Di", "")] {
        library.add_song(
            &format!("{artist}.mp3"),
            "country",
            0,
            &[("TALB", "Film"), ("TPE1", artist), ("TCON", genre)],
        );
    }
    assert_eq!(get_last_track_result(&library, &[])[..2], ["Soundtrack", "album tags"]);
}

#[test]
fn compilation_genre_requires_minimum_agreement() {
    for (genres, expected) in [
        (&["Ska", "Ska", ""][..], "Ska"),
        (&["Ska", "Ska", "Dub", "Ska", "Ska", ""], "Ska"),
        (&["Ska", "Ska", "", "", ""], ""),
        (&["Ska", "Ska", "Ska", "Dub", ""], ""),
        (&["Ska", ""], ""),
    ] {
        let library = TestLibrary::new();
        for (track, genre) in genres.iter().enumerate() {
            let tags = [
                ("TALB", encode_text_frame("Mix")),
                ("TPE1", encode_text_frame(&format!("Band {track}"))),
                ("TCON", encode_text_frame(genre)),
            ];
            library.add_file(&format!("{track}.mp3"), build_mp3(3, &tags));
        }
        assert_eq!(get_last_track_result(&library, &[])[0], expected, "{genres:?}");
    }
}

#[test]
fn artist_matches_name_variants_but_not_partial_names() {
    for (tagged_artist, untagged_artist, expected) in [
        ("Motörvale", "Motorvale", "Ska"),
        ("Ann Lee", "Ann Lee & The Hands", "Ska"),
        ("Ann Lee", "Ann Lee with Bo", "Ska"),
        ("Ann", "Ann and the Hands", ""),
        ("Artiste inconnu", "Artiste inconnu", ""),
        ("Original Soundtrack", "Original Soundtrack", ""),
        ("Sleeping With Gulls", "Sleeping With Ghosts", ""),
    ] {
        let library = TestLibrary::new();
        library.add_album(tagged_artist, "First", "", ["Ska"; 4]);
        library.add_album(untagged_artist, "Second", "", NO_GENRES);
        assert_eq!(get_last_track_result(&library, &[])[0], expected, "{untagged_artist}");
    }
}

#[test]
fn placeholder_is_replaced_and_not_propagated() {
    let library = TestLibrary::new();
    library.add_album("Ann", "Roads", "country", ["(255)", "255", "Music; Other", "Unknown/Other"]);
    let output = library.run_tag(&[]).assert_success();
    assert_eq!(get_column(&output, "genre"), ["Country"; 4]);
    assert_eq!(get_column(&output, "action"), ["would write"; 4]);
}

#[test]
fn album_directory_with_leading_dot_is_not_treated_as_hidden() {
    let library = TestLibrary::new();
    for name in ["...And Roads/a.mp3", ".38 Hands/a.mp3", ".Trash-1000/a.mp3", "._a b.mp3", ".1/a.mp3"] {
        library.add_song(name, "country", 0, &[]);
    }
    assert_eq!(get_column(&library.run_tag(&[]), "id"), ["music/...And Roads/a.mp3", "music/.38 Hands/a.mp3"]);
}

#[test]
fn instrumental_inherits_album_genre_and_album_inherits_artist_genre() {
    let library = TestLibrary::new();
    library.add_album("Ann", "First", "hip-hop", NO_GENRES);
    library.add_file(
        "First/9.mp3",
        build_mp3(
            3,
            &[
                ("TPE1", encode_text_frame("Ann")),
                ("TALB", encode_text_frame("First")),
                ("USLT", encode_lyrics_frame("[Instrumental]")),
            ],
        ),
    );
    assert_eq!(get_last_track_result(&library, &[]), ["Hip-Hop", "lyrics", "would write"]);
    assert_eq!(get_last_track_result(&library, &["--by", "song"])[2], "skipped");
    library.add_album("Ann", "Second", "", NO_GENRES);
    assert_eq!(get_last_track_result(&library, &[]), ["Hip-Hop", "artist lyrics", "would write"]);
}

#[test]
fn genre_uses_most_frequent_form_in_library() {
    let library = TestLibrary::new();
    library.add_album("Bo", "A", "", ["Rap", "Rap", "hip hop", "Rap"]);
    library.add_album("Ann", "B", "hip-hop", NO_GENRES);
    assert_eq!(get_last_track_result(&library, &[])[..2], ["Rap", "lyrics"]);
}

#[test]
fn predicted_tags_are_not_evidence_and_redo_replaces_only_them() {
    let library = TestLibrary::new();
    library.add_album("Ann", "Roads", "country", NO_GENRES);
    let predicted_tags = [("TPE1", "Ann"), ("TALB", "Roads"), ("TCON", "Polka"), ("TXXX", "LYRICKNN_GENRE\0Polka")];
    library.add_song("Roads/0.mp3", "country", 0, &predicted_tags);
    library.add_song("A.mp3", "country", 0, &[("TCON", "Tango")]);
    assert_eq!(get_last_track_result(&library, &[])[..2], ["Country", "lyrics"]);
    assert_eq!(get_column(&library.run_tag(&[]), "action")[..2], ["kept", "kept"]);
    library.run_tag(&["--redo", "--write"]).assert_success();
    assert_eq!(get_column(&library.run_tag(&[]), "old"), ["Tango", "Country", "Country", "Country", "Country"]);
}

#[test]
fn overwrite_keeps_matching_genres_and_subgenres() {
    let library = TestLibrary::new();
    library.add_album("Ann", "Roads", "country", ["country", "Honky Tonk", "Pop; Country", "Pop"]);
    assert_eq!(get_column(&library.run_tag(&["--overwrite"]), "action"), ["kept", "kept", "kept", "would write"]);
    library.add_album("Ann", "Roads", "country", ["Pop", "Pop", "Pop", ""]);
    assert_eq!(get_column(&library.run_tag(&["--overwrite"]), "genre"), ["Country"; 4]);
}

#[test]
fn lyrics_choose_between_conflicting_album_tags() {
    for (lyrics_genre, expected) in [("hip-hop", "Trap"), ("country", "Bluegrass"), ("", "")] {
        let library = TestLibrary::new();
        library.add_album("Ann", "Roads", lyrics_genre, ["Trap", "Bluegrass", "", ""]);
        assert_eq!(get_last_track_result(&library, &[])[0], expected);
    }
}

#[test]
fn repeated_boilerplate_lyrics_are_not_evidence() {
    let library = TestLibrary::new();
    let boilerplate = "Praise the Lord\nJesus loves you\nGod bless you all\nShare with your friends";
    for track in 0..4 {
        library.add_file(
            &format!("{track}.mp3"),
            build_mp3(3, &[("TALB", encode_text_frame("Roads")), ("USLT", encode_lyrics_frame(boilerplate))]),
        );
    }
    let output = library.0.run_cli(&["tag", "music", "--format", "json"]).assert_success();
    assert_eq!(get_column(&output, "reason"), ["unsure"; 4]);
}
