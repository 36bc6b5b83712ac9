//! Reading melodies: tables, ABC and MIDI.
#![cfg(feature = "melody")]

use serde_json::{Value, json};

use crate::common;
use crate::common::json::assert_json_close;
use crate::common::{Sandbox, get_repo_path, get_shared_path};

fn run_notes_command(name: &str, bytes: impl AsRef<[u8]>, flags: &[&str]) -> common::CommandOutput {
    let sandbox = Sandbox::new();
    sandbox.write_file(name, bytes);
    sandbox.run_cli(&[&["melody", "notes", name, "--format", "json"], flags].concat())
}

fn to_numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

/// Parses `tunes` as one ABC file, adding an `X:` line before each.
fn read_abc_book(tunes: impl Iterator<Item = String>) -> Vec<Value> {
    run_notes_command("book.abc", tunes.map(|tune| format!("X:1\n{tune}\n\n")).collect::<String>(), &[])
        .assert_success()
        .parse_json_lines()
}

#[test]
fn abc_pitches_follow_keys_and_accidentals() {
    let cases = [
        ("K:C\nC,CcBc'", json!([48, 60, 72, 71, 84])),
        ("K:D\nFCG", json!([66, 61, 67])),
        ("K:Bb\nBEA", json!([70, 63, 69])),
        ("K:F# minor\nFGD", json!([66, 68, 62])),
        ("K:ADor clef=treble\nFC", json!([66, 60])),
        ("K:e MIXOLYDIAN\nGD", json!([68, 62])),
        ("K:D Phr ^f\nFE", json!([66, 63])),
        ("K:D exp _b\nBF", json!([70, 65])),
        ("K:Hp\nFCG", json!([66, 61, 67])),
        ("K:C bass octave=-1 transpose=2\nC", json!([50])),
        ("K:C\n^FFf|F __B^^C=C", json!([66, 66, 78, 65, 69, 62, 60])),
        ("%%propagate-accidentals octave\nK:C\n^FFf", json!([66, 66, 77])),
        ("K:C\n^F-|FF [K:G]F\nK:clef=alto\nF", json!([66, 65, 66, 66])),
        ("K:C\n\"Am\"!trill!~A{gf}.B y uC % D\nw: a b c\n[CEG] z |E & CC|D", json!([69, 71, 60, 67, 64, 62])),
        ("V:S\nV:B\nK:C\n[V:S]cd|\n[V:B][K:D]CD|\nV:S\nf", json!([72, 74, 77])),
    ];
    let tunes = read_abc_book(cases.iter().map(|case| case.0.into()));
    assert_eq!(tunes.len(), cases.len());
    for (tune, (text, pitches)) in tunes.iter().zip(cases) {
        assert_eq!(tune["pitches"], pitches, "{text}");
    }
}

#[test]
fn abc_lengths_follow_ties_tuplets_and_broken_rhythm() {
    let cases: [(&str, &[f64]); 9] = [
        ("K:C\nA A2 A/ A// A3/2", &[12.0, 24.0, 6.0, 3.0, 18.0]),
        ("M:2/4\nK:C\nA [M:4/4] A [L:1/4] A", &[6.0, 6.0, 24.0]),
        ("K:C\nA>B A<B A>>B A{g}>z B", &[18.0, 6.0, 6.0, 18.0, 21.0, 3.0, 18.0, 12.0]),
        ("K:C\nA2-|A-A B-c", &[48.0, 12.0, 12.0]),
        ("K:C\n(3ABc d (2AB", &[8.0, 8.0, 8.0, 12.0, 18.0, 18.0]),
        ("K:C\n(3:2:2A2B c", &[16.0, 8.0, 12.0]),
        ("M:6/8\nK:C\n(5::1A5 B", &[36.0, 12.0]),
        ("K:C\n[C2E]3 [CE]-[CE]", &[72.0, 24.0]),
        ("K:C\n|:A-|1AB:|2AC|]", &[24.0, 12.0, 24.0, 12.0]),
    ];
    for (tune, (text, ninety_sixths)) in read_abc_book(cases.iter().map(|case| case.0.into())).iter().zip(cases) {
        let expected: Value = ninety_sixths.iter().map(|length| length / 96.0).collect();
        assert_json_close(&json!({ text: tune["durations"] }), &json!({ text: expected }), 1e-5);
    }
}

