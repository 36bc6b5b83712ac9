//! Tests for `lyricknn similar` and `SimilarityIndex`.
#![cfg(feature = "cli")]

use std::fs;

use lyricknn::{Reason, SearchOptions, SimilarityIndex, SongText};
use serde_json::{Value, json};

use crate::common::audio::{build_mp3, encode_lyrics_frame, encode_text_frame};
use crate::common::songs::{SPANISH_LYRICS, generate_songs, split_sample_songs, to_f64, to_json_lines};
use crate::common::{CommandOutput, Sandbox, get_shared_path};

fn load_all_sample_songs() -> Vec<Value> {
    split_sample_songs(0).1
}

fn get_lyrics(song: &Value) -> &str {
    song["lyrics"].as_str().unwrap()
}

fn get_matches(result: &Value) -> &[Value] {
    result["similar"].as_array().unwrap()
}

fn run_search(sandbox: &Sandbox, queries: &[Value], collection: &[Value], flags: &[&str]) -> Vec<Value> {
    sandbox.write_file("ask.jsonl", to_json_lines(queries));
    sandbox.write_file("all.jsonl", to_json_lines(collection));
    sandbox
        .run_cli(&[&["similar", "ask.jsonl", "--in", "all.jsonl", "--format", "json"], flags].concat())
        .assert_success()
        .parse_json_lines()
}

/// Returns, for each song, whether each of its matches has the same value of `key`.
fn compare_match_field(songs: &[Value], results: &[Value], key: &str) -> Vec<Vec<bool>> {
    let values_by_id: std::collections::HashMap<&Value, &Value> =
        results.iter().zip(songs).map(|(result, song)| (&result["id"], &song[key])).collect();
    let compare_matches = |result: &Value| {
        get_matches(result)
            .iter()
            .map(|song_match| values_by_id[&song_match["id"]] == values_by_id[&result["id"]])
            .collect()
    };
    results.iter().map(compare_matches).collect()
}

fn compute_true_fraction(values: impl IntoIterator<Item = bool>) -> f64 {
    let values: Vec<bool> = values.into_iter().collect();
    values.iter().filter(|&&value| value).count() as f64 / values.len() as f64
}

#[test]
fn matches_have_query_genre_in_english_and_unknown_language() {
    for songs in [load_all_sample_songs(), generate_songs(&[25; 4], 1)] {
        let results = run_search(&Sandbox::new(), &songs, &songs, &["--top", "3"]);
        let same_genre_ratio = compute_true_fraction(compare_match_field(&songs, &results, "genre").concat());
        assert!(same_genre_ratio > 0.55, "{same_genre_ratio}");
        for result in &results {
            assert_eq!(get_matches(result).len(), 3);
            assert!(get_matches(result).is_sorted_by_key(|song_match| -to_f64(&song_match["score"])));
            assert!(
                get_matches(result)
                    .iter()
                    .all(|song_match| song_match["id"] != result["id"] && song_match["relation"].is_null())
            );
        }
    }
}

#[test]
fn top_k_is_prefix_of_full_ranking() {
    let (sandbox, songs) = (Sandbox::new(), generate_songs(&[101, 100], 1));
    let full_ranking = run_search(&sandbox, &songs[..20], &songs, &["--top", "1000"]);
    for top in [1, 7, 40] {
        let flags = ["--top", &top.to_string(), "--threads", "1"];
        for (top_ranking, full_ranking) in run_search(&sandbox, &songs[..20], &songs, &flags).iter().zip(&full_ranking)
        {
            assert_eq!(
                (get_matches(top_ranking), get_matches(full_ranking).len()),
                (&get_matches(full_ranking)[..top], 200)
            );
        }
    }
}

