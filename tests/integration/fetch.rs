//! Tests for `--fetch-lyrics` and `LyricsFetcher`, against mock servers on the loopback interface.
#![cfg(all(feature = "cli", feature = "fetch"))]

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use lyricknn::{FetchOptions, FetchedLyrics, LyricsFetcher, LyricsQuery};
use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::common::audio::{build_id3_tag, encode_lyrics_frame, encode_text_frame};
use crate::common::lrclib::{LrclibMock, MockResponse, build_record, serve_records};
use crate::common::{CommandOutput, Sandbox, get_repo_path};

const LYRICS: &str = "Gravel road and a pickup truck\nWhiskey on the porch tonight";
const SYNCED_LYRICS: &str = "[00:01.00] Gravel road and a pickup truck\n[00:05.00] Whiskey on the porch tonight";
const TRACK_SECONDS: f64 = 12.0;

/// Writes a silent MP3 file of `TRACK_SECONDS` by Ada Vale.
fn write_track(sandbox: &Sandbox, name: &str, title: &str, lyrics: Option<&str>) {
    let names = [("TPE1", "Ada Vale"), ("TIT2", title), ("TALB", "Roads")];
    let mut frames = names.map(|(id, text)| (id, encode_text_frame(text))).to_vec();
    frames.extend(lyrics.map(|lyrics| ("USLT", encode_lyrics_frame(lyrics))));
    // At 32 kbit/s and 48 kHz, a frame has 96 bytes and lasts 24 ms.
    let audio_frame = [&[0xff, 0xfb, 0x14, 0xc0][..], &[0; 92]].concat();
    sandbox.write_file(name, [build_id3_tag(3, &frames), audio_frame.repeat(500)].concat());
}

fn build_track_record(title: &str) -> Value {
    build_record("Ada Vale", title, Some(TRACK_SECONDS), LYRICS)
}

fn run_with_fetching(sandbox: &Sandbox, mock: &LrclibMock, args: &[&str]) -> CommandOutput {
    sandbox.run_cli(&[args, &["--fetch-lyrics", "--lrclib-url", &mock.url]].concat())
}

fn create_fetcher(sandbox: &Sandbox, mock: &LrclibMock) -> LyricsFetcher {
    let mut options = FetchOptions::new(&mock.url);
    options.cache_directory = Some(sandbox.get_path("cache"));
    LyricsFetcher::new(options).unwrap()
}

