//! Tests M3U playlists, iTunes libraries and other lists of tracks.

use super::make_verse;
use crate::common::Sandbox;
use crate::common::tables::{get_field_values, run_words_on_file};

pub const ITUNES_LIBRARY: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple Computer//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0"><dict><key>Major Version</key><integer>1</integer><key>Show Content Ratings</key><true/>
<key>Tracks</key><dict>
<key>101</key><dict><key>Track ID</key><integer>101</integer><key>Name</key><string>Rust &#38; Moss</string>
<key>Artist</key><string>Odile Fen</string><key>Loved</key><true/><key>Total Time</key><integer>215000</integer></dict>
<key>102</key><dict><key>Track ID</key><integer>102</integer><key>Name</key><string>Last July</string>
<key>Artist</key><string>Rue Marsh</string><key>Genre</key><string>Country</string></dict>
</dict><key>Playlists</key><array/></dict></plist>"#;

#[test]
fn playlist_entries_are_read_in_order() {
    let sandbox = Sandbox::new();
    sandbox.write_file("set/a b/café.txt", make_verse(0));
    sandbox.write_file("set/lists/b.lrc", make_verse(1));
    let url = format!("file://{}/a%20b/caf%C3%A9.txt", sandbox.get_path("set").display());
    let playlist = format!(
        "\u{feff}#EXTM3U\r\n#EXTINF:215 name=\"a, b\",Odile Fen - Tin Moon\r\nb.lrc\r\n\r\n..\\a b\\café.txt\r\n{url}\r\n"
    );
    sandbox.write_file("set/lists/s.M3U8", playlist);
    let run = sandbox.run_cli(&["words", "set/lists/s.M3U8", "--format", "json"]).assert_success();
    assert_eq!(get_field_values(&run, "words"), [1, 0, 0].map(make_verse));
    assert_eq!(get_field_values(&run, "artist"), ["Odile Fen", "", ""]);
}

#[test]
fn missing_playlist_entry_is_reported_and_batch_continues() {
    let sandbox = Sandbox::new();
    sandbox.write_file("a.txt", make_verse(0));
    sandbox.write_file("s.m3u", "#EXTINF:-1,Odile Fen - Tin Moon\ngone.mp3\ns.m3u\na.txt\n");
    let run = sandbox
        .run_cli(&["words", "s.m3u", "--format", "json"])
        .assert_exit(1, &["`gone.mp3`", "--fetch-lyrics", "`s.m3u`"]);
    assert_eq!(get_field_values(&run, "words"), ["", "", &make_verse(0)]);
}

#[test]
fn track_lists_without_lyrics_are_rejected_by_name() {
    for (name, text, expected_fragments) in [
        ("Library.xml", ITUNES_LIBRARY, &["iTunes library", "--fetch-lyrics"][..]),
        ("s.plist", "<plist><dict><key>a</key><true/></dict></plist>", &["not an iTunes library"]),
        ("s.csv", "Track Name,Artist Name(s)\nTin Moon,Odile Fen\n", &["no lyrics column", "--fetch-lyrics"]),
        ("s.txt", "#EXTM3U\na.mp3\n", &["M3U playlist"]),
        ("s.pls", "[playlist]\nFile1=a.mp3\n", &["PLS playlist"]),
    ] {
        run_words_on_file(name, text, &[]).assert_exit(1, expected_fragments);
    }
}

#[cfg(feature = "fetch")]
#[test]
fn track_lists_are_songs_when_lyrics_are_fetched() {
    use crate::common::lrclib::{LrclibMock, build_record};

    for (name, text) in [
        ("Library.xml", ITUNES_LIBRARY),
        ("s.m3u", "#EXTINF:215,Odile Fen - Rust & Moss\ngone.mp3\n#EXTINF:-1,Rue Marsh - Last July\nalso gone.mp3\n"),
        ("s.csv", "Track Name,Artist Name(s),Duration (ms)\nRust & Moss,Odile Fen,215000\nLast July,Rue Marsh,\n"),
        ("s.txt", "Name\tArtist\tTime\nRust & Moss\tOdile Fen\t3:35\nLast July\tRue Marsh\t\n"),
        (
            "s.json",
            r#"[{"title": "Rust & Moss", "artist": "Odile Fen", "duration": 215}, {"title": "Last July", "artist": "Rue Marsh"}]"#,
        ),
    ] {
        let mock = LrclibMock::start(vec![
            build_record("Odile Fen", "Rust & Moss", Some(215.0), &make_verse(0)),
            build_record("Rue Marsh", "Last July", Some(180.0), &make_verse(1)),
        ]);
        let run = run_words_on_file(name, text, &["--fetch-lyrics", "--lrclib-url", &mock.url]).assert_success();
        assert_eq!(get_field_values(&run, "words"), [0, 1].map(make_verse), "{name}");
        let durations: Vec<_> =
            mock.get_requests().iter().filter_map(|request| request.parameters.get("duration").cloned()).collect();
        assert_eq!(durations, ["215"], "{name}");
    }
}

#[cfg(feature = "fetch")]
#[test]
fn random_itunes_titles_are_preserved() {
    let mut rng = fastrand::Rng::with_seed(3);
    let fragments = ["Tin", " Moon", "<key>", "&amp;", "\"", "é", "港", "]]>"];
    let titles = Vec::from_iter(
        (0..40).map(|_| (0..4).fold("A".to_owned(), |title, _| title + fragments[rng.usize(..fragments.len())])),
    );
    let format_track = |title: &String| {
        let escape = |c: char| if "<>&".contains(c) || rng.bool() { format!("&#{};", u32::from(c)) } else { c.into() };
        let name = format!("<key>Name</key><string>{}</string>", title.chars().map(escape).collect::<String>());
        let mut entries =
            [&name, "<key>Loved</key><true/>", "\r\n<key>A</key><dict><key>Name</key><string>B</string></dict>"];
        rng.shuffle(&mut entries);
        format!("<key>1</key><dict>{}</dict>", entries.concat())
    };
    let library = format!(
        "<plist><dict><key>Tracks</key><dict>{}</dict></dict></plist>",
        titles.iter().map(format_track).collect::<String>()
    );
    let mock = crate::common::lrclib::LrclibMock::start(Vec::new());
    let run = run_words_on_file("Library.xml", library, &["--fetch-lyrics", "--lrclib-url", &mock.url]);
    assert_eq!(get_field_values(&run, "title"), titles);
}
