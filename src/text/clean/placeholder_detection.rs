//! Detects texts that contain no lyrics: placeholders, instrumental notices and error pages.

use super::characters;
use crate::Reason;
use crate::text::formats::error_pages;
use crate::text::formats::plain_text::{contains_any, get_prefix};

/// Text longer than this is never classified as a placeholder or an instrumental notice.
const MAX_PLACEHOLDER_BYTES: usize = 400;
const MAX_PLACEHOLDER_LINE_COUNT: usize = 4;

/// Phrases of instrumental notices. All tables in this file are lowercase.
const INSTRUMENTAL_PHRASES: &[&str] = &[
    "is an instrumental",
    "is instrumental",
    "instrumental track",
    "instrumental song",
    "instrumental piece",
    "instrumental only",
    "instrumental version",
    "instrumental - ",
    "instrumental, no",
    "instrumental (no",
    "purely instrumental",
    "música instrumental",
    "canción instrumental",
    "é instrumental",
    "es instrumental",
    "morceau instrumental",
    "instrumentalstück",
    "brano strumentale",
    "инструментал",
    "纯音乐",
    "純音樂",
    "没有填词",
    "インストゥルメンタル",
    "연주곡",
];

/// A placeholder contains one of these keywords and one of `UNAVAILABLE_PHRASES`.
const LYRICS_KEYWORDS: &[&str] =
    &["lyric", "letra", "paroles", "songtext", "liedtext", "testo", "текст", "歌词", "歌詞", "가사"];

/// Phrases stating that the lyrics are unavailable.
const UNAVAILABLE_PHRASES: &[&str] = &[
    "not available",
    "n't available",
    "unavailable",
    "not yet",
    "not licensed",
    "not authorized",
    "not authorised",
    "not found",
    "no lyrics available",
    "no lyrics found",
    "no lyrics yet",
    "no lyrics for",
    "have no lyrics",
    "has no lyrics",
    "are no lyrics",
    "yet to be",
    "coming soon",
    "check back",
    "not have the lyrics",
    "n't have the lyrics",
    "not have lyrics",
    "n't have lyrics",
    "n't have these",
    "n't find the lyrics",
    "not find the lyrics",
    "n't find lyrics",
    "not find lyrics",
    "not be found",
    "be the first",
    "add the lyrics",
    "add lyrics",
    "been removed",
    "removed at",
    "removed due",
    "removed by",
    "licensing",
    "restricted",
    "not been",
    "n't been",
    "will be available",
    "will be added",
    "missing",
    "pending",
    "unable to",
    "cannot be",
    "não disponível",
    "indisponível",
    "não encontrada",
    "não temos",
    "no disponible",
    "no está disponible",
    "no encontrada",
    "no tenemos",
    "pas disponible",
    "non disponible",
    "indisponible",
    "introuvable",
    "nicht verfügbar",
    "kein songtext",
    "nicht gefunden",
    "non disponibile",
    "не найден",
    "отсутствует",
    "недоступен",
    "暂无",
    "暫無",
    "ありません",
    "見つかりません",
    "없습니다",
    "준비",
];

/// Placeholders that must match the entire text.
const EXACT_PLACEHOLDERS: &[&str] = &[
    "n/a",
    "na",
    "nan",
    "null",
    "none",
    "nil",
    "tbd",
    "tba",
    "todo",
    "unknown",
    "undefined",
    "no lyrics",
    "lyrics",
    "not available",
    "unavailable",
    "not found",
    "coming soon",
    "unreleased",
    "lyrics here",
    "lyrics go here",
    "insert lyrics here",
    "no text",
    "sem letra",
    "sin letra",
];

/// Returns the `Reason` if `cleaned_text`, the cleaner's output for `raw_text`, contains no lyrics.
pub fn detect_missing_lyrics(raw_text: &str, cleaned_text: &str) -> Option<Reason> {
    if cleaned_text.len() > error_pages::MAX_ERROR_PAGE_BYTES {
        return None;
    }
    if error_pages::is_error_text(cleaned_text) {
        return Some(Reason::ErrorPage);
    }
    if !cleaned_text.is_empty() {
        let is_short = cleaned_text.len() <= MAX_PLACEHOLDER_BYTES
            && cleaned_text.lines().filter(|line| !line.is_empty()).count() <= MAX_PLACEHOLDER_LINE_COUNT;
        return is_short.then(|| classify_placeholder(&cleaned_text.to_lowercase())).flatten();
    }
    let raw_text = characters::trim_invisible(raw_text);
    let prefix = get_prefix(raw_text, 8 * MAX_PLACEHOLDER_BYTES).to_lowercase();
    Some(match classify_placeholder(&prefix) {
        _ if raw_text.is_empty() => Reason::Empty,
        _ if contains_any(&prefix, &["instrumental", "strumentale", "(inst"]) => Reason::Instrumental,
        reason => reason.unwrap_or(Reason::NoUsableWords),
    })
}

fn classify_placeholder(text: &str) -> Option<Reason> {
    let trimmed = text.trim_matches(|c: char| !c.is_alphanumeric());
    if contains_any(text, INSTRUMENTAL_PHRASES) || trimmed == "instrumental" {
        Some(Reason::Instrumental)
    } else if contains_any(text, LYRICS_KEYWORDS) && contains_any(text, UNAVAILABLE_PHRASES)
        || EXACT_PLACEHOLDERS.contains(&trimmed)
        || trimmed.starts_with("lorem ipsum")
    {
        Some(Reason::Placeholder)
    } else {
        None
    }
}