fn list_files(sandbox: &Sandbox, directory: &str) -> Vec<std::path::PathBuf> {
    let entries = WalkDir::new(sandbox.get_path(directory)).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

#[test]
fn only_missing_lyrics_are_fetched_and_only_with_flag() {
    let (sandbox, mock) = (Sandbox::new(), LrclibMock::start(["One", "Two & Três"].map(build_track_record).into()));
    write_track(&sandbox, "music/1.mp3", "One", None);
    write_track(&sandbox, "music/2.mp3", "Two & Três", Some("Lyrics not available"));
    write_track(&sandbox, "music/3.mp3", "Three", Some(LYRICS));
    write_track(&sandbox, "music/4.mp3", "Four", Some("[Instrumental]"));
    write_track(&sandbox, "music/5.mp3", "Five", None);
    let run = |flags: &[&str]| {
        let mut command = sandbox.build_command(&[&["classify", "music", "--format", "json"], flags].concat());
        CommandOutput::from_command(command.env("LYRICKNN_LRCLIB_URL", &mock.url)).assert_success()
    };
    run(&[]);
    assert!(mock.get_requests().is_empty());

    let output = run(&["--fetch-lyrics"]).assert_exit(0, &["2 found, 1 not found (3 requests)"]);
    let records = output.parse_json_lines();
    assert!(
        records[2]["genre"].is_string() && records[..2].iter().all(|record| record["genre"] == records[2]["genre"])
    );
    assert_eq!([&records[3]["reason"], &records[4]["reason"]], ["instrumental", "no lyrics"]);
    for request in mock.get_requests() {
        assert!(request.parameters.keys().eq(["artist_name", "duration", "track_name"]), "{request:?}");
        assert_eq!(request.parameters["duration"], "12");
        assert!(request.headers.keys().eq(["accept", "host", "user-agent"]), "{request:?}");
        assert!(request.headers["user-agent"].starts_with("lyricknn/"));
    }
    assert_eq!(run(&["--fetch-lyrics"]).stdout, output.stdout);
    assert_eq!((mock.get_requests().len(), list_files(&sandbox, "music").len()), (3, 5));
}

#[test]
fn commands_give_same_output_for_fetched_and_embedded_lyrics() {
    let lyrics = fs::read_to_string(get_repo_path("examples/song.txt")).unwrap();
    let mock = LrclibMock::start(vec![
        build_record("Ada Vale", "One", Some(TRACK_SECONDS), &lyrics),
        build_track_record("Two"),
    ]);
    let (sandbox, reference_sandbox) = (Sandbox::new(), Sandbox::new());
    for (name, title, lyrics) in [("music/1.mp3", "One", &*lyrics), ("music/2.mp3", "Two", LYRICS)] {
        write_track(&sandbox, name, title, None);
        write_track(&reference_sandbox, name, title, Some(lyrics));
    }
    for args in [
        &["classify", "music", "--by", "album"][..],
        &["mood", "music"],
        &["explain", "music"],
        &["similar", "music/1.mp3", "--in", "music"],
    ] {
        let expected = reference_sandbox.run_cli(args).assert_success().stdout;
        assert_eq!(run_with_fetching(&sandbox, &mock, args).assert_success().stdout, expected, "{args:?}");
    }
    assert_eq!(mock.get_requests().len(), 2);
}

#[test]
fn playlist_export_is_fetched_by_artist_title_and_duration() {
    let (sandbox, mock) = (Sandbox::new(), LrclibMock::start(["One", "Two"].map(build_track_record).into()));
    let rows =
        "Track Name,Artist Name(s),Duration (ms)\nOne,\"Ada Vale,Bo Reed\",12400\nTwo,Ada Vale,90000\n,Ada Vale,\n";
    sandbox.write_file("export.csv", rows);
    sandbox.run_cli(&["classify", "export.csv"]).assert_exit(1, &["--fetch-lyrics"]);
    let output = run_with_fetching(&sandbox, &mock, &["classify", "export.csv", "--format", "json"]);
    let records =
        output.assert_exit(0, &["1 song with no artist or no title", "1 found, 1 not found"]).parse_json_lines();
    let reasons: Vec<_> = records.iter().map(|record| record["reason"].as_str()).collect();
    assert_eq!(reasons, [None, Some("no lyrics"), Some("no lyrics")]);
}

#[test]
fn sidecars_are_saved_without_replacing_files() {
    let mut records = ["One", "Two", "Three"].map(build_track_record);
    records[0]["syncedLyrics"] = SYNCED_LYRICS.into();
    let (sandbox, mock) = (Sandbox::new(), LrclibMock::start(records.into()));
    for (name, title) in [("music/1.mp3", "One"), ("music/2.mp3", "Two"), ("music/3.mp3", "Three")] {
        write_track(&sandbox, name, title, None);
    }
    sandbox.write_file("music/3.txt", "Lyrics not available\n");
    run_with_fetching(&sandbox, &mock, &["words", "music", "--save-lyrics"]).assert_exit(0, &["3 found, 2 saved"]);
    for (name, expected) in [("1.lrc", SYNCED_LYRICS), ("2.txt", LYRICS), ("3.txt", "Lyrics not available")] {
        assert_eq!(fs::read_to_string(sandbox.get_path("music").join(name)).unwrap().trim_end(), expected);
    }
    assert_eq!(list_files(&sandbox, "music").len(), 6);
}

#[test]
fn invalid_flags_are_usage_errors() {
    let sandbox = Sandbox::new();
    sandbox.run_cli(&["classify", "--save-lyrics"]).assert_exit(2, &["--fetch-lyrics"]);
    sandbox.run_cli(&["classify", "--lrclib-url", "x"]).assert_exit(2, &["--fetch-lyrics"]);
    sandbox.run_cli(&["classify", "--fetch-lyrics", "--lrclib-url", "a b"]).assert_exit(2, &["--lrclib-url", "`a b`"]);
}

#[test]
fn mismatched_records_are_rejected() {
    let query = LyricsQuery::new("Ada Vale", "Roads").with_duration(Some(Duration::from_secs(200)));
    let found = FetchedLyrics::Lyrics(LYRICS.into());
    for (key, value, expected) in [
        ("duration", json!(202), found.clone()),
        ("duration", json!(null), found.clone()),
        ("trackName", json!("ROADS (2011 Remaster)"), found),
        ("instrumental", json!(true), FetchedLyrics::Instrumental),
        ("duration", json!(203), FetchedLyrics::NotFound),
        ("trackName", json!("Roads Home"), FetchedLyrics::NotFound),
        ("artistName", json!("Bo Reed"), FetchedLyrics::NotFound),
        ("artistName", json!(null), FetchedLyrics::NotFound),
        ("plainLyrics", json!(null), FetchedLyrics::NotFound),
        ("plainLyrics", json!("Lyrics not available"), FetchedLyrics::NotFound),
    ] {
        let mut record = build_record("Ada Vale", "Roads", Some(200.0), LYRICS);
        record[key] = value.clone();
        let mock = LrclibMock::start_with_handler(move |request| {
            MockResponse::from_json(200, &if request.path == "/api/get" { record.clone() } else { json!([record]) })
        });
        assert_eq!(create_fetcher(&Sandbox::new(), &mock).fetch_lyrics(&query).unwrap(), expected, "{key}: {value}");
    }
}

#[test]
fn search_finds_other_editions_and_credits() {
    let decoy = build_record("Ada Vale", "Roads Home", Some(4000.0), "Another song about the rain");
    let mock = LrclibMock::start(vec![decoy, build_record("Ada Vale", "Roads", Some(4000.0), LYRICS)]);
    let queries = [
        LyricsQuery::new("Ada Vale", "Roads").with_album(Some("Greatest Hits")),
        LyricsQuery::new("Ada Vale, Bo Reed", "Roads - 2011 Remaster"),
        LyricsQuery::new("Ada Vale", "Roads").with_duration(Some(Duration::from_secs(4001))),
    ];
    for result in create_fetcher(&Sandbox::new(), &mock).fetch_batch(&queries, &()) {
        assert_eq!(result.unwrap(), FetchedLyrics::Lyrics(LYRICS.into()));
    }
    assert_eq!(mock.get_requests().len(), 5);
}

#[test]
fn cache_expires_misses_and_detects_corruption() {
    let (sandbox, mock) = (Sandbox::new(), LrclibMock::start(vec![build_track_record("One")]));
    let queries = ["One", "One", "One", "Two"].map(|title| LyricsQuery::new("Ada Vale", title));
    let count_requests = || {
        let fetcher = create_fetcher(&sandbox, &mock);
        let results: Vec<_> = fetcher.fetch_batch(&queries, &()).into_iter().map(Result::unwrap).collect();
        assert_eq!(results[2..], [FetchedLyrics::Lyrics(LYRICS.into()), FetchedLyrics::NotFound]);
        fetcher.take_statistics().request_count
    };
    assert_eq!([count_requests(), count_requests()], [2, 0]);
    for path in list_files(&sandbox, "cache") {
        let file = fs::File::options().write(true).open(path).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_hours(15 * 24)).unwrap();
    }
    assert_eq!([count_requests(), count_requests()], [1, 0]);
    for path in list_files(&sandbox, "cache") {
        fs::write(&path, fs::read_to_string(&path).unwrap().replace("Gravel", "Travel")).unwrap();
    }
    assert_eq!([count_requests(), count_requests()], [1, 0]);
}