#[test]
fn abc_repeats_endings_and_parts_are_expanded() {
    let cases = [
        ("K:C\nC|:D:|E", "CDDE"),
        ("K:C\nC||D:|E||F:|", "CDCDEFF"),
        ("K:C\n|:C::D:||:E:|:F:|", "CCDDEEFF"),
        ("K:C\n|::C::|", "CCC"),
        ("K:C\n|:C|1D:|2E||F", "CDCEF"),
        ("K:C\n|:C [1,3D:| [2E:| [4F|]", "CDCECDCF"),
        ("K:C\n|:C|1-2D:|3E|:F:|", "CDCDCEFF"),
        ("P:(AB)2.A\nK:C\nG\nP:A\nC:|\nP:B\nD", "GCCDCCDCC"),
        ("P:A3\nK:C\nP:A\nC|[1D:|[2E:|[3F|]", "CDCECF"),
        ("P:Play twice\nK:C\nCD", "CD"),
    ];
    for (tune, (text, expected)) in read_abc_book(cases.iter().map(|case| case.0.into())).iter().zip(cases) {
        let letters: String =
            to_numbers(&tune["pitches"]).iter().map(|&pitch| b"C D EF G"[pitch as usize - 60] as char).collect();
        assert_eq!(letters, expected, "{text}");
    }
}

#[test]
fn invalid_tune_reports_line_number_and_valid_tunes_are_read() {
    let text =
        "L:1/4\n\nX:1\nT:Odd key\nK:Q\nABC\n\nX:2\nT:Good\nK:C\nABC\n\nFree text.\nX:3\nT:Prose\nK:C\nnot music\n";
    for text in [text.to_owned(), text.replace('\n', "\r\n"), text.replace('\n', "\r")] {
        let tunes = run_notes_command("a.abc", text, &[])
            .assert_exit(1, &["line 5 (`Odd key`)", "line 17 (`Prose`)"])
            .parse_json_lines();
        assert_eq!((tunes.len(), &tunes[0]["durations"]), (1, &json!([0.25, 0.25, 0.25])));
    }
    let table = "name;melody;duration\na;c-x;1-1\nb;c-d;1\nc;C#-Eb-h;0,5-1/4-1\n";
    let tunes = run_notes_command("a.csv", table, &[])
        .assert_exit(1, &["line 2", "`x`", "line 3", "note count 2 differs from duration count 1"])
        .parse_json_lines();
    assert_eq!((&tunes[0]["pitches"], &tunes[0]["durations"]), (&json!([1, 3, 11]), &json!([0.5, 0.25, 1.0])));
    let lines = "{\"pitches\":[60,-2]}\n{\"pitches\":[60,62],\"durations\":[1,1e-1]}\n{\"melody\":\"bb3 b3\"}\n";
    let tunes = run_notes_command("a.jsonl", lines, &[]).assert_exit(1, &["line 1", "`-2`"]).parse_json_lines();
    assert_eq!((&tunes[0]["name"], &tunes[1]["pitches"]), (&json!("a 2"), &json!([58, 59])));
    run_notes_command("a.csv", "name,melodie\na,c-d\n", &[]).assert_exit(2, &["did you mean `melodie`"]);
}

