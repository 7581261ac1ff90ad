//! JSON as Gson's lenient reader takes it, which is how GraphWalker reads its files.
//!
//! Besides JSON, that is: comments after `//` or `#` or within `/* */`; names and strings in single quotes or in none;
//! `=` or `=>` for `:`; `;` for `,`; and items left out of a list. No JSON library accepts all of these.

use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::base::source::{Escape, SourceFile, Span, Text};

/// Servers put this before JSON so that no browser runs it.
const GUARD_PREFIX: &str = ")]}'\n";

pub struct Json {
    pub value: Value,
    pub span: Span,
}

pub enum Value {
    Null,
    /// A string, or a number or a boolean as its text. Gson gives whichever of them a field wants.
    Scalar(Text),
    List(Vec<Json>),
    /// A name may be repeated.
    Object(Vec<(String, Json)>),
}

pub fn parse(file: &Arc<SourceFile>) -> Result<Json> {
    let mut reader = Reader { file, rest: &file.text };
    reader.accept(GUARD_PREFIX)?;
    let whole = reader.value(0)?;
    reader.skip_blanks()?;
    if reader.rest.is_empty() { Ok(whole) } else { Err(reader.invalid("expected the end of the file")) }
}

struct Reader<'a> {
    file: &'a Arc<SourceFile>,
    rest: &'a str,
}

impl Reader<'_> {
    fn position(&self) -> usize {
        self.file.text.len() - self.rest.len()
    }

    fn since(&self, start: usize) -> Span {
        self.file.span(start..self.position())
    }

    fn invalid(&self, cause: &str) -> Error {
        let cause = if self.rest.is_empty() { "the file ends too early" } else { cause };
        Error::at(&self.file.span(self.position()..self.position() + 1), format!("this is not valid JSON: {cause}"))
    }

    fn skip_blanks(&mut self) -> Result<()> {
        loop {
            self.rest = self.rest.trim_start();
            if self.rest.starts_with("//") || self.rest.starts_with('#') {
                self.rest = self.rest.split_once('\n').map_or("", |(_, after)| after);
            } else if let Some(comment) = self.rest.strip_prefix("/*") {
                self.rest = comment.split_once("*/").ok_or_else(|| self.invalid("this comment is never closed"))?.1;
            } else {
                return Ok(());
            }
        }
    }

    fn accept(&mut self, mark: &str) -> Result<bool> {
        self.skip_blanks()?;
        let after = self.rest.strip_prefix(mark);
        self.rest = after.unwrap_or(self.rest);
        Ok(after.is_some())
    }

    fn accept_separator(&mut self) -> Result<bool> {
        Ok(self.accept(",")? || self.accept(";")?)
    }

    fn value(&mut self, depth: usize) -> Result<Json> {
        self.skip_blanks()?;
        if depth > limits::NESTING {
            return Err(self.invalid(&format!("it is nested too deeply: the limit is {} levels", limits::NESTING)));
        }
        let start = self.position();
        let value = if self.accept("[")? {
            Value::List(self.items("]", |reader| reader.value(depth + 1))?)
        } else if self.accept("{")? {
            Value::Object(self.items("}", |reader| reader.member(depth + 1))?)
        } else {
            let mut text = self.text("expected a value")?;
            match self.file.text[start..self.position()].to_ascii_lowercase().as_str() {
                "null" => Value::Null,
                truth @ ("true" | "false") => {
                    text.value = truth.to_owned();
                    Value::Scalar(text)
                }
                _ => Value::Scalar(text),
            }
        };
        Ok(Json { value, span: self.since(start) })
    }

    /// The items up to `close`. One that is left out between two separators is skipped.
    fn items<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.accept(close)? {
            if self.accept_separator()? {
                continue;
            }
            items.push(item(self)?);
            if !self.accept_separator()? && !self.rest.starts_with(close) {
                return Err(self.invalid(&format!("expected `,` or `{close}`")));
            }
        }
        Ok(items)
    }

    fn member(&mut self, depth: usize) -> Result<(String, Json)> {
        let name = self.text("expected a name")?.value;
        if !(self.accept(":")? || self.accept("=>")? || self.accept("=")?) {
            return Err(self.invalid("expected `:`"));
        }
        Ok((name, self.value(depth)?))
    }

    fn text(&mut self, expected: &str) -> Result<Text> {
        if let Some(quote) = self.rest.chars().next().filter(|first| matches!(first, '"' | '\'')) {
            return self.quoted(quote);
        }
        let start = self.position();
        self.rest = self.rest.trim_start_matches(|next: char| !next.is_whitespace() && !"/\\;#={}[]:,".contains(next));
        if self.position() == start { Err(self.invalid(expected)) } else { Ok(Text::verbatim(self.since(start))) }
    }

    fn quoted(&mut self, quote: char) -> Result<Text> {
        let opening = self.rest;
        self.rest = &self.rest[1..];
        let start = self.position();
        let mut value = String::new();
        while !self.rest.starts_with(quote) {
            let Some(next) = self.rest.chars().next() else {
                self.rest = opening;
                return Err(self.invalid("this quote is never closed"));
            };
            let (character, length) = match next {
                '\\' | '\n' => unescaped(self.rest).ok_or_else(|| self.invalid("this is no escape"))?,
                _ => (Some(next), next.len_utf8()),
            };
            value.extend(character);
            self.rest = &self.rest[length..];
        }
        let span = self.since(start);
        self.rest = &self.rest[1..];
        Ok(Text::decoded(&value, span, |raw| {
            let (character, raw_bytes) = unescaped(raw)?;
            Some(Escape { raw_bytes, gives_character: character.is_some() })
        }))
    }
}

/// What the escape at the start of `raw` stands for, and its length.
fn unescaped(raw: &str) -> Option<(Option<char>, usize)> {
    let length = match raw.as_bytes() {
        // GraphWalker joins a file's lines before it reads them.
        [b'\n', ..] => return Some((None, 1)),
        [b'\\', itself @ (b'\'' | b'\n'), ..] => return Some((Some(char::from(*itself)), 2)),
        // The first half of a surrogate pair, which makes one character with the second.
        [b'\\', b'u', b'd' | b'D', b'8' | b'9' | b'a' | b'b' | b'A' | b'B', ..] => 12,
        [b'\\', b'u', ..] => 6,
        [b'\\', ..] => 2,
        _ => return None,
    };
    Some((Some(serde_json::from_str(&format!("\"{}\"", raw.get(..length)?)).ok()?), length))
}
