//! Renders a report in headless Chromium, for tests marked `#[ignore = "needs chromium"]`.

use std::path::Path;
use std::process::Command;

use regex::Regex;
use tempfile::TempDir;

const CHROMIUM_FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --dump-dom";

/// Returns the DOM that Chromium builds for `page`. Asserts that it has no scripts or external references.
#[track_caller]
pub fn render_in_browser(page: &Path) -> String {
    let page = page.canonicalize().unwrap();
    let profile = TempDir::new().unwrap();
    let run_browser = |program: &&str| {
        let mut browser = Command::new(program);
        browser.args(CHROMIUM_FLAGS.split(' ')).arg(format!("--user-data-dir={}", profile.path().display()));
        // Chromium's sandbox does not start as root.
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::uid(&profile.path().metadata().unwrap()) == 0 {
            browser.arg("--no-sandbox");
        }
        browser.arg(&page).output().ok()
    };
    let output =
        ["chromium", "chromium-browser", "google-chrome"].iter().find_map(run_browser).expect("no Chromium on PATH");
    let dom = String::from_utf8(output.stdout).unwrap();
    assert!(dom.contains("</main>"), "the DOM has no <main> element: {}", String::from_utf8_lossy(&output.stderr));
    assert_self_contained(&dom);
    dom
}

/// Asserts that `html` has a content security policy and no scripts or external references.
#[track_caller]
pub fn assert_self_contained(html: &str) {
    assert!(html.contains("default-src 'none'"), "the page has no content security policy");
    let active_content = Regex::new(concat!(
        r"(?i)<(script|link|img|image|iframe|object|embed|form|base|audio|video)\b",
        r##"|<\w+(\s+[\w:-]+(="[^"]*")?)*\s+(on\w+=|src\w*=|(xlink:)?href="[^#])"##,
        r"|<style>[^<]*(@import|url\([^#])",
    ));
    assert_eq!(
        active_content.unwrap().find(html).map(|first_match| first_match.as_str()),
        None,
        "the page has a script or an external reference"
    );
}