#[test]
fn note_count_and_expansion_limits_are_enforced() {
    let build_abc_tune = |note_count: usize| format!("X:1\nK:C\n{}", "A".repeat(note_count));
    assert_eq!(
        to_numbers(
            &run_notes_command("a.abc", build_abc_tune(10_000), &[]).assert_success().parse_json_lines()[0]["pitches"]
        )
        .len(),
        10_000
    );
    run_notes_command("a.abc", build_abc_tune(10_001), &[]).assert_exit(2, &["more than 10000 notes"]);
    run_notes_command("a.abc", build_abc_tune(1_000_000), &[]).assert_exit(2, &["line 3", "more than 10000 notes"]);
    run_notes_command("a.abc", build_abc_tune(5_001) + ":|", &[]).assert_exit(2, &["more than 10000 notes"]);
    run_notes_command("a.csv", format!("name,melody\na,{}c", "c-".repeat(10_000)), &[])
        .assert_exit(2, &["more than 10000 notes"]);
    run_notes_command("a.abc", "X:1\nP:(((A99)99)99)99\nK:C\nP:A\nC", &[]).assert_exit(2, &["more than 256 parts"]);
    run_notes_command("a.abc", "X:1\nP:A30\nK:C\nP:A\nzzzzC::::|", &[]).assert_exit(2, &["more than 32 times"]);
    run_notes_command("a.abc", format!("X:1\nK:C\nC{}|", ":".repeat(16)), &[]).assert_exit(2, &["more than 16 times"]);
    run_notes_command("a.abc", "X:1\nK:C\nC|1-4000000000 D:|", &[]).assert_exit(2, &["1 to 16"]);
}

#[test]
fn random_abc_input_yields_one_record_or_error_per_tune() {
    let tokens: Vec<&str> =
        "A c' ^F _ z 2 / 0 99999999999 | || |: :| :: [1 |2 [1-3 [ ] (3 (9:9: - > << { } \" ! & \\ é \
                             [K:Gm] [K: [L:1/4] [M:0/0] [V:2] [V:1] [P:A] [P:B] [CE] , : A B d e f g | |"
            .split(' ')
            .collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut text = String::new();
    for _ in 0..20_000 {
        let order: String =
            (0..rng.usize(..6)).map(|_| rng.choice("AB()29".chars().collect::<Vec<_>>()).unwrap()).collect();
        let music: String = (0..rng.usize(..25)).map(|_| tokens[rng.usize(..tokens.len())]).collect();
        text += &format!("X:1\nP:{order}\nK:C\n{music}\n");
    }
    let run = run_notes_command("a.abc", text, &[]).assert_exit(1, &[]);
    assert_eq!(run.stdout.lines().count() + run.stderr.lines().count(), 20_000);
}

fn get_pitches(run: common::CommandOutput) -> Value {
    run.parse_json_lines().iter().map(|tune| tune["pitches"].clone()).collect()
}

#[test]
fn note_h_enables_german_naming_for_entire_table() {
    let build_table = |last_melody: &str| format!("name,melody\na,b-B4-bb-b#\nb,Fis-es-as-des\nc,{last_melody}\n");
    assert_eq!(
        get_pitches(run_notes_command("a.csv", build_table("c"), &[]).assert_success()),
        json!([[11, 71, 10, 0], [6, 3, 8, 1], [0]])
    );
    assert_eq!(
        get_pitches(run_notes_command("a.csv", build_table("H3"), &[]).assert_success()),
        json!([[10, 70, 10, 0], [6, 3, 8, 1], [59]])
    );
    assert_eq!(get_pitches(run_notes_command("a.csv", build_table("hum"), &[]).assert_exit(1, &["`hum`"]))[0][0], 11);
}

#[test]
fn undeclared_abc_symbols_are_ignored_and_prose_is_rejected() {
    let all_symbols: String = ('h'..='w').map(|symbol| format!("{symbol}C {symbol}d|")).collect();
    let tunes = read_abc_book(
        [all_symbols, "hn^C [iEjG] wuz m!trill!D|".into()].into_iter().map(|music| format!("K:C\n{music}")),
    );
    assert_eq!(json!([tunes[0]["pitches"], tunes[1]["pitches"]]), json!([([60, 74].repeat(16)), [61, 67, 62]]));
    for prose in ["CD| fine", "CD| repeat twice", "the end", "CD| then da capo"] {
        run_notes_command("a.abc", format!("X:1\nK:C\n{prose}\n"), &[]).assert_exit(2, &["is not valid ABC notation"]);
    }
}

