//! Tests `tag --fetch-lyrics` against a mock server on the loopback interface.
#![cfg(feature = "fetch")]

use super::*;
use crate::common::lrclib::{LrclibMock, build_record};

#[test]
fn lyrics_are_fetched_once_and_not_for_rejected_albums() {
    let library = TestLibrary::new();
    let mut records = Vec::new();
    for (index, title) in ["Dust", "Rain", "Porch", "Home"].into_iter().enumerate() {
        let frames =
            [("TPE1", "Ada Vale"), ("TALB", "Roads"), ("TIT2", title)].map(|(id, text)| (id, encode_text_frame(text)));
        library.add_file(&format!("{index}.mp3"), build_mp3(3, &frames));
        records.push(build_record("Ada Vale", title, None, &read_sample_lyrics("country", index)));
    }
    let mock = LrclibMock::start(records);
    let run_with_fetching = |arguments: &[&str]| {
        library.run_tag(&[&["--fetch-lyrics", "--lrclib-url", &mock.url], arguments].concat()).assert_success()
    };
    library.run_tag(&[]).assert_exit(0, &["found no lyrics for 1 album", "--fetch-lyrics"]);
    let before = library.read_files();
    assert_eq!(get_column(&run_with_fetching(&[]), "genre"), ["Country"; 4]);
    let request_count = mock.get_requests().len();
    run_with_fetching(&["--plan", "plan.csv"]);
    assert!(request_count > 0 && mock.get_requests().len() == request_count && library.read_files() == before);

    let plan = fs::read_to_string(library.0.get_path("plan.csv")).unwrap();
    library.0.write_file("plan.csv", plan.replacen(",Country,", ",,", 1));
    library.0.run_cli(&["tag", "--apply", "plan.csv"]).assert_success();
    fs::remove_dir_all(library.0.get_path(".cache")).unwrap();
    assert_eq!(get_column(&run_with_fetching(&["--write"]), "reason"), ["rejected"; 4]);
    assert_eq!(mock.get_requests().len(), request_count);
}
