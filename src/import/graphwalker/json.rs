//! GraphWalker's JSON. Keys that only steer its editor or its random walks are passed over.

use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::drawing::{Drawing, Edge, Element, Vertex};
use crate::base::OrderedMap;
use crate::base::error::{Error, Result};
use crate::base::json_file::{cause_of, place_of};
use crate::base::source::{Escape, SourceFile, Span, Text};
use crate::lang::ast::Name;

pub fn read(file: &Arc<SourceFile>) -> Result<Vec<Drawing>> {
    let strict = without_leniencies(&file.text);
    let reader = Reader { file, strict: &strict };
    let whole: &RawValue = serde_json::from_str(&strict)
        .map_err(|cause| Error::at(&place_of(&cause, file), format!("this is not valid JSON: {}", cause_of(&cause))))?;
    let document = reader.object(whole)?;
    let models = document.objects("models")?;
    if models.is_empty() {
        let error = Error::at(&document.span, "this file holds no GraphWalker model");
        return Err(error.help("expected `{\"models\": [...]}`"));
    }
    models.iter().map(|model| drawing(model, file)).collect()
}

/// GraphWalker allows comments, and a comma after the last item. They become blanks, so that every place stays.
fn without_leniencies(text: &str) -> String {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| outside_strings(r"(?<blank>(?s:/\*.*?\*/)|//.*)"));
    static LAST_COMMA: LazyLock<Regex> = LazyLock::new(|| outside_strings(r"(?<blank>,)\s*[\]}]"));
    blanked(&blanked(text, &COMMENT), &LAST_COMMA)
}

/// Also matches each string whole, so that `pattern` is never found within one.
fn outside_strings(pattern: &str) -> Regex {
    Regex::new(&format!(r#""(?:[^"\\]|\\.)*"|{pattern}"#)).expect("the pattern is valid")
}

/// `text` with a space for each byte, line breaks aside, that the group `blank` of `pattern` matches.
fn blanked(text: &str, pattern: &Regex) -> String {
    let mut result = String::with_capacity(text.len());
    for part in pattern.captures_iter(text).filter_map(|found| found.name("blank")) {
        result.push_str(&text[result.len()..part.start()]);
        result.extend(part.as_str().bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
    }
    result.push_str(&text[result.len()..]);
    result
}

fn drawing(model: &Object, file: &SourceFile) -> Result<Drawing> {
    Ok(Drawing {
        name: model.word("name")?.unwrap_or_else(|| file.stem()),
        span: model.span.clone(),
        actions: model.texts("actions")?,
        vertices: model.objects("vertices")?.iter().map(vertex).collect::<Result<_>>()?,
        edges: model.objects("edges")?.iter().map(edge).collect::<Result<_>>()?,
        start: model.text("startElementId")?.and_then(Name::trimmed),
    })
}

fn vertex(object: &Object) -> Result<Vertex> {
    Ok(Vertex { element: element(object)?, shared_state: object.word("sharedState")? })
}

fn edge(object: &Object) -> Result<Edge> {
    Ok(Edge {
        source: object.word("sourceVertexId")?,
        target: object.word("targetVertexId")?,
        element: element(object)?,
        guard: object.text("guard")?,
    })
}

fn element(object: &Object) -> Result<Element> {
    let properties = object.get("properties").map(|raw| object.reader.object(raw)).transpose()?;
    let blocked = properties.and_then(|properties| properties.get("blocked"));
    let name = object.text("name")?.and_then(Name::trimmed);
    Ok(Element {
        id: object.word("id")?.unwrap_or_default(),
        span: name.as_ref().map_or(&object.span, |name| &name.span).clone(),
        name: name.map(|name| name.text).unwrap_or_default(),
        actions: object.texts("actions")?,
        requirements: object.texts("requirements")?.into_iter().filter_map(Name::trimmed).collect(),
        is_blocked: blocked.is_some_and(|blocked| blocked.get().trim_matches('"') == "true"),
    })
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    file: &'a Arc<SourceFile>,
    /// What every raw value is a slice of. Its offsets are the file's.
    strict: &'a str,
}

impl<'a> Reader<'a> {
    fn span(self, part: &str) -> Span {
        let start = part.as_ptr().addr() - self.strict.as_ptr().addr();
        self.file.span(start..start + part.len())
    }

    fn parse<T: Deserialize<'a>>(self, raw: &'a RawValue, expected: &str) -> Result<T> {
        serde_json::from_str(raw.get()).map_err(|_| Error::at(&self.span(raw.get()), format!("expected {expected}")))
    }

    fn object(self, raw: &'a RawValue) -> Result<Object<'a>> {
        Ok(Object { reader: self, members: self.parse(raw, "an object")?, span: self.span(raw.get()) })
    }

    /// As in GraphWalker, a number or a bool stands for its text.
    fn text(self, raw: &'a RawValue) -> Result<Text> {
        let written = raw.get();
        if !written.starts_with(['"', '[', '{']) {
            return Ok(Text::decoded(written, self.span(written), |_| None));
        }
        let value: String = self.parse(raw, "a string")?;
        Ok(Text::decoded(&value, self.span(&written[1..written.len() - 1]), escape))
    }
}

fn escape(raw: &str) -> Option<Escape> {
    let raw_bytes = match raw.as_bytes() {
        // The first half of a surrogate pair, which makes one character with the second.
        [b'\\', b'u', b'd' | b'D', b'8' | b'9' | b'a' | b'b' | b'A' | b'B', ..] => 12,
        [b'\\', b'u', ..] => 6,
        [b'\\', ..] => 2,
        _ => return None,
    };
    Some(Escape { raw_bytes, gives_character: true })
}

struct Object<'a> {
    reader: Reader<'a>,
    members: OrderedMap<String, &'a RawValue>,
    span: Span,
}

impl<'a> Object<'a> {
    fn get(&self, key: &str) -> Option<&'a RawValue> {
        self.members.get(key).copied().filter(|raw| raw.get() != "null")
    }

    fn text(&self, key: &str) -> Result<Option<Text>> {
        self.get(key).map(|raw| self.reader.text(raw)).transpose()
    }

    /// A blank string is none.
    fn word(&self, key: &str) -> Result<Option<String>> {
        Ok(self.text(key)?.and_then(Name::trimmed).map(|name| name.text))
    }

    /// A missing list is empty, and a `null` in one is passed over.
    fn list(&self, key: &str) -> Result<impl Iterator<Item = &'a RawValue>> {
        let items: Vec<Option<&RawValue>> = match self.get(key) {
            Some(raw) => self.reader.parse(raw, "a list")?,
            None => Vec::new(),
        };
        Ok(items.into_iter().flatten())
    }

    fn texts(&self, key: &str) -> Result<Vec<Text>> {
        self.list(key)?.map(|raw| self.reader.text(raw)).collect()
    }

    fn objects(&self, key: &str) -> Result<Vec<Object<'a>>> {
        self.list(key)?.map(|raw| self.reader.object(raw)).collect()
    }
}