#[test]
fn running_status_persists_across_meta_and_system_events() {
    for interposed_event in [&b"\xff\x05\x02la"[..], b"\xff\x51\x03\x07\xa1\x20", b"\xf0\x02\x7e\xf7"] {
        let events = [b"\0\x90\x3c\x40\x60\x3c\0\0", interposed_event, b"\0\x3e\x40\x60\x3e\0\0\xff\x2f\0"].concat();
        let file = [&b"MThd\0\0\0\x06\0\0\0\x01\0\x60MTrk\0\0\0"[..], &[events.len() as u8], &events].concat();
        assert_eq!(get_pitches(run_notes_command("a.kar", file, &[]).assert_success()), json!([[60, 62]]));
    }
}

#[test]
#[ignore = "needs ../shared"]
fn melody_regression_cases_are_parsed() {
    let run_command = |command, name| {
        let path = get_shared_path(&format!("cases/melody/{name}"));
        Sandbox::new().run_cli(&["melody", command, &path, "--format", "json"]).assert_success()
    };
    assert_eq!(run_command("distances", "german.csv").parse_json_lines()[0]["distances"][0][1], 0.0);
    assert_eq!(
        run_command("distances", "long-tunes.jsonl").parse_json_lines()[0]["distances"].as_array().unwrap().len(),
        2
    );
    assert_eq!(get_pitches(run_command("notes", "running_status_after_lyric.mid")), json!([[60, 62, 64, 65]]));
    assert_eq!(get_pitches(run_command("notes", "symbols.abc")), json!([[60, 62]]));
}

/// A track's name, 0-based channel and chords. Each chord lasts a quarter note.
type MidiTrackSpec<'a> = (&'a str, u8, &'a [&'a [u8]]);

fn build_midi_file(tracks: &[MidiTrackSpec]) -> Vec<u8> {
    let mut file = [&b"MThd\0\0\0\x06\0\x01\0"[..], &[tracks.len() as u8, 0, 96]].concat();
    for &(name, channel, chords) in tracks {
        let mut events = [&[0, 0xff, 3, name.len() as u8], name.as_bytes()].concat();
        for (index, chord) in chords.iter().enumerate() {
            // Release each note 6 ticks early to simulate articulation.
            for (delta_ticks, velocity) in [(if index == 0 { 0 } else { 6 }, 80), (90, 0)] {
                for (note_index, &key) in chord.iter().enumerate() {
                    events.extend([if note_index == 0 { delta_ticks } else { 0 }, 0x90 | channel, key, velocity]);
                }
            }
        }
        events.extend([0, 0xff, 0x2f, 0]);
        file.extend([&b"MTrk"[..], &(events.len() as u32).to_be_bytes(), &events].concat());
    }
    file
}

#[test]
fn midi_part_is_selected_by_heuristic_or_flag() {
    let file = build_midi_file(&[
        ("Drums", 9, &[&[80], &[81], &[82]]),
        ("Piano", 0, &[&[60, 64, 67], &[62, 65, 69], &[64, 67, 71]]),
        ("Flute", 1, &[&[64], &[66], &[68]]),
        ("Cello", 2, &[&[36], &[38], &[40]]),
    ]);
    let read_tune =
        |flags: &[&str]| run_notes_command("a.mid", &file, flags).assert_success().parse_json_lines().remove(0);
    assert_eq!(read_tune(&[])["pitches"], json!([64, 66, 68]));
    assert_eq!(read_tune(&[])["durations"][1], 0.25);
    assert_eq!(read_tune(&["--track", "piano"])["pitches"], json!([67, 69, 71]));
    assert_eq!(read_tune(&["--track", "4"])["pitches"], json!([36, 38, 40]));
    assert_eq!(read_tune(&["--channel", "10"])["pitches"], json!([80, 81, 82]));
    run_notes_command("a.mid", &file, &["--track", "Harp"]).assert_exit(2, &["track 3 `Flute` on channel 2"]);
    let vocal_file = build_midi_file(&[("Flute", 0, &[&[76], &[78]]), ("Lead vocal", 1, &[&[55], &[57]])]);
    assert_eq!(
        run_notes_command("a.mid", vocal_file, &[]).assert_success().parse_json_lines()[0]["pitches"],
        json!([55, 57])
    );
}

