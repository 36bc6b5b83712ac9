//! Detects the text of HTTP error pages.

use super::plain_text::contains_any;

/// Maximum length of an error page that was saved as plain text.
pub const MAX_ERROR_PAGE_BYTES: usize = 500;

/// Lowercase error phrases that can also occur in lyrics.
const AMBIGUOUS_PHRASES: &[&str] = &[
    "not found",
    "forbidden",
    "access denied",
    "unauthorized",
    "bad request",
    "bad gateway",
    "gateway timeout",
    "gateway time-out",
    "service unavailable",
    "service temporarily unavailable",
    "too many requests",
    "just a moment",
    "attention required",
    "something went wrong",
    "error",
    "captcha",
    "security check",
    "request for access",
    "oops",
];

/// Lowercase phrases that are specific to server and browser errors.
const ERROR_MESSAGES: &[&str] = &[
    "page not found",
    "internal server error",
    "requested url",
    "enable javascript",
    "checking your browser",
    "verify you are human",
    "verify that you are human",
    "are you a robot",
    "unusual traffic",
    "unusual activity from your",
    "permission to access",
    "rate limit exceeded",
    "site can't be reached",
    "site can’t be reached",
    "page you requested",
    "page you are looking for",
    "page you're looking for",
    "page could not be found",
    "page cannot be found",
    "page does not exist",
    "cloudflare",
    "página não encontrada",
    "página no encontrada",
    "page introuvable",
    "page non trouvée",
    "seite nicht gefunden",
    "pagina non trovata",
    "страница не найдена",
    "页面不存在",
];

const HTTP_STATUS_CODES: &[&str] = &["400", "401", "403", "404", "410", "429", "500", "502", "503", "504"];

fn has_status_code(text: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric()).any(|word| HTTP_STATUS_CODES.contains(&word))
}

/// Whether the title or heading of a web page indicates an error.
pub fn is_error_title(title: &str) -> bool {
    let title = title.to_lowercase();
    let first_segment =
        title.split(['|', '-', '!', '–', ':']).next().unwrap_or_default().trim_matches([' ', '.', '\n', '…']);
    contains_any(&title, ERROR_MESSAGES)
        || has_status_code(&title) && contains_any(&title, AMBIGUOUS_PHRASES)
        || AMBIGUOUS_PHRASES.contains(&first_segment)
        || HTTP_STATUS_CODES.contains(&first_segment)
}

/// Whether a short plain text is an error message.
pub fn is_error_text(text: &str) -> bool {
    let line_count = text.lines().filter(|line| !line.is_empty()).count();
    if line_count > 8 {
        return false;
    }
    let text = text.to_lowercase();
    let first_line = text.lines().next().unwrap_or_default();
    let trimmed = text.trim_matches(|c: char| !c.is_alphanumeric());
    // One phrase is not sufficient in a text of more than 3 lines, unless it is the first line.
    let message_count = ERROR_MESSAGES.iter().filter(|message| text.contains(*message)).count();
    message_count > usize::from(line_count > 3)
        || ERROR_MESSAGES.contains(&first_line)
        || message_count > 0
            && (has_status_code(&text) || AMBIGUOUS_PHRASES.iter().any(|phrase| first_line.starts_with(phrase)))
        || has_status_code(first_line) && contains_any(&text, AMBIGUOUS_PHRASES)
        || trimmed.contains(' ') && AMBIGUOUS_PHRASES.contains(&trimmed)
}