#[test]
fn labels_and_artists_do_not_affect_scores() {
    let (sandbox, songs) = (Sandbox::new(), load_all_sample_songs());
    let songs_without_metadata: Vec<Value> =
        songs.iter().map(|song| json!({"id": song["id"], "lyrics": song["lyrics"]})).collect();
    let get_scores = |songs: &[Value]| -> Vec<[Value; 2]> {
        let results = run_search(&sandbox, songs, songs, &[]);
        results
            .iter()
            .flat_map(get_matches)
            .map(|song_match| [song_match["id"].clone(), song_match["score"].clone()])
            .collect()
    };
    assert_eq!(get_scores(&songs), get_scores(&songs_without_metadata));
}

#[test]
fn shared_words_occur_in_both_songs() {
    let songs = load_all_sample_songs();
    let results = run_search(&Sandbox::new(), &songs[..1], &songs, &[]);
    for song_match in get_matches(&results[0]) {
        let other = songs.iter().find(|song| song["id"] == song_match["id"]).unwrap();
        assert_eq!((&song_match["artist"], &song_match["title"]), (&other["artist"], &other["title"]));
        for word in song_match["shared_words"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()) {
            assert!([&songs[0], other].iter().all(|song| get_lyrics(song).to_lowercase().contains(word)), "{word}");
            assert!(!["the", "and", "a", "i'm"].contains(&word));
        }
    }
    assert_eq!(get_matches(&results[0])[0]["shared_words"].as_array().unwrap().len(), 6);
}

#[test]
fn duplicates_are_flagged_and_query_artist_can_be_excluded() {
    let (sandbox, mut songs) = (Sandbox::new(), load_all_sample_songs());
    let (query, artist) = (songs[0].clone(), songs[0]["artist"].as_str().unwrap().to_uppercase());
    songs.extend([
        json!({"id": "copy", "artist": artist, "lyrics": get_lyrics(&query).to_uppercase()}),
        json!({"id": "cover", "artist": "Somebody Else", "lyrics": get_lyrics(&query)}),
        json!({"id": "remix", "artist": artist, "lyrics": format!("{}\n{}", get_lyrics(&query), get_lyrics(&songs[1]))}),
    ]);
    let query = [query];
    let result = run_search(&sandbox, &query, &songs, &["--top", "4"]).remove(0);
    let get_relation =
        |id: &str| &get_matches(&result).iter().find(|song_match| song_match["id"] == id).unwrap()["relation"];
    assert_eq!([get_relation("copy"), get_relation("cover")], ["duplicate", "cover"]);
    assert!(get_relation("remix").is_string() && get_matches(&result)[3]["relation"].is_null(), "{result}");
    assert!(to_f64(&get_matches(&result)[0]["score"]) > 0.99);

    let other_artists_result = run_search(&sandbox, &query, &songs, &["--other-artists"]).remove(0);
    assert_eq!(
        (get_matches(&other_artists_result).len(), &get_matches(&other_artists_result)[0]["id"]),
        (10, &json!("cover"))
    );
    assert!(
        get_matches(&other_artists_result).iter().all(|song_match| song_match["artist"]
            .as_str()
            .unwrap()
            .to_uppercase()
            != artist)
    );
}

#[test]
fn query_file_is_excluded_for_any_equivalent_path() {
    let sandbox = Sandbox::new();
    sandbox.write_file("songs/es.txt", SPANISH_LYRICS);
    sandbox.write_file("songs/other/es.txt", SPANISH_LYRICS);
    sandbox.write_file("songs/en.txt", get_lyrics(&load_all_sample_songs()[0]));
    for query in ["songs/es.txt", "./songs/other/../es.txt", sandbox.get_path("songs/es.txt").to_str().unwrap()] {
        let result = sandbox
            .run_cli(&["similar", query, "--in", "songs", "--format", "json"])
            .assert_success()
            .parse_json_lines()
            .remove(0);
        let ids: Vec<&Value> = get_matches(&result).iter().map(|song_match| &song_match["id"]).collect();
        assert_eq!(ids, ["songs/other/es.txt", "songs/en.txt"]);
    }
}

