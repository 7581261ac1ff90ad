//! TOML files whose errors, and whose strings, keep their place.

use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::error::{Error, Result};
use super::source::{Escape, SourceFile, Span, Text};
use super::spanned::Spanned;
use super::suggest;

#[derive(Clone)]
pub struct TomlFile(pub Arc<SourceFile>);

impl TomlFile {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.0.text).map_err(|cause| {
            let span = self.0.span(cause.span().unwrap_or(0..0));
            // The parser may stumble only some way after the character that misled it.
            let (line, _) = span.first_line();
            in_plain_words(&span, cause.message()).maybe_help(line.chars().find_map(look_alike))
        })
    }

    pub fn span<T>(&self, value: &Spanned<T>) -> Span {
        self.0.span(value.span())
    }

    pub fn text(&self, string: &Spanned<String>) -> Text {
        self.text_at(string.get_ref(), string.span())
    }

    /// The string `value`, which stands in the file at `range`, quotes included.
    pub fn text_at(&self, value: &str, range: std::ops::Range<usize>) -> Text {
        let whole = self.0.span(range.clone());
        let raw = whole.text();
        let quotes = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quotes| raw.starts_with(quotes)).unwrap_or("");
        let dropped_break = raw[quotes.len()..].starts_with('\n');
        let inside = self.0.span(range.start + quotes.len() + usize::from(dropped_break)..range.end - quotes.len());
        let has_escapes = quotes.starts_with('"');
        Text::decoded(value, inside, |rest| escape(rest).filter(|_| has_escapes))
    }
}

fn escape(raw: &str) -> Option<Escape> {
    let after = raw.strip_prefix('\\')?;
    let raw_bytes = match after.chars().next()? {
        'x' => 4,
        'u' => 6,
        'U' => 10,
        blank if blank.is_whitespace() => {
            return Some(Escape { raw_bytes: raw.len() - after.trim_start().len(), gives_character: false });
        }
        _ => 2,
    };
    Some(Escape { raw_bytes, gives_character: true })
}

/// Rewords an error of serde's. Its message has the unknown key between backticks, and then each known one.
fn in_plain_words(span: &Span, message: &str) -> Error {
    let mut quoted = message.split('`').skip(1).step_by(2);
    match quoted.next() {
        Some(key) if message.starts_with("unknown field") => Error::unknown(span, "key", key, quoted),
        Some(value) if message.starts_with("unknown variant") => {
            Error::at(span, format!("unknown value `{value}`")).maybe_help(suggest::hint(value, quoted))
        }
        Some(key) if message.starts_with("missing field") => Error::at(span, format!("the key `{key}` is missing")),
        _ if message.contains("recurs") => Error::at(span, "this is nested too deeply"),
        _ => Error::at(span, without_type_names(message)),
    }
}

/// Replaces the names of Rust's types in an error of serde's with words that a user of TOML knows.
fn without_type_names(message: &str) -> String {
    let message = message.replace("a sequence", "a list").replace("a map", "a table");
    let Some((found, expected)) = message.rsplit_once("expected ") else { return message };
    let plainly = match expected {
        "f64" => "a number",
        "i32" | "i64" => "a whole number",
        "u32" | "u64" | "usize" => "a whole number, 0 or more",
        _ if expected.starts_with("a nonzero") => "a whole number, 1 or more",
        _ => expected,
    };
    format!("{found}expected {plainly}")
}

/// Help for a character that only looks like one of TOML's, as text from a web page or a word processor may have.
fn look_alike(character: char) -> Option<String> {
    let help = match character {
        '“' | '”' | '‘' | '’' | '„' => "this line has a typographic quote: TOML's are straight".to_owned(),
        blank if blank.is_whitespace() && !blank.is_ascii() => {
            format!("this line has U+{:04X}, which only looks like a space: type a plain one", u32::from(blank))
        }
        _ => return None,
    };
    Some(help)
}
