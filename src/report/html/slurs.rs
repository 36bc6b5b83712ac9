//! Masks slurs in a rendered page.

use std::sync::LazyLock;

use foldhash::HashSet;

static SLURS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    include_str!("slurs.txt").lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace).collect()
});

/// Replaces all but the first letter of each slur in a rendered page with `*`; the top words of a genre can include
/// slurs. No tag, attribute or style name is a slur, so the markup is unaffected.
pub fn mask_slurs(page: &str) -> String {
    let mut masked = String::with_capacity(page.len());
    for segment in page.split_inclusive(|c: char| !c.is_alphabetic()) {
        let word = segment.trim_end_matches(|c: char| !c.is_alphabetic());
        if word.len() > 2 && is_slur(word) {
            masked.extend(word.chars().enumerate().map(|(index, c)| if index == 0 { c } else { '*' }));
            masked.push_str(&segment[word.len()..]);
        } else {
            masked.push_str(segment);
        }
    }
    masked
}

fn is_slur(word: &str) -> bool {
    let letters: Vec<char> = word.to_lowercase().chars().collect();
    // Collapse each run of 3 or more identical letters to 1 or 2 letters.
    [1, 2].into_iter().any(|run_length| {
        let runs = letters.chunk_by(|left, right| left == right);
        let collapsed: String = runs.flat_map(|run| if run.len() > 2 { &run[..run_length] } else { run }).collect();
        SLURS.contains(&*collapsed) || SLURS.contains(collapsed.trim_end_matches(['s', 'z']))
    })
}
