//! Tests Parquet codecs, types and limits.

use parquet::basic::{BrotliLevel, Compression, GzipLevel, ZstdLevel};
use parquet::data_type::{ByteArrayType, FixedLenByteArrayType, Int64Type};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;

use crate::common::tables::{
    assert_songs, build_custom_parquet, build_parquet_with_properties, get_field_values, run_words_on_file,
    write_column,
};

fn make_writer_properties(codec: Compression) -> WriterProperties {
    WriterProperties::builder().set_compression(codec).build()
}

#[test]
fn common_codecs_are_supported() {
    let codecs_with_levels = [
        Compression::GZIP(GzipLevel::default()),
        Compression::BROTLI(BrotliLevel::default()),
        Compression::ZSTD(ZstdLevel::default()),
    ];
    for codec in [Compression::SNAPPY, Compression::LZ4, Compression::LZ4_RAW].into_iter().chain(codecs_with_levels) {
        assert_songs(
            &run_words_on_file("s.parquet", build_parquet_with_properties(make_writer_properties(codec)), &[]),
            &codec.to_string(),
        );
    }
}

#[test]
fn timed_lines_are_grouped_by_file() {
    let fields = "required binary file (UTF8); required int64 start_ms; required binary text (UTF8);";
    let file = build_custom_parquet(fields, WriterProperties::default(), 2, |index, group| {
        write_column::<ByteArrayType>(group, &[["a", "b"][index]; 2].map(Into::into), None);
        write_column::<Int64Type>(group, &[0, 900], None);
        write_column::<ByteArrayType>(group, &["tin moon".into(), "row home".into()], None);
    });
    let run = run_words_on_file("s.parquet", file, &[]).assert_success();
    assert_eq!(
        [get_field_values(&run, "id"), get_field_values(&run, "words")],
        [["a", "b"], ["tin moon\nrow home"; 2]]
    );
}

#[test]
fn uuids_class_names_and_lists_with_nulls_are_read() {
    let fields = "required fixed_len_byte_array(16) id (UUID); required int64 label;
        required group lyrics (LIST) { repeated group list { optional binary element (UTF8); } }";
    let features = r#"{"info": {"features": {"label": {"names": ["Folk", "Pop"], "_type": "ClassLabel"}}}}"#;
    let metadata = vec![KeyValue::new("huggingface".into(), features.to_owned())];
    let file = build_custom_parquet(
        fields,
        WriterProperties::builder().set_key_value_metadata(Some(metadata)).build(),
        1,
        |_, group| {
            write_column::<FixedLenByteArrayType>(group, &[vec![0xfe; 16].into(), vec![0xff; 16].into()], None);
            write_column::<Int64Type>(group, &[1, -1], None);
            write_column::<ByteArrayType>(
                group,
                &["tin".into(), "moon".into(), "rust".into()],
                Some([&[2, 1, 2, 2], &[0, 1, 1, 0]]),
            );
        },
    );
    let run = run_words_on_file("s.parquet", file, &[]).assert_success();
    assert_eq!(
        get_field_values(&run, "id"),
        ["fefefefe-fefe-fefe-fefe-fefefefefefe", "ffffffff-ffff-ffff-ffff-ffffffffffff"]
    );
    assert_eq!(
        [get_field_values(&run, "label"), get_field_values(&run, "words")],
        [["Pop", ""], ["tin\nmoon", "rust"]]
    );
}

#[test]
fn unused_column_is_not_decoded() {
    let fields = "required binary audio; required binary lyrics (UTF8);";
    let file = build_custom_parquet(fields, make_writer_properties(Compression::SNAPPY), 1, |_, group| {
        write_column::<ByteArrayType>(group, &[vec![b'x'; 9 << 20].into(), "x".into()], None);
        write_column::<ByteArrayType>(group, &["tin moon".into(), "rust".into()], None);
    });
    assert_eq!(
        get_field_values(&run_words_on_file("s.parquet", &file, &[]).assert_success(), "words"),
        ["tin moon", "rust"]
    );
    let all_columns_run =
        run_words_on_file("s.parquet", &file, &["--keep-columns"]).assert_exit(1, &["row 1", "limit of 8 MB"]);
    assert_eq!(get_field_values(&all_columns_run, "words"), ["", "rust"]);
}

#[test]
fn oversized_page_fails_only_its_row_group() {
    let file = build_custom_parquet(
        "required binary lyrics (UTF8);",
        make_writer_properties(Compression::SNAPPY),
        3,
        |index, group| {
            let lyrics = if index == 1 { vec![0; 129 << 20] } else { b"tin moon".to_vec() };
            write_column::<ByteArrayType>(group, &[lyrics.into()], None);
        },
    );
    let run = run_words_on_file("s.parquet", file, &[]).assert_exit(1, &["row 2", "limit of 128 MB"]);
    assert_eq!(get_field_values(&run, "words"), ["tin moon", "", "tin moon"]);
}

#[test]
fn decimal_ids_keep_their_digits() {
    for (scale, expected) in [(0, ["101", "123456789012345678"]), (2, ["1.01", "1234567890123456.78"])] {
        let fields = format!("required int64 id (DECIMAL(18,{scale})); required binary lyrics (UTF8);");
        let file = build_custom_parquet(&fields, WriterProperties::default(), 1, |_, group| {
            write_column::<Int64Type>(group, &[101, 123_456_789_012_345_678], None);
            write_column::<ByteArrayType>(group, &["tin moon".into(), "rust".into()], None);
        });
        assert_eq!(get_field_values(&run_words_on_file("s.parquet", file, &[]).assert_success(), "id"), expected);
    }
}