#[test]
fn index_is_cached_until_collection_changes() {
    let (sandbox, songs) = (Sandbox::new(), generate_songs(&[5, 5], 1));
    let list_cache_files =
        || fs::read_dir(sandbox.get_path(".cache/lyricknn")).unwrap().map(|file| file.unwrap().path());
    let first = run_search(&sandbox, &songs[..1], &songs, &[]);
    assert_eq!((run_search(&sandbox, &songs[..1], &songs, &[]), list_cache_files().count()), (first.clone(), 1));
    list_cache_files().for_each(|path| fs::write(&path, &fs::read(&path).unwrap()[..500]).unwrap());
    assert_eq!(run_search(&sandbox, &songs[..1], &songs, &[]), first);
    assert_eq!(get_matches(&run_search(&sandbox, &songs[..1], &songs[..4], &[])[0]).len(), 3);
}

#[test]
fn songs_without_lyrics_get_a_reason_in_every_format() {
    let (sandbox, mut songs) = (Sandbox::new(), generate_songs(&[3], 1));
    songs.push(json!({"id": "quiet", "lyrics": "[Instrumental]"}));
    let results = run_search(&sandbox, &songs, &songs, &[]);
    assert_eq!(results[3], json!({"id": "quiet", "reason": "instrumental", "similar": []}));
    assert_eq!(get_matches(&results[0]).len(), 2);
    let run_with_format = |format| {
        sandbox.run_cli(&["similar", "ask.jsonl", "--in", "all.jsonl", "--format", format]).assert_success().stdout
    };
    assert!(run_with_format("text").contains("quiet: no similar songs (instrumental)"));
    let csv = run_with_format("csv");
    assert!(csv.starts_with("id,rank,similar_id,score,") && csv.ends_with("quiet,,,,,,,,instrumental\n"), "{csv}");
    assert!(run_with_format("tsv").lines().map(|row| row.split('\t').count()).eq([9; 7]));

    sandbox.write_file("none.txt", "[Instrumental]");
    sandbox.run_cli(&["similar", "ask.jsonl", "--in", "none.txt"]).assert_exit(2, &["no songs with usable lyrics"]);
    sandbox.run_cli(&["similar", "ask.jsonl", "--in", "absent"]).assert_exit(2, &["absent"]);
    sandbox.run_cli(&["similar", "--in", "-"]).assert_exit(2, &["only once"]);
}

#[test]
fn playlist_lists_audio_files_and_overwrites_only_generated_playlists() {
    let (sandbox, songs) = (Sandbox::new(), load_all_sample_songs());
    for (index, song) in songs[..3].iter().enumerate() {
        let title = encode_text_frame(&format!("Track {index}\n/etc/passwd"));
        sandbox.write_file(
            format!("music/{index}.mp3"),
            build_mp3(3, &[("TIT2", title), ("USLT", encode_lyrics_frame(get_lyrics(song)))]),
        );
    }
    sandbox.write_file("music/loose.txt", get_lyrics(&songs[3]));
    let run_with_playlist = |collection, playlist_path| {
        sandbox.run_cli(&["similar", "music/0.mp3", "--in", collection, "--playlist", playlist_path])
    };
    for _ in 0..2 {
        assert!(run_with_playlist("music", "alike.m3u").assert_success().stderr.contains("2 tracks"));
    }
    let playlist = fs::read_to_string(sandbox.get_path("alike.m3u")).unwrap();
    let mut paths: Vec<_> = playlist.lines().filter(|line| !line.starts_with('#')).map(fs::canonicalize).collect();
    paths.sort_by_key(|path| path.as_ref().unwrap().clone());
    let expected = ["music/1.mp3", "music/2.mp3"].map(|name| sandbox.get_path(name).canonicalize().unwrap());
    assert!(playlist.starts_with("#EXTM3U\n") && paths.into_iter().flatten().eq(expected), "{playlist}");

    run_with_playlist("music/loose.txt", "alike.m3u").assert_exit(1, &["was not written"]);
    assert_eq!(fs::read_to_string(sandbox.get_path("alike.m3u")).unwrap(), playlist);
    sandbox.write_file("mine.m3u", "#EXTM3U\nmusic/0.mp3\n");
    run_with_playlist("music", "mine.m3u").assert_exit(2, &["exists"]);
}

