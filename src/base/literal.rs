//! Parses list and object literals in table cells, in JSON, Python or R syntax.

use serde_json::Value;

/// Returns `None` if `cell` is not a list or object literal.
pub fn parse_collection_literal(cell: &str) -> Option<Value> {
    let array = cell.strip_prefix("array(").and_then(|rest| Some(&rest[..=rest.rfind(']')?]));
    let cell = array.or_else(|| strip_list_constructor(cell)).unwrap_or(cell);
    if !cell.starts_with(['[', '{', '(']) || !cell.ends_with([']', '}', ')']) {
        return None;
    }
    serde_json::from_str(cell).ok().or_else(|| serde_json::from_str(&convert_python_to_json(cell)?).ok())
}

/// Strips an R or Spark list constructor: `c("a", "b")` becomes `("a", "b")`.
pub fn strip_list_constructor(cell: &str) -> Option<&str> {
    let constructors = ["c", "list", "List", "WrappedArray", "ArraySeq"];
    constructors.iter().find_map(|name| cell.strip_prefix(name).filter(|rest| rest.starts_with('(')))
}

/// Whether `cell` starts like a list of strings or objects. False for a section header such as `[Intro]`.
#[cfg(feature = "input")]
pub fn has_list_prefix(cell: &str) -> bool {
    let list = cell.strip_prefix("array(").or_else(|| strip_list_constructor(cell)).unwrap_or(cell);
    ["['", "[\"", "[u'", "[[", "[{", "[]", "('", "(\""].iter().any(|prefix| list.starts_with(prefix))
}

/// Decodes a Python bytes literal such as `b'caf\xc3\xa9'`.
#[cfg(feature = "input")]
pub fn decode_python_bytes_literal(cell: &str) -> Option<String> {
    let mut chars = cell.strip_prefix('b')?.chars();
    let quote = chars.next().filter(|quote| ['\'', '"'].contains(quote))?;
    let bytes: Vec<u8> =
        parse_quoted_string(&mut chars, quote)?.chars().map(|c| u8::try_from(c).ok()).collect::<Option<_>>()?;
    chars.next().is_none().then(|| super::decode::decode_text(&bytes, None).into_owned())
}

/// Converts the `repr` of a Python list, tuple, set, dict or NumPy array to JSON. Returns `None` if `literal` contains
/// no string.
fn convert_python_to_json(literal: &str) -> Option<String> {
    let mut tokens: Vec<String> = Vec::new();
    let mut chars = literal.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\'' | '"' => tokens.push(Value::from(parse_quoted_string(&mut chars, c)?).to_string()),
            '[' | '(' => tokens.push("[".into()),
            ']' | ')' => tokens.push("]".into()),
            '{' | '}' | ':' => tokens.push(c.into()),
            _ if c == ',' || c.is_whitespace() => {}
            _ => {
                let mut bare_token = String::from(c);
                bare_token.extend(std::iter::from_fn(|| chars.next_if(|&c| c.is_alphanumeric() || ".-".contains(c))));
                match bare_token.as_str() {
                    "u" => {}
                    "None" | "nan" | "NA" => tokens.push("null".into()),
                    _ => tokens.push(bare_token),
                }
            }
        }
    }
    tokens.iter().any(|token| token.starts_with('"')).then(|| join_json_tokens(&tokens))
}

/// Consumes and unescapes `chars` up to the closing `quote`.
fn parse_quoted_string(chars: &mut impl Iterator<Item = char>, quote: char) -> Option<String> {
    let mut text = String::new();
    loop {
        match chars.next()? {
            c if c == quote => return Some(text),
            '\\' => text.push(parse_escape_sequence(chars)?),
            c => text.push(c),
        }
    }
}

/// Decodes the escape sequence that follows a backslash.
fn parse_escape_sequence(chars: &mut impl Iterator<Item = char>) -> Option<char> {
    let digit_count = match chars.next()? {
        'n' => return Some('\n'),
        'r' => return Some('\r'),
        't' => return Some('\t'),
        'x' => 2,
        'u' => 4,
        'U' => 8,
        other => return Some(other),
    };
    let code_point = u32::from_str_radix(&chars.take(digit_count).collect::<String>(), 16).ok()?;
    Some(char::from_u32(code_point).unwrap_or(char::REPLACEMENT_CHARACTER))
}

/// Joins `tokens` with commas, which NumPy omits. Braces without a colon are a set, and become an array.
fn join_json_tokens(tokens: &[String]) -> String {
    let is_set = tokens.iter().all(|token| token != ":");
    let mut json = String::new();
    for token in tokens {
        if !json.is_empty() && !json.ends_with(['[', '{', ':']) && !["]", "}", ":"].contains(&token.as_str()) {
            json.push(',');
        }
        json.push_str(match token.as_str() {
            "{" if is_set => "[",
            "}" if is_set => "]",
            other => other,
        });
    }
    json
}