#[test]
fn failures_are_reported_retried_where_transient_and_never_cached() {
    let respond = |status, headers: &str, body: &str| MockResponse::Http(status, headers.into(), body.into());
    let cases = [
        (respond(500, "", ""), "HTTP 500", 3),
        (MockResponse::Disconnect, "the connection failed", 3),
        (MockResponse::Stall, "timeout of 2 s", 3),
        (respond(429, "Retry-After: 0\r\n", "slow down"), "HTTP 429", 6),
        (respond(429, "Retry-After: 3600\r\n", ""), "Retry-After of 3600 s", 1),
        (respond(400, "", ""), "HTTP 400", 1),
        (respond(404, "", "<html>Not found</html>"), "root of an LRCLIB server", 1),
        (respond(302, "Location: /login?next=1\r\n", ""), "redirect to /login that", 1),
        (respond(200, "", "<html>Sign in</html>"), "not valid LRCLIB JSON", 1),
        (respond(200, "", "{}"), "not valid LRCLIB JSON", 1),
        (respond(200, "", &" ".repeat(5 << 20)), "limit of 4 MiB", 1),
    ];
    std::thread::scope(|scope| {
        for (response, expected_message, expected_request_count) in cases {
            scope.spawn(move || {
                let (sandbox, mock) = (Sandbox::new(), LrclibMock::start_with_handler(move |_| response.clone()));
                let mut options = FetchOptions::new(&mock.url);
                options.cache_directory = Some(sandbox.get_path("cache"));
                if expected_message.contains("timeout") {
                    options.timeout = Duration::from_secs(2);
                }
                let fetcher = LyricsFetcher::new(options).unwrap();
                let message = fetcher.fetch_lyrics(&LyricsQuery::new("Ada Vale", "One")).unwrap_err().to_string();
                assert!(message.contains(expected_message) && message.contains(&mock.url), "{message}");
                assert_eq!(fetcher.take_statistics().request_count, expected_request_count, "{message}");
                assert!(list_files(&sandbox, "cache").is_empty(), "{message}");
            });
        }
    });
}