/// Writes three copies of one song and three other songs by Ada Vale, two songs by Bo Reed, and a query.
fn create_playlist_library() -> Sandbox {
    let (sandbox, songs) = (Sandbox::new(), load_all_sample_songs());
    for (name, artist, title, song_index) in [
        ("album/1", "Ada Vale", "Night Shift", 0),
        ("single/1", "Ada Vale", "Night Shift!", 0),
        ("live/1", "Ada Vale", "Night Shift (Live)", 1),
        ("album/2", "Ada Vale", "Two", 2),
        ("album/3", "Ada Vale feat. Cy", "Three", 3),
        ("album/4", "ada vale", "Four", 4),
        ("#1 hits/1", "Bo Reed", "Five", 20),
        ("#1 hits/2", "Bo Reed", "Six", 21),
    ] {
        let lyrics = encode_lyrics_frame(get_lyrics(&songs[song_index]));
        let frames = [("TPE1", encode_text_frame(artist)), ("TIT2", encode_text_frame(title)), ("USLT", lyrics)];
        sandbox.write_file(format!("music/{name}.mp3"), build_mp3(3, &frames));
    }
    sandbox.write_file("music/Ada Vale - Night Shift.txt", get_lyrics(&songs[0]));
    sandbox.write_file("query.txt", get_lyrics(&songs[0]));
    sandbox
}

#[test]
fn playlist_has_distinct_songs_and_limits_artists() {
    let sandbox = create_playlist_library();
    let count_entries = |args: &[&str]| {
        sandbox.run_cli(&[&["similar", "--in", "music", "--playlist", "out.m3u"], args].concat()).assert_success();
        let playlist = fs::read_to_string(sandbox.get_path("out.m3u")).unwrap();
        ["#EXTINF", "Night Shift", "Bo Reed"].map(|text| playlist.matches(text).count())
    };
    assert_eq!(count_entries(&["query.txt", "--top", "5"])[..2], [5, 1]);
    assert_eq!(count_entries(&["query.txt", "--top", "4", "--max-per-artist", "2"]), [4, 1, 2]);
    assert_eq!(count_entries(&["music"]), [6, 1, 2]);
    assert_eq!(count_entries(&["music", "--max-per-artist", "1"])[0], 2);
}

#[test]
fn playlist_with_relative_paths_moves_with_library() {
    let sandbox = create_playlist_library();
    for name in ["out.m3u", "album/out.m3u"] {
        let playlist_path = format!("music/{name}");
        let args = ["similar", "query.txt", "--in", "./music", "--relative-paths", "--playlist", &playlist_path];
        sandbox.run_cli(&args).assert_success();
        fs::rename(sandbox.get_path("music"), sandbox.get_path("moved")).unwrap();
        let moved_path = sandbox.get_path("moved").join(name);
        let playlist = fs::read_to_string(&moved_path).unwrap();
        let entries = playlist.lines().filter(|line| !line.starts_with('#'));
        assert_eq!(entries.filter(|entry| moved_path.with_file_name(entry).is_file()).count(), 6, "{playlist}");
        fs::rename(sandbox.get_path("moved"), sandbox.get_path("music")).unwrap();
    }
}

