//! The record of how a result was computed, so that the run can be repeated.

use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::classification_metrics::{TextTable, make_header};
use crate::dataset::LabelledDataset;

#[derive(Serialize)]
pub struct Provenance {
    pub version: &'static str,
    /// The command line, without the program name.
    pub arguments: Vec<String>,
    /// `None` if no model is trained.
    pub seed: Option<u64>,
    /// An object of the effective settings, including defaults.
    pub settings: Value,
    /// The hash of the training or cross-validation songs.
    pub data_sha256: Option<String>,
    pub test_data_sha256: Option<String>,
    /// The hash of an already trained model.
    pub model_sha256: Option<String>,
}

impl Provenance {
    /// Records the version and the arguments of this process.
    pub fn new(settings: Value) -> Self {
        Self {
            version: env!("CARGO_PKG_VERSION"),
            arguments: std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into()).collect(),
            seed: None,
            settings,
            data_sha256: None,
            test_data_sha256: None,
            model_sha256: None,
        }
    }

    /// Returns one row for each value that is set.
    pub fn build_table(&self) -> TextTable {
        let arguments: Vec<String> = self.arguments.iter().map(|argument| quote_shell_argument(argument)).collect();
        let settings = self.settings.as_object().into_iter().flatten();
        let rows = [
            ("version", Some(self.version.into())),
            ("command", Some(format!("lyricknn {}", arguments.join(" ")))),
            ("seed", self.seed.map(|seed| seed.to_string())),
        ];
        let hashes = [
            ("data SHA-256", &self.data_sha256),
            ("test SHA-256", &self.test_data_sha256),
            ("model SHA-256", &self.model_sha256),
        ];
        let rows = rows
            .into_iter()
            .chain(settings.map(|(name, value)| (name.as_str(), format_setting(value))))
            .chain(hashes.map(|(name, hash)| (name, hash.clone())));
        (make_header(&["item", "value"]), rows.filter_map(|(name, value)| Some(vec![name.into(), value?])).collect())
    }
}

/// Returns `None` for a setting that is null, false or empty.
fn format_setting(value: &Value) -> Option<String> {
    match value {
        Value::Null | Value::Bool(false) => None,
        Value::String(text) => Some(text.clone()),
        Value::Array(items) => items.iter().filter_map(format_setting).reduce(|list, item| format!("{list}, {item}")),
        _ => Some(value.to_string()),
    }
}

fn quote_shell_argument(argument: &str) -> String {
    let is_literal = |character: char| character.is_alphanumeric() || "-_.,/=:+".contains(character);
    if !argument.is_empty() && argument.chars().all(is_literal) {
        argument.into()
    } else {
        format!("'{}'", argument.replace('\'', r"'\''"))
    }
}

/// Hashes the content that a result depends on, in input order: each song's cleaned lyrics, artist, album, labels and
/// requested columns. File names and file formats do not affect it.
pub fn hash_dataset(dataset: &LabelledDataset) -> String {
    let mut hasher = Sha256::new();
    for row in 0..dataset.len() {
        let song = dataset.get_song(row);
        let labels: Vec<_> = dataset
            .get_soft_labels(row)
            .iter()
            .map(|&(genre, weight)| (&dataset.genres[genre as usize], weight))
            .collect();
        let columns: Vec<&String> = song.columns.iter().map(|(_, text)| text).collect();
        let metadata = (song.lyrics.len(), &song.artist, &song.album, labels, &song.numeric_features, columns);
        hasher.update(serde_json::to_vec(&metadata).expect("strings and numbers are serialisable"));
        hasher.update(&song.lyrics);
    }
    format_hex(&hasher.finalize())
}

pub fn hash_bytes(bytes: &[u8]) -> String {
    format_hex(&Sha256::digest(bytes))
}

fn format_hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn arguments_are_quoted_for_posix_shells() {
        let cases = [("--k=1,3", "--k=1,3"), ("", "''"), ("r&b songs", "'r&b songs'"), ("it's", r"'it'\''s'")];
        for (argument, expected) in cases {
            assert_eq!(super::quote_shell_argument(argument), expected);
        }
    }
}