#[test]
fn truncated_midi_file_is_rejected() {
    let file = build_midi_file(&[("Piano", 0, &[&[60, 64], &[62, 65]]), ("Flute", 1, &[&[64], &[66], &[68]])]);
    let sandbox = Sandbox::new();
    // Skip the length that removes only the last byte, because that file is still parsed completely.
    for length in (0..file.len() - 1).chain([file.len()]) {
        sandbox.write_file(format!("tunes/{length}.mid"), &file[..length]);
    }
    sandbox.write_file("tunes/cover.png", "");
    let run = sandbox.run_cli(&["melody", "notes", "tunes"]).assert_exit(1, &["corrupt MIDI file", "skipped 1 file"]);
    assert_eq!(run.stdout.lines().count(), 1, "{}", run.stdout);
}

#[test]
fn notes_csv_output_round_trips() {
    let printed = Sandbox::new()
        .run_cli(&["melody", "notes", &get_repo_path("examples/tunes.abc"), "--format", "csv"])
        .assert_success()
        .stdout;
    let read_notes = |file: &str| {
        let tunes = run_notes_command("a.csv", file, &[]).assert_success().parse_json_lines();
        tunes.iter().map(|tune| json!([tune["name"], tune["pitches"], tune["durations"]])).collect::<Vec<_>>()
    };
    assert_eq!(
        read_notes(&printed),
        read_notes(&std::fs::read_to_string(get_repo_path("examples/melodies.csv")).unwrap())
    );
}

#[test]
#[ignore = "needs ../shared"]
fn nottingham_corpus_matches_abc2midi() {
    let read_notes = |path: &str| {
        Sandbox::new()
            .run_cli(&["melody", "notes", &get_shared_path(path), "--format", "json"])
            .assert_success()
            .parse_json_lines()
    };
    let lines = std::fs::read_to_string(get_shared_path("data/melody/nottingham-notes.jsonl")).unwrap();
    let expected: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let tunes = read_notes("data/melody/nottingham");
    assert_eq!(tunes.len(), 1034);
    let unflagged: Vec<_> =
        tunes.iter().zip(&expected).filter(|(_, expected)| expected["flags"] == json!([])).collect();
    assert_eq!(unflagged.len(), 557);
    let mut differences = Vec::new();
    for (tune, expected) in unflagged {
        assert_eq!(tune["pitches"], expected["pitches"], "{}", expected["title"]);
        let pairs = to_numbers(&tune["durations"]).into_iter().zip(to_numbers(&expected["durations"]));
        differences.extend(
            pairs
                .filter(|(left, right)| (left - right).abs() > 1e-5)
                .map(|pair| json!([expected["file"], expected["x"], pair])),
        );
    }
    // In `G4-|[1G2 Bc:|[2G2`, the reference omits the tied whole note on the second pass.
    assert_eq!(differences, [json!(["reelsh-l.abc", 53, [1.5, 0.5]])]);

    let files = read_notes("data/melody/midi");
    assert_eq!(files.len(), 30);
    for tune in files {
        let (book, number) = tune["name"].as_str().unwrap().trim_end_matches("-chords").rsplit_once('-').unwrap();
        let is_matching_tune = |expected: &&Value| {
            expected["file"] == format!("{book}.abc") && expected["x"] == number.parse::<u64>().unwrap()
        };
        let expected = expected.iter().find(is_matching_tune).unwrap();
        assert_eq!(tune["pitches"], expected["pitches"], "{tune}");
        assert_json_close(&tune["durations"], &expected["durations"], 1e-5);
    }
}