#[test]
fn corrupt_index_is_rebuilt() {
    let sandbox = create_playlist_library();
    let run_search = || sandbox.run_cli(&["similar", "query.txt", "--in", "music"]).assert_success().stdout;
    let expected_output = run_search();
    let index_path = fs::read_dir(sandbox.get_path(".cache/lyricknn")).unwrap().next().unwrap().unwrap().path();
    let original_bytes = fs::read(&index_path).unwrap();
    let artist_offset = original_bytes.windows(7).position(|bytes| bytes == b"Bo Reed").unwrap();
    for offset in (8..original_bytes.len()).step_by(original_bytes.len() / 6).chain([artist_offset]) {
        let mut bytes = original_bytes.clone();
        bytes[offset] ^= 3;
        fs::write(&index_path, bytes).unwrap();
        assert_eq!(run_search(), expected_output, "offset {offset}");
        assert!(fs::read(&index_path).unwrap() == original_bytes, "offset {offset}");
    }
}

#[test]
fn changed_central_sidecar_invalidates_index() {
    let (sandbox, songs) = (create_playlist_library(), load_all_sample_songs());
    let frames = [("TPE1", encode_text_frame("Cy")), ("TIT2", encode_text_frame("Seven"))];
    sandbox.write_file("music/album/7.mp3", build_mp3(3, &frames));
    let run_search = || sandbox.run_cli(&["similar", "query.txt", "--in", "music/album"]).assert_success().stdout;
    assert!(!run_search().contains("Seven"));
    sandbox.write_file("music/Lyrics/Cy - Seven.txt", get_lyrics(&songs[7]));
    assert!(run_search().contains("Seven"));
}

#[test]
fn library_api_matches_cli_results() {
    let songs = load_all_sample_songs();
    fn to_song_text(song: &Value) -> SongText<'_> {
        SongText { lyrics: get_lyrics(song), id: song["id"].as_str(), artist: song["artist"].as_str(), title: None }
    }
    let texts: Vec<SongText> = ["".into()].into_iter().chain(songs.iter().map(to_song_text)).collect();
    let results = SimilarityIndex::build(&texts).unwrap().search(&texts, &SearchOptions::default());
    assert_eq!(results[0], Err(Reason::Empty));
    for (query_result, printed) in results[1..].iter().zip(run_search(&Sandbox::new(), &songs, &songs, &[])) {
        assert_eq!(query_result.as_ref().unwrap().len(), 10);
        for (song_match, printed) in query_result.as_ref().unwrap().iter().zip(get_matches(&printed)) {
            assert_eq!(texts[song_match.position].id, printed["id"].as_str());
            assert!((f64::from(song_match.score) - to_f64(&printed["score"])).abs() < 6e-4);
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn real_corpus_matches_have_query_artist_and_genre() {
    let (sandbox, path) = (Sandbox::new(), get_shared_path("data/corpus/test.jsonl.gz"));
    let mut gunzip = assert_cmd::Command::new("gzip");
    let songs = CommandOutput::from_command(gunzip.args(["-dc", &path])).assert_success().parse_json_lines();
    let results =
        sandbox.run_cli(&["similar", &path, "--in", &path, "--format", "json"]).assert_success().parse_json_lines();
    let has_five_artist_songs =
        |song: &Value| songs.iter().filter(|other| other["artist"] == song["artist"]).count() >= 5;
    let by_artist = compare_match_field(&songs, &results, "artist")
        .into_iter()
        .zip(&songs)
        .filter(|(_, song)| has_five_artist_songs(song));
    let artist_hit_rate =
        compute_true_fraction(by_artist.map(|(same_artist_flags, _)| same_artist_flags.contains(&true)));
    let genre_precision = compute_true_fraction(compare_match_field(&songs, &results, "genre").concat());
    assert!(artist_hit_rate >= 0.55 && genre_precision >= 0.43, "{artist_hit_rate}, {genre_precision}");
}

#[test]
fn query_without_matches_reports_reason() {
    let song = &load_all_sample_songs()[..1];
    let result = run_search(&Sandbox::new(), song, song, &[]).remove(0);
    assert!(get_matches(&result).is_empty() && result["reason"] == "no other song", "{result}");
}
