//! `lyricknn._native`: bindings that take plain values and return columns. The Python package builds its public API on
//! them.

mod albums;
mod arguments;
mod errors;
mod explain;
mod fetch;
mod genre;
mod jobs;
mod mood;
mod similar;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;

#[pyfunction]
fn run_cli(py: Python<'_>, library_path: PathBuf, arguments: Vec<OsString>) -> u8 {
    py.detach(|| lyricknn::cli::run_embedded(library_path, arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::albums::{Track, plan_albums, score_tracks};
    #[pymodule_export]
    use super::explain::{explain_songs, render_explanation_html};
    #[pymodule_export]
    use super::fetch::fetch_lyrics;
    #[pymodule_export]
    use super::genre::{Model, normalise_genre_name};
    #[pymodule_export]
    use super::mood::predict_moods;
    #[pymodule_export]
    use super::run_cli;
    #[pymodule_export]
    use super::similar::SimilarityIndex;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
