//! Tests that seeded corruption of every format causes errors, and never a panic or a hang.

use std::time::Duration;

use serde_json::json;

use crate::common::tables::{
    HEADER, SONGS, build_delimited_table, build_json_lines, build_json_objects, build_ods, build_parquet, build_xlsx,
    build_zip, compress_gzip, get_song_rows,
};
use crate::common::{CommandOutput, Sandbox, get_repo_path};

fn build_samples() -> Vec<(&'static str, Vec<u8>)> {
    let songs = build_json_objects();
    let documents = [
        json!({"songs": songs, "id": 1}),
        json!({"a": songs[0], "b": songs[1]}),
        json!({"columns": HEADER, "index": [0, 1, 2], "data": SONGS}),
        json!({"id": {"0": 1, "1": 2}, "lyrics": {"0": "tin", "1": "moon"}}),
        json!({"id": [1, 2], "lyrics": [["tin", null], "moon"]}),
        json!([{"row": songs[0]}, {"row": songs[1]}]),
        json!([{"start": 1, "text": "tin"}, {"start": 2, "text": "moon"}]),
    ];
    let mut samples = vec![
        ("csv", build_delimited_table(b',').into()),
        ("csv", build_delimited_table(b';').replace("\"\"", "\\\"").into()),
        ("tsv", "\"a\" \"lyrics\"\n\"1\" \"x\" \"['tin', \\\"caf\\xe9\\\"]\"\n".into()),
        ("txt", "__label__a,__label__b café __label__c\ntin __label__d\n".into()),
        ("txt", "# counts\n%tin,moon,café\nTRA,1,1:2,3:1\nTRB,2,2:4\n".into()),
        ("tsv", "start\tend\ttext\n0\t1.5\ttin moon\n0:02\t3\tcafé\n".into()),
        ("csv", "id,title,start,end,text\na,Tin,0,1,moon\n,,1m2s,,café\nb,Rust,3,4,moss\nb,Rust,0,1,gate\n".into()),
        ("xlsb", std::fs::read(get_repo_path("tests/fixtures/workbooks/songs.xlsb")).unwrap()),
        ("xml", super::playlists::ITUNES_LIBRARY.into()),
        ("m3u", "#EXTM3U\n#EXTINF:1 a=\"b\",Odile - Café\nfile://a%20b.mp3\n".into()),
        ("jsonl", build_json_lines().into()),
        ("csv.gz", compress_gzip(build_delimited_table(b','))),
        ("parquet", build_parquet()),
        ("xlsx", build_xlsx(&[("Songs", get_song_rows())], "")),
        ("ods", build_ods(&get_song_rows())),
        ("zip", build_zip(&[("a/s.csv", build_delimited_table(b',').as_bytes()), ("a/s.txt", b"tin moon")])),
    ];
    samples.extend(documents.iter().map(|document| ("json", document.to_string().into())));
    samples.push(("json", serde_json::to_vec_pretty(&documents[0]).unwrap()));
    samples
}

fn corrupt_bytes(bytes: &mut Vec<u8>, rng: &mut fastrand::Rng) {
    let offset = rng.usize(..=bytes.len());
    let end = bytes.len().min(offset + rng.usize(1..40));
    let special_byte = rng.choice(*b"\"\\,\n\r{}[]u:\0\xc3\xff ").unwrap();
    match rng.u8(..8) {
        0 => bytes.truncate(offset),
        1 => drop(bytes.drain(offset..end)),
        2 => drop(bytes.splice(offset..offset, bytes[offset..end].to_vec())),
        3 => bytes.insert(offset, special_byte),
        4 => bytes[offset..].iter_mut().take(1).for_each(|byte| *byte = rng.u8(..)),
        _ => bytes[offset..].iter_mut().take(1).for_each(|byte| *byte = special_byte),
    }
}

#[test]
fn corrupt_tables_never_panic() {
    const FILE_COUNT: usize = 3600;
    let (mut rng, sandbox, samples) = (fastrand::Rng::with_seed(9), Sandbox::new(), build_samples());
    let mut names = Vec::new();
    for (index, (extension, sample)) in samples.iter().cycle().take(FILE_COUNT).enumerate() {
        let mut bytes = sample.clone();
        (0..rng.usize(1..4)).for_each(|_| corrupt_bytes(&mut bytes, &mut rng));
        names.push(format!("{index}.{extension}"));
        sandbox.write_file(&names[index], bytes);
    }
    // Timed lines are joined only without `--keep-columns`.
    for (flags, min_record_count) in [(&["--keep-columns"][..], FILE_COUNT), (&[], FILE_COUNT / 2)] {
        let mut command = sandbox.build_command(&["words", "--format", "json"]);
        let run = CommandOutput::from_command(command.args(flags).args(&names).timeout(Duration::from_secs(300)));
        let panic = run.stderr.lines().find(|line| line.contains("panicked"));
        assert_eq!((run.exit_code, panic), (1, None));
        assert!(run.parse_json_lines().len() > min_record_count);
    }
}