#[test]
fn https_url_uses_tls() {
    let mock = LrclibMock::start(vec![build_track_record("One")]);
    let fetcher = LyricsFetcher::new(FetchOptions::new(mock.url.replace("http", "https"))).unwrap();
    let message = fetcher.fetch_lyrics(&LyricsQuery::new("Ada Vale", "One")).unwrap_err().to_string();
    assert!(message.contains("TLS") && mock.get_requests().is_empty(), "{message}");
}

#[test]
fn retry_waits_for_retry_after() {
    let (records, request_count) = ([build_track_record("One")], AtomicUsize::new(0));
    let mock = LrclibMock::start_with_handler(move |request| match request_count.fetch_add(1, Ordering::Relaxed) {
        0 => MockResponse::Http(503, "Retry-After: 1\r\n".into(), String::new()),
        _ => serve_records(&records, request),
    });
    let result = create_fetcher(&Sandbox::new(), &mock).fetch_lyrics(&LyricsQuery::new("Ada Vale", "One"));
    assert_eq!(result.unwrap(), FetchedLyrics::Lyrics(LYRICS.into()));
    let requests = mock.get_requests();
    assert!(requests.len() == 2 && requests[1].time - requests[0].time >= Duration::from_secs(1));
}

#[test]
fn batch_uses_at_most_four_connections() {
    let (active_count, peak_count) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let server_peak_count = Arc::clone(&peak_count);
    let mock = LrclibMock::start_with_handler(move |request| {
        server_peak_count.fetch_max(active_count.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        std::thread::sleep(Duration::from_millis(20));
        active_count.fetch_sub(1, Ordering::SeqCst);
        serve_records(&[], request)
    });
    let queries: Vec<_> = (0..40).map(|index| LyricsQuery::new("Ada Vale", &format!("Song {index}"))).collect();
    assert_eq!(create_fetcher(&Sandbox::new(), &mock).fetch_batch(&queries, &()).len(), 40);
    assert!((2..=4).contains(&peak_count.load(Ordering::SeqCst)));
}

#[test]
fn outage_stops_requests_and_next_run_resumes() {
    const TRACK_COUNT: usize = 40;
    let records: Vec<_> = (0..TRACK_COUNT).map(|index| build_track_record(&format!("Song {index}"))).collect();
    let (sandbox, remaining_count) = (Sandbox::new(), Arc::new(AtomicUsize::new(5)));
    let server_remaining_count = Arc::clone(&remaining_count);
    let mock = LrclibMock::start_with_handler(move |request| {
        match server_remaining_count.try_update(Ordering::SeqCst, Ordering::SeqCst, |count| count.checked_sub(1)) {
            Ok(_) => serve_records(&records, request),
            Err(_) => MockResponse::Http(403, String::new(), String::new()),
        }
    });
    for index in 0..TRACK_COUNT {
        write_track(&sandbox, &format!("music/{index}.mp3"), &format!("Song {index}"), None);
    }
    let args = ["classify", "music", "--format", "json"];
    let output = run_with_fetching(&sandbox, &mock, &args).assert_exit(1, &["HTTP 403", "5 found, 35 failed"]);
    assert_eq!(output.parse_json_lines().len(), TRACK_COUNT);
    assert!(mock.get_requests().len() < 30);
    remaining_count.store(TRACK_COUNT, Ordering::SeqCst);
    run_with_fetching(&sandbox, &mock, &args).assert_exit(0, &["40 found (35 requests)"]);
}
